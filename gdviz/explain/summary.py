"""What is told of a run: by the command line, its JSON, the Results panel and a run's repr alike."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.catalog.optimizers import SCHEDULES
from gdviz.core.catalog.scaling import COORDINATES, SCALINGS
from gdviz.core.i18n import N_, _
from gdviz.core.settings.spec import NETWORK, ONE_UNIT, SOFTMAX
from gdviz.core.text import aligned, exact, percent, short, shortened
from gdviz.engine.plan import Plan
from gdviz.formulas.digits import subscript
from gdviz.objectives.models.dense import Dense
from gdviz.objectives.models.scores import ClassScores
from gdviz.training.run import Run

LINE_WIDTH = 110  # of a table in the terminal
DATES_IN_DAYS = N_("Dates are in days since 1970-01-01.")
_MOST_COLUMNS = 8  # of parameters, in the terminal's table of steps
_FEW_WEIGHTS = 9  # of a network, to have a column each there: those of 2-2-1
_MOST_PRINTED = 80  # weights, layer by layer
_MOST_LISTED = 300  # parameters; a larger network is told by its layers, until the user asks for them all
_MOST_READ_OUT = 2  # parameters, beside the timeline
_SCORE_NAMES = {
    "train": N_("this run"),
    "exact_train": N_("best fit"),
    "validation": N_("this run, validation rows"),
    "exact_validation": N_("best fit, validation rows"),
    "test": N_("this run, test rows"),
    "exact_test": N_("best fit, test rows"),
}
# A search cannot promise that there is no better fit.
_SEARCHED_NAMES = _SCORE_NAMES | {
    "exact_train": N_("best fit found"),
    "exact_validation": N_("best fit found, validation rows"),
    "exact_test": N_("best fit found, test rows"),
}
_CLASS_NAMES = {
    "train": N_("class {name}"),
    "validation": N_("class {name}, validation rows"),
    "test": N_("class {name}, test rows"),
}


def _class_cells(scores: ClassScores) -> list[str]:
    """A dash stands for a score that would be 0 / 0."""
    shares = ["–" if share is None else percent(share) for share in (scores.precision, scores.recall)]
    return [*shares, *("–" if value is None else f"{value:.3f}" for value in (scores.f1, scores.auc))]


@dataclass(frozen=True, eq=False)
class Point:
    """Some parameters with their cost. The weights and the bias are the output layer's."""

    weights: Floats
    bias: Any  # a number, or under softmax one for each class
    cost: float
    parameters: Floats


