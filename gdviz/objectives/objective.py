"""An objective is what descent lowers: a cost of named parameters, with what is known of it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Self, TypeVar

import numpy as np

from gdviz.core.arrays import Floats, Ints
from gdviz.core.caching import shared
from gdviz.core.data.dataset import Dataset
from gdviz.core.settings.spec import RunSpec
from gdviz.core.text import short
from gdviz.core.typed.formula import read_formula
from gdviz.formulas.evaluation import NUMPY, Backend, evaluate
from gdviz.formulas.functions import Array
from gdviz.formulas.tree import Formula
from gdviz.objectives.cost import Batch, CompiledCost, NumpyCost
from gdviz.objectives.curves.problem import CurveProblem, curve_problem
from gdviz.objectives.models.dense import Dense
from gdviz.objectives.models.formula import Hypothesis, Variables
from gdviz.objectives.models.model import Coordinates, Model
from gdviz.objectives.newton import Smooth, central_differences, hessian_by_differences
from gdviz.objectives.problem import DenseProblem, Problem, dense_problem
from gdviz.objectives.reference.curve import CurveReference
from gdviz.objectives.reference.function import FunctionReference
from gdviz.objectives.reference.network import NetworkReference
from gdviz.objectives.reference.one_layer import one_layer_reference
from gdviz.objectives.reference.reference import FittedReference, Reference
from gdviz.objectives.reference.solving import is_solvable

# It takes (backend, arrays, parameters, batch), with parameters of the shape (size,) or (size, runs). The
# engine compiles it once for all objectives whose functions are equal, so it must hold no data.
CostFunction = Callable[[Backend, Sequence[Array], Array, Batch | None], Array]

_Fitted = TypeVar("_Fitted", bound="FittedObjective")

_LARGEST_COST = 1e250  # at a start; above it, the first steps overflow
_LEAST_WORK_ROWS = 10  # a step on fewer rows is no quicker
_HEAVY_WORK = 5e7  # multiplications of one cost, at which a thousand steps take over ten seconds
_SKETCH_WORK = 500_000  # multiplications of one cost that is drawn
_LEAST_SKETCH_ROWS = 50  # with fewer, a picture of the cost would show the sample and not the data
_FINGERPRINT_ROWS = 48
_WORK_AN_OPERATION = 4  # multiplications that take as long as one operation of a formula, forward and back


class Objective:
    """A cost function alone is enough. Parameters are in descent's coordinates, along the last axis."""

    model: Model | None = None  # the coordinates again, if they predict a target from data
    rows = 0  # of training data
    is_wide = False  # as `limits` defines it

    def __init__(self, coordinates: Coordinates, cost_function: CostFunction) -> None:
        self.coordinates = coordinates
        self.cost_function = cost_function
        self.size = coordinates.size
        self.scale = coordinates.scale

    @property
    def names(self) -> Sequence[str]:
        return self.coordinates.names

    @cached_property
    def reference(self) -> Reference:
        return Reference(self, self.coordinates)

    def start(self, spec: RunSpec) -> Floats:
        start = self.coordinates.start(spec)
        if not (abs(self.sketch().cost(start)) < _LARGEST_COST and self.coordinates.is_defined_at(start)):
            raise self.coordinates.bad_start(start)
        return start

    def rescaled(self, scale: str) -> "Objective":
        return self

    def changed(
        self, spec: RunSpec, without: Sequence[str] = (), most_rows: int | None = None
    ) -> "Objective":
        """Return the unscaled objective of other settings, without some columns, on at most so many rows."""
        return self

    # The cost

    def arrays(self, *, batched: bool) -> Sequence[Floats]:
        """Return the data that `cost_function` is given."""
        return ()

    def batch_arrays(self) -> Sequence[Floats]:
        """Return that data for a loop which never takes the cost on all rows."""
        return self.arrays(batched=True)

    @property
    def work(self) -> int:
        """One cost takes about this many multiplications."""
        return self.size * max(self.rows, _LEAST_WORK_ROWS)

    @property
    def is_heavy(self) -> bool:
        """Steps on all rows would take too long, and there is no exact optimum that only they can reach."""
        return isinstance(self.reference, NetworkReference) and self.work > _HEAVY_WORK

    @np.errstate(all="ignore")
    def cost(self, parameters: Floats) -> Floats:
        columns = parameters.reshape(-1, self.size).T
        costs = self.cost_function(NUMPY, self.arrays(batched=False), columns, None)
        return np.asarray(costs).reshape(parameters.shape[:-1])

    def gradient(self, parameters: Floats) -> Floats:
        return central_differences(self.cost, parameters, 1e-6 * np.maximum(np.abs(parameters), 1))

    def hessian(self, parameters: Floats) -> Floats:
        return hessian_by_differences(self.gradient, parameters)

    def batch_gradient(self, parameters: Floats, rows: Ints, weight: float) -> Floats:
        """Return the gradient on these training rows, with that weight for each."""
        return self.gradient(parameters)

    def sketch(self, most_rows: int = 1_000) -> Smooth:
        """Return the objective itself, or an estimate of it that is quick enough to draw."""
        return self

    def cost_on(self, part: str, parameters: Floats, most_rows: int | None = None) -> Floats | None:
        """Return the cost on one of `Examples.parts`, without any penalty, or None if it has no rows."""
        return None

    def fingerprints(self, parameters: Floats) -> Floats:
        """Return numbers for each point that are alike for points which mean the same."""
        return parameters

    def cost_text(self, cost: float, digits: int = 4) -> str:
        return "0" if 0 <= cost <= self.reference.negligible_cost else short(cost, digits)


