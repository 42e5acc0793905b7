"""Rate sweep: where real runs end, for every learning rate, or every rate and momentum."""

from collections.abc import Hashable, Sequence

import numpy as np

from gdviz.core.i18n import _
from gdviz.core.text import rounded, short
from gdviz.runs.sweeps import RateSweep
from gdviz.state.scene import Scene
from gdviz.state.session import Session
from gdviz.ui.plot.axes import Axes, Axis
from gdviz.ui.plot.canvas import Canvas, blend, channels
from gdviz.ui.plot.geometry import Geometry, Pixel
from gdviz.ui.plot.view import Message, Pick, Switch, View
from gdviz.ui.theme import DOTTED


def _sweep(scene: Scene) -> RateSweep:
    assert scene.sweep is not None
    return scene.sweep


def _cost_range(sweep: RateSweep) -> tuple[float, float]:
    start = float(sweep.plan.problem.sketch.cost(sweep.plan.start))
    low = max(
        min(float(sweep.costs.min()), sweep.best or np.inf),
        sweep.plan.problem.negligible_cost,
        1e-14 * start,
        1e-300,
    )
    return min(low, 1e299), max(start, min(2 * low, 1e300))


def _limit_words(sweep: RateSweep) -> str:
    limit = sweep.limits[0]
    return _("blows up") if limit and limit.sharp else _("safe up to here")


class _SweepView(View):
    def note(self, scene: Scene) -> str:
        return _("after {count} steps").format(count=f"{_sweep(scene).plan.steps:,}")

    def hint(self, scene: Scene) -> str:
        return _("click to use a setting")

    def options(self, scene: Scene) -> Sequence[Switch | Pick]:
        return [Switch(_("momentum too"), "heat_map")]

    def backdrop_key(self, scene: Scene) -> Hashable:
        return scene.sweep

    def rate_axis(self, scene: Scene) -> Axis:
        return Axis.over(_("learning rate"), _sweep(scene).rates[0], _sweep(scene).rates[-1], scale="log")


class RatesView(_SweepView):
    def axes(self, scene: Scene) -> Axes:
        low, high = _cost_range(_sweep(scene))
        return Axes(self.rate_axis(scene), Axis.over(_("final cost"), low, 3 * high, 0.07, "log"))

    def foreground(self, canvas: Canvas, scene: Scene) -> None:
        sweep, theme = _sweep(scene), canvas.theme
        costs = np.maximum(sweep.costs[0], _cost_range(sweep)[0])
        if (limit := sweep.limits[0]) is not None:
            edge = canvas.upright(limit.rate, theme.danger, 1.3)
            if limit.sharp:
                canvas.box(
                    np.array([edge, canvas.area.top()]), canvas.geometry.corners()[1], theme.danger, 0.08
                )
        best = canvas.level(sweep.best, theme.best, 2, DOTTED)
        canvas.line(canvas.pixels(sweep.rates, costs), theme.ink, 2, solid=True)
        for number, run in scene.results.numbered:
            if run.problem is scene.run.problem and run.plan.spec.optimizer == scene.run.plan.spec.optimizer:
                cost = np.exp(
                    np.interp(np.log(run.plan.rate), np.log(sweep.rates), np.log(costs.clip(None, 1e300)))
                )
                point = canvas.pixels(
                    run.plan.rate, min(cost, float(canvas.axes.y.value(canvas.axes.y.high)))
                )
                canvas.run_dot(point, number)
        canvas.letters.label(
            _("rate {rate}").format(rate=short(scene.run.plan.rate)), point, theme.accent, 12
        )
        if limit is not None:
            words = f"{_limit_words(sweep)}\n{limit.above() if limit.sharp else limit.below()}"
            canvas.letters.label(
                words, np.array([edge, canvas.area.center().y()]), theme.danger, sides=((1, 0), (-1, 0))
            )
        canvas.letters.label(_("best possible"), np.array([canvas.area.left(), best]), theme.best)

    def click(self, geometry: Geometry, session: Session, pixel: Pixel) -> None:
        session.set_options(learning_rate=rounded(geometry.values(pixel)[0]))


class HeatMapView(_SweepView):
    def axes(self, scene: Scene) -> Axes:
        return Axes(self.rate_axis(scene), Axis(_("momentum"), 0, float(_sweep(scene).momenta[-1])))

    def backdrop(self, canvas: Canvas, scene: Scene) -> None:
        sweep, theme = _sweep(scene), canvas.theme
        low, high = _cost_range(sweep)
        excess = np.log(
            np.maximum(sweep.costs - sweep.best, max(1e-4 * low, low - sweep.best)).clip(1e-300, 1e300)
        )
        shares = ((excess - excess.min()) / max(np.log(high) - excess.min(), 1e-9)).clip(0, 1)[..., None]
        good, poor = channels(blend(theme.card, theme.best, 0.75)), channels(theme.card)
        shades = np.where(
            sweep.costs[..., None] > 1.001 * high,
            channels(blend(theme.card, theme.danger, 0.22)),
            good + shares * (poor - good),
        )
        corners = canvas.pixels(sweep.rates[[0, -1]], sweep.momenta[[0, -1]])
        half_cell = (corners[1] - corners[0]) / (len(sweep.rates) - 1) / 2
        canvas.image(shades, corners[0] - half_cell, corners[1] + half_cell)

    def foreground(self, canvas: Canvas, scene: Scene) -> None:
        sweep, theme = _sweep(scene), canvas.theme
        edge = canvas.pixels([limit.rate if limit else np.nan for limit in sweep.limits], sweep.momenta)
        canvas.line(edge, theme.danger, 1.6, solid=True)
        for number, run in scene.results.numbered:
            if run.problem is scene.run.problem and not run.plan.optimizer.stride:
                canvas.run_dot(
                    canvas.pixels(run.plan.rate, run.plan.spec.momentum * run.plan.optimizer.uses_momentum),
                    number,
                )
        canvas.letters.corner(_("darker green: lower final cost"), theme.ink, top_only=True)
        canvas.letters.label(_limit_words(sweep), edge[len(edge) // 2], theme.danger, sides=((1, 0),))

    def click(self, geometry: Geometry, session: Session, pixel: Pixel) -> None:
        if (sweep := session.scene.sweep) is not None:
            rate, momentum = geometry.values(pixel)
            momentum = float(np.clip(round(momentum, 2), 0, 0.99))
            session.set_options(
                learning_rate=rounded(rate), momentum=momentum, optimizer=sweep.plan.spec.optimizer
            )


_RATES, _HEAT_MAP = RatesView(), HeatMapView()


def choose(scene: Scene) -> View:
    if scene.sweep is None:
        return Message(_("Running descent at hundreds of rates…"))
    return _HEAT_MAP if len(scene.sweep.momenta) > 1 else _RATES
