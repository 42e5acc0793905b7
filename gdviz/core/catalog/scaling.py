"""The change of coordinates between the data's units and those that descent runs in."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gdviz.core import limits
from gdviz.core.arrays import Floats, aligned_empty
from gdviz.core.i18n import N_

SCALINGS = {
    "none": N_("None"),
    "standard": N_("Standardize"),
    "standard-y": N_("Standardize, y too"),  # for a network that predicts a number; elsewhere as `standard`
    "minmax": N_("Min–max"),
    "shared": N_("One shared scale"),  # for pixels, where one that is nearly always blank must stay small
    "whiten": N_("Whiten"),
}
COORDINATES = {
    "none": "",
    "standard": N_("standardized"),
    "standard-y": N_("standardized"),
    "minmax": N_("min–max scaled"),
    "shared": N_("on a shared scale"),
    "whiten": N_("whitened"),
}
_BLOCK_VALUES = 100_000  # scaled at a time, which the processor's cache holds


@dataclass(frozen=True, eq=False)
class Scaling:
    """Descent sees the features (x − centre) @ mix. Parameters are the weights, then the bias if any."""

    kind: str
    centre: Floats  # zeros without a bias, which could not take up the shift
    mix: Floats
    unmix: Floats  # the inverse of mix
    bias: bool
    # Where powers are taken about an origin: the matrices to the parameters of plain powers, and back.
    plain: tuple[Floats, Floats] | None = None

    def apply(self, x: Floats) -> Floats:
        """Scale (rows, features), and add a column of ones for any bias.

        Each column is contiguous, or in a wide table each row, so that batches are drawn with no other copy.
        """
        terms = len(self.mix)
        shape = (len(x), terms + int(self.bias))
        rows = aligned_empty(shape) if terms > limits.WIDE_FEATURES else np.empty(shape, order="F")
        rows[:, terms:] = 1
        length = _BLOCK_VALUES // terms
        for first in range(0, len(x), length):
            block = x[first : first + length]
            scaled = block if self.kind == "none" else self._product(self.mix.T, (block - self.centre).T).T
            rows[first : first + length, :terms] = scaled
        return rows

    def mixed(self, weights: Floats) -> Floats:
        """Turn weights of the shape (terms, units) into those of the centred, unscaled terms."""
        return self._product(self.mix, weights)

    def _product(self, mix: Floats, columns: Floats) -> Floats:
        """Only whitening mixes the features. The matrix of any other scaling is diagonal."""
        return mix @ columns if self.kind == "whiten" else mix.diagonal()[:, None] * columns

    def to_terms(self, parameters: Floats) -> Floats:
        """Return the parameters of the unscaled terms, which may be powers about an origin."""
        return parameters if self.kind == "none" else parameters @ self._to_terms.T

    def to_data(self, parameters: Floats) -> Floats:
        values = self.to_terms(parameters)
        return values if self.plain is None else values @ self.plain[0].T

    def from_data(self, parameters: Floats) -> Floats:
        values = parameters if self.plain is None else parameters @ self.plain[1].T
        return values if self.kind == "none" else values @ self._from_terms.T

    @cached_property
    def _to_terms(self) -> Floats:
        return self._with_bias(self.mix, -self.centre @ self.mix)

    @cached_property
    def _from_terms(self) -> Floats:
        return self._with_bias(self.unmix, self.centre)

    def _with_bias(self, weights: Floats, bias_from_weights: Floats) -> Floats:
        if not self.bias:
            return weights
        matrix = np.eye(len(weights) + 1)
        matrix[:-1, :-1] = weights
        matrix[-1, :-1] = bias_from_weights
        return matrix
