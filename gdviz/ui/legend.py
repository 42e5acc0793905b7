"""Which line is which run: under the plots, on the screen and in exports."""

from collections.abc import Sequence

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QWidget

from gdviz.state.scene import Results
from gdviz.ui.plot.canvas import pen
from gdviz.ui.plot.lettering import Lettering, elided, text_width
from gdviz.ui.theme import Theme
from gdviz.ui.widgets.basics import on_change, show_if
from gdviz.views.marks import DASHES, SMALL

_LINE = 17  # the height of one
_SAMPLE = 30  # the stretch of a run's line, and the gap after it
_GAP = 18


class Legend:
    """The runs' names, on one line if that fits, or else in columns. A lone run needs no legend."""

    def __init__(self, names: Sequence[str], width: float) -> None:
        self.names = [elided(name, SMALL, width - _SAMPLE) for name in names] if len(names) > 1 else []
        widths = [_SAMPLE + text_width(name, SMALL) + _GAP for name in self.names]
        self.places: list[tuple[float, float]] = []
        self.height = 0
        for lines in range(1, len(widths) + 1):
            across = -(-len(widths) // lines)
            columns = [max(widths[first::across]) for first in range(across)]
            self.places = [
                (sum(columns[: number % across]), _LINE * (number // across + 0.5))
                for number in range(len(widths))
            ]
            self.height = _LINE * lines
            if sum(columns) - _GAP <= width:
                break

    def draw(self, painter: QPainter, letters: Lettering, theme: Theme, left: float, top: float) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for number, (name, (x, y)) in enumerate(zip(self.names, self.places, strict=True)):
            start = QPointF(left + x, top + y)
            painter.setPen(pen(theme.runs[number], 2, dashes=DASHES[number]))
            painter.drawLine(start, start + QPointF(_SAMPLE - 6, 0))
            letters.write(name, start.x() + _SAMPLE, start.y(), theme.ink)


class LegendStrip(QWidget):
    def __init__(self, theme: Theme, zoom: float) -> None:
        super().__init__()
        self._base_theme = theme
        self._theme = theme
        self._zoom = zoom
        self._names: Sequence[str] = ()
        self.legend = Legend((), 0)

    @on_change
    def refresh(self, results: Results) -> None:
        show_if(self, len(results.runs) > 1)
        if len(results.runs) > 1:
            self._names = results.names
            self._theme = self._base_theme.for_runs(results.experiment)
            self.setAccessibleName("; ".join(self._names))
            self._lay_out()

    def _lay_out(self) -> None:
        self.legend = Legend(self._names, self.width() / self._zoom - 16)
        self.setFixedHeight(round(self._zoom * self.legend.height))
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._lay_out()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.scale(self._zoom, self._zoom)
            letters = Lettering(painter, QRectF(self.rect()), self._theme.window, False)
            self.legend.draw(painter, letters, self._theme, 8, 0)
