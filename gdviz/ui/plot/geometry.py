"""Between values and pixels."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike
from PySide6.QtCore import QRectF

from gdviz.core.arrays import Floats
from gdviz.ui.plot.axes import Axes

Pixel = Floats  # x and y, from the top left
# Fixed, so that a longer tick label never moves the plot.
_LEFT, _TOP, _RIGHT, _BOTTOM = 62, 6, 16, 40
_FAR = 1e9
_GRAIN = 2.5  # pixels; a line needs no more than one point in each such square


@dataclass(frozen=True)
class Geometry:
    axes: Axes
    width: float
    height: float

    @classmethod
    def of(cls, axes: Axes, width: float, height: float) -> "Geometry":
        geometry = cls(axes, width, height)
        if not axes.equal:
            return geometry
        sizes = geometry.area.width(), geometry.area.height()
        unit = max(axes.x.span / sizes[0], axes.y.span / sizes[1])
        x, y = (
            axis.between((axis.low + axis.high - unit * size) / 2, (axis.low + axis.high + unit * size) / 2)
            for axis, size in zip((axes.x, axes.y), sizes, strict=True)
        )
        return cls(replace(axes, x=x, y=y), width, height)

    @cached_property
    def area(self) -> QRectF:
        if not self.axes.drawn:
            return QRectF(8, 0, max(self.width - 16, 10), max(self.height - 8, 10))
        return QRectF(
            _LEFT, _TOP, max(self.width - _LEFT - _RIGHT, 10), max(self.height - _TOP - _BOTTOM, 10)
        )

    @cached_property
    def _scales(self) -> tuple[Floats, Floats, Floats]:
        """The position at the bottom left, pixels a unit, and the pixel at the bottom left."""
        area, x, y = self.area, self.axes.x, self.axes.y
        scales = [area.width() / x.span, -area.height() / y.span]
        return np.array([x.low, y.low]), np.array(scales), np.array([area.left(), area.bottom()])

    @np.errstate(over="ignore", invalid="ignore")
    def pixels(self, x: ArrayLike, y: ArrayLike) -> Floats:
        """With x and y along the last dimension. What lies very far out is brought in, and NaN stays."""
        across, up = self.axes.x.place(x), self.axes.y.place(y)
        points = np.empty((*(across.shape if across.ndim > up.ndim else up.shape), 2))
        points[..., 0], points[..., 1] = across, up
        low, scales, origin = self._scales
        points = (points - low) * scales + origin
        if np.vdot(points, points) <= _FAR**2:
            return points
        points = points.clip(-1e300, 1e300)
        return points / np.maximum(np.abs(points).max(-1, keepdims=True) / _FAR, 1)

    def values(self, pixel: Pixel) -> Floats:
        area, axes = self.area, self.axes
        x = axes.x.value(axes.x.low + (pixel[0] - area.left()) / area.width() * axes.x.span)
        return np.array(
            [x, axes.y.value(axes.y.low + (area.bottom() - pixel[1]) / area.height() * axes.y.span)]
        )

    def tidy_values(self, pixel: Pixel) -> Floats:
        """With no more digits than a pixel can tell apart."""
        size = np.abs(self.values(pixel + 1) - self.values(pixel))
        digits = np.ceil(-np.log10(np.maximum(size, 1e-300))).astype(int)
        return np.array(
            [round(float(value), int(count)) for value, count in zip(self.values(pixel), digits, strict=True)]
        )

    def holds(self, pixel: Pixel, slack: float = 0.0) -> bool:
        return self.area.adjusted(-slack, -slack, slack, slack).contains(float(pixel[0]), float(pixel[1]))

    def inside(self, pixels: Floats, slack: float = 1.0) -> np.ndarray:
        low, high = self.corners(slack)
        return np.asarray(((pixels >= low) & (pixels <= high)).all(-1))

    @cached_property
    def _corners(self) -> Floats:
        area = self.area
        return np.array([[area.left(), area.top()], [area.right(), area.bottom()]])

    def corners(self, slack: float = 0.0) -> tuple[Floats, Floats]:
        return self._corners[0] - slack, self._corners[1] + slack

    def clipped(self, starts: Floats, ends: Floats) -> tuple[Floats, Floats, np.ndarray]:
        """The parts of segments that are in the plot, and which segments have one."""
        low, high = self.corners(4)
        moves = ends - starts
        with np.errstate(divide="ignore", invalid="ignore"):
            one, two = (low - starts) / moves, (high - starts) / moves
            enter, leave = (
                np.minimum(one, two).max(1).clip(0, None),
                np.maximum(one, two).min(1).clip(None, 1),
            )
            seen = enter <= leave
        starts, moves = starts[seen], moves[seen]
        return starts + enter[seen, None] * moves, starts + leave[seen, None] * moves, seen

    def visible_pieces(self, points: Floats) -> list[Floats]:
        """A line through these pixels, cut to the plot and without points that fall on the one before."""
        if len(points) < 2:
            return []
        if len(points) > 12:
            cells = np.floor(points / _GRAIN)
            points = points[np.concatenate([[True], (cells[1:-1] != cells[:-2]).any(1), [True]])]
        if self.inside(points, 4).all():
            return [points]
        starts, ends, seen = self.clipped(points[:-1], points[1:])
        if not seen.any():
            return []
        breaks = np.flatnonzero(np.abs(starts[1:] - ends[:-1]).max(1) > 1e-3) + 1
        return [
            np.concatenate([starts[first : first + 1], ends[first:last]])
            for first, last in pairwise([0, *breaks, len(ends)])
        ]
