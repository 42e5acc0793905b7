"""From a plan to its run. The window, the command line and Python all come through here."""

from collections.abc import Iterator

from gdviz.analysis.plan import Plan
from gdviz.analysis.run import Run
from gdviz.core.dataset import Dataset
from gdviz.core.errors import Progress
from gdviz.core.spec import RunSpec
from gdviz.runs.auto import make_plan, second_try
from gdviz.runs.trials import EngineTrials


def execute(plan: Plan, *, persist: bool = True) -> Iterator[Run]:
    """Yield the run so far after each chunk, and the finished run last.

    With `persist`, an auto schedule that ends short of the optimum starts over and decays more slowly.
    """
    from gdviz.engine.descent import descend

    for trace in descend(plan):
        run = Run(plan, trace, EngineTrials())
        longer = second_try(run) if persist and run.finished else None
        if longer is not None:
            yield from execute(longer)
        else:
            yield run


def complete(data: Dataset, spec: RunSpec, progress: Progress | None = None) -> Run:
    for run in execute(make_plan(data, spec)):
        if progress is not None:
            progress(run.progress)
    return run
