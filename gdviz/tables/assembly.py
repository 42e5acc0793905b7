"""From gathered cells to a finished table and its notes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from gdviz.core.arrays import Floats, Ints
from gdviz.core.errors import InputError, Progress
from gdviz.core.frame import Column, Field, Frame
from gdviz.core.i18n import _
from gdviz.core.text import exact, listing
from gdviz.tables import dates
from gdviz.tables.cells import folded, is_missing_number
from gdviz.tables.columns import Draft, read_columns
from gdviz.tables.grid import Grid, Piece, Source
from gdviz.tables.naming import HeaderlessFrame, completed_names, made_up_names
from gdviz.tables.notes import Doubt, Note
from gdviz.tables.strays import find_strays
from gdviz.tables.table import Table

_PREVIEW_ROWS = 100
_DATE_NAME = re.compile(r"date|datum|day|time|ymd|\bdt\b|_dt|날짜|일자|일시|일$", re.I)
_SURE_DATE_NAME = re.compile(r"(?:.*[ _])?(?:date|datetime|datum)|날짜|.*일자|일시", re.I)
_MONTH_NAME = re.compile(r"date|month|period|yyyymm|날짜|[년연]월|월별|시점|기간", re.I)
_SERIAL_OF_1970 = 25_569
_MOST_RESPELLED = 1_000  # levels; more are free text
_MISSING_CODE = re.compile(r"-999+(?:\.9+)?|-99\.9+")


def assemble(source: Source, grid: Grid, progress: Progress) -> Table:
    layout = grid.layout
    if not grid.rows:
        raise _no_rows()
    header, pieces = _without_margins(
        [*layout.names, *[""] * (layout.width - len(layout.names))], grid.columns
    )
    drafts = [Draft(column) for column in pieces]
    total = sum(map(len, pieces))
    steps = iter(range(1, total + 1))
    read_columns(drafts, grid.rows, source.reading, lambda: progress(next(steps) / total))

    lines = grid.lines()
    strays = find_strays(drafts, header, lines)
    kept = np.ones(grid.rows, bool)
    for flags in strays.values():
        kept &= ~flags
    if not kept.any():
        raise _no_rows()
    rows = slice(None) if kept.all() else np.flatnonzero(kept)
    kinds, first = [draft.kind for draft in drafts], drafts[0].values[rows]
    names = completed_names(header, kinds, first) if any(header) else made_up_names(kinds, first)
    for draft, name in zip(drafts, names, strict=True):
        draft.name = name

    notes = [*layout.notes, *_row_notes(grid, lines[rows], {code: lines[f] for code, f in strays.items()})]
    lines = lines[rows]
    notes += _cell_notes(drafts, grid, rows, lines)
    columns, digit_dates = [], {}
    for draft in drafts:
        progress(1)
        values, kind = draft.values[rows], draft.kind
        if kind == "text":
            column, remarks = _text_column(draft, values, lines)
            columns.append(column)
            notes += remarks
            continue
        if kind == "number":
            notes += _blank_out_code(draft.name, values, lines)
            if (days := _days_in_digits(draft.name, values)) is not None:
                digit_dates[draft.name], values, kind = values, days, "date"
        columns.append(Column(Field(draft.name, kind), values))
    if others := [sheet for sheet in source.sheets if sheet != source.reading.sheet]:
        details = {"sheet": str(source.reading.sheet), "others": listing(others)}
        notes.append(Note("other-sheets", len(others), (), details))

    doubts = (*layout.doubts, *_column_doubts(drafts))
    reading = replace(
        source.reading,
        header_row=layout.header_line,
        decimal=source.reading.decimal or _shared([draft.decimal for draft in drafts], "."),
        date_order=source.reading.date_order or _shared([draft.date_order for draft in drafts], None),
    )
    preview = tuple(row for row in source.head if row.line < layout.start + _PREVIEW_ROWS)
    frame = (Frame if any(header) else HeaderlessFrame)(tuple(columns), lines)
    return Table(frame, reading, tuple(source.sheets), tuple(notes), doubts, preview, digit_dates)


def _column_doubts(drafts: Sequence[Draft]) -> Iterator[Doubt]:
    """One switch settles all the columns that share a doubt, so it is raised for the first alone."""
    raised = set()
    for draft in drafts:
        if (doubt := draft.doubt) and (doubt.option, doubt.other) not in raised:
            raised.add((doubt.option, doubt.other))
            yield replace(doubt, details={**doubt.details, "column": draft.name})


def _no_rows() -> InputError:
    return InputError(_("The table has no rows of data, only a header or other text."))


def _shared(choices: Sequence[str | None], default: str | None) -> str | None:
    """What all columns agree on; None if they differ."""
    made = {choice for choice in choices if choice}
    return None if len(made) > 1 else next(iter(made), default)


def _without_margins(names: list[str], columns: list[list[Piece]]) -> tuple[list[str], list[list[Piece]]]:
    """Drop the columns on either side that have neither a name nor a cell."""

    def is_used(index: int) -> bool:
        return bool(names[index]) or any(not isinstance(p, str) or p.strip() for p in columns[index])

    used = [index for index in range(len(names)) if is_used(index)]
    if not used:
        raise _no_rows()
    return names[used[0] : used[-1] + 1], columns[used[0] : used[-1] + 1]


def _row_notes(grid: Grid, kept: Ints, strays: dict[str, Ints]) -> Iterator[Note]:
    blank = grid.odd_lines("blank-lines")
    found = {"blank-lines": blank[blank < kept[-1]], **strays}
    found["text-lines"] = np.union1d(grid.odd_lines("text-lines"), strays.get("text-lines", blank[:0]))
    for code in ("short-rows", "long-rows", "extra-cells"):
        lines = grid.odd_lines(code)
        found[code] = lines[np.isin(lines, kept)] if len(lines) else lines
    return (Note.at(code, lines) for code, lines in found.items() if len(lines))


def _cell_notes(drafts: Sequence[Draft], grid: Grid, rows: slice | Ints, lines: Ints) -> Iterator[Note]:
    uneven = np.isin(lines, np.append(grid.odd_lines("short-rows"), grid.odd_lines("long-rows")))
    for unit in dict.fromkeys(draft.unit for draft in drafts if draft.unit):
        names = [draft.name for draft in drafts if draft.unit == unit]
        yield Note("unit", len(names), (), {"columns": listing(names), "example": unit})
    incomplete, gapped = np.zeros(len(lines), bool), []
    for draft in drafts:
        if draft.kind == "text":
            continue
        unreadable = draft.rows_with(lambda word: not is_missing_number(word))[rows]
        if unreadable.any():
            example = draft.words[draft.word_codes[rows][unreadable.argmax()]]
            yield Note.at("unreadable-cells", lines[unreadable], column=draft.name, example=example[:40])
        missing = np.isnan(draft.values[rows]) & ~unreadable & ~uneven
        if 0 < 2 * missing.sum() <= len(missing):  # the choice of columns tells of a mostly empty one
            incomplete |= missing
            gapped.append(draft.name)
    if gapped:
        yield Note.at("missing-cells", lines[incomplete], columns=listing(gapped))


def _blank_out_code(name: str, values: Floats, lines: Ints) -> Iterator[Note]:
    """Treat a -999 far below all other values as missing."""
    lowest = float(np.fmin.reduce(values))
    if not _MISSING_CODE.fullmatch(exact(lowest)):
        return
    others = values[values > lowest]
    if len(others) < 3:
        return
    low, high = float(others.min()), float(others.max())
    if low > lowest / 2 and low - lowest > 2 * (high - low):
        coded = values == lowest
        values[coded] = np.nan
        yield Note.at("missing-code", lines[coded], column=name, example=exact(lowest))


def _days_in_digits(name: str, values: Floats) -> Floats | None:
    """Dates written as 20240131, 2024.01 or a spreadsheet's day count, in a column named like dates."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if _DATE_NAME.search(name) and low > 1e7:
        return dates.from_digits(values)
    if _MONTH_NAME.search(name) and 1_800 < low <= high < 220_100:  # 202401 or 2024.01
        months = values if low > 180_000 else (100 * values).round(6)
        if (days := dates.from_digits(100 * months + 1)) is not None and not np.nansum(months % 1):
            return days
    if _SURE_DATE_NAME.fullmatch(name) and 20_000 < low <= high < 60_000:
        return values - _SERIAL_OF_1970
    return None


