"""A teacher's words."""

from collections.abc import Mapping
from dataclasses import dataclass

from gdviz.core.i18n import language


@dataclass(frozen=True, eq=False)
class Text:
    """In one language or several. It is only ever shown as plain text."""

    by_language: Mapping[str, str]

    def __str__(self) -> str:
        return self.by_language.get(language()) or next(filter(None, self.by_language.values()), "")

    def __bool__(self) -> bool:
        return bool(str(self))
