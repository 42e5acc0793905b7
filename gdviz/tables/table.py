"""A table as it was read, with all that was left out or uncertain."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.data.frame import DataFrame
from gdviz.tables.notes import Doubt, Note
from gdviz.tables.options import ReadOptions
from gdviz.tables.values.cells import per_level
from gdviz.tables.values.numbers import plain_value


class Row(NamedTuple):
    line: int  # from 1
    cells: list[str]


class TableSource(NamedTuple):
    """This is enough to read a table again: its bytes or, if those are many, its file."""

    content: bytes | Path
    options: ReadOptions  # as given
    changed: int | None = None  # when that file was last written before it was read, in nanoseconds


@dataclass(frozen=True, eq=False)
class Table:
    frame: DataFrame
    reading: ReadOptions  # as used; None where an option has no bearing on this file
    sheets: tuple[str, ...]
    notes: tuple[Note, ...]
    doubts: tuple[Doubt, ...]
    preview: tuple[Row, ...]  # the first lines as raw cells, titles and header included
    digit_dates: Mapping[str, Floats]  # dates like 20240131, as numbers
    origin: TableSource

    @property
    def names(self) -> list[str]:
        return self.frame.names

    @property
    def rows(self) -> int:
        return self.frame.rows

    def __getitem__(self, name: str) -> Floats:
        """Return a column's numbers, with NaN where a cell is missing or holds words.

        Dates are days since 1970-01-01, unless they are written as plain numbers. Times are hours.
        """
        column = self.frame.column(name)
        if name in self.digit_dates:
            return self.digit_dates[name].copy()
        if column.field.kind != "text":
            return column.values.copy()
        return per_level(column.values, list(map(plain_value, column.field.levels)), np.nan)

    def __repr__(self) -> str:
        return f"Table(rows={self.rows}, names={self.names})"
