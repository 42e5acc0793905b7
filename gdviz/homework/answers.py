"""One student's answers, and the file that holds them: as a draft, and as the hand-in."""

import json
import re
import time
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict, dataclass, field, replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from gdviz.core.errors import InputError
from gdviz.core.experiment import Experiment
from gdviz.core.i18n import N_, _
from gdviz.core.limits import Limit
from gdviz.core.opening import reading
from gdviz.core.text import listing, to_number
from gdviz.files.atomic import write_whole
from gdviz.files.records import at, read
from gdviz.homework.settings import check_size, settings_of, with_settings
from gdviz.lessons.lesson import Lesson, Step
from gdviz.lessons.questions import ChoiceQuestion, typed_guess
from gdviz.loops.logs.log import parse_log
from gdviz.loops.logs.matrices import typed_names
from gdviz.objectives.objective import objective_for

FORMAT = "gdviz hand-in"
VERSION = 1
SUFFIX = ".json"
HAND_IN_BYTES = Limit(1_000_000, N_("This is over the limit of {most} bytes for a hand-in."))
LOOP_LINES = 30  # of a log are handed in; a mistake in a loop shows in its first steps
_FEWEST_LOOP_LINES = 10
_COARSEST = 1e-3  # rounding, relative to the numbers; with more, a right loop looks like wrong ones
_LOG = Limit(100_000, N_("The log is over the limit of {most} letters. Print fewer numbers."))
_SENTENCES = Limit(4_000, N_("The answer is over the limit of {most} letters. Shorten it."))
# A whole cell may be pasted with its output, and its code is not to be handed in.
_CODE = re.compile(r"^\s*(?:(?:import|from|def|while|return) |for .* in )|\bprint\(|[-+]=|= .*\w [*@] \w")
_LONGEST_STUDENT = 40


def printable(text: str) -> str:
    """Return a student's text with a space for each character that could steer a terminal or break a file."""
    text = unicodedata.normalize("NFC", text)  # a Mac may take Hangul apart
    return "".join(letter if letter.isprintable() or letter == "\n" else " " for letter in text)


def student_from(value: Any) -> str:
    """Read a student's number. It stays text, so that its leading zeros count."""
    is_text = isinstance(value, str | Integral) and not isinstance(value, bool)
    student = " ".join(printable(unicodedata.normalize("NFKC", str(value))).split()) if is_text else ""
    if not 0 < len(student) <= _LONGEST_STUDENT:
        raise InputError(_("Give your student number, such as 20261234, as your school writes it."))
    return student


def file_name_part(student: str) -> str:
    return "".join(
        letter if letter.isalnum() or letter in "-_" else f"%{ord(letter):x}" for letter in student
    )


def at_step(index: int) -> AbstractContextManager[None]:
    return at(_("step {number}").format(number=index + 1))


@dataclass(frozen=True)
class Answer:
    answer: Any = None  # a choice from 1, a number, sentences, or what a loop printed
    settings: Mapping[str, Any] | None = None  # for the goal
    changed: float = 0.0  # when; of a draft and a saved experiment, the later answer stands


@dataclass(frozen=True)
class HandIn:
    """This is a file's record, of which nothing has been checked against the lesson yet."""

    format: str
    version: int
    task: str
    student: str
    answers: Mapping[str, Answer]  # by the number of the step

    @classmethod
    def parse(cls, content: bytes | str) -> "HandIn":
        try:
            record = json.loads(content)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict) or record.get("format") != FORMAT:
            raise InputError(_("This is not a hand-in of gdviz, or it is damaged."))
        if record.get("version") != VERSION:
            raise InputError(_("A newer gdviz wrote this hand-in. Update gdviz to read it."))
        hand_in: HandIn = read(cls, record)
        return replace(hand_in, student=student_from(hand_in.student))


