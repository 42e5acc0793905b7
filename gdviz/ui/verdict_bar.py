"""How the run ends and what would mend it; or what gdviz is waiting for."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from PySide6.QtWidgets import QFrame, QProgressBar, QSizePolicy

from gdviz.analysis.findings import Fix
from gdviz.core.i18n import _
from gdviz.state.scene import Scene
from gdviz.ui.widgets.basics import Watch, button, empty, explain, label, row, show_if, styled
from gdviz.ui.workspace import Workspace

_TONES = {"converged": "good", "unfinished": "warn", "local-minimum": "warn", "diverged": "bad"}


@dataclass(frozen=True)
class _Saying:
    text: str
    tone: str = "plain"
    buttons: tuple[tuple[str, Callable[[], object]], ...] = ()
    progress: float | None = None  # below 0 where the share is not known


class VerdictBar(QFrame):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._session, self._course, self._watch, self._watch_buttons = (
            workspace.session,
            workspace.course,
            Watch(),
            Watch(),
        )
        self.words, self._progress, self._buttons = label(wrap=True), QProgressBar(textVisible=False), row()
        self.words.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self._progress.setFixedWidth(140)
        self._progress.setAccessibleName(_("Progress"))
        self._actions: list[Callable[[], object]] = []
        layout = row(self.words, self._progress, self._buttons, gap=10, margins=(14, 2, 8, 2))
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self.setFixedHeight(52)  # so that a longer verdict never moves the plots

    def _apply(self, fix: Fix) -> None:
        self._session.edit(fix.apply)
        self._session.go_to(None)

    def _saying(self, scene: Scene) -> _Saying:
        session, results = self._session, scene.results
        if session.runner.failure:
            message = _(
                "TensorFlow could not be loaded, so nothing can descend. Install gdviz again. The reason: "
                "{reason}"
            )
            return _Saying(message.format(reason=session.runner.failure), "bad")
        if not session.runner.ready:
            words = _("Play will start as soon as TensorFlow has loaded.") if session.playback.playing else ""
            return _Saying(
                words or _("Loading TensorFlow… You can already add and move points."), progress=-1
            )
        if not scene.has_run:
            no_rows = results.data is not None and not results.data.rows
            return _Saying(results.refusals[0], "plain" if no_rows else "bad")
        if not results.finished and not session.dragging:
            growing = [run for run in scene.runs if not run.finished]
            steps = f"{growing[-1].steps:,}"
            if session.stopped:
                return _Saying(
                    _("Stopped at step {step}.").format(step=steps),
                    "warn",
                    ((_("Go on"), session.recompute),),
                )
            words = _("Descending… step {step}").format(step=steps)
            return _Saying(
                words, buttons=((_("Stop"), session.stop),), progress=min(run.progress for run in growing)
            )
        if self._course.hides_answer:
            return _Saying(_("Make your prediction first. How the run ends will show here."))
        if not scene.run.finished:
            return _Saying(_("Descending… step {step}").format(step=f"{scene.run.steps:,}"))
        verdict = scene.run.judgement
        tone = "warn" if verdict.status == "converged" and verdict.causes else _TONES[verdict.status]
        if tone == "good" and scene.now < scene.run.steps:
            tone = "plain"  # green is for arriving
        return _Saying(
            verdict.text, tone, tuple((fix.label, partial(self._apply, fix)) for fix in verdict.fixes)
        )

    def refresh(self, scene: Scene) -> None:
        session = self._session
        state = (
            session.runner.ready,
            session.runner.failure,
            session.stopped,
            session.playback.playing,
            session.dragging,
        )
        if not self._watch.changed(
            scene.results,
            self._course.hides_answer,
            *state,
            scene.has_run and scene.now == scene.run.steps,
            self.width(),
        ):
            return
        saying = self._saying(scene)
        styled(self, saying.tone)
        explain(self.words, saying.text).setText(saying.text)
        show_if(self._progress, saying.progress is not None)
        self._progress.setRange(0, 0 if (saying.progress or 0) < 0 else 100)
        self._progress.setValue(round(100 * (saying.progress or 0)))
        self._actions = [action for _text, action in saying.buttons]
        if self._watch_buttons.changed([text for text, _action in saying.buttons]):
            empty(self._buttons)
            for place, (text, _action) in enumerate(saying.buttons):
                self._buttons.addWidget(button(text[:40], partial(self._press, place)))
        room = (
            self.width()
            - 40
            - sum(self.fontMetrics().horizontalAdvance(text) + 30 for text, _action in saying.buttons)
        )
        styled(
            self.words, "notice" if self.fontMetrics().horizontalAdvance(saying.text) > 1.85 * room else ""
        )

    def _press(self, place: int) -> None:
        if place < len(self._actions):
            self._actions[place]()
