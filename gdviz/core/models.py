"""Models: the hypothesis H as a function of z = XW + b."""

import math
from dataclasses import dataclass
from functools import cache, cached_property

from gdviz.core import limits
from gdviz.core.costs import ABSOLUTE_ERROR, COSTS, SQUARED_ERROR, Cost
from gdviz.core.i18n import N_
from gdviz.formulas.calculus import derivative
from gdviz.formulas.evaluation import Evaluator
from gdviz.formulas.parsing import parse
from gdviz.formulas.tree import Formula, Name, substitute, times


@dataclass(frozen=True)
class Model:
    label: str
    hypothesis: str  # a formula of z
    refusal: str = N_("This model does not go with this cost. Leave the cost on auto.")
    most_classes: int = 0  # that a classifier tells apart
    period: float | None = None  # in z, of a hypothesis that repeats

    @property
    def classifies(self) -> bool:
        return self.most_classes > 0

    @property
    def per_class(self) -> bool:
        """It has an output for each class."""
        return self.most_classes > 2

    @property
    def is_identity(self) -> bool:
        return self.hypothesis == "z"

    @cached_property
    def predict(self) -> Evaluator:
        return Evaluator(parse(self.hypothesis))


MODELS = {
    "linear": Model(
        N_("Linear"),
        "z",
        N_("This cost needs probabilities, and a line gives any number. Use logistic or softmax with it."),
    ),
    "logistic": Model(
        N_("Logistic"),
        "sigmoid(z)",
        N_(
            "The logistic model needs log-loss: under any other cost its sigmoid leaves flat places "
            "where descent stalls."
        ),
        most_classes=2,
    ),
    "softmax": Model(
        N_("Softmax"),
        "exp(z) / total",  # of exp(z) over all the classes
        N_(
            "The softmax model needs cross-entropy: under any other cost it has flat places "
            "where descent stalls."
        ),
        most_classes=limits.CATEGORIES,
    ),
    "wave": Model(
        N_("Wave"),
        "sin(z)",
        N_(
            "The wave model needs a squared cost (mse, half-mse or sse): it gives no probabilities, "
            "and the bottoms of its valleys must be smooth to be told apart."
        ),
        period=math.tau,
    ),
}


def costs_for(model: str) -> list[str]:
    """The default first. A model that no cost names takes the squared ones."""
    named = [name for name, cost in COSTS.items() if model in cost.models]
    return named or [name for name, cost in COSTS.items() if cost.loss == SQUARED_ERROR]


class Loss:
    """One row's loss as a formula of z, y and delta, with its first two derivatives by z."""

    def __init__(self, formula: Formula, *, convex: bool) -> None:
        self.formula = formula
        self.slope_formula = derivative(formula, "z")
        self.value = Evaluator(formula)
        self.slope = Evaluator(self.slope_formula)
        self.curvature = Evaluator(derivative(self.slope_formula, "z"))
        self.convex = convex
        self.squared = formula == parse(SQUARED_ERROR.replace("H", "z"))


@cache
def loss_of(model: Model, cost: Cost) -> Loss:
    hypothesis = parse(model.hypothesis)
    formula = (
        parse(cost.from_logit) if cost.from_logit else substitute(parse(cost.loss), {Name("H"): hypothesis})
    )
    convex_in_z = bool(cost.from_logit) or model.is_identity
    return Loss(formula, convex=convex_in_z and (cost.curvature is not None or cost.loss == ABSOLUTE_ERROR))


def written_slope(model: Model, cost: Cost) -> Formula:
    """The loss's derivative by z as a textbook has it, in H wherever that can stand."""
    hypothesis = parse(model.hypothesis)
    if cost.from_logit:
        return substitute(derivative(parse(cost.from_logit), "z"), {hypothesis: Name("H")})
    return times(derivative(parse(cost.loss), "H"), derivative(hypothesis, "z"))
