"""A problem is a model's cost on its examples, whatever the coordinates: its loss, penalty and scalings."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np

from gdviz.core import limits
from gdviz.core.arrays import Floats
from gdviz.core.caching import shared
from gdviz.core.catalog.activations import ACTIVATIONS
from gdviz.core.catalog.costs import COSTS, Cost
from gdviz.core.catalog.losses import Loss, loss_of
from gdviz.core.catalog.outputs import Output
from gdviz.core.catalog.scaling import Scaling
from gdviz.core.data.dataset import Dataset
from gdviz.core.data.pixels import picture_size
from gdviz.core.examples import Examples, Rows, examples_for
from gdviz.core.settings.spec import RunSpec
from gdviz.objectives.cost import NO_PENALTY, NumpyCost
from gdviz.objectives.models.dense import Dense
from gdviz.objectives.models.design import Design, Whitening, design_for
from gdviz.objectives.models.layers import Layers
from gdviz.objectives.models.model import Model
from gdviz.objectives.models.single_unit import SingleUnit

_Model = TypeVar("_Model", bound=Model)
_NEGLIGIBLE_ERROR = 2e-7  # of the target's spread; a run stops at seven right digits


@dataclass(frozen=True, eq=False)
class Problem(ABC, Generic[_Model]):
    examples: Examples
    output: Output
    cost: Cost
    delta: float
    l2: float

    @property
    def loss(self) -> Loss:
        return loss_of(self.output, self.cost)

    @property
    def is_bowl(self) -> bool:
        """The cost is quadratic, so that the few rows of a QR give the same cost as all rows do."""
        return False

    @abstractmethod
    def model(self, scale: str) -> _Model:
        """Return the model under this scaling, or under the nearest one that it has."""

    @abstractmethod
    def penalty(self, model: _Model) -> Floats:
        """Return the penalty in the model's coordinates, as `penalty_of` takes it."""

    def cost_on(self, model: _Model, rows: Rows) -> NumpyCost:
        """Return the cost on these rows, without the penalty."""
        y = self.loss.targets(rows.y, len(self.examples.classes or ()))
        return self._rows_cost(model, model.inputs(rows.x), y, len(rows.y))

    def quick_cost_on(self, model: _Model, rows: Rows) -> NumpyCost:
        """Return the same cost on a part of the examples, from fewer rows where that is exact."""
        return self.cost_on(model, rows)

    def _rows_cost(self, model: _Model, x: Floats, y: Floats, rows: int) -> NumpyCost:
        weight = self.cost.row_weight(rows)
        return NumpyCost(model.forward, model.constants, self.loss, self.delta, x, y, weight, NO_PENALTY)

    @shared
    def training_cost(self, model: _Model) -> NumpyCost:
        """Return the cost that descent lowers."""
        return replace(self.quick_cost_on(model, self.examples.train), penalty=self.penalty(model))

    def negligible_cost(self, model: _Model) -> float:
        """Return the cost of errors that are only rounding."""
        if self.output.classifies:
            return 0.0
        rows = len(self.examples.train.y)
        error = max(_NEGLIGIBLE_ERROR * model.spread, model.rounding)
        return float(rows * self.cost.row_weight(rows) * self.cost.loss_at(error, self.delta))


