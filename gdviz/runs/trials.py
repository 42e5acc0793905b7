"""Real runs beside a network's own, each within a limit of work, and how well they end."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.errors import InputError
from gdviz.core.spec import RunSpec
from gdviz.core.trace import Trace
from gdviz.engine.plan import Plan
from gdviz.engine.runtime import has_xla
from gdviz.landscapes.network.landscape import NetworkLandscape
from gdviz.runs.auto import auto_rate, make_plan
from gdviz.runs.execute import execute
from gdviz.runs.recording import traces
from gdviz.runs.run import Run

WORK = 1e9  # multiplications of one trial, about a second
_UNCOMPILED_STEPS = 3_000
_ROWS = 1_000
_ACTIVATION_WORK = 5  # multiplications that take as long as one unit's function
_between_chunks: ContextVar[Callable[[], object]] = ContextVar("between_chunks", default=lambda: None)


@contextmanager
def interruptible(check: Callable[[], object]) -> Iterator[None]:
    """Within it, trials on this thread call `check` every so often, which may raise to end them."""
    token = _between_chunks.set(check)
    try:
        yield
    finally:
        _between_chunks.reset(token)


def affordable_steps(plan: Plan, work: float) -> int:
    functions = plan.landscape.rows * (sum(plan.spec.hidden or ()) + 1)
    steps = max(8, int(work / (plan.work_a_step + _ACTIVATION_WORK * functions)))
    return steps if has_xla() else min(steps, _UNCOMPILED_STEPS)


def run_within(plan: Plan, work: float) -> Run:
    for run in execute(plan):
        _between_chunks.get()()
        if run.steps >= affordable_steps(plan, work):
            break
    return run


@dataclass(frozen=True, eq=False)
class Trial:
    """How a run ended. Its trace is too large to keep."""

    landscape: NetworkLandscape
    end: Floats
    steps: int
    was_cut_short: bool  # its work ran out
    has_descended: bool
    errors: Floats  # on the yardstick's rows, at its end
    least_errors: Floats  # and near its lowest cost, since it may end on a spike


class Trials:
    def __init__(self, plan: Plan, trace: Trace) -> None:
        assert isinstance(plan.landscape, NetworkLandscape)
        self.plan = plan
        self.trace = trace
        self.landscape = plan.landscape
        self._costs: dict[tuple, Floats] = {}
        self._trials: dict[tuple, Trial | None] = {}

    @cached_property
    def auto_rate(self) -> float:
        return auto_rate(self.plan)

    def costs_after(self, rate: float, steps: int, work: float, *, all_rows: bool = False) -> Floats:
        """Of going on from the end of the run, at this constant rate."""
        steps = min(steps, affordable_steps(self.plan, work))
        key = (rate, steps, all_rows)
        if key not in self._costs:
            probe = self.plan.for_steps(steps, rate=rate, schedule="constant")
            for trace in traces(replace(probe, batch_size=None) if all_rows else probe, self.trace):
                _between_chunks.get()()
                costs = trace.cost
            self._costs[key] = np.append(costs, [np.inf] * (steps + 1 - len(costs)))
        return self._costs[key]

    def changed(
        self, options: Mapping[str, Any], work: float = WORK, *, sampled: bool = True
    ) -> Trial | None:
        """The run under other options; None if they are refused. A large table is sampled."""
        key = (self.plan.spec.changed(**options), work, sampled and self.landscape.rows > _ROWS)
        if key not in self._trials:
            self._trials[key] = self._tried(*key)
        return self._trials[key]

    def _tried(self, spec: RunSpec, work: float, sampled: bool) -> Trial | None:
        try:
            plan = make_plan(self.landscape.changed(spec, most_rows=_ROWS if sampled else None), spec)
        except InputError:
            return None
        landscape = plan.landscape
        assert isinstance(landscape, NetworkLandscape)
        predictor = landscape.predictor
        if predictor.examples.classes != self.landscape.examples.classes:
            return None  # the sample lacks a rare class
        run = run_within(plan, work)
        lowest = run.trace.at_hand(np.array([run.trace.cost.argmin()]))[0]
        measure = self.landscape.yardstick.errors
        errors = measure(predictor, run.end)
        least = min(errors, measure(predictor, run.trace.parameters[lowest]), key=np.mean)
        has_descended = run.trace.ending != "diverged" and run.cost < run.trace.cost[0]
        return Trial(landscape, run.end.copy(), run.steps, not run.finished, has_descended, errors, least)
