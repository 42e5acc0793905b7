"""What a view shows. Places are in the data's coordinates, with x and y last. Sizes are in pixels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from gdviz.core.arrays import Floats

# A role of the theme, such as "ink", "best", "run2" or "class0"; or two colours and the second's share.
Colour = str | tuple["Colour", "Colour", float]
Stops = tuple[tuple[Colour, float], ...]  # the colours of an image's values, each with its alpha
Shape = Literal["circle", "cross", "star", "square", "triangle", "diamond", "plus", "wedge"]
SMALL = 11
NORMAL = 13
# In pen widths. With the colours, they keep runs apart for colour-blind users and in print.
DASHES = ((), (4, 2.5), (0.5, 2.2), (6, 2.5, 0.5, 2.5), (9, 3), (2, 2.5), (5, 2.2, *(0.5, 2.2) * 2), (2, 5))
DOTTED = (0.2, 2.2)  # for the best fit
TEST_DASHES = (1.5, 2.2)
# Where a label may stand from what it names, rightwards and downwards, the likeliest first.
SIDES = ((1, -1), (-1, -1), (1, 1), (-1, 1), (0, -1), (1, 0), (-1, 0), (0, 1))


@dataclass(frozen=True, eq=False)
class Mark:
    name: str  # what it stands for, such as "tangent"; users never see it
    # Those that give an answer away start with "best", "future" or "limit".


@dataclass(frozen=True, eq=False)
class Line(Mark):
    """A line through points. Labels keep off it, unless it is faint."""

    points: Floats
    colour: Colour
    width: float = 1.5
    alpha: float = 1.0
    dashes: tuple[float, ...] = ()


@dataclass(frozen=True, eq=False)
class Segments(Mark):
    starts: Floats
    ends: Floats
    colour: Colour
    width: float = 1.0
    alpha: float = 1.0
    flat: bool = False  # at their ends, which is several times quicker to paint


@dataclass(frozen=True, eq=False)
class Arrow(Mark):
    start: Floats
    end: Floats
    colour: Colour
    width: float = 1.8
    gap: float = 0.0  # it stops short by this, to leave a dot at its end in sight


@dataclass(frozen=True, eq=False)
class Dots(Mark):
    """Dots of one style. With neither fill nor rim, they only keep labels away."""

    points: Floats
    fill: Colour | None
    radius: float
    rim: Colour | None = None
    alpha: float = 1.0
    rim_width: float = 1.5
    shape: Shape = "circle"
    clipped: bool = True  # with False, one on the edge of the plot is whole
    kept: bool = False  # one that is outside the plot has a marker at the edge


@dataclass(frozen=True, eq=False)
class Polygons(Mark):
    corners: Floats  # (polygons, corners, 2), the furthest back first
    fills: Sequence[Colour]
    alpha: float = 1.0
    rim: Colour | None = None
    rim_width: float = 0.8


@dataclass(frozen=True, eq=False)
class Region(Mark):
    rings: Sequence[Floats]  # filled by the even-odd rule
    fill: Colour


@dataclass(frozen=True, eq=False)
class Image(Mark):
    values: Floats  # (up, across), from the bottom. 0 is the first stop, 1 the second, and so on
    stops: Stops
    corners: Floats  # two opposite ones
    smooth: bool = False


@dataclass(frozen=True, eq=False)
class Tiles(Mark):
    """Many small images in frames."""

    values: Floats  # (tiles, up, across), each as an image's
    stops: Sequence[Stops]  # as many for each
    corners: Floats  # (tiles, 2, 2)
    rim: Colour
    smooth: bool = True


@dataclass(frozen=True, eq=False)
class Label(Mark):
    """Text that stands beside one of its anchors, where it covers the least."""

    text: str
    anchors: Floats
    colour: Colour
    size: int = SMALL
    sides: Sequence[tuple[int, int]] = SIDES


@dataclass(frozen=True, eq=False)
class Inscription(Mark):
    """Text at an exact place, for a view that lays out its own. It shrinks if it is wider than its room."""

    text: str
    at: Floats
    colour: Colour
    size: int
    room: float
    align: float = 0.5  # the share of the text that lies left of `at`
    backed: bool = False  # it hides the lines behind it
    shorter: Sequence[str] | None = None  # to try in place of shrinking; the last is cut off


@dataclass(frozen=True, eq=False)
class Caption(Mark):
    """Text that stands in the emptiest corner, at the top left, or above the plot."""

    text: str
    colour: Colour
    size: int = SMALL
    top_left: bool = False
    shorter: Sequence[str] = ()  # for a plot that is too narrow
    above: bool = False  # in the line that `Axes.headed` keeps free


@dataclass(frozen=True, eq=False)
class Tags(Mark):
    """Names exactly at their points, in the margins too. One that is wider than `room` loses its middle."""

    texts: Sequence[str]
    points: Floats
    colour: Colour
    room: float
    size: int = SMALL
    align: float = 0.5  # the share of a tag that lies left of its point
    swatches: Sequence[tuple[Colour, Shape]] = ()  # one before each text
    framed: int | None = None
    upright: bool = False


@dataclass(frozen=True, eq=False)
class Prompt(Mark):
    text: str  # in the middle of an empty plot


def run_line(name: str, points: Floats, number: int, width: float = 2.6, alpha: float = 1.0) -> Line:
    """Return a line in that run's colour and dashes. Pinned runs are thinner."""
    if number:
        width = 1.7 if alpha == 1 else 1.0
    return Line(name, points, f"run{number}", width, alpha, DASHES[number])


def run_dot(point: Floats, number: int, radius: float = 6.2) -> Dots:
    return Dots("now", point, f"run{number}", 4.2 if number else radius, "card", clipped=False, kept=True)


def hop_arrows(steps: list[int], points: Floats, gap: float = 0.0) -> Iterator[Arrow]:
    """Join only steps that follow each other, so that each arrow is one real update."""
    for (step, start), (following, end) in pairwise(zip(steps, points, strict=True)):
        if following == step + 1:
            yield Arrow("hop", start, end, ("card", "accent", 0.8), 1.0, gap)


def star(point: Floats) -> Dots:
    return Dots("best", point, "best", 9, "card", rim_width=0.8, shape="star", clipped=False, kept=True)


def crosses(points: Floats) -> Dots:
    return Dots("log", points, None, 3.2, "class1", rim_width=1.6, shape="cross")
