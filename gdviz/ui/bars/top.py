"""The bar along the top: menus and messages, or the few controls that a presentation keeps at hand."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QMenu, QPushButton

from gdviz.core.i18n import _
from gdviz.core.settings.spec import RunSpec
from gdviz.engine.plan import Plan
from gdviz.state.app_state import AppState
from gdviz.state.available_views import offered_panels
from gdviz.state.notices import JobStatus, Notice
from gdviz.ui import menus
from gdviz.ui.bars import action_button, action_icon, progress_bar, wrapping_label
from gdviz.ui.dialogs import basic as dialogs
from gdviz.ui.dialogs.gallery import Gallery
from gdviz.ui.sidebar.controls import WideRate
from gdviz.ui.widgets.basics import (
    Part,
    button,
    column,
    explain,
    label,
    menu_button,
    on_change,
    row,
    show_if,
    show_text,
    styled,
    verbatim,
)
from gdviz.ui.widgets.icons import icon_button
from gdviz.ui.workspace import Workspace
from gdviz.views import view_for


class TopBar(QFrame):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._notices = workspace.session.notices
        self.words = wrapping_label()
        self._progress = progress_bar(100)
        self._pressed: Callable[[], object] = self._notices.dismiss
        self.action = button("", lambda: self._pressed(), "link")
        self._whole = button(_("More…"), self._show_whole, "link")
        self._dismiss = icon_button("close", workspace.theme.muted, _("Dismiss"), self._notices.dismiss)
        self._message = QFrame()
        inside = (self.words, self._progress, self._whole, self.action, self._dismiss)
        self._message.setLayout(row(*inside, gap=4, margins=(8, 0, 2, 0), grows=self.words))
        self._panels = {
            name: action_button(workspace, f"panel-{name}") for name in ("working", "code", "check")
        }
        self._undo = action_icon(workspace, "undo")
        self._redo = action_icon(workspace, "redo")
        new = button(_("New…"), lambda: Gallery(workspace, self).open(), "flat")
        left = [self._menu(_("File"), menus.fill_file), new, action_button(workspace, "open")]
        left += [action_button(workspace, "paste"), self._menu(_("Lessons"), menus.fill_lessons)]
        right = [*self._panels.values(), action_button(workspace, "present")]
        right += [self._menu(_("Export"), menus.fill_export), self._menu(_("View"), menus.fill_view)]
        parts: tuple[Part, ...] = (*left, self._undo, self._redo, 6, self._message, 6, *right)
        styled(self, "top").setLayout(row(*parts, gap=1, margins=(7, 2, 7, 3), grows=self._message))
        self.setFixedHeight(42)

    def _menu(self, text: str, fill: Callable[[Workspace, QMenu], None]) -> QPushButton:
        return menu_button(text, partial(fill, self._workspace))

    def _show_whole(self) -> None:
        dialogs.tell(self.window(), self._text)

    def refresh(self, state: AppState) -> None:
        self._undo.setEnabled(bool(state.undo))
        self._redo.setEnabled(bool(state.redo))
        for name, toggle in self._panels.items():
            toggle.setChecked(state.display.panel == name)
            show_if(toggle, name in offered_panels(state.experiment.spec))
        job = next((job for job in self._notices.jobs.values() if job.share is not None), None)
        self._show_message(job, None if job else self._notices.latest, self._message.width())

    @on_change
    def _show_message(self, job: JobStatus | None, notice: Notice | None, width: int) -> None:
        self._text = f"{job.label}…" if job else notice.text if notice else ""
        action = (_("Cancel"), job.cancel) if job else notice.action if notice else None
        is_error = bool(notice and notice.is_error)
        styled(self._message, "bad" if is_error else "plain" if self._text else "")
        styled(self.words, "notice").ensurePolished()
        self._progress.setValue(round(100 * (job.share or 0)) if job else 0)
        if action is not None:
            self.action.setText(verbatim(action[0]))
            self._pressed = action[1]
        for widget, wanted in ((self._progress, job), (self.action, action), (self._dismiss, notice)):
            show_if(widget, wanted)
        # Two lines at most, less what wrapping wastes. The rest is a click away.
        room = width - 50 - (self.action.sizeHint().width() if action else 0) - (100 if job else 0)
        metrics = self.words.fontMetrics()
        text = " ".join(self._text.split())
        is_too_long = metrics.horizontalAdvance(text) > 1.75 * room
        show_if(self._whole, is_too_long and (is_error or not action))
        if is_too_long:
            text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, max(int(1.7 * (room - 50)), 20))
        explain(self.words, self._text).setText(text)


class PresenterBar(QFrame):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._session = workspace.session
        self.rate = WideRate(workspace, "learning_rate")
        self.problem = label("", "error", wrap=True)
        self._answers = button(_("Hide the answers"), workspace.trigger("answers"), "flat")
        self._working = button(_("Working"), workspace.trigger("panel-working"), "flat")
        tip = _("While this is on, a click in Fit adds a point, and a right-click removes one.")
        self._adding = button(_("Add points"), self._toggle_adding, "flat", tip)
        self._undo = icon_button("undo", workspace.theme.ink, _("Undo"), workspace.trigger("undo"))
        self._redo = icon_button("redo", workspace.theme.ink, _("Redo"), workspace.trigger("redo"))
        for toggle in (self._adding, self._answers, self._working):
            toggle.setCheckable(True)
        leave = button(_("Leave"), workspace.trigger("present"), "flat")
        line = row(self.rate, None, self._undo, self._redo, self._adding, self._answers, self._working, leave)
        line.setStretch(0, 20)
        styled(self, "top").setLayout(column(line, self.problem, gap=2, margins=(18, 4, 10, 5)))
        self.setStyleSheet("* { font-size: 17px; }")

    def _toggle_adding(self) -> None:
        self._session.change(adding_points=not self._session.state.adding_points)

    def refresh(self, state: AppState) -> None:
        run = state.results.runs[0]
        hidden = state.display.hide_answers
        show_if(self.rate, state.place is None)  # a lesson has its own controls, under its question
        self._show_rate(state.experiment.spec, run.plan if run else None, hidden)
        self._undo.setEnabled(bool(state.undo))
        self._redo.setEnabled(bool(state.redo))
        has_points = "fit" in state.visible_views and view_for("fit", state.scene).is_editable(state.scene)
        has_points = has_points and not state.data_is_fixed
        self._adding.setEnabled(has_points)
        self._adding.setChecked(state.adding_points)
        self._answers.setChecked(hidden)
        self._working.setChecked(state.display.panel == "working")
        notice = self._session.notices.latest
        show_text(self.problem, notice.text if notice and notice.is_error else "")

    @on_change
    def _show_rate(self, spec: RunSpec, plan: Plan | None, _hidden: bool) -> None:
        self.rate.show_spec(spec, plan)
