"""Working: the current step, as a student would compute it by hand."""

from collections.abc import Callable
from functools import lru_cache, partial

from PySide6.QtCore import QEvent, QModelIndex, QObject
from PySide6.QtGui import QGuiApplication

from gdviz.core.i18n import _
from gdviz.core.text import short
from gdviz.explain.working import Working, working_for
from gdviz.runs.run import Run
from gdviz.runs.slices import chosen_parameter
from gdviz.state.scene import Scene
from gdviz.ui.panels.panel import Panel, scrolling
from gdviz.ui.widgets.basics import button, column, label, on_change, row, show_if
from gdviz.ui.widgets.grid import CellTable
from gdviz.ui.widgets.typeset import Formulas
from gdviz.ui.workspace import Workspace

_BLOCK = 16  # rows that are worked out together


class WorkingPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.working: Working | None = None
        self._caption = label("", "muted", wrap=True)
        self.grid = CellTable(_("Working"))
        self.formulas = Formulas(workspace.theme, 13)
        self.grid.setMouseTracking(True)
        self.grid.setSelectionBehavior(CellTable.SelectionBehavior.SelectRows)
        self.grid.entered.connect(self._light)
        self.grid.selectionModel().currentRowChanged.connect(self._light)
        self.grid.viewport().installEventFilter(self)
        copies = [
            button(text, partial(self._copy, form), "link")
            for text, form in ((_("Copy as text"), Working.as_text), (_("Copy as LaTeX"), Working.as_latex))
        ]
        sums = scrolling(column(self.formulas, None), _("Working"))
        self.setLayout(column(self._caption, self.grid, sums, row(None, *copies, gap=12), gap=4))

    def _copy(self, form: Callable[[Working], str]) -> None:
        if self.working is not None:
            QGuiApplication.clipboard().setText(form(self.working))
            self.session.notices.say(_("The working is on the clipboard."))

    def _light(self, index: QModelIndex) -> None:
        if self.working is not None and 0 <= index.row() < self.working.rows:
            self.session.change(lit_row=int(self.working.dataset_rows(index.row(), 1)[0]))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Leave:
            self.session.change(lit_row=None)
        return False

    def refresh(self, scene: Scene) -> None:
        self._show(scene.run, scene.now, chosen_parameter(scene.run, scene.display))

    @on_change
    def _show(self, run: Run, step: int, weight: int) -> None:
        working = self.working = working_for(run.landscape, run, step, weight)
        block = lru_cache(maxsize=4)(lambda number: working.table(number * _BLOCK, _BLOCK).tolist())
        self._caption.setText(working.caption)
        self.grid.fill(
            working.headings,
            working.rows,
            lambda line: [short(value, 5) for value in block(line // _BLOCK)[line % _BLOCK]],
        )
        self.grid.fit_height(7)
        show_if(self.grid, working.rows)
        self.formulas.set_formulas(
            [line for title, sources in working.sections for line in (f"#{title}", *sources)]
        )
