"""The learning rates that theory vouches for, and one that shows descent well."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.optimizers import Optimizer
from gdviz.landscapes.curvature import StableLimit, stability
from gdviz.landscapes.linear.problem import LinearProblem

if TYPE_CHECKING:
    from gdviz.landscapes.linear.landscape import LinearLandscape
    from gdviz.landscapes.network.softmax import SolvedSoftmax

    OneLayer = LinearLandscape | SolvedSoftmax


def stable_limit(
    landscape: "OneLayer", optimizer: Optimizer, constants: Mapping[str, float], batch_size: int | None
) -> StableLimit | None:
    steepest = landscape.curvature.steepest
    is_bounded = landscape.convex and landscape.problem.cost.curvature is not None
    if not optimizer.stability or not is_bounded or steepest <= 1e-300:
        return None
    bound = stability(optimizer, constants)
    if landscape.curvature.exact and batch_size is None:
        return StableLimit(bound / steepest, sharp=True)
    if optimizer.keras.state:  # what it carries over can add up where the curvature varies
        return None
    return StableLimit(
        bound / (_batch_curvature(landscape, batch_size) if batch_size else steepest), sharp=False
    )


def _batch_curvature(landscape: "OneLayer", batch_size: int, row_weight: float | None = None) -> float:
    """A bound on the curvature of any batch's cost, a short last batch included."""
    cost = landscape.problem.cost
    design = landscape.design
    x = landscape.scaling.apply(design.x)
    lengths = np.einsum("ij,ij->i", x, x)
    whole = np.linalg.norm(design.stand_ins(landscape.scaling, design.r_factor), 2) ** 2
    bounds = [
        (row_weight or cost.row_weight(size)) * min(np.partition(lengths, -size)[-size:].sum(), whole)
        for size in {batch_size, len(lengths) % batch_size} - {0}
    ]
    ridge = landscape.problem.penalty(landscape.scaling)
    penalty = 2 * np.linalg.norm(ridge, 2) ** 2 if len(ridge) else 0
    return max(float((cost.curvature or 1.0) * max(bounds) + penalty), 1e-300)


def is_cornered(problem: LinearProblem) -> bool:
    """The cost is a V rather than a bowl: mae, or Huber with a δ far below the size of the data."""
    if problem.cost.uses_delta and problem.solution is not None:
        flattest = np.linalg.eigvalsh(problem.solution.hessian).min(initial=1)
        return bool(np.abs(problem.design.examples.train.y).mean() > 500 * problem.delta or flattest < 0.01)
    return problem.cost.has_corner


def plain_rate(landscape: "OneLayer", batch_size: int | None, row_weight: float | None) -> float:
    problem = landscape.problem
    curvature = landscape.curvature
    if curvature.steepest <= 1e-300:
        return 0.1  # no parameter changes the cost
    rate = 0.2 / curvature.steepest  # a tenth of the limit
    if batch_size is not None:
        rate = min(rate, 1 / _batch_curvature(landscape, batch_size, row_weight))
    if problem.model.classifies and landscape.optimum is not None:
        # Where the classes hardly overlap, the cost is far flatter near its bottom than the bound says.
        needed = 15 / curvature.flattest_at_optimum / (10_000 if batch_size else 100_000)
        if needed > rate:
            stable = 0.5 / float(np.linalg.eigvalsh(landscape.hessian(landscape.optimum.parameters))[-1])
            calm = 20 * rate if batch_size else np.inf  # higher still, single batches throw the run about
            rate = max(rate, min(needed, stable, calm))
    return rate


def corner_factor(landscape: "LinearLandscape", start: Floats) -> float:
    """In a V the gradient does not shrink with the error, so the rate must bring the size of the errors."""
    rows = landscape.training_cost.sample(1_000)
    errors = float(np.abs(rows.x @ start - rows.y).mean()) or 1.0
    return 0.3 * errors / (min(rows.delta, errors) if landscape.problem.cost.uses_delta else 1)
