"""Typed columns from Python's own tables: DataFrames, dictionaries of columns and arrays."""

import numbers
from collections.abc import Mapping
from datetime import UTC, date, datetime, timedelta
from typing import Any

import numpy as np

from gdviz.core import limits
from gdviz.core.data.frame import Column, DataFrame, Field, Kind, plain_names
from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.tables.layout.headers import HeaderlessFrame
from gdviz.tables.values.cells import tidy
from gdviz.tables.values.dates import days_of


class _Label(str):
    """A label is text that does not count as a number, whatever it looks like."""

    def __float__(self) -> float:
        raise ValueError(self)


def has_columns(table: object) -> bool:
    """Tell whether this is a DataFrame of any library, or a dictionary of columns."""
    return isinstance(table, Mapping) or hasattr(table, "columns")


def frame_of(table: Any) -> DataFrame:
    labels = list(table if isinstance(table, Mapping) else getattr(table, "column_names", table.columns))
    limits.COLUMNS.check(len(labels))
    names = [str(label) for label in labels]
    if repeated := [name for name in names if names.count(name) > 1]:
        message = _("Two columns are named {name}. Give each a name of its own.")
        raise InputError(message.format(name=repeated[0]))
    unnamed = labels == list(range(len(labels)))  # as pandas numbers columns that have no names
    names = plain_names(len(labels)) if unnamed else names
    columns = tuple(
        column_of(np.atleast_1d(array_of(table[label], name)), name)
        for label, name in zip(labels, names, strict=True)
    )
    if len({column.values.shape for column in columns}) != 1 or columns[0].values.ndim != 1:
        raise InputError(_("A table needs at least one column, and equally many values in each."))
    return HeaderlessFrame(columns) if unnamed else DataFrame(columns)


def array_of(values: Any, name: str) -> np.ndarray:
    """Return the values as an array, without copying one. Masked values are missing."""
    try:
        if str(getattr(values, "dtype", "")) == "category":  # labels, even if they are numbers
            return np.array([cell if _is_missing(cell) else _Label(cell) for cell in values], object)
        if isinstance(values, np.ma.MaskedArray):
            return np.ma.filled(values.astype(float), np.nan)
        array = np.asarray(values)
        # NumPy would turn the numbers and NaN of a mixed list into text.
        return np.asarray(values, object) if array.dtype.kind == "U" else array
    except (TypeError, ValueError, OverflowError):
        raise _not_real(name) from None


def _not_real(name: str) -> InputError:
    message = _("{name} must hold only real numbers, with equally many in each row.")
    return InputError(message.format(name=name))


def column_of(cells: np.ndarray, name: str) -> Column:
    """None, NaN, NaT and pandas's NA are missing. A date is in days since 1970, and a duration in hours."""
    limits.ROWS.check(len(cells))
    code = cells.dtype.kind
    if code in "biuf":
        column = Column(Field(name), cells.astype(float, copy=False).view())
    elif code == "M":
        column = Column(Field(name, "date"), days_of(cells))
    elif code == "m":
        column = Column(Field(name, "time"), cells / np.timedelta64(1, "h"))
    elif code in "OT":
        column = _from_objects(cells, name)
    else:
        raise _not_real(name)
    if np.isinf(column.values).any():
        raise InputError(_("{name} holds an infinite value. Remove it, or make it NaN.").format(name=name))
    return column


def _from_objects(cells: np.ndarray, name: str) -> Column:
    try:
        read = [_cell(cell) for cell in cells.tolist()]
    except (TypeError, ValueError, OverflowError):
        raise _not_real(name) from None
    kinds = {kind for kind, value in read if kind is not None}
    if len(kinds) > 1:
        message = _(
            "{name} mixes numbers, dates or text. Make its values one kind, with None where one is missing."
        )
        raise InputError(message.format(name=name))
    kind = kinds.pop() if kinds else "number"
    if kind != "text":
        return Column(Field(name, kind), np.array([value for _kind, value in read], float))
    try:
        return Column(Field(name), np.array([float(value) for _kind, value in read]))
    except ValueError:
        labels = [None if kind is None else tidy(str(value)) for kind, value in read]
    levels = _in_order({label for label in labels if label is not None})
    codes = {level: float(code) for code, level in enumerate(levels)}
    values = np.array([np.nan if label is None else codes[label] for label in labels])
    return Column(Field(name, "text", tuple(levels)), values)


def _in_order(labels: set[str]) -> list[str]:
    """Categories that are numbers go by size: 2 before 10."""
    try:
        return sorted(sorted(labels), key=float)
    except ValueError:
        return sorted(labels)


def _is_missing(cell: Any) -> bool:
    # NA is neither equal nor unequal to itself.
    return cell is None or not isinstance(same := cell == cell, bool | np.bool_) or not same


def _cell(cell: Any) -> tuple[Kind | None, Any]:
    cell = getattr(cell, "start_time", cell)  # of a period
    if _is_missing(cell):
        if np.ndim(cell):
            raise TypeError(cell)
        return None, np.nan
    if isinstance(cell, str):
        return "text", cell
    if isinstance(cell, datetime) and cell.tzinfo is not None:
        cell = cell.astimezone(UTC).replace(tzinfo=None)
    if isinstance(cell, date | np.datetime64):
        return "date", float(days_of(np.array(cell, "datetime64[us]")))
    if isinstance(cell, timedelta | np.timedelta64):
        return "time", float(np.timedelta64(cell) / np.timedelta64(1, "h"))
    if isinstance(cell, numbers.Complex) and not isinstance(cell, numbers.Real):
        raise TypeError(cell)
    return "number", float(cell)
