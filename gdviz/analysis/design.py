"""A dataset as one model sees it: powers added, test rows apart, and reduced to a small triangle."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from gdviz.analysis.powers import Powers
from gdviz.core import limits
from gdviz.core.arrays import Floats, Ints
from gdviz.core.batches import held_out
from gdviz.core.dataset import Dataset
from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.core.models import MODELS
from gdviz.core.scaling import Scaling
from gdviz.core.spec import RunSpec
from gdviz.core.text import subscript, superscript

EPS = float(np.finfo(float).eps)
RESOLVED = 1e-13  # columns that differ by less than this share are the same but for rounding
_BLOCK_VALUES = 32_768  # a block of the QR stays in the processor's cache


@dataclass(frozen=True, eq=False)
class Rows:
    x: Floats
    y: Floats
    index: Ints  # into the dataset


@dataclass(frozen=True, eq=False)
class Whitening:
    scaling: Scaling
    seen: Floats  # columns: the directions of the parameters that change the cost...
    unseen: Floats  # ...and those that do not


class Design:
    def __init__(self, data: Dataset, powers: Powers, classifies: bool, split: tuple) -> None:
        if not data.rows:
            raise InputError(_("There is no complete row to fit. Add points, or choose other columns."))
        self.data = data
        self.powers = powers
        self.bias = powers.bias
        self.terms = powers.terms
        self._split = split
        limits.FEATURES.check(len(self.terms))
        self.size = len(self.terms) + self.bias
        degree = self.terms[-1][1]
        self.classes = classes_of(data) if classifies else None
        x = self.expand(data.x)
        if degree > 1 and not np.abs(x).max() <= limits.MAGNITUDE:
            message = _(
                "Powers up to {degree} of these values pass 1e100. Use a lower degree or larger units."
            )
            raise InputError(message.format(degree=degree))
        y = data.y if self.classes is None else 1.0 * (data.y == self.classes[1])
        self.is_test = held_out(data.rows, *split)
        self.train, self.test = Rows(x, y, np.arange(data.rows)), None
        if self.is_test.any():
            self.train, self.test = (
                Rows(np.asfortranarray(x[index]), y[index], index)
                for index in (np.flatnonzero(~self.is_test), np.flatnonzero(self.is_test))
            )
        low, high = self.train.x.min(0), self.train.x.max(0)
        self.largest = np.append(
            np.maximum(high, -low), [1.0] * self.bias
        )  # of what each parameter multiplies
        self.constant = high - low <= 4 * EPS * np.maximum(high, -low)
        self.mean = np.where(self.constant, low, self.train.x.mean(0))
        self.triangle = self._reduce(self.train)
        self.triangle[:, np.flatnonzero(self.constant)] = 0
        self.deviation = np.linalg.norm(self.triangle[:, :-2], axis=0) / np.sqrt(self.rows)

    @property
    def rows(self) -> int:
        return len(self.train.y)

    def expand(self, x: Floats) -> Floats:
        return self.powers.expand(x)

    @cached_property
    def centred(self) -> "Design":
        """The same curves, from powers about the middle of the data."""
        powers = self.powers.centred_on(self.train.x)
        if not powers.origin.any():
            return self
        return Design(self.data, powers, self.classes is not None, self._split)

    @cached_property
    def names(self) -> list[str]:
        """What each weight multiplies."""
        features = self.data.features
        return [features[f].name + (superscript(power) if power > 1 else "") for f, power in self.terms]

    @cached_property
    def symbols(self) -> list[str]:
        count = len(self.terms)
        weights = ["W"] if count == 1 else [f"W{subscript(number + 1)}" for number in range(count)]
        return weights + ["b"] * self.bias

    @cached_property
    def test_triangle(self) -> Floats | None:
        return None if self.test is None else self._reduce(self.test)

    def _reduce(self, rows: Rows) -> Floats:
        """R of the QR of [x − mean, 1, y]. Under a squared cost, its few lines stand for all the rows."""
        width = len(self.terms) + 2
        height = max(_BLOCK_VALUES // width, 8 * width)
        triangle = np.zeros((width, width))
        for first in range(0, len(rows.y), height):
            x = rows.x[first : first + height]
            block = np.empty((width + len(x), width), order="F")
            block[:width] = triangle
            np.subtract(x, self.mean, out=block[width:, :-2])
            block[width:, -2], block[width:, -1] = 1, rows.y[first : first + height]
            triangle = np.asarray(np.linalg.qr(block, mode="r"))
        return triangle

    def reduced(self, scaling: Scaling, triangle: Floats) -> tuple[Floats, Floats]:
        """The stand-in rows and targets, in the given coordinates."""
        ones = triangle[:, -2:-1]
        x = (triangle[:, :-2] + ones * (self.mean - scaling.centre)) @ scaling.mix
        return np.hstack([x, ones]) if self.bias else x, triangle[:, -1]

    def scaling(self, kind: str) -> Scaling:
        if kind == "whiten":
            return self.whitening(None).scaling
        if kind == "none":
            identity = np.eye(len(self.terms))
            return Scaling(kind, np.zeros_like(self.mean), identity, identity, self.bias)
        spread = _or_one(np.where(self.constant, np.abs(self.mean), self.deviation))
        return Scaling(kind, self.mean * self.bias, np.diag(1 / spread), np.diag(spread), self.bias)

    def whitening(self, ridge: Floats | None) -> Whitening:
        """Coordinates in which the bowl is round. `ridge` adds the rows of a penalty to the data's."""
        centre = self.mean * self.bias
        x = (self.triangle[:, :-2] + self.triangle[:, -2:-1] * (self.mean - centre)) / np.sqrt(self.rows)
        if ridge is not None:
            x = np.vstack([x, ridge])
        spread = _or_one(np.linalg.norm(x, axis=0))
        _left, lengths, axes = np.linalg.svd(x / spread, full_matrices=False)
        # Centring a column far from zero magnifies its rounding, which must not pass for information.
        rounding = np.abs(axes) @ np.where(self.constant, 0, EPS * np.abs(self.mean) / spread)
        seen = lengths > rounding + RESOLVED
        lengths = np.where(seen, lengths, 1)
        mix = (axes.T / lengths) @ axes / spread[:, None]
        unmix = (axes.T * lengths) @ axes * spread
        directions = np.eye(self.size)
        directions[: len(axes), : len(axes)] = axes.T
        seen = np.append(seen, [True] * self.bias).astype(bool)
        plain = (self.powers.to_plain, self.powers.from_plain) if self.powers.origin.any() else None
        scaling = Scaling("whiten", centre, mix, unmix, self.bias, plain)
        return Whitening(scaling, directions[:, seen], directions[:, ~seen])


def _or_one(spread: Floats) -> Floats:
    return np.where(spread > 0, spread, 1.0)


def classes_of(data: Dataset) -> tuple[float, float]:
    """The target's values that stand for class 0 and class 1."""
    values = np.unique(data.y).tolist()
    if set(values) <= {0.0, 1.0}:
        return 0.0, 1.0
    if len(values) != 2:
        message = _(
            "The logistic model needs a target with two different values, and {name} has {count}. "
            "Choose a two-valued column, or the linear model."
        )
        raise InputError(message.format(name=data.target.name, count=f"{len(values):,}"))
    return values[0], values[1]


@lru_cache(maxsize=8)
def _design(data: Dataset, degree: int, bias: bool, classifies: bool, split: tuple) -> Design:
    return Design(data, Powers.of(data.features, degree, bias), classifies, split)


def design_for(data: Dataset, spec: RunSpec) -> Design:
    split = (spec.test_fraction, spec.split, spec.seed) if spec.test_fraction else (0.0, "last", 0)
    return _design(data, spec.degree, spec.bias, MODELS[spec.model].classifies, split)
