"""The dialogs that bring data: the one that shows how a table is read, and the one that makes a sample."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QComboBox, QFormLayout, QGridLayout, QLineEdit, QScrollArea, QWidget

from gdviz.core.data.frame import KIND_NAMES
from gdviz.core.errors import InputError, Progress
from gdviz.core.i18n import _
from gdviz.core.samples import KINDS, SAMPLE_OPTIONS, Sample
from gdviz.sources import Opened, from_table
from gdviz.state.documents import read_source
from gdviz.state.notices import without_flags
from gdviz.tables import READ_OPTIONS, ReadOption, Table, explain_choice
from gdviz.tables.options import shown_value
from gdviz.ui.dialogs.basic import Dialog
from gdviz.ui.widgets.basics import button, column, combo, empty, explain, holding, label, offer, row, styled
from gdviz.ui.widgets.grid import CellTable, row_cells
from gdviz.ui.workspace import Workspace

_SHOWN_ROWS = 100
_MISSING = next(option for option in READ_OPTIONS if option.name == "missing")


class ReadingDialog(Dialog):
    def __init__(
        self, workspace: Workspace, parent: QWidget, source: Path | str, reading: Mapping[str, Any]
    ) -> None:
        self._name = source.name if isinstance(source, Path) else _("pasted cells")
        super().__init__(parent, _("Reading {name}").format(name=self._name))
        self._workspace = workspace
        self._source = source
        self._reading = dict(reading)
        self._jobs = workspace.session.jobs["preview"]
        self._table: Table | None = None
        self.opened: Opened | None = None
        self.boxes: dict[str, QComboBox] = {}
        options = QGridLayout()
        for index, option in enumerate(READ_OPTIONS):
            box = self.boxes[option.name] = combo(_(option.label), partial(self._choose, option.name))
            down, across = divmod(index, 3)
            options.addWidget(label(_(option.label), "muted"), down, 2 * across)
            options.addWidget(explain(box, _(option.help)), down, 2 * across + 1)
            options.setColumnStretch(2 * across + 1, 1)
        self.marks = explain(QLineEdit(placeholderText=_("Type marks, such as -999, NA")), _(_MISSING.help))
        self.marks.setAccessibleName(_(_MISSING.label))
        self.marks.textEdited.connect(lambda text: self._choose("missing", text.strip() or "auto"))
        options.addWidget(self.marks, down, 2 * across + 2, 1, 2)
        self._raw = CellTable(_("In the file"), numbered=True)
        self._read = CellTable(_("As read"))
        self._remarks = column(gap=4)
        remarks = styled(QScrollArea(widgetResizable=True), "paper")
        remarks.setWidget(styled(holding(column(self._remarks, None, margins=(8, 6, 8, 6))), "paper"))
        remarks.setFixedHeight(130)
        sides = row(
            column(label(_("In the file"), "heading"), self._raw),
            column(label(_("As read"), "heading"), self._read),
            gap=12,
        )
        self._accept = self.arrange(options, sides, remarks, accept=_("Use this reading"))
        self.resize(900, 580)
        self.finished.connect(self._finish)
        origin = workspace.session.state.origin
        if origin.table is not None and origin.source == source:
            self._show(origin.table, is_open=True)
        else:
            self._reread()

    def _choose(self, name: str, value: object) -> None:
        self._reading[name] = None if value == "auto" else value
        self._reread()

    def _reread(self) -> None:
        source = self._source
        reading = dict(self._reading)

        def work(progress: Progress) -> Callable[[], None]:
            return partial(self._show, read_source(source, reading, progress))

        self._accept.setEnabled(False)
        self._offer_options()
        self._jobs.start(_("Reading"), work, self._refuse)

    def _offer_options(self) -> None:
        table = self._table
        for option in READ_OPTIONS:
            given = self._reading.get(option.name)
            choices = self._choices(option)
            used = None if table is None else getattr(table.reading, option.name)
            auto = _("Auto")
            if given is None and used is not None:
                auto = _("Auto: {choice}").format(choice=choices.get(str(used), used))
            current = "auto" if given is None else shown_value(given)
            offer(self.boxes[option.name], {current: current} | {"auto": auto} | choices, current)
            self.boxes[option.name].setEnabled(option.name != "sheet" or len(choices) > 1)
        marks = self._reading.get("missing")
        if not self.marks.hasFocus():
            self.marks.setText("" if marks is None else shown_value(marks))

    def _choices(self, option: ReadOption) -> dict[str, str]:
        if option.name == "sheet":
            return {sheet: sheet for sheet in self._table.sheets} if self._table else {}
        if option.name == "header_row":
            lines = [line.line for line in self._table.preview] if self._table else range(1, 31)
            return {"0": _("none")} | {str(line): str(line) for line in lines}
        return {value: _(text) for value, text in option.choices.items()}

    def _refuse(self, error: InputError) -> None:
        empty(self._remarks)
        self.opened = None
        self._read.fill_with([[]])
        self._remarks.addWidget(label(str(error), "error", wrap=True))

    def _show(self, table: Table, *, is_open: bool = False) -> None:
        self._table = table
        frame = table.frame
        self._offer_options()
        width = max((len(line.cells) for line in table.preview), default=0)
        line_numbers = {index: str(line.line) for index, line in enumerate(table.preview)}
        self._raw.content.row_name = lambda index: line_numbers.get(index, "")
        padded = ([*line.cells, *[""] * width][:width] for line in table.preview)
        self._raw.fill_with([[str(number) for number in range(1, width + 1)], *padded])
        try:
            self.opened = from_table(table, self._name, (), None, {}, in_window=True)
        except InputError as error:
            self._refuse(error)
            return
        headings = [f"{each.name} ({_(KIND_NAMES[each.field.kind])})" for each in frame.columns]
        self._read.fill(headings, min(frame.rows, _SHOWN_ROWS), partial(row_cells, frame))
        empty(self._remarks)
        for doubt in table.doubts:
            switch = button(_("Switch"), partial(self._choose, doubt.option, str(doubt.other)))
            words = label(doubt.message, "heading", wrap=True)
            self._remarks.addLayout(row(words, switch, grows=words))
        choice = explain_choice(frame, self.opened.experiment.selection)
        for text in [*choice, *(note.message for note in table.notes)]:
            self._remarks.addWidget(label(without_flags(text), wrap=True))
        self._accept.setEnabled(True)
        if is_open:  # accepting it would only undo the user's edits
            self.opened = None

    def _finish(self, accepted: int) -> None:
        self._jobs.cancel()
        if accepted and self.opened is not None:
            self._workspace.documents.reread(self.opened, self._source, self._reading)


class SampleDialog(Dialog):
    def __init__(self, workspace: Workspace, parent: QWidget) -> None:
        super().__init__(parent, _("Sample data"))
        self._workspace = workspace
        form = QFormLayout()
        self.kind = combo(_("Kind"), lambda _kind: None)
        offer(self.kind, {name: _(kind.label) for name, kind in KINDS.items()}, "line")
        self.fields = {
            name: QLineEdit(SAMPLE_OPTIONS[name].show(getattr(Sample(), name)))
            for name in ("size", "noise", "seed")
        }
        self.fields["size"].setPlaceholderText(_("auto"))
        for name, field in {"kind": self.kind, **self.fields}.items():
            option = SAMPLE_OPTIONS[name]
            explain(field, _(option.help)).setAccessibleName(_(option.label))
            field.setMinimumWidth(220)
            form.addRow(label(_(option.label), "muted"), field)
        self._problem = label("", "error", wrap=True)
        self.arrange(form, self._problem, accept=_("Make it"))

    def accept(self) -> None:
        typed: dict[str, Any] = {name: field.text() for name, field in self.fields.items()}
        try:
            sample = Sample(self.kind.currentData(), **typed)
        except InputError as error:
            self._problem.setText(str(error))
            return
        documents = self._workspace.documents

        def work(_progress: Progress) -> Callable[[], None]:
            experiment = sample.experiment()
            return lambda: documents.start_over(experiment)

        self._workspace.session.jobs["open"].start(_("Sample data"), work)
        super().accept()
