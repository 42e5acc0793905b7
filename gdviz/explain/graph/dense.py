"""The graph of every dense model, from a line to a network.

Layers are counted from 0, as `Layers` does. The nodes of a layer's sums have the `layer` z0, z1, …, and those
of its activations h0, h1, …. The inputs count as the activations of layer −1.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce

import numpy as np

from gdviz.core.arrays import Floats, Ints
from gdviz.core.catalog.scaling import COORDINATES
from gdviz.core.i18n import _
from gdviz.core.text import short
from gdviz.explain.graph.computation import Block, RowComputation
from gdviz.explain.graph.expression import expression_of, function_symbol, operation, written
from gdviz.explain.graph.folding import absorbed
from gdviz.explain.graph.nodes import Builder, Graph, Node
from gdviz.formulas.digits import subscript, superscript
from gdviz.formulas.tree import Call, Formula, Name, parse
from gdviz.objectives.models.layers import Layers
from gdviz.objectives.objective import DenseObjective

_MOST_PRODUCTS = 4  # of one unit, that are worth a node each
_MOST_DRAWN = 60  # parameters, past which no screen has room for them all
_MOST_NAMED = 20  # features, which are more than a node's tip has room for
_UNSCALED = parse("s * z + c")
Unit = tuple[int, int | None]  # a layer, and a unit of it


@dataclass(frozen=True, eq=False)
class DenseComputation(RowComputation):
    objective: DenseObjective

    @property
    def _layers(self) -> Layers:
        return self.objective.model.layers

    def foldings(self) -> list[Callable[[], Graph]]:
        layers = self._layers
        ways: list[Callable[[], Graph]] = []
        if layers.is_one_unit and layers.sizes[0] <= _MOST_PRODUCTS:
            ways.append(self._by_products)
        if layers.size <= _MOST_DRAWN:
            ways.append(self._by_units)
        reaches = reversed(range(len(layers.shapes)))
        return [*ways, self._by_groups, *(partial(self._by_layers, reach) for reach in reaches)]

    def block(self, rows: Ints, parameters: Sequence[int]) -> Block:
        """Each layer is one node."""
        graph, prediction = self._graph(rows, parameters, ())
        sums = graph.in_layer(f"z{self._layers.connections[parameters[0]].layer}")
        return Block(graph, [graph.node_of(index) for index in parameters], sums, prediction)

    # The foldings

    @np.errstate(all="ignore")
    def _by_products(self) -> Graph:
        """Return the graph of x₁·W₁ + x₂·W₂ + b, with a node for each product and each sum."""
        builder = Builder()
        names = self.objective.names
        nodes = self._add_inputs(builder, [[index] for index in range(self._layers.sizes[0])], self.row)
        inputs = [node.name for node in nodes]
        terms: list[Formula] = [Call("*", (Name(x), Name(w))) for x, w in zip(inputs, names, strict=False)]
        terms += map(Name, names[len(inputs) :])
        formula = reduce(lambda total, term: Call("+", (total, term)), terms)
        leaves: dict[str, Callable[[], Node]] = {
            node.name: partial(builder.node, node.name) for node in nodes
        }
        for index, name in enumerate(names):
            leaves[name] = partial(builder.parameter, name, self.point[index], index)
        z = expression_of(formula).add_to(builder, leaves)[formula]
        z = builder.renamed(z, "H" if self.objective.model.output.is_identity else "z")
        self._loss(self.row).add_to(builder, z)
        return builder.graph()

    def _by_units(self) -> Graph:
        """Return the graph with a node for each unit and each parameter."""
        units = {(layer, unit) for layer, size in enumerate(self._layers.sizes, -1) for unit in range(size)}
        return self._graph(self.row, range(self._layers.size), units)[0]

    def _by_groups(self) -> Graph:
        """Return the graph in which only the units at the two ends of the followed weight stand alone."""
        layer, source, unit = self._layers.connections[self.parameter]
        return self._graph(self.row, [self.parameter], {(layer - 1, source), (layer, unit)})[0]

    def _by_layers(self, reach: int) -> Graph:
        """Make each other layer one node, and join those further than `reach` from the followed weight."""
        graph = self._by_groups()
        own = self._layers.connections[self.parameter].layer
        last = len(self._layers.shapes) - 1
        first = own - max(reach, 1)
        before = range(first)
        after = range(own + reach + 1, last)
        hidden = {f"z{layer}" for layer in range(last) if layer != own}
        hidden |= {f"h{layer}" for layer in (*before, *after)}
        joined = {f"h{first}": before, f"z{last}": after}
        graph = absorbed(graph, {name for name, node in graph.nodes.items() if node.layer in hidden})
        return Graph(
            replace(node, symbol="… " + node.symbol) if joined.get(node.layer) else node
            for node in graph.nodes.values()
        )

    # The nodes

    @np.errstate(all="ignore")
    def _graph(self, rows: int | Ints, drawn: Iterable[int], alone: Collection[Unit]) -> tuple[Graph, Node]:
        """Return the graph and its prediction.

        The parameters `drawn` and the units `alone` get nodes of their own. The rest of a layer is one node.
        """

        def groups(layer: int) -> list[list[int]]:
            units = range(layers.sizes[layer + 1])
            rest = [unit for unit in units if (layer, unit) not in alone]
            return list(filter(None, [*([unit] for unit in units if (layer, unit) in alone), rest]))

        def by_row(values: Floats) -> Floats:
            return values.T.reshape(*np.shape(rows), -1)

        layers = self._layers
        builder = Builder()
        forward = layers.forward(layers.matrices(self.point), self._inputs(rows))
        nodes = self._add_inputs(builder, groups(-1), rows)
        drawn = sorted(drawn, key=lambda index: layers.connections[index].unit)
        for layer, (inputs, sums) in enumerate(zip(*forward, strict=True)):
            if layer:
                nodes = [builder.add(self._activation(layer - 1, node)) for node in nodes]
            own = [index for index in drawn if layers.connections[index].layer == layer]
            leaves = [builder.add(self._weight(index, nodes)) for index in own]
            sums_of = partial(self._sums, layer, nodes, leaves, by_row(inputs), by_row(sums))
            nodes = [builder.add(sums_of(units)) for units in groups(layer)]
        if self.objective.model.scales_target:
            nodes = [builder.add(self._in_target_units(nodes[0]))]
        prediction = self._loss(rows).add_to(builder, *nodes)
        return builder.graph(), prediction

    def _name(self, letter: str, layer: int, units: list[int]) -> str:
        """Name a node as in z₂⁽¹⁾, without the numbers that tell it from no other."""
        sizes = self._layers.sizes
        name = letter + subscript(units[0] + 1) if len(units) == 1 < sizes[layer + 1] else letter
        return f"{name}⁽{superscript(layer + 1)}⁾" if layer >= 0 and len(sizes) > 2 else name

    def _add_inputs(self, builder: Builder, groups: list[list[int]], rows: int | Ints) -> list[Node]:
        """Add the data's own values, and then any scaling as a step. Return what the first layer gets."""
        model = self.objective.model
        scaling = model.scaling
        terms = model.design.x[rows]
        layer = "h-1" if scaling.kind == "none" else ""
        given = []
        for units in groups:
            name = self._name("x", -1, units)
            symbol = name if len(units) == 1 else _("{count} inputs").format(count=len(units))
            meaning = ", ".join(model.terms[unit] for unit in units[:_MOST_NAMED])
            node = Node(name, symbol, "data", terms[..., units], layer=layer, units=units, meaning=meaning)
            given.append(builder.add(node))
        if scaling.kind == "none":
            return given
        inputs = self._inputs(rows).T.reshape(*np.shape(rows), -1)
        scaled = []
        for x in given:
            sources = given if scaling.kind == "whiten" else [x]
            slopes = {source.name: scaling.mix[np.ix_(source.units, x.units)].T for source in sources}
            node = Node(
                x.name + "′", _("scale"), "operation", inputs[..., x.units], slopes, (), "h-1", x.units
            )
            if len(sources) == x.size == 1:
                (unit,) = x.units
                operands = (x.value, scaling.centre[unit], scaling.unmix[unit, unit])
                node = replace(node, rule="({} − {}) / {}", operands=operands)
            scaled.append(builder.add(replace(node, meaning=_(COORDINATES[scaling.kind]))))
        return scaled

    def _weight(self, index: int, inputs: list[Node]) -> Node:
        layer, source, _unit = self._layers.connections[index]
        name = self.objective.names[index]
        node = Node(name, name, "parameter", self.point[[index]], parameters=(index,), layer=f"W{layer}")
        return replace(node, multiplies=next((each.name for each in inputs if each.units == [source]), ""))

    @cached_property
    def _indices(self) -> list[Ints]:
        """These are the layers' matrices, with each parameter's index in place of its value."""
        return self._layers.matrices(np.arange(self._layers.size))

    def _sums(
        self,
        layer: int,
        sources: list[Node],
        leaves: list[Node],
        inputs: Floats,
        sums: Floats,
        units: list[int],
    ) -> Node:
        """Return the node of some units' sums. The layer's `inputs` end in a 1 if there are biases."""
        indices = self._indices[layer][:, units]
        weights = self.point[indices]
        slopes = {source.name: weights[source.units].T for source in sources}
        folded = indices.T.ravel().tolist()
        for leaf in leaves:
            _layer, source, unit = self._layers.connections[leaf.parameters[0]]
            if unit in units:
                slopes[leaf.name] = slope = np.zeros((*inputs.shape[:-1], len(units), 1))
                slope[..., units.index(unit), 0] = inputs[..., -1 if source is None else source]
                folded.remove(leaf.parameters[0])
        name = self._name("z", layer, units)
        symbol = "Σ" if len(units) == 1 else f"{len(units)} Σ"
        node = Node(name, symbol, "operation", sums[..., units], slopes, tuple(folded), f"z{layer}", units)
        if folded:
            return node
        count = self._layers.sizes[layer]
        products = zip(weights[:count, 0], inputs.T, strict=False)
        biases = weights[count:, 0]
        rule = " + ".join(["{} × {}"] * count + ["{}"] * len(biases))
        return replace(node, rule=rule, operands=(*(factor for pair in products for factor in pair), *biases))

    def _activation(self, layer: int, z: Node) -> Node:
        activation = self._layers.activation
        assert activation is not None
        symbol = function_symbol(activation.formula)
        slopes = np.zeros((*z.values.shape, z.size))
        slopes[..., range(z.size), range(z.size)] = activation.slope({"z": z.values})
        return Node(
            self._name("h", layer, z.units),
            symbol if z.size == 1 else f"{z.size} {symbol}",
            "operation",
            activation.value({"z": z.values}),
            {z.name: slopes},
            layer=f"h{layer}",
            units=z.units,
            rule=written(activation.formula, {"z": "{0}"}) if z.size == 1 else "",
            operands=(z.value,),
        )

    def _in_target_units(self, z: Node) -> Node:
        model = self.objective.model
        sources: dict[str, Node | float] = {"z": z, "s": model.target_spread, "c": model.target_centre}
        node = operation("H" if model.output.is_identity else "z", "s·z+c", _UNSCALED, sources)
        meaning = _("Back to y's units: s = {spread}, c = {centre}")
        numbers = {"spread": short(model.target_spread), "centre": short(model.target_centre)}
        return replace(node, meaning=meaning.format(**numbers))
