"""Two checks of a gradient: by nudging the parameter, and of a student's answer."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from gdviz.core.text import rounded
from gdviz.explain.graph.chain import links
from gdviz.explain.graph.computation import Computation
from gdviz.explain.graph.nodes import Graph

_NUDGES = tuple(10.0**-power for power in range(3, 13))
_AGREEMENT = 0.01
_ROUNDING = 0.01  # what working with three digits may lose, of the terms' size
_MOST_LOST = 0.25  # of the gradient, where its terms nearly cancel


@dataclass(frozen=True)
class Nudge:
    size: float
    change: float  # of the loss
    agrees: bool  # change / size is the gradient, to two digits


@np.errstate(all="ignore")
def nudged(computation: Computation, gradient: float) -> Nudge:
    """By 0.001, or by less where the slope changes too much within that."""
    before = computation.loss_at(computation.point)
    tried = []
    for size in _NUDGES:
        point = computation.point.copy()
        point[computation.parameter] += size
        change = computation.loss_at(point) - before
        tried.append(Nudge(size, change, abs(change / size - gradient) <= _AGREEMENT * abs(gradient)))
        if tried[-1].agrees and (change or len(tried) == 1):  # a tiny nudge changes nothing by mere rounding
            return tried[-1]
    return tried[0]


def judged(graph: Graph, name: str, answer: float) -> Literal["right", "sign", "wrong"]:
    """Right if it is the gradient rounded to two digits or more, or worked out from rounded numbers."""
    gradient = float(graph.gradients[name][0])
    terms = sum(abs(math.prod(link)) for link in links(graph, name))
    slack = max(min(_ROUNDING * terms, _MOST_LOST * abs(gradient)), 1e-9 * terms)

    def is_right(value: float) -> bool:
        return abs(value - gradient) <= slack or value == rounded(gradient, 2)

    return "right" if is_right(answer) else "sign" if is_right(-answer) else "wrong"
