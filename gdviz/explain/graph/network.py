"""The graph of a network, or of softmax."""

from dataclasses import dataclass
from functools import cached_property

from gdviz.explain.graph.computation import Computation, computation_for
from gdviz.explain.graph.layers import Stack, StackComputation, feature_names
from gdviz.explain.graph.losses import ManyClasses, OneOutput, RowLoss
from gdviz.landscapes.network.landscape import NetworkLandscape
from gdviz.runs.run import Run


@computation_for.register
def _network(landscape: NetworkLandscape, run: Run, step: int, row: int, parameter: int) -> Computation:
    return NetworkComputation(run, step, row, parameter, landscape)


@dataclass(frozen=True, eq=False)
class NetworkComputation(StackComputation):
    landscape: NetworkLandscape

    @property
    def _loss(self) -> RowLoss:
        landscape = self.landscape
        examples = landscape.examples
        y = float(examples.train.y[self.row])
        if landscape.model.per_class and examples.class_names:
            return ManyClasses(int(y), examples.class_names[int(y)])
        target = examples.data.target.name
        delta = landscape.problem.delta
        return OneOutput(
            landscape.model, landscape.row_cost, delta, y, target, landscape.centre, landscape.spread
        )

    @cached_property
    def _stack(self) -> Stack:
        landscape = self.landscape
        return Stack(
            landscape.layers,
            landscape.training_cost.x[: landscape.layers.sizes[0], self.row],
            feature_names(landscape.design.names, landscape.scale),
            landscape.names,
            self.point,
            self.parameter,
            self._loss,
            self.loss_name,
        )

    @property
    def penalty_slope(self) -> float:
        return float(self.landscape.training_cost.penalty_gradient(self.point)[self.parameter])
