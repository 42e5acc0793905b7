"""Descent as a learner's loop may have run it, mistakes included, for many starts and rates at once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from gdviz.core.arrays import Floats, Ints
from gdviz.engine.backend import tf
from gdviz.engine.graph import Graph, Inputs, Update, batch_rows, compiled, inputs_for
from gdviz.engine.plan import Plan
from gdviz.formulas.functions import Array

_CHUNK_VALUES = 1 << 17


@dataclass(frozen=True, eq=False)
class Loop:
    turns: Floats  # a line for each turn within a step, with 1 for the parameters that it updates
    rows_power: int  # the gradient is multiplied by the number of rows to this power
    leftover: float  # the share of the last gradient that is added to the next
    batch_rows: Ints | None = None  # from step 0 on, in place of the plan's
    # Steps, the parameters that each goes on from wherever the last one led, and each run's relative blur.
    anchors: tuple[Ints, Floats, Floats] | None = None
    least_size: float = 0.0  # a parameter or a gradient is blurred as if it were this much larger


@cache
def _loop(graph: Graph) -> Callable[..., Any]:
    def chunk(
        inputs: Inputs,
        carried: Array,
        turns: Array,
        by_step: Array,
        batches: Array,
        anchors: Array,
        numbers: Array,
    ) -> tuple[Array, Array]:
        first, count, leftover, least_size = tf.unstack(numbers)
        gains, speeds, blur, last, parameters, *state = tf.unstack(carried)

        def body(index: Array, before: Update, last: Array, records: Any) -> tuple:
            rate, gain = tf.unstack(by_step[index])
            anchor = anchors[index][:, None]
            blurred = anchor * (1 + blur) + least_size * blur
            now = Update(tf.where(tf.math.is_nan(anchor), before.parameters, blurred), before.state)
            costs = [graph.cost(inputs, now.parameters)]
            for turn in tf.unstack(turns[:, :, None] > 0):
                cost, gradient = graph.gradient(inputs, now.parameters, batches[index])
                costs.append(cost)
                gradient += least_size * blur
                last = tf.where(turn, gain * gains * gradient + leftover * last, last)
                after = graph.update(inputs, now, last, rate * speeds, first + tf.cast(index + 1, tf.float64))
                now = tf.nest.map_structure(lambda new, old, turn=turn: tf.where(turn, new, old), after, now)
            line = tf.concat([before.parameters, tf.stack(costs[:2])], 0)
            return index + 1, now, last, records.write(index, line)

        shape = [parameters.shape[0] + 2, parameters.shape[1]]
        records = tf.TensorArray(tf.float64, by_step.shape[0], element_shape=shape)
        end = tf.cast(count, tf.int32)
        _index, now, last, records = tf.while_loop(
            lambda index, *_rest: index < end, body, (0, Update(parameters, state), last, records)
        )
        return tf.stack([gains, speeds, blur, last, now.parameters, *now.state]), records.stack()

    return compiled(chunk)


def replay(plan: Plan, loop: Loop, starts: Floats, gains: Floats, speeds: Floats, steps: Ints) -> Floats:
    """Records of shape (steps, size + 3, runs), for steps in rising order.

    Each run has a line of `starts`, a line of `gains` for its gradient, and a speed that multiplies the rate.
    A record holds the parameters, the cost, the batch's cost, and the sum of the batch costs before it.
    """
    inputs = inputs_for(plan)
    compiled_loop = _loop(Graph.of(plan))
    zeros = np.zeros_like(starts)
    blur = zeros if loop.anchors is None else loop.anchors[2]
    state = [zeros + values for values in plan.first_state]
    carried = np.array([gains, zeros + speeds[:, None], blur, zeros, starts, *state]).swapaxes(1, 2)
    length = int(np.clip(_CHUNK_VALUES // starts.size, 4, 512))
    kept = []
    total = np.zeros((1, len(starts)))
    for first in range(0, int(steps[-1]) + 1, length):
        count = min(length, int(steps[-1]) + 1 - first)
        batches = _batches(plan, loop, first, count, length)
        rows = np.maximum(
            (batches >= 0).sum(1) if plan.batch_size else np.full(length, plan.landscape.rows), 1.0
        )
        by_step = np.column_stack([plan.rate * plan.shares(first, length), rows**loop.rows_power])
        anchors = np.full((length, starts.shape[1]), np.nan)
        if loop.anchors is not None:
            known = slice(*np.searchsorted(loop.anchors[0], [first, first + count]))
            anchors[loop.anchors[0][known] - first] = loop.anchors[1][known]
        numbers = np.array([first, count, loop.leftover, loop.least_size], float)
        carried, records = compiled_loop(inputs, carried, loop.turns, by_step, batches, anchors, numbers)
        records = np.asarray(records)[:count]
        with np.errstate(over="ignore", invalid="ignore"):
            sums = np.cumsum(np.vstack([total, records[:, -1]]), 0)
        total = sums[-1:]
        wanted = steps[(first <= steps) & (steps < first + count)] - first
        kept.append(np.concatenate([records[wanted], sums[wanted, None]], 1))
    return np.concatenate(kept)


def _batches(plan: Plan, loop: Loop, first: int, count: int, length: int) -> np.ndarray:
    if loop.batch_rows is None:
        return batch_rows(plan, first, count, length)
    return loop.batch_rows[np.minimum(np.arange(first, first + length), len(loop.batch_rows) - 1)].astype(
        np.int32
    )


@cache
def _gradients(graph: Graph) -> Callable[..., Any]:
    return compiled(lambda inputs, columns: graph.gradient(inputs, columns, None))


def costs_and_gradients(plan: Plan, points: Floats) -> tuple[Floats, Floats]:
    """On all rows, at each line of `points`."""
    inputs = inputs_for(plan)
    width = int(np.clip(20_000_000 // plan.work_a_step, 1, 1_024))
    width = 1 << (width.bit_length() - 1)
    parts = []
    for first in range(0, len(points), width):
        block = points[np.minimum(np.arange(first, first + width), len(points) - 1)]
        cost, gradient = _gradients(Graph.of(plan))(inputs, block.T)
        parts.append(np.vstack([cost, gradient]).T)
    found = np.concatenate(parts)[: len(points)]
    return found[:, 0], found[:, 1:]
