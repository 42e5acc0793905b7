"""Cost vs W: the cost along one parameter, the tangent at the current point, and the next step."""

from collections.abc import Hashable, Sequence

import numpy as np

from gdviz.analysis import slices
from gdviz.analysis.ternary import STEPS, ternary_search
from gdviz.core.i18n import _
from gdviz.core.text import short
from gdviz.state.scene import Scene
from gdviz.state.session import Session
from gdviz.ui.plot.axes import Axes, Axis
from gdviz.ui.plot.canvas import Canvas
from gdviz.ui.plot.geometry import Geometry, Pixel
from gdviz.ui.plot.view import GRAB_RADIUS, Drag, Pick, Switch, View

_TANGENT = 62  # pixels each way
_TRAIL = 12


def _parameter(scene: Scene) -> int:
    return scene.display.weight % scene.run.trace.size


def _searches(scene: Scene) -> bool:
    return scene.display.ternary and scene.run.trace.size == 1


def _point(geometry: Geometry, scene: Scene) -> Pixel:
    trace = scene.run.trace
    return geometry.pixels(trace.parameters[scene.now, _parameter(scene)], trace.cost[scene.now])


class CostView(View):
    def axes(self, scene: Scene) -> Axes:
        run, parameter = scene.run, _parameter(scene)
        span = ternary_search(run).brackets[0] if _searches(scene) else slices.weight_span(run, parameter)
        top = slices.typical_cost(run)
        if _searches(scene) or not run.problem.task.model.convex:
            top = float(slices.cost_along(run, 0, parameter, np.linspace(span[0], span[1], 60))[0].max())
        cost = Axis.over(_("cost"), 0, top, 0.1)
        return Axes(
            Axis.over(slices.axis_name(run.problem, parameter), span[0], span[1], 0.06),
            cost.between(-0.04 * cost.span, cost.high),
        )

    def note(self, scene: Scene) -> str:
        run, parameter = scene.run, _parameter(scene)
        if run.trace.size != 2:
            return _("others as at this step") if run.trace.size > 2 else ""
        name, value = (
            run.problem.design.symbols[1 - parameter],
            run.trace.parameters[scene.now, 1 - parameter],
        )
        return _("at {name} = {value}").format(name=name, value=short(value, 3))

    def hint(self, scene: Scene) -> str:
        return _("drag the point to set the start")

    def options(self, scene: Scene) -> Sequence[Switch | Pick]:
        problem, size = scene.run.problem, scene.run.trace.size
        if size == 1:
            return [Switch(_("ternary search"), "ternary")]
        choices = [(slices.axis_name(problem, place), {"weight": place}) for place in range(size)]
        return [Pick(problem.design.symbols[_parameter(scene)], choices)]

    def backdrop_key(self, scene: Scene) -> Hashable:
        return None

    def foreground(self, canvas: Canvas, scene: Scene) -> None:
        run, theme, parameter, step = scene.run, canvas.theme, _parameter(scene), scene.now
        weight, cost = run.trace.parameters[step, parameter], run.trace.cost[step]
        across = np.sort(
            np.append(canvas.axes.x.across(90 if run.problem.task.model.convex else 240), weight)
        )
        costs, slope = slices.cost_along(run, step, parameter, across)
        if _searches(scene):
            self._draw_search(canvas, scene)
        canvas.line(canvas.pixels(across, costs), theme.ink, 2, solid=True)
        best = None
        if run.best is not None and run.exact is not None:
            canvas.star(best := canvas.pixels(run.best[parameter], run.exact.cost))
        trail = slice(max(0, step - _TRAIL), step)
        canvas.dots(
            canvas.pixels(run.trace.parameters[trail, parameter], run.trace.cost[trail]),
            theme.accent,
            3.5,
            alpha=0.3,
        )
        for number, other in scene.results.numbered[:-1]:
            if (place := slices.path_in(run.problem, other, scene.step_of(other))) is not None:
                canvas.run_dot(canvas.pixels(place[parameter], run.problem.sketch.cost(place)), number)
        point, unit = _point(canvas.geometry, scene), canvas.axes.x.span * 1e-3
        along = canvas.pixels(weight + unit, cost + slope * unit) - point
        if (length := np.hypot(*along)) > 0:
            canvas.line(point + np.outer([-1, 1], along * _TANGENT / length), theme.accent, 1.6, solid=True)
        words = [_("slope {value}").format(value=short(slope))]
        if step < run.steps:
            following = run.trace.parameters[step + 1]
            move = following[parameter] - weight
            canvas.arrow(point, canvas.pixels(following[parameter], cost), theme.accent)
            symbol = run.problem.design.symbols[parameter]
            words.append(
                _("{name} moves {value}").format(name=symbol, value="+" * bool(move > 0) + short(move, 3))
            )
        canvas.run_dot(point, 0)
        if _searches(scene):
            self._label_search(canvas, scene)
        if canvas.geometry.holds(point, 2):
            canvas.letters.label(
                "\n".join(words), point, theme.accent, 12, ((1, -1), (-1, -1), (0, -1), (1, 0), (-1, 0))
            )
        else:
            canvas.letters.corner(
                _("Out of the picture: the cost is {cost}").format(cost=short(cost, 3)), theme.danger, 12
            )
        if best is not None and np.hypot(*(best - point)) > 25:
            canvas.letters.label(_("best"), best, theme.best, sides=((1, 0), (-1, 0)))

    def _draw_search(self, canvas: Canvas, scene: Scene) -> None:
        search, step, colour = ternary_search(scene.run), min(scene.step, STEPS), canvas.theme.classes[1]
        ends = canvas.pixels(search.brackets[step], [canvas.axes.y.low, canvas.axes.y.high])
        canvas.box(ends[0] - [0.5, 0], ends[1] + [0.5, 0], colour, 0.13)
        probes = search.probes(step)
        tops = canvas.pixels(probes, scene.run.problem.sketch.cost(probes[:, None]))
        canvas.segments(canvas.pixels(probes, canvas.axes.y.low), tops, colour, 1.2)
        canvas.dots(tops, colour, 4.5)

    def _label_search(self, canvas: Canvas, scene: Scene) -> None:
        search, step = ternary_search(scene.run), min(scene.step, STEPS)
        text = _("ternary search: {count} cost evaluations").format(count=2 * step)
        if step == STEPS:
            text += f", W = {short(search.weight)}"
        canvas.letters.corner(text, canvas.theme.classes[1], 12, top_only=True)
        text = _("descent: {count} evaluations of cost and slope").format(count=f"{scene.now:,}")
        canvas.letters.corner(text, canvas.theme.accent, 12, top_only=True)

    def grab(self, geometry: Geometry, scene: Scene, pixel: Pixel) -> Drag | None:
        if not np.hypot(*(_point(geometry, scene) - pixel)) <= GRAB_RADIUS + 3:
            return None
        problem, start, parameter = (
            scene.run.problem,
            scene.run.trace.parameters[scene.now].copy(),
            _parameter(scene),
        )

        def drag(session: Session, to: Pixel) -> None:
            start[parameter] = geometry.values(np.clip(to, *geometry.corners()))[0]
            session.set_options(start=slices.typed_start(problem, start))

        return drag


_VIEW = CostView()


def choose(scene: Scene) -> View:
    return _VIEW
