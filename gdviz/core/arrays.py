"""Array types."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]

_Array = TypeVar("_Array", bound=np.ndarray)


def read_only(array: _Array) -> _Array:
    """Lock an array that the caller owns."""
    array.flags.writeable = False
    return array


def spread(count: int, most: int) -> Ints:
    """At most `most` evenly spaced indices below `count`, the first and last among them."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)
