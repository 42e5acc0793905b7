"""The rows that a model is fitted to: chosen columns, complete rows, numbers only."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gdviz.core import limits
from gdviz.core.arrays import Floats, Ints, read_only
from gdviz.core.data.frame import Column, DataFrame, Field
from gdviz.core.errors import InputError
from gdviz.core.i18n import _, ngettext
from gdviz.core.text import listing

_BLOCK_VALUES = 200_000  # copied at a time, which the processor's cache holds
_LEAST_BLOCK_ROWS = 1_024  # with fewer, the calls take longer than the copying


@dataclass(frozen=True)
class Selection:
    """A selection says which columns predict which."""

    features: tuple[str, ...]
    target: str


@dataclass(frozen=True, eq=False)
class Dataset:
    x: Floats  # (rows, features); a text input is one 0/1 feature for each level but its first
    y: Floats
    inputs: tuple[Field, ...]
    target: Field
    kept: Ints  # each row's index in the frame
    dropped: Ints  # the rows left out, counted from 1, or their lines in the file
    dropped_are_lines: bool = False
    unused: tuple[str, ...] = ()  # the names of the frame's other columns

    @property
    def rows(self) -> int:
        return len(self.y)

    @property
    def has_dates(self) -> bool:
        return any(field.kind == "date" for field in self.inputs)

    @cached_property
    def features(self) -> tuple[Field, ...]:
        """There is one field for each column of `x`. A one-hot feature has the kind `text`."""
        features: list[Field] = []
        for field in self.inputs:
            if field.kind == "text":
                features += [Field(f"{field.name}={level}", "text", ("0", "1")) for level in field.levels[1:]]
            else:
                features.append(field)
        return tuple(features)

    @cached_property
    def sources(self) -> tuple[str, ...]:
        """These are the names of the inputs that the features come from, one for each feature."""
        return tuple(field.name for field in self.inputs for _feature in range(max(1, len(field.levels) - 1)))

    def without(self, names: Sequence[str]) -> "Dataset":
        inputs = tuple(field for field in self.inputs if field.name not in names)
        if not inputs:
            raise InputError(_("Choose at least one feature."))
        return replace(self, x=self.x[:, [name not in names for name in self.sources]], inputs=inputs)

    def sample(self, most: int) -> "Dataset":
        if self.rows <= most:
            return self
        rows = np.sort(np.random.default_rng(0).choice(self.rows, most, replace=False))
        return replace(self, x=self.x[rows], y=self.y[rows], kept=self.kept[rows])

    def dropped_note(self) -> str:
        count = len(self.dropped)
        if not count:
            return ""
        if self.dropped_are_lines:
            message = ngettext(
                "{count} row lacks a chosen value and is left out: line {places}.",
                "{count} rows lack a chosen value and are left out: lines {places}.",
                count,
            )
        else:
            message = ngettext(
                "{count} row lacks a chosen value and is left out: row {places}.",
                "{count} rows lack a chosen value and are left out: rows {places}.",
                count,
            )
        return message.format(count=f"{count:,}", places=listing(self.dropped.tolist(), 8))


def encode(inputs: Sequence[Field], columns: Sequence[Floats]) -> Floats:
    """Return the features, shaped (rows, features), from an array for each input. NaN stays NaN."""
    features: list[Floats] = []
    for field, values in zip(inputs, columns, strict=True):
        if field.kind == "text":
            missing = np.isnan(values)
            features += [np.where(missing, np.nan, values == level) for level in range(1, len(field.levels))]
        else:
            features.append(values)
    return np.array(features, float).T


def select(frame: DataFrame, selection: Selection) -> Dataset:
    """Return the chosen columns of a frame, without the rows that lack one of them."""
    if not selection.features:
        raise InputError(_("Choose at least one feature."))
    if selection.target in selection.features:
        message = _("{name} cannot be both a feature and the target.")
        raise InputError(message.format(name=selection.target))
    limits.ROWS.check(frame.rows)
    limits.FEATURES.check(len(selection.features))
    columns = [frame.column(name) for name in (*selection.features, selection.target)]
    values = _stacked([column.values for column in columns[:-1]])
    y = columns[-1].values
    complete = ~np.isnan(y)
    for column_values in values:
        complete &= ~np.isnan(column_values)
    kept = np.flatnonzero(complete)
    dropped = np.flatnonzero(~complete)
    values = np.compress(complete, values, axis=1) if len(dropped) else values
    *inputs, target = (
        _usable(Column(column.field, cells), is_target=column is columns[-1])
        for column, cells in zip(columns, [*values, y[kept]], strict=True)
    )
    fields = tuple(column.field for column in inputs)
    limits.FEATURES.check(sum(max(1, len(field.levels) - 1) for field in fields))
    has_text = any(field.kind == "text" for field in fields)
    x = encode(fields, [column.values for column in inputs]) if has_text else values.T
    numbers = dropped + 1 if frame.lines is None else frame.lines[dropped]
    chosen = {*selection.features, selection.target}
    unused = tuple(name for name in frame.names if name not in chosen)
    has_lines = frame.lines is not None
    return Dataset(read_only(x), target.values, fields, target.field, kept, numbers, has_lines, unused)


def _stacked(columns: Sequence[Floats]) -> Floats:
    """Return them shaped (columns, rows): as a copy, unless they are neighbours in a block that is locked."""
    block = columns[0].base
    if isinstance(block, np.ndarray) and block.shape[1:] == columns[0].shape and not block.flags.writeable:
        first = (columns[0].ctypes.data - block.ctypes.data) // max(block.strides[0], 1)
        own = block[first : first + len(columns)]
        if [(row.ctypes.data, row.strides) for row in own] == [(c.ctypes.data, c.strides) for c in columns]:
            return own
    # Interleaved columns are read many times faster in blocks.
    values = np.empty((len(columns), len(columns[0])))
    length = max(_BLOCK_VALUES // len(columns), _LEAST_BLOCK_ROWS)
    for first in range(0, values.shape[1], length):
        for copy, column in zip(values, columns, strict=True):
            copy[first : first + length] = column[first : first + length]
    return values


def _usable(column: Column, *, is_target: bool) -> Column:
    """Return the column with only the levels that occur in it, or a refusal."""
    field = column.field
    values = column.values
    if field.kind != "text":
        if len(values) and max(values.max(), -values.min()) > limits.MAGNITUDE:
            message = _("{name} holds a value beyond ±1e100, too large to square. Use larger units.")
            raise InputError(message.format(name=field.name))
        return column
    present, codes = np.unique(values.astype(np.int64), return_inverse=True)
    if len(present) > limits.CATEGORIES:
        message = _(
            "{name} holds text with {count} different values; a feature or a target may have at most {most}."
        )
        raise InputError(message.format(name=field.name, count=f"{len(present):,}", most=limits.CATEGORIES))
    if len(present) < 2:
        # Points of its other classes may yet be added.
        if 2 <= len(field.levels) <= (limits.CATEGORIES if is_target else 2):
            return column
        message = _("{name} holds text with fewer than two different values, so nothing can be fitted to it.")
        raise InputError(message.format(name=field.name))
    return Column(replace(field, levels=tuple(field.levels[i] for i in present)), codes.astype(float))
