"""Symbolic derivatives, for the working, for scripts and for Newton's method. Runs use GradientTape."""

from functools import reduce

from gdviz.formulas.functions import FUNCTIONS
from gdviz.formulas.parsing import applied
from gdviz.formulas.tree import (
    ONE,
    ZERO,
    Call,
    Formula,
    Name,
    Number,
    minus,
    negative,
    over,
    plus,
    power,
    times,
)


def derivative(formula: Formula, name: str) -> Formula:
    if not isinstance(formula, Call):
        return ONE if formula == Name(name) else ZERO
    inner = [derivative(argument, name) for argument in formula.arguments]
    if formula.function == "/" and inner[1] == ZERO:
        return over(inner[0], formula.arguments[1])
    chained = (times(slope, change) for slope, change in zip(slopes(formula), inner, strict=True))
    return reduce(plus, chained)


def slopes(call: Call) -> list[Formula]:
    """The derivative of one operation by each of its arguments."""
    match call:
        case Call("neg", _):
            return [Number(-1.0)]
        case Call("+", _):
            return [ONE, ONE]
        case Call("-", _):
            return [ONE, Number(-1.0)]
        case Call("*", (a, b)):
            return [b, a]
        case Call("/", (a, b)):
            return [over(ONE, b), negative(over(a, power(b, Number(2.0))))]
        case Call("^", (a, b)):
            return [times(b, power(a, minus(b, ONE))), times(call, Call("log", (a,)))]
    return [applied(slope, call.arguments) for slope in FUNCTIONS[call.function].slopes]
