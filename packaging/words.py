"""The start script's Korean. Nothing is installed yet, polib included, so this reads the one-line entries."""

from __future__ import annotations

import ast
import gettext
import locale
import os
import re
from functools import lru_cache
from pathlib import Path

_CATALOG = Path(__file__).resolve().parents[1] / "gdviz" / "resources" / "ko.po"


@lru_cache(maxsize=1)
def _korean() -> dict[str, str]:
    entries = re.findall(r'^msgid (".*")\nmsgstr (".*")$', _CATALOG.read_text("utf-8"), re.MULTILINE)
    return {ast.literal_eval(source): ast.literal_eval(text) for source, text in entries}


class _Korean(gettext.NullTranslations):
    def gettext(self, message: str) -> str:
        return _korean().get(message) or message


def _(message: str) -> str:
    asked = os.environ.get("LANGUAGE") or os.environ.get("LANG") or locale.setlocale(locale.LC_CTYPE)
    return (_Korean() if asked.lower().startswith("ko") else gettext.NullTranslations()).gettext(message)
