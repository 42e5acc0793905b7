"""A computation as nodes, each with its value and its slopes by the nodes that it is made of.

The Back-propagation view draws the graph of one row. The working reads that of a block of rows, in which
every array that depends on the row has the rows as one more axis in front, written “…” in the shapes here.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import Literal

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.formulas.functions import Array

TARGET = "target"  # the layer of a row's y
_ROUNDING = 1e-14  # of the terms' sizes, which is all that is left of a sum that cancels
_MOST_NOISE = 1e-6  # a larger value is real, though a node as steep as log(H) near 0 has huge terms


def without_noise(total: Floats, terms: Floats) -> Floats:
    """Return a sum, with 0 where it is only the rounding of terms whose sizes add up to `terms`."""
    return np.where(
        np.isfinite(terms) & (np.abs(total) < np.minimum(_ROUNDING * terms, _MOST_NOISE)), 0.0, total
    )


@dataclass(frozen=True, eq=False)
class Node:
    """A node holds one number, or several where a layer or a group is folded into it."""

    name: str  # as in ∂loss/∂name
    symbol: str  # what is written in it
    kind: Literal["data", "parameter", "operation"]
    values: Floats  # (…, size)
    slopes: Mapping[str, Floats] = field(default_factory=dict)  # by each source: (…, size, the source's size)
    parameters: tuple[int, ...] = ()  # the one that it is, or those folded into it
    layer: str = ""  # neighbours of one layer are revealed together
    units: list[int] = field(default_factory=list)  # of a dense layer, whose values it holds
    meaning: str = ""  # a column's name, or a formula
    rule: str = ""  # how it is computed, as a format string for the operands
    operands: tuple[Array, ...] = ()
    multiplies: str = ""  # the node that a unit's weight multiplies

    @property
    def size(self) -> int:
        return int(self.values.shape[-1])

    @property
    def value(self) -> Array:
        """This is the first of its values, with the shape (…)."""
        return self.values.T[0]

    @property
    def is_plain(self) -> bool:
        """Its slopes can be worked out from its symbol and its sources' values."""
        return bool(self.rule) and len(self.operands) <= len(self.slopes)


@dataclass(frozen=True)
class Move:
    """One press of forward or backward reveals these nodes."""

    backward: bool
    names: tuple[str, ...]


class Graph:
    """Each node comes after its sources, and the last is the loss."""

    def __init__(self, nodes: Iterable[Node], *, is_partial: bool = False) -> None:
        """A partial graph lacks what does not depend on the followed parameter."""
        self.is_partial = is_partial
        self.nodes = {node.name: node for node in nodes}
        self.loss = next(reversed(self.nodes.values()))

    @cached_property
    def users(self) -> dict[str, list[str]]:
        """This lists, for each node, the nodes that it is a source of."""
        users: dict[str, list[str]] = {name: [] for name in self.nodes}
        for node in self.nodes.values():
            for source in node.slopes:
                users[source].append(node.name)
        return users

    def downstream(self, names: Collection[str]) -> set[str]:
        """Return these nodes, and all that depend on them."""
        reached = set(names)
        for node in self.nodes.values():
            if not reached.isdisjoint(node.slopes):
                reached.add(node.name)
        return reached

    @cached_property
    def _varying(self) -> set[str]:
        return self.downstream([node.name for node in self.nodes.values() if node.parameters])

    @np.errstate(all="ignore")
    def derivatives(self, of: Node, unit: int = 0) -> dict[str, Floats]:
        """Back-propagate from one value of a node, to each earlier node that a parameter moves."""
        found = {of.name: np.eye(1, of.size, unit)[0]}
        for name in reversed(self.nodes):
            users = [user for user in self.users[name] if user in found]
            if users and name in self._varying:
                shares = [found[user][..., None, :] @ self.nodes[user].slopes[name] for user in users]
                found[name] = without_noise(sum(shares[1:], shares[0]), np.asarray(sum(map(np.abs, shares))))[
                    ..., 0, :
                ]
        return found

    @cached_property
    def gradients(self) -> dict[str, Floats]:
        """These are the loss's derivatives, each shaped as (…, size), in the order of back-propagation."""
        return self.derivatives(self.loss)

    def node_of(self, parameter: int) -> Node:
        leaves = (node for node in self.nodes.values() if node.kind == "parameter")
        return next(node for node in leaves if node.parameters == (parameter,))

    def in_layer(self, layer: str) -> Node:
        """Return the first node of a layer."""
        return next(node for node in self.nodes.values() if node.layer == layer)

    @cached_property
    def moves(self) -> list[Move]:
        """The moves of the forward pass come first, and then those of the backward pass."""

        def together(names: Iterable[str]) -> list[tuple[str, ...]]:
            groups = groupby(names, lambda name: self.nodes[name].layer or self.nodes[name])
            return [tuple(group) for _layer, group in groups]

        operations = [name for name, node in self.nodes.items() if node.kind == "operation"]
        forward = [Move(False, names) for names in together(operations)]
        return forward + [Move(True, names[::-1]) for names in together(self.gradients)]


class Builder:
    """A builder collects nodes and keeps their names apart, since a parameter may be called y or loss."""

    def __init__(self) -> None:
        self._nodes: dict[str, Node] = {}

    @np.errstate(all="ignore")
    def add(self, node: Node) -> Node:
        terms = [
            np.abs(slope) @ np.abs(self._nodes[name].values)[..., None] for name, slope in node.slopes.items()
        ]
        if terms:
            node = replace(node, values=without_noise(node.values, sum(terms[1:], terms[0])[..., 0]))
        while node.name in self._nodes:
            node = replace(node, name=node.name + "*")
        self._nodes[node.name] = node
        return node

    def renamed(self, node: Node, name: str) -> Node:
        """Rename a node that nothing uses yet."""
        return self.add(replace(self._nodes.pop(node.name), name=name))

    def datum(self, name: str, value: Array, meaning: str, layer: str = "") -> Node:
        return self.add(Node(name, name, "data", np.asarray(value)[..., None], layer=layer, meaning=meaning))

    def parameter(self, name: str, value: float, index: int) -> Node:
        return self.add(Node(name, name, "parameter", np.array([value]), parameters=(index,)))

    def node(self, name: str) -> Node:
        return self._nodes[name]

    def graph(self) -> Graph:
        return Graph(self._nodes.values())
