"""From gathered cells to a finished table and its notes."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from gdviz.core.arrays import Flags, Floats, Ints
from gdviz.core.data.dataset import Dataset
from gdviz.core.data.frame import Column, DataFrame, Field, Kind, Spelling
from gdviz.core.errors import InputError, Progress
from gdviz.core.i18n import N_, _
from gdviz.core.text import listing
from gdviz.tables.choice.matching import fitted_columns
from gdviz.tables.layout.extra_rows import rows_to_leave_out
from gdviz.tables.layout.grid import CellSource, Grid
from gdviz.tables.layout.headers import HeaderlessFrame, column_names
from gdviz.tables.notes import Doubt, Note
from gdviz.tables.options import ReadOptions
from gdviz.tables.table import Table, TableSource
from gdviz.tables.values import dates
from gdviz.tables.values.cells import Marks, blank_out_codes, folded
from gdviz.tables.values.columns import Draft, Piece, read_columns
from gdviz.tables.values.numbers import plain_value

_PREVIEW_ROWS = 100
_DATE_NAME = re.compile(r"date|datum|day|time|ymd|\bdt\b|_dt|날짜|일자|일시|일$", re.I)
_SURE_DATE_NAME = re.compile(r"(?:.*[ _])?(?:date|datetime|datum)|날짜|.*일자|일시", re.I)
_MONTH_NAME = re.compile(r"date|month|period|yyyymm|날짜|[년연]월|월별|시점|기간", re.I)
_SERIAL_OF_1970 = 25_569  # a spreadsheet's count of days
_NO_ROWS = N_("The table has no rows of data, only a header or other text.")
_MOST_RESPELLED = 1_000  # levels; more are free text


def assemble(
    origin: TableSource, source: CellSource, grid: Grid, like: Dataset | None, progress: Progress
) -> Table:
    layout = grid.layout
    reading = source.reading
    header = [*layout.names, *[""] * (layout.width - len(layout.names))]
    used = _without_margins(header, grid)
    header = header[used]
    fitted = {} if like is None else fitted_columns(header, like)
    declared = dict(enumerate(source.declared[used]))
    columns = enumerate(grid.columns[used])
    drafts = [_draft(pieces, reading, fitted.get(at), declared.get(at)) for at, pieces in columns]
    read_columns(drafts, grid.rows, reading, progress)

    left_out = {} if declared else rows_to_leave_out(drafts, header, grid.lines)
    lines = _drop_rows(drafts, grid.lines, left_out.values())
    if fitted and not any(header):
        header = [draft.fitted.name if draft.fitted else "" for draft in drafts]
    names = column_names(header, [draft.kind for draft in drafts], drafts[0].values)
    for draft, name in zip(drafts, names, strict=True):
        draft.rename(name)

    wanted = [draft for draft in drafts if draft.fitted or not fitted]
    notes = [*layout.notes, *_row_notes(grid, lines, left_out)]
    notes += source.notes(dict(enumerate(names, used.start)), lines)
    notes += _cell_notes(wanted, grid, lines)
    finished = []
    digit_dates = {}
    for draft, spelling in zip(drafts, _spellings(drafts, reading, any(header)), strict=True):
        progress(1)
        finished.append(finished_column(draft, spelling, lines, notes))
        if finished[-1].field.kind != draft.kind:
            digit_dates[draft.name] = draft.values
    if others := [sheet for sheet in source.sheets if sheet != reading.sheet]:
        details = {"sheet": str(reading.sheet), "others": listing(others)}
        notes.append(Note("other-sheets", len(others), (), details))
    doubts: dict[object, Doubt] = {}  # one switch settles all columns that share a doubt, so one is enough
    for doubt in (*layout.doubts, *(draft.doubt for draft in wanted if draft.doubt)):
        doubts.setdefault((doubt.option, doubt.other), doubt)
    return Table(
        (DataFrame if any(header) else HeaderlessFrame)(tuple(finished), lines),
        replace(
            reading,
            header_row=layout.header_line,
            decimal=reading.decimal or _shared([draft.decimal for draft in drafts], "."),
            date_order=reading.date_order or _shared([draft.date_order for draft in drafts], None),
        ),
        tuple(source.sheets),
        tuple(notes),
        tuple(doubts.values()),
        preview=tuple(row for row in source.head if row.line < layout.start + _PREVIEW_ROWS),
        digit_dates=digit_dates,
        origin=origin,
    )


def _without_margins(names: list[str], grid: Grid) -> slice:
    """Return all but the columns on either side that have neither a name nor a cell."""
    used = [
        index
        for index, (name, pieces) in enumerate(zip(names, grid.columns, strict=True))
        if name or any(not isinstance(piece, str) or piece.strip() for piece in pieces)
    ]
    if not used or not grid.rows:
        raise InputError(_(_NO_ROWS))
    return slice(used[0], used[-1] + 1)


def _draft(pieces: list[Piece], given: ReadOptions, fitted: Column | None, declared: Kind | None) -> Draft:
    marks = fitted.field.spelling.missing if fitted and given.missing is None else given.missing
    if declared == "text" and marks is None:  # the file has its own mark for “no value”, so NA is a label
        marks = ()
    return Draft(pieces, Marks(marks), fitted, declared=declared)


def _drop_rows(drafts: Sequence[Draft], lines: Ints, left_out: Iterable[Flags]) -> Ints:
    """Take the flagged rows out of the drafts, and return the lines of the others."""
    kept = ~reduce(np.logical_or, left_out, np.zeros(len(lines), bool))
    if not kept.any():
        raise InputError(_(_NO_ROWS))
    for draft in drafts if not kept.all() else ():
        draft.values = draft.values[kept]
        draft.word_codes = draft.word_codes[kept]
    return lines[kept]


def finished_column(draft: Draft, spelling: Spelling, lines: Ints, notes: list[Note]) -> Column:
    """Return a draft as a column, and add to `notes` what that changes in its cells."""
    field = Field(draft.name, draft.kind, (), spelling)
    if draft.kind == "text":
        return _text_column(draft, field, lines, notes)
    if draft.kind == "number":
        fitted = draft.fitted.values if draft.fitted and draft.fitted.field.kind == "number" else None
        if draft.marks.given is None:
            notes += blank_out_codes(draft.name, draft.values, lines, fitted)
        days = _days_in_digits(draft.name, draft.values) if fitted is None and not draft.declared else None
        if days is not None:
            return Column(replace(field, kind="date"), days)
    return Column(field, draft.values)


def _spellings(drafts: Sequence[Draft], reading: ReadOptions, has_header: bool) -> Iterator[Spelling]:
    """Yield how each column is written. Where its cells do not tell, as whole numbers, the others do."""
    sure = [draft for draft in drafts if not draft.doubt]
    usual_mark = _shared([draft.decimal for draft in sure], "." if reading.separator == "," else None)
    usual_order = reading.date_order or _shared([draft.date_order for draft in sure], None)
    for position, draft in enumerate(drafts, 1):
        decimal = reading.decimal
        if reading.separator:  # a workbook stores numbers, not their spelling
            plain_mark = "." if np.nansum(draft.values[:1_000] % 1) else None  # in blocks of plain numbers
            decimal = draft.decimal or plain_mark or decimal or usual_mark
        yield Spelling(
            decimal=decimal if draft.kind == "number" else None,
            date_order=(draft.date_order or usual_order) if draft.kind == "date" else None,
            guessed=draft.doubt is not None,
            unit=draft.unit if draft.kind == "number" else draft.clock,
            zone=draft.zone,
            missing=reading.missing,
            separator=reading.separator,
            encoding=reading.encoding,
            position=None if has_header else position,
            width=None if has_header else len(drafts),
        )


def _shared(choices: Sequence[str | None], default: str | None) -> str | None:
    """Return what all columns agree on, or None if they differ."""
    made = {choice for choice in choices if choice}
    return None if len(made) > 1 else next(iter(made), default)


def _row_notes(grid: Grid, kept: Ints, left_out: dict[str, Flags]) -> Iterator[Note]:
    blank = np.asarray(grid.odd_lines["blank-lines"])
    found = {"blank-lines": blank[blank < kept[-1]]} | {code: grid.lines[left_out[code]] for code in left_out}
    found["text-lines"] = np.union1d(grid.odd_lines["text-lines"], found.get("text-lines", blank[:0]))
    for code in ("short-rows", "long-rows", "extra-cells"):
        lines = np.asarray(grid.odd_lines[code])
        found[code] = lines[np.isin(lines, kept)] if len(lines) else lines
    return (Note.at(code, lines) for code, lines in found.items() if len(lines))


def _cell_notes(drafts: Sequence[Draft], grid: Grid, lines: Ints) -> Iterator[Note]:
    uneven = np.isin(lines, grid.odd_lines["short-rows"] + grid.odd_lines["long-rows"])
    as_written = [draft for draft in drafts if draft.unit and not (draft.remark or draft.inherited.unit)]
    for unit in dict.fromkeys(draft.unit for draft in as_written):
        names = [draft.name for draft in as_written if draft.unit == unit]
        yield Note("unit", len(names), (), {"columns": listing(names), "example": unit})
    incomplete = np.zeros(len(lines), bool)
    gapped = []
    for draft in drafts:
        if draft.kind == "text":
            continue
        if draft.remark:
            yield draft.remark
        unreadable = draft.rows_with(bool) & ~draft.rows_with(draft.marks.in_numbers)
        if unreadable.any():
            example = draft.word_at(int(unreadable.argmax()))
            yield Note.at("unreadable-cells", lines[unreadable], column=draft.name, example=example[:40])
        missing = np.isnan(draft.values) & ~unreadable & ~uneven
        if 0 < 2 * missing.sum() <= len(missing):  # the choice of columns tells of a mostly empty one
            incomplete |= missing
            gapped.append(draft.name)
    if gapped:
        yield Note.at("missing-cells", lines[incomplete], columns=listing(gapped))


def _days_in_digits(name: str, values: Floats) -> Floats | None:
    """Return the days for 20240131, 2024.01 or a spreadsheet's count, in a column named like dates."""
    low = np.fmin.reduce(values)
    high = np.fmax.reduce(values)
    if _DATE_NAME.search(name) and low > 1e7:  # eight digits
        return dates.from_digits(values)
    if _MONTH_NAME.search(name) and 1_800 < low <= high < 220_100:  # 202401 or 2024.01
        months = values if low > 180_000 else (100 * values).round(6)
        if (days := dates.from_digits(100 * months + 1)) is not None and not np.nansum(months % 1):
            return days
    if _SURE_DATE_NAME.fullmatch(name) and 20_000 < low <= high < 60_000:  # the years 1954 to 2064
        return values - _SERIAL_OF_1970
    return None


