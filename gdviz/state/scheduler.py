"""The one place that starts work: it compares what a state needs with what was last asked for."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from gdviz.core.errors import InputError, Progress
from gdviz.core.i18n import _
from gdviz.diagnosis.verdict import Verdict, diagnose, with_fixes
from gdviz.engine.runtime import NO_XLA, has_xla
from gdviz.state.app_state import AppState
from gdviz.state.autosave import Autosave, is_large
from gdviz.state.bookmarks import bookmark_record
from gdviz.state.edits.basic import Edit
from gdviz.state.next_shapes import NextShapes
from gdviz.state.notices import JobRunner, Notices
from gdviz.state.runner import DRAG_REST, Runner, load_tensorflow
from gdviz.state.scene import SWEEPS
from gdviz.state.worker import Post, Ticket, Worker
from gdviz.training.recording import interruptible
from gdviz.training.run import Run

# Old results fade after this many seconds, so that a quick edit does not flicker. A drag waits longer than
# the runner does for a network.
_OVERDUE = 0.3
_OVERDUE_IN_A_DRAG = 1.2


class Scheduler:
    def __init__(
        self, post: Post, apply: Callable[[Edit], object], notices: Notices, autosave: Autosave
    ) -> None:
        self._post = post
        self._apply = apply
        self._notices = notices
        self._autosave = autosave
        self._runner = Runner(post, lambda results: apply(partial(replace, results=results)))
        self._loader = Worker("loader", post)
        self._judge = Worker("verdict", post)
        self._clock = Worker("overdue", post)
        self._next_shapes = NextShapes(post)
        self._sweepers = {name: JobRunner(name, post, notices) for name in SWEEPS}
        self._asked: dict[str, object] = {}
        self.workers = [self._runner.worker, self._loader, self._judge, self._clock, self._next_shapes.worker]
        self.workers += [sweeper.worker for sweeper in self._sweepers.values()]

    def load_engine(self) -> None:
        def job(ticket: Ticket) -> None:
            failure = load_tensorflow()
            loaded = partial(replace, engine_ready=not failure, engine_failure=failure)
            ticket.deliver(lambda: self._apply(loaded))
            if not (failure or has_xla()):
                ticket.deliver(lambda: self._notices.add(_(NO_XLA)))

        self._loader.submit(job)

    def follow(self, state: AppState) -> None:
        self._follow_runs(state)
        self._follow_delay(state)
        self._follow_verdict(state)
        self._next_shapes.follow(state)
        for name in self._sweepers:
            self._follow_sweep(name, state)
        # The first points are not worth a copy, which would pass for the newest work at the next start.
        is_worth_keeping = (state.undo or state.redo or state.path) and not state.drag
        look = None if is_large(state) else state.look  # a large table is not written again for a zoom
        work = (state.document, state.baseline, look, bookmark_record(state))
        if is_worth_keeping and self._is_new("autosave", work):
            self._autosave.keep(state)

    def _is_new(self, kind: str, wanted: object) -> bool:
        asked = self._asked.get(kind)
        self._asked[kind] = wanted
        return asked != wanted

    def _follow_runs(self, state: AppState) -> None:
        request = (state.experiment, state.origin, state.held, state.engine_ready)
        if self._is_new("runs", (request, state.stopped, state.language)):
            if state.stopped:
                self._runner.worker.cancel()
            elif (watched := state.origin.watched) and watched.experiment == state.experiment:
                self._runner.hand_over(replace(watched, origin=state.origin))
            else:
                self._runner.request(*request, _awaited_step(state))

    def _follow_delay(self, state: AppState) -> None:
        """Mark the results as overdue if they are out of date, and no others arrive in time."""
        due = time.perf_counter() + (_OVERDUE_IN_A_DRAG if state.drag else _OVERDUE)

        def wait(ticket: Ticket) -> None:
            while time.perf_counter() < due and not ticket.stale:
                time.sleep(0.02)
            ticket.deliver(lambda: self._apply(partial(replace, overdue=state.results)))

        if self._is_new("delay", None if state.up_to_date else state.results):
            self._clock.cancel() if state.up_to_date else self._clock.submit(wait)

    def _follow_verdict(self, state: AppState) -> None:
        run = state.results.runs[0]
        wanted = run if run and run.finished and state.engine_ready and not state.results.watched else None
        if self._is_new("verdict", (wanted, state.language)):
            if wanted is None:
                self._judge.cancel()
            else:
                self._judge.submit(partial(self._judge_run, wanted, state.language, bool(state.drag)))

    def _judge_run(self, run: Run, language: str, dragging: bool, ticket: Ticket) -> None:
        """A verdict may take trial runs, which must not compete with the pictures of a drag."""

        def show(verdict: Verdict) -> None:
            ticket.deliver(lambda: self._apply(partial(replace, judged=(run, language, verdict))))

        if dragging:
            time.sleep(DRAG_REST)
        if not ticket.stale:
            with interruptible(lambda: ticket.progress(0)):
                verdict = diagnose(run)
                if run.plan.spec.hidden:  # each of a network's fixes may have to be compiled for its trial
                    show(verdict)
                show(with_fixes(verdict, run))

    def _follow_sweep(self, name: str, state: AppState) -> None:
        sweeper = self._sweepers[name]
        key = state.wanted_sweeps.get(name)
        if key and state.drag and sweeper.pending:  # each sweep of a drag may finish, or none ever would
            return
        if self._is_new(name, key):
            if key is None:
                sweeper.cancel()
            else:
                sweeper.start(_("Running the sweep"), partial(self._sweep, name, key, state))

    def _sweep(self, name: str, key: object, state: AppState, progress: Progress) -> Callable[[], object]:
        def keep(sweep: object) -> None:
            self._apply(lambda now: replace(now, sweeps={**now.sweeps, name: (key, sweep)}))

        try:
            for sweep in SWEEPS[name].compute(state.results.repeatable, state.display, progress):
                self._post(partial(keep, sweep))
        except InputError as refusal:  # it is shown in the view's place
            return partial(keep, refusal)
        return lambda: None


def _awaited_step(state: AppState) -> float:
    """In a drag and at its end, a network is not shown short of the cursor, or it would flicker untrained."""
    if not (state.runs_are_slow and (state.held or state.released)):
        return 0
    return math.inf if state.playback.position is None else state.playback.position
