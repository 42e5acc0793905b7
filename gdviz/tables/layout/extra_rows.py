"""Rows that are not observations: totals, statistics, footnotes, repeated headers and a second table."""

import re
from collections.abc import Sequence
from decimal import Decimal
from functools import reduce

import numpy as np

from gdviz.core.arrays import Flags, Floats, Ints
from gdviz.tables.values.cells import is_failed_sum, is_missing_number, without_missing
from gdviz.tables.values.columns import Draft

_TOTAL = re.compile(
    r"\W*(?:(?:grand|sub)[- ]?)?(?:totals?|totale|sum|summe|gesamt|итого|合計|合计"
    r"|총? ?합 ?계?|[총소누]? ?계)(?: ?\(.*\))?\W*",
    re.I,
)
_SUBTOTAL = re.compile(r".*(?:sub-?total|소 ?계)\W*", re.I)
_SUMMARY = re.compile(
    r"\W*(?:average|avg|mean|median|min|max|std|stdev|count|all|overall|평 ?균|전 ?체|최[대소]값?)\W*", re.I
)
_FOOTNOTE = re.compile(r"(?:sources?|notes?|출처|자료|단위|주\d?) ?[:)].*|[※©].*", re.I)
_MEAN_ROUNDING = 5e-3  # a mean is written with about three digits
_SUM_ROUNDING = 1e-9
_EDGE = 8  # how many rows at the end may sum up the table or be its footnotes
_MOST_GROUPS = 10_000  # a column with more different texts does not label groups
_LINES_A_ROW = 1.5  # a table with more is double-spaced, so a gap sets nothing apart
# A sum by chance is unlikely among so many rows, or above so large a value.
_ROWS_FOR_A_SUM = 4
_LARGE_SUM = 20


def rows_to_leave_out(drafts: Sequence[Draft], names: Sequence[str], lines: Ints) -> dict[str, Flags]:
    """For each note's code, return the rows to leave out. `names` are the header's cells as written."""
    valued = [draft for draft in drafts if draft.kind != "text" and not np.isnan(draft.values).all()]
    if not valued:
        return {"text-lines": _repeated_headers(drafts, names)}
    headings, second = _headings(drafts, valued, names, lines)
    totals = _totals(drafts, ~(headings | second))
    remarks = (headings | _footer(drafts, valued, lines)) & ~(second | totals)
    return {"text-lines": remarks, "second-table": second, "totals-row": totals}


def _is_word(cell: str) -> bool:
    return bool(cell) and not (is_missing_number(cell) or is_failed_sum(cell))


def _repeated_headers(drafts: Sequence[Draft], names: Sequence[str]) -> Flags:
    repeats = np.full(len(drafts[0].values), any(names))
    for draft, name in zip(drafts, names, strict=True):
        if name and repeats.any():
            repeats &= draft.rows_with(name.__eq__)
    return repeats


def _headings(
    drafts: Sequence[Draft], valued: Sequence[Draft], names: Sequence[str], lines: Ints
) -> tuple[Flags, Flags]:
    """Return the rows of words among the data, and all rows from the header of a second table on."""
    no_value = reduce(np.logical_and, (np.isnan(draft.values) for draft in valued))
    if not no_value.any():
        return no_value, no_value
    words = sum((draft.rows_with(_is_word) for draft in valued), np.zeros(len(lines), np.int16))
    repeats = no_value & _repeated_headers(drafts, names)
    has_text = np.any([draft.word_codes > 0 for draft in drafts if draft.kind == "text"], axis=0)
    is_prose = no_value & (words > 0) & ~has_text & (len(drafts) > 1)
    after_gap = np.diff(lines, prepend=lines[0]) > 1
    starts = after_gap & ~repeats & (words == len(valued)) & (len(valued) > 1)
    starts[np.flatnonzero(~no_value)[-1] :] = False
    return repeats | is_prose, np.logical_or.accumulate(starts)


