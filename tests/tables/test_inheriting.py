"""A table to predict on is read as the fitted one was."""

import datetime as dt
import os

import numpy as np
import openpyxl
import pytest
from numpy import nan
from numpy.testing import assert_allclose

from gdviz.core.errors import InputError
from gdviz.core.experiment import points
from gdviz.files.experiment_file import load, save
from gdviz.sources import from_table
from gdviz.tables import columns_like, read_like, read_table, read_text

BRITISH = "date,y / 13/01/2024,13 / 20/01/2024,20 / 10/02/2024,41"
GERMAN = "x;y / 1,5;3 / 2,25;4,5 / 3,1;6,2"
PERCENT = "x,y / 12%,1 / 15%,2 / 30%,4"
THOUSANDS = "x,y / 900K,1 / 950K,2 / 1.1M,4"
CODES = "x,y / 01,1 / 02,2 / 1A,4 / 2.50,5 / B,7 / C,3 / D,9 / D,3 / E,1"
COUNTED = " / ".join(f"{n},{n % 7},{n % 5},{n % 11}" for n in range(1, 61))


def day(month, number):
    return (dt.date(2024, month, number) - dt.date(1970, 1, 1)).days


@pytest.fixture(params=["path", "table", "saved"])
def inputs_of(request, tmp_path):
    """The values that a model fitted to one table gets from another."""

    def read(fitted, new, x=(), **options):
        experiment = from_table(read_text(fitted.replace(" / ", "\n"), **options), "", x, None, {}).experiment
        source = tmp_path / "new.csv"
        source.write_text(new.replace(" / ", "\n"), encoding="utf-8")
        if request.param == "saved":
            save(tmp_path / "a.gdviz", experiment, None)
            experiment = load(tmp_path / "a.gdviz").experiment
        if request.param == "table":
            source = read_table(source)
            (tmp_path / "new.csv").unlink()
        return columns_like(read_like(source, experiment.data).frame, experiment.data.inputs)

    return read


@pytest.mark.parametrize(
    ("fitted", "new", "values"),
    [
        (BRITISH, "date / 01/03/2024 / 09/04/2024", [day(3, 1), day(4, 9)]),
        (BRITISH, "01/03/2024", [day(3, 1)]),
        (BRITISH, "date / 2024-03-01", [day(3, 1)]),
        (BRITISH, "date / 03/01/2024 / 03/25/2024", [day(3, 1), day(3, 25)]),
        (BRITISH, "date / Mar 1, 2024 / Apr 9, 2024", [day(3, 1), day(4, 9)]),
        (BRITISH, "other,date / 01/02/2024,01/03/2024", [day(3, 1)]),
        ("date;y / 01/13/2024;1 / 02/20/2024;2", "date;z / 03/01/2024;1,5", [day(3, 1)]),
        ("date,y / 24/01/31,1 / 24/02/01,2 / 24/02/02,4", "date / 24/03/01", [day(3, 1)]),
        ("date,y / 20240131,1 / 20240201,2", "20240301", [day(3, 1)]),
        (
            "t,y / 2024-01-01T00:00+09:00,1 / 2024-01-02T00:00+09:00,2",
            "t / 2024-02-29T15:00+00:00",
            [day(3, 1)],
        ),
        (GERMAN, "x / 1,25 / 2,75", [1.25, 2.75]),
        (GERMAN, "x / 1,250 / 2,750", [1.25, 2.75]),
        (GERMAN, "x / 1 / 2 / 3 / 2,5", [1, 2, 3, 2.5]),
        (GERMAN, "New values /  / X / 1,25", [1.25]),
        (GERMAN, "1,25 / 2,75", [1.25, 2.75]),
        (GERMAN, "x / 1.250 / 2.750", [1250, 2750]),
        (GERMAN, "x / 1.25 / 2.750", [1.25, 2.75]),
        (GERMAN, "x,z / 1.25,7", [1.25]),
        (GERMAN, "x\tz / 1,250\t7", [1.25]),
        ("x;y / 1000;3,5 / 2000;4,5", "x / 1.500", [1500]),
        ('x,y / "1,200",3 / "2,500",4', "x / 1,300 / 12,000 / 950", [1300, 12000, 950]),
        ("x;y / 1.5;3 / 2.25;4", "x;z / 1,250;7", [1250]),
        ("body mass;y / 1,5;3 / 2,5;4", "body mass / 1,25", [1.25]),
        ("x,y / 1200,3 / 2500,4", "1,300 / 2,400", [1300, 2400]),
        ("x,y / 1,350 / 3,420", "1,300 / 2,400", [1, 2]),
        ('x,y / "1,5",3 / "2,5",4', "1,25 / 2,5", [1.25, 2.5]),
        (PERCENT, "x / 0.2 / 0.25", [20, 25]),
        (PERCENT, "x / 20 / 25%", [20, 25]),
        (PERCENT, "x / 1 / 5 / 20", [1, 5, 20]),
        ("x,y / 0.12,1 / 0.3,2", "x / 20% / 25%", [0.2, 0.25]),
        ("x,y / 12,1 / 30,2", "x / 20% / 25%", [20, 25]),
        (THOUSANDS, "x / 1.2M / 2M", [1200, 2000]),
        (THOUSANDS, "x,z / 1200000,1 / 980,2", [1200, 980]),
        ("x,y / 900000,1 / 950000,2", "x / 1.2M / 800K", [1_200_000, 800_000]),
        ("x,y / 9000만원,1 / 8000만원,2", "x / 1.2억원", [12_000]),
        ("x,y / 12 kg,1 / 15 kg,2", "x / 13 / 500 g / 14kg", [13, nan, 14]),
        ("x,y / 12 kg,1 / 15 kg,2", "x / 30 lb / 40 lb", [nan, nan]),
        ("x,y / 12,1 / 15,2", "x / $13 / $14", [13, 14]),
        ("x,y / 12,1 / -999,2 / 15,3 / 13,5", "x / -999 / 14", [nan, 14]),
        ("x,y / 1200,1 / -999,2 / -1500,3", "x / -999 / 1 / 2 / 3", [-999, 1, 2, 3]),
        (CODES, "x / 02 / 01 / 2.50", [1, 0, 3]),
        (CODES, "x / 2 / 1 / 2.5 / 7", [1, 0, 3, nan]),
        ("x,y / 1Story,1 / 2Story,2 / 1Story,4 / SLvl,5", "x / 2Story / 1Story", [1, 0]),
        ("x,y / 1.0,1 / 1,2 / a,4 / b,5 / c,6 / a,1", "x / 1.0 / 1", [1, 0]),
        ("x,y / New York,1 / Seoul,2 / Seoul,4", "x / New York / New York", [0, 0]),
        ("2019.01,2019.02 / 5,7 / 6,9", "2019.01 / 8", [8]),
    ],
)
def test_one_input(fitted, new, values, inputs_of):
    assert_allclose(inputs_of(fitted, new), [values])


