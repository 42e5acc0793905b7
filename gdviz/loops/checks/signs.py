"""What a log shows by itself, with no loop replayed: that it stands still, climbs, or leaves the gradient."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from gdviz.core.arrays import Floats, Ints
from gdviz.loops.checks import updates
from gdviz.loops.checks.differences import along, probes_for
from gdviz.loops.checks.matching import Match
from gdviz.loops.checks.mistakes import MISTAKES
from gdviz.loops.logs.log import FLOAT32_BLUR

_MANY_TIMES = 100  # what rounding could hide
_LOWEST_RATE = 1e-2  # of gdviz's own; an unknown rate is taken to be no lower
_CLIMBED = 1.5  # times the first cost
_SAME_COST = 2e-2  # relative; room for the rounding of printed parameters
_OFF_COURSE = 0.05  # of a step's length; rounding does not turn it so far
_STEADY = 0.3  # of a step's swerve, by which the next one's differs; with noise, that is about 1.4
_STEADY_STEPS = 10  # fewer may agree by chance
_MOST_STEPS = 200  # whose direction is checked


def _whole_path(match: Match) -> tuple[Ints, Floats] | None:
    steps, parameters = match.reading.path(match.plan.objective)
    return None if len(steps) < 2 or np.isnan(parameters).any() else (steps, parameters)


def stands_still(match: Match) -> bool:
    """Nothing that is printed changes, although a right loop's steps would show many times over."""
    log = match.log
    reading = match.reading
    # A zero printed as "0." shows few digits, but the cost beside it may show many.
    if reading.has_both and not log.changes.any() and stands_still(replace(match, reading=reading.of_costs)):
        return True
    plan = match.plan
    objective = plan.objective
    reference = objective.reference
    seen = reading.of_parameters if reading.is_parameter.any() else reading
    blur = seen.rounding + (0 if reading.is_parameter.any() else FLOAT32_BLUR * np.abs(seen.values))
    low, high = seen.ranges()
    if seen.line_count < 3 or (high - low > blur).any():
        return False
    # Of columns without a label, only a batch's cost may change.
    changing = log.changes & [role == "unknown" for role in log.roles]
    may_show_a_batch = plan.batch_size and len(np.unique(seen.quantities)) == objective.size
    if changing.sum() > (1 if may_show_a_batch else 0):
        return False
    rate = plan.rate if match.setting.rate_is_known else _LOWEST_RATE * plan.rate
    travel = rate * min(float(np.ptp(seen.steps)), match.summed_steps)
    if (path := _whole_path(match)) is not None:
        here = path[1][0]
        slopes = np.abs(objective.gradient(here))
        # An adaptive optimizer moves by about its rate, down any slope that is more than rounding.
        move = travel * slopes if plan.optimizer.stability else np.where(slopes > FLOAT32_BLUR, travel, 0)
        if (bottom := reference.valley_floor(here)) is not None:
            move = np.minimum(move, np.abs(bottom - here))
        return bool(
            move.max() > _MANY_TIMES * max(seen.rounding.max(), FLOAT32_BLUR / 10 * np.abs(here).max())
        )
    if reading.is_parameter.all() or not reference.convex or not reference.optimum or not reference.curvature:
        return False
    cost = reading.of_costs.values[0]
    lowest = float(objective.cost(reference.optimum.parameters))
    # The lowest cost may be printed halved, doubled or as a sum.
    is_lowest = np.isclose(cost, lowest * np.outer([0.5, 1, 2], [1, objective.rows]), rtol=0.05).any()
    fall = (cost - lowest) * min(1, travel * reference.curvature.flattest_at_optimum)
    return bool(not is_lowest and fall > _MANY_TIMES * (reading.of_costs.rounding[0] + FLOAT32_BLUR * cost))


