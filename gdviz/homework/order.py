"""An order to mark a class, from the files that it reads to those that it writes."""

import html
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from gdviz.core.errors import InputError, Progress
from gdviz.core.i18n import _
from gdviz.files.atomic import check_writable, write_whole
from gdviz.files.spreadsheets import as_text
from gdviz.homework.answers import file_name_part
from gdviz.homework.classroom import MarkedClass, mark_class
from gdviz.homework.collecting import collect
from gdviz.homework.gradebook import Gradebook, number_in, write_rows
from gdviz.homework.reports import class_report, feedback_lines, marks_table, points_text
from gdviz.homework.written import Written, read_written, save_written, with_written
from gdviz.lessons.handout import load_with_answers


@dataclass(frozen=True)
class MarkingOrder:
    lesson: Path
    hand_ins: Sequence[Path]
    output: Path
    into: Path | None = None  # the school's own sheet, of which the output is a filled copy
    column: str | None = None

    @cached_property
    def _gradebook(self) -> Gradebook | None:
        return Gradebook.read(self.into) if self.into else None

    @property
    def folder(self) -> Path:
        """It is named after the lesson, so that written points last from one output to the next."""
        return self.output.with_name(f"{self.lesson.stem}-feedback")

    @property
    def written_sheet(self) -> Path:
        return self.folder / "written.csv"

    def mark(self, progress: Progress) -> tuple[MarkedClass, list[Written]]:
        """Mark all that gdviz can, and return the rest with the points that the teacher has given it."""
        lesson = load_with_answers(self.lesson)
        if self.output.suffix.lower() != ".csv":
            raise InputError(_("The marks need a name that ends in .csv."))
        if self.into and self.into.resolve() == self.output.resolve():
            raise InputError(
                _("The filled sheet needs another name than the gradebook, which stays as it is.")
            )
        if self._gradebook:
            self._gradebook.column(self.column)
        check_writable(self.output)
        uploads = collect(self.hand_ins, [self.lesson, self.output, self.folder, self.into or self.output])
        marked = mark_class(lesson, uploads, self._gradebook, progress)
        if not marked.students:  # nothing is written, since it might replace earlier marks
            reasons = (f"{name}: {reason}" for name, reason in marked.set_aside)
            raise InputError("\n".join([_("No hand-in could be marked."), *reasons]))
        return marked, read_written(self.written_sheet, marked)

    def write(self, marked: MarkedClass, written: list[Written]) -> str:
        """Write the marks, the feedback and the report, and return that report."""
        marked = with_written(marked, written)
        with suppress(OSError):  # writing into it reports what is wrong
            self.folder.mkdir(exist_ok=True)
        save_written(self.written_sheet, written)
        comments = {}
        for student in marked.students:
            lines = list(feedback_lines(marked, student))
            _write_text(self.folder / f"student-{file_name_part(student.student)}.txt", "\n".join(lines))
            # Moodle shows a comment as HTML.
            comment = "<p>" + html.escape("\n".join(lines)).replace("\n", "<br>") + "</p>"
            comments[student.row or 0] = (student.points, comment)
        if book := self._gradebook:
            book.write(self.output, book.column(self.column), comments, marked.of)
        else:
            write_rows(self.output, [list(map(as_text, row)) for row in marks_table(marked)])
        report = "\n".join([*class_report(marked), "", *self._notes(marked, written)])
        _write_text(self.folder / "report.txt", report)
        return report

    def _notes(self, marked: MarkedClass, written: list[Written]) -> Iterator[str]:
        note = _("The marks are in {marks}, and each student's feedback is in {folder}.")
        yield note.format(marks=self.output, folder=self.folder)
        if book := self._gradebook:
            column = book.column(self.column)
            yield _("The column that was filled in: {name}").format(name=book.header[column])
            if (most := number_in(book.maximum(column))) and most != marked.of:
                note = _("The sheet counts up to {most} and the lesson up to {of}, so the points are scaled.")
                yield note.format(most=points_text(most), of=points_text(marked.of))
        if unread := sum(each.points is None for each in written):
            note = _(
                "The marks are not final. Answers that you have still to mark, which count as 0: {count}. "
                "Give their points in {path}, and mark again."
            )
            yield note.format(count=unread, path=self.written_sheet)


def _write_text(path: Path, text: str) -> None:
    write_whole(path, f"{text}\n".encode("utf-8", "replace"))
