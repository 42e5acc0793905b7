"""Compiles functions with XLA, and frees those that have not been used for longest.

XLA keeps what it has compiled for as long as the device lives, and eager TensorFlow's devices live for ever.
So each function gets a graph and a session of its own, whose device goes with it. That also keeps gdviz out
of the caller's default graph.

In such a graph `==` compares tensors by identity, as in TensorFlow 1. Use `<` and `>` on them.
"""

import ctypes
import os
import threading
from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np

from gdviz.core.arrays import aligned
from gdviz.engine.backend import TENSORFLOW, tf
from gdviz.engine.plan import Plan
from gdviz.engine.runtime import check_not_forked, fast_compilation, has_xla, release_memory, session_for
from gdviz.engine.step import DescentStep, Inputs
from gdviz.formulas.functions import Array

# Each takes up to 12 MB. Six runs side by side, their sweeps and the trials of a verdict must fit together.
MOST_PROGRAMS = 18


class CompiledFunction:
    """A function of arrays of fixed shapes. Its session closes when the last thread lets go of it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._is_compiled = False
        self._compiling = threading.Lock()  # a second thread waits for the first, and compiles nothing

    def __call__(self, *arrays: np.ndarray) -> Any:
        with self._compiling:
            if not self._is_compiled:
                self._trace(arrays)
                with fast_compilation():
                    results = self._run(*arrays)
                self._is_compiled = True
                return tf.nest.pack_sequence_as(self._results, results)
        return tf.nest.pack_sequence_as(self._results, self._run(*arrays))

    def _trace(self, arrays: Sequence[np.ndarray]) -> None:
        from tensorflow.core.protobuf import config_pb2

        release_memory()
        with tf.Graph().as_default() as graph:
            feeds = [tf.raw_ops.Placeholder(dtype=values.dtype, shape=values.shape) for values in arrays]
            # AutoGraph needs source files, which a frozen bundle lacks.
            traced = tf.function(self._function, jit_compile=has_xla(), autograph=False)
            # A concrete function is compiled even under `tf.config.run_functions_eagerly`.
            self._results = traced.get_concrete_function(*feeds)(*feeds)
        self._session = session_for(graph)
        # `Session.run` takes half a millisecond to look at its arguments, which a drag would feel.
        options = config_pb2.CallableOptions(
            feed=[tensor.name for tensor in feeds],
            fetch=[tensor.name for tensor in tf.nest.flatten(self._results)],
        )
        self._run = self._session._make_callable_from_options(options)


@lru_cache(MOST_PROGRAMS)
def _program(
    function: Callable[..., Any], settings: tuple, data_count: int, signature: tuple
) -> CompiledFunction:
    """The signature, which is each argument's shape and type, only keeps the cache's entries apart."""

    def of_flat_arguments(row_weights: Array, constants: Array, *others: Array) -> Any:
        return function(*settings, Inputs(others[:data_count], row_weights, constants), *others[data_count:])

    return CompiledFunction(of_flat_arguments)


if hasattr(os, "register_at_fork"):
    # A closing session waits for its threads, which a forked child lacks. So the child never frees one.
    os.register_at_fork(after_in_child=lambda: ctypes.pythonapi.Py_IncRef(ctypes.py_object(_program)))


def compiled(function: Callable[..., Any]) -> Callable[..., Callable[..., Any]]:
    """Turn `function(*settings, inputs, *tensors)` into one that is called as `(*settings)(inputs, *arrays)`.

    It then takes and gives NumPy arrays, and is compiled once for equal settings and shapes.
    """

    def call(settings: tuple[Hashable, ...], inputs: Inputs, *arrays: np.ndarray) -> Any:
        check_not_forked()
        arguments = [inputs.row_weights, inputs.constants, *inputs.arrays, *arrays]
        signature = tuple((values.shape, values.dtype) for values in arguments)
        return _program(function, settings, len(inputs.arrays), signature)(*arguments)

    return lambda *settings: partial(call, settings)


class TensorFlowStep(DescentStep):
    """A step whose gradient comes from GradientTape."""

    backend = TENSORFLOW
    where = staticmethod(tf.where)

    def gradient(self, inputs: Inputs, parameters: Array, rows: Array | None = None) -> tuple[Array, Array]:
        with tf.GradientTape() as tape:
            tape.watch(parameters)
            cost = self.cost(inputs, parameters, rows)
        return cost, tape.gradient(cost, parameters)


def inputs_for(plan: Plan, *, only_batches: bool = False) -> Inputs:
    inputs = Inputs.of(plan, only_batches=only_batches)
    return inputs._replace(arrays=[aligned(values) for values in inputs.arrays])
