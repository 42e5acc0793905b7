"""Cost vs W: the cost along one parameter, the tangent at the current point, and the next step."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from gdviz.core.arrays import Floats, Ints
from gdviz.core.display import offer_of
from gdviz.core.i18n import _
from gdviz.core.text import short
from gdviz.state.edits.basic import Edit
from gdviz.state.scene import Scene
from gdviz.training import slices
from gdviz.training.framing import (
    FIRST_HOPS,
    anchor,
    as_function,
    bowl,
    framed_steps,
    has_steep_walls,
    zigzags,
)
from gdviz.training.run import Run
from gdviz.training.slices import Span
from gdviz.training.ternary import STEPS
from gdviz.views.axes import Axes, Axis
from gdviz.views.marks import (
    DOTTED,
    Arrow,
    Caption,
    Dots,
    Label,
    Line,
    Polygons,
    Segments,
    hop_arrows,
    run_dot,
    run_line,
    star,
)
from gdviz.views.view import GRAB_RADIUS, Drag, Marks, Parameters, Pick, Switch, View, starting_at
from gdviz.views.viewport import Pixel, Viewport, boxes, xy
from gdviz.views.wording import (
    absent_caption,
    best_name,
    estimate_caption,
    height_name,
    height_words,
    undefined_at,
    without_noise,
)

_ROOM = 1.5  # each side of a network's weight, at least
_HEADROOM = 1.1  # above the highest dot, for its words
_CAPTIONS = 0.25  # of the curve's height, above it, for a search's two lines of text
_STEEP = 5  # times the height that the run needs
_WALLS = 1.8  # the frame's height over that of a curve's own bottom, so that the curve still looks like a U
_RECENT = 2  # the steps before this one that keep their dots, beside the first hops
_TANGENT = 62  # pixels each way
_APART = 5  # pixels; an earlier dot that is nearer to a later one is left out
_ON_THE_CURVE = 0.005  # the share of the frame's height within which the star is put on the curve
_MOST_INK = 30  # frame widths of the newest path; a longer zigzag paints the bowl over, and slowly
_BIAS_LEADS = 4  # with a bias that has this many times as far to go, a weight seems to stand still


def weight_span(run: Run, parameter: int) -> Span:
    """Return a span that holds both walls, every framed step, and the bottom of the first curve."""
    if as_function(run.objective):
        return slices.function_spans(run, (), np.eye(run.trace.size))[parameter]
    centre = float(anchor(run)[parameter])
    if offer_of(run.plan.spec).has_weight_matrices and run.best is None:  # its curve may have no walls at all
        values = run.trace.parameters[framed_steps(run), parameter]
        margin = max(_ROOM, 0.5 * float(np.ptp(values)))
        return float(values.min()) - margin, float(values.max()) + margin
    furthest = np.abs(run.trace.parameters[framed_steps(run), parameter] - centre).max()
    half = max(slices.reach(run, slices.along(run.objective, parameter)), 1.2 * float(furthest))
    if not run.objective.reference.convex or run.best is None:
        return centre - half, centre + half
    wide = centre + half * np.linspace(-3, 3, 61)
    lowest = float(wide[slices.cost_along(run, 0, parameter, wide, rough=True)[0].argmin()])
    return min(centre - half, lowest - half / 2), max(centre + half, lowest + half / 2)


def cost_axes(run: Run, parameter: int, bracket: Span | None = None) -> Axes:
    """Return axes that hold the hops and the best point. A search's first `bracket` replaces the span."""
    span = bracket or weight_span(run, parameter)
    steps = framed_steps(run)
    costs = run.trace.cost[steps]
    bottom, top = bowl(run)
    bottom = min(bottom, costs.min(), np.inf if run.best_cost is None else run.best_cost)
    top = max(top, bottom + _HEADROOM * (costs.max() - bottom))
    for step in {0, int(steps[costs.argmax()])}:
        curve = slices.cost_along(run, step, parameter, np.linspace(*span, 60), rough=True)[0]
        curve = curve[np.isfinite(curve)]
        if not len(curve):
            continue
        top = max(top, bottom + _WALLS * (min(curve.min(), run.trace.cost[step]) - bottom))
        if not step and (bracket or not run.objective.reference.convex):
            # A function's span is made to hold its walls, but a search's bracket is not.
            is_unbounded = bracket if as_function(run.objective) else has_steep_walls(run.objective)
            highest = bottom + _STEEP * (top - bottom) if is_unbounded else np.inf
            top = max(top, min(curve.max(), highest))
            bottom = min(bottom, curve.min())
    if bracket:
        top += _CAPTIONS * (top - bottom)
    # From zero, unless that would leave the curves in a strip at the top.
    cost = Axis.over(height_name(run), 0 if 0 < bottom < 0.7 * top else bottom, top, 0.1)
    return Axes(
        Axis.over(run.objective.coordinates.axis_name(parameter), *span, 0.06),
        cost.between(cost.low - 0.02 * cost.span, cost.high),
    )


