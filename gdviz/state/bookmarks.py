"""A student's place in a lesson as plain data, for saved experiments and recovery copies."""

import sys
from dataclasses import dataclass
from typing import Any

from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.files.records import entries, text
from gdviz.homework.answers import HandIn, Homework
from gdviz.lessons import Lesson, Step, builtin, parse, variant
from gdviz.lessons.lesson import Phase
from gdviz.lessons.questions import ChoiceQuestion
from gdviz.state.app_state import AppState


@dataclass(frozen=True)
class Bookmark:
    """A bookmark is a place in a lesson, with what a `Look` leaves out there."""

    lesson: Lesson
    number: int
    phase: Phase
    guess: float | None
    hide_answers: bool
    homework: Homework | None = None


def bookmark_record(state: AppState) -> dict[str, Any] | None:
    """Return the place in the open lesson, or None outside a lesson."""
    place = state.place
    if place is None:
        return None
    return {
        "name": place.lesson.name,
        "source": place.lesson.source,
        "step": place.number + 1,
        "phase": place.phase,
        "guess": place.guess,
        "hide_answers": state.display.hide_answers,
    } | ({"homework": state.homework.as_json()} if state.homework else {})


def bookmark_from(record: Any) -> Bookmark:
    """Raise InputError if the record is damaged, or if this gdviz's course has no such place."""
    name = text(entries(record).get("name"))
    source = record.get("source")
    lesson = builtin(name) if source is None else parse(text(source), name)
    homework = None
    if lesson.task_id:
        kept = text(record.get("homework"))
        lesson = variant(lesson, HandIn.parse(kept).student)
        homework = Homework(lesson).with_later(kept)
    for number, step in enumerate(lesson.steps):
        is_here = record.get("step") == number + 1 and record.get("phase") in step.phases
        if is_here and _is_guess(record.get("guess"), step):
            hidden = record.get("hide_answers") is True
            return Bookmark(lesson, number, record["phase"], record.get("guess"), hidden, homework)
    raise InputError(_("The lesson “{name}” has no such step or answer.").format(name=lesson.title))


def _is_guess(guess: Any, step: Step) -> bool:
    if guess is None:
        return True
    if isinstance(step.question, ChoiceQuestion):
        return guess in range(len(step.question.texts))
    return isinstance(guess, int | float) and abs(guess) <= sys.float_info.max
