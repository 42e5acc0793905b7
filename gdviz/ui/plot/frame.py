"""The grid, the ticks and the names of the axes."""

from PySide6.QtCore import QPointF
from PySide6.QtGui import QPainter

from gdviz.ui.plot.canvas import Canvas, pen
from gdviz.ui.plot.lettering import SMALL, elided, text_width

_NAME_SIZE = 12


def draw_frame(canvas: Canvas) -> None:
    area, axes, theme, letters, painter = (
        canvas.area,
        canvas.axes,
        canvas.theme,
        canvas.letters,
        canvas.painter,
    )
    if not axes.drawn:
        return
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, letters.outlined)
    across = axes.x.ticks(max(2, int(area.width() / 62)))
    widest = max((text_width(text, SMALL) for _value, text in across), default=0)
    if widest > 48 and not (axes.x.field and axes.x.field.kind == "text"):
        across = axes.x.ticks(max(2, int(area.width() / (widest + 18))))
    free = -1e9
    for value, text in across:
        x, text = float(canvas.pixels(value, 1)[0]), elided(text, SMALL, 110)
        painter.setPen(pen(theme.grid, 1))
        painter.drawLine(QPointF(x, area.top()), QPointF(x, area.bottom()))
        half = text_width(text, SMALL) / 2
        if (x := min(x, canvas.geometry.width - half - 2)) - half > free:
            letters.write(text, x, area.bottom() + 11, theme.muted, align=0.5)
            free = x + half + 4
    up = axes.y.ticks(max(2, int(area.height() / 29)))
    widest = max((text_width(text, SMALL) for _value, text in up), default=0)
    size = SMALL if widest <= 42 else max(8, int(SMALL * 44 / widest))
    for value, text in up:
        y = float(canvas.pixels(1, value)[1])
        painter.setPen(pen(theme.grid, 1))
        painter.drawLine(QPointF(area.left(), y), QPointF(area.right(), y))
        letters.write(elided(text, size, 45), area.left() - 4, y, theme.muted, size, align=1)
    painter.setPen(pen(theme.border, 1))
    painter.drawPolyline([area.topLeft(), area.bottomLeft(), area.bottomRight()])
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, True)
    name = elided(axes.x.name, _NAME_SIZE, area.width())
    letters.write(name, area.center().x(), area.bottom() + 28, theme.muted, _NAME_SIZE, 0.5)
    painter.save()
    name = elided(axes.y.name, _NAME_SIZE, area.height() + 34)
    middle = max(area.center().y(), text_width(name, _NAME_SIZE) / 2 + 2)
    painter.translate(max(7.0, min(area.left() - widest - 16, 28.0)), middle)
    painter.rotate(-90)
    letters.write(name, 0, 0, theme.muted, _NAME_SIZE, 0.5)
    painter.restore()
