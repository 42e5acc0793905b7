"""The best parameters, by methods that owe nothing to gradient descent.

Each takes a cost in whitened coordinates, where its columns are independent and of like size.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from gdviz.core.arrays import Flags, Floats
from gdviz.core.costs import Cost
from gdviz.core.models import Loss, Model
from gdviz.formulas.parsing import parse
from gdviz.landscapes.linear.row_cost import RowCost
from gdviz.landscapes.newton import newton

_SURE_MARGIN = 8.0  # XW + b at which the right class has a probability of 0.9997


@dataclass(frozen=True, eq=False)
class Escape:
    """A direction along which some rows gain for ever and no row loses, so that the cost has no bottom."""

    direction: Floats
    rows: Flags


@dataclass(frozen=True, eq=False)
class Solution:
    parameters: Floats
    method: str
    hessian: Floats
    escape: Escape | None = None

    def flattest(self, convert: Callable[[Floats], Floats], idle: Floats) -> float:
        """The lowest curvature here, in the coordinates that `convert` takes lines of parameters to."""
        curvatures, directions = np.linalg.eigh(self.hessian)
        radii = convert((directions / np.sqrt(np.maximum(curvatures, 1e-100))).T)
        radii = radii - radii @ idle @ idle.T
        return max(float(np.linalg.norm(radii, 2)) ** -2, 1e-300)


def solve(rows: RowCost, model: Model, cost: Cost) -> Solution | None:
    if not rows.x.shape[1]:
        return Solution(np.zeros(0), "formula", np.zeros((0, 0)))
    if not rows.loss.convex:
        return _search(rows) if model.period else None
    if model.classifies:
        return _logistic(rows)
    parameters = _least_squares(rows)
    if rows.loss.squared:
        return Solution(parameters, "formula", rows.hessian(parameters))
    if cost.has_corner or cost.uses_delta:
        return _robust(rows, parameters, huber=cost.uses_delta)
    parameters = newton(rows, parameters, most=200)
    return Solution(parameters, "newton", rows.hessian(parameters))


def _least_squares(rows: RowCost) -> Floats:
    root = np.sqrt(rows.weight)
    x = np.vstack([root * rows.x, rows.penalty])
    return np.linalg.lstsq(x, np.append(root * rows.y, np.zeros(len(rows.penalty))))[0]


def _logistic(rows: RowCost) -> Solution:
    parameters = newton(rows, np.zeros(rows.x.shape[1]), most=50)
    escape = find_escape((2 * rows.y - 1)[:, None] * rows.x, rows.penalty, parameters)
    return Solution(parameters, "newton", rows.hessian(parameters), escape)


def find_escape(margins: Floats, penalty: Floats, parameters: Floats) -> Escape | None:
    """`margins @ parameters` is how far each row is on its right side.

    Newton's method has run far along any escape. It is the part of the parameters that changes nothing for
    the rows that are still in doubt.
    """
    reached = margins @ parameters
    apart = reached > _SURE_MARGIN
    while apart.any():
        others = np.vstack([margins[~apart], penalty, np.zeros_like(parameters)])
        _left, lengths, axes = np.linalg.svd(np.linalg.qr(others, mode="r"))
        free = axes[np.count_nonzero(lengths > 1e-9 * max(lengths[0], 1)) :]
        direction = free.T @ (free @ parameters)
        gains = margins @ direction
        if (gains[apart] > 1e-6).all():
            return Escape(direction, apart)
        # A row that is merely far from a boundary can pass for one that escapes, and bend the direction
        # against true ones. So the least sure of those that lose go first.
        losing = apart & (gains < -1e-6)
        if losing.any():
            apart &= ~(losing & (reached < 1.5 * reached[losing].min()))
        else:
            apart &= gains > 1e-6
    return None


_ROUNDED = Loss(parse("soft_abs(z - y, delta)"), convex=True)


def _robust(rows: RowCost, parameters: Floats, *, huber: bool) -> Solution:
    """Follow the optimum of a rounded |error| as its corner sharpens; for Huber, finish on the real loss."""
    size = float(np.abs(rows.x @ parameters - rows.y).mean())
    rounded = replace(rows, loss=_ROUNDED, weight=rows.weight * (rows.delta if huber else 1))
    sharpest = max(1e-11 * size, 1e-15 * np.abs(rows.y).max(), rows.delta / 4 if huber else 1e-150)
    width = max(size, sharpest)
    while True:
        rounded = replace(rounded, delta=width)
        sharper = newton(rounded, parameters, min(1e-3, 1e-3 * width / max(size, width)))
        if width <= sharpest:
            break
        # Near the end the optimum moves in proportion to the width, so the next one can be foreseen.
        foreseen = sharper + (sharper - parameters) / 10
        width = max(width / 10, sharpest)
        costs = replace(rounded, delta=width).cost(np.array([sharper, foreseen]))
        parameters = foreseen if costs[1] < costs[0] else sharper
    if not huber:
        return Solution(sharper, "newton", rounded.hessian(sharper))
    parameters = newton(rows, sharper)
    return Solution(parameters, "newton", rows.hessian(parameters))


def _search(rows: RowCost) -> Solution:
    """A wave has many valleys: try frequencies up to what the rows can resolve, and refine the best."""
    sample = rows.sample(500)
    size = rows.x.shape[1]
    fastest = min(0.8 * len(rows.y), 60.0)
    if size == 1:
        starts = np.linspace(-fastest, fastest, 1201)[:, None]
    elif size == 2 and np.ptp(rows.x[:, 1]) == 0:
        grid = np.meshgrid(np.arange(0, fastest + 0.25, 0.25), np.linspace(-np.pi, np.pi, 12, endpoint=False))
        starts = np.stack(grid, -1).reshape(-1, 2)
    else:
        generator = np.random.default_rng(0)
        starts = generator.normal(size=(3000, size)) * generator.uniform(0, 5, (3000, 1))
    # A slight lean to small parameters picks the slowest of waves that evenly spaced rows cannot tell apart.
    costs = sample.cost(starts) * (1 + 1e-3 * np.abs(starts).sum(1))
    ends = np.array([newton(sample, start, most=25) for start in starts[np.argsort(costs)[:6]]])
    costs = rows.cost(ends)
    tied = ends[costs <= costs.min() * (1 + 1e-9) + 1e-20]
    parameters = newton(rows, tied[np.abs(tied).sum(1).argmin()])
    return Solution(parameters, "search", rows.hessian(parameters))
