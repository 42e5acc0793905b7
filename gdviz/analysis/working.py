"""One step, laid out as a student would compute it by hand."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gdviz.analysis import formulas
from gdviz.analysis.design import Rows
from gdviz.analysis.run import Run
from gdviz.core.arrays import Floats, Ints
from gdviz.core.costs import SQUARED
from gdviz.core.formula import as_text, factor, number
from gdviz.core.i18n import _
from gdviz.core.ops import NUMPY
from gdviz.core.optimizers import Knobs
from gdviz.core.scaling import COORDINATES
from gdviz.core.text import aligned, short

_TERMS = 5  # of a sum that are written out
_COPIED_ROWS = 200
_ESCAPES = {letter: "\\" + letter for letter in "&%$#_{}"}
_ESCAPES |= {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_ESCAPES |= {"∂": r"$\partial$", "|": r"\textbar{}", "<": "$<$", ">": "$>$"}
_ESCAPES |= {low: f"$_{digit}$" for digit, low in enumerate("₀₁₂₃₄₅₆₇₈₉")}
_ESCAPES |= {high: f"$^{digit}$" for digit, high in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")}


@dataclass(frozen=True, eq=False)
class Working:
    """Totals come from the trace, and rows are computed when asked for, so a large table costs nothing."""

    run: Run
    step: int
    weights: Sequence[int]  # those to lay out

    @classmethod
    def around(cls, run: Run, step: int, weight: int, most: int = 3) -> "Working":
        count = len(run.problem.design.terms)
        first = max(0, min(weight, count - most))
        return cls(run, step, range(first, min(first + most, count)))

    @cached_property
    def _parameters(self) -> list[int]:
        design = self.run.problem.design
        return [*self.weights, *[len(design.terms)] * design.bias]

    @cached_property
    def _batch(self) -> Ints | None:
        return self.run.plan.batch_at(self.step)

    @property
    def _row_weight(self) -> float:
        plan = self.run.plan
        return plan.problem.objective.weight if self._batch is None else plan.row_weight(self.rows)

    @property
    def _reweighting(self) -> str:
        """The factor by which an auto run makes this batch count, if it is not 1."""
        factor = self._row_weight / self.run.problem.task.cost.row_weight(self.rows)
        return "" if math.isclose(factor, 1) else number(factor)

    @property
    def rows(self) -> int:
        return self.run.problem.design.rows if self._batch is None else len(self._batch)

    def dataset_rows(self, first: int, count: int) -> Ints:
        return self.run.problem.design.train.index[self._training_rows(first, count)]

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
        if self.run.scale != "none":
            note = _("The features and weights here are {scaled}.")
            sentences.append(note.format(scaled=_(COORDINATES[self.run.scale])))
        return " ".join(sentences)

    @property
    def headings(self) -> list[str]:
        design = self.run.problem.design
        return [
            *(design.names[weight] for weight in self.weights),
            design.data.target.name,
            "H(x)",
            _("error"),
            _(self.run.problem.task.cost.loss.heading),
            *(_("∂{name} share").format(name=design.symbols[place]) for place in self._parameters),
        ]

    def table(self, first: int, count: int) -> Floats:
        """One line a row, under `headings`. The shares of all rows add up to the gradient of the errors."""
        problem, places = self.run.problem, self._training_rows(first, count)
        train = problem.design.train
        part = problem.over(Rows(train.x[places], train.y[places], places))
        with np.errstate(over="ignore", invalid="ignore"):
            z = part.x @ self.run.trace.parameters[self.step]
            output = problem.task.model.predict(z)
            slopes = part.slopes(z) / part.weight * self._row_weight
            shares = slopes[:, None] * part.x[:, self._parameters]
            columns = [part.x[:, list(self.weights)], part.y, output, output - part.y, part.losses(z), shares]
        return np.column_stack(columns)

    # Formulas

    @cached_property
    def sections(self) -> list[tuple[str, list[str]]]:
        """Each is a title and its formulas."""
        head = self.table(0, _TERMS)
        return [
            (_("The cost"), [self._cost(head)]),
            (_("Its slopes"), [self._slope(head, place) for place in range(len(self._parameters))]),
            (_("The update"), list(self._updates())),
        ]

    def _sum(self, terms: Sequence[str]) -> str:
        return " + ".join([*terms, *[r"\cdots"] * (self.rows > len(terms))])

    def _cost(self, head: Floats) -> str:
        run, cost, trace = self.run, self.run.problem.task.cost, self.run.trace
        share = rf"\frac{{1}}{{{round(1 / cost.row_weight(self.rows))}}}" if cost.averaged else ""
        share = rf"{self._reweighting} \cdot {share}" if self._reweighting else share
        filled = f"{share}({self._sum([number(loss) for loss in head[:, len(self.weights) + 3]])})"
        if run.plan.spec.l2:
            filled += " + " + number(float(((run.problem.penalty @ trace.parameters[self.step]) ** 2).sum()))
        total = (trace.cost if trace.batch_cost is None else trace.batch_cost)[self.step]
        return f"{formulas.cost_formula(run.plan.spec)} = {filled} = {number(total)}"

    def _slope(self, head: Floats, place: int) -> str:
        problem, parameter = self.run.problem, self._parameters[place]
        task, name = problem.task, formulas.symbol(problem.design, parameter)
        general = task.cost.derivative + task.model.link.derivative
        if name != "b":
            general += r"\,x_i" if name == "W" else rf"\,x_{{i,{parameter + 1}}}"
        if task.model.convex and (task.cost.loss is SQUARED or task.model.classifies):
            errors = [factor(error) for error in head[:, len(self.weights) + 2]]
            if name != "b":
                errors = [
                    rf"{error} \cdot {factor(x)}" for error, x in zip(errors, head[:, place], strict=True)
                ]
            share = task.cost.derivative.partition(r"\sum")[0].replace("{m}", f"{{{self.rows}}}")
            share = rf"{self._reweighting} \cdot {share}" if self._reweighting else share
            filled = f"{share}({self._sum(errors)})"
        else:
            filled = self._sum([factor(share) for share in head[:, len(self.weights) + 4 + place]])
        if task.l2 and name != "b":
            plain = task.penalised == problem.scaling.kind
            general += (
                rf" + 2\lambda {name}"
                if plain
                else rf" + \frac{{\partial}}{{\partial {name}}}\lambda \sum W^2"
            )
            pull = problem.objective.penalty_gradient(self.run.trace.parameters[self.step])[parameter]
            filled += " + " + factor(pull)
        total = number(self.run.trace.gradient[self.step, parameter])
        return f"{formulas.derivative(name)} = {general} = {filled} = {total}"

    def _updates(self) -> Iterator[str]:
        plan, trace, step = self.run.plan, self.run.trace, self.step
        knobs = Knobs(plan.rate_at(step), plan.spec.momentum, step + 1)
        with np.errstate(over="ignore", invalid="ignore"):
            move, state = plan.optimizer.update(NUMPY, trace.gradient[step], list(trace.state(step)), knobs)
        before = dict(zip(plan.optimizer.slots, trace.state(step), strict=True))
        before |= {"p": trace.parameters[step], "g": trace.gradient[step]}
        after = dict(zip(plan.optimizer.slots, state, strict=True)) | {"p": trace.parameters[step] + move}
        settings = {"rate": factor(knobs.rate), "momentum": factor(knobs.momentum), "t": str(knobs.count)}
        for parameter in self._parameters:
            name = formulas.symbol(plan.problem.design, parameter)
            symbols = formulas.rule_symbols(name, formulas.derivative(name))
            symbols |= {key: f"{key[0]}_{{{name}}}" for key in ("v", "v'", "s", "s'")}
            numbers = settings | {key: factor(values[parameter]) for key, values in before.items()}
            numbers |= {f"{key}'": factor(values[parameter]) for key, values in after.items()}
            for target, formula in plan.optimizer.rule:
                general = formulas.fill(formula.replace("[g]^2", "([g])^2"), symbols)
                filled = formulas.fill(formula, numbers)
                result = number(after[target][parameter])
                yield rf"{symbols[target]} \leftarrow {general} = {filled} = {result}"

    # For the clipboard

    def _cells(self) -> list[list[str]]:
        lines = [[short(value, 6) for value in line] for line in self.table(0, _COPIED_ROWS).tolist()]
        return [self.headings, *lines, *[["..."] * len(self.headings)] * (self.rows > _COPIED_ROWS)]

    def as_text(self) -> str:
        lines = [self.caption, "", *aligned(self._cells(), right=True)]
        for title, sources in self.sections:
            lines += ["", title, *map(as_text, sources)]
        return "\n".join(lines) + "\n"

    def as_latex(self) -> str:
        escapes = str.maketrans(_ESCAPES)
        heading, *body = [
            "{}" + " & ".join(c.translate(escapes) for c in line) + r" \\" for line in self._cells()
        ]
        lines = [
            self.caption,
            "",
            rf"\begin{{tabular}}{{{'r' * len(self.headings)}}}",
            heading,
            r"\hline",
            *body,
        ]
        lines.append(r"\end{tabular}")
        for title, sources in self.sections:
            lines += ["", title, *(rf"\[ {source} \]" for source in sources)]
        return "\n".join(lines) + "\n"