def _footer(drafts: Sequence[Draft], valued: Sequence[Draft], lines: Ints) -> Flags:
    """Flag the last rows that are remarks: a lone text, or words in place of values after a gap."""
    footer = np.zeros(len(lines), bool)
    for row in range(len(lines) - 1, max(len(lines) - 1 - _EDGE, 0), -1):
        has_value = any(not np.isnan(draft.values[row]) for draft in valued)
        words = [word for draft in drafts if _is_word(word := draft.word_at(row))]
        is_marked = any(draft.word_at(row) for draft in valued)
        if words and _FOOTNOTE.fullmatch(words[0]):
            footer[row:] = True
        elif has_value and not any(_is_word(draft.word_at(row)) for draft in valued):
            break
        elif words and lines[row] > lines[row - 1] + 1 and lines[row - 1] - lines[0] < _LINES_A_ROW * row:
            footer[row:] = True
        elif not has_value and not is_marked and len(words) == 1 and " " in words[0]:
            footer[row] = footer[row + 1 :].all()
    return footer


def _totals(drafts: Sequence[Draft], inside: Flags) -> Flags:
    rows = np.flatnonzero(inside)
    totals = np.zeros_like(inside)
    summaries = np.zeros_like(inside)
    for draft in drafts:
        if draft.kind != "text":
            totals |= draft.rows_with(lambda word: _TOTAL.fullmatch(word) or _SUMMARY.fullmatch(word))
            continue
        if len(draft.words) <= _MOST_GROUPS:
            totals |= draft.rows_with(_SUBTOTAL.fullmatch)
        for row in {*rows[:1], *rows[-_EDGE:]}:
            for pattern, found in ((_TOTAL, totals), (_SUMMARY, summaries)):
                if pattern.fullmatch(draft.word_at(row)) and (draft.values == draft.values[row]).sum() == 1:
                    found[row] = True
    proven = _summary_rows(drafts, np.flatnonzero(inside & ~totals))
    totals[proven] = True
    for row in np.flatnonzero(summaries[: min(proven, default=0)]).tolist():  # Max is a pupil there
        summaries[row] = not any(draft.word_at(row).lower() in ("max", "min") for draft in drafts)
    numeric = [draft.values for draft in drafts if draft.kind == "number"]
    body = np.flatnonzero(inside & ~totals & ~summaries)
    if not len(body):
        return np.zeros_like(inside)
    # “Average” may be a rating, so the numbers or another summary must agree with such a label.
    below = np.flatnonzero(totals | summaries) > body[-1]
    for row in np.flatnonzero(summaries).tolist():
        agrees = any(_equals(values, row, body, mean) for values in numeric for mean in (True, False))
        totals[row] |= agrees or (row > body[-1] and below.sum() > 1)
    body = np.flatnonzero(inside & ~totals)
    for row, others in ((body[-1], body[:-1]), (body[0], body[1:])):
        if len(others) > 2 and _is_unlabelled_total(drafts, numeric, row, others):
            totals[row] = True
            break
    return totals & inside


def _is_unlabelled_total(drafts: Sequence[Draft], numeric: Sequence[Floats], row: int, others: Ints) -> bool:
    """In 1, 2, 3, 6 the last is a sum by chance, so a short table needs more than that."""
    filled = [values for values in numeric if not np.isnan(values[row])]
    if not filled or not all(_equals(values, row, others, mean=False) for values in filled):
        return False
    if any(np.isnan(draft.values[row]) and not np.isnan(draft.values[others]).any() for draft in drafts):
        return len(filled) > 1 or len(others) > _ROWS_FOR_A_SUM or filled[0][row] > _LARGE_SUM
    with np.errstate(all="ignore"):
        shares = [values[others] / values[row] for values in filled]
        is_one_coincidence = all(np.allclose(share, shares[0]) for share in shares)
    return len(others) >= _ROWS_FOR_A_SUM and not is_one_coincidence


def _equals(values: Floats, row: int, others: Ints, mean: bool) -> bool:
    """Tell whether a row holds the sum, or the rounded mean, of the others."""
    known = without_missing(values[others])
    if np.count_nonzero(known) < 2 or not values[row]:
        return False
    with np.errstate(all="ignore"):
        expected = known.mean() if mean else known.sum()
        tolerance = _MEAN_ROUNDING if mean else _SUM_ROUNDING
        return bool(abs(values[row] - expected) <= tolerance * abs(values[row]))


