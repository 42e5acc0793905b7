"""Opening, pasting and saving, and bringing earlier work back."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from gdviz.core.errors import InputError, Progress
from gdviz.core.experiment import Experiment
from gdviz.core.i18n import _, ngettext
from gdviz.files.experiment_file import is_experiment, save
from gdviz.files.recovery import Orphan, Recovery
from gdviz.lessons import is_lesson
from gdviz.sources import Opened, Request, from_table, open_source
from gdviz.state.autosave import Autosave
from gdviz.state.course import Course
from gdviz.state.history import Entry, Origin
from gdviz.state.session import Session
from gdviz.tables import Table, explain_choice, read_table, read_text


def read_source(source: Path | str, reading: Mapping[str, Any], progress: Progress) -> Table:
    """A file, or pasted text."""
    if isinstance(source, Path):
        return read_table(source, progress=progress, **reading)
    return read_text(source, progress=progress, **reading)


class Documents:
    def __init__(self, session: Session, course: Course, folder: Path) -> None:
        self._session, self._course, self._recovery = session, course, Recovery(folder)
        self._opening, self._saving = session.errand("open"), session.errand("save")
        self.autosave = Autosave(self._recovery, session.post, session.notices.refuse)
        self.on_file: Callable[[Path], None] = lambda path: None  # opened or saved
        self.preview: Callable[[Path | str, Mapping[str, Any]], None] = lambda source, reading: None
        self._touched = False
        session.edit_listeners.append(self._note)

    def _note(self) -> None:
        self._touched = True
        self.autosave.note(self._session.history.current, self._session.playback.saved_step)

    def keep_now(self) -> bool:
        """Write the recovery copy at once. False if there is unsaved work that could not be kept."""
        if self._touched:
            self._note()
        self.autosave.flush()
        return not (self.autosave.failed and self._session.history.current.modified)

    def close(self) -> None:
        self._saving.worker.stop(finish=True)
        self._session.end_drag()
        if self._touched:
            self._note()
        self._opening.worker.stop()
        self.autosave.close()

    # Opening

    def open(self, request: Request) -> None:
        path = Path(request.source)

        def work(progress: Progress) -> Callable[[], None]:
            opened = open_source(request, progress)
            return lambda: self.take(opened, path, request)

        def refused(error: InputError) -> None:
            self._refused(error, None if is_experiment(path) or is_lesson(path) else path)

        self._opening.start(_("Opening {name}").format(name=path.name), work, refused)

    def paste(self, text: str) -> None:
        if not text.strip():
            self._session.notices.refuse(
                _("There is nothing to paste. Copy some cells from a spreadsheet first.")
            )
            return

        def work(progress: Progress) -> Callable[[], None]:
            opened = from_table(read_text(text, progress=progress), _("pasted cells"), (), None, {})
            return lambda: self.take(opened, text)

        self._opening.start(_("Reading"), work, lambda error: self._refused(error, text))

    def _refused(self, error: InputError, source: Path | str | None) -> None:
        if isinstance(source, str) or (source and os.path.isfile(source)):  # noqa: PTH113 (never raises)
            self._session.notices.refuse(error, (_("Reading options…"), lambda: self.preview(source, {})))
        else:
            self._session.notices.refuse(error)

    def take(
        self, opened: Opened, source: Path | str, request: Request | None = None, *, ask: bool = True
    ) -> None:
        """Show what was read. With `ask`, a reading that is in doubt is previewed too."""
        experiment, table, notices = opened.experiment, opened.table, self._session.notices
        overridden = bool(request and (request.options or request.x or request.y))
        if isinstance(source, Path) and source.is_file():
            self.on_file(source.absolute())
        if opened.lesson is not None:
            self._course.begin(opened.lesson, experiment if overridden else None)
            return
        self._course.forget()
        if table is None:
            path = source.absolute() if isinstance(source, Path) and is_experiment(source) else None
            origin = Origin(None if path and overridden else experiment, path)
            self._session.switch_to(Entry(experiment, origin), opened.step if path else 0)
            return
        is_file, reading = isinstance(source, Path), request.reading if request else {}
        self._session.switch_to(
            Entry(experiment, Origin(experiment if is_file else None, None, table, source, reading))
        )
        summary = explain_choice(experiment.frame, experiment.selection)[0]
        if table.notes:
            more = ngettext(
                "There is {count} note on the reading.",
                "There are {count} notes on the reading.",
                len(table.notes),
            )
            summary += " " + (
                table.notes[0].message if len(table.notes) == 1 else more.format(count=len(table.notes))
            )
        notices.say(summary, (_("Details"), lambda: self._session.change_look(panel="data")))
        if table.doubts and ask:
            self.preview(source, reading)

    def reread(self, opened: Opened, source: Path | str, reading: Mapping[str, Any]) -> None:
        """The open table in another reading keeps its runs, if the chosen columns are still there."""
        current, fresh = self._session.history.current, opened.experiment
        chosen = current.experiment.selection
        if current.origin.source == source and {*chosen.features, chosen.target} <= set(fresh.frame.names):
            opened = replace(opened, experiment=current.experiment.with_frame(fresh.frame))
        self.take(opened, source, Request("", reading=reading), ask=False)

    def start_over(self, experiment: Experiment) -> None:
        self._course.forget()
        self._session.switch_to(Entry(experiment, Origin(experiment)))

    # Saving

    def save(self, path: Path) -> None:
        entry, step = self._session.history.current, self._session.playback.saved_step

        def work(progress: Progress) -> Callable[[], None]:
            save(path, entry.experiment, step, progress)
            return finish

        def finish() -> None:
            self._session.history.replace_origin(
                replace(entry.origin, kept=entry.experiment, path=path, in_lesson=False)
            )
            self.on_file(path)
            self._note()
            self._session.notices.say(_("Saved as {name}.").format(name=path.name))

        self._saving.start_if_free(_("Saving {name}").format(name=path.name), work)

    # Earlier work

    def earlier_work(self) -> list[Orphan]:
        return self._recovery.orphans()

    def discard_earlier_work(self) -> None:
        for orphan in self.earlier_work():
            self._recovery.discard(orphan)

    def bring_back(self, orphan: Orphan | None = None) -> None:
        """That work, or the newest."""
        orphans = self.earlier_work()
        if not orphans:
            return
        chosen, key = orphan or orphans[0], object()
        others = [other for other in orphans if other.modified and other.slot != chosen.slot]

        def work(progress: Progress) -> Callable[[], None]:
            with self.autosave.writing:
                self.autosave.flush()
                found = self._recovery.adopt(chosen, progress)
                self.autosave.adopted(key, found.modified)
            origin = Origin(None if found.modified else found.experiment, found.path, key=key)
            return lambda: finish(Entry(found.experiment, origin), found.step)

        def finish(entry: Entry, step: int | None) -> None:
            self._course.forget()
            self._session.switch_to(entry, step)
            if others:
                message = _("Your work is back. More unsaved work is under File ▸ Earlier work.")
                self._session.notices.say(message, (_("Open it"), lambda: self.bring_back(others[0])))
            else:
                self._session.notices.say(_("Your work is back, as you left it."))

        self._opening.start(_("Bringing your work back"), work)
