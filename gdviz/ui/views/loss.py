"""Loss: the cost at each step, for the training rows, the batch and the test rows."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from gdviz.analysis.run import Run
from gdviz.analysis.slices import telling_steps
from gdviz.core.arrays import Floats
from gdviz.core.i18n import _
from gdviz.state.scene import Scene
from gdviz.ui.plot.axes import Axes, Axis
from gdviz.ui.plot.canvas import Canvas
from gdviz.ui.plot.view import Pick, Switch, View
from gdviz.ui.theme import DOTTED
from gdviz.ui.views.over_steps import StepsView, per_unit, so_far, step_axis, step_under, whole

_TEST_DASHES = (1.5, 2.2)


@lru_cache(maxsize=8)
def _test_costs(run: Run) -> Floats | None:
    """At the telling steps."""
    objective = run.problem.test_objective
    return (
        None
        if objective is None
        else objective.sample(1_000).cost(run.trace.parameters[telling_steps(run.steps)])
    )


def _cost_range(run: Run) -> tuple[float, float]:
    costs = run.trace.cost[telling_steps(run.steps)]
    floor = max(run.problem.negligible_cost, 1e-14 * costs[0], 1e-300)
    low = min(costs.min(), run.exact.cost) if run.exact and run.exact.cost > floor else costs.min()
    high = min(costs.max(), 30 * max(costs[0], low))  # a run that blows up leaves the frame
    if (test := _test_costs(run)) is not None:
        low, high = min(low, test.min()), max(high, min(test.max(), 1_000 * costs[0]))
    return max(float(low), floor), max(float(high), floor)


class LossView(StepsView):
    follows_pointer = True

    def axes(self, scene: Scene) -> Axes:
        ranges = np.array([_cost_range(run) for run in scene.runs])
        low, high = ranges[:, 0].min(), ranges[:, 1].max()
        if scene.check is not None and len(scene.check.costs):
            high = max(high, min(scene.check.costs.max(), 100 * high))
        if scene.display.log_cost:
            return Axes(step_axis(scene), Axis.over(_("cost"), low, high, 0.07, "log"))
        return Axes(step_axis(scene), Axis.over(_("cost"), 0, high, 0.05))

    def options(self, scene: Scene) -> Sequence[Switch | Pick]:
        return [Switch(_("log cost"), "log_cost"), *super().options(scene)]

    def backdrop(self, canvas: Canvas, scene: Scene) -> None:
        if (batch_cost := scene.run.trace.batch_cost) is not None:
            canvas.line(whole(canvas, scene, scene.run, batch_cost), canvas.theme.accent, 1, 0.2)
        for number, run in scene.results.numbered:
            canvas.run_line(whole(canvas, scene, run, run.trace.cost), number, 1.5, 0.35)
        if (test := self._test_curve(canvas, scene)) is not None:
            canvas.line(test, canvas.theme.ink, 1.3, 0.25, _TEST_DASHES)

    def _test_curve(self, canvas: Canvas, scene: Scene) -> Floats | None:
        run, costs = scene.run, _test_costs(scene.run)
        return (
            None if costs is None else canvas.pixels(telling_steps(run.steps) / per_unit(scene, run), costs)
        )

    def foreground(self, canvas: Canvas, scene: Scene) -> None:
        main, theme, floor = scene.run, canvas.theme, canvas.axes.y.value(canvas.axes.y.low)
        best = None if main.exact is None else canvas.level(main.exact.cost, theme.best, 2, DOTTED)
        if (test := self._test_curve(canvas, scene)) is not None:
            canvas.line(
                test[telling_steps(main.steps) <= scene.now], theme.ink, 1.6, 1, _TEST_DASHES, solid=True
            )
        for number, run in scene.results.numbered:
            canvas.run_line(so_far(canvas, scene, run, run.trace.cost), number)
        if scene.check is not None:
            self._draw_log(canvas, scene)
        for number, run in scene.results.numbered:
            step = scene.step_of(run)
            cost = run.trace.cost[step]
            canvas.run_dot(
                canvas.pixels(
                    step / per_unit(scene, run),
                    cost if cost > run.problem.negligible_cost else max(cost, floor),
                ),
                number,
            )
        if canvas.pointer is not None and canvas.geometry.holds(canvas.pointer):
            step = min(step_under(canvas.geometry, scene, canvas.pointer), main.steps)
            point = canvas.pixels(step / per_unit(scene, main), main.trace.cost[step])
            canvas.upright(step / per_unit(scene, main), theme.border)
            canvas.dots(point, theme.card, 4, theme.ink)
            words = _("step {step}\ncost {cost}").format(
                step=f"{step:,}", cost=main.problem.cost_text(main.trace.cost[step], 6)
            )
            canvas.letters.label(words, np.clip(point, *canvas.geometry.corners()), theme.ink, 12)
        if best is not None and main.exact is not None:
            if canvas.area.top() <= best <= canvas.area.bottom():
                anchors = np.array(
                    [[canvas.area.left() + share * canvas.area.width(), best] for share in (0, 0.4, 1)]
                )
                canvas.letters.label(_("best possible"), anchors, theme.best)
            else:
                words = _("best possible: {cost}").format(cost=main.problem.cost_text(main.exact.cost))
                canvas.letters.label(words, np.array([canvas.area.left(), canvas.area.bottom()]), theme.best)
        if test is not None:
            canvas.letters.label(_("test rows"), test[:: -max(1, len(test) // 8)], theme.ink)
        if main.trace.batch_cost is not None:
            canvas.letters.corner(_("faint: each batch's cost"), theme.muted)

    def _draw_log(self, canvas: Canvas, scene: Scene) -> None:
        check, colour, unit = scene.check, canvas.theme.classes[1], per_unit(scene, scene.run)
        assert check is not None
        stride = -(-len(check.costs) // 300) or 1
        canvas.crosses(canvas.pixels(check.cost_steps[::stride] / unit, check.costs[::stride]), colour)
        if check.first_wrong_step is not None:
            x = canvas.upright(check.first_wrong_step / unit, canvas.theme.danger, 1.2, (4, 3))
            canvas.letters.label(
                _("departs here"), np.array([x, canvas.area.center().y()]), canvas.theme.danger
            )
        if len(check.costs):
            canvas.letters.corner(_("× your log"), colour)


_VIEW = LossView()


def choose(scene: Scene) -> View:
    return _VIEW
