"""Weights: each parameter over the steps, on its way to its best value."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.i18n import _
from gdviz.core.scaling import COORDINATES
from gdviz.runs.framing import anchor, framed_steps
from gdviz.runs.run import Run
from gdviz.runs.slices import path_in, path_steps
from gdviz.state.scene import Scene
from gdviz.views.axes import Axes, Axis
from gdviz.views.marks import DOTTED, Caption, Dots, Label, Line, Segments, crosses, run_line
from gdviz.views.over_steps import StepsView, on_axis, step_axis, steps_in_view
from gdviz.views.view import Marks, Pick, Switch
from gdviz.views.viewport import Viewport, xy
from gdviz.views.wording import best_name

_MOST = 8  # parameters at a time
_LINE = 15  # pixels between names


def _shown(scene: Scene) -> range:
    size = scene.run.trace.size
    first = (scene.display.weight or 0) % size // _MOST * _MOST
    return range(first, min(first + _MOST, size))


def _curves(scene: Scene, viewport: Viewport, run: Run, last: int) -> Floats:
    """Points of shape (parameters, steps, 2), in the first run's coordinates."""
    edges = steps_in_view(scene, viewport, run)
    steps = np.append(edges[edges < last], last)
    path = path_in(scene.run.landscape, run, steps)
    if path is None:
        return np.zeros((0, 0, 2))
    return xy(on_axis(scene, run, steps), path[:, _shown(scene)].T)


def _name(scene: Scene, parameter: int) -> str:
    landscape = scene.run.landscape
    return f"{landscape.names[parameter]} {landscape.axis_label(parameter)[:16]}".strip()


def _colour(scene: Scene, number: int, place: int) -> str:
    """Colours tell runs apart. With a single run, they are free to tell its parameters apart."""
    return f"run{number if len(scene.runs) > 1 else place}"


def _spread_out(heights: Floats, top: float, bottom: float) -> Floats:
    """Pixels near these, in the same order, each at least a line from the next."""
    order = np.argsort(heights, kind="stable")
    lines = _LINE * np.arange(len(heights))
    pushed = np.maximum.accumulate(heights[order].clip(top, bottom) - lines)
    return np.asarray((np.minimum(pushed, bottom - lines[-1]) + lines)[np.argsort(order)])


def _names(scene: Scene, viewport: Viewport) -> Marks:
    """In a column beyond the last step that is drawn, each tied to the end of its line."""
    run = scene.run
    step = scene.now if scene.display.hide_answers else run.steps
    ends = viewport.pixels(xy(on_axis(scene, run, step), run.trace.parameters[step, _shown(scene)]))
    (_left, top), (right, bottom) = viewport.area
    ends = np.nan_to_num(ends).clip(*viewport.area)
    column = min(viewport.pixels(xy(on_axis(scene, run, step), 0))[0] + 14, right - 4)
    anchors = viewport.values(xy(column, _spread_out(ends[:, 1], top + 9, bottom - 9)))
    for place, parameter in enumerate(_shown(scene)):
        colour = _colour(scene, 0, place)
        yield Segments("tie", viewport.values(ends[[place]]), anchors[[place]], colour, 0.8, 0.5)
        yield Label("path", _name(scene, parameter), anchors[place], colour, sides=((1, 0),))


class WeightsView(StepsView):
    def axes(self, scene: Scene) -> Axes:
        main = scene.run
        shown = _shown(scene)
        values = [main.plan.start[shown], anchor(main)[shown]]
        hops = main.trace.parameters[framed_steps(main)][:, shown].ravel()
        reach = 4 * max(float(np.abs(values).max()), 1e-300)
        for run in scene.runs:
            if (path := path_in(main.landscape, run, path_steps(run))) is not None:
                values.append(path[:, shown].ravel().clip(-reach, reach))
        name = (
            _("value")
            if main.landscape.scale == "none"
            else f"{_('value')} ({_(COORDINATES[main.landscape.scale])})"
        )
        everything = np.concatenate([*values, hops])
        everything = everything[np.isfinite(everything)]
        steps = step_axis(scene)
        longest = max(len(_name(scene, parameter)) for parameter in shown)
        steps = steps.between(steps.low, steps.high + (0.08 + 0.02 * longest) * steps.span)  # for the names
        return Axes(steps, Axis.over(name, everything.min(), everything.max(), 0.1))

    def options(self, scene: Scene) -> Sequence[Switch | Pick]:
        symbols = scene.run.landscape.names
        pages = [
            (f"{symbols[first]} … {symbols[first : first + _MOST][-1]}", {"weight": first})
            for first in range(0, len(symbols), _MOST)
        ]
        pick = [Pick(pages[_shown(scene)[0] // _MOST][0], pages)] if len(pages) > 1 else []
        return [*pick, *super().options(scene)]

    def backdrop(self, scene: Scene, viewport: Viewport) -> Marks:
        last = step_axis(scene)
        # Many whole lines would be a grid, in which none belongs to any curve.
        across = last.across(8)[[0 if len(_shown(scene)) <= 3 else -2, -1]]
        for best in () if scene.run.best is None else scene.run.best[_shown(scene)]:
            yield Line("best", xy(across, best), "best", 2, dashes=DOTTED)
        for number, run in scene.results.numbered:
            for place, curve in enumerate(_curves(scene, viewport, run, run.steps)):
                line = run_line("future path", curve, number, 1.3, 0.3)
                yield replace(line, colour=_colour(scene, number, place))

    def foreground(self, scene: Scene, viewport: Viewport) -> Marks:
        main = scene.run
        for number, run in scene.results.numbered:
            for place, curve in enumerate(_curves(scene, viewport, run, scene.step_of(run))):
                colour = _colour(scene, number, place)
                yield replace(run_line("path", curve, number, 2), colour=colour)
                radius = 3.2 if number else 4.2
                yield Dots("now", curve[-1], colour, radius, "card", rim_width=1, clipped=False, kept=True)
        if (check := scene.check) is not None and main.landscape.scale == "none":
            stride = -(-len(check.sighting.parameter_steps) // 150) or 1
            logged = check.sighting.parameters[::stride, _shown(scene)].T
            yield crosses(xy(on_axis(scene, main, check.sighting.parameter_steps[::stride]), logged))
        yield from _names(scene, viewport)
        if main.best is not None:
            lines = xy(viewport.axes.x.across(24)[:, None], main.best[_shown(scene)])
            yield Dots("best clearance", lines[0 if len(_shown(scene)) <= 3 else -8 :], None, 2)
            text = _("dotted green: the best values")
            if main.landscape.is_searched:
                text = _("dotted green: {name}").format(name=best_name(main, ""))
            yield Caption("best", text, "best")
