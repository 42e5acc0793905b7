"""Formulas with real fractions, roots and indices, laid out quickly enough to change in every frame."""

import html
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise, takewhile

from PySide6.QtCore import QBuffer, QPointF, QSize, Qt
from PySide6.QtGui import QFontMetricsF, QGuiApplication, QImage, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QLabel, QSizePolicy, QWidget

from gdviz.formulas.layout import RELATIONS, LatexNode, as_text, parse
from gdviz.lessons.questions import Text
from gdviz.ui.plot.canvas import colour, pen
from gdviz.ui.plot.lettering import font_of
from gdviz.ui.theme import Theme
from gdviz.ui.widgets.basics import label

_INDENT = 18
_LINE_GAP = 3
_FORMULA_GAP = 8


@dataclass
class _Box:
    """A typeset piece is measured from its left end on the baseline, with y downwards."""

    width: float = 0.0
    above: float = 0.0
    below: float = 0.0
    texts: list[tuple[float, float, str, int, bool]] = field(default_factory=list)  # with size and italics
    strokes: list[list[tuple[float, float]]] = field(default_factory=list)

    def put(self, other: "_Box", x: float, y: float = 0.0) -> "_Box":
        self.texts += [(x + left, y + base, *rest) for left, base, *rest in other.texts]  # type: ignore[misc]
        self.strokes += [[(x + px, y + py) for px, py in stroke] for stroke in other.strokes]
        self.above = max(self.above, other.above - y)
        self.below = max(self.below, other.below + y)
        self.width = max(self.width, x + other.width)
        return self


@lru_cache(maxsize=2048)
def _word(text: str, size: int, italic: bool, pad: float = 0.0) -> _Box:
    width = QFontMetricsF(font_of(size, italic=italic)).horizontalAdvance(text)
    return _Box(width + 2 * pad, 0.8 * size, 0.25 * size, [(pad, 0.0, text, size, italic)])


def _row(nodes: Sequence[LatexNode], size: int) -> _Box:
    box = _Box()
    left = 0.0
    for previous, node in pairwise([LatexNode("plain"), *nodes]):
        if {previous.kind, node.kind} != {"_", "^"}:  # an index and a power stand one over the other
            left = box.width
        box.put(_node(node, size), left)
    return box


def _node(node: LatexNode, size: int) -> _Box:
    if node.kind == "frac":
        top, bottom = (_row(part, max(9, round(0.86 * size))) for part in node.parts)
        width = max(top.width, bottom.width) + 6
        bar = -0.3 * size
        box = _Box(width, strokes=[[(1.5, bar), (width - 1.5, bar)]])
        box.put(top, (width - top.width) / 2, bar - 1 - top.below)
        return box.put(bottom, (width - bottom.width) / 2, bar + 2 + bottom.above)
    if node.kind == "sqrt":
        inner = _row(node.parts[0], size)
        top_edge = -inner.above - 1.5
        end = inner.width + 10
        sign = [(1, -0.25 * size), (3, -0.35 * size), (5, inner.below - 1), (8, top_edge), (end, top_edge)]
        return _Box(end + 1, 1 - top_edge, strokes=[sign]).put(inner, 9)
    if node.parts:
        return _Box().put(
            _row(node.parts[0], max(8, round(0.7 * size))), 0.5, (-0.4 if node.kind == "^" else 0.22) * size
        )
    return _word(
        node.text.replace("·", "\N{THIN SPACE}·\N{THIN SPACE}"),
        size,
        node.kind == "name",
        0.22 * size if node.kind == "operator" else 0.0,
    )


@lru_cache(maxsize=256)
def _laid_out(source: str, size: int, width: int) -> _Box:
    """Lines break before an equals sign if they can, else before a plus or a minus, best outside brackets."""
    sides: list[list[_Box]] = [[]]
    bracketed: set[int] = set()  # ids of the terms that go on inside a bracket
    depth = 0
    for node in parse(source):
        if node.kind == "operator" and node.text in RELATIONS and (len(sides) > 1 or len(sides[0]) > 1):
            sides.append([])
        if (node.kind == "operator" and depth <= 1) or not sides[-1]:
            sides[-1].append(_Box())
            if depth > 0:
                bracketed.add(id(sides[-1][-1]))
        depth += node.text.count("(") - node.text.count(")")
        sides[-1][-1].put(_node(node, size), sides[-1][-1].width)
    lines = [_Box()]
    for side in sides:
        for place, term in enumerate(side):
            rest = takewhile(lambda each: id(each) in bracketed, side[place + 1 :])
            whole = term.width + sum(each.width for each in rest)
            needed = whole if id(term) not in bracketed and whole <= width - 2 * _INDENT else term.width
            if not place:
                needed = sum(each.width for each in side)
            if lines[-1].width + needed > width and lines[-1].width > _INDENT:
                lines.append(_Box(_INDENT * (2 if place else 1)))
            lines[-1].put(term, lines[-1].width)
    block = _Box()
    for line in lines:
        block.put(line, 0, block.below + line.above + _LINE_GAP)
    return block


