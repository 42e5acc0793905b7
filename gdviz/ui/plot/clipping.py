"""Lines in pixels, cut to the plot. Qt is slow to dash or widen one that reaches far out."""

from itertools import pairwise

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.views.viewport import Viewport, cut_to_box

_GRAIN = 2.5  # pixels; a line needs no more than one point in each such square


def clipped(viewport: Viewport, starts: Floats, ends: Floats) -> tuple[Floats, Floats]:
    if np.all(viewport.inside(np.concatenate([starts, ends]), 4)):
        return starts, ends
    return cut_to_box(starts, ends, viewport.area[0] - 4, viewport.area[1] + 4)


def visible_pieces(viewport: Viewport, points: Floats) -> list[Floats]:
    if len(points) < 2:
        return []
    if len(points) > 12:
        cells = np.floor(points / _GRAIN)
        points = points[np.concatenate([[True], (cells[1:-1] != cells[:-2]).any(1), [True]])]
    if np.all(viewport.inside(points, 4)):
        return [points]
    starts, ends = clipped(viewport, points[:-1], points[1:])
    breaks = np.flatnonzero(np.abs(starts[1:] - ends[:-1]).max(1) > 1e-3) + 1
    pieces = pairwise([0, *breaks, len(ends)] if len(ends) else [])
    return [np.concatenate([starts[first : first + 1], ends[first:last]]) for first, last in pieces]
