"""Weights: each parameter over the steps, on its way to its best value."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gdviz.core.arrays import Floats, Ints
from gdviz.core.catalog.scaling import COORDINATES
from gdviz.core.i18n import _
from gdviz.state.scene import Scene
from gdviz.training.framing import anchor, framed_steps
from gdviz.training.run import Run
from gdviz.training.slices import path_in, path_steps
from gdviz.views.axes import Axes, Axis
from gdviz.views.history.over_steps import StepsView, names_at_ends, on_axis, step_axis, steps_in_view
from gdviz.views.marks import DOTTED, Caption, Dots, Line, crosses, run_line
from gdviz.views.view import Marks, Parameters, Pick, Switch
from gdviz.views.viewport import Viewport, xy
from gdviz.views.wording import best_name, knows_best_fit

_FEW = 3  # parameters, whose best values can have lines right across
_MOST = 8  # parameters at a time


def _shown(scene: Scene) -> range:
    size = scene.run.trace.size
    first = (scene.display.weight or 0) % size // _MOST * _MOST
    return range(first, min(first + _MOST, size))


def _values(scene: Scene, run: Run, steps: Ints) -> Floats | None:
    """Return the shown parameters at these steps, in the first run's coordinates."""
    if run.objective is scene.run.objective:  # without reading thousands of others
        return run.trace.parameters[steps, _shown(scene).start : _shown(scene).stop]
    path = path_in(scene.run.objective, run, steps)
    return None if path is None else path[:, _shown(scene)]


def _curves(scene: Scene, viewport: Viewport, run: Run, last: int) -> Floats:
    """Return the curves up to the last step, as points of the shape (parameters, steps, 2)."""
    edges = run.trace.at_hand(steps_in_view(scene, viewport, run))
    steps = np.append(edges[edges < last], last)
    values = _values(scene, run, steps)
    return np.zeros((0, 0, 2)) if values is None else xy(on_axis(scene, run, steps), values.T)


def _name(scene: Scene, parameter: int) -> str:
    objective = scene.run.objective
    label = objective.coordinates.axis_label(parameter)[:16]
    return objective.names[parameter] + (f" ({label})" if label else "")  # “W₁ x₁” would read as a product


def _colour(scene: Scene, number: int, index: int) -> str:
    """Return the run's colour or, where there is only one run, the parameter's."""
    return f"run{number if len(scene.runs) > 1 else index}"


def _names(scene: Scene, viewport: Viewport) -> Marks:
    run = scene.run
    shown = _shown(scene)
    step = scene.now if scene.display.hide_answers else run.steps
    ends = xy(on_axis(scene, run, step), run.trace.parameters[step, shown])
    colours = [_colour(scene, 0, index) for index in range(len(shown))]
    return names_at_ends(viewport, ends, [_name(scene, parameter) for parameter in shown], colours)


class WeightsView(StepsView):
    def axes(self, scene: Scene) -> Axes:
        main = scene.run
        shown = _shown(scene)
        values = [main.plan.start[shown], anchor(main)[shown]]
        hops = np.ravel([main.trace.parameters[framed_steps(main), parameter] for parameter in shown])
        reach = 4 * max(float(np.abs(values).max()), 1e-300)
        for run in scene.runs:
            if (path := _values(scene, run, path_steps(run))) is not None:
                values.append(path.ravel().clip(-reach, reach))
        scale = main.objective.scale
        name = _("value") if scale == "none" else f"{_('value')} ({_(COORDINATES[scale])})"
        everything = np.concatenate([*values, hops])
        everything = everything[np.isfinite(everything)]
        steps = step_axis(scene)
        longest = max(len(_name(scene, parameter)) for parameter in shown)
        steps = steps.between(steps.low, steps.high + (0.08 + 0.02 * longest) * steps.span)  # for the names
        return Axes(steps, Axis.over(name, everything.min(), everything.max(), 0.1))

    def options(self, scene: Scene) -> Sequence[Switch | Pick]:
        symbols = scene.run.objective.names
        if scene.offer.has_weight_matrices and len(symbols) > _MOST:
            label = f"{symbols[_shown(scene)[0]]} … {symbols[_shown(scene)[-1]]}"
            return [Pick(label, Parameters(scene.run.objective).choices()), *super().options(scene)]
        pages = [
            (f"{symbols[first]} … {symbols[first : first + _MOST][-1]}", {"weight": first})
            for first in range(0, len(symbols), _MOST)
        ]
        pick = [Pick(pages[_shown(scene)[0] // _MOST][0], pages)] if len(pages) > 1 else []
        return [*pick, *super().options(scene)]

    def backdrop(self, scene: Scene, viewport: Viewport) -> Marks:
        last = step_axis(scene)
        # Many whole lines would be a grid, in which none belongs to any curve.
        across = last.across(8)[[0 if len(_shown(scene)) <= _FEW else -2, -1]]
        for index, best in enumerate(() if scene.run.best is None else scene.run.best[_shown(scene)]):
            yield Line("best", xy(across, best), "best", 2, dashes=DOTTED)
            if len(_shown(scene)) > _FEW:  # or a curve beside another's mark would seem to have arrived
                yield Dots("best owner", xy(across[0], best), _colour(scene, 0, index), 6, shape="star")
        for number, run in scene.results.numbered:
            for index, curve in enumerate(_curves(scene, viewport, run, run.steps)):
                line = run_line("future path", curve, number, 1.3, 0.3)
                yield replace(line, colour=_colour(scene, number, index))

    def foreground(self, scene: Scene, viewport: Viewport) -> Marks:
        main = scene.run
        for number, run in scene.results.numbered:
            for index, curve in enumerate(_curves(scene, viewport, run, scene.step_of(run))):
                colour = _colour(scene, number, index)
                yield replace(run_line("path", curve, number, 2), colour=colour)
                radius = 3.2 if number else 4.2
                yield Dots("now", curve[-1], colour, radius, "card", rim_width=1, clipped=False, kept=True)
        if (check := scene.check) is not None and main.objective.scale == "none":
            stride = -(-len(check.overlay.parameter_steps) // 150) or 1
            logged = check.overlay.parameters[::stride, _shown(scene)].T
            yield crosses(xy(on_axis(scene, main, check.overlay.parameter_steps[::stride]), logged))
        yield from _names(scene, viewport)
        if main.best is not None:
            lines = xy(viewport.axes.x.across(24)[:, None], main.best[_shown(scene)])
            yield Dots("best clearance", lines[0 if len(_shown(scene)) <= _FEW else -8 :], None, 2)
            text = _("dotted green: the best values")
            if not knows_best_fit(main):
                text = _("dotted green: {name}").format(name=best_name(main, ""))
            yield Caption("best", text, "best")
