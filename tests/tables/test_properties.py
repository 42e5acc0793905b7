"""Seeded properties: any dialect reads back, and any bytes give a table or a refusal."""

import csv
import datetime as dt
import io
import random
import zipfile
from dataclasses import asdict

import numpy as np
import openpyxl
import pytest
import xlwt
from numpy.testing import assert_array_equal

from gdviz.core.errors import InputError
from gdviz.tables import choose_columns, explain_choice, read_table

NAMES = {
    "utf-8": ["height", "키", "größe", "price ($)", "mass, dry", "y"],
    "utf-8-sig": ["공부 시간", "점수", "x1", "x2", "x3", "x4"],
    "utf-16": ["키", "몸무게", "a;b", "b", "c", "d"],
    "cp949": ["평균기온", "최저기온", "강수량", "지점 이름", "판매 가격", "몸무게"],
    "ascii": ["x", "speed", "dist", "a b", "t", "z"],
}
WORDS = ["red", "dark blue", 'say "hi"', "a, b", "c; d", "Room 101"]
DATES = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y.%m.%d", "%d %b %Y"]


def random_column(rng, kind, rows, comma):
    """Cells, and the values that they stand for."""
    if kind == "text":
        cells = [rng.choice(WORDS) for _ in range(rows)]
        return cells, [sorted(set(cells)).index(cell) for cell in cells]
    if kind == "date":
        days = [19_753] + [rng.randrange(10_000, 20_000) for _ in range(rows - 1)]  # a 31st settles the order
        spelling = rng.choice(DATES)
        return [(dt.date(1970, 1, 1) + dt.timedelta(day)).strftime(spelling) for day in days], days
    places, scale = rng.choice([0, 1, 2, 4]), 10 ** rng.randrange(1, 8)
    values = [round(rng.uniform(-scale * (places > 0), scale), places) for _ in range(rows)]
    grouping, around = "," * (places > 0 and rng.random() < 0.4), rng.choice(["{}"] * 5 + ["${}", "{}%"])
    cells = [around.format(f"{value:{grouping}.{places}f}") for value in values]
    if comma:
        cells = [cell.translate(str.maketrans(".,", ",.")) for cell in cells]
    if kind == "gappy":
        for row in rng.sample(range(rows), rows // 4):
            cells[row], values[row] = rng.choice(["", "NA", "?", "n/a"]), np.nan
    return cells, values


def random_file(rng):
    """Bytes in a random dialect, with the names (if it has a header) and values that they hold."""
    rows, encoding, separator = rng.choice([3, 8, 40]), rng.choice(list(NAMES)), rng.choice(",;\t| ")
    kinds = ["number", "number", *rng.choices(["number", "gappy", "text", "date"], k=rng.randrange(4))]
    rng.shuffle(kinds)
    comma = rng.random() < 0.4
    cells, values = zip(*(random_column(rng, kind, rows, comma) for kind in kinds), strict=True)
    names = NAMES[encoding][: len(kinds)] if rng.random() < 0.75 else None
    out, end = io.StringIO(), rng.choice(["\n", "\r\n", "\r"])
    quoting = csv.QUOTE_ALL if rng.random() < 0.3 else csv.QUOTE_MINIMAL
    writer = csv.writer(out, delimiter=separator, lineterminator=end, quoting=quoting)
    out.write(
        rng.choice(["", "", f"Report{end}{end}", f"# saved on 2024-01-05 at 10:30 by the lab; v2{end}#{end}"])
    )
    if names:
        writer.writerow(names)
    for row in zip(*cells, strict=True):
        writer.writerow([cell or "NA" for cell in row] if separator == " " else row)
        out.write(end * (rng.random() < 0.03))
    return out.getvalue().encode(encoding), names, values


@pytest.mark.parametrize("seed", range(10))
def test_a_table_in_a_random_dialect_reads_back(seed, tmp_path):
    rng, path = random.Random(seed), tmp_path / "table.txt"
    for _ in range(20):
        data, names, values = random_file(rng)
        path.write_bytes(data)
        table = read_table(path)
        again = read_table(path, **asdict(table.reading))
        for read in (table, again):
            assert read.names == names if names else {name[0] for name in read.names} <= {"x", "y"}, data
            assert_array_equal([column.values for column in read.frame.columns], values, err_msg=repr(data))


def mutated(rng, data):
    data = bytearray(data)
    for _ in range(rng.choice([1, 2, 8])):
        at = rng.randrange(len(data) + 1)
        junk = rng.choice(
            [rng.randbytes(1), rng.randbytes(4), b"", *(bytes([c]) for c in b'",;\n\t #9.-e\0')]
        )
        data[at : at + rng.choice([len(junk)] * 6 + [0, 30])] = junk
    return bytes(data)


def workbook_bytes(kind):
    rows, out = (
        [["x", "y", "name"], [1, 2.5, "a"], [2, 4.5, "b"], [3, dt.date(2024, 1, 5), "a"]],
        io.BytesIO(),
    )
    if kind == "xls":
        book = xlwt.Workbook()
        sheet = book.add_sheet("S")
        for place in np.ndindex(4, 3):
            sheet.write(*place, rows[place[0]][place[1]])
    else:
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
    book.save(out)
    return out.getvalue()


def with_a_mutated_part(rng, data):
    out = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(out, "w") as archive:
        chosen = rng.choice([name for name in source.namelist() if "xl/" in name and "theme" not in name])
        for name in source.namelist():
            archive.writestr(name, mutated(rng, source.read(name)) if name == chosen else source.read(name))
    return out.getvalue()


def fuzzed(rng, kind, book):
    if kind == "bytes":
        return rng.randbytes(rng.randrange(60))
    if kind == "soup":
        parts = [
            *',,;\t| \n\n\n"#.-%$:/()',
            "1",
            "25",
            "2016",
            "1,234",
            "1e308",
            "x",
            "Total",
            "NA",
            "1/2/03",
            "키",
        ]
        return "".join(rng.choices(parts, k=rng.randrange(40))).encode()
    if kind == "text":
        return mutated(rng, random_file(rng)[0])
    return with_a_mutated_part(rng, book) if kind == "xml" else mutated(rng, book)


def read_or_refuse(path):
    """Whether the file gave a table; anything but a sound table or an InputError fails."""
    try:
        table = read_table(path)
    except InputError as error:
        assert path.name in str(error)
        return False
    assert len(set(table.names)) == len(table.names)
    for name in table.names:
        assert table[name].shape == table.frame.lines.shape == (table.rows,)
        assert not np.isinf(table[name]).any()
    assert all(remark.message for remark in table.notes + table.doubts)
    try:
        assert explain_choice(table.frame, choose_columns(table.frame))
    except InputError as error:
        assert "numbers" in str(error) or "no values in" in str(error)
    return True


@pytest.mark.parametrize("kind", ["bytes", "soup", "text", "xlsx", "xml", "xls"])
def test_any_bytes_give_a_table_or_a_refusal(kind, tmp_path):
    rng, path, book = random.Random(1), tmp_path / "fuzz", workbook_bytes(kind)
    outcomes = set()
    for _ in range(100):
        path.write_bytes(fuzzed(rng, kind, book))
        outcomes.add(read_or_refuse(path))
    assert outcomes == {True, False}
