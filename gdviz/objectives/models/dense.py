"""A dense model on its examples: a line, a logistic or softmax classifier, or a network."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from gdviz.core.arrays import Floats, Ints, spread
from gdviz.core.catalog.activations import INITIALIZERS
from gdviz.core.catalog.outputs import Output
from gdviz.core.catalog.scaling import Scaling
from gdviz.core.i18n import _
from gdviz.core.settings.spec import RunSpec
from gdviz.formulas.digits import enough_digits, subscript
from gdviz.objectives.models.design import Design
from gdviz.objectives.models.layers import Activations, Layers
from gdviz.objectives.models.model import Coordinates, Model

_LETTERS_A_TERM = 20
_DIGITS_ROWS = 200  # on which the weights' effects are measured, to choose how many digits they get


class Dense(Model):
    """Layers on the terms of a design, under one scaling.

    `design` has the terms that descent sees, which whitening may take about an origin among the data.
    `plain_design` has those that the parameters in the data's units multiply.
    """

    def __init__(
        self,
        layers: Layers,
        output: Output,
        design: Design,
        plain_design: Design,
        scaling: Scaling,
        *,
        scales_target: bool,
    ) -> None:
        self.layers = self.forward = layers
        self.size = layers.size
        self.output = output
        self.design = design
        self.plain_design = plain_design
        self.examples = design.examples
        self.scaling = scaling
        self.scales_target = scales_target
        self.scale = "standard-y" if scales_target else scaling.kind
        # The prediction is target_centre + target_spread · the last sum.
        self.target_centre = float(self.examples.train.y.mean()) if scales_target and layers.bias else 0.0
        self.target_spread = self.spread if scales_target else 1.0
        self.constants = np.array([self.target_centre, self.target_spread] if scales_target else [])

    # Predictions

    def inputs(self, x: Floats) -> Floats:
        terms = self.design.x if x is self.examples.train.x else self.design.powers.expand(x)
        return self.scaling.apply(terms).T

    @np.errstate(all="ignore")
    def activations(self, x: Floats, parameters: Floats) -> Activations:
        """Return every layer's values for rows of the dataset's features."""
        return self.layers.forward(self.layers.matrices(parameters), self.inputs(x))

    @np.errstate(all="ignore")
    def logits(self, x: Floats, parameters: Floats) -> Floats:
        # Mixing the few weights is quicker than mixing the many rows. Centring the rows keeps their digits.
        first, *later = self.layers.matrices(parameters)
        terms = len(self.design.terms)
        mixed = np.vstack([self.scaling.mixed(first[:terms]), first[terms:]])
        centred = np.ones((len(first), len(x)))
        np.subtract(self.design.powers.expand(x), self.scaling.centre, out=centred[:terms].T)
        sums = self.layers.forward([mixed, *later], centred).sums[-1]
        return np.asarray(self.layers.z_of(sums, self.constants).T)

    @cached_property
    def qr_inputs(self) -> Floats:
        """These few rows, of the shape (rows, inputs), have the same products as all the training rows."""
        return self.design.qr_rows(self.scaling, self.design.r_factor)

    def swing(self, parameters: Floats) -> float:
        """Return the standard deviation of one unit's XW over the training rows."""
        weights = self.scaling.to_terms(parameters)[: len(self.design.terms)]
        return float(np.linalg.norm(self.design.r_factor[:, :-2] @ weights) / np.sqrt(self.design.rows))

    def drag_slopes(self, x: Floats, parameters: Floats) -> Floats:
        """A drag moves only the last layer."""
        slopes = np.zeros((len(x), self.size))
        slopes[:, self.layers.slices[-1]] = self.target_spread * self.activations(x, parameters).inputs[-1].T
        return slopes

    def drag_metric(self, parameters: Floats) -> Floats:
        # One layer's metric is known exactly, and damping it would keep a line on years from turning.
        return self.qr_inputs if self.layers.is_linear else super().drag_metric(parameters)

    # Coordinates

    def map_first_layer(self, parameters: Floats, of_unit: Callable[[Floats], Floats]) -> Floats:
        """Return a copy in which each unit of the first layer has its weights and bias mapped."""
        mapped = np.array(parameters, float, order="C")
        first = self.layers.matrices(mapped)[0]
        first[:] = of_unit(first.swapaxes(-1, -2)).swapaxes(-1, -2)
        return mapped

    def to_data(self, parameters: Floats) -> Floats:
        if self.scale == "none":
            return parameters
        values = self.map_first_layer(parameters, self.scaling.to_data)
        if self.scales_target:
            last = self.layers.matrices(values)[-1]
            last *= self.target_spread
            last[..., -1, :] += self.target_centre
        return values

    def from_data(self, parameters: Floats) -> Floats:
        if self.scale == "none":
            return parameters
        values = self.map_first_layer(parameters, self.scaling.from_data)
        if self.scales_target:
            last = self.layers.matrices(values)[-1]
            last[..., -1, :] -= self.target_centre
            last /= self.target_spread
        return values

    @property
    def _meaning(self) -> tuple:
        return self.design.terms, self.layers.sizes, self.layers.activation, self.output

    def converted(self, other: Coordinates, parameters: Floats) -> Floats | None:
        """A model without biases is the case in which they are all zero."""
        if other is self:
            return parameters
        if not isinstance(other, Dense) or other._meaning != self._meaning:
            return None
        if other.layers.bias and not self.layers.bias:
            return None
        values = np.zeros((*parameters.shape[:-1], self.size))
        theirs = other.layers.matrices(other.to_data(parameters))
        for own, matrix in zip(self.layers.matrices(values), theirs, strict=True):
            own[..., : matrix.shape[-2], :] = matrix
        return self.from_data(values)

    def default_start(self, spec: RunSpec) -> Floats:
        if not self.layers.hidden:
            return np.zeros(self.size)
        return self.layers.draw(INITIALIZERS[spec.first_weights], spec.seed)

    # Names

    @property
    def terms(self) -> Sequence[str]:
        return self.design.names

    def unit_names(self, column: int) -> list[str]:
        """Name the inputs (column 0), the units of a hidden layer, or the outputs."""
        if column == 0:
            return self.design.names
        if column <= len(self.layers.hidden):
            return [f"h{column}.{unit + 1}" for unit in range(self.layers.sizes[column])]
        if self.layers.sizes[-1] == 1:
            return [self.examples.data.target.name]
        return self.examples.class_names or []

    def layer_number(self, layer: int) -> str:
        """Return the number that a layer has in names, from 1. An only layer needs none."""
        return str(layer + 1) if self.layers.hidden else ""

    @cached_property
    def names(self) -> list[str]:  # type: ignore[override]
        """W2[3,1] is in the second layer, from its third input to its first unit."""
        names = []
        for layer, (inputs, units) in enumerate(pairwise(self.layers.sizes)):
            number = self.layer_number(layer)
            openings = [f"W{number}[{source + 1}," for source in range(inputs)]
            if self.layers.bias:
                openings.append(f"b{number}[")
            names += [f"{opening}{unit + 1}]" for opening in openings for unit in range(units)]
        return names

    @cached_property
    def labels(self) -> list[str]:
        columns = [self.unit_names(column) for column in range(len(self.layers.sizes))]
        bias = ["1"] if self.layers.bias else []
        return [
            f"{source} → {unit}"
            for sources, units in pairwise(columns)
            for source in [*sources, *bias]
            for unit in units
        ]

    def layer_pairs(self, values: Floats) -> list[tuple[Floats, Floats]]:
        return self.layers.pairs(values)

    def weights_and_bias(self, values: Floats) -> tuple[Floats, Floats]:
        weights, bias = self.layers.pairs(values)[-1]
        return (weights[..., 0], bias[..., 0]) if self.layers.sizes[-1] == 1 else (weights, bias)

    # Numbers to show

    @np.errstate(all="ignore")
    def needed_digits(self, parameters: Floats, least: int) -> Ints:
        sizes = np.abs(self.shown(parameters))
        x = self.examples.train.x
        forward = self.activations(x[spread(len(x), _DIGITS_ROWS)], parameters)
        matrices = self.layers.matrices(sizes)
        # With the weights' sizes, the backward pass bounds how far each unit's sum moves any output.
        slopes = self.layers.backward(matrices, forward, np.ones_like(forward.sums[-1]))
        inputs = [self.plain_design.largest, *(np.abs(values).max(1) for values in forward.inputs[1:])]
        bounds = [
            np.outer(largest, slope.max(1)).ravel() for largest, slope in zip(inputs, slopes, strict=True)
        ]
        swing = np.fmax(self.spread, self.target_spread * np.ptp(forward.sums[-1]))
        return enough_digits(sizes * np.concatenate(bounds), swing, least)

    def equation(self, parameters: Floats, digits: int = 4, most_terms: int = 200) -> str:
        """The numbers are too many for a line of text, so only the form is written."""
        z = self._sum_in_symbols()
        if len(z) > _LETTERS_A_TERM * most_terms:
            sizes = "-".join(map(str, self.layers.sizes))
            return _("{left}: layers of {sizes}").format(left=self.left_side, sizes=sizes)
        return f"{self.left_side} = {self.output.applied_to(z)}"

    def _sum_in_symbols(self) -> str:
        text = "x" if len(self.examples.data.features) == 1 else "X"
        for layer in range(len(self.layers.shapes)):
            number = "".join(subscript(int(digit)) for digit in self.layer_number(layer))
            if layer and self.layers.activation:
                text = self.layers.activation.applied_to(text)
            text = f"{text}·W{number} + b{number}" if self.layers.bias else f"{text}·W{number}"
        return text
