"""Axes: their ranges, scales and ticks, and when a range may change."""

import math
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from gdviz.core.arrays import Floats
from gdviz.core.frame import EPOCH, Field
from gdviz.core.text import short

Scale = Literal["linear", "log", "steps"]  # "steps" is logarithmic, but has room for step 0
_FAR = 1e300


@dataclass(frozen=True)
class Axis:
    """`low` and `high` are positions: values that have been through `place`."""

    name: str
    low: float
    high: float
    scale: Scale = "linear"
    field: Field | None = None  # for dates, times and text
    margin: float = 0.0  # the share at each end that holds nothing important
    whole: bool = False  # ticks are whole numbers
    is_share: bool = False  # ticks stay between 0 and 1

    @classmethod
    def over(cls, name: str, low: float, high: float, margin: float = 0.0, scale: Scale = "linear") -> "Axis":
        low, high = cls(name, 0, 1, scale).place(np.clip([low, high], -_FAR, _FAR)).tolist()
        if not high - low > 1e-11 * max(abs(low), abs(high), 1e-200):
            half = 1.0 if scale != "linear" else abs(low) / 2 or 1.0
            low, high = low - half * (scale != "steps"), high + half
        pad = margin * (high - low)
        return cls(name, low - pad, high + pad, scale, margin=margin / (1 + 2 * margin))

    @property
    def span(self) -> float:
        return self.high - self.low

    def place(self, values: ArrayLike) -> Floats:
        values = np.asarray(values, float)
        if self.scale == "linear":
            return values
        return np.log10(np.maximum(values, 1e-300) if self.scale == "log" else 1 + np.maximum(values, 0))

    def value(self, positions: ArrayLike) -> Floats:
        positions = np.asarray(positions, float)
        return (
            positions if self.scale == "linear" else 10 ** positions.clip(-300, 300) - (self.scale == "steps")
        )

    def across(self, count: int) -> Floats:
        return self.value(self.low + np.arange(count) * (self.span / (count - 1)))

    def between(self, low: float, high: float) -> "Axis":
        return replace(self, low=low, high=high)

    def ticks(self, most: int) -> list[tuple[float, str]]:
        """Values and their labels."""
        low, high = self.value([self.low, self.high]).tolist()
        if self.scale == "log" and 0.8 < self.span <= min(2.4, most / 3):
            values = [
                factor * 10.0**power
                for power in range(math.floor(self.low), math.ceil(self.high))
                for factor in (1, 2, 5)
            ]
            return [(value, _label(value, value)) for value in values if low <= value <= high]
        if self.scale != "linear" and self.span > 1.3:
            first, last = math.ceil(self.low - 1e-9), math.floor(self.high + 1e-9)
            skip = max(1, math.ceil((last - first + 1) / most))
            values = [
                10.0**power for power in range(max(first, -300), min(last, 300) + 1) if power % skip == 0
            ]
            values = [0.0] * (self.scale == "steps") + values
            return [(v, _label(v, v or 1)) for v in values if low - 1e-9 * abs(low) <= v <= high * (1 + 1e-9)]
        if self.is_share and low < 1 and high > 0:
            low, high = max(low, 0), min(high, 1)
        kind = self.field.kind if self.field else "number"
        if self.field and kind == "text":
            return [(place, level) for place, level in enumerate(self.field.levels) if low <= place <= high]
        if kind == "date" and -719_000 < low < high < 2_932_000:
            return _date_ticks(low, high, most)
        stride = _round_stride((high - low) / most)
        stride = max(stride, 1) if self.whole else stride
        values = [
            stride * count
            for count in range(math.ceil(low / stride - 1e-9), math.floor(high / stride + 1e-9) + 1)
        ]
        if self.field and kind == "time":
            return [(value, self.field.show(value)) for value in values]
        return [(value, _label(value, stride, max(abs(low), abs(high)))) for value in values]


def _round_stride(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(max(least, 1e-300)))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least * (1 - 1e-9))


def _label(value: float, stride: float, largest: float = 0.0) -> str:
    largest = largest or abs(value)
    if not value:
        return "0"
    if largest < 1e7 and stride > 0.99e-4:
        text = f"{value:,.{max(0, -math.floor(math.log10(stride) + 1e-9))}f}"
        text = text.replace(",", "") if largest < 10_000 else text  # years
    else:
        digits = max(0, math.floor(math.log10(abs(value)) + 1e-9) - math.floor(math.log10(stride) + 1e-9))
        mantissa, _e, exponent = f"{value:.{digits}e}".partition("e")
        text = f"{short(float(mantissa), digits + 1)}e{int(exponent)}"
    return text.replace("-", "−")


def _date_ticks(low: float, high: float, most: int) -> list[tuple[float, str]]:
    days = (high - low) / max(most - 1, 1)
    if days > 14:
        months = next((m for m in (1, 2, 3, 6, 12) if 30.4 * m >= days), 0) or 12 * int(
            _round_stride(days / 365)
        )
        first, last = ((d.year * 12 + d.month - 1) for d in (EPOCH + timedelta(low), EPOCH + timedelta(high)))
        counts = [count for count in range(first - first % months, last + 1, months) if count >= 12]
        moments = [EPOCH.replace(year=count // 12, month=count % 12 + 1) for count in counts]
        end = 4 if months >= 12 else 7
        return [(v, m.isoformat()[:end]) for m in moments if low <= (v := (m - EPOCH).days) <= high]
    stride = next(
        part for part in (1 / 1440, 1 / 288, 1 / 96, 1 / 24, 1 / 8, 1 / 4, 1 / 2, 1, 2, 7, 14) if part >= days
    )
    values = [stride * count for count in range(math.ceil(low / stride), math.floor(high / stride) + 1)]
    texts = [(EPOCH + timedelta(seconds=round(value * 86_400))).isoformat() for value in values]
    return [
        (v, t[:10] if stride >= 1 else t[5:10] if t[11:16] == "00:00" else t[11:16])
        for v, t in zip(values, texts, strict=True)
    ]


@dataclass(frozen=True)
class Axes:
    x: Axis
    y: Axis
    equal: bool = False  # one unit is as long across as it is up
    shrinks: bool = True  # False where the user is placing points
    drawn: bool = True  # False for a view that draws its own

    def is_like(self, other: "Axes") -> bool:
        """They show the same quantities."""
        return self.equal == other.equal and all(
            (one.name, one.scale, one.field) == (two.name, two.scale, two.field)
            for one, two in ((self.x, other.x), (self.y, other.y))
        )

    def settled(self, wanted: "Axes") -> "Axes":
        """The wanted axes, but with each range as it is for as long as that still serves."""

        def serves(old: Axis, new: Axis) -> bool:
            inset = 0.6 * new.margin * new.span - 1e-9 * new.span
            holds = (
                old.low <= new.low + inset + 2e-9 * new.span
                and new.high - inset - 2e-9 * new.span <= old.high
            )
            return holds and (not wanted.shrinks or new.span > (0.6 if new.margin else 0.999) * old.span)

        x, y = (
            old
            if serves(old, new)
            else new
            if wanted.shrinks
            else new.between(min(old.low, new.low), max(old.high, new.high))
            for old, new in ((self.x, wanted.x), (self.y, wanted.y))
        )
        return replace(wanted, x=x, y=y)
