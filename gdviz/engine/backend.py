"""The operations that costs and rules are written in, as TensorFlow does them fastest in float64."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module

from gdviz.engine.runtime import tensorflow
from gdviz.formulas.evaluation import Backend
from gdviz.formulas.functions import NUMPY_FUNCTIONS, Array

tf = tensorflow()
_record = import_module("tensorflow.python.eager.record")  # how `tf.custom_gradient` writes on a tape
_FEW_VECTORS = 8  # that are multiplied one by one
_FEW_COLUMNS = 4  # likewise
_TANH_LEVEL = 18.0  # beyond this, tanh is ±1 but for rounding
_FUSED_VALUES = 4_096  # below this, a product and a sum beat a call to the matrix library


def _with_gradient(function: Callable[..., tuple[Array, Callable]]) -> Callable[..., Array]:
    """This stands in for `tf.custom_gradient`, which keeps the graph of each use alive for ever."""

    def call(*arguments: Array) -> Array:
        value, backward = function(*map(tf.stop_gradient, arguments))
        _record.record_operation(
            function.__name__, [value], arguments, lambda slope: tf.nest.flatten(backward(slope))
        )
        return value

    return call


def _dot(matrix: Array, parameters: Array) -> Array:
    if parameters.shape.rank == 2:
        if matrix.shape[1] > _FEW_COLUMNS:
            return matrix @ parameters
        columns = zip(tf.unstack(matrix, axis=1), tf.unstack(parameters), strict=True)
        return sum(column[:, None] * row for column, row in columns)
    if matrix.shape.num_elements() < _FUSED_VALUES:
        return tf.reduce_sum(matrix * parameters, 1)
    return tf.linalg.matvec(matrix, parameters)


@dataclass(frozen=True)
class _WithOnes:
    """This stands for values above a row of ones. Joining the two would copy every layer at every step."""

    values: Array


def _weigh(weights: Array, matrix: Array) -> Array:
    if isinstance(matrix, _WithOnes):
        weights, biases = tf.split(weights, [int(weights.shape[-1]) - 1, 1], -1)
        ones = tf.ones((1, int(matrix.values.shape[-1])), tf.float64)
        return _weigh(weights, matrix.values) + _weigh(biases, ones)
    if weights.shape.rank == 1:
        return (weights[None] @ matrix)[0]
    if weights.shape.rank == matrix.shape.rank == 2:
        return _layer_sums(weights, matrix)
    return weights @ matrix


def _product(left: Array, right: Array, *, transpose_b: bool = False) -> Array:
    """XLA compiles a vector times a matrix in place. For two matrices it calls a library, which is slower."""
    if left.shape[1] == 1 and not transpose_b:
        return left * right
    if left.shape[0] <= _FEW_VECTORS:
        rows = [tf.matmul(row[None], right, transpose_b=transpose_b) for row in tf.unstack(left)]
        return tf.concat(rows, 0)
    if not transpose_b:
        # XLA's faster library takes no transposed left side. A maximum makes XLA carry the transposition out.
        left = tf.maximum(left, -sys.float_info.max)
    return tf.matmul(left, right, transpose_b=transpose_b)


@_with_gradient
def _layer_sums(weights: Array, inputs: Array) -> tuple[Array, Callable[[Array], list[Array]]]:
    """Both products of the way back are written out, so that each takes its own quickest form."""

    def backward(slopes: Array) -> list[Array]:
        if inputs.shape[0] < min(slopes.shape[0], _FEW_VECTORS + 1):
            by_weights = tf.transpose(_product(inputs, slopes, transpose_b=True))
        else:
            by_weights = _product(slopes, inputs, transpose_b=True)
        return [by_weights, _product(tf.transpose(weights), slopes)]

    return _product(weights, inputs), backward


def _sum_blocks(function: Callable[..., Array], parameters: Array, arrays: Sequence[Array]) -> Array:
    """Each block goes forward and back while it is in the processor's nearest cache."""

    @_with_gradient
    def total(parameters: Array) -> tuple[Array, Callable[[Array], Array]]:
        def body(index: Array, cost: Array, gradient: Array) -> tuple:
            with tf.GradientTape() as tape:
                tape.watch(parameters)
                more = function(parameters, *(values[index] for values in arrays))
            return index + 1, cost + more, gradient + tape.gradient(more, parameters)

        first = (0, tf.zeros_like(parameters[0]), tf.zeros_like(parameters))
        _index, cost, gradient = tf.while_loop(lambda index, *_rest: index < arrays[0].shape[0], body, first)
        return cost, lambda slope: slope * gradient

    return total(parameters)


def _log1p(small: Array) -> Array:
    """A series gives log(1 + x) exactly from 0 to 1. XLA would take a logarithm one row at a time."""
    ratio = small / (2 + small)
    square = ratio * ratio
    series = 0.0
    for odd in range(31, 0, -2):
        series = series * square + 1 / odd
    return 2 * ratio * series


@_with_gradient
def _tanh(z: Array) -> tuple[Array, Callable[[Array], Array]]:
    """One division gives it, which beats tf.tanh and the way through exp.

    A Padé fraction is tanh(z/8), and tanh(2x) = 2·tanh(x) / (1 + tanh²(x)) doubles that three times.
    """
    eighth = z / 8
    square = eighth * eighth
    above = eighth * (135_135 + square * (17_325 + square * (378 + square)))
    below = 135_135 + square * (62_370 + square * (3_150 + square * 28))
    for _doubling in range(3):
        above, below = 2 * above * below, above * above + below * below
    value = tf.where(tf.abs(z) > _TANH_LEVEL, tf.sign(z), above / below)
    return value, lambda slope: slope * (1 - value * value)


@_with_gradient
def _softplus(z: Array) -> tuple[Array, Callable[[Array], Array]]:
    """One exp gives both the value and the slope."""
    small = tf.exp(-tf.abs(z))
    sigmoid = tf.where(z >= 0, tf.ones_like(z), small) / (1 + small)
    return tf.nn.relu(z) + _log1p(small), lambda slope: slope * sigmoid


@_with_gradient
def _log_sum_exp(z: Array) -> tuple[Array, Callable[[Array], Array]]:
    top = tf.reduce_max(z, -2)
    powers = tf.exp(z - top[..., None, :])
    total = tf.reduce_sum(powers, -2)
    return top + tf.math.log(total), lambda slope: powers * (slope / total)[..., None, :]


_OWN = {"min": tf.minimum, "max": tf.maximum, "relu": tf.nn.relu, "tanh": _tanh, "softplus": _softplus}
TENSORFLOW = Backend(
    {name: _OWN.get(name) or getattr(tf.math, name) for name in NUMPY_FUNCTIONS},
    sum=tf.reduce_sum,
    take=tf.gather,
    dot=_dot,
    weigh=_weigh,
    sum_blocks=_sum_blocks,
    unstack=tf.unstack,
    split=lambda values, lengths: tf.split(values, lengths, -1),
    reshape=tf.reshape,
    transpose=tf.linalg.matrix_transpose,
    with_ones=_WithOnes,
    log_sum_exp=_log_sum_exp,
)
