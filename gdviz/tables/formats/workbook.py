"""Workbooks as a source of cells."""

import errno
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import BinaryIO

import numpy as np

from gdviz.core.arrays import Ints
from gdviz.core.errors import Cancelled, InputError, Progress
from gdviz.core.i18n import _
from gdviz.core.text import listing
from gdviz.tables.formats.sheets import Book, Sheet, open_book
from gdviz.tables.layout.grid import CellSource, Grid
from gdviz.tables.layout.regions import is_blank
from gdviz.tables.notes import Note
from gdviz.tables.options import ReadOptions
from gdviz.tables.table import Row
from gdviz.tables.values.cells import is_value, kind_of

_HEAD_ROWS = 300
_FEWEST_HEAD_ROWS = 20  # however wide the sheet is
_BLOCK_CELLS = 10_000
_FITTABLE = 4  # the merit of a sheet in which two rows have two values each
_HEAD_CELLS = 30_000  # of a wide sheet, which keeps the search for its header quick


class Workbook(CellSource):
    def __init__(self, file: BinaryIO, options: ReadOptions, progress: Progress) -> None:
        with _refusing_damage():
            book = open_book(file, progress)
            self._spread: dict[int, list[int]] = {}  # for each column, the lines that a merged cell filled
            self.sheets = book.names
            best = -1
            for name in _candidates(book, options.sheet):
                progress(0)
                sheet = book.sheet(name)
                head = _head(sheet, options.header_row or 0)
                if (merit := _merit(head)) > best:
                    best = merit
                    self._sheet = sheet
                    self.head = head
                    self.reading = replace(options, sheet=name, separator=None, encoding=None)
                if merit >= _FITTABLE:
                    break
        if best < 0:
            raise InputError(_("The table is empty."))

    def fill(self, grid: Grid, progress: Progress) -> None:
        rows = self._unmerged(islice(self._sheet.rows(), grid.layout.start - 1, None))
        while True:
            with _refusing_damage():
                block = list(islice(rows, 1 + _BLOCK_CELLS // grid.layout.width))
            if not block:
                return
            grid.add_rows(block)
            progress(min(block[-1].line / self._sheet.height, 1))

    def _unmerged(self, rows: Iterable[Row]) -> Iterator[Row]:
        """Return the rows, with a cell that is merged over several of them in each, as the sheet shows it."""
        starts: dict[int, list[tuple[int, int]]] = {}
        for covered, column in self._sheet.merged:
            starts.setdefault(covered.start + 1, []).append((column, covered.stop))
        labels: dict[int, tuple[str, int]] = {}  # for each column, the cell and the last line that it covers
        for line, cells in rows:
            for column, (label, last) in labels.items():
                if line <= last and not is_blank(cells):
                    cells[column] = label
                    self._spread.setdefault(column, []).append(line)
            for column, last in starts.get(line, ()):
                if last > line and column < len(cells) and cells[column]:
                    labels[column] = (cells[column], last)
            yield Row(line, cells)

    def notes(self, names: Mapping[int, str], lines: Ints) -> Iterator[Note]:
        sheet = self._sheet
        uncalculated = {at: [row + 1 for row in texts if not texts[row]] for at, texts in sheet.texts.items()}
        for code, found in (("no-stored-value", uncalculated), ("merged-cells", self._spread)):
            touched = {name: np.isin(lines, found.get(column, [])) for column, name in names.items()}
            if columns := [name for name, flags in touched.items() if flags.any()]:
                if code == "no-stored-value" and any(touched[name].all() for name in columns):
                    code = "uncalculated-column"
                yield Note.at(code, lines[np.any(list(touched.values()), axis=0)], columns=listing(columns))
        hidden = np.zeros(lines[-1], bool)
        for rows in sheet.hidden_rows:
            hidden[rows.start : rows.stop] = True
        if hidden[lines - 1].any():
            yield Note.at("hidden-rows", lines[hidden[lines - 1]])
        columns = [name for column, name in names.items() if any(column in c for c in sheet.hidden_columns)]
        if columns:
            yield Note("hidden-columns", len(columns), (), {"columns": listing(columns)})


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except (InputError, Cancelled, MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # the libraries raise all sorts, and a Rust panic is no Exception
        if isinstance(error, OSError) and error.errno == errno.EIO:
            raise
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
    """Score a sheet: a point for having cells, one for having a value, and one for each row of several."""
    counts = [sum(is_value(kind_of(cell)) for cell in row.cells) for row in head]
    return [bool(head), any(counts), *(count > 1 for count in counts)].count(True)


def _head(sheet: Sheet, header_row: int) -> list[Row]:
    head = []
    filled = 0
    for row in sheet.rows():
        if is_blank(row.cells):
            continue
        head.append(row)
        if row.line > header_row:
            filled += 1
        if filled >= _HEAD_ROWS or (filled > _FEWEST_HEAD_ROWS and filled * len(row.cells) > _HEAD_CELLS):
            break
    return head