def climbs(match: Match) -> bool:
    """The cost ends far higher than it began, at a rate at which a right loop's cannot."""
    plan = match.plan
    if (
        not match.setting.rate_is_known
        or not plan.limit
        or plan.rate >= plan.limit.rate
        or plan.spec.rule.state
    ):
        return False
    # The loop's cost may not be the one that gdviz works out, so any that it shows must climb too.
    printed = match.reading.of_costs.values
    seen = [printed] if len(printed) and not plan.batch_size else []
    if (path := _whole_path(match)) is not None:
        seen.append(plan.objective.cost(path[1]))
    return bool(seen) and all(
        len(costs) > 2 and costs[-1] > _CLIMBED * costs[0] > 0 and (np.diff(costs[-3:]) > 0).all()
        for costs in seen
    )


def _cost_confirms(match: Match, steps: Ints, path: Floats) -> bool:
    """The printed cost is that of the printed parameters on all rows, so this is the loop's own data."""
    costs = match.reading.of_costs
    shared, own, theirs = np.intersect1d(steps, costs.steps, return_indices=True)
    if len(shared) < 2:
        return False
    true = match.plan.objective.cost(path[own])
    return any(np.allclose(factor * true, costs.values[theirs], _SAME_COST) for factor in (0.5, 1, 2))


def _swerve(match: Match, before: Floats, after: Floats) -> Floats:
    """Return the part of a move that no rate along the gradient explains."""
    move = after - before
    downhill = -match.plan.objective.gradient(before)
    return move - max(float(move @ downhill), 0) * downhill / max(float(downhill @ downhill), 1e-300)


def leaves_the_gradient(match: Match) -> bool:
    """On the loop's own data, a step points where no rate would take it, or the run rests on a slope."""
    plan = match.plan
    objective = plan.objective
    path = _whole_path(match)
    if path is None or plan.batch_size or plan.spec.rule.state:
        return False
    steps, parameters = path
    if objective.rows and not _cost_confirms(match, steps, parameters):
        return False
    rounding = match.reading.of_parameters.rounding.max() + FLOAT32_BLUR * np.abs(parameters).max()
    blur = 4 * np.sqrt(objective.size) * rounding
    for index in np.flatnonzero(np.diff(steps) == 1)[:_MOST_STEPS]:
        before, after = parameters[index : index + 2]
        length = np.linalg.norm(after - before)
        slope = np.linalg.norm(objective.gradient(before))
        is_clear = plan.rate * slope > 10 * blur or length > _MANY_TIMES * blur
        if is_clear and np.linalg.norm(_swerve(match, before, after)) > blur + _OFF_COURSE * length:
            return True
    pull = plan.rate * np.linalg.norm(objective.gradient(parameters[-1]))
    last_move = np.linalg.norm(parameters[-1] - parameters[-2])
    return bool(match.setting.rate_is_known and len(steps) > 3 and last_move + blur < _OFF_COURSE * pull)


def leaves_it_steadily(match: Match) -> bool:
    """Each step swerves from the gradient much as the last did. Shuffled batches would pull to and fro."""
    steps, path = (each[:_MOST_STEPS] for each in match.reading.path(match.plan.objective))
    if not match.setting.rate_is_known or len(steps) <= _STEADY_STEPS or (np.diff(steps) != 1).any():
        return False
    swerves = [_swerve(match, *pair) for pair in pairwise(path)]
    return bool(np.abs(np.diff(swerves, axis=0)).sum() < _STEADY * np.abs(swerves).sum())


def has_another_update(match: Match) -> bool:
    """The steps follow the gradient under some update other than the one that was given."""
    if (found := _whole_path(match)) is None or (np.diff(found[0]) != 1).any():
        return False
    path = found[1][:_MOST_STEPS]
    probes = probes_for(list(np.arange(path.shape[1])[:, None]), path[0], 1)
    slopes = along(probes, np.array([match.plan.objective.gradient(point) for point in path[:-1]]))
    rounding = np.full_like(slopes, match.reading.of_parameters.rounding.max())
    steps = updates.steps_of(
        path, np.arange(len(slopes)), probes, np.stack([slopes, 0 * slopes], 1), rounding, FLOAT32_BLUR
    )
    fits = updates.whole_fits(steps, match.plan.spec)
    return any(fit.misses.max() <= 1 and fit.update.kind not in MISTAKES for fit in fits)
