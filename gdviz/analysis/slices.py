"""Cuts through the cost along one or two directions, and how much of each is worth showing."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gdviz.analysis.problem import Problem
from gdviz.analysis.run import Run
from gdviz.core.arrays import Floats, Ints, spread
from gdviz.core.display import Display
from gdviz.core.i18n import _
from gdviz.core.scaling import COORDINATES
from gdviz.core.text import rounded

Span = tuple[float, float]


@lru_cache(maxsize=32)
def telling_steps(steps: int) -> Ints:
    """Enough steps to draw a path: all the early ones, then ever fewer."""
    if steps <= 1_000:
        return np.arange(steps + 1)
    later = np.concatenate([np.geomspace(700, steps, 160).round(), spread(steps + 1, 60)])
    return np.union1d(np.arange(700), later.astype(np.int64))


def path_in(problem: Problem, run: Run, steps: Ints | int) -> Floats | None:
    """A run's parameters in another run's coordinates; None if they mean something else there."""
    own, parameters = run.problem, run.trace.parameters[steps]
    if own.scaling is problem.scaling:
        return parameters
    if (own.design.terms, own.task.model) != (problem.design.terms, problem.task.model):
        return None
    values = own.scaling.to_data(parameters)
    if own.design.bias and not problem.design.bias:
        return None
    if problem.design.bias and not own.design.bias:
        values = np.append(values, np.zeros_like(values[..., :1]), -1)
    return problem.scaling.from_data(values)


def anchor(run: Run) -> Floats:
    """The optimum, or where there is none, the place that descent has got to."""
    if run.best is not None:
        return run.best
    return run.trace.parameters[0 if run.trace.ending == "diverged" else -1]


def axis_name(problem: Problem, parameter: int) -> str:
    design, kind = problem.design, problem.scaling.kind
    details = [design.names[parameter]] if 1 < len(design.terms) > parameter and kind != "whiten" else []
    details += [_(COORDINATES[kind])] * (kind != "none")
    return design.symbols[parameter] + (f" ({', '.join(details)})" if details else "")


def typical_cost(run: Run) -> float:
    """The height that a picture of the bowl should reach: the start's, unless that is at the bottom."""
    start, bottom, zero = run.problem.sketch.cost(np.array([run.plan.start, anchor(run), 0 * run.plan.start]))
    return float(max(start, 1.5 * bottom, 0.05 * zero)) or 1.0


def reach(run: Run, direction: Floats) -> float:
    """How far from the bottom a picture should go in this direction to show the shape of the cost."""
    problem = run.problem
    pace = float(np.linalg.norm(problem.sketch.x @ direction)) / np.sqrt(problem.design.rows)
    if problem.sketch is not problem.objective:
        pace *= np.sqrt(problem.design.rows / len(problem.sketch.y))
    if not pace > 1e-150:
        return 1.0
    if not problem.task.model.convex:
        # A few valleys each way; along the bias they merely repeat.
        return (np.pi if np.ptp(problem.sketch.x @ direction) == 0 else 2.6 * np.pi) / pace
    height = typical_cost(run)
    unit = 1.0 if problem.task.model.classifies else float(np.abs(problem.sketch.y).max()) or 1.0
    distances = unit / pace * np.geomspace(1e-4, 1e3, 71)
    costs = problem.sketch.cost(anchor(run) + np.multiply.outer([distances, -distances], direction))
    high = costs.max(0) >= height
    return float(distances[high.argmax()] if high.any() else unit / pace)


def visited(run: Run, runs: tuple[Run, ...], direction: Floats) -> Span:
    """Where the runs go along a direction. One that flies off is left to leave the picture."""
    ends = np.array([run.plan.start, anchor(run)]) @ direction
    low, high = float(ends.min()), float(ends.max())
    room = 2 * max(high - low, reach(run, direction))
    places = [ends]
    for other in runs:
        path = path_in(run.problem, other, telling_steps(other.steps))
        if path is not None:
            along = path @ direction
            stays = other.trace.cost[-1] <= other.trace.cost[0] and np.abs(along - low).max() < 2 * room
            places.append(along if stays else along[:1].clip(low - room, high + room))
    everywhere = np.concatenate(places)
    return float(everywhere.min()), float(everywhere.max())


