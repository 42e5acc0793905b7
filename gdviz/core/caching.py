"""Caches that never outlive what they are about."""

import threading
from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, TypeVar
from weakref import WeakValueDictionary

_Function = TypeVar("_Function", bound=Callable[..., Any])


def shared(function: _Function) -> _Function:
    """Equal arguments get the same result for as long as anyone holds it. The cache itself holds nothing."""
    alive: WeakValueDictionary[Hashable, Any] = WeakValueDictionary()
    lock = threading.Lock()

    @wraps(function)
    def call(*arguments: Hashable) -> Any:
        with lock:
            result = alive.get(arguments)
        if result is None:
            result = function(*arguments)
            with lock:
                result = alive.setdefault(arguments, result)
        return result

    return call  # type: ignore[return-value]
