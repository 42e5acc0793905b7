"""The cost that a loop really has when every prediction is compared with every target."""

from collections.abc import Sequence

import numpy as np

from gdviz.core.arrays import Floats, padded
from gdviz.formulas.evaluation import Backend
from gdviz.formulas.functions import Array
from gdviz.landscapes.base import Landscape
from gdviz.landscapes.linear.landscape import LinearLandscape
from gdviz.landscapes.linear.row_cost import LinearCost


class _AllPairs(LinearCost):
    def errors(self, backend: Backend, z: Array, y: Array, weights: Array, delta: Array) -> Array:
        """The mean square over all pairs is that against the mean target, plus the targets' variance."""
        mean = backend.sum(weights * y, 0) / backend.sum(weights, 0)
        return backend.sum(weights * ((z - mean) ** 2 + (y - mean) ** 2), 0)


class Broadcasting(LinearLandscape):
    @classmethod
    def of(cls, landscape: Landscape) -> "Broadcasting":
        assert isinstance(landscape, LinearLandscape)
        wrong = cls(landscape.problem, landscape.scale)
        wrong.cost_function = _AllPairs(landscape.problem.loss)
        return wrong

    def arrays(self, *, batched: bool) -> Sequence[Floats]:
        rows = self.row_by_row
        weights = padded(np.full(len(rows.y), rows.weight), 32, zeros=True)
        return [padded(rows.x, 32), padded(rows.y, 32), weights, rows.penalty, np.array(rows.delta)]
