"""Loss: the cost at each step, for the training rows, the batch and the test rows."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from gdviz.core.arrays import Floats, Ints
from gdviz.core.display import offer_of
from gdviz.core.i18n import _
from gdviz.state.scene import Scene
from gdviz.training.framing import framed_steps
from gdviz.training.run import Run
from gdviz.training.slices import affordable_steps, path_steps
from gdviz.views.axes import Axes, Axis
from gdviz.views.history.over_steps import (
    StepsView,
    on_axis,
    pointer_marks,
    so_far,
    step_axis,
    step_under,
    whole,
)
from gdviz.views.marks import DOTTED, TEST_DASHES, Caption, Label, Line, crosses, run_dot, run_line
from gdviz.views.view import Marks, Pick, Switch
from gdviz.views.viewport import Pixel, Viewport, xy
from gdviz.views.wording import best_name, height_name, height_words, knows_best_fit

_TEST_WORK = 10_000_000  # multiplications


def _test_steps(run: Run) -> Ints:
    has_matrices = offer_of(run.plan.spec).has_weight_matrices
    return affordable_steps(run, 5 * run.objective.work) if has_matrices else path_steps(run)


def _test_costs(run: Run) -> Floats | None:
    if not run.is_tested:
        return None
    path = run.trace.parameters[_test_steps(run)]
    costs = run.objective.cost_on("test", path, most_rows=1_000)
    test = run.model.examples.test
    assert costs is not None and test is not None
    if not run.finished:
        return costs
    # A sample is off by about the same share at neighbouring steps, so a few exact costs put it right.
    count = int(np.clip(_TEST_WORK // (len(test.y) * run.trace.size), 1, 8))
    anchors = np.unique(np.geomspace(len(path), 1, count).round().astype(int) - 1)
    with np.errstate(all="ignore"):
        shares = np.nan_to_num(run.objective.cost_on("test", path[anchors]) / costs[anchors], nan=1, posinf=1)
    return costs * np.interp(np.arange(len(path)), anchors, shares)


def _rounding(run: Run) -> float:
    return float(max(run.objective.reference.negligible_cost, 1e-14 * run.trace.cost[0], 1e-300))


def _cost_range(run: Run, test: Floats | None, *, hides_best: bool) -> tuple[float, float]:
    costs = run.trace.cost[path_steps(run)]
    costs = costs[np.isfinite(costs)]
    floor = _rounding(run)
    low = costs.min()
    if hides_best:
        low = min(low, costs[0] / 10)
    elif run.best_cost is not None:
        # A best of 0 has no logarithm. With room below, a run that hardly moves does not seem to fall.
        low = min(low, run.best_cost if run.best_cost > floor else costs[0] / 10)
    high = min(costs.max(), 30 * max(costs[0], low))  # a run that blows up leaves the frame
    if test is not None:
        low = min(low, test.min())
        high = max(high, min(test.max(), 1_000 * costs[0]))
    return max(float(low), floor), max(float(high), floor)


def _goes_negative(scene: Scene) -> bool:
    """Tell whether any cost is below zero, where it has no logarithm."""
    return any(min(_lowest(run), run.cost) < 0 for run in scene.runs)


def _lowest(run: Run) -> float:
    costs = run.trace.cost[framed_steps(run)]
    return float(min(costs.min(), np.inf if run.best_cost is None else run.best_cost))


class LossView(StepsView):
    def __init__(self) -> None:
        self._test_costs = lru_cache(maxsize=16)(_test_costs)  # for each run, whole and so far

    def axes(self, scene: Scene) -> Axes:
        name = height_name(scene.run)
        if _goes_negative(scene):
            highest = max(run.trace.cost[framed_steps(run)].max() for run in scene.runs)
            return Axes(step_axis(scene), Axis.over(name, min(map(_lowest, scene.runs)), highest, 0.07))
        hides_best = scene.display.hide_answers
        ranges = np.array(
            [_cost_range(run, self._test_costs(run), hides_best=hides_best) for run in scene.runs]
        )
        low = ranges[:, 0].min()
        high = ranges[:, 1].max()
        if scene.check is not None and len(scene.check.overlay.costs):
            high = max(high, min(scene.check.overlay.costs.max(), 100 * high))
        if scene.display.log_cost:
            return Axes(step_axis(scene), Axis.over(name, low, high, 0.07, "log"))
        return Axes(step_axis(scene), Axis.over(name, 0, high, 0.05))

    def options(self, scene: Scene) -> Sequence[Switch | Pick]:
        if (scene.run.best_cost or 0) < 0 or min(scene.run.trace.cost[[0, -1]]) < 0:
            return super().options(scene)
        return [Switch(_(height_words(scene.run).log_scale), "log_cost"), *super().options(scene)]

    def backdrop(self, scene: Scene, viewport: Viewport) -> Marks:
        if (batch_cost := scene.run.trace.batch_cost) is not None:
            yield Line("future batch", whole(scene, viewport, scene.run, batch_cost), "accent", 1, 0.2)
        for number, run in scene.results.numbered:
            yield run_line("future cost", whole(scene, viewport, run, run.trace.cost), number, 1.5, 0.35)
        if (test := self._test_curve(scene)) is not None:
            yield Line("future test", test, "ink", 1.3, 0.25, TEST_DASHES)

    def _test_curve(self, scene: Scene) -> Floats | None:
        run = scene.run
        costs = self._test_costs(run)
        return None if costs is None else xy(on_axis(scene, run, _test_steps(run)), costs)

    def foreground(self, scene: Scene, viewport: Viewport) -> Marks:
        main = scene.run
        floor, ceiling = viewport.ranges[:, 1]
        if main.best_cost is not None:
            yield Line("best", viewport.horizontal(main.best_cost), "best", 2, dashes=DOTTED)
        if main.trace.batch_cost is not None and scene.display.hide_answers:
            yield Line("batch", so_far(scene, viewport, main, main.trace.batch_cost), "accent", 1, 0.2)
        if (test := self._test_curve(scene)) is not None:
            test = test[_test_steps(main) <= scene.now]
            yield Line("test", test, "ink", 1.6, 1, TEST_DASHES)
        for number, run in scene.results.numbered:
            yield run_line("cost", so_far(scene, viewport, run, run.trace.cost), number)
        yield from _log(scene, viewport)
        for number, run in scene.results.numbered:
            step = scene.step_of(run)
            cost = run.trace.cost[step]
            height = max(cost, floor) if 0 <= cost <= _rounding(run) else cost
            height = max(height, floor - 10 * (ceiling - floor))  # or its marker would slide sideways
            yield run_dot(xy(on_axis(scene, run, step), height), number)
        if main.best_cost is not None and floor <= main.best_cost <= ceiling:
            anchors = xy(viewport.axes.x.across(6)[[0, 2, 5]], main.best_cost)
            yield Label("best", best_name(main, _("best possible")), anchors, "best")
        elif main.best_cost is not None:
            text = f"{best_name(main, _('best possible'))}: {main.objective.cost_text(main.best_cost)}"
            if main.best_cost < floor and not knows_best_fit(main):
                text = _("{best}, below this frame").format(best=text)
            yield Caption("best", text, "best")
        if test is not None:
            yield Label("test", _("test rows"), test[:: -max(1, len(test) // 8)], "ink")
        if main.trace.batch_cost is not None:
            yield Caption("batch", _("faint: each batch's cost"), "muted")
        if any(run.plan.estimates_costs for run in scene.runs):
            yield Caption("estimate", _("the curve is estimated from a sample of the rows"), "muted")

    def hover(self, scene: Scene, viewport: Viewport, pixel: Pixel) -> Marks:
        run = scene.run
        step = min(step_under(scene, viewport, pixel), run.steps)
        point = xy(on_axis(scene, run, step), run.cost_at(step))
        return pointer_marks(
            viewport, step, point, [f"{height_name(run)} {run.objective.cost_text(point[1], 6)}"]
        )


def _log(scene: Scene, viewport: Viewport) -> Marks:
    """Draw the user's own log over the right run."""
    if (check := scene.check) is None:
        return
    stride = -(-len(check.overlay.costs) // 300) or 1
    yield crosses(
        xy(on_axis(scene, scene.run, check.overlay.cost_steps[::stride]), check.overlay.costs[::stride])
    )
    if check.first_wrong_step is not None:
        x = float(on_axis(scene, scene.run, check.first_wrong_step))
        yield Line("departure", viewport.vertical(x), "danger", 1.2, dashes=(4, 3))
        yield Label("departure", _("departs here"), xy(x, viewport.axes.y.across(3)[1]), "danger")
    if len(check.overlay.costs):
        yield Caption("log", _("× your log"), "class1")
