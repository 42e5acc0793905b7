"""Descent as a learner's loop may have run it, mistakes included, for many starts and rates at once."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from gdviz.core.arrays import Floats, Ints
from gdviz.engine.graph import Graph, Inputs, Update, batch_rows, compiled, inputs_for, tf
from gdviz.engine.plan import Plan
from gdviz.formulas.functions import Array

_CHUNK = 256


@cache
def _loop(graph: Graph) -> Callable[..., Any]:
    def chunk(
        inputs: Inputs,
        carried: Array,
        gains: Array,
        turns: Array,
        rates: Array,
        batches: Array,
        numbers: Array,
    ) -> tuple[Array, Array]:
        first, count, leftover = tf.unstack(numbers)

        def body(index: Array, before: Update, last: Array, records: Any) -> tuple:
            now = before
            costs = [graph.cost(inputs, now.parameters)]
            for turn in tf.unstack(turns[:, :, None] > 0):
                cost, gradient = graph.gradient(inputs, now.parameters, batches[index])
                costs.append(cost)
                last = tf.where(turn, tf.sign(gains) * gradient + leftover * last, last)
                after = graph.update(
                    inputs, now, last, rates[index] * tf.abs(gains), first + tf.cast(index + 1, tf.float64)
                )
                now = tf.nest.map_structure(lambda new, old, turn=turn: tf.where(turn, new, old), after, now)
            return (
                index + 1,
                now,
                last,
                records.write(index, tf.concat([before.parameters, tf.stack(costs[:2])], 0)),
            )

        parameters, last, *state = tf.unstack(carried)
        records = tf.TensorArray(
            tf.float64, _CHUNK, element_shape=[parameters.shape[0] + 2, parameters.shape[1]]
        )
        end = tf.cast(count, tf.int32)
        _index, now, last, records = tf.while_loop(
            lambda index, *_rest: index < end, body, (0, Update(parameters, state), last, records)
        )
        return tf.stack([now.parameters, last, *now.state]), records.stack()

    return compiled(chunk)


def replay(plan: Plan, turns: Floats, leftover: float, starts: Floats, gains: Floats, steps: Ints) -> Floats:
    """Records of shape (steps, size + 3, runs), for steps in rising order. A gain multiplies the rate.

    `turns` has a line for each turn within a step, with 1 for the parameters that it updates. `leftover` is
    the share of the last gradient that is added to the next. A record holds the parameters, the cost, the
    batch's cost, and the sum of the batch costs before it.
    """
    # A learner's batches are the textbook's, whatever auto would do.
    inputs = inputs_for(replace(plan, spec=replace(plan.spec, learning_rate=plan.rate)))
    loop = _loop(Graph.of(plan))
    state = np.repeat(plan.first_state[:, :, None], len(gains), 2)
    carried = np.concatenate([starts.T[None], 0 * starts.T[None], state])
    kept = []
    total = np.zeros((1, len(gains)))
    for first in range(0, int(steps[-1]) + 1, _CHUNK):
        count = min(_CHUNK, int(steps[-1]) + 1 - first)
        rates = plan.rate * plan.shares(first, _CHUNK)
        numbers = np.array([first, count, leftover], float)
        carried, records = loop(
            inputs, carried, gains, turns, rates, batch_rows(plan, first, count, _CHUNK), numbers
        )
        records = np.asarray(records)[:count]
        with np.errstate(over="ignore", invalid="ignore"):
            sums = np.cumsum(np.vstack([total, records[:, -1]]), 0)
        total = sums[-1:]
        wanted = steps[(first <= steps) & (steps < first + count)] - first
        kept.append(np.concatenate([records[wanted], sums[wanted, None]], 1))
    return np.concatenate(kept)
