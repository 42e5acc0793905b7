"""Lines of equal cost over a plane."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np
from contourpy import contour_generator

from gdviz.core.arrays import Floats
from gdviz.objectives.objective import Objective
from gdviz.objectives.reference.curvature import Curvature
from gdviz.training.framing import has_steep_walls
from gdviz.training.slices import Plane, Span

LEVELS = 14
MAP_ROWS = 400  # a map takes thousands of costs, so it is drawn from a sample of this many rows
_SHARES = np.arange(1, LEVELS) / LEVELS
_CIRCLE = np.stack([np.cos(angles := np.linspace(0, 2 * np.pi, 73)), np.sin(angles)], 1)
_GRID_WORK = 2e7  # multiplications
_LONGEST = 300  # a valley's length over its width, beyond which it looks straight


@dataclass(frozen=True, eq=False)
class Contours:
    bands: list[list[Floats]]  # from the lowest up; each is rings of places, filled by the even-odd rule
    lines: list[Floats]


def fixed_side(objective: Objective) -> int:
    """Return the number of points along each side of a grid of a network's costs, which take long."""
    return int(np.clip(np.sqrt(_GRID_WORK / (objective.size * min(objective.rows, MAP_ROWS))), 15, 40))


def contours(objective: Objective, plane: Plane, spans: tuple[Span, Span]) -> Contours:
    if objective.size == 2 and not (objective.rows or objective.reference.convex):
        return _of_two_variables(objective, tuple(plane.basis.flat), spans)
    return _traced(objective, plane, spans)


@lru_cache(maxsize=4)  # they stay the same while the start is dragged
def _of_two_variables(objective: Objective, basis: tuple[float, ...], spans: tuple[Span, Span]) -> Contours:
    return _traced(objective, Plane(np.zeros(2), np.reshape(basis, (2, 2)), ("", "")), spans)


def _traced(objective: Objective, plane: Plane, spans: tuple[Span, Span]) -> Contours:
    low = np.array(spans)[:, 0]
    size = np.ptp(spans, axis=1)
    curvature = None if plane.is_fixed else objective.reference.curvature
    corners = low + size * [[0, 0], [0, 1], [1, 0], [1, 1]]
    if curvature and curvature.exact and (exact := _ellipses(curvature, plane, corners, size)) is not None:
        return exact
    if plane.is_fixed:
        side = fixed_side(objective)
        places = low + size * np.stack(np.meshgrid(*[np.linspace(0, 1, side)] * 2), -1)
    elif curvature and objective.reference.convex:
        places = _rings(objective, curvature, plane, corners, size)
    else:
        counts = (90, 50) if objective.rows or objective.size > 2 else (170, 110)
        places = low + size * np.stack(np.meshgrid(*(np.linspace(0, 1, count) for count in counts)), -1)
    sketch = objective.sketch(MAP_ROWS)
    costs = sketch.cost(plane.lift(places))
    defined = np.isfinite(costs)
    if not defined.any():
        return Contours([], [])
    costs = np.where(defined, costs, costs[defined].min())
    # The root of a bowl is a cone, which straight lines between grid points follow exactly.
    heights = np.sqrt(costs - costs.min())
    if objective.reference.convex:
        top = min(float(sketch.cost(plane.lift(corners)).max()), 1e300) - costs.min()
        levels = np.sqrt(max(top, 0)) * _SHARES**1.9
    elif has_steep_walls(objective):
        # Even steps, but closer where steep walls would otherwise take them all from the valley.
        by_area = np.quantile(heights[heights > 0], _SHARES**1.5) if heights.any() else 0 * _SHARES
        levels = np.unique(np.minimum(by_area, heights.max() * _SHARES))
    else:
        levels = heights.max() * np.sqrt(_SHARES)
    if not 0 < levels[0] < heights.max():
        return Contours([], [])
    blanked = np.ma.masked_array(heights, ~defined)
    tracer = contour_generator(places[..., 0], places[..., 1], blanked, fill_type="OuterOffset")
    edges = [-1.0, *levels, np.inf]
    bands = [
        [ring for points, ends in zip(*band, strict=True) for ring in np.split(points, ends[1:-1])]
        for band in tracer.multi_filled(edges)
    ]
    return Contours(bands, [np.asarray(line) for level in tracer.multi_lines(levels) for line in level])


def _roots(curvature: Curvature, plane: Plane, size: Floats) -> Floats:
    """Return the square root of the bowl's curvature within the plane, in units of the picture's sides."""
    return np.sqrt(curvature.values)[:, None] * curvature.axes @ plane.basis.T * size


def _ellipses(curvature: Curvature, plane: Plane, corners: Floats, size: Floats) -> Contours | None:
    """Return a bowl's exact contours, or None for a valley so long that their ends are far out of sight."""
    roots = _roots(curvature, plane, size)
    _left, lengths, axes = np.linalg.svd(roots, full_matrices=False)
    if len(lengths) < 2 or not lengths[0] < _LONGEST * lengths[1]:
        return None
    centre = plane.project(plane.origin)
    highest = np.linalg.norm((corners - centre) / size @ axes.T * lengths, axis=1).max()
    rings = centre + np.multiply.outer(highest * _SHARES**1.9, _CIRCLE / lengths @ axes * size)
    edges = [*rings, corners[[0, 1, 3, 2]] + 5 * size * [[-1, -1], [-1, 1], [1, 1], [1, -1]]]
    return Contours([[edges[0]], *map(list, pairwise(edges))], list(rings))


def _rings(objective: Objective, curvature: Curvature, plane: Plane, corners: Floats, size: Floats) -> Floats:
    """Return a grid of ellipses in the valley's shape. A square grid would miss a narrow valley's floor."""
    roots = _roots(curvature, plane, size)
    if not curvature.exact:
        values, axes = np.linalg.eigh(plane.basis @ objective.sketch().hessian(plane.origin) @ plane.basis.T)
        if values[0] > 1e-9 * values[1] > 0:
            roots = np.sqrt(values)[:, None] * axes.T * size
    _left, lengths, axes = np.linalg.svd(np.vstack([roots, np.zeros((1, 2))]), full_matrices=False)
    stretch = lengths[0] / max(lengths[1], lengths[0] / _LONGEST) if lengths[0] > 0 else 1.0
    shape = axes * [[1], [stretch]] * size
    centre = plane.project(plane.origin)
    outermost = np.linalg.norm((corners - centre) / size @ axes.T / [1, stretch], axis=1).max()
    radii = 1.05 * outermost * np.linspace(0, 1, 6 if curvature.exact else 26) ** 2
    return centre + np.multiply.outer(radii, _CIRCLE) @ shape
