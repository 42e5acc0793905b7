"""The working of a linear model's step: a line for each row, then the sums for the cost and its slopes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gdviz.core.arrays import Floats, Ints
from gdviz.core.i18n import _
from gdviz.core.models import written_slope
from gdviz.core.scaling import COORDINATES
from gdviz.explain import notation
from gdviz.explain.working import Working, filled_in, nearby, working_for
from gdviz.formulas.layout import factor, number
from gdviz.formulas.parsing import parse
from gdviz.formulas.tree import Call, Name, Number, substitute, times
from gdviz.landscapes.linear.landscape import LinearLandscape
from gdviz.runs.run import Run

_WHOLE_SUM = 8  # a sum of up to this many terms is written out
_FIRST_TERMS = 4  # of a longer one
_MOST_COLUMNS = 8  # of features


@working_for.register
def _linear(landscape: LinearLandscape, run: Run, step: int, parameter: int) -> Working:
    count = len(landscape.design.terms)
    return LinearWorking(run, step, [*nearby(parameter, count), *[count] * landscape.has_bias], landscape)


@dataclass(frozen=True, eq=False)
class LinearWorking(Working):
    """Totals come from the trace, and rows are computed when asked for, so a large table costs nothing."""

    landscape: LinearLandscape

    @cached_property
    def _features(self) -> list[int]:
        count = len(self.landscape.design.terms)
        return [place for place in range(count) if count <= _MOST_COLUMNS or place in self.parameters]

    @cached_property
    def _batch(self) -> Ints | None:
        return self.run.plan.batch_at(self.step)

    @property
    def _row_weight(self) -> float:
        return (
            self.landscape.training_cost.weight
            if self._batch is None
            else self.run.plan.row_weight(self.rows)
        )

    @property
    def _reweighting(self) -> str:
        """The factor by which an auto run makes this batch count, if it is not 1."""
        factor = self._row_weight / self.landscape.problem.cost.row_weight(self.rows)
        return "" if math.isclose(factor, 1) else number(factor)

    @property
    def rows(self) -> int:
        return self.landscape.rows if self._batch is None else len(self._batch)

    def dataset_rows(self, first: int, count: int) -> Ints:
        return self.landscape.design.examples.train.index[self._training_rows(first, count)]

    def _training_rows(self, first: int, count: int) -> Ints:
        places = np.arange(first, min(first + count, self.rows))
        return places if self._batch is None else self._batch[places]

    @property
    def caption(self) -> str:
        sentence = _("Step {step}, on all {rows} training rows.")
        if self._batch is not None:
            sentence = _("Step {step}, on a batch of {rows} rows.")
        sentences = [sentence.format(step=f"{self.step:,}", rows=f"{self.rows:,}")]
        if self._reweighting:
            note = _("So that every row counts the same in an epoch, its errors are multiplied by {factor}.")
            sentences.append(note.format(factor=self._reweighting))
        if self.landscape.scale != "none":
            note = _("The features and weights here are {scaled}.")
            sentences.append(note.format(scaled=_(COORDINATES[self.landscape.scale])))
        if len(self._features) < len(self.landscape.design.terms):
            note = _("The table shows {shown} of the {count} features; H(x) uses them all.")
            sentences.append(note.format(shown=len(self._features), count=len(self.landscape.design.terms)))
        return " ".join(sentences + self._left_out)

    @property
    def headings(self) -> list[str]:
        design = self.landscape.design
        return [
            *(design.names[place] for place in self._features),
            design.examples.data.target.name,
            "H(x)",
            _("error"),
            _(self.landscape.problem.cost.heading),
            *(_("∂{name} share").format(name=self.landscape.names[place]) for place in self.parameters),
        ]

    def _values(self, first: int, count: int) -> dict[str, Floats]:
        """For these rows, all that the formulas name."""
        problem = self.landscape.problem
        places = self._training_rows(first, count)
        x = self.landscape.scaling.apply(self.landscape.design.x[places])
        y = self.landscape.design.examples.train.y[places]
        with np.errstate(all="ignore"):
            row = {
                "z": x @ self.run.trace.parameters[self.step],
                "y": y,
                "delta": np.full(len(y), problem.delta),
            }
            output = problem.model.predict(row)
            results = {"H": output, "error": output - y, "loss": problem.loss.value(row)}
            return row | results | {"x": x, "share": (problem.loss.slope(row) * self._row_weight * x.T).T}

    def table(self, first: int, count: int) -> Floats:
        """The shares of all rows add up to the gradient of the errors."""
        values = self._values(first, count)
        middle = [values[name] for name in ("y", "H", "error", "loss")]
        return np.column_stack([values["x"][:, self._features], *middle, values["share"][:, self.parameters]])

    @cached_property
    def sections(self) -> list[tuple[str, list[str]]]:
        head = self._values(0, self.rows if self.rows <= _WHOLE_SUM else _FIRST_TERMS)
        return [
            (_("The cost"), [self._cost(head)]),
            (_("Its slopes"), [self._slope(head, parameter) for parameter in self.parameters]),
            (_("The update"), list(self._updates())),
        ]

    def _sum(self, terms: Sequence[str], multiple: float = 1) -> str:
        factors = (self._reweighting, notation.row_share(self.run.plan.spec, self.rows, multiple))
        total = " + ".join([*terms, *[r"\cdots"] * (self.rows > len(terms))])
        return r" \cdot ".join(filter(None, factors)) + f"({total})"

    def _cost(self, head: dict[str, Floats]) -> str:
        trace = self.run.trace
        filled = self._sum([number(loss) for loss in head["loss"]])
        if self.run.plan.spec.l2:
            penalised = self.landscape.training_cost.penalty @ trace.parameters[self.step]
            filled += " + " + number(float((penalised**2).sum()))
        total = (trace.cost if trace.batch_cost is None else trace.batch_cost)[self.step]
        return f"{notation.cost_formula(self.run.plan.spec)} = {filled} = {number(total)}"

    def _slope(self, head: dict[str, Floats], parameter: int) -> str:
        problem = self.landscape.problem
        name = self._symbol(parameter)
        term = written_slope(problem.model, problem.cost)
        multiple = 1.0
        match term:
            case Call("*", (Number(value), rest)):
                multiple = value
                term = rest
        if name != "b":
            term = times(term, Name("x"))
        symbols = notation.ROW_SYMBOLS | {"x": "x_i" if name == "W" else f"x_{{i,{parameter + 1}}}"}
        general = notation.row_share(self.run.plan.spec, None, multiple) + r"\sum "
        general += notation.as_factor(term, symbols)
        in_errors = substitute(term, {parse("H - y"): Name("error")})
        columns = head | {"x": head["x"][:, parameter], "share": head["share"][:, parameter]}
        rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        filled = self._sum([filled_in(in_errors, row) for row in rows], multiple)
        if problem.l2 and name != "b":
            is_plain = problem.penalised == self.landscape.scale
            general += (
                rf" + 2\lambda {name}"
                if is_plain
                else rf" + \frac{{\partial}}{{\partial {name}}}\lambda \sum W^2"
            )
            pull = self.landscape.training_cost.penalty_gradient(self.run.trace.parameters[self.step])
            filled += " + " + factor(pull[parameter])
        total = number(self.run.trace.gradient[self.step, parameter])
        return f"{notation.derivative(name)} = {general} = {filled} = {total}"
