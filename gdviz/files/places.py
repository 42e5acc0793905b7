"""Checking plain data, with errors that name the place, such as runs[1].learning_rate."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.core.text import listing


@contextmanager
def at(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def entries(value: Any, known: Collection[str] | None = None) -> Mapping[str, Any]:
    """A mapping. An unknown key is refused, since it is most likely a mistyped one."""
    if not isinstance(value, Mapping) or not all(isinstance(key, str) for key in value):
        raise InputError(_("This must be a group of named entries."))
    for key in value:
        if known is not None and key not in known:
            message = _("There is no entry “{name}”. The entries are {names}.")
            raise InputError(message.format(name=key[:60], names=listing(known, 30)))
    return value


def items(value: Any) -> list[Any]:
    if not isinstance(value, list | tuple):
        raise InputError(_("This must be a list, in square brackets."))
    return list(value)


def text(value: Any) -> str:
    if not isinstance(value, str):
        raise InputError(_("This must be text, in quotation marks."))
    return value
