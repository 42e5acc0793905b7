"""Whether the features are the pixels of a picture, row by row."""

import math
import re
from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from gdviz.core.arrays import Floats, spread
from gdviz.core.data.dataset import Dataset
from gdviz.core.data.frame import Column
from gdviz.core.errors import InputError
from gdviz.core.i18n import _

Size = tuple[int, int]  # the width and the height

_PIXEL_NAME = re.compile(r"(?:pixel|pix|px)[ _]?\d+|\d+x\d+", re.IGNORECASE)
_LEAST_SIDE = 6
_ROWS = 300  # that are looked at
_ALIKE = 0.2  # the correlation that neighbouring pixels have beyond that of distant ones

_found: WeakKeyDictionary[Dataset, Size | None] = WeakKeyDictionary()


def picture_size(data: Dataset, image: Size | str) -> Size | None:
    """Return the size of the pictures under this value of the option `image`, or None if there are none."""
    if image == "auto":
        if data not in _found:
            _found[data] = square_size(list(map(Column, data.features, data.x.T)))
        return _found[data]
    if isinstance(image, str):
        return None
    if math.prod(image) != len(data.features):
        message = _("A picture of {width} × {height} has {pixels} pixels, but there are {count} features.")
        pixels = f"{math.prod(image):,}"
        count = f"{len(data.features):,}"
        raise InputError(message.format(width=image[0], height=image[1], pixels=pixels, count=count))
    return image


def square_size(columns: Sequence[Column]) -> Size | None:
    """A pixel resembles the one beside it and the one below it more than one that is half a row on.

    In a spectrum or a series in time, the resemblance only fades with the distance.
    """
    side = math.isqrt(len(columns))
    is_square = side >= _LEAST_SIDE and side**2 == len(columns)
    if not is_square or any(column.field.kind != "number" for column in columns):
        return None
    if all(_PIXEL_NAME.fullmatch(column.name) for column in columns):
        return side, side
    rows = spread(len(columns[0].values), _ROWS)
    if len(rows) < 2:
        return None
    x = np.nan_to_num([column.values[rows] for column in columns]).T
    x = x - x.mean(0)
    beside, below, distant = (_correlation(x[:, :-lag], x[:, lag:]) for lag in (1, side, side // 2))
    return (side, side) if min(beside, below) > distant + _ALIKE else None


def _correlation(one: Floats, other: Floats) -> float:
    return float(np.vdot(one, other) / (np.linalg.norm(one) * np.linalg.norm(other) or 1.0))
