"""The best parameters of a model with one layer, by methods that owe nothing to gradient descent.

Each method takes a cost in whitened coordinates, where the inputs are independent and of like size.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np

from gdviz.core.arrays import Flags, Floats
from gdviz.core.catalog.costs import Cost
from gdviz.core.catalog.losses import ElementwiseLoss
from gdviz.core.catalog.outputs import Output
from gdviz.formulas.tree import parse
from gdviz.objectives.cost import NO_PENALTY, NumpyCost
from gdviz.objectives.models.layers import Layers
from gdviz.objectives.newton import local_minimum, newton_on
from gdviz.objectives.problem import DenseProblem
from gdviz.objectives.reference.reference import TINY

_MOST_PARAMETERS = 300  # of softmax; with more, Newton's method needs too much memory
_MOST_WORK = 5e8  # multiplications of softmax's search for an escape, which is the dearest part
_SURE_MARGIN = 8.0  # the z at which the right class has a probability of 0.9997
_LEAST_GAIN = 1e-6  # of a margin along an escape; less is rounding
_DEPENDENT = 1e-9  # the share of the largest singular value that is only rounding
_LEAST_SURE = 1.5  # times the smallest margin, up to which losing rows are given up together
_ROUNDED = ElementwiseLoss(parse("soft_abs(z - y, delta)"), convex=True)
_SHARPEST = 1e-11  # of the mean error: the width over which a corner is still rounded at the end
_ROUGH = 1e-3  # of the cost, times the share of the first width that is left: enough for a passing optimum
_WAVE_ROWS = 500  # on which the frequencies are tried
_FASTEST_WAVE = 60.0  # radians over one standard deviation of the feature
_WAVE_CANDIDATES = 6
_SLOW_WAVE_BONUS = 1e-3  # the share of the cost that one unit of a parameter adds, when starts are ranked
_TIE = 1e-9  # costs that differ by less than this share are equal but for rounding


@dataclass(frozen=True, eq=False)
class Escape:
    """A direction along which some rows gain for ever and no row loses, so that the cost has no bottom."""

    direction: Floats
    ruled_out: Flags  # (rows, classes): the row's probability of that class goes to 0


@dataclass(frozen=True, eq=False)
class Solution:
    """The optimum in whitened coordinates, as a flat matrix of the shape (inputs, contrasts)."""

    parameters: Floats
    method: str
    hessian: Floats
    escape: Escape | None = None

    def flattest(self, convert: Callable[[Floats], Floats], idle: Floats) -> float:
        """Return the lowest curvature here, in the coordinates that `convert` takes parameters to."""
        curvatures, directions = np.linalg.eigh(self.hessian)
        radii = convert((directions / np.sqrt(np.maximum(curvatures, 1e-100))).T)
        radii = radii - radii @ idle @ idle.T
        return max(float(np.linalg.norm(radii, 2)) ** -2, TINY)


@dataclass(frozen=True, eq=False)
class Subspace:
    """The same cost over combinations of some directions, which are the columns of `directions`."""

    surface: NumpyCost
    directions: Floats

    def cost(self, parameters: Floats) -> Floats:
        return self.surface.cost(parameters @ self.directions.T)

    def gradient(self, parameters: Floats) -> Floats:
        return self.surface.gradient(self.directions @ parameters) @ self.directions

    def hessian(self, parameters: Floats) -> Floats:
        return self.directions.T @ self.surface.hessian(self.directions @ parameters) @ self.directions


_solutions: WeakKeyDictionary[DenseProblem, Solution | None] = WeakKeyDictionary()  # one for all scalings


def kron(by_input: Floats, by_output: Floats) -> Floats:
    """Return the Kronecker product, whose rows are in the parameters' flat order."""
    return np.asarray(np.kron(by_input, by_output), float)


def contrasts(outputs: int) -> Floats:
    """Return orthonormal columns for the ways in which the outputs can move to change a prediction.

    What is added to all classes alike changes no probability, so under softmax each column sums to zero.
    """
    if outputs == 1:
        return np.ones((1, 1))
    return np.asarray(np.linalg.qr(np.eye(outputs) - 1 / outputs)[0][:, :-1])