def _parameter(scene: Scene) -> int:
    """Return the index of the parameter on the axis. Of many, it is the bias if that does nearly all."""
    run = scene.run
    chosen = slices.chosen_parameter(run, scene.display)
    if scene.display.weight is None and run.trace.size > 2 and not scene.offer.has_weight_matrices:
        ways = slices.ways_to_go(run)
        if run.objective.coordinates.has_bias and ways[-1] > _BIAS_LEADS * ways[chosen]:
            return run.trace.size - 1
    return chosen


def _shows_search(scene: Scene) -> bool:
    return scene.display.ternary and scene.run.trace.size == 1


def _points(scene: Scene, steps: int | list[int]) -> Floats:
    return xy(scene.run.trace.parameters[steps, _parameter(scene)], scene.run.trace.cost[steps])


def _curve_weights(run: Run, axis: Axis, weight: float) -> Floats:
    """Return the weights to draw a curve at. The dot's own is among them, so the curve passes through it."""
    count = 64 if run.objective.reference.convex else 240
    if offer_of(run.plan.spec).has_weight_matrices:  # each cost takes long
        count = 36
    return np.sort(np.append(axis.across(count), weight))


def _path(run: Run, parameter: int) -> tuple[Ints, Floats]:
    """Return the steps to draw the run's path by, and the parameter and the cost at each."""
    steps = slices.path_steps(run)
    steps = steps[steps <= slices.last_drawn_step(run)]
    return steps, xy(run.trace.parameters[steps, parameter], run.trace.cost[steps])


class CostView(View):
    def __init__(self) -> None:
        self._path = lru_cache(maxsize=1)(_path)

    def axes(self, scene: Scene) -> Axes:
        bracket = tuple(scene.results.search.brackets[0].tolist()) if _shows_search(scene) else None
        return cost_axes(scene.run, _parameter(scene), bracket)

    def note(self, scene: Scene) -> str:
        names = scene.run.objective.names
        if len(names) == 2:
            return _("{name} moves too, so the curve moves").format(name=names[1 - _parameter(scene)])
        if len(names) > 2:
            return _("the other {count} move too, so the curve moves").format(count=f"{len(names) - 1:,}")
        return ""

    def hint(self, scene: Scene) -> str:
        return _("drag the point to set the start")

    def options(self, scene: Scene) -> Sequence[Switch | Pick]:
        objective = scene.run.objective
        size = scene.run.trace.size
        if size == 1:
            return [Switch(_("ternary search"), "ternary")]
        return [Pick(objective.names[_parameter(scene)], Parameters(objective).choices())]

    def foreground(self, scene: Scene, viewport: Viewport) -> Marks:
        run = scene.run
        parameter = _parameter(scene)
        point = _points(scene, scene.now)
        across = _curve_weights(run, viewport.axes.x, point[0])
        costs, slope = slices.cost_along(run, scene.now, parameter, across)
        curve = xy(across, costs)
        earlier = _earlier_steps(scene, viewport)
        if _shows_search(scene):
            yield from _search_marks(scene, viewport)
        if run.trace.size > 1:  # the curve has moved on from the earlier dots, so the path holds them
            steps, path = self._path(run, parameter)
            path = np.vstack([path[steps < scene.now], point]) if scene.now <= steps[-1] else path
            ink = np.abs(np.diff(viewport.pixels(path).clip(*viewport.area)[::-1], axis=0)).sum(1).cumsum()
            path = path[np.count_nonzero(ink > _MOST_INK * viewport.size[0]) :]
            yield run_line("path", path, 0, 1, 0.7)
            if not viewport.inside(viewport.pixels(point)):  # its curve has left with it
                first = slices.cost_along(run, 0, parameter, across, rough=True)[0]
                yield Line("first cost", xy(across, first), "muted", 1.2, 0.6)
        yield Line("cost", curve, "ink", 2)
        if scene.offer.may_be_undefined:
            yield from undefined_at(xy(across[np.isnan(costs)][::8], viewport.axes.y.across(3)[1]))
        yield from _pinned(scene, viewport)
        if zigzags(run.trace.parameters[: FIRST_HOPS + 1, parameter]):
            hops = [*earlier, scene.now]
            yield from hop_arrows(hops, _points(scene, hops), gap=5)
        yield Dots("earlier", _points(scene, earlier), ("card", "accent", 0.55), 3.5)
        yield from _tangent_and_step(scene, viewport, point, slope)
        yield run_dot(point, 0)
        yield from _best(scene, viewport, curve)
        yield from _search_captions(scene) if _shows_search(scene) else _hop_caption(scene)
        yield _point_words(scene, viewport, point, slope)
        yield from estimate_caption(scene, run.objective.sketch())
        yield from absent_caption(scene)

    def grab(self, scene: Scene, viewport: Viewport, pixel: Pixel) -> Drag | None:
        if not viewport.distance(_points(scene, scene.now), pixel) <= GRAB_RADIUS + 3:
            return None

        def drag(to: Pixel) -> Edit:
            start = scene.run.trace.parameters[scene.now].copy()
            start[_parameter(scene)] = viewport.values(to.clip(*viewport.area))[0]
            return starting_at(scene, start)

        return drag


