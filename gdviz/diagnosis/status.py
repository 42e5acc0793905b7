"""How a run ended: its status, and the same in a few words."""

import numpy as np

from gdviz.core.arrays import Ints, spread
from gdviz.core.i18n import _
from gdviz.diagnosis.evidence import BottomEvidence, DescentEvidence, Evidence
from gdviz.diagnosis.level_evidence import LevelEvidence, is_bouncing
from gdviz.training.criterion import STATUSES, LevelCriterion
from gdviz.training.run import Run
from gdviz.training.trials import Trials

_NEARLY = 0.01  # of the best cost


def evidence_for(run: Run, trials: Trials | None = None) -> Evidence:
    """Choose the evidence that the run has to offer. Nothing is measured until a cause asks for it."""
    trials = trials or Trials(run)
    if isinstance(run.criterion, LevelCriterion):
        return LevelEvidence(run, trials, run.criterion)
    if run.bottom is not None:
        return BottomEvidence(run, trials, run.bottom)
    far = run.objective.reference.far_downhill
    return Evidence(run, trials) if far is None else DescentEvidence(run, trials, far)


def assess(run: Run, trials: Trials | None = None) -> str:
    """Return one of `STATUSES`. Unless it is evident, the first call for a run takes trial runs."""
    return run.evident_status or evidence_for(run, trials).status


def status_in_words(run: Run) -> str:
    """Say why a run is unfinished. That is read from its last steps alone, so that it takes no time."""
    status = assess(run)
    if status != "unfinished" or run.steps < 4:
        return _(STATUSES[status])
    if run.evident_status is None:  # its cost has levelled off
        return _("stalled")
    first = run.steps - max(run.steps // 4, 2)
    costs = run.trace.cost[first:]
    if run.plan.averages_costs:  # from one step to the next, it goes up and down with the batches
        costs = costs[spread(len(costs), 3)]
    if _is_nearly_there(run):
        return _("nearly there")
    if _is_held_by_decay(run, first + spread(len(costs), 200)):
        return _("held by weight decay")
    if is_bouncing(costs):
        return _("bouncing") if np.diff(costs).min() < 0 else _("rising")
    return _("still falling") if costs[-1] < costs[0] else _(STATUSES["unfinished"])


def _is_nearly_there(run: Run) -> bool:
    if run.best_cost is None:
        return False
    size = abs(run.best_cost)
    if not run.objective.rows:  # a function's height above zero says nothing
        size = min(size, run.trace.cost[0] - run.best_cost)
    return run.cost - run.best_cost <= _NEARLY * size


def _is_held_by_decay(run: Run, late: Ints) -> bool:
    """It hovers short of the best, on the side of zero, while decay takes back most of each step."""
    decay = run.plan.spec.constants.get("weight_decay")
    if not decay or run.best is None or run.best_cost is None:
        return False
    objective = run.objective
    path = run.trace.parameters[late]
    middle = path.mean(0)
    pull = decay * run.plan.rate_at(run.steps - 1) * (late[-1] - late[0]) * middle
    is_stalled = objective.reference.distance(path[-1] - path[0]) < objective.reference.distance(pull) / 2
    is_short = (run.best - middle) @ middle > 0
    # Mere jitter averages out: its middle costs far less than its steps do.
    excess = run.trace.cost[late].mean() - run.best_cost
    return bool(is_stalled and is_short and objective.cost(middle) - run.best_cost > excess / 2)
