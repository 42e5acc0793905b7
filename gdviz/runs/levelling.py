"""When a cost with no known bottom has levelled off. All shares are of the cost of mere guessing."""

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.engine.plan import Plan

_LOOKS = 100  # steps apart
_LEAST_STEPS = 500
_LEARNT = 0.02  # above this share, a level stretch may be a plateau before the run starts to learn...
_PATIENCE = 0.25  # ...so it gets this share of its steps to leave it
_AT_REST = 0.004  # the fall over the later half of the steps, at which a run stops
_LEVEL = 0.02  # the fall over the last quarter, at which a run that has ended is called level


def _fall(costs: Floats, share: float) -> float:
    """How far the lowest cost so far has come down over this last share of the steps."""
    return float(costs[: max(1, round(len(costs) * (1 - share)))].min() - costs.min())


def _is_calm(costs: Floats, unit: float) -> bool:
    """Not on one of the spikes that a bold rate brings."""
    return bool(costs[-2:].max() <= costs.min() + _AT_REST * unit)


def levelled_step(plan: Plan, costs: Floats, first: int) -> int | None:
    """The step, from `first` on, at which an open-ended run should stop."""
    unit = plan.landscape.guessing_cost
    for step in range(-(-max(first, _LEAST_STEPS) // _LOOKS) * _LOOKS, len(costs), _LOOKS):
        so_far = costs[: step + 1]
        if not _is_calm(so_far, unit):
            continue
        if step >= 0.9 * plan.steps and plan.schedule == "constant":
            return step  # the very last step might land on a spike
        may_stop = so_far[-1] < _LEARNT * unit or step >= _PATIENCE * plan.steps
        if may_stop and _fall(so_far, 0.5) <= _AT_REST * unit:
            return step
    return None


def has_levelled(plan: Plan, costs: Floats) -> bool:
    unit = plan.landscape.guessing_cost
    late = costs[-max(2, len(costs) // 20) :]
    return _fall(costs, 0.25) <= _LEVEL * unit and float(np.median(late)) <= costs.min() + _LEVEL * unit
