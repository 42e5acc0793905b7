"""The settings of hidden layers: how many units they have, their activation, and how their weights start."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gdviz.core import limits
from gdviz.core.i18n import N_
from gdviz.core.options import POSITIVE_COUNT, Values
from gdviz.formulas.calculus import derivative
from gdviz.formulas.evaluation import Evaluator
from gdviz.formulas.parsing import parse
from gdviz.formulas.tree import Formula


@dataclass(frozen=True)
class Activation:
    label: str
    text: str  # a formula of z
    bounds: tuple[float, float]  # of its values

    @cached_property
    def formula(self) -> Formula:
        return parse(self.text)

    @cached_property
    def value(self) -> Evaluator:
        return Evaluator(self.formula)

    @cached_property
    def slope(self) -> Evaluator:
        return Evaluator(derivative(self.formula, "z"))


ACTIVATIONS = {
    "tanh": Activation(N_("tanh"), "tanh(z)", (-1.0, 1.0)),
    "sigmoid": Activation(N_("sigmoid"), "sigmoid(z)", (0.0, 1.0)),
    "relu": Activation(N_("ReLU"), "relu(z)", (0.0, np.inf)),
}
INITS = {"glorot": N_("Glorot"), "normal": N_("Standard normal"), "zeros": N_("Zeros")}


def _read_widths(value: Any) -> tuple[int, ...] | None:
    if isinstance(value, str):
        value = re.findall(r"[^\s,;]+", value.strip(" []()"))
    cells = np.ravel(np.array(value, dtype=object)).tolist()
    if cells in ([], [0], ["0"]):
        return None
    limits.HIDDEN_LAYERS.check(len(cells))
    widths = tuple(map(POSITIVE_COUNT.read, cells))
    limits.UNITS.check(max(widths))
    return widths


WIDTHS = Values(_read_widths, N_("the number of units in each layer, such as 8, 8"))
