"""When a cost with no known bottom has levelled off. All shares are of the cost of mere guessing."""

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.trace import Trace
from gdviz.engine.plan import Plan
from gdviz.landscapes.network.landscape import NetworkLandscape

_LOOKS = 100  # steps apart
_LEAST_STEPS = 500
_LEARNT = 0.02  # above this share, a level stretch may be a plateau before the run starts to learn...
_PATIENCE = 0.25  # ...so it gets this share of its steps to leave it
_AT_REST = 0.004  # the fall over the later half of the steps, at which a run stops
_HOP = 0.001  # of the cost itself
LEVEL = 0.02  # the fall over the last quarter, at which a run that has ended is called level


def _fall(costs: Floats, share: float) -> float:
    """How far the lowest cost so far has come down over this last share of the steps."""
    return float(costs[: max(1, round(len(costs) * (1 - share)))].min() - costs.min())


def _is_calm(costs: Floats, unit: float) -> bool:
    """Not on one of the spikes that a bold rate brings."""
    return bool(costs[-2:].max() <= costs.min() + _AT_REST * unit)


def levelled_step(plan: Plan, trace: Trace, costs: Floats, first: int) -> int | None:
    """The step, from `first` on, at which an open-ended run should stop."""
    unit = plan.landscape.guessing_cost
    for step in range(-(-max(first, _LEAST_STEPS) // _LOOKS) * _LOOKS, len(costs), _LOOKS):
        so_far = costs[: step + 1]
        if not _is_calm(so_far, unit):
            continue
        if step >= 0.9 * plan.steps and plan.schedule == "constant":
            return step  # the very last step might land on a spike
        if _fall(so_far, 0.5) > _AT_REST * unit:
            continue
        if so_far[-1] < _LEARNT * unit:
            return step
        if step >= _PATIENCE * plan.steps and not _may_be_a_plateau(plan, trace, step):
            return step
    return None


def _may_be_a_plateau(plan: Plan, trace: Trace, step: int) -> bool:
    """The network still moves, and has a pattern left to learn."""
    landscape = plan.landscape
    if not isinstance(landscape, NetworkLandscape) or not landscape.layers.hidden:
        return False
    if np.ptp(trace.cost[step // 2 : step + 1]) <= 1e-9 * landscape.guessing_cost:
        return False
    yardstick = landscape.yardstick
    return yardstick.leaves_a_pattern(yardstick.errors(landscape.predictor, trace.parameters[step]))


def late_cost(costs: Floats) -> float:
    """The usual cost of the last steps, which one spike does not change."""
    return float(np.median(costs[-max(2, len(costs) // 20) :]))


def is_solved(plan: Plan, costs: Floats) -> bool:
    """So little cost is left that nothing can be holding the run back."""
    return max(late_cost(costs), float(costs[-1])) < _LEARNT * plan.landscape.guessing_cost


def is_still_falling(costs: Floats) -> bool:
    """Beside its own size, as a logarithmic axis shows it."""
    earlier = costs[: max(1, round(0.75 * len(costs)))]
    return late_cost(costs) < (1 - LEVEL) * min(late_cost(earlier), float(earlier[-1]))


def is_hopping(plan: Plan, trace: Trace) -> bool:
    """The last steps go to and fro across a valley: halfway between two of them, the cost is lower."""
    if trace.steps < 2 or plan.batch_size:
        return False
    first, second, third = (trace.parameters[trace.steps - back] for back in (2, 1, 0))
    if (second - first) @ (third - second) >= 0:
        return False
    return bool(plan.landscape.cost((second + third) / 2) < (1 - _HOP) * trace.cost[-2:].mean())


def is_bouncing(costs: Floats) -> bool:
    moves = np.diff(costs[-max(3, len(costs) // 4) :])
    return bool(moves.clip(min=0).sum() > 0.1 * np.abs(moves).sum())


def was_thrown_back(plan: Plan, costs: Floats) -> bool:
    """It spends its last steps well above a cost that it had reached."""
    return late_cost(costs) > costs.min() + LEVEL * plan.landscape.guessing_cost


def has_levelled(plan: Plan, costs: Floats) -> bool:
    unit = plan.landscape.guessing_cost
    highest = max(late_cost(costs), float(costs[-1]))
    return _fall(costs, 0.25) <= LEVEL * unit and highest <= costs.min() + LEVEL * unit
