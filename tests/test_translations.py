"""Fails on a string without its Korean, and lists it, ready to paste into ko.po."""

import ast
import os
import re
import subprocess
import sys

import polib
import pytest

from gdviz.lessons import course
from gdviz.lessons.questions import ChoiceQuestion
from tests.korean import guessed_particles, wrong_particles
from tests.support import ROOT

CATALOG = polib.pofile(str(ROOT / "gdviz" / "resources" / "ko.po"))
PLACEHOLDER = re.compile(r"\{[^}]*\}|%\(\w+\)[sr]|%s")


def marked_strings():
    """(singular, plural) for each call of _, N_ or ngettext."""
    found = {}
    for path in sorted([*(ROOT / "gdviz").rglob("*.py"), *(ROOT / "packaging").glob("*.py")]):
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


def korean_texts():
    yield from (entry.msgstr or entry.msgstr_plural[0] for entry in CATALOG)
    for lesson in course().values():
        for step in lesson.steps:
            choices = step.question.texts if isinstance(step.question, ChoiceQuestion) else ()
            for text in (lesson.title, step.ask, step.task, step.explain, *choices):
                yield text.by_language.get("ko", "")


def test_the_particle_checks_tell_right_from_wrong():
    assert wrong_particles("9.613로 2을 0.01으로 100는 5이 된다") == ["3로", "2을", "1으로", "0는", "5이"]
    assert not wrong_particles("9.613으로 2를 0.01로 100은 5가 0.5이고")
    assert guessed_particles("{a}가 “{b}”를 {c}(으)로") == ["가", "를", "(으)"]
    assert not guessed_particles("{a}개를 {b}입니다 {c}이며 {d}에서")


def test_particles_fit_numbers_and_never_depend_on_a_placeholder():
    assert [text for text in korean_texts() if wrong_particles(text) or guessed_particles(text)] == []


def test_each_idea_has_one_korean_word():
    retired = re.compile(
        r"(?<!로그 )손실|(?<!과)(?<!과소)적합(?!한|합)|기본 하강|몫|에폭|(?<![가-힣])영[이인일입]"
    )
    assert [text for text in korean_texts() if retired.search(text)] == []
    of_gradients = [entry for entry in CATALOG if "gradient" in entry.msgid.lower()]
    assert [entry.msgid for entry in of_gradients if "기울기" in entry.msgstr] == []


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
    environment |= variables
    done = subprocess.run(
        [sys.executable, "-m", "gdviz", "fit", "--help"], capture_output=True, env=environment
    )
    assert done.stdout.decode().startswith(word)
