"""The shape of a network, and a pass through it, forward and back.

Values have a line for each unit and a column for each row of the data. A layer's matrix is W with b as one
more line, which is just how Keras's flat order has them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.networks import Activation
from gdviz.formulas.evaluation import NUMPY, Backend
from gdviz.formulas.functions import Array


class Pass(NamedTuple):
    inputs: list[Array]  # of each layer, with a line of ones if there are biases
    sums: list[Array]  # z, of each layer; the last is the network's output


class Place(NamedTuple):
    """Of one parameter. All are counted from 0."""

    layer: int
    source: int | None  # the input or unit that it multiplies; None for a bias
    unit: int


@dataclass(frozen=True)
class Layers:
    sizes: tuple[int, ...]  # the inputs, each hidden layer, and the outputs
    activation: Activation | None  # None without hidden layers
    bias: bool

    @property
    def hidden(self) -> tuple[int, ...]:
        return self.sizes[1:-1]

    @cached_property
    def shapes(self) -> list[tuple[int, int]]:
        return [(inputs + self.bias, units) for inputs, units in pairwise(self.sizes)]

    @cached_property
    def slices(self) -> list[slice]:
        """Where each layer is among the flat parameters."""
        ends = accumulate((lines * units for lines, units in self.shapes), initial=0)
        return [slice(*pair) for pair in pairwise(ends)]

    @property
    def size(self) -> int:
        return self.slices[-1].stop

    @cached_property
    def places(self) -> list[Place]:
        return [
            Place(layer, line if line < self.sizes[layer] else None, unit)
            for layer, (lines, units) in enumerate(self.shapes)
            for line in range(lines)
            for unit in range(units)
        ]

    def index(self, place: Place) -> int:
        line = self.sizes[place.layer] if place.source is None else place.source
        return self.slices[place.layer].start + line * self.sizes[place.layer + 1] + place.unit

    def matrices(self, parameters: Array, backend: Backend = NUMPY) -> list[Array]:
        """Parameters lie along the last axis. Any other axes stay in front."""
        blocks = backend.split(parameters, [lines * units for lines, units in self.shapes])
        front = tuple(parameters.shape[:-1])
        return [
            backend.reshape(block, front + shape) for block, shape in zip(blocks, self.shapes, strict=True)
        ]

    def pairs(self, parameters: Floats) -> list[tuple[Floats, Floats]]:
        """Each layer's W and b. Without biases, b is zeros."""
        return [
            (matrix[..., :-1, :], matrix[..., -1, :]) if self.bias else (matrix, 0 * matrix[..., -1, :])
            for matrix in self.matrices(parameters)
        ]

    def forward(self, matrices: Sequence[Array], first: Array, backend: Backend = NUMPY) -> Pass:
        """`first` is the first layer's input, with its line of ones."""
        inputs = [first]
        sums = [backend.weigh(backend.transpose(matrices[0]), first)]
        for matrix in matrices[1:]:
            assert self.activation is not None
            values = self.activation.value({"z": sums[-1]}, backend)
            inputs.append(backend.with_ones(values) if self.bias else values)
            sums.append(backend.weigh(backend.transpose(matrix), inputs[-1]))
        return Pass(inputs, sums)

    def backward(self, matrices: Sequence[Floats], forward: Pass, last: Floats) -> list[Floats]:
        """The slopes by each layer's sums, from those by the output. A run's own come from GradientTape."""
        slopes = [last]
        for matrix, sums in zip(matrices[:0:-1], forward.sums[-2::-1], strict=True):
            assert self.activation is not None
            by_values = matrix[..., : sums.shape[-2], :] @ slopes[0]
            slopes.insert(0, by_values * self.activation.slope({"z": sums}))
        return slopes

    def glorot(self, seed: int) -> Floats:
        """Keras's default: even draws within ±√(6 / (inputs + units)), and biases of zero."""
        random = np.random.default_rng(seed)
        start = np.zeros(self.size)
        for matrix, (inputs, units) in zip(self.matrices(start), pairwise(self.sizes), strict=True):
            limit = np.sqrt(6 / (inputs + units))
            matrix[:inputs] = random.uniform(-limit, limit, (inputs, units))
        return start
