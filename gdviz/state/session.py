"""The owner of one window's state. Every change goes through `apply`."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from gdviz.core.catalog.scaling import SCALINGS
from gdviz.core.errors import InputError
from gdviz.core.experiment import Experiment
from gdviz.core.i18n import _
from gdviz.core.settings.spec import RunSpec
from gdviz.core.text import exact
from gdviz.homework.answers import Homework
from gdviz.state.app_state import AppState
from gdviz.state.autosave import Autosave
from gdviz.state.edits import basic as edits
from gdviz.state.notices import JobRunner, Notices
from gdviz.state.playback import pace_of
from gdviz.state.scene import Results, Scene
from gdviz.state.scheduler import Scheduler
from gdviz.state.worker import Post
from gdviz.training.auto import Choices

_JOBS = ("open", "save", "write", "export", "check", "preview", "compare", "teach")
_FINISHED_AT_CLOSE = ("save", "write")


class Session:
    def __init__(self, post: Post, recovery_folder: Path) -> None:
        self.post = post
        self.draw: Callable[[AppState], None] = lambda state: None
        self.notices = Notices(self.redraw)
        self.jobs = {name: JobRunner(name, post, self.notices) for name in _JOBS}
        self.autosave = Autosave(recovery_folder, post, self.notices.refuse)
        self.drafts = recovery_folder.with_name("homework")  # the folder with the answers to each handout
        self._drafted: Homework | None = None
        self.scheduler = Scheduler(post, self.apply, self.notices, self.autosave)
        self.workers = [*self.scheduler.workers, *(runner.worker for runner in self.jobs.values())]
        self._state = AppState.first()
        self._drawing = False
        self._pace_of = lru_cache(maxsize=1)(pace_of)
        self._after_runs: Callable[[], object] | None = None

    def close(self) -> None:
        self.draw = lambda state: None
        self.end_drag()
        for name in _FINISHED_AT_CLOSE:
            self.jobs[name].worker.stop(finish=True)
        for worker in self.workers:
            worker.cancel()
        self.autosave.close(self.state)
        for worker in self.workers:
            worker.stop()

    @property
    def state(self) -> AppState:
        return self._state

    def apply(self, edit: edits.Edit) -> bool:
        """Move to the next state, start the work that it needs, and draw it. Tell if it was allowed."""
        if self._drawing:  # Qt reports a lost focus or pointer from within the call that hides a widget
            self.post(partial(self.apply, edit))
            return True
        old = self._state
        try:
            new = self._state = edit(old)
        except InputError as error:
            self.notices.refuse(error)
            return False
        if new is old:
            return True
        edited = (new.experiment, new.origin) != (old.experiment, old.origin)
        if edited:
            self._after_runs = None
            if self.notices.latest and (self.notices.latest.is_error or not new.drag):
                self.notices.latest = None
        if new.results is not old.results and new.up_to_date:
            self._results_arrived()
        self.scheduler.follow(self._state)
        if new.homework and new.homework is not self._drafted and not new.drag:
            self._keep_draft(new.homework)
        # A drag's result is a moment away, and drawing twice would halve the pace. A network's is not.
        if not (edited and new.drag) or new.runs_are_slow:
            self.redraw()
        return True

    def _keep_draft(self, homework: Homework) -> None:
        self._drafted = homework
        try:
            with suppress(OSError):  # writing the draft reports what is wrong with its folder
                self.drafts.mkdir(mode=0o700, parents=True, exist_ok=True)
            homework.keep_draft(self.drafts)
        except InputError as error:
            self.notices.refuse(error)

    def redraw(self) -> None:
        if self._drawing:
            self.post(self.redraw)
            return
        self._drawing = True
        try:
            self.draw(self._state)
        finally:
            self._drawing = False

    def after_runs(self, action: Callable[[], object]) -> None:
        """Call `action` once the last edit's runs are computed, unless another edit comes."""
        self._after_runs = action

    def _results_arrived(self) -> None:
        if self._after_runs and self.results.finished:
            self.post(self._after_runs)
            self._after_runs = None
        run = self.results.runs[0]
        held = self.state.released
        if not (held and run) or (now := Choices.of(run.plan)) == held:
            return
        self.change(released=None)
        if now.scale != held.scale:
            message = _("Auto scaling changed to “{scale}” for this data.")
            self.notices.say(message.format(scale=_(SCALINGS[now.scale])))
        elif now.rate != held.rate and run.plan.spec.learning_rate is None:
            message = _("The auto rate changed from {before} to {now} for this data.")
            before_the_drag = self.state.undo[-1].document.experiment
            if before_the_drag.frame is self.experiment.frame:
                message = _("The auto rate changed from {before} to {now}.")
            self.notices.say(message.format(before=exact(held.rate), now=exact(now.rate)))

    # Short ways to what views and panels read most

    @property
    def experiment(self) -> Experiment:
        return self.state.experiment

    @property
    def results(self) -> Results:
        return self.state.results

    @property
    def scene(self) -> Scene:
        return self.state.scene

    @property
    def up_to_date(self) -> bool:
        return self.state.up_to_date

    @property
    def dragging(self) -> bool:
        return self.state.drag is not None

    # And to their gestures

    def edit(self, change: Callable[[Experiment], Experiment]) -> bool:
        return self.apply(partial(edits.edit_experiment, change=change))

    def set_options(self, /, **options: Any) -> bool:
        before = self.experiment.spec
        allowed = self.apply(partial(edits.set_options, options=options))
        if "validation_fraction" not in options:
            self.tell_of_validation_rows(before)
        return allowed

    def tell_of_validation_rows(self, before: RunSpec) -> None:
        """Say so if an edit has set validation rows aside without being asked for them."""
        if not before.validation_fraction and (share := self.experiment.spec.validation_fraction):
            message = _("This needs validation rows, so {share} of the rows are now set aside for that.")
            self.notices.say(message.format(share=f"{share:.0%}"))

    def change(self, /, **fields: Any) -> None:
        """Change fields of the state that are outside undo."""
        self.apply(partial(replace, **fields))

    def change_display(self, /, **fields: Any) -> None:
        self.apply(partial(edits.change_display, **fields))

    def begin_drag(self) -> None:
        self.apply(edits.begin_drag)

    def end_drag(self) -> None:
        self.apply(edits.end_drag)

    def go_to(self, step: int | None) -> None:
        self.apply(partial(edits.go_to, step=step))

    def advance(self, seconds: float) -> None:
        state = self.state
        scene = state.scene
        if state.engine_failure or (state.up_to_date and not scene.has_run and any(state.results.refusals)):
            self.apply(edits.pause)
        elif scene.runs and state.engine_ready and state.playback.playing:
            finished = (state.results.finished and state.up_to_date) or state.stopped
            pace = self._pace_of(scene.runs, scene.last_step)
            self.change(playback=state.playback.advanced(seconds, pace, scene.last_step, finished))
