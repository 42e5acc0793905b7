"""Column names: telling a header from data, and giving every column a name of its own.

Made-up names are data, so they never change with the language.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.data.frame import DataFrame, Kind, plain_names
from gdviz.core.text import exact
from gdviz.tables.values.cells import NUMBER, WORD, is_value, kind_of
from gdviz.tables.values.dates import may_be_years
from gdviz.tables.values.numbers import parse_number
from gdviz.tables.values.units import KNOWN

_COMMENT_MARK = re.compile(r"^(?:#+|//|%+$)\s*(?!\s|of )")
_UNIT = re.compile(rf"[(\[].*[)\]]|units?|단위|-|[kcmµn]?A|{KNOWN.pattern}", re.I)
# 2019.01, 201901 and 20190131. A spreadsheet makes 2019.1 of October.
_MONTH = re.compile(r"(?:1[89]|20)\d\d(?:\.[1-9]|\.?(?:0[1-9]|1[0-2])|(?:0[1-9]|1[0-2])[0-3]\d)")
_REMARK = re.compile(
    r"absent|error|failed|closed|pending|tbd|refused|no data|결석|미응시|오류|[<>~] ?\d.*", re.I
)
_FEWEST_ROWS_A_HEADER = 5  # a first row that comes again more often is data, not a header on each page
_CLEAR_MAJORITY = 3  # to one; a rare label may not come again, and a column “smoker” may hold “smoker”
Cells = Sequence[str]
_WIDEST_YEAR_STEP = 10  # between the years of a header, as in a census
_FEWEST_ROWS_UNDER_COUNT = 4  # to show that a first row of 0, 1, 2 is unlike the rest
_FEWEST_NUMBERED = 6  # columns numbered 1, 2, 3… beside a label; fewer may be a row of scores


def trimmed(cells: Cells) -> Sequence[str]:
    """Return the cells without the empty ones at the end."""
    end = len(cells)
    while end and not cells[end - 1].strip():
        end -= 1
    return cells[:end]


def names_in(cells: Cells, width: int, separator: str | None) -> tuple[str, ...]:
    """Return the names in a header row, without a comment mark or a label such as “Data:” before them."""
    names = list(cells)
    if bare := _COMMENT_MARK.sub("", names[0]):
        names[0] = bare
    elif len(names) > width:
        del names[0]
    if separator in ("space", "aligned") and len(names) > width and names[0].endswith(":"):
        del names[0]
    if separator == "aligned" and len(names) < width - 1 == len(words := " ".join(names).split()) > 2:
        names = words  # R prints names with one space between them
    if separator == "space" and len(names) > width:
        names = re.split(r"\n(?![(\[])", "\n".join(names))  # “height (cm)” is one name
    return tuple(name.replace("\n", " ") for name in names[: max(width, len(trimmed(names)))])


def _numbers(cells: Cells) -> list[float]:
    parsed = [parse_number(cell) for cell in cells if kind_of(cell) == NUMBER]
    return [number.value(".") for number in parsed if number]


def _is_year(cell: str) -> bool:
    return bool(re.fullmatch(r"(?:1[89]|20)[0-9]{2}(?:\.0)?", cell))


def _is_month(cell: str) -> bool:
    return any(_MONTH.fullmatch(exact(number)) for number in _numbers([cell]))


def _is_period(cell: str) -> bool:
    return _is_year(cell) or _is_month(cell)


def are_periods(cells: Cells) -> bool:
    numbers = [cell for cell in cells if kind_of(cell) == NUMBER]
    return len(numbers) > 1 and all(map(_is_period, numbers))


def are_units(cells: Cells) -> bool:
    filled = [cell for cell in cells if cell]
    return 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in filled) > len(filled)


def is_remark(cells: Cells, kinds: Sequence[str]) -> bool:
    """Tell whether a row says why it has no value."""
    return any(_REMARK.fullmatch(cell) for cell, kind in zip(cells, kinds, strict=False) if is_value(kind))


def judge_mixed_row(top: Cells, data: Sequence[Cells], kinds: Sequence[str]) -> tuple[bool, bool]:
    """Tell whether a first row of both words and numbers is a header, and whether that is sure."""
    indices = [i for i, cell in enumerate(top) if kind_of(cell) == NUMBER == kinds[i]]
    numbers = _numbers([top[i] for i in indices])
    if not indices:
        return False, False
    counts_up = len(indices) > 2 and all(a + 1 == b for a, b in pairwise(numbers))
    if counts_up or all(_is_period(top[i]) for i in indices):
        return True, True
    is_scale = len(numbers) > 1 and indices[0] > 0 and numbers == sorted(set(numbers))  # dose, 0.5, 1, 2
    columns = (_numbers([row[i] for row in data if i < len(row)]) for i in indices)
    apart = all(_is_far_from(*pair) for pair in zip(numbers, columns, strict=True))
    return is_scale or apart, False


def _is_far_from(number: float, column: Sequence[float]) -> bool:
    low = min(column, default=math.inf)
    high = max(column, default=math.inf)
    margin = 2 * (high - low) + abs(high) / 2
    return not low - margin <= number <= high + margin


def judge_top_row(top: Cells, data: Sequence[Cells], kinds: Sequence[str]) -> tuple[bool, bool]:
    """Tell whether a first row that looks like the rest is a header, and whether that is sure."""
    if not any(map(is_value, kinds)):
        return judge_among_words(top, data)
    indices = [i for i, cell in enumerate(top[: len(kinds)]) if kind_of(cell) == NUMBER]
    if not data:
        return WORD in kinds and are_periods(top), True
    if not indices or any(is_value(kind) and kind != NUMBER for kind in map(kind_of, top)):
        return False, True
    numbers = _numbers([top[i] for i in indices])
    columns = [_numbers([row[i] for row in data]) for i in indices]
    if any(top[i] == row[i] for i, kind in enumerate(kinds[: len(top)]) if kind == WORD for row in data):
        return False, True
    steps = {later - earlier for earlier, later in pairwise(numbers)}
    if all(_is_year(top[i]) for i in indices) and (min(steps, default=1) > 0 or max(steps) < 0):
        apart = all(_stands_apart(*pair) for pair in zip(numbers, columns, strict=True))
        if len(steps) == 1 and max(map(abs, steps)) <= _WIDEST_YEAR_STEP:
            like_years = all(_is_year(row[i]) for row in data for i in indices)
            return not like_years, apart or like_years or len(indices) > 2
        return apart, not apart or len(indices) > 2
    if all(_is_period(top[i]) for i in indices) and not all(_is_year(top[i]) for i in indices):
        alike = sum(_is_month(row[i]) for row in data for i in indices) / (len(data) * len(indices))
        apart = all(_is_far_from(*pair) for pair in zip(numbers, columns, strict=True))
        is_header = alike < 0.5 and (apart or len(indices) > 1)
        return is_header, not is_header or apart or (len(indices) > 2 and not alike)
    if len(numbers) > 1 and numbers[0] in (0, 1) and steps == {1} and all(top[i].isdigit() for i in indices):
        # pandas writes 0,1,2 over columns without names
        if not top[0] and all(row[0] == str(n) for n, row in enumerate(data)):
            return True, True
        if len(data) < _FEWEST_ROWS_UNDER_COUNT:
            return False, True
        if all(number % 1 for column in columns for number in column[:_FEWEST_ROWS_UNDER_COUNT]):
            return len(numbers) > 2, False
        if len(numbers) > 3 and kinds[0] == WORD:  # region, 1, 2, … 12
            return len(numbers) >= _FEWEST_NUMBERED, False
    return False, True


def judge_among_words(top: Cells, data: Sequence[Cells]) -> tuple[bool, bool]:
    """Tell whether a row of words is a header, and whether that is sure.

    A label comes again further down its column, and a name does not.
    """
    others = [row for row in data if list(row) != list(top)]
    if len(others) < _FEWEST_ROWS_A_HEADER * (len(data) - len(others)):
        others = list(data)
    labels = names = 0
    for cell, column in zip(top, zip(*others, strict=True), strict=False):
        if not cell:
            continue
        if cell in column:
            labels += 1
        elif len(set(column)) < len(column):  # where nothing repeats, a new word is no evidence
            names += 1
    if labels > names:
        return False, labels > _CLEAR_MAJORITY * names + 1
    return True, names >= _CLEAR_MAJORITY * labels


def _stands_apart(year: float, column: Sequence[float]) -> bool:
    if not column:
        return True
    low = min(column)
    high = max(column)
    margin = max(high - low, 100)
    return not low - margin <= year <= high + margin or year < low / 3 or all(n % 1 for n in column)


def joined(upper: Sequence[str], lower: Sequence[str]) -> tuple[str, ...]:
    """Complete the empty and repeated names of a header from the group names above them."""
    counts = Counter(lower)
    names = []
    group = ""
    for above, name in zip(upper, lower, strict=True):
        group = above or group
        in_group = f"{group} {name}".strip() if counts[name] > 1 else name
        names.append(above if name in ("", above) else in_group)
    return tuple(names)


_LONGEST_NAME = 200
_FEWEST_COUNTED = 50  # in a shorter table, 1, 2, 3… is as likely hours or days as a row's number


class HeaderlessFrame(DataFrame):
    """The names of this frame are all made up, so they say nothing about what its columns hold."""


def column_names(header: Sequence[str], kinds: Sequence[Kind], first: Floats) -> list[str]:
    """Return the header's names, or else x, y or x1, x2, y. `first` holds the first column's values."""
    counts_up = kinds[0] == "number" and bool((first[1:] == first[:-1] + 1).all())
    if not any(header):
        counts_rows = counts_up and len(first) >= _FEWEST_COUNTED and first[0] in (0, 1)
        start = ["row"] if len(kinds) > 2 and counts_rows else []
        end = ["y"] if len(kinds) > 1 and kinds[-1] == "number" else []
        return [*start, *plain_names(len(kinds) - len(start) - len(end)), *end]
    if header[0] or kinds[0] not in ("number", "text"):
        return completed_names(header)
    # R and pandas save their row labels under an empty name.
    are_labels = kinds[0] == "text" or not (may_be_years(first) or (first % 1).any())
    return completed_names(header, are_labels and (counts_up or len(np.unique(first)) == len(first)))


def completed_names(header: Sequence[str], has_row_labels: bool = False) -> list[str]:
    """Return the header's names, with repeats numbered and x3 for an empty third cell."""
    names = [name[:_LONGEST_NAME] for name in header]
    written = set(names)
    taken = set()
    for index, name in enumerate(names):
        wanted = name or ("row" if index == 0 and has_row_labels else f"x{index + 1}")
        unique = wanted
        copy = 1
        while unique in taken or (unique in written and unique != name):
            copy += 1
            unique = f"{wanted} ({copy})"
        names[index] = unique
        taken.add(unique)
    return names
