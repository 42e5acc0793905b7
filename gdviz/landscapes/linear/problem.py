"""One cost of one linear model, whatever the coordinates, and its solution."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gdviz.core.arrays import EPS, Floats
from gdviz.core.caching import shared
from gdviz.core.costs import COSTS, Cost
from gdviz.core.dataset import Dataset
from gdviz.core.models import MODELS, Loss, Model, loss_of
from gdviz.core.scaling import Scaling
from gdviz.core.spec import RunSpec
from gdviz.landscapes.linear.design import Design, Whitening, design_for
from gdviz.landscapes.linear.optimum import Solution, solve
from gdviz.landscapes.linear.row_cost import RowCost
from gdviz.landscapes.predictor import examples_for


@dataclass(frozen=True, eq=False)
class LinearProblem:
    design: Design
    model: Model
    cost: Cost
    delta: float
    l2: float
    penalised: str  # the scaling whose weights the penalty measures

    @property
    def loss(self) -> Loss:
        return loss_of(self.model, self.cost)

    @property
    def whitened_design(self) -> Design:
        """A penalty on the weights of plain powers keeps them apart, and is simplest in their terms."""
        return self.design if self.l2 and self.penalised != "whiten" else self.design.centred

    def design_in(self, scale: str) -> Design:
        return self.whitened_design if scale == "whiten" else self.design

    def scaling(self, scale: str) -> Scaling:
        if scale == "whiten" and self.penalised != "whiten":
            return self.whitening.scaling
        return self.design_in(scale).scaling(scale)

    @property
    def row_curvature(self) -> float:
        """The most that one row adds to the curvature, for each unit of its length squared."""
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
        whitened = self.whitening.scaling
        return parameters if whitened is scaling else scaling.from_data(whitened.to_data(parameters))

    def units(self, design: Design) -> Floats:
        """The size at which each parameter would explain the whole target."""
        bias = 1.0
        if self.model.is_identity:
            bias = float(np.linalg.norm(design.r_factor[:, -1]) / np.sqrt(design.rows)) or 1.0
        deviation = np.where(design.constant, np.abs(design.mean), design.deviation)
        weights = self.target_spread / np.where(deviation > 0, deviation, 1)
        return np.append(weights, [bias] * design.bias)

    def penalty(self, scaling: Scaling) -> Floats:
        """The penalty is |this @ parameters|²."""
        terms = len(self.design.terms)
        matrix = np.zeros((terms if self.l2 else 0, self.design.size))
        if self.l2 and self.penalised == scaling.kind:
            matrix[:, :terms] = np.sqrt(self.l2) * np.eye(terms)
        elif self.l2:
            matrix[:, :terms] = (
                self._ridge @ self.whitened_design.powers.from_plain[:terms, :terms] @ scaling.mix
            )
        return matrix

    def over(self, x: Floats, y: Floats, rows: int, penalty: Floats) -> RowCost:
        return RowCost(x, y, self.cost.row_weight(rows), self.loss, self.delta, penalty)

    def training_cost(self, scaling: Scaling, *, row_by_row: bool = False) -> RowCost:
        """Through the few stand-in rows, where the loss is a square."""
        design = self.design_in(scaling.kind)
        if self.loss.squared and not row_by_row:
            x = design.stand_ins(scaling, design.r_factor)
            return self.over(x, design.r_factor[:, -1], design.rows, self.penalty(scaling))
        return self.over(scaling.apply(design.x), design.examples.train.y, design.rows, self.penalty(scaling))

    @cached_property
    def solution(self) -> Solution | None:
        """As a combination of the whitening's seen directions. None for a loss that no method here suits."""
        whitened = self.training_cost(self.whitening.scaling)
        return solve(whitened.along(self.whitening.seen), self.model, self.cost)

    @cached_property
    def target_spread(self) -> float:
        """How much XW + b has to vary to follow the target."""
        if not self.model.is_identity:
            return 1.0
        y = self.design.examples.train.y
        return (float(y.std()) if np.ptp(y) else abs(float(y[0]))) or 1.0

    @cached_property
    def rounding(self) -> float:
        """An error in a prediction that float64 cannot avoid."""
        return 8 * EPS * float(np.abs(self.design.examples.train.y).max())


_problem: Callable[..., LinearProblem] = shared(LinearProblem)


def problem_for(data: Dataset, spec: RunSpec) -> LinearProblem:
    """Scaling that gdviz chose leaves the penalty in the data's units, so it never moves the optimum."""
    design = design_for(examples_for(data, spec), spec.degree, spec.bias, spec.cross_terms)
    penalised = spec.scale.removesuffix("-y") if spec.l2 and spec.scale != "auto" else "none"
    return _problem(design, MODELS[spec.model], COSTS[spec.cost], spec.delta, spec.l2, penalised)
