"""A figure as a player for any browser: each view's backdrop once, and for each step what differs."""

import base64
import gzip
import io
import json
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace

import numpy as np
from PySide6.QtCore import QRectF, QSize
from PySide6.QtGui import QImage, QPainter, QTransform

from gdviz.core.arrays import Ints
from gdviz.core.errors import Progress
from gdviz.core.i18n import _
from gdviz.core.opening import loading
from gdviz.explain.summary import usual_interval
from gdviz.state.available_views import view_title
from gdviz.state.captions import captions_of, run_description, step_numbers
from gdviz.state.playback import Pace, pace_of
from gdviz.state.scene import Scene
from gdviz.ui.export import page
from gdviz.ui.export.figure import Backdrop, Figure, PlacedView

TILE = (400, 270)  # a view's size on the page: narrow enough that a phone hardly shrinks its text
_THIN = 0.1  # a patch that covers less of its picture is lines, where a rough palette does not show
_TINTS = 192  # of a palette's 256 colours


def pixels_of(picture: QImage) -> np.ndarray:
    """Return one number for each pixel, as (height, width)."""
    return np.frombuffer(picture.constBits(), np.uint32).reshape(picture.height(), -1).copy()


def data_url(pixels: np.ndarray, *, exact: bool) -> str:
    """Encode pixels as a PNG. Unless it is `exact`, it has a palette, and is a third of the size."""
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
        indices, palette = _with_true_tints(channels, np.asarray(rough), rough.getpalette("RGBA") or [])
        picture = Image.fromarray(indices)
        picture.putpalette(palette.tobytes(), "RGBA")
    file = io.BytesIO()
    picture.save(file, "PNG", compress_level=4)
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()


def _with_true_tints(
    channels: np.ndarray, indices: np.ndarray, rough: list[int]
) -> tuple[np.ndarray, np.ndarray]:
    """Add the commonest tints to Pillow's palette, which merges pale ones, and so two classes' regions."""
    cube = (64, 64, 64)
    cells = np.ravel_multi_index(tuple(channels[..., channel] >> 2 for channel in range(3)), cube)
    is_drawn = channels[..., 3] > 0
    commonest = np.argpartition(-np.bincount(cells[is_drawn], minlength=64**3), _TINTS)[:_TINTS]
    palette = np.full((256, 4), 255, np.uint8)
    palette.flat[: len(rough)] = rough
    palette[-_TINTS:, :3] = 4 * np.transpose(np.unravel_index(commonest, cube)) + 2
    index_of = np.zeros(64**3, np.uint8)
    index_of[commonest] = np.arange(256 - _TINTS, 256)
    found = index_of[cells]
    return np.where(is_drawn & (found > 0), found, indices), palette


class Camera:
    """It films one view. `size` is in the picture's pixels, and `zoom` of them make one of the page's."""

    def __init__(self, figure: Figure, name: str, size: tuple[int, int], zoom: float) -> None:
        self._name = name
        self._size = QSize(*size)
        self._room = QRectF(0, 0, size[0] / zoom, size[1] / zoom)
        self._transform = QTransform.fromScale(zoom, zoom)
        self._kept = Backdrop(QImage.Format.Format_RGBA8888_Premultiplied)
        self.still = self.pixels(figure)
        self.backdrop = pixels_of(self._behind(figure.plot(name, self._room)))

    def _behind(self, plot: PlacedView) -> QImage:
        return self._kept.picture(plot, self._size, self._transform)

    def pixels(self, figure: Figure) -> np.ndarray:
        plot = figure.plot(self._name, self._room)
        picture = self._behind(plot).copy()
        with QPainter(picture) as painter:
            painter.setTransform(self._transform)
            plot.draw_foreground(painter)
        return pixels_of(picture)

    def patch(self, pixels: np.ndarray) -> str:
        return data_url(np.where(pixels == self.backdrop, 0, pixels), exact=False)


_FRAMES = 30
_FIRST_STEPS = 8  # these teach the most, so none is skipped
_ROOM = 1_750_000  # bytes of pictures and numbers, at the usual size; a notebook adds a picture to print
_NUMBERED = 10_000  # steps; the numbers of more would outweigh the pictures
_NUMBERS_WORK = 50_000_000  # multiplications, where each step's exact cost takes a pass over the rows
_PRINTED = (1200, 400)  # a row of two views, in the picture for a printed notebook


@dataclass(frozen=True)
class _Frame:
    step: int
    notes: list[str]
    patches: list[str]


def chosen_steps(pace: Pace, first: int, last: int, shown: int) -> list[int]:
    """Return every step of a short range. Of a long one, the first few, and then as Play spaces them."""
    if last - first <= _FRAMES:
        return list(range(first, last + 1))
    steps = list(range(first, first + _FIRST_STEPS))
    for left in range(_FRAMES - _FIRST_STEPS, 1, -1):
        now = pace.time_of(steps[-1])
        step = round(pace.step_at(now + (pace.time_of(last) - now) / left))
        steps.append(min(max(step, steps[-1] + 1), last - left + 1))
    return sorted({*steps, shown, last})