def _text_column(draft: Draft, field: Field, lines: Ints, notes: list[Note]) -> Column:
    """Return the column with only the levels that remain, sorted, and one spelling for each."""
    counts = np.bincount(draft.word_codes).tolist()
    present = {word: count for word, count in zip(draft.words, counts, strict=False) if word and count}
    usual = {}  # the commonest of the spellings like a word, as Male is like male. Codes like Aa stay apart
    if not draft.declared and len(draft.words) <= _MOST_RESPELLED:
        first: dict[str, str] = {}
        for word in sorted(present, key=lambda word: (-present[word], word)):
            key = folded(word)
            if (len(key) > 2 or key == "no") and first.setdefault(key, word) != word:
                usual[word] = first[key]
    if usual:
        rows = draft.rows_with(usual.__contains__)
        odd = draft.word_at(int(rows.argmax()))
        notes.append(Note.at("respelled", lines[rows], column=draft.name, example=odd, usual=usual[odd]))
    levels = sorted(word for word in present if word not in usual)
    if draft.declared and all(math.isfinite(plain_value(level)) for level in levels):
        levels.sort(key=plain_value)
    codes = {level: float(code) for code, level in enumerate(levels)}
    values = np.array([codes.get(usual.get(word, word), np.nan) for word in draft.words])
    return Column(replace(field, levels=tuple(levels)), values[draft.word_codes])
