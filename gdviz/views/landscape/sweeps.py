"""Rate sweep and Basins: where real runs end, for every rate (and momentum), or from every start."""

from collections.abc import Hashable, Sequence

import numpy as np

from gdviz.core.i18n import _
from gdviz.core.text import rounded, short
from gdviz.state.edits.basic import Edit
from gdviz.state.scene import Scene
from gdviz.training.framing import as_function
from gdviz.training.slices import Plane
from gdviz.training.sweeps import Basins, RateSweep
from gdviz.views.axes import Axes, Axis
from gdviz.views.landscape.plane import FlatPlaneView
from gdviz.views.marks import DOTTED, Caption, Colour, Image, Label, Line, Polygons, run_dot
from gdviz.views.view import Marks, Message, Pick, Switch, View, setting
from gdviz.views.viewport import Pixel, Viewport, boxes, xy
from gdviz.views.wording import best_name, height_words, knows_best_fit

_HUES = ("run1", "run6", "run4", "run2", "run7")  # of other valleys; none that could pass for green or blue


def _sweep(scene: Scene) -> RateSweep:
    assert scene.sweep is not None
    return scene.sweep


def _schedule(scene: Scene) -> dict[str, str]:
    """Return the option for the sweep's schedule, which a typed rate would otherwise turn off."""
    is_constant = scene.sweep is None or scene.sweep.plan.schedule == "constant"
    return {} if is_constant else {"schedule": _sweep(scene).plan.schedule}


def _cost_range(sweep: RateSweep) -> tuple[float, float]:
    start = float(sweep.plan.objective.sketch().cost(sweep.plan.start))
    lowest = min(float(sweep.costs[np.isfinite(sweep.costs)].min(initial=start)), sweep.best or np.inf)
    if lowest < 0:
        # A run down a slope with no bottom leaves the frame, or all the others would look alike.
        known = min(start, sweep.best)
        lowest = max(lowest, known - 100 * (1 + abs(known)))
        return lowest, max(start, lowest / 2)
    low = max(lowest, sweep.plan.objective.reference.negligible_cost, 1e-14 * start, 1e-300)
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
        name = _(height_words(scene.run).final)
        if low < 0:  # it has no logarithm
            return Axes(self.rate_axis(scene), Axis.over(name, low, high + (high - low) / 2, 0.07))
        return Axes(self.rate_axis(scene), Axis.over(name, low, 3 * high, 0.07, "log"))

    def foreground(self, scene: Scene, viewport: Viewport) -> Marks:
        sweep = _sweep(scene)
        main = scene.run
        low = _cost_range(sweep)[0]
        costs = np.maximum(sweep.costs[0], low if low > 0 else low - 10 * viewport.axes.y.span)
        if (limit := sweep.limits[0]) is not None:
            edge = viewport.vertical(limit.rate)
            yield Line("limit", edge, "danger", 1.3)
            if limit.sharp:
                beyond = boxes(edge[0], viewport.ranges[1]).clip(*viewport.ranges)
                yield Polygons("limit passed", beyond, ["danger"], 0.08)
        if main.best is not None:
            yield Line("best", viewport.horizontal(sweep.best), "best", 2, dashes=DOTTED)
        yield Line("future cost", xy(sweep.rates, costs), "ink", 2)
        for number, run in scene.results.numbered:
            if run.objective is main.objective and run.plan.spec.optimizer == main.plan.spec.optimizer:
                heights = viewport.axes.y.place(costs.clip(None, 1e300))
                height = np.interp(np.log(run.plan.rate), np.log(sweep.rates), heights)
                # Its height is where the run will end.
                cost = viewport.axes.y.value(height)
                point = xy(run.plan.rate, min(float(cost), viewport.ranges[1, 1]))
                yield run_dot(point, number)
        yield Label("rate", _("rate {rate}").format(rate=short(main.plan.rate)), point, "accent", 12)
        if limit is not None:
            text = f"{_limit_words(sweep)}\n{limit.above() if limit.sharp else limit.below()}"
            middle = xy(limit.rate, viewport.axes.y.across(3)[1])
            yield Label("limit", text, middle, "danger", sides=((1, 0), (-1, 0)))
        if main.best is not None:
            name = best_name(main, _("best possible"))
            yield Label("best", name, viewport.horizontal(sweep.best)[0], "best")

    def click(self, scene: Scene, viewport: Viewport, pixel: Pixel) -> Edit | None:
        return setting(learning_rate=rounded(viewport.values(pixel)[0]), **_schedule(scene))


