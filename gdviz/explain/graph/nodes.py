"""A computation as nodes, each with its value and its slopes by the nodes that it is made of."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import Literal

import numpy as np

from gdviz.core.arrays import Floats

TARGET = "target"  # the layer of a row's y


@dataclass(frozen=True, eq=False)
class Node:
    """One number; or several, where a layer or a group is folded into it."""

    name: str  # as in ∂loss/∂name
    symbol: str  # what is written in it
    kind: Literal["data", "parameter", "operation"]
    values: Floats
    slopes: Mapping[str, Floats] = field(default_factory=dict)  # by each source: (own values, its values)
    parameters: tuple[int, ...] = ()  # the one that it is, or those folded into it
    layer: str = ""  # neighbours of one layer are revealed together
    meaning: str = ""  # a column's name, or a formula
    rule: str = ""  # how it is computed, with a {} for each operand
    operands: tuple[float, ...] = ()

    @property
    def size(self) -> int:
        return len(self.values)

    @property
    def is_plain(self) -> bool:
        """Its slopes can be worked out from its symbol and its sources' values."""
        return bool(self.rule) and len(self.operands) <= len(self.slopes)


@dataclass(frozen=True)
class Move:
    """What one press of forward or backward reveals."""

    backward: bool
    names: tuple[str, ...]


class Graph:
    """Each node comes after its sources, and the last is the loss."""

    def __init__(self, nodes: Iterable[Node], *, is_partial: bool = False) -> None:
        """A partial one lacks what does not depend on the followed parameter."""
        self.is_partial = is_partial
        self.nodes = {node.name: node for node in nodes}
        self.loss = next(reversed(self.nodes.values()))

    @cached_property
    def users(self) -> dict[str, list[str]]:
        """For each node, those that it is a source of."""
        users: dict[str, list[str]] = {name: [] for name in self.nodes}
        for node in self.nodes.values():
            for source in node.slopes:
                users[source].append(node.name)
        return users

    def downstream(self, names: Collection[str]) -> set[str]:
        """These, and all that depends on them."""
        reached = set(names)
        for node in self.nodes.values():
            if not reached.isdisjoint(node.slopes):
                reached.add(node.name)
        return reached

    @cached_property
    @np.errstate(all="ignore")
    def gradients(self) -> dict[str, Floats]:
        """By back-propagation, and in its order. What no parameter moves has none."""
        varying = self.downstream([node.name for node in self.nodes.values() if node.parameters])
        gradients = {self.loss.name: np.ones(1)}
        for name in reversed(self.nodes):
            if name in varying and name != self.loss.name:
                shares = [gradients[user] @ self.nodes[user].slopes[name] for user in self.users[name]]
                gradients[name] = np.sum(shares, 0)
        return gradients

    def node_of(self, parameter: int) -> Node:
        leaves = (node for node in self.nodes.values() if node.kind == "parameter")
        return next(node for node in leaves if node.parameters == (parameter,))

    @cached_property
    def moves(self) -> list[Move]:
        """The forward pass, then the backward one."""
        operations = [name for name, node in self.nodes.items() if node.kind == "operation"]
        return [
            Move(backward, tuple(names)[:: -1 if backward else 1])
            for backward, order in ((False, operations), (True, list(self.gradients)))
            for _layer, names in groupby(order, lambda name: self.nodes[name].layer or self.nodes[name])
        ]


class Builder:
    """Collects nodes, and keeps their names apart: a user's parameter may be called y or loss."""

    def __init__(self) -> None:
        self._nodes: dict[str, Node] = {}

    def add(self, node: Node) -> Node:
        while node.name in self._nodes:
            node = replace(node, name=node.name + "*")
        self._nodes[node.name] = node
        return node

    def renamed(self, node: Node, name: str) -> Node:
        """For one that nothing uses yet."""
        return self.add(replace(self._nodes.pop(node.name), name=name))

    def datum(self, name: str, value: float, meaning: str, layer: str = "") -> Node:
        return self.add(Node(name, name, "data", np.array([value]), layer=layer, meaning=meaning))

    def parameter(self, name: str, value: float, place: int, layer: str = "") -> Node:
        return self.add(Node(name, name, "parameter", np.array([value]), parameters=(place,), layer=layer))

    def graph(self) -> Graph:
        return Graph(self._nodes.values())
