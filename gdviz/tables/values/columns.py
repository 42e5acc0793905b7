"""Cells → values: what a column holds, and how it spells that where its cells allow several readings."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial

import numpy as np

from gdviz.core.arrays import Flags, Floats, read_only, spread
from gdviz.core.data.frame import Column, Field, Kind, Spelling
from gdviz.core.errors import InputError, Progress
from gdviz.core.i18n import _
from gdviz.core.text import exact
from gdviz.tables.notes import Doubt, Note
from gdviz.tables.options import ReadOptions
from gdviz.tables.values import dates, units
from gdviz.tables.values.cells import (
    DATE,
    NUMBER,
    TIME,
    Marks,
    is_failed_sum,
    is_missing,
    is_missing_number,
    kind_of,
    tidy,
)
from gdviz.tables.values.numbers import NumberStyle, ParsedNumber, parse_number, proven_mark

# One block of one column: numbers that need no thought, or its cells one a line, which is compact.
Piece = Floats | str


@dataclass
class Draft:
    """A draft is a column while it is being read."""

    pieces: list[Piece]
    marks: Marks
    fitted: Column | None = None  # in a table to predict on, the input that this column stands for
    name: str = ""  # given last, as a made-up name depends on the values
    declared: Kind | None = None  # what the file says that the column holds
    kind: Kind = "number"
    sample: list[str] = field(default_factory=list)  # cells from all over the column, none of them missing
    numbers: list[ParsedNumber] = field(default_factory=list)
    unit: str = ""
    proven: str | None = None  # the decimal mark, if the column's own cells settle it
    decimal: str | None = None
    date_order: str | None = None
    clock: str | None = None  # the unit of times, as in `Spelling`
    zone: float | None = None
    doubt: Doubt | None = None
    remark: Note | None = None
    values: Floats = field(default_factory=lambda: np.empty(0))
    # Text, and cells that gave no value: each row's index into `words`, where 0 is an empty cell.
    word_codes: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    words: list[str] = field(default_factory=list)

    @property
    def inherited(self) -> Spelling:
        return Spelling() if self.fitted is None else self.fitted.field.spelling

    def rename(self, name: str) -> None:
        """Give the column its name, also in its remark and its doubt."""
        self.name = name
        self.remark = self.remark and replace(self.remark, details={**self.remark.details, "column": name})
        self.doubt = self.doubt and replace(self.doubt, details={**self.doubt.details, "column": name})

    def rows_with(self, test: Callable[[str], object]) -> Flags:
        """Return the rows whose text, or whose cell without a value, passes a test."""
        if len(self.words) < 2:
            return np.zeros(len(self.values), bool)
        return np.array([False, *(bool(test(word)) for word in self.words[1:])])[self.word_codes]

    def word_at(self, row: int) -> str:
        return self.words[self.word_codes[row]]


_SAMPLE_CELLS = 100_000  # over all columns
_MOST_SAMPLED = 2_000  # of one column
_FEWEST_SAMPLED = 200  # of one column, however many there are
_SAMPLED_PIECES = 20  # spread over a column, whose spelling may change halfway
_FEW_WORDS = 10  # so many different words, or this share of the cells, may be slips among numbers
_FEW_WORDS_SHARE = 1 / 8
_MOST_ANSWERS = 8  # on the scale of a questionnaire; more are measurements
_OPEN_END = re.compile(r"more|\d+ ?(?:\+|(?:or )?more|\w?\s?이상)", re.I)


def read_columns(drafts: Sequence[Draft], rows: int, options: ReadOptions, progress: Progress) -> None:
    """Give each draft its kind and values."""
    for draft in drafts:
        _classify(draft, min(_MOST_SAMPLED, max(_SAMPLE_CELLS // len(drafts), _FEWEST_SAMPLED)), rows)
    day_first = options.separator == ";" or any(draft.proven == "," for draft in drafts)

    def consumed(pieces: list[Piece], done: int) -> Iterator[Piece]:
        """Yield each piece in turn, and free it as soon as it is read."""
        count = len(pieces)
        while pieces:
            yield pieces.pop(0)
            progress((done + 1 - len(pieces) / count) / len(drafts))

    # In one block, which a dataset of neighbouring columns then shares.
    block = np.empty((len(drafts), rows))
    for done, draft in enumerate(drafts):
        draft.values = block[done]
        pieces = consumed(draft.pieces, done)
        if draft.kind == "text":
            _read_text(draft, pieces)
        elif draft.kind == "date":
            _read_values(draft, pieces, rows, _date_style(draft, options.date_order, day_first))
        elif draft.kind == "time":
            _read_values(draft, pieces, rows, _time_style(draft))
        else:
            _read_numbers(draft, pieces, rows, _number_style(draft, options, drafts))
    read_only(block)


def _read_numbers(draft: Draft, pieces: Iterator[Piece], rows: int, style: NumberStyle) -> None:
    if not style.scale.takes_bare_numbers:
        # Plain numbers may need converting too. With an exponent, a point is no mark of thousands.
        pieces = (p if isinstance(p, str) else "\n".join(f"{n:.17e}" for n in p.tolist()) for p in pieces)
    _read_values(draft, pieces, rows, style.values)
    if marks := draft.marks.numbers:
        draft.values[np.isin(draft.values, marks)] = np.nan
    for cell in draft.sample if any(number.unit != draft.unit for number in draft.numbers) else ():
        number = parse_number(cell)
        value = style.value(cell)
        if number and math.isfinite(value) and value != number.value(style.decimal):
            shown = f"{exact(value)} ({draft.unit})" if draft.unit else exact(value)
            draft.remark = Note("converted", 1, (), {"example": cell, "value": shown})
            break


def _classify(draft: Draft, most: int, rows: int) -> None:
    texts = [piece for piece in draft.pieces if isinstance(piece, str)]
    plain = sum(len(piece) for piece in draft.pieces if not isinstance(piece, str))
    chosen = [texts[index] for index in spread(len(texts), _SAMPLED_PIECES)]
    for piece in chosen:
        cells = [cell for cell in piece.split("\n") if cell]
        picked = range(len(cells)) if rows <= most else spread(len(cells), most // len(chosen))
        tidied = (tidy(cells[index]) for index in picked)
        draft.sample += [c for c in tidied if not (is_missing(c) or is_failed_sum(c) or draft.marks.has(c))]
    if not draft.declared:
        _shorten_school_years(draft)
    present = [cell for cell in draft.sample if not is_missing_number(cell)]
    parsed = {cell: number for cell in present if kind_of(cell) != DATE and (number := parse_number(cell))}
    numbers = [parsed[cell] for cell in present if cell in parsed]
    found = [number.unit for number in numbers]
    draft.unit = units.usual_unit(found)
    draft.numbers = [number for number in numbers if units.converts(number.unit, draft.unit)]
    kinds = [kind_of(cell) for cell in present]
    counts: dict[Kind, int] = {
        "number": len(draft.numbers),
        "date": kinds.count(DATE) - sum(not dates.parse_date(c) for c in present if dates.first_year(c)),
        "time": kinds.count(TIME),
    }
    draft.kind = max(counts, key=counts.__getitem__)
    is_tied = 0 < 2 * counts[draft.kind] == len(present)
    few_words = max(_FEW_WORDS, _FEW_WORDS_SHARE * len(present))
    wanted = None if draft.fitted is None else draft.fitted.field.kind
    if wanted == "text" or (wanted and counts[wanted]):
        draft.kind = wanted
    elif draft.declared:
        draft.kind = draft.declared
    elif 2 * plain > rows:
        draft.kind = "number"
    elif draft.kind == "number" and (
        units.are_categories(present, found, draft.unit) or _is_open_scale(present)
    ):
        draft.kind = "text"
    elif 2 * counts[draft.kind] < len(present) or (is_tied and not units.is_sign(draft.unit)):
        # Many different numbers beside one or two words, such as “absent”, are still numbers.
        different = len({cell for cell, kind in zip(present, kinds, strict=True) if kind == NUMBER})
        draft.kind = "number" if different > 2 * (len(set(present)) - different) else "text"
    elif draft.kind == "number" and len(set(present) - parsed.keys()) > few_words:
        draft.kind = "text"  # codes such as ticket numbers, of which only some are all digits
    if draft.kind == "number":
        draft.proven = proven_mark(draft.numbers)
    else:
        draft.unit = ""


def _is_open_scale(cells: Sequence[str]) -> bool:
    """Tell whether a few answers end in one such as “more”. As numbers, all the highest would be missing."""
    answers = set(cells)
    return len(answers) <= _MOST_ANSWERS and any(map(_OPEN_END.fullmatch, answers))


def _shorten_school_years(draft: Draft) -> None:
    """2005-06 is June among other months, but the year 2005 beside 2006-07."""
    spans = [cell for cell in draft.sample if dates.first_year(cell)]
    wanted = draft.fitted.field.kind if draft.fitted else None
    if not spans or wanted not in (None, "number"):
        return
    months = {cell for cell in draft.sample if dates.parse_date(cell)}
    is_one_month = len(months) == 1 and months == set(spans)
    if not wanted and (is_one_month or months - set(spans) or 2 * len(spans) <= len(draft.sample)):
        return

    def shortened(cell: str) -> str:
        return dates.first_year(tidy(cell)) or cell

    draft.sample = list(map(shortened, draft.sample))
    draft.pieces = [
        "\n".join(map(shortened, p.split("\n"))) if isinstance(p, str) else p for p in draft.pieces
    ]
    draft.remark = Note("first-year", 1, (), {"example": spans[0], "value": shortened(spans[0])})


def _without_marks(cells: str, marks: Marks) -> str:
    if not marks.given:
        return cells
    lines = cells.split("\n")
    marked = {cell for cell in set(lines) if marks.has(tidy(cell))}
    return "\n".join("" if cell in marked else cell for cell in lines)


def _read_values(draft: Draft, pieces: Iterator[Piece], rows: int, convert: Callable[[str], Floats]) -> None:
    draft.word_codes = np.zeros(rows, np.int32)
    words = {"": 0}
    start = 0
    for values in pieces:
        if isinstance(values, str):
            text = _without_marks(values, draft.marks)
            values = convert(text)
            failed = np.flatnonzero(~np.isfinite(values)).tolist()
            cells = text.split("\n") if failed else []
            for row in failed:
                cell = tidy(cells[row])
                if cell and cell != cells[row].strip():
                    values[row] = convert(cell)[0]
                if not math.isfinite(values[row]):
                    values[row] = np.nan
                    draft.word_codes[start + row] = words.setdefault(cell, len(words))
        draft.values[start : start + len(values)] = values
        start += len(values)
    draft.words = list(words)


def _read_text(draft: Draft, pieces: Iterator[Piece]) -> None:
    words = {"": 0}
    blocks = []
    for piece in pieces:
        cells = piece.split("\n") if isinstance(piece, str) else [exact(value) for value in piece]
        codes = {}
        for cell in dict.fromkeys(cells):
            word = tidy(cell)
            codes[cell] = 0 if draft.marks.in_text(word) else words.setdefault(word, len(words))
        blocks.append(np.array([codes[cell] for cell in cells], np.int32))
    draft.words = list(words)
    draft.word_codes = np.concatenate(blocks)
    draft.values = np.where(draft.word_codes, draft.word_codes, np.nan)


def _number_style(draft: Draft, options: ReadOptions, drafts: Sequence[Draft]) -> NumberStyle:
    """Settle 1,234 by the option, the column, the fitted table, the other columns, and last the separator."""
    ambiguous = [number.digits for number in draft.numbers if number.is_ambiguous]
    inherited = draft.inherited
    if options.decimal and (ambiguous or draft.proven):
        draft.decimal = options.decimal
    elif draft.proven:
        draft.decimal = draft.proven
        if inherited.guessed and inherited.decimal != draft.proven and options.separator:
            raise _contradiction(draft, next(n.digits for n in draft.numbers if None in (n.point, n.comma)))
    elif ambiguous:
        _guess_decimal(draft, ambiguous[0], options, {other.proven for other in drafts if other.proven})
        if inherited.decimal not in (None, draft.decimal):
            is_other_dialect = {options.separator, inherited.separator} == {",", ";"}
            if is_other_dialect or any(d.proven == draft.decimal != d.inherited.decimal for d in drafts):
                raise _contradiction(draft, ambiguous[0])
        if inherited.decimal:
            draft.decimal = inherited.decimal
            draft.doubt = None
    commas_group = any("," in number.digits and number.point is not None for number in draft.numbers)
    return NumberStyle(draft.decimal or ".", _scale(draft), commas_group)


def _guess_decimal(draft: Draft, example: str, options: ReadOptions, marks: set[str]) -> None:
    mark = "," if "," in example else "."
    # 869 beside 1,395 speaks for thousands; as fractions they would be hundreds of times apart.
    hundreds = any(len(n.digits) == 3 and n.digits.isdigit() for n in draft.numbers)
    if len(marks) == 1:
        (draft.decimal,) = marks
        is_sure = draft.decimal == mark or options.separator != "," or mark == ","
    elif mark == ",":
        draft.decimal = "," if options.separator == ";" and not hundreds else "."
        is_sure = hundreds or options.separator == "," or (options.separator != ";" and bool(draft.unit))
    else:
        draft.decimal = "."
        is_sure = options.separator != ";" and not marks
    if not is_sure:
        code = "thousands" if mark != draft.decimal else "decimal-comma" if mark == "," else "decimal-point"
        other = "," if draft.decimal == "." else "."
        draft.doubt = Doubt(code, "decimal", draft.decimal, other, {"example": example})


def _scale(draft: Draft) -> units.Scale:
    """Return the column's unit, and the sizes by which a cell with or without its sign is judged."""
    cells = [(number.value(draft.decimal), number.unit) for number in draft.numbers]
    if draft.fitted is not None:
        return _fitted_scale(draft, cells, units.span_of(draft.fitted.values))
    same = units.Scale(draft.unit)
    sure = [same.value(value, unit) for value, unit in cells if bool(unit) == bool(draft.unit)]
    plain = [piece for piece in draft.pieces if not isinstance(piece, str)][:1] if not draft.unit else []
    return units.Scale(draft.unit, units.span_of(np.concatenate([sure, *plain])))


