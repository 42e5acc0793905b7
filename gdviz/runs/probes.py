"""Short real runs that test a guess about why a run has not arrived, and how far it has to go."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from gdviz.core.arrays import Floats, spread
from gdviz.core.trace import Trace
from gdviz.engine.plan import DEFAULT_STEPS
from gdviz.engine.runtime import has_xla
from gdviz.runs.auto import auto_rate
from gdviz.runs.recording import traces, whole_trace
from gdviz.runs.run import Run

_WORK = 2e8  # multiplications for one probe: a fraction of a second
_VALUES = 5_000_000  # that a probe may record
_UNCOMPILED_STEPS = 20_000  # a few seconds


@dataclass(frozen=True, eq=False)
class Forecast:
    steps: float | None = None  # until it converges and stays there; None if that was not seen
    stalled: Trace | None = None  # the run carried on until it came no nearer


@dataclass(frozen=True, eq=False)
class Probes:
    run: Run
    bottom: Floats

    @cached_property
    def lowest(self) -> float:
        return float(self.run.landscape.cost(self.bottom))

    @cached_property
    def auto_rate(self) -> float:
        return auto_rate(self.run.plan)

    def excess(self, trace: Trace) -> float:
        """How far the cost of the late steps is above the bottom's."""
        late = trace.cost[-max(1, min(trace.steps // 4, 500)) :]
        return np.inf if trace.ending == "diverged" else max(float(late.mean()) - self.lowest, 0.0)

    def excess_after(self, trace: Trace, rate: float, *, all_rows: bool = False) -> float:
        """The excess after going on from the end of the trace for a while, at this constant rate."""
        plan = self.run.plan
        steps = min(max(512, min(8 * plan.steps_an_epoch, 4_096)), self._affordable)
        probe = plan.for_steps(steps, rate=rate, schedule="constant")
        return self.excess(whole_trace(replace(probe, batch_size=None) if all_rows else probe, trace))

    def excess_if(self, **changes: Any) -> float:
        """At the end of the same run with these changes to its plan."""
        plan = self.run.plan
        trace = whole_trace(replace(plan.for_steps(plan.steps), **changes))
        return np.inf if trace.ending == "diverged" else float(trace.cost[-1]) - self.lowest

    @property
    def _affordable(self) -> int:
        plan = self.run.plan
        most = DEFAULT_STEPS if has_xla() else _UNCOMPILED_STEPS
        return max(16, min(most, _VALUES // plan.width, int(_WORK / plan.work_a_step)))

    @cached_property
    def forecast(self) -> Forecast:
        """What more steps at the same constant rate would do."""
        plan = self.run.plan
        if plan.schedule != "constant":
            return Forecast()
        if plan.limit is not None and plan.limit.sharp and not plan.spec.rule.state:
            return Forecast(self._steps_on_a_bowl())
        before = np.inf
        checked = 0
        for trace in traces(plan.for_steps(self._affordable), self.run.trace):
            if trace.steps < 2 * checked and trace.ending == "running":
                continue
            checked = trace.steps
            steps = np.union1d(spread(checked + 1, 2_000), np.geomspace(1, checked + 1, 400).astype(int) - 1)
            if (arrival := self._arrival(steps, trace.parameters[steps])) is not None:
                return Forecast(arrival)
            now = self.excess(trace)
            rises = np.mean(np.diff(trace.cost[checked // 2 :]) >= 0) if checked > 2 else 0.0
            if now > 0.9 * before and rises > 0.05:
                return Forecast(stalled=trace)
            before = now
        return Forecast()

    def _steps_on_a_bowl(self) -> float | None:
        """Along each axis of a bowl, plain descent multiplies the error by a fixed factor a step."""
        curvature = self.run.landscape.curvature
        assert curvature is not None
        errors = curvature.axes @ (self.run.end - self.bottom)
        pulls = self.run.plan.rate * curvature.values
        shrink = np.log1p(-np.clip(np.minimum(pulls, 2 - pulls), 0, 1 - 1e-16))
        steps = np.unique(np.append(np.geomspace(1, 1e30, 1500).round(), 0))
        flips = np.where(np.outer(steps % 2, pulls > 1), -1, 1)
        left = errors * flips * np.exp(np.outer(steps, shrink))
        return self._arrival(steps, self.bottom + left @ curvature.axes)

    def _arrival(self, steps: np.ndarray, parameters: Floats) -> float | None:
        """The first of these steps from which the run stays converged for as long again, at least."""
        with np.errstate(over="ignore", invalid="ignore"):
            away = ~(self.run.landscape.misses(parameters, self.bottom).max(1) <= 1)
        next_away = np.minimum.accumulate(np.where(away, steps, steps[-1])[::-1])[::-1]
        stays = ~away & (next_away > 2 * steps + 16)
        return max(1.0, float(steps[stays.argmax()])) if stays.any() else None
