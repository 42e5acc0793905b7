"""Which steps of a run a picture must hold, and whether they zigzag."""

import numpy as np

from gdviz.core.arrays import Floats, Ints, spread
from gdviz.runs.run import Run

FIRST_HOPS = 6
# In heights of the bowl, from its bottom to the start.
_RUNAWAY = 12  # a run that climbs above this and ends above its start is blowing up
_ROOM = 4  # such a run is framed up to here...
_HOP_ROOM = 150  # ...and its first hops up to here, beyond which the start would look like the bottom


def anchor(run: Run) -> Floats:
    """The optimum, or where there is none, the place that descent has got to."""
    if run.best is not None:
        return run.best
    return run.trace.parameters[0 if run.trace.ending == "diverged" else -1]


def bowl(run: Run) -> tuple[float, float]:
    """The cost at the bottom, and the one that a picture should reach: the start's, unless that is low."""
    points = np.array([run.plan.start, anchor(run), 0 * run.plan.start])
    costs = run.landscape.sketch().cost(points)
    start, bottom, zero = np.where(np.isfinite(costs), costs, costs[0]).tolist()
    top = max(start, bottom + abs(bottom) / 2, bottom + 0.05 * (zero - bottom))
    return bottom, top if top > bottom else bottom + 1.0


def framed_steps(run: Run) -> Ints:
    """All of them, or a sample of very many. Of a run that blows up, only its first hops."""
    steps: Ints = np.arange(min(run.steps, 5_000) + 1)
    if run.steps > 5_000:
        steps = np.union1d(steps, spread(run.steps + 1, 2_000))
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
    too_high[:2] = np.abs(heights[:2]) > 1e100  # the first hop is shown, if it can be drawn at all
    return steps[: max(too_high.argmax(), 1)] if too_high.any() else steps


def zigzags(places: Floats) -> bool:
    """A number's first hops turn back at least once, by enough to see."""
    moves = np.diff(places[: FIRST_HOPS + 1])
    turns = np.sign(moves[1:]) * np.sign(moves[:-1]) < 0
    return bool((turns & (np.abs(moves[1:]) > 0.1 * np.abs(moves[:1]))).any())
