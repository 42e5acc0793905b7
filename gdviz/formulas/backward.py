"""A formula's derivatives by all of its names in one backward pass, in NumPy. Runs use GradientTape."""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from gdviz.formulas.calculus import slopes
from gdviz.formulas.evaluation import Evaluator
from gdviz.formulas.functions import ARGUMENTS, Array
from gdviz.formulas.tree import Call, Name, Number


@cache
def _local_slopes(function: str, arity: int) -> list[Evaluator]:
    return [Evaluator(slope) for slope in slopes(Call(function, tuple(map(Name, ARGUMENTS[:arity]))))]


def local_slope(function: str, place: int, arguments: Sequence[Array]) -> Array:
    """Of one operation, by the argument at that place."""
    slope = _local_slopes(function, len(arguments))[place](dict(zip(ARGUMENTS, arguments, strict=False)))
    if function == "^" and place:
        return np.where(arguments[0] == 0, 0.0, slope)  # 0^b stays 0, as in TensorFlow
    return slope


def value_and_slopes(
    evaluator: Evaluator, values: Mapping[str, Array], names: Sequence[str]
) -> tuple[Array, list[Array]]:
    """Element by element, where the values are arrays."""
    results = evaluator.results(values)
    varies: list[bool] = []
    for node, inputs in evaluator.steps:
        is_named = isinstance(node, Name) and node.name in names
        varies.append(is_named or any(varies[place] for place in inputs))
    adjoints: list[Array] = [0.0] * (len(results) - 1) + [1.0]
    found = {}
    for place, (node, inputs) in reversed(list(enumerate(evaluator.steps))):
        if isinstance(node, Name):
            found[node.name] = adjoints[place]
        elif varies[place] and not isinstance(node, Number):
            arguments = [results[each] for each in inputs]
            for position, each in enumerate(inputs):
                if varies[each]:
                    local = local_slope(node.function, position, arguments)
                    adjoints[each] = adjoints[each] + adjoints[place] * local
    return results[-1], [found[name] for name in names]
