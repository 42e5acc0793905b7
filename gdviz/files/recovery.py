"""Autosaves that bring work back after a close, a crash or a kill.

Each window has a slot: a folder with its work, and a lock that the system releases when the process ends.
A slot that nobody holds is an orphan. Slots are made, inspected and removed only under one more lock.
"""

import json
import os
import secrets
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from gdviz.core.display import Look
from gdviz.core.errors import InputError, Progress
from gdviz.core.experiment import Experiment
from gdviz.core.i18n import _
from gdviz.files.atomic import Fingerprint, remove_drafts
from gdviz.files.experiment_file import SUFFIX, LookWithScenes, Saved, load, save

_WORK = f"work{SUFFIX}"
_UNMODIFIED_KEPT = 4
_HEAD_LINES = 30  # of a file; its note ends well within them
_PATIENCE = 10  # seconds to wait for another window, which needs milliseconds


@dataclass(frozen=True)
class Work:
    experiment: Experiment
    step: int | None
    file: Fingerprint | None  # the experiment or table that it was opened from, or saved to
    modified: bool  # it holds something that is in no file of the user's
    look: Look | None = None
    lesson: Any = None  # the place in a lesson, as plain data
    before: str | None = None  # the name of the slot with the work from before that lesson
    only_scenes_modified: bool = False  # then a later copy with the same scenes can take its place

    @property
    def scenes(self) -> tuple[Saved, ...]:
        return self.look.scenes if isinstance(self.look, LookWithScenes) else ()


@dataclass(frozen=True)
class Orphan:
    slot: Path
    name: str
    saved_at: datetime  # in local time
    modified: bool
    stamp: tuple[int, ...]  # changes when another window writes to the slot
    before: str | None  # as in `Work`


class Taken(InputError):
    """Another window adopted the orphan first."""


