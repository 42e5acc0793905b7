"""Which steps of a run a picture must hold, and whether they zigzag."""

from typing import NamedTuple

import numpy as np

from gdviz.core.arrays import Floats, Ints, spread
from gdviz.objectives.objective import DenseObjective, FunctionObjective, Objective
from gdviz.training.run import Run

FIRST_HOPS = 6  # the steps that pictures draw one by one
LARGEST_DRAWN = 1e100  # its square is still far from overflowing
_FIRST_STEPS = 5_000  # a frame looks at each of these, where a run moves most...
_LATER_STEPS = 2_000  # ...and at this many of the rest
_VISIBLE_HOP = 0.1  # of the first hop
# In heights of the bowl, from its bottom to the start.
_RUNAWAY = 12  # a run that climbs above this and ends above its start is blowing up
_ROOM = 4  # such a run is framed up to here...
_HOP_ROOM = 150  # ...and its first hops up to here, beyond which the start would look like the bottom


def as_function(objective: Objective) -> FunctionObjective | None:
    """Return the objective if it is a typed function, whose minima are landmarks in a picture."""
    return objective if isinstance(objective, FunctionObjective) else None


def as_dense(objective: Objective) -> DenseObjective | None:
    """Return the objective if its model has layers that can be drawn."""
    return objective if isinstance(objective, DenseObjective) else None


def has_repeating_valleys(objective: Objective) -> bool:
    dense = as_dense(objective)
    return dense is not None and dense.model.output.period is not None


def has_steep_walls(objective: Objective) -> bool:
    """Tell whether the cost may have walls so high that they would press its valleys flat in a picture.

    A convex cost has one valley, and a cost that repeats has a top.
    """
    return not (objective.reference.convex or has_repeating_valleys(objective))


def anchor(run: Run) -> Floats:
    """Return the optimum, or where there is none, the place that descent has got to."""
    if run.best is not None:
        return run.best
    return run.trace.parameters[0 if run.trace.ending == "diverged" else -1]


def bowl(run: Run) -> tuple[float, float]:
    """Return the cost at the bottom, and the one that a picture should reach: the start's, unless low."""
    points = np.array([run.plan.start, anchor(run), 0 * run.plan.start])
    costs = run.objective.sketch().cost(points)
    start, bottom, zero = np.where(np.isfinite(costs), costs, costs[0]).tolist()
    top = max(start, bottom + abs(bottom) / 2, bottom + 0.05 * (zero - bottom))
    return bottom, top if top > bottom else bottom + 1.0


def framed_steps(run: Run) -> Ints:
    """Return the steps that a picture must hold: all, a sample of very many, or a blow-up's first hops."""
    steps: Ints = np.arange(min(run.steps, _FIRST_STEPS) + 1)
    if run.steps > _FIRST_STEPS:
        steps = np.union1d(steps, spread(run.steps + 1, _LATER_STEPS))
    steps = run.trace.at_hand(steps)
    steps = steps[np.isfinite(run.trace.cost[steps])]
    costs = run.trace.cost[steps]
    if run.trace.ending != "diverged" and costs[-1] <= costs[0]:
        return steps
    bottom, top = bowl(run)
    with np.errstate(over="ignore"):
        heights = (costs - bottom) / (top - bottom)
    if run.trace.ending != "diverged" and heights.max() <= _RUNAWAY:
        return steps
    too_high = np.abs(heights) > np.where(steps <= FIRST_HOPS, _HOP_ROOM, _ROOM)
    too_high[:2] = np.abs(heights[:2]) > LARGEST_DRAWN  # the first hop is shown, if it can be drawn at all
    return steps[: max(too_high.argmax(), 1)] if too_high.any() else steps


def zigzags(values: Floats) -> bool:
    """Tell whether a number's first hops turn back at least once, by enough to see."""
    moves = np.diff(values[: FIRST_HOPS + 1])
    turns = np.sign(moves[1:]) * np.sign(moves[:-1]) < 0
    return bool((turns & (np.abs(moves[1:]) > _VISIBLE_HOP * np.abs(moves[:1]))).any())


_ROUNDING = 1e-13  # of the whole variance
_INDEPENDENT = 1e-6  # the least share of a direction that lies outside those found, to be more than rounding


class Directions(NamedTuple):
    basis: Floats  # two rows of length 1, at right angles
    share: float | None  # of the path's variance; None if it has not moved


def main_directions(path: Floats, gradient: Floats) -> Directions:
    """Return a path's first two principal components. The gradient, then the first parameters, fill in."""
    centred = path - path.mean(0)
    centred /= np.abs(centred).max() or 1.0
    is_wide = len(path) < path.shape[1]  # the smaller of the two products has the same eigenvalues
    variances, vectors = np.linalg.eigh(centred @ centred.T if is_wide else centred.T @ centred)
    total = float(variances.sum())
    largest = vectors.T[variances > _ROUNDING * total][::-1][:2]
    slope = np.nan_to_num(gradient)
    candidates = [*(largest @ centred if is_wide else largest), slope / (np.abs(slope).max() or 1.0)]
    basis: list[Floats] = []
    for candidate in (*candidates, *np.eye(2, path.shape[1])):
        rest = candidate - sum((candidate @ direction) * direction for direction in basis)
        if len(basis) < 2 and np.linalg.norm(rest) > _INDEPENDENT * np.linalg.norm(candidate):
            # The start is always to the left and below, so that the map does not flip as steps arrive.
            basis.append(rest / np.linalg.norm(rest) * (-1 if centred[0] @ rest > 0 else 1))
    return Directions(np.array(basis), min(float(variances[-2:].sum()) / total, 1.0) if total > 0 else None)


_FEW = 6  # minima; of more, there may be no end
_NEAR = 5  # times the way from the start to the bottom


@np.errstate(all="ignore")
def landmarks(objective: FunctionObjective, run: Run, wall: float) -> Floats:
    """Return the start, a few bottoms, and this share of the far wall, unless that is far above the start."""
    starts = np.array([run.plan.start])
    if objective.coordinates.typed.preset:  # so that its picture holds still, wherever the start is put
        starts = np.vstack([starts, objective.coordinates.default_start(run.plan.spec)])
    bottoms = objective.reference.minima
    if len(bottoms) > _FEW:  # the run's own and its neighbours, so that it is seen to be one of many
        bottoms = bottoms[np.argsort(objective.reference.distance(bottoms - anchor(run)))[:3]]
    way = max(float(np.abs(starts - anchor(run)).max()), 1.0)
    bottoms = bottoms[np.abs(bottoms - anchor(run)).max(1) <= _NEAR * way]
    if not len(bottoms):
        # With no bottom, what there is to see, such as a saddle, is most often at zero.
        return np.vstack([starts, -starts[np.isfinite(objective.cost(-starts))]])
    if objective.reference.misses(starts, anchor(run)).max() <= 1:  # no way to go, and so no size to go by
        starts = anchor(run) + 2 * objective.reference.reach_at(anchor(run)) * np.array([[-1], [1]])
    across = bottoms.mean(0) + wall * (bottoms.mean(0) - starts)
    lowest = objective.cost(bottoms).min()
    is_low = objective.cost(across) - lowest <= 3 * (objective.cost(starts) - lowest)
    is_beyond_the_domain = np.isnan(objective.cost(across))  # its edge is then worth seeing
    return np.vstack([starts, bottoms, across[is_low | is_beyond_the_domain]])
