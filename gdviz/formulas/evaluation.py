"""A formula's value, in NumPy or in any library that supplies the same few operations."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

import numpy as np

from gdviz.formulas.functions import FUNCTIONS, NUMPY_FUNCTIONS, Array, log_sum_exp
from gdviz.formulas.tree import Call, Formula, Name, Number, applied

_OPERATORS: dict[str, Callable[..., Array]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": operator.pow,
    "neg": operator.neg,
}
_MULTIPLIED_POWERS = range(2, 9)  # quicker than the general power, in both libraries


@dataclass(frozen=True, eq=False)
class Backend:
    """The operations that a cost needs of an array library."""

    functions: Mapping[str, Callable[..., Array]]
    sum: Callable[[Array, int], Array]  # over an axis
    take: Callable[[Array, Array], Array]  # rows, by their numbers
    dot: Callable[[Array, Array], Array]  # a matrix times a vector or a matrix
    weigh: Callable[[Array, Array], Array]  # a vector or a matrix, times a matrix of a few long rows
    # It sums function(parameters, *block) over the first axis of each array.
    sum_blocks: Callable[[Callable[..., Array], Array, Sequence[Array]], Array]
    unstack: Callable[[Array], Sequence[Array]]  # along the first axis
    split: Callable[[Array, Sequence[int]], Sequence[Array]]  # along the last axis, into these lengths
    reshape: Callable[[Array, tuple[int, ...]], Array]
    # These three act on the last two axes.
    transpose: Callable[[Array], Array]
    with_ones: Callable[[Array], Array]  # as one more row
    log_sum_exp: Callable[[Array], Array]  # of each column


def _sum_blocks(function: Callable[..., Array], parameters: Array, arrays: Sequence[Array]) -> Array:
    return sum(function(parameters, *block) for block in zip(*arrays, strict=True))


def _split(values: Array, lengths: Sequence[int]) -> list[Array]:
    return [values[..., end - length : end] for end, length in zip(accumulate(lengths), lengths, strict=True)]


NUMPY = Backend(
    NUMPY_FUNCTIONS,
    sum=np.sum,
    take=lambda rows, numbers: rows[numbers],
    dot=np.matmul,
    weigh=np.matmul,
    sum_blocks=_sum_blocks,
    unstack=list,
    split=_split,
    reshape=np.reshape,
    transpose=np.matrix_transpose,
    with_ones=lambda values: np.concatenate([values, np.ones_like(values[..., :1, :])], -2),
    log_sum_exp=log_sum_exp,
)


class Evaluator:
    """A formula as a list of operations, in which each repeated part is computed once."""

    def __init__(self, formula: Formula) -> None:
        self._indices: dict[Formula, int] = {}
        self.steps: list[tuple[Formula, tuple[int, ...]]] = []  # each with the indices of its arguments
        self._add(formula)
        # The steps are sorted by kind once, since a check of a loop evaluates a formula thousands of times.
        nodes = [(index, node, inputs) for index, (node, inputs) in enumerate(self.steps)]
        self._numbers = [np.float64(node.value) if isinstance(node, Number) else None for _, node, _ in nodes]
        self._names = [(index, node.name) for index, node, _ in nodes if isinstance(node, Name)]
        self._calls = [(index, node.function, used) for index, node, used in nodes if isinstance(node, Call)]

    def _add(self, formula: Formula) -> int:
        """Add the steps that this part needs, and return the index of its own."""
        match formula:
            case Call("^", (base, Number(exponent))) if exponent in _MULTIPLIED_POWERS:
                self._add(base)  # first, which keeps the recursion shallow
                lower = base if exponent == 2 else Call("^", (base, Number(exponent - 1)))
                return self._add(Call("*", (lower, base)))
            case Call(name, arguments) if name in FUNCTIONS and FUNCTIONS[name].definition:
                return self._add(applied(FUNCTIONS[name].definition, arguments))
        if formula not in self._indices:
            inputs = tuple(map(self._add, formula.arguments)) if isinstance(formula, Call) else ()
            self._indices[formula] = len(self.steps)
            self.steps.append((formula, inputs))
        return self._indices[formula]

    def __call__(self, values: Mapping[str, Array], backend: Backend = NUMPY) -> Array:
        return self.results(values, backend)[-1]

    def results(self, values: Mapping[str, Array], backend: Backend = NUMPY) -> list[Array]:
        """Return the value of each of the steps. The last is that of the whole formula."""
        results: list[Array] = self._numbers.copy()
        for index, name in self._names:
            results[index] = values[name]
        for index, name, inputs in self._calls:
            function = _OPERATORS.get(name) or backend.functions[name]
            results[index] = function(*map(results.__getitem__, inputs))
        return results


evaluator = lru_cache(maxsize=512)(Evaluator)


def evaluate(formula: Formula, values: Mapping[str, Array], backend: Backend = NUMPY) -> Array:
    return evaluator(formula)(values, backend)
