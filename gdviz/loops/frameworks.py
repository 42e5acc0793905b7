"""Numbers out of any library's arrays and models. Nothing here changes them, or their random draws."""

import copy
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gdviz.core.arrays import Floats

_NOT_DENSE = re.compile("Dropout|Conv|Norm|Pool|Noise|LSTM|GRU|RNN|Embedding|Attention")


def is_keras(given: Any) -> bool:
    return hasattr(given, "get_weights")


def is_torch(given: Any) -> bool:
    return not is_keras(given) and hasattr(given, "named_parameters")


def numbers_of(value: Any) -> np.ndarray:
    """Of a number, a list, or any library's tensor or variable."""
    if isinstance(value, np.ndarray | np.generic):
        return value  # type: ignore[return-value]
    if hasattr(value, "detach"):
        value = value.detach().cpu()
    if isinstance(value, list | tuple):
        return np.concatenate([np.ravel(numbers_of(part)) for part in value])
    return np.asarray(value.numpy() if hasattr(value, "numpy") else value)


def parts_of(given: Any) -> list[np.ndarray]:
    """A model's weights in Keras's order and shapes, the arrays of a collection, or the one value."""
    if is_keras(given):
        return list(given.get_weights())
    if is_torch(given):
        return [numbers_of(part).T for part in given.parameters()]
    if isinstance(given, Mapping):
        given = list(given.values())
    if isinstance(given, list | tuple) and any(len(getattr(part, "shape", ())) > 1 for part in given):
        return [numbers_of(part) for part in given]
    return [numbers_of(given)]


def other_layers(model: Any) -> list[str]:
    """The kinds of layer in it that a dense network lacks."""
    if is_torch(model):
        names = [type(layer).__name__ for layer in model.modules() if not list(layer.children())]
    elif hasattr(model, "layers"):
        names = [name for layer in model.layers for name in other_layers(layer)]
    else:
        names = [type(model).__name__]
    return list(dict.fromkeys(filter(_NOT_DENSE.search, names)))


def outputs_of(model: Any, parts: Sequence[Floats], x: Floats) -> Floats:
    """What the model would give for these rows in training, if it had these weights."""
    if is_keras(model):
        weights = dict(zip(map(id, model.weights), parts, strict=True))
        trained, fixed = (
            [weights.get(id(variable), variable.numpy()).astype(variable.dtype) for variable in variables]
            for variables in (model.trainable_variables, model.non_trainable_variables)
        )
        return numbers_of(model.stateless_call(trained, fixed, x.astype(np.float32), training=True)[0])

    import torch  # the caller's own

    with torch.random.fork_rng(devices=[]), torch.no_grad():
        twin = copy.deepcopy(model).cpu().float().train()
        for parameter, part in zip(twin.parameters(), parts, strict=True):
            parameter.copy_(torch.tensor(part.T))
        return numbers_of(twin(torch.tensor(x, dtype=torch.float32)))
