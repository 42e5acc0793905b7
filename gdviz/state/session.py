"""One window's state: the experiment and its undo, the results, the cursor and the look."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

from gdviz.core.errors import InputError
from gdviz.core.experiment import Experiment, first_points
from gdviz.core.i18n import _
from gdviz.core.look import Look
from gdviz.core.scaling import SCALINGS
from gdviz.core.text import exact
from gdviz.runs.auto import Choices
from gdviz.runs.checking import Check
from gdviz.state.history import Entry, History, Origin
from gdviz.state.notices import Errand, Notices
from gdviz.state.playback import Playback, pace_of
from gdviz.state.runner import Runner
from gdviz.state.scene import Results, Scene
from gdviz.state.sweeps import Sweeps
from gdviz.state.worker import Post, Worker

Edit = Callable[[Experiment], Experiment]


class Session:
    def __init__(self, post: Post) -> None:
        first = first_points()
        self.post = post
        self.listeners: list[Callable[[], None]] = []  # told of every change
        self.edit_listeners: list[Callable[[], None]] = []  # told of each finished edit
        self.history = History(Entry(first, Origin(first)))
        self.results, self.look, self.playback = Results(first), Look(), Playback()
        self.notices = Notices(self.notify)
        self.runner = Runner(post, self._show, self.recompute)
        self.sweeps = Sweeps(post, self.notices, self.notify)
        self.stopped = False  # the user stopped the computing of these runs
        self._check: tuple[Check, Experiment] | None = None
        self._lit_row: int | None = None
        self._visible: Collection[str] = ()
        self._before_drag: Entry | None = None
        self._held: Sequence[Choices | None] = ()
        self._released: Choices | None = None
        self._errands = list(self.sweeps.errands.values())

    def errand(self, name: str) -> Errand:
        self._errands.append(Errand(name, self.post, self.notices))
        return self._errands[-1]

    @property
    def workers(self) -> list[Worker]:
        return [self.runner.worker, self.runner.loader, *(errand.worker for errand in self._errands)]

    def close(self) -> None:
        self.listeners.clear()
        for worker in self.workers:
            worker.cancel()
        for worker in self.workers:
            worker.stop()

    # What is shown

    @property
    def experiment(self) -> Experiment:
        return self.history.current.experiment

    @property
    def up_to_date(self) -> bool:
        return self.results.experiment is self.experiment

    @property
    def scene(self) -> Scene:
        step = self.playback.step(self.results.last_step(self.look))
        check = self._check[0] if self._check and self._check[1] == self.results.experiment else None
        return Scene(
            self.results, step, self.look, self.sweeps.rates, self.sweeps.basins, check, self._lit_row
        )

    def notify(self) -> None:
        self.sweeps.update(
            self.results.runs[0] if self.runner.ready else None, self.look, self._visible, self.dragging
        )
        for listener in self.listeners:
            listener()

    def change_look(self, /, **changes: Any) -> None:
        self.look = replace(self.look, **changes)
        self.notify()

    def set_visible(self, views: Collection[str]) -> None:
        if views != self._visible:
            self._visible = views
            self.notify()

    def light(self, row: int | None) -> None:
        if row != self._lit_row:
            self._lit_row = row
            self.notify()

    def overlay(self, check: Check) -> None:
        """Draw a learner's log over the run, until the next edit."""
        self._check = check, self.experiment
        self.notify()

    # Edits

    def edit(self, edit: Edit) -> bool:
        """Apply it as one step of undo, or as a part of the drag. A refusal is shown and changes nothing."""
        entry = self.history.current
        try:
            edited = Entry(edit(entry.experiment), entry.origin)
        except InputError as error:
            self.notices.refuse(error)
            return False
        if edited.experiment != entry.experiment:
            continues = self.dragging and entry is not self._before_drag
            (self.history.amend if continues else self.history.push)(edited)
            self._edited()
        return True

    def set_options(self, /, **options: Any) -> bool:
        run = self.results.runs[0]
        if options.get("learning_rate") is not None and run and self.experiment.spec.scale == "auto":
            options = {"kept_scale": run.scale} | options  # a new rate keeps the scaling that is shown
        if "start" in options:
            self.playback.go_to(0)
        done = self.edit(lambda experiment: experiment.with_options(**options))
        if not self.dragging:
            self.notify()
        return done

    def switch_to(self, entry: Entry, step: int | None = 0, look: Look | None = None) -> None:
        """Other data. It can be undone like any edit."""
        self.end_drag()
        self.history.push(entry)
        self.playback.go_to(step)
        self.look = look or replace(self.look, feature=None, weight=0, plane=(0, -1), predict="")
        self._edited()

    def undo(self, steps: int = 1) -> None:
        self.end_drag()
        self.history.move(-steps)
        self._edited()

    def _edited(self) -> None:
        if self.notices.latest and (self.notices.latest.is_error or not self.dragging):
            self.notices.latest = None
        self._lit_row = self._released = None
        self.recompute()
        if not self.dragging:
            for listener in self.edit_listeners:
                listener()

    @property
    def dragging(self) -> bool:
        return self._before_drag is not None

    def begin_drag(self) -> None:
        """Until `end_drag`, edits are one step of undo and auto's choices hold still."""
        if not self.dragging:
            self._before_drag = self.history.current
            self._held = (
                [Choices.of(run.plan) if run else None for run in self.results.runs]
                if self.up_to_date
                else ()
            )

    def end_drag(self) -> None:
        before, held, self._before_drag, self._held = self._before_drag, self._held, None, ()
        if before is not None and before is not self.history.current:
            self._edited()
            self._released = held[0] if held else None

    # Computing

    def recompute(self) -> None:
        self.stopped = False
        self.runner.request(self.experiment, self.history.current.origin.key, self._held)
        if not self.dragging:  # there, the result is a moment away, and drawing twice would halve the pace
            self.notify()

    def stop(self) -> None:
        self.runner.worker.cancel()
        self.stopped, self.playback.playing = True, False
        self.notify()

    def _show(self, results: Results) -> None:
        self.results, run = results, results.runs[0]
        if self._released and run and self.up_to_date and (now := Choices.of(run.plan)) != self._released:
            before, self._released = self._released, None
            if now.scale != before.scale:
                self.notices.say(
                    _("Auto scaling changed to “{scale}” for this data.").format(scale=_(SCALINGS[now.scale]))
                )
            elif now.rate != before.rate and run.plan.spec.learning_rate is None:
                message = _("The auto rate changed from {before} to {now} for this data.")
                self.notices.say(message.format(before=exact(before.rate), now=exact(now.rate)))
        self.notify()

    # The cursor

    def go_to(self, step: int | None) -> None:
        last = self.results.last_step(self.look)
        self.playback.go_to(None if step is None or 0 < last <= step else min(max(step, 0), last))
        self.notify()

    def toggle_play(self) -> None:
        if self.playback.playing:
            self.playback.playing = False
        else:
            self.playback.play(self.results.last_step(self.look), self.results.finished)
        self.notify()

    def advance(self, seconds: float) -> None:
        scene = self.scene
        if self.runner.failure or (self.up_to_date and not scene.has_run and any(self.results.refusals)):
            self.playback.playing = False
        elif scene.runs and self.runner.ready and self.playback.playing:
            finished = (self.results.finished and self.up_to_date) or self.stopped
            self.playback.advance(seconds, pace_of(scene.runs, scene.last_step), scene.last_step, finished)
        if self.scene.step != scene.step or not self.playback.playing:
            self.notify()
