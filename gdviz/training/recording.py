"""The training loop. It records a plan's trace: whole, as checkpoints, or with estimated costs."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from gdviz.core.arrays import Floats, Ints, read_only
from gdviz.core.trace import Checkpoints, Ending, Trace
from gdviz.engine.plan import ESTIMATE_ROWS, Plan
from gdviz.training.criterion import criterion_for

if TYPE_CHECKING:
    from gdviz.engine.descent import Chunk

_BLOWN_UP = 1e12  # times the usual cost, at which a run is stopped
_between_chunks: ContextVar[Callable[[], object]] = ContextVar("between_chunks", default=lambda: None)
_KEPT_VALUES = 16_000_000  # of a run that keeps checkpoints
_THINNEST = 20  # steps between checkpoints, at least, where the engine stops for each
_AVERAGED_SHARE = 8  # a mean of batches' costs looks back over this part of the steps so far, up to an epoch
_FIRST_STEPS = 32  # are all kept, because they are watched one by one


class _EveryStep:
    wanted = None

    def __init__(self, plan: Plan) -> None:
        self._shape = (plan.objective.size, len(plan.spec.rule.state))
        self._values = np.empty((plan.steps + 1, plan.width))  # pages are only claimed as they are filled
        self._estimate = CostEstimates(plan) if plan.estimates_costs else None

    def add(self, chunk: "Chunk", first: int) -> None:
        self._values[first : first + len(chunk.records)] = chunk.records

    def trace(self, step: int, ending: Ending) -> Trace:
        values = self._values[: step + 1]
        is_cut = ending not in ("running", "steps")
        return Trace(
            read_only(values.copy() if is_cut else values), *self._shape, ending, estimate=self._estimate
        )


@dataclass(frozen=True, eq=False)
class Follower:
    """Takes a plan's next step in NumPy, so that the window need not wait for TensorFlow to show it."""

    plan: Plan
    earlier: int = 0  # steps that were taken before the plan's first

    @np.errstate(all="ignore")
    def __call__(self, record: Floats, step: int) -> Floats:
        plan = self.plan
        rule = plan.spec.rule
        size = plan.objective.size
        parameters, gradient, *slots = record[: size * (2 + len(rule.state))].reshape(-1, size)
        values = {"p": parameters, "g": gradient, "rate": plan.rate_at(step), "t": self.earlier + step + 1.0}
        after = rule.apply({**values, **plan.spec.constants, **dict(zip(rule.state, slots, strict=True))})
        rows = plan.batch_at(step + 1)
        if rows is None:
            gradient = plan.objective.gradient(after["p"])
        else:
            gradient = plan.objective.batch_gradient(after["p"], rows, plan.row_weight(len(rows)))
        return np.concatenate([after["p"], gradient, *(after[name] for name in rule.state)])


