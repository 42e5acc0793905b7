"""Short real runs that test a guess about why a run has not arrived, and how far it has to go."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from gdviz.analysis.findings import Fix
from gdviz.analysis.plan import DEFAULT_STEPS, Plan
from gdviz.analysis.status import Outcome
from gdviz.analysis.stopping import misses
from gdviz.core.arrays import Floats, spread
from gdviz.core.trace import Trace

_WORK = 2e8  # multiplications for one probe: a fraction of a second
_VALUES = 5_000_000  # that a probe may record


class Trials(Protocol):
    """The engine, as far as a verdict needs it."""

    def descend(self, plan: Plan, after: Trace | None = None) -> Iterator[Trace]: ...

    def auto_rate(self, plan: Plan) -> float: ...

    def mends(self, fix: Fix, outcome: Outcome, causes: tuple[str, ...]) -> bool: ...


@dataclass(frozen=True, eq=False)
class Forecast:
    steps: float | None = None  # until it converges and stays there; None if that was not seen
    stalled: Trace | None = None  # the run carried on until it came no nearer


@dataclass(frozen=True, eq=False)
class Probes:
    outcome: Outcome
    trials: Trials

    def excess(self, trace: Trace) -> float:
        """How far the cost of the late steps is above the best."""
        late = trace.cost[-max(1, min(trace.steps // 4, 500)) :]
        return max(float(late.mean()) - self.outcome.best_cost, 0.0)

    def excess_after(self, trace: Trace, rate: float, *, all_rows: bool = False) -> float:
        """The excess after going on from the end of the trace for a while, at this constant rate."""
        plan = self.outcome.plan
        steps = min(max(512, min(8 * plan.steps_an_epoch, 4_096)), self._affordable)
        probe = _for_steps(plan, steps, rate=rate, schedule="constant")
        *_earlier, last = self.trials.descend(replace(probe, batch_size=None) if all_rows else probe, trace)
        return np.inf if last.ending == "diverged" else self.excess(last)

    def excess_if(self, **changes: object) -> float:
        """At the end of the same run with these changes to its plan."""
        plan = self.outcome.plan
        *_earlier, last = self.trials.descend(_for_steps(plan, plan.steps, **changes))
        return np.inf if last.ending == "diverged" else float(last.cost[-1]) - self.outcome.best_cost

    @property
    def _affordable(self) -> int:
        plan = self.outcome.plan
        return max(16, min(DEFAULT_STEPS, _VALUES // plan.width, int(_WORK / plan.work_a_step)))

    def forecast(self) -> Forecast:
        """What more steps at the same constant rate would do."""
        plan = self.outcome.plan
        if plan.schedule != "constant":
            return Forecast()
        if plan.limit is not None and plan.limit.sharp and not plan.optimizer.slots:
            return Forecast(self._steps_on_a_bowl())
        before = np.inf
        checked = 0
        for trace in self.trials.descend(_for_steps(plan, self._affordable), self.outcome.trace):
            if trace.steps < 2 * checked and trace.ending == "running":
                continue
            checked = trace.steps
            steps = np.union1d(spread(checked + 1, 2_000), np.geomspace(1, max(checked, 1), 400).astype(int))
            arrival = self._arrival(steps[steps <= checked], trace.parameters[steps[steps <= checked]])
            if arrival is not None:
                return Forecast(arrival)
            now = self.excess(trace)
            rises = np.mean(np.diff(trace.cost[checked // 2 :]) >= 0) if checked > 2 else 0.0
            if now > 0.9 * before and rises > 0.05:
                return Forecast(stalled=trace)
            before = now
        return Forecast()

    def _steps_on_a_bowl(self) -> float | None:
        """Along each axis of a bowl, plain descent multiplies the error by a fixed factor a step."""
        plan = self.outcome.plan
        problem = plan.problem
        errors = problem.axes @ (self.outcome.trace.parameters[-1] - self.outcome.best)
        pulls = plan.rate * problem.curvatures
        shrink = np.log1p(-np.clip(np.minimum(pulls, 2 - pulls), 0, 1 - 1e-16))
        steps = np.unique(np.append(np.geomspace(1, 1e30, 1500).round(), 0))
        flips = np.where(np.outer(steps % 2, pulls > 1), -1, 1)
        left = errors * flips * np.exp(np.outer(steps, shrink))
        return self._arrival(steps, self.outcome.best + left @ problem.axes)

    def _arrival(self, steps: np.ndarray, parameters: Floats) -> float | None:
        """The first of these steps from which the run stays converged for as long again, at least."""
        with np.errstate(over="ignore", invalid="ignore"):
            away = ~(misses(self.outcome.plan.problem, parameters, self.outcome.best).max(1) <= 1)
        next_away = np.minimum.accumulate(np.where(away, steps, steps[-1])[::-1])[::-1]
        stays = ~away & (next_away > 2 * steps + 16)
        return max(1.0, float(steps[stays.argmax()])) if stays.any() else None


def _for_steps(plan: Plan, steps: int, **changes: object) -> Plan:
    return replace(plan, spec=plan.spec.changed(steps=steps), steps=steps, all_rows_from=None, **changes)  # type: ignore[arg-type]
