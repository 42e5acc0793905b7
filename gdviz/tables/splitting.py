"""Lines of text → rows of cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from gdviz.tables.cells import NUMBER, is_value, kind_of
from gdviz.tables.table import Row

SEPARATORS = ("tab", ";", "|", ",", "space", "aligned")  # on a tie the earlier one is taken
MOST_LINES_IN_CELL = 100
_BETWEEN = {"space": re.compile(r'"([^"]*)"(?!\S)|(\S+)'), "aligned": re.compile(r"\s{2,}|\t")}
_EXCEL_HINT = re.compile(r'"?sep=([^\w"])"?\W*', re.I)


def delimiter(separator: str) -> str | None:
    """The one character between cells; None for runs of spaces."""
    return None if separator in _BETWEEN else separator.replace("tab", "\t")


def split_lines(lines: Sequence[str], first: int, separator: str) -> list[Row]:
    mark = delimiter(separator)
    if mark is None:
        return [Row(number, _split_at_spaces(line, separator)) for number, line in enumerate(lines, first)]
    return list(_split_at_mark(lines, first, mark))


def _split_at_spaces(line: str, separator: str) -> list[str]:
    if separator == "aligned":
        return _BETWEEN[separator].split(line.strip())
    return (
        [quoted or bare for quoted, bare in _BETWEEN[separator].findall(line)]
        if '"' in line
        else line.split()
    )


def _split_at_mark(lines: Sequence[str], first: int, mark: str) -> Iterator[Row]:
    index = 0
    while index < len(lines):
        cells, span = (
            (lines[index].split(mark), 1) if '"' not in lines[index] else _quoted(lines, index, mark)
        )
        yield Row(first + index, cells)
        index += span


def _quoted(lines: Sequence[str], index: int, mark: str) -> tuple[list[str], int]:
    """A row with quotes, and how many lines it spans. A quote that never closes swallows no other row."""
    line = lines[index]
    try:
        # The second, empty line shows whether the first ends inside quotes.
        cells, *after = csv.reader([line, ""], delimiter=mark, skipinitialspace=True)
        if after:
            return cells, 1
        for end in range(index + 1, min(len(lines), index + MOST_LINES_IN_CELL)):
            line += " " + lines[end]
            if '"' in lines[end] and line.count('"') % 2 == 0:
                cells = next(csv.reader([line], delimiter=mark, skipinitialspace=True, strict=True))
                return cells, end - index + 1
    except csv.Error:
        pass
    return [cell.strip('"') for cell in lines[index].split(mark)], 1


def find_separator(lines: Sequence[str]) -> str:
    """The separator that gives the steadiest rows of values."""
    if lines and (hint := _EXCEL_HINT.fullmatch(lines[0])):
        return hint[1].replace("\t", "tab").replace(" ", "space")
    filled = [line for line in lines if line.strip()]
    trial = [line for line in filled if not line.startswith("#")]
    if len(trial) < 2:
        trial = filled
    merits = {separator: _merit(split_lines(trial, 1, separator)) for separator in SEPARATORS}
    best = max(merits, key=merits.__getitem__)
    steady_rows = merits[best][1]
    if not steady_rows or (delimiter(best) is None and 2 * sum(map(_is_one_value, trial)) > len(trial)):
        return "tab"  # one column
    return best


def _is_one_value(line: str) -> bool:
    """Whether a line holds one value, and not numbers with spaces between them."""
    kind = kind_of(line.strip())
    return is_value(kind) and (kind != NUMBER or len(line.split()) == 1)


def _merit(rows: Sequence[Row]) -> tuple[float, int]:
    """The share of digits that end up in values, summed over the rows of the best width; and their count."""
    digits: Counter[int] = Counter()
    counts: Counter[int] = Counter()
    headed = set()
    for _line, cells in rows:
        if sum(1 for cell in cells if cell.strip()) < 2:
            continue
        values = [cell for cell in cells[:100] if is_value(kind_of(cell))]
        if not counts[len(cells)] and not values:
            headed.add(len(cells))
        counts[len(cells)] += 1
        all_digits = sum(map(str.isdigit, "".join(cells[:100])))
        digits[len(cells)] += 1_000 * sum(map(str.isdigit, "".join(values))) // max(all_digits, 1)
    return max(((digits[w] * (1.5 if w in headed else 1), counts[w]) for w in counts), default=(0, 0))
