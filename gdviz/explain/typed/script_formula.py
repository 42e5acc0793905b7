"""A typed formula and its derivatives as lines of a script, printed from its tree."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

from gdviz.explain.typed.script_names import part_name
from gdviz.formulas.calculus import derivative, written_derivative
from gdviz.formulas.evaluation import evaluate
from gdviz.formulas.functions import FUNCTIONS
from gdviz.formulas.printing import code
from gdviz.formulas.tree import ONE, Call, Formula, Name, Number, is_longer, names_in, plus, times

_LONGEST = 70  # numbers, names and operations in a formula that stands on one line
_PART = 5  # and in an argument, once it is split


@dataclass(frozen=True)
class FormulaCode:
    """One that is long, or has a long derivative, is split into parts, and differentiated part by part."""

    formula: Formula
    parameters: Sequence[str]
    variables: Mapping[str, str]  # the script's name for each of the formula's

    @cached_property
    def _parts(self) -> dict[str, Formula]:
        """In the order in which they are computed. The last, with no name, is the result."""
        formula = _with_safe_numbers(self.formula)
        slopes = (written_derivative(formula, name) for name in self.parameters)
        if not is_longer(formula, _LONGEST) and all(s and not is_longer(s, _LONGEST) for s in slopes):
            return {"": formula}
        parts: dict[str, Formula] = {}

        def named(part: Formula) -> Formula:
            if not is_longer(part, _PART) or set(names_in(part)) <= {"pi"}:
                return part
            key = f"#{len(parts) + 1}"  # no typed name is like it
            parts[key] = part
            return Name(key)

        def split(part: Formula) -> Formula:
            if not isinstance(part, Call):
                return part
            return Call(part.function, tuple(named(split(argument)) for argument in part.arguments))

        result = split(formula)
        return parts | {"": result}

    @cached_property
    def _spellings(self) -> dict[str, str]:
        parts = {key: part_name(int(key[1:])) for key in self._parts if key}
        plain = {**self.variables, **parts}
        return (
            plain | {f"d/{key}": f"d{name}" for key, name in parts.items()} | {"pi": "np.pi", "d/": "slopes"}
        )

    def _code(self, formula: Formula, library: str = "np") -> str:
        return code(formula, library, self._spellings, ("pi",))

    def value(self, library: str) -> tuple[list[str], str]:
        """Lines that compute the parts, and the expression of the result."""
        parts = [
            f"{self._spellings[key]} = {self._code(part, library)}"
            for key, part in self._parts.items()
            if key
        ]
        return parts, self._code(self._parts[""], library)

    def slopes(self, *, by_rows: bool) -> tuple[list[str], dict[str, str]]:
        """NumPy lines for the parts, and each parameter's slope; with `by_rows`, times `slopes`."""
        terms: dict[str, list[Formula]] = {name: [] for name in self.parameters}
        varying = set(self.parameters)
        for key, part in self._parts.items():
            if varying.intersection(names_in(part)):
                varying.add(key)
        steps = []
        for key, part in reversed(self._parts.items()):
            outer = Name(f"d/{key}") if key or by_rows else ONE
            for name in filter(varying.__contains__, names_in(part)):
                slope = times(outer, written_derivative(part, name) or derivative(part, name))
                if name in terms:
                    terms[name].append(slope)
                else:
                    steps.append(f"d{self._spellings[name]} = {self._code(slope)}")
        return steps, {name: self._code(reduce(plus, each)) for name, each in terms.items()}


def _with_safe_numbers(formula: Formula) -> Formula:
    """Works out the constants that Python would hold as integers of a kind that the libraries refuse."""
    if not isinstance(formula, Call):
        return formula
    if not names_in(formula):
        value = float(evaluate(formula, {}))
        if value.is_integer() and (abs(value) > 1e15 or formula.function in FUNCTIONS):
            return Number(value)
    return Call(formula.function, tuple(map(_with_safe_numbers, formula.arguments)))
