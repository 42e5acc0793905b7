"""One view's frames for the player: a backdrop once, and for each step only what differs from it."""

import base64
import io
from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QImage, QPainter

from gdviz.core.opening import loading
from gdviz.ui.export.figure import Figure
from gdviz.ui.plot.canvas import colour

TILE = (400, 270)  # a view's size on the page: narrow enough that a phone hardly shrinks its text


def _pixels(picture: QImage) -> np.ndarray:
    return np.frombuffer(picture.constBits(), np.uint32).reshape(picture.height(), -1).copy()


def data_url(pixels: np.ndarray, *, exact: bool) -> str:
    """A PNG. A patch is thin lines, where a palette's error does not show as it would on a wide gradient."""
    with loading("Pillow"):
        from PIL import Image

    picture = Image.fromarray(pixels.view(np.uint8).reshape(*pixels.shape, 4))
    file = io.BytesIO()
    if exact:
        picture.convert("RGB").save(file, "PNG", compress_level=4)
    else:
        picture.quantize(128, Image.Quantize.FASTOCTREE).save(file, "PNG", compress_level=4)
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()


class Camera:
    """`size` is in the picture's own pixels, and `zoom` of them make one of the page's."""

    def __init__(self, figure: Figure, name: str, size: tuple[int, int], zoom: float) -> None:
        self._name = name
        self._size = size
        self._zoom = zoom
        self._key: object = None
        self._behind = QImage(*size, QImage.Format.Format_RGBA8888_Premultiplied)
        self.still = self.pixels(figure)
        self.backdrop = _pixels(self._behind)

    def _paint(self, picture: QImage, draw: Callable[[QPainter], object]) -> None:
        with QPainter(picture) as painter:
            painter.scale(self._zoom, self._zoom)
            draw(painter)

    def pixels(self, figure: Figure) -> np.ndarray:
        room = QRectF(0, 0, self._size[0] / self._zoom, self._size[1] / self._zoom)
        plot = figure.plot(self._name, room)
        key = (plot.viewport.axes, plot.view.backdrop_key(figure.scene))
        if key != self._key:
            self._key = key
            self._behind.fill(colour(figure.theme.card))
            self._paint(self._behind, plot.draw_backdrop)
        picture = self._behind.copy()
        self._paint(picture, plot.draw_foreground)
        return _pixels(picture)

    def patch(self, pixels: np.ndarray) -> str:
        return data_url(pixels * (pixels != self.backdrop), exact=False)