def _draw(painter: QPainter, box: _Box, ink: str, top: float = 0.0) -> None:
    """Draw a box. `top` is how far the painter is moved down, so that strokes can lie on whole pixels."""
    painter.setPen(pen(ink, 1))
    for x, y, text, size, italic in box.texts:
        painter.setFont(font_of(size, italic=italic))
        painter.drawText(QPointF(x, y), text)
    for stroke in box.strokes:
        painter.drawPolyline([QPointF(x, round(y + top) + 0.5 - top) for x, y in stroke])


def _inline(source: str, ink: str, size: int, width: int) -> str:
    """Return a formula as an image for rich text. Its middle is at the height of a fraction's bar."""
    box = _row(parse(source), size)
    line_break = "<br>" if box.width > width else ""
    if line_break:
        box = _laid_out(source, size, width)
        height = math.ceil(box.below) + 2
    else:
        half = math.ceil(max(box.above - 0.3 * size, box.below + 0.3 * size))
        box = _Box().put(box, 0, half + round(0.3 * size))
        height = 2 * half
    ratio = QGuiApplication.primaryScreen().devicePixelRatio()
    shown = QSize(math.ceil(box.width) + 2, height)
    image = QImage(shown * ratio, QImage.Format.Format_ARGB32_Premultiplied)
    image.setDevicePixelRatio(ratio)
    image.fill(0)
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        _draw(painter, box, ink)
    png = QBuffer()
    image.save(png, "PNG")  # type: ignore[call-overload]
    address = f"data:image/png;base64,{png.data().toBase64().toStdString()}"
    tag = f'<img src="{address}" width="{shown.width()}" height="{height}" style="vertical-align: middle">'
    return line_break + tag + line_break


def text_label(text: Text, theme: Theme, role: str = "", size: int = 13, width: int = 250) -> QLabel:
    """Make a label of a teacher's words, with their formulas typeset. All else in them stays plain text."""
    made = label(str(text), role, wrap=True)
    if len(text.pieces) > 1:
        ink = theme.muted if role == "muted" else theme.ink
        parts = [
            _inline(piece, ink, size + 1, width) if index % 2 else html.escape(piece).replace("\n", "<br>")
            for index, piece in enumerate(text.pieces)
        ]
        made.setAccessibleName(str(text))
        made.setTextFormat(Qt.TextFormat.RichText)
        made.setText("".join(parts))
    return made


class Formulas(QWidget):
    """Formulas one under another. A line that starts with # is a heading."""

    def __init__(self, theme: Theme, size: int = 14) -> None:
        super().__init__()
        self._theme = theme
        self._size = size
        self._sources: Sequence[str] = ()
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)

    def set_formulas(self, sources: Sequence[str]) -> None:
        if sources != self._sources:
            self._sources = sources
            self.setAccessibleName("; ".join(s[1:] if s[0] == "#" else as_text(s) for s in sources))
            self._fit()
            self.update()

    def _boxes(self) -> list[_Box]:
        heading = _Box(above=0, below=16)
        return [
            heading if source[0] == "#" else _laid_out(source, self._size, self.width())
            for source in self._sources
        ]

    def _fit(self) -> None:
        self.setFixedHeight(
            max(0, math.ceil(sum(box.below + _FORMULA_GAP for box in self._boxes()) - _FORMULA_GAP + 2))
        )

    def sizeHint(self) -> QSize:
        return QSize(100, self.height())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            top = 0.0
            for source, box in zip(self._sources, self._boxes(), strict=True):
                if top <= event.rect().bottom() and top + box.below >= event.rect().top():
                    self._paint(painter, source, box, top)
                top += box.below + _FORMULA_GAP

    def _paint(self, painter: QPainter, source: str, box: _Box, top: float) -> None:
        if source[0] == "#":
            painter.setFont(font_of(12, bold=True))
            painter.setPen(colour(self._theme.muted))
            painter.drawText(QPointF(0, top + 15), source[1:])
            return
        painter.save()
        painter.translate(0, top)
        shrink = min(1.0, self.width() / max(box.width, 1))  # a term that cannot be broken
        painter.scale(shrink, shrink)
        _draw(painter, box, self._theme.ink, top)
        painter.restore()
