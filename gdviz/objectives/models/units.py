"""Measurements of hidden units: which are copies, dead or saturated."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gdviz.core.arrays import Flags, Floats
from gdviz.objectives.models.layers import Layers

_NEARLY_ALL = 0.95  # of the rows
_SAME = 1e-6  # of their size; weights that differ by less differ only by rounding


@dataclass(frozen=True, eq=False)
class Units:
    """Some units of each hidden layer."""

    flags: list[Flags]

    def __and__(self, other: "Units") -> "Units":
        return Units([own & others for own, others in zip(self.flags, other.flags, strict=True)])

    @property
    def worst_layer(self) -> int:
        return int(np.argmax([flags.mean() for flags in self.flags]))

    @property
    def share(self) -> float:
        """This is their share of the layer in which they are most."""
        return max((float(flags.mean()) for flags in self.flags), default=0.0)

    @property
    def counts(self) -> dict[str, Any]:
        flags = self.flags[self.worst_layer]
        return {"count": int(flags.sum()), "units": len(flags), "layer": self.worst_layer + 1}

    def redrawn(self, layers: Layers, parameters: Floats, seed: int) -> Floats:
        """Return the parameters with fresh weights into and out of these units."""
        chosen = np.zeros(layers.size)
        matrices = layers.matrices(chosen)
        for layer, flags in enumerate(self.flags):
            matrices[layer][:, flags] = 1
            matrices[layer + 1][np.flatnonzero(flags)] = 1
        return np.where(chosen, layers.glorot(seed), parameters)


def copies(layers: Layers, parameters: Floats) -> Units:
    """Find the units with the same weights as another of their layer, or with none but zeros."""
    found = []
    for matrix in layers.matrices(parameters)[:-1]:
        gaps = np.array([np.abs(matrix - unit[:, None]).max(0) for unit in matrix.T])
        sizes = np.abs(matrix).max(0)
        found.append(((gaps <= _SAME * sizes).sum(1) > 1) | (sizes == 0))
    return Units(found)


@np.errstate(all="ignore")
def flat_units(layers: Layers, x: Floats, parameters: Floats) -> Units:
    """Find the units that are dead on every row, or saturated on nearly all. x is (inputs, rows)."""
    activation = layers.activation
    found = []
    for sums in layers.forward(layers.matrices(parameters), x).sums[:-1]:
        assert activation is not None
        if activation.can_die:
            found.append((sums <= 0).all(1))
        elif activation.can_saturate:
            found.append(activation.is_flat(sums).mean(1) >= _NEARLY_ALL)
        else:
            found.append(np.zeros(len(sums), bool))
    return Units(found)


def can_die(layers: Layers) -> bool:
    return layers.activation is not None and layers.activation.can_die
