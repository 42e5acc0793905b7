"""The loop that records a run, chunk by chunk."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from gdviz.analysis.plan import Plan
from gdviz.analysis.stopping import Stopper
from gdviz.core.arrays import Floats, read_only
from gdviz.core.ops import Array
from gdviz.core.optimizers import Knobs
from gdviz.core.trace import Trace
from gdviz.engine import graph
from gdviz.engine.graph import Data, Form, tf
from gdviz.engine.runtime import has_xla

_CHUNK_VALUES = 1 << 17  # recorded in one call
_CHUNK_WORK = 20_000_000  # multiplications in one call, which keeps a run quick to cancel
_FIRST_CHUNK = 1_024


@cache
def _loop(form: Form) -> Callable[..., Any]:
    def chunk(
        data: Data, carried: Array, rates: Array, batches: Array, numbers: Array
    ) -> tuple[Array, Array]:
        first, count, momentum = tf.unstack(numbers)

        def body(index: Array, parameters: Array, state: list[Array], records: Any) -> tuple:
            knobs = Knobs(rates[index], momentum, first + tf.cast(index + 1, tf.float64))
            step = graph.step(form, data, parameters, state, knobs, batches[index])
            costs = [step.cost] if form.averaged is None else [step.cost, graph.cost(form, data, parameters)]
            line = tf.concat([parameters, step.gradient, *state, tf.stack(costs)], 0)
            return index + 1, step.parameters, step.state, records.write(index, line)

        parameters, *state = tf.unstack(carried)
        width = carried.shape.num_elements() + parameters.shape[0] + 1 + (form.averaged is not None)
        records = tf.TensorArray(tf.float64, rates.shape[0], element_shape=[width])
        last = tf.cast(count, tf.int32)
        _index, parameters, state, records = tf.while_loop(
            lambda index, *_rest: index < last, body, (0, parameters, state, records)
        )
        return tf.stack([parameters, *state]), records.stack()

    return graph.compiled(chunk)


def descend(plan: Plan, after: Trace | None = None) -> Iterator[Trace]:
    """Yield the trace so far after each chunk. The last one says how the run ended.

    With `after`, it starts from the end of that trace, optimizer's state included.
    """
    size, slots = len(plan.start), len(plan.optimizer.slots)
    stopper = Stopper(plan)
    values = np.empty((plan.steps + 1, plan.width))  # pages are only claimed as they are filled
    done = 0
    for records in _chunks(plan, after):
        count = len(records)
        values[done : done + count, : records.shape[1]] = records
        values[done : done + count, -1] = records[:, -1]  # on all rows, the batch's cost is the whole cost
        end = stopper.find(values[: done + count], done)
        done += count
        if end is not None:
            yield Trace(read_only(values[: end[0] + 1].copy()), size, slots, end[1])
            return
        yield Trace(read_only(values[:done]), size, slots, "steps" if done > plan.steps else "running")


def _chunks(plan: Plan, after: Trace | None) -> Iterator[Floats]:
    carried = np.vstack([plan.start, plan.first_state])
    earlier = 0
    if after is not None:
        carried = np.vstack([after.parameters[-1], after.state(-1)])
        earlier = after.steps
    phases = [(plan, plan.steps + 1)]
    if plan.all_rows_from is not None:
        phases = [(plan, plan.all_rows_from), (replace(plan, batch_size=None), plan.steps + 1)]
    done = 0
    for phase, end in phases:
        loop = _loop(Form.of(phase))
        data = graph.data_for(phase, plan.problem.objective)
        length = max(16, _CHUNK_VALUES // (phase.width + (phase.batch_size or 0) // 4))
        most = min(length if has_xla() else 256, max(1, _CHUNK_WORK // phase.work_a_step))
        rates = np.full(length, plan.rate)
        while done < end:
            may_stop = plan.open_ended or after is not None
            count = min(most, end - done, max(_FIRST_CHUNK, 4 * done) if may_stop else most)
            if plan.schedule != "constant":
                rates[:count] = plan.rate * plan.shares(done, count)
            numbers = np.array([earlier + done, count, plan.spec.momentum], float)
            carried, records = loop(
                data, carried, rates, graph.batch_rows(phase, done, count, length), numbers
            )
            yield np.asarray(records)[:count]
            done += count
