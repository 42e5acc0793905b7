"""Data: the table itself, to read and to edit, with all that its reading left out."""

from functools import partial

import numpy as np
from PySide6.QtCore import QModelIndex, Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QMenu

from gdviz.core import limits
from gdviz.core.data.dataset import Dataset, Selection
from gdviz.core.data.frame import DataFrame
from gdviz.core.errors import InputError
from gdviz.core.experiment import Experiment
from gdviz.core.i18n import _, ngettext
from gdviz.sources import reading_notes
from gdviz.state.app_state import Origin
from gdviz.state.edits.classes import following_classes, target_of, with_class, with_class_renamed
from gdviz.state.edits.table import renamed, with_pasted, with_typed
from gdviz.state.notices import without_flags
from gdviz.state.scene import Scene
from gdviz.tables import explain_choice
from gdviz.ui.dialogs import basic as dialogs
from gdviz.ui.panels.panel import Panel, scrolling
from gdviz.ui.widgets.basics import add_item, button, column, label, menu_button, on_change, row, show_if
from gdviz.ui.widgets.grid import CellTable, row_cells
from gdviz.ui.workspace import Workspace
from gdviz.views.classes.styles import one_line


def _has_labels(experiment: Experiment) -> bool:
    """Tell whether the model is a classifier whose target is text."""
    levels = target_of(experiment).field.levels
    return experiment.spec.output.classifies and 0 < len(levels) <= limits.CATEGORIES


