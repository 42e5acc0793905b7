"""Icons drawn from a few strokes, so that they are sharp at any scale and need no font."""

from collections.abc import Callable
from functools import cache

from PySide6.QtCore import QByteArray, QRectF, Qt
from PySide6.QtGui import QIcon, QPainter, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QPushButton

from gdviz.ui.widgets.basics import button

# SVG paths in a square of 16. Those that end in Z are filled.
_PATHS = {
    "play": "M4.5 3 L13 8 L4.5 13 Z",
    "pause": "M4.5 3.5 H6 V12.5 H4.5 Z M10 3.5 H11.5 V12.5 H10 Z",
    "back": "M10 3.5 L5.5 8 L10 12.5",
    "forward": "M6 3.5 L10.5 8 L6 12.5",
    "start": "M4 3.5 V12.5 M12 3.5 L7.5 8 L12 12.5",
    "end": "M12 3.5 V12.5 M4 3.5 L8.5 8 L4 12.5",
    "undo": "M5.5 3 L2.5 6 L5.5 9 M2.5 6 H10 A3.5 3.5 0 0 1 10 13 H7",
    "redo": "M10.5 3 L13.5 6 L10.5 9 M13.5 6 H6 A3.5 3.5 0 0 0 6 13 H9",
    "enlarge": "M9.5 3 H13 V6.5 M13 3 L9.5 6.5 M6.5 13 H3 V9.5 M3 13 L6.5 9.5",
    "shrink": "M13 6.5 H9.5 V3 M13 3 L9.5 6.5 M3 9.5 H6.5 V13 M3 13 L6.5 9.5",
    "close": "M4.5 4.5 L11.5 11.5 M11.5 4.5 L4.5 11.5",
    "more": "M3 7.7 h.6 v.6 h-.6 Z M7.7 7.7 h.6 v.6 h-.6 Z M12.4 7.7 h.6 v.6 h-.6 Z",
}


def _svg(name: str, colour: str) -> str:
    path = _PATHS[name]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><path d="{path}" stroke="{colour}" '
        f'fill="{colour if path.endswith("Z") else "none"}" stroke-width="1.5" stroke-linecap="round" '
        'stroke-linejoin="round"/></svg>'
    )


@cache
def icon(name: str, colour: str) -> QIcon:
    made = QIcon()
    for mode, opacity in ((QIcon.Mode.Normal, 1.0), (QIcon.Mode.Disabled, 0.3)):
        for side in (16, 24, 32, 48):
            picture = QPixmap(side, side)
            picture.fill(Qt.GlobalColor.transparent)
            with QPainter(picture) as painter:
                painter.setOpacity(opacity)
                QSvgRenderer(QByteArray(_svg(name, colour).encode())).render(
                    painter, QRectF(0, 0, side, side)
                )
            made.addPixmap(picture, mode)
    return made


def icon_button(
    name: str, colour: str, title: str, pressed: Callable[[], object], tip: str = ""
) -> QPushButton:
    """`title` is what a screen reader calls it, and its tip unless one is given."""
    made = button("", pressed, "icon", tip or title)
    made.setIcon(icon(name, colour))
    made.setAccessibleName(title)
    return made
