"""Where the header and the data are, judged from the first rows."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import mode

from gdviz.core import limits
from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.tables.layout import headers
from gdviz.tables.notes import Doubt, Note
from gdviz.tables.options import ReadOptions
from gdviz.tables.table import Row
from gdviz.tables.values.cells import EMPTY, NUMBER, WORD, is_failed_sum, is_missing, is_value, kind_of, tidy

_COMMENT = re.compile(r"#|//|%(?:%|\s|$)|```|\x1a")
_RULE = re.compile(r"[-=:+|_ ]*(?:-{3}|={3}|_{3}|:-|-:)[-=:+|_ ]*")
_SPLIT_NUMBER = re.compile(r"-?\d+(?:,\d+|(?:,\d{3})*)")
MOST_ROWS = 0.75  # the share that makes the table; the rest may be titles and footnotes
_MOST_DETAILS = 70  # lines such as “Version,2” that an instrument may write above its header
_FEW_DETAILS = 3  # so many pass for details even with no empty line below them
_FEW_DETAILS_APART = 12  # and so many if an empty line sets them apart
_HEADER_REACH = 3  # lines; units and a rule may stand between a header and its data
_MOST_SPACES_IN_NAME = 4  # a comment with more is prose
Kinds = tuple[str, ...]


@dataclass(frozen=True)
class TableLayout:
    """A table's layout says where its header and its data are."""

    kinds: Kinds  # of a typical row
    start: int  # the line on which the data starts
    header_line: int = 0
    names: tuple[str, ...] = ()
    notes: tuple[Note, ...] = ()
    doubts: tuple[Doubt, ...] = ()

    @property
    def width(self) -> int:
        return max(len(self.kinds), len(self.names))


def is_blank(cells: Sequence[str]) -> bool:
    return not "".join(cells).strip()


def is_comment(cells: Sequence[str], kinds: Kinds = ()) -> bool:
    """Tell whether a row is a comment, a code fence or a rule. Among text, #1 and #FF0000 are data."""
    first = cells[0].strip() or "".join(cells).strip()
    if _RULE.match(first):
        return all(_RULE.fullmatch(cell) for cell in cells if cell.strip())
    if not _COMMENT.match(cells[0].lstrip()) or is_failed_sum(first) or is_missing(first):
        return False
    is_data = kinds[:1] == (WORD,) and len(cells) == len(kinds) and first[1:2].isalnum()
    return not (is_data and _agreement(cells, kinds)[0])


def find_layout(head: Sequence[Row], options: ReadOptions, quotes_first_cells: bool) -> TableLayout:
    header_row = options.header_row
    separator = options.separator
    rows = [Row(line, [tidy(cell) for cell in cells]) for line, cells in head if not is_blank(cells)]
    if not rows:
        raise InputError(_("The table is empty."))
    below = [row for row in rows if row.line > (header_row or 0)]
    if not below:
        message = _("There are no rows below line {line}. Choose another header row.")
        raise InputError(message.format(line=header_row))
    uncommented = [row for row in below if not is_comment(row.cells)] or below
    labelled = _rows_of_labels(uncommented)
    kinds = _typical_kinds(labelled or uncommented)
    if not labelled and not any(map(is_value, kinds)) and any(map(is_value, marked := _typical_kinds(below))):
        kinds = marked if marked[0] == WORD else kinds
    if not header_row:
        layout = _detected(rows, kinds, separator, may_have_header=header_row is None)
    elif cells := dict(rows).get(header_row):
        layout = TableLayout(kinds, below[0].line, header_row, headers.names_in(cells, len(kinds), separator))
    else:
        message = _("Line {line} holds no column names. Choose another header row.")
        raise InputError(message.format(line=header_row))
    labels = [row.cells[0] for row in rows if row.line >= layout.start and len(row.cells) == len(kinds)]
    may_label_rows = quotes_first_cells or separator in ("space", "aligned", "tab")
    layout = _with_aligned_names(layout, labels, may_label_rows)
    if separator == "," and not layout.names and _may_be_one_column(rows):
        layout = replace(layout, doubts=(*layout.doubts, Doubt("one-column", "separator", ",", ";")))
    limits.COLUMNS.check(max(len(headers.trimmed(layout.names)), len(headers.trimmed(layout.kinds))))
    skipped = [line for line in range(1, layout.start) if line != layout.header_line]
    if any(row.line < layout.start and row.line != layout.header_line for row in rows):
        layout = replace(layout, notes=(Note.at("lines-above", skipped), *layout.notes))
    return layout


