"""The answers that only a teacher can mark, side by side in one sheet with a column for their points."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.files.spreadsheets import as_text
from gdviz.homework.classroom import MarkedClass
from gdviz.homework.gradebook import number_in, read_rows, write_rows
from gdviz.homework.reports import points_text

_HEADER = ["step", "student", "answer", "points", "of", "comment", "key"]


@dataclass(frozen=True)
class Written:
    index: int  # of the step
    student: str
    answer: str
    of: float
    points: float | None = None
    comment: str = ""

    @property
    def key(self) -> str:
        """A spreadsheet may change the number and the text, but not this. A new answer has a new key."""
        return "k" + hashlib.sha256(f"{self.index}\n{self.student}\n{self.answer}".encode()).hexdigest()[:12]

    def with_points(self, typed: str, comment: str) -> "Written":
        points = number_in(typed)
        if typed.strip() and (points is None or points > self.of):
            message = _("The points of {student} for step {step} must be a number from 0 to {of}.")
            raise InputError(
                message.format(student=self.student, step=self.index + 1, of=points_text(self.of))
            )
        return replace(self, points=points, comment=comment.strip())

    @property
    def cells(self) -> list[str]:
        points = "" if self.points is None else points_text(self.points)
        cells = [str(self.index + 1), self.student, self.answer, points, points_text(self.of), self.comment]
        return [*map(as_text, cells), self.key]


def _unread(marked: MarkedClass) -> Iterator[Written]:
    for index, step in enumerate(marked.lesson.steps):
        for each in marked.students:
            marks = each.steps[index]
            if marks and marks[0].points is None:
                yield Written(index, each.student, marks[0].given, step.points / len(marks))


def _rows_by_key(path: Path) -> dict[str, list[str]]:
    if not path.exists():
        return {}
    rows = [row for row in read_rows(path)[0] if any(row)]
    if not rows or rows[0][: len(_HEADER)] != _HEADER:
        message = _("{path} must keep these columns: {names}. Put them back, or move the file away.")
        raise InputError(message.format(path=path, names=", ".join(_HEADER)))
    return {row[len(_HEADER) - 1]: row for row in rows[1:] if len(row) >= len(_HEADER)}


def read_written(path: Path, marked: MarkedClass) -> list[Written]:
    """Return the class's unread answers, with the points and comments that the sheet has for them."""
    rows = {key: dict(zip(_HEADER, row, strict=False)) for key, row in _rows_by_key(path).items()}
    return [
        each.with_points(row["points"], row["comment"].removeprefix("'"))
        if (row := rows.get(each.key))
        else each
        for each in _unread(marked)
    ]


def save_written(path: Path, answers: list[Written]) -> None:
    """Rows of hand-ins that were not marked this time stay, so that no typed points are lost."""
    rows = _rows_by_key(path)
    changed = rows | {each.key: each.cells + rows.get(each.key, [])[len(_HEADER) :] for each in answers}
    if changed != rows:  # it may be open in Excel, which locks it
        write_rows(path, [_HEADER, *sorted(changed.values(), key=lambda row: row[0].zfill(3))])


def with_written(marked: MarkedClass, answers: list[Written]) -> MarkedClass:
    read: Mapping[tuple[str, int], Written] = {(each.student, each.index): each for each in answers}
    students = []
    for student in marked.students:
        steps = list(student.steps)
        for index, marks in enumerate(steps):
            if each := read.get((student.student, index)):
                steps[index] = [replace(marks[0], points=each.points, comment=each.comment), *marks[1:]]
        students.append(replace(student, steps=steps))
    return replace(marked, students=students)
