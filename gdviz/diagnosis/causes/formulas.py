"""Where a typed formula can strand a run: a saddle, a plateau, no bottom, the edge of its domain."""

from typing import Literal

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.i18n import _
from gdviz.core.text import exact, listing, rounded, short
from gdviz.diagnosis.causes.cause import Role, cause
from gdviz.diagnosis.causes.endings import deepest_starts, worse_than_at_first
from gdviz.diagnosis.evidence import BottomEvidence, Evidence
from gdviz.diagnosis.findings import (
    AUTO_RATE,
    TO_THE_END,
    Finding,
    Fix,
    choose_the_rate,
    run_to_the_end,
    start_at,
    use_adam,
    use_momentum,
)
from gdviz.objectives.curves.start import start_near
from gdviz.objectives.probing import is_level, rises_around
from gdviz.objectives.reference.curve import CurveReference
from gdviz.objectives.reference.function import FunctionReference
from gdviz.objectives.reference.searched import SearchedReference
from gdviz.training.run import Run

_NARROW = 100  # times more curved across than along
_SLIGHT_SLOPE = 0.1  # about 6°, above which nobody would call a function's graph flat
_NEARBY = 0.05  # of each parameter's reach, where the ground around a run's end is measured
_CALMER = (10, 1e3, 1e6)  # the rate is divided by each of these, to show that it was too high
_SAME_EFFECT = 1e-7  # of the largest singular value of the Jacobian, with its columns made of one length
_JACOBIAN_ROWS = 500
Ground = Literal["plateau", "saddle", "top"]


def _nearer_starts(run: Run) -> tuple[Fix, ...]:
    """A hypothesis gets the start that auto would choose, at the run's own rate if that works."""
    reference = run.objective.reference
    if run.best is None:
        return ()
    if not isinstance(reference, CurveReference):
        points = (run.best + share * (run.plan.start - run.best) for share in (0.3, 0.1, 0.01))
        return tuple(start_at(run.objective, _("Start nearer to a bottom"), point) for point in points)
    values = start_near(reference.curve, reference.model.to_data(run.best))
    start = {"start": tuple(values.tolist())} | TO_THE_END
    choices = (start, start | AUTO_RATE, start | AUTO_RATE | {"scale": "auto"})
    return tuple(Fix("start", _("Start near the points"), each, to_the_deepest=True) for each in choices)


def _auto_rate(run: Run) -> tuple[Fix, ...]:
    return (choose_the_rate(),) if run.plan.spec.learning_rate else ()


def _go_on(run: Run) -> tuple[Fix, ...]:
    return () if run.plan.open_ended else (run_to_the_end(),)


def _adam(run: Run) -> tuple[Fix, ...]:
    """Its steps do not shrink with the slope."""
    return (use_adam(),) if run.plan.optimizer.stability else ()


# No bottom


@cause("undefined", Role.STORY, Evidence, SearchedReference, when="diverged")
def undefined(evidence: Evidence, reference: SearchedReference) -> Finding | None:
    """The step after the last one that was kept leaves the formula's domain, without overflowing."""
    run = evidence.run
    plan = run.plan
    if run.trace.ending != "diverged" or not abs(run.cost) < 1e9 * reference.usual_cost(plan.start):
        return None
    values = {"p": run.end, "g": run.trace.gradient[-1], "rate": plan.rate_at(run.steps), "t": run.steps + 1}
    values |= zip(plan.spec.rule.state, run.trace.state(run.steps), strict=True)
    landing = plan.spec.rule.apply(values | plan.spec.constants)["p"]
    cost = run.objective.cost(landing)
    is_overflow = not np.isfinite(landing).all() or np.isposinf(cost)
    if is_overflow or np.isfinite([cost, *run.objective.gradient(landing)]).all():
        return None
    sentence = _("Diverged: step {step} lands at {place}, where the formula or its slope is undefined.")
    sentence = sentence.format(step=f"{run.steps + 1:,}", place=reference.point_text(landing))
    return Finding(sentence, fixes=(*_auto_rate(run), *_nearer_starts(run)))


