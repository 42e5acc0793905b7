"""The working of a typed formula's step: each derivative in symbols, and then with the numbers put in."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gdviz.core.arrays import Floats, Ints
from gdviz.core.i18n import _
from gdviz.explain import notation
from gdviz.explain.graph.computation import Block
from gdviz.explain.graph.formula import HypothesisComputation
from gdviz.explain.working.rows import MOST_FEATURES, Column, RowsWorking
from gdviz.explain.working.step import Section, Working
from gdviz.formulas.calculus import written_derivative
from gdviz.formulas.layout import factor, number
from gdviz.formulas.printing import latex, latex_name
from gdviz.formulas.tree import Formula, Name, is_longer
from gdviz.objectives.models.formula import Hypothesis

_LONGEST = 120  # numbers, names and operations in a formula that is written out


def _with_slopes(formula: Formula, names: Sequence[str], parameters: list[int]) -> list[Formula | None]:
    """Return a formula and then its derivatives, with None for each that is too long to write out."""
    formulas = [formula, *(written_derivative(formula, names[index]) for index in parameters)]
    return [None if each is None or is_longer(each, _LONGEST) else each for each in formulas]


def _too_long(formulas: list[Formula | None]) -> Iterator[str]:
    if None in formulas:
        yield _("A formula too long to write out is shown as “…”.")


def _equation(left: str, formula: Formula | None, values: Mapping[str, float], *results: str) -> str:
    """Write a formula in symbols and in numbers. A side that only repeats an earlier one is left out."""
    sides = [r"\cdots"] if formula is None else [latex(formula), notation.filled_in(formula, values)]
    if isinstance(formula, Name) and formula.name in values:
        sides[-1] = number(values[formula.name])
    return " = ".join([left, *dict.fromkeys([*sides, *results])])


def _combination(weights: Floats, symbols: list[str], values: Floats) -> str:
    """Write a weighted sum in symbols, and then in numbers."""
    used = np.flatnonzero(weights)
    general = notation.added(
        [rf"{factor(weights[index])} \cdot {symbols[index]}" for index in used], len(used)
    )
    return f"{general} = {notation.products(weights[used], values[used])}"


@dataclass(frozen=True, eq=False)
class FunctionWorking(Working):
    formula: Formula

    @cached_property
    def _formulas(self) -> list[Formula | None]:
        return _with_slopes(self.formula, self.run.objective.names, self.parameters)

    @property
    def _height(self) -> str:
        return notation.COST if "f" in self._taken else "f"

    def _left_out(self) -> Iterator[str]:
        yield from super()._left_out()
        yield from _too_long(self._formulas)

    def _sums(self) -> Iterator[Section]:
        trace = self.run.trace
        values = dict(zip(self.run.objective.names, trace.parameters[self.step], strict=True))
        formula, *slopes = self._formulas
        yield _("The function"), [_equation(self._height, formula, values, number(trace.cost[self.step]))]
        lines = []
        for index, slope in zip(self.parameters, slopes, strict=True):
            left = notation.derivative(self._symbol(index), self._height)
            lines.append(_equation(left, slope, values, number(trace.gradient[self.step, index])))
        yield _("Its slopes"), lines


@dataclass(frozen=True, eq=False)
class HypothesisWorking(RowsWorking):
    """The sums are in the formula's own parameters. Under a scaling, the chain rule leads on to a′."""

    computation: HypothesisComputation

    @property
    def _model(self) -> Hypothesis:
        return self.computation.objective.model

    @property
    def _output(self) -> str:
        """This names what the formula gives. A classifier's formula is that inside its sigmoid."""
        return "H" if self._model.output.is_identity else "z"

    @cached_property
    def _point(self) -> Floats:
        return self._model.to_data(self.computation.point)

    @cached_property
    def _gradient(self) -> Floats:
        unmix = self._model.from_data(np.eye(self._model.size))
        return self._without_noise(unmix @ self.run.trace.gradient[self.step])

    @cached_property
    def _step_gradient(self) -> Floats:
        """A scaled parameter's slope is 0 where all the slopes that it is made of are shown as 0."""
        return np.where(
            np.abs(self._gradient) @ np.abs(self._model.mix), self.run.trace.gradient[self.step], 0
        )

    @cached_property
    def _formulas(self) -> list[Formula | None]:
        return _with_slopes(self._model.written, self._model.names, self.parameters)

    @property
    def _features(self) -> list[int]:
        return sorted(set(self._model.columns.values()))

    def _notes(self) -> Iterator[str]:
        yield from super()._notes()
        if self._model.scale != "none":
            note = _("Descent moves scaled parameters, such as {name}′. The formula's own follow from them.")
            yield note.format(name=self._model.names[self.parameters[0]])
        yield from self._hidden_features(MOST_FEATURES, len(self._features))
        yield from _too_long(self._formulas)

    def _input_columns(self, block: Block, rows: Ints) -> list[Column]:
        examples = self._model.examples
        shown = self._features[:MOST_FEATURES]
        return [(examples.data.features[column].name, examples.train.x[rows, column]) for column in shown]

    def _slope_columns(self, block: Block) -> list[Column]:
        headings = [f"∂{self._output}/∂{self._model.names[index]}" for index in self.parameters]
        return list(zip(headings, self._z_slopes(block), strict=True))

    def _own_symbol(self, parameter: int) -> str:
        return latex_name(self._model.names[parameter])

    def _symbol(self, parameter: int) -> str:
        return self._own_symbol(parameter) + ("" if self._model.scale == "none" else "'")

    def _z_slope_symbol(self, parameter: int) -> str:
        return notation.derivative(self._own_symbol(parameter), self._output)

    @property
    def _penalty(self) -> str:
        squares = [f"{self._own_symbol(index)}^2" for index in range(self._model.size)]
        return f"{self._constant('l2', notation.L2)}({notation.added(squares, len(squares))})"

    def _penalty_slope(self, parameter: int) -> tuple[str, float]:
        symbols = rf"2{self._constant('l2', notation.L2)} \cdot {self._own_symbol(parameter)}"
        return symbols, 2 * self._problem.l2 * self._point[parameter]

    def _sums(self) -> Iterator[Section]:
        model = self._model
        values = dict(zip(model.names, self._point, strict=True))
        lefts = ["H(x)" if model.output.is_identity else "z", *map(self._z_slope_symbol, self.parameters)]
        lines = [
            _equation(left, formula, values) for left, formula in zip(lefts, self._formulas, strict=True)
        ]
        yield _("The hypothesis"), lines if model.output.is_identity else [r"H(x) = \sigma(z)", *lines]
        yield from super()._sums()
        if model.scale != "none":
            yield _("Scaling"), list(self._scaling())

    def _scaling(self) -> Iterator[str]:
        """Yield the formula's parameters from those of descent, and then descent's slopes from theirs."""
        mix = self._model.mix
        scaled = [self._symbol(index) for index in range(len(mix))]
        slopes = [notation.derivative(self._own_symbol(index)) for index in range(len(mix))]
        for index in self.parameters:
            sides = _combination(mix[index], scaled, self.computation.point)
            yield f"{self._own_symbol(index)} = {sides} = {number(self._point[index])}"
        for index in self.parameters:
            sides = _combination(mix[:, index], slopes, self._gradient)
            yield f"{notation.derivative(scaled[index])} = {sides} = {number(self._step_gradient[index])}"
