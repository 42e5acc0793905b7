"""Reading a table from a file or from pasted text."""

import io
import os
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

from gdviz.core import limits, opening
from gdviz.core.errors import Progress
from gdviz.tables.assembly import assemble
from gdviz.tables.delimited import Delimited
from gdviz.tables.grid import Grid, Source
from gdviz.tables.layout import find_layout
from gdviz.tables.options import ReadOptions
from gdviz.tables.sideways import turned_upright
from gdviz.tables.table import Table
from gdviz.tables.workbook import Workbook, is_workbook

_SPLITTING_SHARE = 0.6  # of the work; turning cells into values is the rest


def read_table(path: str | os.PathLike[str], *, progress: Progress | None = None, **options: Any) -> Table:
    """Read a text table or a workbook. The options are those of `ReadOptions`."""
    checked = ReadOptions.of(options)
    with opening.reading(Path(path), limits.FILE_BYTES) as file:
        return _read(file, checked, progress)


def read_text(text: str, *, progress: Progress | None = None, **options: Any) -> Table:
    """Read cells that were copied from a spreadsheet, or any other table held in a string."""
    reading = replace(ReadOptions.of(options), encoding="utf-8")
    limits.FILE_BYTES.check(len(text))
    # The byte-order mark keeps text that starts like a workbook from being opened as one.
    data = text.removeprefix("\ufeff").encode("utf-8-sig", "replace")
    table = _read(io.BytesIO(data), reading, progress)
    return replace(table, reading=replace(table.reading, encoding=None))


def _read(file: BinaryIO, options: ReadOptions, progress: Progress | None) -> Table:
    report = progress or (lambda _share: None)
    source: Source
    with file:
        start = file.read(8)
        file.seek(0)
        if is_workbook(start):
            source = Workbook(file, options, report)
        else:
            source = Delimited(file, replace(options, sheet=None), report)
        grid = Grid(find_layout(source.head, source.reading, source.quotes_first_cells))
        source.fill(grid, lambda share: report(_SPLITTING_SHARE * share))
    table = assemble(source, grid, lambda share: report(_SPLITTING_SHARE + (1 - _SPLITTING_SHARE) * share))
    report(1)
    return turned_upright(table) if options.header_row is None else table