class HeatMapView(_SweepView):
    def axes(self, scene: Scene) -> Axes:
        return Axes(self.rate_axis(scene), Axis(_("momentum"), 0, float(_sweep(scene).momenta[-1])))

    def backdrop(self, scene: Scene, viewport: Viewport) -> Marks:
        sweep = _sweep(scene)
        low, high = _cost_range(sweep)
        least = max(1e-4 * abs(low), low - sweep.best)
        excess = np.log(np.maximum(sweep.costs - sweep.best, least).clip(1e-300, 1e300))
        highest = np.log(max(high - min(sweep.best, 0), 1e-300))
        shares = ((excess - excess.min()) / max(highest - excess.min(), 1e-9)).clip(0, 1)
        stops = ((("card", "best", 0.75), 1.0), ("card", 1.0), (("card", "danger", 0.22), 1.0))
        corners = viewport.pixels(xy(sweep.rates[[0, -1]], sweep.momenta[[0, -1]]))
        corners += np.outer([-0.5, 0.5], corners[1] - corners[0]) / (len(sweep.rates) - 1)
        values = np.where(sweep.costs > high + 0.001 * abs(high), 2, shares)
        yield Image("future cost", values, stops, viewport.values(corners))

    def foreground(self, scene: Scene, viewport: Viewport) -> Marks:
        sweep = _sweep(scene)
        edge = xy([limit.rate if limit else np.nan for limit in sweep.limits], sweep.momenta)
        yield Line("limit", edge, "danger", 1.6)
        for number, run in scene.results.numbered:
            if run.objective is scene.run.objective and run.plan.optimizer.stability:
                momentum = run.plan.spec.constants.get("momentum", 0)
                yield run_dot(xy(run.plan.rate, momentum), number)
        yield Caption("future key", _("stronger green: lower final cost"), "ink", top_left=True)
        yield Label("limit", _limit_words(sweep), edge[len(edge) // 2], "danger", sides=((1, 0),))

    def click(self, scene: Scene, viewport: Viewport, pixel: Pixel) -> Edit | None:
        if scene.sweep is None:
            return None
        rate, momentum = viewport.values(pixel)
        momentum = float(np.clip(round(momentum, 2), 0, 0.99))
        options = {"optimizer": scene.sweep.plan.spec.optimizer, **_schedule(scene)}
        return setting(learning_rate=rounded(rate), momentum=momentum, **options)


def rates_view(scene: Scene) -> View:
    if scene.sweep is None:
        return Message(_("Running descent at hundreds of rates…"))
    return HeatMapView() if len(scene.sweep.momenta) > 1 else RatesView()


def _basins(scene: Scene) -> Basins:
    assert scene.basins is not None
    return scene.basins


class BasinsView(FlatPlaneView):
    def plane(self, scene: Scene) -> Plane:
        return _basins(scene).plane

    def axes(self, scene: Scene) -> Axes:
        named = zip(self.plane(scene).names, _basins(scene).spans, strict=True)
        x, y = (Axis.over(name, *span) for name, span in named)
        return Axes(x, y)

    def note(self, scene: Scene) -> str:
        return _("after {count} steps").format(count=f"{_basins(scene).plan.steps:,}")

    def backdrop_key(self, scene: Scene) -> Hashable:
        return scene.results, scene.basins

    def backdrop(self, scene: Scene, viewport: Viewport) -> Marks:
        valleys = _basins(scene).valleys
        others = [
            ("card", _HUES[index % len(_HUES)], 0.16 + 0.09 * (index % 3)) for index in range(valleys.max())
        ]
        colours: list[Colour] = ["grid", ("card", "best", 0.6), *others]
        stops = tuple((colour, 1.0) for colour in colours)
        yield Image("future valleys", valleys.astype(float) + 1, stops, xy(*_basins(scene).spans))
        yield from self.backdrop_paths(scene)

    def foreground(self, scene: Scene, viewport: Viewport) -> Marks:
        yield from self.paths(scene, viewport)
        share = f"{np.mean(_basins(scene).valleys == 0):.0%}"
        text = _("green: {share} of starts reach the best fit")
        if not knows_best_fit(scene.run):
            text = _("green: {share} of starts end at the large star")
        lines = [text.format(share=share)] if scene.run.best is not None else []
        if as_function(scene.run.objective) and (_basins(scene).valleys < 0).any():
            lines.append(_("grey: not at any bottom by then"))
        if lines:
            yield Caption("future share", "\n".join(lines), "ink", top_left=True)
        yield self.start_label(scene, viewport)

    def click(self, scene: Scene, viewport: Viewport, pixel: Pixel) -> Edit | None:
        is_current = scene.has_run and basins_view(scene) == self
        return self.move_start(scene, viewport, pixel) if is_current else None


def basins_view(scene: Scene) -> View:
    ready = scene.basins is not None and len(scene.basins.plane.origin) == scene.run.trace.size
    return BasinsView() if ready else Message(_("Running descent from thousands of starts…"))
