"""Evidence is what has been measured about a run, for the causes to test. Each criterion has its own.

This module has what any run offers, and the evidence of a run whose bottom is known.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any, Literal

import numpy as np

from gdviz.core.arrays import Floats, Ints, spread
from gdviz.core.i18n import _
from gdviz.core.text import percent, rounded
from gdviz.diagnosis.findings import Fix, choose_the_rate, last_resorts, use_rate
from gdviz.engine.plan import DEFAULT_STEPS
from gdviz.objectives.reference.kernel_baseline import KernelBaseline
from gdviz.objectives.reference.reference import FittedReference
from gdviz.training.criterion import DEFAULT_WORK
from gdviz.training.run import Run
from gdviz.training.trials import Trials

Unrest = Literal["batches", "rate"]  # what keeps a run from settling

TIMID = 30  # a rate is far too low if this many times as much would do better
LITTLE_BETTER = 0.8  # of the error of guessing
_HOP = 0.001  # of the cost, by which it is lower halfway along a step that hops over a valley
_FORECAST_VALUES = 5_000_000  # that the run may record when it is carried on
_PROBE_STEPS = (512, 4_096)  # for eight epochs, within these bounds
_LATE_STEPS = 500  # the most over which the cost is averaged
_NEAR_THE_LIMIT = 0.05  # of the stable limit
_ASTRAY = 0.05  # of the first cost, left to gain by a run that has no bottom to arrive at


class Mending(IntEnum):
    """How far a fix got in its trial."""

    FAILS = 0
    HELPS = 1
    SOLVES = 2


def whole_percent(share: float) -> str:
    """Rounding must not turn a few wrong rows into 100%."""
    return percent(share) if share > 0.99 else f"{share:.0%}"


class Evidence:
    """The evidence of a run with no known bottom and no level to judge by. Its answers all say “unknown”."""

    fix_work = 5e9  # multiplications, after which a fix is too slow to offer
    fix_rows = 5_000  # where each step takes a pass over the rows, a fix is tried on a sample of this many

    def __init__(self, run: Run, trials: Trials) -> None:
        self.run = run
        self.trials = trials
        self.plan = run.plan
        self.spec = run.plan.spec
        self.trace = run.trace
        self.objective = run.objective
        self.last_rate = run.plan.rate_at(max(run.steps - 1, 0))

    @property
    def parts(self) -> tuple[object, ...]:
        """A cause may ask for any of these."""
        return self, self.objective.reference, self.objective.coordinates

    @property
    def status(self) -> str:
        return self.run.evident_status or "unfinished"

    @property
    def steps_left(self) -> float | None:
        return None

    @property
    def baseline(self) -> KernelBaseline:
        """This is for code that has made sure that the run is fitted to data."""
        assert isinstance(self.objective.reference, FittedReference)
        return self.objective.reference.baseline

    @property
    def standing(self) -> dict[str, str]:
        """These words say where the run stands: its step, and its cost with a classifier's accuracy."""
        cost = self.objective.cost_text(self.run.cost)
        accuracy = self.run.scores["train"].accuracy if self.run.scores else None
        if accuracy is not None:
            words = _("{cost} ({share} of the training rows right)")
            cost = words.format(cost=cost, share=whole_percent(accuracy))
        return {"steps": f"{self.run.kept_step:,}", "cost": cost}

    @property
    def is_hopping(self) -> bool:
        return hops_at_the_end(self.run)

    # What the causes of every model ask

    @property
    def unrest(self) -> Unrest | None:
        """More of the same steps bring the run no further, but calmer ones do."""
        return None

    @property
    def rate_is_timid(self) -> bool:
        return False

    @property
    def rate_matters_most(self) -> bool:
        """A timid rate holds the run back more than anything else does."""
        return False

    def ends_far_lower(self, options: Mapping[str, Any]) -> bool:
        """Tell whether the same run ends far lower under these options, which leave its cost as it is."""
        return False

    def better_rates(self, rate: float, *, arrives: bool = True) -> tuple[Fix, ...]:
        """List the fixes for a rate that is off. `rate` is the best guess, where theory has none."""
        limit = self.plan.limit
        if limit is not None and limit.sharp:
            return (use_rate(self.plan, rounded(limit.rate / 2, 1), to_the_end=arrives),)
        # Where a run may find no bottom, it is enough not to blow up.
        return choose_the_rate(arrives=arrives or self.objective.reference.convex), use_rate(self.plan, rate)

    # Fixes

    @property
    def last_resorts(self) -> list[Fix]:
        return [] if self.objective.reference.bottomless else last_resorts(self.plan)

    def mending(self, mended: Run, fix: Fix, cause_remains: Callable[[], bool]) -> Mending:
        """Judge the trial with a fix. It must keep its promise to arrive, and be rid of the cause."""
        status = mended.evident_status
        has_arrived = status == "converged" or (status == "local-minimum" and not fix.to_the_deepest)
        if not mended.finished or status == "diverged" or (fix.arrives and not has_arrived):
            return Mending.FAILS
        return Mending.FAILS if cause_remains() else Mending.SOLVES


