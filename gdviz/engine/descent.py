"""The compiled loops: a recorded run, many runs side by side, costs at many steps, and a check's replays."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from gdviz.core.arrays import Floats, Ints
from gdviz.core.trace import Trace
from gdviz.engine.backend import tf
from gdviz.engine.compiling import TensorFlowStep, compiled, inputs_for
from gdviz.engine.padding import Padding
from gdviz.engine.plan import Plan
from gdviz.engine.runtime import has_xla
from gdviz.engine.step import Inputs, ReplayChunk, batch_rows, first_values
from gdviz.formulas.functions import Array

_CHUNK_VALUES = 1 << 17  # recorded in one call
_CHUNK_WORK = 40_000_000  # multiplications in one call, which keeps a run quick to cancel
_THIN_CHUNK_WORK = 25 * _CHUNK_WORK  # the same in large matrix products, which are that much quicker
_FIRST_CHUNK = 1_024  # steps, of a run that may stop at any time
_UNCOMPILED_CHUNK = 256  # steps, without XLA


@compiled
def _recording_loop(
    step: TensorFlowStep,
    whole_cost: bool,
    only_last: bool,
    inputs: Inputs,
    carried: Array,
    rates: Array,
    batches: Array,
    span: Array,
) -> tuple[Array, Array, Array]:
    """With `only_last` it records the costs alone, and hands out the last record in a trace's form."""
    first, count = tf.unstack(span)

    def body(index: Array, now: list[Array], records: Any, last: Array) -> tuple:
        parameters, *state = now
        # XLA makes no native function of a loop that sorts. In one, wide products take four times as long.
        rows = tf.sort(batches[index], direction="DESCENDING") if only_last else batches[index]
        cost, gradient = step.gradient(inputs, parameters, rows)
        costs = [cost, step.cost(inputs, parameters)] if whole_cost else [cost]
        record = [parameters, gradient, *state, tf.stack(costs)]
        after = step.update(inputs, now, gradient, rates[index], tf.cast(first + index + 1, tf.float64))
        if only_last:
            last = tf.cond(index + 1 < count, lambda: last, lambda: tf.concat([*record, [cost]], 0))
        return (
            index + 1,
            after,
            records.write(index, tf.concat(record[-1:] if only_last else record, 0)),
            last,
        )

    width = carried.shape.num_elements() + carried.shape[1] + (2 if whole_cost else 1)
    records = tf.TensorArray(tf.float64, rates.shape[0], element_shape=[1 if only_last else width])
    before = (0, tf.unstack(carried), records, tf.zeros(width + 1 if only_last else 0, tf.float64))
    _index, now, records, last = tf.while_loop(lambda index, *_rest: index < count, body, before)
    return tf.stack(now), records.stack(), last


class Chunk(NamedTuple):
    """Some steps of a run, with a row for each. Both arrays end in the whole cost, or its stand-in."""

    steps: Floats  # each one's record, or only its costs
    records: Floats  # of the last steps, and at least of the very last


