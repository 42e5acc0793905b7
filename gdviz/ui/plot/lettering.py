"""Text on a plot: always plain, and placed where it covers the least."""

import re
import textwrap
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QGuiApplication, QPainter, QPainterPath, QPen

from gdviz.core.arrays import Floats
from gdviz.views.marks import NORMAL, SMALL

_GAPS = (6, 16, 30, 50)
_BESIDE = 12  # pixels; a label that is further from what it names has a leader


@lru_cache(maxsize=64)
def font_of(size: int, *, bold: bool = False, italic: bool = False) -> QFont:
    font = QFont(QGuiApplication.font())
    font.setPixelSize(size)
    font.setBold(bold)
    font.setItalic(italic)
    font.setHintingPreference(QFont.HintingPreference.PreferVerticalHinting)  # widths that scale exactly
    return font


@lru_cache(maxsize=4096)
def text_width(text: str, size: int, bold: bool = False) -> float:
    return QFontMetricsF(font_of(size, bold=bold)).horizontalAdvance(text)


def elided(text: str, size: int, width: float, bold: bool = False) -> str:
    text = " ".join(text[:400].split())
    if text_width(text, size, bold) <= width:
        return text
    return QFontMetricsF(font_of(size, bold=bold)).elidedText(text, Qt.TextElideMode.ElideRight, width)


def cut_in_the_middle(text: str, size: int, width: float) -> str:
    if text_width(text, size) <= width:
        return text
    return QFontMetricsF(font_of(size)).elidedText(text, Qt.TextElideMode.ElideMiddle, width)


@lru_cache(maxsize=64)
def _places_around(sides: tuple[tuple[int, int], ...], anchors: int) -> tuple[Floats, Floats, Floats]:
    """Return the offsets of a label's places in pixels, their shifts in its own size, and their ranks."""
    ways = np.array(sides, float)
    gaps = np.array(_GAPS, float)[:, None, None]
    ranks = np.arange(anchors)[:, None, None] * 0.05 + gaps[:, :, 0] / 14 + np.arange(len(ways)) * 0.1
    return ways * gaps, (ways - 1) / 2, ranks.ravel()


