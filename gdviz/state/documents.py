"""Opening, pasting and saving, and bringing earlier work back. None of it drops work without asking."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from gdviz.core.display import Display, Look
from gdviz.core.errors import InputError, Progress
from gdviz.core.experiment import Experiment
from gdviz.core.i18n import N_, _, ngettext
from gdviz.files.atomic import Fingerprint
from gdviz.files.experiment_file import is_experiment, save
from gdviz.files.recovery import Orphan, read_note
from gdviz.homework.answers import Homework, student_from
from gdviz.lessons import Lesson, is_lesson, variant
from gdviz.sources import LabelOffer, Opened, Request, from_table, is_built_in, open_source
from gdviz.state.app_state import AppState, Baseline, Document, Origin
from gdviz.state.autosave import compared_with_its_file
from gdviz.state.bookmarks import bookmark_from, bookmark_record
from gdviz.state.edits import basic as edits
from gdviz.state.edits import lessons as lesson_edits
from gdviz.state.scene import Results
from gdviz.state.session import Session
from gdviz.tables import Table, explain_choice, read_table, read_text

_CHANGED_ON_DISK = N_(
    "{name} has changed since this work was opened or saved, perhaps in another window or program. "
    "Replacing it loses those changes. To keep both, save under another name."
)
_LONGEST_BUTTON_NAME = 20  # letters, so that the notice keeps its room


class Prompts(Protocol):
    """This is what opening and saving need of the window."""

    def finish_typing(self) -> bool: ...

    def ask_before_losing(self, question: str, verb: str, confirmed: Callable[[], object]) -> None: ...

    def ask_student(self, title: str, answered: Callable[[str], object]) -> None: ...

    def preview(self, source: Path | str, reading: Mapping[str, Any]) -> None: ...

    def remember(self, path: Path) -> None: ...


def read_source(source: Path | str, reading: Mapping[str, Any], progress: Progress) -> Table:
    """Read a table from a file or from pasted text."""
    if isinstance(source, Path):
        return read_table(source, progress=progress, **reading)
    return read_text(source, progress=progress, **reading)


class Documents:
    def __init__(self, session: Session, prompts: Prompts) -> None:
        self._session = session
        self._prompts = prompts
        self._notices = session.notices
        self._autosave = session.autosave
        self._opening = session.jobs["open"]
        self.was_asked_to_open = False

    # Leaving the document

    def switch(self, edit: edits.Edit, then: Callable[[], object] = lambda: None) -> None:
        """Apply an edit that shows another document, once this one is safe or the user lets it go."""
        session = self._session
        self._prompts.finish_typing()
        session.end_drag()
        left = session.state

        def go() -> None:
            session.apply(edit)
            then()

        def go_anyway() -> None:
            go()
            place = session.state.place
            if not (place and place.before.document.origin is left.origin):  # a lesson gives it back
                self._autosave.give_up(left.origin)

        def keep(_progress: Progress) -> Callable[[], None]:
            self._autosave.flush()
            return decide

        def decide() -> None:
            self._prompts.finish_typing()
            if session.state.document is not left.document or self._is_safe():
                self.switch(edit, then)
            else:
                question = _(
                    "A recovery copy cannot be written, so your changes may be lost unless you save them "
                    "first. Go on without saving?"
                )
                self._prompts.ask_before_losing(question, _("Go on without saving"), go_anyway)

        if self._is_safe():
            go()
        else:
            self._autosave.keep(left)
            self._opening.start(_("Keeping your work"), keep)

    def _is_safe(self) -> bool:
        state = self._session.state
        return not state.modified or self._autosave.is_kept(state.origin)

    def keep_now(self) -> bool:
        """Write the recovery copies at once. False if there is unsaved work that could not be kept."""
        self._session.end_drag()
        if not self._is_safe():
            self._autosave.keep(self._session.state)
        return self._autosave.flush()

    def _show(
        self,
        document: Document,
        baseline: Baseline,
        step: int | None = 0,
        then: Callable[[], object] = lambda: None,
    ) -> None:
        self.switch(partial(edits.open_document, document=document, baseline=baseline, step=step), then)

    def start_over(self, experiment: Experiment, then: Callable[[], object] = lambda: None) -> None:
        self._show(Document(experiment, Origin()), Baseline(experiment), then=then)

    def open_example(self, experiment: Experiment) -> None:
        """Start over with the views that suit this experiment. Answers that the user hid stay hidden."""
        look = Look(Display(hide_answers=self._session.state.look.display.hide_answers))
        document = Document(experiment, Origin())
        self.switch(partial(edits.open_document, document=document, baseline=Baseline(experiment), look=look))

    def open_results(self, results: Results) -> None:
        """Show a run or a watch from Python, at its end."""
        origin = Origin(watched=results if results.watched else None)
        self._show(Document(results.experiment, origin), Baseline(results.experiment), None)

    def open_lesson(self, lesson: Lesson, number: int = 0, instead: Experiment | None = None) -> None:
        self.switch(partial(lesson_edits.open_step, lesson=lesson, number=number, instead=instead))

    def open_handout(self, handout: Lesson, typed: str) -> None:
        """Open a handout for the student with this number, with the answers that they gave before."""

        def work(_progress: Progress) -> Callable[[], None]:
            homework = Homework(variant(handout, student_from(typed))).with_draft(self._session.drafts)
            return partial(self.switch, partial(lesson_edits.open_homework, homework=homework))

        self._opening.start(_("Opening {name}").format(name=handout.name), work)

    # Opening

    def open(self, request: Request) -> None:
        self.was_asked_to_open = True
        path = Path(request.source)

        def work(progress: Progress) -> Callable[[], None]:
            # Before the reading, so that a change in between counts as one.
            file = None if is_built_in(request.source) else Fingerprint.of(path)
            opened = open_source(request, progress, in_window=True)
            bookmark = read_note(path).get("lesson") if is_experiment(path) else None
            return partial(self._take, opened, request, file, bookmark)

        def refused(error: InputError) -> None:
            self._refused(
                error, None if is_built_in(request.source) or is_experiment(path) or is_lesson(path) else path
            )

        self._opening.start(_("Opening {name}").format(name=path.name), work, refused)

    def _take(self, opened: Opened, request: Request, file: Fingerprint | None, bookmark: Any) -> None:
        experiment = opened.experiment
        overridden = bool(request.options or request.x or request.y)
        if file:
            self._prompts.remember(file.path)
        if opened.lesson is not None and opened.lesson.task_id:
            self._prompts.ask_student(str(opened.lesson.title), partial(self.open_handout, opened.lesson))
        elif opened.lesson is not None:
            self.open_lesson(opened.lesson, 0, experiment if overridden else None)
        elif opened.table is not None:
            origin = Origin(opened.table, Path(request.source), request.reading)
            self._show_table(Document(experiment, origin), Baseline(experiment, file), opened.offer)
        elif file:
            baseline = Baseline(None if overridden else experiment, file)
            self._open_saved(Document(experiment, Origin()), baseline, opened, bookmark)
        else:
            self.start_over(experiment)

    def _open_saved(self, document: Document, baseline: Baseline, opened: Opened, bookmark: Any) -> None:
        edit, trouble = self._reopening(document, baseline, opened.step, opened.look, bookmark)

        def describe() -> None:
            if trouble:
                self._notices.refuse(trouble)
            elif bookmark is not None:
                alone = partial(self._open_saved, replace(document, origin=Origin()), baseline, opened, None)
                self._notices.say(
                    _("This file was saved in a lesson."), (_("Open without the lesson"), alone)
                )

        self.switch(edit, describe)

    def paste(self, text: str) -> None:
        if not text.strip():
            self._notices.refuse(_("There is nothing to paste. Copy some cells from a spreadsheet first."))
            return

        def work(progress: Progress) -> Callable[[], None]:
            opened = from_table(
                read_text(text, progress=progress), _("pasted cells"), (), None, {}, in_window=True
            )
            return partial(
                self._show_table,
                Document(opened.experiment, Origin(opened.table, text)),
                Baseline(),
                opened.offer,
            )

        self._opening.start(_("Reading"), work, lambda error: self._refused(error, text))

    def reread(self, opened: Opened, source: Path | str, reading: Mapping[str, Any]) -> None:
        """Show the open table in another reading. It keeps its runs, if the chosen columns remain."""
        state = self._session.state
        experiment = opened.experiment
        offer = opened.offer
        chosen = state.experiment.selection
        if state.origin.source == source and {*chosen.features, chosen.target} <= set(experiment.frame.names):
            experiment = state.experiment.with_frame(experiment.frame)
            is_untouched = (chosen, experiment.spec) == (opened.experiment.selection, opened.experiment.spec)
            offer = offer if is_untouched else None
        document = Document(experiment, Origin(opened.table, source, reading))

        def work(_progress: Progress) -> Callable[[], None]:
            is_file = isinstance(source, Path)
            baseline = Baseline(opened.experiment, Fingerprint.of(Path(source))) if is_file else Baseline()
            return partial(self._show_table, document, baseline, offer, ask=False)

        if isinstance(source, Path):
            self._prompts.remember(source.absolute())
        self._opening.start(_("Reading"), work)

    def _refused(self, error: InputError, source: Path | str | None) -> None:
        if isinstance(source, str) or (source and os.path.isfile(source)):  # noqa: PTH113 (never raises)
            self._notices.refuse(error, (_("Reading options…"), lambda: self._prompts.preview(source, {})))
        else:
            self._notices.refuse(error)

    def _show_table(
        self, document: Document, baseline: Baseline, offer: LabelOffer | None, *, ask: bool = True
    ) -> None:
        """With `ask`, a reading that is in doubt is previewed too."""
        origin = document.origin

        def describe() -> None:
            assert origin.table is not None and origin.source is not None
            summary = _summary(document.experiment, origin.table)
            if offer is None:
                self._notices.say(summary, (_("Details"), lambda: self._session.change_display(panel="data")))
            else:
                self._offer(offer, document.experiment, summary)
            if origin.table.doubts and ask:
                self._prompts.preview(origin.source, origin.reading)

        self._show(document, baseline, then=describe)

    def _offer(self, offer: LabelOffer, experiment: Experiment, summary: str) -> None:
        """The offer comes first, since a long summary is cut short."""
        name = offer.selection.target
        shown = name if len(name) <= _LONGEST_BUTTON_NAME else name[: _LONGEST_BUTTON_NAME - 1] + "…"
        label = _("Predict {name}").format(name=shown)
        if name == experiment.selection.target:
            label = _("Fit as classes")
        self._notices.say(f"{offer.sentence} {summary}", (label, partial(self._session.edit, offer.apply)))

    # Saving

    def save(self) -> None:
        """Save to the document's own file, but ask first if it holds what this window has not seen."""
        file = self._session.state.baseline.file
        assert file is not None
        self.save_as(file.path, expected=file)

    def save_as(self, path: Path, expected: Fingerprint | None = None) -> None:
        state = self._session.state

        def work(progress: Progress) -> Callable[[], None]:
            if expected and os.path.exists(path):  # noqa: PTH110 (never raises)
                if not expected.digest:
                    return partial(ask, _("{name} already exists. Replace it?"))
                if Fingerprint.of(path) != expected:
                    return partial(ask, _(_CHANGED_ON_DISK))
            note = {"lesson": bookmark_record(state)} if state.place else None
            save(path, state.experiment, state.playback.saved_step, progress, recovery=note, look=state.look)
            return partial(finish, Fingerprint.of(path))

        def ask(question: str) -> None:
            self._notices.dismiss()  # it may still say “Saved”
            self._session.apply(partial(edits.mark_overwritten, path=path))
            if self._session.state.origin is state.origin:
                overwrite = partial(self.save_as, path)
                self._prompts.ask_before_losing(question.format(name=path.name), _("Replace"), overwrite)
            else:
                message = _("{name} was not saved, because it has changed on disk. Undo, then save again.")
                self._notices.refuse(message.format(name=path.name))

        def finish(file: Fingerprint) -> None:
            self._session.apply(lambda now: edits.mark_saved(now, state.document, file))
            self._prompts.remember(file.path)
            self._notices.say(_("Saved as {name}.").format(name=path.name))

        self._session.jobs["save"].start_if_free(_("Saving {name}").format(name=path.name), work)

    # Earlier work

    def earlier_work(self) -> list[Orphan]:
        return [orphan for orphan in self._autosave.recovery.orphans() if orphan.modified]

    def discard(self, orphans: list[Orphan]) -> None:
        for orphan in orphans:
            self._autosave.recovery.discard(orphan)

    def bring_back(self, orphan: Orphan | None = None) -> None:
        """Open an orphan's work, by default the newest."""
        orphans = self._autosave.recovery.orphans()
        if not orphans:
            return
        chosen = orphan or orphans[0]
        # At a start, a lesson comes back over the work from before it. Later, it opens over the current work.
        before = None if orphan else next((each for each in orphans if each.slot.name == chosen.before), None)
        others = [
            each for each in orphans if each.modified and each.slot != chosen.slot and each is not before
        ]

        def work(progress: Progress) -> Callable[[], None]:
            edit, outdated, trouble = self._read_copy(chosen, progress)
            if before is not None:
                edit = partial(_in_turn, self._read_copy(before, progress)[0], edit)
            return partial(self.switch, edit, partial(describe, outdated, trouble))

        def describe(outdated: Path | None, trouble: str) -> None:
            if trouble:
                self._notices.refuse(trouble)
            elif outdated and os.path.isfile(outdated):  # noqa: PTH113 (never raises)
                message = _("Your work is back, but {name} has changed since. This is not what it holds now.")
                action = (_("Open the file"), lambda: self.open(Request(str(outdated))))
                self._notices.say(message.format(name=outdated.name), action)
            elif outdated:
                message = _(
                    "Your work is back, but {name} is no longer where it was. Save to keep your work."
                )
                self._notices.say(message.format(name=outdated.name))
            elif others:
                message = _("Your work is back. More unsaved work is under File ▸ Earlier work.")
                self._notices.say(message, (_("Open it"), lambda: self.bring_back(others[0])))
            else:
                self._notices.say(_("Your work is back, as you left it."))

        self._opening.start(_("Bringing your work back"), work)

    def _read_copy(self, orphan: Orphan, progress: Progress) -> tuple[edits.Edit, Path | None, str]:
        """Return the edit that shows a copy, its file if outdated, and any trouble with its lesson."""
        origin = Origin()
        found = self._autosave.read(orphan, origin, progress)
        baseline, outdated = compared_with_its_file(found)
        document = Document(found.experiment, origin)
        edit, trouble = self._reopening(document, baseline, found.step, found.look, found.lesson)
        return edit, outdated, trouble

    def _reopening(
        self, document: Document, baseline: Baseline, step: int | None, look: Look | None, bookmark: Any
    ) -> tuple[edits.Edit, str]:
        """Return the edit that shows kept work in its lesson, and the reason if the lesson cannot be had."""
        alone = partial(edits.open_document, document=document, baseline=baseline, step=step, look=look)
        if bookmark is None:
            return alone, ""
        try:
            place = bookmark_from(bookmark)
        except InputError as error:
            return alone, _("The experiment is back, but its lesson is not. {reason}").format(reason=error)
        if place.homework:
            place = replace(place, homework=place.homework.with_draft(self._session.drafts))
        return lambda state: lesson_edits.resume(state, place, document, baseline, step, look or Look()), ""


def _in_turn(first: edits.Edit, second: edits.Edit, state: AppState) -> AppState:
    return second(first(state))


def _summary(experiment: Experiment, table: Table) -> str:
    summary = explain_choice(experiment.frame, experiment.selection)[0]
    count = len(table.notes)
    if count > 1:
        more = ngettext(
            "There is {count} note on the reading.", "There are {count} notes on the reading.", count
        )
        return f"{summary} {more.format(count=count)}"
    return " ".join([summary, *(note.message for note in table.notes)])
