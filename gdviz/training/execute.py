"""From a plan to its run. The window, the command line and Python all come through here."""

from collections.abc import Iterator

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.data.dataset import Dataset
from gdviz.core.errors import Progress
from gdviz.core.settings.spec import RunSpec
from gdviz.engine.plan import Plan
from gdviz.objectives.objective import objective_for
from gdviz.training.auto import make_plan, second_try
from gdviz.training.recording import traces
from gdviz.training.run import Run


def execute(plan: Plan, *, persist: bool = True, first_try: Plan | None = None) -> Iterator[Run]:
    """Yield the run so far after each chunk, and the finished run last.

    With `persist`, a run on auto that falls short starts over: at a lower rate, or on a slower schedule.
    """
    for trace in traces(plan):
        run = Run(plan, trace, first_try)
        longer = second_try(run) if persist and run.finished else None
        if longer is not None:
            yield from execute(longer, first_try=first_try or plan)
        else:
            yield run


def finish(plan: Plan, progress: Progress | None = None) -> Run:
    for run in execute(plan):
        if progress is not None:
            progress(run.progress)
    return run


def whole_costs(run: Run, steps: slice) -> Floats:
    """Return `Run.cost_at` for many steps. It may use TensorFlow, so it is not for the window's thread."""
    if not run.plan.estimates_costs:
        return run.trace.cost[steps]
    if run.plan.averages_costs:
        costs = run.trace.cost.copy()
        costs[run.kept_step] = run.cost
        return costs[steps]
    from gdviz.engine.descent import costs_at

    return costs_at(run.plan, run.trace.parameters, np.arange(run.steps + 1)[steps])


def complete(data: Dataset | None, spec: RunSpec, progress: Progress | None = None) -> Run:
    return finish(make_plan(objective_for(data, spec), spec), progress)
