"""The exact reference of a dense model with no hidden layer: a line, a logistic classifier or softmax."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.catalog.optimizers import Optimizer
from gdviz.objectives.models.dense import Dense
from gdviz.objectives.newton import local_minimum
from gdviz.objectives.problem import DenseProblem
from gdviz.objectives.reference.curvature import Curvature, StableLimit, stability
from gdviz.objectives.reference.reference import (
    CONVERGED,
    TINY,
    FittedReference,
    Optimum,
    Tolerance,
    relative_misses,
    with_predictions,
)
from gdviz.objectives.reference.solving import Solution, along, contrasts, kron, solution_of

_WATCHABLE = 0.2  # rate × curvature: a tenth of the stable limit, so that the walk down takes many steps
_E_FOLDS = 15  # rate × curvature × steps, which shrinks an error to e⁻¹⁵, or seven digits
_FLAT_BOTTOM_STEPS = 100_000  # within which a classifier's first rate should arrive...
_FLAT_BOTTOM_BATCHES = 10_000  # ...and the same in batches
_BOLDEST_IN_BATCHES = 20  # times the safe rate; above that, single batches throw the run about
_FLAT = 1e-9  # of the steepest curvature
_CORNER_ERRORS = 500  # Huber's loss is a V where the targets are this many times δ...
_CORNER_CURVATURE = 0.01  # ...or where so few errors are within δ that it curves less than this
_CORNER_STEP = 0.3  # of the first errors, by which a step down a V moves the predictions
_CORNER_ROWS = 1_000


class OneLayerReference(FittedReference[DenseProblem, Dense]):
    """Each output is a unit of its own, so the answers are those of one unit, for each contrast."""

    def __init__(self, problem: DenseProblem, model: Dense) -> None:
        super().__init__(problem, model)
        self.design = model.design
        self.auto_scales = ("shared", "whiten") if problem.has_pixels else ("none", "standard", "whiten")
        self.convex = problem.loss.convex
        self._contrasts = contrasts(model.layers.sizes[-1])

    # Distances

    @cached_property
    def units(self) -> Floats:
        """This is the size at which each parameter would explain the whole target."""
        design = self.design
        deviation = np.where(design.constant, np.abs(design.mean), design.deviation)
        units = self.model.spread / np.where(deviation > 0, deviation, 1)
        if design.bias:
            target_size = float(np.linalg.norm(design.r_factor[:, -1]) / np.sqrt(design.rows))
            units = np.append(units, (target_size or 1.0) if self.model.output.is_identity else 1.0)
        return np.repeat(units, len(self._contrasts))

    def distance(self, change: Floats) -> Floats:
        """Measure how far z moves, as a root mean square over the rows. Classes move against each other."""
        by_contrast = (self.model.layers.matrices(change)[0] @ self._contrasts).swapaxes(-1, -2)
        moves = by_contrast.reshape(-1, self.design.size) @ self.model.qr_inputs.T
        squares = np.einsum("ij,ij->i", moves, moves).reshape(by_contrast.shape[:-1]).sum(-1)
        return np.asarray(np.sqrt(squares / self.design.rows))

    def misses(self, parameters: Floats, bottom: Floats, tolerance: Tolerance = CONVERGED) -> Floats:
        model = self.model
        errors = model.map_first_layer(parameters - bottom, model.scaling.to_terms)
        best = model.map_first_layer(bottom, model.scaling.to_terms)
        allowed = max(tolerance.of_predictions * model.spread, model.rounding)
        missed = relative_misses(errors, best, self.units, tolerance)
        return with_predictions(missed, self.distance(parameters - bottom) / allowed)

    # Bottoms

    @property
    def solution(self) -> Solution | None:
        return solution_of(self.problem)

    def _from_whitened(self, columns: Floats) -> Floats:
        """Convert directions of one unit, given as columns, to this model's coordinates."""
        return self.problem.from_whitened(self.model.scaling, columns.T).T

    def _from_solution(self, parameters: Floats) -> Floats:
        """Convert parameters of the shape (…, solution's size) to this model's coordinates."""
        front = parameters.shape[:-1]
        seen = self.problem.whitening.seen
        by_output = self._contrasts @ parameters.reshape(*front, seen.shape[1], self._contrasts.shape[1]).mT
        return self.problem.from_whitened(self.model.scaling, by_output @ seen.T).mT.reshape(*front, -1)

    @cached_property
    def far_downhill(self) -> Floats | None:
        solution = self.solution
        return self._from_solution(solution.parameters) if solution and solution.escape else None

    @cached_property
    def _idle(self) -> Floats:
        """Inputs that say nothing new are idle. So is what is added to all classes, unless penalised."""
        unseen = self._from_whitened(self.problem.whitening.unseen)
        idle = kron(unseen, self._contrasts)
        if len(self._contrasts) > 1:
            alike = np.eye(self.design.size)
            if self.problem.l2:
                alike = np.hstack([unseen, alike[:, len(self.design.terms) :]])
            idle = np.hstack([idle, kron(alike, np.ones((len(self._contrasts), 1)))])
        return _orthonormal(idle)

    @cached_property
    def optimum(self) -> Optimum | None:
        solution = self.solution
        if solution is None or self.bottomless:
            return None
        best = self._from_solution(solution.parameters)
        return Optimum(best - self._idle @ (self._idle.T @ best), solution.method, self._idle)

    def optimum_near(self, parameters: Floats) -> Floats | None:
        best = super().optimum_near(parameters)
        if best is None or self.problem.is_bowl:
            return best
        nearer = self._equally_low(parameters, best)
        if nearer is None:
            return best
        there, lowest, at_zero = self.surface.cost(np.array([nearer, best, np.zeros_like(best)]))
        return nearer if there <= lowest * (1 + 1e-9) + 1e-14 * at_zero else best

    def _equally_low(self, parameters: Floats, best: Floats) -> Floats | None:
        """Return a nearer point that may be as low, since a robust cost can have a flat bottom."""
        assert self.solution is not None
        cost = self.surface.cost
        if self.problem.cost.has_corner and cost(parameters) <= cost(best) * (1 + 1e-13):
            return parameters  # with corners, only the cost tells whether this is on the bottom
        curvatures, directions = np.linalg.eigh(self.solution.hessian)
        is_flat = curvatures <= _FLAT * curvatures.max(initial=0)
        if not is_flat.any():
            return None
        flat = _orthonormal(self._from_solution(directions.T[is_flat]).T)
        return best + flat @ (flat.T @ (parameters - best))

    def valley_floor(self, parameters: Floats) -> Floats | None:
        # In units of the bowl's own widths, and without the directions that change nothing.
        values, axes = self._bowl
        widths = np.sqrt(self.problem.row_curvature * self.design.rows / values) * self.model.spread
        inside = axes @ parameters / widths
        floor = local_minimum(along(self.surface, axes.T * widths), inside)
        return None if floor is None else parameters + ((floor - inside) * widths) @ axes

    # Curvature

    @cached_property
    def _bowl(self) -> tuple[Floats, Floats]:
        """These are the highest curvatures that one unit can have, the steepest first, and their axes."""
        errors = np.sqrt(self.problem.row_curvature) * self.model.qr_inputs
        stacked = np.vstack([errors, np.sqrt(2) * self.problem.penalty_matrix(self.model.scaling)])
        _left, lengths, axes = np.linalg.svd(stacked, full_matrices=False)
        count = max(1, self.problem.whitening.seen.shape[1])
        return np.maximum(lengths[:count] ** 2, TINY), axes[:count]

    @cached_property
    def curvature(self) -> Curvature:
        """Unless the cost is a bowl, this is a bound: the curvature where each row's loss curves most."""
        values, axes = self._bowl
        flattest = float(values[-1])
        if not self.problem.is_bowl and self.optimum and self.problem.whitening.seen.size:
            assert self.solution is not None
            flattest = self.solution.flattest(self._from_solution, self._idle)
        values = np.repeat(values, self._contrasts.shape[1])
        return Curvature(values, kron(axes, self._contrasts.T), self.problem.is_bowl, flattest)

    def _batch_curvature(self, batch_size: int, row_weight: float | None = None) -> float:
        """Return a bound on the curvature of any batch's cost, a short last batch included."""
        cost = self.problem.cost
        x = self.model.scaling.apply(self.design.x)
        lengths = np.einsum("ij,ij->i", x, x)
        whole = np.linalg.norm(self.model.qr_inputs, 2) ** 2
        bounds = [
            (row_weight or cost.row_weight(size)) * min(np.partition(lengths, -size)[-size:].sum(), whole)
            for size in {batch_size, len(lengths) % batch_size} - {0}
        ]
        ridge = self.problem.penalty_matrix(self.model.scaling)
        penalty = 2 * np.linalg.norm(ridge, 2) ** 2 if len(ridge) else 0
        return max(float((cost.curvature or 1.0) * max(bounds) + penalty), TINY)

    @property
    def _steepest_at_optimum(self) -> float:
        assert self.optimum is not None
        return float(np.linalg.eigvalsh(self.surface.hessian(self.optimum.parameters))[-1])

    @cached_property
    def cornered(self) -> bool:
        """The cost is a V under mae, and under Huber's loss with a δ far below the size of the data."""
        problem = self.problem
        if not problem.cost.uses_delta or self.solution is None:
            return problem.cost.has_corner
        is_far = np.abs(self.design.examples.train.y).mean() > _CORNER_ERRORS * problem.delta
        return bool(is_far or np.linalg.eigvalsh(self.solution.hessian).min(initial=1) < _CORNER_CURVATURE)

    # Rates

    def stable_limit(
        self, optimizer: Optimizer, constants: Mapping[str, float], batch_size: int | None
    ) -> StableLimit | None:
        steepest = self.curvature.steepest
        is_bounded = self.convex and self.problem.cost.curvature is not None
        if not optimizer.stability or not is_bounded or steepest <= TINY:
            return None
        bound = stability(optimizer, constants)
        if self.curvature.exact and batch_size is None:
            return StableLimit(bound / steepest, sharp=True)
        if optimizer.keras.state:  # what it carries over can add up where the curvature varies
            return None
        return StableLimit(
            bound / (self._batch_curvature(batch_size) if batch_size else steepest), sharp=False
        )

    def suggested_rate(self, start: Floats, batch_size: int | None, row_weight: float | None) -> float | None:
        if self.solution is None:
            return None
        if self.curvature.steepest <= TINY:
            return 0.1  # no parameter changes the cost
        rate = _WATCHABLE / self.curvature.steepest
        if batch_size is not None:
            rate = min(rate, 1 / self._batch_curvature(batch_size, row_weight))
        if not self.model.output.classifies or self.optimum is None:
            return rate
        # Where the classes hardly overlap, the cost is far flatter near its bottom than the bound says.
        steps = _FLAT_BOTTOM_BATCHES if batch_size else _FLAT_BOTTOM_STEPS
        needed = _E_FOLDS / self.curvature.flattest_at_optimum / steps
        if needed <= rate:
            return rate
        calm = _BOLDEST_IN_BATCHES * rate if batch_size else np.inf
        return max(rate, min(needed, 0.5 / self._steepest_at_optimum, calm))

    def corner_factor(self, start: Floats) -> float:
        """In a V the gradient does not shrink with the error, so the rate must bring the errors' size."""
        if not self.cornered:
            return 1.0
        rows = self.surface.sample(_CORNER_ROWS)
        errors = float(np.abs(rows.outputs(start) - rows.y).mean()) or 1.0
        return _CORNER_STEP * errors / (min(rows.delta, errors) if self.problem.cost.uses_delta else 1)

    def way_to_go(self, start: Floats) -> float | None:
        if self.convex and self.optimum is not None:
            return float(np.abs(self.optimum.parameters - start).max())
        return super().way_to_go(start)


