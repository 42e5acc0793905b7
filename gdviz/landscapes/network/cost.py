"""A network's cost: for the engine, and with its gradient for the analysis."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gdviz.core.arrays import Floats, Ints, by_column, padded
from gdviz.core.models import Loss
from gdviz.formulas.evaluation import NUMPY, Backend
from gdviz.formulas.functions import Array, softmax
from gdviz.landscapes.base import Batch, hessian_by_differences
from gdviz.landscapes.network.layers import Layers, Pass

_BLOCK_VALUES = 200_000  # in one layer of one pass, which then stays in the processor's cache


class Numbers(NamedTuple):
    """All that a cost needs beside the rows."""

    delta: Array
    centre: Array  # the output is centre + spread · z, where the target is standardized
    spread: Array
    first_penalty: Array  # |this @ the first layer's matrix|² is added; it has no lines without a penalty
    later_penalty: Array  # times the squares of all later weights


@dataclass(frozen=True)
class NetworkCost:
    layers: Layers
    loss: Loss | None  # None for softmax, whose loss takes all of a row's outputs together

    def __call__(
        self, backend: Backend, arrays: Sequence[Array], parameters: Array, batch: Batch | None
    ) -> Array:
        numbers = Numbers(*arrays[:5])
        x, y, weights, *to_draw_from = arrays[5:]

        def matrices(parameters: Array) -> list[Array]:
            points = backend.transpose(parameters) if len(parameters.shape) == 2 else parameters
            return self.layers.matrices(points, backend)

        def on_rows(parameters: Array, x: Array, y: Array, weights: Array) -> Array:
            sums = self.layers.forward(matrices(parameters), x, backend).sums[-1]
            return backend.sum(weights * self.losses(backend, numbers, sums, y), -1)

        if batch is not None:
            x, y = (backend.transpose(backend.take(values, batch.rows)) for values in to_draw_from)
            total = on_rows(parameters, x, y, batch.weights)
        elif len(x.shape) == 3:
            total = backend.sum_blocks(on_rows, parameters, (x, y, weights))
        else:
            total = on_rows(parameters, x, y, weights)
        if numbers.first_penalty.shape[0]:
            total += self.penalty(backend, numbers, matrices(parameters))
        return total

    def losses(self, backend: Backend, numbers: Numbers, sums: Array, y: Array) -> Array:
        """Of each row. For softmax, y is one-hot."""
        if self.loss is None:
            return backend.log_sum_exp(sums) - backend.sum(y * sums, -2)
        z = numbers.centre + numbers.spread * sums[..., 0, :]
        return self.loss.value({"z": z, "y": y[0], "delta": numbers.delta}, backend)

    def slopes(self, numbers: Numbers, sums: Floats, y: Floats) -> Floats:
        """Of each row's loss, by the last layer's sums."""
        if self.loss is None:
            return softmax(sums) - y
        z = numbers.centre + numbers.spread * sums
        return numbers.spread * self.loss.slope({"z": z, "y": y, "delta": numbers.delta})

    def penalty(self, backend: Backend, numbers: Numbers, matrices: Sequence[Array]) -> Array:
        def squares(values: Array) -> Array:
            return backend.sum(backend.sum(values * values, -1), -1)

        weights = (
            matrix[..., :inputs, :] for matrix, inputs in zip(matrices[1:], self.layers.hidden, strict=True)
        )
        return squares(numbers.first_penalty @ matrices[0]) + numbers.later_penalty * sum(
            map(squares, weights)
        )


@dataclass(frozen=True, eq=False)
class RowsCost:
    """The cost on certain rows."""

    function: NetworkCost
    numbers: Numbers
    x: Floats  # (inputs and a one, rows)
    y: Floats  # (outputs, rows)
    weight: float  # of each row's loss

    @property
    def layers(self) -> Layers:
        return self.function.layers

    @property
    def rows(self) -> int:
        return self.x.shape[1]

    def arrays(self, *, batched: bool) -> list[Floats]:
        least = 32 if self.rows <= 128 else 8
        rows = [by_column(values.T, least) for values in (self.x, self.y)]
        weights = by_column(np.full(self.rows, self.weight), least, zeros=True)
        to_draw_from = [padded(values.T, least) for values in (self.x, self.y)] if batched else []
        return [*self.numbers, *rows, weights, *to_draw_from]

    def _blocks(self) -> list["RowsCost"]:
        length = _BLOCK_VALUES // max(self.layers.sizes)
        cuts = (slice(first, first + length) for first in range(0, self.rows, length))
        return [replace(self, x=self.x[:, cut], y=self.y[:, cut]) for cut in cuts]

    @np.errstate(all="ignore")
    def cost(self, parameters: Floats) -> Floats:
        """At one point, or at each along the last axis."""
        points = parameters.reshape(-1, self.layers.size)
        count = max(1, _BLOCK_VALUES // (self.rows * max(self.layers.sizes)))
        blocks = self._blocks()
        costs = []
        for first in range(0, len(points), count):
            matrices = self.layers.matrices(points[first : first + count])
            losses = sum(block._losses(matrices).sum(-1) for block in blocks)
            costs.append(self.weight * losses + self.function.penalty(NUMPY, self.numbers, matrices))
        return np.concatenate(costs).reshape(parameters.shape[:-1])

    def _losses(self, matrices: Sequence[Floats]) -> Floats:
        sums = self.layers.forward(matrices, self.x).sums[-1]
        return np.asarray(self.function.losses(NUMPY, self.numbers, sums, self.y))

    @np.errstate(all="ignore")
    def passes(self, parameters: Floats) -> tuple[Pass, list[Floats]]:
        """The pass forward, and the slopes of each row's own loss by each layer's sums."""
        matrices = self.layers.matrices(parameters)
        forward = self.layers.forward(matrices, self.x)
        last = self.function.slopes(self.numbers, forward.sums[-1], self.y)
        return forward, self.layers.backward(matrices, forward, last)

    @np.errstate(all="ignore")
    def gradient(self, parameters: Floats) -> Floats:
        gradient = self.penalty_gradient(parameters)
        for block in self._blocks():
            forward, slopes = block.passes(parameters)
            for matrix, inputs, slope in zip(
                self.layers.matrices(gradient), forward.inputs, slopes, strict=True
            ):
                matrix += self.weight * (inputs @ slope.T)
        return gradient

    def penalty_gradient(self, parameters: Floats) -> Floats:
        gradient = np.zeros(self.layers.size)
        penalty = self.numbers.first_penalty
        if len(penalty):
            first, *later = zip(self.layers.matrices(gradient), self.layers.matrices(parameters), strict=True)
            first[0][:] = 2 * penalty.T @ (penalty @ first[1])
            for (pulls, matrix), inputs in zip(later, self.layers.hidden, strict=True):
                pulls[:inputs] = 2 * self.numbers.later_penalty * matrix[:inputs]
        return gradient

    def hessian(self, parameters: Floats) -> Floats:
        return hessian_by_differences(self.gradient, parameters)

    def on(self, rows: Ints, weight: float) -> "RowsCost":
        return replace(self, x=self.x[:, rows], y=self.y[:, rows], weight=weight)

    def sample(self, most: int) -> "RowsCost":
        """An estimate from at most that many rows."""
        if self.rows <= most:
            return self
        rows = np.random.default_rng(0).choice(self.rows, most, replace=False)
        return self.on(rows, self.weight * self.rows / most)

    def without_penalty(self) -> "RowsCost":
        none = self.numbers._replace(
            first_penalty=self.numbers.first_penalty[:0], later_penalty=np.array(0.0)
        )
        return replace(self, numbers=none)
