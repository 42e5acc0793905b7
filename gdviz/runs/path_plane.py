"""The two directions that a run mostly moves in: the principal components of its path."""

from typing import NamedTuple

import numpy as np

from gdviz.core.arrays import Floats

_ROUNDING = 1e-13  # of the whole variance


class Directions(NamedTuple):
    basis: Floats  # two lines of length 1, at right angles
    share: float | None  # of the path's variance; None if it has not moved


def main_directions(path: Floats, gradient: Floats) -> Directions:
    """Where the path gives fewer than two, the gradient and then the first parameters fill in."""
    centred = path - path.mean(0)
    centred /= np.abs(centred).max() or 1.0
    is_wide = len(path) < path.shape[1]  # the smaller of the two products has the same eigenvalues
    variances, vectors = np.linalg.eigh(centred @ centred.T if is_wide else centred.T @ centred)
    total = float(variances.sum())
    largest = vectors.T[variances > _ROUNDING * total][::-1][:2]
    slope = np.nan_to_num(gradient)
    candidates = [*(largest @ centred if is_wide else largest), slope / (np.abs(slope).max() or 1.0)]
    basis: list[Floats] = []
    for candidate in (*candidates, *np.eye(2, path.shape[1])):
        rest = candidate - sum((candidate @ direction) * direction for direction in basis)
        if len(basis) < 2 and np.linalg.norm(rest) > 1e-6 * np.linalg.norm(candidate):
            # The start is always to the left and below, so that the map does not flip as steps arrive.
            basis.append(rest / np.linalg.norm(rest) * (-1 if centred[0] @ rest > 0 else 1))
    return Directions(np.array(basis), min(float(variances[-2:].sum()) / total, 1.0) if total > 0 else None)
