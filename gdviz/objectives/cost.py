"""The one cost of every model that is fitted to data: a loss summed over rows, and a penalty.

`CompiledCost` is the function that the engine compiles. `NumpyCost` holds the rows, and gives the same cost
with its derivatives, for drawing and judging.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np

from gdviz.core.arrays import EDITED_ROWS, Floats, Ints, by_column, padded
from gdviz.core.catalog.losses import Loss
from gdviz.formulas.evaluation import NUMPY, Backend
from gdviz.formulas.functions import Array
from gdviz.objectives.models.model import ForwardPass
from gdviz.objectives.newton import hessian_by_differences

NO_PENALTY = np.zeros(0)
_CACHED_VALUES = 100_000  # in one stage of a forward pass, which then stays in the processor's cache
_LEAST_BLOCK_ROWS = 256
_ROW_GRAIN = 32  # rows are padded to a multiple of this, so that adding a point seldom compiles anything
_BATCHED_ROW_GRAIN = 256  # padding costs nothing where the rows are only drawn from


class Batch(NamedTuple):
    rows: Array  # numbers of training rows
    weights: Array  # of each one's loss; 0 for padding


def penalty_of(backend: Backend, penalty: Array, parameters: Array) -> Array:
    """Return the L2 penalty at parameters of the shape (size,) or (size, runs).

    A `penalty` of the shape (size,) is the λ of each parameter. A matrix P, for a model of one layer, gives
    |P @ W|². That measures the weights in other coordinates than those of descent.
    """
    runs = tuple(parameters.shape[1:])
    if len(penalty.shape) == 1:
        return backend.sum((penalty[:, None] if runs else penalty) * parameters * parameters, 0)
    if parameters.shape[0] == penalty.shape[1]:
        return backend.sum(backend.dot(penalty, parameters) ** 2, 0)
    by_output = backend.reshape(parameters, (penalty.shape[1], -1))
    return backend.sum(backend.reshape(backend.dot(penalty, by_output) ** 2, (-1, *runs)), 0)


@dataclass(frozen=True)
class CompiledCost:
    """This is Σ weight · loss(forward(x), y) + penalty, from the arrays of `NumpyCost.arrays`."""

    forward: ForwardPass
    loss: Loss

    def __call__(
        self, backend: Backend, arrays: Sequence[Array], parameters: Array, batch: Batch | None
    ) -> Array:
        constants, delta, penalty, x, y, weights, *to_draw_from = arrays

        def on_rows(parameters: Array, x: Array, y: Array, weights: Array) -> Array:
            z = self.forward.outputs(backend, parameters, x, constants)
            return self.summed(backend, z, y, weights, delta)

        if batch is not None:
            x, y = (backend.take(values, batch.rows) for values in to_draw_from)
            y = backend.transpose(y) if len(y.shape) == 2 else y
            total = on_rows(parameters, backend.transpose(x), y, batch.weights)
        elif len(x.shape) == 3:
            total = backend.sum_blocks(on_rows, parameters, (x, y, weights))
        else:
            total = on_rows(parameters, x, y, weights)
        return total + penalty_of(backend, penalty, parameters) if penalty.shape[0] else total

    def summed(self, backend: Backend, z: Array, y: Array, weights: Array, delta: Array) -> Array:
        return backend.sum(weights * self.loss.value(z, y, delta, backend), -1)


@dataclass(frozen=True, eq=False)
class NumpyCost:
    """The cost on certain rows."""

    forward: ForwardPass
    constants: Floats  # for the forward pass
    loss: Loss
    delta: float
    x: Floats  # (inputs, rows)
    y: Floats  # as the loss takes it, with the rows along the last axis
    weight: float  # of each row's loss
    penalty: Floats  # its coefficients, as `penalty_of` takes it

    @property
    def rows(self) -> int:
        return self.x.shape[1]

    def arrays(self, *, pads: bool, to_draw_from: "NumpyCost | None") -> list[Floats]:
        """Return the arrays of `CompiledCost`. Batches take their rows from `to_draw_from`."""
        weights = np.full(self.rows, self.weight)
        rows = [self.x, self.y, weights]
        if pads:
            rows = [by_column(values.T, _ROW_GRAIN, zeros=values is weights) for values in rows]
        if to_draw_from is not None:
            for values in (to_draw_from.x.T, to_draw_from.y.T):
                rows.append(padded(values, _BATCHED_ROW_GRAIN) if len(values) < EDITED_ROWS else values)
        return [self.constants, np.array(self.delta), self.penalty, *rows]

    @cached_property
    def _blocks(self) -> list[tuple[Floats, Floats]]:
        length = max(_LEAST_BLOCK_ROWS, _CACHED_VALUES // max(self.forward.width, 8))
        cuts = (slice(first, first + length) for first in range(0, self.rows, length))
        return [(self.x[:, cut], self.y[..., cut]) for cut in cuts]

    @np.errstate(all="ignore")
    def outputs(self, parameters: Floats) -> Floats:
        """Return z for every row, at parameters of the shape (size,) or (points, size)."""
        return np.asarray(self.forward.outputs(NUMPY, parameters.T, self.x, self.constants))

    @np.errstate(all="ignore")
    def cost(self, parameters: Floats) -> Floats:
        """Return the cost at parameters of the shape (…, size)."""
        points = parameters.reshape(-1, parameters.shape[-1])
        values_a_point = self._blocks[0][0].shape[1] * (1 if self.forward.is_linear else self.forward.width)
        count = max(1, _CACHED_VALUES // values_a_point)
        costs = np.zeros(len(points))
        for first in range(0, len(points), count):
            some = points[first : first + count].T
            for x, y in self._blocks:
                z = self.forward.outputs(NUMPY, some, x, self.constants)
                costs[first : first + count] += self.loss.value(z, y, self.delta).sum(-1)
        return (self.weight * costs + self.penalty_at(points)).reshape(parameters.shape[:-1])

    def penalty_at(self, parameters: Floats) -> Array:
        """Return the penalty at parameters of the shape (size,) or (points, size)."""
        return penalty_of(NUMPY, self.penalty, parameters.T) if self.penalty.size and parameters.size else 0.0

    def penalty_gradient(self, parameters: Floats) -> Floats:
        if not len(self.penalty):
            return np.zeros_like(parameters)
        if self.penalty.ndim == 1:
            return 2 * self.penalty * parameters
        return 2 * (self.penalty.T @ (self.penalty @ parameters.reshape(self.penalty.shape[1], -1))).ravel()

    def slope(self, z: Floats, y: Floats | None = None) -> Floats:
        """Return the derivative of each row's loss by z."""
        return self.loss.slope(z, self.y if y is None else y, self.delta)

    @np.errstate(all="ignore")
    def gradient(self, parameters: Floats) -> Floats:
        parts = (
            self.forward.gradient(parameters, x, self.constants, partial(self.slope, y=y))
            for x, y in self._blocks
        )
        return self.weight * sum(parts) + self.penalty_gradient(parameters)

    @np.errstate(all="ignore")
    def hessian(self, parameters: Floats) -> Floats:
        if not self.forward.is_linear:
            return hessian_by_differences(self.gradient, parameters)
        hessian = np.zeros((len(parameters), len(parameters)))
        for x, y in self._blocks:
            z = self.forward.outputs(NUMPY, parameters, x, self.constants)
            hessian += self.weight * self.loss.hessian(z, y, self.delta, x)
        if len(self.penalty):
            hessian += np.kron(2 * self.penalty.T @ self.penalty, np.eye(len(parameters) // len(self.x)))
        return hessian

    def on(self, rows: Ints, weight: float) -> Self:
        """Return the same cost on some of the rows, with another weight for each."""
        return replace(self, x=self.x[:, rows], y=self.y[..., rows], weight=weight)

    def sample(self, most: int) -> Self:
        """Return an estimate of the cost from at most that many rows."""
        if self.rows <= most:
            return self
        rows = np.random.default_rng(0).choice(self.rows, most, replace=False)
        return self.on(rows, self.weight * self.rows / most)
