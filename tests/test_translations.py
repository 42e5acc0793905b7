"""Fails on a string without its Korean, and lists it, ready to paste into ko.po."""

import ast
import os
import re
import subprocess
import sys

import polib
import pytest

from tests.support import ROOT

CATALOG = polib.pofile(str(ROOT / "gdviz" / "resources" / "ko.po"))
PLACEHOLDER = re.compile(r"\{[^}]*\}|%\(\w+\)[sr]|%s")


def marked_strings():
    """(singular, plural) for each call of _, N_ or ngettext."""
    found = {}
    for path in sorted((ROOT / "gdviz").rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("_", "N_", "ngettext"):
                texts = [argument.value for argument in node.args[:2] if isinstance(argument, ast.Constant)]
                if texts:
                    found[texts[0], "".join(texts[1:])] = None
    return list(found)


def test_the_catalog_has_every_string_and_no_other():
    known = {(entry.msgid, entry.msgid_plural) for entry in CATALOG.translated_entries()}
    marked = marked_strings()
    missing = [
        str(polib.POEntry(msgid=one, msgid_plural=many)) for one, many in marked if (one, many) not in known
    ]
    assert not missing, "\n".join(missing)
    assert not known - set(marked)


def test_placeholders_match():
    for entry in CATALOG:
        translation = entry.msgstr or entry.msgstr_plural[0]
        for source in filter(None, (entry.msgid, entry.msgid_plural)):
            assert set(PLACEHOLDER.findall(source)) == set(PLACEHOLDER.findall(translation)), source


@pytest.mark.parametrize(
    ("variables", "word"),
    [
        ({"LANG": "ko_KR.UTF-8"}, "사용법"),
        ({"LANGUAGE": "fr:ko", "LANG": "en_US.UTF-8"}, "사용법"),
        ({"LANG": "de_DE.UTF-8"}, "usage"),
    ],
)
def test_the_command_line_follows_the_system_language(variables, word):
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("LANG", "LC_"))}
    environment |= variables | {"PYTHONUTF8": "1"}
    done = subprocess.run(
        [sys.executable, "-m", "gdviz", "fit", "--help"], capture_output=True, env=environment
    )
    assert done.stdout.decode().startswith(word)
