"""Array types, and the padded shapes in which the engine is given its data."""

import math
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]

EPS = float(np.finfo(float).eps)
_BLOCK_ROWS = 256
_UNBLOCKED_ROWS = 1_024
EDITED_ROWS = 4_096  # points are added only to smaller tables
_ALIGNMENT = 64  # bytes, as TensorFlow's own tensors have

_Array = TypeVar("_Array", bound=np.ndarray)


def read_only(array: _Array) -> _Array:
    """Lock an array that the caller owns."""
    array.flags.writeable = False
    return array


def aligned_empty(shape: tuple[int, ...]) -> Floats:
    """Return an array that TensorFlow reads where it lies. It would copy any other on each call."""
    memory = np.empty(8 * math.prod(shape) + _ALIGNMENT, np.uint8)
    return np.ndarray(shape, float, memory, offset=-memory.ctypes.data % _ALIGNMENT)


def aligned(values: Floats) -> Floats:
    """Return the values in such an array, which is their own if it is one."""
    if values.flags.c_contiguous and not values.ctypes.data % _ALIGNMENT:
        return values
    copy = aligned_empty(values.shape)
    copy[...] = values
    return copy


def padded(values: Floats, least: int, *, zeros: bool = False) -> Floats:
    """Pad the rows to one of a few counts, so that adding one seldom changes a shape. The layout is kept."""
    # On large tables, much padding would take time.
    digits = 3 if len(values) < EDITED_ROWS else 6
    grain = max(least, 1 << max(len(values).bit_length() - digits, 0))
    filled = np.empty_like(values, shape=(-(-len(values) // grain) * grain, *values.shape[1:]))
    filled[: len(values)] = values
    filled[len(values) :] = 0 if zeros else values[0]  # a real row, at which the cost is defined
    return filled


def by_column(values: Floats, least: int, *, zeros: bool = False) -> Floats:
    """Pad the rows, and put them along the last axis. Many rows come in blocks, along a new first axis."""
    if len(values) <= _UNBLOCKED_ROWS:
        return padded(values, least, zeros=zeros).T
    columns = padded(values, _BLOCK_ROWS, zeros=zeros).T
    return np.moveaxis(columns.reshape(*columns.shape[:-1], -1, _BLOCK_ROWS), -2, 0)


def spread(count: int, most: int) -> Ints:
    """Return at most `most` evenly spaced indices below `count`, the first and last among them."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)
