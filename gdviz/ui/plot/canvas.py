"""The painter of marks, the same on the screen, in a picture and in a video."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPainterPath, QPen, QPolygonF

from gdviz.core.arrays import Floats
from gdviz.ui.plot.lettering import Lettering, cut_in_the_middle, elided, text_width
from gdviz.ui.theme import Theme
from gdviz.views import marks
from gdviz.views.viewport import Viewport, cut_to_box

_SHADES = 255  # from one colour to the next, as many as a byte can tell apart
_GRAIN = 2.5  # pixels; a line needs no more than one point in each such square


def clipped(viewport: Viewport, starts: Floats, ends: Floats) -> tuple[Floats, Floats]:
    """Cut segments in pixels to the plot. Qt is slow to dash or widen one that reaches far out."""
    if np.all(viewport.inside(np.concatenate([starts, ends]), 4)):
        return starts, ends
    return cut_to_box(starts, ends, viewport.area[0] - 4, viewport.area[1] + 4)


def visible_pieces(viewport: Viewport, points: Floats) -> list[Floats]:
    if len(points) < 2:
        return []
    if len(points) > 12:
        cells = np.floor(points / _GRAIN)
        points = points[np.concatenate([[True], (cells[1:-1] != cells[:-2]).any(1), [True]])]
    if np.all(viewport.inside(points, 4)):
        return [points]
    starts, ends = clipped(viewport, points[:-1], points[1:])
    breaks = np.flatnonzero(np.abs(starts[1:] - ends[:-1]).max(1) > 1e-3) + 1
    pieces = pairwise([0, *breaks, len(ends)] if len(ends) else [])
    return [np.concatenate([starts[first : first + 1], ends[first:last]]) for first, last in pieces]


def _regular(corners: int, turn: float = 0.0) -> Floats:
    angles = 2 * np.pi * (np.arange(corners) / corners + turn)
    return np.column_stack([np.sin(angles), -np.cos(angles)])


_ARM = np.array([[-0.42, -1.25], [0.42, -1.25], [0.42, -0.42]])
_QUARTER_TURN = np.array([[0, 1], [-1, 0]])
# The corners of each shape of dot, for a radius of 1. Those of classes look as heavy as a circle.
OUTLINES = {
    "star": _regular(10) * ([[1], [0.43]] * 5),
    "square": 1.25 * _regular(4, 1 / 8),
    "triangle": 1.45 * _regular(3),
    "diamond": 1.3 * _regular(4),
    "plus": np.vstack([_ARM @ np.linalg.matrix_power(_QUARTER_TURN, turns) for turns in range(4)]),
    "wedge": 1.45 * _regular(3, 1 / 2),
}


_THIN = 2.6  # pixels of the screen
_QUICK_REACH = 1e5  # pixels, up to which Qt clips a plain line quickly
_FEW_PIECES = 8  # a line that leaves the plot more often is drawn thin, which is quicker
_TANGLED = 4.5  # a line's length over the plot's width and height, from which it crosses itself often


@lru_cache(maxsize=512)
def colour(name: str, alpha: float = 1.0) -> QColor:
    shade = QColor(name)
    shade.setAlphaF(alpha)
    return shade


@lru_cache(maxsize=512)
def blend(one: str, two: str, share: float) -> str:
    return str(pg.ColorMap([0, 1], [one, two]).map(share, "qcolor").name())


@lru_cache(maxsize=512)
def _resolved(theme: Theme, role: marks.Colour) -> str:
    if isinstance(role, str):
        return theme.role(role)
    return blend(_resolved(theme, role[0]), _resolved(theme, role[1]), role[2])


@lru_cache(maxsize=512)
def pen(name: str, width: float, alpha: float = 1.0, dashes: tuple[float, ...] = ()) -> QPen:
    made = QPen(
        colour(name, alpha), width, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap, Qt.PenJoinStyle.RoundJoin
    )
    if dashes:
        made.setDashPattern(list(dashes))
    return made


@lru_cache(maxsize=512)
def _quick_pen(name: str, width: float, alpha: float, dashes: tuple[float, ...]) -> QPen:
    """Round ends and corners take Qt two to five times as long, and do not show on a line this thin."""
    # Without its round ends, a dash must be longer to have the same weight.
    made = QPen(pen(name, width, alpha, tuple(np.add(dashes, [0.8, -0.8] * (len(dashes) // 2)).tolist())))
    made.setCapStyle(Qt.PenCapStyle.FlatCap if dashes else Qt.PenCapStyle.SquareCap)
    made.setJoinStyle(Qt.PenJoinStyle.BevelJoin)
    return made


@lru_cache(maxsize=16)
def _palette(theme: Theme, stops: marks.Stops) -> np.ndarray:
    """Return `_SHADES` colours from each stop to the next, as RGBA bytes."""
    colours = [colour(_resolved(theme, role), alpha) for role, alpha in stops]
    count = _SHADES * (len(stops) - 1) + 1
    return np.asarray(pg.ColorMap(None, colours).getLookupTable(nPts=count, alpha=True))


def _shaded(theme: Theme, stops: marks.Stops, values: Floats) -> np.ndarray:
    """Return the colour of each value, which counts the stops from 0. NaN gets the first stop's."""
    shades = np.rint(_SHADES * np.fmin(np.fmax(values, 0), len(stops) - 1)).astype(np.intp)
    return np.asarray(_palette(theme, stops).take(shades, axis=0))


