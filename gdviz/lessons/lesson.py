"""What a lesson is made of: steps, their texts and their questions."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from gdviz.core.display import Display
from gdviz.core.errors import InputError
from gdviz.core.experiment import Experiment
from gdviz.core.i18n import _, language
from gdviz.core.settings.spec import RunSpec
from gdviz.core.text import exact, to_number
from gdviz.core.typed.spelling import formula_from
from gdviz.diagnosis.findings import AUTO_RATE, TO_THE_END, Finding, Fix
from gdviz.diagnosis.verdict import Verdict
from gdviz.formulas.evaluation import evaluate
from gdviz.formulas.tree import names_in
from gdviz.lessons.goals import Goal


@dataclass(frozen=True, eq=False)
class Text:
    """A teacher's words come in one language or several. They are only ever shown as plain text."""

    by_language: Mapping[str, str]

    def __str__(self) -> str:
        return self.by_language.get(language()) or next(filter(None, self.by_language.values()), "")

    def __bool__(self) -> bool:
        return bool(str(self))


@dataclass(frozen=True, eq=False)
class ChoiceQuestion:
    """The student picks one of several answers. A guess is an index into `texts`."""

    texts: tuple[Text, ...]
    answer: int | None  # None where no choice is the right one

    def accepts(self, guess: float) -> bool:
        return guess == self.answer

    def in_words(self, guess: float) -> str:
        return str(self.texts[int(guess)])


@dataclass(frozen=True)
class NumberQuestion:
    """The student types a number."""

    answer: float
    tolerance: float = 0.0

    def accepts(self, guess: float) -> bool:
        miss = abs(guess - self.answer)
        return miss <= self.tolerance or math.isclose(miss, self.tolerance)  # 0.4 − 0.3 is above 0.1

    def in_words(self, guess: float) -> str:
        return exact(guess)


def typed_guess(text: str) -> float:
    """Return the value of a typed number, or of arithmetic such as -1/0.43."""
    with suppress(ValueError):
        return to_number(text)
    with suppress(InputError), np.errstate(all="ignore"):
        formula = formula_from(text)
        if not names_in(formula) and math.isfinite(value := float(evaluate(formula, {}))):
            return value
    raise InputError(_("Type one number, such as 2.5, 1200 or -1/4, with no comma or unit."))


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

    @property
    def phases(self) -> tuple[Phase, ...]:
        """These are the phases that have something to show, in order."""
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
    # The text of a teacher's own lesson is kept with the student's work, since the file may change or go.
    source: str | None


# A cause is named once one of its controls is shown. The rest are faults of the data, and always named.
CONTROLS_OF_CAUSE = {
    "rate-too-high": ("learning_rate",),
    "rate-too-low": ("learning_rate",),
    "unscaled-features": ("scale",),
    "correlated-features": ("scale",),
    "batch-noise": ("batch_size", "schedule"),
    "weight-decay": ("weight_decay",),
    "overfit": ("test_fraction", "validation_fraction", "early_stopping", "l2"),
    "underfit": ("validation_fraction", "l2"),
    "rare-class": ("threshold",),
    "separable": ("l2",),
    "too-simple": ("hidden", "degree", "cross_terms"),
    "symmetric-start": ("init", "start"),
    "small-start": ("init", "start"),
    "dead-units": ("activation", "init", "learning_rate"),
    "saturated-units": ("activation", "init", "learning_rate", "scale"),
    "vanishing-gradient": ("activation",),
}
_ALWAYS_RESET = {*AUTO_RATE, *TO_THE_END}  # by most fixes, whatever they are about


def within_step(verdict: Verdict, step: Step, spec: RunSpec) -> Verdict:
    """Cut the verdict on a run with these settings down to what the step's controls can change."""
    controls = step.display.controls
    how_it_ended, *reasons = verdict.findings
    taught = [reason for reason in reasons if controls is None or _is_taught(reason, controls)]
    untaught = [fix for reason in reasons if reason not in taught for fix in reason.fixes]
    fixes = [fix for fix in verdict.fixes if fix not in untaught and _is_allowed(fix, step, spec)]
    return replace(verdict, findings=(how_it_ended, *taught), fixes=tuple(fixes))


def _is_taught(finding: Finding, controls: tuple[str, ...]) -> bool:
    if not finding.causes and finding.fixes:  # such a remark is only there to lead to its fix
        return any(fix.options.keys() - _ALWAYS_RESET <= set(controls) for fix in finding.fixes)
    needs = [CONTROLS_OF_CAUSE[cause] for cause in finding.causes if cause in CONTROLS_OF_CAUSE]
    return all(set(any_of) & set(controls) for any_of in needs)


def _is_allowed(fix: Fix, step: Step, spec: RunSpec) -> bool:
    """A fix is tried as a whole, so one that touches a hidden setting is left out and not trimmed."""
    fixed = spec.changed(**fix.options)
    changed = {name for name in fix.options if getattr(fixed, name) != getattr(spec, name)}
    if fix.without:
        changed.add("data")
    if step.goal and changed & step.goal.settings.keys():
        return False
    return step.display.controls is None or changed <= set(step.display.controls)
