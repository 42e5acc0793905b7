"""Cells → values: what each column holds, and how it spells it."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from gdviz.core.arrays import Flags, Floats, spread
from gdviz.core.frame import Field, Kind
from gdviz.core.text import exact
from gdviz.tables import dates
from gdviz.tables.cells import DATE, NUMBER, TIME, is_failed_sum, is_missing, is_missing_number, kind_of, tidy
from gdviz.tables.grid import Piece
from gdviz.tables.notes import Doubt
from gdviz.tables.numbers import Number, NumberStyle, is_sign, parse_number, proven_mark, usual_unit
from gdviz.tables.options import ReadOptions

_SAMPLE_CELLS = 100_000  # over all columns
_MOST_SAMPLED = 2_000  # of one column


@dataclass
class Draft:
    """A column while it is being read."""

    pieces: list[Piece]
    name: str = ""  # given last, as a made-up name depends on the values
    kind: Kind = "number"
    sample: list[str] = field(default_factory=list)  # cells from all over the column, none of them missing
    numbers: list[Number] = field(default_factory=list)
    unit: str = ""
    decimal: str | None = None
    date_order: str | None = None
    doubt: Doubt | None = None
    values: Floats = field(default_factory=lambda: np.empty(0))
    levels: list[str] = field(default_factory=list)
    # Cells that gave no value: each row's index into `words`, where 0 is an empty cell.
    word_codes: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    words: list[str] = field(default_factory=list)

    def rows_with(self, test: Callable[[str], object]) -> Flags:
        """The rows whose text, or whose cell without a value, passes a test."""
        if self.kind == "text":
            passes = np.array([*(bool(test(level)) for level in self.levels), False])
            return passes[np.nan_to_num(self.values, nan=-1).astype(np.int64)]
        if len(self.words) < 2:
            return np.zeros(len(self.values), bool)
        return np.array([False, *(bool(test(word)) for word in self.words[1:])])[self.word_codes]

    def word_at(self, row: int) -> str:
        if self.kind == "text":
            return "" if math.isnan(self.values[row]) else self.levels[int(self.values[row])]
        return self.words[self.word_codes[row]] if len(self.words) > 1 else ""


def read_columns(drafts: Sequence[Draft], rows: int, options: ReadOptions, step: Callable[[], None]) -> None:
    """Give each draft its kind and values. `step` is called once for each piece."""
    for draft in drafts:
        _classify(draft, min(_MOST_SAMPLED, max(_SAMPLE_CELLS // len(drafts), 200)), rows)
    marks = {draft.decimal for draft in drafts if draft.decimal}
    for draft in drafts:
        if draft.kind == "text":
            _read_text(draft, step)
        elif draft.kind == "date":
            day_first = options.separator == ";" or "," in marks
            _read_values(draft, rows, _date_style(draft, options.date_order, day_first).values, step)
        elif draft.kind == "time":
            _read_values(draft, rows, _times, step)
        else:
            _read_values(draft, rows, _number_style(draft, options, marks).values, step)


def _times(cells: str) -> Floats:
    return np.array([dates.parse_time(cell.strip()) for cell in cells.split("\n")])


def _classify(draft: Draft, most: int, rows: int) -> None:
    texts = [piece for piece in draft.pieces if isinstance(piece, str)]
    plain = sum(len(piece) for piece in draft.pieces if not isinstance(piece, str))
    chosen = [texts[index] for index in spread(len(texts), 20)]
    for piece in chosen:
        cells = [cell for cell in piece.split("\n") if cell]
        picked = range(len(cells)) if rows <= most else spread(len(cells), most // len(chosen))
        tidied = (tidy(cells[index]) for index in picked)
        draft.sample += [cell for cell in tidied if not (is_missing(cell) or is_failed_sum(cell))]
    present = [cell for cell in draft.sample if not is_missing_number(cell)]
    parsed = {cell: number for cell in present if kind_of(cell) != DATE and (number := parse_number(cell))}
    numbers = [parsed[cell] for cell in present if cell in parsed]
    draft.unit = usual_unit(numbers)
    draft.numbers = [number for number in numbers if number.unit in ("", draft.unit)]
    kinds = [kind_of(cell) for cell in present]
    counts: dict[Kind, int] = {
        "number": len(draft.numbers),
        "date": kinds.count(DATE),
        "time": kinds.count(TIME),
    }
    draft.kind = max(counts, key=counts.__getitem__)
    if 2 * plain > rows:
        draft.kind = "number"
    elif 2 * counts[draft.kind] < len(present) + (bool(present) and not is_sign(draft.unit)):
        # Many different numbers beside one or two words, such as “absent”, are still numbers.
        different = len({cell for cell, kind in zip(present, kinds, strict=True) if kind == NUMBER})
        draft.kind = "number" if different > 2 * (len(set(present)) - different) else "text"
    elif (
        len({cell for cell in present if cell not in parsed}) > max(10, len(present) / 8)
        and draft.kind == "number"
    ):
        draft.kind = "text"  # codes such as ticket numbers, of which only some are all digits
    if draft.kind == "number":
        draft.decimal = proven_mark(draft.numbers)
    else:
        draft.unit = ""


def _number_style(draft: Draft, options: ReadOptions, marks: set[str]) -> NumberStyle:
    """Settle 1,234 by the option, the column, the other columns, and last the separator."""
    ambiguous = [number.digits for number in draft.numbers if number.is_ambiguous]
    if options.decimal and (ambiguous or draft.decimal):
        draft.decimal = options.decimal
    elif ambiguous and not draft.decimal:
        mark = "," if "," in ambiguous[0] else "."
        # 869 beside 1,395 speaks for thousands; as fractions they would be hundreds of times apart.
        hundreds = any(len(n.digits) == 3 and n.digits.isdigit() for n in draft.numbers)
        if len(marks) == 1:
            (draft.decimal,) = marks
            is_sure = draft.decimal == mark or options.separator != "," or mark == ","
        elif mark == ",":
            draft.decimal = "," if options.separator == ";" and not hundreds else "."
            is_sure = hundreds or options.separator == "," or (options.separator != ";" and bool(draft.unit))
        else:
            draft.decimal, is_sure = ".", options.separator != ";" and not marks
        if not is_sure:
            code = (
                "thousands" if mark != draft.decimal else "decimal-comma" if mark == "," else "decimal-point"
            )
            other = "," if draft.decimal == "." else "."
            draft.doubt = Doubt(code, "decimal", draft.decimal, other, {"example": ambiguous[0]})
    commas_group = any("," in number.digits and number.point is not None for number in draft.numbers)
    return NumberStyle(draft.decimal or ".", draft.unit, commas_group)


def _date_style(draft: Draft, given: str | None, day_first: bool) -> dates.DateStyle:
    moments = {cell: moment for cell in draft.sample if (moment := dates.parse_date(cell))}
    orders = dates.likely_orders(list(moments), day_first)
    if orders:
        draft.date_order = given or orders[0]
    if len(orders) > 1 and not given:
        taken, other = orders[:2]
        example = next(
            c for c, m in moments.items() if taken in m.days and m.days[taken] != m.days.get(other)
        )
        shown = Field("", "date").show(moments[example].days[taken])
        draft.doubt = Doubt("date-order", "date_order", taken, other, {"example": example, "date": shown})
    return dates.DateStyle(draft.date_order or "ymd", next(iter(moments.values())).zone)


def _consumed(draft: Draft, step: Callable[[], None]) -> Iterator[Piece]:
    """Each piece in turn, freed as soon as it is read."""
    draft.pieces.reverse()
    while draft.pieces:
        yield draft.pieces.pop()
        step()


def _read_values(draft: Draft, rows: int, convert: Callable[[str], Floats], step: Callable[[], None]) -> None:
    draft.values, draft.word_codes = np.empty(rows), np.zeros(rows, np.int32)
    words, start = {"": 0}, 0
    for piece in _consumed(draft, step):
        values = piece
        if isinstance(values, str):
            text, values = values, convert(values)
            failed = np.flatnonzero(~np.isfinite(values)).tolist()
            cells = text.split("\n") if failed else []
            for row in failed:
                values[row] = np.nan
                if cell := tidy(cells[row]):
                    if cell != cells[row].strip():
                        values[row] = convert(cell)[0]
                    if not math.isfinite(values[row]):
                        values[row] = np.nan
                        draft.word_codes[start + row] = words.setdefault(cell, len(words))
        draft.values[start : start + len(values)] = values
        start += len(values)
    draft.words = list(words)


def _read_text(draft: Draft, step: Callable[[], None]) -> None:
    levels: dict[str, int] = {}
    blocks = []
    for piece in _consumed(draft, step):
        cells = piece.split("\n") if isinstance(piece, str) else [exact(value) for value in piece]
        codes = {}
        for cell in dict.fromkeys(cells):
            level = tidy(cell)
            codes[cell] = math.nan if is_missing(level) else levels.setdefault(level, len(levels))
        blocks.append(np.array([codes[cell] for cell in cells], float))
    draft.values, draft.levels = np.concatenate(blocks), list(levels)
