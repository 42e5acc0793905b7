"""How a run ended."""

from dataclasses import dataclass

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.i18n import N_
from gdviz.core.trace import Trace
from gdviz.engine.plan import Plan

STATUSES = {
    "converged": N_("converged"),
    "unfinished": N_("unfinished"),
    "local-minimum": N_("local minimum"),
    "diverged": N_("diverged"),
}


@dataclass(frozen=True, eq=False)
class Outcome:
    status: str
    # What the run is judged against: the nearest optimum or, without one, the floor of the run's own valley.
    bottom: Floats | None


def assess(plan: Plan, trace: Trace) -> Outcome:
    """Where a bottom can be found. Elsewhere, an `Inquiry` tells the status."""
    landscape = plan.landscape
    end = trace.parameters[-1]
    if trace.ending == "diverged":
        return Outcome("diverged", landscape.optimum_near(plan.start))
    bottom = landscape.optimum_near(end)
    if bottom is None and not landscape.bottomless:
        bottom = landscape.valley_floor(end)
    with np.errstate(over="ignore", invalid="ignore"):
        if bottom is not None and landscape.misses(end, bottom).max() <= 1:
            return Outcome("converged", bottom)
    if _growing(plan, trace) or landscape.falls_for_ever(trace):
        return Outcome("diverged", bottom)
    if bottom is not None and landscape.optimum and not landscape.convex and _trapped(plan, trace, bottom):
        return Outcome("local-minimum", bottom)
    return Outcome("unfinished", bottom)


def _growing(plan: Plan, trace: Trace) -> bool:
    if not trace.steps:
        return False
    if plan.limit is not None and plan.limit.sharp:
        # Past the limit the error grows along the steepest direction, even while the cost still falls.
        return plan.rate_at(trace.steps - 1) > plan.limit.rate * (1 + 1e-12)
    curvature = plan.landscape.curvature
    if not plan.optimizer.stability or (curvature is not None and not curvature.exact):
        return False  # bounded steps can bounce, but cannot blow up
    if plan.limit is not None and plan.rate < plan.limit.rate:
        return False
    earlier, later = np.array_split(trace.cost, 2)
    usual = plan.landscape.usual_cost(plan.start)
    return bool(later.max() > 10 * usual and later.max() > 2 * earlier.max())


def _trapped(plan: Plan, trace: Trace, best: Floats) -> bool:
    """The last steps all lie at the bottom of one valley, which is not the deepest."""
    landscape = plan.landscape
    late = slice(-min(max(2, trace.steps // 4), 32), None)
    if landscape.shift(trace.parameters[late] - trace.parameters[-1]).max() > 0.2:
        return False
    if np.ptp(trace.cost[late]) > 1e-2 * abs(trace.cost[late].max() - landscape.cost(best)):
        return False  # still on its way, so the search for its floor can be spared
    floor = landscape.valley_floor(trace.parameters[-1])
    if floor is None or np.allclose(floor, best):
        return False
    lowest, here = landscape.cost(np.array([best, floor]))
    inside = here > lowest and landscape.shift(trace.parameters[late] - floor).max() < 0.1
    at_rest = landscape.misses(trace.parameters[late], floor).max() <= 1
    share = 1e-3 if plan.jitters or landscape.typed is None else 1e-7  # a formula's valleys may differ vastly
    return bool(inside and (at_rest or trace.cost[late].max() - here <= share * (here - lowest)))
