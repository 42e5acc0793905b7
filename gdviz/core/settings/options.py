"""How an option is declared, and how its value is read from Python, a flag, a control or a file."""

import numbers
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gdviz.core import limits
from gdviz.core.errors import InputError
from gdviz.core.i18n import N_, _
from gdviz.core.text import exact, to_number


@dataclass(frozen=True)
class Values:
    """The values that an option takes. `read` raises ValueError for any other."""

    read: Callable[[Any], Any]
    expected: str
    choices: Mapping[str, str] = field(default_factory=dict)  # value: label
    words: Mapping[Any, str] = field(default_factory=dict)  # value: the word for it


@dataclass(frozen=True)
class Option:
    label: str
    help: str
    values: Values
    unset: str = ""  # what None stands for; empty where None is no value
    aliases: tuple[str, ...] = ()
    internal: bool = False  # saved, but without a flag or a control
    group: str = "descent"  # of the sidebar, where controls stand in the order of their declarations
    folded: bool = False  # out of sight, while it is at its default
    matters: Callable[[Any], object] | None = None  # whether it does anything under these settings

    def read(self, value: Any) -> Any:
        unset_words = ("", "auto", self.unset, _(self.unset))
        if self.unset and (
            value is None or (isinstance(value, str) and value.strip().lower() in unset_words)
        ):
            return None
        try:
            return self.values.read(value)
        except InputError:
            raise
        except (ValueError, TypeError):
            expected = _(self.values.expected).format(choices=", ".join(self.values.choices))
            message = _("{option} must be {expected}, not “{value}”.")
            raise InputError(
                message.format(option=_(self.label), expected=expected, value=str(value)[:60])
            ) from None

    def show(self, value: Any) -> str:
        """Return text that `read` turns back into the value."""
        if value in self.values.words:
            return self.values.words[value]
        if isinstance(value, tuple):
            return ", ".join(exact(number) for number in value)
        if isinstance(value, float):
            return exact(value)
        return "" if value is None else str(value)

    def in_words(self, value: Any) -> str:
        if isinstance(value, bool):
            return _("on") if value else _("off")
        return (
            _(self.values.choices[value])
            if value in self.values.choices
            else self.show(value) or _(self.unset)
        )


def number_where(allowed: Callable[[float], bool], expected: str) -> Values:
    def read(value: Any) -> float:
        number = to_number(value)
        if not allowed(number):
            raise ValueError(value)
        return number

    return Values(read, expected)


def whole_from(least: int, expected: str) -> Values:
    def read(value: Any) -> int:
        if isinstance(value, str) and re.fullmatch(r"\s*\d+(,\d{3})*\s*", value):
            value = int(value.replace(",", ""))
        number = to_number(value)
        if number < least or not number.is_integer():
            raise ValueError(value)
        return int(value if isinstance(value, numbers.Integral) else number)

    return Values(read, expected)


def one_of(choices: Mapping[str, str]) -> Values:
    def read(value: Any) -> str:
        if not isinstance(value, str) or value.lower() not in choices:
            raise ValueError(value)
        return value.lower()

    return Values(read, N_("one of {choices}"), choices)


def _read_switch(value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(value)
    return bool(value)


def _read_start(value: Any) -> tuple[float, ...] | str:
    if isinstance(value, str):
        if value.strip().lower() == "random":
            return "random"
        value = re.split(r"\s*[,;]\s*|\s+", value.strip(" []()"))
    start = tuple(to_number(number) for number in np.ravel(np.array(value, dtype=object)))
    if not start or max(map(abs, start)) > limits.MAGNITUDE:
        raise ValueError(value)
    return start


SWITCH = Values(_read_switch, N_("True or False"))
START = Values(_read_start, N_("“zeros”, “random”, or a number for each parameter, such as 2.9, 0.5"))
POSITIVE = number_where(lambda number: number > 0, N_("a number above 0"))
NOT_NEGATIVE = number_where(lambda number: 0 <= number <= limits.MAGNITUDE, N_("a number from 0 up"))
FRACTION = number_where(lambda number: 0 <= number < 1, N_("at least 0 and below 1"))
COUNT = whole_from(0, N_("a whole number from 0 up"))
POSITIVE_COUNT = whole_from(1, N_("a whole number from 1 up"))
ALL_ROWS = limits.ROWS.most  # as a batch size, which keeps auto from choosing batches
BATCH_SIZE = Values(
    lambda value: ALL_ROWS if str(value).strip().lower() == "all" else POSITIVE_COUNT.read(value),
    POSITIVE_COUNT.expected,
    words={ALL_ROWS: "all"},
)


def _read_widths(value: Any) -> tuple[int, ...] | None:
    if isinstance(value, str):
        value = re.findall(r"[^\s,;]+", value.strip(" []()"))
    cells = np.ravel(np.array(value, dtype=object)).tolist()
    if cells in ([], [0], ["0"]):
        return None
    limits.HIDDEN_LAYERS.check(len(cells))
    widths = tuple(map(POSITIVE_COUNT.read, cells))
    limits.UNITS.check(max(widths))
    return widths


WIDTHS = Values(_read_widths, N_("the number of units in each layer, such as 8, 8"))


def _read_image(value: Any) -> tuple[int, ...] | str:
    if isinstance(value, str):
        if value.strip().lower() in ("auto", "none"):
            return value.strip().lower()
        value = re.split(r"[x×,]", value.lower())
    width, height = map(POSITIVE_COUNT.read, value)
    return width, height


IMAGE = Values(_read_image, N_("“auto”, “none”, or a width and a height, such as 28x28"))
