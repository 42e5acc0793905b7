"""The window: it holds the workspace, and makes its widgets anew for another language, theme or mode."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QLibraryInfo, QSize, Qt, QTranslator
from PySide6.QtGui import (
    QCloseEvent,
    QColor,
    QDragEnterEvent,
    QDropEvent,
    QGuiApplication,
    QKeyEvent,
    QPainter,
    QPaintEvent,
)
from PySide6.QtWidgets import QLineEdit, QMainWindow, QSplitter, QWidget

from gdviz.core.i18n import _, language, set_language
from gdviz.sources import Request, overridden
from gdviz.state.app_state import AppState
from gdviz.state.available_views import offered_panels
from gdviz.state.documents import Documents
from gdviz.state.edits.basic import change_display
from gdviz.state.scene import Results
from gdviz.state.session import Session
from gdviz.ui.actions import LEFT_OVER_KEYS, make_actions, take_in
from gdviz.ui.application import Bridge, qt_folder
from gdviz.ui.bars.top import PresenterBar, TopBar
from gdviz.ui.bars.transport import Transport
from gdviz.ui.bars.verdict import VerdictBar
from gdviz.ui.cards import Cards
from gdviz.ui.dialogs import basic as dialogs
from gdviz.ui.dialogs import files as file_dialogs
from gdviz.ui.dialogs.data import ReadingDialog
from gdviz.ui.legend import LegendStrip
from gdviz.ui.panels import Panels
from gdviz.ui.sidebar.sidebar import Sidebar
from gdviz.ui.style import palette, style_sheet
from gdviz.ui.widgets.basics import column, on_change, row, show_if, styled
from gdviz.ui.widgets.grid import CellTable
from gdviz.ui.workspace import Preferences, Workspace

_USUAL_SIZE = QSize(1500, 840)


class Window(QMainWindow):
    def __init__(self, folder: Path) -> None:
        """`folder` holds the preferences and the recovery copies."""
        super().__init__()
        self._bridge = Bridge(self)
        self._qt_words = QTranslator(self)
        QGuiApplication.installTranslator(self._qt_words)
        self.session = Session(self._bridge.post, folder / "recovery")
        rebuild = partial(self._bridge.post, self._build)
        self.workspace = Workspace(
            self.session, Documents(self.session, self), self, Preferences(folder), rebuild
        )
        self._may_lose_work = False
        self._state_before_presenting = self.windowState()
        self.setAcceptDrops(True)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setMinimumSize(1000, 560)
        self.resize(self.screen().availableSize().boundedTo(_USUAL_SIZE))
        if self.size() != _USUAL_SIZE:  # or its title bar would push it off a small screen
            self.setWindowState(Qt.WindowState.WindowMaximized)
        self._build()
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._follow_system)

    def start(self, request: Request | Results) -> None:
        """Show what was asked for, or else the last work, and load TensorFlow meanwhile."""
        if isinstance(request, Results):
            self.workspace.documents.open_results(request)
        elif request.source:
            self.workspace.documents.open(request)
        elif request.options:
            self.session.edit(lambda experiment: overridden(experiment, request))
        elif not self.workspace.documents.was_asked_to_open:  # by a double click on macOS
            self.workspace.documents.bring_back()
        self.session.scheduler.load_engine()

    def _follow_system(self) -> None:
        self.workspace.rebuild()

    def _build(self) -> None:
        workspace = self.workspace
        presenting = self.session.state.presenting
        self.finish_typing()
        self.session.draw = lambda state: None
        set_language(workspace.preferences.language)
        # For Qt's own words, in its file dialog and in the menus of text fields.
        translations = qt_folder("translations", QLibraryInfo.LibraryPath.TranslationsPath)
        self._qt_words.load(f"qtbase_{language()}", translations)
        self.session.end_drag()
        self.session.change(language=language())
        self.session.notices.latest = None  # it may be in the other language
        workspace.theme = workspace.preferences.theme
        if (old := self.takeCentralWidget()) is not None:
            self.central.transport.stop()
            old.deleteLater()
        self.setPalette(palette(workspace.theme))
        self.setStyleSheet(style_sheet(workspace.theme))
        self.central: CentralWidget = CentralWidget(workspace, self)
        self.setCentralWidget(self.central)
        if presenting and not self.isFullScreen():
            self._state_before_presenting = self.windowState()
            self.showFullScreen()
        elif self.isFullScreen() and not presenting:
            self.setWindowState(self._state_before_presenting)
        self.setFocus()
        self.session.draw = self._draw
        self.session.redraw()

    def _draw(self, state: AppState) -> None:
        self.central.refresh(state)
        name = state.path.name if state.path else state.experiment.name
        if state.place:
            name = str(state.place.lesson.title)
        self._show_title(name or _("Untitled"), state.modified)

    @on_change
    def _show_title(self, name: str, modified: bool) -> None:
        self.setWindowTitle(f"{name[:80].replace('[*]', '')}[*] – gdviz")
        self.setWindowModified(modified)

    # What opening and saving need

    def finish_typing(self) -> bool:
        """Take in the field or cell that is being typed. Return False if its text was refused."""
        field = self.focusWidget()
        before = self.session.notices.latest
        if isinstance(field, QLineEdit):
            QGuiApplication.inputMethod().commit()  # a Hangul syllable that is still being composed
            grid = next((grid for grid in self.findChildren(CellTable) if grid.isAncestorOf(field)), None)
            if grid:
                grid.finish_editing(field)
            else:
                field.editingFinished.emit()
        notice = self.session.notices.latest
        return notice is before or not (notice and notice.is_error)

    def ask_before_losing(self, question: str, verb: str, confirmed: Callable[[], object]) -> None:
        save_as = (_("Save as…"), partial(file_dialogs.ask_save, self.workspace, self))
        dialogs.confirm(self, question, verb, confirmed, save_as)

    def ask_student(self, title: str, answered: Callable[[str], object]) -> None:
        question = _("“{title}” is homework. Type your student number, as your school writes it.")
        dialogs.ask_text(self, question.format(title=title), "", _("Open"), answered)

    def preview(self, source: Path | str, reading: Mapping[str, Any]) -> None:
        ReadingDialog(self.workspace, self, source, reading).open()

    def remember(self, path: Path) -> None:
        self.workspace.preferences.remember(path)

    # Events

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
        self.finish_typing()
        if not (self._may_lose_work or self.workspace.documents.keep_now()):
            question = _(
                "A recovery copy cannot be written, so your changes will be lost unless you save them. "
                "Quit anyway?"
            )
            self.ask_before_losing(question, _("Quit"), self._close_anyway)
            event.ignore()
            return
        self.hide()  # TensorFlow's import cannot be interrupted, and may take seconds more
        QGuiApplication.sync()
        self.shut_down()

    def shut_down(self) -> None:
        if self._bridge.is_open:
            self.finish_typing()
            self._bridge.is_open = False
            self.central.transport.stop()
            self.session.close()


_FADED = 0.65  # the opacity of the veil over old results, which can still be read through it
_PANEL_WIDTH = 470
_WIDE_PANEL_WIDTH = 660  # for lines of code, test scores of many runs, and the working in a presentation


def _for_controls(state: AppState) -> AppState:
    """Leave out what the controls must not show: another document's runs, and a choice made for Present."""
    if state.has_former_results:
        state = replace(state, results=Results(state.experiment))
    if state.display.controls is not None and not (state.presenting or state.place):
        state = change_display(state, controls=None)
    return state


