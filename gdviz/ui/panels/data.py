"""Data: the table itself, to read and to edit, with all that its reading left out."""

from functools import partial

import numpy as np
from PySide6.QtCore import QModelIndex, Qt
from PySide6.QtGui import QKeySequence, QShortcut

from gdviz.core import limits
from gdviz.core.experiment import Experiment
from gdviz.core.i18n import _
from gdviz.state.scene import Scene
from gdviz.tables import explain_choice
from gdviz.ui.panels.panel import Panel, scrolling
from gdviz.ui.widgets.basics import Watch, button, column, label, row, show_if
from gdviz.ui.widgets.grid import Grid
from gdviz.ui.workspace import Workspace


def _with_typed(line: int, place: int, text: str, experiment: Experiment) -> Experiment:
    """The line below the last one makes a new row."""
    frame, field = experiment.frame, experiment.frame.columns[place].field
    cells = {field.name: field.parse(text)}
    if line < frame.rows:
        unchanged = text == field.show(frame.columns[place].values[line])
        return experiment if unchanged else experiment.with_cells(line, cells)
    limits.ROWS.check(frame.rows + 1)
    return experiment.with_frame(frame.with_row(cells)) if text.strip() else experiment


class DataPanel(Panel):
    needs_run = False

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.grid, self._remarks, self._watch_remarks = (
            Grid(_("Data"), numbered=True),
            label("", "notice", wrap=True),
            Watch(),
        )
        self.grid.content.edited = lambda *typed: self.session.edit(partial(_with_typed, *typed))
        self.grid.content.row_name = lambda line: (
            str(line + 1) if line < self.session.experiment.frame.rows else "+"
        )
        self.grid.selectionModel().currentRowChanged.connect(self._light)
        for key, edit in ((Qt.Key.Key_Insert, self._insert), (Qt.Key.Key_Delete, self._remove)):
            QShortcut(QKeySequence(key), self.grid, edit, context=Qt.ShortcutContext.WidgetShortcut)
        self._reading = button(_("Reading options…"), self._preview, "link")
        buttons = row(
            button(_("Add a row"), self._insert, "link"),
            button(_("Remove rows"), self._remove, "link"),
            None,
            self._reading,
            gap=12,
        )
        remarks = scrolling(column(self._remarks, None), _("Details"))
        remarks.setFixedHeight(120)
        self.setLayout(column(self.grid, buttons, remarks))

    def _preview(self) -> None:
        origin = self.session.history.current.origin
        if origin.source:
            self.workspace.documents.preview(origin.source, origin.reading)

    def _light(self, index: QModelIndex) -> None:
        data = self.session.results.data
        place = 0 if data is None else int(np.searchsorted(data.kept, index.row()))
        is_used = data is not None and place < data.rows and data.kept[place] == index.row()
        self.session.post(partial(self.session.light, place if is_used else None))

    def _insert(self) -> None:
        rows, current = self.session.experiment.frame.rows, self.grid.currentIndex().row()
        at = min(current + 1, rows) if current >= 0 else rows
        if rows < limits.ROWS.most:
            self.session.edit(lambda experiment: experiment.with_frame(experiment.frame.with_row({}, at)))
            self.grid.setCurrentIndex(self.grid.content.index(at, 0))
            self.grid.setFocus()

    def _remove(self) -> None:
        chosen = np.zeros(self.session.experiment.frame.rows, bool)
        for part in self.grid.selected_ranges():
            chosen[part.top() : part.bottom() + 1] = True
        if chosen.any():
            self.session.edit(
                lambda experiment: experiment.with_frame(
                    experiment.frame.without_rows(np.flatnonzero(chosen))
                )
            )

    def refresh(self, scene: Scene) -> None:
        entry, data = self.session.history.current, scene.results.data
        frame, table = entry.experiment.frame, entry.origin.table
        if self.watch.changed(frame):
            self.grid.fill(
                frame.names,
                frame.rows + 1,
                lambda line: [
                    c.field.show(c.values[line]) if line < frame.rows else "" for c in frame.columns
                ],
            )
        dropped = data.dropped_note() if data else ""
        if self._watch_remarks.changed(entry.experiment.selection, table, dropped):
            remarks = [*explain_choice(table.frame if table else frame, entry.experiment.selection), dropped]
            if table is not None:
                remarks += [doubt.message for doubt in table.doubts] + [note.message for note in table.notes]
            self._remarks.setText("\n".join(filter(None, remarks)))
            show_if(self._reading, entry.origin.source)
