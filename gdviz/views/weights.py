"""Weights: each parameter over the steps, on its way to its best value."""

from collections.abc import Sequence

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.i18n import _
from gdviz.core.scaling import COORDINATES
from gdviz.runs.run import Run
from gdviz.runs.slices import anchor, path_in, telling_steps
from gdviz.state.scene import Scene
from gdviz.views.axes import Axes, Axis
from gdviz.views.marks import DOTTED, Dots, Label, Line, crosses, run_line
from gdviz.views.over_steps import StepsView, per_unit, step_axis, steps_in_view
from gdviz.views.view import Marks, Pick, Switch
from gdviz.views.viewport import Viewport, xy

_MOST = 8  # parameters at a time


def _shown(scene: Scene) -> range:
    size = scene.run.trace.size
    first = scene.display.weight % size // _MOST * _MOST
    return range(first, min(first + _MOST, size))


def _curves(scene: Scene, viewport: Viewport, run: Run, last: int) -> Floats:
    """Points of shape (parameters, steps, 2), in the first run's coordinates."""
    edges = steps_in_view(scene, viewport, run)
    steps = np.append(edges[edges < last], last)
    path = path_in(scene.run.landscape, run, steps)
    if path is None:
        return np.zeros((0, 0, 2))
    return xy(steps / per_unit(scene, run), path[:, _shown(scene)].T)


class WeightsView(StepsView):
    def axes(self, scene: Scene) -> Axes:
        main = scene.run
        shown = _shown(scene)
        values = [main.plan.start[shown], anchor(main)[shown]]
        reach = 4 * max(float(np.abs(values).max()), 1e-300)
        for run in scene.runs:
            if (path := path_in(main.landscape, run, telling_steps(run.steps))) is not None:
                values.append(path[:, shown].ravel().clip(-reach, reach))
        name = (
            _("value")
            if main.landscape.scale == "none"
            else f"{_('value')} ({_(COORDINATES[main.landscape.scale])})"
        )
        everything = np.concatenate(values)
        return Axes(step_axis(scene), Axis.over(name, everything.min(), everything.max(), 0.1))

    def options(self, scene: Scene) -> Sequence[Switch | Pick]:
        symbols = scene.run.landscape.names
        pages = [
            (f"{symbols[first]} … {symbols[first : first + _MOST][-1]}", {"weight": first})
            for first in range(0, len(symbols), _MOST)
        ]
        pick = [Pick(pages[_shown(scene)[0] // _MOST][0], pages)] if len(pages) > 1 else []
        return [*pick, *super().options(scene)]

    def backdrop(self, scene: Scene, viewport: Viewport) -> Marks:
        for best in () if scene.run.best is None else scene.run.best[_shown(scene)]:
            yield Line("best", viewport.horizontal(best), "best", 1.6, dashes=DOTTED)
        for number, run in scene.results.numbered:
            for curve in _curves(scene, viewport, run, run.steps):
                yield run_line("whole path", curve, number, 1.3, 0.3)

    def foreground(self, scene: Scene, viewport: Viewport) -> Marks:
        main = scene.run
        landscape = main.landscape
        for number, run in scene.results.numbered:
            for curve in _curves(scene, viewport, run, scene.step_of(run)):
                yield run_line("path", curve, number, 2)
                radius = 3.2 if number else 4.2
                yield Dots("now", curve[-1], f"run{number}", radius, "card", rim_width=1, clipped=False)
        if (check := scene.check) is not None and main.landscape.scale == "none":
            stride = -(-len(check.parameter_steps) // 150) or 1
            logged = check.parameters[::stride, _shown(scene)].T
            yield crosses(xy(check.parameter_steps[::stride] / per_unit(scene, main), logged))
        for parameter, curve in zip(_shown(scene), _curves(scene, viewport, main, main.steps), strict=True):
            name = landscape.names[parameter]
            if label := landscape.axis_label(parameter):
                name += f" {label[:16]}"
            seen = curve[viewport.inside(viewport.pixels(curve), 1)]
            yield Label("path", name, seen[:: -max(1, len(seen) // 6)][:4], "ink", sides=((-1, -1), (-1, 1)))
        for parameter in () if main.best is None else _shown(scene):
            anchors = xy(viewport.axes.x.across(6)[:4], anchor(main)[parameter])
            text = _("best {name}").format(name=landscape.names[parameter])
            yield Label("best", text, anchors, "best", sides=((1, 0),))