class _Slot:
    """A slot is held while this object has its lock. Making one raises Timeout if it is taken."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.file = folder / _WORK
        self._lock = FileLock(folder / "lock", thread_local=False)
        self._lock.acquire(blocking=False)

    def release(self) -> None:
        self._lock.release()


class Recovery:
    """This is one window's autosave. Any thread may call it, and it touches the disk only when needed."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._slot: _Slot | None = None
        self._turn = threading.RLock()

    def write(self, work: Work, progress: Progress | None = None) -> None:
        """Write the work. On an InputError, such as for a full disk, the last autosave stays."""
        name = work.file.path.name if work.file else work.experiment.name
        note = {
            "name": name[:255],
            "path": work.file and str(work.file.path),
            "digest": work.file and work.file.digest,
            "modified": work.modified,
            "lesson": work.lesson,
            "before": work.before,
        }
        with self._turn:
            if self._slot is None or not self._slot.folder.is_dir():  # a cleaning tool may have been there
                self.close()
                with self._alone():
                    self._slot = _Slot(self._folder / f"slot-{secrets.token_hex(8)}")
            save(self._slot.file, work.experiment, work.step, progress, recovery=note, look=work.look)
            # The system's own stamps are coarse, and two copies written in a row must keep their order.
            now = time.time_ns()
            with suppress(OSError):
                os.utime(self._slot.file, ns=(now, now))

    @property
    def has_copy(self) -> bool:
        slot = self._slot
        return slot is not None and os.path.isfile(slot.file)  # noqa: PTH113 (never raises)

    def clear(self) -> None:
        """Delete the copy, because this window holds nothing worth keeping."""
        with self._turn, suppress(OSError):
            if self._slot is not None:
                self._slot.file.unlink()

    def close(self) -> None:
        """Release the slot, and keep its work for the next start."""
        with self._turn:
            if self._slot is not None:
                self._slot.release()
                self._slot = None

    def shelve(self) -> Orphan | None:
        """Leave the work so far behind as an orphan. The next write takes a fresh slot."""
        with self._turn:
            orphan = None
            with suppress(OSError):
                orphan = _described(self._slot.folder) if self._slot else None
            self.close()
            return orphan

    def resume(self, orphan: Orphan) -> bool:
        """Write to the orphan's slot from now on, unless another window has taken or changed it."""
        try:
            slot = self._take(orphan)
        except InputError:
            return False
        self._hold(slot)
        return True

    def _hold(self, slot: _Slot) -> None:
        with self._turn:
            self.close()
            self._slot = slot

    def orphans(self) -> list[Orphan]:
        """Return the work that no live window holds, newest first. What is not worth keeping is removed."""
        try:
            with self._alone():
                found = [orphan for slot in self._folder.glob("slot-*") if (orphan := _inspected(slot))]
                found.sort(key=lambda orphan: orphan.saved_at.timestamp(), reverse=True)
                spare = [orphan for orphan in found if not orphan.modified][_UNMODIFIED_KEPT:]
                for orphan in spare:
                    shutil.rmtree(orphan.slot, ignore_errors=True)
        except InputError:
            return []  # `write` reports what is wrong with the folder
        return [orphan for orphan in found if orphan not in spare]

    def adopt(self, orphan: Orphan, progress: Progress | None = None) -> Work:
        """Make the orphan this window's slot. Work in the slot it had is shelved."""
        slot = self._take(orphan)
        try:
            work = self._read(slot, progress)
        except BaseException:
            slot.release()
            raise
        self._hold(slot)
        return work

    def discard(self, orphan: Orphan) -> None:
        with suppress(InputError, OSError):
            slot = self._take(orphan)
            try:
                slot.file.unlink()
            finally:
                slot.release()

    def _take(self, orphan: Orphan) -> _Slot:
        with self._alone(), suppress(Timeout, FileNotFoundError):
            slot = _Slot(orphan.slot)
            with suppress(OSError):
                if _described(orphan.slot).stamp == orphan.stamp:
                    return slot
            slot.release()
        raise Taken(_("Another gdviz window has already brought this work back."))

    def _read(self, slot: _Slot, progress: Progress | None) -> Work:
        try:
            saved = load(slot.file, progress)
        except InputError as error:
            kept = self._folder / f"unreadable-{slot.folder.name}{SUFFIX}"
            try:
                slot.file.replace(kept)
            except OSError:
                kept = slot.file
            message = _("Earlier work could not be brought back. It is kept as {path}. {reason}")
            raise InputError(message.format(path=kept, reason=error)) from None
        note = saved.recovery if isinstance(saved.recovery, dict) else {}
        _name, file, modified = _noted(note)
        return Work(saved.experiment, saved.step, file, modified, saved.look, note.get("lesson"))

    @contextmanager
    def _alone(self) -> Iterator[None]:
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(self._folder / "lock", timeout=_PATIENCE):
                yield
        except OSError as error:
            message = _("Cannot keep a recovery copy in {path}: {reason}. Save your work to a file.")
            raise InputError(message.format(path=self._folder, reason=error.strerror or error)) from None


def read_note(path: Path) -> dict[str, Any]:
    """Read what a window noted at the top of an experiment's file, without reading the data below it."""
    try:
        with path.open("rb") as file:
            top = b"".join(islice(file, _HEAD_LINES)).decode("utf-8", "replace")
        note = json.JSONDecoder().raw_decode(top.partition('\n  "recovery": ')[2])[0]
    except (OSError, ValueError, RecursionError):
        return {}
    return note if isinstance(note, dict) else {}


def _noted(note: dict[str, Any]) -> tuple[str, Fingerprint | None, bool]:
    """Return the name, the file and the modified mark. In doubt, work is unsaved."""
    file = Fingerprint(Path(note["path"]), note.get("digest")) if isinstance(note.get("path"), str) else None
    return str(note.get("name", "")), file, note.get("modified") is not False


def _inspected(folder: Path) -> Orphan | None:
    """Return the orphan in a slot, or None for one that is held, empty or out of reach."""
    try:
        _Slot(folder).release()
        remove_drafts(folder, older_than=None)
        return _described(folder)
    except FileNotFoundError:
        shutil.rmtree(folder, ignore_errors=True)
        return None
    except OSError:  # Timeout is one
        return None


def _described(folder: Path) -> Orphan:
    about = (folder / _WORK).stat()
    note = read_note(folder / _WORK)
    name, _file, modified = _noted(note)
    stamp = (about.st_mtime_ns, about.st_size, about.st_ino)
    return Orphan(folder, name, datetime.fromtimestamp(about.st_mtime), modified, stamp, note.get("before"))
