"""Descent as a learner's loop may have run it, mistakes included, for many starts and rates at once."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any

import numpy as np

from gdviz.analysis.plan import Plan
from gdviz.core.arrays import Floats, Ints
from gdviz.core.ops import Array
from gdviz.core.optimizers import Knobs
from gdviz.engine import graph
from gdviz.engine.graph import Data, Form, tf

_CHUNK = 256


@dataclass(frozen=True, eq=False)
class Loop:
    turns: Floats  # one line a turn within a step: 1 for the parameters that it updates
    leftover: float  # the share of the last gradient that is added to the next
    broadcasts: bool  # every prediction is compared with every target; squared costs only


@cache
def _loop(form: Form) -> Callable[..., Any]:
    def chunk(
        data: Data, carried: Array, gains: Array, turns: Array, rates: Array, batches: Array, numbers: Array
    ) -> tuple[Array, Array]:
        first, count, momentum, leftover, broadcasts = tf.unstack(numbers)

        def body(index: Array, parameters: Array, last: Array, state: list[Array], records: Any) -> tuple:
            batch, seen, scatter = None, data, 0.0
            if form.averaged is not None:
                batch = batches[index]
                present, y = tf.cast(batch >= 0, tf.float64), tf.gather(data.batch_y, tf.maximum(batch, 0))
                rows = tf.maximum(tf.reduce_sum(present), 1)
                mean = tf.reduce_sum(present * y) / rows
                seen = data._replace(batch_y=tf.where(broadcasts > 0, mean, data.batch_y))
                scatter = broadcasts * data.numbers[1] * tf.reduce_sum(present * (y - mean) ** 2) / rows
            knobs = Knobs(rates[index] * tf.abs(gains), momentum, first + tf.cast(index + 1, tf.float64))
            moved, costs = parameters, [graph.cost(form, data, parameters)]
            for turn in tf.unstack(turns[:, :, None] > 0):
                value, gradient = graph.gradient(form, seen, moved, batch)
                costs.append(value + scatter)
                last = tf.where(turn, tf.sign(gains) * gradient + leftover * last, last)
                move, after = graph.update(form, last, state, knobs)
                moved = tf.where(turn, moved + move, moved)
                state = [tf.where(turn, new, old) for new, old in zip(after, state, strict=True)]
            line = tf.concat([parameters, tf.stack(costs[:2])], 0)
            return index + 1, moved, last, state, records.write(index, line)

        parameters, last, *state = tf.unstack(carried)
        shape = [parameters.shape[0] + 2, parameters.shape[1]]
        records = tf.TensorArray(tf.float64, _CHUNK, element_shape=shape)
        end = tf.cast(count, tf.int32)
        _index, parameters, last, state, records = tf.while_loop(
            lambda index, *_rest: index < end, body, (0, parameters, last, state, records)
        )
        return tf.stack([parameters, last, *state]), records.stack()

    return graph.compiled(chunk)


@lru_cache(maxsize=2)
def _data(plan: Plan, broadcasts: bool) -> tuple[Data, float]:
    """The tensors, and what the loop's own cost has more than theirs."""
    objective, design = plan.problem.objective, plan.problem.design
    if not broadcasts:
        return graph.data_for(plan, objective), 0.0
    # The mean square over all pairs is that against the mean target, plus the targets' variance.
    against_mean = replace(objective, y=design.triangle[:, -2] * design.train.y.mean())
    return graph.data_for(plan, against_mean), objective.weight * design.rows * float(design.train.y.var())


def replay(plan: Plan, loop: Loop, starts: Floats, gains: Floats, steps: Ints) -> Floats:
    """Records of shape (steps, size + 3, runs), for steps in rising order. A gain multiplies the rate.

    Each holds the parameters, the cost, the batch's cost, and the sum of the batch costs before it.
    """
    (data, scatter), compiled = _data(plan, loop.broadcasts), _loop(Form.of(plan))
    state = np.repeat(plan.first_state[:, :, None], len(gains), 2)
    carried = np.concatenate([starts.T[None], 0 * starts.T[None], state])
    kept, total = [], np.zeros((1, len(gains)))
    for first in range(0, int(steps[-1]) + 1, _CHUNK):
        count = min(_CHUNK, int(steps[-1]) + 1 - first)
        numbers = np.array([first, count, plan.spec.momentum, loop.leftover, loop.broadcasts], float)
        rates, batches = plan.rate * plan.shares(first, _CHUNK), graph.batch_rows(plan, first, count, _CHUNK)
        carried, records = compiled(data, carried, gains, loop.turns, rates, batches, numbers)
        records = np.asarray(records)[:count]
        with np.errstate(over="ignore", invalid="ignore"):
            sums = np.cumsum(np.vstack([total, records[:, -1]]), 0)
        wanted, total = steps[(first <= steps) & (steps < first + count)] - first, sums[-1:]
        kept.append(np.concatenate([records[wanted], sums[wanted, None]], 1))
    found = np.concatenate(kept)
    found[:, -3] += scatter
    return found
