"""Compare: ready-made sets of runs, and a table of how each did."""

from functools import partial

from PySide6.QtWidgets import QGridLayout, QSizePolicy

from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.runs.compare import COMPARISONS, Comparison, comparison_table
from gdviz.state.scene import Results, Scene
from gdviz.ui.panels.panel import Panel
from gdviz.ui.widgets.basics import button, column, label, on_change, row
from gdviz.ui.widgets.grid import CellTable
from gdviz.ui.workspace import Workspace


class ComparePanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        presets = QGridLayout()
        for place, comparison in enumerate(COMPARISONS.values()):
            preset = button(_(comparison.label), partial(self._compare, comparison))
            preset.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
            presets.addWidget(preset, *divmod(place, 2))
        self.grid = CellTable(_("Runs"), names_first=True)
        unpin = button(
            _("Remove the pinned runs"), lambda: self.session.edit(lambda e: e.with_runs([e.spec])), "link"
        )
        about = _(
            "Pin a run, then change anything. The controls edit the first run; the others follow the data. "
            "“Steps to 1%” is when a run first comes within 1% of the best cost."
        )
        links = row(button(_("Pin this run"), workspace.trigger("pin"), "link"), None, unpin)
        self.setLayout(column(presets, self.grid, links, label(about, "small", wrap=True), None, gap=8))

    def _compare(self, comparison: Comparison) -> None:
        plan = self.session.scene.run.plan
        try:
            specs = comparison.specs(plan)
        except InputError as error:
            self.session.notices.refuse(error)
            return
        views = tuple(
            dict.fromkeys((self.session.state.display.views[0], "loss", *self.session.state.display.views))
        )[:4]
        # Beside a panel there may be room for two views only, and Loss is the one to compare in.
        self.session.change_display(epochs=comparison.by_epoch, views=views)
        self.session.edit(lambda experiment: experiment.with_runs(specs))

    def refresh(self, scene: Scene) -> None:
        self._show(scene.results, scene.display.hide_answers)

    @on_change
    def _show(self, results: Results, hidden: bool) -> None:
        table = comparison_table([None if hidden else run for run in results.runs])
        self.grid.fill_with(
            [[name, *cells] for name, cells in zip(["", *results.names], table, strict=True)], 8
        )
