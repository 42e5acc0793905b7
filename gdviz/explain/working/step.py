"""What every working has: its caption, the update of the parameters, and its forms for the clipboard."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gdviz.core.arrays import Floats, Ints
from gdviz.core.i18n import _
from gdviz.core.text import aligned, listing, short
from gdviz.explain import notation
from gdviz.formulas.evaluation import evaluate
from gdviz.formulas.layout import as_text, number
from gdviz.formulas.printing import latex, latex_name, upright
from gdviz.training.run import Run

Section = tuple[str, list[str]]  # a title, and formulas in LaTeX

_PLAIN_DIGITS = str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789")
_COPIED_ROWS = 200
_COPIED_DIGITS = 6
_ESCAPES = {letter: "\\" + letter for letter in "&%$#_{}"}
_ESCAPES |= {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_ESCAPES |= {"′": "$'$", "…": r"\ldots{}", "∂": r"$\partial$", "|": r"\textbar{}", "<": "$<$", ">": "$>$"}
_ESCAPES |= {low: f"$_{digit}$" for digit, low in enumerate("₀₁₂₃₄₅₆₇₈₉")}
_ESCAPES |= {high: f"$^{digit}$" for digit, high in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")}


@dataclass(frozen=True, eq=False)
class Working:
    """This alone is the working of a cost whose operations are unknown. A subclass adds rows and sums."""

    run: Run
    step: int
    parameters: list[int]  # those to lay out

    @property
    def caption(self) -> str:
        return " ".join([*self._notes(), *self._left_out()])

    def _notes(self) -> Iterator[str]:
        yield _("Step {step}.").format(step=f"{self.step:,}")

    def _left_out(self) -> Iterator[str]:
        names = self.run.objective.names
        if len(self.parameters) < len(names):
            note = _("Of the {count} parameters, only {names} are worked out here.")
            yield note.format(count=len(names), names=listing([names[index] for index in self.parameters]))

    # The table

    @property
    def rows(self) -> int:
        return 0

    @property
    def headings(self) -> list[str]:
        return []

    def table(self, first: int, count: int) -> Floats:
        """Return the numbers of some rows of the table, with the shape (rows, headings)."""
        return np.zeros((0, 0))

    def cells(self, first: int, count: int, digits: int) -> list[list[str]]:
        """Return some rows of the table as they are shown."""
        return [[short(value, digits) for value in row] for row in self.table(first, count).tolist()]

    def dataset_rows(self, first: int, count: int) -> Ints:
        """Return the indices in the dataset of some rows of the table."""
        return np.zeros(0, int)

    # The formulas

    @cached_property
    def sections(self) -> list[Section]:
        with np.errstate(all="ignore"):
            return [*self._sums(), (_("The update"), list(self._updates()))]

    def _sums(self) -> Iterator[Section]:
        """Yield the sections that lead to the gradient."""
        yield from ()

    @property
    def _height(self) -> str:
        """This is the symbol of what is minimised."""
        return notation.COST

    def _symbol(self, parameter: int) -> str:
        """Return a parameter's name in LaTeX, as the update has it."""
        stem, bracket, indices = self.run.objective.names[parameter].partition("[")
        return latex_name(stem.translate(_PLAIN_DIGITS)) + bracket + indices

    @cached_property
    def _taken(self) -> Collection[str]:
        """These symbols are parameters', so that nothing else may have them."""
        return set(map(latex_name, self.run.objective.names))

    def _constant(self, name: str, symbol: str) -> str:
        """Return a setting's usual symbol, or its name where that symbol is taken."""
        return upright(name) if symbol in self._taken else symbol

    @property
    def _step_gradient(self) -> Floats:
        """This is the gradient as the update shows it."""
        return self.run.trace.gradient[self.step]

    def _updates(self) -> Iterator[str]:
        plan = self.run.plan
        trace = self.run.trace
        rule = plan.spec.rule
        usual = {name: latex_name(name) for name in (*rule.constants, "t")} | notation.RULE_SYMBOLS
        constants = {name: self._constant(name, symbol) for name, symbol in usual.items()}
        for parameter in self.parameters:
            name = self._symbol(parameter)
            symbols = {target: f"{latex_name(target)}_{{{name}}}" for target, _formula in rule.assignments}
            symbols |= constants | {"p": name, "g": notation.derivative(name, self._height)}
            values = plan.spec.constants | {"rate": plan.rate_at(self.step), "t": self.step + 1.0}
            values |= {"p": trace.parameters[self.step, parameter], "g": self._step_gradient[parameter]}
            values |= zip(rule.state, trace.state(self.step)[:, parameter], strict=True)
            for target, formula in rule.assignments:
                sides = f"{latex(formula, symbols)} = {notation.filled_in(formula, values)}"
                values[target] = evaluate(formula, values)
                yield rf"{symbols[target]} \leftarrow {sides} = {number(values[target])}"

    # For the clipboard

    def _copied_cells(self) -> list[list[str]]:
        cells = [self.headings, *self.cells(0, _COPIED_ROWS, _COPIED_DIGITS)]
        return [*cells, ["..."] * len(self.headings)] if self.rows > _COPIED_ROWS else cells

    def as_text(self) -> str:
        lines = [self.caption]
        if self.rows:
            lines += ["", *aligned(self._copied_cells(), right=True)]
        for title, formulas in self.sections:
            lines += ["", title, *map(as_text, formulas)]
        return "\n".join(lines) + "\n"

    def as_latex(self) -> str:
        escapes = str.maketrans(_ESCAPES)
        lines = [self.caption.translate(escapes)]
        if self.rows:
            cells = ([cell.translate(escapes) for cell in row] for row in self._copied_cells())
            headings, *rows = ("{}" + " & ".join(row) + r" \\" for row in cells)
            begin = rf"\begin{{tabular}}{{{'r' * len(self.headings)}}}"
            lines += ["", begin, headings, r"\hline", *rows, r"\end{tabular}"]
        for title, formulas in self.sections:
            lines += ["", title, *(rf"\[ {formula} \]" for formula in formulas)]
        return "\n".join(lines) + "\n"
