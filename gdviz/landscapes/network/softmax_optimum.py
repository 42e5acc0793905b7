"""The best parameters of softmax with no hidden layer, by Newton's method."""

from dataclasses import dataclass

import numpy as np

from gdviz.core.arrays import Flags, Floats
from gdviz.core.caching import shared
from gdviz.formulas.functions import softmax
from gdviz.landscapes.linear.optimum import Escape, Solution, find_escape
from gdviz.landscapes.linear.problem import LinearProblem
from gdviz.landscapes.network.cost import NetworkCost, Numbers, RowsCost
from gdviz.landscapes.network.layers import Layers
from gdviz.landscapes.newton import newton

_MOST_PARAMETERS = 300
_MOST_WORK = 5e8  # multiplications of the search for an escape, which is the dearest part


def is_solvable(rows: int, layers: Layers) -> bool:
    """Within about a second. With few parameters, it is memory that sets the bound."""
    work = rows * layers.sizes[-1] * layers.size * max(layers.size, 100)
    return layers.size <= _MOST_PARAMETERS and work <= _MOST_WORK


def contrasts(classes: int) -> Floats:
    """Orthonormal columns that sum to zero. What is added to all classes alike changes no probability."""
    return np.asarray(np.linalg.qr(np.eye(classes) - 1 / classes)[0][:, :-1])


def kron(by_term: Floats, by_class: Floats) -> Floats:
    """The Kronecker product, whose lines are in the parameters' flat order."""
    return np.asarray(np.kron(by_term, by_class), float)


def softmax_hessian(rows: RowsCost, parameters: Floats) -> Floats:
    """Each row adds x·xᵀ ⊗ (diag(p) − p·pᵀ)."""
    (matrix,) = rows.layers.matrices(parameters)
    classes = matrix.shape[1]
    probabilities = softmax(matrix.T @ rows.x)
    spread = (rows.x[:, None] * probabilities).reshape(-1, rows.rows)
    hessian = -spread @ spread.T
    for place in range(classes):
        hessian[place::classes, place::classes] += spread[place::classes] @ rows.x.T
    penalty = rows.numbers.first_penalty
    return np.asarray(rows.weight * hessian + kron(2 * penalty.T @ penalty, np.eye(classes)))


@dataclass(frozen=True, eq=False)
class _Along:
    """The same cost, over combinations of some directions."""

    rows: RowsCost
    directions: Floats  # columns

    def cost(self, parameters: Floats) -> Floats:
        return self.rows.cost(self.directions @ parameters)

    def gradient(self, parameters: Floats) -> Floats:
        return self.rows.gradient(self.directions @ parameters) @ self.directions

    def hessian(self, parameters: Floats) -> Floats:
        return self.directions.T @ softmax_hessian(self.rows, self.directions @ parameters) @ self.directions


@shared
def solve_softmax(problem: LinearProblem) -> Solution:
    """As a combination of the whitening's seen directions ⊗ the contrasts.

    An escape's `rows` say, for each row and each class, whether that class is ruled out for it.
    """
    whitening = problem.whitening
    seen = whitening.seen
    if not seen.size:
        return Solution(np.zeros(0), "newton", np.zeros((0, 0)))
    design = problem.whitened_design
    classes = len(design.examples.classes or ())
    is_own = design.examples.train.y[:, None] == np.arange(classes)
    x = whitening.scaling.apply(design.x) @ seen
    penalty = problem.penalty(whitening.scaling) @ seen
    function = NetworkCost(Layers((seen.shape[1], classes), None, False), None)
    numbers = Numbers(delta=0.0, centre=0.0, spread=1.0, first_penalty=penalty, later_penalty=0.0)
    rows = RowsCost(function, numbers, x.T, 1.0 * is_own.T, problem.cost.row_weight(design.rows))
    surface = _Along(rows, kron(np.eye(seen.shape[1]), contrasts(classes)))
    parameters = newton(surface, np.zeros(surface.directions.shape[1]), most=80)
    escape = _escape(x, is_own, penalty, parameters)
    return Solution(parameters, "newton", surface.hessian(parameters), escape)


def _escape(x: Floats, is_own: Flags, penalty: Floats, parameters: Floats) -> Escape | None:
    """A row has a margin over each class that is not its own."""
    basis = contrasts(is_own.shape[1])
    row, rival = np.nonzero(~is_own)
    leads = basis[is_own.argmax(1)[row]] - basis[rival]
    margins = (x[row, :, None] * leads[:, None]).reshape(len(row), -1)
    found = find_escape(margins, kron(penalty, np.eye(basis.shape[1])), parameters)
    if found is None:
        return None
    ruled_out = np.zeros_like(is_own)
    ruled_out[row, rival] = found.rows
    return Escape(found.direction, ruled_out)
