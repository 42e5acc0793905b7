"""The reference of a dense model whose optimum cannot be found: it offers only a first rate."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.catalog.activations import USUAL_RATE_MARGIN
from gdviz.objectives.models.dense import Dense
from gdviz.objectives.models.layers import Layers, flat_gradient
from gdviz.objectives.problem import DenseProblem
from gdviz.objectives.reference.one_layer import one_layer_reference
from gdviz.objectives.reference.reference import FittedReference
from gdviz.objectives.reference.solving import is_solvable

_LEARNS_SOMETHING = 0.9  # of the cost of guessing
# The scale of costs is this many times a line's, so that a network is not solved until it beats that by far.
_LINES = 10
_FINEST = 0.01  # of the cost of guessing; no network fits a perfect line exactly
_RATE_ROWS = 300  # on which the sharpness of the cost is measured
_POWER_ROUNDS = 4
_NUDGE = 1e-6  # of the parameters, for a finite difference
_CALM_BATCH = 64  # rows; smaller batches are noisier, and get a lower rate
_MOST_CLASSES = 10  # more make the rate no bolder, since the curvature grows as they are told apart
_WAY_TO_GO = 0.3  # about how far a weight moves, on scaled data


class NetworkReference(FittedReference[DenseProblem, Dense]):
    """A network has this reference, as do a large softmax and a squared cost with no bottom."""

    def __init__(self, problem: DenseProblem, model: Dense) -> None:
        super().__init__(problem, model)
        # A network that predicts a number needs its target scaled more than its pixels alike.
        scales_target = problem.layers.hidden and not problem.output.classifies
        self.auto_scales = ("shared",) if problem.has_pixels and not scales_target else ("standard-y",)

    @cached_property
    def line_cost(self) -> float | None:
        """This is the lowest cost without the hidden layers, where that is clearly below guessing's."""
        layers = self.model.layers
        line = replace(self.problem, layers=Layers((layers.sizes[0], layers.sizes[-1]), None, layers.bias))
        if self.problem.l2 or line.layers.is_wide or not is_solvable(line):
            return None
        reference = one_layer_reference(line, line.model("whiten"))
        if reference.optimum is None:
            return None
        cost = float(reference.surface.cost(reference.optimum.parameters))
        return max(cost, self.negligible_cost) if cost < _LEARNS_SOMETHING * self.guessing_cost else None

    @cached_property
    def cost_scale(self) -> float:
        """Where a trend explains nearly all of a target, what a network adds is small beside guessing."""
        if self.model.output.classifies or self.line_cost is None:
            return self.guessing_cost
        return float(np.clip(_LINES * self.line_cost, _FINEST * self.guessing_cost, self.guessing_cost))

    def misses_a_pattern(self, parameters: Floats) -> bool:
        """Tell whether the hidden layers leave something that kernel regression can learn."""
        if not self.model.layers.hidden:
            return False
        return self.baseline.leaves_a_pattern(self.baseline.errors(self.model, parameters))

    def valley_floor(self, parameters: Floats) -> Floats | None:
        return None

    def way_to_go(self, start: Floats) -> float | None:
        return _WAY_TO_GO

    def suggested_rate(self, start: Floats, batch_size: int | None, row_weight: float | None) -> float | None:
        """The cost grows sharper as the network learns, so the rate stays well below the start's limit."""
        cost = self.problem.cost
        layers = self.model.layers
        rows = self.surface.sample(_RATE_ROWS)
        total_weight = rows.weight * rows.rows
        curvature = total_weight * (cost.curvature or np.inf)  # of the rows' losses together, by z
        if cost.has_corner or cost.uses_delta:  # take that of a square which gives the same cost
            curvature = min(curvature, 2 * self.guessing_cost / (float(rows.y.var()) or 1.0))
        if self.problem.output.per_class and (layers.is_wide or self.problem.has_pixels):
            # Such a model can afford few steps. With K classes its curvature starts at 1/K, not at 1/2.
            curvature *= 2 / min(layers.sizes[-1], _MOST_CLASSES)
        # A usual start counts too, since one of zeros or of tiny weights soon grows steeper.
        effect = max(1.0, *(self._greatest_effect(rows.x, point) for point in (start, layers.glorot(0))))
        strongest = rows.penalty if rows.penalty.ndim == 1 else np.square(rows.penalty)
        margin = layers.activation.rate_margin if layers.activation else USUAL_RATE_MARGIN
        sharpness = curvature * self.model.target_spread**2 * effect
        rate = 1 / (margin * sharpness + 2 * float(strongest.max(initial=0)))
        if batch_size is None:
            return rate
        # A batch's cost is on the whole cost's scale, unless it is a plain sum.
        batch_weight = batch_size * (row_weight or cost.row_weight(batch_size))
        return float(rate * total_weight / batch_weight * min(1.0, np.sqrt(batch_size / _CALM_BATCH)))

    @np.errstate(all="ignore")
    def _greatest_effect(self, x: Floats, start: Floats) -> float:
        """Return the most that a unit step moves the outputs, as a mean square. It uses power iteration."""
        layers = self.model.layers
        matrices = layers.matrices(start)
        forward = layers.forward(matrices, x)
        change = np.random.default_rng(0).normal(1, 1, forward.sums[-1].shape)
        effect = 0.0
        for _round in range(_POWER_ROUNDS):
            step = flat_gradient(forward, layers.backward(matrices, forward, change / np.linalg.norm(change)))
            effect = float(step @ step) / x.shape[1]
            if not 0 < effect < np.inf:
                return 0.0
            nudged = layers.matrices(start + _NUDGE * step / np.linalg.norm(step))
            change = layers.forward(nudged, x).sums[-1] - forward.sums[-1]
        return effect
