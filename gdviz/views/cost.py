"""Cost vs W: the cost along one parameter, the tangent at the current point, and the next step."""

from collections.abc import Hashable, Sequence

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.i18n import _
from gdviz.core.text import short
from gdviz.runs import slices
from gdviz.runs.ternary import STEPS
from gdviz.state.edits import Edit
from gdviz.state.scene import Scene
from gdviz.views.axes import Axes, Axis
from gdviz.views.marks import Arrow, Caption, Dots, Label, Line, Polygons, Segments, run_dot, star
from gdviz.views.view import GRAB_RADIUS, Drag, Marks, Pick, Switch, View, starting_at
from gdviz.views.viewport import Pixel, Viewport, boxes, xy

_TANGENT = 62  # pixels each way
_TRAIL = 12


def _parameter(scene: Scene) -> int:
    return scene.display.weight % scene.run.trace.size


def _searches(scene: Scene) -> bool:
    return scene.display.ternary and scene.run.trace.size == 1


def _points(scene: Scene, steps: int | slice) -> Floats:
    return xy(scene.run.trace.parameters[steps, _parameter(scene)], scene.run.trace.cost[steps])


class CostView(View):
    def axes(self, scene: Scene) -> Axes:
        run = scene.run
        parameter = _parameter(scene)
        span = scene.results.search.brackets[0] if _searches(scene) else slices.weight_span(run, parameter)
        top = slices.typical_cost(run)
        if _searches(scene) or not run.landscape.convex:
            top = float(slices.cost_along(run, 0, parameter, np.linspace(span[0], span[1], 60))[0].max())
        cost = Axis.over(_("cost"), 0, top, 0.1)
        return Axes(
            Axis.over(run.landscape.axis_name(parameter), span[0], span[1], 0.06),
            cost.between(-0.04 * cost.span, cost.high),
        )

    def note(self, scene: Scene) -> str:
        run = scene.run
        parameter = _parameter(scene)
        if run.trace.size != 2:
            return _("others as at this step") if run.trace.size > 2 else ""
        name = run.landscape.names[1 - parameter]
        value = run.trace.parameters[scene.now, 1 - parameter]
        return _("at {name} = {value}").format(name=name, value=short(value, 3))

    def hint(self, scene: Scene) -> str:
        return _("drag the point to set the start")

    def options(self, scene: Scene) -> Sequence[Switch | Pick]:
        landscape = scene.run.landscape
        size = scene.run.trace.size
        if size == 1:
            return [Switch(_("ternary search"), "ternary")]
        choices = [(landscape.axis_name(place), {"weight": place}) for place in range(size)]
        return [Pick(landscape.names[_parameter(scene)], choices)]

    def backdrop_key(self, scene: Scene) -> Hashable:
        return None

    def foreground(self, scene: Scene, viewport: Viewport) -> Marks:
        run = scene.run
        landscape = run.landscape
        parameter = _parameter(scene)
        step = scene.now
        weight, cost = point = _points(scene, step)
        across = np.sort(np.append(viewport.axes.x.across(90 if landscape.convex else 240), weight))
        costs, slope = slices.cost_along(run, step, parameter, across)
        if _searches(scene):
            yield from _search(scene, viewport)
        yield Line("cost", xy(across, costs), "ink", 2)
        best = None if run.best is None or run.best_cost is None else xy(run.best[parameter], run.best_cost)
        if best is not None:
            yield star(best)
        yield Dots("earlier", _points(scene, slice(max(0, step - _TRAIL), step)), "accent", 3.5, alpha=0.3)
        for number, other in scene.results.numbered[:-1]:
            if (place := slices.path_in(landscape, other, scene.step_of(other))) is not None:
                yield run_dot(xy(place[parameter], landscape.sketch().cost(place)), number)
        pixel = viewport.pixels(point)
        unit = viewport.axes.x.span * 1e-3
        along = viewport.pixels(xy(weight + unit, cost + slope * unit)) - pixel
        if viewport.inside(pixel, _TANGENT) and (length := np.hypot(*along)) > 0:
            ends = pixel + np.outer([-1, 1], along * _TANGENT / length)
            yield Line("tangent", viewport.values(ends), "accent", 1.6)
        text = _("slope {value}").format(value=short(slope))
        if step < run.steps:
            following = run.trace.parameters[step + 1, parameter]
            yield Arrow("step", point, xy(following, cost), "accent")
            move = ("+" if following > weight else "") + short(following - weight, 3)
            symbol = landscape.names[parameter]
            text += "\n" + _("{name} moves {value}").format(name=symbol, value=move)
        yield run_dot(point, 0)
        if _searches(scene):
            yield from _search_captions(scene)
        if viewport.inside(pixel, 2):
            yield Label("slope", text, point, "accent", 12, ((1, -1), (-1, -1), (0, -1), (1, 0), (-1, 0)))
        else:
            text = _("Out of the picture: the cost is {cost}").format(cost=short(cost, 3))
            yield Caption("outside", text, "danger", 12)
        if best is not None and viewport.distance(best, pixel) > 25:
            yield Label("best", _("best"), best, "best", sides=((1, 0), (-1, 0)))

    def grab(self, scene: Scene, viewport: Viewport, pixel: Pixel) -> Drag | None:
        if not viewport.distance(_points(scene, scene.now), pixel) <= GRAB_RADIUS + 3:
            return None

        def drag(to: Pixel) -> Edit:
            start = scene.run.trace.parameters[scene.now].copy()
            start[_parameter(scene)] = viewport.values(to.clip(*viewport.area))[0]
            return starting_at(scene, start)

        return drag


def _search(scene: Scene, viewport: Viewport) -> Marks:
    search = scene.results.search
    step = min(scene.step, STEPS)
    half_pixel = viewport.axes.x.span / viewport.size[0] / 2  # so that the narrowest bracket shows
    ends = xy(search.brackets[step] + np.array([-half_pixel, half_pixel]), viewport.ranges[:, 1])
    yield Polygons("bracket", boxes(*ends.clip(*viewport.ranges)), ["class1"], 0.13)
    probes = search.probes(step)
    tops = xy(probes, scene.run.landscape.sketch().cost(probes[:, None]))
    yield Segments("probes", xy(probes, viewport.axes.y.low), tops, "class1", 1.2)
    yield Dots("probes", tops, "class1", 4.5)


def _search_captions(scene: Scene) -> Marks:
    text = _("ternary search: {count} cost evaluations").format(count=2 * min(scene.step, STEPS))
    if scene.step >= STEPS:
        text += f", W = {short(scene.results.search.weight)}"
    yield Caption("search", text, "class1", 12, top_left=True)
    text = _("descent: {count} evaluations of cost and slope").format(count=f"{scene.now:,}")
    yield Caption("descent", text, "accent", 12, top_left=True)
