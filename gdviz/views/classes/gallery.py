"""Small pictures in a grid, each with a caption: a model's weights, or rows whose features are pixels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.data.pixels import Size
from gdviz.views.marks import Colour, Stops, Tags, Tiles
from gdviz.views.view import Marks
from gdviz.views.viewport import Viewport, xy

_CAPTION = 16  # pixels under each picture
_GAP = 5  # pixels between two pictures
_LARGEST = 110  # a picture's longer side, in pixels
_INK: Stops = (("card", 1.0), ("ink", 1.0))


@dataclass(frozen=True)
class Gallery:
    """A band across a view, between two heights in pixels, that holds pictures of one size."""

    viewport: Viewport
    top: float
    bottom: float
    picture: Size
    least: float  # the width that a picture and its caption need, in pixels

    @property
    def _shape(self) -> Floats:
        """These are a picture's width and height, as shares of the longer."""
        return np.array(self.picture) / max(self.picture)

    @property
    def capacity(self) -> int:
        lines = (self.bottom - self.top) // ((self.least - _GAP) * self._shape[1] + _CAPTION)
        return int(max(self.viewport.size[0] // self.least, 1) * max(lines, 1))

    def marks(
        self, name: str, values: Floats, stops: Stops, captions: Sequence[str], colour: Colour, slots: int
    ) -> Marks:
        """Draw pictures, from values of the shape (pictures, pixels), at the size at which `slots` would fit.

        So they keep their size and places while their number changes.
        """
        count = len(values)
        if not count:
            return
        room = xy(self.viewport.size[0], self.bottom - self.top)
        slots = min(slots, self.capacity)
        columns = np.arange(1, min(slots, max(room[0] // self.least, 1)) + 1)
        grids = xy(columns, np.ceil(slots / columns))
        sides = ((room / grids - [_GAP, _CAPTION]) / self._shape).min(1).clip(1, _LARGEST)
        grid = grids[sides.argmax()]
        size = sides.max() * self._shape
        cell = np.maximum(size + xy(_GAP, _CAPTION), [self.least, 0])
        down, across = np.divmod(np.arange(count), grid[0])
        left = self.viewport.area[0, 0] + (room[0] - grid[0] * cell[0]) / 2
        tops = xy(left, self.top) + xy(across + 0.5, down) * cell  # the middle of each picture's top edge
        corners = self.viewport.values(tops[:, None] + size * [[-0.5, 0], [0.5, 1]])
        pictures = values.reshape(count, *self.picture[::-1])[:, ::-1]
        yield Tiles(name, pictures, [stops] * count, corners, "border", smooth=False)
        yield Tags(name, captions, self.viewport.values(tops + xy(0, size[1] + 7)), colour, cell[0] - 2)

    def rows(self, x: Floats, captions: Sequence[str], colour: Colour) -> Marks:
        """Draw rows of features, with the lowest value among them blank and the highest in ink."""
        shades = (x - x.min()) / (np.ptp(x) or 1.0) if len(x) else x
        return self.marks("rows", shades, _INK, captions, colour, self.capacity)