def is_solvable(problem: DenseProblem) -> bool:
    """Tell whether the optimum can be found within about a second."""
    layers = problem.layers
    if layers.is_wide and problem.output.classifies:
        return False
    if layers.is_linear and problem.output.classifies and not problem.loss.convex:
        return solution_of(problem) is not None
    work = problem.design.rows * layers.sizes[-1] * layers.size * max(layers.size, 100)
    is_small = layers.size <= _MOST_PARAMETERS and work <= _MOST_WORK
    return layers.is_one_unit or (layers.is_linear and is_small)


def along(rows: NumpyCost, directions: Floats) -> NumpyCost:
    """Return one layer's cost over combinations of its inputs, given as the columns of `directions`."""
    fewer = Layers((directions.shape[1], len(rows.y) if rows.y.ndim == 2 else 1), None, bias=False)
    penalty = rows.penalty @ directions if len(rows.penalty) else NO_PENALTY
    return replace(rows, forward=fewer, x=directions.T @ rows.x, penalty=penalty)


def solution_of(problem: DenseProblem) -> Solution | None:
    """Return the optimum over the whitening's seen directions, or None for a loss that no method suits."""
    if problem not in _solutions:
        whitened = problem.training_cost(problem.model_under(problem.whitening.scaling))
        _solutions[problem] = _solve(along(whitened, problem.whitening.seen), problem.output, problem.cost)
    return _solutions[problem]


def _solve(rows: NumpyCost, output: Output, cost: Cost) -> Solution | None:
    if not len(rows.x):
        return Solution(np.zeros(0), "newton" if output.classifies else "formula", np.zeros((0, 0)))
    if not rows.loss.convex and output.classifies:  # where descent leads far out, there is no valley to find
        floor = local_minimum(rows, np.zeros(len(rows.x)))
        return None if floor is None else Solution(floor, "search", rows.hessian(floor))
    if not rows.loss.convex:
        return _best_wave(rows) if output.period else None
    if output.classifies:
        return _classifier(rows)
    parameters = _least_squares(rows)
    if rows.loss.squared:
        return Solution(parameters, "formula", rows.hessian(parameters))
    if cost.has_corner or cost.uses_delta:
        return _robust(rows, parameters, huber=cost.uses_delta)
    parameters = newton_on(rows, parameters, most_steps=200)
    return Solution(parameters, "newton", rows.hessian(parameters))


def _penalty_matrix(rows: NumpyCost) -> Floats:
    return rows.penalty.reshape(-1, len(rows.x))


def _least_squares(rows: NumpyCost) -> Floats:
    root = np.sqrt(rows.weight)
    x = np.vstack([root * rows.x.T, _penalty_matrix(rows)])
    return np.linalg.lstsq(x, np.append(root * rows.y, np.zeros(len(rows.penalty))))[0]


def _classifier(rows: NumpyCost) -> Solution:
    """Run Newton's method over the contrasts, and see whether it ran away along an escape."""
    # A single output is the lead of class 1 over class 0, whose own z stays at 0.
    has_one_output = rows.y.ndim == 1
    is_own = np.column_stack([rows.y == 0, rows.y == 1]) if has_one_output else rows.y.T == 1
    basis = contrasts(1 if has_one_output else len(rows.y))
    by_class = np.array([[0.0], [1.0]]) if has_one_output else basis
    surface = Subspace(rows, kron(np.eye(len(rows.x)), basis))
    parameters = newton_on(
        surface, np.zeros(len(rows.x) * basis.shape[1]), most_steps=50 if has_one_output else 80
    )
    hessian = surface.hessian(parameters)

    row, rival = np.nonzero(~is_own)
    leads = by_class[is_own.argmax(1)[row]] - by_class[rival]
    margins = (rows.x.T[row, :, None] * leads[:, None]).reshape(len(row), -1)
    found = _escape(margins, kron(_penalty_matrix(rows), np.eye(basis.shape[1])), parameters)
    if found is None:
        return Solution(parameters, "newton", hessian)
    direction, is_apart = found
    ruled_out = np.zeros_like(is_own)
    ruled_out[row, rival] = is_apart
    return Solution(parameters, "newton", hessian, Escape(direction, ruled_out))


