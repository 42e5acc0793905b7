"""Places the parts of the window."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter, QWidget

from gdviz.state.app_state import AppState
from gdviz.state.suiting import offered_panels
from gdviz.ui.actions import make_actions
from gdviz.ui.cards import Cards
from gdviz.ui.legend import LegendStrip
from gdviz.ui.panels import Panels
from gdviz.ui.presenter_bar import PresenterBar
from gdviz.ui.sidebar.sidebar import Sidebar
from gdviz.ui.top_bar import TopBar
from gdviz.ui.transport import Transport
from gdviz.ui.verdict_bar import VerdictBar
from gdviz.ui.widgets.basics import column, on_change, row, show_if, styled
from gdviz.ui.workspace import Workspace

_PANEL_WIDTH = 470
_WIDE_PANEL_WIDTH = 660  # for lines of code, test scores of many runs, and the working in a presentation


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
        stage = column(
            self._split, self.legend, self.transport, self.verdict, gap=8, margins=(10, 10, 10, 10)
        )
        stage.setStretch(0, 1)
        styled(self, "central").setLayout(column(self.top, row(self.sidebar, stage, gap=0), gap=0))
        self.panels.hide()
        self.legend.hide()

    def refresh(self, state: AppState) -> None:
        display = state.display
        panel = "" if self._presenting and display.panel != "working" else display.panel
        panel = panel if panel in offered_panels(state.experiment.spec) else ""
        has_sidebar = not self._presenting or state.place is not None
        self.top.refresh(state)
        show_if(self.sidebar, has_sidebar)
        if has_sidebar:
            self.sidebar.refresh(state)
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

    @on_change
    def _share_room(self, panel_width: int, panel_takes_all: bool) -> None:
        self.cards.setVisible(not panel_takes_all)
        if panel_width:
            self._split.setSizes([max(self._split.width() - panel_width, 240), panel_width])
