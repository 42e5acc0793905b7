"""The learning rates that theory vouches for."""

from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

import numpy as np

from gdviz.analysis.problem import Problem
from gdviz.core.optimizers import OPTIMIZERS
from gdviz.core.text import short


@dataclass(frozen=True)
class Limit:
    rate: float
    sharp: bool  # every higher rate blows up; otherwise lower rates are safe and higher ones may be too

    def below(self, digits: int = 3) -> str:
        """The rate as text, rounded down, so that it is stable when typed back in."""
        return short(float(Context(digits, ROUND_FLOOR).create_decimal(self.rate * (1 - 1e-12))), digits)

    def above(self, digits: int = 3) -> str:
        """Rounded up, for a sentence about the rates that blow up."""
        return short(float(Context(digits, ROUND_CEILING).create_decimal(self.rate * (1 - 1e-12))), digits)


def stable_limit(problem: Problem, optimizer: str, momentum: float, batch_size: int | None) -> Limit | None:
    task, stability = problem.task, OPTIMIZERS[optimizer].stability
    steepest = float(problem.curvatures[0])
    if stability is None or task.cost.loss.most_bend is None or not task.model.convex or steepest <= 1e-300:
        return None
    if task.quadratic and batch_size is None:
        return Limit(stability(momentum) / steepest, sharp=True)
    if OPTIMIZERS[optimizer].uses_momentum:
        return None
    return Limit(2 / (steepest if batch_size is None else batch_curvature(problem, batch_size)), sharp=False)


def batch_curvature(problem: Problem, batch_size: int, even_weights: bool = False) -> float:
    """A bound on the curvature of any batch's cost, a short last batch included."""
    cost, x = problem.task.cost, problem.row_by_row.x
    lengths = np.einsum("ij,ij->i", x, x)
    whole = np.linalg.norm(problem.design.reduced(problem.scaling, problem.design.triangle)[0], 2) ** 2
    weights = {size: cost.row_weight(size) for size in {batch_size, len(x) % batch_size} - {0}}
    if even_weights:
        weights = {batch_size: -(-len(x) // batch_size) * cost.row_weight(len(x))}
    bounds = [
        weight * min(np.partition(lengths, -size)[-size:].sum(), whole) for size, weight in weights.items()
    ]
    penalty = 2 * np.linalg.norm(problem.penalty, 2) ** 2 if len(problem.penalty) else 0
    return max(float((cost.loss.most_bend or 1.0) * max(bounds) + penalty), 1e-300)
