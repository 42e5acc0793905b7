"""Keeps one recovery copy for each origin, off the window's thread."""

import threading
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np

from gdviz.core.data.frame import DataFrame
from gdviz.core.errors import InputError, Progress
from gdviz.core.experiment import Experiment
from gdviz.files.atomic import Fingerprint
from gdviz.files.experiment_file import is_experiment, load
from gdviz.files.recovery import Orphan, Recovery, Work
from gdviz.state.app_state import AppState, Baseline, Origin
from gdviz.state.bookmarks import bookmark_record
from gdviz.state.worker import Post, Ticket, Worker

_PAUSE = 0.2  # seconds, so that a burst of edits is written once
_CELLS_WORTH_COPYING = 200_000  # an unchanged table beyond this is quicker to open again


def is_large(state: AppState) -> bool:
    frame = state.experiment.frame
    return frame.rows * len(frame.columns) > _CELLS_WORTH_COPYING


class Autosave:
    def __init__(self, folder: Path, post: Post, refused: Callable[[InputError], None]) -> None:
        self.worker = Worker("autosave", post)
        self.recovery = Recovery(folder)
        self._folder = folder
        self._report = lambda error: post(partial(refused, error))
        self._queue_lock = threading.Lock()
        self._disk_lock = threading.Lock()
        # Work stays here until it is on the disk. None is for work that needs no copy.
        self._unwritten: dict[Origin, Work | None] = {}
        self._in_slot: Origin | None = None
        self._slot_is_modified = False
        self._written: Work | None = None  # what the slot holds
        self._shelved: WeakKeyDictionary[Origin, Orphan] = WeakKeyDictionary()
        # For each step of a lesson, the work that closing the lesson gives back.
        self._before: WeakKeyDictionary[Origin, Origin] = WeakKeyDictionary()
        self._newest: Work | None = None
        self._failing = False

    def keep(self, state: AppState) -> None:
        if state.place:
            self._before[state.origin] = state.place.before.document.origin
        step = state.playback.saved_step
        lesson = bookmark_record(state)
        work = Work(state.experiment, step, state.baseline.file, state.modified, state.look, lesson)
        work = replace(work, only_scenes_modified=state.modified and not state.experiment_is_modified)
        self._newest = work
        needs_copy = work.modified or work.lesson or not is_large(state)
        with self._queue_lock:
            self._unwritten.pop(state.origin, None)  # so that the newest work is written last
            self._unwritten[state.origin] = work if needs_copy else None
        self.worker.submit(self._flush_after_a_pause)

    def is_kept(self, origin: Origin) -> bool:
        with self._queue_lock:
            return origin not in self._unwritten and origin is self._in_slot and self.recovery.has_copy

    def give_up(self, origin: Origin) -> None:
        with self._queue_lock:
            self._unwritten.pop(origin, None)

    def _flush_after_a_pause(self, _ticket: Ticket) -> None:
        time.sleep(_PAUSE)
        self.flush()

    def flush(self) -> bool:
        """Write now. False if there is unsaved work that could not be kept."""
        with self._disk_lock:
            with self._queue_lock:
                queue = list(self._unwritten.items())
            all_kept = True
            for origin, work in queue:
                try:
                    self._write(origin, work)
                except InputError as error:
                    if not self._failing:
                        self._report(error)
                    self._failing = True
                    if work and work.modified:
                        all_kept = False
                        continue
                with self._queue_lock:
                    if self._unwritten.get(origin) is work:
                        self._unwritten.pop(origin, None)
            return all_kept

    def _write(self, origin: Origin, work: Work | None) -> None:
        if origin is not self._in_slot:
            self._change_slot(origin, work)
        if work is None:
            self.recovery.clear()
        else:
            before = self._shelved.get(self._before[origin]) if work.lesson else None
            self.recovery.write(replace(work, before=before.slot.name if before else None))
            self._failing = False
        self._written = work
        self._slot_is_modified = bool(work and work.modified)

    def _change_slot(self, origin: Origin, work: Work | None) -> None:
        """Shelve unsaved work, and the work from before a lesson. Returning to it takes its slot again."""
        is_before_lesson = origin in self._before and self._before[origin] is self._in_slot
        last = self._written
        # Otherwise each turn of a page would leave one more copy of the same scenes under Earlier work.
        is_superseded = last and work and last.only_scenes_modified and last.scenes == work.scenes
        if not (self._slot_is_modified or is_before_lesson):
            self.recovery.clear()
        elif self._in_slot and (is_before_lesson or not is_superseded) and (left := self.recovery.shelve()):
            self._shelved[self._in_slot] = left
        self._in_slot = origin
        self._written = None
        earlier = self._shelved.pop(origin, None)
        self._slot_is_modified = earlier is not None and self.recovery.resume(earlier)

    def read(self, orphan: Orphan, origin: Origin, progress: Progress) -> Work:
        """The orphan stays under Earlier work until a state with that origin is kept."""
        reader = Recovery(self._folder)
        work = reader.adopt(orphan, progress)
        reader.close()
        with self._disk_lock:
            self._shelved[origin] = orphan
        return work

    def close(self, state: AppState) -> None:
        self.worker.stop()
        newest = self._newest
        if newest and (newest.step, newest.look) != (state.playback.saved_step, state.look):
            self.keep(state)
        self.flush()
        self.recovery.close()


def compared_with_its_file(work: Work) -> tuple[Baseline, Path | None]:
    """Return the baseline of recovered work, and its file if that is known to have changed or gone."""
    as_noted = Baseline(None if work.modified else work.experiment, work.file)
    if work.file is None:
        return as_noted, None
    now = Fingerprint.of(work.file.path)
    if now.digest and now == work.file:
        return as_noted, None
    if is_experiment(now.path) and not work.scenes and _holds(now.path, work.experiment):
        return Baseline(work.experiment, now), None
    if now.digest and work.modified and not work.file.digest:  # version 1 noted none, so nothing is known
        return as_noted, None
    return Baseline(None, work.file), now.path


def _holds(path: Path, experiment: Experiment) -> bool:
    try:
        saved = load(path).experiment
    except InputError:
        return False
    same_runs = (saved.specs, saved.selection) == (experiment.specs, experiment.selection)
    return same_runs and same_data(saved.frame, experiment.frame)


def same_data(first: DataFrame, second: DataFrame) -> bool:
    return first.names == second.names and all(
        one.field == other.field and np.array_equal(one.values, other.values, equal_nan=True)
        for one, other in zip(first.columns, second.columns, strict=True)
    )
