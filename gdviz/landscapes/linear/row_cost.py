"""A loss summed over rows, with a penalty: for the engine, and with its derivatives for the analysis."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.models import Loss
from gdviz.formulas.evaluation import Backend
from gdviz.formulas.functions import Array
from gdviz.landscapes.base import Batch

_CACHED_VALUES = 50_000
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

    @cached_property
    def _blocks(self) -> list["RowCost"]:
        """Of rows whose intermediate values stay in the processor's cache."""
        length = max(256, _CACHED_VALUES // max(self.x.shape[1], 8))
        cuts = (slice(first, first + length) for first in range(0, len(self.y), length))
        return [replace(self, x=self.x[cut], y=self.y[cut]) for cut in cuts]

    @np.errstate(all="ignore")
    def cost(self, parameters: Floats) -> Floats:
        """At one point, or at each along the last axis."""
        points = parameters.reshape(-1, self.x.shape[1])
        count = max(1, _CACHED_VALUES // len(self._blocks[0].y))
        costs = []
        for first in range(0, len(points), count):
            some = points[first : first + count]
            losses = sum(self.loss.value(block.values_at(some)).sum(-1) for block in self._blocks)
            costs.append(self.weight * losses + np.square(some @ self.penalty.T).sum(-1))
        return np.concatenate(costs).reshape(parameters.shape[:-1])

    def values_at(self, parameters: Floats) -> dict[str, Array]:
        """What the loss's formula is a function of."""
        return {"z": parameters @ self.x.T, "y": self.y, "delta": self.delta}

    def penalty_gradient(self, parameters: Floats) -> Floats:
        return 2 * self.penalty.T @ (self.penalty @ parameters)

    def gradient(self, parameters: Floats) -> Floats:
        total = sum(self.loss.slope(block.values_at(parameters)) @ block.x for block in self._blocks)
        return self.weight * total + self.penalty_gradient(parameters)

    def hessian(self, parameters: Floats) -> Floats:
        total = sum(
            (block.x.T * self.loss.curvature(block.values_at(parameters))) @ block.x for block in self._blocks
        )
        return self.weight * total + 2 * self.penalty.T @ self.penalty

    def along(self, directions: Floats) -> "RowCost":
        """The same cost, over combinations of these columns."""
        return replace(self, x=(directions.T @ self.x.T).T, penalty=self.penalty @ directions)

    def sample(self, most: int) -> "RowCost":
        """An estimate from at most that many rows."""
        if len(self.y) <= most:
            return self
        index = np.random.default_rng(0).choice(len(self.y), most, replace=False)
        return replace(self, x=self.x[index], y=self.y[index], weight=self.weight * len(self.y) / most)