@dataclass(frozen=True)
class Homework:
    lesson: Lesson  # this student's variant
    answers: Mapping[int, Answer] = field(default_factory=dict)  # by the index of the step

    def __getitem__(self, index: int) -> Answer:
        return self.answers.get(index, Answer())

    def experiment(self, index: int) -> Experiment:
        return with_settings(self.lesson.steps[index], self[index].settings or {})

    def answered(self, index: int, value: Any) -> "Homework":
        """Take an answer in place of any earlier one. None takes it back."""
        return self._with(index, answer=_checked(self.lesson.steps[index], value))

    def solved(self, index: int, experiment: Experiment) -> "Homework":
        """Take an experiment's settings as those for the step's goal."""
        return self._with(index, settings=settings_of(self.lesson.steps[index], experiment) or None)

    def _with(self, index: int, **parts: Any) -> "Homework":
        answer = replace(self[index], **parts)
        if answer == self[index]:
            return self
        # A coarse clock, or another machine's, must not put this before the answer that it replaces.
        changed = max(time.time(), answer.changed + 0.001)
        return replace(self, answers={**self.answers, index: replace(answer, changed=changed)})

    @property
    def open_steps(self) -> list[int]:
        """These steps, counted from 1, still lack an answer or the settings for their goal."""
        return [
            index + 1
            for index, step in enumerate(self.lesson.steps)
            if (step.asks_for and self[index].answer is None) or (step.goal and self[index].settings is None)
        ]

    def joined(self, record: HandIn) -> "Homework":
        """Add a record's answers, unless later ones are here. Each is checked as if it were typed now."""
        answers = dict(self.answers)
        indices = {str(index + 1): index for index in range(len(self.lesson.steps))}
        for number, given in record.answers.items():
            if number not in indices:
                raise InputError(_("It answers a step that this task does not have."))
            index = indices[number]
            if index in answers and given.changed <= answers[index].changed:
                continue
            step = self.lesson.steps[index]
            with at_step(index):
                settings = (
                    given.settings and step.goal and settings_of(step, with_settings(step, given.settings))
                )
                answers[index] = Answer(_checked(step, given.answer), settings or None, given.changed)
        return replace(self, answers=answers)

    def check_sizes(self) -> None:
        for index, answer in self.answers.items():
            if answer.settings:
                with at_step(index):
                    check_size(self.lesson.steps[index], self.experiment(index))

    def as_json(self, *, with_times: bool = True) -> str:
        answers = {}
        for index, answer in sorted(self.answers.items()):
            parts = asdict(answer) | ({} if with_times else {"changed": None})
            answers[index + 1] = {key: part for key, part in parts.items() if part is not None}
        head = {
            "format": FORMAT,
            "version": VERSION,
            "task": self.lesson.task_id,
            "student": self.lesson.student,
        }
        return json.dumps(head | {"answers": answers}, ensure_ascii=False, indent=1)

    def hand_in(self, path: Path) -> None:
        if path.suffix.lower() != SUFFIX:  # or a slip could replace the handout or the notebook
            raise InputError(_("A hand-in needs a name that ends in .json."))
        self.check_sizes()
        content = self.as_json(with_times=False).encode()
        HAND_IN_BYTES.check(len(content))
        write_whole(path, content)

    def handed_in_note(self, path: Path) -> str:
        note = _("Upload {name} where your teacher asked. If you change an answer, hand in again.")
        lines = [note.format(name=path.name)]
        if self.open_steps:
            lines.insert(0, _("Still to do: step {steps}").format(steps=listing(self.open_steps, 12)))
        return "\n".join(lines)

    # The draft

    def _draft_in(self, folder: Path) -> Path:
        student = self.lesson.student.casefold()
        return folder / f".gdviz-{file_name_part(f'{self.lesson.task_id}-{student}')}.draft"

    def with_later(self, kept: bytes | str) -> "Homework":
        """Add answers that were kept as JSON. One that a corrected handout now refuses is left out."""
        homework = self
        record = HandIn.parse(kept)
        for number, answer in record.answers.items():
            with suppress(InputError):
                homework = homework.joined(replace(record, answers={number: answer}))
        return homework

    def with_draft(self, folder: Path) -> "Homework":
        with suppress(InputError), reading(self._draft_in(folder), HAND_IN_BYTES) as file:
            return self.with_later(file.read())
        return self

    def keep_draft(self, folder: Path) -> None:
        """Keep the answers, with any later ones that another window or notebook has kept."""
        write_whole(self._draft_in(folder), self.with_draft(folder).as_json().encode())


def _checked(step: Step, value: Any) -> Any:
    """Return an answer as it is handed in, or refuse one of another kind than the step asks for."""
    if value is None or (isinstance(value, str) and not value.strip()):
        return None
    if isinstance(step.question, ChoiceQuestion):
        return _choice(step.question, value)
    if step.asks_for == "number":
        with suppress(ValueError, TypeError):  # an array or a tensor of one number
            value = value if isinstance(value, str) else np.asarray(value).item()
        return typed_guess(str(value))
    if step.asks_for is None:
        raise InputError(_("This step asks no question."))
    if step.asks_for == "loop":
        return _first_lines(step, value)
    if not isinstance(value, str):
        raise InputError(_("This step asks for text."))
    _SENTENCES.check(len(value))
    return printable(value).strip()


def _choice(question: ChoiceQuestion, value: Any) -> int:
    count = len(question.texts)
    with suppress(ValueError):
        if (number := to_number(value)) in range(1, count + 1):
            return int(number)
    raise InputError(_("Give the number of a choice, from 1 to {count}.").format(count=count))


def _first_lines(step: Step, log: Any) -> str:
    """Return the beginning of what a loop printed, as far as it takes to show `LOOP_LINES` steps."""
    if not isinstance(log, str):
        raise InputError(_("Give the watch of your loop, or what the loop printed as text."))
    experiment = step.experiment
    names = typed_names(objective_for(experiment.data_to_fit, experiment.spec))
    lines = [line for line in log[: 10 * _LOG.most].splitlines() if not _CODE.search(line)]
    # A step may take several lines, and warnings may come before the first.
    length = LOOP_LINES
    while length < len(lines) and _count_steps(lines[:length], names) < LOOP_LINES:
        length *= 2
    text = printable("\n".join(lines[:length]))
    _LOG.check(len(text))
    if _count_steps(text.splitlines(), names) < _FEWEST_LOOP_LINES:
        message = _("Give the numbers that your loop printed, for at least {least} steps.")
        raise InputError(message.format(least=_FEWEST_LOOP_LINES))
    parsed = parse_log(text, names)
    if (
        not parsed.has_overflowed
        and (parsed.rounding.max(0) > _COARSEST * np.abs(parsed.values).max(0)).all()
    ):
        raise InputError(_("These numbers are too rounded to be checked. Print more digits."))
    return text


def _count_steps(lines: list[str], names: Sequence[str]) -> int:
    try:
        return len(parse_log("\n".join(lines), names).counts)
    except InputError:
        return 0
