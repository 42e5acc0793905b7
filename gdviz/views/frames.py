"""Small plots inside one view, each with its own axes."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from gdviz.core.arrays import Floats
from gdviz.views.graph.text import number, width_of
from gdviz.views.marks import SMALL, Inscription, Line, Tags
from gdviz.views.view import Marks
from gdviz.views.viewport import Pixel, Viewport, xy

LINE = 16  # pixels for a line of text
MARGIN = 50  # pixels left of a frame, for its ticks and the name of its axis
Ticks = Mapping[str, float]  # the place of each text


def round_ticks(low: float, high: float) -> Ticks:
    """Return up to three round values in this range."""
    steps = 10 ** np.floor(np.log10(high - low)) * np.array([0.2, 0.5, 1, 2, 5])
    step = next(step for step in steps if high // step - np.ceil(low / step) < 3)
    values = step * np.arange(np.ceil(low / step), high // step + 1) + 0.0
    return {number(value, 6): value for value in values.tolist()}


@dataclass(frozen=True)
class Frame:
    """A plot inside a view. Its values grow rightwards and upwards."""

    viewport: Viewport
    corner: Pixel  # the bottom left one
    size: Floats
    ranges: Floats = field(default_factory=lambda: xy([0, 1], [0, 1]))  # the lowest values, and the highest

    def at(self, across: ArrayLike, up: ArrayLike, shift: tuple[float, float] = (0, 0)) -> Floats:
        """Return the view's coordinates of these values, shifted by some pixels."""
        shares = (xy(across, up) - self.ranges[0]) / np.ptp(self.ranges, axis=0)
        return self.viewport.values(self.corner + shares * self.size * [1, -1] + shift)

    def axes(self, across: str, up: str, across_ticks: Ticks, up_ticks: Ticks) -> Marks:
        (left, bottom), (right, top) = self.ranges.tolist()
        x, y = self.ranges.mean(0).tolist()
        width, height = self.size.tolist()
        yield Line("axis", self.at([left, left, right], [top, bottom, bottom]), "border", 1)
        below = self.at(list(across_ticks.values()), bottom, (0, 10))
        yield Tags("ticks", list(across_ticks), below, "muted", MARGIN)
        beside = self.at(left, list(up_ticks.values()), (-4, 0))
        yield Tags("ticks", list(up_ticks), beside, "muted", np.inf, align=1)
        yield Tags("axis", [across], self.at([x], bottom, (0, 25)), "muted", width + 24)
        shift = -14 - max((width_of(text, SMALL) for text in up_ticks), default=0)
        yield Tags("axis", [up], self.at(left, [y], (shift, 0)), "muted", height + 3 * LINE, upright=True)

    def heading(self, name: str, text: str, line: int = 0, colour: str = "ink") -> Inscription:
        """Write above the frame, that many lines further up."""
        place = self.at(self.ranges[:, 0].mean(), self.ranges[1, 1], (0, -(line + 0.6) * LINE))
        return Inscription(name, text, place, colour, 12, self.size[0] + 6)
