"""Separators, headers and the lines around the data."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gdviz.core.errors import InputError
from gdviz.tables import read_text

X, Y = [1, 2, 3, 4], [3.5, 5, 7, 9]
BODY = "1,3.5\n2,5\n3,7\n4,9\n"


def notes(table):
    return {note.code: note.lines for note in table.notes}


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n" + BODY,
        "x;y\n1;3,5\n2;5\n3;7\n4;9",
        "x\ty\r\n1\t3,5\r\n2\t5\r\n3\t7\r\n4\t9\r\n",
        "x,y\r1,3.5\r2,5\r3,7\r4,9\r",
        "x,y\r\r\n1,3.5\r\r\n2,5\r\r\n3,7\r\r\n4,9\r\r\n",
        "  x    y\n  1  3.5\n  2    5\n  3    7\n  4    9\n",
        "x y\n1 3,5\n2 5\n3 7\n4 9\n",
        "x, y\n1, 3.5\n2, 5\n3, 7\n4, 9\n",
        '"x", "y"\n"1", "3.5"\n"2", "5"\n"3", "7"\n"4", "9"\n',
        'x,y\n1,"3,5"\n2,5\n3,7\n4,9\n',
        "x|y\n1|3.5\n2|5\n3|7\n4|9\n",
        "| x | y |\n|---|--:|\n| 1 | 3.5 |\n| 2 | 5 |\n| 3 | 7 |\n| 4 | 9 |\n",
        "x    y\n---  ---\n1    3.5\n2    5\n3    7\n4    9\n",
        "```csv\nx,y\n" + BODY + "```\n",
        "sep=;\nx;y\n1;3.5\n2;5\n3;7\n4;9\n",
        "\ufeffx,y\n" + BODY,
        "x,y,\n1,3.5,\n2,5,\n3,7,\n4,9,\n,,\n,,\n",
        "x,y\n1,3.5,\n2,5,\n3,7,\n4,9,\n",
        ",,\n,My data,\n,x,y\n,1,3.5\n,2,5\n,3,7\n,4,9\n",
        "My data\n\nx,y\n" + BODY,
        "My data,\n,\nx,y\n" + BODY,
        "Heights, measured in 2024, by class\nx,y\n" + BODY,
        "Station,108\nVersion,2\n\nx,y\n" + BODY,
        "Exported,2024-01-05\nRows,4\nx,y\n" + BODY,
        "# made by hand, 2024\n# x,y\n" + BODY,
        "#x,y\n" + BODY,
        "# notes\n# x y\n1 3.5\n2 5\n3 7\n4 9\n",
        "% notes\nx,y\n# more notes, here\n" + BODY,
        "# long\n" * 2_000 + "x,y\n" + BODY,
        "x,y\n(cm),(kg)\n" + BODY,
        "x,y\ns,m/s\n" + BODY,
        "Input,Output\nx,y\n" + BODY,
        "x,y\n1,3.5\n\n2,5\n   \n#2.5,6\n3,7\n4,9\n\n\n",
        "x,y\n1,3.5\n2,5\nx,y\n3,7\n4,9\n",
        "x,y\n" + BODY + "\nSource: the office, 2024\n",
        "x,y\n" + BODY + "Source: the office\n",
        "x,y\n" + BODY + "Total,24.5\n",
        "x,y\n" + BODY + "합계,24.5\n평균,6.125\n",
        "x,y\n" + BODY + ",24.5\n",
        "x,y\n" + BODY + "\na,b\n10,20\n30,40\n",
        "x,y\n1,3.5\n2,5,check this\n3,7\n4,9\n",
        "Results of run 7\n\nB0  1.5  0.2\nB1  2.0  0.1\n\nData:  x   y\n  1  3.5\n  2  5\n  3  7\n  4  9\n",
    ],
)
def test_the_same_table_however_it_is_saved(text):
    table = read_text(text)
    assert table.names == ["x", "y"]
    assert_array_equal([table["x"], table["y"]], [X, Y])
    assert not table.doubts


@pytest.mark.parametrize("above", ["", "My data\n", "My data,\n\n", "# measured by hand\n", "# 0,1\n"])
def test_a_first_row_of_numbers_is_data(above):
    table = read_text(above + BODY)
    assert table.names == ["x", "y"]
    assert_array_equal(table["y"], Y)
    assert table.reading.header_row == 0
    assert not table.doubts


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("2016,2017,2018\n1,2,3\n4,5,7\n", ["2016", "2017", "2018"], 2),
        ("2019,2020\n1.5,2\n4,5\n", ["2019", "2020"], 2),
        ("city,2016,2017\nSeoul,1500,2500\nBusan,400,500\n", ["city", "2016", "2017"], 2),
        ("Sales by city\n\ncity,2016,2017\nSeoul,1,2\nBusan,4,5\n", ["city", "2016", "2017"], 2),
        ("x,2016\n1,2\n3,5\n", ["x", "2016"], 2),
        ("지역,2019년,2020년\n서울,1,2\n부산,4,5\n", ["지역", "2019년", "2020년"], 2),
        ("item,2024-01,2024-02\na,1,2\nb,4,5\n", ["item", "2024-01", "2024-02"], 2),
        ("1st,2nd\n1,2\n4,5\n", ["1st", "2nd"], 2),
        (",0,1\n0,1.5,2\n1,4,5\n", ["row", "0", "1"], 2),
        ("2016,5\n2017,6\n2018,8\n", ["x", "y"], 3),
        ("2016,2017\n2017,2018\n2018,2019\n", ["x", "y"], 3),
        ("2004,399900\n1600,329900\n2400,369000\n", ["x", "y"], 3),
        ("Kim,1,2\nLee,4,5\n", ["x1", "x2", "y"], 2),
        ("1,NA\n2,5\n3,7\n", ["x", "y"], 3),
        ("x,x,,x (2)\n1,2,3,4\n", ["x", "x (3)", "x3", "x (2)"], 1),
        ("#,x,y\n1,2,3\n2,4,5\n", ["#", "x", "y"], 2),
        ("# of rooms,price\n1,2\n2,4\n", ["# of rooms", "price"], 2),
        ("% growth,price\n1,2\n2,4\n", ["% growth", "price"], 2),
        ('"height\n(cm)",y\n1,2\n2,4\n', ["height (cm)", "y"], 2),
        ("height (cm) weight (kg)\n170 60\n180 75\n", ["height (cm)", "weight (kg)"], 2),
        ("city      mean age\nNew York  38.5\nSeoul     44\n", ["city", "mean age"], 2),
        ("   x  y\n0  1  3\n1  2  5\n", ["row", "x", "y"], 2),
        ('"x","y"\n"1",5,3\n"2",7,4\n', ["row", "x", "y"], 2),
        (
            "area,Men,,Women,\n,age,pay,age,pay\na,1,2,3,4\n",
            ["area", "Men age", "Men pay", "Women age", "Women pay"],
            1,
        ),
        ("name,score\nKim,absent\nLee,5\nPark,7\nChoi,8\n", ["name", "score"], 4),
        ("x,y\n1,oops\n2,5\n3,7\n", ["x", "y"], 3),
        ("x,y\nNA,NA\n2,5\n3,7\n", ["x", "y"], 3),
        ("x,y,remark\n1,2\n2,5\n3,7,late\n", ["x", "y", "remark"], 3),
        ("colour,x\n#ff0000,1\n#00ff00,2\n", ["colour", "x"], 2),
        ("name,x\nKim,1\n#1 Pizza,2\n", ["name", "x"], 2),
        ("x,y\n#N/A,1\n2,3\n#DIV/0!,4\n", ["x", "y"], 3),
        ("name,city\nKim,Seoul\nLee,Busan\n", ["name", "city"], 2),
        ("body mass\n1.5\n2.5\n", ["body mass"], 2),
        ("1\n2\n3\n", ["x"], 3),
        ("1,2", ["x", "y"], 1),
    ],
)
def test_names_and_rows(text, names, rows):
    table = read_text(text)
    assert (table.names, table.rows) == (names, rows)


@pytest.mark.parametrize(
    "text",
    [
        "1.5,oops\n2,5\n3,7\n",
        "r,2019.01,2019.02\na,2100,1950\nb,1800,2200\n",
        "r,1,2,3,4\n" + "a,5,3,8,1\n" * 4,
        "0,1,2\n" + "0.5,1.5,2.25\n" * 5,
    ],
)
def test_an_unsure_header_is_a_doubt_that_can_be_switched(text):
    table = read_text(text)
    (doubt,) = table.doubts
    switched = read_text(text, **{doubt.option: doubt.other})
    assert doubt.option == "header_row"
    assert abs(switched.rows - table.rows) == 1
    assert not switched.doubts


@pytest.mark.parametrize("above", ["", "Dust by month\n\n"])
@pytest.mark.parametrize("label", [[], ["region"]])
@pytest.mark.parametrize(
    "periods",
    [
        "2019.01 2019.02 2019.03",
        "2019.01 2019.02",
        "2019.11 2019.12 2020.01",
        "2019.09 2019.1 2019.11",
        "2020.03 2020.02 2020.01",
        "2019.1 2019.2 2019.3 2019.4",
        "201901 201902 201903",
        "20190101 20190102 20190103",
        "2019-01 2019-02",
    ],
)
def test_months_are_a_header(periods, label, above):
    names = [*label, *periods.split()]
    rows = [
        [city] * len(label) + [str(40 + 7 * n % 9 + len(city)) for n in range(len(periods.split()))]
        for city in ("Seoul", "Ulsan-si", "Jeju")
    ]
    table = read_text(above + "\n".join(map(",".join, [names, *rows])))
    assert (table.names, table.rows, table.doubts) == (names, 3, ())


@pytest.mark.parametrize(
    "text", ["2019.01,5\n2019.02,7\n", "a,2019.01,2019.03\nb,2019.02,2019.07\n", "a,2001.05\nb,1998.75\n"]
)
def test_months_down_a_column_are_data(text):
    assert read_text(text).reading.header_row == 0


def test_a_given_header_row_is_obeyed():
    table = read_text("a,b\n10,20\n" + BODY, header_row=2)
    assert (table.names, table.rows, notes(table)) == (["10", "20"], 4, {"lines-above": (1,)})
    with pytest.raises(InputError, match="below line 9"):
        read_text(BODY, header_row=9)


def test_every_line_that_is_left_out_is_named():
    table = read_text("Title\n\nx,y\n1,3\n\n# remark\n2\n1,234,5\n3,7,ok\n4,oops\n5,\n6,13\nTotal,23\n")
    assert notes(table) == {
        "lines-above": (1, 2),
        "blank-lines": (5,),
        "text-lines": (6,),
        "short-rows": (7,),
        "long-rows": (8,),
        "extra-cells": (9,),
        "unreadable-cells": (10,),
        "missing-cells": (11,),
        "totals-row": (13,),
    }
    assert table.frame.lines.tolist() == [4, 7, 8, 9, 10, 11, 12]
    assert_array_equal(table["y"], [3, np.nan, np.nan, 7, np.nan, np.nan, 13])
    assert all(str(note.lines[0]) in note.message for note in table.notes)
    assert table.preview[0] == (1, ["Title"])


def test_a_narrow_header_is_pointed_out():
    table = read_text("a,b\n1,2,3\n4,5,6\n")
    assert table.names == ["a", "b", "x3"]
    assert notes(table) == {"narrow-header": (1,)}


def test_quoted_cells_keep_their_lines_and_an_open_quote_swallows_nothing():
    table = read_text('name,x\n"two\nlines, here",1\n"open,2\n5" nail,3\n"say ""hi""",4\n')
    assert table.frame.lines.tolist() == [2, 4, 5, 6]
    assert_array_equal(table["x"], [1, 2, 3, 4])
    assert table.frame.column("name").field.levels == ('5" nail', "open", 'say "hi"', "two lines, here")


