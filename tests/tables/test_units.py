"""Units, multiples, percentages, and marks for a missing value."""

import numpy as np
import pytest
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal

from gdviz.core.errors import InputError
from gdviz.tables import read_text


def table_of(cells, **options):
    return read_text(
        "i\tv\n" + "\n".join(f"{n}\t{cell}" for n, cell in enumerate(cells.split("|"))), **options
    )


def codes(table):
    return [note.code for note in table.notes]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ("12%|0.15|18%|0.25", [12, 15, 18, 25]),
        ("0.07|12%|18%", [7, 12, 18]),
        ("12%|15|18%|0", [12, 15, 18, 0]),
        ("0.5%|0.7|0.9%", [0.5, 0.7, 0.9]),
        ("95%|1.2|110%|-0.8", [95, 120, 110, -80]),
        ("0.15|0.25|0.3|12%", [0.15, 0.25, 0.3, 0.12]),
        ("15|25|30|12%", [15, 25, 30, 12]),
        ("0.3%|60%|0.5", [0.3, 60, nan]),
        ("12,5%|0,15|18%", [12.5, 15, 18]),
        ("900K|950K|990K|1.1M", [900, 950, 990, 1100]),
        ("1.1M|900k|2M|1.5B", [1.1, 0.9, 2, 1500]),
        ("$900K|$1.2M|$950K|$875,000", [900, 1200, 950, 875]),
        ("£900k|£1.2m|£950k", [900, 1200, 950]),
        ("900k|1.2m|950k", [900, 1200, 950]),
        ("1.2K|950|3.4M|87|5K", [1.2, 0.95, 3400, 0.087, 5]),
        ("500|800|950|1.1K", [500, 800, 950, 1100]),
        ("900K|950|990K", [900, nan, 990]),
        ("290|300|305|310K", [290, 300, 305, nan]),
        ("2 million|1.5 billion|3 million", [2, 1500, 3]),
        ("9000만|1.2억|8500만", [9000, 12000, 8500]),
        ("9,000만원|1억 2,000만원|3억원|8,500만 원", [9000, 12000, 30000, 8500]),
        ("3억|5억|1억 2,000|4억", [3, 5, nan, 4]),
        ("5천원|1만원|3천원|4500원", [5, 10, 3, 4.5]),
        ("5k|10k|800m", [5, 10, nan]),
        ("2 Years|3 Years|2 Years|2 Years", [2, 3, 2, 2]),
        ("12 m|15 m|14", [12, 15, 14]),
        ("1 year|2 years|5 years", [1, 2, 5]),
        ("2 rooms|3 rooms|2 rooms|3 rooms", [2, 3, 2, 3]),
        ("84평|59평|84평|59평", [84, 59, 84, 59]),
        ("5V|12V|5V|12V", [5, 12, 5, 12]),
        ("120rpm|135rpm|150rpm", [120, 135, 150]),
    ],
)
def test_a_column_has_one_scale(cells, values):
    table = table_of(cells)
    assert table.frame.column("v").field.kind == "number"
    assert_array_equal(table["v"], values)
    assert ("unreadable-cells" in codes(table)) == np.isnan(values).any()
    assert not table.doubts


def test_a_conversion_is_told():
    assert "“1.1M” is read as 1100" in table_of("900K|1.1M|950K").notes[-1].message


@pytest.mark.parametrize("seed", range(20))
def test_amounts_keep_their_ratios_however_each_is_written(seed):
    random = np.random.default_rng(seed)
    powers = [{"K": 3, "M": 6, "B": 9}, {"만": 4, "억": 8, "천": 3}][seed % 2]
    marks = random.choice(list(powers), 30)
    numbers = random.integers(10, 9_999, 30) / 10
    read = table_of("|".join(f"{number}{mark}" for number, mark in zip(numbers, marks, strict=True)))["v"]
    amounts = numbers * 10.0 ** np.array([powers[mark] for mark in marks])
    assert_allclose(read / read[0], amounts / amounts[0])


@pytest.mark.parametrize(
    "cells",
    [
        "1Story|2Story|1Story|1.5Fin|SLvl|2Story|1Story",
        "1Story|2Story|1Story|2Story",
        "1Story|1.5Story|1Story|2Story|1Story|2Story",
        "1Fam|1Fam|2fmCon|Duplex|1Fam",
        "2WD|4WD|4WD|2WD|AWD",
        "3M|6M|1Y|3M|6M",
        "1Story|2Story|3Story",
        "1BR|2BR|Studio|3BR",
        "3G|4G|5G|4G|5G",
        "1B|2B|3B|1B|2B",
        "1st|2nd|3rd|4th|5th|6th",
        "1반|2반|1반|3반|2반",
        "2호선|9호선|2호선|9호선",
    ],
)
def test_categories_are_not_numbers_with_a_unit(cells):
    table = table_of(cells)
    column = table.frame.column("v")
    assert [column.field.show(value) for value in column.values] == cells.split("|")
    assert column.field.kind == "text"


@pytest.mark.parametrize(
    ("cells", "missing", "values", "note"),
    [
        ("12|13|-999|11|-9999", None, [12, 13, nan, 11, nan], "missing-code"),
        ("-5|13|-999|30", None, [-5, 13, nan, 30], "missing-code"),
        ("120|-50|-999|80", None, [120, -50, -999, 80], None),
        ("120|5000|-999|80", None, [120, 5000, -999, 80], "kept-code"),
        ("12|13|-999|11", "", [12, 13, -999, 11], None),
        ("12|NA|-999|11|14", "na", [12, nan, -999, 11, 14], "missing-cells"),
        ("12|NA|-999|11|14", "?", [12, nan, -999, 11, 14], "unreadable-cells"),
        ("12|-1.0|99|11|14", "-1, 99", [12, nan, nan, 11, 14], "missing-cells"),
        ("12|-1|0|11|14", [-1, 0.0], [12, nan, nan, 11, 14], "missing-cells"),
        ("1,5|-99,90|2,5", -99.9, [1.5, nan, 2.5], "missing-cells"),
        ("gone|Gone|3|gone|5|6", "gone", [nan, nan, 3, nan, 5, 6], "missing-cells"),
    ],
)
def test_missing_marks(cells, missing, values, note):
    table = table_of(cells, missing=missing)
    assert_array_equal(table["v"], values)
    assert codes(table) == ([note] if note else [])


def test_given_marks_replace_the_usual_ones_in_text():
    assert table_of("NA|EU|zz|NA", missing="zz").frame.column("v").field.levels == ("EU", "NA")


def test_a_row_of_given_marks_is_neither_a_header_nor_a_heading():
    table = read_text("x,y\nx,x\n1,2\nx,x\n3,4\n", missing="x")
    assert (table.names, table.rows) == (["x", "y"], 4)


@pytest.mark.parametrize("missing", [True, [None], [["a"]]])
def test_bad_marks(missing):
    with pytest.raises(InputError, match="--missing"):
        table_of("1|2", missing=missing)