_OF_WHAT = r"\W*(?:(?:score|mark|grade|value)s?\W*)?$"  # Max Weber and 최소영 are pupils
_NAMES = {
    "mean": r"average|\b(?:avg|mean)\b|평 ?균|平均",
    "spread": r"\b(?:st\.? ?dev|std|s\.?d|var|variance|deviation)\b|편차|분산",
    "sum": r"\b(?:total|sum)\b|합계|총점",
    "count": r"\bcount\b|number of|^n$|인원|개수",
    "median": r"median|중[앙간위]값|중위수",
    "max": rf"maximum|highest|largest|^(?:max|best|worst|top){_OF_WHAT}|최[고대](?:[값점치]|\b)",
    "min": rf"minimum|lowest|smallest|^(?:min|best|worst){_OF_WHAT}|최[저소](?:[값점치]|\b)",
}
_LAST_ROWS = 12  # enough for every statistic, and a remark or two
_MOST_ROWS_UNNAMED = 10_000  # a longer table is searched only if a label names a statistic
_BY_CHANCE = 1e-5  # a real row is left out for its numbers alone about this rarely


def _summary_rows(drafts: Sequence[Draft], rows: Ints) -> list[int]:
    """Find the last rows that hold a statistic of the rest, where a label or digits rule out chance."""
    columns = [draft.values for draft in drafts if draft.kind == "number"]
    labels = {row: _label(drafts, row) for row in rows[2:][-_LAST_ROWS:].tolist()}
    if len(rows) > _MOST_ROWS_UNNAMED and not any(_names(label, *_NAMES) for label in labels.values()):
        return []
    last = list(labels)
    found: list[int] = []
    # From the end, so that a pupil who happens to be average is not taken with the average below.
    for start in reversed(range(len(last))):
        above = rows[rows < last[start]]
        block = []
        is_sure = False
        for row in last[start:]:
            if row in found:
                continue
            label = labels[row]
            filled = [values for values in columns if not np.isnan(values[row])]
            agreeing = set() if label is None else _agreeing(filled, row, above)
            if not agreeing:
                break
            block.append(row)
            is_sure |= _names(label, *agreeing) or _chance(filled, row, above, agreeing) < _BY_CHANCE
        if is_sure:
            found += block
    return found


def _label(drafts: Sequence[Draft], row: int) -> str | None:
    """Return the words that only this row has, "" if it lacks a cell, or None if nothing sets it apart."""
    words = [
        word
        for draft in drafts
        if (word := draft.word_at(row)) and np.count_nonzero(draft.values == draft.values[row]) < 2
    ]
    return " ".join(words) if words or any(np.isnan(draft.values[row]) for draft in drafts) else None


def _names(label: str | None, *statistics: str) -> bool:
    return any(re.search(_NAMES[statistic], label or "", re.I) for statistic in statistics)


def _last_digit(value: float) -> float:
    """Return the value of the last digit: 0.01 for 65.67, and 1 for 70."""
    return 10.0 ** min(int(Decimal(f"{value:.10g}").as_tuple().exponent), 0)


def _agreeing(columns: Sequence[Floats], row: int, above: Ints) -> set[str]:
    """Return the statistics that the row holds in all these columns, to the digits that it shows."""
    agreeing = set(_NAMES) if columns else set()
    for values in columns:
        known = np.sort(without_missing(values[above]))
        count = len(known)
        if count < 2:
            return set()
        with np.errstate(all="ignore"):
            variances = known.var() * np.array([1, count / (count - 1)])
            rounded = {
                "mean": [known.mean()],
                "spread": [*variances, *np.sqrt(variances)],
                "sum": [known.sum()],
                "median": [(known[count // 2] + known[(count - 1) // 2]) / 2],
            }
            margin = 0.5001 * _last_digit(values[row])
            near = {name for name in rounded if any(abs(values[row] - x) <= margin for x in rounded[name])}
        exact = {"count": count, "min": known[0], "max": known[-1]}
        agreeing &= near | {name for name in exact if exact[name] == values[row]}
        if not agreeing:
            break
    return agreeing


def _chance(columns: Sequence[Floats], row: int, above: Ints, agreeing: set[str]) -> float:
    """Estimate how often a real row would agree as well. Ties with an extreme or the median are common."""
    chance = 1.0
    for values in columns if agreeing & {"mean", "spread"} else ():
        known = without_missing(values[above])
        digit = _last_digit(values[row])
        has_more_digits = digit < min(map(_last_digit, known[:200]))
        # Among evenly spaced values, the middle one is exactly the mean.
        if has_more_digits or not np.isclose(values[row], known.mean(), rtol=1e-9):
            chance *= digit / max(np.ptp(known), digit) * (0.01 if has_more_digits else 1)
    return chance
