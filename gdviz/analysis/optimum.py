"""The best parameters, by methods that owe nothing to gradient descent.

Each takes an objective in whitened coordinates, where its columns are independent and of like size.
"""

from dataclasses import dataclass, replace

import numpy as np

from gdviz.analysis.objective import Objective
from gdviz.core.arrays import Flags, Floats
from gdviz.core.costs import ABSOLUTE, HUBER, LOG, SQUARED, Loss
from gdviz.core.i18n import N_
from gdviz.core.models import IDENTITY

METHODS = {
    "formula": N_("the least-squares formula"),
    "newton": N_("Newton's method"),
    "search": N_("a search from many starts"),
}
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

    @property
    def attained(self) -> bool:
        """False where the cost falls for ever."""
        return self.escape is None


def solve(objective: Objective) -> Solution:
    if not objective.x.shape[1]:
        return Solution(np.zeros(0), "formula", np.zeros((0, 0)))
    if objective.link is not IDENTITY:
        return _search(objective)
    if objective.loss is LOG:
        return _logistic(objective)
    squares = _least_squares(objective)
    if objective.loss is SQUARED:
        return Solution(squares, "formula", objective.hessian(squares))
    return _robust(objective, squares)


def _least_squares(objective: Objective) -> Floats:
    root = np.sqrt(objective.weight)
    x = np.vstack([root * objective.x, objective.penalty])
    return np.linalg.lstsq(x, np.append(root * objective.y, np.zeros(len(objective.penalty))))[0]


def newton(objective: Objective, start: Floats, tolerance: float = 1e-15, most: int = 60) -> Floats:
    """Damped Newton steps, until one promises to lower the cost by less than that share."""
    parameters, cost = start, objective.cost(start)
    shares = 0.25 ** np.arange(24)
    for _iteration in range(most):
        gradient = objective.gradient(parameters)
        bends, axes = np.linalg.eigh(objective.hessian(parameters))
        bends = np.abs(bends)  # downhill on a crest too
        if not bends.max() > 0:
            break
        step = axes @ (axes.T @ gradient / np.maximum(bends, 1e-15 * bends.max()))
        if gradient @ step <= tolerance * cost:
            # So near the bottom the cost is too flat to judge a step, but the step is still right.
            last = parameters - step
            return last if objective.cost(last) <= cost * (1 + 1e-12) else parameters
        for share in shares:
            trial = objective.cost(parameters - share * step)
            if trial < cost:
                parameters, cost = parameters - share * step, trial
                break
        else:
            break
    return parameters


def _logistic(objective: Objective) -> Solution:
    parameters = newton(objective, np.zeros(objective.x.shape[1]), most=50)
    return Solution(parameters, "newton", objective.hessian(parameters), _escape(objective, parameters))


def _escape(objective: Objective, parameters: Floats) -> Escape | None:
    """Newton's method has run far along any escape. It is the part of the parameters that changes nothing
    for the rows that are still in doubt."""
    sides = 2 * objective.y - 1
    apart = sides * (objective.x @ parameters) > _SURE_MARGIN
    while apart.any():
        others = np.vstack([objective.x[~apart], objective.penalty, np.zeros_like(parameters)])
        _left, lengths, axes = np.linalg.svd(np.linalg.qr(others, mode="r"))
        free = axes[np.count_nonzero(lengths > 1e-9 * max(lengths[0], 1)) :]
        direction = free.T @ (free @ parameters)
        gains = sides * (objective.x @ direction)
        if (gains[apart] > 1e-6).all():
            return Escape(direction, apart)
        apart &= gains > 1e-6
    return None


# |error|, with its corner rounded over a width of about delta.
_ROUNDED = Loss(
    value=lambda xp, output, y, delta: np.hypot(output - y, delta),
    slope=lambda output, y, delta: (output - y) / np.hypot(output - y, delta),
    bend=lambda output, y, delta: (delta / np.hypot(output - y, delta)) ** 2 / np.hypot(output - y, delta),
    most_bend=None,
    heading="",
)


def _robust(objective: Objective, parameters: Floats) -> Solution:
    """Follow the optimum of a rounded |error| as its corner sharpens; for Huber, finish on the real loss."""
    size = float(np.abs(objective.x @ parameters - objective.y).mean())
    huber = objective.loss is HUBER
    rounded = replace(objective, loss=_ROUNDED, weight=objective.weight * (objective.delta if huber else 1))
    sharpest = max(1e-11 * size, 1e-15 * np.abs(objective.y).max(), objective.delta / 4 if huber else 1e-150)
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
    if objective.loss is ABSOLUTE:
        return Solution(sharper, "newton", rounded.hessian(sharper))
    parameters = newton(objective, sharper)
    return Solution(parameters, "newton", objective.hessian(parameters))


def _search(objective: Objective) -> Solution:
    """A wave has many valleys: try frequencies up to what the rows can resolve, and refine the best."""
    sample = objective.sample(500)
    size = objective.x.shape[1]
    fastest = min(0.8 * len(objective.y), 60.0)
    if size == 1:
        starts = np.linspace(-fastest, fastest, 1201)[:, None]
    elif size == 2 and np.ptp(objective.x[:, 1]) == 0:
        grid = np.meshgrid(np.arange(0, fastest + 0.25, 0.25), np.linspace(-np.pi, np.pi, 12, endpoint=False))
        starts = np.stack(grid, -1).reshape(-1, 2)
    else:
        generator = np.random.default_rng(0)
        starts = generator.normal(size=(3000, size)) * generator.uniform(0, 5, (3000, 1))
    # A slight lean to small parameters picks the slowest of waves that evenly spaced rows cannot tell apart.
    costs = sample.cost(starts) * (1 + 1e-3 * np.abs(starts).sum(1))
    ends = np.array([newton(sample, start, most=25) for start in starts[np.argsort(costs)[:6]]])
    costs = objective.cost(ends)
    tied = ends[costs <= costs.min() * (1 + 1e-9) + 1e-20]
    parameters = newton(objective, tied[np.abs(tied).sum(1).argmin()])
    return Solution(parameters, "search", objective.hessian(parameters))
