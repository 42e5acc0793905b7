"""Dense layers as a graph: a node for each unit or, folded, for the followed weight's unit and the rest."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gdviz.core.arrays import Floats, Ints
from gdviz.core.i18n import _
from gdviz.explain.graph.expression import written
from gdviz.explain.graph.folding import absorbed
from gdviz.explain.graph.losses import RowLoss
from gdviz.explain.graph.nodes import Builder, Graph, Node
from gdviz.formulas.backward import value_and_slopes
from gdviz.formulas.digits import subscript, superscript
from gdviz.formulas.evaluation import evaluate, evaluator
from gdviz.formulas.tree import Formula, Name

_MOST_DRAWN = 60  # parameters, past which no screen has room for them all
Group = tuple[Node, list[int]]  # with the places of its units in their layer


class Layer(NamedTuple):
    """The places of its parameters in the flat order."""

    weights: Ints  # (inputs, units)
    biases: Ints  # none without a bias


def dense_layers(widths: Sequence[int], bias: bool) -> list[Layer]:
    """In Keras's order. `widths` starts with that of the input."""
    layers = []
    first = 0
    for inputs, units in pairwise(widths):
        weights = first + np.arange(inputs * units).reshape(inputs, units)
        layers.append(Layer(weights, first + weights.size + np.arange(units * bias)))
        first += weights.size + units * bias
    return layers


@dataclass(frozen=True, eq=False)
class Stack:
    """One row on its way through the layers."""

    layers: Sequence[Layer]
    activation: Formula  # of z, after each layer but the last
    x: Floats
    features: Sequence[str]
    names: Sequence[str]  # of the parameters
    point: Floats
    parameter: int
    loss: RowLoss
    loss_name: str

    def _sums(self, layer: Layer, inputs: Floats, point: Floats) -> Floats:
        return inputs @ point[layer.weights] + (point[layer.biases] if len(layer.biases) else 0)

    def loss_at(self, point: Floats) -> float:
        values = self.x
        for layer in self.layers[:-1]:
            values = evaluate(self.activation, {"z": self._sums(layer, values, point)})
        return self.loss.value(self._sums(self.layers[-1], values, point))

    def foldings(self) -> list[Callable[[], Graph]]:
        ways: list[Callable[[], Graph]] = [partial(self._graph, whole=True)] * (
            len(self.point) <= _MOST_DRAWN
        )
        ways.append(partial(self._graph, whole=False))
        return ways + [partial(self._shortened, reach) for reach in range(len(self.layers), -1, -1)]

    @cached_property
    def _followed(self) -> tuple[int, int | None, int]:
        """The parameter's layer, its input (a bias has none), and its unit."""
        for depth, layer in enumerate(self.layers):
            for source, unit in np.argwhere(layer.weights == self.parameter).tolist():
                return depth, source, unit
            if self.parameter in layer.biases:
                return depth, None, self.parameter - int(layer.biases[0])
        raise IndexError(self.parameter)

    def _groups(self, depth: int, count: int, whole: bool) -> list[list[int]]:
        """Of a layer's units. The input is at depth −1."""
        own, source, unit = self._followed
        if whole:
            return [[place] for place in range(count)]
        apart = {own: unit, own - 1: source}.get(depth)
        rest = [place for place in range(count) if place != apart]
        return ([] if apart is None else [[apart]]) + ([rest] if rest else [])

    def _name(self, letter: str, depth: int, units: list[int], count: int) -> str:
        layer = f"⁽{superscript(depth + 1)}⁾" if depth >= 0 and len(self.layers) > 1 else ""
        return letter + (subscript(units[0] + 1) if len(units) == 1 < count else "") + layer

    @np.errstate(all="ignore")
    def _graph(self, whole: bool) -> Graph:
        builder = Builder()
        groups = [(self._add_input(builder, units), units) for units in self._groups(-1, len(self.x), whole)]
        values = self.x
        for depth, layer in enumerate(self.layers):
            sums = self._sums(layer, values, self.point)
            groups = self._add_sums(builder, depth, groups, values, sums, whole)
            if depth < len(self.layers) - 1:
                values, (slopes,) = value_and_slopes(evaluator(self.activation), {"z": sums}, ["z"])
                groups = [self._add_activation(builder, depth, group, values, slopes) for group in groups]
        self.loss.add_to(builder, groups, self.loss_name)
        return builder.graph()

    def _add_input(self, builder: Builder, units: list[int]) -> Node:
        name = self._name("x", -1, units, len(self.x))
        symbol = name if len(units) == 1 else _("{count} inputs").format(count=len(units))
        meaning = ", ".join(self.features[place] for place in units[:20])
        return builder.add(Node(name, symbol, "data", self.x[units], meaning=meaning))

    def _add_sums(
        self, builder: Builder, depth: int, sources: list[Group], inputs: Floats, sums: Floats, whole: bool
    ) -> list[Group]:
        layer = self.layers[depth]
        places = np.vstack([layer.weights, layer.biases.reshape(-1, len(sums))])  # a column for each unit
        factors = np.append(inputs, 1.0)
        drawn = {
            place: builder.parameter(self.names[place], self.point[place], place, f"W{depth}")
            for place in places.T.ravel().tolist()
            if whole or place == self.parameter
        }
        groups = []
        for units in self._groups(depth, len(sums), whole):
            weights = self.point[layer.weights[:, units]]
            slopes = {source.name: weights[members].T for source, members in sources}
            own = places[:, units].T.ravel().tolist()
            node = Node(
                self._name("z", depth, units, len(sums)),
                "Σ" if len(units) == 1 else f"{len(units)} Σ",
                "operation",
                sums[units],
                slopes
                | {drawn[place].name: factors[None, [k]] for k, place in enumerate(own) if place in drawn},
                tuple(place for place in own if place not in drawn),
                layer=f"z{depth}",
            )
            if whole:
                rule = " + ".join(["{} × {}"] * len(inputs) + ["{}"] * bool(len(layer.biases)))
                operands = np.column_stack([self.point[own], factors[: len(own)]]).ravel().tolist()
                node = replace(node, rule=rule, operands=tuple(operands))
            groups.append((builder.add(node), units))
        return groups

    def _add_activation(
        self, builder: Builder, depth: int, group: Group, values: Floats, slopes: Floats
    ) -> Group:
        z, units = group
        symbol = written(self.activation, {"z": "{}"})
        node = Node(
            self._name("h", depth, units, len(values)),
            ("" if z.size == 1 else f"{z.size} ") + symbol.removesuffix("({})"),
            "operation",
            values[units],
            {z.name: np.diag(slopes[units])},
            layer=f"h{depth}",
            rule=symbol if z.size == 1 else "",
            operands=(z.values[0],),
        )
        return builder.add(node), units

    def _shortened(self, reach: int) -> Graph:
        """Each other layer is one node, and those further than `reach` from the parameter join the next."""
        graph = self._graph(whole=False)
        own = self._followed[0]
        last = len(self.layers) - 1
        layers = {f"z{depth}" for depth in range(last) if depth != own}
        far = [depth for depth in range(last) if not own - max(reach, 1) <= depth <= own + reach]
        layers |= {f"h{depth}" for depth in far}
        joined = {f"h{own - max(reach, 1)}": [depth for depth in far if depth < own]}
        joined[f"z{last}"] = [depth for depth in far if depth > own]
        nodes = absorbed(graph, {name for name, node in graph.nodes.items() if node.layer in layers}).nodes
        return Graph(
            replace(node, symbol="… " + node.symbol) if joined.get(node.layer) else node
            for node in nodes.values()
        )


NO_ACTIVATION = Name("z")
