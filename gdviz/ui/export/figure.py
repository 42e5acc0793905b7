"""One or several views as a whole picture, with titles, the step and a legend."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from PySide6.QtCore import QPointF, QRectF, QSize
from PySide6.QtGui import QImage, QPainter, QTransform

from gdviz.core.catalog.views import VIEWS
from gdviz.core.display import Zoom
from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.explain.summary import readout
from gdviz.state.available_views import view_title
from gdviz.state.captions import Statement
from gdviz.state.scene import Scene
from gdviz.ui.export.framing import Framing
from gdviz.ui.legend import Legend
from gdviz.ui.plot.canvas import Canvas, colour
from gdviz.ui.plot.lettering import Lettering, elided
from gdviz.ui.plot.ticks import draw_frame
from gdviz.ui.theme import LIGHT, Theme
from gdviz.views import view_for
from gdviz.views.answers import axes_of, known_step, visible
from gdviz.views.axes import Axes, zoomed
from gdviz.views.marks import NORMAL, SMALL
from gdviz.views.view import Marks, View
from gdviz.views.viewport import Viewport

SMALLEST = 64
LARGEST = 8_192
_CELL = (560, 315)  # a view's size on the screen. A larger picture magnifies that, text and lines too.
_TITLE = 30
_HEADLINE = 28
_HEADLINE_SIZE = 16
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
class PlacedView:
    """One view in its place, in the two layers that the screen has."""

    view: View
    scene: Scene
    viewport: Viewport
    corner: QPointF
    theme: Theme
    outlined: bool

    def draw_backdrop(self, painter: QPainter) -> None:
        self._draw(painter, self.view.backdrop(self.scene, self.viewport), framed=True)

    def draw_foreground(self, painter: QPainter) -> None:
        """Draw on a canvas of its own, so that labels keep off the foreground only, as on the screen."""
        self._draw(painter, self.view.foreground(self.scene, self.viewport), framed=False)

    def _draw(self, painter: QPainter, marks: Marks, *, framed: bool) -> None:
        painter.save()
        painter.translate(self.corner)
        canvas = Canvas(painter, self.viewport, self.theme, self.outlined)
        if framed:
            draw_frame(canvas)
        canvas.paint(visible(marks, self.scene.display))
        painter.restore()


class Backdrop:
    """What stands still in one view, painted again only when it changes."""

    def __init__(self, pixel_format: QImage.Format = QImage.Format.Format_RGB32) -> None:
        self._format = pixel_format
        self._key: object = None
        self._picture = QImage()

    def picture(self, plot: PlacedView, size: QSize, transform: QTransform) -> QImage:
        key = (plot.view, plot.viewport.axes, plot.view.backdrop_key(plot.scene), size, transform)
        if key != self._key:
            self._key = key
            self._picture = QImage(size, self._format)
            self._picture.fill(colour(plot.theme.card))
            with QPainter(self._picture) as painter:
                painter.setTransform(transform)
                plot.draw_backdrop(painter)
        return self._picture

    def draw(self, painter: QPainter, plot: PlacedView, room: QRectF) -> None:
        """Draw the kept picture on whole pixels, so that nothing blurs."""
        pixels = painter.transform().mapRect(room).toRect()
        transform = painter.transform() * QTransform.fromTranslate(-pixels.x(), -pixels.y())
        painter.save()
        painter.resetTransform()
        painter.drawImage(pixels.topLeft(), self.picture(plot, pixels.size(), transform))
        painter.restore()


@dataclass(frozen=True, eq=False)
class Figure:
    scene: Scene
    names: tuple[str, ...]
    size: tuple[int, int] = (1920, 1080)
    theme: Theme = LIGHT
    ranges: Mapping[str, Axes] = field(default_factory=dict)  # as on the screen
    views: dict[str, View] = field(default_factory=dict)  # kept with their caches from frame to frame
    zooms: Mapping[str, Zoom] = field(default_factory=dict)  # as they were saved
    framing: Framing = field(default_factory=Framing)
    found: dict[str, tuple[object, Axes]] = field(default_factory=dict)  # axes, with what they depend on
    captions: tuple[Statement, ...] | None = None  # for a player, if they have been worked out already
    warnings: tuple[Statement, ...] = ()  # for a player too
    backdrops: Mapping[str, Backdrop] = field(default_factory=dict)  # of a video, kept from frame to frame

    def check(self) -> None:
        """Refuse a framing that does not suit these views."""
        if len(self.names) > 1 and self.framing.sets_an_axis:
            raise InputError(
                _("Ranges and names of axes are for one view, since each has its own. Choose a view.")
            )
        self.framing.steps(self.scene.last_step)
        for name in self.names:
            self._axes(name, self._view(name))

    def _view(self, name: str) -> View:
        self.views[name] = view_for(name, self.scene, self.views.get(name))
        return self.views[name]

    def _axes(self, name: str, view: View) -> Axes:
        scene = self.scene
        end = known_step(scene)
        about = (view, scene.content, end)
        if name not in self.found or self.found[name][0] != about:
            self.found[name] = (about, axes_of(view, scene))
        axes = self.found[name][1]
        is_moving = end is not None  # then its range follows the cursor
        if name in self.ranges and not is_moving and self.ranges[name].is_like(axes):
            axes = self.ranges[name]
        axes = zoomed(axes, self.zooms.get(name)) or axes
        if len(self.names) == 1:
            return self.framing.applied(axes)
        # Among several views, equal units are for those with a parameter along each axis.
        return replace(axes, equal=True) if self.framing.equal_axes and VIEWS[name].is_map else axes

    def note(self, name: str) -> str:
        return self._view(name).note(self.scene)

    def plot(self, name: str, room: QRectF, *, outlined: bool = False) -> PlacedView:
        view = self._view(name)
        viewport = self.framing.viewport(self._axes(name, view), room.width(), room.height())
        corner = room.center() - QPointF(viewport.width, viewport.height) / 2
        return PlacedView(
            view, self.scene, viewport, corner, self.theme.for_runs(self.scene.results.experiment), outlined
        )

    def at(self, step: int) -> "Figure":
        return replace(
            self, scene=replace(self.scene, step=min(step, self.scene.last_step), lit_row=None, lit_unit=None)
        )

    def for_video(self) -> "Figure":
        return replace(self, backdrops={name: Backdrop() for name in self.names})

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
        top = self._draw_headline(letters, width)
        cell = (width - 2 * _PAD) / columns, (bottom - top) / rows
        for index, name in enumerate(self.names):
            painter.save()
            painter.translate(_PAD + index % columns * cell[0], top + index // columns * cell[1])
            self._draw_view(painter, letters, name, *cell)
            painter.restore()

    def _draw_headline(self, letters: Lettering, width: float) -> float:
        """Draw the title, and return where it ends."""
        if not self.framing.title.strip():
            return 0
        title = elided(self.framing.title, _HEADLINE_SIZE, width - 4 * _PAD, bold=True)
        letters.write(title, width / 2, 18, self.theme.ink, _HEADLINE_SIZE, align=0.5, bold=True)
        return _HEADLINE

    def _draw_view(
        self, painter: QPainter, letters: Lettering, name: str, width: float, height: float
    ) -> None:
        theme = self.theme
        letters.write(
            view_title(name, self.scene.results.experiment.spec), 6, 17, theme.ink, NORMAL, bold=True
        )
        letters.write(elided(self.note(name), SMALL, width - 150), width - 16, 17, theme.muted, align=1)
        room = QRectF(0, _TITLE, width, height - _TITLE)
        plot = self.plot(name, room, outlined=letters.outlined)
        if name in self.backdrops:
            self.backdrops[name].draw(painter, plot, room)
        else:
            plot.draw_backdrop(painter)
        plot.draw_foreground(painter)

    def _draw_footer(self, painter: QPainter, letters: Lettering, width: float, height: float) -> float:
        """Draw the step's numbers and the legend, and return where they start."""
        scene = self.scene
        theme = self.theme
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if scene.has_run:
            words = "     ".join(readout(scene.run, scene.step, scene.told_last_step))
            letters.write(words, width - 24, height - _FOOTER / 2 - 3, theme.ink, 12, align=1)
        legend = Legend(scene.results.names, width - 2 * _PAD - 12)
        top = height - _FOOTER - 3 - legend.height
        legend.draw(painter, letters, theme.for_runs(scene.results.experiment), _PAD + 6, top)
        return top
