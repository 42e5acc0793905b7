"""The design matrix: the examples' features, powers and products, summed up in the R factor of a QR."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gdviz.core import limits
from gdviz.core.arrays import EPS, Flags, Floats
from gdviz.core.caching import shared
from gdviz.core.catalog.scaling import Scaling
from gdviz.core.errors import InputError
from gdviz.core.examples import Examples, Rows
from gdviz.core.i18n import _
from gdviz.objectives.models.powers import Powers, plain_factors, written

RESOLVED = 1e-13  # columns that differ by less than this share are the same but for rounding
_BLOCK_VALUES = 32_768  # a block of the QR stays in the processor's cache


@dataclass(frozen=True, eq=False)
class Whitening:
    scaling: Scaling
    seen: Floats  # columns: the directions of the parameters that change the cost...
    unseen: Floats  # ...and those that do not


class Design:
    """The terms of the training rows: `x` has the shape (rows, terms), and `size` counts the bias too."""

    def __init__(self, examples: Examples, powers: Powers) -> None:
        self.examples = examples
        self.powers = powers
        self.bias = powers.bias
        self.terms = powers.terms
        self.size = len(self.terms) + 1 if self.bias else len(self.terms)
        self.rows = len(examples.train.y)
        if powers.degree > 1 and not np.abs(powers.expand(examples.data.x)).max() <= limits.MAGNITUDE:
            message = _(
                "Powers up to {degree} of these values pass 1e100. Use a lower degree or larger units."
            )
            if powers.has_products:
                message = _("Products of these values pass 1e100. Turn off cross terms, or use larger units.")
            raise InputError(message.format(degree=powers.degree))
        self.x = powers.expand(examples.train.x)

    # Each of these takes a pass over the rows, which a run with a typed rate may never need.

    @cached_property
    def low(self) -> Floats:
        return np.asarray(self.x.min(0))

    @cached_property
    def high(self) -> Floats:
        return np.asarray(self.x.max(0))

    @cached_property
    def largest(self) -> Floats:
        """This is the largest size of what each parameter of one unit multiplies."""
        return np.append(np.maximum(self.high, -self.low), 1.0)[: self.size]

    @cached_property
    def constant(self) -> Flags:
        return self.high - self.low <= 4 * EPS * self.largest[: len(self.terms)]

    @cached_property
    def mean(self) -> Floats:
        return np.where(self.constant, self.low, self.x.mean(0))

    def _centre(self, wanted: Floats) -> Floats:
        """Without a bias, nothing could take up a shift of the terms."""
        return wanted if self.bias else np.zeros_like(wanted)

    @cached_property
    def r_factor(self) -> Floats:
        r_factor = self._r_factor(self.x, self.examples.train.y)
        r_factor[:, np.flatnonzero(self.constant)] = 0
        return r_factor

    @cached_property
    def deviation(self) -> Floats:
        if (
            len(self.terms) > limits.WIDE_FEATURES
        ):  # the QR takes seconds, and a network has no other use for it
            return np.where(self.constant, 0, [column.std() for column in self.x.T])
        return np.asarray(np.linalg.norm(self.r_factor[:, :-2], axis=0) / np.sqrt(self.rows))

    @cached_property
    def _centred(self) -> "Design | None":
        powers = self.powers.centred_on(self.examples.train.x)
        return Design(self.examples, powers) if powers.origin.any() else None

    @property
    def centred(self) -> "Design":
        """This design draws the same curves, from powers about the middle of the data."""
        return self._centred or self

    @cached_property
    def names(self) -> list[str]:
        """Each name says what a weight multiplies."""
        features = self.examples.data.features
        return [
            written(factors, [features[factor.feature].name for factor in factors], features)
            for factors in map(plain_factors, self.terms)
        ]

    def r_factor_of(self, rows: Rows) -> Floats:
        if rows is self.examples.train:
            return self.r_factor
        return self._r_factor(self.powers.expand(rows.x), rows.y)

    def _r_factor(self, x: Floats, y: Floats) -> Floats:
        """Return R of the QR of [x − mean, 1, y]. Under a squared cost, its few rows stand in for all."""
        width = len(self.terms) + 2
        height = max(_BLOCK_VALUES // width, 8 * width)
        r_factor = np.zeros((width, width))
        for first in range(0, len(y), height):
            rows = slice(first, first + height)
            block = np.empty((width + len(y[rows]), width), order="F")
            block[:width] = r_factor
            np.subtract(x[rows], self.mean, out=block[width:, :-2])
            block[width:, -2] = 1
            block[width:, -1] = y[rows]
            r_factor = np.asarray(np.linalg.qr(block, mode="r"))
        return r_factor

    def qr_rows(self, scaling: Scaling, r_factor: Floats) -> Floats:
        """Return an R factor's rows as inputs under this scaling. Their targets are its last column."""
        ones = r_factor[:, -2:-1]
        x = (r_factor[:, :-2] + ones * (self.mean - scaling.centre)) @ scaling.mix
        return np.hstack([x, ones]) if self.bias else x

    def scaling(self, kind: str) -> Scaling:
        if kind == "whiten":
            return self.whitening(None).scaling
        if kind == "none":
            same = np.eye(len(self.terms))
            return Scaling(kind, np.zeros(len(same)), same, same, self.bias)
        centre = self.low if kind == "minmax" else self.mean
        if kind == "shared":
            spread = np.full(len(centre), self.high.max() - self.low.min())
        else:
            spread = self.high - self.low if kind == "minmax" else self.deviation
            spread = np.where(self.constant, np.abs(self.mean), spread)
        spread = _or_one(spread)
        return Scaling(kind, self._centre(centre), np.diag(1 / spread), np.diag(spread), self.bias)

    def whitening(self, ridge: Floats | None) -> Whitening:
        """Find coordinates in which the bowl is round (ZCA). `ridge` adds a penalty's rows to the data's."""
        centre = self._centre(self.mean)
        x = (self.r_factor[:, :-2] + self.r_factor[:, -2:-1] * (self.mean - centre)) / np.sqrt(self.rows)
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
        seen = np.append(seen, True)[: self.size]
        plain = (self.powers.to_plain, self.powers.from_plain) if self.powers.origin.any() else None
        scaling = Scaling("whiten", centre, mix, unmix, self.bias, plain)
        return Whitening(scaling, directions[:, seen], directions[:, ~seen])


def _or_one(spread: Floats) -> Floats:
    return np.where(spread > 0, spread, 1.0)


@shared
def design_for(examples: Examples, degree: int, bias: bool, cross_terms: bool) -> Design:
    return Design(examples, Powers.of(examples.data, degree, bias, cross_terms))
