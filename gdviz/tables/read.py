"""Reading a table from a file or from pasted text."""

import io
import os
import stat
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

from gdviz.core import limits
from gdviz.core.errors import InputError, Progress
from gdviz.core.i18n import _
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
    reading, path = ReadOptions.of(options), Path(path)
    try:
        return _read(_opened(path), reading, progress)
    except FileNotFoundError:
        raise InputError(_("There is no file {path}. Check its name and folder.").format(path=path)) from None
    except OSError as error:
        message = _(
            "{path} cannot be read: {reason}. Check that you may open it and no other program holds it."
        )
        raise InputError(message.format(path=path, reason=error.strerror)) from None
    except InputError as error:
        raise InputError(f"{path.name or path}: {error}") from error.__cause__


def read_text(text: str, *, progress: Progress | None = None, **options: Any) -> Table:
    """Read cells that were copied from a spreadsheet, or any other table held in a string."""
    reading = replace(ReadOptions.of(options), encoding="utf-8")
    limits.FILE_BYTES.check(len(text))
    # The byte-order mark keeps text that starts like a workbook from being opened as one.
    data = text.removeprefix("\ufeff").encode("utf-8-sig", "replace")
    table = _read(io.BytesIO(data), reading, progress)
    return replace(table, reading=replace(table.reading, encoding=None))


def _opened(path: Path) -> BinaryIO:
    if "\0" in str(path):
        raise FileNotFoundError
    about = path.stat()
    if stat.S_ISDIR(about.st_mode):
        raise InputError(_("This is a folder. Choose a file inside it."))
    if not stat.S_ISREG(about.st_mode):
        raise InputError(_("This is not an ordinary file. Save the data to a file and open that."))
    limits.FILE_BYTES.check(about.st_size)
    if not about.st_size:
        raise InputError(_("The file is empty."))
    return path.open("rb")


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
