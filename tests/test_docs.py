"""The README's and the manual's examples run, and its links lead somewhere."""

import re
import shlex
import shutil
from contextlib import suppress

import pytest

import gdviz
from assets import make_pictures, make_reference
from gdviz.cli import main
from gdviz.files.experiment_file import load
from gdviz.lessons import parse
from tests.support import EXAMPLES, ROOT, run_of

DOCS = ROOT / "docs"
PAGES = [*sorted(ROOT.glob("README*.md")), ROOT / "CHANGELOG.md", *sorted(DOCS.rglob("*.md"))]
GUIDE = [DOCS / "guide.md", DOCS / "teaching.md", DOCS / "your-code.md"]


def text_of(*pages):
    return "\n".join(page.read_text("utf-8") for page in pages)


# Keras itself warns of the mistake that one example makes on purpose.
@pytest.mark.filterwarnings("ignore:You are using a softmax over axis")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page, tmp_path, monkeypatch, qapp):
    text = page.read_text("utf-8")
    monkeypatch.chdir(shutil.copytree(EXAMPLES, tmp_path / "examples"))
    for language, block in re.findall(r"```(\w+)\n(.*?)```", text, re.S):
        if language == "python":
            exec(block, {})
        elif language == "sh":
            for line in block.splitlines():
                assert main(shlex.split(line, comments=True)[1:]) == int("exits with 1" in line), line
        elif language == "toml":
            step = parse(block, "example").steps[0]
            assert step.goal.reached(run_of(step.solution)) and not step.goal.reached(run_of(step.experiment))
        elif language == "json":
            (tmp_path / "example.gdviz").write_text(block, "utf-8")
            assert load(tmp_path / "example.gdviz").experiment.data.rows == 2
    for target, heading in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        assert not heading or f"# {heading.replace('-', ' ')}\n" in linked.read_text("utf-8").lower(), heading


def test_the_generated_lists_are_current():
    for page in make_reference.PAGES:
        assert make_reference.with_lists(text_of(page)) == text_of(page), "python -m assets.make_reference"
    placed = re.findall(r"<!-- generated: (.+?) -->", text_of(*make_reference.PAGES))
    assert sorted(placed) == sorted(make_reference.LISTS)


def test_every_cause_has_a_meaning():
    assert sorted(make_reference.MEANINGS) == make_reference.cause_codes()


@pytest.mark.parametrize("command", ["fit", "choose", "export", "code", "check", "table", "lessons"])
def test_every_flag_is_in_the_reference(command, capsys):
    with suppress(SystemExit):
        main([command, "--help"])
    flags = set(re.findall(r"(?<=\[)--[\w-]+", capsys.readouterr().out))
    assert flags and not flags - set(re.findall(r"--[\w-]+", text_of(*make_reference.PAGES)))


def test_every_public_name_is_in_the_reference():
    reference = text_of(*make_reference.PAGES)
    assert not [name for name in gdviz.__all__ if f"gdviz.{name}" not in reference]


@pytest.mark.parametrize(("pages", "most"), [(GUIDE, 3000), (make_reference.PAGES, 8000)])
def test_the_guide_and_the_reference_stay_short(pages, most):
    assert len([word for word in text_of(*pages).split() if re.search(r"\w", word)]) <= most


def test_the_guides_show_every_picture_that_is_made_and_no_other():
    shown = re.findall(r"assets/([\w/]+)\.png", text_of(*GUIDE, DOCS / "guide.ko.md"))
    assert sorted(shown) == sorted(make_pictures.SHOTS)