def weight_span(run: Run, parameter: int) -> Span:
    """Both walls of the parabola, with the start on one of them."""
    direction = np.eye(run.trace.size)[parameter]
    centre = float(anchor(run)[parameter])
    half = max(reach(run, direction), 1.2 * abs(float(run.plan.start[parameter]) - centre))
    return centre - half, centre + half


def cost_along(run: Run, step: int, parameter: int, values: Floats) -> tuple[Floats, float]:
    """The cost as one parameter moves from this step's, and its slope there, over all training rows."""
    problem, here = run.problem, run.trace.parameters[step]
    points = np.tile(here, (len(values) + 1, 1))
    points[1:, parameter] = values
    costs = problem.sketch.cost(points)
    with np.errstate(over="ignore", invalid="ignore"):
        estimate = float(problem.sketch.gradient(here)[parameter])
        slope = estimate if run.plan.batch_size else float(run.trace.gradient[step, parameter])
        if problem.sketch is problem.objective:
            return costs[1:], slope
        # A curve from a sample of the rows is moved and tilted to touch the true point and tangent.
        return costs[1:] + run.trace.cost[step] - costs[0] + (slope - estimate) * (
            values - here[parameter]
        ), slope


@dataclass(frozen=True, eq=False)
class Plane:
    """Two directions through the optimum."""

    origin: Floats
    basis: Floats  # one direction a line
    names: tuple[str, str]

    @classmethod
    def of(cls, run: Run, display: Display) -> "Plane":
        problem, size = run.problem, run.trace.size
        if display.principal and len(problem.axes) > 1:
            basis = problem.axes[[0, -1]]
            basis = basis * np.sign(basis[[0, 1], np.abs(basis).argmax(1)])[:, None]  # a steady sign
            scaled = "" if run.scale == "none" else f" ({_(COORDINATES[run.scale])})"
            return cls(
                anchor(run), basis, (_("steepest direction") + scaled, _("flattest direction") + scaled)
            )
        first, second = plane_parameters(display, size)
        names = axis_name(problem, first), axis_name(problem, second)
        return cls(anchor(run), np.eye(size)[[first, second]], names)

    def project(self, parameters: Floats) -> Floats:
        return parameters @ self.basis.T

    def lift(self, places: Floats, beside: Floats | None = None) -> Floats:
        """The parameters at these places, with all other directions as in `beside` or at the origin."""
        base = self.origin if beside is None else beside
        return base + (places - self.project(base)) @ self.basis

    def spans(self, run: Run, runs: tuple[Run, ...]) -> tuple[Span, Span]:
        spans = []
        for direction in self.basis:
            low, high = visited(run, runs, direction)
            centre, far = float(self.origin @ direction), reach(run, direction)
            if run.problem.task.model.convex:
                margin = max(0.3 * (high - low), 0.3 * far)
                spans.append((low - margin, high + margin))
            else:
                spans.append((min(low - 0.1 * far, centre - far), max(high + 0.1 * far, centre + far)))
        return spans[0], spans[1]


def plane_parameters(display: Display, size: int) -> tuple[int, int]:
    first, second = (place % size for place in display.plane)
    return (first, second) if first != second else (0, size - 1)


def typed_start(problem: Problem, parameters: Floats) -> tuple[float, ...]:
    """A dragged start in the data's units, with no more digits than it needs."""
    values = problem.scaling.to_data(parameters)
    for digits in range(3, 18):
        start = tuple(rounded(value, digits) for value in values)
        error = problem.scaling.from_data(np.array(start)) - parameters
        if np.abs(problem.sketch.x @ error).max() <= 1e-3 * np.abs(problem.sketch.x @ parameters).max():
            break
    return start


def start_through(problem: Problem, parameters: Floats, grabbed: Floats, row: Floats, y: float) -> Floats:
    """The parameters that take the curve from one row to y at another, and move it least over the data.

    So a line that is held at its middle shifts, and one that is held at an end turns.
    """
    old, new = (problem.scaling.apply(problem.design.expand(x))[0] for x in (grabbed, row))
    if problem.task.model.classifies:
        y = float(np.clip(y, 0.02, 0.98))
        y = np.log(y / (1 - y))
    elif not problem.task.model.convex:
        y = old @ parameters  # a wave keeps its height, and follows sideways
    direction = problem.axes.T @ (problem.axes @ new / problem.curvatures * problem.curvatures[-1])
    pace = direction @ new
    return parameters + direction * (y - new @ parameters) / pace if pace > 1e-200 else parameters