def _escape(margins: Floats, penalty: Floats, parameters: Floats) -> tuple[Floats, Flags] | None:
    """Return a direction in which some margins grow for ever, and which ones do.

    `margins @ parameters` is how far each row's own class leads each other class. Newton's method has run far
    along any escape. It is the part of the parameters that changes nothing for the margins still in doubt.
    """
    reached = margins @ parameters
    apart = reached > _SURE_MARGIN
    while apart.any():
        others = np.vstack([margins[~apart], penalty, np.zeros_like(parameters)])
        _left, lengths, axes = np.linalg.svd(np.linalg.qr(others, mode="r"))
        free = axes[np.count_nonzero(lengths > _DEPENDENT * max(lengths[0], 1)) :]
        direction = free.T @ (free @ parameters)
        gains = margins @ direction
        if (gains[apart] > _LEAST_GAIN).all():
            return direction, apart
        # A row that is merely far from a boundary can pass for one that escapes, and bend the direction
        # against true ones. So the least sure of those that lose go first.
        losing = apart & (gains < -_LEAST_GAIN)
        if losing.any():
            apart &= ~(losing & (reached < _LEAST_SURE * reached[losing].min()))
        else:
            apart &= gains > _LEAST_GAIN
    return None


def _robust(rows: NumpyCost, parameters: Floats, *, huber: bool) -> Solution:
    """Follow the optimum of a rounded |error| as its corner sharpens. For Huber, finish on the real loss."""
    size = float(np.abs(rows.outputs(parameters) - rows.y).mean())
    rounded = replace(rows, loss=_ROUNDED, weight=rows.weight * (rows.delta if huber else 1))
    sharpest = max(_SHARPEST * size, 1e-15 * np.abs(rows.y).max(), rows.delta / 4 if huber else 1e-150)
    width = max(size, sharpest)
    while True:
        rounded = replace(rounded, delta=width)
        sharper = newton_on(rounded, parameters, tolerance=_ROUGH * width / max(size, width))
        if width <= sharpest:
            break
        # Near the end the optimum moves in proportion to the width, so the next one can be foreseen.
        foreseen = sharper + (sharper - parameters) / 10
        width = max(width / 10, sharpest)
        costs = replace(rounded, delta=width).cost(np.array([sharper, foreseen]))
        parameters = foreseen if costs[1] < costs[0] else sharper
    if not huber:
        return Solution(sharper, "newton", rounded.hessian(sharper))
    parameters = newton_on(rows, sharper)
    return Solution(parameters, "newton", rows.hessian(parameters))


def _best_wave(rows: NumpyCost) -> Solution:
    """Find a wave's deepest valley: try frequencies up to what the rows resolve, and refine the best."""
    sample = rows.sample(_WAVE_ROWS)
    size = len(rows.x)
    fastest = min(0.8 * rows.rows, _FASTEST_WAVE)
    if size == 1:
        starts = np.linspace(-fastest, fastest, 1201)[:, None]
    elif size == 2 and np.ptp(rows.x[1]) == 0:  # a frequency and a phase
        grid = np.meshgrid(np.arange(0, fastest + 0.25, 0.25), np.linspace(-np.pi, np.pi, 12, endpoint=False))
        starts = np.stack(grid, -1).reshape(-1, 2)
    else:
        generator = np.random.default_rng(0)
        starts = generator.normal(size=(3000, size)) * generator.uniform(0, 5, (3000, 1))
    # A slight lean to small parameters picks the slowest of waves that evenly spaced rows cannot tell apart.
    costs = sample.cost(starts) * (1 + _SLOW_WAVE_BONUS * np.abs(starts).sum(1))
    ends = newton_on(sample, starts[np.argsort(costs)[:_WAVE_CANDIDATES]], most_steps=25)
    costs = rows.cost(ends)
    tied = ends[costs <= costs.min() * (1 + _TIE) + 1e-20]
    parameters = newton_on(rows, tied[np.abs(tied).sum(1).argmin()])
    return Solution(parameters, "search", rows.hessian(parameters))
