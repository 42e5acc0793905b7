"""The end of every model's graph: from its z, through its prediction, to the loss."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from gdviz.core.arrays import Floats, Ints
from gdviz.core.catalog.costs import Cost
from gdviz.core.catalog.losses import SoftmaxLoss
from gdviz.explain.graph.expression import function_symbol, operation, written
from gdviz.explain.graph.nodes import TARGET, Builder, Node
from gdviz.formulas.functions import sigmoid
from gdviz.formulas.tree import Formula, Name, Number, over, parse, substitute
from gdviz.objectives.objective import FittedObjective
from gdviz.objectives.problem import Problem

ERROR = parse("H - y")
# Past this loss, the true class's probability is too small for a float. Its node is then left out.
_SUREST = 600
_LABEL_LETTERS = 9  # of a class's name, that fit in a node


@dataclass(frozen=True, eq=False)
class RowLoss(ABC):
    """The loss of one row or of a block. Where a symbol depends on y, it is that of the first row."""

    problem: Problem
    y: Floats  # (…, 1)
    name: str  # of the last node

    def value(self, z: Floats) -> Floats:
        """Return the loss for the model's outputs z, from the shape (…, outputs) to (…, 1)."""
        return np.asarray(self.problem.loss.value(z, self.y, self.problem.delta) / self.problem.cost.divisor)

    @abstractmethod
    def add_to(self, builder: Builder, *outputs: Node) -> Node:
        """Add the nodes from the model's outputs to the loss, and return that of the prediction."""

    def _target(self, builder: Builder) -> Node:
        return builder.datum("y", self.y.T[0], self.problem.examples.data.target.name, TARGET)

    def _prediction(self, z: Node) -> Node:
        formula = parse(self.problem.output.hypothesis)
        return operation("H", function_symbol(formula), formula, {"z": z})


@cache
def _of_error(cost: Cost) -> tuple[Formula, str]:
    """Return the loss as a formula of the error e, and its symbol."""
    formula = over(substitute(parse(cost.loss), {ERROR: Name("e")}), Number(float(cost.divisor)))
    return formula, written(formula).replace("abs(e)", "|e|").replace(",delta", "")


class ErrorLoss(RowLoss):
    """The loss is a function of the error, H − y."""

    def add_to(self, builder: Builder, *outputs: Node) -> Node:
        [z] = outputs
        prediction = z if self.problem.output.is_identity else builder.add(self._prediction(z))
        error = operation("e", "−", ERROR, {"H": prediction, "y": self._target(builder)})
        error = builder.add(replace(error, meaning="H(x)−y"))
        formula, symbol = _of_error(self.problem.cost)
        builder.add(operation(self.name, symbol, formula, {"e": error, "delta": self.problem.delta}))
        return prediction


class LogLoss(RowLoss):
    """Its numbers come from z, since 1 − H would lose every digit where H is nearly 1."""

    def add_to(self, builder: Builder, *outputs: Node) -> Node:
        [z] = outputs
        sign = 2 * self.y - 1
        loss = np.logaddexp(0, -sign * z.values)
        prediction = self._prediction(z)
        if loss.max() < _SUREST:
            source = builder.add(prediction)
            slope = -sign / sigmoid(sign * z.values)
            symbol = "−log H" if self.y.flat[0] else "−log(1−H)"
            rule = symbol.replace(" H", "(H)").replace("H", "{}")
        else:
            source = z
            slope = sigmoid(z.values) - self.y
            symbol = "−log σ(z)" if self.y.flat[0] else "−log(1−σ(z))"
            rule = symbol.replace("z", "{}")
        slopes = {source.name: slope[..., None], self._target(builder).name: -z.values[..., None]}
        builder.add(Node(self.name, symbol, "operation", loss, slopes, rule=rule, operands=(source.value,)))
        return prediction


class CrossEntropy(RowLoss):
    """Of the softmax's probabilities, the loss takes only that of the row's own class."""

    def _margins(self, z: Floats) -> Floats:
        """Return z less that of the row's own class, which keeps the digits of a tiny loss."""
        return z - np.take_along_axis(z, self.y.astype(int), -1)

    def value(self, z: Floats) -> Floats:
        return np.asarray(np.logaddexp.reduce(self._margins(z), -1, keepdims=True))

    def add_to(self, builder: Builder, *outputs: Node) -> Node:
        classes = np.concatenate([node.units for node in outputs])
        z = np.concatenate([node.values for node in outputs], -1)[..., classes.argsort()]
        loss = self.value(z)
        is_own = self.y == np.arange(len(classes))
        errors = np.where(is_own, np.expm1(-loss), np.exp(self._margins(z) - loss))
        slopes = {node.name: errors[..., None, node.units] for node in outputs}
        label = (self.problem.examples.class_names or [])[int(self.y.flat[0])]
        chance = np.exp(-loss)
        chance_slopes = {source: -chance[..., None] * slope for source, slope in slopes.items()}
        prediction = Node("p", "softmax", "operation", chance, chance_slopes, meaning=f"P({label})")
        if loss.max() < _SUREST:
            symbol = f"−log P({label[:_LABEL_LETTERS]})"
            logarithm = operation(self.name, symbol, parse("-log(p)"), {"p": builder.add(prediction)})
            builder.add(replace(logarithm, values=loss))
        else:
            builder.add(Node(self.name, "−log softmax", "operation", loss, slopes))
        return prediction


def row_loss(objective: FittedObjective, rows: int | Ints, name: str) -> RowLoss:
    """Return the loss of one training row, or of a block of them."""
    problem = objective.problem
    y = problem.examples.train.y[rows, None]
    if isinstance(problem.loss, SoftmaxLoss):
        return CrossEntropy(problem, y, name)
    return LogLoss(problem, y, name) if problem.cost.from_logit else ErrorLoss(problem, y, name)
