"""A model with its numbers filled in."""

from collections.abc import Sequence

from gdviz.analysis.problem import Problem
from gdviz.core.arrays import Floats
from gdviz.core.text import short


def weighted_sum(values: Sequence[float], names: Sequence[str], digits: int, most: int) -> str:
    """`values` has the weights, then the bias if there is one."""
    terms = [
        (value, name if len(name.rstrip("⁰¹²³⁴⁵⁶⁷⁸⁹")) == 1 and name != "e" else f"·{name}")
        for value, name in zip(values, names, strict=False)
    ]
    parts = [f"{'-' if value < 0 else '+'} {short(abs(value), digits)}{name}" for value, name in terms[:most]]
    parts += ["+ …"] * (len(terms) > most)
    parts += [f"{'-' if bias < 0 else '+'} {short(abs(bias), digits)}" for bias in values[len(names) :]]
    text = " ".join(parts)
    return text[2:] if text[0] == "+" else "-" + text[2:]


def equation(problem: Problem, parameters: Floats, digits: int = 4, most: int = 200) -> str:
    """In the data's units, for parameters in the coordinates that descent runs in."""
    design, function = problem.design, problem.task.model.function
    total = weighted_sum(problem.to_show(parameters).tolist(), design.names, digits, most)
    argument = "x" if len(design.data.features) == 1 else "X"
    return f"H({argument}) = {function}({total})" if function else f"H({argument}) = {total}"
