"""Where the run is or, at its end, how it did and what would mend it; or what gdviz is waiting for."""

from dataclasses import dataclass, replace
from functools import partial

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame, QLabel, QWidget

from gdviz.core.i18n import _
from gdviz.core.text import exact
from gdviz.diagnosis.findings import Fix
from gdviz.diagnosis.status import assess
from gdviz.lessons.offers import RUN_IS_HIDDEN
from gdviz.state.app_state import AppState
from gdviz.state.captions import STATUS_TONES, diagnosis_caption, verdict_tone
from gdviz.state.edits import basic as edits
from gdviz.training.criterion import STATUSES
from gdviz.ui.bars import progress_bar, wrapping_label
from gdviz.ui.widgets.basics import button, empty, explain, on_change, row, show_if, styled
from gdviz.ui.workspace import Workspace


@dataclass(frozen=True)
class _Message:
    text: str
    tone: str = "plain"
    buttons: tuple[tuple[str, edits.Edit | Fix], ...] = ()
    progress: float | None = None  # below 0 where the share is not known


def _to_the_end(state: AppState) -> AppState:
    return edits.go_to(state, None)


def _on_the_way(state: AppState) -> _Message:
    """Before the cursor is at the end, a verdict would stand under a picture that it is not about."""
    run = state.scene.run
    step = state.scene.now
    skip = (_("Skip to the end"), _to_the_end)
    if step > run.kept_step:
        words = _("At step {step}, descent has gone past step {kept}, whose model early stopping keeps.")
        back = (_("Go to the kept step"), _to_the_end)
        return _Message(words.format(step=f"{step:,}", kept=f"{run.kept_step:,}"), buttons=(back,))
    if not step:
        words = _("This is the start, before any step. Press Play to watch the descent.")
        hide = () if state.place or state.presenting else ((_("Hide the answers"), edits.toggle_answers),)
        return _Message(words, buttons=(*hide, skip))
    first, now = (run.objective.cost_text(run.cost_at(each)) for each in (0, step))
    words = _("At step {step} the cost is {now}. It started at {first}.")
    if not run.objective.rows:
        words = _("At step {step}, f is {now}. It started at {first}.")
    return _Message(words.format(step=f"{step:,}", now=now, first=first), buttons=(skip,))


def _message(state: AppState) -> _Message:
    scene = state.scene
    results = state.results
    if state.engine_failure:
        words = _(
            "TensorFlow could not be loaded, so nothing can descend. Install gdviz again. The reason: "
            "{reason}"
        )
        return _Message(words.format(reason=state.engine_failure), "bad")
    if not state.engine_ready:
        words = _("Play will start as soon as TensorFlow has loaded.") if state.playback.playing else ""
        if state.data_is_fixed:
            words = words or _("Loading TensorFlow…")
        if not state.experiment.spec.fits_data:
            words = words or _("Loading TensorFlow… You can already edit the function.")
        return _Message(words or _("Loading TensorFlow… You can already add and move points."), progress=-1)
    if state.has_old_results and not state.stopped:
        words = _("Computing the new run… The faded results are from before your change.")
        return _Message(_("Computing…") if state.has_former_results else words, progress=-1)
    if not scene.has_run:
        no_rows = results.data is not None and not results.data.rows
        return _Message(results.refusals[0], "plain" if no_rows else "bad")
    if not results.finished and not state.drag:
        growing = [run for run in scene.runs if not run.finished]
        steps = "?" if state.display.hide_answers else f"{growing[-1].steps:,}"
        if state.stopped:
            words = _("Stopped at step {step}.").format(step=steps)
            return _Message(words, "warn", ((_("Go on"), edits.resume_computing),))
        words = _("Descending… step {step}").format(step=steps)
        stop = (_("Stop"), edits.stop_computing)
        return _Message(words, buttons=(stop,), progress=min(run.progress for run in growing))
    if state.run_is_withheld:
        return _Message(_(RUN_IS_HIDDEN))
    if state.place and state.place.phase == "ask":
        return _Message(_("Make your prediction first. How the run ends will show here."))
    if state.display.hide_answers:
        show = (_("Show the answers"), edits.toggle_answers)
        return _Message(_("The answers are hidden. What do you think will happen?"), buttons=(show,))
    if results.watched:
        caption = diagnosis_caption(results.watched)
        return _Message(caption.text, caption.tone)
    run = scene.run
    if not run.finished:
        return _Message(_("Descending… step {step}").format(step=f"{run.steps:,}"))
    if scene.now != run.kept_step and assess(run) != "diverged":
        return _on_the_way(state)
    verdict = state.verdict
    if verdict is None:
        words = _("The run ends at step {step}: {status}.")
        tone = "plain" if assess(run) == "converged" else STATUS_TONES[assess(run)]
        return _Message(words.format(step=f"{run.steps:,}", status=_(STATUSES[assess(run)])), tone)
    return _Message(verdict.text, verdict_tone(verdict), tuple((fix.label, fix) for fix in verdict.fixes))


