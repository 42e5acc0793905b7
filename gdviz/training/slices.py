"""Cuts through the cost along one or two directions, and how much of each is worth showing."""

from dataclasses import dataclass, replace
from functools import lru_cache
from weakref import WeakKeyDictionary

import numpy as np

from gdviz.core.arrays import Floats, Ints, spread
from gdviz.core.catalog.scaling import COORDINATES
from gdviz.core.display import Display, offer_of
from gdviz.core.i18n import _
from gdviz.core.text import rounded
from gdviz.engine.plan import Plan
from gdviz.objectives.objective import Objective
from gdviz.training.framing import (
    Directions,
    anchor,
    as_function,
    bowl,
    framed_steps,
    landmarks,
    main_directions,
)
from gdviz.training.run import Run

Span = tuple[float, float]
_MOST_UNEQUAL = 10  # a valley's length over its width, beyond which its true shape is only a slit
_FOOT = 0.25  # the share of the far wall that is enough to show a bottom as one
_LEAST_PACE = 1e-150  # in a slower direction, the parameters do not change the cost at all
_START_ERROR = 1e-3  # the share of a dragged start that rounding may move it by, which is under a pixel
_STRIDES = np.append(0, np.geomspace(1e-3, 1e3, 21))  # for a line search, in Newton's steps
_PATH_WORK = 1e8  # multiplications for something that is worked out all along a path
_FEWEST_STEPS = 60  # with fewer, a path looks like a polygon
_SLOPE_WORK = 1e7  # multiplications
# Each plan's newest, with the step and cost that its run had got to.
_directions: WeakKeyDictionary[Plan, tuple[tuple[int, float], Directions]] = WeakKeyDictionary()


@lru_cache(maxsize=32)
def telling_steps(steps: int) -> Ints:
    """Return enough steps to draw a path: all the early ones, then ever fewer."""
    if steps <= 1_000:
        return np.arange(steps + 1)
    later = np.concatenate([np.geomspace(700, steps, 160).round(), spread(steps + 1, 60)])
    return np.union1d(np.arange(700), later.astype(np.int64))


def path_steps(run: Run) -> Ints:
    """Return the steps to draw the path by, as far as the run has kept their parameters."""
    return run.trace.at_hand(telling_steps(run.steps))


def last_drawn_step(run: Run) -> int:
    """Return where a drawn path ends. The later swings of a run that blows up would paint over all else."""
    return int(framed_steps(run)[-1]) + 2 if run.trace.ending == "diverged" else run.steps


def affordable_steps(run: Run, work: float) -> Ints:
    """Return the path's steps, or evenly fewer of them where each takes this many multiplications."""
    steps = path_steps(run)
    return steps[spread(len(steps), max(_FEWEST_STEPS, int(_PATH_WORK / max(work, 1))))]


def path_directions(run: Run) -> Directions:
    reached, found = _directions.get(run.plan, (None, None))
    if found is None or reached != (run.steps, run.cost):
        steps = affordable_steps(run, 100 * run.trace.size)
        path = run.trace.parameters[steps[steps <= framed_steps(run)[-1]]]
        found = main_directions(path, run.trace.gradient[0])
        _directions[run.plan] = ((run.steps, run.cost), found)
    return found


def along(objective: Objective, parameter: int) -> Floats:
    """Return the direction in which only that parameter moves."""
    return np.eye(1, objective.size, parameter)[0]


def path_in(objective: Objective, run: Run, steps: Ints | int) -> Floats | None:
    """Return a run's parameters in this objective's coordinates, or None if they mean something else."""
    return objective.coordinates.converted(run.objective.coordinates, run.trace.parameters[steps])


def ways_to_go(run: Run) -> Floats:
    """Return how much each parameter changes the predictions on its way to the optimum, or 0 without one."""
    objective = run.objective
    if objective.reference.optimum is None:
        return np.zeros(objective.size)
    # From the default start, so that a choice by these holds still while the start is dragged.
    way = objective.reference.optimum.parameters - objective.coordinates.default_start(run.plan.spec)
    if offer_of(run.plan.spec).has_weight_matrices:  # a distance for each of thousands would take too long
        return np.abs(way)
    return objective.reference.distance(np.diag(way))


def chosen_parameter(run: Run, display: Display) -> int:
    """Return the index of the parameter that the user chose, or of the weight that has most to do."""
    objective = run.objective
    if display.weight is not None:
        return display.weight % objective.size
    weights = objective.size - 1 if objective.coordinates.has_bias else objective.size
    return int(ways_to_go(run)[:weights].argmax()) if weights > 1 else 0


