"""Numbers out of any library's arrays and models. Nothing here changes them, or their random draws."""

import copy
import random
import re
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.guest import random_state_kept
from gdviz.engine.runtime import tensorflow

T = TypeVar("T")
_NOT_DENSE = re.compile("Dropout|Conv|Norm|Pool|Noise|LSTM|GRU|RNN|Embedding|Attention")
_BIAS_NAME = re.compile(r"_?b(ias(es)?)?(_\w+|\d*)", re.IGNORECASE)


class CallFailed(Exception):
    """The learner's own model or loss raised, as it may on rows that it was not made for."""


@contextmanager
def learners_code() -> Iterator[None]:
    """Turn what the block raises into CallFailed, so that it can be told from a fault of gdviz."""
    try:
        yield
    except Exception as error:
        raise CallFailed(str(error)) from error


def is_keras(given: Any) -> bool:
    return hasattr(given, "get_weights")


def is_torch(given: Any) -> bool:
    return not is_keras(given) and hasattr(given, "named_parameters")


def numbers_of(value: Any) -> np.ndarray:
    """Return the values of a number, a list, or any library's tensor or variable."""
    if isinstance(value, np.ndarray | np.generic):
        return value  # type: ignore[return-value]
    if getattr(value, "initializer", None) is not None and hasattr(value, "eval"):
        return np.asarray(value.eval())  # a variable of TensorFlow 1, from the caller's default session
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        value = value.float() if "bfloat16" in str(value.dtype) else value  # NumPy has no such type
    if isinstance(value, list | tuple):
        return np.concatenate([np.ravel(numbers_of(part)) for part in value])
    return np.asarray(value.numpy() if hasattr(value, "numpy") else value)


def plain(values: Any) -> Any:
    """Turn any library's tensor into an array. Tables keep their names."""
    return numbers_of(values) if hasattr(values, "numpy") else values


def arrays_of(pair: Any) -> tuple[np.ndarray, np.ndarray] | None:
    """Return x and y as arrays of numbers, or None unless they are one array each, with equally many rows."""
    with suppress(TypeError, ValueError):
        parts = map(np.asarray, pair[:2] if isinstance(pair, list | tuple) else ())
        x, y = (part if part.dtype.kind in "iuf" else part.astype(float) for part in parts)
        return (x, y) if len(x) == len(y) else None
    return None


def unpacked(given: Any) -> Any:
    """List what a generator yields or a `tf.Module` holds, so that it can be read more than once."""
    if hasattr(given, "submodules") and not is_keras(given):
        # Its own `variables` are in the order of the alphabet, which puts b before w.
        names = sorted(vars(given), key=lambda name: bool(_BIAS_NAME.fullmatch(name)))
        held = tensorflow().nest.flatten([vars(given)[name] for name in names if "_self_" not in name])
        return [part for value in held for part in _variables_in(value) if hasattr(part, "assign")]
    return list(given) if isinstance(given, Iterator) else given


def _variables_in(given: Any) -> list[Any]:
    if is_keras(given) or is_torch(given):
        return list(given.weights if is_keras(given) else given.parameters())
    given = list(given.values()) if isinstance(given, Mapping) else unpacked(given)
    return list(given) if isinstance(given, list | tuple) else [given]


def parts_of(given: Any) -> list[np.ndarray]:
    """Return a model's weights in Keras's order and shapes, the arrays of a collection, or the one value."""
    parts = _variables_in(given)
    if is_torch(given):
        return [numbers_of(part).T for part in parts]
    if is_keras(given) or any(len(getattr(part, "shape", ())) > 1 for part in parts):
        return [numbers_of(part) for part in parts]
    return [numbers_of(parts[0] if len(parts) == 1 else parts)]


def frozen_values(given: Any) -> np.ndarray:
    """Tell for each value of `parts_of(given)`, flattened and joined, whether it is frozen on purpose."""
    parts = _variables_in(given)
    # Only a Parameter counts, since a plain tensor needs no `requires_grad` to be trained by hand.
    flags = ["requires_grad" if type(part).__name__ == "Parameter" else "trainable" for part in parts]
    frozen = [not getattr(part, flag, True) for part, flag in zip(parts, flags, strict=True)]
    return np.repeat(frozen, [numbers_of(part).size for part in parts])


def other_layers(model: Any) -> list[str]:
    """List the kinds of layer in it that a dense network lacks."""
    if is_torch(model):
        names = [type(layer).__name__ for layer in model.modules() if not list(layer.children())]
    elif hasattr(model, "layers"):
        names = [name for layer in model.layers for name in other_layers(layer)]
    else:
        names = [type(model).__name__]
    return list(dict.fromkeys(filter(_NOT_DENSE.search, names)))


def isolated(work: Callable[[], T]) -> T:
    """Do something with Keras quietly and repeatably, and leave every global generator as it was."""
    # Keras's global generator, its counters for names and TensorFlow's tapes belong to a thread.
    with random_state_kept(), warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(1) as thread:
        random.seed(0)  # Keras draws each new layer's seed from it
        return thread.submit(work).result()


@contextmanager
def torch_isolated() -> Iterator[None]:
    """Within this block PyTorch draws the same numbers each time, and the learner's own draws are kept."""
    torch = sys.modules["torch"]
    with random_state_kept(), torch.random.fork_rng(devices=[]), warnings.catch_warnings(action="ignore"):
        torch.default_generator.manual_seed(0)
        with torch.inference_mode(False), torch.enable_grad():
            yield


@learners_code()
def outputs_of(model: Any, weights: Sequence[Floats], x: Floats) -> Floats:
    """Return what the model would give for these rows, if it had these weights in Keras's shapes."""

    def keras_outputs() -> Floats:
        with sys.modules["keras"].StatelessScope(list(zip(model.weights, weights, strict=True))):
            return numbers_of(model(x.astype(np.float32), training=False))

    if is_keras(model):
        return isolated(keras_outputs)
    with torch_isolated():
        twin = torch_copy(model, iter(weights)).cpu().float().train()  # its own code may drop units out
        return numbers_of(twin(sys.modules["torch"].tensor(x).float()))


def torch_copy(model: Any, weights: Iterator[Floats]) -> Any:
    """Copy a PyTorch model, and give it the next of these weights, which are in Keras's shapes."""
    twin = copy.deepcopy(model)
    for parameter in twin.parameters():
        parameter.data = parameter.new_tensor(next(weights).T)
    return twin
