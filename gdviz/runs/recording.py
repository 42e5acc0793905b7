"""From a plan to its trace."""

from collections.abc import Iterator

import numpy as np

from gdviz.core.arrays import read_only
from gdviz.core.trace import Trace
from gdviz.engine.plan import Plan
from gdviz.runs.stopping import Stopper


def traces(plan: Plan, after: Trace | None = None) -> Iterator[Trace]:
    """The trace so far after each chunk. The last one says how the run ended.

    With `after`, it starts from the end of that trace.
    """
    from gdviz.engine.descent import records

    shape = (plan.landscape.size, len(plan.spec.rule.state))
    stopper = Stopper(plan)
    values = np.empty((plan.steps + 1, plan.width))  # pages are only claimed as they are filled
    done = 0
    for lines in records(plan, after):
        new = values[done : done + len(lines)]
        new[:, : lines.shape[1]] = lines
        if lines.shape[1] < plan.width:
            new[:, -1] = lines[:, -1]  # on all rows, the batch's cost is the whole cost
        end = stopper.find(values[: done + len(lines)], done)
        done += len(lines)
        if end is not None:
            yield Trace(read_only(values[: end[0] + 1].copy()), *shape, end[1])
            return
        yield Trace(read_only(values[:done]), *shape, "steps" if done > plan.steps else "running")


def whole_trace(plan: Plan, after: Trace | None = None) -> Trace:
    *_earlier, last = traces(plan, after)
    return last
