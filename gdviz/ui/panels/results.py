"""Results: the model at the end of the run, how good it is, and predictions."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit

from gdviz.core.errors import InputError, Progress
from gdviz.core.i18n import _
from gdviz.core.text import listing
from gdviz.core.typed import read_formula
from gdviz.explain.summary import parameter_table, score_table, settings_sentence
from gdviz.files.spreadsheets import write_predictions
from gdviz.landscapes.base import METHODS
from gdviz.runs.predict import Predictions, predict_rows, predict_typed
from gdviz.runs.run import Run
from gdviz.state.scene import Scene
from gdviz.ui import exports
from gdviz.ui.file_dialogs import TABLES, ask_and_write, ask_to_read
from gdviz.ui.panels.panel import Panel, scrolling
from gdviz.ui.widgets.basics import button, column, explain, holding, label, row, show_if
from gdviz.ui.widgets.grid import CellTable
from gdviz.ui.workspace import Workspace
from gdviz.views.wording import best_name

_MOST_WEIGHTS = 16  # in sight at once


class ResultsPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._title = label("", "heading")
        self._equation = label("", "model", wrap=True)
        self._about = label("", "small", wrap=True)
        self._equation.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._parameters = CellTable(_("Weights"), names_first=True)
        self._scores = CellTable(_("Errors"), names_first=True)
        explain(
            self._scores,
            _(
                "RMSE and MAE are the typical size of an error. R² is the share of y's variation that is "
                "explained."
            ),
        )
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
        heading = row(
            label(_("Predict"), "heading"),
            None,
            button(_("For a table…"), self._ask_table, "link"),
            self._save,
            gap=12,
        )
        self._predicting = holding(column(heading, self.typed, self._problem, self.predictions, self.notes))
        parts = (
            self._title,
            self._equation,
            self._parameters,
            self._scores,
            self._predicting,
            self._about,
            None,
        )
        self.setLayout(column(scrolling(column(*parts), _("Results"))))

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
            ask_and_write(
                self.workspace,
                self,
                "-predictions.csv",
                lambda path, _progress: write_predictions(path, shown, target),
            )

    def refresh(self, scene: Scene) -> None:
        hidden = scene.display.hide_answers
        cursor = scene.now if hidden else None
        if not self.watch.changed(scene.run, cursor, scene.display.predict, self._from_table):
            return
        run = scene.revealed(scene.run)
        title = _("So far, at step {step}") if hidden else _("At the end of the run, step {step}")
        self._title.setText(title.format(step=f"{run.steps:,}"))
        show_if(self._predicting, run.landscape.predictor)
        if run.landscape.predictor is None:
            self._show_function(run, hidden)
            return
        self._equation.setText(run.predictor.equation(run.end, 5, most_terms=6))
        self._parameters.fill_with(parameter_table(run, with_best=not hidden), _MOST_WEIGHTS)
        is_scored = run.finished or run.data.rows <= 10_000
        show_if(self._scores, is_scored)
        if is_scored:
            self._scores.fill_with(score_table(run, with_best=not hidden), 4)
        about = settings_sentence(run.plan)
        if not hidden and (optimum := run.landscape.optimum) is not None:
            about += " " + _("The best fit is by {method}, not by descent.").format(
                method=_(METHODS[optimum.method])
            )
        self._about.setText(about)
        self.typed.setPlaceholderText(listing(field.name for field in run.data.inputs))
        if self.typed.text() != scene.display.predict:
            self.typed.setText(scene.display.predict)
        self._predict(scene)

    def _show_function(self, run: Run, hidden: bool) -> None:
        table = parameter_table(run, with_best=False)
        table.append(["f", run.landscape.cost_text(run.cost, 6)])
        if not hidden and run.best is not None and run.best_cost is not None:
            best = [
                best_name(run, ""),
                *run.landscape.texts(run.best),
                run.landscape.cost_text(run.best_cost, 6),
            ]
            table = [[*line, cell] for line, cell in zip(table, best, strict=True)]
        self._equation.setText(
            "f = " + read_formula(run.plan.spec.function or "").text.rpartition("=")[2].strip()
        )
        self._parameters.fill_with(table, _MOST_WEIGHTS)
        self._scores.hide()
        self._about.setText(settings_sentence(run.plan))

    def _predict(self, scene: Scene) -> None:
        problem = ""
        shown = self._from_table[1] if self._from_table and self._from_table[0] is scene.run else None
        if scene.display.hide_answers:
            shown = None  # they are from the end of the run
        try:
            if scene.display.predict.strip():
                shown = predict_typed(scene.revealed(scene.run), scene.display.predict)
        except InputError as error:
            problem = str(error)
            shown = None
        self._problem.setText(problem)
        self._shown = shown
        self.notes.setText(" ".join(note.message for note in shown.notes) if shown else "")
        show_if(self.notes, self.notes.text())
        for widget, wanted in ((self._problem, problem), (self.predictions, shown), (self._save, shown)):
            show_if(widget, wanted)
        if shown is not None:
            self.predictions.fill(shown.headings(scene.run.data.target.name), len(shown.values), shown.cells)
            self.predictions.fit_height(8)
