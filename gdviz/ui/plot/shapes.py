"""The corners of each shape of dot, for a radius of 1. Those of classes look as heavy as a circle."""

import numpy as np

from gdviz.core.arrays import Floats


def _regular(corners: int, turn: float = 0.0) -> Floats:
    angles = 2 * np.pi * (np.arange(corners) / corners + turn)
    return np.column_stack([np.sin(angles), -np.cos(angles)])


_ARM = np.array([[-0.42, -1.25], [0.42, -1.25], [0.42, -0.42]])
_QUARTER_TURN = np.array([[0, 1], [-1, 0]])
OUTLINES = {
    "star": _regular(10) * ([[1], [0.43]] * 5),
    "square": 1.25 * _regular(4, 1 / 8),
    "triangle": 1.45 * _regular(3),
    "diamond": 1.3 * _regular(4),
    "plus": np.vstack([_ARM @ np.linalg.matrix_power(_QUARTER_TURN, turns) for turns in range(4)]),
    "wedge": 1.45 * _regular(3, 1 / 2),
}