@cause("unbounded", Role.STORY, Evidence, when="diverged")
def unbounded(evidence: Evidence) -> Finding | None:
    run = evidence.run
    if not run.objective.reference.falls_for_ever(run.trace):
        return None
    sentence = _(
        "There is no minimum this way: the cost is {cost} at step {step}, and it falls further as far out as "
        "gdviz looked."
    ).format(cost=short(run.cost), step=f"{run.steps:,}")
    for fix in _auto_rate(run):
        calmer = evidence.trials.run(fix.options, evidence.fix_work, None)
        rests = calmer is not None and calmer.evident_status in ("converged", "local-minimum")
        if calmer is not None and rests and calmer.plan.rate < run.plan.rate:
            sentence += " " + _("The steps were so long that they jumped out of a valley.")
            return Finding(sentence, ("rate-too-high",), (fix,))
    return Finding(sentence, fixes=_nearer_starts(run))


@cause("", Role.STORY, Evidence, FunctionReference)
def falls_far_out(evidence: Evidence, reference: FunctionReference) -> Finding | None:
    """The function levels off without a bottom, as 1/x does."""
    if not reference.downhill_from(evidence.run.end).far_out[0]:
        return None
    sentence = _(
        "There is no minimum this way: from {place} the cost keeps falling as far out as gdviz looked."
    ).format(place=reference.point_text(evidence.run.end))
    return Finding(sentence, fixes=_nearer_starts(evidence.run))


def _penalty() -> Fix:
    return Fix("penalty", _("Add a penalty"), {"l2": 0.01} | TO_THE_END, to_the_deepest=True)


@cause("separable", Role.STORY, CurveReference, unless=("missing-class",))
def separable(reference: CurveReference) -> Finding | None:
    if not reference.separates:
        return None
    sentence = _("The hypothesis can classify every row correctly, so the cost has no minimum.")
    return Finding(sentence, fixes=(_penalty(),))


@cause("", Role.STORY, Evidence, CurveReference)
def runs_away(evidence: Evidence, reference: CurveReference) -> Finding | None:
    name = None if evidence.run.best is None else reference.runaway(evidence.run.best)
    if name is None:
        return None
    sentence = _("There may be no best fit: the cost keeps falling as {name} moves further from 0.")
    return Finding(sentence.format(name=name), fixes=(_penalty(),))


# Standing still


@cause("", Role.STORY, Evidence, SearchedReference)
def heads_for_a_higher_valley(evidence: Evidence, reference: SearchedReference) -> Finding | None:
    """More of the same steps come to rest at a bottom that is not the lowest."""
    run = evidence.run
    floor = reference.valley_floor(run.end)
    if (
        floor is None
        or run.best_cost is None
        or reference.as_low_as(run.objective.cost(floor), run.best_cost)
    ):
        return None
    if BottomEvidence(run, evidence.trials, floor).forecast.steps is None:
        return None
    sentence = _(
        "Not there yet, and heading for a local minimum at {place}: the cost is {cost} there and {best} in a "
        "deeper valley."
    ).format(
        place=reference.point_text(floor),
        cost=short(float(run.objective.cost(floor))),
        best=run.objective.cost_text(run.best_cost),
    )
    return Finding(sentence, fixes=deepest_starts(run))


@cause("rate-too-high", Role.STORY, Evidence, SearchedReference)
def thrown_far(evidence: Evidence, reference: SearchedReference) -> Finding | None:
    """The run ends above its start, where the same steps at a far lower rate end below it.

    It may have landed on a plateau, but that is not what went wrong.
    """
    plan = evidence.plan
    opening = worse_than_at_first.test(evidence)
    if opening is None or plan.spec.learning_rate is None:
        return None
    rates = (rounded(plan.rate / factor, 1) for factor in _CALMER)
    calmer = next(
        (rate for rate in rates if evidence.trials.final_cost(rate=rate) < evidence.trace.cost[0]), 0
    )
    if not calmer:
        return None
    reason = _("A learning rate of {rate} is too high here: at {lower}, the cost falls from the same start.")
    sentence = f"{opening.sentence} {reason.format(rate=exact(plan.rate), lower=short(calmer))}"
    return Finding(sentence, fixes=(*evidence.better_rates(calmer), *_nearer_starts(evidence.run)))


