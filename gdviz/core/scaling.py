"""The change of coordinates between the data's units and those that descent runs in."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.i18n import N_

SCALINGS = {"none": N_("None"), "standard": N_("Standardize"), "whiten": N_("Whiten")}
COORDINATES = {"none": "", "standard": N_("standardized"), "whiten": N_("whitened")}


@dataclass(frozen=True, eq=False)
class Scaling:
    """Descent sees the features (x − centre) @ mix. Parameters are the weights, then the bias if any."""

    kind: str
    centre: Floats  # zeros without a bias, which could not take up the shift
    mix: Floats
    unmix: Floats  # the inverse of mix
    bias: bool

    def apply(self, x: Floats) -> Floats:
        """Scaled rows, with a column of ones for the bias."""
        rows = np.ones((len(x), len(self.mix) + self.bias))
        rows[:, : len(self.mix)] = x if self.kind == "none" else (x - self.centre) @ self.mix
        return rows

    def to_data(self, parameters: Floats) -> Floats:
        return parameters if self.kind == "none" else parameters @ self._to_data.T

    def from_data(self, parameters: Floats) -> Floats:
        return parameters if self.kind == "none" else parameters @ self._from_data.T

    @cached_property
    def _to_data(self) -> Floats:
        return self._with_bias(self.mix, -self.centre @ self.mix)

    @cached_property
    def _from_data(self) -> Floats:
        return self._with_bias(self.unmix, self.centre)

    def _with_bias(self, weights: Floats, bias_from_weights: Floats) -> Floats:
        if not self.bias:
            return weights
        matrix = np.eye(len(weights) + 1)
        matrix[:-1, :-1], matrix[-1, :-1] = weights, bias_from_weights
        return matrix
