"""What a lesson is made of."""

from collections.abc import Mapping
from dataclasses import dataclass

from gdviz.core.display import Display
from gdviz.core.experiment import Experiment
from gdviz.core.i18n import language
from gdviz.lessons.goals import Goal


@dataclass(frozen=True, eq=False)
class Text:
    """A teacher's words, in one language or several. They are only ever shown as plain text."""

    by_language: Mapping[str, str]

    def __str__(self) -> str:
        return self.by_language.get(language()) or next(filter(None, self.by_language.values()), "")

    def __bool__(self) -> bool:
        return bool(str(self))


@dataclass(frozen=True, eq=False)
class Step:
    """Ask for a prediction, let the student try, then explain."""

    experiment: Experiment
    display: Display
    cursor: int | None  # None is the end of the run
    ask: Text
    choices: tuple[Text, ...]
    answer: int | None  # a place in `choices`
    task: Text
    goal: Goal | None
    solution: Experiment | None
    explain: Text


@dataclass(frozen=True, eq=False)
class Lesson:
    name: str
    title: Text
    experiment: Experiment
    display: Display
    steps: tuple[Step, ...]
