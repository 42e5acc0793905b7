"""A run with nothing left to decide."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from gdviz.core.arrays import Floats, Ints, read_only
from gdviz.core.catalog.costs import COSTS
from gdviz.core.catalog.optimizers import OPTIMIZERS, SCHEDULES, Optimizer
from gdviz.core.data.batches import Batches
from gdviz.core.settings.spec import RunSpec
from gdviz.core.trace import Trace, record_width
from gdviz.formulas.evaluation import evaluate
from gdviz.formulas.tree import parse
from gdviz.objectives.objective import Objective
from gdviz.objectives.reference.curvature import StableLimit
from gdviz.objectives.reference.network import NetworkReference

DEFAULT_STEPS = 1_000_000
DEFAULT_HORIZON = 10_000  # steps of an auto run where nothing tells how many it needs
ESTIMATE_ROWS = 400  # a sample that is enough for a curve, and takes little longer than a batch
_SMALL_NETWORK_WORK = 1_000_000  # multiplications of one cost


@dataclass(frozen=True, eq=False)
class Plan:
    spec: RunSpec
    objective: Objective
    start: Floats  # in the coordinates that descent runs in
    rate: float
    schedule: str
    steps: int  # the most it will take; also the T of its schedule
    batch_size: int | None
    all_rows_from: int | None = None  # the step at which an auto run gives up its batches, to come to rest
    given_batches: Ints | None = None  # a watched loop's own, a row for each step

    def for_steps(self, steps: int, **changes: Any) -> "Plan":
        """Return a trial of exactly that many steps."""
        spec = self.spec.changed(steps=steps, early_stopping=None)
        return replace(self, spec=spec, steps=steps, all_rows_from=None, **changes)

    @property
    def open_ended(self) -> bool:
        """The run stops as soon as it has settled."""
        return self.spec.steps is None and self.spec.epochs is None

    @property
    def optimizer(self) -> Optimizer:
        return OPTIMIZERS[self.spec.optimizer]

    @property
    def width(self) -> int:
        return record_width(len(self.start), len(self.spec.rule.state), self.batch_size is not None)

    @property
    def work_a_step(self) -> int:
        """One step takes about this many multiplications."""
        if self.averages_costs:
            return self.work_an_update
        return self.objective.work + len(self.start) * (self.batch_size or 0)

    @property
    def work_an_update(self) -> int:
        """This is the work of a step that leaves out the cost over all rows beside its batch."""
        return len(self.start) * self.batch_size if self.batch_size else self.objective.work

    @property
    def work_in_the_loop(self) -> int:
        """This is the work of a step in the engine, which leaves out a whole cost that is estimated."""
        return self.work_an_update if self.estimates_costs else self.work_a_step

    @property
    def estimates_costs(self) -> bool:
        """The cost over all rows would take far longer than a batch's step, so the engine leaves it out."""
        rows = self.objective.work / len(self.start)  # few, where stand-ins take their place
        if self.batch_size is None or rows <= 4 * self.batch_size:
            return False
        return rows > 5 * ESTIMATE_ROWS or self._is_heavy

    @property
    def is_small_network(self) -> bool:
        """Compiling its loop takes longer than its first thousand steps."""
        objective = self.objective
        return bool(self.spec.hidden) and objective.work <= _SMALL_NETWORK_WORK and not objective.is_wide

    @property
    def has_auto_batches(self) -> bool:
        return self.batch_size is not None and self.spec.batch_size is None and self.objective.is_heavy

    @property
    def _is_heavy(self) -> bool:
        return self.objective.is_wide or self.has_auto_batches

    @cached_property
    def averages_costs(self) -> bool:
        """Even an estimate would take longer than the step, so a mean of the last batches' costs stands in.

        The engine then hands out the parameters of only some steps.
        """
        is_on_its_scale = COSTS[self.spec.cost].averaged or self.even_weights
        is_judged_by_cost = isinstance(self.objective.reference, NetworkReference)
        return self._is_heavy and self.estimates_costs and is_on_its_scale and is_judged_by_cost

    @property
    def jitters(self) -> bool:
        """At a constant rate, the run would hop about the bottom for ever."""
        return self.batch_size is not None or COSTS[self.spec.cost].has_corner or not self.optimizer.settles

    @property
    def needs_decay(self) -> bool:
        """Only a shrinking rate can bring the run to rest."""
        return self.jitters or self.objective.reference.has_corner_below(self.start)

    @cached_property
    def limit(self) -> StableLimit | None:
        return self.objective.reference.stable_limit(self.optimizer, self.spec.constants, self.batch_size)

    @cached_property
    def first_state(self) -> Floats:
        values = list(self.spec.rule.first_state(self.spec.constants).values())
        return read_only(np.outer(values, np.ones(len(self.start))))

    # Batches

    @cached_property
    def batches(self) -> Batches | None:
        if self.batch_size is None:
            return None
        given = self.given_batches
        if given is not None and given.shape[1] != self.batch_size:  # a trial with another size
            given = None
        return Batches(self.objective.rows, self.batch_size, self.spec.shuffle, self.spec.seed, given)

    @property
    def steps_an_epoch(self) -> int:
        return math.ceil(self.objective.rows / self.batch_size) if self.batch_size else 1

    def epoch_at(self, steps: Floats | Ints | float) -> Floats:
        """Count the passes over the data after these steps. A step on all rows is a whole epoch."""
        batched = np.minimum(steps, np.inf if self.all_rows_from is None else self.all_rows_from)
        return np.asarray(batched / self.steps_an_epoch + (steps - batched))

    def step_at(self, epochs: Floats | float) -> Floats:
        """Return the step at which these epochs end, as the inverse of `epoch_at`."""
        last = np.inf if self.all_rows_from is None else self.all_rows_from / self.steps_an_epoch
        batched = np.minimum(epochs, last)
        return np.asarray(batched * self.steps_an_epoch + (epochs - batched))

    def batch_at(self, step: int) -> Ints | None:
        """Return the training rows of this step, or None for all of them."""
        if self.batches is None or (self.all_rows_from is not None and step >= self.all_rows_from):
            return None
        return self.batches.at(step)

    @property
    def even_weights(self) -> bool:
        """Under an auto rate, an epoch's batch costs average to the whole cost, so the run ends at its best.

        A mean over a short last batch would overweight its rows, and a sum would add a penalty once a batch.
        """
        if self.batch_size is None or self.spec.learning_rate is not None:
            return False
        return bool(self.objective.rows % self.batch_size) or not COSTS[self.spec.cost].averaged

    def row_weight(self, rows: int) -> float:
        """Return what each row's loss is multiplied by, in a batch of that many rows."""
        cost = COSTS[self.spec.cost]
        if self.even_weights:
            return float(self.steps_an_epoch * cost.row_weight(self.objective.rows))
        return float(cost.row_weight(rows))

    # The schedule

    def shares(self, first: int, count: int) -> Floats:
        """Return the share of the rate that each of these updates uses."""
        horizon = max(self.steps, 1)
        values = {"k": np.minimum(np.arange(first, first + count), horizon), "T": horizon, "pi": np.pi}
        return np.ones(count) * evaluate(parse(SCHEDULES[self.schedule].share), values)

    def rate_at(self, step: int) -> float:
        return self.rate * float(self.shares(step, 1)[0])

    def before_descent(self) -> Trace:
        """Return step 0 alone, which the window can show while TensorFlow loads."""
        surface = self.objective.sketch() if self.averages_costs else self.objective
        record = np.full(self.width, surface.cost(self.start))
        known = np.concatenate([self.start, surface.gradient(self.start), self.first_state.ravel()])
        record[: len(known)] = known
        return Trace(record[None], len(self.start), len(self.spec.rule.state), "running")