@dataclass(frozen=True, eq=False)
class DenseProblem(Problem[Dense]):
    design: Design
    layers: Layers
    penalised: str  # the scaling whose weights the penalty of a model with one layer measures
    has_pixels: bool

    @property
    def is_bowl(self) -> bool:
        return self.layers.is_linear and self.loss.squared

    # Scalings

    def model(self, scale: str) -> Dense:
        """Only a network that predicts a number has its target scaled."""
        scales_target = scale == "standard-y" and bool(self.layers.hidden) and not self.output.classifies
        kind = scale.removesuffix("-y")
        design = self.whitened_design if kind == "whiten" else self.design
        heeds_penalty = kind == "whiten" and self.penalised != "whiten"
        scaling = self.whitening.scaling if heeds_penalty else design.scaling(kind)
        return self.model_under(scaling, scales_target=scales_target)

    def model_under(self, scaling: Scaling, *, scales_target: bool = False) -> Dense:
        design = self.whitened_design if scaling.kind == "whiten" else self.design
        kind = SingleUnit if self.layers.is_one_unit else Dense
        return kind(self.layers, self.output, design, self.design, scaling, scales_target=scales_target)

    @property
    def whitened_design(self) -> Design:
        """A penalty on the weights of plain powers keeps them apart, and is simplest in their terms."""
        return self.design if self.l2 and self.penalised != "whiten" else self.design.centred

    @property
    def row_curvature(self) -> float:
        """This is the most that one row adds to the curvature, for each unit of its length squared."""
        return (self.cost.curvature or 1.0) * self.cost.row_weight(self.design.rows)

    @cached_property
    def _ridge(self) -> Floats:
        """The penalty is |this @ weights|², for the weights of the whitened design's terms."""
        return np.sqrt(self.l2) * self.whitened_design.scaling(self.penalised).unmix

    @cached_property
    def whitening(self) -> Whitening:
        if not self.l2:
            return self.whitened_design.whitening(None)
        # Whitening the data alone would stretch the penalty into a narrow valley of its own.
        return self.whitened_design.whitening(
            self._ridge * np.sqrt(2 / self.row_curvature / self.design.rows)
        )

    def from_whitened(self, scaling: Scaling, parameters: Floats) -> Floats:
        """Convert the parameters of one unit from the whitening's coordinates to those of this scaling."""
        whitened = self.whitening.scaling
        return parameters if whitened is scaling else scaling.from_data(whitened.to_data(parameters))

    # The cost

    def cost_unit(self, model: Dense) -> float:
        """Return how many times larger the cost is than it would be on a target that was scaled first."""
        spread = model.target_spread
        if spread == 1:
            return 1.0
        return self.cost.loss_at(spread, self.delta) / self.cost.loss_at(1.0, self.delta / spread)

    def penalty_matrix(self, scaling: Scaling) -> Floats:
        """Return P, such that the penalty of one layer is |P @ W|². It has no rows without a penalty."""
        terms = len(self.design.terms)
        matrix = np.zeros((terms if self.l2 else 0, self.design.size))
        if self.l2 and self.penalised == scaling.kind:
            matrix[:, :terms] = np.sqrt(self.l2) * np.eye(terms)
        elif self.l2:
            from_plain = self.whitened_design.powers.from_plain[:terms, :terms]
            matrix[:, :terms] = self._ridge @ from_plain @ scaling.mix
        return matrix

    def penalty(self, model: Dense) -> Floats:
        """A network's penalty is on the weights that descent sees, as in a script that scales its data."""
        if not self.l2:
            return NO_PENALTY
        if self.layers.is_linear:
            return self.penalty_matrix(model.scaling)
        strengths = np.zeros(self.layers.size)
        for weights, _bias in self.layers.pairs(strengths):
            weights[:] = self.l2 * self.cost_unit(model)
        return strengths

    def quick_cost_on(self, model: Dense, rows: Rows) -> NumpyCost:
        if not self.is_bowl:
            return self.cost_on(model, rows)
        design = model.design
        r_factor = design.r_factor_of(rows)
        return self._rows_cost(model, design.qr_rows(model.scaling, r_factor).T, r_factor[:, -1], len(rows.y))


_problem = shared(DenseProblem)


def dense_problem(data: Dataset, spec: RunSpec) -> DenseProblem:
    design = design_for(examples_for(data, spec), spec.degree, spec.bias, spec.cross_terms)
    outputs = spec.output.units(len(design.examples.classes or ()))
    activation = ACTIVATIONS[spec.activation] if spec.hidden else None
    layers = Layers((len(design.terms), *(spec.hidden or ()), outputs), activation, spec.bias)
    limits.PARAMETERS.check(layers.size)
    has_pixels = picture_size(data, spec.image) is not None
    # Scaling that gdviz chose leaves the penalty in the data's units, so it never moves the optimum.
    penalised = spec.scale.removesuffix("-y") if spec.l2 and spec.scale != "auto" else "none"
    cost = COSTS[spec.cost]
    return _problem(
        design.examples, spec.output, cost, spec.delta, spec.l2, design, layers, penalised, has_pixels
    )
