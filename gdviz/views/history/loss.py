"""Loss: the cost at each step, for the training rows, the batch and the held-out rows.

Runs whose costs differ are drawn by a measure that they share.
"""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from gdviz.core.arrays import Floats, Ints, spread
from gdviz.core.catalog.costs import SQUARED_ERROR
from gdviz.core.display import offer_of
from gdviz.core.i18n import _
from gdviz.explain.comparison import OWN_COST, Measure, share_an_optimum, shared_measure
from gdviz.objectives.reference.reference import FittedReference
from gdviz.state.scene import Scene
from gdviz.training.framing import framed_steps
from gdviz.training.run import Run
from gdviz.training.slices import affordable_steps, path_steps
from gdviz.views.axes import Axes, Axis
from gdviz.views.history.over_steps import (
    StepsView,
    beyond_the_frame,
    framed_step_axis,
    on_axis,
    pointer_marks,
    so_far,
    step_under,
    whole,
)
from gdviz.views.marks import DOTTED, Caption, Dots, Label, Line, crosses, run_dot, run_line
from gdviz.views.parts import PARTS, plotted_held_out_parts
from gdviz.views.view import Marks, Pick, Switch
from gdviz.views.viewport import Pixel, Viewport, xy
from gdviz.views.wording import best_name, height_name, height_words, knows_best_fit

_EXACT_WORK = 10_000_000  # multiplications
_SAMPLE_ROWS = 1_000
_SCANNED_STEPS = 20_000  # for a late spike, which the frame has to hold
_ROOM_BELOW = 100  # times; a model that fits its training rows exactly would flatten the held-out curves
_PLAIN_ROOM = 5  # times the first cost; a curve that rises further leaves the frame, to flatten no other
_LOG_ROOM = 30  # the same on a logarithmic axis, where held-out curves get its square
_MARKERS = 9  # along a held-out curve
_scores: WeakKeyDictionary[Run, dict[tuple[Measure, str], tuple[Ints, Floats]]] = WeakKeyDictionary()


