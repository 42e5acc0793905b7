"""Long lists as parts that are each quick to write and read, so that no call holds the GIL for long."""

import base64
import zlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gdviz.core.arrays import Floats, Ints
from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.files.places import entries, items, text

NUMBERS = "packed"
TEXTS = "part"  # the only key of a part
_NUMBERS_A_PART = 65_536
_TEXTS_A_PART = 4_096

Tick = Callable[[], None]


def in_parts(values: Sequence[Any]) -> bool:
    return bool(values) and isinstance(values[0], dict)


def pack_numbers(values: Floats | Ints, compress: bool, tick: Tick) -> list[dict[str, str]]:
    parts = []
    for first in range(0, len(values), _NUMBERS_A_PART):
        tick()
        data = values[first : first + _NUMBERS_A_PART].astype("<f8").tobytes()
        # Level 0 only adds zlib's checksum, and is many times quicker.
        parts.append({NUMBERS: base64.b64encode(zlib.compress(data, int(compress))).decode()})
    return parts


def unpack_numbers(parts: Sequence[Any], check_count: Callable[[int], None], tick: Tick) -> Floats:
    blocks = []
    count = 0
    for part in parts:
        tick()
        inflater = zlib.decompressobj()
        try:
            data = inflater.decompress(base64.b64decode(part[NUMBERS]), 8 * _NUMBERS_A_PART + 1)
            if not inflater.eof:
                raise ValueError
            blocks.append(np.frombuffer(data, "<f8"))
        except (ValueError, TypeError, KeyError, zlib.error):
            raise InputError(_("These numbers are damaged. Open another copy of the file.")) from None
        count += len(blocks[-1])
        check_count(count)
    return np.concatenate(blocks, dtype=float)


def pack_texts(texts: Sequence[str]) -> list[dict[str, list[str]]]:
    firsts = range(0, len(texts), _TEXTS_A_PART)
    return [{TEXTS: list(texts[first : first + _TEXTS_A_PART])} for first in firsts]


def unpack_texts(values: Sequence[Any]) -> tuple[str, ...]:
    """The texts of a list that is in parts, or plain."""
    lists = [items(entries(part, [TEXTS]).get(TEXTS)) for part in values] if in_parts(values) else [values]
    return tuple(text(value) for part in lists for value in part)
