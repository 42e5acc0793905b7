"""Thousands of real runs at once: over rates, over rates and momenta, or over starts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gdviz.core.arrays import Floats, Ints
from gdviz.core.display import Display
from gdviz.core.errors import Progress
from gdviz.core.settings.spec import RunSpec
from gdviz.core.text import rounded
from gdviz.engine.plan import Plan
from gdviz.objectives.reference.curvature import StableLimit
from gdviz.training.auto import auto_rate
from gdviz.training.criterion import criterion_for
from gdviz.training.framing import anchor
from gdviz.training.run import Run
from gdviz.training.slices import Plane, Span, function_spans

_USUAL_STEPS = 500  # few enough that good rates still differ from each other
_WORK = 1.5e9  # rows × parameters × steps × runs of a whole sweep: a few seconds
_CALL_WORK = 1e8  # of one call, which cannot be interrupted
_MOST_VALLEYS = 24


@dataclass(frozen=True, eq=False)
class RateSweep:
    plan: Plan  # its steps and optimizer are the sweep's
    rates: Floats
    momenta: Floats  # one, or many for a heat map
    costs: Floats  # (momenta, rates); inf where the run overflowed
    limits: list[StableLimit | None]  # for each momentum
    best: float


@dataclass(frozen=True, eq=False)
class Basins:
    plan: Plan
    plane: Plane
    spans: tuple[Span, Span]
    valleys: Ints  # (up, across): 0 for the deepest valley, then by depth; −1 for none


def at_rate(plan: Plan, rate: float | None, **more: Any) -> RunSpec:
    """The plan's settings with another rate, in the scaling and from the start that it shows."""
    kept = {"kept_scale": plan.objective.scale, "kept_start": plan.spec.start_follows_rate}
    return plan.spec.changed(learning_rate=rate, **({} if rate is None else kept), **more)


def affordable(plan: Plan, wanted: int, fewest: int) -> tuple[Plan, int]:
    """The plan with the sweep's steps, and how many runs fit. Large data gets fewer of both."""
    from gdviz.engine.descent import MOST_STEPS

    steps = _USUAL_STEPS if plan.open_ended else min(plan.steps, MOST_STEPS)
    while wanted > fewest and wanted * _work_a_run(plan, steps) > _WORK:
        wanted //= 4
    return replace(plan, steps=min(steps, max(10, int(_WORK / wanted / plan.work_in_the_loop)))), wanted


def _work_a_run(plan: Plan, steps: int) -> int:
    """Where the loop leaves the whole cost out, a sweep takes it once, at the end."""
    return steps * plan.work_in_the_loop + plan.objective.work * plan.estimates_costs


def ends_of(
    plan: Plan, starts: Floats, rates: Floats, momenta: Floats, progress: Progress
) -> tuple[Floats, Floats, Floats]:
    from gdviz.engine.descent import sweep

    block = len(rates)
    while block > 1 and block * _work_a_run(plan, plan.steps) > _CALL_WORK:
        block //= 2
    parts = []
    for first in range(0, len(rates), block):
        progress(first / len(rates))
        parts.append(sweep(plan, *(values[first : first + block] for values in (starts, rates, momenta))))
    parameters, costs, peaks = (np.concatenate(values) for values in zip(*parts, strict=True))
    return parameters, np.nan_to_num(costs, nan=np.inf, posinf=np.inf), peaks


def sweep_rates(run: Run, heat_map: bool, progress: Progress) -> RateSweep:
    # Each run stands for a typed rate, which keeps the textbook's batches.
    plan = replace(run.plan, spec=at_rate(run.plan, run.plan.rate))
    if heat_map and "momentum" not in plan.spec.constants:
        plan = replace(plan, spec=plan.spec.changed(optimizer="momentum"))
    plan, count = affordable(plan, *((4096, 64) if heat_map else (256, 16)))
    across = round(count**0.5) if heat_map else count
    momenta = np.arange(across) / across if heat_map else np.array([plan.spec.momentum])
    rates = np.geomspace(*rate_range(plan), across)
    grid = [values.ravel() for values in np.meshgrid(rates, momenta)]
    _parameters, costs, _peaks = ends_of(plan, np.tile(plan.start, (count, 1)), grid[0], grid[1], progress)
    limits = [
        plan.objective.reference.stable_limit(
            plan.optimizer, plan.spec.constants | {"momentum": beta}, plan.batch_size
        )
        for beta in momenta
    ]
    best = run.best_cost or 0.0
    return RateSweep(plan, rates, momenta, costs.reshape(-1, across), limits, best)


def rate_range(plan: Plan) -> Span:
    """Span the rates from far too slow to well past too fast. It does not depend on the rate that is set."""
    if plan.spec.learning_rate is None and plan.limit is None:
        edge = 10 * plan.rate  # which is auto's, and takes long to find again
    else:
        edge = 10 * auto_rate(plan) if plan.limit is None else plan.limit.rate
    return edge / 1_000, edge * (8 if plan.limit is None or plan.limit.sharp else 40)


def sweep_starts(run: Run, display: Display, progress: Progress) -> Basins:
    plan, count = affordable(run.plan, 4096, 64)
    plane = Plane.of(run, display)
    side = round(count**0.5)
    spans = plane.spans(run, ())
    centres = (np.arange(side) + 0.5) / side
    grid = np.meshgrid(*(low + (high - low) * centres for low, high in spans))
    starts = plane.lift(np.stack(grid, -1).reshape(-1, 2))
    ends, costs, _peaks = ends_of(
        plan, starts, np.full(count, plan.rate), np.full(count, plan.spec.momentum), progress
    )
    return Basins(plan, plane, spans, _valleys(run, ends, costs).reshape(side, side))


