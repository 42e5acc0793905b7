"""What a presentation keeps at hand in place of the top bar and the sidebar."""

from PySide6.QtWidgets import QFrame

from gdviz.core.i18n import _
from gdviz.core.spec import RunSpec
from gdviz.engine.plan import Plan
from gdviz.state.app_state import AppState
from gdviz.ui.sidebar.controls import WideRate
from gdviz.ui.widgets.basics import button, column, label, on_change, row, show_if, styled
from gdviz.ui.workspace import Workspace


class PresenterBar(QFrame):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._notices = workspace.session.notices
        self.rate = WideRate(workspace, "learning_rate")
        self.problem = label("", "error", wrap=True)
        self._answers = button(_("Hide the answers"), workspace.trigger("answers"), "flat")
        self._working = button(_("Working"), workspace.trigger("panel-working"), "flat")
        for toggle in (self._answers, self._working):
            toggle.setCheckable(True)
        leave = button(_("Leave"), workspace.trigger("present"), "flat")
        line = row(self.rate, None, self._answers, self._working, leave)
        line.setStretch(0, 20)
        styled(self, "top").setLayout(column(line, self.problem, gap=2, margins=(18, 4, 10, 5)))
        self.setStyleSheet("* { font-size: 17px; }")

    def refresh(self, state: AppState) -> None:
        run = state.results.runs[0]
        hidden = state.display.hide_answers
        show_if(self.rate, state.place is None)  # a lesson has its own controls, under its question
        self._show_rate(state.experiment.spec, run.plan if run else None, hidden)
        self._answers.setChecked(hidden)
        self._working.setChecked(state.display.panel == "working")
        notice = self._notices.latest
        self.problem.setText(notice.text if notice and notice.is_error else "")
        show_if(self.problem, self.problem.text())

    @on_change
    def _show_rate(self, spec: RunSpec, plan: Plan | None, _hidden: bool) -> None:
        self.rate.show_spec(spec, plan)