class FittedObjective(Objective, ABC):
    """A model, a loss and a penalty on the training rows, under one scaling."""

    model: Model
    reference: FittedReference

    def __init__(self, problem: Problem, scale: str) -> None:
        self.problem = problem
        self.model = problem.model(scale)
        super().__init__(self.model, CompiledCost(self.model.forward, problem.loss))
        self.reference = self._reference()
        self.rows = len(problem.examples.train.y)
        self._sketches: dict[int, NumpyCost] = {}
        self._part_costs: dict[str, NumpyCost] = {}

    @abstractmethod
    def _reference(self) -> FittedReference:
        """Choose the reference that suits the problem."""

    def rescaled(self, scale: str) -> Self:
        return _fitted(type(self), self.problem, scale)

    def changed(self, spec: RunSpec, without: Sequence[str] = (), most_rows: int | None = None) -> Objective:
        """A quadratic cost keeps all its rows, since its steps take no longer for them."""
        data = self.problem.examples.data
        data = data.without(without) if without else data
        whole = fitted_objective(data, spec)
        return (
            whole
            if most_rows is None or whole.problem.is_bowl
            else fitted_objective(data.sample(most_rows), spec)
        )

    @property
    def training_cost(self) -> NumpyCost:
        """A quadratic cost uses the R of a QR decomposition, whose few rows give the same value as all."""
        return self.reference.surface

    @cached_property
    def row_by_row(self) -> NumpyCost:
        """This is the same cost on the training rows themselves."""
        if not self.problem.is_bowl:
            return self.training_cost
        rows = self.problem.cost_on(self.model, self.problem.examples.train)
        return replace(rows, penalty=self.training_cost.penalty)

    def arrays(self, *, batched: bool) -> Sequence[Floats]:
        to_draw_from = self.row_by_row if batched else None
        return self.training_cost.arrays(pads=not self.problem.is_bowl, to_draw_from=to_draw_from)

    def batch_arrays(self) -> Sequence[Floats]:
        return self.training_cost.sample(1).arrays(pads=False, to_draw_from=self.row_by_row)

    @property
    def work(self) -> int:
        return self.size * self.training_cost.rows if self.problem.is_bowl else super().work

    def cost(self, parameters: Floats) -> Floats:
        return self.training_cost.cost(parameters)

    def gradient(self, parameters: Floats) -> Floats:
        return self.training_cost.gradient(parameters)

    def hessian(self, parameters: Floats) -> Floats:
        return self.training_cost.hessian(parameters)

    def batch_gradient(self, parameters: Floats, rows: Ints, weight: float) -> Floats:
        return self.row_by_row.on(rows, weight).gradient(parameters)

    def _rows_to_draw(self, most_rows: int) -> int:
        return min(most_rows, max(_LEAST_SKETCH_ROWS, _SKETCH_WORK // self.size))

    def sketch(self, most_rows: int = 1_000) -> Smooth:
        most_rows = self._rows_to_draw(most_rows)
        if self.training_cost.rows <= most_rows:
            return self
        if most_rows not in self._sketches:
            self._sketches[most_rows] = self.training_cost.sample(most_rows)
        return self._sketches[most_rows]

    def cost_on(self, part: str, parameters: Floats, most_rows: int | None = None) -> Floats | None:
        rows = self.problem.examples.parts.get(part)
        if rows is None:
            return None
        if part not in self._part_costs:
            self._part_costs[part] = self.problem.quick_cost_on(self.model, rows)
        cost = self._part_costs[part]
        return (cost if most_rows is None else cost.sample(self._rows_to_draw(most_rows))).cost(parameters)

    @np.errstate(all="ignore")
    def fingerprints(self, parameters: Floats) -> Floats:
        """These are the predictions for a few of the rows."""
        z = self.row_by_row.sample(_FINGERPRINT_ROWS).outputs(parameters)
        return self.model.output.predict(z).reshape(*parameters.shape[:-1], -1)


class DenseObjective(FittedObjective):
    """Its model is a line, a classifier or a network."""

    model: Dense
    problem: DenseProblem

    def __init__(self, problem: DenseProblem, scale: str) -> None:
        super().__init__(problem, scale)
        self.is_wide = problem.layers.is_wide

    def _reference(self) -> FittedReference:
        if is_solvable(self.problem):
            return one_layer_reference(self.problem, self.model)
        return NetworkReference(self.problem, self.model)


class CurveObjective(FittedObjective):
    """Its model is a typed hypothesis."""

    model: Hypothesis
    problem: CurveProblem
    reference: CurveReference

    def _reference(self) -> CurveReference:
        return CurveReference(self.problem, self.model)


@shared
def _fitted(kind: type[_Fitted], problem: Problem, scale: str) -> _Fitted:
    return kind(problem, scale)


def fitted_objective(data: Dataset, spec: RunSpec) -> FittedObjective:
    """Put the parts together, unscaled. A plan chooses the scaling."""
    if spec.hypothesis is not None:
        return _fitted(CurveObjective, curve_problem(data, spec), "none")
    return _fitted(DenseObjective, dense_problem(data, spec), "none")


@dataclass(frozen=True)
class FunctionCost:
    formula: Formula
    names: tuple[str, ...]

    def __call__(
        self, backend: Backend, arrays: Sequence[Array], parameters: Array, batch: Batch | None
    ) -> Array:
        return evaluate(
            self.formula, dict(zip(self.names, backend.unstack(parameters), strict=True)), backend
        )


class FunctionObjective(Objective):
    """A typed function alone is the cost."""

    coordinates: Variables
    reference: FunctionReference

    def __init__(self, variables: Variables) -> None:
        super().__init__(variables, FunctionCost(variables.typed.computable, tuple(variables.names)))
        self.reference = FunctionReference(self, variables)

    def changed(self, spec: RunSpec, without: Sequence[str] = (), most_rows: int | None = None) -> Objective:
        return objective_for(None, spec)

    @property
    def work(self) -> int:
        return _WORK_AN_OPERATION * len(self.coordinates.evaluator.steps)

    def gradient(self, parameters: Floats) -> Floats:
        return self.coordinates.gradient(parameters)

    def hessian(self, parameters: Floats) -> Floats:
        return np.asarray(self.reference.derivatives(parameters[None])[1][0])


@lru_cache(maxsize=16)  # each holds a formula and a few points
def function_objective(text: str) -> FunctionObjective:
    return FunctionObjective(Variables(read_formula(text)))


def objective_for(data: Dataset | None, spec: RunSpec) -> Objective:
    """Return the unscaled objective of these settings. A function needs no data."""
    if spec.function is not None:
        return function_objective(spec.function)
    assert data is not None
    return fitted_objective(data, spec)
