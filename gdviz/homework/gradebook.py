"""The sheets of Canvas and Moodle. Their headers may be translated, so most is found by the cells."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import median

from gdviz.core.errors import InputError
from gdviz.core.i18n import N_, _
from gdviz.core.limits import Limit
from gdviz.core.text import exact, listing, to_number
from gdviz.files.atomic import write_whole
from gdviz.tables.formats.delimited import read_plain_text

_SHEET_BYTES = Limit(20_000_000, N_("The sheet is over the limit of {most} bytes."))
_CANVAS_TITLE = re.compile(r"(.*) \(\d+\)")
_MOODLE_IDENTIFIER = re.compile(r"\D+(\d+)")
_FEEDBACK_HEADER = re.compile("feedback|피드백", re.I)


def read_rows(path: Path) -> tuple[list[list[str]], str]:
    """Return the cells of a CSV file exactly as they are written, and its separator."""
    text = read_plain_text(path, _SHEET_BYTES).removeprefix("\ufeff")
    try:
        if "\0" in text or not text.strip():
            raise csv.Error
        readings = {mark: list(csv.reader(io.StringIO(text, newline=""), delimiter=mark)) for mark in ",;\t"}
    except csv.Error:
        raise InputError(_("{name} is not a CSV file. Save it as one.").format(name=path.name)) from None
    separator = max(readings, key=lambda mark: median(len(row) for row in readings[mark] if row))
    return readings[separator], separator


def write_rows(path: Path, rows: Sequence[Sequence[str]], separator: str = ",") -> None:
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    write_whole(path, text.getvalue().encode("utf-8-sig"))  # without the mark, Excel misreads Hangul


def number_in(cell: str) -> float | None:
    """Read points, with either decimal mark. Anything else, or a negative number, gives None."""
    with suppress(ValueError):
        if (number := to_number(_plain(cell).replace(",", "."))) >= 0:
            return number
    return None


def _plain(cell: str) -> str:
    """Undo what an input method or a spreadsheet does to a number: full-width digits, and 12.0 for 12."""
    return re.sub(r"^(\d+)\.0$", r"\1", unicodedata.normalize("NFKC", cell).strip())


def _key(student: str) -> str:
    """A spreadsheet drops leading zeros, and a sheet may hold the number only in an e-mail address."""
    return student.partition("@")[0].strip().casefold().lstrip("0")


@dataclass(frozen=True)
class Gradebook:
    header: list[str]
    rows: list[list[str]]  # all of them, the header too
    separator: str

    @classmethod
    def read(cls, path: Path) -> "Gradebook":
        rows, separator = read_rows(path)
        header = next((row for row in rows if sum(map(bool, row)) > 1), None)  # a title has only one cell
        if header is None:
            raise InputError(_("{name} has no columns for students and marks.").format(name=path.name))
        return cls(header, rows, separator)

    @cached_property
    def _body(self) -> dict[int, list[str]]:
        """These are the rows below the header by their index, each as wide as the header."""
        first = self.rows.index(self.header) + 1
        width = len(self.header)
        below = enumerate(self.rows[first:], first)
        return {
            index: [_plain(cell) for cell in row + [""] * width][:width] for index, row in below if any(row)
        }

    @cached_property
    def _canvas_id(self) -> int | None:
        """In a teacher's own sheet, without Canvas's other columns, an ID is the student's number."""
        is_canvas = any(map(self._titled, ("SIS User ID", "SIS Login ID", "Section")))
        return next(iter(self._titled("ID")), None) if is_canvas else None

    @cached_property
    def uploaders(self) -> dict[str, int]:
        """This maps the system's own number for each student, as in the names of its files, to their row."""
        if self._canvas_id is not None:
            return {row[self._canvas_id]: index for index, row in self._body.items() if row[self._canvas_id]}
        matches = {index: _MOODLE_IDENTIFIER.fullmatch(row[0]) for index, row in self._body.items()}
        return {match[1]: index for index, match in matches.items() if match}

    def students(self, numbers: Collection[str]) -> dict[str, int | None]:
        """Find each student number's row, in the column that holds most of them. It is empty if none does."""
        columns = []
        for column in range(len(self.header)):
            cells = {index: row[column] for index, row in self._body.items() if row[column]}
            exactly = {cell.casefold(): index for index, cell in cells.items()}
            if column != self._canvas_id and len(exactly) == len(cells):
                loosely = {_key(cell): index for index, cell in cells.items()}
                columns.append({n: exactly.get(n.casefold(), loosely.get(_key(n))) for n in numbers})
        best = max(columns, key=lambda rows: len(set(rows.values()) - {None}), default={})
        return best if any(best.values()) else {}

    @cached_property
    def _moodle_maximum(self) -> int | None:
        """Moodle repeats the highest grade in every row, in the column after the grades."""
        rows = self._body.values()
        same = [
            column
            for column in range(2, len(self.header))
            if len({row[column] for row in rows}) == 1 and all(number_in(row[column]) for row in rows)
        ]
        return same[-1] if same and self.uploaders and self._canvas_id is None else None

    @property
    def usual_column(self) -> int | None:
        """Moodle's sheet has one column for the marks. Canvas's has one for each assignment."""
        before_maximum = self._moodle_maximum and self._moodle_maximum - 1
        return next(iter(self._titled("grade") or self._titled("성적")), before_maximum)

    def _titled(self, name: str) -> list[int]:
        """Find the columns with this title. Canvas's number after it may be left out."""
        titles = dict(enumerate(_plain(title).casefold() for title in self.header))
        wanted = _plain(name).casefold()
        whole = [index for index, title in titles.items() if title == wanted]
        return whole or [
            index for index, title in titles.items() if _CANVAS_TITLE.sub(r"\1", title) == wanted
        ]

    def column(self, name: str | None) -> int:
        found = self._titled(name) if name else [self.usual_column]
        if len(found) != 1 or found[0] is None:
            message = _("Name one column for the marks (--column). The sheet has {names}.")
            raise InputError(message.format(names=listing(self.header, 30)))
        return found[0]

    def maximum(self, column: int) -> str:
        """Return the cell that says what the column's marks are out of, or nothing."""
        if self._canvas_id is not None:  # its “Points Possible” is a row without an ID
            cells = [row[column] for row in self._body.values() if not row[self._canvas_id]]
        else:
            cells = [row[column + 1] for row in self._body.values() if self._moodle_maximum == column + 1]
        return next((cell for cell in cells if number_in(cell)), "")

    def write(self, path: Path, column: int, marks: Mapping[int, tuple[float, str]], of: float) -> None:
        """Write each row's points and feedback. A comment that is there stays, like all other cells."""
        maximum = self.maximum(column)
        scale = (number_in(maximum) or of) / of if of else 1.0
        has_comma = "," in maximum or (self.separator == ";" and not maximum)
        feedback = [index for index, name in enumerate(self.header) if _FEEDBACK_HEADER.search(name)]
        rows = [list(row) for row in self.rows]
        for index, (points, comment) in marks.items():
            row = rows[index]
            row += [""] * (len(self.header) - len(row))
            row[column] = exact(round(scale * points, 2)).replace(".", "," if has_comma else ".")
            if feedback and self._canvas_id is None and not row[feedback[0]].strip():
                row[feedback[0]] = comment
        write_rows(path, rows, self.separator)
