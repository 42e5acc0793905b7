"""Encodings, workbooks, limits and progress."""

import datetime as dt
import subprocess
import sys
import zipfile

import openpyxl
import pytest
import xlwt
from numpy import nan
from numpy.testing import assert_array_equal

from gdviz.core.errors import Cancelled, InputError
from gdviz.tables import ReadOptions, read_table, read_text

CELLS = [
    ["Measurements"],
    [],
    [None, "day", "at", 2016, "typed", "ok"],
    [None, dt.date(2024, 1, 31), dt.time(9, 30), 1.234, "1,5", True],
    [None, dt.datetime(2024, 2, 1, 12), dt.time(18), 2.125, 2.125, False],
    [None, dt.date(2024, 2, 2), None, None, "oops", True],
]


def save_xlsx(path, sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def save_xls(path, sheets):
    book, as_date = xlwt.Workbook(), xlwt.easyxf(num_format_str="yyyy-mm-dd hh:mm")
    for name, rows in sheets.items():
        sheet = book.add_sheet(name)
        for row, cells in enumerate(rows):
            for column, cell in enumerate(cells):
                sheet.write(row, column, cell, *[as_date] * isinstance(cell, dt.date | dt.time))
    book.save(path)
    return path


@pytest.mark.parametrize("save", [save_xlsx, save_xls])
def test_a_workbook_whatever_its_name(save, tmp_path):
    sheets = {"Empty": [], "About": [["Version", 2], ["By", "Kim"]], "Data": CELLS}
    path = save(tmp_path / "book.csv", sheets)
    table = read_table(path)
    assert (table.sheets, table.reading.sheet, table.reading.header_row) == (tuple(sheets), "Data", 3)
    assert table.names == ["day", "at", "2016", "typed", "ok"]
    assert table.frame.lines.tolist() == [4, 5, 6]
    assert_array_equal(
        [column.values for column in table.frame.columns],
        [[19753, 19754.5, 19755], [9.5, 18, nan], [1.234, 2.125, nan], [1.5, 2.125, nan], [1, 0, 1]],
    )
    assert not table.doubts
    assert {read_table(path, sheet=sheet).reading.sheet for sheet in ("about", 2, "2")} == {"About"}
    with pytest.raises(InputError, match="The sheets are Empty, About, Data"):
        read_table(path, sheet="Other")
    with pytest.raises(InputError, match="empty"):
        read_table(path, sheet="Empty")


def test_a_spreadsheet_error_is_reported(tmp_path):
    table = read_table(save_xlsx(tmp_path / "a.xlsx", {"S": [["x", "y"], [1, "#DIV/0!"], [2, 5]]}))
    assert [(note.code, note.lines) for note in table.notes] == [("unreadable-cells", (2,))]


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        *[(e, ["키", "몸무게"]) for e in ("utf-8", "utf-8-sig", "utf-16", "cp949")],
        *[(e, ["x", "y"]) for e in ("utf-16-le", "utf-16-be")],
        ("cp949", ["공부시간", "점수"]),
        ("cp1252", ["Größe", "Température"]),
        ("cp932", ["身長", "たいじゅう"]),
        ("cp1251", ["Рост", "Масса"]),
    ],
)
@pytest.mark.parametrize("rows", [2, 5_000])
def test_encodings(encoding, names, rows, tmp_path):
    path = tmp_path / "a.csv"
    path.write_bytes((",".join(names) + "\r\n" + "170.5,60\r\n" * rows).encode(encoding))
    table = read_table(path)
    assert (table.names, table.rows) == (names, rows)


@pytest.mark.parametrize("encoding", ["utf-8", "cp949"])
def test_korean_that_first_appears_deep_in_a_file(encoding, tmp_path):
    path = tmp_path / "a.csv"
    path.write_bytes(("city,x\n" + "Seoul,1\n" * 50_000 + "부산광역시,2\n").encode(encoding))
    assert read_table(path).frame.column("city").field.levels == ("Seoul", "부산광역시")


