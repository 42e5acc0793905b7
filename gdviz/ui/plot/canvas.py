"""Drawing in pixels, the same on the screen, in a picture and in a video."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPainterPath, QPen, QPolygonF

from gdviz.core.arrays import Floats
from gdviz.ui.plot.geometry import Geometry, Pixel
from gdviz.ui.plot.lettering import Lettering
from gdviz.ui.theme import DASHES, Theme

_STAR = np.array([[np.sin(a), -np.cos(a)] for a in np.arange(10) * np.pi / 5]) * np.tile(
    [[1], [0.43]], (5, 1)
)


@lru_cache(maxsize=512)
def colour(name: str, alpha: float = 1.0) -> QColor:
    shade = QColor(name)
    shade.setAlphaF(alpha)
    return shade


def channels(name: str) -> Floats:
    shade = colour(name)
    return np.array([shade.red(), shade.green(), shade.blue()], float)


@lru_cache(maxsize=512)
def blend(one: str, two: str, share: float) -> str:
    return QColor(
        *(channels(one) + share * (channels(two) - channels(one))).round().astype(int).tolist()
    ).name()


@lru_cache(maxsize=512)
def pen(name: str, width: float, alpha: float = 1.0, dashes: tuple[float, ...] = ()) -> QPen:
    made = QPen(
        colour(name, alpha), width, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap, Qt.PenJoinStyle.RoundJoin
    )
    if dashes:
        made.setDashPattern(list(dashes))
    return made


def polygon(points: Floats) -> QPolygonF:
    made: QPolygonF = pg.functions.create_qpolygonf(len(points))
    pg.functions.ndarray_from_qpolygonf(made)[:] = points
    return made


class Canvas:
    def __init__(
        self, painter: QPainter, geometry: Geometry, theme: Theme, *, live: bool, outlined: bool = False
    ) -> None:
        """`live` is for the screen, which shows handles and hints. `outlined` draws letters as shapes."""
        self.painter, self.geometry, self.theme, self.live = painter, geometry, theme, live
        self.axes, self.area, self.pixels = geometry.axes, geometry.area, geometry.pixels
        self.letters = Lettering(painter, self.area, theme.card, outlined)
        self.pointer: Pixel | None = None
        self._tangle = 4.5 * (self.area.width() + self.area.height())  # the length of a line that is one
        painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.TextAntialiasing)

    def line(
        self,
        points: Floats,
        name: str,
        width: float = 1.5,
        alpha: float = 1.0,
        dashes: Sequence[float] = (),
        *,
        solid: bool = False,
    ) -> None:
        """With `solid`, labels keep off it."""
        # Qt clips a thin, plain line quickly itself, unless it reaches very far.
        plain = width <= 1 and not dashes and np.vdot(points, points) < 1e10
        pieces = [points] if plain else self.geometry.visible_pieces(points)
        width = min(width, 1.0) if len(pieces) > 8 else width  # in and out of the plot, again and again
        for piece in pieces:
            if solid:
                self.letters.avoid_line(piece)
            # A wide line's time grows with the square of its crossings, and its dashes are lost among them.
            tangled = width > 1 and len(piece) > 24 and np.abs(piece[1:] - piece[:-1]).sum() > self._tangle
            self.painter.setPen(pen(name, 1.0, alpha) if tangled else pen(name, width, alpha, tuple(dashes)))
            self.painter.drawPolyline(polygon(piece))

    def run_line(self, points: Floats, number: int, width: float = 2.6, alpha: float = 1.0) -> None:
        """In that run's colour and dashes. Pinned runs are thinner."""
        width = (1.7 if alpha == 1 else 1.0) if number else width
        self.line(points, self.theme.runs[number], width, alpha, DASHES[number], solid=alpha == 1)

    def segments(
        self, starts: Floats, ends: Floats, name: str, width: float = 1.0, alpha: float = 1.0
    ) -> None:
        starts, ends, _seen = self.geometry.clipped(starts, ends)
        self.painter.setPen(pen(name, width, alpha))
        self.painter.drawLines([QLineF(*ends) for ends in np.hstack([starts, ends]).tolist()])

    def level(self, y: float, name: str, width: float = 1.5, dashes: Sequence[float] = ()) -> float:
        """A line right across. Returns its height in pixels."""
        height = float(self.pixels(0, y)[1])
        self.line(
            np.array([[self.area.left(), height], [self.area.right(), height]]),
            name,
            width,
            1,
            dashes,
            solid=True,
        )
        return height

    def upright(self, x: float, name: str, width: float = 1.0, dashes: Sequence[float] = ()) -> float:
        place = float(self.pixels(x, 1)[0])
        self.line(
            np.array([[place, self.area.top()], [place, self.area.bottom()]]),
            name,
            width,
            1,
            dashes,
            solid=True,
        )
        return place

    def dots(
        self,
        points: Floats,
        fill: str | None,
        radius: float,
        rim: str | None = None,
        alpha: float = 1.0,
        rim_width: float = 1.5,
    ) -> None:
        points = points.reshape(-1, 2)
        points = points[self.geometry.inside(points, radius)]
        self.letters.avoid_points(points[:400], radius)
        self.painter.setPen(pen(rim, rim_width, alpha) if rim else Qt.PenStyle.NoPen)
        self.painter.setBrush(colour(fill, alpha) if fill else Qt.BrushStyle.NoBrush)
        for x, y in points.tolist():
            self.painter.drawEllipse(QPointF(x, y), radius, radius)
        self.painter.setBrush(Qt.BrushStyle.NoBrush)

    def run_dot(self, point: Pixel, number: int) -> None:
        with_rim = 4.2 if number else 6.2
        self.unclipped_dot(point, self.theme.runs[number], with_rim, self.theme.card)

    def unclipped_dot(self, point: Pixel, fill: str, radius: float, rim: str, rim_width: float = 1.5) -> None:
        """Whole, even on the edge of the plot."""
        if self.geometry.holds(point, 1):
            self.letters.avoid_points(point[None], radius)
            self.painter.setClipping(False)
            self.painter.setPen(pen(rim, rim_width))
            self.painter.setBrush(colour(fill))
            self.painter.drawEllipse(QPointF(*point.tolist()), radius, radius)
            self.painter.setBrush(Qt.BrushStyle.NoBrush)
            self.painter.setClipping(True)

    def crosses(self, points: Floats, name: str) -> None:
        points = points[self.geometry.inside(points)]
        for arm in ([3.2, 3.2], [3.2, -3.2]):
            self.segments(points - arm, points + arm, name, 1.6)

    def star(self, point: Pixel) -> None:
        if self.geometry.holds(point, 1):
            self.painter.save()
            self.painter.setClipping(False)
            self.shape(point + 9 * _STAR, self.theme.best, rim=self.theme.card)
            self.painter.restore()
            self.letters.avoid_points(point[None], 8)

    def arrow(self, start: Pixel, end: Pixel, name: str, width: float = 1.8) -> None:
        length = float(np.hypot(*(end - start)))
        if not length > 9:
            return
        along = (end - start) / length
        side = np.array([-along[1], along[0]])
        self.line(np.array([start, end - 6 * along]), name, width, solid=True)
        if self.geometry.holds(end, 8):
            self.shape(np.array([end, end - 8 * along + 4 * side, end - 8 * along - 4 * side]), name)

    def shape(
        self, points: Floats, fill: str, alpha: float = 1.0, rim: str | None = None, rim_width: float = 0.8
    ) -> None:
        self.painter.setPen(pen(rim, rim_width) if rim else Qt.PenStyle.NoPen)
        self.painter.setBrush(colour(fill, alpha))
        self.painter.drawPolygon(polygon(points))
        self.painter.setBrush(Qt.BrushStyle.NoBrush)

    def box(self, corner: Pixel, opposite: Pixel, fill: str, alpha: float) -> None:
        low, high = self.geometry.corners(2)
        (left, top), (right, bottom) = np.sort(np.clip([corner, opposite], low, high), axis=0).tolist()
        self.painter.fillRect(QRectF(left, top, right - left, bottom - top), colour(fill, alpha))

    def region(self, rings: Sequence[Floats], fill: str) -> None:
        """Without smoothing, which would leave seams between neighbours."""
        path = QPainterPath()
        for ring in rings:
            path.addPolygon(polygon(ring.clip(-1e6, 1e6)))
        self.painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        self.painter.fillPath(path, colour(fill))
        self.painter.setRenderHint(QPainter.RenderHint.Antialiasing, True)

    def image(self, shades: Floats, corner: Pixel, opposite: Pixel, *, smooth: bool = False) -> None:
        """`shades` is (up, across, RGB or RGBA), from 0 to 255, with its first line at the bottom."""
        cells = np.full((*shades.shape[:2], 4), 255, np.uint8)
        cells[..., : shades.shape[2]] = shades[::-1]
        picture = QImage(cells.data, cells.shape[1], cells.shape[0], QImage.Format.Format_RGBA8888).copy()
        if self.letters.outlined and not smooth and max(shades.shape) < 100:  # SVG viewers blur small images
            picture = picture.scaled(picture.size() * 12)
        (left, top), (right, bottom) = np.sort(np.clip([corner, opposite], -1e6, 1e6), axis=0).tolist()
        self.painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, smooth)
        self.painter.drawImage(QRectF(left, top, right - left, bottom - top), picture)
