"""Places the parts of the window."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter, QWidget

from gdviz.state.scene import Scene
from gdviz.ui.actions import make_actions
from gdviz.ui.cards import Cards
from gdviz.ui.panels import Panels
from gdviz.ui.sidebar.sidebar import Sidebar
from gdviz.ui.top_bar import TopBar
from gdviz.ui.transport import Transport
from gdviz.ui.verdict_bar import VerdictBar
from gdviz.ui.widgets.basics import Watch, column, row, styled
from gdviz.ui.workspace import Workspace

_PANEL_WIDTH = 470


class Desk(QWidget):
    def __init__(self, workspace: Workspace, window: QWidget) -> None:
        super().__init__()
        workspace.actions = make_actions(workspace, window, self)
        self.top, self.sidebar, self.cards = TopBar(workspace), Sidebar(workspace), Cards(workspace)
        self.panels, self.transport, self.verdict = (
            Panels(workspace),
            Transport(workspace),
            VerdictBar(workspace),
        )
        workspace.shown_views = self.cards.shown_views
        self._presenting, self._watch = workspace.presenting, Watch()
        self._split = QSplitter(Qt.Orientation.Horizontal, childrenCollapsible=False, handleWidth=10)
        self._split.addWidget(self.cards)
        self._split.addWidget(self.panels)
        self._split.setStretchFactor(0, 1)
        stage = column(self._split, self.transport, self.verdict, gap=8, margins=(10, 10, 10, 10))
        stage.setStretch(0, 1)
        styled(self, "desk").setLayout(column(self.top, row(self.sidebar, stage, gap=0), gap=0))
        self.panels.hide()
        for part in (self.top, self.sidebar, self.verdict) if self._presenting else ():
            part.hide()

    def refresh(self, scene: Scene) -> None:
        if not self._presenting:
            for part in (self.top, self.sidebar, self.panels, self.verdict):
                part.refresh(scene)
            wide = scene.look.panel == "code" and scene.look.code_style == "all"
            if self._watch.changed(bool(scene.look.panel), wide):
                self.cards.setVisible(not wide)
                self._split.setSizes([max(self._split.width() - _PANEL_WIDTH, 240), _PANEL_WIDTH])
        if not self.cards.isHidden():
            self.cards.refresh(scene)
        self.transport.refresh(scene)