def _fitted_scale(draft: Draft, cells: Sequence[tuple[float, str]], span: units.Span | None) -> units.Scale:
    unit = draft.inherited.unit
    if unit or units.meaning(draft.unit).power:
        draft.unit = unit or units.meaning(draft.unit).base
    are_bare = not any(found for _value, found in cells)
    scale = units.Scale(draft.unit, span, unit_may_be_left_out=are_bare or unit is None)
    # Beside 20 and 30, a 1 is 1% and not the whole.
    if are_bare and unit == "%" and any(value and scale.value(value, "") == value for value, _unit in cells):
        return units.Scale("", span)
    return scale


def _date_style(draft: Draft, given: str | None, day_first: bool) -> Callable[[str], Floats]:
    """Settle 01/02/2024 by the option, the fitted table, and last the column."""
    moments = {cell: moment for cell in draft.sample if (moment := dates.parse_date(cell))}
    orders = dates.likely_orders(moments, day_first)
    inherited = draft.inherited
    if orders and not given and inherited.date_order:
        misfits = [cell for cell, moment in moments.items() if inherited.date_order not in moment.days]
        if not misfits:
            given = inherited.date_order
        elif inherited.guessed or not all(orders[0] in moment.days for moment in moments.values()):
            raise _contradiction(draft, misfits[0])
        else:
            shown = Field("", "date").show(moments[misfits[0]].days[orders[0]])
            draft.remark = Note("other-order", 1, (), {"example": misfits[0], "date": shown})
    if orders:
        draft.date_order = given or orders[0]
    if len(orders) > 1 and not given:
        taken, other = orders[:2]
        example = next(
            c for c, m in moments.items() if taken in m.days and m.days[taken] != m.days.get(other)
        )
        shown = Field("", "date").show(moments[example].days[taken])
        draft.doubt = Doubt("date-order", "date_order", taken, other, {"example": example, "date": shown})
    first_zone = next((moment.zone for moment in moments.values()), None)
    draft.zone = first_zone if inherited.zone is None else inherited.zone
    return partial(dates.read_dates, draft.date_order or "ymd", draft.zone)


