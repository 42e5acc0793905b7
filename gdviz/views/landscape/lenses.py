"""The Cost map with its lenses: the downhill field, the batches, the curvature and the parts of a step."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from gdviz.core.arrays import Floats, Ints
from gdviz.core.catalog.costs import COSTS
from gdviz.core.catalog.optimizers import GD
from gdviz.core.display import LENSES
from gdviz.core.i18n import N_, _
from gdviz.core.text import rounded, short
from gdviz.engine.plan import Plan
from gdviz.formulas.evaluation import NUMPY
from gdviz.objectives.cost import Batch
from gdviz.objectives.local_shape import LocalShape, local_shape
from gdviz.objectives.objective import Objective
from gdviz.objectives.reference.curvature import StableLimit, stability
from gdviz.state.scene import Scene
from gdviz.training.run import Run
from gdviz.training.slices import Plane
from gdviz.training.step_parts import step_parts
from gdviz.views.landscape.contours import MAP_ROWS
from gdviz.views.landscape.cost_map import MapView
from gdviz.views.landscape.plane import current_slice
from gdviz.views.marks import DOTTED, Arrow, Caption, Dots, Label, Line, Mark, Segments
from gdviz.views.view import Marks, Pick, Switch
from gdviz.views.viewport import Viewport, xy

_FIELD_SPACING = 30  # pixels, at least
_MOST_ARROWS = 220
_HALF_ARROW = 6.5  # pixels
_NUDGE = 1e-3  # pixels, over which a slope is measured
_NUDGES = np.array([[[1, 0], [0, 1]], [[-1, 0], [0, -1]]])
_FAN_LENGTH = 70  # pixels, of the longest way down
_MOST_BATCHES = 12  # more arrows would hide each other
_MOST_ROWS = 20_000  # in a frame
_ROUNDING = 1e-13  # a share of the cost; a smaller difference over a nudge is no slope
_FAN_COLOUR = "run3"
_OUTLINE_RADIUS = 46  # the longer one, in pixels
_ANGLES = np.linspace(0, 2 * np.pi, 49)
_HYPERBOLA = np.linspace(-1.3, 1.3, 15)
_PARALLEL = 1e-4  # an ellipse's width over its length, below which it is drawn as two parallel lines
_KINDS = {
    "bowl": N_("curvature: a bowl"),
    "dome": N_("curvature: a dome, where no rate settles"),
    "saddle": N_("curvature: a saddle, up (solid) and down (dashed)"),
    "trough": N_("curvature: flat one way, so no Newton's step"),
    "ridge": N_("curvature: a ridge, so no Newton's step"),
    "flat": N_("curvature: none here, so no Newton's step"),
}
_LANDINGS = {
    "bowl": N_("Newton's step"),
    "dome": N_("Newton's step, as if to a top"),
    "saddle": N_("Newton's step, as if to a saddle"),
}
_STEP_LENGTH = 90  # pixels, up to which a short chain is magnified
_MOST_MAGNIFIED = 1e6  # beyond it, a run at rest would show its rounding as a step
_STEP_PARTS = {
    "decay": (N_("weight decay"), "danger"),
    "velocity": (N_("velocity"), "class1"),
    "gradient": (N_("− gradient"), "run2"),
    "own rate": (N_("own rate"), "class0"),
}
_MOST_FOR_A_FIELD = 500  # parameters


@np.errstate(all="ignore")
def _downhill(cost: Callable[[Floats], Floats], plane: Plane, points: Floats, viewport: Viewport) -> Floats:
    """Return minus the slopes along the plane, by central differences over a small part of a pixel."""
    nudge = _NUDGE / np.abs(viewport.scales)
    ahead, behind = np.moveaxis(cost(points[..., None, None, :] + _NUDGES * nudge @ plane.basis), -2, 0)
    return np.asarray((behind - ahead) / (2 * nudge))


def _field(objective: Objective, plane: Plane, viewport: Viewport) -> Marks:
    """Draw downhill arrows. They have one length, since slopes on one map differ a thousandfold."""
    spacing = max(_FIELD_SPACING, np.sqrt(viewport.size.prod() / _MOST_ARROWS))
    counts = np.maximum(viewport.size // spacing, 1)
    shares = np.stack(np.meshgrid(*((np.arange(count) + 0.5) / count for count in counts)), -1)
    middles = viewport.area[0] + shares.reshape(-1, 2) * viewport.size
    downhill = _downhill(
        objective.sketch(MAP_ROWS).cost, plane, plane.lift(viewport.values(middles)), viewport
    )
    with np.errstate(all="ignore"):
        along = downhill * viewport.scales
        along /= np.hypot(*along.T)[:, None]
    slopes = np.isfinite(along).all(1)  # not where it is level or undefined
    along = along[slopes]
    tips = middles[slopes] + _HALF_ARROW * along
    across = along[:, ::-1] * [1, -1]
    barbs = np.vstack([tips - 4 * along + side * across for side in (2.2, -2.2)])
    at = viewport.values
    yield Segments("field", at(tips - 2 * _HALF_ARROW * along), at(tips), "muted", 1, 0.7)
    yield Segments("field heads", at(barbs), at(np.vstack([tips, tips])), "muted", 1, 0.7)


class Fan:
    """A fan shows the way down by each batch. A plan without batches is given some that it might have had."""

    def __init__(self, plan: Plan) -> None:
        self._given = plan
        self._size = plan.batch_size or int(np.clip(plan.objective.rows // 8, 1, 32))
        self._plan = plan if plan.batch_size else replace(plan, batch_size=self._size)
        self._arrays = plan.objective.arrays(batched=True)

    def _cost(self, rows: Ints, points: Floats) -> Floats:
        batch = Batch(rows, np.full(len(rows), self._plan.row_weight(len(rows))))
        columns = points.reshape(-1, points.shape[-1]).T
        costs = self._plan.objective.cost_function(NUMPY, self._arrays, columns, batch)
        return np.reshape(costs, points.shape[:-1])

    def _batches(self, step: int) -> list[Ints]:
        """Return this step's batch, and then others of its epoch."""
        batches = self._plan.batches
        assert batches is not None
        first = step - step % batches.per_epoch
        count = min(batches.per_epoch, _MOST_BATCHES, max(2, _MOST_ROWS // self._size))
        return [batches.at(first + (step + later) % batches.per_epoch) for later in range(count)]

    @np.errstate(all="ignore")
    def marks(self, scene: Scene, plane: Plane, viewport: Viewport) -> Marks:
        objective = self._plan.objective
        if objective.rows < 2:
            text = (
                _("batches: none, with only one row") if objective.rows else _("batches: none, without data")
            )
            return [Caption("batches", text, _FAN_COLOUR)]
        point = scene.run.trace.parameters[scene.now]
        is_real = self._given.batch_at(scene.now) is not None and not scene.results.watched
        batches = self._batches(scene.now if is_real else 0)
        ways = np.array([_downhill(partial(self._cost, rows), plane, point, viewport) for rows in batches])
        surface = objective.sketch(_MOST_ROWS)
        # Batches of a summed cost add up to the whole, so their mean is only a share of it.
        is_summed = not (COSTS[self._plan.spec.cost].averaged or self._plan.even_weights)
        shares = self._plan.steps_an_epoch if is_summed else 1
        true = -plane.project(surface.gradient(point)) / shares
        longest = np.hypot(*(np.vstack([ways, true]) * viewport.scales).T).max()
        rise = longest * _NUDGE / (viewport.scales**2).max()
        is_level = rise < _ROUNDING * abs(scene.run.trace.cost[scene.now])
        is_perfect = 0 <= surface.cost(point) <= objective.reference.negligible_cost
        if is_level or is_perfect or not 0 < longest < np.inf:
            return [Caption("batches", _("batches: no slope to draw here"), _FAN_COLOUR)]
        here = plane.project(point)
        tips = here + _FAN_LENGTH / longest * ways
        true_tip = here + _FAN_LENGTH / longest * true
        text = _("downhill by batches of {size}") if is_real else _("downhill if it took batches of {size}")
        lines = [text.format(size=f"{self._size:,}")]
        if surface is not objective:
            lines.append(_("“all rows” is estimated from a sample"))
        marks = [
            Segments("batches", np.broadcast_to(here, tips.shape), tips, _FAN_COLOUR, 1, 0.8),
            Dots("batches", tips, _FAN_COLOUR, 1.8),
            Arrow("all rows", here, true_tip, "ink", 1.8),
            Caption("batches", "\n".join(lines), _FAN_COLOUR),
            Label("all rows", _("all rows") + (f" ÷ {shares:,}" if is_summed else ""), true_tip, "ink"),
        ]
        if is_real:
            marks.append(Arrow("this batch", here, tips[0], _FAN_COLOUR, 1.8))
            marks.append(Label("this batch", _("this batch"), tips[0], _FAN_COLOUR))
        return marks


def _curvature(scene: Scene, plane: Plane, viewport: Viewport) -> Marks:
    run = scene.run
    if run.objective.rows and COSTS[run.plan.spec.cost].has_corner:
        yield Caption("curvature", _("curvature: no guide, as this cost has corners"), "ink")
        return
    point = run.trace.parameters[scene.now]
    shape = local_shape(run.objective, point)
    if shape is None:
        yield Caption("curvature", _("curvature: undefined here (a corner, an edge or too large)"), "ink")
        return
    here = plane.project(point)
    yield from _outline(plane.basis @ shape.hessian @ plane.basis.T, here, viewport)
    lines = [_(_KINDS[shape.kind])]
    if shape.kind in ("bowl", "trough", "saddle") and not scene.display.hide_answers:
        lines.append(_stable_rate(run, shape))
    if run.trace.size > 2:
        lines.append(_("of all {count} parameters; drawn for this slice").format(count=run.trace.size))
    if shape.estimated:
        lines.append(_("estimated from a sample of the rows"))
    yield Caption("curvature", "\n".join(lines), "ink")
    if shape.newton is not None and np.isfinite(shape.newton).all():
        # In a bowl it lands on the optimum, so it is an answer.
        landing = plane.project(shape.newton)
        yield Line("best by Newton", np.array([here, landing]), "ink", 1.3, dashes=DOTTED)
        yield Dots("best by Newton", landing, None, 11, "ink", rim_width=1.1)
        way = np.linspace(landing, here, 40)
        anchor = way[np.argmax(viewport.inside(viewport.pixels(way)))]
        yield Label("best by Newton", _(_LANDINGS[shape.kind]), anchor, "ink")


def _stable_rate(run: Run, shape: LocalShape) -> str:
    """Say the stable rate and whose it is: an adaptive optimizer has none, and batches have their own."""
    optimizer = run.plan.optimizer if run.plan.optimizer.stability else GD
    rate = min(stability(optimizer, run.plan.spec.constants) / shape.steepest, 1e300)
    who = _(optimizer.label)
    if run.plan.batch_size is not None:
        who = _("{optimizer} on all rows").format(optimizer=who)
    text = _("{optimizer}: stable here below rate {rate}")
    if shape.kind == "saddle":
        text = _("{optimizer}: the upward curve allows rates below {rate}")
    return text.format(optimizer=who, rate=StableLimit(rate, sharp=False).below())


def _outline(hessian: Floats, here: Floats, viewport: Viewport) -> Marks:
    """Draw where curvature alone raises the cost by one amount (solid), or lowers it by as much (dashed)."""
    if not hessian.any():
        return
    scales = viewport.scales / np.abs(viewport.scales).max()
    values, axes = np.linalg.eigh(hessian / np.abs(hessian).max() / scales / scales[:, None])
    order = np.abs(values).argsort()
    flatter, steeper = values[order]
    narrowness = np.sqrt(abs(flatter / steeper))
    if narrowness < _PARALLEL:
        curves = [(steeper, xy([-1, 1], side * 0.1)) for side in (1, -1)]
    elif (flatter > 0) == (steeper > 0):
        curves = [(steeper, xy(np.cos(_ANGLES), narrowness * np.sin(_ANGLES)))]
    else:
        branch = xy(np.cosh(_HYPERBOLA), np.sinh(_HYPERBOLA)) / 2
        curves = [
            (value, side * points * [1, narrowness])
            for value, points in ((flatter, branch), (steeper, branch[:, ::-1]))
            for side in (1, -1)
        ]
    for value, points in curves:
        places = here + _OUTLINE_RADIUS * points @ axes.T[order] / viewport.scales
        if value > 0:
            yield Line("curves up", places, "ink", 1.3)
        else:
            yield Line("curves down", places, "ink", 1.3, dashes=(3, 2.5))


def _magnification(reach: float) -> float:
    """Return 1, 2 or 5 times a power of ten, so that the factor holds still for a while during Play."""
    most = max(_STEP_LENGTH / reach, 1)
    power = 10 ** np.floor(np.log10(most))
    return float(power * max((digit for digit in (2, 5) if digit * power <= most), default=1))


def _parts_of_step(scene: Scene, plane: Plane, viewport: Viewport) -> Marks:
    """Draw the next step's parts. At the end, and while answers are hidden, it is the step that led here."""
    run = scene.run
    is_next = scene.now < run.steps and not scene.display.hide_answers
    step = scene.now if is_next else scene.now - 1
    if step < 0:
        yield Caption("parts", _("parts of the step: none taken yet"), "accent")
        return
    among = np.flatnonzero(plane.basis.any(0))
    parts = step_parts(run, step, among)
    if parts is None:
        yield Caption("parts", _("parts of the step: the optimizer's rule does not give it"), "accent")
        return
    moves = plane.project(np.array(list(parts.moves.values())))
    chain = np.vstack([np.zeros(2), moves.cumsum(0)])
    with np.errstate(over="ignore"):
        reach = np.hypot(*(chain * viewport.scales).T).max()
    if not reach > 1e-200:
        yield Caption("parts", _("parts of the step: no move on this map"), "accent")
        return
    times = _magnification(reach)
    if times > _MOST_MAGNIFIED:
        yield Caption("parts", _("parts of the step: too small to show"), "accent")
        return
    chain = plane.project(run.trace.parameters[step]) + times * chain
    yield Line("whole step", chain[[0, -1]], "accent", 6, 0.3)
    for part, start, end in zip(parts.moves, chain, chain[1:], strict=False):
        name, colour = _STEP_PARTS[part]
        length = viewport.distance(start, viewport.pixels(end))
        if length > 9:
            yield Arrow(part, start, end, colour, 2)
        else:  # too short for a head
            yield Line(part, np.array([start, end]), colour, 2)
        if length > 2:
            yield Label(part, _(name), (start + end) / 2, colour)
    lines = [_("parts of the next step") if is_next else _("parts of the step that led here")]
    if times > 1:
        lines[0] = _("{parts}, magnified {times}×").format(parts=lines[0], times=short(times))
    if parts.own_rates is not None:
        slow, fast = among[parts.own_rates[among].argsort()[[0, -1]]]
        names = run.objective.names
        ratio = short(rounded(parts.own_rates[fast], 3))
        text = _("own rate: {fast} has {ratio}× that of {slow}")
        lines.append(text.format(fast=names[fast], slow=names[slow], ratio=ratio))
    yield Caption("parts", "\n".join(lines), "accent")


def _painting_order(mark: Mark) -> int:
    """Rank a mark for painting. Text is last, to keep off the rest, and captions choose before labels."""
    return {Caption: 1, Label: 2}.get(type(mark), 0)


def _offered(plane: Plane) -> list[str]:
    """List the affordable lenses. Curvature takes a gradient a parameter, and the field hundreds of costs."""
    left_out = []
    if plane.is_fixed:
        left_out = ["curvature", "downhill_field"] if len(plane.origin) > _MOST_FOR_A_FIELD else ["curvature"]
    return [name for name in LENSES if name not in left_out]


class LensedMapView(MapView):
    def __init__(self) -> None:
        super().__init__()
        self._fan = lru_cache(maxsize=1)(Fan)

    def _lenses_on(self, scene: Scene) -> list[str]:
        return [name for name in _offered(self.plane(scene)) if getattr(scene.display, name)]

    def options(self, scene: Scene) -> Sequence[Switch | Pick]:
        on = self._lenses_on(scene)
        choices = [(_(LENSES[name]), {name: name not in on}) for name in _offered(self.plane(scene))]
        return [*super().options(scene), Pick(_("lenses"), choices, [_(LENSES[name]) for name in on])]

    def backdrop(self, scene: Scene, viewport: Viewport) -> Marks:
        yield from super().backdrop(scene, viewport)
        if "downhill_field" in self._lenses_on(scene):
            yield from _field(scene.run.objective, current_slice(scene, self.plane(scene)), viewport)

    def foreground(self, scene: Scene, viewport: Viewport) -> Marks:
        marks = super().foreground(scene, viewport)
        if not (lenses := list(self._lenses(scene, viewport))):
            return marks
        if any(mark.name in ("all rows", "gradient") for mark in lenses):  # each is a way downhill already
            marks = (mark for mark in marks if mark.name != "downhill")
        return sorted([*lenses, *marks], key=_painting_order)

    def _lenses(self, scene: Scene, viewport: Viewport) -> Marks:
        on = self._lenses_on(scene)
        plane = self.plane(scene)
        if "curvature" in on:
            yield from _curvature(scene, plane, viewport)
        if "batch_fan" in on:
            yield from self._fan(scene.run.plan).marks(scene, plane, viewport)
        if "step_parts" in on:
            yield from _parts_of_step(scene, plane, viewport)
        if "downhill_field" in on:
            yield Caption("field", _("small arrows: downhill"), "muted")