def hops_at_the_end(run: Run) -> bool:
    """The last steps go to and fro across a valley: halfway between two of them, the cost is lower."""
    if run.steps < 2 or run.plan.batch_size:
        return False
    first, second, third = (run.trace.parameters[run.steps - back] for back in (2, 1, 0))
    if (second - first) @ (third - second) >= 0:
        return False
    usual = run.trace.cost[-2:].mean()
    return bool(run.objective.cost((second + third) / 2) < usual - _HOP * abs(usual))


@dataclass(frozen=True, eq=False)
class Forecast:
    steps: float | None = None  # until the run converges and stays there; None if that was not seen
    later_unrest: Unrest | None = None  # what stops it short, when it is carried on


class DescentEvidence(Evidence):
    """The evidence of a run that could get as low as `bottom`. Its measure is the cost's excess over that."""

    def __init__(self, run: Run, trials: Trials, bottom: Floats) -> None:
        super().__init__(run, trials)
        self.bottom = bottom
        self.first_cost = float(run.trace.cost[0])

    @cached_property
    def lowest(self) -> float:
        return float(self.objective.cost(self.bottom))

    def _excess_of(self, costs: Floats) -> float:
        late = costs[-max(1, min((len(costs) - 1) // 4, _LATE_STEPS)) :]
        return max(float(late.mean()) - self.lowest, 0.0)

    @cached_property
    def excess(self) -> float:
        """The cost of the late steps is this far above the bottom's."""
        return self._excess_of(self.trace.cost)

    def excess_after(self, rate: float, *, all_rows: bool = False) -> float:
        """Return the excess after going on for a while at this constant rate."""
        steps = min(int(np.clip(8 * self.plan.steps_an_epoch, *_PROBE_STEPS)), self._most_steps)
        return self._excess_of(self.trials.costs_after(rate, steps, DEFAULT_WORK, all_rows=all_rows))

    def excess_if(self, **changes: Any) -> float:
        """Return the excess at the end of the same run, with these fields of its plan changed."""
        return self.trials.final_cost(**changes) - self.lowest

    @property
    def _most_steps(self) -> int:
        return max(16, min(DEFAULT_STEPS, _FORECAST_VALUES // self.plan.width))

    @property
    def has_far_to_go(self) -> bool:
        """Where the cost has no bottom, a run that is nearly as low as it can get needs no excuse."""
        return not self.objective.reference.bottomless or self.excess >= _ASTRAY * self.first_cost

    def ends_far_lower(self, options: Mapping[str, Any]) -> bool:
        spec = self.spec.changed(**options, steps=self.plan.steps)
        return self.has_far_to_go and self.excess_if(spec=spec) < (self.run.cost - self.lowest) / 10

    @cached_property
    def unrest(self) -> Unrest | None:
        return (self._unrest_at_the_end() or self._unrest_on_the_way()) if self.has_far_to_go else None

    def _unrest_at_the_end(self) -> Unrest | None:
        plan = self.plan
        reference = self.objective.reference
        rate = self.last_rate
        if plan.limit is not None and plan.limit.sharp and reference.curvature:
            # Just under the limit, the steepest direction is the slowest to settle.
            slack = 1 - rate / plan.limit.rate
            return "rate" if slack < min(_NEAR_THE_LIMIT, 1 / reference.curvature.condition) else None
        has_batches = plan.batch_at(self.run.steps) is not None  # an auto run may have given them up
        floor = self.excess_after(rate, all_rows=not has_batches)
        if floor <= self.excess / 5:
            return None
        is_wild = floor > 10 * self.lowest and floor > self.first_cost / 10
        if has_batches and not is_wild and self.excess_after(rate, all_rows=True) < floor / 2:
            return "batches"
        calmer = self.excess_after(min(rate / 10, self.trials.auto_rate), all_rows=not has_batches)
        if reference.convex:
            # In a bowl, only too long a step can leave the run higher than it began.
            return "rate" if calmer < floor / 2 or floor > 2 * (self.first_cost - self.lowest) else None
        # Among many valleys, calmer steps may well settle in a high one.
        hops = reference.distance(np.diff(self.trace.parameters[-9:], axis=0))
        return "rate" if calmer < floor and len(hops) > 1 and np.median(hops) > 0.01 else None

    def _unrest_on_the_way(self) -> Unrest | None:
        """A run on a schedule would have ended far lower with a lower rate, or without batches."""
        plan = self.plan
        if plan.schedule == "constant" or self.was_thrown_up:
            return None
        excess = self.run.cost - self.lowest
        has_risen = plan.spec.learning_rate is not None and self.trace.cost.max() > self.first_cost
        if has_risen and self.excess_if(rate=min(plan.rate / 10, self.trials.auto_rate)) < excess / 2:
            return "rate"
        if plan.batch_at(self.run.steps) is not None and self.excess_if(batch_size=None) < excess / 10:
            return "batches"
        return None

    @property
    def was_thrown_up(self) -> bool:
        """Before its schedule had lowered the rate, the cost rose to a hundred times its usual size."""
        plan = self.plan
        usual = (
            abs(self.first_cost) if plan.objective.rows else plan.objective.reference.usual_cost(plan.start)
        )
        return plan.schedule != "constant" and bool(self.trace.cost.max() > 100 * usual)

    @cached_property
    def rate_is_timid(self) -> bool:
        """A far higher rate would be stable, or gets further."""
        plan = self.plan
        if plan.spec.learning_rate is None or not self.has_far_to_go:
            return False
        if plan.limit is not None:
            return plan.rate < plan.limit.rate / TIMID
        same = self.excess_after(plan.rate)
        if same < self.excess / 10:
            return False
        rates = [rate for rate in (TIMID * plan.rate, self.trials.auto_rate) if rate >= TIMID * plan.rate]
        return any(self.excess_after(rate) < 0.9 * min(same, self.excess) for rate in rates)

    @property
    def rate_matters_most(self) -> bool:
        if self.unrest or self.was_thrown_up:
            return False
        curvature = self.objective.reference.curvature
        if (
            self.plan.optimizer.stability and curvature
        ):  # a valley slows plain descent by its condition number
            return 10 * self.trials.auto_rate / self.plan.rate > curvature.condition
        return self.excess_after(self.trials.auto_rate) < self.excess / 10


class BottomEvidence(DescentEvidence):
    """The evidence of a run that has a true bottom to arrive at."""

    @property
    def steps_left(self) -> float | None:
        return self.forecast.steps if self.status == "unfinished" else None

    @property
    def is_short_without_noise(self) -> bool:
        """As many steps on all rows leave most of the excess, so it is not the batches that cause it."""
        is_quick = self.plan.steps * self.objective.work <= DEFAULT_WORK
        return is_quick and self.excess_if(batch_size=None) > self.excess / 2

    @cached_property
    def forecast(self) -> Forecast:
        """This is what more steps at the same constant rate would do."""
        plan = self.plan
        if plan.schedule != "constant":
            return Forecast()
        if plan.limit is not None and plan.limit.sharp and not plan.spec.rule.state:
            return Forecast(self._steps_on_a_bowl())
        before = np.inf
        checked = 0
        for trace in self.trials.going_on(plan.rate, self._most_steps, DEFAULT_WORK):
            if trace.steps < 2 * checked and trace.ending == "running":
                continue
            checked = trace.steps
            steps = np.union1d(spread(checked + 1, 2_000), np.geomspace(1, checked + 1, 400).astype(int) - 1)
            if (arrival := self._arrival(steps, trace.parameters[steps])) is not None:
                return Forecast(arrival)
            now = np.inf if trace.ending == "diverged" else self._excess_of(trace.cost)
            rises = np.mean(np.diff(trace.cost[checked // 2 :]) >= 0) if checked > 2 else 0.0
            if now > 0.9 * before and rises > 0.05:
                stalled = Run(plan, trace)
                later = DescentEvidence(stalled, Trials(stalled), self.bottom)
                later.first_cost = self.first_cost
                return Forecast(later_unrest=later.unrest)
            before = now
        return Forecast()

    def _steps_on_a_bowl(self) -> float | None:
        """Along each axis of a bowl, plain descent multiplies the error by a fixed factor a step."""
        curvature = self.objective.reference.curvature
        assert curvature is not None
        errors = curvature.axes @ (self.run.end - self.bottom)
        pulls = self.plan.rate * curvature.values
        shrink = np.log1p(-np.clip(np.minimum(pulls, 2 - pulls), 0, 1 - 1e-16))
        steps = np.unique(np.append(np.geomspace(1, 1e30, 1500).round(), 0))
        flips = np.where(np.outer(steps % 2, pulls > 1), -1, 1)
        left = errors * flips * np.exp(np.outer(steps, shrink))
        return self._arrival(steps, self.bottom + left @ curvature.axes)

    @np.errstate(over="ignore", invalid="ignore")
    def _arrival(self, steps: Floats | Ints, parameters: Floats) -> float | None:
        """Return the first of these steps from which the run stays converged for as long again, at least."""
        away = ~(self.objective.reference.misses(parameters, self.bottom).max(1) <= 1)
        next_away = np.minimum.accumulate(np.where(away, steps, steps[-1])[::-1])[::-1]
        stays = ~away & (next_away > 2 * steps + 16)
        return max(1.0, float(steps[stays.argmax()])) if stays.any() else None
