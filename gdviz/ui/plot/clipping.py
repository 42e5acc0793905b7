"""Lines in pixels, cut to the plot. Qt is slow to dash or widen one that reaches far out."""

from itertools import pairwise

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.views.viewport import Viewport

_GRAIN = 2.5  # pixels; a line needs no more than one point in each such square


def clipped(viewport: Viewport, starts: Floats, ends: Floats) -> tuple[Floats, Floats]:
    moves = ends - starts
    with np.errstate(divide="ignore", invalid="ignore"):
        one = (viewport.area[0] - 4 - starts) / moves
        two = (viewport.area[1] + 4 - starts) / moves
        enter = np.minimum(one, two).max(1, keepdims=True).clip(0, None)
        leave = np.maximum(one, two).min(1, keepdims=True).clip(None, 1)
        seen = (enter <= leave)[:, 0]
        return (starts + enter * moves)[seen], (starts + leave * moves)[seen]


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
