"""A loss summed over rows, with a penalty: for the engine, and with its derivatives for the analysis."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.models import Loss
from gdviz.formulas.evaluation import NUMPY, Backend
from gdviz.formulas.functions import Array
from gdviz.landscapes.base import Batch

_BLOCK_VALUES = 1_000_000
_LONG_LINE = 32  # rows


@dataclass(frozen=True)
class LinearCost:
    """Σ weight · loss(x @ parameters, y) + |penalty @ parameters|²

    x comes `by_column`, a line for each term, so that the processor can take several rows at a time.
    """

    loss: Loss

    def __call__(
        self, backend: Backend, arrays: Sequence[Array], parameters: Array, batch: Batch | None
    ) -> Array:
        x, y, weights, penalty, delta, *to_draw_from = arrays

        def on_rows(parameters: Array, x: Array, y: Array, weights: Array) -> Array:
            if len(parameters.shape) == 2:
                z = backend.dot(backend.transpose(x), parameters)
                return self.errors(backend, z, y[:, None], weights[:, None], delta)
            is_short = batch is not None or x.shape[1] < _LONG_LINE
            z = backend.dot(backend.transpose(x), parameters) if is_short else backend.weigh(parameters, x)
            return self.errors(backend, z, y, weights, delta)

        if batch is not None:
            x, y = (backend.take(values, batch.rows) for values in to_draw_from or (backend.transpose(x), y))
            total = on_rows(parameters, backend.transpose(x), y, batch.weights)
        elif len(x.shape) == 3:
            total = backend.sum_blocks(on_rows, parameters, (x, y, weights))
        else:
            total = on_rows(parameters, x, y, weights)
        if penalty.shape[0]:
            total += backend.sum(backend.dot(penalty, parameters) ** 2, 0)
        return total

    def errors(self, backend: Backend, z: Array, y: Array, weights: Array, delta: Array) -> Array:
        return backend.sum(weights * self.loss.value({"z": z, "y": y, "delta": delta}, backend), 0)


@dataclass(frozen=True, eq=False)
class RowCost:
    x: Floats
    y: Floats
    weight: float  # of each row's loss
    loss: Loss
    delta: float
    penalty: Floats  # no lines without one

    def cost(self, parameters: Floats) -> Floats:
        """At one point, or at each along the last axis."""
        points = parameters.reshape(-1, self.x.shape[1])
        block = max(1, _BLOCK_VALUES // len(self.y))
        arrays = (self.x.T, self.y, np.array([self.weight]), self.penalty, self.delta)
        with np.errstate(all="ignore"):
            costs = [
                LinearCost(self.loss)(NUMPY, arrays, points[first : first + block].T, None)
                for first in range(0, len(points), block)
            ]
        return np.concatenate(costs).reshape(parameters.shape[:-1])

    def values_at(self, parameters: Floats) -> dict[str, Array]:
        """What the loss's formula is a function of."""
        return {"z": self.x @ parameters, "y": self.y, "delta": self.delta}

    def penalty_gradient(self, parameters: Floats) -> Floats:
        return 2 * self.penalty.T @ (self.penalty @ parameters)

    def gradient(self, parameters: Floats) -> Floats:
        slopes = self.loss.slope(self.values_at(parameters))
        return self.weight * (slopes @ self.x) + self.penalty_gradient(parameters)

    def hessian(self, parameters: Floats) -> Floats:
        curvatures = self.loss.curvature(self.values_at(parameters))
        return self.weight * (self.x.T * curvatures) @ self.x + 2 * self.penalty.T @ self.penalty

    def along(self, directions: Floats) -> "RowCost":
        """The same cost, over combinations of these columns."""
        return replace(self, x=self.x @ directions, penalty=self.penalty @ directions)

    def sample(self, most: int) -> "RowCost":
        """An estimate from at most that many rows."""
        if len(self.y) <= most:
            return self
        index = np.random.default_rng(0).choice(len(self.y), most, replace=False)
        return replace(self, x=self.x[index], y=self.y[index], weight=self.weight * len(self.y) / most)
