"""A model's parameters by the names that a loop has for them, and the orders in which it may hold them."""

import math
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from gdviz.core.arrays import Flags, Floats, Ints
from gdviz.objectives.models.layers import Layers
from gdviz.objectives.objective import DenseObjective, Objective

UNUSED = -5  # the index of a value that is no parameter, and no cost
Shape = tuple[int, ...]


def layer_units(objective: Objective) -> tuple[int, ...]:
    """Count each layer's units: (1,) for a line, (8, 3) for a network of three classes, () for a formula."""
    return tuple(
        weights.shape[1] for weights, _bias in objective.coordinates.layer_pairs(np.zeros(objective.size))
    )


def layers_of(objective: Objective) -> Layers | None:
    """Return the layers, if a loop holds their weights as matrices. One unit's are a plain list."""
    if isinstance(objective, DenseObjective) and not objective.model.layers.is_one_unit:
        return objective.model.layers
    return None


def typed_names(objective: Objective) -> Sequence[str]:
    """Return the names that the learner gave the parameters, as in a formula. Layers have none."""
    return objective.names if objective.coordinates.typed else ()


def _indices(layers: Layers) -> list[tuple[Ints, Ints]]:
    """Return the indices of each layer's W and b among the flat parameters. Without biases, b has none."""
    pairs = zip(layers.matrices(np.arange(layers.size)), layers.sizes, strict=False)
    return [(matrix[:inputs], matrix[inputs:].ravel()) for matrix, inputs in pairs]


def variables(layers: Layers) -> dict[str, Flags]:
    """Return W1, b1, W2 and so on, each with the parameters that it holds. A lone layer has no number."""
    found = {}
    pairs = _indices(layers)
    for layer, pair in enumerate(pairs, 1):
        for letter, indices in zip("Wb", pair, strict=True):
            if indices.size:
                found[f"{letter}{layer if len(pairs) > 1 else ''}"] = np.isin(np.arange(layers.size), indices)
    return found


def named(objective: Objective, group: Flags) -> str:
    """Name the variables that hold some of these parameters."""
    if layers := layers_of(objective):
        return ", ".join(name for name, holds in variables(layers).items() if (holds & group).any())
    return "W" if group.sum() > 1 else objective.names[int(group.argmax())]


def whole_layers(layers: Layers) -> list[Flags]:
    """Return each layer alone, then each with all before it, which a fault in back-propagation reaches."""
    indices = np.arange(layers.size)
    alone = [(span.start <= indices) & (indices < span.stop) for span in layers.slices]
    return alone + [indices < span.stop for span in layers.slices[1:-1]]


def biases(objective: Objective) -> Flags:
    numbers = np.arange(1.0, objective.size + 1)  # a layer without biases has zeros for them
    return np.isin(
        numbers, [each for _weights, bias in objective.coordinates.layer_pairs(numbers) for each in bias]
    )


def order_of(layers: Layers, *, transposed: bool, biases_last: bool) -> Ints:
    """Return the index of each value in turn. PyTorch and some courses have each W transposed."""
    pairs = [((weights.T if transposed else weights).ravel(), bias) for weights, bias in _indices(layers)]
    groups = zip(*pairs, strict=True) if biases_last else pairs
    return np.concatenate([indices for group in groups for indices in group])


def in_order(values: Floats, order: Ints) -> Floats:
    """Turn recorded values, along the last axis, into flat parameters."""
    return values[..., np.argsort(order)[np.count_nonzero(order < 0) :]]


class Arrangement(NamedTuple):
    sizes: tuple[int, ...]  # as in `Layers`
    bias: bool
    order: Ints


def arrangements(shapes: Sequence[Shape], inputs: int) -> list[Arrangement]:
    """Return the dense layers that arrays of these shapes may be. Square ones fit either way round."""
    found = {}
    half = len(shapes) // 2
    splits = [(shapes[::2], shapes[1::2], False), (shapes[:half], shapes[half:], True), (shapes, (), False)]
    for (weights, offsets, biases_last), transposed in product(splits, (False, True)):
        sizes = _chain(weights, inputs, transposed=transposed)
        if sizes is None or len(offsets) not in (0, len(weights)):
            continue
        # One number that is added to the score of every class cancels in softmax.
        is_shared = len(offsets) == 1 and math.prod(offsets[0]) == 1 < sizes[-1]
        if is_shared or all(
            math.prod(shape) == units and shape in ((), (units,), (units, 1) if transposed else (1, units))
            for shape, units in zip(offsets, sizes[1:], strict=False)
        ):
            layers = Layers(sizes, None, bool(offsets) and not is_shared)
            order = order_of(layers, transposed=transposed, biases_last=biases_last)
            order = np.append(order, UNUSED) if is_shared else order
            found[sizes, order.tobytes()] = Arrangement(sizes, layers.bias, order)
    return list(found.values())


def _chain(weights: Sequence[Shape], inputs: int, *, transposed: bool) -> tuple[int, ...] | None:
    sizes = [inputs]
    for layer, shape in enumerate(weights, 1):
        is_one_output = len(shape) == 1 and layer == len(weights)
        matrix = (*shape, 1) if is_one_output else shape[::-1] if transposed else shape
        if len(matrix) != 2 or matrix[0] != sizes[-1]:
            return None
        sizes.append(matrix[1])
    return tuple(sizes) if weights else None
