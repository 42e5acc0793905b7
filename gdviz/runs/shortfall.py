"""Why a run is unfinished, in a few words. Read from its last steps alone, so that it takes no time."""

import numpy as np

from gdviz.core.arrays import Ints, spread
from gdviz.core.i18n import _
from gdviz.runs.levelling import has_levelled
from gdviz.runs.run import Run
from gdviz.runs.status import STATUSES


def status_in_words(run: Run) -> str:
    if run.status != "unfinished" or run.steps < 4:
        return _(STATUSES[run.status])
    first = run.steps - max(run.steps // 4, 2)
    costs = run.trace.cost[first:]
    if run.landscape.levels_off and has_levelled(run.plan, run.trace.cost):
        return _("stalled")
    if _nearly_there(run):
        return _("nearly there")
    if _held_by_decay(run, first + spread(len(costs), 200)):
        return _("held by weight decay")
    moves = np.diff(costs)
    if moves.clip(min=0).sum() > 0.1 * np.abs(moves).sum():
        return _("bouncing") if moves.min() < 0 else _("rising")
    return _("still falling") if costs[-1] < costs[0] else _(STATUSES["unfinished"])


def _nearly_there(run: Run) -> bool:
    if run.best_cost is None:
        return False
    size = abs(run.best_cost)
    if not run.landscape.rows:  # a function's height above zero says nothing
        size = min(size, run.trace.cost[0] - run.best_cost)
    return run.cost - run.best_cost <= 0.01 * size


def _held_by_decay(run: Run, late: Ints) -> bool:
    """It hovers short of the best, on the side of zero, while decay takes back most of each step."""
    decay = run.plan.spec.constants.get("weight_decay")
    if not decay or run.best is None or run.best_cost is None:
        return False
    landscape = run.landscape
    path = run.trace.parameters[late]
    middle = path.mean(0)
    pull = decay * run.plan.rate_at(run.steps - 1) * (late[-1] - late[0]) * middle
    is_stalled = landscape.shift(path[-1] - path[0]) < landscape.shift(pull) / 2
    is_short = (run.best - middle) @ middle > 0
    # Mere jitter averages out: its middle costs far less than its steps do.
    excess = run.trace.cost[late].mean() - run.best_cost
    return bool(is_stalled and is_short and landscape.cost(middle) - run.best_cost > excess / 2)
