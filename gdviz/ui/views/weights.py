"""Weights: each parameter over the steps, on its way to its best value."""

from collections.abc import Sequence

import numpy as np

from gdviz.analysis.run import Run
from gdviz.analysis.slices import anchor, path_in, telling_steps
from gdviz.core.arrays import Floats
from gdviz.core.i18n import _
from gdviz.core.scaling import COORDINATES
from gdviz.state.scene import Scene
from gdviz.ui.plot.axes import Axes, Axis
from gdviz.ui.plot.canvas import Canvas
from gdviz.ui.plot.view import Pick, Switch, View
from gdviz.ui.theme import DOTTED
from gdviz.ui.views.over_steps import StepsView, per_unit, step_axis, steps_in_view

_MOST = 8  # parameters at a time


def _shown(scene: Scene) -> range:
    size = scene.run.trace.size
    first = scene.display.weight % size // _MOST * _MOST
    return range(first, min(first + _MOST, size))


def _curves(canvas: Canvas, scene: Scene, run: Run, last: int) -> Floats:
    """Pixels of shape (parameters, steps, 2), in the first run's coordinates."""
    edges = steps_in_view(canvas, scene, run)
    steps = np.append(edges[edges < last], last)
    path = path_in(scene.run.problem, run, steps)
    if path is None:
        return np.zeros((0, 0, 2))
    return canvas.pixels(steps / per_unit(scene, run), path[:, _shown(scene)].T)


class WeightsView(StepsView):
    def axes(self, scene: Scene) -> Axes:
        main, shown = scene.run, _shown(scene)
        values = [main.plan.start[shown], anchor(main)[shown]]
        reach = 4 * max(float(np.abs(values).max()), 1e-300)
        for run in scene.runs:
            if (path := path_in(main.problem, run, telling_steps(run.steps))) is not None:
                values.append(path[:, shown].ravel().clip(-reach, reach))
        name = _("value") if main.scale == "none" else f"{_('value')} ({_(COORDINATES[main.scale])})"
        everything = np.concatenate(values)
        return Axes(step_axis(scene), Axis.over(name, everything.min(), everything.max(), 0.1))

    def options(self, scene: Scene) -> Sequence[Switch | Pick]:
        symbols = scene.run.problem.design.symbols
        pages = [
            (f"{symbols[first]} … {symbols[first : first + _MOST][-1]}", {"weight": first})
            for first in range(0, len(symbols), _MOST)
        ]
        return [
            *[Pick(pages[_shown(scene)[0] // _MOST][0], pages)] * (len(pages) > 1),
            *super().options(scene),
        ]

    def backdrop(self, canvas: Canvas, scene: Scene) -> None:
        for best in () if scene.run.best is None else scene.run.best[_shown(scene)]:
            canvas.level(best, canvas.theme.best, 1.6, DOTTED)
        for number, run in scene.results.numbered:
            for curve in _curves(canvas, scene, run, run.steps):
                canvas.run_line(curve, number, 1.3, 0.3)

    def foreground(self, canvas: Canvas, scene: Scene) -> None:
        main, theme, design = scene.run, canvas.theme, scene.run.problem.design
        for number, run in scene.results.numbered:
            for curve in _curves(canvas, scene, run, scene.step_of(run)):
                canvas.run_line(curve, number, 2)
                canvas.unclipped_dot(curve[-1], theme.runs[number], 3.2 if number else 4.2, theme.card, 1)
        if (check := scene.check) is not None and main.scale == "none":
            stride = -(-len(check.parameter_steps) // 150) or 1
            logged = check.parameters[::stride, _shown(scene)].T
            points = canvas.pixels(check.parameter_steps[::stride] / per_unit(scene, main), logged)
            canvas.crosses(points.reshape(-1, 2), theme.classes[1])
        for parameter, curve in zip(_shown(scene), _curves(canvas, scene, main, main.steps), strict=True):
            name = design.symbols[parameter]
            if 1 < len(design.terms) > parameter and main.scale != "whiten":
                name += f" {design.names[parameter][:16]}"
            seen = curve[canvas.geometry.inside(curve)]
            anchors = seen[:: -max(1, len(seen) // 6)][:4]
            canvas.letters.label(name, anchors, theme.ink, sides=((-1, -1), (-1, 1)))
        for parameter in () if main.best is None else _shown(scene):
            level = canvas.pixels(canvas.axes.x.across(6)[:4], anchor(main)[parameter])
            words = _("best {name}").format(name=design.symbols[parameter])
            canvas.letters.label(words, level, theme.best, sides=((1, 0),))


_VIEW = WeightsView()


def choose(scene: Scene) -> View:
    return _VIEW
