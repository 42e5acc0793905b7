"""One row's loss at one step as a graph of operations, for back-propagation with the numbers on it."""

from gdviz.explain.graph import linear, network, typed  # noqa: F401 (they register their answers)
from gdviz.explain.graph.computation import Computation, computation_for

__all__ = ["Computation", "computation_for"]
