"""What a lesson is made of. A handout is a lesson too, without its answers."""

from dataclasses import dataclass
from typing import Literal

from gdviz.core.display import Display
from gdviz.core.experiment import Experiment
from gdviz.lessons.goals import Goal
from gdviz.lessons.questions import ChoiceQuestion, NumberQuestion, RunQuestion, Text

Phase = Literal["ask", "try", "explain"]


@dataclass(frozen=True, eq=False)
class Step:
    """Ask for a prediction, let the student try, then explain."""

    experiment: Experiment
    display: Display
    ask_display: Display  # while the question is open
    cursor: int | None  # None is the end of the run
    ask: Text
    question: ChoiceQuestion | NumberQuestion | None  # None where the student only thinks about it
    task: Text
    goal: Goal | None
    solution: Experiment | None
    explain: Text
    points: float = 0.0
    asks_for_loop: bool = False
    is_homework: bool = False

    @property
    def asks_for(self) -> Literal["choice", "number", "loop", "sentences"] | None:
        """As homework, the step takes this kind of answer, besides the settings for any goal."""
        if self.question:
            return "choice" if isinstance(self.question, ChoiceQuestion) else "number"
        if self.asks_for_loop:
            return "loop"
        return "sentences" if self.ask and not self.goal else None

    @property
    def hides_the_run(self) -> bool:
        """As homework, a question is to be worked out, unless the step also gives something to try."""
        return self.asks_for in ("choice", "number", "loop") and not (self.task or self.goal)

    @property
    def phases(self) -> tuple[Phase, ...]:
        """These are the phases that have something to show, in order."""
        if self.is_homework:
            return ("ask",) if self.hides_the_run else ("try",)
        has_answer = self.question is not None and self.question.answer is not None
        contents: dict[Phase, object] = {
            "ask": self.ask or self.question,
            "try": self.task or self.goal,
            "explain": self.explain or has_answer or isinstance(self.question, RunQuestion),
        }
        phases = tuple(phase for phase, content in contents.items() if content)
        return ("ask", "explain") if phases == ("ask",) else phases  # the plots answer it

    @property
    def is_fixed(self) -> bool:
        """The answer is marked by the run as the step starts, so nothing of that run may be changed."""
        is_about_the_run = self.hides_the_run or self.asks_for_loop or isinstance(self.question, RunQuestion)
        return self.is_homework and is_about_the_run and not self.goal

    def offers(self, control: str) -> bool:
        """Tell whether the student may change an option, or what a block such as `data` holds."""
        return not self.is_fixed and (self.display.controls is None or control in self.display.controls)


@dataclass(frozen=True, eq=False)
class Lesson:
    name: str
    title: Text
    experiment: Experiment
    display: Display
    steps: tuple[Step, ...]
    # The text of a teacher's own lesson is kept with the student's work, since the file may change or go.
    source: str | None
    varies: bool = False  # each student has other data
    task_id: str = ""  # only a handout has one, which its hand-ins repeat
    student: str = ""  # whose variant this is
