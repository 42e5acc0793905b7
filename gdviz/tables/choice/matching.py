"""Finding columns by name or position."""

from collections.abc import Iterator, Sequence

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.data.dataset import Dataset
from gdviz.core.data.frame import KIND_NAMES, Column, DataFrame, Field
from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.core.text import exact, listing
from gdviz.tables.layout.headers import HeaderlessFrame, completed_names
from gdviz.tables.notes import Note
from gdviz.tables.table import Row
from gdviz.tables.values.cells import folded, per_level
from gdviz.tables.values.numbers import parse_number

_TRUTHS = {"false": 0.0, "true": 1.0}  # text in a file, but numbers in a DataFrame
_LONGEST_POSITION = 9  # digits; anything longer is a name


def _index_of(names: Sequence[str], name: str) -> int | None:
    """Find exactly that name, or else the only one that differs from it in case or spacing alone."""
    if name in names:
        return names.index(name)
    alike = [index for index, other in enumerate(names) if folded(other) == folded(name)]
    return alike[0] if len(alike) == 1 else None


def column_named(frame: DataFrame, name: str) -> Column | None:
    index = _index_of(frame.names, name)
    return None if index is None else frame.columns[index]


def starts_with_levels(head: Sequence[Row], inputs: Sequence[Field]) -> bool:
    """Tell whether a table's first row holds a known text of each input, and not the names."""
    cells = {folded(cell) for row in head[:1] for cell in row.cells}
    are_names = all(folded(field.name) in cells for field in inputs)
    return not are_names and all(cells.intersection(map(folded, field.levels)) for field in inputs)


def fitted_columns(header: Sequence[str], data: Dataset) -> dict[int, Column]:
    """Return the inputs of `data` with their fitted values, by their indices in another header."""
    if any(header):
        names = completed_names(header)
        indices = [_index_of(names, field.name) for field in data.inputs]
    else:
        indices = _indices_without_header(len(header), data)
    pairs = zip(indices, fitted_inputs(data), strict=True)
    return {index: column for index, column in pairs if index is not None}


def fitted_inputs(data: Dataset) -> list[Column]:
    """Return each input with its fitted values. Text has none."""
    values = {feature.name: column for feature, column in zip(data.features, data.x.T, strict=True)}
    return [Column(field, values.get(field.name, np.empty(0))) for field in data.inputs]


def _indices_without_header(width: int, data: Dataset) -> list[int | None]:
    """Take the columns for just the inputs, or for the fitted table's with or without its target."""
    if width == len(data.inputs):
        return list(range(width))
    target = data.target.spelling
    positions = [field.spelling.position or 0 for field in data.inputs]
    if not (all(positions) and target.position and target.width in (width, width + 1)):
        return [None] * len(positions)
    lacks_target = width != target.width
    return [position - (2 if lacks_target and position > target.position else 1) for position in positions]


def find_column(frame: DataFrame, wanted: str | int) -> Column:
    """Return a column by its name, or by its position from 1."""
    if isinstance(wanted, str):
        if column := column_named(frame, wanted):
            return column
        if not (wanted.strip().isdecimal() and len(wanted) <= _LONGEST_POSITION):
            return frame.column(wanted)
    if not 1 <= int(wanted) <= len(frame.columns):
        message = _("There is no column {position}. Counted from 1, the columns are {names}.")
        raise InputError(message.format(position=wanted, names=listing(frame.names, 20)))
    return frame.columns[int(wanted) - 1]


def columns_like(frame: DataFrame, inputs: Sequence[Field]) -> list[Floats]:
    """Return the values of each input of a model in another table. Text that it never saw is NaN."""
    by_position = isinstance(frame, HeaderlessFrame) and len(frame.columns) == len(inputs)
    found: Sequence[Column | None]
    found = frame.columns if by_position else [column_named(frame, field.name) for field in inputs]
    if isinstance(frame, HeaderlessFrame) and not by_position and inputs[0].spelling.position:
        found = [None] * len(inputs)  # in a table of another width, x2 is another column
    if absent := [field.name for field, column in zip(inputs, found, strict=True) if column is None]:
        message = _(
            "The model needs {absent}, but the table has {names}. "
            "Name its columns as in the model, or give just these, in order, without a header: {inputs}."
        )
        names = listing(frame.names, 20)
        wanted = listing([field.name for field in inputs], 20)
        raise InputError(message.format(absent=listing(absent), names=names, inputs=wanted))
    return [values_as(column, field) for column, field in zip(found, inputs, strict=True) if column]


def unknown_levels(frame: DataFrame, inputs: Sequence[Field]) -> Iterator[Note]:
    for field in inputs:
        if field.kind == "text" and (column := column_named(frame, field.name)):
            unknown = column.values[np.isnan(values_as(column, field)) & ~np.isnan(column.values)]
            if len(unknown):
                details = {"column": column.name, "example": column.field.show(unknown[0])[:40]}
                yield Note("unknown-level", len(unknown), (), details)


def values_as(column: Column, field: Field) -> Floats:
    if field.kind == "text":
        distinct, rows = np.unique(column.values, return_inverse=True)
        show = column.field.show if column.field.kind != "number" else exact
        return _level_indices([show(value) for value in distinct.tolist()], field.levels)[rows]
    truths = [_TRUTHS.get(folded(level)) for level in column.field.levels]
    if field.kind == "number" and truths and None not in truths:
        return per_level(column.values, truths, np.nan)
    if column.field.kind != field.kind and not np.isnan(column.values).all():
        found = _(KIND_NAMES[column.field.kind])
        expected = _(KIND_NAMES[field.kind])
        message = _("{name} holds {found} in this table, but the model was fitted to {expected}.")
        raise InputError(message.format(name=column.name, found=found, expected=expected))
    return column.values


def _level_indices(texts: Sequence[str], levels: Sequence[str]) -> Floats:
    """Match texts as written, then in any case, then as numbers, since a spreadsheet makes 1 of 01."""
    indices = np.full(len(texts), np.nan)
    for key in (str, folded, _as_number):
        keys = [key(level) for level in levels]
        known = {found: index for index, found in enumerate(keys) if keys.count(found) == 1}
        for row in np.flatnonzero(np.isnan(indices)).tolist():
            indices[row] = known.get(key(texts[row]), np.nan)
    return indices


def _as_number(text: str) -> str:
    if folded(text) in _TRUTHS:
        return exact(_TRUTHS[folded(text)])
    number = parse_number(text) if text else None
    return text if number is None or number.is_ambiguous else exact(number.value(".")) + number.unit
