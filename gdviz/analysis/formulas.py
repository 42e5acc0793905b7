"""A run's hypothesis, cost and rule as formulas, before any numbers are filled in."""

import re
from collections.abc import Mapping

from gdviz.analysis.design import Design
from gdviz.core.costs import COSTS
from gdviz.core.models import MODELS
from gdviz.core.optimizers import OPTIMIZERS
from gdviz.core.spec import RunSpec

COST = r"\mathrm{cost}"


def symbol(design: Design, parameter: int) -> str:
    if parameter == len(design.terms):
        return "b"
    return "W" if len(design.terms) == 1 else f"W_{{{parameter + 1}}}"


def derivative(name: str) -> str:
    return rf"\frac{{\partial {COST}}}{{\partial {name}}}"


def hypothesis(spec: RunSpec, features: int) -> str:
    """With a few features, one variable a weight and then the matrix form."""
    if features == 1:
        powers = [f"W_{{{power}}}x^{{{power}}}" for power in range(2, spec.degree + 1)]
        terms = ["W_1x", *(powers if len(powers) < 3 else [r"\cdots", powers[-1]])] if powers else ["Wx"]
        sums = [" + ".join(terms)]
    elif features <= 3 and spec.degree == 1:
        sums = [" + ".join(f"W_{place}x_{place}" for place in range(1, features + 1)), "XW"]
    else:
        sums = ["XW"]
    function = MODELS[spec.model].function
    shape = rf"\mathrm{{{function}}}(%s)".replace(r"\mathrm{σ}", r"\sigma") if function else "%s"
    sides = [shape % (total + " + b" * spec.bias) for total in sums]
    return " = ".join(["H(x)" if features == 1 else "H(X)", *sides])


def cost_formula(spec: RunSpec) -> str:
    return f"{COST} = {COSTS[spec.cost].formula}" + r" + \lambda \sum W^2" * bool(spec.l2)


def fill(template: str, values: Mapping[str, str]) -> str:
    return re.sub(r"\[([a-z']+)\]", lambda found: values[found[1]], template)


def rule_symbols(name: str, gradient: str) -> dict[str, str]:
    slots = {key: key[0] for key in ("v", "v'", "s", "s'")}
    return slots | {"p": name, "g": gradient, "rate": r"\alpha ", "momentum": r"\beta ", "t": "t"}


def rule(optimizer: str) -> list[str]:
    """For a weight; the bias follows the same rule."""
    lines = OPTIMIZERS[optimizer].rule
    symbols = rule_symbols("W", derivative("W") if len(lines) == 1 else "g")
    updates = [rf"{symbols[target]} \leftarrow {fill(formula, symbols)}" for target, formula in lines]
    return updates if len(lines) == 1 else [f"g = {derivative('W')}", *updates]