def _time_style(draft: Draft) -> Callable[[str], Floats]:
    """Settle 52:10 by the fitted table, and by the times that have seconds."""
    hours = {cell: abs(time) for cell in draft.sample if not math.isnan(time := dates.parse_time(cell))}
    short = [cell for cell in hours if dates.is_short_time(cell)]
    full = [hours[cell] for cell in hours if not dates.is_short_time(cell)]
    fitted = np.abs(draft.fitted.values).max(initial=0) if draft.fitted else 0
    if draft.inherited.unit == "h":
        full.append(fitted)
    elif draft.inherited.unit == "" and full and _short_time_unit(fitted, max(full)) != "h":
        raise _contradiction(draft, next(cell for cell in hours if cell not in short))
    example = max(short, key=hours.__getitem__, default="")
    if draft.inherited.unit == "min":
        draft.clock = "min"
    elif not full:
        draft.clock = ""
    elif any(cell[0].isalpha() or cell[-1].isalpha() for cell in hours):  # beside 2:30 PM
        draft.clock = "h"
    else:
        draft.clock = _short_time_unit(hours.get(example, 0), max(full))
        if draft.clock != "h":
            draft.remark = Note("minutes" if draft.clock else "hours-or-minutes", 1, (), {"example": example})
    factor = {"min": 1 / 60, None: math.nan}.get(draft.clock, 1)

    @lru_cache(maxsize=4_096)
    def value(cell: str) -> float:
        return dates.parse_time(cell) * (factor if factor != 1 and dates.is_short_time(cell) else 1)

    return lambda cells: np.array([value(cell.strip()) for cell in cells.split("\n")])


def _short_time_unit(short: float, full: float) -> str | None:
    """Return "h", "min" or None if unsure, from the longest time of each spelling, read as hours."""
    if short <= 2 * full + 1:  # of a like size
        return "h"
    return "min" if 24 < short < 100 and full < 12 else None  # 52:10 beside 1:03:20, as in a race


def _contradiction(draft: Draft, example: str) -> InputError:
    message = _(
        "“{example}” in {column} does not agree with the way the fitted table was read, so one of the two "
        "may be misread. Check the fitted table's reading options, and write numbers and dates alike in both."
    )
    return InputError(message.format(example=example, column=draft.fitted.name if draft.fitted else ""))
