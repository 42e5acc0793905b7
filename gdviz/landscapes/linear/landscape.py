"""A linear problem in one set of coordinates."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from gdviz.core.arrays import Floats, Ints, by_column, padded
from gdviz.core.caching import shared
from gdviz.core.dataset import Dataset
from gdviz.core.optimizers import Optimizer
from gdviz.core.spec import RunSpec
from gdviz.formulas.digits import subscript
from gdviz.landscapes.base import CONVERGED, Landscape, Optimum, Precision, local_minimum, relative_misses
from gdviz.landscapes.curvature import Curvature, StableLimit
from gdviz.landscapes.linear import rates
from gdviz.landscapes.linear.predictor import LinearPredictor
from gdviz.landscapes.linear.problem import LinearProblem, problem_for
from gdviz.landscapes.linear.row_cost import LinearCost, RowCost
from gdviz.landscapes.newton import Smooth


class LinearLandscape(Landscape):
    auto_scales = ("none", "standard", "whiten")

    def __init__(self, problem: LinearProblem, scale: str) -> None:
        self.problem = problem
        self.scale = scale
        self.scaling = problem.scaling(scale)
        self.design = problem.design_in(scale)
        self.has_bias = self.design.bias
        self.convex = problem.loss.convex
        self.cost_function = LinearCost(problem.loss)
        count = len(self.design.terms)
        weights = ["W"] if count == 1 else [f"W{subscript(number + 1)}" for number in range(count)]
        self.names = weights + ["b"] * self.has_bias
        self._sketches: dict[int, RowCost] = {}

    @cached_property
    def predictor(self) -> LinearPredictor:
        return LinearPredictor(self.problem, self.scaling)

    # The cost

    @cached_property
    def training_cost(self) -> RowCost:
        return self.problem.training_cost(self.scaling)

    @cached_property
    def row_by_row(self) -> RowCost:
        if not self.problem.loss.squared:
            return self.training_cost
        return self.problem.training_cost(self.scaling, row_by_row=True)

    def arrays(self, *, batched: bool) -> Sequence[Floats]:
        whole = self.training_cost
        weights = np.full(len(whole.y), whole.weight)
        rows = [whole.x.T, whole.y, weights]
        if not self.problem.loss.squared:
            least = 32 if len(weights) <= 128 else 128
            rows = [
                by_column(whole.x, least),
                by_column(whole.y, least),
                by_column(weights, least, zeros=True),
            ]
        to_draw_from = [padded(self.row_by_row.x, 256), padded(self.row_by_row.y, 256)] if batched else []
        return [*rows, whole.penalty, np.array(whole.delta), *to_draw_from]

    @property
    def work(self) -> int:
        return self.size * (len(self.design.r_factor) if self.problem.loss.squared else self.rows)

    def cost(self, parameters: Floats) -> Floats:
        return self.training_cost.cost(parameters)

    def gradient(self, parameters: Floats) -> Floats:
        return self.training_cost.gradient(parameters)

    def hessian(self, parameters: Floats) -> Floats:
        return self.training_cost.hessian(parameters)

    def sketch(self, most_rows: int = 1_000) -> Smooth:
        if len(self.training_cost.y) <= most_rows:
            return self
        if most_rows not in self._sketches:
            self._sketches[most_rows] = self.training_cost.sample(most_rows)
        return self._sketches[most_rows]

    @cached_property
    def _test_cost(self) -> RowCost | None:
        test = self.design.examples.test
        if test is None:
            return None
        no_penalty = np.zeros((0, self.size))
        if not self.problem.loss.squared:
            return self.problem.over(self.predictor.scaled(test.x), test.y, len(test.y), no_penalty)
        r_factor = self.design.test_r_factor
        return self.problem.over(
            self.design.stand_ins(self.scaling, r_factor), r_factor[:, -1], len(test.y), no_penalty
        )

    def test_cost(self, parameters: Floats, most_rows: int | None = None) -> Floats | None:
        if self._test_cost is None:
            return None
        return self._test_cost.sample(most_rows or len(self._test_cost.y)).cost(parameters)

    @cached_property
    def negligible_cost(self) -> float:
        problem = self.problem
        if problem.model.classifies:
            return 0.0
        error = max(2e-7 * problem.target_spread, problem.rounding)
        loss = problem.cost.loss_at(error, problem.delta)
        return self.rows * problem.cost.row_weight(self.rows) * loss

    # Coordinates

    def to_data(self, parameters: Floats) -> Floats:
        return self.scaling.to_data(parameters)

    def from_data(self, parameters: Floats) -> Floats:
        return self.scaling.from_data(parameters)

    def rescaled(self, scale: str) -> "LinearLandscape":
        return _landscape(self.problem, scale.removesuffix("-y"))

    def changed(self, spec: RunSpec, without: Sequence[str] = (), most_rows: int | None = None) -> Landscape:
        from gdviz.landscapes import landscape_for

        data = self.design.examples.data
        data = data.without(without) if without else data
        is_reduced = self.problem.loss.squared and not spec.is_layered
        return landscape_for(data if most_rows is None or is_reduced else data.sample(most_rows), spec)

    def converted(self, other: Landscape, parameters: Floats) -> Floats | None:
        if not isinstance(other, LinearLandscape) or other.has_bias > self.has_bias:
            return None
        if (other.design.terms, other.problem.model) != (self.design.terms, self.problem.model):
            return None
        if other is self:
            return parameters
        values = other.to_data(parameters)
        if self.has_bias > other.has_bias:
            values = np.append(values, np.zeros_like(values[..., :1]), -1)
        return self.from_data(values)

    @property
    def labels(self) -> Sequence[str]:
        return self.design.names + [""] * self.has_bias

    def shown(self, parameters: Floats) -> Floats:
        return self.predictor.shown(parameters)

    def needed_digits(self, parameters: Floats, least: int) -> Ints:
        return self.predictor.needed_digits(parameters, least)

    # Distances

    @cached_property
    def units(self) -> Floats:
        return self.problem.units(self.design)

    def shift(self, change: Floats) -> Floats:
        """How far XW + b moves, as a root mean square over the rows."""
        return np.linalg.norm(change @ self.predictor.stand_ins.T, axis=-1) / np.sqrt(self.rows)

    def misses(self, parameters: Floats, bottom: Floats, precision: Precision = CONVERGED) -> Floats:
        to_terms = self.scaling.to_terms
        missed = relative_misses(to_terms(parameters - bottom), to_terms(bottom), self.units, precision)
        allowed = max(precision.of_spread * self.problem.target_spread, self.problem.rounding)
        return with_predictions(missed, self.shift(parameters - bottom) / allowed)

    def extent(self, direction: Floats) -> float | None:
        period = self.problem.model.period
        pace = float(self.shift(direction))
        if period is None or not pace > 1e-150:
            return None
        # A few valleys each way; along the bias they merely repeat.
        return period * (1.3 if self.predictor.swing(direction) > 1e-9 * pace else 0.5) / pace

    def fingerprints(self, parameters: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return np.asarray(self.problem.model.predict({"z": parameters @ self.row_by_row.sample(48).x.T}))

    # Bottoms and rates

    @cached_property
    def far_downhill(self) -> Floats | None:
        solution = self.problem.solution
        if solution is None or solution.escape is None:
            return None
        return self._from_whitened(self.problem.whitening.seen @ solution.parameters)

    @cached_property
    def cornered(self) -> bool:
        return rates.is_cornered(self.problem)

    def _from_whitened(self, parameters: Floats) -> Floats:
        return self.problem.from_whitened(self.scaling, parameters)

    def _span(self, whitened_columns: Floats) -> Floats:
        """Orthonormal columns for the same directions in these coordinates."""
        if not whitened_columns.size:
            return whitened_columns
        return np.asarray(np.linalg.qr(self._from_whitened(whitened_columns.T).T)[0])

    @cached_property
    def optimum(self) -> Optimum | None:
        solution = self.problem.solution
        if solution is None or self.bottomless:
            return None
        best = self._from_whitened(self.problem.whitening.seen @ solution.parameters)
        idle = self._span(self.problem.whitening.unseen)
        return Optimum(best - idle @ (idle.T @ best), solution.method, idle)

    @cached_property
    def curvature(self) -> Curvature:
        """Where each row's loss curves most."""
        problem = self.problem
        values, axes = self.predictor.bowl
        flattest = float(values[-1])
        if not problem.loss.squared and self.optimum and problem.solution and problem.whitening.seen.size:
            seen = problem.whitening.seen
            flattest = problem.solution.flattest(
                lambda lines: self._from_whitened(lines @ seen.T), self.optimum.idle
            )
        return Curvature(values, axes, problem.loss.squared, flattest)

    def optimum_near(self, parameters: Floats) -> Floats | None:
        best = super().optimum_near(parameters)
        solution = self.problem.solution
        if best is None or solution is None or self.problem.loss.squared or not solution.hessian.size:
            return best
        nearer: Floats | None
        if self.convex:
            # A robust cost can have a flat bottom. With corners, the cost alone tells if this is on it.
            if self.problem.cost.has_corner and self.cost(parameters) <= self.cost(best) * (1 + 1e-13):
                return parameters
            curvatures, directions = np.linalg.eigh(solution.hessian)
            flat = self._span(
                self.problem.whitening.seen @ directions[:, curvatures <= 1e-9 * curvatures[-1]]
            )
            nearer = best + flat @ (flat.T @ (parameters - best)) if flat.size else None
        else:
            nearer = self.valley_floor(parameters)
        if nearer is None:
            return best
        there, lowest, at_zero = self.cost(np.array([nearer, best, np.zeros_like(best)]))
        return nearer if there <= lowest * (1 + 1e-9) + 1e-14 * at_zero else best

    def valley_floor(self, parameters: Floats) -> Floats | None:
        # In units of the bowl's own widths, and without the directions that change nothing.
        values, axes = self.predictor.bowl
        widths = np.sqrt(self.problem.row_curvature * self.rows / values) * self.problem.target_spread
        inside = axes @ parameters / widths
        floor = local_minimum(self.training_cost.along(axes.T * widths), inside)
        return None if floor is None else parameters + ((floor - inside) * widths) @ axes

    def stable_limit(
        self, optimizer: Optimizer, constants: Mapping[str, float], batch_size: int | None
    ) -> StableLimit | None:
        return rates.stable_limit(self, optimizer, constants, batch_size)

    def plain_rate(self, start: Floats, batch_size: int | None, row_weight: float | None) -> float | None:
        return None if self.problem.solution is None else rates.plain_rate(self, batch_size, row_weight)

    def corner_factor(self, start: Floats) -> float:
        return rates.corner_factor(self, start) if self.cornered else 1.0


def with_predictions(missed: Floats, predictions_missed: Floats) -> Floats:
    """Four right digits of a bias near 1e8 say nothing about the fit, so the predictions must agree too."""
    beyond = predictions_missed / np.maximum(missed.max(-1), 1e-300)
    return missed * np.maximum(1, beyond)[..., None]


_landscape = shared(LinearLandscape)


def linear_landscape(data: Dataset, spec: RunSpec) -> LinearLandscape:
    return _landscape(problem_for(data, spec), "none")
