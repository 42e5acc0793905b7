"""The cells below the header, gathered block by block into columns."""

from abc import ABC, abstractmethod
from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain

import numpy as np

from gdviz.core import limits
from gdviz.core.arrays import Ints
from gdviz.core.data.frame import Kind
from gdviz.core.errors import Progress
from gdviz.tables.layout.regions import TableLayout, is_blank, is_comment
from gdviz.tables.notes import Note
from gdviz.tables.options import ReadOptions
from gdviz.tables.table import Row
from gdviz.tables.values.cells import WORD, is_value, kind_of
from gdviz.tables.values.columns import Piece


class Grid:
    def __init__(self, layout: TableLayout, keeps_text: bool = False) -> None:
        self.layout = layout
        self.keeps_text = keeps_text  # 01 and 1.250 may not be the plain numbers that they look like
        self.columns: list[list[Piece]] = [[] for _column in range(layout.width)]
        self.rows = 0
        self._lines: list[Ints] = []
        # For each note's code, the lines that are not plain rows of data.
        self.odd_lines: defaultdict[str, array[int]] = defaultdict(lambda: array("i"))

    def add_pieces(self, lines: Ints, pieces: Iterable[Piece]) -> None:
        self.rows += len(lines)
        limits.ROWS.check(self.rows)
        self._lines.append(lines)
        for column, piece in zip(self.columns, pieces, strict=True):
            column.append(piece)

    def add_full_rows(self, rows: Sequence[Row]) -> None:
        """Add rows that are known to be data, with a cell for each column."""
        width = self.layout.width
        if cells := list(chain.from_iterable([cells for _line, cells in rows])):
            lines = np.array([line for line, _cells in rows], np.int32)
            self.add_pieces(lines, ("\n".join(cells[at::width]) for at in range(width)))

    def add_rows(self, rows: Iterable[Row]) -> None:
        """Add rows of any shape."""
        even = []
        width = self.layout.width
        for row in rows:
            if len(row.cells) != width or not row.cells[0][:1].isalnum():
                code, cells = self._evened(row.cells)
                if code:
                    self.odd_lines[code].append(row.line)
                if not cells:
                    continue
                row = Row(row.line, cells)
            even.append(row)
        self.add_full_rows(even)

    def _evened(self, cells: list[str]) -> tuple[str, list[str]]:
        """Return what is odd about a row, and the row at the table's width, or no cells if it is no data."""
        width = self.layout.width
        kinds = self.layout.kinds
        if is_blank(cells):
            return "blank-lines", []
        if is_comment(cells, kinds):
            return "text-lines", []
        if len(cells) <= width:
            is_short = any(kinds[len(cells) :])
            return "short-rows" if is_short else "", cells + [""] * (width - len(cells))
        if is_blank(cells[width:]):
            return "", cells[:width]
        words = [kind_of(cell) == WORD for cell, kind in zip(cells, kinds, strict=False) if is_value(kind)]
        if words and all(words) and WORD not in kinds:
            return "text-lines", []
        has_values = any(is_value(kind_of(cell)) for cell in cells[width:])
        is_remark = cells[width].lstrip().startswith("#") or not has_values
        if is_remark and not any(words):
            return "extra-cells", cells[:width]
        return "long-rows", [""] * width  # any of its cells may have slipped into the wrong column

    @cached_property
    def lines(self) -> Ints:
        """This is the line of each row, once all have been added."""
        return np.concatenate(self._lines)


class CellSource(ABC):
    """A source of cells is a text or a sheet."""

    reading: ReadOptions  # with the options that the source has settled
    sheets: Sequence[str] = ()
    declared: Sequence[Kind] = ()  # what each column holds, if the file says so, as ARFF does
    head: list[Row]  # enough of the first rows to find the layout
    quotes_first_cells = False

    @abstractmethod
    def fill(self, grid: Grid, progress: Progress) -> None:
        """Add all rows below the header to the grid."""

    def notes(self, names: Mapping[int, str], lines: Ints) -> Iterable[Note]:
        """Return what only the source knows about these lines and columns, which are given by index."""
        return ()