class WaveReference(OneLayerReference):
    """The cost of sin(XW + b) has many valleys, of which a search has found the deepest."""

    def _equally_low(self, parameters: Floats, best: Floats) -> Floats | None:
        return self.valley_floor(parameters)

    def extent(self, direction: Floats) -> float | None:
        period = self.model.output.period
        pace = float(self.distance(direction))
        if period is None or not pace > 1e-150:
            return None
        # A picture shows a few valleys each way. Along the bias they merely repeat.
        turns_the_wave = self.model.swing(direction) > 1e-9 * pace
        return period * (1.3 if turns_the_wave else 0.5) / pace


class SoftmaxReference(OneLayerReference):
    """Each step of softmax costs as much as one for every class, so its first rate is bolder."""

    _SAFE = 1.45  # rate × curvature that is still below the limit when the rate is rounded
    _WORK = 1e8  # multiplications within which a default run should arrive, if a stable rate allows
    _BOLD_STEPS = 5_000  # a rate above the safe bound is worth it only if it arrives within these
    _PATIENT_STEPS = 300_000  # beyond these, a safe rate may not arrive before the steps are used up

    @property
    def worst_condition(self) -> float:
        """With no bottom to stop at, the steps are few, and the boundaries must get there within them."""
        return 100.0 if self.bottomless else super().worst_condition

    def valley_floor(self, parameters: Floats) -> Floats | None:
        return self.optimum_near(parameters)

    def way_to_go(self, start: Floats) -> float | None:
        return 0.3 if self.bottomless else super().way_to_go(start)

    def suggested_rate(self, start: Floats, batch_size: int | None, row_weight: float | None) -> float | None:
        curvature = self.curvature
        if batch_size is not None or curvature.steepest <= TINY:
            return super().suggested_rate(start, batch_size, row_weight)
        safe = self._SAFE / curvature.steepest
        if self.optimum is None:
            return safe  # with no bottom, the cost soon grows far flatter than its bound
        way = _E_FOLDS / curvature.flattest_at_optimum  # rate × steps, to arrive
        bold = 1 / self._steepest_at_optimum  # among many classes, the bottom allows far more than the bound
        if way / safe > self._PATIENT_STEPS:  # the classes are nearly separable
            return max(safe, min(way / _FLAT_BOTTOM_STEPS, bold / 2))
        work = self.model.size * max(self.design.rows, 10)
        steps = float(np.clip(self._WORK / work, 1_000, self._BOLD_STEPS))
        wanted = max(_WATCHABLE / curvature.steepest, way / steps)
        return min(wanted, max(safe, bold) if way / bold < self._BOLD_STEPS else safe)


def _orthonormal(columns: Floats) -> Floats:
    return np.asarray(np.linalg.qr(columns)[0]) if columns.size else columns


def one_layer_reference(problem: DenseProblem, model: Dense) -> OneLayerReference:
    if model.output.period:
        return WaveReference(problem, model)
    return (OneLayerReference if model.layers.is_one_unit else SoftmaxReference)(problem, model)