def reach(run: Run, direction: Floats) -> float:
    """Return how far from the bottom a picture should go in this direction to show the shape of the cost."""
    objective = run.objective
    if (extent := objective.reference.extent(direction)) is not None:
        return extent
    pace = float(objective.reference.distance(direction))
    if not pace > _LEAST_PACE:
        return 1.0
    unit = (
        max(
            float(objective.reference.distance(anchor(run))),
            float(objective.reference.distance(anchor(run) - run.plan.start)),
        )
        or 1.0
    )
    distances = unit / pace * np.geomspace(1e-4, 1e3, 71)
    costs = objective.sketch().cost(anchor(run) + np.multiply.outer([distances, -distances], direction))
    high = costs.max(0) >= bowl(run)[1]
    return float(distances[high.argmax()] if high.any() else unit / pace)


def visited(run: Run, runs: tuple[Run, ...], direction: Floats) -> Span:
    """Return the span that the runs cover along a direction. A pinned one that flies off may leave it."""
    ends = np.array([run.plan.start, anchor(run)]) @ direction
    low = float(ends.min())
    high = float(ends.max())
    room = 2 * max(high - low, reach(run, direction))
    places = [ends, run.trace.parameters[framed_steps(run)] @ direction]
    for other in (other for other in runs if other is not run):
        path = path_in(run.objective, other, path_steps(other))
        if path is not None:
            way = path @ direction
            stays = other.trace.cost[-1] <= other.trace.cost[0] and np.abs(way - low).max() < 2 * room
            places.append(way if stays else way[:1].clip(low - room, high + room))
    everywhere = np.concatenate(places)
    return float(everywhere.min()), float(everywhere.max())


def function_spans(run: Run, runs: tuple[Run, ...], directions: Floats, close: bool = False) -> list[Span]:
    """Return a span along each direction, around the runs and the landmarks of a typed function.

    A `close` frame has only the foot of the far wall, and narrow margins.
    """
    function = as_function(run.objective)
    assert function is not None
    places = landmarks(function, run, _FOOT if close else 1.0)
    ends = [np.append(places @ direction, visited(run, runs, direction)) for direction in directions]
    widest = max(float(np.ptp(each)) for each in ends) or 4.0
    spans = []
    for direction, each in zip(directions, ends, strict=True):
        least = min(widest / 2 if close else widest, 10 * reach(run, direction))
        margin = (0.1 if close else 0.2) * max(float(np.ptp(each)), least)
        spans.append((float(each.min()) - margin, float(each.max()) + margin))
    return spans


def cost_through(
    objective: Objective,
    here: Floats,
    cost: float,
    parameter: int,
    values: Floats,
    slope: float | None = None,
) -> Floats:
    """Return the cost as one parameter moves from a point whose true cost, and perhaps slope, is known."""
    sketch = objective.sketch()
    points = np.tile(here, (len(values) + 1, 1))
    points[1:, parameter] = values
    costs = sketch.cost(points)
    if sketch is objective:
        return costs[1:]
    # A curve from a sample of the rows is moved and tilted to touch the true point and tangent.
    with np.errstate(over="ignore", invalid="ignore"):
        tilt = 0.0 if slope is None else slope - float(sketch.gradient(here)[parameter])
        return np.asarray(costs[1:] + cost - costs[0] + tilt * (values - here[parameter]))


def has_exact_slope(run: Run, step: int) -> bool:
    """Tell whether the slope over all rows is recorded, or quick enough to work out during Play."""
    objective = run.objective
    return run.plan.batch_at(step) is None or objective.work <= _SLOPE_WORK or objective.sketch() is objective


def cost_along(
    run: Run, step: int, parameter: int, values: Floats, *, rough: bool = False
) -> tuple[Floats, float]:
    """Return the cost as one parameter moves from this step's, and its slope there, over all training rows.

    `rough` is for a slope that is not shown, which a sample of the rows may give.
    """
    here = run.trace.parameters[step]
    if run.plan.batch_at(step) is None:
        gradient = run.trace.gradient[step]
    else:
        rows = run.objective if has_exact_slope(run, step) and not rough else run.objective.sketch()
        with np.errstate(over="ignore", invalid="ignore"):
            gradient = rows.gradient(here)
    slope = float(gradient[parameter])
    return cost_through(run.objective, here, run.trace.cost[step], parameter, values, slope), slope


