"""The record of a run."""

from dataclasses import dataclass
from typing import Literal

from gdviz.core.arrays import Floats

Ending = Literal["running", "steps", "settled", "diverged"]


def record_width(parameters: int, slots: int, batched: bool) -> int:
    return parameters * (2 + slots) + 1 + batched


@dataclass(frozen=True, eq=False)
class Trace:
    """Line k is the state after k updates, in the coordinates that descent runs in.

    A line holds the parameters, the gradient, the optimizer's slots, the batch's cost if there are
    batches, and the cost over all training rows. Gradient and batch are those of the next update.
    """

    values: Floats
    size: int  # parameters
    slots: int
    ending: Ending

    @property
    def steps(self) -> int:
        return len(self.values) - 1

    @property
    def parameters(self) -> Floats:
        return self.values[:, : self.size]

    @property
    def gradient(self) -> Floats:
        return self.values[:, self.size : 2 * self.size]

    @property
    def cost(self) -> Floats:
        return self.values[:, -1]

    @property
    def batch_cost(self) -> Floats | None:
        batched = self.values.shape[1] > record_width(self.size, self.slots, batched=False)
        return self.values[:, -2] if batched else None

    def state(self, step: int) -> Floats:
        """The optimizer's slots, one a line, before the update that leaves this step."""
        return self.values[step, 2 * self.size : (2 + self.slots) * self.size].reshape(self.slots, self.size)