def polygon(points: Floats) -> QPolygonF:
    made: QPolygonF = pg.functions.create_qpolygonf(len(points))
    pg.functions.ndarray_from_qpolygonf(made)[:] = points
    return made


def _head(along: Floats) -> Floats:
    """Return the corners of an arrow's head that points this way, with its tip at the origin."""
    return np.asarray(np.array([[0, 0], [-8, 4], [-8, -4]]) @ [along, [-along[1], along[0]]])


def _first_to_fit(texts: tuple[str, ...], size: int, room: float) -> str:
    return next((text for text in texts if text_width(text, size) < room), texts[-1])


class Canvas:
    def __init__(self, painter: QPainter, viewport: Viewport, theme: Theme, outlined: bool = False) -> None:
        """With `outlined`, letters are drawn as shapes."""
        self.painter = painter
        self.viewport = viewport
        self.theme = theme
        self.area = QRectF(*viewport.area[0].tolist(), *viewport.size.tolist())
        self.letters = Lettering(painter, self.area, theme.card, outlined)
        self._pixels = viewport.pixels
        # An exported picture may be magnified, so none of its lines counts as thin.
        self._thin_width = _THIN / painter.deviceTransform().m11() if viewport.live else 0
        painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.TextAntialiasing)

    def paint(self, shown: Iterable[marks.Mark]) -> None:
        """Paint each mark by the method that is named after its class."""
        self.painter.save()
        try:
            self.painter.setClipRect(self.area)
            for mark in list(shown):  # NumPy and Qt are each quicker when they do not take turns
                getattr(self, "_" + type(mark).__name__.lower())(mark)
        finally:
            self.painter.restore()

    def _style(self, fill: marks.Colour | None, rim: marks.Colour | None, width: float, alpha: float) -> None:
        self.painter.setPen(pen(_resolved(self.theme, rim), width, alpha) if rim else Qt.PenStyle.NoPen)
        self.painter.setBrush(colour(_resolved(self.theme, fill), alpha) if fill else Qt.BrushStyle.NoBrush)

    def _line(self, line: marks.Line) -> None:
        if len(line.points) < 2:
            return
        points = self._pixels(line.points)
        name = _resolved(self.theme, line.colour)
        # Qt clips a thin, plain line quickly itself, unless it reaches very far.
        plain = line.width <= 1 and not line.dashes and np.vdot(points, points) < _QUICK_REACH**2
        pieces = [points] if plain else visible_pieces(self.viewport, points)
        width = min(line.width, 1.0) if len(pieces) > _FEW_PIECES else line.width
        make_pen = _quick_pen if 1 < width <= self._thin_width else pen
        for piece in pieces:
            if line.alpha == 1:
                self.letters.avoid_line(piece)
            # A wide line's time grows with the square of its crossings, and its dashes are lost among them.
            length = np.abs(piece[1:] - piece[:-1]).sum() if width > 1 and len(piece) > 24 else 0
            tangled = length > _TANGLED * (self.area.width() + self.area.height())
            self.painter.setPen(
                pen(name, 1.0, line.alpha) if tangled else make_pen(name, width, line.alpha, line.dashes)
            )
            self.painter.drawPolyline(polygon(piece))

    def _segments(self, segments: marks.Segments) -> None:
        ends = np.hstack(clipped(self.viewport, self._pixels(segments.starts), self._pixels(segments.ends)))
        self._style(None, segments.colour, segments.width, segments.alpha)
        if segments.flat:
            flat = self.painter.pen()
            flat.setCapStyle(Qt.PenCapStyle.FlatCap)
            self.painter.setPen(flat)
        self.painter.drawLines([QLineF(*each) for each in ends.tolist()])

    def _arrow(self, arrow: marks.Arrow) -> None:
        start, end = self._pixels(np.array([arrow.start, arrow.end]))
        if not (length := np.hypot(*(end - start))) > 9 + arrow.gap:
            return
        along = (end - start) / length
        end = end - arrow.gap * along
        self._style(None, arrow.colour, arrow.width, 1)
        for shaft in visible_pieces(self.viewport, np.array([start, end - 6 * along])):
            self.letters.avoid_line(shaft)
            self.painter.drawPolyline(polygon(shaft))
        if self.viewport.inside(end, 8):
            self.letters.avoid_points(np.array([end - 4 * along]), 6)
            self._style(arrow.colour, None, 0, 1)
            self.painter.drawPolygon(polygon(end + _head(along)))

    def _dots(self, dots: marks.Dots) -> None:
        radius = dots.radius
        points = self._pixels(dots.points)
        seen = self.viewport.inside(points, radius if dots.clipped else 1)
        if dots.kept and not np.all(seen):
            self._edge_markers(points[np.logical_not(seen)].reshape(-1, 2), dots.fill)
        points = points[seen].reshape(-1, 2)
        self.letters.avoid_points(points[:400], radius)
        if not (dots.fill or dots.rim):
            return
        self._style(dots.fill, dots.rim, dots.rim_width, dots.alpha)
        if not dots.clipped:
            self.painter.setClipping(False)
        self._shapes(points, dots.shape, radius)
        if not dots.clipped:
            self.painter.setClipping(True)

    def _shapes(self, points: Floats, shape: marks.Shape, radius: float) -> None:
        if shape == "circle":
            for x, y in points.tolist():
                self.painter.drawEllipse(QPointF(x, y), radius, radius)
        elif shape == "cross":
            ends = points[:, None, None] + radius * np.array([[[-1, -1], [1, 1]], [[-1, 1], [1, -1]]])
            self.painter.drawLines([QLineF(*each) for each in ends.reshape(-1, 4).tolist()])
        else:
            outline = polygon(radius * OUTLINES[shape])
            for x, y in points.tolist():
                self.painter.drawPolygon(outline.translated(x, y))

    def _edge_markers(self, outside: Floats, fill: marks.Colour | None) -> None:
        """Draw a triangle at the edge that points to each of these pixels."""
        self._style(fill, "card", 1, 1)
        for point in outside[np.isfinite(outside).all(1)]:
            tip = point.clip(self.viewport.area[0] + 1, self.viewport.area[1] - 1)
            along = np.sign(point - tip)
            along /= np.hypot(*along)
            self.letters.avoid_points(np.array([tip - 7 * along]), 7)
            self.painter.drawPolygon(polygon(tip + 1.6 * _head(along)))

    def _polygons(self, polygons: marks.Polygons) -> None:
        for corners, fill in zip(self._pixels(polygons.corners), polygons.fills, strict=True):
            self._style(fill, polygons.rim, polygons.rim_width, polygons.alpha)
            self.painter.drawPolygon(polygon(corners))

    def _region(self, region: marks.Region) -> None:
        """Fill a region without smoothing, which would leave seams between neighbours."""
        path = QPainterPath()
        for ring in region.rings:
            path.addPolygon(polygon(self._pixels(ring).clip(-1e6, 1e6)))
        self.painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        self.painter.fillPath(path, colour(_resolved(self.theme, region.fill)))
        self.painter.setRenderHint(QPainter.RenderHint.Antialiasing, True)

    def _image(self, image: marks.Image) -> None:
        cells = _shaded(self.theme, image.stops, image.values[::-1])
        corners = np.sort(self._pixels(image.corners).clip(-1e6, 1e6), axis=0)
        self._cells(cells, QRectF(*corners[0], *corners[1] - corners[0]), smooth=image.smooth)

    def _cells(self, cells: np.ndarray, frame: QRectF, *, smooth: bool) -> None:
        """Stretch RGBA bytes of the shape (down, across, 4) over a frame."""
        picture = QImage(
            cells.tobytes(), cells.shape[1], cells.shape[0], QImage.Format.Format_RGBA8888
        ).copy()
        if self.letters.outlined and not smooth and max(cells.shape) < 100:
            picture = picture.scaled(picture.size() * 12)  # SVG viewers blur small images
        self.painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, smooth)
        self.painter.drawImage(frame, picture)

    def _tiles(self, tiles: marks.Tiles) -> None:
        corners = np.sort(self._pixels(tiles.corners), axis=1)
        self._style(None, tiles.rim, 1, 1)
        for values, stops, (low, high) in zip(tiles.values, tiles.stops, corners.tolist(), strict=True):
            frame = QRectF(QPointF(*low), QPointF(*high))
            self._cells(_shaded(self.theme, stops, values[::-1]), frame, smooth=tiles.smooth)
            self.painter.drawRect(frame)

    def _label(self, label: marks.Label) -> None:
        name = _resolved(self.theme, label.colour)
        self.letters.label(label.text, self._pixels(label.anchors), name, label.size, label.sides)

    def _inscription(self, mark: marks.Inscription) -> None:
        text = mark.text
        if mark.shorter is not None:
            text = elided(_first_to_fit((text, *mark.shorter), mark.size, mark.room), mark.size, mark.room)
        width = text_width(text, mark.size)
        shrink = min(1.0, mark.room / max(width, 1))
        self.painter.save()
        self.painter.translate(*self._pixels(mark.at).tolist())
        self.painter.scale(shrink, shrink)
        if mark.backed:
            box = QRectF(-mark.align * width - 1, -mark.size / 2, width + 2, mark.size)
            self.painter.fillRect(box, colour(self.theme.card, 0.9))
        self.letters.write(text, 0, 0, _resolved(self.theme, mark.colour), mark.size, mark.align)
        self.painter.restore()

    def _caption(self, caption: marks.Caption) -> None:
        text = _first_to_fit((caption.text, *caption.shorter), caption.size, self.area.width() - 50)
        name = _resolved(self.theme, caption.colour)
        if caption.above:
            self.letters.above(text, name, caption.size)
        else:
            self.letters.corner(text, name, caption.size, caption.top_left)

    def _tags(self, tags: marks.Tags) -> None:
        indent = tags.size + 6 if tags.swatches else 0
        for index, point in enumerate(self._pixels(tags.points).tolist()):
            text = cut_in_the_middle(tags.texts[index], tags.size, tags.room - indent)
            width = indent + text_width(text, tags.size)
            self.painter.save()
            self.painter.setClipping(False)
            self.painter.translate(*point)
            self.painter.rotate(-90 if tags.upright else 0)
            self.painter.translate(-tags.align * width, 0)
            if index == tags.framed:
                self._style(None, "accent", 1, 1)
                self.painter.drawRoundedRect(QRectF(0, -7.5, width + 4, 15), 4, 4)
            if tags.swatches:
                fill, shape = tags.swatches[index]
                self._style(fill, None, 0, 1)
                self._shapes(np.array([[indent / 2, 0]]), shape, tags.size / 3)
            self.letters.write(text, indent, 0, _resolved(self.theme, tags.colour), tags.size)
            self.painter.restore()

    def _prompt(self, prompt: marks.Prompt) -> None:
        self.letters.centred(prompt.text, self.theme.muted)
