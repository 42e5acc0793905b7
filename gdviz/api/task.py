"""A handout in a notebook: this student's data, their answers, and the hand-in."""

import os
import warnings
from collections.abc import Iterator
from numbers import Integral
from pathlib import Path
from typing import Any

from gdviz.api.result import FinishedRun
from gdviz.api.watching import Watch
from gdviz.core.arrays import Floats
from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.core.settings.fields import OPTIONS
from gdviz.core.settings.spec import RunSpec
from gdviz.homework.answers import LOOP_LINES, Homework, at_step, student_from
from gdviz.homework.reports import points_text
from gdviz.homework.settings import check_size, with_settings
from gdviz.lessons import load, variant
from gdviz.lessons.offers import RUN_IS_HIDDEN
from gdviz.lessons.questions import ChoiceQuestion
from gdviz.training.execute import complete


def open_task(handout: str | os.PathLike[str], student: str) -> "Task":
    """Open a handout under your student number. The answers that you gave before are still there."""
    path = _path(handout)
    lesson = load(path)
    if not lesson.task_id:
        raise InputError(
            _("{name} is not a handout. A teacher makes one with gdviz assign.").format(name=path.name)
        )
    return Task(Homework(variant(lesson, student_from(student))), path.absolute().parent)


def _path(name: Any) -> Path:
    if not isinstance(name, str | os.PathLike):
        raise InputError(_("Give the name of a file, in quotation marks."))
    return Path(name).expanduser()


class Task:
    """Steps are counted from 1. Any answer can be changed until the hand-in is written."""

    def __init__(self, homework: Homework, drafts: Path) -> None:
        self._homework = homework.with_draft(drafts)
        self._lesson = homework.lesson
        self._drafts = drafts

    @property
    def x(self) -> Floats:
        """These are your features, of shape (rows, features)."""
        return self._lesson.experiment.data.x.copy()

    @property
    def y(self) -> Floats:
        return self._lesson.experiment.data.y.copy()

    def data(self, step: int) -> tuple[Floats, Floats]:
        """Return x and y of a step that has other data or features than the task's own."""
        data = self._homework.experiment(self._index(step)).data
        return data.x.copy(), data.y.copy()

    def answer(self, step: int, answer: Any) -> None:
        """Give the number of a choice, a number, some sentences, or the watch of your loop."""
        index = self._index(step)
        with at_step(index):
            self._keep(
                self._homework.answered(index, _log_of(answer) if isinstance(answer, Watch) else answer)
            )

    def solve(self, step: int, **settings: Any) -> None:
        """Give the settings that meet a step's goal, in place of any earlier ones."""
        index = self._index(step)
        given = self._lesson.steps[index]
        with at_step(index):
            if not given.goal:
                raise InputError(_("This step has no goal."))
            experiment = with_settings(given, settings)
            check_size(given, experiment)
        self._keep(self._homework.solved(index, experiment))

    def run(self, step: int) -> FinishedRun:
        """Run a step as the window would, with the settings that you have given for it."""
        index = self._index(step)
        if "ask" in self._lesson.steps[index].phases and self._lesson.steps[index].ask_display.hide_answers:
            raise InputError(_(RUN_IS_HIDDEN))
        experiment = self._homework.experiment(index)
        return FinishedRun(complete(experiment.data_to_fit, experiment.spec))

    def hand_in(self, path: str | os.PathLike[str]) -> None:
        """Write the file to upload. It holds your answers and settings, and no score or code."""
        self._homework = self._homework.with_draft(self._drafts)  # another notebook may have answered since
        self._homework.hand_in(_path(path))
        print(self._homework.handed_in_note(_path(path)))

    def _index(self, step: Any) -> int:
        count = len(self._lesson.steps)
        if not isinstance(step, Integral) or not 1 <= int(step) <= count:
            raise InputError(_("Give the number of a step, from 1 to {count}.").format(count=count))
        return int(step) - 1

    def _keep(self, homework: Homework) -> None:
        self._homework = homework
        try:
            homework.keep_draft(self._drafts)
        except InputError as error:  # the answer still counts, and can be handed in
            warnings.warn(
                _("This answer will not outlast a restart. {reason}").format(reason=error), stacklevel=3
            )

    def __repr__(self) -> str:
        steps = (line for index in range(len(self._lesson.steps)) for line in self._lines(index))
        return "\n".join([f"{self._lesson.title} ({self._lesson.student})", *steps])

    def _lines(self, index: int) -> Iterator[str]:
        step = self._lesson.steps[index]
        given = self._homework[index]
        number = index + 1
        points = _("Step {number}. Points: {points}").format(number=number, points=points_text(step.points))
        yield from ("", points, *(str(text) for text in (step.task, step.ask) if text))
        if isinstance(step.question, ChoiceQuestion):
            yield from (f"  {place}) {text}" for place, text in enumerate(step.question.texts, 1))
        if step.goal:
            yield from (f"{_('Goal')}: {standing.wanted}" for standing in step.goal.standings(None))
        spec = step.experiment.spec
        options = [
            f"{name}={getattr(spec, name)!r}"
            for name in OPTIONS
            if getattr(spec, name) != getattr(RunSpec(), name)
        ]
        if options:
            yield _("Settings: {settings}").format(settings=", ".join(options))
        if step.experiment.data_to_fit not in (None, self._lesson.experiment.data_to_fit):
            yield f"  x, y = task.data({number})"
        if step.asks_for:
            shown = "watch" if step.asks_for_loop else repr(given.answer)
            yield f"  task.answer({number}, {'…' if given.answer is None else shown})"
        if step.goal:
            settings = ", ".join(f"{name}={value!r}" for name, value in (given.settings or {}).items())
            yield f"  task.solve({number}, {settings or '…'})"


def _log_of(watch: Watch) -> str:
    """Write a watch's first steps as a loop would print them, so that no code is handed in."""
    history = watch.history
    steps = history.steps[:LOOP_LINES].tolist()
    if history.parameters is None:
        return "\n".join(
            f"step {step} cost: {cost:.6e}" for step, cost in zip(steps, history.cost, strict=False)
        )
    rows = (" ".join(f"{value:.6e}" for value in row) for row in history.parameters[:LOOP_LINES])
    return "\n".join(f"step {step} W: {row}" for step, row in zip(steps, rows, strict=True))