def _scored(run: Run, measure: Measure, part: str) -> tuple[Ints, Floats]:
    """Return some steps, and the measure on that part of the rows at each."""
    has_matrices = offer_of(run.plan.spec).has_weight_matrices
    steps = affordable_steps(run, 5 * run.objective.work) if has_matrices else path_steps(run)
    steps = np.union1d(steps, [run.kept_step])
    path = run.trace.parameters[steps]
    values = measure.on(run, part, path, _SAMPLE_ROWS)
    if not run.finished:
        return steps, values
    # A sample is off by about the same share at neighbouring steps, so a few exact values put it right.
    count = int(np.clip(_EXACT_WORK // (len(run.model.examples.parts[part].y) * run.trace.size), 1, 8))
    anchors = np.unique(np.geomspace(len(path), 1, count).round().astype(int) - 1)
    with np.errstate(all="ignore"):
        shares = np.nan_to_num(measure.on(run, part, path[anchors], None) / values[anchors], nan=1, posinf=1)
    if count == 1 < len(path):  # the last step's share says nothing of the first, where rows differ least
        anchors, shares = np.r_[0, anchors], np.r_[1, shares]
    return steps, values * np.interp(np.arange(len(path)), anchors, shares)


def _guessing_cost(scene: Scene) -> float | None:
    """Return the cost of a classifier or a network that ignores the features."""
    is_wanted = scene.offer.has_classes or scene.offer.has_hidden_layers
    if not is_wanted or shared_measure(scene.runs) is not OWN_COST:
        return None
    reference = scene.run.objective.reference
    y = scene.run.model.examples.train.y
    if not isinstance(reference, FittedReference) or not np.ptp(y):
        return None
    cost = reference.problem.cost
    if scene.offer.has_classes and cost.loss == SQUARED_ERROR:  # the reference's is a log-loss
        return float(cost.row_weight(len(y)) * len(y) * y.var())
    return reference.guessing_cost


def _rounding(run: Run) -> float:
    return float(max(run.objective.reference.negligible_cost, 1e-14 * run.trace.cost[0], 1e-300))


def _best_cost(scene: Scene) -> float | None:
    """Return the cost that no run can get under on the training rows, if they all have the same."""
    return scene.run.best_cost if share_an_optimum(scene.runs) else None


def _lowest(scene: Scene, run: Run) -> float:
    lowest = float(run.trace.cost[framed_steps(run)].min())
    return lowest if run.best_cost is None or scene.display.hide_answers else min(lowest, run.best_cost)


def _values(scene: Scene, run: Run, part: str) -> tuple[Ints, Floats]:
    """Return `_scored` for the measure that the runs share. It is worked out once for each run."""
    key = shared_measure(scene.runs), part
    known = _scores.setdefault(run, {})
    if key not in known:
        known[key] = _scored(run, *key)
    return known[key]


def _curve(scene: Scene, run: Run, part: str, until: int | None = None) -> Floats:
    """Return the curve of the shared measure on a part of the rows, whole or up to a step."""
    steps, values = _values(scene, run, part)
    if until is None:
        return xy(on_axis(scene, run, steps), values)
    shown = np.append(steps[steps < until], until)
    return xy(on_axis(scene, run, shown), np.interp(shown, steps, values))


def _training_curve(scene: Scene, viewport: Viewport, run: Run, until: int | None = None) -> Floats:
    if shared_measure(scene.runs) is not OWN_COST:
        return _curve(scene, run, "train", until)
    return (whole if until is None else so_far)(scene, viewport, run, run.trace.cost)


def _range(scene: Scene, run: Run) -> tuple[float, float]:
    is_own_cost = shared_measure(scene.runs) is OWN_COST
    costs = run.trace.cost[path_steps(run)] if is_own_cost else _values(scene, run, "train")[1]
    costs = costs[np.isfinite(costs)]
    floor = _rounding(run)
    low = costs.min()
    if scene.display.hide_answers:
        low = min(low, costs[0] / 10)
    elif (best := _best_cost(scene)) is not None:
        # A best of 0 has no logarithm. With room below, a run that hardly moves does not seem to fall.
        low = min(low, best if best > floor else costs[0] / 10)
    room = _LOG_ROOM if scene.display.log_cost else _PLAIN_ROOM
    high = min(costs.max(), room * max(costs[0], low))
    for part in plotted_held_out_parts(run.objective.model):
        values = _values(scene, run, part)[1]
        low = min(low, np.nanmin(values))
        ceiling = room**2 * costs[0] if scene.display.log_cost else room * max(costs[0], values[0])
        high = max(high, min(np.nanmax(values), ceiling))
        if not share_an_optimum(scene.runs):
            floor = max(floor, np.nanmin(values) / _ROOM_BELOW)
    return max(float(low), floor), max(float(high), floor)


def _cost_axis(scene: Scene) -> Axis:
    name = _measure_name(scene)
    lowest = min(_lowest(scene, run) for run in scene.runs)
    if lowest < 0 or any(run.cost < 0 for run in scene.runs):  # such a cost has no logarithm
        highest = max(run.trace.cost[framed_steps(run)].max() for run in scene.runs)
        return Axis.over(name, lowest, highest, 0.07)
    ranges = np.array([_range(scene, run) for run in scene.runs])
    low = ranges[:, 0].min()
    high = ranges[:, 1].max()
    if scene.check is not None and len(scene.check.overlay.costs):
        high = max(high, min(scene.check.overlay.costs.max(), 100 * high))
    if (guessing := _guessing_cost(scene)) is not None:
        low = min(low, guessing / 10)  # so that a fall to the cost of guessing does not fill the frame
        high = max(high, min(guessing, _PLAIN_ROOM * high))
    if scene.display.log_cost:
        return Axis.over(name, low, high, 0.07, "log")
    return Axis.over(name, 0, high if high > _rounding(scene.run) else 1, 0.05)


def loss_axes(scene: Scene) -> Axes:
    """Return the axes of Loss, framed on the steps in which its curves move."""
    curves = []
    for run in scene.runs:
        curves += [_curve(scene, run, part) for part in plotted_held_out_parts(run.objective.model)]
        if shared_measure(scene.runs) is OWN_COST:
            steps = np.union1d(path_steps(run), spread(run.steps + 1, _SCANNED_STEPS))
            curves.append(xy(on_axis(scene, run, steps), run.trace.cost[steps]))
        else:
            curves.append(_curve(scene, run, "train"))
    up = _cost_axis(scene)
    return Axes(framed_step_axis(scene, curves, up), up)


class LossView(StepsView):
    def axes(self, scene: Scene) -> Axes:
        return loss_axes(scene)

    def options(self, scene: Scene) -> Sequence[Switch | Pick]:
        if (scene.run.best_cost or 0) < 0 or min(scene.run.trace.cost[[0, -1]]) < 0:
            return super().options(scene)
        return [Switch(_(height_words(scene.run).log_scale), "log_cost"), *super().options(scene)]

    def backdrop(self, scene: Scene, viewport: Viewport) -> Marks:
        if (batch_cost := _batch_cost(scene)) is not None:
            yield Line("future batch", whole(scene, viewport, scene.run, batch_cost), "accent", 1, 0.2)
        for number, run in scene.results.numbered:
            yield run_line("future cost", _training_curve(scene, viewport, run), number, 1.5, 0.35)
            for part in plotted_held_out_parts(run.objective.model):
                colour = _held_out_colour(scene, number)
                yield Line(f"future {part}", _curve(scene, run, part), colour, 1.3, 0.25, PARTS[part].dashes)

    def foreground(self, scene: Scene, viewport: Viewport) -> Marks:
        floor, ceiling = viewport.ranges[:, 1]
        batch_cost = _batch_cost(scene)
        if (best := _best_cost(scene)) is not None:
            yield Line("best", viewport.horizontal(best), "best", 2, dashes=DOTTED)
        if (guessing := _guessing_cost(scene)) is not None:
            yield Line("guessing", viewport.horizontal(guessing), "muted", 1)
        if batch_cost is not None and scene.display.hide_answers:
            yield Line("batch", so_far(scene, viewport, scene.run, batch_cost), "accent", 1, 0.2)
        dots = []
        for number, run in scene.results.numbered:
            yield from self._held_out(scene, viewport, number, run)
            step = scene.step_of(run)
            curve = _training_curve(scene, viewport, run, step)
            yield run_line("cost", curve, number)
            cost = run.trace.cost[step] if shared_measure(scene.runs) is OWN_COST else curve[-1, 1]
            height = max(cost, floor) if 0 <= cost <= _rounding(run) and floor <= _rounding(run) else cost
            reach = 10 * (ceiling - floor)  # from further out, its marker would slide sideways
            height = np.clip(height, floor - reach, ceiling + reach)
            dots.append(run_dot(xy(on_axis(scene, run, step), height), number))
        yield from _own_log(scene, viewport)
        yield from dots
        yield from self._kept_steps(scene, viewport)
        yield from _best_label(scene, viewport)
        if cost > ceiling and shared_measure(scene.runs) is OWN_COST:  # the first run was drawn last
            text = _(height_words(scene.run).outside).format(cost=scene.run.objective.cost_text(cost))
            yield Caption("outside", text, "accent")
        else:
            yield from beyond_the_frame(scene, viewport, height)
        if guessing is not None:
            anchors = xy(viewport.axes.x.across(6)[::-1], guessing)
            yield Label("guessing", _("guessing without the features"), anchors, "muted")
        yield from _key(scene)
        if batch_cost is not None:
            yield Caption("batch", _("faint: each batch's cost"), "muted")
        if any(run.plan.averages_costs for run in scene.runs):
            yield Caption("estimate", _("the curve is the mean of the last batches"), "muted")
        elif any(run.plan.estimates_costs for run in scene.runs):
            yield Caption("estimate", _("the curve is estimated from a sample of the rows"), "muted")

    def _held_out(self, scene: Scene, viewport: Viewport, number: int, run: Run) -> Marks:
        """Among several runs, markers tell a held-out curve from a pinned run's own dashes."""
        for part in plotted_held_out_parts(run.objective.model):
            curve = _curve(scene, run, part, scene.step_of(run))
            colour = _held_out_colour(scene, number)
            if len(scene.runs) == 1:
                yield Line(part, curve, colour, 1.6, 1, PARTS[part].dashes)
                continue
            points = curve[np.unique(np.searchsorted(curve[:-1, 0], viewport.axes.x.across(_MARKERS)[1:]))]
            yield Line(part, curve, colour, 1)
            yield Dots(part, points, PARTS[part].fill(colour), 3.4, colour, clipped=False)
            yield Dots("beyond the frame", curve[-1], colour, 0, kept=True)

    def _kept_steps(self, scene: Scene, viewport: Viewport) -> Marks:
        """Mark where each run that stops early has its lowest validation cost."""
        for number, run in scene.results.numbered:
            if run.best_step is None:
                continue
            point = _curve(scene, run, "validation", run.best_step)[-1]
            colour = f"run{number}"
            yield Line("best step", viewport.vertical(point[0]), colour, 1, 0.6)
            yield Dots("best step", point, colour, 7, "card", rim_width=0.8, shape="star", clipped=False)
            text = _("kept: step {step}").format(step=f"{run.best_step:,}")
            yield Label("best step", text, xy(point[0], viewport.axes.y.across(8)[6:0:-1]), colour)

    def hover(self, scene: Scene, viewport: Viewport, pixel: Pixel) -> Marks:
        run = scene.run
        step = min(step_under(scene, viewport, pixel), run.steps)
        measure = shared_measure(scene.runs)
        parameters = run.trace.parameters[step][None]
        cost = run.cost_at(step) if measure is OWN_COST else measure.on(run, "train", parameters, None)[0]
        reading = f"{_measure_name(scene)} {run.objective.cost_text(cost, 6)}"
        return pointer_marks(viewport, step, xy(on_axis(scene, run, step), cost), [reading])


def _batch_cost(scene: Scene) -> Floats | None:
    return scene.run.trace.batch_cost if shared_measure(scene.runs) is OWN_COST else None


def _measure_name(scene: Scene) -> str:
    measure = shared_measure(scene.runs)
    return height_name(scene.run) if measure is OWN_COST else _(measure.name)


def _held_out_colour(scene: Scene, number: int) -> str:
    return "ink" if len(scene.runs) == 1 else f"run{number}"


def _key(scene: Scene) -> Marks:
    """Name the rows of each curve, where there are held-out ones. Only the training cost has the penalty."""
    parts = sorted({part for run in scene.runs for part in plotted_held_out_parts(run.objective.model)})
    if parts and scene.run.plan.spec.l2 and shared_measure(scene.runs) is OWN_COST:
        yield Caption("train", "— " + _("training rows, plus the penalty"), "accent")
    elif parts and len(scene.runs) == 1:
        yield Caption("train", "— " + _(PARTS["train"].name), "accent")
    for part in parts:
        yield Caption(part, PARTS[part].key if scene.runs[1:] else "- - " + _(PARTS[part].name), "ink")


def _best_label(scene: Scene, viewport: Viewport) -> Marks:
    """Name the best cost. Held-out rows and batches can cost less, so beside them it names its rows."""
    if (best := _best_cost(scene)) is None:
        return
    main = scene.run
    floor, ceiling = viewport.ranges[:, 1]
    has_other_rows = plotted_held_out_parts(main.objective.model) or main.plan.batch_size
    name = best_name(main, _("best for the training rows") if has_other_rows else _("best possible"))
    if floor <= best <= ceiling:
        yield Label("best", name, xy(viewport.axes.x.across(6)[[0, 2, 5]], best), "best")
        return
    text = f"{name}: {main.objective.cost_text(best)}"
    if best < floor and not knows_best_fit(main):
        text = _("{best}, below this frame").format(best=text)
    yield Caption("best", text, "best")


def _own_log(scene: Scene, viewport: Viewport) -> Marks:
    """Draw the user's own log over the right run."""
    if (check := scene.check) is None:
        return
    stride = -(-len(check.overlay.costs) // 300) or 1
    steps = on_axis(scene, scene.run, check.overlay.cost_steps[::stride])
    yield crosses(xy(steps, check.overlay.costs[::stride]))
    # For a halved gradient or another rate, the run that is drawn is the loop's own, and nothing departs.
    if check.is_mistaken and check.first_wrong_step is not None:
        x = float(on_axis(scene, scene.run, check.first_wrong_step))
        yield Line("departure", viewport.vertical(x), "danger", 1.2, dashes=(4, 3))
        yield Label("departure", _("departs here"), xy(x, viewport.axes.y.across(3)[1]), "danger")
    if len(check.overlay.costs):
        yield Caption("log", _("× your log"), "class1")