class _Checkpointing:
    def __init__(self, plan: Plan, earlier: int) -> None:
        self._follower = Follower(plan, earlier)
        self._shape = (plan.objective.size, len(plan.spec.rule.state))
        every = -(-(plan.steps + 1) * plan.width // _KEPT_VALUES)
        if plan.averages_costs:  # such a run is played from its checkpoints, so it gets twice as many
            every = max(every // 2, _THINNEST)
        self._kept = np.union1d(np.arange(min(_FIRST_STEPS, plan.steps)), np.arange(0, plan.steps + 1, every))
        self.wanted: Ints | None = None  # the steps whose records it needs, unless that is all of them
        self._epoch = plan.steps_an_epoch
        if plan.averages_costs:
            watched = np.arange(0, plan.steps if plan.spec.early_stopping else 0, self._epoch)
            self.wanted = np.union1d(self._kept, [*watched, plan.steps])
        self._values = np.empty((len(self._kept), plan.width))
        self._costs = np.empty((plan.steps + 1, 1 + (plan.batch_size is not None)))
        self._newest = np.empty((0, plan.width))  # the records of the last chunk
        self._done = 0
        self._estimate = CostEstimates(plan) if plan.estimates_costs and not plan.averages_costs else None

    def add(self, chunk: "Chunk", first: int) -> None:
        self._done = first + len(chunk.steps)
        self._costs[first : self._done] = chunk.steps[:, -self._costs.shape[1] :]
        if self._estimate is not None:  # now, while the parameters are at hand
            self._costs[first : self._done, -1] = self._estimate(chunk.records, first)
        elif self.wanted is not None:
            self._costs[first : self._done, -1] = self._means(first)
        indices = slice(*np.searchsorted(self._kept, [first, self._done]))
        self._values[indices] = chunk.records[self._kept[indices] - self._done]
        self._newest = chunk.records

    @np.errstate(all="ignore")
    def _means(self, first: int) -> Floats:
        """Return the mean cost of the last batches, for each of the newest steps."""
        ends = np.arange(first, self._done) + 1
        counts = np.minimum(1 + ends // _AVERAGED_SHARE, self._epoch)
        begin = ends[0] - counts[0]
        sums = np.append(0, self._costs[begin : self._done, 0].cumsum())
        return np.asarray((sums[ends - begin] - sums[ends - counts - begin]) / counts)

    def trace(self, step: int, ending: Ending) -> Trace:
        if step < self._done - len(self._newest):
            return self.trace(self._done - 1, ending).until(step, ending)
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


class _EarlyStopping:
    """Follows the validation cost at the start and at the end of each epoch, as Keras does."""

    _BLOCK = 64  # epochs that are scored at a time, so that few are scored past the stop

    def __init__(self, plan: Plan, patience: int) -> None:
        self._plan = plan
        self._patience = patience
        self._lowest = np.inf
        self._waited = 0
        self.best_step = 0

    def stop_step(self, records: Floats, first: int) -> int | None:
        """Take in the records of the steps from `first`, and return the one at which patience runs out."""
        plan = self._plan
        steps = first + np.arange(len(records))
        has_all_rows = steps >= (np.inf if plan.all_rows_from is None else plan.all_rows_from)
        ends = np.flatnonzero(has_all_rows | (steps % plan.steps_an_epoch == 0))
        for block in np.split(ends, range(self._BLOCK, len(ends), self._BLOCK)):
            costs = plan.objective.cost_on("validation", records[block, : plan.objective.size])
            assert costs is not None
            for step, cost in zip((first + block).tolist(), costs.tolist(), strict=True):
                self._waited += 1
                if cost < self._lowest:
                    self._lowest = cost
                    self._waited = 0
                    self.best_step = step
                if self._waited == self._patience:
                    return step
        return None


class _Stopper:
    """Finds the step at which a run blows up, stops early or, if its length is left open, comes to rest."""

    def __init__(self, plan: Plan, *, from_the_start: bool) -> None:
        self.criterion = criterion_for(plan)
        self._plan = plan
        self._is_first_exact = from_the_start and (plan.averages_costs or not plan.estimates_costs)
        self._safe = 0.0  # no higher than the ceiling, and known without a pass over the rows or a search
        patience = plan.spec.early_stopping if plan.spec.uses("early_stopping") else None
        self._early = _EarlyStopping(plan, patience) if patience else None

    def with_best_step(self, trace: Trace) -> Trace:
        if self._early is None or trace.ending == "running":
            return trace
        return replace(trace, best_step=self._early.best_step)

    @cached_property
    def _ceiling(self) -> float:
        return min(_BLOWN_UP * (self.criterion.reference.usual_cost(self._plan.start) or 1.0), 1e300)

    def find(self, so_far: Trace, chunk: "Chunk") -> tuple[int, Ending] | None:
        """Return the last step to keep and why, if the run ends within its newest records."""
        new = chunk.steps
        first = so_far.steps + 1 - len(new)
        if first == 0 and self._is_first_exact:
            self._safe = min(_BLOWN_UP / 2 * abs(float(new[0, -1])), 1e300)
        blown = self._blow_up(new)
        end = None if blown is None else first + blown
        settled = self.criterion.stop_step(so_far, first, end) if self._plan.open_ended else None
        if self._early is not None:
            recorded = so_far.steps + 1 - len(chunk.records)
            sound = end if settled is None else settled + 1
            stop = self._early.stop_step(chunk.records[: sound and max(sound - recorded, 0)], recorded)
            if stop is not None:
                return stop, "stopped-early"
        if settled is not None:
            return settled, "settled"
        if blown is None:
            return None
        return (first + blown if np.isfinite(new[blown]).all() else max(first + blown - 1, 0)), "diverged"

    def _blow_up(self, new: Floats) -> int | None:
        highest = np.abs(new[:, -1]).max()
        if (highest <= self._safe or highest <= self._ceiling) and np.isfinite(new[-1]).all():
            return None
        bounded = np.abs(new[:, -1]) <= self._ceiling
        return int(np.argmin(np.isfinite(new).all(1) & bounded))


@contextmanager
def interruptible(check: Callable[[], object]) -> Iterator[None]:
    """Within this, runs on this thread call `check` after each chunk, and it may raise to end them."""
    token = _between_chunks.set(check)
    try:
        yield
    finally:
        _between_chunks.reset(token)


def traces(plan: Plan, after: Trace | None = None) -> Iterator[Trace]:
    """Yield the trace so far after each chunk. The last one says how the run ended.

    With `after`, it starts from the end of that trace.
    """
    from gdviz.engine.descent import chunks

    stopper = _Stopper(plan, from_the_start=after is None)
    is_long = not stopper.criterion.keeps_every_step and (plan.steps + 1) * plan.width > _KEPT_VALUES
    is_long = is_long or plan.averages_costs
    record = _Checkpointing(plan, after.steps if after else 0) if is_long else _EveryStep(plan)
    done = 0
    for chunk in chunks(plan, after, record.wanted):
        _between_chunks.get()()
        record.add(chunk, done)
        done += len(chunk.steps)
        so_far = record.trace(done - 1, "steps" if done > plan.steps else "running")
        end = stopper.find(so_far, chunk)
        yield stopper.with_best_step(so_far if end is None else record.trace(*end))
        if end is not None:
            return


def whole_trace(plan: Plan, after: Trace | None = None) -> Trace:
    *_earlier, last = traces(plan, after)
    return last


class CostEstimates:
    """The cost over all rows of a large table, for a run in small batches.

    Computing it at each step would make an epoch quadratic in the rows. So it is exact at the first steps,
    and then at four in each doubling. From each of those it follows a sample of the rows, shifted and tilted
    to the true cost and gradient there. A number that is shown comes from `Run.cost_at` instead.
    """

    def __init__(self, plan: Plan) -> None:
        self._objective = plan.objective
        self._exact_from = plan.steps + 1 if plan.all_rows_from is None else plan.all_rows_from
        self._costs = np.empty(plan.steps + 1)
        self._done = 0
        self._anchor = plan.start
        self._shift = 0.0
        self._tilt = np.zeros(len(plan.start))
        self._lock = threading.Lock()  # the window reads while the worker does

    def __call__(self, chunk: Floats, first: int = 0) -> Floats:
        """Return the costs of these records, which begin at step `first`. No step may be passed over."""
        end = first + len(chunk)
        with self._lock:
            while self._done < end:
                step = self._done
                if step >= self._exact_from:
                    self._costs[step:end] = chunk[step - first :, -1]
                    self._done = end
                else:
                    gap = 1 << max(step.bit_length() - 3, 0)
                    self._done = min(step - step % gap + gap, end, self._exact_from)
                    parameters = chunk[step - first : self._done - first, : len(self._anchor)]
                    self._costs[step : self._done] = self._estimate(parameters, is_anchor=step % gap == 0)
        return read_only(self._costs[first:end])

    @np.errstate(all="ignore")
    def _estimate(self, parameters: Floats, *, is_anchor: bool) -> Floats:
        objective = self._objective
        sample = objective.sketch(ESTIMATE_ROWS)
        costs = sample.cost(parameters)
        if is_anchor:
            self._anchor = parameters[0].copy()
            self._shift = float(objective.cost(self._anchor) - costs[0])
            self._tilt = objective.gradient(self._anchor) - sample.gradient(self._anchor)
        estimates = costs + self._shift + (parameters - self._anchor) @ self._tilt
        # Far from its anchor the tilt may overshoot, to below what the cost can be.
        return np.maximum(np.where(estimates > 0, estimates, costs), self._lowest)

    @cached_property
    def _lowest(self) -> float:
        optimum = self._objective.reference.optimum if self._objective.reference.convex else None
        return 0.0 if optimum is None else float(self._objective.cost(optimum.parameters))