def _best(scene: Scene, viewport: Viewport, curve: Floats) -> Marks:
    """Mark the optimum with a star where the curve passes through it, and otherwise only its cost.

    Until the other parameters arrive, the dot rolls to another bottom, and would seem to miss a star.
    """
    run = scene.run
    if run.best is None or run.best_cost is None:
        return
    best = xy(run.best[_parameter(scene)], run.best_cost)
    height = np.interp(best[0], *curve.T) if run.trace.size > 1 else best[1]
    if not abs(height - best[1]) <= _ON_THE_CURVE * viewport.axes.y.span:
        level = viewport.horizontal(run.best_cost)
        yield Line("best", level, "best", 2, dashes=DOTTED)
        yield Label("best", best_name(run, _("lowest possible cost")), level, "best")
        return
    best[1] = height
    yield star(best)
    if viewport.distance(best, viewport.pixels(_points(scene, scene.now))) > 25:
        sides = ((1, 1), (-1, 1), (1, 0), (-1, 0), (0, -1))
        yield Label("best", best_name(run, _("best")), best, "best", sides=sides)


def _earlier_steps(scene: Scene, viewport: Viewport) -> list[int]:
    recent = range(max(scene.now - _RECENT, 0), scene.now + 1)
    steps = sorted({*range(min(scene.now, FIRST_HOPS) + 1), *recent})
    pixels = viewport.pixels(_points(scene, steps))
    crowded = np.triu(np.abs(pixels[:, None] - pixels).max(-1) < _APART, 1).any(1)
    shown = viewport.inside(pixels, 1) & ~crowded
    shown[0] = viewport.inside(pixels[0], 1)  # the start stays, however small the steps
    return [step for step, is_shown in zip(steps[:-1], shown, strict=False) if is_shown]


def _pinned(scene: Scene, viewport: Viewport) -> Marks:
    """Draw each pinned run on its own curve, in the first run's cost and coordinates."""
    objective = scene.run.objective
    parameter = _parameter(scene)
    for number, other in scene.results.numbered[:-1]:
        if (place := slices.path_in(objective, other, scene.step_of(other))) is None:
            continue
        cost = float(objective.sketch().cost(place))
        if other.objective is objective:
            cost = other.trace.cost[scene.step_of(other)]
        across = _curve_weights(scene.run, viewport.axes.x, place[parameter])
        curve = xy(across, slices.cost_through(objective, place, cost, parameter, across))
        yield Line("pinned slice", curve, f"run{number}", 1, 0.4)
        yield run_dot(xy(place[parameter], cost), number)


