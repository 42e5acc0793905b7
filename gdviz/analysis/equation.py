"""A model with its numbers filled in, to enough digits that it gives the model's predictions."""

import numpy as np

from gdviz.analysis.powers import round_middle
from gdviz.analysis.problem import Problem
from gdviz.core.arrays import Floats, Ints
from gdviz.core.frame import Field
from gdviz.core.i18n import _
from gdviz.core.text import exact, short, superscript

_SPARE_DIGITS = 4  # with more than these, powers of x − c read better than powers of x


def parameter_texts(problem: Problem, parameters: Floats, digits: int = 6) -> list[str]:
    """In the data's units."""
    needed = _needed_digits(problem, parameters, digits)
    return list(map(short, problem.to_show(parameters).tolist(), needed.tolist()))


def _needed_digits(problem: Problem, parameters: Floats, least: int) -> Ints:
    """For each parameter in the data's units. Large terms that nearly cancel, as with years, need more."""
    sizes = np.abs(problem.to_show(parameters)) * problem.task.design.largest
    return _digits(problem, parameters, sizes, least)


def _digits(problem: Problem, parameters: Floats, sizes: Floats, least: int) -> Ints:
    """Rounding terms of these sizes moves a prediction by no more than `least` digits of its range show."""
    y = problem.design.train.y
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        target = float(np.ptp(y)) or float(abs(y[0])) or 1.0
        swing = np.fmax(target, problem.swing(parameters))
        more = np.ceil(np.log10(sizes * np.sqrt(len(sizes)) / swing / 4))
    return np.clip(least + np.nan_to_num(more, neginf=0, posinf=0), least, 17).astype(int)


def equation(problem: Problem, parameters: Floats, digits: int = 4, most: int = 200) -> str:
    """In the data's units, for parameters in the coordinates that descent runs in."""
    design = problem.design
    features = design.data.features
    values = problem.to_show(parameters)
    needed = _needed_digits(problem, parameters, digits)
    origin = np.zeros(len(features))
    has_dates = any(feature.kind == "date" for feature in features)
    if design.powers.origin.any() and (has_dates or needed.max() > digits + _SPARE_DIGITS):
        origin = design.powers.origin
        values = problem.scaling.to_terms(parameters).copy()
    elif has_dates and design.bias and len(design.terms) == len(features):
        columns = zip(features, design.train.x.T, strict=True)
        origin = np.array([round_middle(x) if feature.kind == "date" else 0.0 for feature, x in columns])
    if origin.any():
        largest = design.largest.copy()
        if design.bias:
            values[-1] += values[: len(origin)] @ origin
            largest[: len(origin)] -= np.abs(origin)
        needed = _digits(problem, parameters, np.abs(values * largest), digits)
    terms = [_term(features[place], origin[place], exponent, design.bias) for place, exponent in design.terms]
    total = _weighted_sum(values, needed, terms, most)
    function = problem.task.model.function
    argument = "x" if len(features) == 1 else "X"
    return f"H({argument}) = {function}({total})" if function else f"H({argument}) = {total}"


def _variable(feature: Field, origin: float) -> str:
    if feature.kind == "date":
        return _("(days from {day} to {name})").format(day=feature.show(origin), name=feature.name)
    name = _("({name} in hours)").format(name=feature.name) if feature.kind == "time" else feature.name
    return f"({name} {'-' if origin > 0 else '+'} {exact(abs(origin))})" if origin else name


def _term(feature: Field, origin: float, exponent: int, bias: bool) -> str:
    if origin and not bias:
        rest = "·" + _term(feature, origin, exponent - 1, bias=True) if exponent > 1 else ""
        return _variable(feature, 0.0) + rest
    return _variable(feature, origin) + (superscript(exponent) if exponent > 1 else "")


def _weighted_sum(values: Floats, digits: Ints, terms: list[str], most: int) -> str:
    """`values` has the weights, then the bias if there is one."""
    numbers = [
        f"{'-' if value < 0 else '+'} {short(abs(value), count)}"
        for value, count in zip(values.tolist(), digits.tolist(), strict=True)
    ]
    parts = [
        number + (term if len(term.rstrip("⁰¹²³⁴⁵⁶⁷⁸⁹")) == 1 and term != "e" else f"·{term}")
        for number, term in zip(numbers, terms[:most], strict=False)
    ]
    text = " ".join([*parts, *["+ …"] * (len(terms) > most), *numbers[len(terms) :]])
    return text[2:] if text[0] == "+" else "-" + text[2:]
