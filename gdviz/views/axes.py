"""Axes: their ranges and scales, when a range may change, and the zoom that is kept for them."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from gdviz.core.arrays import Floats
from gdviz.core.data.frame import Field
from gdviz.core.display import Range, Zoom
from gdviz.core.i18n import _, language

Scale = Literal["linear", "log", "steps"]  # "steps" is logarithmic, but has room for step 0
_FAR = 1e300


@dataclass(frozen=True)
class Axis:
    """One axis of a plot. `low` and `high` are positions: values that have been through `place`."""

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
            low -= 0 if scale == "steps" else half
            high += half
        pad = margin * (high - low)
        return cls(name, low - pad, high + pad, scale, margin=margin / (1 + 2 * margin))

    @property
    def title(self) -> str:
        return self.name if self.scale == "linear" else _("{name} (log scale)").format(name=self.name)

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
        if self.scale == "linear":
            return positions
        return 10 ** positions.clip(-300, 300) - (1 if self.scale == "steps" else 0)

    def across(self, count: int) -> Floats:
        return self.value(self.low + np.arange(count) * (self.span / (count - 1)))

    def between(self, low: float, high: float) -> "Axis":
        return replace(self, low=low, high=high)


@dataclass(frozen=True)
class Axes:
    x: Axis
    y: Axis
    equal: bool = False  # one unit is as long across as it is up
    shrinks: bool = True  # False where the user is placing points
    widened: bool = False  # upwards, for a run's hops; even axes that never shrink give that back
    drawn: bool = True  # False for a view that draws its own
    key: tuple[str, ...] = ()  # names that get room above the plot
    headed: bool = False  # a line above the plot is kept free for a caption

    def is_like(self, other: "Axes") -> bool:
        """Tell whether the other axes show the same quantities."""
        if self.shrinks and self.equal != other.equal:  # points that are being placed must not change it
            return False
        return (self.headed, bool(self.key)) == (other.headed, bool(other.key)) and all(
            (one.name, one.scale, one.field) == (two.name, two.scale, two.field)
            for one, two in ((self.x, other.x), (self.y, other.y))
        )

    def settled(self, wanted: "Axes") -> "Axes":
        """Return the wanted axes, but with each range as it is for as long as that still serves."""

        def settle(old: Axis, new: Axis, shrinks: bool) -> Axis:
            inset = (0.6 * new.margin + 1e-9) * new.span
            holds = old.low <= new.low + inset and new.high - inset <= old.high
            if not shrinks:
                return old if holds else new.between(min(old.low, new.low), max(old.high, new.high))
            return old if holds and new.span > (0.6 if new.margin else 0.999) * old.span else new

        x = settle(self.x, wanted.x, wanted.shrinks)
        y = settle(self.y, wanted.y, wanted.shrinks or self.widened)
        return replace(wanted, x=x, y=y, equal=self.equal)


BLANK = Axes(Axis("", 0, 1), Axis("", 0, 1), drawn=False)


def zoom_of(axes: Axes) -> Zoom:
    x, y = (Range(axis.name, axis.scale, float(axis.low), float(axis.high)) for axis in (axes.x, axes.y))
    return Zoom(x, y, language())


def zoomed(axes: Axes, zoom: Zoom | None) -> Axes | None:
    """Apply a zoom, or return None if it was made on other quantities, as far as their names can tell."""
    if zoom is None or not axes.drawn:
        return None
    for axis, kept in ((axes.x, zoom.x), (axes.y, zoom.y)):
        if axis.scale != kept.scale or (axis.name != kept.name and zoom.language == language()):
            return None
    return replace(axes, x=axes.x.between(zoom.x.low, zoom.x.high), y=axes.y.between(zoom.y.low, zoom.y.high))
