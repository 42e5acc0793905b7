"""Check: what a learner's own loop printed, against the right run."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from PySide6.QtWidgets import QFrame

from gdviz.core.errors import InputError, Progress
from gdviz.core.i18n import _
from gdviz.loops import Check, check_log, read_log
from gdviz.loops.checks.log_overlay import NO_OVERLAY
from gdviz.state.scene import Scene
from gdviz.ui import exports
from gdviz.ui.dialogs.files import ask_to_read
from gdviz.ui.panels.panel import Panel, code_field
from gdviz.ui.widgets.basics import button, column, label, on_change, row, show_if, styled
from gdviz.ui.workspace import Workspace

_EXAMPLE = " 0 | 2.4520 | 0.3760 | 45.6600\n10 | 1.1036 | 0.0034 |  0.2063\n20 | 1.0128 | -0.0209 | 0.0010"


def _start_check(workspace: Workspace) -> None:
    session = workspace.session
    text = session.state.log
    experiment = session.experiment

    def work(progress: Progress) -> Callable[[], None]:
        check = check_log(experiment.data, experiment.spec, text, progress)
        return lambda: finish(check)

    def finish(check: Check) -> None:
        state = session.state
        is_locked = state.homework or (state.place and state.display.controls is not None)
        if session.experiment is experiment and is_locked:  # the run cannot follow the log, so words must do
            session.change(checked=(experiment, replace(check, overlay=NO_OVERLAY, first_wrong_step=None)))
        elif session.experiment is experiment:
            session.edit(lambda same: replace(same, spec=check.overlay.spec))
            session.change(checked=(session.experiment, check))
            first = "loss" if len(check.overlay.costs) else "weights"
            session.change_display(
                views=tuple(dict.fromkeys((first, "weights", *session.state.display.views)))[:4]
            )
            session.go_to(None)
        elif session.experiment.frame is experiment.frame:
            _start_check(workspace)  # the settings changed meanwhile

    workspace.session.jobs["check"].start(_("Checking"), work)


class CheckPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.log = code_field(_("Your log"))
        self.log.setPlaceholderText(_("For example:") + "\n" + _EXAMPLE)
        self.log.setPlainText(workspace.session.state.log)
        self.log.textChanged.connect(self._keep)
        self._box = QFrame()
        self.message = label(wrap=True)
        self._reading = label("", "small", wrap=True)
        self._box.setLayout(column(self.message, self._reading, margins=(10, 8, 10, 8)))
        about = _(
            "Set the data and the learning rate to those of your own code. Then paste what its loop "
            "printed: the step, and any of W, b and the cost."
        )
        self.start = button(_("Check my loop"), self._check, "primary")
        buttons = row(button(_("Open…"), self._ask_file), None, self.start)
        self.setLayout(column(label(about, wrap=True), self.log, buttons, self._box))

    def _keep(self) -> None:
        self.session.change(log=self.log.toPlainText())

    def _ask_file(self) -> None:
        ask_to_read(self.workspace, self, "*.txt *.log *.csv *.out", self.load)

    def load(self, path: Path) -> None:
        try:
            self.log.setPlainText(read_log(path))
        except InputError as error:
            self.session.notices.refuse(error)
        else:
            self._check()

    def _check(self) -> None:
        if exports.finished_run(self.workspace):
            _start_check(self.workspace)

    def refresh(self, scene: Scene) -> None:
        self._show(scene.check)

    @on_change
    def _show(self, check: Check | None) -> None:
        show_if(self._box, check)
        if check is not None:
            tone = "bad" if check.is_mistaken else "warn"
            styled(self._box, "good" if check.matches and not check.troubles else tone)
            self.message.setText(check.message)
            self._reading.setText(check.reading)
