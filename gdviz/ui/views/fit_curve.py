"""Fit along one feature: the points, the model's line, its earlier places, and the errors."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from gdviz.analysis.run import Run
from gdviz.analysis.slices import start_through, typed_start
from gdviz.core.arrays import Floats
from gdviz.core.dataset import Dataset
from gdviz.core.i18n import _
from gdviz.core.models import MODELS
from gdviz.state.scene import Scene
from gdviz.state.session import Session
from gdviz.ui.plot.axes import Axes, Axis
from gdviz.ui.plot.canvas import Canvas
from gdviz.ui.plot.geometry import Geometry, Pixel
from gdviz.ui.plot.view import GRAB_RADIUS, Drag, Pick, Switch, write_centred
from gdviz.ui.theme import DOTTED
from gdviz.ui.views.points import (
    PointsView,
    cell_value,
    classes_in,
    data_axis,
    data_of,
    draw_points,
    extents,
    feature_pick,
    mark_rows,
    write_equation,
)

_MOST_RESIDUALS = 300
_EARLIER = (0.3, 0.2, 0.12, 0.07)  # how strongly the lines of earlier steps show


def _feature(scene: Scene) -> int:
    return (scene.display.feature or 0) % len(data_of(scene).features)


def _classifies(scene: Scene) -> bool:
    """Not where the target has too many values for that, and there is no run."""
    return MODELS[scene.results.experiment.spec.model].classifies and (
        scene.has_run or not data_of(scene).rows
    )


@lru_cache(maxsize=2)
def _as_zero_and_one(data: Dataset, one: float) -> Floats:
    return 1.0 * (data.y == one)


def _rows_at(scene: Scene, x: Floats) -> Floats:
    """Rows with these values of the shown feature, and the other features at their means."""
    rows = np.tile(scene.run.problem.design.mean[: len(data_of(scene).features)], (len(x), 1))
    rows[:, _feature(scene)] = x
    return rows


def _curve(geometry: Geometry, scene: Scene, run: Run, parameters: Floats) -> Floats:
    spec = run.plan.spec
    x = geometry.axes.x.across(9 if spec.model == "linear" and spec.degree == 1 else 160)
    return geometry.pixels(x, run.problem.predict(_rows_at(scene, x), parameters))


def _earlier_steps(step: int) -> list[int]:
    """The last few at first. Later on single steps do not show, so they reach further back."""
    return [
        step - back if step <= 12 else int(step * 0.55**back)
        for back in range(1, min(step, len(_EARLIER)) + 1)
    ]


class CurveView(PointsView):
    def places(self, scene: Scene) -> tuple[Floats, Floats]:
        data = data_of(scene)
        classes = scene.run.problem.design.classes if scene.has_run else None
        return data.x[:, _feature(scene)], data.y if classes is None else _as_zero_and_one(data, classes[1])

    def is_editable(self, scene: Scene) -> bool:
        return len(data_of(scene).features) == 1 and super().is_editable(scene)

    def cells(self, scene: Scene, place: Floats, adding: bool) -> Mapping[str, float]:
        data, y = data_of(scene), float(place[1])
        if _classifies(scene):
            y = classes_in(scene)[int(y >= 0.5)]
        fields = (data.inputs[0], data.target)
        return {
            field.name: cell_value(scene, field, value)
            for field, value in zip(fields, (place[0], y), strict=True)
        }

    def axes(self, scene: Scene) -> Axes:
        data, feature = data_of(scene), _feature(scene)
        x, (low, high) = data_axis(data.features[feature], *extents(data)[feature]), extents(data)[-1]
        if _classifies(scene):
            name = _("probability of {name} = {value}").format(
                name=data.target.name, value=data.target.show(classes_in(scene)[1])
            )
            return Axes(x, Axis(name, -0.15, 1.3, is_share=True), shrinks=False)
        if scene.has_run and data.target.kind == "number":
            # Show where the line starts, unless that would squash the points.
            start = scene.run.problem.predict(_rows_at(scene, extents(data)[feature]), scene.run.plan.start)
            near = start[np.abs(start - (low + high) / 2) <= 3.5 * (high - low)]
            low, high = near.min(initial=low), near.max(initial=high)
        y = data_axis(data.target, low, high)
        return Axes(x, y.between(y.low, y.high + 0.08 * y.span), shrinks=False)

    def note(self, scene: Scene) -> str:
        return _("other features at their means") if len(data_of(scene).features) > 1 else ""

    def options(self, scene: Scene) -> Sequence[Switch | Pick]:
        if len(data_of(scene).features) > 1:
            return feature_pick(scene)
        return () if _classifies(scene) else [Switch(_("squares"), "squares")]

    def backdrop(self, canvas: Canvas, scene: Scene) -> None:
        draw_points(canvas, scene, *self.places(scene), np.arange(data_of(scene).rows), canvas.theme.ink)

    def foreground(self, canvas: Canvas, scene: Scene) -> None:
        if not scene.has_run:
            if not data_of(scene).rows:
                write_centred(canvas, _("Click anywhere to add points, or open a table."))
            return
        run, theme, (x, y) = scene.run, canvas.theme, self.places(scene)
        for step, alpha in zip(_earlier_steps(scene.now), _EARLIER, strict=False):
            canvas.run_line(_curve(canvas.geometry, scene, run, run.trace.parameters[step]), 0, 1.5, alpha)
        if len(x) <= _MOST_RESIDUALS:
            canvas.letters.avoid_points(canvas.pixels(x, y), 5)
            if len(run.data.features) == 1:
                self._draw_errors(canvas, scene, x, y)
        best = None if run.best is None else _curve(canvas.geometry, scene, run, run.best)
        if best is not None:
            canvas.line(best, theme.best, 2.2, dashes=DOTTED, solid=True)
        for number, each in scene.results.numbered:
            canvas.run_line(
                _curve(canvas.geometry, scene, each, each.trace.parameters[scene.step_of(each)]), number, 3
            )
        mark_rows(canvas, scene, x, y)
        write_equation(canvas, scene)
        if best is not None:
            canvas.letters.label(
                _("best fit"), best[:: len(best) // 8], theme.best, sides=((1, -1), (-1, -1), (1, 1))
            )
        if run.problem.design.test is not None and len(x) <= 2_000:
            canvas.letters.corner(_("○ test rows"), theme.muted)

    def _draw_errors(self, canvas: Canvas, scene: Scene, x: Floats, y: Floats) -> None:
        run = scene.run
        rows = run.problem.design.train.index
        points = canvas.pixels(x[rows], y[rows])
        feet = canvas.pixels(x[rows], run.problem.predict(run.data.x[rows], run.trace.parameters[scene.now]))
        if scene.display.squares and not _classifies(scene):
            for point, foot in zip(points, feet, strict=True):
                side = abs(foot[1] - point[1]) * (1 if point[0] < canvas.area.center().x() else -1)
                canvas.box(point, foot + np.array([side, 0]), canvas.theme.accent, 0.13)
        canvas.segments(points, feet, canvas.theme.muted, 1, 0.6 if len(x) <= 50 else 0.25)

    def grab(self, geometry: Geometry, scene: Scene, pixel: Pixel) -> Drag | None:
        return super().grab(geometry, scene, pixel) or (
            self._grab_line(geometry, scene, pixel) if scene.has_run else None
        )

    def _grab_line(self, geometry: Geometry, scene: Scene, pixel: Pixel) -> Drag | None:
        problem, here = scene.run.problem, scene.run.trace.parameters[scene.now]
        fine = replace(
            geometry.axes.x, low=geometry.values(pixel - 12)[0], high=geometry.values(pixel + 12)[0]
        ).across(49)
        distances = np.hypot(*(geometry.pixels(fine, problem.predict(_rows_at(scene, fine), here)) - pixel).T)
        if not distances.min() <= GRAB_RADIUS - 2:
            return None
        grabbed = _rows_at(scene, fine[[distances.argmin()]])

        def drag(session: Session, to: Pixel) -> None:
            x, y = geometry.values(np.clip(to, *geometry.corners()))
            start = start_through(problem, here, grabbed, _rows_at(scene, np.array([x])), y)
            session.set_options(start=typed_start(problem, start))

        return drag