def chunks(plan: Plan, after: Trace | None = None, wanted: Ints | None = None) -> Iterator[Chunk]:
    """Yield the steps of the trace, a chunk at a time.

    With `after`, it starts from the end of that trace, optimizer's state included. With `wanted`, which are
    rising steps up to the last, a chunk ends at each of those, and has only that one record.
    """
    carried = np.vstack([plan.start, plan.first_state])
    earlier = 0
    if after is not None:
        carried = np.vstack([after.parameters[-1], after.state(-1)])
        earlier = after.steps
    padding = Padding(plan)
    carried = padding.pad(carried)
    phases = [(plan, plan.steps + 1)]
    if plan.all_rows_from is not None:
        phases = [(plan, plan.all_rows_from), (replace(plan, batch_size=None), plan.steps + 1)]
    may_stop = plan.open_ended or after is not None
    done = 0
    for phase, end in phases:
        inputs = inputs_for(phase, only_batches=phase.estimates_costs)
        step, inputs = padding.applied(TensorFlowStep.of(phase), inputs)
        whole_cost = phase.batch_size is not None and not phase.estimates_costs
        loop = _recording_loop(step, whole_cost, wanted is not None)
        length = max(16, _CHUNK_VALUES // (phase.width + padding.added_width + (phase.batch_size or 0) // 4))
        most = min(length if has_xla() else _UNCOMPILED_CHUNK, max(1, _CHUNK_WORK // phase.work_in_the_loop))
        if wanted is not None:
            length = _UNCOMPILED_CHUNK
            most = int(np.clip(_THIN_CHUNK_WORK // phase.work_in_the_loop, 1, length))
        rates = np.full(length, plan.rate)
        while done < end:
            count = min(most, end - done, max(_FIRST_CHUNK, 4 * done) if may_stop else most)
            if wanted is not None:
                count = min(count, int(wanted[wanted.searchsorted(done)]) + 1 - done)
            if plan.schedule != "constant":
                rates[:count] = plan.rate * plan.shares(done, count)
            span = np.array([earlier + done, count], np.int32)
            carried, steps, last = loop(inputs, carried, rates, batch_rows(phase, done, count, length), span)
            steps = padding.strip(steps[:count])
            if plan.batch_size is not None and not whole_cost:  # the one cost stands for both
                steps = np.hstack([steps, steps[:, -1:]])
            yield Chunk(steps, steps if wanted is None else last[None])
            done += count


MOST_STEPS = 2_048


@compiled
def _sweep_loop(
    step: TensorFlowStep,
    inputs: Inputs,
    carried: Array,
    rates: Array,
    shares: Array,
    batches: Array,
    steps: Array,
) -> tuple[Array, Array, Array]:
    def body(index: Array, now: list[Array], peaks: Array) -> tuple:
        cost, gradient = step.gradient(inputs, now[0], batches[index])
        after = step.update(inputs, now, gradient, rates * shares[index], tf.cast(index + 1, tf.float64))
        return index + 1, after, tf.reshape(tf.maximum(peaks, cost), tf.shape(peaks))

    first = (0, tf.unstack(carried), tf.zeros_like(rates) - np.inf)
    _index, (parameters, *_state), peaks = tf.while_loop(lambda index, *_rest: index < steps, body, first)
    return parameters, step.cost(inputs, parameters), peaks


def sweep(plan: Plan, starts: Floats, rates: Floats, momenta: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the last parameters, the last cost and the top batch cost of each start, rate and momentum."""
    constants = [
        momenta if name == "momentum" else 0 * rates + value for name, value in plan.spec.constants.items()
    ]
    parameters, costs, peaks = _sweep_loop(TensorFlowStep.of(plan))(
        inputs_for(plan)._replace(constants=np.array(constants)),
        first_values(plan, starts),
        rates,
        plan.shares(0, MOST_STEPS),
        batch_rows(plan, 0, plan.steps, MOST_STEPS),
        np.array(plan.steps, np.int32),
    )
    return parameters.T, costs, peaks


_CALL_WORK = 20_000_000  # multiplications


def in_blocks(method: Callable[..., Any], plan: Plan, points: Floats, chosen: Ints, *, most: int) -> list:
    """Call a step's method on all rows, for each block of the chosen points. The last block is filled up."""
    plan = replace(plan, batch_size=None)
    inputs = inputs_for(plan)
    compute = compiled(method)(TensorFlowStep.of(plan))
    width = 1 << (int(np.clip(_CALL_WORK // plan.work_a_step, 1, most)).bit_length() - 1)
    return [
        compute(inputs, points[block].T) for block in np.resize(chosen, (-(-len(chosen) // width), width))
    ]


def costs_at(plan: Plan, parameters: Floats, steps: Ints) -> Floats:
    return np.concatenate(in_blocks(TensorFlowStep.cost, plan, parameters, steps, most=64))[: len(steps)]


@compiled
def _replay_loop(
    step: TensorFlowStep,
    whole_costs: bool,
    layout: tuple,
    inputs: Inputs,
    stacked: Array,
    batches: Array,
    flat: Array,
) -> Any:
    parts = tf.split(flat, [math.prod(shape) for _name, shape, _dtype in layout])
    fields = {
        name: tf.cast(tf.reshape(part, shape), dtype)
        for part, (name, shape, dtype) in zip(parts, layout, strict=True)
    }
    chunk = ReplayChunk(batches=batches, **fields)

    def body(index: Array, carried: list[Array], records: Any) -> tuple:
        used, reached, *state = carried
        parameters = chunk.anchored(step, index, reached)
        carried, cost = chunk.advance(step, inputs, index, [used, parameters, *state])
        whole = cost
        if step.batched:
            whole = step.cost(inputs, parameters) if whole_costs else np.nan * cost
        return index + 1, carried, records.write(index, tf.concat([reached, tf.stack([whole, cost])], 0))

    size, runs = chunk.gains.shape
    records = tf.TensorArray(tf.float64, chunk.rates.shape[0], element_shape=[size + 2, runs])
    first = (0, tf.unstack(stacked), records)
    _index, carried, records = tf.while_loop(lambda index, *_rest: index < chunk.steps, body, first)
    return tf.stack(carried), records.stack()


def compiled_replay(plan: Plan) -> Callable[[bool, Floats, ReplayChunk], tuple[Floats, Floats]]:
    """Return the compiled twin of `Replayer._in_numpy`."""
    step = TensorFlowStep.of(plan)
    inputs = inputs_for(plan)

    def run(whole_costs: bool, carried: Floats, chunk: ReplayChunk) -> Any:
        # Each array that a session is fed takes as long as ten steps, so the small ones go in as one.
        fields = {name: values for name, values in chunk._asdict().items() if name != "batches"}
        layout = tuple((name, values.shape, values.dtype) for name, values in fields.items())
        flat = np.concatenate([values.ravel() for values in fields.values()])
        return _replay_loop(step, whole_costs, layout)(inputs, carried, chunk.batches, flat)

    return run


def costs_and_gradients(plan: Plan, points: Floats) -> tuple[Floats, Floats]:
    """Return the cost on all rows and its gradient, at points of the shape (points, size)."""
    blocks = in_blocks(TensorFlowStep.gradient, plan, points, np.arange(len(points)), most=1_024)
    costs, gradients = (np.hstack(parts).T[: len(points)] for parts in zip(*blocks, strict=True))
    return costs, gradients