class Summary:
    """A run in numbers, words and tables, with its parameters told by name as suits a typed formula.

    A table is a list of rows of text, of which the first has the headings.
    """

    steps_have_accuracy = False
    _equation_tells_dates = False
    _scaled_sentence = N_("The {scaled} parameters, which descent moves: {values}")

    def __init__(self, run: Run) -> None:
        self.run = run
        self.objective = run.objective
        self.coordinates = run.objective.coordinates
        self.optimum = run.objective.reference.optimum

    def _point(self, values: Floats, cost: float) -> Point:
        weights, bias = self.coordinates.weights_and_bias(values)
        return Point(weights.copy(), bias.copy() if bias.ndim else float(bias), cost, values.copy())

    @property
    def end(self) -> Point:
        """This is the end of the run, in the data's units."""
        return self._point(self.coordinates.to_data(self.run.end), self.run.cost)

    @property
    def scaled(self) -> Point:
        """This is the end of the run, in the coordinates that descent ran in."""
        return self._point(self.run.end, self.run.cost)

    @property
    def best(self) -> Point | None:
        """This is the optimum in the data's units, if one is known."""
        if self.run.best is None or self.run.best_cost is None:
            return None
        return self._point(self.coordinates.to_data(self.run.best), self.run.best_cost)

    @property
    def layers(self) -> list[tuple[Floats, Floats]]:
        return self.coordinates.layer_pairs(self.end.parameters)

    # Tables

    @property
    def _score_names(self) -> dict[str, str]:
        return _SEARCHED_NAMES if self.optimum and self.optimum.method == "search" else _SCORE_NAMES

    def parameter_table(self, *, with_best: bool = True, best_heading: str = "") -> list[list[str]]:
        """Tabulate each parameter at the end: in the data's units, scaled, and at its best."""
        run = self.run
        columns = {_("this run"): self.coordinates.texts(run.end)}
        if self.objective.scale != "none":
            columns[_(COORDINATES[self.objective.scale])] = [short(value, 6) for value in run.end]
        costs = [run.cost]
        if with_best and run.best is not None and run.best_cost is not None:
            columns[best_heading or _(self._score_names["exact_train"])] = self.coordinates.texts(run.best)
            costs.append(run.best_cost)
        rows = zip(self.objective.names, self.coordinates.labels, *columns.values(), strict=True)
        table = [["", *columns], *([f"{name} {label}".strip(), *cells] for name, label, *cells in rows)]
        if self.objective.model is None:  # a function has no scores to tell how low it got
            table.append(["f", *(self.objective.cost_text(cost, 6) for cost in costs)])
        return table

    def overview_table(self) -> list[list[str]] | None:
        """Return a short table to stand in for the parameters, where those are too many to list."""
        return None

    def score_table(self, *, with_best: bool = True) -> list[list[str]]:
        """Tabulate how the run and the best fit do on each part of the rows."""
        examples = self.run.model.examples
        classifies = examples.classes is not None
        table = [["", _("accuracy"), _("rows wrong")] if classifies else ["", "RMSE", "MAE", "R²"]]
        for key, name in self._score_names.items():
            scores = self.run.scores.get(key)
            if scores is None or (key.startswith("exact") and not with_best):
                continue
            if scores.accuracy is None:
                r2 = "–" if scores.r2 is None else short(scores.r2, 5)
                cells = [short(scores.rmse, 6), short(scores.mae, 6), r2]
            else:
                rows = len(examples.parts[key.removeprefix("exact_")].y)
                cells = [percent(scores.accuracy), f"{round((1 - scores.accuracy) * rows):,} / {rows:,}"]
            table.append([_(name), *cells])
        return table

    def class_table(self) -> list[list[str]] | None:
        """Tabulate how well a classifier finds each class."""
        examples = self.run.model.examples
        if (names := examples.class_names) is None:
            return None
        table = [["", _("precision"), _("recall"), "F1", "AUC"]]
        for part in examples.parts:
            for name, own in zip(names, self.run.scores[part].by_class, strict=True):
                table.append([_(_CLASS_NAMES[part]).format(name=shortened(name)), *_class_cells(own)])
        return table

    def score_notes(self) -> list[str]:
        """Say which step and which threshold the scores are of, where there is a choice."""
        run = self.run
        notes = []
        if run.best_step is not None:
            text = _("Early stopping keeps the model of step {step}, where the validation cost was lowest.")
            notes.append(text.format(step=f"{run.best_step:,}"))
        if run.plan.spec.uses("threshold") and (names := run.model.examples.class_names):
            text = _("A row is given the class “{name}” at a probability of {threshold} or more.")
            notes.append(text.format(name=shortened(names[1]), threshold=exact(run.plan.spec.threshold)))
        return notes

    # For Python and the terminal

    def in_brief(self) -> str:
        named = zip(self.objective.names, self.end.parameters.tolist(), strict=True)
        return ", ".join([*(f"{name}={value}" for name, value in named), f"cost={self.run.cost}"])

    def own_keys(self) -> dict[str, Any]:
        """Return the part of the JSON report that other models lack."""
        assert self.coordinates.typed
        start = start_in_data_units(self.run.plan)
        return {"formula": self.coordinates.typed.right_side, "start": start.tolist()}

    def step_columns(self) -> Sequence[int]:
        """Choose the parameters for the table of steps. The last one stays, since it may be the bias."""
        size = self.objective.size
        return range(size) if size <= _MOST_COLUMNS else [*range(_MOST_COLUMNS - 1), size - 1]

    def model_lines(self) -> Iterator[str]:
        """Yield the equation of a fitted model, and the numbers that it leaves out."""
        yield self.run.model.equation(self.run.end, digits=6)
        if self.run.data.has_dates and not self._equation_tells_dates:
            yield _(DATES_IN_DAYS)
        yield from self.parameter_lines()

    def parameter_lines(self) -> list[str]:
        if self.objective.scale == "none":
            return []
        named = zip(self.objective.names, self.run.end.tolist(), strict=True)
        values = ", ".join(f"{name} = {short(value, 6)}" for name, value in named)
        return [_(self._scaled_sentence).format(scaled=_(COORDINATES[self.objective.scale]), values=values)]

    def fit_text(self, parameters: Floats) -> str:
        """Tell on one line what some other parameters fit."""
        return self.run.model.equation(parameters, digits=6)


class _OneUnitSummary(Summary):
    """The parameters of a line are its weights and its bias."""

    _equation_tells_dates = True
    _scaled_sentence = N_("On the {scaled} features: {values}")

    def in_brief(self) -> str:
        return f"weights={self.end.weights.tolist()}, bias={self.end.bias}"

    def own_keys(self) -> dict[str, Any]:
        return {}


