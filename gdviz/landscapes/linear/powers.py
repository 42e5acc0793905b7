"""The terms that the weights multiply: each feature, then its powers.

Powers of a feature that lies far from zero, such as a year, are alike in nearly all their digits. Powers of
its distance from an origin among the data draw the same curves, and lose nothing to rounding.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.frame import Field


@dataclass(frozen=True, eq=False)
class Powers:
    """With a bias, x, (x − c)², (x − c)³ and so on. Without, x, x(x − c), x(x − c)², which are 0 at 0."""

    terms: list[tuple[int, int]]  # a feature and its exponent
    bias: bool
    origin: Floats  # c, for each feature

    @classmethod
    def of(cls, features: tuple[Field, ...], degree: int, bias: bool) -> "Powers":
        # A power of a one-hot feature is the feature again, so it is left out.
        terms = [
            (place, exponent)
            for exponent in range(1, degree + 1)
            for place, feature in enumerate(features)
            if exponent == 1 or feature.kind != "text"
        ]
        return cls(terms, bias, np.zeros(len(features)))

    @property
    def degree(self) -> int:
        return self.terms[-1][1]

    def centred_on(self, x: Floats) -> "Powers":
        origin = np.zeros_like(self.origin)
        for feature in {feature for feature, exponent in self.terms if exponent > 1}:
            origin[feature] = round_middle(x[:, feature])
        return replace(self, origin=origin)

    def expand(self, x: Floats) -> Floats:
        if len(self.terms) == len(self.origin):
            return x
        with np.errstate(over="ignore", invalid="ignore"):
            return np.array([self._column(x[:, f], self.origin[f], exponent) for f, exponent in self.terms]).T

    def _column(self, values: Floats, origin: float, exponent: int) -> Floats:
        if exponent == 1 or not origin:
            return values**exponent
        if self.bias:
            return (values - origin) ** exponent
        return values * (values - origin) ** (exponent - 1)

    @cached_property
    def to_plain(self) -> Floats:
        """The matrix that turns parameters of these terms into those of x, x², x³: the binomial theorem."""
        size = len(self.terms) + self.bias
        matrix = np.eye(size)
        places = {term: place for place, term in enumerate(self.terms)}
        factored = 0 if self.bias else 1
        for (feature, exponent), column in places.items():
            for lower in range(factored, exponent) if exponent > 1 else ():
                ways = math.comb(exponent - factored, lower - factored)
                row = places[feature, lower] if lower else size - 1
                matrix[row, column] = ways * (-self.origin[feature]) ** (exponent - lower)
        return matrix

    @cached_property
    def from_plain(self) -> Floats:
        matrix = replace(self, origin=-self.origin).to_plain
        if self.bias:
            # The first power is x itself, not x − c, so the bias gives back what that would add.
            matrix[-1, len(self.origin) :] -= self.origin @ matrix[: len(self.origin), len(self.origin) :]
        return matrix


def round_middle(values: Floats) -> float:
    """The mean, with no digits finer than the values' spread."""
    spread = float(values.std())
    if not spread > 1e-12 * abs(float(values[0])):
        return 0.0
    return round(float(values.mean()), -math.floor(math.log10(spread))) + 0.0
