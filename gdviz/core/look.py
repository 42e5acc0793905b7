"""How an experiment was being looked at: what is saved with it beside its numbers."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from gdviz.core.display import Display


@dataclass(frozen=True)
class Range:
    """Of one axis, which is known by its name and scale. On a logarithmic one, the ends are logarithms."""

    name: str
    scale: str
    low: float
    high: float


@dataclass(frozen=True)
class Zoom:
    """Where the user has panned and zoomed a view to."""

    x: Range
    y: Range
    language: str  # of the names


@dataclass(frozen=True)
class Look:
    display: Display = field(default_factory=Display)
    zooms: Mapping[str, Zoom] = field(default_factory=dict)  # by the view's name
    enlarged: str = ""
