"""A figure as a player for any browser: frames from the painter, with their numbers and the verdict."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from gdviz.core.errors import Progress
from gdviz.core.i18n import _
from gdviz.explain.summary import readout
from gdviz.state.captions import captions_of
from gdviz.state.playback import Pace, pace_of
from gdviz.state.scene import Scene
from gdviz.state.suiting import view_title
from gdviz.ui.export import page
from gdviz.ui.export.figure import Figure
from gdviz.ui.export.filming import TILE, Camera, data_url

_FRAMES = 30
_FIRST_STEPS = 8  # these teach the most, so none is skipped
_ROOM = 1_900_000  # bytes of pictures, at the usual size


@dataclass(frozen=True)
class _Frame:
    step: int
    numbers: str
    notes: list[str]
    patches: list[str]


def chosen_steps(pace: Pace, first: int, last: int, shown: int) -> list[int]:
    """Every step of a short range. Of a long one, the first few, and then as Play would space them."""
    if last - first <= _FRAMES:
        return list(range(first, last + 1))
    steps = list(range(first, first + _FIRST_STEPS))
    for left in range(_FRAMES - _FIRST_STEPS, 1, -1):
        now = pace.time_of(steps[-1])
        step = round(pace.step_at(now + (pace.time_of(last) - now) / left))
        steps.append(min(max(step, steps[-1] + 1), last - left + 1))
    return sorted({*steps, shown, last})


def _numbers(scene: Scene) -> str:
    """Of a watch, each loop has a line."""
    step, *own = readout(scene.run, scene.step, scene.told_last_step)
    if not scene.results.watched:
        return "   ".join(part.replace(" ", "\xa0") for part in (step, *own))
    lines = [step]
    for number, run in reversed(scene.results.numbered):
        parts = readout(run, scene.step, None)[1:]
        if run.steps < scene.step:  # or its last ordinary numbers would pass for those of this step
            parts.append(_("(at step {step}, the last that can be drawn)").format(step=f"{run.steps:,}"))
        lines.append(f"{scene.results.names[number]}:  {'  '.join(parts)}")
    return "\n".join(lines)


def _frames(
    figure: Figure, cameras: Sequence[Camera], steps: Sequence[int], progress: Progress
) -> list[_Frame]:
    frames = []
    with ThreadPoolExecutor(1) as encoder:  # Pillow encodes one frame while the next is painted
        encoding: list[Future[_Frame]] = []
        for done, step in enumerate(steps):
            progress(done / len(steps))
            now = figure.at(step)
            pictures = [camera.pixels(now) for camera in cameras]
            patches = map(Camera.patch, cameras, pictures)
            notes = [now.note(name) for name in figure.names]
            frames += [frame.result() for frame in encoding]
            encoding = [encoder.submit(_frame, step, _numbers(now.scene), notes, patches)]
        return frames + [frame.result() for frame in encoding]


def _frame(step: int, numbers: str, notes: list[str], patches: Iterator[str]) -> _Frame:
    return _Frame(step, numbers, notes, list(patches))


def _thinned(frames: list[_Frame], room: float, shown: int) -> list[_Frame]:
    """Crowded plots make large patches. Then every other frame goes, the late ones first."""
    frames = list(frames)
    while sum(map(len, {patch for frame in frames for patch in frame.patches})) > room:
        spare = [frame for frame in frames[1:-1] if frame.step != shown]
        if not spare:
            break
        for frame in spare[len(spare) // 3 :: 2]:
            frames.remove(frame)
    return frames


def _remark(steps: Sequence[int]) -> str:
    if len(steps) > steps[-1] - steps[0]:
        return ""
    message = _("The player holds {count} of the steps from {first} to {last}, so it skips some.")
    return message.format(count=len(steps), first=f"{steps[0]:,}", last=f"{steps[-1]:,}")


def player_html(figure: Figure, progress: Progress) -> str:
    """The figure's size is that of one view's picture. The player opens at the figure's step."""
    scene = figure.scene
    first, last = figure.framing.steps(scene.last_step)
    shown = min(max(scene.step, first), last)
    figure = figure.at(shown)
    zoom = min(figure.size[0] / TILE[0], figure.size[1] / TILE[1])
    cameras = [Camera(figure, name, figure.size, zoom) for name in figure.names]
    stills = [data_url(camera.still, exact=True) for camera in cameras]
    backdrops = [data_url(camera.backdrop, exact=True) for camera in cameras]
    pace = pace_of(scene.runs, scene.last_step)
    room = _ROOM * max(1, np.prod(figure.size) / np.prod(page.USUAL_SIZE)) - sum(map(len, stills + backdrops))
    frames = _thinned(_frames(figure, cameras, chosen_steps(pace, first, last, shown), progress), room, shown)
    steps = [frame.step for frame in frames]
    patches = list(dict.fromkeys(patch for frame in frames for patch in frame.patches))
    seconds = np.diff([pace.time_of(step) for step in (*steps, last)]).clip(0.12, 0.6)
    film = {
        "first": steps.index(shown),
        "backdrops": backdrops,
        "patches": patches,
        "frames": [
            {
                "numbers": frame.numbers,
                "notes": frame.notes,
                "patches": list(map(patches.index, frame.patches)),
                "milliseconds": round(1000 * wait),
            }
            for frame, wait in zip(frames, seconds.tolist(), strict=True)
        ],
        "words": {
            "play": _("Play"),
            "pause": _("Pause"),
            "step": _("Step"),
            "back": _("Earlier step"),
            "forward": _("Later step"),
        },
        "accent": figure.theme.accent,
        "border": figure.theme.muted,
    }
    size = (round(figure.size[0] / zoom), round(figure.size[1] / zoom))
    captions = () if scene.display.hide_answers else figure.captions or captions_of(scene.results)
    return page.player(
        title=figure.framing.title.strip(),
        tiles=[
            page.Tile(view_title(name, scene.results.experiment.spec), figure.note(name), still, size)
            for name, still in zip(figure.names, stills, strict=True)
        ],
        names=scene.results.names,
        numbers=_numbers(figure.scene),
        remark="" if scene.display.hide_answers else _remark(steps),
        captions=(*captions, *figure.warnings),
        film=film,
        theme=figure.theme,
    )
