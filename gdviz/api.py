"""From arrays or a table, and options, to a finished run."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gdviz.analysis.run import Run
from gdviz.core import limits
from gdviz.core.arrays import Floats
from gdviz.core.dataset import Selection, numbers_from, select
from gdviz.core.errors import InputError
from gdviz.core.frame import Column, Field, Frame
from gdviz.core.i18n import _
from gdviz.core.samples import Sample
from gdviz.core.spec import RunSpec
from gdviz.runs.execute import complete
from gdviz.runs.predict import predict_rows
from gdviz.sources import from_table
from gdviz.tables import Table, read_table


def fit(x: ArrayLike, y: ArrayLike, **options: Any) -> Run:
    """Run gradient descent on x, of shape (m,) or (m, d), and y, of shape (m,) or (m, 1).

    The options are the fields of `RunSpec`. Rows with a NaN or None are left out.
    """
    spec = RunSpec().changed(**options)
    features, target = numbers_from(x, "x"), _target(y)
    if features.ndim == 1:
        features = features[:, None]
    if features.ndim != 2 or len(features) != len(target.values):
        message = _("x must have one row for each of the {rows} values of y, but its shape is {shape}.")
        raise InputError(message.format(rows=len(target.values), shape=np.shape(x)))
    count = features.shape[1]
    limits.FEATURES.check(count)
    limits.ROWS.check(len(features))
    names = ("x",) if count == 1 else tuple(f"x{number + 1}" for number in range(count))
    columns = [Column(Field(name), values) for name, values in zip(names, features.T, strict=True)]
    return complete(select(Frame((*columns, target)), Selection(names, "y")), spec)


def _target(y: ArrayLike) -> Column:
    field = Field("y")
    try:
        values = numbers_from(y, "y")
    except InputError:
        labels = np.asarray(y, dtype=object)
        if not all(isinstance(label, str) for label in labels.flat) or len(set(labels.flat)) != 2:
            raise
        field = Field("y", "text", tuple(sorted(set(labels.flat))))
        values = 1.0 * (labels == field.levels[1])
    if values.ndim == 0 or values.shape[1:] not in ((), (1,)):
        raise InputError(
            _("y must have one value a row, but its shape is {shape}.").format(shape=values.shape)
        )
    return Column(field, values.flatten())


def fit_table(
    table: Table | str | os.PathLike[str],
    x: Sequence[str | int] | str | int = (),
    y: str | int | None = None,
    **options: Any,
) -> Run:
    """Like `fit`, on columns of a table, by name or by position from 1. Those not given are chosen."""
    features = [x] if isinstance(x, str | int) else x
    experiment = from_table(_table(table), "", features, y, options).experiment
    return complete(experiment.data, experiment.spec)


def predict_table(run: Run, table: Table | str | os.PathLike[str]) -> Floats:
    """A prediction for each row of a table that has the run's columns. NaN where a value is missing.

    Its cells are read as the fitted table's were, but for the options that `read_table` was given for it.
    """
    return predict_rows(run, table).values


def generate(
    kind: str = "line", *, size: int = 40, noise: float = 1.0, seed: int = 0
) -> tuple[Floats, Floats]:
    """Seeded sample data, as x of shape (size, d) and y of shape (size,)."""
    data = Sample(kind, size, noise, seed).experiment().data
    return data.x.copy(), data.y.copy()


def _table(table: Table | str | os.PathLike[str]) -> Table:
    return table if isinstance(table, Table) else read_table(table)
