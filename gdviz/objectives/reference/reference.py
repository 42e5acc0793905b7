"""The reference of a cost of which nothing is known, and the terms in which the others answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.catalog.losses import loss_of
from gdviz.core.catalog.optimizers import Optimizer
from gdviz.core.catalog.outputs import OUTPUTS
from gdviz.core.i18n import N_
from gdviz.core.trace import Trace
from gdviz.objectives.cost import NumpyCost
from gdviz.objectives.models.model import Coordinates, Model
from gdviz.objectives.newton import Smooth, local_minimum
from gdviz.objectives.problem import Problem
from gdviz.objectives.reference.curvature import Curvature, StableLimit
from gdviz.objectives.reference.kernel_baseline import KernelBaseline

_Problem = TypeVar("_Problem", bound=Problem)
_Model = TypeVar("_Model", bound=Model)

METHODS = {
    "formula": N_("the least-squares formula"),
    "newton": N_("Newton's method"),
    "search": N_("a search from many starts"),
}
TINY = 1e-300  # a curvature at which the cost does not depend on the parameters at all


@dataclass(frozen=True, eq=False)
class Optimum:
    """The best parameters, by a method that owes nothing to descent. Runs are only judged against it."""

    parameters: Floats
    method: str  # of METHODS
    idle: Floats  # (size, directions) in which the parameters can move without changing the cost


@dataclass(frozen=True)
class Tolerance:
    """How near to a bottom is near enough. A parameter's unit is the size at which it starts to matter."""

    relative: float  # |error| ≤ this · |parameter|...
    near_zero: float  # ...but where |parameter| < this · unit...
    absolute: float  # ...|error| ≤ this · unit
    of_predictions: float  # and their root mean square error ≤ this · the target's spread


CONVERGED = Tolerance(relative=1e-4, near_zero=1e-3, absolute=1e-4, of_predictions=1e-3)
SEVEN_DIGITS = Tolerance(relative=5e-8, near_zero=1e-13, absolute=1e-9, of_predictions=5e-6)


class Reference:
    """A subclass answers what it knows. Parameters are in the coordinates that descent runs in."""

    auto_scales: Sequence[str] = ("none",)  # those that auto may choose, the plainest first
    convex = False

    def __init__(self, surface: Smooth, coordinates: Coordinates) -> None:
        self.surface = surface
        self.coordinates = coordinates

    @property
    def negligible_cost(self) -> float:
        """A cost from 0 to this is only rounding."""
        return 0.0

    # Bottoms

    @property
    def optimum(self) -> Optimum | None:
        return None

    @property
    def far_downhill(self) -> Floats | None:
        """Where the cost is known to fall for ever, this is a point at which little is left to gain."""
        return None

    @property
    def bottomless(self) -> bool:
        return self.far_downhill is not None

    def optimum_near(self, parameters: Floats) -> Floats | None:
        """Return the optimum. Where many parameters are equally good, return those nearest to these."""
        if self.optimum is None:
            return None
        idle = self.optimum.idle
        return self.optimum.parameters + (parameters - self.optimum.parameters) @ idle @ idle.T

    def valley_floor(self, parameters: Floats) -> Floats | None:
        """Return the bottom of the valley that these parameters are in, if it has one."""
        return local_minimum(self.surface, parameters)

    def falls_for_ever(self, trace: Trace) -> bool:
        """Tell whether the run is on its way down a slope that has no bottom."""
        return False

    def usual_cost(self, start: Floats) -> float:
        """Return the size of cost beside which a run from this start can be said to have blown up."""
        costs = np.abs(self.surface.cost(np.array([start, np.zeros_like(start)])))
        return float(costs[np.isfinite(costs)].max(initial=0))

    # Distances

    @cached_property
    def units(self) -> Floats:
        """This is the size at which each parameter starts to matter."""
        return np.ones(self.coordinates.size)

    def distance(self, change: Floats) -> Floats:
        """Measure each change of the parameters, along the last axis, by what it changes."""
        return np.asarray(np.linalg.norm(change, axis=-1))

    def misses(self, parameters: Floats, bottom: Floats, tolerance: Tolerance = CONVERGED) -> Floats:
        """Return each parameter's distance from the bottom, over the distance that is near enough."""
        to_data = self.coordinates.to_data
        return relative_misses(to_data(parameters - bottom), to_data(bottom), self.units, tolerance)

    def extent(self, direction: Floats) -> float | None:
        """Return how far a picture must reach each way to show the valleys, where they repeat."""
        return None

    # Rates

    @property
    def curvature(self) -> Curvature | None:
        return None

    @property
    def worst_condition(self) -> float:
        """Auto leaves a scaling as it is up to this condition number."""
        return 5_000.0

    @property
    def cornered(self) -> bool:
        """The bottom is a V, in which a constant rate cannot settle."""
        return False

    def stable_limit(
        self, optimizer: Optimizer, constants: Mapping[str, float], batch_size: int | None
    ) -> StableLimit | None:
        return None

    def suggested_rate(self, start: Floats, batch_size: int | None, row_weight: float | None) -> float | None:
        """Return a good rate for plain descent, if that needs no trial. `row_weight` is that in a batch."""
        return None

    def has_corner_below(self, start: Floats) -> bool:
        """Tell whether the bottom that a run from this start makes for is a V."""
        return self.cornered

    def corner_factor(self, start: Floats) -> float:
        """Return how many times the first rate plain descent needs, where the bottom is a V."""
        return 1.0

    def trial_rates(self, start: Floats) -> Sequence[float]:
        """Return the rates worth a trial, where fewer will do than one for each power of ten."""
        return ()

    def way_to_go(self, start: Floats) -> float | None:
        """Estimate how far the parameters have to move, which sets an adaptive optimizer's rate."""
        return None if self.curvature is None else float(self.curvature.steepest**-0.5)


