"""One step of descent, written once for NumPy and for TensorFlow, for one run or many side by side."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.catalog.optimizers import Rule
from gdviz.engine.numpy_tape import cost_and_gradient
from gdviz.engine.plan import Plan
from gdviz.formulas.evaluation import NUMPY, Backend
from gdviz.formulas.functions import Array
from gdviz.objectives.cost import Batch
from gdviz.objectives.objective import CostFunction


class Inputs(NamedTuple):
    """Every number enters a compiled loop as a tensor, so editing one compiles nothing."""

    arrays: Sequence[Array]  # the objective's
    row_weights: Array  # in a full batch and in a short one
    constants: Array  # the rule's, in its order

    @classmethod
    def of(cls, plan: Plan, *, only_batches: bool = False) -> Self:
        objective = plan.objective
        size = plan.batch_size or 1
        return cls(
            objective.batch_arrays()
            if only_batches
            else objective.arrays(batched=plan.batch_size is not None),
            np.array([plan.row_weight(size), plan.row_weight(objective.rows % size or size)]),
            np.array(list(plan.spec.constants.values()), float),
        )


@dataclass(frozen=True)
class DescentStep:
    """A step in NumPy. It holds no data, so that equal steps share one compiled loop."""

    cost_function: CostFunction
    rule: Rule
    batched: bool

    backend = NUMPY
    where: ClassVar[Any] = staticmethod(np.where)

    @classmethod
    def of(cls, plan: Plan) -> Self:
        return cls(plan.objective.cost_function, plan.spec.rule, plan.batch_size is not None)

    def _batch(self, inputs: Inputs, rows: Array | None) -> Batch | None:
        if not self.batched or rows is None:
            return None
        is_real = rows >= 0
        weight = self.where(is_real[-1], inputs.row_weights[0], inputs.row_weights[1])
        return Batch(self.where(is_real, rows, 0), self.where(is_real, weight, 0.0))

    def cost(self, inputs: Inputs, parameters: Array, rows: Array | None = None) -> Array:
        """Return the cost on all rows, or on these if the run has batches. −1 fills up a short batch."""
        return self.cost_function(self.backend, inputs.arrays, parameters, self._batch(inputs, rows))

    def gradient(self, inputs: Inputs, parameters: Array, rows: Array | None = None) -> tuple[Array, Array]:
        """Return the same cost, and its gradient."""
        batch = self._batch(inputs, rows)

        def cost(backend: Backend, traced: Array) -> Array:
            return self.cost_function(backend, inputs.arrays, traced, batch)

        return cost_and_gradient(cost, parameters)

    def update(self, inputs: Inputs, now: list[Array], gradient: Array, rate: Array, t: Array) -> list[Array]:
        """Apply the rule for the t-th time. `now` holds the parameters, then the optimizer's state."""
        names = ("p", *self.rule.state)
        values = dict(zip(names, now, strict=True), g=gradient, rate=rate, t=t)
        values |= {name: inputs.constants[index] for index, name in enumerate(self.rule.constants)}
        after = self.rule.apply(values, self.backend)
        return [after[name] for name in names]


class ReplayChunk(NamedTuple):
    """Some steps of a learner's loop, mistakes included, as arrays that a compiled loop can take.

    The fields mean what those of `replay.Loop` do. In `carried` are the last gradient that was used, the
    parameters, and the optimizer's state, each of the shape (size, runs).
    """

    steps: Array  # how many to take; any further rows only keep the shapes fixed
    update_numbers: Array  # (steps,), counted from 1
    rates: Array  # (steps, runs)
    row_factors: Array  # (steps,)
    anchors: Array  # (steps, size, 1), with NaN where there is none
    batches: Array  # (steps, batch size)
    turns: Array  # (turns, size, 1)
    gains: Array  # (size, runs)
    blur: Array  # (size, runs), relative
    least_blur: Array  # (size, runs), absolute
    leftover: Array

    def anchored(self, step: DescentStep, index: Array, parameters: Array) -> Array:
        """Move the parameters to where the loop really was at this step, wherever that is known."""
        anchor = self.anchors[index]
        is_known = anchor >= -np.inf  # false for NaN alone
        return step.where(is_known, anchor * (1 + self.blur) + self.least_blur, parameters)

    def advance(
        self, step: DescentStep, inputs: Inputs, index: Array, carried: list[Array]
    ) -> tuple[list[Array], Array]:
        """Return what is carried on from this step, and the cost of its batch."""
        used, *now = carried
        costs = []
        for turn in step.backend.unstack(self.turns):
            cost, gradient = step.gradient(inputs, now[0], self.batches[index])
            costs.append(cost)
            scaled = self.row_factors[index] * self.gains * (gradient + self.least_blur)
            used = step.where(turn, scaled + self.leftover * used, used)
            after = step.update(inputs, now, used, self.rates[index], self.update_numbers[index])
            now = [step.where(turn, new, old) for new, old in zip(after, now, strict=True)]
        return [used, *now], costs[0]


def first_values(plan: Plan, starts: Floats) -> Floats:
    """Stack starts of the shape (runs, size) on the optimizer's first state, as (1 + states, size, runs)."""
    return np.concatenate([starts.T[None], np.repeat(plan.first_state[:, :, None], len(starts), 2)])


def batch_rows(plan: Plan, first: int, count: int, length: int) -> np.ndarray:
    """Return the row numbers of `count` steps, in an array of the fixed shape (length, batch size)."""
    rows = np.zeros((length, plan.batch_size or 0), np.int32)
    if plan.batches is not None and count:
        rows[:count] = plan.batches.between(first, count)
    return rows
