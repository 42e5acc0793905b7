"""Marking a class: whose hand-in each file is, which files are set aside, and everyone's marks."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from gdviz.core.errors import InputError, Progress
from gdviz.core.i18n import _
from gdviz.core.text import listing
from gdviz.homework.answers import Homework
from gdviz.homework.collecting import Upload
from gdviz.homework.gradebook import Gradebook
from gdviz.homework.marking import Mark, cached_runs, marks_for
from gdviz.lessons import Lesson, variant
from gdviz.lessons.handout import task_id

SetAside = list[tuple[str, str]]  # each file's name, and why it was not marked


@dataclass(frozen=True)
class _Entry:
    upload: Upload
    homework: Homework
    row: int | None = None  # of the gradebook

    @property
    def student(self) -> str:
        return self.homework.lesson.student


@dataclass(frozen=True)
class Marked:
    student: str
    row: int | None  # of the gradebook
    steps: Sequence[Sequence[Mark]]

    @property
    def points(self) -> float:
        return sum(mark.points or 0 for marks in self.steps for mark in marks)


@dataclass(frozen=True)
class MarkedClass:
    lesson: Lesson
    students: Sequence[Marked]
    set_aside: SetAside

    @property
    def of(self) -> float:
        return sum(step.points for step in self.lesson.steps)


def mark_class(
    lesson: Lesson, uploads: Sequence[Upload], gradebook: Gradebook | None, progress: Progress
) -> MarkedClass:
    set_aside: SetAside = []
    entries = []
    task = task_id(lesson)
    for upload in uploads:
        progress(0)
        try:
            entries.append(_Entry(upload, _homework_in(upload, lesson, task)))
        except InputError as error:
            set_aside.append((upload.name, str(error)))
    if gradebook:
        entries = _with_rows(entries, gradebook, set_aside)
        entries = _one_each(entries, lambda entry: entry.row, set_aside)
    entries = _one_each(entries, lambda entry: entry.student.casefold(), set_aside)

    marked: list[Marked] = []

    def report(_share: float) -> None:
        progress(len(marked) / len(entries))

    run_of = cached_runs(report)
    for entry in sorted(entries, key=lambda entry: entry.student):
        steps = [marks_for(entry.homework, index, run_of, report) for index in range(len(lesson.steps))]
        marked.append(Marked(entry.student, entry.row, steps))
    return MarkedClass(lesson, marked, sorted(set_aside))


def _homework_in(upload: Upload, lesson: Lesson, task: str) -> Homework:
    if upload.hand_in is None:
        raise InputError(upload.refusal)
    if upload.hand_in.task != task:
        raise InputError(_("It answers another task, or this one before its questions or data were changed."))
    homework = Homework(variant(lesson, upload.hand_in.student)).joined(upload.hand_in)
    homework.check_sizes()
    return homework


def _with_rows(entries: Sequence[_Entry], gradebook: Gradebook, set_aside: SetAside) -> list[_Entry]:
    """Give each hand-in its row: that of whoever uploaded it, or else that of the number in it."""
    by_number = gradebook.students({entry.student for entry in entries})
    placed = []
    for entry in entries:
        own = by_number.get(entry.student)
        row = gradebook.uploaders.get(entry.upload.uploader, own)
        if row is not None and (row == own or not by_number):
            placed.append(_Entry(entry.upload, entry.homework, row))
            continue
        reason = _("It is under the number {student}, which is not in the gradebook.")
        if own is not None:
            reason = _("It is under the number {student}, which is another student's.")
        set_aside.append((entry.upload.name, reason.format(student=entry.student)))
    return placed


def _one_each(
    entries: Sequence[_Entry], owner: Callable[[_Entry], object], set_aside: SetAside
) -> list[_Entry]:
    """Keep the newest hand-in of each owner. If several people claim to be that owner, none is kept."""
    groups: Mapping[object, list[_Entry]] = defaultdict(list)
    for entry in entries:
        groups[owner(entry)].append(entry)
    kept = []
    for group in groups.values():
        are_copies = all(each.upload.hand_in == group[0].upload.hand_in for each in group)
        are_rivals = len({each.upload.uploader for each in group} - {""}) > 1 and not are_copies
        if are_rivals or len({each.row for each in group}) > 1:
            reason = _("Several students handed in under the number {student}: {names}")
            names = listing(each.upload.name for each in group)
            set_aside += [
                (each.upload.name, reason.format(student=each.student, names=names)) for each in group
            ]
            continue
        *others, chosen = sorted(group, key=lambda each: each.upload.time, reverse=are_copies)
        reason = _("It is an earlier hand-in of {student}. The newest was marked: {name}")
        if are_copies:
            reason = _("It is a duplicate, under the number {student}, of this: {name}")
        reason = reason.format(student=chosen.student, name=chosen.upload.name)
        set_aside += [(each.upload.name, reason) for each in others]
        kept.append(chosen)
    return kept