@np.errstate(all="ignore")
def _bottoms_reached(run: Run, ends: Floats, costs: Floats) -> Ints:
    """Number a function's valleys. A run that is still on its way, or has no bottom to reach, is in none."""
    near = 0.04 * min(high - low for low, high in function_spans(run, (), np.eye(run.trace.size)))
    valleys = np.full(len(ends), -1)
    is_left = np.isfinite(costs)
    bottom = run.best
    for _attempt in range(2 * _MOST_VALLEYS):
        if bottom is not None:
            has_arrived = (valleys < 0) & (np.abs(ends - bottom).max(1) <= near)
            valleys[has_arrived] = 0 if bottom is run.best else max(valleys.max(), 0) + 1
            is_left &= ~has_arrived
        if run.objective.reference.convex or not is_left.any():
            break
        lowest = ends[is_left][costs[is_left].argmin()]
        is_left &= np.abs(ends - lowest).max(1) > near
        bottom = run.objective.reference.valley_floor(lowest)
    return valleys


def _valleys(run: Run, ends: Floats, costs: Floats) -> Ints:
    """Ends that draw the same curve are one valley, however far apart their parameters are."""
    if run.plan.spec.function:
        return _bottoms_reached(run, ends, costs)
    with np.errstate(over="ignore", invalid="ignore"):
        curves = run.objective.fingerprints(np.vstack([anchor(run), ends]))
        near = 0.15 * (np.linalg.norm(curves[0]) or 1.0)
        valleys = np.where(np.linalg.norm(curves[1:] - curves[0], axis=1) <= near, 0, -1)
        for number in range(1, 0 if run.objective.reference.convex else _MOST_VALLEYS):
            left = np.flatnonzero((valleys < 0) & np.isfinite(costs))
            if not len(left):
                break
            lowest = curves[1 + left[costs[left].argmin()]]
            valleys[left[np.linalg.norm(curves[1 + left] - lowest, axis=1) <= near]] = number
    return valleys


_MARGIN = 100  # how far the sweep goes past the lowest and the highest auto rate
_NETWORK_RATES = 24  # a network's runs gain nothing from running side by side
_TIE = 1e-9  # a share of the whole fall in cost


def shared_rates(plans: Sequence[Plan]) -> Floats:
    """With two digits, so that the rate that is shown is the one that was tried."""
    usual = [auto_rate(plan) for plan in plans]
    _plan, count = affordable(plans[0], 256, 64)
    if not criterion_for(plans[0]).keeps_every_step:
        count = _NETWORK_RATES
    rates = np.geomspace(min(usual) / _MARGIN, max(usual) * _MARGIN, count)
    return np.array([rounded(rate) for rate in rates.tolist()])


def _calm(plan: Plan, rates: Floats, progress: Progress) -> Floats:
    """The rates at which the cost never doubles from the start's, or failing that, climbs least."""
    tried = np.append(0, rates)  # at rate 0, the peak is the start's cost on its worst batch
    starts = np.tile(plan.start, (len(tried), 1))
    _parameters, costs, peaks = ends_of(
        plan, starts, tried, np.full(len(tried), plan.spec.momentum), progress
    )
    peaks = np.nan_to_num(np.maximum(peaks, costs), nan=np.inf, posinf=np.inf)
    ceiling = peaks[0] + max(abs(peaks[0]), peaks[0] - costs.min())  # a typed cost may be negative
    return np.asarray(rates[peaks[1:] <= max(ceiling, peaks[1:].min())])


def _settling(plan: Plan, rates: Floats, progress: Progress) -> Floats:
    """Without those that still leap about near the end, and may land in a deep valley by luck."""
    starts = np.tile(plan.start, (len(rates), 1))
    momenta = np.full(len(rates), plan.spec.momentum)
    lates = sorted({max(plan.steps - back, 1) for back in (0, 1, 2, 3, 5)})
    costs = np.array(
        [ends_of(replace(plan, steps=late), starts, rates, momenta, progress)[1] for late in lates]
    )
    with np.errstate(invalid="ignore"):
        rises = np.diff(costs, axis=0).max(0, initial=0)
        settles = rises <= 0.01 * np.abs(plan.objective.cost(plan.start) - costs[-1])
    return np.asarray(rates[settles] if settles.any() else rates)


def best_rate(plan: Plan, rates: Floats, progress: Progress) -> float:
    """Return the calm rate that ends lowest or, of several that reach the bottom, that is there first."""
    rates = _calm(plan, rates, progress)
    if not plan.objective.reference.convex:
        rates = _settling(plan, rates, progress)
    count = len(rates)
    starts = np.tile(plan.start, (count, 1))
    momenta = np.full(count, plan.spec.momentum)
    first_cost = float(plan.objective.cost(plan.start))
    tied = np.ones(count, bool)
    steps = plan.steps
    while steps and len(set(rates[tied])) > 1:
        _parameters, costs, _peaks = ends_of(replace(plan, steps=steps), starts, rates, momenta, progress)
        lowest = float(costs[tied].min())
        if math.isfinite(lowest):
            tied &= costs <= lowest + _TIE * abs(first_cost - lowest)
        steps //= 2
    return float(rates[tied][0])
