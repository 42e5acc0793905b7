"""Results: the model at the end of the run, how good it is, and predictions."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit

from gdviz.core.errors import InputError, Progress
from gdviz.core.i18n import _
from gdviz.core.text import listing
from gdviz.explain.summary import DATES_IN_DAYS, settings_sentence, summary_of
from gdviz.files.spreadsheets import write_predictions
from gdviz.objectives.reference.reference import METHODS
from gdviz.state.scene import Scene
from gdviz.training.predict import Predictions, predict_rows, predict_typed
from gdviz.ui import exports
from gdviz.ui.dialogs.files import TABLES, ask_and_write, ask_to_read
from gdviz.ui.panels.panel import Panel, scrolling
from gdviz.ui.widgets.basics import (
    button,
    column,
    explain,
    holding,
    label,
    on_change,
    row,
    show_if,
    show_text,
)
from gdviz.ui.widgets.grid import CellTable
from gdviz.ui.workspace import Workspace
from gdviz.views.classes.styles import probability_text
from gdviz.views.wording import best_name

# So many rows of each table are in sight at once.
_MOST_WEIGHTS = 16
_MOST_SCORES = 6
_MOST_CLASSES = 9
_MOST_PREDICTIONS = 8
_FEW_INPUTS = 3  # after which the answer is still in sight
_SCORED_ROWS = 10_000  # while a run is computed or played...
_SCORED_WORK = 30_000_000  # ...and multiplications


def _headings(shown: Predictions, target: str) -> list[str]:
    """After many features or probabilities, the answer would be out of sight. Then it goes first."""
    names = shown.headings(target)
    inputs = len(shown.inputs)
    if shown.outputs:
        return [names[-1], _("probability"), *names[inputs:-1], *names[:inputs]]
    return _answer_in_sight(names, inputs)


def _answer_in_sight(cells: list[str], inputs: int) -> list[str]:
    return cells[inputs:] + cells[:inputs] if inputs > _FEW_INPUTS else cells


def _cells(shown: Predictions, row: int) -> list[str]:
    cells = shown.cells(row)
    if not shown.outputs:
        return _answer_in_sight(cells, len(shown.inputs))
    shares = shown.values[row]
    return [cells[-1], *map(probability_text, (shares.max(), *shares)), *cells[: len(shown.inputs)]]


class ResultsPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._title = label("", "heading")
        self._equation = label("", "model", wrap=True)
        self._about = label("", "small", wrap=True)
        self._equation.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._parameters = CellTable(_("Weights"), names_first=True)
        self._scores = CellTable(_("Errors"), names_first=True)
        self._by_class = CellTable(_("Scores by class"), names_first=True)
        self._score_notes = label("", "small", wrap=True)
        self._scoring = holding(column(self._scores, self._by_class, self._score_notes))
        self._listed = button(_("List every parameter"), self._list_all, "link")
        self._lists_all = False
        self.typed = QLineEdit()
        self.predictions = CellTable(_("Predict"))
        self._problem = label("", "error", wrap=True)
        self.notes = label("", "small", wrap=True)
        self.typed.setAccessibleName(_("Values to predict for"))
        explain(self.typed, _("Commas between values, semicolons between rows."))
        self.typed.textEdited.connect(self._type)
        self._from_table: tuple[object, Predictions] | None = None
        self._shown: Predictions | None = None
        self._save = button(_("Save as CSV…"), self._ask_save, "link")
        for_a_table = button(_("For a table…"), self._ask_table, "link")
        heading = row(label(_("Predict"), "heading"), None, for_a_table, self._save, gap=12)
        self._predicting = holding(column(heading, self.typed, self._problem, self.predictions, self.notes))
        self._model_parts = (self._equation, self._parameters, self._listed)
        self._use_parts = (self._scoring, self._predicting)
        self._parts = column(self._title, *self._model_parts, *self._use_parts, self._about, None)
        self.setLayout(column(scrolling(self._parts, _("Results"))))

    @on_change
    def _arrange(self, classifies: bool) -> None:
        """A classifier leads with its accuracy and its predictions."""
        ordered = self._use_parts + self._model_parts if classifies else self._model_parts + self._use_parts
        for index, widget in enumerate(ordered, 1):
            self._parts.removeWidget(widget)
            self._parts.insertWidget(index, widget)
        errors = _(
            "RMSE and MAE are the typical size of an error. R² is the share of y's variance that is "
            "explained."
        )
        classes = _(
            "Accuracy is the share of rows that get their own class. Precision is the share of the rows "
            "given a class that have it, and recall the share of its rows that are found. F1 joins the two. "
            "AUC is the chance that one of its rows gets a higher probability than a row of another class."
        )
        explain(self._scoring, classes if classifies else errors)

    def _list_all(self) -> None:
        self._lists_all = True
        self.session.redraw()

    def _type(self, text: str) -> None:
        self._from_table = None
        self.session.change_display(predict=text)

    def _ask_table(self) -> None:
        if not (run := exports.finished_run(self.workspace)):
            return

        def chosen(path: Path) -> None:
            def work(progress: Progress) -> Callable[[], None]:
                predictions = predict_rows(run, path, progress)
                return lambda: self._take(run, predictions)

            self.workspace.session.jobs["preview"].start(_("Reading"), work)

        ask_to_read(self.workspace, self, TABLES, chosen)

    def _take(self, run: object, predictions: Predictions) -> None:
        self._from_table = run, predictions
        self.session.change_display(predict="")

    def _ask_save(self) -> None:
        if (shown := self._shown) is not None:
            target = self.session.experiment.selection.target
            write = partial(write_predictions, predictions=shown, target=target)
            ask_and_write(self.workspace, self, "-predictions.csv", lambda path, _progress: write(path))

    def refresh(self, scene: Scene) -> None:
        cursor = scene.now if scene.display.hide_answers else None
        self._show(scene.run, cursor, scene.display.predict, self._from_table, self._lists_all)

    @on_change
    def _show(self, *_what_it_depends_on: object) -> None:
        scene = self.session.scene
        hidden = scene.display.hide_answers
        run = scene.revealed(scene.run)
        summary = summary_of(run)
        model = run.objective.model
        title = _("So far, at step {step}") if hidden else _("At the end of the run, step {step}")
        if run.best_step is not None:
            title = _("At the best step, {step} of {last}")
        self._title.setText(title.format(step=f"{run.kept_step:,}", last=f"{run.steps:,}"))
        self._arrange(bool(model and model.examples.classes))
        overview = None if self._lists_all else summary.overview_table()
        show_if(self._listed, overview)
        best_heading = "" if model or hidden else best_name(run, "")
        table = overview or summary.parameter_table(with_best=not hidden, best_heading=best_heading)
        self._parameters.fill_with(table, _MOST_WEIGHTS)
        is_quick = model and run.data.rows <= min(_SCORED_ROWS, _SCORED_WORK // run.trace.size)
        show_if(self._scoring, model and (run.finished or is_quick))
        if not self._scoring.isHidden():
            self._scores.fill_with(summary.score_table(with_best=not hidden), _MOST_SCORES)
            show_text(self._score_notes, " ".join(summary.score_notes()))
            show_if(self._by_class, by_class := summary.class_table())
            if by_class:
                self._by_class.fill_with(by_class, _MOST_CLASSES)
        show_if(self._predicting, model)
        about = [settings_sentence(run.plan)]
        if model:
            self._equation.setText(model.equation(run.end, 5, most_terms=6))
            if not hidden and summary.optimum:
                method = _(METHODS[summary.optimum.method])
                about.append(_("The best fit is by {method}, not by descent.").format(method=method))
            if run.data.has_dates:
                about.append(_(DATES_IN_DAYS))
            self._predict(scene)
        elif function := run.plan.spec.formula:
            self._equation.setText("f = " + function.right_side)
        self._about.setText(" ".join(about))

    def _predict(self, scene: Scene) -> None:
        typed = scene.display.predict
        self.typed.setPlaceholderText(listing(field.name for field in scene.run.data.inputs))
        if self.typed.text() != typed:
            self.typed.setText(typed)
        problem = ""
        shown = None
        if typed.strip():
            try:
                shown = predict_typed(scene.revealed(scene.run), typed)
            except InputError as error:
                problem = str(error)
        elif self._from_table and self._from_table[0] is scene.run and not scene.display.hide_answers:
            shown = self._from_table[1]  # they are from the end of the run
        self._shown = shown
        show_text(self._problem, problem)
        show_text(self.notes, " ".join(note.message for note in shown.notes) if shown else "")
        show_if(self.predictions, shown)
        show_if(self._save, shown)
        if shown is not None:
            headings = _headings(shown, scene.run.data.target.name)
            self.predictions.fill(headings, len(shown.values), partial(_cells, shown))
            self.predictions.fit_height(_MOST_PREDICTIONS)
