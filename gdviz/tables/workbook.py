"""Excel workbooks as a source of cells."""

import io
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from itertools import islice
from typing import Any, BinaryIO, NamedTuple

from gdviz.core import limits
from gdviz.core.errors import Cancelled, InputError, Progress
from gdviz.core.i18n import _
from gdviz.core.text import listing
from gdviz.tables.cells import is_value, kind_of
from gdviz.tables.grid import Grid
from gdviz.tables.layout import is_blank
from gdviz.tables.numbers import EITHER_MARK
from gdviz.tables.options import ReadOptions
from gdviz.tables.table import Row

_ZIP = b"PK\x03\x04"
_SIGNATURES = (
    _ZIP,
    b"\xd0\xcf\x11\xe0",
    b"\x09\x00\x04\x00",
    b"\x09\x02\x06\x00",
    b"\x09\x04\x06\x00",
    b"\x09\x08",
)
_FILLED_CELL = re.compile(rb"""[<:]c\s(?:[^<>]*?\s)?r=["']([A-Za-z]+)([0-9]+)["'][^<>]*(?<!/)>(?!</)""")
_HEAD_ROWS, _BLOCK_CELLS = 300, 10_000
_SPARSE_CELLS = 20_000_000


class Sheet(NamedTuple):
    height: int
    rows: Callable[[], Iterator[Sequence[Any]]]  # from the sheet's first row


class Book(NamedTuple):
    names: list[str]
    hidden: set[str]
    sheet: Callable[[str], Sheet]


def is_workbook(start: bytes) -> bool:
    return start.startswith(_SIGNATURES)


class Workbook:
    quotes_first_cells = False

    def __init__(self, file: BinaryIO, options: ReadOptions, progress: Progress) -> None:
        with _refusing_damage():
            is_zip = file.read(len(_ZIP)) == _ZIP
            file.seek(0)
            book = _open_xlsx(file, progress) if is_zip else _open_xls(file)
            self.sheets: Sequence[str] = book.names
            best = -1
            for name in _candidates(book, options.sheet):
                progress(0)
                sheet = book.sheet(name)
                head = _head(sheet, options.header_row or 0)
                if (merit := _merit(head)) > best:
                    best, self._sheet, self.head = merit, sheet, head
                    self.reading = replace(options, sheet=name, separator=None, encoding=None)
                if merit >= 4:
                    break
        if best < 0:
            raise InputError(_("The table is empty."))

    def fill(self, grid: Grid, progress: Progress) -> None:
        rows = islice(_rows(self._sheet), grid.layout.start - 1, None)
        while True:
            with _refusing_damage():
                block = list(islice(rows, 1 + _BLOCK_CELLS // grid.layout.width))
            if not block:
                return
            grid.add_rows(block)
            progress(min(block[-1].line / self._sheet.height, 1))


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except (InputError, Cancelled, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # the libraries raise all sorts, and a Rust panic is no Exception
        message = _("The workbook is damaged or has a password. Open it in a spreadsheet and save it again.")
        raise InputError(message) from error


def _candidates(book: Book, wanted: str | None) -> list[str]:
    if wanted is None:
        return sorted(book.names, key=book.hidden.__contains__)
    if wanted in book.names:
        return [wanted]
    for position, name in enumerate(book.names, 1):
        if wanted.strip().casefold() in (name.strip().casefold(), str(position)):
            return [name]
    message = _("There is no sheet named “{name}”. The sheets are {names}.")
    raise InputError(message.format(name=wanted, names=listing(book.names, 20)))


def _merit(head: Sequence[Row]) -> int:
    """4 or more for a table with something to fit; less for a sheet of notes."""
    counts = [sum(is_value(kind_of(cell)) for cell in row.cells) for row in head]
    return bool(head) + any(counts) + sum(count > 1 for count in counts)


def _head(sheet: Sheet, header_row: int) -> list[Row]:
    head, filled = [], 0
    for row in _rows(sheet):
        if is_blank(row.cells):
            continue
        head.append(row)
        filled += row.line > header_row
        if filled >= _HEAD_ROWS or (filled > 20 and filled * len(row.cells) > 3 * _BLOCK_CELLS):
            break
    return head


def _rows(sheet: Sheet) -> Iterator[Row]:
    return (Row(line, [_as_text(cell) for cell in cells]) for line, cells in enumerate(sheet.rows(), 1))


def _as_text(cell: Any) -> str:
    """A cell spelled so that it has only one reading."""
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        return text + "0" if EITHER_MARK.fullmatch(text) else text
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    return str(cell).replace("\n", " ")


def _open_xlsx(file: BinaryIO, progress: Progress) -> Book:
    from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

    _check_archive(file, progress)
    file.seek(0)
    book = CalamineWorkbook.from_filelike(file)

    def sheet(name: str) -> Sheet:
        loaded = book.get_sheet_by_name(name, load_merged_cells=False)

        def rows() -> Iterator[Sequence[Any]]:
            for cells in loaded.iter_rows(preserve_errors=True) if loaded.height else ():
                yield [cell.value if isinstance(cell, CellError) else cell for cell in cells]

        return Sheet(loaded.total_height + 1, rows)

    sheets = [about for about in book.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet]
    hidden = {about.name for about in sheets if about.visible != SheetVisibleEnum.Visible}
    return Book([about.name for about in sheets], hidden, sheet)


def _check_archive(file: BinaryIO, progress: Progress) -> None:
    """Refuse what would exhaust memory. Unpacking each part also proves the size that it declares."""
    with zipfile.ZipFile(file) as archive:
        limits.FILE_BYTES.check(sum(part.file_size for part in archive.infolist()))
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError(
                _("This is a zip archive or a document, not a workbook. Save the data as CSV or .xlsx.")
            )
        for part in archive.infolist():
            width = height = filled = 0
            with archive.open(part) as stream:
                rest = b""
                while chunk := stream.read(1 << 18):
                    chunk = rest + chunk
                    if places := _FILLED_CELL.findall(chunk):
                        letters, digits = zip(*places, strict=True)
                        width = max(width, *map(_column_number, set(letters)))
                        height = max(height, *map(int, set(digits)))
                        filled += len(places)
                    rest = chunk[-200:]
                    limits.ROWS.check(height)
                    progress(0)
            # The library keeps the whole rectangle around the filled cells in memory.
            if width * height > max(_SPARSE_CELLS, 10 * filled):
                limits.COLUMNS.check(width)
                message = _(
                    "A sheet has a stray cell as far away as row {row}. Delete it, or save the table as CSV."
                )
                raise InputError(message.format(row=f"{height:,}"))


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters.upper())))


def _open_xls(file: BinaryIO) -> Book:
    import xlrd

    book = xlrd.open_workbook(file_contents=file.read(), logfile=io.StringIO())

    def value(cell: Any) -> Any:
        if cell.ctype == xlrd.XL_CELL_DATE and 0 <= cell.value < 2_958_466:
            moment = xlrd.xldate_as_datetime(cell.value, book.datemode)
            return moment.time() if cell.value < 1 else moment
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code.get(cell.value, "#N/A")
        return bool(cell.value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else cell.value

    def sheet(name: str) -> Sheet:
        loaded = book.sheet_by_name(name)
        return Sheet(loaded.nrows, lambda: ([value(cell) for cell in row] for row in loaded.get_rows()))

    return Book(book.sheet_names(), {loaded.name for loaded in book.sheets() if loaded.visibility}, sheet)
