"""From arrays or a table, and options, to a finished run."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gdviz.analysis import run
from gdviz.core import limits
from gdviz.core.arrays import Floats
from gdviz.core.dataset import Dataset, Selection, select
from gdviz.core.errors import InputError
from gdviz.core.frame import Column, Frame
from gdviz.core.i18n import _
from gdviz.core.models import MODELS
from gdviz.core.samples import Sample
from gdviz.core.spec import RunSpec
from gdviz.core.text import listing
from gdviz.runs.execute import complete
from gdviz.runs.predict import predict_frame, predict_rows
from gdviz.tables import Table, choose_columns, read_table
from gdviz.tables.in_memory import array_of, column_of, frame_of, has_columns, plain_names
from gdviz.tables.naming import HeaderlessFrame

TableLike = Any  # a Table, a path, a DataFrame or a dictionary of columns


class Run(run.Run):
    def predict(self, x: Any) -> Floats:
        """H for each row of `x`; a probability under the logistic model. NaN where a value is missing.

        Columns that have names are found by name.
        """
        inputs = self.data.inputs
        names = [field.name for field in inputs]
        if (
            hasattr(x, "to_dict")
            and not has_columns(x)
            and set(names) <= set(map(str, getattr(x, "index", ())))
        ):
            x = x.to_dict()  # one row of a DataFrame
        if isinstance(x, Table):
            return predict_table(self, x)
        if has_columns(x):
            frame = frame_of(x)
            if names == plain_names(len(names)) and not set(names) & set(frame.names):
                frame = HeaderlessFrame(frame.columns)  # fitted to an array, whose columns had no names
            return predict_frame(self, frame).values
        rows = array_of(x, "x")
        if rows.ndim < 2:
            rows = rows.reshape((-1, 1) if len(inputs) == 1 and _single(self, rows) else (1, -1))
        fields = self.data.features
        if rows.ndim == 2 and rows.shape[1] == len(inputs) and rows.dtype.kind not in "biuf":
            columns = tuple(map(column_of, rows.T, names))
            if any(column.field.kind != "number" for column in columns):
                return predict_frame(self, HeaderlessFrame(columns)).values
        if rows.ndim != 2 or rows.shape[1] != len(fields):
            message = _("Each row needs one value for each of {names}: that is {needed}, not {given}.")
            listed = listing(field.name for field in fields)
            raise InputError(message.format(names=listed, needed=len(fields), given=rows.shape[-1]))
        numbers = [
            _not_text(column_of(cells, field.name)).values
            for cells, field in zip(rows.T, fields, strict=True)
        ]
        return self.problem.predict(np.column_stack(numbers), self.trace.parameters[-1])


def _single(fitted: Run, values: np.ndarray) -> bool:
    """A flat list is one value a row, unless it spells out the one-hot features of a single row."""
    return len(fitted.data.features) == 1 or values.dtype.kind not in "biuf"


def fit(x: Any, y: Any, **options: Any) -> Run:
    """Run gradient descent on x, of shape (m,) or (m, d), and y, of shape (m,) or (m, 1).

    The options are the fields of `RunSpec`. A DataFrame or a Series keeps its names. Rows with a missing
    value are left out.
    """
    spec = RunSpec().changed(**options)
    target = _target(y)
    features = _features(x)
    if not features or features[0].values.shape != target.values.shape:
        message = _("x must have one row for each of the {rows} values of y, but its shape is {shape}.")
        shape = (len(features[0].values), len(features)) if features else np.shape(x)
        raise InputError(message.format(rows=len(target.values), shape=shape))
    names = tuple(column.name for column in features)
    while target.name in names:
        target = Column(replace(target.field, name=target.name + "′"), target.values)
    return _fitted(select(Frame((*features, target)), Selection(names, target.name)), spec)


def _fitted(data: Dataset, spec: RunSpec) -> Run:
    finished = complete(data, spec)
    return Run(finished.plan, finished.trace, finished.trials)


def _features(x: Any) -> tuple[Column, ...]:
    if has_columns(x):
        return frame_of(x).columns
    rows = array_of(x, "x")
    if rows.ndim == 1:
        column = column_of(rows, _name_of(x, "x"))
        return (column if hasattr(x, "name") else _not_text(column),)
    if rows.ndim != 2:
        return ()
    limits.FEATURES.check(rows.shape[1])
    return tuple(map(_not_text, map(column_of, rows.T, plain_names(rows.shape[1]))))


def _not_text(column: Column) -> Column:
    if column.field.kind == "text":
        message = _("{name} must hold only real numbers. To fit to text, pass a DataFrame or use fit_table.")
        raise InputError(message.format(name=column.name))
    return column


def _name_of(series: Any, otherwise: str) -> str:
    name = getattr(series, "name", None)
    return name if isinstance(name, str) and name and hasattr(series, "to_numpy") else otherwise


def _target(y: Any) -> Column:
    if has_columns(y) and len((frame := frame_of(y)).columns) == 1 and not isinstance(frame, HeaderlessFrame):
        return frame.columns[0]
    cells = array_of(y, "y")
    if cells.ndim == 0 or cells.shape[1:] not in ((), (1,)):
        raise InputError(
            _("y must have one value a row, but its shape is {shape}.").format(shape=cells.shape)
        )
    return column_of(cells.reshape(-1), _name_of(y, "y"))


def fit_table(
    table: TableLike,
    x: Sequence[str | int] | str | int = (),
    y: str | int | None = None,
    **options: Any,
) -> Run:
    """Like `fit`, on columns of a table, by name or by position from 1. Those not given are chosen."""
    features = [x] if isinstance(x, str | int) else x
    spec = RunSpec().changed(**options)
    frame = frame_of(table) if has_columns(table) else _table(table).frame
    selection = choose_columns(frame, features, y, two_valued_target=MODELS[spec.model].classifies)
    return _fitted(select(frame, selection), spec)


def predict_table(run: Run, table: TableLike) -> Floats:
    """A prediction for each row of a table that has the run's columns. NaN where a value is missing.

    Its cells are read as the fitted table's were, but for the options that `read_table` was given for it.
    """
    return run.predict(table) if has_columns(table) else predict_rows(run, table).values


def generate(
    kind: str = "line", *, size: int = 40, noise: float = 1.0, seed: int = 0
) -> tuple[Floats, Floats]:
    """Seeded sample data, as x of shape (size, d) and y of shape (size,)."""
    data = Sample(kind, size, noise, seed).experiment().data
    return data.x.copy(), data.y.copy()


def _table(table: Table | str | os.PathLike[str]) -> Table:
    return table if isinstance(table, Table) else read_table(table)
