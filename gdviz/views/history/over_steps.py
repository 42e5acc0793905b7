"""What the views over the steps share: an axis of steps or epochs, and curves thinned out for drawing."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import TypeVar

import numpy as np

from gdviz.core.arrays import Floats, Ints
from gdviz.core.i18n import _
from gdviz.state.edits.basic import Edit, go_to
from gdviz.state.scene import Scene
from gdviz.training.run import Run
from gdviz.views.axes import Axis, Scale
from gdviz.views.marks import Colour, Dots, Label, Line, Segments
from gdviz.views.view import Marks, Pick, Switch, View
from gdviz.views.viewport import Pixel, Viewport, xy

_Value = TypeVar("_Value")
_BINS = 220  # stretches of steps that a curve is drawn in, each about two pixels wide
_MOST_REMEMBERED = 600  # points of parameters, which is the measured steps of a few runs
_QUICK_STEPS = 20_000  # that can all be looked at in every frame
_VISIBLE_MOVE = 0.02  # of a plot's height, which is about four pixels
_CLEAR_MOVE = 0.15  # of a plot's height; curves that move less have no fall to frame
_FEWEST_STEPS = 10  # in a frame
_LINE = 15  # pixels between names


def on_axis(scene: Scene, run: Run, steps: Floats | Ints | float) -> Floats:
    """Convert steps to the unit of the axis."""
    return run.plan.epoch_at(steps) if scene.display.epochs else np.asarray(steps, float)


def _length(scene: Scene, run: Run) -> int:
    """Return the steps that the axis spans. A hidden open end gives way to a round number past the cursor."""
    if not run.plan.open_ended:
        return run.plan.steps
    return int(10 ** max(2, len(str(scene.step)))) if scene.display.hide_answers else run.steps


def step_axis(scene: Scene) -> Axis:
    last = max(float(on_axis(scene, run, _length(scene, run))) for run in scene.runs)
    name = _("epoch") if scene.display.epochs else _("step")
    scale: Scale = "steps" if scene.display.log_steps else "linear"
    axis = Axis.over(name, 0, max(last, 1e-9) if last else 1, scale=scale)
    return replace(axis, whole=not 0 < last < 1)


def framed_step_axis(scene: Scene, curves: Sequence[Floats], up: Axis) -> Axis:
    """Return an axis of the steps in which these curves move, if they are level for most of the run.

    It spans all steps while a run grows or its end is hidden, and where a learner's own loop is compared.
    """
    axis = step_axis(scene)
    if axis.scale != "linear" or not scene.results.finished or scene.check or scene.results.watched:
        return axis
    ends = []
    largest_move = 0.0
    for curve in curves:
        heights = np.nan_to_num((up.place(curve[:, 1]) - up.low) / up.span, nan=1).clip(0, 1)
        moving = np.flatnonzero(np.abs(heights - heights[-1]) > _VISIBLE_MOVE)
        ends.append(curve[moving[-1] + 1, 0] if len(moving) else 0)
        largest_move = max(largest_move, np.ptp(heights))
    ends += [on_axis(scene, run, run.best_step or 0) for run in scene.runs]
    end = max(1.5 * float(np.max(ends)), float(on_axis(scene, scene.run, _FEWEST_STEPS)))
    if largest_move < _CLEAR_MOVE or end > axis.high / 4:
        return axis
    return replace(axis, high=end, whole=end >= 1)


def beyond_the_frame(scene: Scene, viewport: Viewport, height: float) -> Marks:
    """Say at the right edge, at this height, that the cursor or the end of the run lies further on."""
    right = viewport.ranges[1, 0]
    anchor = xy(right, height).clip(*viewport.ranges)
    if on_axis(scene, scene.run, scene.step) > right:
        text = _("now at step {step} →").format(step=f"{scene.step:,}")
        yield Label("beyond", text, anchor, "accent")
    elif on_axis(scene, scene.run, scene.last_step - 1) > right:
        text = _("goes on to step {step} →").format(step=f"{scene.last_step:,}")
        yield Label("future steps", text, anchor, "muted")


def measured_steps(run: Run) -> Ints:
    """Return each first step, then ever fewer. A growing run keeps the ones that it had."""
    ratio = 1.06 if run.trace.size <= 1_000 else 1.2
    ladder = ratio ** np.arange(np.log(run.steps + 1) / np.log(ratio))
    steps = np.unique(np.r_[0, ladder, run.steps].astype(np.int64))
    return run.trace.at_hand(steps)


def remembered(measure: Callable[[Floats], _Value]) -> Callable[[Floats], _Value]:
    """Keep what is measured at each point of parameters, so that a growing run is measured only once."""
    known: dict[int, _Value] = {}

    def recall(parameters: Floats) -> _Value:
        point = hash(parameters.tobytes())
        if point not in known:
            if len(known) > _MOST_REMEMBERED:
                known.clear()
            known[point] = measure(parameters)
        return known[point]

    return recall


def _edges(places: Floats, steps: int) -> Ints:
    edges = np.floor(places + 1e-6).clip(0, steps)
    return np.unique(np.append(edges, min(edges[-1] + 1, steps))).astype(np.int64)


@lru_cache(maxsize=32)
def _step_edges(axis: Axis, steps: int) -> Ints:
    return _edges(axis.across(_BINS), steps)


def steps_in_view(scene: Scene, viewport: Viewport, run: Run) -> Ints:
    if scene.display.epochs:
        return _edges(run.plan.step_at(viewport.axes.x.across(_BINS)), run.steps)
    return _step_edges(viewport.axes.x, run.steps)


def peaks(values: Floats, edges: Ints) -> tuple[Floats, Floats]:
    """Thin a curve to steps and values that look the same: the lowest and highest between each two edges."""
    if edges[-1] - edges[0] < len(edges):
        return edges.astype(float), values[edges]
    seen = values[edges[0] : edges[-1] + 1]
    if len(seen) < _QUICK_STEPS and (seen[1:] <= seen[:-1] * (1 + 1e-9)).all():  # it only falls
        return edges.astype(float), values[edges]
    # A long stretch is judged by its first steps, which keeps millions of steps quick.
    gaps = np.diff(edges, append=edges[-1] + 1)
    samples = values[edges[:, None] + np.minimum(np.arange(24), gaps[:, None] - 1)]
    low = samples.min(1)
    high = samples.max(1)
    ends = samples[:, [0, -1]]
    jagged = (low < ends.min(1)) | (high > ends.max(1))
    pairs = np.where(jagged[:, None], np.column_stack([high, low]), samples[:, :1])
    kept = np.column_stack([np.ones(len(edges), bool), jagged]).ravel()
    return np.repeat(edges, 2)[kept].astype(float), pairs.ravel()[kept]


def so_far(scene: Scene, viewport: Viewport, run: Run, values: Floats) -> Floats:
    """Return the curve of these values up to the current step."""
    step = scene.step_of(run)
    edges = steps_in_view(scene, viewport, run)
    steps, heights = peaks(values[: step + 1], np.append(edges[edges < step], step))
    return xy(on_axis(scene, run, steps), heights)


def whole(scene: Scene, viewport: Viewport, run: Run, values: Floats) -> Floats:
    steps, heights = peaks(values, steps_in_view(scene, viewport, run))
    return xy(on_axis(scene, run, steps), heights)


def step_under(scene: Scene, viewport: Viewport, pixel: Pixel) -> int:
    across = viewport.values(pixel)[0]
    step = scene.run.plan.step_at(across) if scene.display.epochs else across
    return int(np.clip(np.round(step), 0, scene.last_step))


def pointer_marks(viewport: Viewport, step: int, point: Floats, readings: Sequence[str]) -> Marks:
    """Mark the point of a curve that is under the pointer, and write its step and readings beside it."""
    text = "\n".join([_("step {step}").format(step=f"{step:,}"), *readings])
    yield Line("pointer", viewport.vertical(point[0]), "border", 1)
    yield Dots("pointer", point, "card", 4, "ink")
    yield Label("pointer", text, point.clip(*viewport.ranges), "ink", 12)


def _spread_out(heights: Floats, top: float, bottom: float) -> Floats:
    """Return pixels near these, in the same order, each at least a line from the next."""
    order = np.argsort(heights, kind="stable")
    lines = _LINE * np.arange(len(heights))
    pushed = np.maximum.accumulate(heights[order].clip(top, bottom) - lines)
    return np.asarray((np.minimum(pushed, bottom - lines[-1]) + lines)[np.argsort(order)])


def names_at_ends(viewport: Viewport, ends: Floats, names: Sequence[str], colours: Sequence[Colour]) -> Marks:
    """Write names in a column beyond the last step that is drawn, each tied to the end of its line."""
    (_left, top), (right, bottom) = viewport.area
    column = min(viewport.pixels(xy(ends[0, 0], viewport.ranges[0, 1]))[0] + 14, right - 4)
    pixels = np.nan_to_num(viewport.pixels(ends)).clip(*viewport.area)
    anchors = viewport.values(xy(column, _spread_out(pixels[:, 1], top + 9, bottom - 9)))
    for index, (name, colour) in enumerate(zip(names, colours, strict=True)):
        yield Segments("tie", viewport.values(pixels[[index]]), anchors[[index]], colour, 0.8, 0.5)
        yield Label("path", name, anchors[index], colour, sides=((1, 0),))


class StepsView(View):
    def options(self, scene: Scene) -> Sequence[Switch | Pick]:
        batched = scene.display.epochs or any(run.plan.batch_size for run in scene.runs)
        log_steps = Switch(_("log steps"), "log_steps")
        return [log_steps, Switch(_("epochs"), "epochs")] if batched else [log_steps]

    def hint(self, scene: Scene) -> str:
        return _("click to jump to a step")

    def click(self, scene: Scene, viewport: Viewport, pixel: Pixel) -> Edit | None:
        return partial(go_to, step=step_under(scene, viewport, pixel)) if scene.has_run else None