def _numbered_steps(scene: Scene, first: int, last: int) -> list[int]:
    """Return the steps whose numbers the player holds: all of them, unless they are too many."""
    costly = [_NUMBERS_WORK // run.objective.work for run in scene.runs if run.plan.estimates_costs]
    most = max(1, min([_NUMBERED, *costly]))
    steps: Ints = np.arange(first, last + 1, usual_interval(last - first - 1, most))
    for run in scene.runs:  # a very long run would have to compute the other steps again
        steps = run.trace.at_hand(steps)
    return steps[steps >= first].tolist()


def _packed(numbers: dict[int, str]) -> str:
    """Compress the steps' numbers, for player.js. The gaps between steps take less room than the steps."""
    text = json.dumps([np.diff(list(numbers), prepend=0).tolist(), list(numbers.values())])
    return base64.b64encode(gzip.compress(text.encode(), 4, mtime=0)).decode()


def _frames(
    figure: Figure, cameras: Sequence[Camera], steps: Sequence[int], progress: Progress
) -> list[_Frame]:
    notes = []
    with ThreadPoolExecutor(1) as encoder:  # Pillow encodes one frame while the next is painted
        encoding: list[Future[list[str]]] = []
        for done, step in enumerate(steps):
            progress(done / len(steps))
            now = figure.at(step)
            pictures = [camera.pixels(now) for camera in cameras]
            notes.append([now.note(name) for name in figure.names])
            wait(encoding)  # or the pixels of all frames might be held at once
            encoding.append(encoder.submit(list, map(Camera.patch, cameras, pictures)))
    return list(map(_Frame, steps, notes, (patches.result() for patches in encoding)))


def _thinned(frames: list[_Frame], room: float, shown: int) -> list[_Frame]:
    """Drop every other frame, the late ones first, until the patches fit in this many bytes."""
    frames = list(frames)
    while sum(map(len, {patch for frame in frames for patch in frame.patches})) > room:
        spare = [frame for frame in frames[1:-1] if frame.step != shown]
        if not spare:
            break
        for frame in spare[len(spare) // 3 :: 2]:
            frames.remove(frame)
    return frames


def _remark(pictured: Sequence[int], numbered: Sequence[int]) -> str:
    if len(pictured) > pictured[-1] - pictured[0]:
        return ""
    message = _("The player has the pictures of {pictured} steps, and the numbers of {numbered}.")
    return message.format(pictured=len(pictured), numbered=f"{len(numbered):,}")


def printed_png(figure: Figure) -> str:
    """Return the whole figure as one PNG in base 64, for a notebook that is exported without its HTML."""
    size = (_PRINTED[0], _PRINTED[1] * -(-len(figure.names) // 2))
    picture = replace(figure, size=size).image().convertToFormat(QImage.Format.Format_RGBA8888)
    return data_url(pixels_of(picture), exact=False).partition(",")[2]


def player_html(figure: Figure, progress: Progress) -> str:
    """Return the player, which opens at the figure's step. The figure's size is that of one view."""
    scene = figure.scene
    first, last = figure.framing.steps(scene.last_step)
    pace = pace_of(scene.runs, scene.last_step)
    shown = min(max(scene.step, first), last)
    pictured = chosen_steps(pace, first, last, shown)
    figure = figure.at(shown)
    zoom = min(figure.size[0] / TILE[0], figure.size[1] / TILE[1])
    cameras = [Camera(figure, name, figure.size, zoom) for name in figure.names]
    stills = [data_url(camera.still, exact=False) for camera in cameras]
    backdrops = [data_url(camera.backdrop, exact=True) for camera in cameras]
    numbered = sorted({*_numbered_steps(scene, first, last), *pictured})
    numbers = dict(zip(numbered, step_numbers(scene.results, numbered, scene.told_last_step), strict=True))
    packed = _packed(numbers)
    room = _ROOM * max(1, np.prod(figure.size) / np.prod(page.USUAL_SIZE))
    room -= sum(map(len, [*stills, *backdrops, packed]))
    frames = _thinned(_frames(figure, cameras, pictured, progress), room, shown)
    steps = [frame.step for frame in frames]
    patches = list(dict.fromkeys(patch for frame in frames for patch in frame.patches))
    seconds = np.diff([pace.time_of(step) for step in (*steps, last)]).clip(0.12, 0.6)
    film = {
        "first": steps.index(shown),
        "numbers": packed,
        "backdrops": backdrops,
        "patches": patches,
        "frames": [
            {
                "step": frame.step,
                "numbers": numbers[frame.step],
                "notes": frame.notes,
                "patches": list(map(patches.index, frame.patches)),
                "milliseconds": round(1000 * delay),
            }
            for frame, delay in zip(frames, seconds.tolist(), strict=True)
        ],
        "words": {
            "play": _("Play"),
            "pause": _("Pause"),
            "step": _("Step"),
            "goTo": _("Go to step"),
            "pictured": _("The pictures show step {step}."),
            "back": _("Earlier step"),
            "forward": _("Later step"),
        },
        "accent": figure.theme.accent,
        "border": figure.theme.muted,
    }
    size = (round(figure.size[0] / zoom), round(figure.size[1] / zoom))
    captions = captions_of(scene.results) if figure.captions is None else figure.captions
    return page.player(
        title=figure.framing.title.strip(),
        tiles=[
            page.Tile(view_title(name, scene.results.experiment.spec), figure.note(name), still, size)
            for name, still in zip(figure.names, stills, strict=True)
        ],
        names=scene.results.names,
        description=run_description(scene.results),
        numbers=numbers[shown],
        remark="" if scene.display.hide_answers else _remark(steps, numbered),
        captions=figure.warnings if scene.display.hide_answers else (*captions, *figure.warnings),
        film=film,
        theme=figure.theme.for_runs(figure.scene.results.experiment),
    )