def _as_a_warning(message: _Message, state: AppState) -> _Message:
    """A divergence is told at once, so it has to say that it lies ahead."""
    scene = state.scene
    if (
        message.tone == "bad"
        and not state.results.watched
        and scene.has_run
        and scene.now < scene.run.kept_step
    ):
        return replace(message, text=_("Warning, this is how the run will end.") + " " + message.text)
    return message


def _with_restart(message: _Message, state: AppState) -> _Message:
    """Add that auto gave up its first try, since the plots jump back to the start when it does."""
    run = state.results.runs[0]
    if run is None or run.first_try is None or state.has_old_results or state.display.hide_answers:
        return message
    if run.first_try.rate != run.plan.rate:
        words = _("The run did not settle at the auto rate {before}, so it started over at {now}.")
        words = words.format(before=exact(run.first_try.rate), now=exact(run.plan.rate))
    elif not run.finished:
        words = _("The first try did not converge, so the run started over.")
    else:
        return message
    return replace(message, text=f"{message.text} {words}")


class _Room(QWidget):
    """It holds a label without a layout, which would lay the whole window out at each new text of Play."""

    def __init__(self, words: QLabel) -> None:
        super().__init__()
        self._words = words
        words.setParent(self)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._words.resize(event.size())


class VerdictBar(QFrame):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._session = workspace.session
        self.words = wrapping_label()
        self._progress = progress_bar(140)
        self._buttons = row()
        room = _Room(self.words)
        self.setLayout(row(room, self._progress, self._buttons, gap=10, margins=(14, 2, 8, 2), grows=room))
        self._presenting = workspace.session.state.presenting
        self.setFixedHeight(52)  # so that a longer verdict never moves the plots

    def refresh(self, state: AppState) -> None:
        self._show(_with_restart(_as_a_warning(_message(state), state), state), self.width())

    @on_change
    def _show(self, message: _Message, width: int) -> None:
        styled(self, message.tone)
        explain(self.words, message.text).setText(message.text)
        show_if(self._progress, message.progress is not None)
        self._progress.setRange(0, 0 if (message.progress or 0) < 0 else 100)
        self._progress.setValue(round(100 * (message.progress or 0)))
        self._show_buttons(message.buttons)
        advance = self.fontMetrics().horizontalAdvance
        room = width - 40 - sum(advance(text) + 30 for text, _action in message.buttons)
        lines = advance(message.text) / max(room, 1)
        # The longer the text, the smaller its type, so that it stays within two lines.
        if self._presenting and lines < 1.6:
            styled(self.words, "large" if lines < 0.62 else "medium")
        else:
            styled(self.words, "notice" if lines > 1.85 else "")

    @on_change
    def _show_buttons(self, buttons: tuple[tuple[str, edits.Edit | Fix], ...]) -> None:
        empty(self._buttons)
        for text, action in buttons:
            self._buttons.addWidget(button(text[:40], partial(self._press, action)))

    def _press(self, action: edits.Edit | Fix) -> None:
        if isinstance(action, Fix):
            self._session.edit(action.apply)
            self._session.go_to(None)
        else:
            self._session.apply(action)
