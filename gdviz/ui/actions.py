"""Every command of the window: one record for its menu item, its button and its key."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QMimeData, Qt
from PySide6.QtGui import QAction, QGuiApplication, QKeySequence
from PySide6.QtWidgets import QWidget

from gdviz.core.experiment import Experiment, first_points
from gdviz.core.i18n import _
from gdviz.core.look import PANELS
from gdviz.sources import Request
from gdviz.ui import dialogs, exports, file_dialogs
from gdviz.ui.sample_dialog import SampleDialog
from gdviz.ui.workspace import Workspace

# A field or a table that has the focus needs these itself, so the window gets only those that are left over.
LEFT_OVER_KEYS = {
    Qt.Key.Key_Space: "play",
    Qt.Key.Key_Left: "back",
    Qt.Key.Key_Right: "forward",
    Qt.Key.Key_Home: "start",
    Qt.Key.Key_End: "end",
    Qt.Key.Key_Escape: "escape",
}


@dataclass(frozen=True)
class Command:
    name: str
    text: str
    run: Callable[[], object]
    keys: tuple[str, ...] = ()


def take_in(workspace: Workspace, held: QMimeData | None) -> None:
    """What was pasted or dropped: a file, or else cells as text."""
    files = [url.toLocalFile() for url in held.urls() if url.isLocalFile()] if held else []
    if files:
        workspace.documents.open(Request(files[0]))
    else:
        workspace.documents.paste(held.text() if held else "")


def _paste(workspace: Workspace) -> None:
    take_in(workspace, QGuiApplication.clipboard().mimeData())


def _toggle_panel(workspace: Workspace, name: str) -> None:
    workspace.session.change_look(panel="" if workspace.session.look.panel == name else name)


def _toggle_presenting(workspace: Workspace) -> None:
    workspace.presenting = not workspace.presenting
    workspace.rebuild()


def _escape(workspace: Workspace) -> None:
    if workspace.enlarged:
        workspace.enlarged = ""
    elif workspace.presenting:
        _toggle_presenting(workspace)
    workspace.session.notices.dismiss()


def _enlarge_next(workspace: Workspace) -> None:
    order = ["", *workspace.session.look.views, ""]
    workspace.enlarged = order[order.index(workspace.enlarged) + 1] if workspace.enlarged in order else ""
    workspace.session.notify()


def commands(workspace: Workspace, window: QWidget) -> Iterator[Command]:
    session, documents = workspace.session, workspace.documents

    def asking(ask: Callable[[Workspace, QWidget], object]) -> Callable[[], object]:
        return partial(ask, workspace, window)

    yield Command("play", _("Play or pause"), session.toggle_play)
    yield Command("back", _("One step back"), lambda: session.go_to(session.scene.step - 1))
    yield Command("forward", _("One step forward"), lambda: session.go_to(session.scene.step + 1))
    yield Command("start", _("To the start"), partial(session.go_to, 0))
    yield Command("end", _("To the end"), partial(session.go_to, None))
    yield Command("new", _("New"), lambda: documents.start_over(first_points()), ("Ctrl+N",))
    yield Command("open", _("Open…"), asking(file_dialogs.ask_open), ("Ctrl+O",))
    yield Command("paste", _("Paste"), partial(_paste, workspace), ("Ctrl+V",))
    yield Command("sample", _("Sample data…"), lambda: SampleDialog(workspace, window).open(), ("Ctrl+G",))
    yield Command("save", _("Save"), asking(file_dialogs.save), ("Ctrl+S",))
    yield Command("save-as", _("Save as…"), asking(file_dialogs.ask_save), ("Ctrl+Shift+S",))
    yield Command("undo", _("Undo"), session.undo, ("Ctrl+Z",))
    yield Command("redo", _("Redo"), partial(session.undo, -1), ("Ctrl+Y", "Ctrl+Shift+Z"))
    yield Command("clear", _("Remove all points"), partial(session.edit, Experiment.cleared))
    yield Command("pin", _("Pin this run"), partial(session.edit, Experiment.with_pin), ("Ctrl+P",))
    for number, (name, title) in enumerate(PANELS.items(), 1):
        yield Command(f"panel-{name}", _(title), partial(_toggle_panel, workspace, name), (f"Ctrl+{number}",))
    yield Command("picture", _("Picture or video…"), asking(exports.ask_picture), ("Ctrl+E",))
    yield Command("copy", _("Copy as a picture"), partial(exports.copy_picture, workspace), ("Ctrl+Shift+C",))
    yield Command("history", _("Step history as CSV…"), asking(exports.ask_history))
    yield Command("script", _("Python script…"), asking(exports.ask_script))
    yield Command("lesson", _("Lesson file to edit…"), asking(exports.ask_lesson))
    yield Command("enlarge", _("Enlarge the next view"), partial(_enlarge_next, workspace), ("F6",))
    yield Command("present", _("Present"), partial(_toggle_presenting, workspace), ("F5",))
    yield Command("escape", _("Leave an enlarged view or the presentation"), partial(_escape, workspace))
    yield Command(
        "shortcuts",
        _("Keyboard shortcuts"),
        lambda: dialogs.show_shortcuts(window, workspace.actions),
        ("F1",),
    )
    yield Command("quit", _("Quit"), window.close, ("Ctrl+Q",))


def make_actions(workspace: Workspace, window: QWidget, owner: QWidget) -> dict[str, QAction]:
    plain_keys = {name: QKeySequence(key) for key, name in LEFT_OVER_KEYS.items()}
    actions = {}
    for command in commands(workspace, window):
        action = actions[command.name] = QAction(command.text, owner)
        action.setIconText(command.text)
        action.setShortcuts([QKeySequence(key) for key in command.keys])
        key = plain_keys.get(command.name, action.shortcut()).toString(QKeySequence.SequenceFormat.NativeText)
        action.setData(key)
        action.setToolTip(f"{command.text} ({key})" if key else command.text)
        action.triggered.connect(partial(_run, command))
        owner.addAction(action)
    return actions


def _run(command: Command, _checked: bool = False) -> None:
    command.run()
