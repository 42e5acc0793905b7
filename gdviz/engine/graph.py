"""One step of descent as TensorFlow operations, for one run or for many side by side."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from gdviz.analysis.objective import Objective
from gdviz.analysis.plan import Plan
from gdviz.core.arrays import Floats
from gdviz.core.costs import Loss
from gdviz.core.models import Link
from gdviz.core.ops import Array, Ops
from gdviz.core.optimizers import OPTIMIZERS, Knobs, Update
from gdviz.engine.runtime import has_xla, tensorflow

tf = tensorflow()
TENSORFLOW = Ops(tf.abs, tf.sqrt, tf.sin, tf.nn.softplus, tf.where)
_FUSED_VALUES = 4_096  # below this, a product and a sum beat a call to the matrix library


@dataclass(frozen=True)
class Form:
    """All that shapes the graph. Every number is passed in as a tensor, so editing one compiles nothing."""

    link: Link
    loss: Loss
    optimizer: str
    averaged: bool | None  # over a batch; None without batches

    @classmethod
    def of(cls, plan: Plan) -> "Form":
        task = plan.problem.task
        averaged = (task.cost.averaged and not plan.even_weights) if plan.batch_size else None
        return cls(task.model.link, task.cost.loss, plan.spec.optimizer, averaged)


class Data(NamedTuple):
    x: Array
    y: Array
    weights: Array  # of each row's loss; 0 for padding
    batch_x: Array  # the rows that batches are drawn from
    batch_y: Array
    penalty: Array
    numbers: Array  # Huber's delta, and the weight of the only row in a batch of one


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function(data, *arrays)`, traced once for each set of shapes."""

    def flat(*tensors: Array) -> Any:
        return function(Data(*tensors[: len(Data._fields)]), *tensors[len(Data._fields) :])

    @cache  # XLA never frees what it has compiled, so tracing a shape again would only take more memory
    def traced(*signature: tuple) -> Any:
        # AutoGraph needs source files, which a frozen bundle lacks.
        graph = tf.function(flat, jit_compile=has_xla(), autograph=False)
        return graph.get_concrete_function(*(tf.TensorSpec(shape, dtype) for shape, dtype in signature))

    def call(data: Data, *arrays: Array) -> Any:
        with tf.device("/CPU:0"):
            tensors = [*data, *(a if tf.is_tensor(a) else tf.constant(a) for a in arrays)]
            return traced(*((tuple(tensor.shape), tensor.dtype) for tensor in tensors))(*tensors)

    return call


def _padded(values: Floats, least: int) -> Floats:
    """Zeros up to one of a few lengths, so that adding a point seldom changes a shape."""
    grain = max(least, 1 << max(len(values).bit_length() - 3, 0))
    padded = np.zeros((-(-len(values) // grain) * grain, *values.shape[1:]))
    padded[: len(values)] = values
    return padded


def data_for(plan: Plan, objective: Objective) -> Data:
    task = plan.problem.task
    whole = [objective.x, objective.y, np.full(len(objective.y), objective.weight)]
    if not task.quadratic:
        whole = [_padded(values, 32 if len(objective.y) <= 128 else 128) for values in whole]
    drawn = [np.zeros(0), np.zeros(0)]
    if plan.batch_size and task.quadratic:
        rows = plan.problem.row_by_row
        drawn = [_padded(rows.x, 256), _padded(rows.y, 256)]
    elif plan.batch_size:
        drawn = whole[:2]
    arrays = (*whole, *drawn, objective.penalty, np.array([task.delta, plan.row_weight(1)]))
    with tf.device("/CPU:0"):
        return Data(*(tf.constant(values) for values in arrays))


def _times(matrix: Array, parameters: Array) -> Array:
    if parameters.shape.rank == 2:
        if matrix.shape[1] > 4:
            return matrix @ parameters
        columns = zip(tf.unstack(matrix, axis=1), tf.unstack(parameters), strict=True)
        return sum(column[:, None] * line for column, line in columns)
    if matrix.shape.num_elements() < _FUSED_VALUES:
        return tf.reduce_sum(matrix * parameters, 1)
    return tf.linalg.matvec(matrix, parameters)


def cost(form: Form, data: Data, parameters: Array, batch: Array | None = None) -> Array:
    """The cost over all rows, or over a batch of row numbers. Many runs have a column of parameters each."""
    x, y, weights = data.x, data.y, data.weights
    if batch is not None:
        rows = tf.maximum(batch, 0)
        x, y = tf.gather(data.batch_x, rows), tf.gather(data.batch_y, rows)
        present = tf.cast(batch >= 0, tf.float64)
        weights = data.numbers[1] * present / (tf.maximum(tf.reduce_sum(present), 1) if form.averaged else 1)
    if parameters.shape.rank == 2:
        y, weights = y[:, None], weights[:, None]
    output = form.link.value(TENSORFLOW, _times(x, parameters))
    total = tf.reduce_sum(weights * form.loss.value(TENSORFLOW, output, y, data.numbers[0]), 0)
    if data.penalty.shape[0]:
        total += tf.reduce_sum(tf.square(_times(data.penalty, parameters)), 0)
    return total


class Step(NamedTuple):
    cost: Array  # of the rows that the gradient was taken on
    gradient: Array
    parameters: Array  # after the update
    state: Sequence[Array]


def gradient(form: Form, data: Data, parameters: Array, batch: Array | None) -> tuple[Array, Array]:
    """The cost and its gradient."""
    with tf.GradientTape() as tape:
        tape.watch(parameters)
        value = cost(form, data, parameters, batch)
    return value, tape.gradient(value, parameters)


def update(form: Form, slopes: Array, state: Sequence[Array], knobs: Knobs) -> Update:
    return OPTIMIZERS[form.optimizer].update(TENSORFLOW, slopes, state, knobs)


def step(
    form: Form, data: Data, parameters: Array, state: Sequence[Array], knobs: Knobs, batch: Array
) -> Step:
    value, slopes = gradient(form, data, parameters, None if form.averaged is None else batch)
    move, state = update(form, slopes, state, knobs)
    return Step(value, slopes, parameters + move, list(state))


def batch_rows(plan: Plan, first: int, count: int, length: int) -> np.ndarray:
    """The row numbers of `count` steps, in an array of a fixed length."""
    rows = np.zeros((length, plan.batch_size or 0), np.int32)
    if plan.batches is not None and count:
        rows[:count] = plan.batches.between(first, count)
    return rows
