"""Places the parts of the window."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter, QWidget

from gdviz.state.app_state import AppState
from gdviz.ui.actions import make_actions
from gdviz.ui.cards import Cards
from gdviz.ui.panels import Panels
from gdviz.ui.sidebar.sidebar import Sidebar
from gdviz.ui.top_bar import TopBar
from gdviz.ui.transport import Transport
from gdviz.ui.verdict_bar import VerdictBar
from gdviz.ui.widgets.basics import column, on_change, row, styled
from gdviz.ui.workspace import Workspace

_PANEL_WIDTH = 470


class CentralWidget(QWidget):
    def __init__(self, workspace: Workspace, window: QWidget) -> None:
        super().__init__()
        workspace.actions = make_actions(workspace, window, self)
        self.top = TopBar(workspace)
        self.sidebar = Sidebar(workspace)
        self.cards = Cards(workspace)
        self.panels = Panels(workspace)
        self.transport = Transport(workspace)
        self.verdict = VerdictBar(workspace)
        workspace.shown_views = self.cards.shown_views
        workspace.paste_into_table = self.panels.paste
        self._presenting = workspace.session.state.presenting
        self._split = QSplitter(Qt.Orientation.Horizontal, childrenCollapsible=False, handleWidth=10)
        self._split.addWidget(self.cards)
        self._split.addWidget(self.panels)
        self._split.setStretchFactor(0, 1)
        stage = column(self._split, self.transport, self.verdict, gap=8, margins=(10, 10, 10, 10))
        stage.setStretch(0, 1)
        styled(self, "central").setLayout(column(self.top, row(self.sidebar, stage, gap=0), gap=0))
        self.panels.hide()
        for part in (self.top, self.sidebar, self.verdict) if self._presenting else ():
            part.hide()

    def refresh(self, state: AppState) -> None:
        if not self._presenting:
            for part in (self.top, self.sidebar, self.panels, self.verdict):
                part.refresh(state)
            display = state.display
            self._share_room(bool(display.panel), display.panel == "code" and display.code_style == "all")
        if not self.cards.isHidden():
            self.cards.refresh(state)
        self.transport.refresh(state)

    @on_change
    def _share_room(self, has_panel: bool, panel_takes_all: bool) -> None:
        self.cards.setVisible(not panel_takes_all)
        if has_panel:
            self._split.setSizes([max(self._split.width() - _PANEL_WIDTH, 240), _PANEL_WIDTH])
