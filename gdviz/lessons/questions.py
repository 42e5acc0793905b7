"""A teacher's words, and the questions that a step can ask."""

import math
import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from gdviz.core.errors import InputError
from gdviz.core.i18n import _, language
from gdviz.core.text import exact, rounded, to_number
from gdviz.core.typed.spelling import formula_from
from gdviz.formulas.evaluation import evaluate
from gdviz.formulas.layout import as_text
from gdviz.formulas.tree import names_in
from gdviz.training.run import Run

# A formula has no space inside either sign, and no digit after it, so “$5 or $10” is not one.
_FORMULA = re.compile(r"\$(?!\s)([^$\n]{1,200})(?<!\s)\$(?!\d)")
_LAST_DIGIT = 1e-5  # relative; the answer is shown to six digits, and those must count as right
_NOISE = 1e-9  # a run's number this close to 0 may be answered with 0


@dataclass(frozen=True, eq=False)
class Text:
    """A teacher's words come in one language or several. Nothing in them is markup, but for `$…$`."""

    by_language: Mapping[str, str]

    @property
    def pieces(self) -> list[str]:
        """These are plain words and LaTeX in turn, beginning with words."""
        words = self.by_language.get(language()) or next(filter(None, self.by_language.values()), "")
        return _FORMULA.split(words)

    def __str__(self) -> str:
        return "".join(as_text(piece) if index % 2 else piece for index, piece in enumerate(self.pieces))

    def __bool__(self) -> bool:
        return any(self.by_language.values())


@dataclass(frozen=True, eq=False)
class ChoiceQuestion:
    """The student picks one of several answers. A guess is an index into `texts`."""

    texts: tuple[Text, ...]
    answer: int | None  # None where no choice is the right one, and in a handout

    def accepts(self, guess: float) -> bool:
        return guess == self.answer

    def in_words(self, guess: float) -> str:
        return str(self.texts[int(guess)])


@dataclass(frozen=True)
class NumberQuestion:
    """The student types a number."""

    answer: float | None  # None in a handout
    tolerance: float = 0.0

    def accepts(self, guess: float) -> bool:
        if self.answer is None:
            return False
        miss = abs(guess - self.answer)
        return miss <= self.tolerance or math.isclose(miss, self.tolerance)  # 0.4 − 0.3 is above 0.1

    def in_words(self, guess: float) -> str:
        return exact(guess)


def plain_name(name: str) -> str:
    """Spell a parameter's name as a keyboard can, with W1 for W₁."""
    return unicodedata.normalize("NFKC", name)


@dataclass(frozen=True)
class RunQuestion(NumberQuestion):
    """The student types a number of their own run, so the answer is known only with that run."""

    of: str = ""  # "cost", "stable_below" or a parameter's name; empty in a handout
    at: int | None = None  # None is the end of the run
    share: float = 0.0  # of the answer, by which it may be off besides the tolerance

    def for_run(self, run: Run) -> NumberQuestion:
        """Return the question with this run's answer, or raise InputError if the run has no such number."""
        step = run.kept_step if self.at is None else self.at
        answer = math.nan
        if self.of == "stable_below":
            answer = run.plan.limit.rate if run.plan.limit else math.nan
        elif step > run.steps:
            message = _("The run ends at step {last}, before step {step}.")
            raise InputError(message.format(last=f"{run.steps:,}", step=f"{step:,}"))
        elif self.of == "cost":
            answer = run.cost_at(step)
        elif plain_name(self.of) in (names := list(map(plain_name, run.objective.names))):
            parameters = run.objective.coordinates.to_data(run.trace.parameters[step])
            answer = float(parameters[names.index(plain_name(self.of))])
        if not math.isfinite(answer):
            raise InputError(_("The run has no number for “{name}”.").format(name=self.of))
        return NumberQuestion(
            rounded(answer, 6),
            max(self.tolerance, self.share * abs(answer), _NOISE, _LAST_DIGIT * abs(answer)),
        )


def typed_guess(text: str) -> float:
    """Return the value of a typed number, or of arithmetic such as -1/0.43."""
    with suppress(ValueError):
        return to_number(text)
    with suppress(InputError), np.errstate(all="ignore"):
        formula = formula_from(text)
        if not names_in(formula) and math.isfinite(value := float(evaluate(formula, {}))):
            return value
    raise InputError(_("Type one number, such as 2.5, 1200 or -1/4, with no comma or unit."))