@pytest.mark.parametrize(
    ("text", "left_out"),
    [
        ("city,a,b\nA,1,2\nB,2,5\nC,4,6\nTOTAL:,7,13\n", (5,)),
        ("city,a,b\n합 계,7,13\nA,1,2\nB,2,5\nC,4,6\n", (2,)),
        ("city,a,b\n전국,12,20\nA,1,2\nB,2,5\nC,4,6\nD,5,7\n", (2,)),
        ("city,a,b\nA,1,2\nB,2,5\n소계,3,7\nC,4,6\nD,5,7\n소계,9,13\n총계,12,20\n", (4, 7, 8)),
        ("city,a,b\nA,1,2\nB,2,4\nC,6,6\nAverage,3,4\n", (5,)),
        ("day,a\n2024-01-01,1\n2024-01-02,5\nTotal,6\n", (4,)),
        ("a,b\n1,3\n2,5\n3,7\n4,9\n5,12\n15,36\n", (7,)),
        ("rating,a,b\nGood,1,2\nPoor,2,4\nAverage,9,9\n", ()),
        ("a,b\n1,2\n2,4\n3,6\n6,12\n", ()),
        ("firm,a\nShell,1\nTotal,2\nBP,4\nTotal,3\n", ()),
    ],
)
def test_totals(text, left_out):
    table = read_text(text)
    assert notes(table).get("totals-row", ()) == left_out
    assert table.rows == text.count("\n") - 1 - len(left_out)
    assert "unreadable-cells" not in notes(table)


def test_a_small_table_written_across_the_page_is_turned_upright():
    table = read_text("hours,1,2,3,4,5\nscore,3,5,7,9,12\n")
    assert table.names == ["hours", "score"]
    assert_array_equal(table["score"], [3, 5, 7, 9, 12])
    assert table.doubts[0].code == "sideways"


def test_a_quote_that_never_closes_is_read_alike_on_every_line():
    for row in range(3):
        lines = ["1,a", "2,b", "4,c"]
        lines[row] = '7,"d,e'
        assert notes(read_text("\n".join(["x,name", "9,f", *lines]))) == {"extra-cells": (row + 3,)}
