"""Reading a table from a file or from pasted text."""

import io
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from gdviz.core import limits, opening
from gdviz.core.data.dataset import Dataset
from gdviz.core.data.frame import Column, DataFrame, Field
from gdviz.core.errors import InputError, Progress
from gdviz.core.i18n import _
from gdviz.tables.assembly import assemble
from gdviz.tables.choice.matching import starts_with_levels
from gdviz.tables.formats.delimited import Delimited
from gdviz.tables.formats.sheets import SIGNATURES
from gdviz.tables.formats.workbook import Workbook
from gdviz.tables.layout.grid import CellSource, Grid
from gdviz.tables.layout.headers import HeaderlessFrame
from gdviz.tables.layout.regions import TableLayout, find_layout
from gdviz.tables.notes import Doubt
from gdviz.tables.options import ReadOptions
from gdviz.tables.table import Row, Table, TableSource
from gdviz.tables.values.cells import WORD, Marks, kind_of, tidy

_SPLITTING_SHARE = 0.6  # of the work; turning cells into values is the rest
_MOST_KEPT_BYTES = 4_000_000  # a larger file is read from the disk again when it is needed


def read_table(path: str | os.PathLike[str], *, progress: Progress | None = None, **options: Any) -> Table:
    """Read a text table or a workbook. The options are those of `ReadOptions`."""
    return read_source(TableSource(Path(path), ReadOptions.of(options)), None, progress)


def read_text(text: str, *, progress: Progress | None = None, **options: Any) -> Table:
    """Read cells that were copied from a spreadsheet, or any other table held in a string."""
    reading = replace(ReadOptions.of(options), encoding="utf-8")
    limits.FILE_BYTES.check(len(text))
    # The byte-order mark keeps text that starts like a workbook from being opened as one.
    data = text.removeprefix("\ufeff").encode("utf-8-sig", "replace")
    table = read_source(TableSource(data, reading), None, progress)
    return replace(table, reading=replace(table.reading, encoding=None))


def read_source(origin: TableSource, like: Dataset | None, progress: Progress | None) -> Table:
    """Read bytes or a file. The inputs of `like` are read as they were in its table."""
    content, options, changed = origin
    report = progress or (lambda _share: None)
    if isinstance(content, bytes):
        return _read(io.BytesIO(content), origin, like, report)
    with opening.reading(content, limits.FILE_BYTES) as file:
        about = os.fstat(file.fileno())
        if changed in (None, about.st_mtime_ns):
            if about.st_size <= _MOST_KEPT_BYTES:
                return read_source(TableSource(file.read(), options), like, report)
            return _read(file, TableSource(content.absolute(), options, about.st_mtime_ns), like, report)
    raise InputError(_("{path} has changed since it was read. Read it again.").format(path=content))


def _read(file: BinaryIO, origin: TableSource, like: Dataset | None, report: Progress) -> Table:
    options = origin.options
    inputs = like.inputs if like else ()
    with file:
        is_workbook = file.read(8).startswith(SIGNATURES)
        source = Workbook(file, options, report) if is_workbook else Delimited(file, options, report)
        keeps_text = any(f.kind == "text" or f.spelling.decimal == "," or f.spelling.unit for f in inputs)
        grid = Grid(_layout(source, inputs), keeps_text)
        source.fill(grid, lambda share: report(_SPLITTING_SHARE * share))
    table = assemble(origin, source, grid, like, lambda share: report(share + _SPLITTING_SHARE * (1 - share)))
    return _turned_upright(table) if options.header_row is None else table


def _layout(source: CellSource, inputs: Sequence[Field]) -> TableLayout:
    if source.declared:
        line, names = source.head[0]
        kinds = tuple(WORD if kind == "text" else kind for kind in source.declared)
        return TableLayout(kinds, line + 1, line, tuple(names))
    reading = source.reading
    marks = Marks(reading.missing or next((field.spelling.missing for field in inputs), None))
    head = _with_usual_marks(source.head, marks, reading.header_row)
    if reading.header_row is None and starts_with_levels(head, inputs):
        reading = replace(reading, header_row=0)
    return find_layout(head, reading, source.quotes_first_cells)


def _with_usual_marks(head: list[Row], marks: Marks, header_row: int | None) -> list[Row]:
    """Return the first rows with NA for each given word, lest a row of those be taken for the header."""
    header_row = header_row or next((line for line, cells in head if any(cells)), 0)
    return [
        Row(line, ["NA" if marks.has(tidy(cell)) and kind_of(cell) == WORD else cell for cell in cells])
        if marks.given and line > header_row
        else Row(line, cells)
        for line, cells in head
    ]


_MOST_SIDEWAYS_LINES = 4  # textbooks print x on one line and y on the next


def _turned_upright(table: Table) -> Table:
    """Return the table with each named line as a column, if it is far too wide to be fitted as it stands."""
    labels, *cells = table.frame.columns
    is_sideways = (
        isinstance(table.frame, HeaderlessFrame)
        and 1 < len(labels.field.levels) == table.rows <= min(_MOST_SIDEWAYS_LINES, len(cells) // 2)
        and all(column.field.kind == "number" for column in cells)
    )
    if not is_sideways:
        return table
    rows = np.transpose([column.values for column in cells])
    spelling = replace(cells[0].field.spelling, unit="", position=None, width=None)
    fields = [Field(labels.field.show(label), spelling=spelling) for label in labels.values]
    frame = DataFrame(tuple(Column(field, row.copy()) for field, row in zip(fields, rows, strict=True)))
    return replace(
        table,
        frame=frame,
        reading=replace(table.reading, header_row=None),
        doubts=(Doubt("sideways", "header_row", "auto", 0), *table.doubts),
    )