def _may_be_one_column(rows: Sequence[Row]) -> bool:
    """Tell whether a lone name stands right above lines such as 1,5 or 1,200."""
    if len(rows) < 2 or rows[1].line > rows[0].line + 1 or is_comment(rows[0].cells):
        return False
    is_lone_name = list(map(kind_of, rows[0].cells)) == [WORD]
    return is_lone_name and all(_SPLIT_NUMBER.fullmatch(",".join(row.cells)) for row in rows[1:])


def _rows_of_labels(rows: Sequence[Row]) -> list[Row]:
    """Return the rows of a table of text alone, without a dated title. Other tables give no rows."""
    width = mode(len(row.cells) for row in rows)
    worded = [
        row for row in rows if len(row.cells) == width and not any(map(is_value, map(kind_of, row.cells)))
    ]
    if width < 2 or len(worded) < MOST_ROWS * len(rows):
        return []
    columns = zip(*(row.cells for row in worded), strict=True)
    return worded if any(1 < len(set(column)) <= len(column) / 2 for column in columns) else []


def _typical_kinds(rows: Sequence[Row]) -> Kinds:
    """Return what each column holds in the rows that carry the most values."""
    shapes = Counter(tuple(map(kind_of, row.cells)) for row in rows)

    def weight(shape: Kinds) -> float:
        values = sum(map(is_value, shape))
        purity = values / (values + shape.count(WORD) or 1)
        return shapes[shape] * (min(values, 2) * purity + 1e-6 * len(shape))  # width only breaks ties

    weights: defaultdict[int, float] = defaultdict(float)
    for shape in shapes:
        weights[len(shape)] += weight(shape)
    width = max(weights, key=weights.__getitem__)
    votes: list[Counter[str]] = [Counter() for _column in range(width)]
    for shape in shapes:
        if len(shape) == width:
            for vote, kind in zip(votes, shape, strict=True):
                if kind != EMPTY:
                    vote[kind] += round(1e7 * weight(shape))
    return tuple(max(vote, key=lambda kind: (vote[kind], kind == NUMBER), default=EMPTY) for vote in votes)


def _agreement(cells: Sequence[str], kinds: Kinds) -> tuple[int, int]:
    """Return how many cells in the columns of values hold such a value, and how many hold something else."""
    found = [(kind_of(cell), kind) for cell, kind in zip(cells, kinds, strict=False) if is_value(kind)]
    fitting = sum(got == kind or (got == NUMBER and kind.startswith(" ")) for got, kind in found)
    return fitting, sum(got != EMPTY for got, _kind in found) - fitting


def _detected(rows: Sequence[Row], kinds: Kinds, separator: str | None, may_have_header: bool) -> TableLayout:
    first = _first_data_row(rows, kinds, separator)
    top = rows[first]
    data = [row.cells for row in rows[first + 1 :] if len(row.cells) == len(kinds)]
    above = _header_above(rows[:first], kinds, separator)
    if not may_have_header:
        is_row = above is not None and not is_comment(rows[above].cells)
        return TableLayout(kinds, rows[above].line if above is not None and is_row else top.line)
    adjacent = above is not None and (rows[above].line == top.line - 1 or first - above > 1)
    is_header, is_sure = headers.judge_top_row(top.cells, data, kinds)
    if is_header and (above is None or (is_sure and not (adjacent and _is_full(rows[above].cells, kinds)))):
        start = rows[first + 1].line if first + 1 < len(rows) else top.line + 1
        return _as_header(top, kinds, start, is_sure)
    if above is None:
        return _as_data(top.line, kinds, is_sure)
    line, cells = rows[above]
    fit, misfit = _agreement(cells, kinds)
    if fit >= misfit > 0 and above == first - 1 and len(cells) == len(kinds) and not is_comment(cells):
        is_header, is_sure = headers.judge_mixed_row(cells, [top.cells, *data], kinds)
        if not is_header:
            return _as_data(line, kinds, is_sure=False)
        if not is_sure:
            return _as_header(rows[above], kinds, top.line, is_sure=False)
    return _under_header(rows, above, TableLayout(kinds, top.line), separator)


