"""One view on the screen: its range, its kept backdrop, and the pointer's gestures."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPoint, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPixmap, QWheelEvent

from gdviz.state.scene import Scene
from gdviz.state.session import Session
from gdviz.ui.plot.axes import Axes, Axis
from gdviz.ui.plot.canvas import Canvas, colour
from gdviz.ui.plot.frame import draw_frame
from gdviz.ui.plot.geometry import Geometry, Pixel
from gdviz.ui.plot.view import Drag, Message, View, draw_backdrop, draw_foreground
from gdviz.ui.theme import Theme
from gdviz.ui.widgets.basics import Watch

_geometry = lru_cache(maxsize=16)(Geometry.of)
_CLICK_SLACK = 4  # pixels that a hand may move during a click


class Plot(pg.GraphicsView):
    """pyqtgraph's ViewBox pans and zooms. The drawing is the product's own, shared with exports."""

    menu_wanted = Signal(QPoint)

    def __init__(self, session: Session, theme: Theme, zoom: float) -> None:
        pg.setConfigOption("mouseRateLimit", 0)
        super().__init__(background=None)
        self._session, self._theme, self._zoom = session, theme, zoom
        self.view: View = Message("")
        self.shown = session.scene
        self._axes = self._wanted = self.view.axes(self.shown)
        self._origin: object = None
        self.moved_by_user = False
        self._frame = self._backdrop = QPixmap()
        self._watch_frame, self._watch_backdrop, self._watch_range, self._watch_picture = (
            Watch() for _ in range(4)
        )
        self._label_choices: dict[int, int] = {}
        self._pointer: Pixel | None = None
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
        self.setAcceptDrops(False)
        self.setMinimumSize(200, 110)

    @property
    def mapping(self) -> Geometry:
        return _geometry(self._axes, self.width() / self._zoom, self.height() / self._zoom)

    @property
    def axes(self) -> Axes:
        return self._axes

    def present(self, view: View, scene: Scene) -> None:
        same_view, self.view, self.shown = view is self.view, view, scene
        if not same_view:
            self._label_choices = {}
        about = (view, scene.results, scene.display, scene.sweep, scene.basins, scene.check)
        dragging = self._session.dragging
        if not (dragging and same_view) and self._watch_range.changed(*about):
            self._wanted = view.axes(scene)
        self._settle()
        if self._watch_picture.changed(*about, scene.step, scene.lit_row, self._axes, dragging):
            self.viewport().update()

    # The range

    def _settle(self) -> None:
        wanted, origin = self._wanted, self.shown.results.origin
        if self._has_moved and wanted.drawn == self._axes.drawn:
            return
        if origin is not self._origin or not wanted.is_like(self._axes):
            self._origin, self._axes, self.moved_by_user = origin, wanted, False
        elif not (self.moved_by_user or self._session.dragging or self._pointer is not None):
            self._axes = self._axes.settled(wanted)

    def reset_range(self) -> None:
        self._axes, self.moved_by_user = self._wanted, False
        self._session.redraw()

    def _prepare_box(self) -> None:
        geometry = self.mapping
        area, x, y = geometry.area, geometry.axes.x, geometry.axes.y
        self._box.setGeometry(QRectF(area.topLeft() * self._zoom, area.size() * self._zoom))
        self._box.setRange(xRange=(x.low, x.high), yRange=(y.low, y.high), padding=0)
        self._box.updateMatrix()

    def _take_box_range(self) -> None:
        def usable(axis: Axis, low: float, high: float) -> bool:
            furthest = max(abs(low), abs(high))
            return max(1e-9 * furthest, 1e-200) < high - low and furthest < (
                1e200 if axis.scale == "linear" else 290
            )

        (x, y), axes = self._box.viewRange(), self._axes
        if axes.drawn and usable(axes.x, *x) and usable(axes.y, *y):
            self._axes, self.moved_by_user = replace(axes, x=axes.x.between(*x), y=axes.y.between(*y)), True
            self._session.redraw()

    def nudge(self, across: float, up: float, scale: float = 1.0) -> None:
        """Pan by shares of the range, and zoom, for the keyboard."""
        middle = np.array([self.mapping.area.center().x(), self.mapping.area.center().y()])
        if not self._axes.drawn and (drag := self.view.grab(self.mapping, self.shown, middle)):
            drag(self._session, middle + 150 * np.array([across, -up]))
            return
        self._prepare_box()
        self._box.translateBy(x=across * self.mapping.axes.x.span, y=up * self.mapping.axes.y.span)
        self._box.scaleBy((scale, scale))
        self._take_box_range()

    # Drawing

    def drawBackground(self, painter: QPainter, _rect: QRectF | QRect) -> None:
        ratio, geometry = self.devicePixelRatioF(), self.mapping
        if self._watch_frame.changed(geometry, ratio):
            self._frame = QPixmap(self.size() * ratio)
            self._frame.setDevicePixelRatio(ratio)
            self._frame.fill(colour(self._theme.card))
            with QPainter(self._frame) as own:
                draw_frame(self._canvas(own))
        if self._watch_backdrop.changed(type(self.view), self.view.backdrop_key(self.shown), geometry, ratio):
            self._backdrop = self._frame.copy()
            with QPainter(self._backdrop) as own:
                draw_backdrop(self._canvas(own), self.view, self.shown)
        painter.drawPixmap(0, 0, self._backdrop)

    def _canvas(self, painter: QPainter) -> Canvas:
        painter.scale(self._zoom, self._zoom)
        return Canvas(painter, self.mapping, self._theme, live=True)

    def drawForeground(self, painter: QPainter, _rect: QRectF | QRect) -> None:
        canvas = self._canvas(painter)
        canvas.letters.choices, canvas.letters.holding = self._label_choices, self._session.dragging
        canvas.pointer = None if self._has_moved else self._pointer
        draw_foreground(canvas, self.view, self.shown)

    # The pointer

    def _pixel(self, event: QMouseEvent) -> Pixel:
        return np.array([event.position().x(), event.position().y()]) / self._zoom

    def mousePressEvent(self, event: QMouseEvent) -> None:
        pixel = self._pixel(event)
        self.window().setFocus()  # so that Space and the arrows play, whatever was typed in before
        if self._pressed is not None:
            return
        if event.button() == Qt.MouseButton.RightButton:
            if not (self._session.up_to_date and self.view.right_click(self.mapping, self._session, pixel)):
                self.menu_wanted.emit(event.globalPosition().toPoint())
        elif self.mapping.holds(pixel, 6):
            self._pressed, left = pixel, event.button() == Qt.MouseButton.LeftButton
            self._drag = self.view.grab(self.mapping, self.shown, pixel) if left else None
            if self._drag is None:
                self._prepare_box()
                super().mousePressEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._pointer = pixel = self._pixel(event)
        if self._pressed is None:
            grabs = self.mapping.holds(pixel, 6) and self.view.grab(self.mapping, self.shown, pixel)
            self.viewport().setCursor(Qt.CursorShape.OpenHandCursor if grabs else Qt.CursorShape.ArrowCursor)
            if self.view.follows_pointer:
                self.viewport().update()
            return
        self._has_moved = self._has_moved or bool(np.abs(pixel - self._pressed).max() > _CLICK_SLACK)
        if not self._has_moved:
            return
        self.viewport().setCursor(Qt.CursorShape.ClosedHandCursor)
        if self._drag is None:
            super().mouseMoveEvent(event)
        else:
            self._session.begin_drag()
            self._drag(self._session, pixel)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._pressed is None or event.button() == Qt.MouseButton.RightButton:
            return
        pressed, drag, moved = self._pressed, self._drag, self._has_moved
        self._pressed, self._drag, self._has_moved = None, None, False
        self.viewport().setCursor(Qt.CursorShape.ArrowCursor)
        if drag is None:
            super().mouseReleaseEvent(event)
        self._session.end_drag()
        if not moved and event.button() == Qt.MouseButton.LeftButton and self.mapping.holds(pressed):
            self.view.click(self.mapping, self._session, pressed)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self._pressed is None:
            self._prepare_box()
            super().wheelEvent(event)

    def leaveEvent(self, event: QEvent) -> None:
        if self._pressed is None:
            self._pointer = None
            self._settle()
            self.viewport().update()

    def hideEvent(self, event: QEvent) -> None:
        if self._pressed is not None:  # the release will never come
            self._pressed, self._drag, self._has_moved = None, None, False
            self._session.post(self._session.end_drag)
        self._pointer = None
