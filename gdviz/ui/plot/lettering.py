"""Text on a plot: always plain, and placed where it covers the least."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QGuiApplication, QPainter, QPainterPath

from gdviz.core.arrays import Floats

SMALL, NORMAL = 11, 13
# Where a label may stand from what it names, the likeliest first.
SIDES = ((1, -1), (-1, -1), (1, 1), (-1, 1), (0, -1), (1, 0), (-1, 0), (0, 1))
_GAPS = (6, 16, 30)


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


class Lettering:
    def __init__(self, painter: QPainter, area: QRectF, paper: str, outlined: bool) -> None:
        self._painter, self._area, self._paper, self.outlined = painter, area, paper, outlined
        self._obstacles: list[Floats] = []  # x, y and radius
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
        """Centred on y. `align` is the share of the text that lies left of x."""
        origin, font = (
            QPointF(x - align * text_width(text, size, bold), y + 0.36 * size),
            font_of(size, bold=bold),
        )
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
        self._obstacles.append(np.column_stack([points, np.full(len(points), radius + 1)]))

    def avoid_line(self, points: Floats) -> None:
        self._lines.append(points)

    def label(
        self, text: str, at: Floats, name: str, size: int = SMALL, sides: Sequence[tuple[int, int]] = SIDES
    ) -> None:
        """Beside a pixel, or beside the best of several. It is left out if there is no room."""
        lines, extent = self._measure(text, size)
        anchors = np.reshape(at, (-1, 1, 1, 2))
        anchors = anchors[
            [self._area.adjusted(-2, -2, 2, 2).contains(*point.ravel().tolist()) for point in anchors]
        ]
        ways, gaps = np.array(sides, float), np.array(_GAPS, float)[:, None, None]
        corners = anchors + ways * gaps + (ways - 1) / 2 * extent
        ranks = (
            np.arange(len(anchors))[:, None, None] * 0.05 + gaps[:, :, 0] / 12 + np.arange(len(ways)) * 0.1
        )
        self._place(lines, extent, corners.reshape(-1, 2), ranks.ravel(), name, size)

    def corner(self, text: str, name: str, size: int = SMALL, *, top_only: bool = False) -> None:
        """In the emptiest corner, or always at the top left."""
        lines, extent = self._measure(text, size)
        area, rows = self._area, np.arange(4) * 17.0
        xs, ys = (
            (area.left() + 8, area.right() - 8 - extent[0]),
            (area.top() + 4 + rows, area.bottom() - 4 - extent[1] - rows),
        )
        corners = np.array([(x, y) for row in ys for x in xs for y in row])
        ranks = np.tile(rows, 4) / 4 + np.repeat([0, 0.5, 1, 1.5], 4) * (1e3 if top_only else 1)
        self._place(lines, extent, corners, ranks, name, size)

    def _measure(self, text: str, size: int) -> tuple[list[str], Floats]:
        text = re.sub(r"(?<![^\s(])-(?=[\d ])", "−", text)
        lines = [elided(line, size, self._area.width() - 18) for line in text.split("\n")]
        return lines, np.array([max(text_width(line, size) for line in lines), 1.25 * size * len(lines)])

    def _place(
        self, lines: list[str], extent: Floats, corners: Floats, ranks: Floats, name: str, size: int
    ) -> None:
        if not len(corners):
            return
        area = self._area
        low = np.array([area.left() + 3, area.top() + 1])
        moved = np.clip(corners, low, np.maximum(low, [area.right() - 3, area.bottom() - 1] - extent))
        costs = ranks + np.abs(moved - corners).sum(1) / 10 + self._covered(moved, extent)
        if costs.min() >= 1e6:
            return
        left, top = moved[costs.argmin()].tolist()
        self._taken.append((left, top, left + extent[0], top + extent[1]))
        paper = QColor(self._paper)
        paper.setAlphaF(0.8)
        self._painter.setPen(Qt.PenStyle.NoPen)
        self._painter.setBrush(paper)
        self._painter.drawRoundedRect(QRectF(left - 2, top, extent[0] + 4, extent[1]), 3, 3)
        self._painter.setBrush(Qt.BrushStyle.NoBrush)
        for row, line in enumerate(lines):
            self.write(line, left, top + 1.25 * size * (row + 0.5), name, size)

    def _covered(self, corners: Floats, extent: Floats) -> Floats:
        for line in self._lines:
            along = np.concatenate([[0], np.hypot(*np.diff(line, axis=0).T).cumsum()])
            marks = np.linspace(0, along[-1], int(min(along[-1] / 6, 120)) + 2)
            self.avoid_points(np.column_stack([np.interp(marks, along, values) for values in line.T]), 1)
        self._lines, costs = [], np.zeros(len(corners))
        if self._obstacles:
            self._obstacles = [np.concatenate(self._obstacles)]
            x, y, radius = self._obstacles[0].T
            middle = corners + extent / 2
            hit = (np.abs(x - middle[:, :1]) < extent[0] / 2 + radius) & (
                np.abs(y - middle[:, 1:]) < extent[1] / 2 + radius
            )
            costs += hit @ radius
        for left, top, right, bottom in self._taken:
            costs += 1e6 * ((corners < [right + 4, bottom]) & (corners + extent > [left - 4, top])).all(1)
        return costs