def _text_column(draft: Draft, codes: Floats, lines: Ints) -> tuple[Column, list[Note]]:
    """The column with only the levels that remain, sorted, and one spelling for each."""
    known = ~np.isnan(codes)
    indices = codes[known].astype(np.int64)
    counts = np.bincount(indices, minlength=len(draft.levels))
    usual = _usual_spellings(draft.levels, counts)
    respelled = np.flatnonzero(usual[indices] != indices)
    notes = []
    if len(respelled):
        odd = indices[respelled[0]]
        details = {"column": draft.name, "example": draft.levels[odd], "usual": draft.levels[usual[odd]]}
        notes.append(Note.at("respelled", lines[known][respelled], **details))
    present = sorted(np.unique(usual[counts > 0]).tolist(), key=draft.levels.__getitem__)
    ranks = np.zeros(len(draft.levels))
    ranks[present] = np.arange(len(present))
    codes[known] = ranks[usual[indices]]
    return Column(Field(draft.name, "text", tuple(draft.levels[index] for index in present)), codes), notes


def _usual_spellings(levels: Sequence[str], counts: Ints) -> Ints:
    """For each level, the commonest of those like it, as Male is like male. Codes like Aa stay apart."""
    usual = np.arange(len(levels))
    if len(levels) <= _MOST_RESPELLED:
        first: dict[str, int] = {}
        for index in sorted(range(len(levels)), key=lambda index: (-counts[index], levels[index])):
            key = folded(levels[index])
            if len(key) > 2 or key == "no":
                usual[index] = first.setdefault(key, index)
    return usual
