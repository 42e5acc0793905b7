"""Keeps a recovery copy of each piece of work, off the window's thread."""

import threading
import time
from collections.abc import Callable
from functools import partial

from gdviz.core.errors import InputError
from gdviz.files.recovery import Recovery, Work
from gdviz.state.history import Entry
from gdviz.state.worker import Post, Ticket, Worker

_PAUSE = 0.2  # seconds, so that a burst of edits is written once
_CELLS_WORTH_COPYING = 200_000  # an unchanged table beyond this is quicker to open again


class Autosave:
    def __init__(self, recovery: Recovery, post: Post, refused: Callable[[InputError], None]) -> None:
        self.worker, self._recovery, self._post, self._refused = (
            Worker("autosave", post),
            recovery,
            post,
            refused,
        )
        self._waiting: dict[object, Work] = {}  # by origin, so that opening a file drops no unsaved edit
        self._lock, self.writing = threading.Lock(), threading.RLock()
        self._in_slot: tuple[object, bool] = (None, False)  # whose work it is, and whether it is unsaved
        self._noted: tuple[object, Work] | None = None
        self.failed = False

    def note(self, entry: Entry, step: int | None) -> None:
        work = Work(entry.experiment, step, entry.origin.path, entry.modified)
        if entry.origin.in_lesson and not work.modified:
            return
        with self._lock:
            if self._noted == (entry.origin.key, work) and not self.failed:
                return
            self._noted = entry.origin.key, work
            self._waiting.pop(entry.origin.key, None)
            self._waiting[entry.origin.key] = work
        self.worker.submit(self._after_a_pause)

    def adopted(self, key: object, modified: bool) -> None:
        self._in_slot = key, modified

    def _after_a_pause(self, _ticket: Ticket) -> None:
        time.sleep(_PAUSE)
        self.flush()

    def flush(self) -> None:
        with self.writing:
            with self._lock:
                waiting, self._waiting = self._waiting, {}
            for key, work in waiting.items():
                try:
                    self._write(key, work)
                    self.failed = False
                except InputError as error:
                    if not self.failed:
                        self._post(partial(self._refused, error))
                    self.failed = True

    def _write(self, key: object, work: Work) -> None:
        if self._in_slot[0] is not key and self._in_slot[1]:
            self._recovery.shelve()
        self._in_slot = key, work.modified
        frame = work.experiment.frame
        if work.modified or frame.rows * len(frame.columns) <= _CELLS_WORTH_COPYING:
            self._recovery.write(work)
        else:
            self._recovery.clear()

    def close(self) -> None:
        self.worker.stop()
        self.flush()
        self._recovery.close()
