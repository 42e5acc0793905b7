"""From a plan to its trace."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gdviz.core.arrays import Floats, read_only
from gdviz.core.trace import Checkpoints, Ending, Trace
from gdviz.engine.plan import Plan
from gdviz.runs.estimating import CostEstimates
from gdviz.runs.stopping import Stopper

_KEPT_VALUES = 16_000_000  # of a run that keeps checkpoints
_FIRST_STEPS = 32  # are all kept, because they are watched one by one


class _EveryLine:
    def __init__(self, plan: Plan) -> None:
        self._shape = (plan.landscape.size, len(plan.spec.rule.state))
        self._values = np.empty((plan.steps + 1, plan.width))  # pages are only claimed as they are filled
        self._estimate = CostEstimates(plan) if plan.estimates_costs else None

    def add(self, lines: Floats, first: int) -> None:
        self._values[first : first + len(lines)] = lines

    def trace(self, step: int, ending: Ending) -> Trace:
        values = self._values[: step + 1]
        is_cut = ending in ("settled", "diverged")
        return Trace(
            read_only(values.copy() if is_cut else values), *self._shape, ending, estimate=self._estimate
        )


@dataclass(frozen=True, eq=False)
class Follower:
    """Takes a plan's next step in NumPy, so that the window need not wait for TensorFlow to show it."""

    plan: Plan
    earlier: int = 0  # steps that were taken before the plan's first

    @np.errstate(all="ignore")
    def __call__(self, line: Floats, step: int) -> Floats:
        plan = self.plan
        rule = plan.spec.rule
        size = plan.landscape.size
        parameters, gradient, *slots = line[: size * (2 + len(rule.state))].reshape(-1, size)
        values = {"p": parameters, "g": gradient, "rate": plan.rate_at(step), "t": self.earlier + step + 1.0}
        after = rule.apply({**values, **plan.spec.constants, **dict(zip(rule.state, slots, strict=True))})
        rows = plan.batch_at(step + 1)
        if rows is None:
            gradient = plan.landscape.gradient(after["p"])
        else:
            gradient = plan.landscape.batch_gradient(after["p"], rows, plan.row_weight(len(rows)))
        return np.concatenate([after["p"], gradient, *(after[name] for name in rule.state)])


class _SomeLines:
    def __init__(self, plan: Plan, earlier: int) -> None:
        self._follower = Follower(plan, earlier)
        self._shape = (plan.landscape.size, len(plan.spec.rule.state))
        every = -(-(plan.steps + 1) * plan.width // _KEPT_VALUES)
        self._kept = np.union1d(np.arange(min(_FIRST_STEPS, plan.steps)), np.arange(0, plan.steps + 1, every))
        self._values = np.empty((len(self._kept), plan.width))
        self._costs = np.empty((plan.steps + 1, 1 + (plan.batch_size is not None)))
        self._newest = np.empty((0, plan.width))  # the last chunk, and the line before it
        self._done = 0
        self._estimate = CostEstimates(plan) if plan.estimates_costs else None

    def add(self, lines: Floats, first: int) -> None:
        self._done = first + len(lines)
        self._costs[first : self._done] = lines[:, -self._costs.shape[1] :]
        if self._estimate is not None:  # now, while the parameters are at hand
            self._costs[first : self._done, -1] = self._estimate(lines, first)
        places = slice(*np.searchsorted(self._kept, [first, self._done]))
        self._values[places] = lines[self._kept[places] - first]
        self._newest = np.vstack([self._newest[-1:], lines])

    def trace(self, step: int, ending: Ending) -> Trace:
        count = int(np.searchsorted(self._kept, step, "right"))
        return Checkpoints(
            read_only(self._values[:count]),
            *self._shape,
            ending,
            kept=self._kept[:count],
            last=read_only(self._newest[step - self._done].copy()),
            costs=read_only(self._costs[: step + 1]),
            follow=self._follower,
        )


def traces(plan: Plan, after: Trace | None = None) -> Iterator[Trace]:
    """The trace so far after each chunk. The last one says how the run ended.

    With `after`, it starts from the end of that trace.
    """
    from gdviz.engine.descent import records

    stopper = Stopper(plan, from_the_start=after is None)
    is_long = plan.landscape.levels_off and (plan.steps + 1) * plan.width > _KEPT_VALUES
    record = _SomeLines(plan, after.steps if after else 0) if is_long else _EveryLine(plan)
    done = 0
    for lines in records(plan, after):
        if lines.shape[1] < plan.width:  # the batch's cost stands for the whole cost too
            lines = np.hstack([lines, lines[:, -1:]])
        record.add(lines, done)
        done += len(lines)
        so_far = record.trace(done - 1, "steps" if done > plan.steps else "running")
        end = stopper.find(so_far, lines)
        yield so_far if end is None else record.trace(*end)
        if end is not None:
            return


def whole_trace(plan: Plan, after: Trace | None = None) -> Trace:
    *_earlier, last = traces(plan, after)
    return last
