"""What a view is, and how one is drawn."""

import textwrap
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from gdviz.state.scene import Scene
from gdviz.state.session import Session
from gdviz.ui.plot.axes import Axes, Axis
from gdviz.ui.plot.canvas import Canvas
from gdviz.ui.plot.geometry import Geometry, Pixel
from gdviz.ui.plot.lettering import NORMAL, text_width

Drag = Callable[[Session, Pixel], None]  # called with each new place of the pointer
GRAB_RADIUS = 10


@dataclass(frozen=True)
class Switch:
    """A field of `Display` that is on or off."""

    label: str
    field: str


@dataclass(frozen=True)
class Pick:
    """A choice among changes to `Display`."""

    label: str  # of the current one
    choices: Sequence[tuple[str, Mapping[str, Any]]]


class View:
    """Holds no state: all that it draws comes from the scene."""

    def axes(self, scene: Scene) -> Axes:
        raise NotImplementedError

    def backdrop(self, canvas: Canvas, scene: Scene) -> None:
        """What is the same at every step. The screen keeps it while `backdrop_key` stays equal."""

    def backdrop_key(self, scene: Scene) -> Hashable:
        return scene.results, scene.display, scene.check

    def foreground(self, canvas: Canvas, scene: Scene) -> None:
        """What moves, and all labels."""

    def note(self, scene: Scene) -> str:
        """Beside the title, in pictures too."""
        return ""

    def hint(self, scene: Scene) -> str:
        return ""

    def options(self, scene: Scene) -> Sequence[Switch | Pick]:
        return ()

    def grab(self, geometry: Geometry, scene: Scene, pixel: Pixel) -> Drag | None:
        """What a drag from here would do. With None, it pans."""
        return None

    def click(self, geometry: Geometry, session: Session, pixel: Pixel) -> None:
        """A press and release without movement."""

    def right_click(self, geometry: Geometry, session: Session, pixel: Pixel) -> bool:
        """With False, the view's menu opens."""
        return False

    follows_pointer = False  # it draws something under a resting pointer


@dataclass
class Message(View):
    """Stands in for a view that has nothing to draw, and says what to do."""

    text: str

    def axes(self, scene: Scene) -> Axes:
        return Axes(Axis("", 0, 1), Axis("", 0, 1), drawn=False)

    def foreground(self, canvas: Canvas, scene: Scene) -> None:
        write_centred(canvas, self.text)


def write_centred(canvas: Canvas, text: str) -> None:
    letter = text_width(text, NORMAL) / max(len(text), 1) or 1
    lines = textwrap.wrap(text, max(8, int(0.85 * min(canvas.area.width(), 440) / letter)), max_lines=8)
    middle = canvas.area.center()
    for row, line in enumerate(lines):
        y = middle.y() + 19 * (row - len(lines) / 2)
        canvas.letters.write(line, middle.x(), y, canvas.theme.muted, NORMAL, align=0.5)


def draw_backdrop(canvas: Canvas, view: View, scene: Scene) -> None:
    _clipped(canvas, view.backdrop, scene)


def draw_foreground(canvas: Canvas, view: View, scene: Scene) -> None:
    _clipped(canvas, view.foreground, scene)


def _clipped(canvas: Canvas, draw: Callable[[Canvas, Scene], None], scene: Scene) -> None:
    canvas.painter.save()
    try:
        canvas.painter.setClipRect(canvas.area)
        draw(canvas, scene)
    finally:
        canvas.painter.restore()
