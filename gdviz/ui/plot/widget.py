"""One view on the screen: its range, its kept backdrop, and the pointer's gestures."""

from dataclasses import replace
from functools import lru_cache, partial

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPoint, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPixmap, QWheelEvent

from gdviz.core.display import Zoom
from gdviz.state.edits import basic as edits
from gdviz.state.scene import Scene, Unit
from gdviz.state.session import Session
from gdviz.ui.plot.canvas import Canvas, colour
from gdviz.ui.plot.ticks import draw_frame
from gdviz.ui.theme import Theme
from gdviz.views.answers import axes_of, known_step, visible
from gdviz.views.axes import BLANK, zoom_of, zoomed
from gdviz.views.view import Drag, Message, View
from gdviz.views.viewport import Pixel, Viewport

_CLICK_SLACK = 4  # pixels that a hand may move during a click
_LEAST_HEIGHT = 215  # before it is magnified, a view needs this many pixels for its labels and its plot


class Plot(pg.GraphicsView):
    """pyqtgraph's ViewBox pans, zooms and keeps the limits. A Canvas paints, as in exports."""

    menu_wanted = Signal(QPoint)

    def __init__(self, session: Session, theme: Theme, zoom: float) -> None:
        pg.setConfigOption("mouseRateLimit", 0)
        super().__init__(background=None)
        self._session = session
        self._theme = theme
        self._wanted_zoom = zoom
        self._viewport_of = lru_cache(maxsize=1)(Viewport.of)
        self.view: View = Message("")
        self.shown = session.scene
        self.axes = self._wanted = BLANK
        self._made_from: dict[str, tuple[object, ...]] = {}
        self._name = ""
        self._subject: object = None
        self._was_empty = False
        self.moved_by_user = False
        self._frame = self._backdrop = QPixmap()
        self._label_choices: dict[int, int] = {}
        self._pointer: Pixel | None = None
        self._pointed: tuple[str, Unit | None] = ("", None)
        self._pressed: Pixel | None = None
        self._drag: Drag | None = None
        self._has_moved = False
        self._box = pg.ViewBox(enableMenu=False, defaultPadding=0)
        self._box.disableAutoRange()
        self._box.sigRangeChangedManually.connect(self._take_box_range)
        self.addItem(self._box)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setViewportUpdateMode(self.ViewportUpdateMode.FullViewportUpdate)
        self.setCacheMode(self.CacheModeFlag.CacheNone)
        # The backdrop covers every pixel, so Qt need not paint the card and the window beneath it first.
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setAcceptDrops(False)
        self.setMinimumSize(200, 110)

    @property
    def _zoom(self) -> float:
        """A presentation magnifies a view, but a low one less, or its labels would leave no room to draw."""
        if self.view.grows_by_itself:
            return 1.0
        return min(self._wanted_zoom, max(1.0, self.height() / _LEAST_HEIGHT))

    @property
    def mapping(self) -> Viewport:
        return self._viewport_of(self.axes, self.width() / self._zoom, self.height() / self._zoom, True)

    def present(self, name: str, view: View, scene: Scene) -> None:
        self._name = name
        same_view = view == self.view
        self.view = view
        self.shown = scene
        if not same_view:
            self._label_choices = {}
        about = (view, scene.content)
        dragging = self._session.dragging
        if not (dragging and same_view) and self._is_new("axes", about, known_step(scene)):
            self._wanted = axes_of(view, scene)
        self._settle()
        if self._is_new("picture", about, scene.step, scene.lit_row, self.axes, dragging):
            self.viewport().update()

    def _is_new(self, part: str, *inputs: object) -> bool:
        """Tell whether this part has to be made again, since it was last made from other inputs."""
        last = self._made_from.get(part)
        self._made_from[part] = inputs
        return last != inputs

    # The range

    def _settle(self) -> None:
        wanted = self._wanted
        state = self._session.state
        results = self.shown.results
        if self._has_moved and wanted.drawn == self.axes.drawn:
            return
        zoom = state.zooms.get(self._name) if results.origin is state.origin else None
        chosen = zoomed(wanted, zoom)
        is_empty = not results.experiment.frame.rows
        subject = (self._name, results.origin, self.shown.display.hide_answers)
        is_other = subject != self._subject or (is_empty and not self._was_empty)
        if chosen is not None:
            self.axes = chosen
            if zoom != zoom_of(chosen):  # it was made in another language
                self._session.post(partial(self._keep_zoom, zoom_of(chosen)))
        elif is_other or self.moved_by_user or not wanted.is_like(self.axes):
            self.axes = wanted
        elif not (self._session.dragging or self._pointer is not None):
            self.axes = self.axes.settled(wanted)
        self.axes = replace(self.axes, key=wanted.key)  # ranges hold still, but a class may have gone
        self._subject = subject
        self._was_empty = is_empty
        self.moved_by_user = chosen is not None

    def _keep_zoom(self, zoom: Zoom | None) -> None:
        self._session.apply(partial(edits.set_zoom, view=self._name, zoom=zoom))

    def reset_range(self) -> None:
        self.axes = self._wanted
        self.moved_by_user = False
        self._keep_zoom(None)

    def _prepare_box(self) -> None:
        viewport = self.mapping
        self._box.setGeometry(QRectF(*self._zoom * viewport.area[0], *self._zoom * viewport.size))
        for name, axis in (("x", viewport.axes.x), ("y", viewport.axes.y)):
            reach = max(abs(axis.low), abs(axis.high))
            furthest = max(reach, 1e200 if axis.scale == "linear" else 290)
            least = max(1e-9 * reach, 1e-200)  # floats run out of digits
            limits = {f"{name}Min": -furthest, f"{name}Max": furthest, f"min{name.upper()}Range": least}
            self._box.setLimits(**limits)
            self._box.setRange(**{f"{name}Range": (axis.low, axis.high)}, padding=0)
        self._box.updateMatrix()

    def _take_box_range(self) -> None:
        x, y = self._box.viewRange()
        if self.axes.drawn and x[0] < x[1] and y[0] < y[1]:  # a huge leap past a limit rounds to nothing
            self.axes = replace(self.axes, x=self.axes.x.between(*x), y=self.axes.y.between(*y))
            self.moved_by_user = True
            self._keep_zoom(zoom_of(self.axes))

    def nudge(self, across: float, up: float, scale: float = 1.0) -> None:
        """Pan by shares of the range, and zoom, for the keyboard."""
        middle = self.mapping.area.mean(0)
        if not self.axes.drawn and (drag := self.view.grab(self.shown, self.mapping, middle)):
            self._session.apply(drag(middle + 150 * np.array([across, -up])))
            return
        self._prepare_box()
        self._box.translateBy(x=across * self.mapping.axes.x.span, y=up * self.mapping.axes.y.span)
        self._box.scaleBy((scale, scale))
        self._take_box_range()

    # Drawing

    def drawBackground(self, painter: QPainter, _rect: QRectF | QRect) -> None:
        ratio = self.devicePixelRatioF()
        viewport = self.mapping
        display = self.shown.display
        if self._is_new("frame", ratio, viewport):
            self._frame = QPixmap(self.size() * ratio)
            self._frame.setDevicePixelRatio(ratio)
            self._frame.fill(colour(self._theme.card))
            with QPainter(self._frame) as keeper:
                draw_frame(self._canvas(keeper))
        key = self.view.backdrop_key(self.shown)
        if self._is_new("backdrop", ratio, viewport, self.view, key, display.hide_answers):
            self._backdrop = self._frame.copy()
            with QPainter(self._backdrop) as keeper:
                self._canvas(keeper).paint(visible(self.view.backdrop(self.shown, viewport), display))
        painter.drawPixmap(0, 0, self._backdrop)

    def _canvas(self, painter: QPainter) -> Canvas:
        painter.scale(self._zoom, self._zoom)
        return Canvas(painter, self.mapping, self._theme.for_runs(self.shown.results.experiment))

    def drawForeground(self, painter: QPainter, _rect: QRectF | QRect) -> None:
        canvas = self._canvas(painter)
        canvas.letters.choices = self._label_choices
        canvas.letters.holding = self._session.dragging
        display = self.shown.display
        canvas.paint(visible(self.view.foreground(self.shown, canvas.viewport), display))
        if self._pointer is not None and not self._has_moved and canvas.viewport.inside(self._pointer):
            canvas.paint(visible(self.view.hover(self.shown, canvas.viewport, self._pointer), display))

    # The pointer

    def _pixel(self, event: QMouseEvent) -> Pixel:
        return np.array([event.position().x(), event.position().y()]) / self._zoom

    @property
    def _takes_clicks(self) -> bool:
        """This is False while presenting, when a click only points, and must leave the data alone."""
        state = self._session.state
        return not state.presenting or state.adding_points or not self.view.is_editable(self.shown)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        pixel = self._pixel(event)
        self.window().setFocus()  # so that Space and the arrows play, whatever was typed in before
        if self._pressed is not None:
            return
        if event.button() == Qt.MouseButton.RightButton:
            may_edit = self._session.up_to_date and self._takes_clicks
            edit = may_edit and self.view.right_click(self.shown, self.mapping, pixel)
            if edit:
                self._session.apply(edit)
            else:
                self.menu_wanted.emit(event.globalPosition().toPoint())
        elif (entry := self.mapping.key_entry(pixel)) is not None:
            if chosen := self.view.click_key(self.shown, entry):
                self._session.apply(chosen)
        elif self.mapping.inside(pixel, 6):
            self._pressed = pixel
            left = event.button() == Qt.MouseButton.LeftButton
            self._drag = self.view.grab(self.shown, self.mapping, pixel) if left else None
            if self._drag is None:
                self._prepare_box()
                super().mousePressEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._pointer = pixel = self._pixel(event)
        if self._pressed is None:
            grabs = self.mapping.inside(pixel, 6) and self.view.grab(self.shown, self.mapping, pixel)
            self.viewport().setCursor(Qt.CursorShape.OpenHandCursor if grabs else Qt.CursorShape.ArrowCursor)
            if type(self.view).hover is not View.hover:
                self.viewport().update()
            self._point_at(self._name, self.view.unit_at(self.shown, self.mapping, pixel))
            return
        self._has_moved = self._has_moved or bool(np.abs(pixel - self._pressed).max() > _CLICK_SLACK)
        if not self._has_moved:
            return
        self.viewport().setCursor(Qt.CursorShape.ClosedHandCursor)
        if self._drag is None:
            super().mouseMoveEvent(event)
        else:
            self._session.begin_drag()
            self._session.apply(self._drag(pixel))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._pressed is None or event.button() == Qt.MouseButton.RightButton:
            return
        clicked = event.button() == Qt.MouseButton.LeftButton and not self._has_moved
        edit = None
        if clicked and self._takes_clicks and self.mapping.inside(self._pressed):
            edit = self.view.click(self._session.scene, self.mapping, self._pressed)
        if self._drag is None:
            super().mouseReleaseEvent(event)
        self._let_go()
        self._session.end_drag()
        if edit:
            self._session.apply(edit)

    def _point_at(self, view: str, unit: Unit | None) -> None:
        """Tell the state what is under the pointer. A plot only takes back what it has told itself."""
        state = self._session.state
        pointed = (view, unit)
        if pointed != self._pointed or (view and pointed != (state.pointed_view, state.lit_unit)):
            self._pointed = pointed
            self._session.change(pointed_view=view, lit_unit=unit)

    def _let_go(self) -> None:
        self._pressed = self._drag = None
        self._has_moved = False
        self.viewport().setCursor(Qt.CursorShape.ArrowCursor)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self._pressed is None:
            self._prepare_box()
            super().wheelEvent(event)

    def leaveEvent(self, event: QEvent) -> None:
        self._point_at("", None)
        if self._pressed is None:
            self._pointer = None
            self._settle()
            self.viewport().update()

    def hideEvent(self, event: QEvent) -> None:
        if self._pressed is not None:  # the release will never come
            self._let_go()
            self._session.post(self._session.end_drag)
        self._pointer = None
        self._point_at("", None)
