"""Predictions for typed values or another table."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.data.dataset import encode
from gdviz.core.data.frame import Column, DataFrame, Field
from gdviz.core.errors import InputError, Progress
from gdviz.core.i18n import _
from gdviz.core.text import listing, short
from gdviz.objectives.models.scores import likeliest
from gdviz.tables import Note, Table, columns_like, read_like, unknown_levels
from gdviz.tables.choice.matching import fitted_inputs
from gdviz.tables.predicting import split_typed, typed_values
from gdviz.training.run import Run


@dataclass(frozen=True, eq=False)
class Predictions:
    inputs: tuple[Column, ...]
    values: (
        Floats  # NaN where an input is missing. A classifier's are probabilities: under softmax, a line a row
    )
    classes: list[str] | None  # the predicted class of each row
    outputs: tuple[str, ...] = ()  # under softmax, the class of each column of `values`
    notes: tuple[Note, ...] = ()  # on the reading of a table

    def headings(self, target: str) -> list[str]:
        probability = [] if self.classes is None else [_("probability")]
        return [
            *(column.name for column in self.inputs),
            *([f"P({name})" for name in self.outputs] or probability),
            _("predicted {name}").format(name=target),
        ]

    def cells(self, row: int) -> list[str]:
        cells = [column.field.show(column.values.item(row)) for column in self.inputs]
        values = self.values[row : row + 1].ravel().tolist()
        cells += ["" if math.isnan(value) else short(value, 6) for value in values]
        return cells if self.classes is None else [*cells, self.classes[row]]


def _predict(run: Run, columns: Sequence[Floats], step: int | None) -> Predictions:
    fields = run.data.inputs
    names = run.model.examples.class_names
    parameters = run.end if step is None else run.trace.parameters[step]
    values = run.model.predict(encode(fields, columns), parameters)
    values[np.isinf(values)] = np.nan
    inputs = tuple(map(Column, fields, columns))
    if names is None:
        return Predictions(inputs, values, None)
    is_missing = np.isnan(values if values.ndim == 1 else values[:, 0])
    given = likeliest(values, run.plan.spec.threshold)
    labels = np.where(is_missing, "", np.array(names, object)[given]).tolist()
    return Predictions(inputs, values, labels, tuple(names) if values.ndim == 2 else ())


def predict_frame(run: Run, frame: DataFrame, step: int | None = None) -> Predictions:
    return _predict(run, columns_like(frame, run.data.inputs), step)


def predict_rows(
    run: Run, source: Table | str | os.PathLike[str], progress: Progress | None = None, **reading: Any
) -> Predictions:
    """For a table, which is read as the fitted one was, but for the `reading` options."""
    table = read_like(source, run.data, progress, **reading)
    predictions = predict_frame(run, table.frame)
    return replace(predictions, notes=(*table.notes, *unknown_levels(table.frame, run.data.inputs)))


def check_width(fields: Sequence[Field], given: int) -> None:
    if given != len(fields):
        message = _("Each row needs one value for each of {names}: that is {needed}, not {given}.")
        names = listing(field.name for field in fields)
        raise InputError(message.format(names=names, needed=len(fields), given=given))


def predict_typed(run: Run, text: str, step: int | None = None) -> Predictions:
    """Values apart by commas and rows by semicolons. With one input, every value is a row."""
    inputs = fitted_inputs(run.data)
    rows = [split_typed(row, inputs) for row in text.strip("; ").split(";")]
    if len(inputs) == 1:
        rows = [[cell] for cells in rows for cell in cells]
    for cells in rows:
        check_width(run.data.inputs, len(cells))
    return _predict(run, list(map(typed_values, zip(*rows, strict=True), inputs)), step)