def _ground(run: Run, reference: SearchedReference) -> Ground | None:
    """Tell what the run ended on, if the slope there is too slight to move it."""
    objective = run.objective
    reach = reference.reach_at(run.end)
    radii = _NEARBY * reach
    rises = rises_around(objective.cost, run.end, radii)
    relief = float(np.abs(rises).max())
    height = float(run.trace.cost[0]) - run.cost if run.best_cost is None else run.cost - run.best_cost
    height = max(height, 0.0)
    gradient = objective.gradient(run.end)
    is_still = np.abs(gradient * radii).max() <= 0.02 * relief
    # The cost changes on both sides of a saddle or an inflection, but on one side of a plateau's edge.
    ahead, behind = np.split(rises, 2)
    drops = -np.minimum(ahead, behind)
    is_two_sided = np.abs(np.abs(ahead) - np.abs(behind)) <= drops / 2
    is_saddle = is_still and np.isfinite(relief) and (is_two_sided & (drops >= 0.01 * relief)).any()
    is_shelf = is_still and not is_saddle and is_level(objective.cost, run.end, radii, height)
    # A slope that looks slight is no plateau if it would lead down to a bottom that is far away.
    distance = 1.0 if run.best is None else max(1.0, float(np.abs((run.best - run.end) / reach).max()) / 4)
    # A function is drawn in its own units, so its slope must be slight in those too.
    looks_flat = objective.rows or np.abs(gradient).max() < _SLIGHT_SLOPE
    if (relief * distance <= 1e-3 * height or is_shelf) and looks_flat:
        return "plateau"
    if not is_saddle:
        return None
    return "top" if rises.max() < 0 else "saddle"


def _off_the_plateau(run: Run) -> tuple[Fix, ...]:
    return (*_nearer_starts(run), *_go_on(run), *_adam(run))


@cause("plateau", Role.STORY, Evidence, CurveReference)
def idle_parameters(evidence: Evidence, reference: CurveReference) -> Finding | None:
    """Some parameters are far from their best, and no longer move any prediction."""
    run = evidence.run
    names = [] if run.best is None else reference.idle_parameters(run.end)
    if not names or _ground(run, reference) in ("saddle", "top"):
        return None
    if len(names) == 1:
        value = reference.model.to_data(run.end)[run.objective.names.index(names[0])]
        sentence = _(
            "Stuck on a plateau: at {name} = {value}, a change of {name} hardly moves any prediction, so its "
            "gradient is almost 0."
        ).format(name=names[0], value=short(value, 3))
    else:
        sentence = _(
            "Stuck on a plateau: around {place}, changes of {names} can cancel out, so the cost is almost "
            "flat that way."
        ).format(place=reference.point_text(run.end), names=listing(names))
    return Finding(sentence, fixes=_off_the_plateau(run))


@cause("plateau", Role.STORY, Evidence, SearchedReference)
def plateau(evidence: Evidence, reference: SearchedReference) -> Finding | None:
    run = evidence.run
    if _ground(run, reference) != "plateau":
        return None
    sentence = _("Stuck on a plateau: around {place} the cost is almost flat, so the steps are tiny.")
    return Finding(sentence.format(place=reference.point_text(run.end)), fixes=_off_the_plateau(run))


@cause("saddle", Role.STORY, Evidence, SearchedReference)
def saddle(evidence: Evidence, reference: SearchedReference) -> Finding | None:
    run = evidence.run
    ground = _ground(run, reference)
    if ground not in ("saddle", "top"):
        return None
    if ground == "top":
        sentence = _(
            "Stalled at a local maximum: at {place} the slope is almost 0, yet it goes downhill on every "
            "side."
        )
    elif run.objective.size == 1:
        sentence = _(
            "Stalled at an inflection point: at {place} the slope is almost 0, yet it goes downhill beyond."
        )
    else:
        sentence = _(
            "Stalled at a saddle: at {place} the slope is almost 0, yet it goes downhill to one side."
        )
    reach = reference.reach_at(run.end)
    _curvatures, axes = np.linalg.eigh(np.nan_to_num(run.objective.hessian(run.end) * np.outer(reach, reach)))
    points = (run.plan.start + share * axes[:, 0] * reach for share in (0.01, -0.01, 0.3, -0.3))
    nudges = [start_at(run.objective, _("Nudge the start"), point) for point in points]
    fixes = (*_go_on(run), *nudges, *_nearer_starts(run))
    return Finding(sentence.format(place=reference.point_text(run.end)), fixes=fixes)


# A slow way down