def test_a_given_encoding(tmp_path):
    path = tmp_path / "a.csv"
    path.write_bytes("身高,体重\n1,2\n".encode("gb18030"))
    assert read_table(path, encoding="gb18030").names == ["身高", "体重"]
    with pytest.raises(InputError, match="encoding utf-8"):
        read_table(path, encoding="utf-8")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b" \n\n", "is empty"),
        (b"x,y\n", "no rows of data"),
        (b"x,y\n# to do\n", "no rows of data"),
        (bytes(range(256)) * 4, "neither text nor a workbook"),
        (b"<!DOCTYPE html>\n<table><tr><td>1</td></tr></table>", "web page"),
        (b'[{"x": 1, "y": 2}]', "JSON"),
        (b"PK\x03\x04 and no more", "damaged"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "damaged or has a password"),
        (b"1," * 2_000 + b"1\n", "2,000 columns"),
        (b"1," * 2_000_000, "2,000 columns"),
        (b"x,y\n" + b"1,2\n" * 5_000_001, "5,000,000 rows"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_file_and_the_cause(content, cause, tmp_path):
    path = tmp_path / "bad.csv"
    path.write_bytes(content)
    with pytest.raises(InputError, match=f"bad.csv.*{cause}"):
        read_table(path)


def test_what_is_not_a_file_or_is_too_large(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(1_000_000_001)
    for name, cause in (("absent.csv", "no file"), ("", "folder"), ("huge.csv", "1 GB")):
        with pytest.raises(InputError, match=cause):
            read_table(tmp_path / name)


def test_archives_that_would_exhaust_memory(tmp_path):
    path = save_xlsx(tmp_path / "a.xlsx", {"S": [["x", "y"], [1, 2]]})
    for place, cause in (("XFD1048576", "2,000 columns"), ("ZZ1048576", "stray cell")):
        book = openpyxl.load_workbook(path)
        book.active[place] = 1
        book.save(tmp_path / "far.xlsx")
        with pytest.raises(InputError, match=cause):
            read_table(tmp_path / "far.xlsx")
    for declared, cause in ((2_000_000_000, "1 GB"), (10, "damaged")):
        with zipfile.ZipFile(tmp_path / "bomb.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("xl/workbook.xml", b" " * 100_000)
            archive.infolist()[0].file_size = declared
        with pytest.raises(InputError, match=cause):
            read_table(tmp_path / "bomb.xlsx")


@pytest.mark.parametrize(
    "options",
    [
        {"header_row": -1},
        {"separator": "ab"},
        {"decimal": ";"},
        {"encoding": "hex"},
        {"date_order": "x"},
        {"sep": ","},
    ],
)
def test_bad_options(options):
    with pytest.raises(InputError, match=next(iter(options)).replace("_", "-")):
        read_text("1,2\n", **options)


def test_options_have_one_spelling():
    assert ReadOptions(2, "3", "\\t", "comma", None, "DMY") == ReadOptions("2", 3, "tab", ",", None, "dmy")


def test_progress_rises_to_one_and_can_cancel(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("x,y\n" + "1.5,2.5\n" * 100_000, "utf-8")
    shares = []
    read_table(path, progress=shares.append)
    assert shares == sorted(shares)
    assert (shares[-1], len(set(shares)) > 10) == (1, True)

    def cancel(_share):
        raise Cancelled

    for source in (path, save_xlsx(tmp_path / "a.xlsx", {"S": CELLS})):
        with pytest.raises(Cancelled):
            read_table(source, progress=cancel)


def test_importing_the_reader_loads_no_heavy_library():
    heavy = "{'chardet', 'xlrd', 'python_calamine', 'tensorflow', 'PySide6'}"
    code = f"import sys, gdviz.tables; print(sorted({heavy} & set(sys.modules)))"
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, encoding="utf-8").stdout == "[]\n"
    )
