"""The panels beside the plots. One is open at a time, and the others cost nothing."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QFrame, QStackedLayout

from gdviz.core.display import PANELS
from gdviz.core.i18n import N_, _
from gdviz.state.app_state import AppState
from gdviz.state.available_views import offered_panels
from gdviz.ui.panels.check import CheckPanel
from gdviz.ui.panels.code import CodePanel
from gdviz.ui.panels.compare import ComparePanel
from gdviz.ui.panels.data import DataPanel
from gdviz.ui.panels.panel import Panel
from gdviz.ui.panels.results import ResultsPanel
from gdviz.ui.panels.steps import StepsPanel
from gdviz.ui.panels.working import WorkingPanel
from gdviz.ui.widgets.basics import button, column, holding, label, row, show_if, styled
from gdviz.ui.widgets.icons import icon_button
from gdviz.ui.workspace import Workspace

_KINDS: dict[str, Callable[[Workspace], Panel]] = {
    "working": WorkingPanel,
    "steps": StepsPanel,
    "data": DataPanel,
    "results": ResultsPanel,
    "compare": ComparePanel,
    "code": CodePanel,
    "check": CheckPanel,
}
_ABOUT_THE_RULE = ("working", "results", "code")
_NOT_OUR_RULE = N_(
    "gdviz saw where your loop went, but not its arithmetic. "
    "Change any setting to see this panel for a run of gdviz's own."
)


class Panels(QFrame):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        session = workspace.session
        self.made: dict[str, Panel] = {}
        self._tabs = {
            name: button(_(title), partial(session.change_display, panel=name), "tab")
            for name, title in PANELS.items()
        }
        for tab in self._tabs.values():
            tab.setCheckable(True)
        close = icon_button(
            "close", workspace.theme.muted, _("Close"), partial(session.change_display, panel="")
        )
        self._stack = QStackedLayout()
        self._no_run = label("", "muted", wrap=True)
        self._stack.addWidget(self._no_run)
        header = holding(row(*self._tabs.values(), None, close, gap=0))
        styled(self, "card").setLayout(column(header, self._stack, gap=8, margins=(10, 6, 10, 10)))
        header.setHidden(session.state.presenting)  # which has Working alone

    def paste(self, text: str) -> bool:
        """Paste into the Data panel, and tell whether a cell of it was waiting for that."""
        panel = self._stack.currentWidget()
        return isinstance(panel, DataPanel) and panel.isVisible() and panel.paste(text)

    def refresh(self, state: AppState) -> None:
        scene = state.scene
        name = scene.display.panel
        for other, tab in self._tabs.items():
            tab.setChecked(other == name)
            show_if(tab, other in offered_panels(state.experiment.spec))
        if name not in self.made:
            self.made[name] = _KINDS[name](self._workspace)
            self._stack.addWidget(self.made[name])
        panel = self.made[name]
        if panel.needs_run and not scene.has_run:
            self._no_run.setText(scene.results.refusals[0])
            self._stack.setCurrentWidget(self._no_run)
        elif panel.needs_run and (question := scene.display.open_question) and name != question.panel:
            self._no_run.setText(_(question.refusal))
            self._stack.setCurrentWidget(self._no_run)
        elif scene.results.watched and name in _ABOUT_THE_RULE:
            self._no_run.setText(_(_NOT_OUR_RULE))
            self._stack.setCurrentWidget(self._no_run)
        else:
            self._stack.setCurrentWidget(panel)
            panel.refresh(scene)
