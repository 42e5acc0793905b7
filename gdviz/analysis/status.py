"""How a run ended, and how far it still had to go."""

from dataclasses import dataclass
from functools import cached_property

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

    @cached_property
    def best_cost(self) -> float:
        return float(self.plan.problem.objective.cost(self.best))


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
    """The last steps all lie at the bottom of one valley, which is not the deepest."""
    problem = plan.problem
    floor = problem.valley_floor(trace.parameters[-1])
    lowest, here = problem.objective.cost(np.array([best, floor]))
    if np.allclose(floor, best) or here <= lowest:
        return False
    bends = np.linalg.eigvalsh(problem.objective.along(problem.axes.T).hessian(problem.axes @ floor))
    late = slice(-min(max(2, trace.steps // 4), 32), None)
    inside = bends[0] > 0 and problem.shift(trace.parameters[late] - floor).max() < 0.1
    at_rest = misses(problem, trace.parameters[late], floor).max() <= 1
    return bool(inside and (at_rest or trace.cost[late].max() - here <= 1e-3 * (here - lowest)))
