"""What a lesson is made of."""

from dataclasses import dataclass
from typing import Literal

from gdviz.core.display import Display
from gdviz.core.experiment import Experiment
from gdviz.lessons.goals import Goal
from gdviz.lessons.questions import Choices, Number
from gdviz.lessons.text import Text

Phase = Literal["ask", "try", "explain"]


@dataclass(frozen=True, eq=False)
class Step:
    """Ask for a prediction, let the student try, then explain."""

    experiment: Experiment
    display: Display
    ask_display: Display  # while the question is open
    cursor: int | None  # None is the end of the run
    ask: Text
    question: Choices | Number | None  # None where the student only thinks about it
    task: Text
    goal: Goal | None
    solution: Experiment | None
    explain: Text

    @property
    def phases(self) -> tuple[Phase, ...]:
        """Those that have something to show, in order."""
        has_answer = self.question is not None and self.question.answer is not None
        contents: dict[Phase, object] = {
            "ask": self.ask or self.question,
            "try": self.task or self.goal,
            "explain": self.explain or has_answer,
        }
        phases = tuple(phase for phase, content in contents.items() if content)
        return ("ask", "explain") if phases == ("ask",) else phases  # the plots answer it


@dataclass(frozen=True, eq=False)
class Lesson:
    name: str
    title: Text
    experiment: Experiment
    display: Display
    steps: tuple[Step, ...]