class DataPanel(Panel):
    needs_run = False

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.grid = CellTable(_("Data"), numbered=True)
        self._remarks = label("", "notice", wrap=True)
        self.grid.content.edited = self._type
        self.grid.content.row_name = lambda index: (
            str(index + 1) if index < self.session.experiment.frame.rows else "+"
        )
        self.grid.selectionModel().currentRowChanged.connect(self._light)
        for keys, edit in ((dialogs.ADD_ROW_KEYS, self._insert), (dialogs.REMOVE_ROW_KEYS, self._remove)):
            for key in keys:
                QShortcut(QKeySequence(key), self.grid, edit, context=Qt.ShortcutContext.WidgetShortcut)
        self.grid.horizontalHeader().sectionDoubleClicked.connect(self._ask_name)
        self._reading = button(_("Reading options…"), self._preview, "link")
        self._classes = menu_button(_("Rename a class"), self._fill_classes, "link")
        buttons = row(
            button(_("Add a row"), self._insert, "link"),
            button(_("Remove rows"), self._remove, "link"),
            button(_("Rename a column…"), lambda: self._ask_name(self.grid.currentIndex().column()), "link"),
            None,
            self._reading,
            gap=12,
        )
        remarks = scrolling(column(self._remarks, None), _("Details"))
        remarks.setFixedHeight(120)
        self.setLayout(column(self.grid, buttons, row(self._classes, None), remarks))

    def _type(self, row_index: int, column_index: int, text: str) -> bool:
        """An unknown label may be a slip, so it starts a class only when the user says so."""
        experiment = self.session.experiment
        field = experiment.frame.columns[column_index].field
        typed = partial(with_typed, row=row_index, column=column_index, text=text)
        if field.name != experiment.selection.target or not _has_labels(experiment):
            return self.session.edit(typed)
        label = field.label_for(text.strip())
        if not label or label in field.levels:
            return self.session.edit(lambda old: following_classes(old, typed(old)))
        start = partial(self.session.edit, lambda old: following_classes(old, typed(with_class(old, label))))
        self.session.notices.refuse(field.misfit(label), (_("Add it as a new class"), start))
        return False

    def _fill_classes(self, menu: QMenu) -> None:
        for level in target_of(self.session.experiment).field.levels:
            add_item(menu, one_line(level), partial(self._ask_class_name, level))

    def _ask_class_name(self, old: str) -> None:
        question = _("A new name for the class “{name}”:").format(name=one_line(old))
        dialogs.ask_text(self, question, old, _("Rename"), partial(self._rename_class, old))

    def _rename_class(self, old: str, new: str) -> None:
        is_chosen = self.session.state.display.adding_label == old
        if self.session.edit(partial(with_class_renamed, old=old, new=new)) and is_chosen:
            self.session.change_display(adding_label=" ".join(new.split()))

    def _ask_name(self, column_index: int) -> None:
        old = self.session.experiment.frame.names[max(column_index, 0)]
        question = _("A new name for the column “{name}”:").format(name=old)
        dialogs.ask_text(self, question, old, _("Rename"), partial(self._rename, old))

    def _rename(self, old: str, new: str) -> None:
        self.session.edit(partial(renamed, old=old, new=new))

    def _preview(self) -> None:
        origin = self.session.state.origin
        if origin.source:
            self.workspace.prompts.preview(origin.source, origin.reading)

    def _light(self, index: QModelIndex) -> None:
        data = self.session.results.data if self.session.up_to_date else None  # rows may have moved
        kept_row = 0 if data is None else int(np.searchsorted(data.kept, index.row()))
        is_used = data is not None and kept_row < data.rows and data.kept[kept_row] == index.row()
        self.session.post(partial(self.session.change, lit_row=kept_row if is_used else None))

    def _insert(self) -> None:
        rows = self.session.experiment.frame.rows
        current = self.grid.currentIndex().row()
        at = min(current + 1, rows) if current >= 0 else rows
        if rows < limits.ROWS.most:
            self.session.edit(lambda experiment: experiment.with_frame(experiment.frame.with_row({}, at)))
            self.grid.select(at, 0)
            self.grid.setFocus()

    def _remove(self) -> None:
        chosen = np.zeros(self.session.experiment.frame.rows, bool)
        for part in self.grid.selected_ranges():
            chosen[part.top() : part.bottom() + 1] = True
        rows = np.flatnonzero(chosen)
        if len(rows) and self.session.edit(lambda old: old.with_frame(old.frame.without_rows(rows))):
            # In a spreadsheet, these keys would only have emptied the cell.
            message = ngettext(
                "{count} whole row was removed.", "{count} whole rows were removed.", len(rows)
            )
            undo = (_("Undo"), self.workspace.trigger("undo"))
            self.session.notices.say(message.format(count=f"{len(rows):,}"), undo)

    def _paste_target(self) -> tuple[int, int] | None:
        """The “+” row counts without the focus too, which the Paste button draws away."""
        current = self.grid.currentIndex()
        ranges = self.grid.selected_ranges()
        plus_row = self.session.experiment.frame.rows
        if not (self.grid.hasFocus() or (ranges and current.row() == plus_row)):
            return None
        if not ranges:  # after a click below the rows
            return plus_row, 0
        # Ctrl+End moves the cursor out of the selection.
        corner = next((part.topLeft() for part in ranges if part.contains(current)), current)
        return (corner.row(), corner.column()) if corner.isValid() else None

    def paste(self, text: str) -> bool:
        session = self.session
        target = self._paste_target()
        if target is None:
            return False
        appending = target[0] == session.experiment.frame.rows
        try:
            pasted = with_pasted(session.experiment, text, *target)
        except InputError as error:
            session.notices.refuse(
                error, (_("Open as a new table"), partial(self.workspace.documents.paste, text))
            )
            return True
        session.edit(lambda _experiment: pasted)
        if appending:  # so that the next paste is added too
            self.grid.select(pasted.frame.rows, 0)
        return True

    def refresh(self, scene: Scene) -> None:
        state = self.session.state
        frame = state.experiment.frame
        data = scene.results.data
        self._show_cells(frame)
        show_if(self._classes, _has_labels(state.experiment))
        as_read = state.origin.table.frame if state.origin.table else frame
        self._show_remarks(state.origin, as_read, state.experiment.selection, data)

    @on_change
    def _show_cells(self, frame: DataFrame) -> None:
        self.grid.fill(frame.names, frame.rows + 1, partial(row_cells, frame))

    @on_change
    def _show_remarks(
        self, origin: Origin, frame: DataFrame, selection: Selection, data: Dataset | None
    ) -> None:
        remarks = [*explain_choice(frame, selection), data.dropped_note() if data else ""]
        if table := origin.table:
            remarks += [doubt.message for doubt in table.doubts] + reading_notes(table, data)
        self._remarks.setText(without_flags("\n".join(filter(None, remarks))))
        show_if(self._reading, origin.source)
