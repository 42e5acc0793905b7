"""Pads a small network's hidden layers, so that most changes of a width need no new compiled loop.

Compiling takes far longer than such a network's whole run. The added units have weights of 0, which a mask
keeps out of the cost and its gradient, so they change nothing but the rounding.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.engine.backend import tf
from gdviz.engine.plan import Plan
from gdviz.engine.step import DescentStep, Inputs
from gdviz.formulas.evaluation import Backend
from gdviz.formulas.functions import Array
from gdviz.objectives.cost import Batch, CompiledCost
from gdviz.objectives.models.layers import Layers

_UNIT_GRAIN = 4  # a coarser one would make a step of the narrowest layers over twice as slow


@dataclass(frozen=True)
class _MaskedCost:
    """The last array tells which parameters are real."""

    cost: CompiledCost

    def __call__(
        self, backend: Backend, arrays: Sequence[Array], parameters: Array, batch: Batch | None
    ) -> Array:
        *own, is_real = arrays
        return self.cost(backend, own, tf.where(is_real, parameters, 0.0), batch)


class Padding:
    """Converts between a plan's parameters and those of its loop. For most plans they are the same."""

    def __init__(self, plan: Plan) -> None:
        self._cost: _MaskedCost | None = None
        self._is_real = np.ones(len(plan.start), bool)
        cost = plan.objective.cost_function
        if plan.is_small_network and isinstance(cost, CompiledCost) and isinstance(cost.forward, Layers):
            layers = cost.forward
            hidden = (-(-units // _UNIT_GRAIN) * _UNIT_GRAIN for units in layers.hidden)
            wider = replace(layers, sizes=(layers.sizes[0], *hidden, layers.sizes[-1]))
            self._cost = _MaskedCost(replace(cost, forward=wider))
            self._is_real = np.zeros(wider.size, bool)
            for layer, matrix in enumerate(wider.matrices(self._is_real)):
                inputs, units = layers.sizes[layer : layer + 2]
                matrix[:inputs, :units] = True
                matrix[wider.sizes[layer] :, :units] = True  # the biases, if there are any
        self._added = len(self._is_real) - len(plan.start)
        self._blocks = 2 + len(plan.spec.rule.state)  # of a record: the parameters, the gradient, each slot
        self.added_width = self._blocks * self._added  # of a record

    def pad(self, values: Floats) -> Floats:
        """Spread values of the shape (…, size) out, with zeros between them."""
        padded = np.zeros((*values.shape[:-1], len(self._is_real)))
        padded[..., self._is_real] = values
        return padded

    def applied(self, step: DescentStep, inputs: Inputs) -> tuple[DescentStep, Inputs]:
        if self._cost is None:
            return step, inputs
        constants, delta, penalty, *rows = inputs.arrays
        arrays = [constants, delta, self.pad(penalty) if len(penalty) else penalty, *rows, self._is_real]
        return replace(step, cost_function=self._cost), inputs._replace(arrays=arrays)

    def strip(self, records: Floats) -> Floats:
        """Take the added parameters out of records. The costs at their end stay."""
        if not self._added:
            return records
        is_kept = np.ones(records.shape[1], bool)
        is_kept[: self._blocks * len(self._is_real)] = np.tile(self._is_real, self._blocks)
        return records.compress(is_kept, axis=1)
