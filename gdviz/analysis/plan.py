"""A run with nothing left to decide."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gdviz.analysis.problem import Problem, problem_for
from gdviz.analysis.stability import Limit, stable_limit
from gdviz.core.arrays import Floats, Ints
from gdviz.core.batches import Batches
from gdviz.core.dataset import Dataset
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
    all_rows_from: int | None = None  # the step at which an auto run gives up its batches, to come to rest

    def __reduce__(self) -> tuple:
        """A copy builds its problem again, from the one table of models and costs."""
        decided = (self.start, self.rate, self.schedule, self.steps, self.batch_size, self.all_rows_from)
        return _restored, (self.problem.design.data, self.spec, self.scale, *decided)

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

    @property
    def even_weights(self) -> bool:
        return even_weights(self.spec, self.problem, self.batch_size)

    def batch_at(self, step: int) -> Ints | None:
        """The training rows of this step; None for all of them."""
        if self.batches is None or (self.all_rows_from is not None and step >= self.all_rows_from):
            return None
        return self.batches.at(step)

    def row_weight(self, rows: int) -> float:
        """What each row's loss is multiplied by, in a batch of that many rows."""
        cost = self.problem.task.cost
        if self.even_weights:
            return self.steps_an_epoch * cost.row_weight(self.problem.design.rows)
        return cost.row_weight(rows)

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


def even_weights(spec: RunSpec, problem: Problem, batch_size: int | None) -> bool:
    """Under an auto rate, an epoch's batch costs must average to the whole cost, or the run ends elsewhere.

    A mean over a short last batch would overweight its rows, and a sum would add the penalty once a batch.
    """
    if batch_size is None or spec.learning_rate is not None:
        return False
    return bool(problem.design.rows % batch_size) or not problem.task.cost.averaged


def _restored(data: Dataset, spec: RunSpec, scale: str, *decided: Any) -> Plan:
    return Plan(spec, problem_for(data, spec, scale), *decided)


def jitters(spec: RunSpec, problem: Problem, batch_size: int | None) -> bool:
    """At a constant rate, the run would hop about the optimum for ever."""
    cornered = problem.task.cost.loss.most_bend is None
    return batch_size is not None or cornered or not OPTIMIZERS[spec.optimizer].settles
