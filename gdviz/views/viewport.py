"""The visible ranges on a plot of some size, and the way between values and pixels."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from gdviz.core.arrays import Floats
from gdviz.views.axes import Axes

Pixel = Floats  # x and y, from the top left
_FAR = 1e9  # pixels; Qt cannot paint what lies much further out
_KEY_LINE = 16.0


def xy(x: ArrayLike, y: ArrayLike) -> Floats:
    """Return points, with x and y along the last dimension."""
    points = np.empty((*np.broadcast(x, y).shape, 2))
    points[..., 0] = x
    points[..., 1] = y
    return points


def boxes(corner: Floats, opposite: Floats) -> Floats:
    """Return the four corners of each box, as (boxes, 4, 2)."""
    takes_opposite = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], bool)
    return np.where(takes_opposite, opposite.reshape(-1, 1, 2), corner.reshape(-1, 1, 2))


def interpolated(grid: Floats, places: Floats) -> Floats:
    """Read a grid of the shape (up, across) bilinearly. Places are x and y, counted in its cells."""
    low = np.minimum(places.astype(np.int64), np.array(grid.shape[::-1]) - 2)
    across, up = np.moveaxis(low, -1, 0)
    right, above = np.moveaxis(places - low, -1, 0)
    bottom = grid[up, across] * (1 - right) + grid[up, across + 1] * right
    top = grid[up + 1, across] * (1 - right) + grid[up + 1, across + 1] * right
    return np.asarray(bottom * (1 - above) + top * above)


def cut_to_box(starts: Floats, ends: Floats, low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """Return the parts of these segments that lie inside the box, by Liang–Barsky clipping."""
    moves = ends - starts
    with np.errstate(divide="ignore", invalid="ignore"):
        one = (low - starts) / moves
        two = (high - starts) / moves
        enter = np.minimum(one, two).max(1, keepdims=True).clip(0, None)
        leave = np.maximum(one, two).min(1, keepdims=True).clip(None, 1)
        seen = (enter <= leave)[:, 0]
        return (starts + enter * moves)[seen], (starts + leave * moves)[seen]


@dataclass(frozen=True)
class Viewport:
    axes: Axes
    width: float
    height: float
    live: bool = False  # on the screen, which shows handles and hints

    @classmethod
    def of(cls, axes: Axes, width: float, height: float, live: bool = False) -> "Viewport":
        """Return a viewport whose ranges are widened, if their units have to be equal."""
        viewport = cls(axes, width, height, live)
        if not axes.equal:
            return viewport
        halves = viewport.size * max([axes.x.span, axes.y.span] / viewport.size) / 2
        x, y = (
            axis.between(axis.low + axis.span / 2 - half, axis.low + axis.span / 2 + half)
            for axis, half in zip((axes.x, axes.y), halves.tolist(), strict=True)
        )
        return replace(viewport, axes=replace(axes, x=x, y=y))

    @cached_property
    def area(self) -> Floats:
        """These are the top left and bottom right pixels. Margins are fixed, so ticks never move them."""
        before, after = np.array([[62.0, 6], [16, 40]] if self.axes.drawn else [[8.0, 0], [8, 8]])
        if self.axes.key:
            before[1] += self.key_cells[0][-1, 1] + _KEY_LINE
        if self.axes.headed:
            before[1] += _KEY_LINE
        return np.array([before, np.maximum([self.width, self.height] - after, before + 10)])

    @cached_property
    def key_cells(self) -> tuple[Floats, Floats]:
        """These are the top left pixel of each name in the key, and their one size."""
        names = self.axes.key
        wanted = 34 + 6.5 * max((len(name.encode()) + len(name)) / 2 for name in names)  # Hangul is wide
        left = 58 if len(names) * wanted < self.width - 66 else 8
        room = max(self.width - left - 8, 1)
        most_lines = min(1 + len(names) // 5, 4)
        across = max(int(room // wanted), -(-len(names) // most_lines))
        size = np.array([min(wanted, room / across), _KEY_LINE])
        down, columns = np.divmod(np.arange(len(names)), across)
        return xy(columns, down) * size + [left, 1], size

    def key_entry(self, pixel: Pixel) -> int | None:
        if not self.axes.key:
            return None
        corners, size = self.key_cells
        under = np.flatnonzero(((corners <= pixel) & (pixel < corners + size)).all(1))
        return int(under[0]) if len(under) else None

    @cached_property
    def size(self) -> Floats:
        return self.area[1] - self.area[0]

    @cached_property
    def ranges(self) -> Floats:
        """These are the lowest visible values, and the highest."""
        return xy(*(axis.value([axis.low, axis.high]) for axis in (self.axes.x, self.axes.y)))

    @cached_property
    def _scales(self) -> tuple[Floats, Floats]:
        """These are the position at the top left, and the pixels for one unit."""
        return xy(self.axes.x.low, self.axes.y.high), self.size / [self.axes.x.span, -self.axes.y.span]

    @property
    def scales(self) -> Floats:
        """These are the pixels for one unit, rightwards and downwards."""
        return self._scales[1]

    @np.errstate(over="ignore", invalid="ignore")
    def pixels(self, points: Floats) -> Floats:
        """Convert values to pixels. What lies very far out is brought in, and NaN stays."""
        pixels = points.astype(float)
        for index, axis in enumerate((self.axes.x, self.axes.y)):
            if axis.scale != "linear":
                pixels[..., index] = axis.place(points[..., index])
        origin, scales = self._scales
        pixels -= origin
        pixels *= scales
        pixels += self.area[0]
        if np.vdot(pixels, pixels) <= _FAR**2:
            return pixels
        pixels = pixels.clip(-1e300, 1e300)
        return pixels / np.maximum(np.abs(pixels).max(-1, keepdims=True) / _FAR, 1)

    def values(self, pixels: Floats) -> Floats:
        origin, scales = self._scales
        positions = origin + (pixels - self.area[0]) / scales
        return xy(self.axes.x.value(positions[..., 0]), self.axes.y.value(positions[..., 1]))

    def tidy_values(self, pixel: Pixel) -> Floats:
        """Return the values at a pixel, with no more digits than a pixel can tell apart."""
        values = self.values(pixel)
        digits = np.ceil(-np.log10(np.maximum(np.abs(self.values(pixel + 1) - values), 1e-300)))
        return np.array(list(map(round, values.tolist(), digits.astype(int).tolist())))

    def inside(self, pixels: Floats, slack: float = 0.0) -> np.ndarray | bool:
        if pixels.ndim == 1:  # most are, and NumPy is slow on so few numbers
            (left, top), (right, bottom) = self.area.tolist()
            x, y = pixels.tolist()
            return bool(left - slack <= x <= right + slack and top - slack <= y <= bottom + slack)
        return ((pixels >= self.area[0] - slack) & (pixels <= self.area[1] + slack)).all(-1)

    def distance(self, points: Floats, pixel: Pixel) -> Floats:
        return np.hypot(*(self.pixels(points) - pixel).T)

    def horizontal(self, y: float) -> Floats:
        return xy(self.ranges[:, 0], y)

    def vertical(self, x: float) -> Floats:
        return xy(x, self.ranges[:, 1])
