"""What marking says: the table of marks, each student's feedback, and the report on the class."""

from collections import Counter
from collections.abc import Iterator, Sequence

from gdviz.core.i18n import _
from gdviz.core.text import exact, shortened
from gdviz.homework.classroom import Marked, MarkedClass
from gdviz.homework.marking import Mark
from gdviz.lessons import Step

_COMMONEST = 8  # wrong answers that are named for each step


def points_text(points: float) -> str:
    return exact(round(points, 2))


def _points_of(marks: Sequence[Mark]) -> str:
    """A step with an answer that the teacher has still to read has no points yet."""
    if any(mark.points is None for mark in marks):
        return ""
    return points_text(sum(mark.points or 0 for mark in marks))


def marks_table(marked: MarkedClass) -> list[list[str]]:
    header = ["student", "points", "of", *(f"step {index + 1}" for index in range(len(marked.lesson.steps)))]
    rows = [
        [each.student, points_text(each.points), points_text(marked.of), *map(_points_of, each.steps)]
        for each in marked.students
    ]
    return [header, *rows]


def step_heading(index: int, step: Step) -> str:
    return f"{index + 1}. {step.ask or step.task}"


def _score(points: str, of: float) -> str:
    return _("Points: {points} of {of}").format(points=points, of=points_text(of))


def feedback_lines(marked: MarkedClass, student: Marked) -> Iterator[str]:
    yield from (str(marked.lesson.title), student.student, _score(points_text(student.points), marked.of))
    for index, (step, marks) in enumerate(zip(marked.lesson.steps, student.steps, strict=True)):
        if not marks:
            continue
        yield from ("", step_heading(index, step))
        for mark in marks:
            if mark.given:
                yield _("Your answer: {answer}").format(answer=mark.given.replace("\n", "\n    "))
            if mark.comment:
                yield mark.comment
        points = _points_of(marks)
        yield _score(points, step.points) if points else _("Your teacher has still to mark this answer.")
        if step.explain:
            yield str(step.explain)


def class_report(marked: MarkedClass) -> Iterator[str]:
    count = len(marked.students)
    mean = sum(each.points for each in marked.students) / max(count, 1)
    summary = _("Marked: {count}. Mean points: {mean} of {of}.")
    yield summary.format(count=count, mean=points_text(mean), of=points_text(marked.of))
    if marked.set_aside:
        yield from ("", _("Not marked:"), *(f"  {name}: {reason}" for name, reason in marked.set_aside))
    for index, step in enumerate(marked.lesson.steps):
        by_student = [each.steps[index] for each in marked.students]
        if not any(by_student):
            continue
        yield from ("", shortened(" ".join(step_heading(index, step).split()), 100))
        full = sum(_points_of(marks) == points_text(step.points) for marks in by_student)
        unread = sum(not _points_of(marks) for marks in by_student)
        if unread < count:
            yield "  " + _("Full points: {full} of {count}").format(full=full, count=count - unread)
        if unread:
            yield "  " + _("For you to mark: {count}").format(count=unread)
        mistakes = Counter(mark.mistake for marks in by_student for mark in marks if mark.mistake)
        yield from (f"  {times} × {mistake}" for mistake, times in mistakes.most_common(_COMMONEST))
