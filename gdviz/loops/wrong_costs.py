"""The costs that a loop really descends when its mistake is in the cost itself."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, singledispatch

import numpy as np

from gdviz.core.arrays import Floats, padded
from gdviz.core.models import Loss
from gdviz.formulas.evaluation import Backend
from gdviz.formulas.functions import Array
from gdviz.formulas.parsing import parse
from gdviz.formulas.tree import Name, substitute
from gdviz.landscapes.base import Batch, Landscape
from gdviz.landscapes.linear.landscape import LinearLandscape
from gdviz.landscapes.linear.row_cost import LinearCost
from gdviz.landscapes.network.cost import NetworkCost, Numbers
from gdviz.landscapes.network.landscape import NetworkLandscape


@singledispatch
def wrong_costs(landscape: Landscape) -> dict[str, Landscape]:
    """By cause. Only their cost functions and arrays differ from the right one's."""
    return {}


class _AllPairs(LinearCost):
    """Every prediction against every target is each against the mean target, plus the targets' variance."""

    def errors(self, backend: Backend, z: Array, y: Array, weights: Array, delta: Array) -> Array:
        mean = backend.sum(weights * y, 0) / backend.sum(weights, 0)
        variance = backend.sum(weights * (y - mean) ** 2, 0) if self.loss.squared else 0.0
        return super().errors(backend, z, mean, weights, delta) + variance


class _RowByRow(LinearLandscape):
    @property
    def work(self) -> int:
        return self.size * self.rows

    def arrays(self, *, batched: bool) -> Sequence[Floats]:
        rows = self.row_by_row
        weights = padded(np.full(len(rows.y), rows.weight), 32, zeros=True)
        return [padded(rows.x, 32).T, padded(rows.y, 32), weights, rows.penalty, np.array(rows.delta)]


@cache
def _activated_twice(loss: Loss, hypothesis: str) -> Loss:
    return Loss(substitute(loss.formula, {Name("z"): parse(hypothesis)}), convex=False)


@wrong_costs.register
def _of_a_linear_model(landscape: LinearLandscape) -> dict[str, Landscape]:
    problem = landscape.problem
    found: dict[str, Landscape] = {}
    if problem.loss.squared or problem.model.classifies:
        found["broadcast"] = _RowByRow(problem, landscape.scale)
        found["broadcast"].cost_function = _AllPairs(problem.loss)
    if problem.model.classifies:
        found["extra-activation"] = copy.copy(landscape)
        found["extra-activation"].cost_function = LinearCost(
            _activated_twice(problem.loss, problem.model.hypothesis)
        )
    return found


class _SoftmaxTwice(NetworkCost):
    def losses(self, backend: Backend, numbers: Numbers, sums: Array, y: Array) -> Array:
        probabilities = backend.functions["exp"](sums - backend.log_sum_exp(sums)[..., None, :])
        return super().losses(backend, numbers, probabilities, y)


class _NetworkOnAllPairs(NetworkCost):
    """As `_AllPairs`, under a squared cost."""

    def __call__(
        self, backend: Backend, arrays: Sequence[Array], parameters: Array, batch: Batch | None
    ) -> Array:
        place = len(Numbers._fields) + 1 if batch is None else -1
        targets = arrays[place]
        y = targets[0] if batch is None else backend.take(targets, batch.rows)[:, 0]
        weights = arrays[place + 1] if batch is None else batch.weights
        mean = backend.sum(weights * y, 0) / backend.sum(weights, 0)
        changed = list(arrays)
        changed[place] = 0 * targets + mean
        return super().__call__(backend, changed, parameters, batch) + backend.sum(
            weights * (y - mean) ** 2, 0
        )


@wrong_costs.register
def _of_a_network(landscape: NetworkLandscape) -> dict[str, Landscape]:
    right = landscape.cost_function
    wrong = copy.copy(landscape)
    if right.loss is None:
        wrong.cost_function = _SoftmaxTwice(right.layers, None)
    elif landscape.model.classifies:
        wrong.cost_function = replace(right, loss=_activated_twice(right.loss, landscape.model.hypothesis))
    else:
        wrong.cost_function = _NetworkOnAllPairs(right.layers, right.loss)
        return {"broadcast": wrong} if right.loss.squared else {}
    return {"extra-activation": wrong}
