"""A figure as a file: a picture of one step, or a video or a player of them all."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PySide6.QtCore import QBuffer, QMarginsF, QRect, QSize, QSizeF
from PySide6.QtGui import QColor, QImage, QPageSize, QPainter, QPdfWriter
from PySide6.QtSvg import QSvgGenerator

from gdviz.core.errors import InputError, Progress
from gdviz.core.i18n import _
from gdviz.core.opening import loading
from gdviz.files.atomic import check_writable, write_whole
from gdviz.state.playback import pace_of
from gdviz.ui.export import page
from gdviz.ui.export.figure import Figure
from gdviz.ui.export.player import pixels_of, player_html

VIDEOS = (".gif", ".mp4")
MOVING = (*VIDEOS, ".html")
_GIF_RATE = 10
_MP4_RATE = 25  # frames a second; a GIF's delays come in hundredths
_LAST_FRAME = 1.5  # seconds
_SHORTEST = 4.0  # seconds, for a range of many steps
_PAPER = 255  # its index in a GIF's palette
_GIF_PIXELS = 1920 * 1080  # Pillow holds every frame in memory
_MP4_PIXELS = 4096 * 2304
# The pictures are sRGB. Without these tags a player guesses, by the video's size, and the colours shift.
_MP4_COLOURS = {
    "colorspace": "bt709",
    "color_primaries": "bt709",
    "color_trc": "iec61966-2-1",
    "color_range": "tv",
}


@contextmanager
def _buffer_for(file: BinaryIO) -> Iterator[QBuffer]:
    """Yield a device for Qt to write to, and then copy what it holds to the file."""
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    yield buffer
    file.write(buffer.data().data())


def _png(file: BinaryIO, figure: Figure, progress: Progress) -> None:
    with _buffer_for(file) as buffer:
        figure.image().save(buffer, "PNG")  # type: ignore[call-overload]


def _svg(file: BinaryIO, figure: Figure, progress: Progress) -> None:
    generator = QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)  # the default version cannot clip
    generator.setResolution(96)
    generator.setSize(QSize(*figure.size))
    generator.setViewBox(QRect(0, 0, *figure.size))
    generator.setTitle("gdviz")
    generator.setDescription("")
    with _buffer_for(file) as buffer:
        generator.setOutputDevice(buffer)
        with QPainter(generator) as painter:
            figure.draw(painter, outlined=True)  # the reader may lack the font


def _pdf(file: BinaryIO, figure: Figure, progress: Progress) -> None:
    with _buffer_for(file) as buffer:
        writer = QPdfWriter(buffer)
        writer.setResolution(96)
        writer.setCreator("gdviz")
        points = QSizeF(*figure.size) * 0.75
        writer.setPageSize(QPageSize(points, QPageSize.Unit.Point, "", QPageSize.SizeMatchPolicy.ExactMatch))
        writer.setPageMargins(QMarginsF())
        with QPainter(writer) as painter:
            figure.draw(painter)


def _frames(figure: Figure, rate: int, progress: Progress) -> Iterator[tuple[QImage, int]]:
    """Yield each picture, and for how many frames it stands. The pace is that of Play."""
    first, last = figure.framing.steps(figure.scene.last_step)
    pace = pace_of(figure.scene.runs, figure.scene.last_step)
    start = pace.time_of(first)
    end = pace.time_of(last)
    seconds = max(end - start, min(_SHORTEST, 0.2 * (last - first)))  # Play hurries through late steps
    times = np.linspace(start, end, math.ceil(seconds * rate), endpoint=False)
    steps = [max(first, int(pace.step_at(time))) for time in times] + [last] * round(_LAST_FRAME * rate)
    figure = figure.for_video()
    done = 0
    for step, repeats in groupby(steps):
        progress(done / len(steps))
        count = len(list(repeats))
        done += count
        yield figure.at(step).image(), count


def _rgb(picture: QImage) -> np.ndarray:
    picture = picture.convertToFormat(QImage.Format.Format_RGB888)
    rows = np.frombuffer(picture.constBits(), np.uint8).reshape(picture.height(), -1)
    return rows[:, : 3 * picture.width()].reshape(picture.height(), -1, 3).copy()


def _gif(file: BinaryIO, figure: Figure, progress: Progress) -> None:
    with loading("Pillow"):
        from PIL import Image, ImageColor

    # One palette for all frames, without dithering, is many times quicker and smaller.
    first, last = figure.framing.steps(figure.scene.last_step)
    samples = np.vstack([_rgb(figure.at(step).image()) for step in (first, min(first + 5, last), last)])
    palette = Image.fromarray(samples).quantize(_PAPER, Image.Quantize.MAXCOVERAGE)
    paper = ImageColor.getrgb(figure.theme.card)
    colours = [*((palette.getpalette() or []) + [0] * 3 * _PAPER)[: 3 * _PAPER], *paper]
    pictures = []
    delays = []
    for frame, count in _frames(figure, _GIF_RATE, progress):
        picture = Image.fromarray(_rgb(frame)).quantize(palette=palette, dither=Image.Dither.NONE)
        # Pillow matches colours only roughly, and on a slide a nearly white paper shows as a grey box.
        picture.putpalette(colours)
        picture.paste(_PAPER, mask=Image.fromarray(pixels_of(frame) == QColor(*paper).rgb()))
        pictures.append(picture)
        delays.append(count * 1000 // _GIF_RATE)
    pictures[0].save(file, "GIF", save_all=True, append_images=pictures[1:], duration=delays, loop=0)


def _mp4(file: BinaryIO, figure: Figure, progress: Progress) -> None:
    with loading("av"):
        import av
        from av.video.reformatter import Colorspace, VideoReformatter

    width, height = (side // 2 * 2 for side in figure.size)  # H.264 needs even sides
    with av.open(file, "w", format="mp4") as container:
        options = {"crf": "18", "preset": "veryfast", **_MP4_COLOURS}
        stream = container.add_stream("libx264", _MP4_RATE, options=options)
        codec = stream.codec_context
        codec.width = width
        codec.height = height
        codec.pix_fmt = "yuv420p"
        reformatter = VideoReformatter()  # one for all frames, since setting it up is slow
        shown = 0
        for picture, count in _frames(replace(figure, size=(width, height)), _MP4_RATE, progress):
            bgra = np.frombuffer(picture.constBits(), np.uint8).reshape(height, width, 4)
            frame = av.VideoFrame.from_numpy_buffer(bgra, "bgra")
            frame = reformatter.reformat(frame, format="yuv420p", dst_colorspace=Colorspace.ITU709)
            for _repeat in range(count):
                frame.pts = shown
                frame.time_base = Fraction(1, _MP4_RATE)
                shown = shown + 1
                container.mux(stream.encode(frame))
        container.mux(stream.encode())


def _html(file: BinaryIO, figure: Figure, progress: Progress) -> None:
    file.write(page.document(player_html(figure, progress), figure.framing.title, figure.theme).encode())


WRITERS = {".png": _png, ".svg": _svg, ".pdf": _pdf, ".gif": _gif, ".mp4": _mp4, ".html": _html}


def usual_size(suffix: str, views: int = 1) -> tuple[int, int]:
    """Return the size of the whole picture or, in a player, of each view."""
    if suffix == ".html":
        return page.USUAL_SIZE
    width = 960 if suffix == ".gif" else 1920
    return width, width * (6 if views == 2 else 9) // 16


def check_format(path: Path, size: tuple[int, int]) -> None:
    suffix = path.suffix.lower()
    if suffix not in WRITERS:
        raise InputError(_("The name must end in one of {endings}.").format(endings=" ".join(WRITERS)))
    if suffix == ".mp4" and find_spec("av") is None:
        raise InputError(_("This copy of gdviz has no MP4 encoder. Export a GIF, or install gdviz with pip."))
    if suffix == ".html" and size[0] * size[1] > _GIF_PIXELS:
        raise InputError(_("In a player, each view can be up to 1920x1080. Choose a smaller size."))
    if size[0] * size[1] > {".gif": _GIF_PIXELS, ".mp4": _MP4_PIXELS}.get(suffix, np.inf):
        raise InputError(
            _("A GIF can be up to 1920x1080, and an MP4 up to 4096x2304. Choose a smaller size.")
        )


def encode_figure(path: Path, figure: Figure, progress: Progress) -> bytes:
    """Return what the file is to hold. Encoders would report a full disk as a fault of their own."""
    check_format(path, figure.size)
    figure.check()
    check_writable(path)
    content = io.BytesIO()
    WRITERS[path.suffix.lower()](content, figure, progress)
    return content.getvalue()


def write_figure(path: Path, figure: Figure, progress: Progress = lambda _share: None) -> None:
    write_whole(path, encode_figure(path, figure, progress))
