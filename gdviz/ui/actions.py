"""Every command of the window: one action for its menu item, its button and its key."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QMimeData, Qt
from PySide6.QtGui import QAction, QGuiApplication, QKeySequence
from PySide6.QtWidgets import QWidget

from gdviz.core.catalog.views import first_views
from gdviz.core.display import PANELS
from gdviz.core.experiment import Experiment, first_points, of_function
from gdviz.core.i18n import _
from gdviz.sources import Request
from gdviz.state.available_views import offered_panels
from gdviz.state.edits import basic as edits
from gdviz.state.edits.classes import empty_plane
from gdviz.ui import exports
from gdviz.ui.dialogs import basic as dialogs
from gdviz.ui.dialogs import files as file_dialogs
from gdviz.ui.dialogs.data import SampleDialog
from gdviz.ui.dialogs.teaching import MarkingDialog, hand_out
from gdviz.ui.workspace import Workspace

# A field or a table that has the focus needs these itself, so the window gets only those that are left over.
LEFT_OVER_KEYS = {
    Qt.Key.Key_Space: "play",
    Qt.Key.Key_Left: "back",
    Qt.Key.Key_Right: "forward",
    Qt.Key.Key_Home: "start",
    Qt.Key.Key_End: "end",
    Qt.Key.Key_Escape: "escape",
    Qt.Key.Key_PageUp: "previous-scene",
    Qt.Key.Key_PageDown: "next-scene",
}


_NEED_A_RUN = ("picture", "copy", "history", "script")


def take_in(workspace: Workspace, held: QMimeData | None) -> None:
    """Open what was pasted or dropped: a file, or else cells as text."""
    files = [url.toLocalFile() for url in held.urls() if url.isLocalFile()] if held else []
    if files:
        workspace.documents.open(Request(files[0]))
    else:
        workspace.documents.paste(held.text() if held else "")


def _paste(workspace: Workspace) -> None:
    held = QGuiApplication.clipboard().mimeData()
    is_cells = held is not None and not held.hasUrls() and held.text().strip()
    if not (is_cells and workspace.paste_into_table(held.text())):
        take_in(workspace, held)


def _toggle_panel(workspace: Workspace, name: str) -> None:
    session = workspace.session
    if name in offered_panels(session.experiment.spec):
        session.change_display(panel="" if session.state.display.panel == name else name)


def _draw_classes(workspace: Workspace) -> None:
    def show() -> None:
        workspace.session.change_display(views=first_views("drawn classes"), adding=0, feature=None)
        workspace.session.go_to(None)  # at the end, the regions follow each click

    workspace.documents.start_over(empty_plane(), show)


def _type_function(workspace: Workspace) -> None:
    if not workspace.session.experiment.spec.fits_data:
        workspace.focus_function()
    else:
        workspace.documents.start_over(of_function("x^2 + 3*y^2"), lambda: workspace.focus_function())


def _toggle_presenting(workspace: Workspace) -> None:
    session = workspace.session
    asks_for_points = session.experiment.spec.fits_data and not session.experiment.frame.rows
    session.change(presenting=not session.state.presenting, adding_points=asks_for_points)
    workspace.rebuild()


def _keep_scene(workspace: Workspace) -> None:
    session = workspace.session
    if session.apply(edits.keep_scene):
        session.notices.say(_("Kept as a scene. Page Up and Page Down go through the scenes."))


def _turn_page(workspace: Workspace, by: int) -> None:
    """Show the next or the previous scene. From any other work, both keys go to the first."""
    document = workspace.session.state.document
    index = 0 if document.scene_index is None else document.scene_index + by
    workspace.documents.switch(partial(edits.show_scene, index=index))


def _escape(workspace: Workspace) -> None:
    state = workspace.session.state
    if state.enlarged in state.views:
        workspace.session.change(enlarged="")
    elif state.presenting:
        _toggle_presenting(workspace)
    workspace.session.notices.dismiss()


def _enlarge_next(workspace: Workspace) -> None:
    state = workspace.session.state
    following = state.views.index(state.enlarged) + 1 if state.enlarged in state.views else 0
    workspace.session.change(enlarged=(*state.views, "")[following])


def make_actions(workspace: Workspace, window: QWidget, owner: QWidget) -> dict[str, QAction]:
    session = workspace.session
    documents = workspace.documents
    plain_keys = {name: QKeySequence(key) for key, name in LEFT_OVER_KEYS.items()}
    actions = {}

    def add(name: str, text: str, run: Callable[[], object], *keys: str) -> None:
        action = actions[name] = QAction(text, owner)
        action.setIconText(text)
        action.setShortcuts([QKeySequence(key) for key in keys])
        key = plain_keys.get(name, action.shortcut()).toString(QKeySequence.SequenceFormat.NativeText)
        action.setData(key)
        action.setToolTip(f"{text} ({key})" if key else text)
        action.triggered.connect(lambda: _run(workspace, name, run))
        owner.addAction(action)

    def asking(ask: Callable[[Workspace, QWidget], object]) -> Callable[[], object]:
        return partial(ask, workspace, window)

    add("play", _("Play or pause"), partial(session.apply, edits.toggle_play))
    add("back", _("One step back"), lambda: session.go_to(session.scene.step - 1))
    add("forward", _("One step forward"), lambda: session.go_to(session.scene.step + 1))
    add("start", _("To the start"), partial(session.go_to, 0))
    add("end", _("To the end"), partial(session.go_to, None))
    add("new", _("Back to the first points"), lambda: documents.start_over(first_points()), "Ctrl+N")
    add("classes", _("Draw classes"), partial(_draw_classes, workspace))
    add("open", _("Open…"), asking(file_dialogs.ask_open), "Ctrl+O")
    add("paste", _("Paste"), partial(_paste, workspace), "Ctrl+V")
    add("sample", _("Sample data…"), lambda: SampleDialog(workspace, window).open(), "Ctrl+G")
    add("function", _("Type a function"), partial(_type_function, workspace), "Ctrl+F")
    add("save", _("Save"), asking(file_dialogs.save), "Ctrl+S")
    add("save-as", _("Save as…"), asking(file_dialogs.ask_save), "Ctrl+Shift+S")
    add("undo", _("Undo"), partial(session.apply, edits.undo), "Ctrl+Z")
    add("redo", _("Redo"), partial(session.apply, edits.redo), "Ctrl+Y", "Ctrl+Shift+Z")
    add("clear", _("Remove all points"), partial(session.apply, edits.clear_points))
    add("pin", _("Pin this run"), partial(session.edit, Experiment.with_pin), "Ctrl+P")
    for number, (name, title) in enumerate(PANELS.items(), 1):
        add(f"panel-{name}", _(title), partial(_toggle_panel, workspace, name), f"Ctrl+{number}")
    add("picture", _("Picture or video…"), asking(exports.ask_picture), "Ctrl+E")
    add("copy", _("Copy as a picture"), partial(exports.copy_picture, workspace), "Ctrl+Shift+C")
    add("history", _("Step history as CSV…"), asking(exports.ask_history))
    add("script", _("Python script…"), asking(exports.ask_script))
    add("lesson", _("Lesson file to edit…"), asking(exports.ask_lesson))
    add("hand-out", _("Hand out homework…"), asking(hand_out))
    add("mark", _("Mark homework…"), lambda: MarkingDialog(workspace, window).open())
    add("enlarge", _("Enlarge the next view"), partial(_enlarge_next, workspace), "F6")
    add("answers", _("Hide the answers"), partial(session.apply, edits.toggle_answers), "F7")
    add("present", _("Present"), partial(_toggle_presenting, workspace), "F5")
    add("keep-scene", _("Keep as a scene"), partial(_keep_scene, workspace), "Ctrl+K")
    add("previous-scene", _("Previous scene"), partial(_turn_page, workspace, -1))
    add("next-scene", _("Next scene"), partial(_turn_page, workspace, 1))
    add("escape", _("Leave an enlarged view or the presentation"), partial(_escape, workspace))
    add("shortcuts", _("Keyboard shortcuts"), asking(dialogs.show_shortcuts), "F1")
    add("quit", _("Quit"), window.close, "Ctrl+Q")
    return actions


def _run(workspace: Workspace, name: str, run: Callable[[], object]) -> None:
    """A shortcut leaves the focus where it is, so what is being typed is taken in first."""
    session = workspace.session
    before = session.experiment
    leaves_typing = name in (*LEFT_OVER_KEYS.values(), "quit")
    if not (leaves_typing or workspace.prompts.finish_typing()):
        return
    if name in _NEED_A_RUN and session.experiment is not before:
        session.after_runs(run)
    else:
        run()
