"""Fit for two classes over two features: the probability as a shade, and the decision boundary."""

from collections.abc import Mapping, Sequence

import numpy as np
from contourpy import contour_generator

from gdviz.analysis.run import Run
from gdviz.core.arrays import Floats
from gdviz.core.i18n import _
from gdviz.state.scene import Scene
from gdviz.ui.plot.axes import Axes
from gdviz.ui.plot.canvas import Canvas, channels
from gdviz.ui.plot.view import Pick, Switch, write_centred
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
)

_GRID = (48, 28)


def _class_name(scene: Scene, which: int) -> str:
    target = data_of(scene).target
    return f"{target.name} = {target.show(classes_in(scene)[which])}"


def _logits(canvas: Canvas, run: Run, parameters: Floats) -> Floats:
    rows = np.stack(np.meshgrid(canvas.axes.x.across(_GRID[0]), canvas.axes.y.across(_GRID[1])), -1).reshape(
        -1, 2
    )
    with np.errstate(over="ignore", invalid="ignore"):
        z = run.problem.scaling.apply(run.problem.design.expand(rows)) @ parameters
    return np.nan_to_num(z).reshape(_GRID[::-1])


def _boundaries(canvas: Canvas, logits: Floats) -> list[Floats]:
    tracer = contour_generator(canvas.axes.x.across(_GRID[0]), canvas.axes.y.across(_GRID[1]), logits)
    return [canvas.pixels(*np.asarray(line).T) for line in tracer.lines(0.0)]


class BoundaryView(PointsView):
    def places(self, scene: Scene) -> tuple[Floats, Floats]:
        return data_of(scene).x[:, 0], data_of(scene).x[:, 1]

    def cells(self, scene: Scene, place: Floats, adding: bool) -> Mapping[str, float]:
        data = data_of(scene)
        pairs = [
            *zip(data.inputs, place, strict=True),
            (data.target, classes_in(scene)[scene.display.adding % 2]),
        ]
        return {field.name: cell_value(scene, field, value) for field, value in pairs[: 2 + adding]}

    def axes(self, scene: Scene) -> Axes:
        data = data_of(scene)
        x, y = (data_axis(field, *extents(data)[place]) for place, field in enumerate(data.features))
        return Axes(x, y, shrinks=False)

    def options(self, scene: Scene) -> Sequence[Switch | Pick]:
        choices = [
            (_("click adds {name}").format(name=_class_name(scene, which)), {"adding": which})
            for which in (0, 1)
        ]
        return [Pick(choices[scene.display.adding % 2][0], choices), *feature_pick(scene)]

    def hint(self, scene: Scene) -> str:
        return ""

    def backdrop(self, canvas: Canvas, scene: Scene) -> None:
        is_one = data_of(scene).y == classes_in(scene)[1]
        for which, colour in enumerate(canvas.theme.classes):
            draw_points(canvas, scene, *self.places(scene), np.flatnonzero(is_one == which), colour)

    def foreground(self, canvas: Canvas, scene: Scene) -> None:
        if not scene.has_run:
            write_centred(canvas, _("Click anywhere to add points, or open a table."))
            return
        run, theme, (x, y) = scene.run, canvas.theme, self.places(scene)
        logits = _logits(canvas, run, run.trace.parameters[scene.now])
        leaning = np.tanh(logits / 2)  # from −1 for sure of class 0, to 1
        colours = np.where(leaning[..., None] > 0, channels(theme.classes[1]), channels(theme.classes[0]))
        low, high = canvas.geometry.corners()
        half_cell = (high - low) / (np.array(_GRID) - 1) / 2
        canvas.image(
            np.dstack([colours, 48 * np.abs(leaning)]), low - half_cell, high + half_cell, smooth=True
        )
        canvas.letters.avoid_points(canvas.pixels(x[:400], y[:400]), 4)
        best = [] if run.best is None else _boundaries(canvas, _logits(canvas, run, run.best))
        for line in best:
            canvas.line(line, theme.best, 2.2, dashes=DOTTED, solid=True)
        for number, each in scene.results.numbered:
            if each.problem.task.model.classifies:
                own = _logits(canvas, each, each.trace.parameters[scene.step_of(each)]) if number else logits
                for line in _boundaries(canvas, own):
                    canvas.run_line(line, number, 3)
        mark_rows(canvas, scene, x, y)
        for which in (0, 1):
            canvas.letters.corner("● " + _class_name(scene, which), theme.classes[which], top_only=True)
        for line in best[:1]:
            canvas.letters.label(
                _("best boundary"), line[[len(line) * sixth // 6 for sixth in (3, 4, 2, 5, 1)]], theme.best
            )
