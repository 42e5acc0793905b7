"""One or several views as a whole picture, with titles, the step and a legend."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QImage, QPainter

from gdviz.core.display import VIEWS
from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.explain.summary import readout
from gdviz.state.scene import Scene
from gdviz.ui.answers import visible
from gdviz.ui.plot.canvas import Canvas, colour, pen
from gdviz.ui.plot.frame import draw_frame
from gdviz.ui.plot.lettering import Lettering, elided, text_width
from gdviz.ui.theme import LIGHT, Theme
from gdviz.views import view_for
from gdviz.views.axes import Axes
from gdviz.views.marks import DASHES, NORMAL, SMALL
from gdviz.views.view import View
from gdviz.views.viewport import Viewport

SMALLEST = 64
LARGEST = 8_192
_CELL = (560, 315)  # a view's size on the screen. A larger picture magnifies that, text and lines too.
_TITLE = 30
_FOOTER = 22
_PAD = 8


def parse_size(text: str) -> tuple[int, int]:
    parts = text.lower().replace("×", "x").split("x")
    if len(parts) != 2 or not all(
        p.strip().isdecimal() and len(p) < 9 and SMALLEST <= int(p) <= LARGEST for p in parts
    ):
        message = _("The size must be like 1920x1080, with each side from {least} to {most} pixels.")
        raise InputError(message.format(least=SMALLEST, most=f"{LARGEST:,}"))
    return int(parts[0]), int(parts[1])


@dataclass(frozen=True, eq=False)
class Figure:
    scene: Scene
    names: tuple[str, ...]
    size: tuple[int, int] = (1920, 1080)
    theme: Theme = LIGHT
    ranges: Mapping[str, Axes] = field(default_factory=dict)  # as on the screen
    views: dict[str, View] = field(default_factory=dict)  # kept with their caches from frame to frame

    def at(self, step: int) -> "Figure":
        return replace(self, scene=replace(self.scene, step=min(step, self.scene.last_step), lit_row=None))

    def image(self) -> QImage:
        picture = QImage(*self.size, QImage.Format.Format_RGB32)
        with QPainter(picture) as painter:
            self.draw(painter)
        return picture

    def draw(self, painter: QPainter, *, outlined: bool = False) -> None:
        columns = 1 if len(self.names) == 1 or self.size[0] < 0.8 * self.size[1] else 2
        rows = -(-len(self.names) // columns)
        zoom = min(
            self.size[0] / columns / (_CELL[0] * (0.85 if columns > 1 else 1)), self.size[1] / rows / _CELL[1]
        )
        width = self.size[0] / zoom
        height = self.size[1] / zoom
        painter.fillRect(QRectF(0, 0, *self.size), colour(self.theme.card))
        painter.scale(zoom, zoom)
        letters = Lettering(painter, QRectF(0, 0, width, height), self.theme.card, outlined)
        bottom = self._draw_footer(painter, letters, width, height)
        cell = (width - 2 * _PAD) / columns, bottom / rows
        for place, name in enumerate(self.names):
            painter.save()
            painter.translate(_PAD + place % columns * cell[0], place // columns * cell[1])
            self._draw_view(painter, letters, name, *cell)
            painter.restore()

    def _draw_view(
        self, painter: QPainter, letters: Lettering, name: str, width: float, height: float
    ) -> None:
        scene = self.scene
        theme = self.theme
        view = self.views[name] = view_for(name, scene, self.views.get(name))
        letters.write(_(VIEWS[name]), 6, 17, theme.ink, NORMAL, bold=True)
        letters.write(elided(view.note(scene), SMALL, width - 150), width - 16, 17, theme.muted, align=1)
        painter.translate(0, _TITLE)
        axes = view.axes(scene)
        if name in self.ranges and self.ranges[name].is_like(axes):
            axes = self.ranges[name]
        viewport = Viewport.of(axes, width, height - _TITLE)
        canvas = Canvas(painter, viewport, theme, letters.outlined)
        draw_frame(canvas)
        canvas.paint(visible(view.backdrop(scene, viewport), scene.display))
        # As on the screen, labels keep off the foreground only.
        foreground = visible(view.foreground(scene, viewport), scene.display)
        Canvas(painter, viewport, theme, letters.outlined).paint(foreground)

    def _draw_footer(self, painter: QPainter, letters: Lettering, width: float, height: float) -> float:
        """Returns where it starts."""
        scene = self.scene
        theme = self.theme
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        y = height - _FOOTER / 2 - 3
        if scene.has_run:
            words = "     ".join(readout(scene.run, scene.step, scene.told_last_step))
            letters.write(words, width - 24, y, theme.ink, 12, align=1)
        x = width
        for number, name in enumerate(scene.results.names if len(scene.results.runs) > 1 else ()):
            name = elided(name, SMALL, width - 70)
            if x + 34 + text_width(name, SMALL) > width - _PAD:
                x = _PAD + 6
                y -= 17
            painter.setPen(pen(theme.runs[number], 2, dashes=DASHES[number]))
            painter.drawLine(QPointF(x, y), QPointF(x + 24, y))
            letters.write(name, x + 30, y, theme.ink)
            x += 48 + text_width(name, SMALL)
        return y - _FOOTER / 2
