"""The chain rule for one node, multiplied out. Factors run from the loss back to the node."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from gdviz.explain.graph.nodes import Graph

_MOST_PATHS = 6
_MOST_TERMS = 6
Product = tuple[float, ...]


@dataclass(frozen=True)
class Chain:
    """(the terms' products + rest) × the common factors"""

    terms: tuple[Product, ...]
    common: Product = ()
    rest: float = 0.0  # the sum of the terms that are not written out
    rest_count: int = 0

    @property
    def value(self) -> float:
        return (sum(map(math.prod, self.terms)) + self.rest) * math.prod(self.common)


def chains(graph: Graph, name: str) -> Iterator[Chain]:
    """The same gradient in shorter and shorter forms: path by path first."""
    if paths := _paths(graph, name):
        yield Chain(tuple(paths))
    # Up to where the paths part, they have the same factors.
    trunk = [name]
    while len(users := graph.users[trunk[-1]]) == 1 and graph.nodes[users[0]].size == 1:
        trunk.append(users[0])
    factors = [_slope(graph, user, source) for source, user in pairwise(trunk)]
    if graph.users[trunk[-1]]:
        yield from _sums(graph, trunk[-1], tuple(reversed(factors)))
    for length in range(len(factors), 0, -1):
        yield Chain(((float(graph.gradients[trunk[length]][0]), *reversed(factors[:length])),))


def last_links(graph: Graph, name: str) -> Iterator[Chain]:
    """One step of back-propagation: the gradient of each user, times its slope by this node."""
    return _sums(graph, name, ())


def _slope(graph: Graph, user: str, source: str) -> float:
    return float(graph.nodes[user].slopes[source][0, 0])


def _paths(graph: Graph, name: str) -> list[Product]:
    """None of them if they are many, or run through a folded layer."""
    lit = graph.downstream([name])
    paths: dict[str, list[Product]] = {graph.loss.name: [(1.0,)]}
    for each in graph.gradients:
        if each in lit and graph.users[each]:
            users = graph.users[each]
            paths[each] = [(*path, _slope(graph, user, each)) for user in users for path in paths[user]]
            if graph.nodes[each].size > 1 or len(paths[each]) > _MOST_PATHS:
                return []
    return paths[name]


def links(graph: Graph, name: str) -> list[Product]:
    return [
        pair
        for user in graph.users[name]
        for pair in zip(
            graph.gradients[user].tolist(), graph.nodes[user].slopes[name][:, 0].tolist(), strict=True
        )
    ]


def _sums(graph: Graph, name: str, common: Product) -> Iterator[Chain]:
    terms = links(graph, name)
    if len(terms) <= _MOST_TERMS:
        yield Chain(tuple(terms), common)
    terms.sort(key=lambda term: -abs(math.prod(term)))  # the largest are worth writing out
    for count in range(min(len(terms) - 2, _MOST_TERMS), 0, -1):
        yield Chain(tuple(terms[:count]), common, sum(map(math.prod, terms[count:])), len(terms) - count)
