"""How a cost curves at one point, and where Newton's step from there lands."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.objectives.newton import hessian_by_differences
from gdviz.objectives.objective import Objective

# A trough curves up, but is flat one way; a ridge is a trough upside down.
Kind = Literal["bowl", "dome", "saddle", "trough", "ridge", "flat"]
_FLAT = 1e-8  # of the steepest curvature, with each parameter in its own units
_MOST_ROWS = 5_000  # the shape is measured many times, and a sample shows it as well
_WIDE_NUDGE = 1e-4  # of a parameter's size: ten times that over which a function's Hessian is measured
_AGREEING = 3  # times larger or smaller that a true curvature may come out over the wider nudge
_ROUNDING = 1e-9  # of the slope over a parameter's size, which the narrower nudge takes for curvature


@dataclass(frozen=True, eq=False)
class LocalShape:
    """The quadratic that matches the cost at one point, over all parameters."""

    kind: Kind
    hessian: Floats
    steepest: float  # the highest upward curvature
    newton: (
        Floats | None
    )  # the point at which the quadratic is level; None where a flat direction leaves it open
    estimated: bool = False  # from a sample of the rows


@np.errstate(all="ignore")
def local_shape(objective: Objective, point: Floats) -> LocalShape | None:
    """Return the shape here, or None at a corner, at the edge of the domain, or beyond a float's range."""
    bowl = objective.reference.curvature
    if bowl is not None and bowl.exact and bowl.steepest > 0:
        newton = point - (bowl.axes @ objective.gradient(point) / bowl.values) @ bowl.axes
        return LocalShape("bowl", bowl.axes.T * bowl.values @ bowl.axes, bowl.steepest, newton)
    surface = objective.sketch(_MOST_ROWS)
    gradient = surface.gradient(point)
    hessian = surface.hessian(point)
    errors = np.zeros_like(hessian)
    if not objective.rows:  # with no sum over rows to smooth it, one corner or flat spot is the whole shape
        hessian, errors = _confirmed(objective, point, hessian)
    if not np.isfinite([*hessian.ravel(), *gradient, surface.cost(point)]).all():
        return None
    # Scaling keeps the signs of the curvatures, and keeps a parameter in small units from passing for flat.
    units = np.sqrt(np.maximum(np.abs(np.diag(hessian)), _FLAT * np.abs(hessian).max(1)))
    units[units == 0] = 1
    scaled = hessian / units / units[:, None]
    values, axes = np.linalg.eigh(scaled)
    doubts = (errors / units / units[:, None] @ np.abs(axes) * np.abs(axes)).sum(0)
    is_curved = np.abs(values) > _FLAT * np.abs(values).max() + 2 * doubts
    signs = np.where(is_curved, np.sign(values), 0)
    landing = point - np.linalg.solve(scaled, gradient / units) / units if is_curved.all() else None
    steepest = float(np.linalg.eigvalsh(hessian)[-1])
    return LocalShape(_kind(signs), hessian, steepest, landing, surface is not objective)


def _confirmed(function: Objective, point: Floats, hessian: Floats) -> tuple[Floats, Floats]:
    """Return the Hessian, and how far each entry may be off.

    A true curvature is the same over a wider nudge. At a corner it shrinks, and that of x⁴ at 0 grows.
    """
    sizes = np.abs(point) + 1e-2
    wider = hessian_by_differences(function.gradient, point, _WIDE_NUDGE * sizes)
    near = np.abs(hessian).max(1)
    wide = np.abs(wider).max(1)
    rounding = _ROUNDING * np.abs(function.gradient(point)) / sizes
    grows = wide > _AGREEING * near + rounding
    if not (near <= _AGREEING * wide + rounding).all() or (function.reference.cornered and grows.any()):
        return np.full_like(hessian, np.nan), hessian
    is_flat = grows | (near <= rounding)
    counts = np.outer(~is_flat, ~is_flat)
    return np.where(counts, hessian, 0), np.where(counts, np.abs(wider - hessian), 0)


def _kind(signs: Floats) -> Kind:
    if signs.max() > 0 > signs.min():
        return "saddle"
    if signs.max() > 0:
        return "bowl" if signs.all() else "trough"
    if signs.min() < 0:
        return "dome" if signs.all() else "ridge"
    return "flat"
