"""Dates, as days since 1970-01-01, and times of day, as hours."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gdviz.core.arrays import Floats
from gdviz.core.data.frame import EPOCH

_MONTH_NAMES = "january february march april may june july august september october november december"
MONTHS = {name[:end]: n for n, name in enumerate(_MONTH_NAMES.split(), 1) for end in (3, 4, None)}
_TIME = (
    r"(?:(?P<before>오전|오후) ?)?(?P<hour>\d{1,6}):(?P<minute>[0-5]\d)(?::(?P<second>[0-6]\d(?:[.,]\d+)?))?"
    r" ?(?P<after>[ap]m)?"
)
_CLOCK = re.compile(rf"(?:(?P<minus>[-−])|\+)?{_TIME}", re.I | re.A)
_CLOCK_AT_END = re.compile(
    rf"(?:t|,? +){_TIME} ?(?:z|utc|gmt|kst)?(?:(?P<zone>[-+]\d\d):?(?P<zone_minutes>\d\d)?)?$", re.I | re.A
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +| ?\([^\d()]{1,3}\)$| .요일$")
_DAY = r"(?P<d>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<y>\d{4}|\d\d)"
_NAME = r"(?P<name>[a-z]{3,9})\.?"
_ORDERLESS = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d?)\.?", re.A)
_ORDERED = [
    re.compile(pattern, re.A)
    for pattern in (
        r"(?P<y>\d{4})([-/.]) ?(?P<m>\d\d?)\2 ?(?P<d>\d\d?)\.?",
        r"(?P<y>[12]\d{3})(?:[-/m]|\. )(?P<m>\d\d?)\.?",
        r"(?P<m>\d\d?)[-/](?P<y>[12]\d{3})",
        rf"{_YEAR}[년年] ?(?P<m>\d\d?)[월月](?: ?(?P<d>\d\d?)[일日])?",
        rf"{_DAY}\.?[-/ ]?{_NAME},?[-/ ]?{_YEAR}",
        rf"{_NAME}[-/ ]{_DAY},?[-/ ]{_YEAR}",
        rf"{_NAME},?[-/ ](?P<y>\d{{4}})",
        rf"{_NAME}-(?P<y>\d\d)",  # as Excel shows a month
        rf"(?P<y>\d{{4}})[-/ ]{_NAME}(?:[-/ ]{_DAY})?",
        r"(?P<y>\d{4})[- ]?q(?P<quarter>[1-4])",
        r"q(?P<quarter>[1-4])[- ](?P<y>\d{4})",
    )
]
_ISO_LINES = re.compile(r"(?:(?:[1-9]\d{3}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?)?\n)*+", re.A)
_COMPACT = re.compile(r"^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)")
_TWO_YEARS = re.compile(r"((?:1[89]|20)\d\d) ?[-/–~] ?(\d\d|\d{4})", re.A)
_ORDERS = ("mdy", "dmy", "ymd")
_SHORTEST_DATE = len("1/2/3")
_LONGEST_DATE = 60  # letters, with a weekday, a time and a zone
_EVEN_GAPS = 5  # times the shortest gap between dates, so that a long weekend is still even


class Moment(NamedTuple):
    days: dict[str, float]  # for each order of its parts that gives a real date
    hours: float
    zone: float | None  # hours ahead of UTC


def parse_time(cell: str) -> float:
    match = _CLOCK.fullmatch(cell)
    if match is None:
        return math.nan
    return -_hours(match) if match["minus"] else _hours(match)


def may_be_years(values: Floats) -> bool:
    """Tell whether all values lie where the years of a table do, from 1800 to 2100."""
    return bool(((values >= 1800) & (values <= 2100)).all())


def first_year(cell: str) -> str:
    """Return 2005 for a school year or season such as 2005-06 or 2005/2006, and otherwise nothing."""
    match = _TWO_YEARS.fullmatch(cell)
    return match[1] if match and str(int(match[1]) + 1).endswith(match[2]) else ""


def is_short_time(cell: str) -> bool:
    """Tell whether it is like 14:40, which may be hours and minutes or minutes and seconds."""
    return cell.count(":") == 1 and cell.lstrip("-−+").replace(":", "").isdigit()


def _hours(match: re.Match[str]) -> float:
    hour = int(match["hour"])
    half = (match["before"] or match["after"] or "").lower()
    if half:
        hour = hour % 12 + (12 if half in ("pm", "오후") else 0)
    return hour + int(match["minute"]) / 60 + float((match["second"] or "0").replace(",", ".")) / 3600


def parse_date(cell: str) -> Moment | None:
    if not _SHORTEST_DATE <= len(cell) <= _LONGEST_DATE:
        return None
    hours = 0.0
    zone = None
    if cell[8:9] == "T":  # 20240131T093000
        cell = _COMPACT.sub(r"\1-\2-\3T\4:\5:\6", cell)
    if ":" in cell and (clock := _CLOCK_AT_END.search(cell)):
        cell = cell[: clock.start()]
        hours = _hours(clock)
        if clock["zone"]:
            zone = int(clock["zone"]) + int(clock["zone"][0] + (clock["zone_minutes"] or "0")) / 60
    days = _days_by_order(cell)
    return Moment(days, hours, zone) if days else None


@lru_cache(maxsize=8_192)
def _days_by_order(text: str) -> dict[str, float]:
    text = _WEEKDAY.sub("", text.lower())
    if match := _ORDERLESS.fullmatch(text):
        a, _mark, b, c = match.groups()
        readings = {"mdy": _days(c, int(a), b), "dmy": _days(c, int(b), a), "ymd": _days(a, int(b), c)}
        return {order: days for order, days in readings.items() if days is not None}
    for pattern in _ORDERED:
        if match := pattern.fullmatch(text):
            parts = match.groupdict()
            month = 3 * int(parts["quarter"]) - 2 if "quarter" in parts else int(parts.get("m", 0))
            days = _days(parts["y"], month or MONTHS.get(parts.get("name", ""), 0), parts.get("d") or "1")
            return {} if days is None else dict.fromkeys(_ORDERS, days)
    return {}


def full_year(year: str) -> int:
    """Return a year, taking two digits for one from 1950 to 2049."""
    century = 0 if len(year) == 4 else 2000 if int(year) < 50 else 1900
    return century + int(year)


def _days(year: str, month: int, day: str) -> float | None:
    if len(year) == 1:
        return None
    try:
        return float((date(full_year(year), month, int(day)) - EPOCH.date()).days)
    except ValueError:
        return None


def likely_orders(cells: Mapping[str, Moment], day_first: bool) -> list[str]:
    """Return the orders that fit a column and differ, likeliest first, or none if order has no bearing."""
    moments = cells.values()
    if all(len(moment.days) == len(_ORDERS) and len(set(moment.days.values())) == 1 for moment in moments):
        return []
    readings = {order: [m.days[order] for m in moments if order in m.days] for order in _ORDERS}
    first = next(iter(cells))
    if first.count(".") >= 2 and "/" not in first and len(readings["dmy"]) >= len(readings["mdy"]):
        del readings["mdy"]  # nobody writes month.day.year
    most = max(map(len, readings.values()))

    def unlikeliness(order: str) -> tuple[bool, float, bool, bool]:
        gaps = np.diff(np.unique(readings[order]))
        uneven = len(gaps) > 0 and gaps.max() > _EVEN_GAPS * gaps.min()
        return uneven, gaps.sum() // 365, order == "ymd", (order == "dmy") != day_first

    orders = sorted((order for order in readings if len(readings[order]) == most), key=unlikeliness)
    return [orders[0], *(order for order in orders[1:] if readings[order] != readings[orders[0]])]


def days_of(moments: ArrayLike) -> Floats:
    # Months and years have no fixed length, so they go through a unit that has.
    return np.asarray((np.asarray(moments, "datetime64[us]") - np.datetime64(EPOCH)) / np.timedelta64(1, "D"))


def from_digits(numbers: Floats) -> Floats | None:
    """Return the days for a column of numbers like 20240131, if all of them are dates."""
    distinct, inverse = np.unique(numbers, return_inverse=True)
    known = distinct[~np.isnan(distinct)]
    if not len(known) or known[0] < 18000101 or known[-1] > 22001231 or (known % 1).any():
        return None
    days = [_days(str(n // 10_000), n // 100 % 100, str(n % 100)) for n in known.astype(int).tolist()]
    return None if None in days else np.array([*days, np.nan], float)[inverse]


def read_dates(order: str, zone: float | None, cells: str) -> Floats:
    """Return the days of cells given one a line. Dates of other time zones are moved to `zone`."""
    if _ISO_LINES.fullmatch(cells + "\n"):
        with suppress(ValueError):
            return days_of(cells.split("\n"))

    def value(cell: str) -> float:
        moment = parse_date(cell)
        if moment is None or order not in moment.days:
            return math.nan
        shift = 0.0 if zone is None or moment.zone is None else zone - moment.zone
        return moment.days[order] + (moment.hours + shift) / 24

    return np.array([value(cell.strip()) for cell in cells.split("\n")])
