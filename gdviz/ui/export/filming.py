"""One view's frames for the player: a backdrop once, and for each step only what differs from it."""

import base64
import io

import numpy as np
from PySide6.QtCore import QRectF, QSize
from PySide6.QtGui import QImage, QPainter, QTransform

from gdviz.core.opening import loading
from gdviz.ui.export.figure import Backdrop, Figure, Plot

TILE = (400, 270)  # a view's size on the page: narrow enough that a phone hardly shrinks its text
_THIN = 0.1  # a patch that covers less of its picture is lines, where a rough palette does not show
_TINTS = 192  # of a palette's 256 colours


def pixels_of(picture: QImage) -> np.ndarray:
    """One number for each pixel."""
    return np.frombuffer(picture.constBits(), np.uint32).reshape(picture.height(), -1).copy()


def data_url(pixels: np.ndarray, *, exact: bool) -> str:
    """A PNG. Unless it is `exact`, it has a palette, and is a third of the size."""
    with loading("Pillow"):
        from PIL import Image

    channels = pixels.view(np.uint8).reshape(*pixels.shape, 4)
    picture = Image.fromarray(channels)
    if exact:
        picture = picture.convert("RGB")
    elif np.count_nonzero(pixels) < _THIN * pixels.size:
        picture = picture.quantize(128, Image.Quantize.FASTOCTREE)
    else:
        rough = picture.quantize(256 - _TINTS, Image.Quantize.FASTOCTREE)
        places, palette = _with_true_tints(channels, np.asarray(rough), rough.getpalette("RGBA") or [])
        picture = Image.fromarray(places)
        picture.putpalette(palette.tobytes(), "RGBA")
    file = io.BytesIO()
    picture.save(file, "PNG", compress_level=4)
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()


def _with_true_tints(
    channels: np.ndarray, places: np.ndarray, rough: list[int]
) -> tuple[np.ndarray, np.ndarray]:
    """Pillow's palette merges pale tints, and so one class's region with another's. The commonest join it."""
    cube = (64, 64, 64)
    cells = np.ravel_multi_index(tuple(channels[..., place] >> 2 for place in range(3)), cube)
    is_drawn = channels[..., 3] > 0
    commonest = np.argpartition(-np.bincount(cells[is_drawn], minlength=64**3), _TINTS)[:_TINTS]
    palette = np.full((256, 4), 255, np.uint8)
    palette.flat[: len(rough)] = rough
    palette[-_TINTS:, :3] = 4 * np.transpose(np.unravel_index(commonest, cube)) + 2
    place_of = np.zeros(64**3, np.uint8)
    place_of[commonest] = np.arange(256 - _TINTS, 256)
    found = place_of[cells]
    return np.where(is_drawn & (found > 0), found, places), palette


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
