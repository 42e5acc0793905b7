"""Each choice of `--model` is a function that turns the last sums z = XW + b into the hypothesis H."""

import math
from dataclasses import dataclass

import numpy as np

from gdviz.core import limits
from gdviz.core.arrays import Floats
from gdviz.core.catalog.costs import COSTS, SQUARED_ERROR
from gdviz.core.i18n import N_
from gdviz.formulas.evaluation import evaluate
from gdviz.formulas.functions import softmax
from gdviz.formulas.layout import as_text
from gdviz.formulas.printing import latex
from gdviz.formulas.tree import parse


@dataclass(frozen=True)
class Output:
    """The function at the end of a model, and what it predicts."""

    label: str
    hypothesis: str  # a formula of z
    refusal: str = N_("This model does not go with this cost. Leave the cost on auto.")
    most_classes: int = 0  # that a classifier tells apart
    usual_cost: str = "mse"
    written_slope: str = ""  # dH/dz as a formula of H, where textbooks have one
    period: float | None = None  # in z, of a hypothesis that repeats

    @property
    def classifies(self) -> bool:
        return self.most_classes > 0

    @property
    def per_class(self) -> bool:
        """The model has an output for each class."""
        return self.most_classes > 2

    @property
    def is_identity(self) -> bool:
        return self.hypothesis == "z"

    def units(self, classes: int) -> int:
        """Return the number of units in the last layer."""
        return 1

    def predict(self, z: Floats) -> Floats:
        """Return H for the sums z."""
        return np.asarray(evaluate(parse(self.hypothesis), {"z": z}))

    def applied_to(self, z: str) -> str:
        """Write the function of this text, as in σ(2x + 1)."""
        if self.is_identity:
            return z
        shape = as_text(latex(parse(self.hypothesis), {"z": "§"}))
        return shape.replace("(§)", "§").replace("§", f"({z})")


class Softmax(Output):
    """It has a unit for each class, and their sums lie along the last axis but one."""

    def units(self, classes: int) -> int:
        return classes

    def predict(self, z: Floats) -> Floats:
        return np.asarray(softmax(z))

    def applied_to(self, z: str) -> str:
        return f"softmax({z})"


OUTPUTS: dict[str, Output] = {
    "linear": Output(
        N_("Linear"),
        "z",
        N_("This cost needs probabilities, and a line gives any number. Use logistic or softmax with it."),
    ),
    "logistic": Output(
        N_("Logistic"),
        "sigmoid(z)",
        N_("The logistic model takes log-loss, or a squared cost (mse, half-mse or sse)."),
        most_classes=2,
        usual_cost="log-loss",
        written_slope="H * (1 - H)",
    ),
    "softmax": Softmax(
        N_("Softmax"),
        "exp(z) / total",  # of exp(z) over all the classes
        N_(
            "The softmax model needs cross-entropy: under any other cost it has flat places "
            "where descent stalls."
        ),
        most_classes=limits.CATEGORIES,
        usual_cost="cross-entropy",
    ),
    "wave": Output(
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
    """List the model's costs, the default first. A model that no cost names takes the squared ones."""
    named = [name for name, cost in COSTS.items() if model in cost.models]
    names = named or [name for name, cost in COSTS.items() if cost.loss == SQUARED_ERROR]
    return sorted(names, key=lambda name: name != OUTPUTS[model].usual_cost)
