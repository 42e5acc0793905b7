"""The two ways to answer a question: pick a choice, or type a number."""

import math
from dataclasses import dataclass

from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.core.text import exact, to_number
from gdviz.lessons.text import Text


@dataclass(frozen=True, eq=False)
class Choices:
    """A guess is a place in `texts`."""

    texts: tuple[Text, ...]
    answer: int | None  # None where no choice is the right one

    def accepts(self, guess: float) -> bool:
        return guess == self.answer

    def in_words(self, guess: float) -> str:
        return str(self.texts[int(guess)])


@dataclass(frozen=True)
class Number:
    answer: float
    tolerance: float = 0.0

    def accepts(self, guess: float) -> bool:
        miss = abs(guess - self.answer)
        return miss <= self.tolerance or math.isclose(miss, self.tolerance)  # 0.4 − 0.3 is above 0.1

    def in_words(self, guess: float) -> str:
        return exact(guess)


def typed_guess(text: str) -> float:
    try:
        return to_number(text)
    except ValueError:
        raise InputError(_("Type one number, such as 2.5 or 1200, with no comma or unit.")) from None