class Veil(QWidget):
    """It lies over a widget that shows results, to fade those that are old or to cover them."""

    def __init__(self, parent: QWidget, colour: str) -> None:
        super().__init__(parent, visible=False)
        self._colour = QColor(colour)
        self.resize(self.maximumSize())  # the parent clips it, at any size

    @on_change
    def set_opacity(self, opacity: float) -> None:
        self._colour.setAlphaF(opacity)
        # What cannot be seen cannot be dragged either.
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents, opacity < 1)
        self.setVisible(opacity > 0)
        self.raise_()  # over panels that were made after it
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(event.rect(), self._colour)


class CentralWidget(QWidget):
    def __init__(self, workspace: Workspace, window: QWidget) -> None:
        super().__init__()
        workspace.actions = make_actions(workspace, window, self)
        self._presenting = workspace.session.state.presenting
        self.top = PresenterBar(workspace) if self._presenting else TopBar(workspace)
        self.sidebar = Sidebar(workspace)
        self.cards = Cards(workspace)
        self.panels = Panels(workspace)
        self.legend = LegendStrip(workspace.theme, 1.5 if self._presenting else 1.1)
        self.transport = Transport(workspace)
        self.verdict = VerdictBar(workspace)
        workspace.shown_views = self.cards.shown_views
        workspace.paste_into_table = self.panels.paste
        workspace.focus_function = self.sidebar.focus_function
        self._split = QSplitter(Qt.Orientation.Horizontal, childrenCollapsible=False, handleWidth=10)
        self._split.addWidget(self.cards)
        self._split.addWidget(self.panels)
        self._split.setStretchFactor(0, 1)
        parts = (self._split, self.legend, self.transport, self.verdict)
        gap, edge = (4, 4) if self._presenting else (8, 10)
        stage = column(*parts, gap=gap, margins=(edge,) * 4, grows=self._split)
        styled(self, "central").setLayout(column(self.top, row(self.sidebar, stage, gap=0), gap=0))
        self.panels.hide()
        self.legend.hide()
        theme = workspace.theme
        self._veils = [Veil(part, theme.window) for part in (self.cards, self.legend)]
        self._veils.append(Veil(self.transport.readout, theme.card))
        self._panel_veil = Veil(self.panels, theme.card)

    def refresh(self, state: AppState) -> None:
        display = state.display
        panel = "" if self._presenting and display.panel != "working" else display.panel
        panel = panel if panel in offered_panels(state.experiment.spec) else ""
        has_sidebar = not self._presenting or state.place or display.controls
        controls_state = _for_controls(state)
        self.top.refresh(controls_state)
        show_if(self.sidebar, has_sidebar)
        if has_sidebar:
            self.sidebar.refresh(controls_state)
        show_if(self.panels, panel)
        if panel:
            self.panels.refresh(state)
        is_wide = panel == "code" or (panel == "compare" and state.experiment.spec.test_fraction)
        width = _WIDE_PANEL_WIDTH if is_wide or not has_sidebar else _PANEL_WIDTH
        self._share_room(width if panel else 0, panel == "code" and display.code_style == "all")
        self.legend.refresh(state.results)
        self.verdict.refresh(state)
        if not self.cards.isHidden():
            self.cards.refresh(state)
        self.transport.refresh(state)
        opacity = 1.0 if state.has_former_results else _FADED if state.has_old_results else 0.0
        for veil in self._veils:
            veil.set_opacity(opacity)
        is_being_edited = panel == "data" and not state.has_former_results  # the table is never behind
        self._panel_veil.set_opacity(0.0 if is_being_edited else opacity)

    @on_change
    def _share_room(self, panel_width: int, panel_takes_all: bool) -> None:
        self.cards.setVisible(not panel_takes_all)
        if panel_width:
            self._split.setSizes([max(self._split.width() - panel_width, 240), panel_width])
