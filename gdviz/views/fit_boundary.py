"""Fit for two classes over two features: the probability as a shade, and the decision boundary."""

from collections.abc import Mapping, Sequence

import numpy as np
from contourpy import contour_generator

from gdviz.core.arrays import Floats
from gdviz.core.i18n import _
from gdviz.runs.run import Run
from gdviz.state.scene import Scene
from gdviz.views import points
from gdviz.views.axes import Axes
from gdviz.views.marks import DOTTED, Caption, Dots, Image, Label, Line, Prompt, run_line
from gdviz.views.points import PointsView, cell_value, classes_in, data_axis, data_of
from gdviz.views.view import Marks, Pick, Switch
from gdviz.views.viewport import Viewport, xy

_GRID = (48, 28)
_SHADES = (("class0", 0.19), ("class0", 0.0), ("class1", 0.0), ("class1", 0.19))


def _class_name(scene: Scene, which: int) -> str:
    target = data_of(scene).target
    return f"{target.name} = {target.show(classes_in(scene)[which])}"


def _logits(grid: Floats, run: Run, parameters: Floats) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        z = run.predictor.logits(grid.reshape(-1, 2), parameters)
    return np.nan_to_num(z).reshape(grid.shape[:2])


def _boundaries(grid: Floats, logits: Floats) -> list[Floats]:
    return [np.asarray(line) for line in contour_generator(grid[..., 0], grid[..., 1], logits).lines(0.0)]


class BoundaryView(PointsView):
    def places(self, scene: Scene) -> tuple[Floats, Floats]:
        return data_of(scene).x[:, 0], data_of(scene).x[:, 1]

    def cells(self, scene: Scene, place: Floats, adding: bool) -> Mapping[str, float]:
        data = data_of(scene)
        cells = dict(zip(data.inputs, place, strict=True))
        if adding:
            cells[data.target] = classes_in(scene)[scene.display.adding % 2]
        return {field.name: cell_value(scene, field, value) for field, value in cells.items()}

    def axes(self, scene: Scene) -> Axes:
        data = data_of(scene)
        x, y = (data_axis(field, *self.extents(data)[place]) for place, field in enumerate(data.features))
        return Axes(x, y, shrinks=False)

    def options(self, scene: Scene) -> Sequence[Switch | Pick]:
        choices = [
            (_("click adds {name}").format(name=_class_name(scene, which)), {"adding": which})
            for which in (0, 1)
        ]
        return [Pick(choices[scene.display.adding % 2][0], choices), *points.feature_pick(scene)]

    def backdrop(self, scene: Scene, viewport: Viewport) -> Marks:
        is_one = data_of(scene).y == classes_in(scene)[1]
        for which in (0, 1):
            rows = np.flatnonzero(is_one == which)
            yield from points.data_points(scene, viewport, *self.places(scene), rows, f"class{which}")

    def foreground(self, scene: Scene, viewport: Viewport) -> Marks:
        if not scene.has_run:
            yield Prompt("empty", _("Click anywhere to add points, or open a table."))
            return
        run = scene.run
        x, y = self.places(scene)
        grid = xy(viewport.axes.x.across(_GRID[0]), viewport.axes.y.across(_GRID[1])[:, None])
        logits = _logits(grid, run, run.trace.parameters[scene.now])
        leaning = np.tanh(logits / 2)  # from −1 for sure of class 0, to 1
        corners = viewport.ranges + np.outer([-0.5, 0.5], grid[1, 1] - grid[0, 0])
        yield Image("probability", leaning + np.where(leaning > 0, 2, 1), _SHADES, corners, smooth=True)
        yield Dots("keep clear", xy(x[:400], y[:400]), None, 4)
        best = [] if run.best is None else _boundaries(grid, _logits(grid, run, run.best))
        for line in best:
            yield Line("best", line, "best", 2.2, dashes=DOTTED)
        for number, each in scene.results.numbered:
            if each.predictor.examples.classes is not None:
                own = _logits(grid, each, each.trace.parameters[scene.step_of(each)]) if number else logits
                yield from (run_line("model", line, number, 3) for line in _boundaries(grid, own))
        yield from points.rings(scene, x, y)
        for which in (0, 1):
            yield Caption("class", "● " + _class_name(scene, which), f"class{which}", top_left=True)
        for line in best[:1]:
            anchors = line[[len(line) * sixth // 6 for sixth in (3, 4, 2, 5, 1)]]
            yield Label("best", _("best boundary"), anchors, "best")
