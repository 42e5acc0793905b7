"""The known mistakes: how to replay each, and how to mend it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.costs import COSTS
from gdviz.core.i18n import N_
from gdviz.engine.plan import Plan


@dataclass(frozen=True)
class Cause:
    name: str
    advice: str


CAUSES = {
    "half-gradient": Cause(
        N_("a halved gradient"),
        N_(
            "Your gradient leaves out the 2 that comes from the square. That is a convention, not an error: "
            "it is the gradient of half-mse, and it reaches the same answer."
        ),
    ),
    "summed-gradient": Cause(
        N_("a summed gradient"),
        N_(
            "Your gradient is summed over the rows, not averaged. Divide it by the number of rows, or take "
            "the mean."
        ),
    ),
    "wrong-sign": Cause(
        N_("a wrong sign"),
        N_("Your loop steps uphill. Subtract the gradient, and write the error as H(x) − y, not y − H(x)."),
    ),
    "sequential-update": Cause(
        N_("updating one parameter after another"),
        N_(
            "One parameter is updated before the next one's gradient is computed. Compute all the "
            "gradients first, then update."
        ),
    ),
    "broadcast": Cause(
        N_("broadcasting"),
        N_(
            "The predictions and y differ in shape, (m, 1) against (m,), so every prediction is compared "
            "with every y. Give them the same shape, as with y.reshape(-1, 1)."
        ),
    ),
    "bias-not-updated": Cause(
        N_("a bias that is not updated"),
        N_("The bias never moves. Take the gradient for b too, and subtract it as you do for W."),
    ),
    "gradient-not-reset": Cause(
        N_("a gradient that is not reset"),
        N_("Each gradient is added to the last one. Set it back to zero at the start of every step."),
    ),
}


@dataclass(frozen=True, eq=False)
class Suspect:
    cause: str | None  # None for the right loop
    turns: Floats  # see `engine.replay.replay`
    gain: float = 1.0  # the gradient is multiplied by this...
    cost_gain: float = 1.0  # ...and the printed cost by this
    leftover: float = 0.0
    broadcasts: bool = False
    any_rate: bool = False


def right_loop(plan: Plan) -> Suspect:
    return Suspect(None, np.ones((1, len(plan.start))))


def mistaken_loops(plan: Plan) -> Iterator[Suspect]:
    size = len(plan.start)
    cost = COSTS[plan.spec.cost]
    is_squared = plan.landscape.curvature is not None and plan.landscape.curvature.exact
    together = np.ones((1, size))
    rows = plan.batch_size or plan.landscape.rows
    if plan.spec.learning_rate is not None:  # with no rate given, these two are just another rate
        if is_squared and cost.divisor == 1:
            yield from (Suspect("half-gradient", together, 0.5, cost_gain) for cost_gain in (1, 0.5))
        if cost.averaged and rows > 1:
            yield from (Suspect("summed-gradient", together, rows, cost_gain) for cost_gain in (1, rows))
    yield Suspect("wrong-sign", together, -1)
    weights_then_bias = np.array([np.arange(size) < size - 1, np.arange(size) == size - 1], float)
    if plan.spec.bias:
        yield from (Suspect("sequential-update", weights_then_bias[::way].copy()) for way in (1, -1))
    if 1 + plan.spec.bias < size <= 8:
        yield Suspect("sequential-update", np.eye(size))
    if is_squared:
        pairs = 1 if cost.averaged else rows
        yield Suspect("broadcast", together, pairs, pairs, broadcasts=True)
    if plan.spec.bias:
        yield Suspect("bias-not-updated", weights_then_bias[:1])
    # A running total that is divided by the number of rows each step keeps only that share of the last one.
    yield from (
        Suspect("gradient-not-reset", together, leftover=share) for share in dict.fromkeys((1, 1 / rows))
    )
