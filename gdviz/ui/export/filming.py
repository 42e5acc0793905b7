"""One view's frames for the player: a backdrop once, and for each step only what differs from it."""

import base64
import io

import numpy as np
from PySide6.QtCore import QRectF, QSize
from PySide6.QtGui import QImage, QPainter, QTransform

from gdviz.core.opening import loading
from gdviz.ui.export.figure import Backdrop, Figure, Plot

TILE = (400, 270)  # a view's size on the page: narrow enough that a phone hardly shrinks its text


def pixels_of(picture: QImage) -> np.ndarray:
    """One number for each pixel."""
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
        self._size = QSize(*size)
        self._room = QRectF(0, 0, size[0] / zoom, size[1] / zoom)
        self._transform = QTransform.fromScale(zoom, zoom)
        self._kept = Backdrop(QImage.Format.Format_RGBA8888_Premultiplied)
        self.still = self.pixels(figure)
        self.backdrop = pixels_of(self._behind(figure.plot(name, self._room)))

    def _behind(self, plot: Plot) -> QImage:
        return self._kept.picture(plot, self._size, self._transform)

    def pixels(self, figure: Figure) -> np.ndarray:
        plot = figure.plot(self._name, self._room)
        picture = self._behind(plot).copy()
        with QPainter(picture) as painter:
            painter.setTransform(self._transform)
            plot.draw_foreground(painter)
        return pixels_of(picture)

    def patch(self, pixels: np.ndarray) -> str:
        return data_url(pixels * (pixels != self.backdrop), exact=False)
