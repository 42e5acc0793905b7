"""JSON that people can read, with each part of a long list on a line of its own.

One `json.loads` of a large file would hold the GIL for a second, so those lines are parsed one by one.
Any other layout of the same JSON is read too.
"""

import json
import math
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

from gdviz.files.packing import NUMBERS, TEXTS

_PART_STARTS = (f'{{"{NUMBERS}": "'.encode(), f'{{"{TEXTS}": ['.encode())
_STAND_IN = "-Infinity"  # holds a part's place: not JSON, so no file has it, yet the parser reports it


def _compact(value: Any) -> bytes:
    # A file's name may hold a lone surrogate. Its backslash form is also its escape in JSON.
    return json.dumps(value, ensure_ascii=False, allow_nan=False).encode("utf-8", "backslashreplace")


def pieces(value: Any, indent: bytes = b"\n") -> Iterator[bytes]:
    inner = indent + b"  "
    if isinstance(value, dict) and value:
        for number, (key, entry) in enumerate(value.items()):
            yield (b"," if number else b"{") + inner + _compact(key) + b": "
            yield from pieces(entry, inner)
        yield indent + b"}"
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        for number, item in enumerate(value):
            yield (b"," if number else b"[") + inner
            yield from [_compact(item)] if item.keys() <= {NUMBERS, TEXTS} else pieces(item, inner)
        yield indent + b"]"
    else:
        yield _compact(value)


def parse(lines: Iterable[bytes]) -> Any:
    """Raises ValueError or RecursionError for what is not JSON."""
    outline = bytearray()
    parts: deque[Any] = deque()
    for line in lines:
        bare = line.strip()
        if bare.startswith(_PART_STARTS):
            try:
                parts.append(json.loads(bare.removesuffix(b",")))
                line = _STAND_IN.encode() + (b",\n" if bare.endswith(b",") else b"\n")
            except ValueError:
                pass  # more than a part, or less: the parser of the whole decides
        outline += line

    def constant(name: str) -> Any:
        if name == _STAND_IN and parts:
            return parts.popleft()
        if name == "NaN":  # how Python writes a missing cell
            return math.nan
        raise ValueError(name)

    return json.loads(outline, parse_constant=constant)
