"""The working of a step on data: a table of the rows, and their sums for the cost and its slopes.

A row's numbers are read from its graph. By the chain rule, its share of a parameter's slope is the loss's
slope by z, times the slope of z by the parameter. The totals are those of the trace.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from gdviz.core.arrays import Floats, Ints
from gdviz.core.catalog.losses import written_slope
from gdviz.core.i18n import _
from gdviz.explain import notation
from gdviz.explain.graph.computation import Block, RowComputation
from gdviz.explain.graph.losses import ERROR
from gdviz.explain.working.step import Section, Working
from gdviz.formulas.layout import factor, number
from gdviz.formulas.tree import Call, Formula, Name, Number, substitute, times
from gdviz.objectives.problem import Problem

_Numbers = TypeVar("_Numbers", float, Floats)
Column = tuple[str, Floats]  # a heading, and a number for each row or one for them all

MOST_FEATURES = 8  # that the table has room for
BLOCK_ROWS = notation.WHOLE_SUM  # are worked out together, so that the first block has all written terms
_NOISE = 1e-7  # of its terms' sizes; a smaller slope lies beyond the six digits that they are written with


@dataclass(frozen=True, eq=False)
class RowsWorking(Working, ABC):
    """Rows are computed only when they are asked for, so that a large table costs nothing."""

    computation: RowComputation
    unit = 0  # the parameters lead into this value of a block's z

    @property
    def _problem(self) -> Problem:
        return self.computation.objective.problem

    def _notes(self) -> Iterator[str]:
        is_all = isinstance(self.computation.batch, range)
        sentence = (
            _("Step {step}, on all {rows} training rows.")
            if is_all
            else _("Step {step}, on a batch of {rows} rows.")
        )
        yield sentence.format(step=f"{self.step:,}", rows=f"{self.rows:,}")
        if self._reweighting:
            note = _("So that every row counts the same in an epoch, its errors are multiplied by {factor}.")
            yield note.format(factor=self._reweighting)

    @staticmethod
    def _hidden_features(shown: int, count: int) -> Iterator[str]:
        if shown < count:
            note = _("The table shows {shown} of the {count} features; H(x) uses them all.")
            yield note.format(shown=shown, count=count)

    @cached_property
    def _reweighting(self) -> str:
        """An auto run multiplies this batch's errors by this factor. It is empty if that is 1."""
        cost = self._problem.cost
        ratio = self.computation.row_weight / cost.divisor / cost.row_weight(self.rows)
        return "" if math.isclose(ratio, 1) else number(ratio)

    @property
    def _ignores_noise(self) -> bool:
        """An adaptive optimizer takes a real step from however small a slope, so it is shown them all."""
        return bool(self.run.plan.optimizer.stability)

    @cached_property
    def _fits_exactly(self) -> bool:
        """The cost of a model without hidden layers is only rounding, and so are its errors and slopes."""
        if self.run.plan.spec.hidden or self._problem.cost.has_corner or not self._ignores_noise:
            return False
        return bool(0 <= self.run.trace.cost[self.step] < self.run.objective.reference.negligible_cost)

    def _zero_if_exact(self, values: _Numbers) -> _Numbers:
        return abs(0 * values) if self._fits_exactly else values

    # The table

    @property
    def rows(self) -> int:
        return len(self.computation.batch)

    def _training_rows(self, first: int, count: int) -> Ints:
        return np.array(self.computation.batch[first : first + count], int)

    def dataset_rows(self, first: int, count: int) -> Ints:
        return self._problem.examples.train.index[self._training_rows(first, count)]

    @cached_property
    def _head(self) -> Block:
        """This is the graph of the first rows, whose terms the sums write out."""
        return self.computation.block(self._training_rows(0, BLOCK_ROWS), self.parameters)

    @cached_property
    def _head_columns(self) -> list[Column]:
        return self._columns(self._head, self._training_rows(0, BLOCK_ROWS))

    @property
    def headings(self) -> list[str]:
        return [heading for heading, _values in self._head_columns]

    def table(self, first: int, count: int) -> Floats:
        rows = self._training_rows(first, count)
        if (first, count) == (0, BLOCK_ROWS):
            columns = self._head_columns
        else:
            columns = self._columns(self.computation.block(rows, self.parameters), rows)
        return np.array(np.broadcast_arrays(*(values for _heading, values in columns))).T

    @np.errstate(all="ignore")
    def _columns(self, block: Block, rows: Ints) -> list[Column]:
        examples = self._problem.examples
        y = examples.train.y[rows]
        columns = [*self._input_columns(block, rows), (examples.data.target.name, y)]
        columns += [*self._loss_columns(block, y), *self._slope_columns(block)]
        for parameter, node in zip(self.parameters, block.parameters, strict=True):
            heading = _("adds to ∂cost/∂{name}").format(name=self.run.objective.names[parameter])
            shares = self.computation.row_weight * block.graph.gradients[node.name][..., 0]
            columns.append((heading, self._zero_if_exact(shares)))
        return columns

    @abstractmethod
    def _input_columns(self, block: Block, rows: Ints) -> list[Column]:
        """Return the columns that come before the target."""

    def _loss_columns(self, block: Block, y: Floats) -> list[Column]:
        prediction = block.prediction.value
        return [("H(x)", prediction), (_("error"), self._zero_if_exact(prediction - y)), self._losses(block)]

    def _losses(self, block: Block) -> Column:
        """The cost's formula has its divisor in front of the sum, so that this column is without it."""
        cost = self._problem.cost
        return _(cost.heading), self._zero_if_exact(cost.divisor * block.graph.loss.value)

    def _slope_columns(self, block: Block) -> list[Column]:
        """Return the factors of the shares that no other column has."""
        return []

    def _z_slopes(self, block: Block) -> list[Floats]:
        """Return the slope of z by each of the parameters."""
        slopes = block.graph.derivatives(block.z, self.unit)
        return [slopes[node.name][..., 0] for node in block.parameters]

    # The sums

    @abstractmethod
    def _z_slope_symbol(self, parameter: int) -> str | None:
        """Return the symbol of z's slope by a parameter, or None if that is 1."""

    @property
    @abstractmethod
    def _penalty(self) -> str:
        """This is the L2 penalty in symbols."""

    @abstractmethod
    def _penalty_slope(self, parameter: int) -> tuple[str, float] | None:
        """Return the penalty's slope by a parameter in symbols and as a number, or None for a bias."""

    @cached_property
    def _loss_slope(self) -> Formula:
        """This is the slope by z of a row's term in the cost, as a formula of the names in `_terms`."""
        return written_slope(self._problem.output, self._problem.cost)

    @property
    def _row_symbols(self) -> dict[str, str]:
        return notation.ROW_SYMBOLS

    def _own_symbol(self, parameter: int) -> str:
        """Return a parameter's name in LaTeX, as the sums have it."""
        return self._symbol(parameter)

    def _without_noise(self, gradient: Floats) -> Floats:
        """Return the gradient, with 0 for each laid-out slope whose terms cancel in all written digits."""
        gradient = self._zero_if_exact(gradient).copy()
        shares = self._head_columns[-len(self.parameters) :]
        for parameter, (_heading, terms) in zip(self.parameters, shares, strict=True):
            if self._ignores_noise and abs(gradient[parameter]) < _NOISE * self.rows * np.abs(terms).mean():
                gradient[parameter] = 0
        return gradient

    @cached_property
    def _gradient(self) -> Floats:
        """This is the gradient by the parameters as the sums have them."""
        return self._without_noise(self.run.trace.gradient[self.step])

    @property
    def _step_gradient(self) -> Floats:
        return self._gradient

    @property
    def _counted(self) -> int | None:
        """This number is written in place of m, where that letter is a parameter's."""
        return self.rows if "m" in self._taken else None

    @cached_property
    def _terms(self) -> list[dict[str, float]]:
        """These are the numbers of each row whose term is written out, by their names in the formulas."""
        head = self._head
        rows = self._training_rows(0, notation.written_terms(self.rows))
        slopes = head.graph.gradients[head.z.name][..., self.unit]
        columns = np.broadcast_arrays(head.z.values[..., self.unit], head.prediction.value, slopes)
        targets = self._problem.examples.train.y[rows].tolist()
        delta = self._problem.delta
        return [
            {"y": y, "z": z, "H": h, "error": self._zero_if_exact(h - y), "loss_slope": slope, "delta": delta}
            for y, z, h, slope in zip(targets, *(column.tolist() for column in columns), strict=False)
        ]

    def _sum(self, terms: Sequence[str], multiple: float = 1) -> str:
        factors = (self._reweighting, notation.row_share(self.run.plan.spec, self.rows, multiple))
        return r" \cdot ".join(filter(None, factors)) + f"({notation.added(terms, self.rows)})"

    def _sums(self) -> Iterator[Section]:
        yield _("The cost"), [self._cost()]
        yield _("Its slopes"), list(map(self._slope, self.parameters, self._z_slopes(self._head)))

    def _cost(self) -> str:
        spec = self.run.plan.spec
        trace = self.run.trace
        filled = self._sum([number(loss) for loss in self._losses(self._head)[1].tolist()])
        if spec.l2:
            penalty = self.computation.objective.training_cost.penalty_at(self.computation.point)
            filled += f" + {number(float(penalty))}"
        total = self._zero_if_exact((trace.cost if trace.batch_cost is None else trace.batch_cost)[self.step])
        return f"{notation.cost_formula(spec, self._counted, self._penalty)} = {filled} = {number(total)}"

    def _slope(self, parameter: int, z_slopes: Floats) -> str:
        spec = self.run.plan.spec
        multiple = 1.0
        term = self._loss_slope
        match term:
            case Call("*", (Number(value), rest)):  # such as the 2 of a square, which goes before the sum
                multiple = value
                term = rest
        if symbol := self._z_slope_symbol(parameter):
            term = times(term, Name("z_slope"))
        general = notation.row_share(spec, self._counted, multiple) + r"\sum "
        general += notation.as_factor(term, self._row_symbols | {"z_slope": symbol or ""})
        # The error is written as one number, since H and y may agree in more digits than are shown.
        term = substitute(term, {ERROR: Name("error")})
        slopes = z_slopes.tolist() if z_slopes.ndim else [float(z_slopes)] * len(self._terms)
        rows = [row | {"z_slope": slope} for row, slope in zip(self._terms, slopes, strict=False)]
        filled = self._sum([notation.filled_in(term, row) for row in rows], multiple)
        if spec.l2 and (pull := self._penalty_slope(parameter)):
            general += f" + {pull[0]}"
            filled += f" + {factor(pull[1])}"
        left = notation.derivative(self._own_symbol(parameter))
        return f"{left} = {general} = {filled} = {number(self._gradient[parameter])}"