@dataclass(frozen=True, eq=False)
class Plane:
    """Two directions through the optimum, or through a step of a run."""

    origin: Floats
    basis: Floats  # (2, parameters): the directions across and up
    names: tuple[str, str]
    is_fixed: bool = False  # slicing anew at each step would take too long, so paths are projected onto it
    of_path: Directions | None = None

    @classmethod
    def of(cls, run: Run, display: Display) -> "Plane":
        objective = run.objective
        is_fixed = offer_of(run.plan.spec).has_weight_matrices
        scaled = "" if objective.scale == "none" else f" ({_(COORDINATES[objective.scale])})"
        if is_fixed and (display.principal or display.plane == Display.plane):
            found = path_directions(run)
            names = (_("main direction of the path") + scaled, _("second direction"))
            return cls(anchor(run), found.basis, names, True, found)
        curvature = None if is_fixed else objective.reference.curvature
        if display.principal and curvature is not None and len(curvature.axes) > 1:
            basis = curvature.axes[[0, -1]]
            basis = basis * np.sign(basis[[0, 1], np.abs(basis).argmax(1)])[:, None]  # a steady sign
            return cls(
                anchor(run), basis, (_("steepest direction") + scaled, _("flattest direction") + scaled)
            )
        first, second = plane_parameters(run, display)
        names = (objective.coordinates.axis_name(first), objective.coordinates.axis_name(second))
        return cls(
            anchor(run), np.array([along(objective, first), along(objective, second)]), names, is_fixed
        )

    def through(self, objective: Objective, parameters: Floats) -> "Plane":
        """Return the parallel plane through these parameters. In a bowl, its origin is its lowest place."""
        origin = self.lift(self.project(self.origin), parameters)
        curvature = objective.reference.curvature
        if curvature is None or not objective.reference.convex:
            return replace(self, origin=origin)
        sketch = objective if curvature.exact else objective.sketch(400)
        roots = np.sqrt(curvature.values)[:, None] * curvature.axes @ self.basis.T
        inverse = np.linalg.pinv(roots)
        # Newton's step finds the bottom of an exact bowl. In any other, it needs a line search.
        for _step in range(1 if curvature.exact else 6):
            move = inverse @ inverse.T @ self.project(sketch.gradient(origin)) @ self.basis
            tries = origin - np.outer([1] if curvature.exact else _STRIDES, move)
            origin = tries[np.nan_to_num(sketch.cost(tries), nan=np.inf).argmin()]
        return replace(self, origin=origin)

    def project(self, parameters: Floats) -> Floats:
        return parameters @ self.basis.T

    def lift(self, places: Floats, beside: Floats | None = None) -> Floats:
        """Return the parameters at these places, with other directions as in `beside` or at the origin."""
        base = self.origin if beside is None else beside
        return base + (places - self.project(base)) @ self.basis

    def fits_true_shape(self, run: Run) -> bool:
        """Tell whether the valley is still wide enough to see into with equal units both ways."""
        if self.is_fixed:
            return True
        reaches = [reach(run, direction) for direction in self.basis]
        return max(reaches) <= _MOST_UNEQUAL * min(reaches)

    def spans(
        self, run: Run, runs: tuple[Run, ...], equal: bool = False, close: bool = False
    ) -> tuple[Span, Span]:
        """Return the spans to show.

        `equal` units leave out a long valley's ends, or the path would be a speck.
        A `close` frame leaves out most of the far wall, so that the paths fill it.
        """
        if as_function(run.objective):
            across, up = function_spans(run, runs, self.basis, close)
            return across, up
        if self.is_fixed:
            return self._around_paths(run, runs)
        reaches = [reach(run, direction) for direction in self.basis]
        spans = []
        for direction, far in zip(self.basis, reaches, strict=True):
            low, high = visited(run, runs, direction)
            centre = float(self.origin @ direction)
            if run.objective.reference.extent(direction) is None:
                least = min(far, 2 * min(reaches)) if equal else far
                margin = (0.15 if close else 0.3) * max(high - low, least)
                spans.append((low - margin, high + margin))
            else:
                spans.append((min(low - 0.1 * far, centre - far), max(high + 0.1 * far, centre + far)))
        return spans[0], spans[1]

    def _around_paths(self, run: Run, runs: tuple[Run, ...]) -> tuple[Span, Span]:
        """Return spans around the paths. A pinned run that ends above its start may leave them."""
        places = [self.project(self.origin)[None]]
        for each in {run, *runs}:
            steps = affordable_steps(each, 100 * each.trace.size)
            path = path_in(run.objective, each, steps[steps <= framed_steps(each)[-1]])
            if path is not None and (each is run or each.cost <= each.trace.cost[0]):
                places.append(self.project(path))
        everywhere = np.concatenate(places)
        margin = 0.2 * float(np.ptp(everywhere, axis=0).max())
        margin = max(margin, 0.5 if self.of_path is None or not margin else 0)
        across, up = ((float(each.min()) - margin, float(each.max()) + margin) for each in everywhere.T)
        return across, up


def plane_parameters(run: Run, display: Display) -> tuple[int, int]:
    """Return the parameters across and up. Until a pair is chosen, the first is that of Cost vs W."""
    size = run.objective.size
    first, second = (index % size for index in display.plane)
    if display.plane == Display.plane:
        first = chosen_parameter(run, display)
    return (first, second) if first != second else (0, size - 1)


def typed_start(objective: Objective, parameters: Floats) -> tuple[float, ...]:
    """Return a dragged start in the data's units, with no more digits than it needs."""
    values = objective.coordinates.to_data(parameters)
    for digits in range(3, 18):
        start = tuple(rounded(value, digits) for value in values)
        error = objective.coordinates.from_data(np.array(start)) - parameters
        if objective.reference.distance(error) <= _START_ERROR * objective.reference.distance(parameters):
            break
    return start
