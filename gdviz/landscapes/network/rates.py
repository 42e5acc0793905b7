"""A learning rate for a network, from how sharply its cost curves at the start."""

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.costs import Cost
from gdviz.core.networks import ACTIVATIONS
from gdviz.landscapes.network.cost import RowsCost

_ROWS = 300
_ROUNDS = 4
_MARGIN = 2.0
# A sigmoid's gentle slope keeps the cost from growing much sharper. Bold steps kill ReLU's units.
_MARGINS = {ACTIVATIONS["sigmoid"]: 0.8, ACTIVATIONS["relu"]: 4.0}


def plain_rate(rows: RowsCost, cost: Cost, start: Floats, guessing_cost: float) -> float:
    """The cost grows sharper as the network learns, so the rate stays well below the start's limit."""
    rows = rows.sample(_ROWS)
    # Of the rows' losses together, by the output.
    curvature = rows.weight * rows.rows * (cost.curvature or np.inf)
    if cost.has_corner or cost.uses_delta:
        # As that of a square which gives the same cost.
        curvature = min(curvature, 2 * guessing_cost / (float(rows.y.var()) or 1.0))
    # A usual start counts too, since one of zeros or of tiny weights soon grows steeper.
    effect = max(1.0, *(_greatest_effect(rows, point) for point in (start, rows.layers.glorot(0))))
    penalty = 2 * float(np.square(rows.numbers.first_penalty).max(initial=0))
    activation = rows.layers.activation
    margin = _MARGINS.get(activation, _MARGIN) if activation else _MARGIN
    return 1 / (margin * curvature * float(rows.numbers.spread) ** 2 * effect + penalty)


@np.errstate(all="ignore")
def _greatest_effect(rows: RowsCost, start: Floats) -> float:
    """The most that a unit step moves the outputs, as a mean square over the rows. By power iteration."""
    layers = rows.layers
    matrices = layers.matrices(start)
    forward = layers.forward(matrices, rows.x)
    change = np.random.default_rng(0).normal(1, 1, forward.sums[-1].shape)
    effect = 0.0
    for _round in range(_ROUNDS):
        slopes = layers.backward(matrices, forward, change / np.linalg.norm(change))
        step = np.concatenate(
            [(inputs @ slope.T).ravel() for inputs, slope in zip(forward.inputs, slopes, strict=True)]
        )
        effect = float(step @ step) / rows.rows
        if not 0 < effect < np.inf:
            return 0.0
        nudged = layers.matrices(start + 1e-6 * step / np.linalg.norm(step))
        change = layers.forward(nudged, rows.x).sums[-1] - forward.sums[-1]
    return effect
