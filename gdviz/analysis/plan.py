"""A run with nothing left to decide."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gdviz.analysis.problem import Problem
from gdviz.analysis.stability import Limit, stable_limit
from gdviz.core.arrays import Floats
from gdviz.core.batches import Batches
from gdviz.core.optimizers import OPTIMIZERS, Optimizer
from gdviz.core.schedules import SCHEDULES
from gdviz.core.spec import RunSpec
from gdviz.core.trace import Trace, record_width

DEFAULT_STEPS = 1_000_000
DEFAULT_HORIZON = 10_000


@dataclass(frozen=True, eq=False)
class Plan:
    spec: RunSpec
    problem: Problem
    start: Floats  # in the coordinates that descent runs in
    rate: float
    schedule: str
    steps: int  # the most it will take; also the T of its schedule
    batch_size: int | None

    @property
    def open_ended(self) -> bool:
        """It stops as soon as it has settled."""
        return self.spec.steps is None and self.spec.epochs is None

    @property
    def optimizer(self) -> Optimizer:
        return OPTIMIZERS[self.spec.optimizer]

    @property
    def scale(self) -> str:
        return self.problem.scaling.kind

    @property
    def width(self) -> int:
        return record_width(len(self.start), len(self.optimizer.slots), self.batch_size is not None)

    @property
    def work_a_step(self) -> int:
        """About how many multiplications the engine does."""
        return len(self.start) * (len(self.problem.objective.y) + (self.batch_size or 0))

    @property
    def steps_an_epoch(self) -> int:
        return 1 if self.batches is None else self.batches.per_epoch

    @property
    def jitters(self) -> bool:
        return jitters(self.spec, self.problem, self.batch_size)

    @cached_property
    def batches(self) -> Batches | None:
        if self.batch_size is None:
            return None
        return Batches(self.problem.design.rows, self.batch_size, self.spec.shuffle, self.spec.seed)

    @cached_property
    def limit(self) -> Limit | None:
        return stable_limit(self.problem, self.spec.optimizer, self.spec.momentum, self.batch_size)

    @property
    def first_state(self) -> Floats:
        return np.outer(list(self.optimizer.slots.values()), np.ones(len(self.start)))

    def shares(self, first: int, count: int) -> Floats:
        """The share of the rate that each of these updates uses."""
        if self.schedule == "constant":
            return np.ones(count)
        done = np.minimum(np.arange(first, first + count) / max(self.steps, 1), 1)
        return SCHEDULES[self.schedule].share(done)

    def rate_at(self, step: int) -> float:
        return self.rate * float(self.shares(step, 1)[0])

    def before_descent(self) -> Trace:
        """Step 0 alone, which the window can show while TensorFlow loads."""
        objective = self.problem.objective
        line = np.full(self.width, objective.cost(self.start))
        known = np.concatenate([self.start, objective.gradient(self.start), self.first_state.ravel()])
        line[: len(known)] = known
        return Trace(line[None], len(self.start), len(self.optimizer.slots), "running")


def jitters(spec: RunSpec, problem: Problem, batch_size: int | None) -> bool:
    """At a constant rate, the run would hop about the optimum for ever."""
    cornered = problem.task.cost.loss.most_bend is None
    return batch_size is not None or cornered or not OPTIMIZERS[spec.optimizer].settles
