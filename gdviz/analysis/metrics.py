"""Errors in the target's own units."""

from dataclasses import dataclass

import numpy as np

from gdviz.analysis.design import Rows
from gdviz.analysis.problem import Problem
from gdviz.core.arrays import Floats


@dataclass(frozen=True)
class Scores:
    rmse: float
    mae: float
    r2: float | None  # None where the target does not vary
    accuracy: float | None  # for a classifier


def scores(problem: Problem, rows: Rows, parameters: Floats) -> Scores:
    scaling, model = problem.scaling, problem.task.model
    weights = scaling.mix @ parameters[: len(scaling.mix)]
    errors = np.empty(len(rows.y))
    for first in range(0, len(errors), 16_384):
        block = slice(first, first + 16_384)
        z = (rows.x[block] - scaling.centre) @ weights + (parameters[-1] if scaling.bias else 0)
        errors[block] = model.predict(z) - rows.y[block]
    largest = float(np.abs(errors).max()) or 1.0
    rmse = largest * float(np.sqrt(np.mean((errors / largest) ** 2)))
    spread = float(rows.y.std()) if np.ptp(rows.y) else 0.0
    accuracy = float(np.mean((errors + rows.y >= 0.5) == rows.y)) if model.classifies else None
    r2 = 1 - min(rmse / spread, 1e150) ** 2 if spread else None
    return Scores(rmse, float(np.abs(errors).mean()), r2, accuracy)
