"""What `gdviz.watch` needs of a loop, in whichever way it is watched."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any, Protocol, TypeVar

import numpy as np

from gdviz.core.arrays import Floats, read_only
from gdviz.core.trace import Trace
from gdviz.diagnosis.program import LoopHistory
from gdviz.engine.plan import Plan
from gdviz.loops.checks.report import Check
from gdviz.training.run import Run

T = TypeVar("T")
_BLOWN_UP = 1e12  # times the first values; the descent is drawn up to there


class WatchedLoop(Protocol):
    @property
    def steps(self) -> int: ...

    @property
    def history(self) -> LoopHistory: ...

    def record(self, watched: tuple, cost: Any, batch: Any) -> None:
        """Take a call of `watch(...)` from within the loop. This never raises."""

    def check(self) -> Check: ...

    def runs(self) -> tuple[Run, ...]:
        """Return the loop's own descent and any right one, or raise InputError if there is no picture."""


def cached_until_progress(method: Callable[[Any], T]) -> Callable[[Any], T]:
    """Keep the result of a loop's method until its `progress` has changed."""
    key = f"_cached_{method.__name__}"

    @wraps(method)
    def cached(loop: Any) -> T:
        if key not in vars(loop) or vars(loop)[key][0] != loop.progress:
            vars(loop)[key] = (loop.progress, method(loop))
        return vars(loop)[key][1]

    return cached


def run_along(plan: Plan, path: Floats) -> Run:
    """Return a run through these parameters, with the cost and gradient on all rows, until it blows up."""
    from gdviz.engine.descent import costs_and_gradients

    plan = replace(plan, spec=plan.spec.changed(optimizer="gd", batch_size=None), batch_size=None)
    with np.errstate(all="ignore"):
        costs, gradients = costs_and_gradients(plan, path)
        values = np.column_stack([path, gradients, costs])
        sound = np.logical_and.accumulate(np.abs(values).max(1) < _BLOWN_UP * (1 + np.abs(values[0]).max()))
    return Run(
        plan, Trace(read_only(values[sound]), path.shape[1], 0, "steps" if sound.all() else "diverged")
    )
