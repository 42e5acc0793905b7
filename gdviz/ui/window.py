"""The window: it holds the workspace, and makes the desk anew for another language, theme or mode."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from PySide6.QtCore import QLibraryInfo, QSize, Qt, QTranslator
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QGuiApplication, QKeyEvent
from PySide6.QtWidgets import QMainWindow

from gdviz.core.i18n import _, language, set_language
from gdviz.sources import Request, overridden
from gdviz.ui import dialogs
from gdviz.ui.actions import LEFT_OVER_KEYS, take_in
from gdviz.ui.bridge import Bridge
from gdviz.ui.desk import Desk
from gdviz.ui.reading_dialog import ReadingDialog
from gdviz.ui.style import palette, style_sheet
from gdviz.ui.workspace import Workspace

_USUAL_SIZE = QSize(1500, 840)


class Window(QMainWindow):
    def __init__(self, folder: Path) -> None:
        """`folder` holds the preferences and the recovery copies."""
        super().__init__()
        self._bridge, self._qt_words = Bridge(self), QTranslator(self)
        QGuiApplication.installTranslator(self._qt_words)
        self.workspace = Workspace.open(folder, self._bridge.post, lambda: self._bridge.post(self._build))
        self.session = self.workspace.session
        self.workspace.documents.preview = self._preview
        self._refreshing = self._again = self._may_lose_work = False
        self._state_before_presenting = self.windowState()
        self.setAcceptDrops(True)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setMinimumSize(1000, 560)
        self.resize(self.screen().availableSize().boundedTo(_USUAL_SIZE))
        if self.size() != _USUAL_SIZE:  # or its title bar would push it off a small screen
            self.setWindowState(Qt.WindowState.WindowMaximized)
        self._build()
        self.session.listeners.append(self._refresh)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._follow_system)

    def start(self, request: Request) -> None:
        """Show what was asked for, or else the last work, and load TensorFlow meanwhile."""
        self.session.recompute()
        if request.source:
            self.workspace.documents.open(request)
        elif request.options:
            self.session.edit(lambda experiment: overridden(experiment, request))
        else:
            self.workspace.documents.bring_back()
        self.session.runner.load()

    def _follow_system(self) -> None:
        self.workspace.rebuild()

    def _build(self) -> None:
        workspace = self.workspace
        set_language(workspace.preferences.language)
        # For Qt's own words, in its file dialog and in the menus of text fields.
        self._qt_words.load(
            f"qtbase_{language()}", QLibraryInfo.path(QLibraryInfo.LibraryPath.TranslationsPath)
        )
        self.session.end_drag()
        self.session.notices.latest = None  # it may be in the other language
        workspace.theme = workspace.preferences.theme
        if (old := self.takeCentralWidget()) is not None:
            self.desk.transport.stop()
            old.deleteLater()
        self.setPalette(palette(workspace.theme))
        self.setStyleSheet(style_sheet(workspace.theme))
        self.desk: Desk = Desk(workspace, self)
        self.setCentralWidget(self.desk)
        if workspace.presenting and not self.isFullScreen():
            self._state_before_presenting = self.windowState()
            self.showFullScreen()
        elif self.isFullScreen() and not workspace.presenting:
            self.setWindowState(self._state_before_presenting)
        self.setFocus()
        self._refresh()
        self.session.recompute()

    def _refresh(self) -> None:
        # A part may change the session while it is refreshed.
        self._again = True
        if self._refreshing:
            return
        self._refreshing = True
        try:
            while self._again:
                self._again = False
                self.desk.refresh(self.session.scene)
            self._show_title()
        finally:
            self._refreshing = False

    def _show_title(self) -> None:
        entry, lesson = self.session.history.current, self.workspace.course.lesson
        name = (
            str(lesson.title)
            if lesson
            else entry.origin.path.name
            if entry.origin.path
            else entry.experiment.name
        )
        self.setWindowTitle(f"{(name or _('Untitled'))[:80].replace('[*]', '')}[*] – gdviz")
        self.setWindowModified(entry.modified)

    def _preview(self, source: Path | str, reading: Mapping[str, Any]) -> None:
        ReadingDialog(self.workspace, self, source, reading).open()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        name = LEFT_OVER_KEYS.get(Qt.Key(event.key()))
        if name is not None and not (name == "play" and event.isAutoRepeat()):
            self.workspace.actions[name].trigger()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        held = event.mimeData()
        if any(url.isLocalFile() for url in held.urls()) or (held.hasText() and not held.hasUrls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        take_in(self.workspace, event.mimeData())
        event.setDropAction(Qt.DropAction.CopyAction)  # a move would make the other program delete its own
        event.accept()

    def _close_anyway(self) -> None:
        self._may_lose_work = True
        self.close()

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._bridge.is_open:
            return
        self.setFocus()  # takes in what is still being typed
        if not (self._may_lose_work or self.workspace.documents.keep_now()):
            question = _(
                "A recovery copy cannot be written, so your changes will be lost unless you save them. "
                "Quit anyway?"
            )
            dialogs.confirm(self, question, _("Quit"), self._close_anyway)
            event.ignore()
            return
        self.hide()  # TensorFlow's import cannot be interrupted, and may take seconds more
        QGuiApplication.sync()
        self.shut_down()

    def shut_down(self) -> None:
        if self._bridge.is_open:
            self._bridge.is_open = False
            self.desk.transport.stop()
            self.workspace.close()
