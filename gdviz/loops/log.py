"""From what a loop printed to columns of numbers, with their labels and their rounding."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gdviz.core import limits
from gdviz.core.arrays import Floats, Ints
from gdviz.core.errors import InputError
from gdviz.core.i18n import N_, _
from gdviz.files.plain_text import read_plain_text

LOG_BYTES = limits.Limit(20_000_000, N_("The log is over the limit of {most} bytes. Print every Nth step."))
_OVERFLOW = 1e30  # float32 is about to give up
_CLUTTER = re.compile(
    r"\x1b\[[\d;]*m|shape=\([^)]*\)|(?:dtype=|np\.)\w+|tf\.(?:Tensor|Variable)|'\w+:0'|numpy=|array|tensor"
    r"|grad_fn=<\w+>|\b\d+[mµu]?s(?:/\w+)?\b|(?<=\d)/\d+|\bis\b|^[\d-]{10} [\d:.,]+|(?<=\w)\[[^\]\d][^\]]*\]"
    r"|(?<=[Ww])\[\d+\]"
)
_KERAS_EPOCH = re.compile(r"(Epoch \d+)/\d+\s*\n(?:.*\r(?!\n))?\S*?\d+/\d+")
_TOKEN = re.compile(r"([-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|(?:nan|inf)\b))|([^\W\d]\w*)", re.I)
_ROLES = {
    "epoch": r"epochs?|에[폭포]크?",
    "step": r"steps?|i|k|t|it|iter|iterations?|스텝|단계|반복",
    "W": r"w_?\d*|weights?_?\d*|a|m|slope|kernel|theta_?[1-9]\d*|θ[1-9]|가중치|기울기",
    "b": r"b|bias|intercept|c|theta_?0|θ0|편향|절편",
    "cost": r"(?:train_|training_)?(?:cost|loss)|mse|j|error|비용|손실|오차",
    "": r"lr|rate|learning_rate|alpha|(?:val|test|batch)_\w+|acc|accuracy|grad\w*|d[wb]\d*|mae|rmse|time",
}


@dataclass(frozen=True, eq=False)
class Log:
    counts: Ints  # the step or epoch of each line
    values: Floats  # (lines, columns)
    rounding: Floats  # the most by which printing may have changed each value
    roles: tuple[str | None, ...]  # "W", "b" or "cost"; None where the log does not say
    in_epochs: bool


def read_log(path: Path) -> str:
    return read_plain_text(path, LOG_BYTES)


def _role(word: str) -> str | None:
    return next((role for role, names in _ROLES.items() if re.fullmatch(names, word, re.I)), None)


def _lines(text: str) -> list[list[tuple[str, str]]]:
    """Each line as (number, word) pairs, one of each pair being empty."""
    text = _KERAS_EPOCH.sub(r"\1", text.replace("−", "-"))
    if "." not in text and re.search(r"[;\t|]\s*-?\d+,\d", text):
        text = re.sub(r"(?<=\d),(?=\d)", ".", text)
    text = re.sub(r"\]\s*\n\s+\[", " ", text)  # NumPy prints a column of weights over several lines
    return [_TOKEN.findall(_CLUTTER.sub(" ", line)) for line in text.splitlines()]


def parse_log(text: str) -> Log:
    LOG_BYTES.check(len(text))
    lines = _lines(text)
    numbers = [[number for number, _word in line if number] for line in lines]
    # Lines of the log proper have as many numbers, and as many words, as each other.
    shapes = [(len(cells), len(line)) for cells, line in zip(numbers, lines, strict=True)]
    usual = Counter(shape for shape in shapes if shape[0] > 1).most_common(1)
    if not usual:
        raise InputError(
            _("The log has no lines with a step and a value. Print the step, then W, b or the cost.")
        )
    limits.COLUMNS.check(usual[0][0][0])
    places = [place for place, shape in enumerate(shapes) if shape == usual[0][0]]
    roles = _labels(lines[places[0]], lines[: places[0]])
    counter = next((column for column, role in enumerate(roles) if role in ("step", "epoch")), 0)
    if "step" in roles:
        counter = roles.index("step")
    columns = [c for c, role in enumerate(roles) if c != counter and role not in ("", "step", "epoch")]
    cells = [[numbers[place][column] for column in (counter, *columns)] for place in places]
    values = np.array(cells, float)
    if not columns:
        raise InputError(_("The log has no column of weights, bias or cost."))
    sound = (np.abs(values) < _OVERFLOW).all(1)
    count = len(values) if sound.all() else int(sound.argmin())
    if count < 2 < len(values):
        raise InputError(
            _(
                "The log overflows almost at once, which leaves too little to check. Print its first few "
                "steps."
            )
        )
    count = _first_run(values[:count, 0])
    if count < 2:
        raise InputError(
            _(
                "The log needs at least two lines of ordinary numbers, each starting with a rising step "
                "number."
            )
        )
    limits.STEPS.check(int(values[count - 1, 0]))
    rounding = np.array([_rounding(column) for column in zip(*cells[:count], strict=True)]).T
    labels = tuple(roles[column] for column in columns)
    counts = values[:count, 0].astype(np.int64)
    return Log(counts, values[:count, 1:], rounding[:, 1:], labels, roles[counter] == "epoch")


def _first_run(steps: Floats) -> int:
    """How many lines count upwards. A cell that was run twice prints its steps again."""
    rising = (steps >= 0) & (steps % 1 == 0) & (np.diff(steps, prepend=-1) > 0)
    return len(steps) if rising.all() else int(rising.argmin())


def _labels(line: list[tuple[str, str]], above: list[list[tuple[str, str]]]) -> list[str | None]:
    """What each number is: by the word before it, or else by a header."""
    roles: list[str | None] = []
    role = None
    for _number, word in line:
        if word:
            role = _role(word)
        else:
            roles.append(role)
            role = role if role == "W" else None  # a list of weights has one label
    header = next((line for line in reversed(above) if len(line) == len(roles)), [])
    if not any(roles) and all(word for _number, word in header) and header:
        return [_role(word) for _number, word in header]
    return roles


def _rounding(cells: tuple[str, ...]) -> Floats:
    """A column keeps either its decimals or its significant digits, and may drop zeros at the end."""
    last = np.empty(len(cells))
    first = np.empty(len(cells))
    for row, cell in enumerate(cells):
        mantissa, _e, exponent = cell.lower().partition("e")
        last[row] = float(exponent or 0) - len(mantissa.partition(".")[2])
        first[row] = math.floor(math.log10(abs(float(cell)))) if float(cell) else -math.inf
    by_digits = first - max((first - last).max(), 0)
    return 0.5 * 10.0 ** np.minimum(last, np.maximum(last.min(), by_digits)).clip(-300, 30)
