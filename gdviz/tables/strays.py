"""Rows that are not observations: totals, footnotes, repeated headers, and a second table."""

import re
from collections.abc import Sequence

import numpy as np

from gdviz.core.arrays import Flags, Floats, Ints
from gdviz.tables.cells import is_failed_sum, is_missing_number
from gdviz.tables.columns import Draft

TOTAL = re.compile(
    r"\W*(?:(?:grand|sub)[- ]?)?(?:totals?|totale|sum|summe|gesamt|итого|合計|合计|총? ?합 ?계?|[총소누]? ?계)"
    r"(?: ?\(.*\))?\W*",
    re.I,
)
_SUBTOTAL = re.compile(r".*(?:sub-?total|소 ?계)\W*", re.I)
_SUMMARY = re.compile(
    r"\W*(?:average|avg|mean|median|min|max|std|stdev|count|all|overall|평 ?균|전 ?체|최[대소]값?)\W*", re.I
)
_EDGE = 6  # how many rows at the end may sum up the table


def find_strays(drafts: Sequence[Draft], names: Sequence[str], lines: Ints) -> dict[str, Flags]:
    """For each note's code, the rows to leave out. `names` are the header's cells as written."""
    valued = [draft for draft in drafts if draft.kind != "text" and not np.isnan(draft.values).all()]
    if not valued:
        return {}
    headings, second = _headings(drafts, valued, names, lines)
    totals = _totals(drafts, np.flatnonzero(~(headings | second)))
    return {"text-lines": headings & ~second, "second-table": second, "totals-row": totals}


def _is_word(cell: str) -> bool:
    return not (is_missing_number(cell) or is_failed_sum(cell))


def _headings(
    drafts: Sequence[Draft], valued: Sequence[Draft], names: Sequence[str], lines: Ints
) -> tuple[Flags, Flags]:
    no_value = np.ones(len(lines), bool)
    for draft in valued:
        no_value &= np.isnan(draft.values)
    second = np.zeros(len(lines), bool)
    if not no_value.any():
        return no_value, second
    words = sum((draft.rows_with(_is_word).astype(np.int16) for draft in valued), np.int16(0))
    texts = sum((~np.isnan(draft.values) for draft in drafts if draft.kind == "text"), np.int16(0))
    marks = sum((draft.rows_with(bool).astype(np.int16) for draft in valued), np.int16(0)) - words
    repeats = np.full(len(lines), any(names))
    for draft, name in zip(drafts, names, strict=True):
        if name:
            repeats &= draft.rows_with(name.__eq__) | (~np.isnan(draft.values) & name.isdigit())
    at_end = np.arange(len(lines)) > np.flatnonzero(~no_value)[-1]
    after_gap = np.diff(lines, prepend=lines[0]) > 1
    lone_text = at_end & (texts == 1) & (words + marks == 0)
    in_footer = at_end & np.logical_or.accumulate(at_end & after_gap)
    is_prose = (words > 0) & (texts == 0) & (len(drafts) > 1)
    headings = no_value & (repeats | lone_text | in_footer | is_prose)
    starts = no_value & after_gap & ~repeats & ~at_end & (words == len(valued)) & (len(valued) > 1)
    return headings, np.logical_or.accumulate(starts)


def _totals(drafts: Sequence[Draft], rows: Ints) -> Flags:
    totals = np.zeros(len(drafts[0].values), bool)
    edges = np.zeros_like(totals)
    edges[rows[:1]] = edges[rows[-_EDGE:]] = True
    numeric = [draft.values for draft in drafts if draft.kind == "number"]
    summaries = np.zeros_like(totals)
    for draft in drafts:
        if draft.kind != "text":
            totals |= draft.rows_with(lambda word: TOTAL.fullmatch(word) or _SUMMARY.fullmatch(word))
            continue
        for row in np.flatnonzero(edges):
            label = draft.word_at(row)
            if (draft.values == draft.values[row]).sum() == 1:
                totals[row] |= bool(TOTAL.fullmatch(label))
                summaries[row] |= bool(_SUMMARY.fullmatch(label))
        if len(draft.levels) < 10_000:
            totals |= draft.rows_with(_SUBTOTAL.fullmatch)
    # “Average” may be a rating, so such a label needs the numbers or another summary to agree.
    body = rows[~(totals | summaries)[rows]]
    for row in np.flatnonzero(summaries):
        agrees = any(_equals(numeric, row, body, mean=mean) for mean in (True, False))
        totals[row] |= agrees or (
            len(body) > 0 and row > body[-1] and (totals | summaries)[body[-1] :].sum() > 1
        )
    body = rows[~totals[rows]]
    for row, others in ((body[-1], body[:-1]), (body[0], body[1:])) if len(body) > 3 else ():
        if _is_unlabelled_total(drafts, numeric, row, others):
            totals[row] = True
            break
    inside = np.zeros_like(totals)
    inside[rows] = True
    return totals & inside if len(body) else np.zeros_like(totals)


def _is_unlabelled_total(drafts: Sequence[Draft], numeric: Sequence[Floats], row: int, others: Ints) -> bool:
    """In 1, 2, 3, 6 the last is a sum by chance, so a short table needs a gap in the row as well."""
    filled = [values for values in numeric if not np.isnan(values[row])]
    if not filled or _equals(filled, row, others, mean=False) < len(filled):
        return False
    has_gap = any(np.isnan(d.values[row]) and not np.isnan(d.values[others]).any() for d in drafts)
    has_label = any(draft.kind == "text" for draft in drafts)
    if len(filled) == 1:
        return has_gap and (len(others) > 4 or filled[0][row] > 20)
    return has_gap or len(others) >= (4 if has_label else 7)


def _equals(columns: Sequence[Floats], row: int, others: Ints, mean: bool) -> int:
    """In how many columns a row holds the sum or the mean of the others."""
    count = 0
    for values in columns:
        known = values[others]
        known = known[~np.isnan(known)]
        if np.count_nonzero(known) > 1 and values[row]:
            with np.errstate(all="ignore"):
                expected, tolerance = (known.mean(), 5e-3) if mean else (known.sum(), 1e-9)
                count += bool(abs(values[row] - expected) <= tolerance * abs(values[row]))
    return count