@pytest.mark.parametrize(
    ("fitted", "new", "options", "values"),
    [
        ("x,y / 1,1 / 99,2 / 3,3", "x / 99 / 2", {"missing": "99"}, [nan, 2]),
        ("x,y / 1,1 / 2,2 / 3,3", "x / -999 / 2", {"missing": ""}, [-999, 2]),
        ("x,y / NA,1 / EU,2 / NA,3", "x / NA / EU", {"missing": ""}, [1, 0]),
        ("d,y / 2024-01-01,1 / 2024-01-02,2", "d / 01/03/2024", {"date_order": "dmy"}, [day(3, 1)]),
        ("x~y / 1~1 / 2~2", "x~z / 5~1", {"separator": "~"}, [5]),
    ],
)
def test_given_options_are_inherited(fitted, new, options, values, inputs_of):
    assert_allclose(inputs_of(fitted, new, **options), [values])


@pytest.mark.parametrize("new", ["3,4", "1,3,4 / 2,3,4", "1,3,4,9 / 2,3,4,9"])
def test_without_a_header_columns_keep_their_places(new, inputs_of):
    assert np.array(inputs_of(COUNTED, new))[:, 0].tolist() == [3, 4]


@pytest.mark.parametrize(
    ("fitted", "new", "cause"),
    [
        (BRITISH, "date / 13/01/2024 / 01/14/2024 / 02/03/2024", "does not agree"),
        ("date,y / 01/02/2024,1 / 03/04/2024,2", "date / 25/04/2024", "does not agree"),
        ("date,y / 2024-01-01,1 / 2024-01-02,2", "date / 01/03/2024", "does not settle"),
        (GERMAN, "x,z / 1.250,7", "does not agree"),
        (GERMAN, "x\tz / 1.250\t7.5", "does not agree"),
        ("x,y / 1.5,3 / 2.5,4", "x;z / 1,250;7", "does not agree"),
        ("x\ty / 1,500\t3 / 2,500\t4", "x / 1,25", "does not agree"),
        ("a;b;y / 1,5;2;3 / 2,5;1;4", "a,b / 1,5,2,5", "2 names"),
        ("x,y / 1,3 / 2,4", "x / 1,52 / 2,58", "decimal marks or separators"),
        (COUNTED, "1,2,3,4,5", "The model needs"),
        (GERMAN, "x / high / low", "holds text"),
    ],
)
def test_a_contradiction_or_an_open_question_is_refused(fitted, new, cause, inputs_of):
    with pytest.raises(InputError, match=cause):
        inputs_of(fitted, new)


