"""A cost as a function of the parameters, evaluated in NumPy for drawing and for judging a run."""

from dataclasses import dataclass, replace

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.costs import Loss
from gdviz.core.models import Link
from gdviz.core.ops import NUMPY

_BLOCK_VALUES = 1_000_000


@dataclass(frozen=True, eq=False)
class Objective:
    """weight · Σ loss(link(x @ parameters), y) + |penalty @ parameters|²"""

    x: Floats
    y: Floats
    weight: float
    link: Link
    loss: Loss
    delta: float
    penalty: Floats  # no lines without one

    def cost(self, parameters: Floats) -> Floats:
        """The cost at each line of `parameters`, or at one point."""
        points = parameters.reshape(-1, self.x.shape[1])
        block = max(1, _BLOCK_VALUES // len(self.y))
        with np.errstate(over="ignore", invalid="ignore"):
            sums = [
                self.losses(points[first : first + block] @ self.x.T).sum(-1)
                for first in range(0, len(points), block)
            ]
            costs = self.weight * np.concatenate(sums) + ((points @ self.penalty.T) ** 2).sum(-1)
        return costs.reshape(parameters.shape[:-1])

    def losses(self, z: Floats) -> Floats:
        return self.loss.value(NUMPY, self.link.value(NUMPY, z), self.y, self.delta)

    def slopes(self, z: Floats) -> Floats:
        """The cost's derivative by each row's z = XW + b."""
        return (
            self.weight * self.loss.slope(self.link.value(NUMPY, z), self.y, self.delta) * self.link.slope(z)
        )

    def penalty_gradient(self, parameters: Floats) -> Floats:
        return 2 * self.penalty.T @ (self.penalty @ parameters)

    def gradient(self, parameters: Floats) -> Floats:
        return self.slopes(self.x @ parameters) @ self.x + self.penalty_gradient(parameters)

    def hessian(self, parameters: Floats) -> Floats:
        z = self.x @ parameters
        at = (self.link.value(NUMPY, z), self.y, self.delta)
        bends = self.loss.bend(*at) * self.link.slope(z) ** 2 + self.loss.slope(*at) * self.link.bend(z)
        return self.weight * (self.x.T * bends) @ self.x + 2 * self.penalty.T @ self.penalty

    def along(self, directions: Floats) -> "Objective":
        """The same cost, over combinations of these columns."""
        return replace(self, x=self.x @ directions, penalty=self.penalty @ directions)

    def sample(self, most: int) -> "Objective":
        """An estimate from at most that many rows."""
        if len(self.y) <= most:
            return self
        index = np.random.default_rng(0).choice(len(self.y), most, replace=False)
        return replace(self, x=self.x[index], y=self.y[index], weight=self.weight * len(self.y) / most)
