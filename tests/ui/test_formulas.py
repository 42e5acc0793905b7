"""Typed functions and hypotheses in the real window."""

import csv
import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PySide6.QtTest import QTest

from gdviz.core.display import Display
from gdviz.core.errors import InputError
from gdviz.core.experiment import of_function
from gdviz.files.experiment_file import load, save
from gdviz.sources import Request
from tests.user import cells


def field_of(user, option="function"):
    return user.central.sidebar.controls[option]


def paused(user, control):
    return user.until(lambda: not control._pause.isActive()).wait()


def test_the_first_window_has_no_formula_field(user):
    assert not field_of(user).isVisible() and not field_of(user, "hypothesis").isVisible()
    user.session.change(unfolded=frozenset({"model"}))
    assert not field_of(user, "hypothesis").isVisible()


def test_a_function_shows_nothing_of_data(open_window):
    user = open_window("function:bowl").keys("Ctrl+3", "Ctrl+7")
    assert not user.central.panels.isVisible()
    shown = {name for name, control in user.central.sidebar.controls.items() if control.isVisible()}
    assert shown == {"function", "learning_rate", "steps", "optimizer"}
    user.panel("compare")
    texts = {button.text() for button in user.buttons()}
    assert "Three rates" in texts and not texts & {"Data", "Check", "Three batch sizes", "clear"}


@pytest.mark.parametrize(
    ("text", "views"),
    [("w^2", ("cost", "loss")), ("a^2 + b^2 + c^4", ("cost", "loss", "weights", "map"))],
)
def test_the_views_follow_the_number_of_variables(open_window, text, views):
    user = open_window("function:bowl").set("function", text)
    assert user.session.state.visible_views == views
    assert (user.plot("cost").axes.x.name, user.plot("cost").axes.y.name) == (text[0], "f")
    assert user.keys("Ctrl+Z").session.state.visible_views[0] == "map"


def test_data_gets_its_views_back(open_window):
    user = open_window("function:bowl").menu("Slice of f", "More", "Basins").press("use data")
    assert user.session.state.views == Display.views


def test_a_mistake_is_pointed_at_and_the_picture_stays(open_window):
    user = open_window("function:bowl")
    control, run = field_of(user), user.run
    paused(user.type_into(control.field, "x^2 + <b>y"), control)
    assert "character 7" in control.mistake.text() and "&nbsp;&lt;&nbsp;</b>b&gt;y" in control.pointer.text()
    assert user.run is run and control.preview.accessibleName() == "f(x, y) = x² + y²"
    user.menu("presets", "Bowl")
    assert control.field.text() == "x^2 + y^2" and not control.mistake.isVisible()


def test_a_stretch_of_typing_is_one_edit_that_keeps_start_and_rate(open_window):
    user = open_window("function:bowl", learning_rate=0.02)
    control, before = field_of(user), user.session.experiment
    user.type_into(control.field, "x^2")
    assert control.preview.accessibleName() == "f(x) = x²"
    assert paused(user, control).run.trace.size == 1
    QTest.keyClicks(control.field, " + 5*y^2")
    user.keys("Return")
    assert user.run.plan.rate == 0.02
    assert_allclose(user.run.trace.parameters[:2], [[-4, 3], [-4 * 0.96, 3 * 0.8]])
    assert user.keys("Ctrl+Z").session.experiment == before and control.field.text() == "x^2 + y^2"


def test_a_preset_brings_its_start_to_all_runs_and_an_auto_rate(open_window):
    user = open_window("function:bowl", learning_rate=0.4, start="1, 2").keys("Ctrl+P")
    user.set("function", "x^2 + 2*y^2")
    assert [tuple(run.plan.start) for run in user.scene.runs] == [(1, 2), (1, 2)]
    user.menu("presets", "Rosenbrock")
    assert [tuple(run.plan.start) for run in user.scene.runs] == [(-1.2, 1), (-1.2, 1)]
    assert user.session.experiment.spec.learning_rate is None


@pytest.mark.parametrize(("text", "bottom"), [("u - log(u - 2)", 3), ("(u - 1)^2", 1)])
def test_a_new_formula_starts_where_there_is_a_slope(open_window, text, bottom):
    run = open_window("function:bowl").set("function", text).run
    assert run.steps > 0
    assert_allclose(run.end, [bottom], rtol=1e-4)


def test_a_refused_start_can_be_typed_again(open_window):
    user = open_window("function:x - log(x) + y^2")
    fields = user.central.sidebar.named_start.fields
    assert not user.type_into(fields["x"], "-1").keys("Return").scene.has_run
    user.type_into(fields["y"], "many").keys("Return")
    assert "must be a number" in user.message and fields["y"].text() == "1"
    assert tuple(user.type_into(fields["x"], "4").keys("Return").run.plan.start) == (4, 1)


