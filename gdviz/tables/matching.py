"""Finding columns by name or position."""

from collections.abc import Sequence

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.errors import InputError
from gdviz.core.frame import KIND_NAMES, Column, Field, Frame
from gdviz.core.i18n import _
from gdviz.core.text import exact, listing
from gdviz.tables.cells import folded
from gdviz.tables.naming import HeaderlessFrame


def _named(frame: Frame, name: str) -> Column | None:
    """The column of exactly that name, else the only one that differs in case or spacing alone."""
    if name in frame.names:
        return frame.column(name)
    alike = [column for column in frame.columns if folded(column.name) == folded(name)]
    return alike[0] if len(alike) == 1 else None


def find_column(frame: Frame, wanted: str | int) -> Column:
    """A column by name, or by position from 1."""
    if isinstance(wanted, str):
        if column := _named(frame, wanted):
            return column
        if not (wanted.strip().isdecimal() and len(wanted) < 10):
            return frame.column(wanted)
    if not 1 <= int(wanted) <= len(frame.columns):
        message = _("There is no column {position}. Counted from 1, the columns are {names}.")
        raise InputError(message.format(position=wanted, names=listing(frame.names, 20)))
    return frame.columns[int(wanted) - 1]


def columns_like(frame: Frame, inputs: Sequence[Field]) -> list[Floats]:
    """For each input of a model, its values in another table. Text that the model never saw is NaN."""
    by_position = isinstance(frame, HeaderlessFrame) and len(frame.columns) == len(inputs)
    found = list(frame.columns) if by_position else [_named(frame, field.name) for field in inputs]
    if absent := [field.name for field, column in zip(inputs, found, strict=True) if column is None]:
        message = _(
            "The model needs {absent}, but the table has {names}. "
            "Name its columns as in the model, or give just these, in order, without a header: {inputs}."
        )
        wanted = listing([field.name for field in inputs], 20)
        raise InputError(
            message.format(absent=listing(absent), names=listing(frame.names, 20), inputs=wanted)
        )
    return [_values_as(column, field) for column, field in zip(found, inputs, strict=True) if column]


def _values_as(column: Column, field: Field) -> Floats:
    if field.kind == "text":
        places = {folded(level): place for place, level in enumerate(field.levels)}
        exactly = {level: place for place, level in enumerate(field.levels)}
        distinct, rows = np.unique(column.values, return_inverse=True)
        show = column.field.show if column.field.kind != "number" else exact
        shown = [show(value) for value in distinct.tolist()]
        return np.array([exactly.get(text, places.get(folded(text), np.nan)) for text in shown], float)[rows]
    if column.field.kind != field.kind and not np.isnan(column.values).all():
        found, expected = _(KIND_NAMES[column.field.kind]), _(KIND_NAMES[field.kind])
        message = _("{name} holds {found} in this table, but the model was fitted to {expected}.")
        raise InputError(message.format(name=column.name, found=found, expected=expected))
    return column.values
