"""Compare: ready-made sets of runs, and a table of how each did."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QSizePolicy

from gdviz.core.errors import Progress
from gdviz.core.i18n import _
from gdviz.core.settings.spec import RunSpec
from gdviz.explain.comparison import (
    COMPARISONS,
    ComparisonPreset,
    comparison_notes,
    comparison_table,
    left_out,
    shared_convention,
)
from gdviz.state.scene import Results, Scene
from gdviz.ui.panels.panel import Panel
from gdviz.ui.widgets.basics import button, column, label, on_change, row, show_if, show_text
from gdviz.ui.widgets.grid import CellTable
from gdviz.ui.workspace import Workspace

_PRESET_ROWS = {"degree": 1, "l2": 1, "optimizer": 2}  # by what a set varies; the others stand first


class ComparePanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        presets = (row(), row(), row())
        self._presets = {}
        for name, comparison in COMPARISONS.items():
            preset = self._presets[name] = button(_(comparison.label), partial(self._compare, comparison))
            preset.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
            presets[_PRESET_ROWS.get(comparison.varies, 0)].addWidget(preset)
        self.grid = CellTable(_("Runs"), names_first=True)
        self.notes = label("", "small", wrap=True)
        unpin = button(
            _("Remove the pinned runs"), lambda: self.session.edit(lambda e: e.with_runs([e.spec])), "link"
        )
        about = _(
            "Pin a run, then change anything. The controls edit the first run; the others follow the data. "
            "“Steps to 1%” is when a run first comes within 1% of the best cost."
        )
        links = row(button(_("Pin this run"), workspace.trigger("pin"), "link"), None, unpin)
        fairness = _(
            "One rate suits some optimizers and not others. For “best rates”, each tries the same rates "
            "for the same steps, and keeps the one that ends lowest without first blowing up."
        )
        notes = (label(text, "small", wrap=True) for text in (about, fairness))
        self.setLayout(column(*presets, self.grid, self.notes, links, *notes, None, gap=8))

    def _compare(self, comparison: ComparisonPreset) -> None:
        run = self.session.scene.run
        experiment = self.session.experiment

        def work(progress: Progress) -> Callable[[], None]:
            return partial(take, comparison.specs(run.plan, progress))

        def take(specs: list[RunSpec]) -> None:
            if self.session.experiment != experiment:
                self.session.notices.say(_("The experiment changed meanwhile. Ask for the comparison again."))
                return
            self._adopt(comparison, specs)
            if comparison.of_optimizers and (note := left_out(run.plan)):
                self.session.notices.say(note)
            self.session.tell_of_validation_rows(experiment.spec)
            steps = specs[0].steps
            if steps and not run.plan.open_ended and steps < run.plan.steps:
                note = _("To try many rates in good time, these runs take {steps} steps, and not your {own}.")
                self.session.notices.add(note.format(steps=f"{steps:,}", own=f"{run.plan.steps:,}"))

        self.session.jobs["compare"].start(_("Running the sweep"), work)

    def _adopt(self, comparison: ComparisonPreset, specs: list[RunSpec]) -> None:
        views = self.session.state.chosen_views
        if "loss" not in views:  # the one to compare in
            views = (*views[:3], "loss")
        self.session.change_display(epochs=comparison.by_epoch, views=views)
        self.session.edit(lambda experiment: experiment.with_runs(specs))

    def refresh(self, scene: Scene) -> None:
        self._show(scene.results, scene.display.hide_answers)

    @on_change
    def _show(self, results: Results, hidden: bool) -> None:
        for name, preset in self._presets.items():
            show_if(preset, results.experiment.spec.uses(COMPARISONS[name].varies))
        notes = comparison_notes([run for run in results.runs if run])
        show_text(self.notes, " ".join([*notes, shared_convention(results.experiment.specs)]).strip())
        table = comparison_table([None if hidden else run for run in results.runs])
        self.grid.fill_with(
            [[name, *cells] for name, cells in zip(["", *results.names], table, strict=True)], 8
        )
