"""Where the Network view has its units, lines and buttons, in pixels."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gdviz.core.arrays import Floats, Ints
from gdviz.objectives.models.layers import Layers
from gdviz.views.viewport import Pixel, Viewport, xy

BUTTON = 8  # half its side
LINE = 18  # of text
_PITCH = 22  # from one unit to the next, at least
_MOST_SHOWN = 12  # units of a column; the lines of more could not be told apart
_LARGEST = 54  # a unit's side
_ONE_LINE = 108  # a column's width, from which its buttons stand beside its title
_NEAR = 4  # to a line, to point at it


class Button(NamedTuple):
    centre: Pixel
    layer: int | None  # the hidden one whose width it changes; None for the number of layers
    change: int


@dataclass(frozen=True, eq=False)
class UnitColumn:
    x: float
    size: int
    shown: range
    side: float
    heights: Floats  # of the middles of those shown

    @property
    def is_folded(self) -> bool:
        return len(self.shown) < self.size

    @cached_property
    def corners(self) -> Floats:
        """These are the bottom left and top right of each unit."""
        return xy(self.x, self.heights)[:, None] + self.side / 2 * np.array([[-1, 1], [1, -1]])


class WeightLines(NamedTuple):
    starts: Floats
    ends: Floats
    parameters: Ints


@dataclass(frozen=True)
class NetworkLayout:
    layers: Layers
    viewport: Viewport
    page: int  # of each column that is too long to show whole

    @cached_property
    def _name_room(self) -> float:
        """This is the room for names beside the inputs, and beside the outputs."""
        return float(np.clip(self.viewport.size[0] / len(self.layers.sizes) - 45, 22, 60))

    @cached_property
    def pitch(self) -> float:
        """This is the distance from one column to the next."""
        return float((self.viewport.size[0] - 2 * self._name_room) / (len(self.layers.sizes) - 0.6))

    @property
    def title_height(self) -> float:
        return float(self.viewport.area[0, 1]) + LINE / 2 + 1

    @property
    def key_height(self) -> float:
        return float(self.viewport.area[1, 1]) - LINE / 2

    @property
    def fold_height(self) -> float:
        return self.key_height - LINE

    @property
    def is_tight(self) -> bool:
        return self.pitch < _ONE_LINE

    @cached_property
    def columns(self) -> list[UnitColumn]:
        sizes = self.layers.sizes
        top = self.title_height + LINE / 2 + 2
        if self.is_tight and self.viewport.live:  # the buttons stand under the titles
            top += LINE
        room = self.key_height - LINE / 2 - 2 - top
        most = int(np.clip(room // _PITCH, 2, _MOST_SHOWN))
        widest = min(_LARGEST, 0.5 * self.pitch)
        inset = self._name_room + widest / 2
        across = np.linspace(self.viewport.area[0, 0] + inset, self.viewport.area[1, 0] - inset, len(sizes))
        columns = []
        for x, size in zip(across.tolist(), sizes, strict=True):
            count = size if size <= most else most - 1
            height = room if size <= most else room - LINE
            first = self.page % -(-size // count) * count
            shown = range(first, min(first + count, size))
            pitch = min(height / count, 1.6 * _LARGEST)
            heights = top + height / 2 + pitch * (np.arange(len(shown)) - (len(shown) - 1) / 2)
            columns.append(UnitColumn(x, size, shown, max(2.0, min(widest, 0.88 * pitch)), heights))
        return columns

    @cached_property
    def lines(self) -> WeightLines:
        """There is a line for each weight between units that are shown."""
        parts = []
        for layer, (left, right) in zip(self.layers.slices, pairwise(self.columns), strict=True):
            sources, units = np.indices((len(left.shown), len(right.shown))).reshape(2, -1)
            starts = xy(left.x + left.side / 2, left.heights[sources])
            ends = xy(right.x - right.side / 2, right.heights[units])
            parameters = layer.start + (left.shown[0] + sources) * right.size + right.shown[0] + units
            parts.append((starts, ends, parameters))
        return WeightLines(*map(np.concatenate, zip(*parts, strict=True)))

    @cached_property
    def buttons(self) -> list[Button]:
        """These are the buttons that add and remove units and layers. Only the screen has them."""
        if not self.viewport.live:
            return []
        pairs: list[tuple[Pixel, int | None]] = [
            (xy(self.viewport.area[0, 0] + 2 * BUTTON + 3, self.key_height), None)
        ]
        beside = xy(0, LINE) if self.is_tight else xy(28, 0)
        for layer, column in enumerate(self.columns[1:-1]):
            pairs.append((xy(column.x, self.title_height) + beside, layer))
        return [
            Button(middle + xy(change * (BUTTON + 1.5), 0), layer, change)
            for middle, layer in pairs
            for change in (-1, 1)
        ]

    @property
    def key_left(self) -> float:
        """The key's words begin here, to the right of the buttons that add and remove a layer."""
        edges = [button.centre[0] + BUTTON + 3 for button in self.buttons if button.layer is None]
        return float(max(edges, default=self.viewport.area[0, 0]))

    # What is under the pointer

    def button_at(self, pixel: Pixel) -> Button | None:
        return next((each for each in self.buttons if np.abs(each.centre - pixel).max() <= BUTTON + 1), None)

    def unit_at(self, pixel: Pixel) -> tuple[int, int] | None:
        for number, column in enumerate(self.columns):
            distances = np.abs(xy(column.x, column.heights) - pixel).max(1)
            if distances.min() <= column.side / 2 + 1:
                return number, column.shown[int(distances.argmin())]
        return None

    def is_on_fold(self, pixel: Pixel) -> bool:
        return abs(pixel[1] - self.fold_height) <= LINE / 2 and any(
            column.is_folded and abs(pixel[0] - column.x) <= 40 for column in self.columns
        )

    def line_at(self, pixel: Pixel) -> int | None:
        """Return the index of the line under the pointer."""
        starts, ends, _parameters = self.lines
        along = ends - starts
        shares = ((pixel - starts) * along).sum(1) / np.maximum((along * along).sum(1), 1e-9)
        distances = np.hypot(*(starts + shares.clip(0, 1)[:, None] * along - pixel).T)
        return int(distances.argmin()) if distances.min() <= _NEAR else None
