"""How a run ended, and how far it still had to go."""

import math
from dataclasses import dataclass

import numpy as np

from gdviz.analysis.plan import Plan
from gdviz.analysis.stopping import misses
from gdviz.core.arrays import Floats
from gdviz.core.i18n import N_
from gdviz.core.trace import Trace

STATUSES = {
    "converged": N_("converged"),
    "unfinished": N_("unfinished"),
    "local-minimum": N_("local minimum"),
    "diverged": N_("diverged"),
}


@dataclass(frozen=True, eq=False)
class Outcome:
    plan: Plan
    trace: Trace
    status: str
    best: Floats  # the optimum nearest to the end, in the coordinates that descent runs in
    misses: Floats  # above 1 for each parameter that has not converged


def assess(plan: Plan, trace: Trace) -> Outcome:
    problem, end = plan.problem, trace.parameters[-1]
    blown = trace.ending == "diverged"
    best = problem.optimum_near(plan.start if blown else end)
    with np.errstate(over="ignore"):
        missed = misses(problem, end, best)
    if blown:
        status = "diverged"
    elif missed.max() <= 1 and problem.task.solution.attained:
        status = "converged"
    elif _growing(plan, trace):
        status = "diverged"
    elif not problem.task.model.convex and _trapped(plan, trace, best):
        status = "local-minimum"
    else:
        status = "unfinished"
    return Outcome(plan, trace, status, best, missed)


def _growing(plan: Plan, trace: Trace) -> bool:
    if not trace.steps:
        return False
    if plan.limit is not None and plan.limit.sharp:
        # Past the limit the error grows along the steepest direction, even while the cost still falls.
        return plan.rate_at(trace.steps - 1) > plan.limit.rate * (1 + 1e-12)
    if not plan.problem.task.quadratic or plan.optimizer.stability is None:
        return False  # bounded steps can bounce, but cannot blow up
    if plan.limit is not None and plan.rate < plan.limit.rate:
        return False
    earlier, later = np.array_split(trace.cost, 2)
    usual = max(trace.cost[0], float(plan.problem.objective.cost(np.zeros(trace.size))))
    return bool(later.max() > 10 * usual and later.max() > 2 * earlier.max())


def _trapped(plan: Plan, trace: Trace, best: Floats) -> bool:
    problem, end = plan.problem, trace.parameters[-1]
    floor = problem.valley_floor(end)
    if np.allclose(floor, best):
        return False
    at_rest = misses(problem, end, floor).max() <= 1
    gap, height = np.diff(problem.objective.cost(np.array([best, floor, end])))[::-1]
    return bool(height > 0 and (at_rest or gap <= 1e-3 * height))


def steps_left(outcome: Outcome) -> float | None:
    """About how many more steps at this rate would converge; None where that cannot be foreseen."""
    plan, trace, problem = outcome.plan, outcome.trace, outcome.plan.problem
    if plan.schedule != "constant":
        return None
    if problem.task.quadratic and plan.spec.optimizer == "gd":
        # Along each axis of the bowl, the error shrinks by a fixed factor a step.
        errors = problem.axes @ (trace.parameters[-1] - outcome.best)
        pulls = plan.rate * problem.curvatures
        shrink = np.log1p(-np.clip(np.minimum(pulls, 2 - pulls), 0, 1 - 1e-16))
        counts = np.geomspace(1, 1e30, 1500)
        left = outcome.best + (errors * np.exp(np.outer(counts, shrink))) @ problem.axes
        late = np.flatnonzero(misses(problem, left, outcome.best).max(1) > 1)
        if not len(late):
            return 1.0
        return float(counts[late[-1] + 1]) if late[-1] + 1 < len(counts) else None
    quarter = trace.steps // 4
    if quarter < 2:
        return None
    # Envelopes, since momentum swings about the optimum.
    before, now = (
        float(misses(problem, part[:: max(1, quarter // 200)], outcome.best).max())
        for part in (trace.parameters[-2 * quarter : -quarter], trace.parameters[-quarter:])
    )
    if not 1 < now < before * (1 - 1e-9):
        return None
    return max(1.0, quarter * (math.log(now) / math.log(before / now) - 1))
