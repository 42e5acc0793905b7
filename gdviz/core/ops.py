"""The few array functions that models, costs and optimizers need.

The engine supplies TensorFlow's, so that each definition is written once and serves both libraries.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

Array = Any  # a NumPy array or a TensorFlow tensor


@dataclass(frozen=True)
class Ops:
    abs: Callable[[Array], Array]
    sqrt: Callable[[Array], Array]
    sin: Callable[[Array], Array]
    softplus: Callable[[Array], Array]
    where: Callable[[Array, Array, Array], Array]


def softplus(z: Array) -> Array:
    return np.maximum(z, 0) + np.log1p(np.exp(-np.abs(z)))


def sigmoid(z: Array) -> Array:
    return np.exp(-softplus(-z))


NUMPY = Ops(np.abs, np.sqrt, np.sin, softplus, np.where)
