"""A run's hypothesis, cost and rule in LaTeX, and the ways to write numbers into formulas and sums."""

import re
from collections.abc import Mapping, Sequence

from gdviz.core.arrays import Floats
from gdviz.core.catalog.activations import ACTIVATIONS
from gdviz.core.catalog.costs import COSTS
from gdviz.core.catalog.optimizers import SCHEDULES
from gdviz.core.settings.spec import RunSpec
from gdviz.formulas.layout import factor
from gdviz.formulas.printing import latex
from gdviz.formulas.tree import ONE, Call, Formula, Name, names_in, negative, parse

COST = r"\mathrm{cost}"
LOSS = r"\mathrm{loss}"
L2 = r"\lambda "
PENALTY = rf"{L2}\sum W^2"
ROW_SYMBOLS = {"H": "H(x_i)", "y": "y_i", "z": "z_i"}
RULE_SYMBOLS = {"rate": r"\alpha ", "momentum": r"\beta ", "weight_decay": r"\mathrm{decay}"}

WHOLE_SUM = 8  # a sum of up to this many terms is written out
_FIRST_TERMS = 4  # of a longer one
_MOST_WEIGHTS = 3  # that a hypothesis names one by one, which fit in the sidebar


def derivative(name: str, of: str = COST) -> str:
    return rf"\frac{{\partial {of}}}{{\partial {name}}}"


def as_factor(formula: Formula, symbols: Mapping[str, str]) -> str:
    """Write a formula, in brackets if it is a sum or starts with a sign."""
    text = latex(formula, symbols)
    return f"({text})" if isinstance(formula, Call) and formula.function in ("+", "-", "neg") else text


def filled_in(formula: Formula, values: Mapping[str, float]) -> str:
    """Write a formula with numbers in place of the names that have a value."""
    text = latex(formula, {name: factor(values[name]) for name in names_in(formula) if name in values})
    return re.sub(r"\((\([^()]*\))\)", r"\1", text)  # a negative argument needs only one pair of brackets


def written_terms(count: int) -> int:
    return count if count <= WHOLE_SUM else _FIRST_TERMS


def added(terms: Sequence[str], count: int) -> str:
    """Write a sum of `count` terms. Of a long one, only the first terms need be given."""
    text = " + ".join(terms[: written_terms(count)])
    return text if count <= WHOLE_SUM else rf"{text} + \cdots"


def products(left: Floats, right: Floats) -> str:
    """Write the dot product of two vectors, term by term."""
    terms = [
        rf"{factor(left[index])} \cdot {factor(right[index])}" for index in range(written_terms(len(left)))
    ]
    return added(terms, len(left))


def _of_sum(function: Formula, total: str) -> str:
    """Write a function of z with a sum in place of z, in brackets unless the function has its own."""
    is_enclosed = (
        isinstance(function, Call) and function.arguments == (Name("z"),) and function.function != "neg"
    )
    return latex(function, {"z": total if is_enclosed or function == Name("z") else f"({total})"})


def hypothesis(spec: RunSpec, features: int) -> str:
    """Write the hypothesis of one unit. With a few features, it is written out before the matrix form."""
    if features == 1:
        powers = ["W_1x", *(f"W_{{{power}}}x^{{{power}}}" for power in range(2, spec.degree + 1))]
        terms = powers if len(powers) <= _MOST_WEIGHTS else [powers[0], r"\cdots", powers[-1]]
        sums = ["Wx" if spec.degree == 1 else " + ".join(terms)]
    elif features <= _MOST_WEIGHTS and spec.degree == 1 and not spec.cross_terms:
        sums = [" + ".join(f"W_{index}x_{index}" for index in range(1, features + 1)), "XW"]
    else:
        sums = ["XW"]
    sides = [_of_sum(parse(spec.output.hypothesis), f"{total} + b" if spec.bias else total) for total in sums]
    return " = ".join(["H(x)" if features == 1 else "H(X)", *sides])


def layers(spec: RunSpec, features: int, output: str | None = None, *, brief: bool = False) -> list[str]:
    """Write a line for each layer, and one for H. `output` is H in terms of z, if not the model's own.

    With `brief`, the hidden layers after the first share one line.
    """
    x = "x" if features == 1 else "X"
    depth = len(spec.hidden or ())

    def total(layer: int) -> str:
        index = f"_{{{layer + 1}}}" if depth else ""
        product = (f"h_{{{layer}}}" if layer else x) + f"W{index}"
        return f"{product} + b{index}" if spec.bias else product

    activation = ACTIVATIONS[spec.activation].formula
    hidden = [f"h_{{{layer + 1}}} = {_of_sum(activation, total(layer))}" for layer in range(depth)]
    if brief and depth > 2:
        later = "h_{k-1}W_k + b_k" if spec.bias else "h_{k-1}W_k"
        hidden[1:] = [rf"h_k = {_of_sum(activation, later)},\,\,k\,≤\,{depth}"]
    last = f"H({x}) = {output or latex(parse(spec.output.hypothesis))}"
    if spec.output.per_class:
        last = rf"H({x})[k] = \frac{{\mathrm{{exp}}(z[k])}}{{\sum \,\mathrm{{exp}}(z[j])}}"
    return [*hidden, f"z = {total(depth)}", last]


def row_share(spec: RunSpec, rows: int | None = None, times: float = 1) -> str:
    """Write the factor in front of a sum over that many rows, or over m, multiplied by `times`."""
    cost = COSTS[spec.cost]
    below = 1 if times % cost.divisor == 0 else cost.divisor
    above = times * below / cost.divisor
    if not cost.averaged and below == 1:
        return "" if above == 1 else f"{above:g}"
    if not cost.averaged:
        return rf"\frac{{{above:g}}}{{{below}}}"
    count = ("m" if below == 1 else f"{below}m") if rows is None else below * rows
    return rf"\frac{{{above:g}}}{{{count}}}"


def cost_formula(spec: RunSpec, rows: int | None = None, penalty: str = PENALTY) -> str:
    """Write the cost as a sum over that many rows, or over m."""
    loss = parse(COSTS[spec.cost].loss)
    sign = "-" if isinstance(loss, Call) and loss.function == "neg" else ""
    # A loss without a y takes the probability of the row's own class as its H.
    symbols = ROW_SYMBOLS if "y" in names_in(loss) else {"H": "H(x_i)[y_i]"}
    total = (
        rf"{COST} = {sign}{row_share(spec, rows)}\sum {as_factor(negative(loss) if sign else loss, symbols)}"
    )
    return f"{total} + {penalty}" if spec.l2 else total


def rule(spec: RunSpec) -> list[str]:
    """Write the optimizer's update of a weight. A bias follows the same rule."""
    lines = spec.rule.assignments
    symbols = RULE_SYMBOLS | {"p": "W", "g": derivative("W") if len(lines) == 1 else "g"}
    updates = [rf"{latex(Name(name), symbols)} \leftarrow {latex(value, symbols)}" for name, value in lines]
    return updates if len(lines) == 1 else [f"g = {derivative('W')}", *updates]


def schedule(name: str) -> list[str]:
    """Write how a schedule changes the rate. A constant rate needs no line."""
    share = parse(SCHEDULES[name].share)
    return [] if share == ONE else [rf"\alpha = \alpha_0 \cdot {as_factor(share, {})}"]
