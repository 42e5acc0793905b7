"""Typed columns: the data as the user sees and edits it."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from gdviz.core.arrays import Floats, Ints, read_only
from gdviz.core.errors import InputError
from gdviz.core.i18n import N_, _
from gdviz.core.text import exact, listing, to_number

Kind = Literal["number", "date", "time", "text"]
KIND_NAMES = {"number": N_("numbers"), "date": N_("dates"), "time": N_("times"), "text": N_("text")}
EPOCH = datetime(1970, 1, 1)


@dataclass(frozen=True)
class Spelling:
    """A spelling is how a column was written, so that a table to predict on is read in the same way.

    None is for what the table did not settle.
    """

    decimal: str | None = None
    date_order: str | None = None
    guessed: bool = False  # the table allowed another decimal mark or date order too
    unit: str | None = None  # in which the values are told, such as % or K; empty for plain numbers
    # For times, `unit` is what the 52 of 52:10 counts: h or min, or empty if no time had seconds.
    zone: float | None = None  # of the dates, in hours ahead of UTC
    missing: tuple[str, ...] | None = None  # the user's marks for “no value”
    separator: str | None = None
    encoding: str | None = None
    position: int | None = None  # from 1, in a table without a header
    width: int | None = None  # of that table


@dataclass(frozen=True)
class Field:
    """A field says what a column's numbers mean.

    A date is in days since 1970-01-01, a time in hours, and text is an index into `levels`.
    """

    name: str
    kind: Kind = "number"
    levels: tuple[str, ...] = ()
    spelling: Spelling = dataclasses.field(default=Spelling(), compare=False, repr=False)

    def show(self, value: float) -> str:
        if math.isnan(value):
            return ""
        if self.kind == "text":
            return self.levels[int(value)]
        if self.kind == "date" and -719_162 <= value < 2_932_896:  # the years 1 to 9999
            moment = EPOCH + timedelta(seconds=round(value * 86_400))
            return moment.isoformat(" ").removesuffix(" 00:00:00")
        if self.kind == "time" and math.isfinite(value):
            total = round(value * 3_600)
            minutes, seconds = divmod(abs(total), 60)
            sign = "-" if total < 0 else ""
            clock = f"{sign}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
            return clock if self.spelling.unit == "min" else clock.removesuffix(":00")
        return exact(value)

    def parse(self, text: str) -> float:
        """Return the value of a typed cell, as `show` writes it. An empty cell is missing."""
        text = text.strip()
        try:
            return self._value_of(text) if text else math.nan
        except ValueError:
            raise self.misfit(text) from None

    def misfit(self, text: str) -> InputError:
        expected = {
            "number": _("a number such as 2.5"),
            "date": _("a date such as 2024-03-31"),
            "time": _("a time such as 14:30"),
            "text": _("one of {choices}").format(choices=listing(self.levels)),
        }[self.kind]
        message = _("“{text}” does not fit {name}, which takes {expected}.")
        return InputError(message.format(text=text, name=self.name, expected=expected))

    def _value_of(self, text: str) -> float:
        if self.kind == "text":
            return float(self.levels.index(self.label_for(text)))
        if self.kind == "date":
            return (datetime.fromisoformat(text).replace(tzinfo=None) - EPOCH) / timedelta(days=1)
        if self.kind == "time":
            first = 1 if self.spelling.unit == "min" and text.count(":") == 1 else 0
            parts = [to_number(part) / 60**power for power, part in enumerate(text.split(":", 2), first)]
            return parts[0] + math.copysign(sum(parts[1:]), parts[0])  # the sign of -0:30 is that of -0.0
        unit = self.spelling.unit or ""
        return to_number(text.removesuffix(unit).removeprefix(unit).strip())

    def label_for(self, text: str) -> str:
        """As in a file, a label in another letter case is the same label."""
        alike = [level for level in self.levels if level.casefold() == text.casefold()]
        return alike[0] if len(alike) == 1 else text


@dataclass(frozen=True, eq=False)
class Column:
    field: Field
    values: Floats  # NaN where a cell is missing

    def __post_init__(self) -> None:
        read_only(self.values)

    @property
    def name(self) -> str:
        return self.field.name


@dataclass(frozen=True, eq=False)
class DataFrame:
    """A frame holds columns of one length, each with a name of its own."""

    columns: tuple[Column, ...]
    lines: Ints | None = None  # each row's line in its file, until rows are added or removed

    @classmethod
    def of(cls, columns: Mapping[str, ArrayLike]) -> "DataFrame":
        return cls(tuple(Column(Field(name), np.array(cells, float)) for name, cells in columns.items()))

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def rows(self) -> int:
        return len(self.columns[0].values)

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {column.name: column for column in reversed(self.columns)}

    def column(self, name: str) -> Column:
        if name in self._by_name:
            return self._by_name[name]
        message = _("There is no column named “{name}”. The columns are {names}.")
        raise InputError(message.format(name=name, names=listing(self.names, 20)))

    def with_cells(self, row: int, cells: Mapping[str, float]) -> "DataFrame":
        def changed(column: Column) -> Column:
            values = column.values.copy()
            values[row] = cells[column.name]
            return Column(column.field, values)

        return replace(self, columns=tuple(changed(c) if c.name in cells else c for c in self.columns))

    def with_row(self, cells: Mapping[str, float], at: int | None = None) -> "DataFrame":
        """Insert a row, at the end by default. Cells that are not given are missing."""
        at = self.rows if at is None else at
        return DataFrame(
            tuple(Column(c.field, np.insert(c.values, at, cells.get(c.name, np.nan))) for c in self.columns)
        )

    def without_rows(self, rows: Sequence[int] | Ints) -> "DataFrame":
        return DataFrame(tuple(Column(c.field, np.delete(c.values, rows)) for c in self.columns))


def plain_names(count: int) -> list[str]:
    """Return names for features that have none of their own."""
    return ["x"] if count == 1 else [f"x{index + 1}" for index in range(count)]
