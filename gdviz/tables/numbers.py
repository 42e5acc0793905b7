"""Numbers as tables spell them: either decimal mark, thousands, signs and units."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gdviz.core.arrays import Floats

_CURRENCY = r"(?:[A-Z]{1,2})?[$€£¥₩₹₽₺₫฿\\]|USD|EUR|GBP|KRW|JPY|CHF"  # cp949 saves ₩ as a backslash
_NUMBER = re.compile(
    rf"(?P<sign>[-+]?) ?(?P<currency>{_CURRENCY})? ?(?P<inner_sign>[-+]?)"
    r"(?P<digits>[.,]?[0-9]+(?:[.,' ][0-9]+)*\.?)(?:[eE](?P<power>[-+]?[0-9]+)|D(?P<fortran>[-+][0-9]+))?"
    r" ?(?P<unit>[%‰$€£¥₩₹₽₺₫฿]|°[CF]?|[^\W\d_]{1,8}(?:/[^\W\d_]{1,4})?|[kcm]?m[23])?"
    r"(?: ?[pe]\))?"  # Korean statistics mark provisional and estimated figures
)
_SPELLINGS = {
    ".": re.compile(r"(?:[0-9]*|[1-9][0-9]{0,2}([,' ])(?:[0-9]{3}\1|[0-9]{2},)*[0-9]{3})(?:\.[0-9]*)?"),
    ",": re.compile(r"(?:[0-9]*|[1-9][0-9]{0,2}([.' ])(?:[0-9]{3}\1)*[0-9]{3})(?:,[0-9]+)?"),
}
_TO_PLAIN = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}
_LOOKALIKES = str.maketrans("−–’", "--'")
_MULTIPLIER = re.compile(r"[kKMB]$|[천만억조]|백만")
_MONEY = re.compile(rf"{_CURRENCY}|원")
EITHER_MARK = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")  # 1.234 and 1,234


class Number(NamedTuple):
    point: float | None  # the value if the decimal mark is a point
    comma: float | None
    unit: str
    digits: str

    @property
    def is_ambiguous(self) -> bool:
        return self.point is not None and self.comma is not None and self.point != self.comma


def parse_number(cell: str) -> Number | None:
    if not cell.isascii():
        if unicodedata.category(cell[-1]) == "No" and cell[-2:-1] != "m":  # 10² is not 102
            return None
        cell = unicodedata.normalize("NFKC", cell).translate(_LOOKALIKES)
    if cell.startswith("(") and cell.endswith(")"):  # an accountant's minus
        cell = "-" + cell[1:-1]
    match = _NUMBER.fullmatch(cell) if len(cell) < 400 else None
    if not match or (match["sign"] and match["inner_sign"]):
        return None
    digits, power = match["digits"], match["power"] or match["fortran"] or "0"
    sign = match["sign"] or match["inner_sign"]
    point, comma = (
        float(f"{sign}{digits.translate(_TO_PLAIN[mark])}e{power}") if spelling.fullmatch(digits) else None
        for mark, spelling in _SPELLINGS.items()
    )
    if point is None and comma is None:
        return None
    return Number(point, comma, match["unit"] or match["currency"] or "", digits)


def plain_value(cell: str) -> float:
    """The value of a cell that is a number by itself, whatever its column holds; else NaN."""
    number = parse_number(cell)
    if number is None or number.unit or number.point is None or not math.isfinite(number.point):
        return math.nan
    return number.point


def is_sign(unit: str) -> bool:
    """Whether a unit cannot be mistaken for the end of a name, as in 2019년 or 1st."""
    return unit in ("", "%") or bool(_MONEY.fullmatch(unit))


def usual_unit(numbers: Sequence[Number]) -> str:
    """The unit that most of a column's numbers carry, or the one currency that some do."""
    for unit, count in Counter(number.unit for number in numbers if number.unit).most_common(1):
        if 2 * count >= len(numbers) or _MONEY.fullmatch(unit):
            return unit
    return ""


def proven_mark(numbers: Sequence[Number]) -> str | None:
    """The decimal mark that a column's own cells prove, as 1,5 and 1,234.5 do and 1,234 does not."""
    points = sum(number.comma is None for number in numbers)
    commas = sum(number.point is None for number in numbers)
    if points >= max(commas, 1):
        return "."
    open_commas = sum(number.is_ambiguous and "," in number.digits for number in numbers)
    # One slip such as 12,34 must not turn a long column of thousands into fractions.
    return "," if 50 * commas > open_commas else None


@dataclass(frozen=True)
class NumberStyle:
    decimal: str = "."
    unit: str = ""
    commas_group: bool = False  # then 12,34 is a slip and not a fraction

    def accepts(self, number: Number) -> bool:
        if number.unit:
            return number.unit == self.unit
        return not _MULTIPLIER.match(self.unit)  # 500 among 5k and 7k is on another scale

    def value(self, cell: str) -> float:
        number = parse_number(cell)
        if number is None or not self.accepts(number):
            return math.nan
        if number.comma is not None and (
            self.decimal == "," or not (number.point is not None or self.commas_group)
        ):
            return number.comma
        return math.nan if number.point is None else number.point

    def values(self, cells: str) -> Floats:
        """The values of cells given one a line."""
        if "_" in cells or not self.accepts(Number(0, 0, "", "")) or (self.decimal == "," and "." in cells):
            return np.array([self.value(cell.strip()) for cell in cells.split("\n")])
        plain = (cells.replace(",", ".") if self.decimal == "," else cells).split("\n")
        try:
            return np.array(plain, float)
        except ValueError:
            return np.array([self._quick_value(*pair) for pair in zip(plain, cells.split("\n"), strict=True)])

    def _quick_value(self, plain: str, cell: str) -> float:
        try:
            return float(plain or "nan")
        except ValueError:
            return self.value(cell.strip())