class _LayersSummary(Summary):
    """The parameters of softmax or a network are told as matrices, since its equation has no numbers."""

    coordinates: Dense
    steps_have_accuracy = True

    def overview_table(self) -> list[list[str]] | None:
        """It is in the coordinates that descent runs in, where the layers can be compared."""
        if self.objective.size <= _MOST_LISTED:
            return None
        table = [[_(COORDINATES[self.objective.scale]), _("shape"), _("lowest"), _("highest")]]
        for number, pair in enumerate(self.coordinates.layer_pairs(self.run.end), 1):
            for letter, values in zip("Wb" if self.run.plan.spec.bias else "W", pair, strict=False):
                shape = " × ".join(map(str, values.shape))
                table.append([f"{letter}{number}", shape, short(values.min(), 4), short(values.max(), 4)])
        return table

    def in_brief(self) -> str:
        return f"layers={'-'.join(map(str, self.coordinates.layers.sizes))}, cost={self.run.cost}"

    def own_keys(self) -> dict[str, Any]:
        spec = self.run.plan.spec
        return {
            "activation": spec.activation if spec.uses("activation") else None,
            "layers": [{"weights": weights.tolist(), "bias": bias.tolist()} for weights, bias in self.layers],
        }

    def step_columns(self) -> Sequence[int]:
        return range(self.objective.size) if self.objective.size <= _FEW_WEIGHTS else ()

    def parameter_lines(self) -> list[str]:
        """Write each layer's W, with b as its last row, in the data's units; or say where to get them."""
        model = self.coordinates
        message = _(
            "Its {count} parameters are too many to print here. Add --json to get them, layer by layer."
        )
        too_many = [message.format(count=f"{model.size:,}")]
        if model.size > _MOST_PRINTED:
            return too_many
        lines = []
        texts = np.array(model.texts(self.run.end))
        matrices = model.layers.matrices(np.arange(model.size))
        for layer, indices in enumerate(matrices):
            number = subscript(layer + 1) if len(matrices) > 1 else ""
            sources = [*model.unit_names(layer), f"b{number}"]  # without a bias, no row takes the last
            rows = ([source, *values] for source, values in zip(sources, texts[indices], strict=False))
            lines += ["", *aligned([[f"W{number}", *model.unit_names(layer + 1)], *rows], right=True)]
        return lines if max(map(len, lines)) <= LINE_WIDTH else too_many

    def fit_text(self, parameters: Floats) -> str:
        return f"{_('cost')} {short(float(self.objective.cost(parameters)), 6)}"


_SUMMARIES = {ONE_UNIT: _OneUnitSummary, SOFTMAX: _LayersSummary, NETWORK: _LayersSummary}


def summary_of(run: Run) -> Summary:
    return _SUMMARIES.get(run.plan.spec.family, Summary)(run)


def start_in_data_units(plan: Plan) -> Floats:
    """Return the start as it would be typed. An auto start is spared the rounding of a scaling."""
    coordinates = plan.objective.coordinates
    return np.array(coordinates.pivot) if plan.spec.has_auto_start else coordinates.to_data(plan.start)


def settings_sentence(plan: Plan) -> str:
    sentence = _(
        "{optimizer} on {rows} rows. Cost: {cost}. Learning rate: {rate} ({schedule}). Scaling: {scale}."
    )
    if not plan.objective.rows:
        sentence = _("{optimizer}. Learning rate: {rate} ({schedule}).")
    if plan.has_auto_batches:
        sentence += " " + _("Auto batch size: {rows} rows.").format(rows=plan.batch_size)
    if plan.even_weights:
        sentence += " " + _("Each batch counts by its share of the rows.")
    sentence = sentence.format(
        optimizer=_(plan.optimizer.label),
        rows=f"{plan.objective.rows:,}",
        cost=plan.spec.cost,
        rate=exact(plan.rate),
        schedule=_(SCHEDULES[plan.schedule].label).lower(),
        scale=_(SCALINGS[plan.objective.scale]).lower(),
    )
    if plan.spec.has_auto_start:
        named = zip(plan.objective.names, start_in_data_units(plan), strict=True)
        start = ", ".join(f"{name} = {exact(value)}" for name, value in named)
        sentence += " " + _("Auto start: {start}.").format(start=start)
    return sentence


def readouts(run: Run, steps: Sequence[int], last: int | None) -> list[list[str]]:
    """Tell each step, then the parameters in the data's units if they are few, then the cost."""
    objective = run.objective
    own = np.minimum(steps, run.steps)
    step_words = _("step {step} / {last}").format(step="{:,}", last="?" if last is None else f"{last:,}")
    columns = [list(map(step_words.format, steps))]
    if run.trace.size <= _MOST_READ_OUT:
        values = objective.coordinates.shown(run.trace.parameters[own])
        for symbol, column in zip(objective.names, values.T.tolist(), strict=True):
            columns.append([f"{symbol} {short(value, 5)}" for value in column])
    height = _("cost") if objective.rows else "f"
    if run.plan.averages_costs:  # all but the fitted model's are means over the last batches
        height += " ≈"
    costs = map(run.cost_at, own.tolist()) if run.plan.estimates_costs else run.trace.cost[own].tolist()
    columns.append([f"{height} {objective.cost_text(cost, 5)}" for cost in costs])
    return list(map(list, zip(*columns, strict=True)))


def readout(run: Run, step: int, last: int | None) -> list[str]:
    return readouts(run, [step], last)[0]


def usual_interval(steps: int, rows: int) -> int:
    """Return a round number of steps between the rows of a table, for at most that many rows."""
    return next(n for power in count() for factor in (1, 2, 5) if (n := factor * 10**power) * rows >= steps)
