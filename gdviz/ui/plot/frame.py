"""The grid, the ticks and the names of the axes."""

from PySide6.QtCore import QPointF
from PySide6.QtGui import QPainter

from gdviz.ui.plot.canvas import Canvas, pen
from gdviz.ui.plot.lettering import elided, text_width
from gdviz.ui.plot.ticks import ticks
from gdviz.views.marks import SMALL
from gdviz.views.viewport import xy

_NAME_SIZE = 12


def draw_frame(canvas: Canvas) -> None:
    if canvas.viewport.axes.drawn:
        canvas.painter.setRenderHint(QPainter.RenderHint.Antialiasing, canvas.letters.outlined)
        _draw_x_axis(canvas)
        _draw_y_axis(canvas)
        canvas.painter.setPen(pen(canvas.theme.border, 1))
        canvas.painter.drawPolyline(
            [canvas.area.topLeft(), canvas.area.bottomLeft(), canvas.area.bottomRight()]
        )
        canvas.painter.setRenderHint(QPainter.RenderHint.Antialiasing, True)


def _draw_x_axis(canvas: Canvas) -> None:
    area = canvas.area
    axis = canvas.viewport.axes.x
    found = ticks(axis, max(2, int(area.width() / 62)))
    widest = max((text_width(text, SMALL) for _value, text in found), default=0)
    if widest > 48:
        found = ticks(axis, max(2, int(area.width() / (widest + 18))))
    free = -1e9
    for value, text in found:
        x = float(canvas.viewport.pixels(xy(value, 1))[0])
        text = elided(text, SMALL, 110)
        canvas.painter.setPen(pen(canvas.theme.grid, 1))
        canvas.painter.drawLine(QPointF(x, area.top()), QPointF(x, area.bottom()))
        half = text_width(text, SMALL) / 2
        if (x := min(x, canvas.viewport.width - half - 2)) - half > free:
            canvas.letters.write(text, x, area.bottom() + 11, canvas.theme.muted, align=0.5)
            free = x + half + 4
    name = elided(axis.title, _NAME_SIZE, area.width())
    canvas.letters.write(name, area.center().x(), area.bottom() + 28, canvas.theme.muted, _NAME_SIZE, 0.5)


def _draw_y_axis(canvas: Canvas) -> None:
    area = canvas.area
    painter = canvas.painter
    found = ticks(canvas.viewport.axes.y, max(2, int(area.height() / 29)))
    widest = max((text_width(text, SMALL) for _value, text in found), default=0)
    size = SMALL if widest <= 42 else max(8, int(SMALL * 44 / widest))
    for value, text in found:
        y = float(canvas.viewport.pixels(xy(1, value))[1])
        painter.setPen(pen(canvas.theme.grid, 1))
        painter.drawLine(QPointF(area.left(), y), QPointF(area.right(), y))
        canvas.letters.write(elided(text, size, 45), area.left() - 4, y, canvas.theme.muted, size, align=1)
    painter.save()
    name = elided(canvas.viewport.axes.y.title, _NAME_SIZE, area.height() + 34)
    middle = max(area.center().y(), text_width(name, _NAME_SIZE) / 2 + 2)
    painter.translate(max(7.0, min(area.left() - widest - 16, 28.0)), middle)
    painter.rotate(-90)
    canvas.letters.write(name, 0, 0, canvas.theme.muted, _NAME_SIZE, 0.5)
    painter.restore()
