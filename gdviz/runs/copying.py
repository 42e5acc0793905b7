"""A run as plain values, for pickling. A copy builds its landscape again, from the one table of models."""

from dataclasses import replace
from typing import Any

from gdviz.core.dataset import Dataset
from gdviz.core.spec import RunSpec
from gdviz.core.trace import Checkpoints, Trace
from gdviz.engine.plan import Plan
from gdviz.landscapes import landscape_for
from gdviz.runs.recording import Follower
from gdviz.runs.run import Run


def taken_apart(run: Run) -> tuple:
    """As `__reduce__` returns it."""
    plan = run.plan
    decided = (plan.start, plan.rate, plan.schedule, plan.steps, plan.batch_size, plan.all_rows_from)
    data = run.data if run.landscape.predictor else None
    trace = _following(run.trace, None)
    return put_together, (data, plan.spec, run.landscape.scale, decided, trace)


def put_together(data: Dataset | None, spec: RunSpec, scale: str, decided: tuple, trace: Trace) -> Run:
    plan = Plan(spec, landscape_for(data, spec).rescaled(scale), *decided)
    return Run(plan, _following(trace, Follower(plan)))


def _following(trace: Trace, follower: Any) -> Trace:
    """Checkpoints hold their plan, which is not copied."""
    return replace(trace, follow=follower) if isinstance(trace, Checkpoints) else trace


def on_data(run: Run, data: Dataset) -> Run:
    """The same descent, on the same numbers under other names."""
    return put_together(data, *taken_apart(run)[1][1:])