class FittedReference(Reference, Generic[_Problem, _Model]):
    """The reference of a model that is fitted to data."""

    def __init__(self, problem: _Problem, model: _Model) -> None:
        self.problem = problem
        self.coordinates = self.model = model

    @cached_property
    def surface(self) -> NumpyCost:  # type: ignore[override]
        """It takes a pass over the rows, which auto can spare for the scalings that it only looks at."""
        return self.problem.training_cost(self.model)

    @cached_property
    def negligible_cost(self) -> float:
        return self.problem.negligible_cost(self.model)

    @cached_property
    def guessing_cost(self) -> float:
        """This is the cost of the best answer that ignores the features."""
        problem = self.problem
        y = problem.examples.train.y
        if problem.output.classifies and problem.loss.convex:  # log-loss or cross-entropy
            shares = np.unique(y, return_counts=True)[1] / len(y)
            return float(-shares @ np.log(shares)) or float(np.log(2))
        errors = y - y.mean() if np.ptp(y) else np.full(len(y), self.model.spread)
        losses = loss_of(OUTPUTS["linear"], problem.cost).value(errors, 0.0, problem.delta)
        return float(problem.cost.row_weight(len(y)) * losses.sum())

    @property
    def cost_scale(self) -> float:
        """A change of the cost is large or small beside this."""
        return self.guessing_cost

    @cached_property
    def baseline(self) -> KernelBaseline:
        cost = self.problem.cost
        forgives_outliers = cost.has_corner or cost.uses_delta
        share = self.cost_scale / self.guessing_cost
        return KernelBaseline(self.problem.examples, squared=not forgives_outliers, share=share)

    @property
    def cornered(self) -> bool:
        return self.problem.cost.has_corner


def relative_misses(errors: Floats, bottom: Floats, units: Floats, tolerance: Tolerance) -> Floats:
    is_near_zero = np.abs(bottom) < tolerance.near_zero * units
    allowed = np.where(is_near_zero, tolerance.absolute * units, tolerance.relative * np.abs(bottom))
    return np.abs(errors) / allowed


def with_predictions(missed: Floats, predictions_missed: Floats) -> Floats:
    """Raise the parameters' misses until the worst is as large as that of the predictions.

    Four right digits of a bias near 1e8 say nothing about the fit, so the predictions must agree too.
    """
    beyond = predictions_missed / np.maximum(missed.max(-1), TINY)
    return missed * np.maximum(1, beyond)[..., None]