def _as_header(row: Row, kinds: Kinds, start: int, is_sure: bool) -> TableLayout:
    doubt = Doubt("header", "header_row", row.line, 0, {"line": str(row.line)})
    return TableLayout(kinds, start, row.line, tuple(row.cells), doubts=() if is_sure else (doubt,))


def _as_data(line: int, kinds: Kinds, is_sure: bool) -> TableLayout:
    doubt = Doubt("no-header", "header_row", 0, line, {"line": str(line)})
    return TableLayout(kinds, line, doubts=() if is_sure else (doubt,))


def _first_data_row(rows: Sequence[Row], kinds: Kinds, separator: str | None) -> int:
    width = len(kinds)
    values = sum(map(is_value, kinds))
    scores = [(0, 0) if is_comment(row.cells, kinds) else _agreement(row.cells, kinds) for row in rows]
    even = [i for i, row in enumerate(rows) if len(row.cells) == width]
    sound = [i for i in even if scores[i][0] and not scores[i][1]]
    if not sound:
        plain = [i for i in even if not is_comment(rows[i].cells)]
        if not values:  # a spreadsheet pads a title to the width of the table
            plain = [i for i in plain if _is_full(rows[i].cells, kinds) or _has_labels(rows, i)] or plain
        return next((i for i in plain if scores[i][0]), plain[0] if plain else 0)
    first = sound[0]
    # Details such as “Version,2” look like data, until a real header follows them.
    for index in range(first + 1, min(first + _MOST_DETAILS, len(rows))):
        before = [i for i in sound if i < index]
        names = headers.names_in(rows[index].cells, width, separator)
        is_header = not scores[index][0] and _is_full(names, kinds) and not is_comment(rows[index].cells)
        if not is_header or len(before) == len(sound) or _agreement(names, kinds)[1] < values:
            continue
        after_gap = rows[index].line > rows[index - 1].line + 1
        own = _header_above(rows[:first], kinds, separator)
        headed = own is not None and _is_full(rows[own].cells, kinds)
        are_details = all(
            (scores[i][0] == 1 or values > 2) and len(headers.trimmed(rows[i].cells)) <= 2 for i in before
        )
        most_details = _FEW_DETAILS_APART if after_gap else 0 if headed else _FEW_DETAILS
        is_preamble = not headed and after_gap and 2 * len(before) < len(sound)
        # Statistics offices put a row of years or months over the names, and repeat the corner cell.
        repeats_corner = kinds[0] == WORD and rows[first].cells[0] == names[0]
        is_upper_header = repeats_corner or headers.are_periods(rows[first].cells)
        are_periods = not headed and len(before) == 1 and is_upper_header
        if (are_details and (values > 1 or len(before) <= most_details)) or is_preamble or are_periods:
            first = sound[len(before)]
        break
    while first and _continues_data(rows, first - 1, kinds, separator):
        first -= 1
    return first


def _continues_data(rows: Sequence[Row], index: int, kinds: Kinds, separator: str | None) -> bool:
    """Tell whether a row just above the data is data too, though it is uneven or has a bad cell."""
    cells = rows[index].cells
    if is_comment(cells, kinds):
        return False
    fit, misfit = _agreement(cells, kinds)
    if not misfit:
        marks = any(cell and is_value(kind) for cell, kind in zip(cells, kinds, strict=False))
        is_no_units = set(cells) <= {"", "-"}
        if fit or (marks and len(cells) == len(kinds) and not is_no_units):
            return True
    if WORD in kinds and len(cells) == len(kinds) and _has_labels(rows, index):
        return True
    above = _header_above(rows[:index], kinds, separator)
    if above is None or not _is_full(rows[above].cells, kinds):
        return False
    if rows[index].line - rows[above].line > _HEADER_REACH:
        return False
    if fit:
        return rows[above].line + index - above == rows[index].line and not headers.are_periods(cells)
    # With one column of values, “Kim,absent” differs from a header only by the header above it.
    only_one = sum(map(is_value, kinds)) == 1 and len(cells) == len(kinds)
    return only_one and (not misfit or (above == 0 and headers.is_remark(cells, kinds)))


def _has_labels(rows: Sequence[Row], index: int) -> bool:
    """Tell whether a row is surely data, because its words come again in other rows below it."""
    cells = rows[index].cells
    below = [row.cells for row in rows[index + 1 :] if len(row.cells) == len(cells) and row.cells != cells]
    is_header, is_sure = headers.judge_among_words(cells, below)
    return is_sure and not is_header


