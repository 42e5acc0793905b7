"""A student's way through one lesson."""

from dataclasses import replace
from typing import Literal

from gdviz.core.experiment import Experiment
from gdviz.core.look import Look
from gdviz.lessons import Lesson, Step
from gdviz.state.history import Entry, Origin
from gdviz.state.session import Session

Phase = Literal["ask", "try", "explain"]
_TELLING_PANELS = ("working", "steps", "results", "compare")


class Course:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.lesson: Lesson | None = None
        self.number = 0
        self.phase: Phase = "ask"
        self.guess: int | None = None
        self._before: tuple[Entry, int | None, Look] | None = None

    @property
    def step(self) -> Step | None:
        return None if self.lesson is None else self.lesson.steps[self.number]

    @property
    def hides_answer(self) -> bool:
        """The verdict would give the prediction away."""
        return self.lesson is not None and self.phase == "ask"

    @property
    def goal_reached(self) -> bool:
        step, run = self.step, self._session.results.runs[0]
        return bool(step and step.goal and run and self._session.up_to_date and step.goal.reached(run))

    def begin(self, lesson: Lesson, instead: Experiment | None = None) -> None:
        session = self._session
        if self.lesson is None:
            self._before = session.history.current, session.playback.saved_step, session.look
        self.lesson = lesson
        self.go_to(0, instead)

    def go_to(self, number: int, instead: Experiment | None = None) -> None:
        assert self.lesson is not None
        self.number, self.guess = number, None
        step = self.lesson.steps[number]
        self.phase = "ask" if step.ask else "try" if step.task else "explain"
        experiment = instead or step.experiment
        # Numbers in a panel would give the prediction away.
        look = replace(step.look, panel="") if step.ask and step.look.panel in _TELLING_PANELS else step.look
        self._session.switch_to(Entry(experiment, Origin(experiment, in_lesson=True)), step.cursor, look)

    def predict(self, guess: int | None) -> None:
        self.guess, self.phase = guess, "try" if self.step and self.step.task else "explain"
        self._session.change_look(panel=(self.step and self.step.look.panel) or self._session.look.panel)

    def explain(self) -> None:
        self.phase = "explain"
        self._session.notify()

    def show_solution(self) -> None:
        if self.step and (solution := self.step.solution):
            self._session.edit(lambda _experiment: solution)

    def leave(self) -> None:
        """Back to the work from before the lesson."""
        before, self.lesson, self._before = self._before, None, None
        if before is not None:
            self._session.switch_to(*before)

    def forget(self) -> None:
        """Other data is being opened over the lesson."""
        if self._before is not None:
            self._session.look = self._before[2]
        self.lesson, self._before = None, None
