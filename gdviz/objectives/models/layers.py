"""The shape of a dense model, and the pass through it, forward and back.

A line is the case with no hidden layer and one output. Values have the shape (units, rows). A layer's matrix
is W with b as one more row, which is just how Keras's flat order of parameters has them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from gdviz.core import limits
from gdviz.core.arrays import Floats
from gdviz.core.catalog.activations import INITIALIZERS, Activation, Initializer
from gdviz.formulas.evaluation import NUMPY, Backend
from gdviz.formulas.functions import Array
from gdviz.objectives.models.model import ForwardPass

_FEW_ROWS = 32  # below this, XLA is quickest with the rows along the first axis


class Activations(NamedTuple):
    """The values of one forward pass."""

    inputs: list[Array]  # of each layer, with a row of ones if there are biases
    sums: list[Array]  # z, of each layer; the last is the model's output


class Connection(NamedTuple):
    """Where one parameter is in the layers. All are counted from 0."""

    layer: int
    source: int | None  # the input or unit that it multiplies; None for a bias
    unit: int


@dataclass(frozen=True)
class Layers(ForwardPass):
    """Its constants are the target's centre and spread where that is standardized, and otherwise empty."""

    sizes: tuple[int, ...]  # the inputs, each hidden layer, and the outputs
    activation: Activation | None  # None without hidden layers
    bias: bool

    @property
    def hidden(self) -> tuple[int, ...]:
        return self.sizes[1:-1]

    @property
    def is_linear(self) -> bool:
        return not self.hidden

    @property
    def is_one_unit(self) -> bool:
        """The parameters are one weight for each input, and perhaps a bias."""
        return self.sizes[1:] == (1,)

    @property
    def width(self) -> int:
        return max(self.sizes)

    @cached_property
    def shapes(self) -> list[tuple[int, int]]:
        return [(inputs + 1 if self.bias else inputs, units) for inputs, units in pairwise(self.sizes)]

    @cached_property
    def slices(self) -> list[slice]:
        """Each slice picks a layer from the flat parameters."""
        ends = accumulate((rows * units for rows, units in self.shapes), initial=0)
        return [slice(*pair) for pair in pairwise(ends)]

    @property
    def size(self) -> int:
        return self.slices[-1].stop

    @property
    def is_wide(self) -> bool:
        return self.sizes[0] > limits.WIDE_FEATURES or self.size > limits.WIDE_PARAMETERS

    @property
    def connections(self) -> "_Connections":
        return _Connections(self)

    def index(self, connection: Connection) -> int:
        layer, source, unit = connection
        row = self.sizes[layer] if source is None else source
        return self.slices[layer].start + row * self.sizes[layer + 1] + unit

    def matrices(self, parameters: Array, backend: Backend = NUMPY) -> list[Array]:
        """Cut parameters of the shape (…, size) into a matrix (…, inputs, units) for each layer."""
        blocks = backend.split(parameters, [rows * units for rows, units in self.shapes])
        front = tuple(parameters.shape[:-1])
        return [
            backend.reshape(block, front + shape) for block, shape in zip(blocks, self.shapes, strict=True)
        ]

    def pairs(self, parameters: Floats) -> list[tuple[Floats, Floats]]:
        """Return each layer's W and b. Without biases, b is zeros."""
        if not self.bias:
            return [(matrix, np.zeros_like(matrix[..., 0, :])) for matrix in self.matrices(parameters)]
        return [(matrix[..., :-1, :], matrix[..., -1, :]) for matrix in self.matrices(parameters)]

    def forward(self, matrices: Sequence[Array], first: Array, backend: Backend = NUMPY) -> Activations:
        """Pass the first layer's input, with its row of ones, through all layers."""
        inputs = [first]
        sums = [backend.weigh(backend.transpose(matrices[0]), first)]
        for matrix in matrices[1:]:
            assert self.activation is not None
            values = self.activation.value({"z": sums[-1]}, backend)
            inputs.append(backend.with_ones(values) if self.bias else values)
            sums.append(backend.weigh(backend.transpose(matrix), inputs[-1]))
        return Activations(inputs, sums)

    def backward(self, matrices: Sequence[Floats], forward: Activations, last: Floats) -> list[Floats]:
        """Back-propagate the slopes by the last layer's sums to the slopes by each layer's.

        A run's own gradients come from GradientTape. This pass serves the analysis, in NumPy.
        """
        slopes = [last]
        for matrix, sums in zip(matrices[:0:-1], forward.sums[-2::-1], strict=True):
            assert self.activation is not None
            by_values = matrix[..., : sums.shape[-2], :] @ slopes[0]
            slopes.insert(0, by_values * self.activation.slope({"z": sums}))
        return slopes

    def z_of(self, sums: Array, constants: Array) -> Array:
        """Turn the last layer's sums into z, in the target's units and the shape that a `Loss` takes."""
        z = sums[..., 0, :] if self.sizes[-1] == 1 else sums
        return constants[0] + constants[1] * z if constants.shape[0] else z

    def outputs(self, backend: Backend, parameters: Array, x: Array, constants: Array) -> Array:
        is_many = len(parameters.shape) == 2
        if not self.is_one_unit:
            matrices = self.matrices(backend.transpose(parameters) if is_many else parameters, backend)
            return self.z_of(self.forward(matrices, x, backend).sums[-1], constants)
        # The parameters of one unit are its matrix already, so that a single product serves all runs.
        if is_many:
            return backend.transpose(backend.dot(backend.transpose(x), parameters))
        if x.shape[1] < _FEW_ROWS:
            return backend.dot(backend.transpose(x), parameters)
        return backend.weigh(parameters, x)

    def both_passes(
        self, parameters: Floats, x: Floats, constants: Floats, slope: Callable[[Floats], Floats]
    ) -> tuple[Activations, list[Floats]]:
        """Return the forward pass, and the slopes of each row's own loss by each layer's sums."""
        matrices = self.matrices(parameters)
        forward = self.forward(matrices, x)
        last = slope(self.z_of(forward.sums[-1], constants)).reshape(forward.sums[-1].shape)
        return forward, self.backward(matrices, forward, constants[1] * last if len(constants) else last)

    def gradient(
        self, parameters: Floats, x: Floats, constants: Floats, slope: Callable[[Floats], Floats]
    ) -> Floats:
        return flat_gradient(*self.both_passes(parameters, x, constants, slope))

    def draw(self, initializer: Initializer, seed: int) -> Floats:
        """Draw first parameters by this rule, one layer after another."""
        rng = np.random.default_rng(seed)
        start = np.zeros(self.size)
        for matrix, (inputs, units) in zip(self.matrices(start), pairwise(self.sizes), strict=True):
            drawn = matrix if initializer.draws_biases else matrix[:inputs]
            drawn[:] = initializer.draw(rng, initializer.scale_for(inputs, units), drawn.shape)
        return start

    def glorot(self, seed: int) -> Floats:
        """Draw Keras's default start, which gdviz takes as the usual one."""
        return self.draw(INITIALIZERS["glorot"], seed)


@dataclass(frozen=True)
class _Connections(Sequence[Connection]):
    """The connection of each parameter, in their flat order. Each is worked out when it is asked for."""

    layers: Layers

    def __len__(self) -> int:
        return self.layers.size

    def __getitem__(self, index: int) -> Connection:  # type: ignore[override]
        layers = self.layers
        index = range(layers.size)[index]
        layer = next(number for number, own in enumerate(layers.slices) if index < own.stop)
        row, unit = divmod(index - layers.slices[layer].start, layers.sizes[layer + 1])
        return Connection(layer, row if row < layers.sizes[layer] else None, unit)


def flat_gradient(forward: Activations, slopes: Sequence[Floats]) -> Floats:
    """Turn the slopes by each layer's sums into those by the parameters, summed over the rows."""
    by_layer = zip(forward.inputs, slopes, strict=True)
    return np.concatenate([(inputs @ slope.T).ravel() for inputs, slope in by_layer])