def _is_full(cells: Sequence[str], kinds: Kinds) -> bool:
    """Tell whether a row has a cell over each column of values, or of text if that is all, and no more."""
    needs_name = is_value if any(map(is_value, kinds)) else WORD.__eq__
    named = all(i < len(cells) and cells[i] for i, kind in enumerate(kinds) if needs_name(kind) and i)
    named = named and (len(kinds) == 1 or any(cells[1:]))
    return named and len(headers.trimmed(cells)) <= len(kinds) <= len(cells)


def _header_above(rows: Sequence[Row], kinds: Kinds, separator: str | None) -> int | None:
    """Return the nearest of the last few rows that could name the columns, as a title could not."""
    used = [index for index, kind in enumerate(kinds) if kind != EMPTY] or [0]
    last = next((index for index in reversed(range(len(rows))) if not is_comment(rows[index].cells)), -1)
    if last >= 0 and len(used) > 1 and _is_full(rows[last].cells, kinds) and "-" not in rows[last].cells:
        return last
    for index in range(len(rows) - 1, max(len(rows) - 5, -1), -1):
        cells = rows[index].cells
        names = headers.names_in(cells, len(kinds), separator)
        filled = [column for column, name in enumerate(names) if name]
        is_rule = set(names) <= {"", "-"} or all(_RULE.fullmatch(names[column]) for column in filled)
        if is_rule or cells[0].startswith("```"):
            continue
        if len(used) > 1 and len(filled) == 1 and filled[0] <= used[0]:
            continue
        fit, misfit = _agreement(names, kinds)
        if is_comment(cells):
            is_prose = any(name.count(" ") > _MOST_SPACES_IN_NAME for name in names)
            are_names = fit < misfit or (misfit and headers.are_periods(names))
            if len(names) == len(kinds) and are_names and not is_prose:
                return index
        elif separator == "space":
            if len(kinds) - 1 <= len(names) <= len(kinds):
                return index
        elif 2 * len(names) >= len(used) or index == len(rows) - 1:
            return index
    return None


def _under_header(rows: Sequence[Row], index: int, layout: TableLayout, separator: str | None) -> TableLayout:
    """Take a row as the header, or the one above it if it holds units or a part of the names."""
    line = rows[index].line
    kinds = layout.kinds
    names = headers.names_in(rows[index].cells, len(kinds), separator)
    upper = headers.names_in(rows[index - 1].cells, len(kinds), separator) if index else ()
    doubts: tuple[Doubt, ...] = ()
    if upper and rows[index - 1].line == line - 1 and sum(map(bool, upper)) > 1:
        is_full = _is_full(upper, kinds)
        if is_full and headers.are_units(names):
            line = line - 1
            names = upper
        elif len(upper) == len(names) and not is_comment(rows[index - 1].cells):
            if is_full and len(set(upper)) == len(upper) > 2 and not _agreement(upper, kinds)[0]:
                doubts = (Doubt("two-headers", "header_row", line, line - 1, {"line": str(line)}),)
            names = headers.joined(upper, names)
            if index > 1 and rows[index - 2].line == line - 2 and _is_full(rows[index - 2].cells, kinds):
                names = headers.joined((*rows[index - 2].cells, *names)[: len(names)], names)
    return replace(layout, header_line=line, names=names, doubts=doubts)


def _with_aligned_names(layout: TableLayout, labels: Sequence[str], may_label_rows: bool) -> TableLayout:
    """Point out a narrow header. R and pandas leave out the name of the first column, that of row labels."""
    names = layout.names
    width = len(headers.trimmed(layout.kinds))
    if not names or len(names) >= width:
        return layout
    are_digits = all(label.isdigit() or is_missing(label) for label in labels)
    counts = are_digits and list(labels[:2]) in (["0", "1"], ["1", "2"])
    are_labels = (counts or layout.kinds[0] == WORD) and len(set(labels)) == len(labels)
    if len(names) == width - 1 and are_labels and may_label_rows:
        return replace(layout, names=("", *names), notes=(Note.at("row-labels", [layout.header_line]),))
    note = Note.at("narrow-header", [layout.header_line], names=str(len(names)), width=str(width))
    return replace(layout, notes=(note,))