class Lettering:
    def __init__(self, painter: QPainter, area: QRectF, paper: str, outlined: bool) -> None:
        self._painter = painter
        self._area = area
        self._paper = paper
        self.outlined = outlined
        self.choices: dict[int, int] = {}  # where each label stood in the last frame
        self.holding = False  # in a drag, labels stay there whatever they cover
        self._count = 0
        self._points: list[tuple[Floats, float]] = []
        self._obstacles = np.zeros((3, 0))  # x, y and radius
        self._lines: list[Floats] = []
        self._taken: list[tuple[float, float, float, float]] = []

    def write(
        self,
        text: str,
        x: float,
        y: float,
        name: str,
        size: int = SMALL,
        align: float = 0,
        bold: bool = False,
    ) -> None:
        """Write text that is centred on y. `align` is the share of it that lies left of x."""
        origin = QPointF(x - align * text_width(text, size, bold), y + 0.36 * size)
        font = font_of(size, bold=bold)
        if self.outlined:
            path = QPainterPath()
            path.setFillRule(Qt.FillRule.WindingFill)
            path.addText(origin, font, text)
            self._painter.fillPath(path, QColor(name))
        else:
            self._painter.setFont(font)
            self._painter.setPen(QColor(name))
            self._painter.drawText(origin, text)

    def avoid_points(self, points: Floats, radius: float) -> None:
        self._points.append((points, radius + 1))

    def avoid_line(self, points: Floats) -> None:
        self._lines.append(points)

    def centred(self, text: str, name: str) -> None:
        letter = text_width(text, NORMAL) / max(len(text), 1) or 1
        lines = textwrap.wrap(text, max(8, int(0.85 * min(self._area.width(), 440) / letter)), max_lines=8)
        middle = self._area.center()
        for row, line in enumerate(lines):
            self.write(line, middle.x(), middle.y() + 19 * (row - len(lines) / 2), name, NORMAL, align=0.5)

    def label(self, text: str, at: Floats, name: str, size: int, sides: Sequence[tuple[int, int]]) -> None:
        """Write a label beside a pixel, or beside the best of several. It is left out if there is no room."""
        lines, extent = self._measure(text, size)
        room = self._area.adjusted(-2, -2, 2, 2)
        seen = [point for point in np.reshape(at, (-1, 2)).tolist() if room.contains(*point)]
        anchors = np.reshape(seen, (-1, 1, 1, 2))
        offsets, shifts, ranks = _places_around(tuple(sides), len(seen))
        corners = anchors + (offsets + shifts * extent)
        placed = self._place(lines, extent, corners.reshape(-1, 2), ranks, name, size)
        if placed is not None:
            self._lead(placed, placed + extent, anchors.reshape(-1, 2), name)

    def _lead(self, low: Floats, high: Floats, anchors: Floats, name: str) -> None:
        """Draw a thin line from a label's box to its nearest anchor, unless it stands beside that."""
        edges = anchors.clip(low, high)
        distances = np.hypot(*(anchors - edges).T)
        nearest = distances.argmin()
        if distances[nearest] > _BESIDE:
            self._painter.setPen(QPen(QColor(name), 0.8))
            self._painter.drawLine(QPointF(*edges[nearest]), QPointF(*anchors[nearest]))

    def corner(self, text: str, name: str, size: int, top_left: bool) -> None:
        """Write text in the emptiest corner or middle of an edge, or always at the top left."""
        lines, extent = self._measure(text, size)
        area = self._area
        rows = np.arange(4) * 17.0
        xs = (area.left() + 8, area.right() - 8 - extent[0], area.center().x() - extent[0] / 2)
        ys = (area.top() + 4 + rows, area.bottom() - 4 - extent[1] - rows)
        corners = np.array([(x, y) for row in ys for x in xs for y in row])
        ranks = np.tile(rows, 6) / 4 + np.repeat([0, 0.5, 2, 1, 1.5, 2.5], 4) * (1e3 if top_left else 1)
        self._place(lines, extent, corners, ranks, name, size)

    def above(self, text: str, name: str, size: int) -> None:
        self._painter.setClipping(False)
        self.write(self._measure(text, size)[0][0], self._area.left(), self._area.top() - 9, name, size)
        self._painter.setClipping(True)

    def _measure(self, text: str, size: int) -> tuple[list[str], Floats]:
        text = re.sub(r"(?<![^\s(])-(?=[\d ])", "−", text)
        lines = [elided(line, size, self._area.width() - 18) for line in text.split("\n")]
        return lines, np.array([max(text_width(line, size) for line in lines), 1.25 * size * len(lines)])

    def _place(
        self, lines: list[str], extent: Floats, corners: Floats, ranks: Floats, name: str, size: int
    ) -> Floats | None:
        """Write lines at the best of these top left corners, and return it. Lower ranks are preferred."""
        self._count += 1
        if not len(corners):
            return None
        area = self._area
        low = np.array([area.left() + 3, area.top() + 1])
        moved = np.maximum(np.minimum(corners, (area.right() - 3, area.bottom() - 1) - extent), low)
        choice = self._choose(moved, extent, ranks + np.abs(moved - corners).sum(1) / 10)
        if choice is None:
            return None
        self.choices[self._count] = choice
        left, top = moved[choice].tolist()
        self._taken.append((left, top, left + extent[0], top + extent[1]))
        paper = QColor(self._paper)
        paper.setAlphaF(0.8)
        self._painter.setPen(Qt.PenStyle.NoPen)
        self._painter.setBrush(paper)
        self._painter.drawRoundedRect(QRectF(left - 2, top, extent[0] + 4, extent[1]), 3, 3)
        for row, line in enumerate(lines):
            self.write(line, left, top + 1.25 * size * (row + 0.5), name, size)
        return np.array([left, top])

    def _choose(self, corners: Floats, extent: Floats, ranks: Floats) -> int | None:
        """Choose a corner. A label stays where it was while that is good, so that it does not hop in Play."""
        for left, top, right, bottom in self._taken:
            ranks[((corners < (right + 4, bottom)) & (corners + extent > (left - 4, top))).all(1)] = np.inf
        last = self.choices.get(self._count, len(ranks))
        first = int(ranks.argmin())
        if ranks[first] == np.inf:
            return None
        if self.holding and last < len(ranks) and ranks[last] < np.inf:
            return last
        likely = [first, last] if last < len(ranks) and ranks[last] < ranks[first] + 2 else [first]
        clear = np.flatnonzero(self._covered(corners[likely], extent) == 0)
        if len(clear):
            return likely[clear[-1 if ranks[likely[-1]] < ranks[first] + 0.6 else 0]]
        if (
            last < len(ranks)
            and ranks[last] < ranks[first] + 4
            and not self._covered(corners[[last]], extent)
        ):
            return last  # the likeliest place is covered, and searching the rest takes long
        costs = ranks + self._covered(corners, extent)
        return last if last < len(ranks) and costs[last] < costs.min() + 2 else int(costs.argmin())

    def _covered(self, corners: Floats, extent: Floats) -> Floats:
        for line in self._lines:
            along = np.append(0, np.hypot(*(line[1:] - line[:-1]).T).cumsum())
            samples = np.arange(0, along[-1] + 1, max(7, along[-1] / 100))
            self._points.append((np.array([np.interp(samples, along, values) for values in line.T]).T, 2))
        if self._points:
            groups, radii = zip(*self._points, strict=True)
            more = np.vstack([np.concatenate(groups).T, np.repeat(radii, list(map(len, groups)))])
            self._obstacles = np.hstack([self._obstacles, more]).astype(np.float32)
        self._lines = []
        self._points = []
        x, y, radius = self._obstacles
        middle = (corners + extent / 2).astype(np.float32)
        half = (extent / 2).tolist()
        hit = (np.abs(x - middle[:, :1]) < half[0] + radius) & (np.abs(y - middle[:, 1:]) < half[1] + radius)
        return np.asarray(hit @ radius)