def _tangent_and_step(scene: Scene, viewport: Viewport, point: Floats, slope: float) -> Marks:
    pixel = viewport.pixels(point)
    if not viewport.inside(pixel, _TANGENT):
        return
    unit = viewport.axes.x.span * 1e-3
    along = viewport.pixels(point + xy(unit, slope * unit)) - pixel
    if (length := np.hypot(*along)) > 0:
        ends = pixel + np.outer([-1, 1], along * _TANGENT / length)
        yield Line("tangent", viewport.values(ends), "accent", 1.6)
    if scene.now < scene.run.steps:
        yield Arrow("future step", point, xy(_points(scene, scene.now + 1)[0], point[1]), "accent")


def _point_words(scene: Scene, viewport: Viewport, point: Floats, slope: float) -> Label | Caption:
    run = scene.run
    if not viewport.inside(viewport.pixels(point), 2):
        text = _(height_words(run).outside)
        return Caption("outside", text.format(cost=short(point[1], 3)), "danger", 12)
    x, y = viewport.axes.x, viewport.axes.y
    # On a plateau the slope is tiny from the first step on, and then it is no noise.
    first_slope = float(np.abs(run.trace.gradient[0]).max())
    slope = without_noise(slope, np.clip(1e3 * first_slope, 1e-7 * y.span / x.span, y.span / x.span))
    text = _("slope {value}").format(value=short(slope))
    if not slices.has_exact_slope(run, scene.now):
        text = _("slope {value} on a sample of the rows").format(value=short(slope, 2))
    if scene.now < run.steps and not scene.display.hide_answers:
        move = _points(scene, scene.now + 1)[0] - point[0]
        if not slope:
            move = without_noise(move, x.span)
        # A batch has a slope of its own, which may even point the other way.
        batched = run.plan.batch_at(scene.now) is not None
        words = _("this batch moves {name} by {value}") if batched else _("{name} moves {value}")
        value = ("+" if move > 0 else "") + short(move, 3)
        text += "\n" + words.format(name=run.objective.names[_parameter(scene)], value=value)
    return Label("slope", text, point, "accent", 12, ((1, -1), (-1, -1), (0, -1), (1, 0), (-1, 0)))


def _hop_caption(scene: Scene) -> Marks:
    """Say that the hops overshoot, as long as that is true of each one that has been made."""
    trace = scene.run.trace
    if not 2 <= scene.now <= 5 * FIRST_HOPS:
        return
    moves = np.sign(np.diff(trace.parameters[: scene.now + 1, _parameter(scene)]))
    if not (moves[1:] * moves[:-1] < 0).all():
        return
    rises = np.diff(trace.cost[: scene.now + 1])
    if (rises > 0).all():
        yield Caption("hops", _("each hop overshoots and lands higher"), "danger", 12)
    elif (rises < 0).all():
        yield Caption("hops", _("each hop overshoots, but lands lower"), "accent", 12)


def _search_marks(scene: Scene, viewport: Viewport) -> Marks:
    search = scene.results.search
    step = min(scene.step, STEPS)
    half_pixel = viewport.axes.x.span / viewport.size[0] / 2  # so that the narrowest bracket shows
    ends = xy(search.brackets[step] + np.array([-half_pixel, half_pixel]), viewport.ranges[:, 1])
    yield Polygons("bracket", boxes(*ends.clip(*viewport.ranges)), ["class1"], 0.13)
    probes = search.probes(step)
    tops = xy(probes, scene.run.objective.sketch().cost(probes[:, None]))
    yield Segments("probes", xy(probes, viewport.axes.y.low), tops, "class1", 1.2)
    yield Dots("probes", tops, "class1", 4.5)


def _search_captions(scene: Scene) -> Marks:
    text = _("ternary search: {count} cost evaluations").format(count=2 * min(scene.step, STEPS))
    if scene.step >= STEPS:
        search = scene.results.search
        weight = without_noise(search.weight, float(np.ptp(search.brackets[0])))
        text += f", {scene.run.objective.names[0]} = {short(weight)}"
    yield Caption("search", text, "class1", 12, top_left=True)
    text = _("descent: {count} evaluations of cost and slope").format(count=f"{scene.now:,}")
    yield Caption("descent", text, "accent", 12, top_left=True)
