"""The loss of one row, with its slope and curvature, as a function of the model's last sums z.

With one output, z has the shape (…, rows) and y has (rows,). Under softmax, z has (…, classes, rows) and y is
one-hot, (classes, rows). Any axes in front are those of runs side by side.
"""

from abc import ABC, abstractmethod
from functools import cache

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.catalog.costs import ABSOLUTE_ERROR, SQUARED_ERROR, Cost
from gdviz.core.catalog.outputs import Output
from gdviz.formulas.calculus import derivative
from gdviz.formulas.evaluation import NUMPY, Backend, Evaluator
from gdviz.formulas.functions import Array, softmax
from gdviz.formulas.tree import Formula, Name, parse, substitute, times


class Loss(ABC):
    """A row's loss. `delta` is the δ of Huber's loss, and the others ignore it."""

    convex = True  # in z
    squared = False  # it is (z − y)², so that the cost of a line is an exact bowl

    @abstractmethod
    def value(self, z: Array, y: Array, delta: Array, backend: Backend = NUMPY) -> Array:
        """Return the loss of each row."""

    @abstractmethod
    def slope(self, z: Floats, y: Floats, delta: float) -> Floats:
        """Return the derivative of each row's loss by z, in the shape of z."""

    @abstractmethod
    def hessian(self, z: Floats, y: Floats, delta: float, x: Floats) -> Floats:
        """Return the Hessian of the summed losses by W, where z = Wᵀx and x has the shape (inputs, rows)."""

    def targets(self, y: Floats, outputs: int) -> Floats:
        """Return the targets, or the numbers of the classes, in the form that this loss takes."""
        return y


class ElementwiseLoss(Loss):
    """The loss of a single output, written as a formula of z, y and delta."""

    def __init__(self, formula: Formula, *, convex: bool) -> None:
        self.formula = formula
        self.slope_formula = derivative(formula, "z")
        self.convex = convex
        self.squared = formula == parse(SQUARED_ERROR.replace("H", "z"))
        self._value = Evaluator(formula)
        self._slope = Evaluator(self.slope_formula)
        self._curvature = Evaluator(derivative(self.slope_formula, "z"))

    def value(self, z: Array, y: Array, delta: Array, backend: Backend = NUMPY) -> Array:
        return self._value({"z": z, "y": y, "delta": delta}, backend)

    def slope(self, z: Floats, y: Floats, delta: float) -> Floats:
        return np.asarray(self._slope({"z": z, "y": y, "delta": delta}))

    def curvature(self, z: Floats, y: Floats, delta: float) -> Floats:
        """Return the second derivative of each row's loss by z."""
        return np.broadcast_to(self._curvature({"z": z, "y": y, "delta": delta}), z.shape)

    def hessian(self, z: Floats, y: Floats, delta: float, x: Floats) -> Floats:
        return (x * self.curvature(z, y, delta)) @ x.T


class SoftmaxLoss(Loss):
    """The cross-entropy of softmax, which takes all of a row's outputs together."""

    def value(self, z: Array, y: Array, delta: Array, backend: Backend = NUMPY) -> Array:
        return backend.log_sum_exp(z) - backend.sum(y * z, -2)

    def slope(self, z: Floats, y: Floats, delta: float) -> Floats:
        return np.asarray(softmax(z) - y)

    def hessian(self, z: Floats, y: Floats, delta: float, x: Floats) -> Floats:
        """Each row with the probabilities p adds x·xᵀ ⊗ (diag(p) − p·pᵀ)."""
        classes, rows = z.shape
        products = (x[:, None] * softmax(z)).reshape(-1, rows)
        hessian = -products @ products.T
        for index in range(classes):
            hessian[index::classes, index::classes] += products[index::classes] @ x.T
        return np.asarray(hessian)

    def targets(self, y: Floats, outputs: int) -> Floats:
        return np.asarray(y == np.arange(outputs)[:, None], float)


@cache
def elementwise_loss(output: Output, cost: Cost) -> ElementwiseLoss:
    """Put the output's function into the cost's loss, unless the cost has a safer form in z."""
    formula = substitute(parse(cost.loss), {Name("H"): parse(output.hypothesis)})
    if cost.from_logit:
        formula = parse(cost.from_logit)
    keeps_convexity = bool(cost.from_logit) or output.is_identity
    is_convex = cost.curvature is not None or cost.loss == ABSOLUTE_ERROR
    return ElementwiseLoss(formula, convex=keeps_convexity and is_convex)


@cache
def loss_of(output: Output, cost: Cost) -> Loss:
    return SoftmaxLoss() if output.per_class else elementwise_loss(output, cost)


def written_slope(output: Output, cost: Cost) -> Formula:
    """Return the loss's derivative by z as a textbook has it, in H wherever that can stand."""
    hypothesis = parse(output.hypothesis)
    if cost.from_logit:
        return substitute(derivative(parse(cost.from_logit), "z"), {hypothesis: Name("H")})
    slope = parse(output.written_slope) if output.written_slope else derivative(hypothesis, "z")
    return times(derivative(parse(cost.loss), "H"), slope)