def data_of(text, **options):
    return from_table(read_text(text.replace(" / ", "\n"), **options), "", (), None, {}).experiment.data


def test_an_option_given_for_the_new_table_wins():
    table = read_like(read_text("date\n01/03/2024", date_order="mdy"), data_of(BRITISH))
    assert table.frame.column("date").values.tolist() == [day(1, 3)]


@pytest.mark.parametrize(
    ("fitted", "values"), [([900, 1100], [950, nan]), ([900_000, 1_100_000], [950_000, 1_200_000])]
)
def test_without_a_record_of_the_reading_the_fitted_values_tell_the_scale(fitted, values):
    data = points(fitted, [1, 2]).data
    assert_allclose(read_like(read_text("x\n950K\n1.2M"), data)["x"], values)


def test_a_given_encoding_is_inherited(tmp_path):
    (tmp_path / "old.csv").write_bytes("身高,体重\n1,2\n3,5\n".encode("gb18030"))
    data = from_table(read_table(tmp_path / "old.csv", encoding="gb18030"), "", (), None, {}).experiment.data
    for encoding in ("gb18030", "utf-8"):
        (tmp_path / "new.csv").write_bytes("身高\n7\n".encode(encoding))
        assert read_like(tmp_path / "new.csv", data)["身高"].tolist() == [7]


@pytest.mark.parametrize("level", ["남", "여", "강남"])
def test_a_file_too_short_to_tell_its_encoding(level, tmp_path):
    (tmp_path / "old.csv").write_bytes("g,y\n남,1\n여,2\n강남,4\n서울특별시,5\n남,3\n".encode("cp949"))
    (tmp_path / "new.csv").write_bytes(f"g\n{level}\n".encode("cp949"))
    data = from_table(read_table(tmp_path / "old.csv"), "", (), None, {}).experiment.data
    assert read_like(tmp_path / "new.csv", data).frame.column("g").field.levels == (level,)


def test_the_numbers_of_a_workbook_are_never_read_anew(tmp_path):
    book = openpyxl.Workbook()
    for row in (["x"], [1.25], [2.125]):
        book.active.append(row)
    book.save(tmp_path / "new.xlsx")
    assert read_like(tmp_path / "new.xlsx", data_of(GERMAN))["x"].tolist() == [1.25, 2.125]


def test_a_large_table_is_read_again_from_its_file_unless_that_has_changed(tmp_path):
    path = tmp_path / "new.csv"
    path.write_text("x\tremark\n" + f"1,250\t{'a' * 500}\n" * 9_000, "utf-8")
    table = read_table(path)
    assert (table["x"][0], read_like(table, data_of(GERMAN))["x"][0]) == (1250, 1.25)
    os.utime(path, (1, 1))
    with pytest.raises(InputError, match="has changed"):
        read_like(table, data_of(GERMAN))


@pytest.mark.parametrize("seed", range(24))
def test_any_rows_of_a_table_are_read_alone_as_they_were_in_it(seed):
    random = np.random.default_rng(seed)
    pattern = ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y"][seed % 3]
    marks = str.maketrans(",.", ".,") if seed % 2 else {}
    lines = []
    for row in range(40):
        date = dt.date(2024, 1, 1) + dt.timedelta(int(random.integers(360)))
        number = f"{random.uniform(1, 9_000):,.{random.choice([0, 1, 3])}f}".translate(marks)
        amount = f"{random.integers(1, 999)}{random.choice(['K', 'M'])}"
        code = random.choice(["01", "2", *"abcdefg"])
        lines.append(f"{date:{pattern}}\t{number}\t{amount}\t{code}\t{row}")
    header = "a\tb\tc\td\ty\n"
    whole = read_text(header + "\n".join(lines))
    data = from_table(whole, "", list("abcd"), "y", {}).experiment.data
    expected = np.array(columns_like(whole.frame, data.inputs))
    for row, line in enumerate(lines[:12]):
        alone = read_like(read_text(header + line), data)
        assert_allclose(np.ravel(columns_like(alone.frame, data.inputs)), expected[:, row], err_msg=line)
