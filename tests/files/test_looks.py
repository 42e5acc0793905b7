import json
from dataclasses import fields, replace
from pathlib import Path

import pytest

from gdviz.core.display import Display, Look, Range, Zoom
from gdviz.core.errors import InputError
from gdviz.core.experiment import first_points
from gdviz.files.experiment_file import load, save
from gdviz.files.look_record import look_from, look_record
from gdviz.lessons import parse

ZOOM = Zoom(Range("x", "linear", -1.5, 2), Range("비용", "log", 0, 3), "ko")
SAVED = [field.name for field in fields(Display) if field.name not in ("controls", "question")]
OTHER = {"views": ("loss",), "panel": "steps", "plane": (1, 0), "code_style": "all", "predict": "1; 2"}
OTHER |= {"adding_label": "붓꽃", "feature_pair": (2, 1)}
OTHER |= {"varied": "l2", "confusion_test": True, "confusion_cell": (1, 0)}
OTHER |= {"graph_asked": "x·W", "graph_answers": (("x·W", -0.25),)}


LESSON = "version = 3\nexperiment.function = 'x^2'\nsteps = [{{ ask = 'Why?' }}]\nlook.{} = {}"


@pytest.mark.parametrize("name", SAVED)
def test_every_field_of_the_display_comes_back(name, tmp_path):
    usual = getattr(Display(), name)
    other = OTHER.get(name) or (not usual if isinstance(usual, bool) else (usual or 0) + 1)
    look = Look(replace(Display(), **{name: other}), {"loss": ZOOM}, "loss")
    save(tmp_path / "a.gdviz", first_points(), 0, look=look)
    assert load(tmp_path / "a.gdviz").look == look
    assert getattr(parse(LESSON.format(name, json.dumps(other)), "mine").display, name) == other


@pytest.mark.parametrize("name", [name for name in SAVED if name != "code_style"])
def test_a_lesson_and_a_saved_file_take_the_same_values(name):
    def outcome(read, *arguments):
        try:
            return getattr(read(*arguments).display, name)
        except InputError as error:
            return str(error).partition(f"{name}: ")[2]

    for value in [
        True,
        -2,
        -1,
        0,
        3,
        2.5,
        400,
        "",
        "a",
        "Steps",
        [],
        [1],
        [0, -1],
        [1, 2, 3],
        ["fit", "fit"],
    ]:
        in_a_lesson = outcome(parse, LESSON.format(name, json.dumps(value)), "mine")
        assert in_a_lesson == outcome(look_from, {"display": {name: value}}), value


def test_a_repeated_view_is_shown_once():
    assert look_from({"display": {"views": ["fit", "fit"]}}).display.views == ("fit",)


@pytest.mark.parametrize("name", SAVED)
@pytest.mark.parametrize("value", [{"a": 1}, [[]], [float("nan")] * 2])
def test_a_wrong_value_is_refused_with_its_place(name, value):
    with pytest.raises(InputError, match=f"^look: display: {name}: "):
        look_from({"display": {name: value}})


@pytest.mark.parametrize(
    "record",
    [
        [],
        {"display": {"views": []}},
        {"display": {"views": ["pie"]}},
        {"display": {"panel": "pie"}},
        {"display": {"sqares": True}},
        {"enlarged": "pie"},
        {"zooms": {"fit": {}}},
        look_record(Look(zooms={"fit": replace(ZOOM, x=Range("x", "linear", 2, 2))})),
    ],
)
def test_a_look_that_cannot_be_shown_is_refused(record):
    with pytest.raises(InputError, match=r"^look"):
        look_from(json.loads(json.dumps(record)))


def test_version_1_has_no_look_and_the_chosen_controls_are_kept():
    assert load(Path(__file__).parents[1] / "data/version-1.gdviz").look is None
    assert look_from(look_record(Look(Display(controls=("steps",))))).display.controls == ("steps",)