def test_own_hypothesis_from_the_model_to_a_prediction(user):
    x, y = user.run.data.x[:, 0], user.run.data.y
    user.set("model", "own")
    control = field_of(user, "hypothesis")
    assert control.isVisible() and control.field.text() == "a*x + b"
    run = user.run
    assert user.set("hypothesis", "a*t").run is run and "must use the features" in control.mistake.text()

    user.set("hypothesis", "a*x^2 + c")
    best = np.polyfit(x**2, y, 1)
    assert_allclose(user.run.objective.coordinates.to_data(user.run.end), best, rtol=1e-4)
    a, c = (float(field.text()) for field in user.central.sidebar.named_start.fields.values())
    assert_allclose(user.run.objective.coordinates.to_data(user.run.plan.start), [a, c])
    user.set("learning_rate", "0.001")  # a new rate keeps the auto start
    assert_allclose(user.run.objective.coordinates.to_data(user.run.plan.start), [a, c])
    user.keys("Home").drag("fit", (2.5, a * 2.5**2 + c), (2.5, 4))
    a, c = (float(field.text()) for field in user.central.sidebar.named_start.fields.values())
    assert a * 2.5**2 + c == pytest.approx(4, abs=0.15)

    user.set("learning_rate", "auto")
    results = user.panel("results")
    user.type_into(results.typed, "7")
    assert float(cells(results.predictions)[0][1]) == pytest.approx(np.polyval(best, 49), rel=1e-4)
    assert user.set("model", "linear").session.experiment.spec.hypothesis is None and not control.isVisible()


def test_a_classifier_s_own_hypothesis_is_a_sigmoid(open_window):
    user = open_window("sample:classes").set("model", "own")
    assert user.session.experiment.spec.hypothesis == "sigmoid(a1*x1 + a2*x2 + b)" and user.scene.has_run


def test_a_function_comes_back_after_a_quit(open_window):
    first = open_window("function:beale").set("function", "p^2 + q^4").autosaved()
    first.window.close()
    assert field_of(open_window()).field.text() == "p^2 + q^4"


def test_the_history_names_the_variables(open_window, tmp_path):
    user = open_window("function:x^2/20 + y^2", learning_rate=0.5, steps=1)
    user.menu("Export", "Step history").pick_file(tmp_path / "h.csv")
    lines = list(csv.reader((tmp_path / "h.csv").read_text("utf-8-sig").splitlines()))
    assert lines[0][:3] == ["step", "x", "y"]
    assert_allclose(np.array(lines[2], float), [1, 0.95, 0, 0.95**2 / 20])


@pytest.mark.parametrize(
    ("runs", "words"),
    [
        ([{"function": "x + " * 600 + "x"}], "2,000 characters"),
        ([{"function": "sin(" * 150 + "x" + ")" * 150}], "inside each other"),
        ([{"hypothesis": "-" * 1900 + "x"}], "inside each other"),
        ([{"function": "bowl"}, {}], "same function"),
    ],
)
def test_a_bad_formula_in_a_file_is_refused(user, tmp_path, runs, words):
    path = tmp_path / "bad.gdviz"
    save(path, of_function("bowl"), 0)
    path.write_text(json.dumps(json.loads(path.read_text("utf-8")) | {"runs": runs}), "utf-8")
    with pytest.raises(InputError, match=words):
        load(path)
    before = user.session.experiment
    user.workspace.documents.open(Request(str(path)))
    assert words in user.wait().message and user.session.experiment is before


def test_a_hypothesis_s_start_follows_the_pointer_on_the_map(user):
    user.set("hypothesis", "a*x^p")
    start, seen = user.run.plan.start, []
    frame = user.plot("map").axes
    end = start + 0.1 * np.array([frame.x.span, frame.y.span])
    user.drag(
        "map", start, end, during=lambda: seen.append((user.wait().run.plan.start, user.plot("map").axes))
    )
    assert {axes for _start, axes in seen} == {frame}
    assert_allclose((seen[-1][0] - start) / (end - start), 1, atol=0.1)


def test_a_function_can_become_a_lesson(open_window, tmp_path):
    path = tmp_path / "mine.toml"
    open_window("function:saddle").menu("Export", "Lesson file").pick_file(path)
    user = open_window(path)
    assert user.session.state.place and user.run.plan.spec.function == "saddle"
    assert "fit" not in user.session.state.views


def test_other_optimizers_follow_the_start_and_a_plain_pin_stays(open_window):
    user = open_window("function:bowl", optimizer="momentum").keys("Ctrl+P")
    user.set("optimizer", "gd").keys("Ctrl+P").drag("map", (-4, 3), (2, 1))
    starts = [run.plan.start for run in user.session.results.runs]
    assert_allclose(starts, [(2, 1), (2, 1), (-4, 3)], atol=0.1)
