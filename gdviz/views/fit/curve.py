"""Fit along one feature: the points, the model's line, its earlier places, and the errors."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.data.dataset import Dataset
from gdviz.core.i18n import _
from gdviz.core.text import short
from gdviz.state.edits.basic import Edit
from gdviz.state.edits.classes import dragged_threshold
from gdviz.state.scene import Scene
from gdviz.training.framing import FIRST_HOPS, zigzags
from gdviz.training.run import Run
from gdviz.views.axes import Axes, Axis
from gdviz.views.classes.styles import class_values, mistakes, new_class_choices
from gdviz.views.fit.class_points import class_rows, shown_rows
from gdviz.views.fit.points import (
    MOST_DOTS,
    PointsView,
    cell_value,
    data_axis,
    data_of,
    data_points,
    equation_caption,
    feature_pick,
    held_out_caption,
    rings,
    rows_along,
    shown_feature,
    single_output,
    single_outputs,
    with_start,
)
from gdviz.views.fit.regions import cuts
from gdviz.views.marks import (
    DASHES,
    DOTTED,
    SIDES,
    Dots,
    Label,
    Line,
    Polygons,
    Prompt,
    Segments,
    hop_arrows,
    run_dot,
    run_line,
)
from gdviz.views.parts import dot_radius
from gdviz.views.view import GRAB_RADIUS, Drag, Marks, Pick, Switch, starting_at
from gdviz.views.viewport import Pixel, Viewport, boxes, xy
from gdviz.views.wording import best_fit_name

_POINTS = 160  # along a curve
_MOST_RESIDUALS = 300  # more would be a grey band
_SINGLE_STEPS = 12  # after so many, one step hardly moves the line
_HOP_ROOM = 8  # heights of the data; a hop that goes further would squash the points
_EARLIER = (0.3, 0.2, 0.12, 0.07)  # how strongly the lines of earlier steps show


def _classifies(scene: Scene) -> bool:
    """Tell whether y is a probability. It is not where the target had too many values for a run."""
    return scene.offer.has_classes and (scene.has_run or not data_of(scene).rows)


def _classes(scene: Scene) -> tuple[float, ...]:
    return class_values(scene) or (0.0, 1.0)


def _as_zero_and_one(data: Dataset, one: float) -> Floats:
    return (data.y == one).astype(float)


def _curve(scene: Scene, viewport: Viewport, run: Run, parameters: Floats) -> Floats:
    x = viewport.axes.x.across(9 if run.model.is_straight else _POINTS)
    return xy(x, single_output(run, rows_along(scene, x), parameters))


def _earlier_steps(run: Run, step: int) -> list[int]:
    """Return the steps whose lines stay: the last few, and later, when steps are small, ones further back."""
    backs = range(1, min(step, len(_EARLIER)) + 1)
    steps = [step - back if step <= _SINGLE_STEPS else int(step * 0.55**back) for back in backs]
    return sorted(run.trace.at_hand(np.array(steps, np.int64)).tolist(), reverse=True)


def _hop_heights(scene: Scene, x: Floats) -> Floats:
    """Return the predictions at x over the first hops, as (steps, x). It is empty unless they zigzag."""
    rows = rows_along(scene, x)
    steps = np.arange(min(FIRST_HOPS, scene.run.steps) + 1)
    if len(scene.run.trace.at_hand(steps)) < len(steps):
        return np.zeros((0, len(x)))
    first = scene.run.trace.parameters[steps]
    with np.errstate(over="ignore", invalid="ignore"):
        heights = np.array([scene.run.model.predict(rows, parameters) for parameters in first])
        return heights if zigzags(heights[:, np.ptp(heights, axis=0).argmax()]) else heights[:0]


def _hops(scene: Scene, ends: Floats) -> Marks:
    """Draw an arrow from each line to the next, towards the end of the data that swings most."""
    x = np.linspace(ends[0], ends[1], 4 * FIRST_HOPS)
    heights = _hop_heights(scene, x)
    if not len(heights):
        return
    swings_right = np.ptp(heights[:, -1]) >= np.ptp(heights[:, 0])
    for step in range(min(scene.now, FIRST_HOPS)):
        index = step + (len(x) - FIRST_HOPS - 1 if swings_right else 1)
        yield from hop_arrows([step, step + 1], xy(x[index], heights[step : step + 2, index]))


class CurveView(PointsView):
    def __init__(self) -> None:
        super().__init__()
        self._zero_and_one = lru_cache(maxsize=1)(_as_zero_and_one)

    def places(self, scene: Scene) -> tuple[Floats, Floats]:
        data = data_of(scene)
        classes = scene.run.model.examples.classes if scene.has_run else None
        y = data.y if classes is None else self._zero_and_one(data, classes[1])
        return data.x[:, shown_feature(scene)], y

    def cells(self, scene: Scene, place: Floats) -> Mapping[str, float]:
        data = data_of(scene)
        y = _classes(scene)[int(place[1] >= 0.5)] if _classifies(scene) else float(place[1])
        cells = ((data.inputs[0], place[0]), (data.target, y))
        return {field.name: cell_value(scene, field, value) for field, value in cells}

    def axes(self, scene: Scene) -> Axes:
        data = data_of(scene)
        ends = self.extents(data)[shown_feature(scene)]
        low, high = self.extents(data)[-1]
        x = data_axis(data.features[shown_feature(scene)], *ends)
        if _classifies(scene):
            value = data.target.show(_classes(scene)[1])
            name = _("probability of {name} = {value}").format(name=data.target.name, value=value)
            return Axes(x, Axis(name, -0.15, 1.15, is_share=True), shrinks=False, headed=True)
        widened = False
        if scene.has_run and data.target.kind == "number":
            start = scene.run.model.predict(rows_along(scene, ends), scene.run.plan.start)
            middle = (low + high) / 2
            room = _HOP_ROOM * (high - low)
            low, high = with_start(low, high, start)
            for hop in _hop_heights(scene, ends):
                if not np.abs(hop - middle).max() <= room:
                    break
                widened = True
                low = min(low, hop.min())
                high = max(high, hop.max())
        return Axes(x, data_axis(data.target, low, high), shrinks=False, widened=widened, headed=True)

    def options(self, scene: Scene) -> Sequence[Switch | Pick]:
        if not self.has_every_feature(scene):
            return feature_pick(scene)
        if not _classifies(scene):
            return [Switch(_("squares"), "squares")]
        choices = new_class_choices(scene) if self.is_editable(scene) else []
        return [Pick(_("more classes"), choices)] if choices else ()

    def hint(self, scene: Scene) -> str:
        return _("click to add · drag to move · right-click to remove") if self.is_editable(scene) else ""

    def backdrop(self, scene: Scene, viewport: Viewport) -> Marks:
        if _classifies(scene):
            return class_rows(scene, viewport, *self.places(scene))
        return data_points(scene, viewport, *self.places(scene), np.arange(data_of(scene).rows), "ink")

    def foreground(self, scene: Scene, viewport: Viewport) -> Marks:
        if not scene.has_run:
            if not data_of(scene).rows:
                yield Prompt("empty", _("Click anywhere to add points, or open a table."))
            return
        run = scene.run
        x, y = self.places(scene)
        current = _curve(scene, viewport, run, run.trace.parameters[scene.now])
        a_pixel = viewport.axes.y.span / viewport.size[1]
        hops = []
        if 0 < scene.now <= FIRST_HOPS:  # while all their lines are drawn
            hops = list(_hops(scene, self.extents(run.data)[shown_feature(scene)]))
        earlier = zip(_earlier_steps(run, scene.now), _EARLIER, strict=False)
        for step, alpha in [(step, 0.25) for step in range(scene.now)] if hops else earlier:
            curve = _curve(scene, viewport, run, run.trace.parameters[step])
            if not np.allclose(curve, current, rtol=0, atol=a_pixel):  # or the current line would cover it
                yield run_line("earlier", curve, 0, 1.5, alpha)
        if len(x) <= _MOST_RESIDUALS:
            yield Dots("keep clear", xy(x, y), None, 5)
            if self.has_every_feature(scene):
                yield from _residuals(scene, viewport, x, y)
        best = None if run.best is None else _curve(scene, viewport, run, run.best)
        if best is not None:
            yield Line("best", best, "best", 2.2, dashes=DOTTED)
        for number, each in single_outputs(scene):
            curve = _curve(scene, viewport, each, scene.parameters_of(each)) if number else current
            yield run_line("model", curve, number, 3)
            low, high = viewport.ranges[:, 1]
            if curve[:, 1].min() > high or curve[:, 1].max() < low:
                yield run_dot(curve[len(curve) // 2], number)  # its marker at the edge tells where it went
        yield from hops
        yield from rings(scene, lambda rows: xy(x[rows], y[rows]), dot_radius(len(x)))
        if _classifies(scene):
            yield from _threshold(scene, viewport)
        yield equation_caption(scene, viewport)
        if best is not None and not np.allclose(best, current, rtol=0, atol=a_pixel):
            # Under the model's own curve, there would be nothing green for the label to name.
            yield Label("best", best_fit_name(scene.run), best[:: len(best) // 8], "best", sides=SIDES[:3])
        if _classifies(scene) and len(rows := shown_rows(scene)):
            sliced = not self.has_every_feature(scene)
            yield from mistakes(scene, viewport, rows, xy(x[rows], y[rows]), sliced=sliced)
        if len(x) <= MOST_DOTS:
            yield from held_out_caption(scene)

    def grab(self, scene: Scene, viewport: Viewport, pixel: Pixel) -> Drag | None:
        if (point := super().grab(scene, viewport, pixel)) or not scene.has_run:
            return point
        model = scene.run.model
        here = scene.run.trace.parameters[scene.now]
        near = np.linspace(viewport.values(pixel - 12)[0], viewport.values(pixel + 12)[0], 49)
        distances = viewport.distance(xy(near, model.predict(rows_along(scene, near), here)), pixel)
        if not distances.min() <= GRAB_RADIUS - 2:
            return _grab_threshold(scene, viewport, pixel)
        grabbed = rows_along(scene, near[[distances.argmin()]])

        def drag(to: Pixel) -> Edit:
            x, y = viewport.values(to.clip(*viewport.area))
            row = rows_along(scene, np.array([x]))
            return starting_at(scene, model.dragged(here, grabbed, row, y))

        return drag


def _threshold(scene: Scene, viewport: Viewport) -> Marks:
    """Draw the threshold, and an upright boundary wherever the curve crosses it."""
    run = scene.run
    threshold = run.plan.spec.threshold
    x = viewport.axes.x.across(_POINTS)
    boundaries = cuts(run, rows_along(scene, x), run.trace.parameters[scene.now], viewport)
    yield Line("threshold", viewport.horizontal(threshold), "ink", 1.2, dashes=DASHES[1])
    yield from (run_line("boundary", line, 0, 1.5) for line in boundaries)
    text = _("threshold {value}").format(value=short(threshold))
    yield Label("threshold", text, xy(x[:: _POINTS // 8], threshold), "ink")
    if boundaries:
        yield Label("boundary", _("boundary"), xy(boundaries[0][0, 0], [0.7, 0.3, 0.85, 0.15]), "accent")


def _grab_threshold(scene: Scene, viewport: Viewport, pixel: Pixel) -> Drag | None:
    height = viewport.pixels(xy(0, scene.run.plan.spec.threshold))[1]
    if not _classifies(scene) or abs(pixel[1] - height) > GRAB_RADIUS / 2:
        return None
    return lambda to: dragged_threshold(viewport.values(to)[1])


def _residuals(scene: Scene, viewport: Viewport, x: Floats, y: Floats) -> Marks:
    run = scene.run
    rows = run.model.examples.train.index
    actual = xy(x[rows], y[rows])
    predicted = xy(x[rows], run.model.predict(run.data.x[rows], run.trace.parameters[scene.now]))
    if scene.display.squares and not _classifies(scene):
        pixels = viewport.pixels(actual)
        inwards = np.where(pixels[:, 0] < viewport.area[:, 0].mean(), 1, -1)
        sides = np.abs(viewport.pixels(predicted) - pixels)[:, 1] * viewport.axes.x.span / viewport.size[0]
        squares = boxes(actual, predicted + xy(inwards * sides, 0)).clip(*viewport.ranges)
        yield Polygons("squares", squares, ["accent"] * len(rows), 0.13)
    yield Segments("residuals", actual, predicted, "muted", 1, 0.6 if len(x) <= 50 else 0.25)
