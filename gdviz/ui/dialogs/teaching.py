"""A teacher's dialogs: handing a lesson out, and marking what came back."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QGridLayout, QLineEdit, QPlainTextEdit, QScrollArea, QStackedWidget, QWidget

from gdviz.core.errors import InputError, Progress
from gdviz.core.i18n import _
from gdviz.core.text import listing
from gdviz.homework.classroom import MarkedClass
from gdviz.homework.gradebook import Gradebook
from gdviz.homework.order import MarkingOrder
from gdviz.homework.rehearsal import rehearse
from gdviz.homework.reports import marks_table, points_text, step_heading
from gdviz.homework.written import Written, with_written
from gdviz.lessons.handout import load_with_answers, write_handout
from gdviz.state.notices import without_flags
from gdviz.ui.dialogs.basic import Dialog, tell
from gdviz.ui.dialogs.files import ask_for_many, ask_to_read, ask_to_write
from gdviz.ui.widgets.basics import (
    Shrinking,
    button,
    column,
    combo,
    holding,
    label,
    offer,
    row,
    show_text,
    styled,
)
from gdviz.ui.widgets.grid import CellTable
from gdviz.ui.workspace import Workspace


def hand_out(workspace: Workspace, parent: QWidget) -> None:
    """Ask for a lesson, try it out, and write its handout unless a solution misses its goal."""
    window = parent.window()

    def work(source: Path, path: Path, progress: Progress) -> Callable[[], None]:
        lesson = load_with_answers(source)
        rehearsal = rehearse(lesson, progress)
        note = _("No handout was written.")
        if not rehearsal.has_faults:
            write_handout(path, lesson)
            note = _("Give the students {handout}. Keep {lesson} to yourself, for marking.")
        lines = [note.format(handout=path.name, lesson=source.name), "", *rehearsal.lines]
        return partial(tell, window, "\n".join(lines))

    def start(source: Path, path: Path) -> None:
        workspace.session.jobs["teach"].start(_("Checking"), partial(work, source, path))

    def ask_where(source: Path) -> None:
        workspace.preferences.remember(source)
        ask_to_write(workspace, window, "-handout.toml", partial(start, source), source.stem)

    ask_to_read(workspace, window, "*.toml", ask_where)


class MarkingDialog(Dialog):
    """It asks for the files of a `MarkingOrder`, and stays open until they have been marked."""

    def __init__(self, workspace: Workspace, parent: QWidget) -> None:
        super().__init__(parent, _("Mark homework"))
        self._workspace = workspace
        self._job = workspace.session.jobs["teach"]
        self._paths: dict[str, list[Path]] = {"lesson": [], "hand-ins": [], "sheet": []}
        self._names = {kind: Shrinking("muted") for kind in self._paths}
        self.column = combo(_("Column for the marks"), lambda _name: None)
        self._error = label(role="error", wrap=True)
        many = partial(ask_for_many, workspace, self, partial(self._take, "hand-ins"))
        lines: tuple[tuple[Any, ...], ...] = (
            (_("Your lesson file"), self._names["lesson"], self._picker(_("Lesson…"), "lesson", "*.toml")),
            (
                _("Hand-ins"),
                self._names["hand-ins"],
                button(_("Files or zip…"), partial(many, folder=False)),
                button(_("Folder…"), partial(many, folder=True)),
            ),
            (
                _("Canvas or Moodle sheet, if any"),
                self._names["sheet"],
                self._picker(_("Sheet…"), "sheet", "*.csv"),
            ),
            (_("Column for the marks"), self.column),
        )
        grid = QGridLayout()
        grid.setColumnStretch(1, 1)
        for index, (name, shown, *buttons) in enumerate(lines):
            grid.addWidget(label(name), index, 0)
            grid.addWidget(shown, index, 1)
            grid.addLayout(row(None, *buttons), index, 2)
        self._start = self.arrange(grid, self._error, None, accept=_("Mark…"))
        self.rejected.connect(self._job.cancel)
        self.resize(680, 250)
        self._take("sheet", [])

    def _picker(self, text: str, kind: str, pattern: str) -> QWidget:
        return button(
            text, partial(ask_to_read, self._workspace, self, pattern, lambda path: self._take(kind, [path]))
        )

    def _take(self, kind: str, paths: list[Path]) -> None:
        show_text(self._error, "")
        try:
            if kind == "sheet" and paths:
                book = Gradebook.read(paths[0])
                usual = book.usual_column
                offer(
                    self.column,
                    {name: name for name in book.header},
                    "" if usual is None else book.header[usual],
                )
        except InputError as error:
            self._refuse(error)
            return
        if kind == "lesson":
            self._workspace.preferences.remember(paths[0])
        self._paths[kind] = paths
        self._names[kind].set_text(listing((path.name for path in paths), 3))
        self.column.setEnabled(bool(self._paths["sheet"]))
        self._start.setEnabled(bool(self._paths["lesson"] and self._paths["hand-ins"]))

    def _refuse(self, error: InputError) -> None:
        show_text(self._error, without_flags(error)[:600])
        styled(self._error, "error")

    def accept(self) -> None:
        ask_to_write(self._workspace, self, "-marks.csv", self._mark, self._paths["lesson"][0].stem)

    def _mark(self, output: Path) -> None:
        sheet = next(iter(self._paths["sheet"]), None)
        order = MarkingOrder(
            self._paths["lesson"][0], self._paths["hand-ins"], output, sheet, self.column.currentData()
        )

        def work(progress: Progress) -> Callable[[], None]:
            marked, written = order.mark(progress)
            return partial(show, marked, written, order.write(marked, written))

        def show(marked: MarkedClass, written: list[Written], report: str) -> None:
            self.done(Dialog.DialogCode.Accepted)
            MarksDialog(self.parentWidget(), order, marked, written, report).open()

        show_text(styled(self._error, "muted"), _("Marking") + "…")
        self._job.start(_("Marking"), work, self._refuse)


class MarksDialog(Dialog):
    """It shows a marked class. Points for a written answer are saved as soon as they are given."""

    def __init__(
        self,
        parent: QWidget | None,
        order: MarkingOrder,
        marked: MarkedClass,
        written: list[Written],
        report: str,
    ) -> None:
        super().__init__(parent, str(marked.lesson.title))
        self._order = order
        self._marked = marked
        self._written = written
        self.report = QPlainTextEdit(report, readOnly=True)
        self.report.setAccessibleName(_("Report"))
        self.table = CellTable(_("Marks"))
        self._error = label(role="error", wrap=True)
        self._error.hide()
        pages: dict[str, QWidget] = {_("Report"): self.report, _("Marks"): self.table}
        if written:
            pages[_("Written answers")] = self._side_by_side()
        stack = QStackedWidget()
        tabs = [button(name, partial(stack.setCurrentWidget, page), "tab") for name, page in pages.items()]
        for tab, page in zip(tabs, pages.values(), strict=True):
            stack.addWidget(page)
            tab.setCheckable(True)
            tab.setAutoExclusive(True)
        tabs[0].setChecked(True)
        self.arrange(row(*tabs, None), stack, self._error, accept=_("Close"), cancel=False).setDefault(False)
        self.resize(900, 600)
        self._show_marks()

    def _show_marks(self) -> None:
        header, *rows = marks_table(with_written(self._marked, self._written))
        steps = [_("step {number}").format(number=number) for number in range(1, len(header) - 2)]
        self.table.fill_with([[_("Student"), _("Points"), _("Out of"), *steps], *rows])

    def _side_by_side(self) -> QWidget:
        grid = QGridLayout()
        grid.setColumnStretch(1, 1)
        grid.setSpacing(10)
        for place, each in enumerate(self._written):
            if not place or each.index != self._written[place - 1].index:
                heading = step_heading(each.index, self._marked.lesson.steps[each.index])
                grid.addWidget(label(heading, "heading", wrap=True), grid.rowCount(), 0, 1, 4)
            points = QLineEdit("" if each.points is None else points_text(each.points))
            comment = QLineEdit(each.comment)
            for field, name, width in (
                (points, f"0–{points_text(each.of)}", 50),
                (comment, _("Comment"), 200),
            ):
                field.setPlaceholderText(name)
                field.setAccessibleName(f"{each.student}: {name}")
                field.setFixedWidth(width)
                field.editingFinished.connect(partial(self._give, place, points, comment))
            line = grid.rowCount()
            for index, widget in enumerate(
                (label(each.student, "muted"), label(each.answer, wrap=True), points, comment)
            ):
                grid.addWidget(widget, line, index)
        area = styled(QScrollArea(widgetResizable=True), "paper")
        area.setWidget(styled(holding(column(grid, None, margins=(10, 10, 10, 10))), "paper"))
        return area

    def _give(self, place: int, points: QLineEdit, comment: QLineEdit) -> None:
        try:
            given = self._written[place].with_points(points.text(), comment.text())
            if given != self._written[place] or self._error.text():
                self._written[place] = given
                self.report.setPlainText(self._order.write(self._marked, self._written))
                self._show_marks()
            show_text(self._error, "")
        except InputError as error:
            show_text(self._error, str(error))

    def done(self, result: int) -> None:
        if isinstance(field := self.focusWidget(), QLineEdit):  # closing leaves the focus where it is
            field.editingFinished.emit()
        super().done(result)