@cause("", Role.REASON, BottomEvidence, SearchedReference)
def slow_bottom(evidence: BottomEvidence, reference: SearchedReference) -> Finding | None:
    """Measure how the cost curves along the way that is left, which must lead straight down."""
    run = evidence.run
    bottom = evidence.bottom
    if reference.cornered or not run.plan.optimizer.stability:
        return None
    floor = reference.valley_floor(run.end)
    if floor is None or not reference.as_low_as(run.objective.cost(floor), evidence.lowest):
        return None
    way = (bottom - run.end) / np.linalg.norm(bottom - run.end)
    nearby = bottom + 0.1 * (run.end - bottom)  # further out, a steep wall would make any bottom look flat
    here, there = np.nan_to_num(reference.derivatives(np.array([nearby, bottom]))[1])
    along = way @ there @ way
    if abs(along) < 0.05 * (way @ here @ way):
        sentence = _(
            "The minimum is so flat that the gradient, and with it each step, becomes tiny long before the "
            "run gets there."
        )
        return Finding(sentence, fixes=(*_adam(run), *_nearer_starts(run)))
    if np.linalg.eigvalsh(there)[-1] > _NARROW * along > 0:
        sentence = _("The valley is narrow: steps that are safe across it make little progress along it.")
        faster = (use_momentum(),) if run.plan.spec.optimizer == "gd" else _adam(run)
        return Finding(sentence, fixes=(*faster, *_nearer_starts(run)))
    return None


@cause("", Role.REASON, BottomEvidence, SearchedReference)
def steep_start(evidence: BottomEvidence, reference: SearchedReference) -> Finding | None:
    """The rate is near the highest that the start allows, and far below what the end does."""
    run = evidence.run
    if reference.cornered or not run.plan.optimizer.stability:
        return None
    hessians = np.array([run.objective.hessian(point) for point in (run.plan.start, run.end)])
    first, last = np.abs(np.linalg.eigvalsh(np.nan_to_num(hessians, posinf=0, neginf=0))).max(1)
    if not (first > _NARROW * last and run.plan.rate * first > 0.01):
        return None
    sentence = _(
        "The start is far steeper than the rest of the way, so a rate that is safe there crawls later."
    )
    return Finding(sentence, fixes=(*_adam(run), *_nearer_starts(run)))


# Remarks


@cause("collinear", Role.REMARK, Evidence, CurveReference)
def undetermined(evidence: Evidence, reference: CurveReference) -> Finding | None:
    """Some changes of the parameters cancel exactly, as those of E and R do in exp(-E/(R*T))."""
    model = reference.model
    best = evidence.run.best
    if best is None or evidence.spec.l2:
        return None
    x = model.examples.sample(model.examples.train, _JACOBIAN_ROWS).x
    slopes = model.forward.jacobians(model.to_data(best), model.inputs(x))[1]
    lengths = np.linalg.norm(slopes, axis=0)
    if not (np.isfinite(lengths).all() and lengths.all()):
        return None
    # They must cancel a little way off too, or it is only this place that is flat.
    nearby = model.forward.jacobians(1.01 * model.to_data(best), model.inputs(x))[1]
    cancelling = [_null_space(np.nan_to_num(each, posinf=0, neginf=0) / lengths) for each in (slopes, nearby)]
    if not all(map(len, cancelling)):
        return None
    names = [
        name for name, share in zip(model.names, np.abs(cancelling[0]).max(0), strict=True) if share > 0.01
    ]
    sentence = _(
        "The data cannot tell {names} apart: many values of them fit equally well. Type a number for any "
        "that you know."
    )
    return Finding(sentence.format(names=listing(names)))


def _null_space(matrix: Floats) -> Floats:
    _left, lengths, axes = np.linalg.svd(np.linalg.qr(matrix, mode="r"))
    return np.asarray(axes[np.count_nonzero(lengths > _SAME_EFFECT * lengths[0]) :])


@cause("", Role.REMARK, SearchedReference)
def run_together(reference: SearchedReference) -> Finding | None:
    """A name such as the bx of a*x^2 + bx was probably meant as a product."""
    names = reference.coordinates.names
    typed = reference.coordinates.typed
    known = set(typed.names if typed else ())
    features = known - set(names)
    for name in names:
        if len(name) == 2 and name.isalpha() and (name[1] in features or set(name) <= known):
            sentence = _("“{name}” is read as one name. To multiply, write {product}.")
            return Finding(sentence.format(name=name, product="*".join(name)))
    return None


@cause("", Role.REMARK, Evidence, FunctionReference, when="converged")
def lower_elsewhere(evidence: Evidence, reference: FunctionReference) -> Finding | None:
    """The deepest valley is not the lowest place, if the formula falls away elsewhere."""
    run = evidence.run
    lower = None if reference.convex else reference.lower_than(run.cost - 1e-3 * (1 + abs(run.cost)))
    if lower is None:
        return None
    sentence = _("It is not the lowest place: at {place} the cost is {cost}.")
    return Finding(
        sentence.format(place=reference.point_text(lower), cost=short(float(run.objective.cost(lower))))
    )
