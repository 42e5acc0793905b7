"""Loss and the Compare table, for runs with held-out rows and for runs whose costs differ."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose

from gdviz.core.samples import Sample
from gdviz.explain.comparison import COMPARISONS, comparison_notes, comparison_table
from gdviz.files.spreadsheets import write_history
from gdviz.state.edits import basic as edits
from gdviz.state.playback import Playback, pace_of
from gdviz.views import marks
from gdviz.views.answers import visible
from tests.support import noisy
from tests.views.looking import Shown, scene_of

DATA = Sample("curve", 30).experiment().data
VARIANTS = [{}, {"l2": 0.1}, {"degree": 1}, {"cost": "mae"}, {"cost": "sse"}, {"batch_size": 4}, {"seed": 1}]


def ended(**options):
    options = {"degree": 5, "scale": "standard", "steps": 60} | options
    return scene_of(DATA.x, DATA.y, step=10**6, **options)


def squared_error(run, part, step=-1):
    rows = run.model.examples.parts[part]
    *weights, bias = run.objective.coordinates.to_data(run.trace.parameters[step])
    return np.mean((np.polyval([*weights[::-1], bias], rows.x[:, 0]) - rows.y) ** 2)


def ends(shown, name):
    return {line.colour: line.points[-1, 1] for line in shown.all(marks.Line, name)}


def table(scene):
    headings, *rows = comparison_table(scene.results.runs)
    return dict(zip(headings, zip(*rows, strict=True), strict=True))


@pytest.fixture(scope="module")
def stopped():
    return ended(validation_fraction=0.2, test_fraction=0.2, early_stopping=3, optimizer="momentum")


@pytest.mark.parametrize(
    ("other", "axis", "power"),
    [
        ({"l2": 0}, "cost without penalty", 1),
        ({"cost": "mae"}, "RMSE", 0.5),
        ({"cost": "half-mse"}, "RMSE", 0.5),
    ],
)
def test_runs_with_different_costs_are_drawn_and_listed_by_a_shared_measure(other, axis, power):
    scene = ended(l2=0.01, test_fraction=0.4, pinned=[other])
    shown = Shown("loss", scene)
    assert shown.viewport.axes.y.name.startswith(axis)
    assert not shown.all(marks.Line, "best")
    columns = table(scene)
    assert list(columns) == ["training RMSE", "test RMSE", "status"]
    for name, part, heading in (("cost", "train", "training RMSE"), ("test", "test", "test RMSE")):
        errors = np.array([squared_error(run, part) for run in scene.results.runs])
        assert ends(shown, name) == pytest.approx({"run0": errors[0] ** power, "run1": errors[1] ** power})
        assert_allclose(list(map(float, columns[heading])), np.sqrt(errors), rtol=1e-4)


@pytest.mark.parametrize("held_out", [0, 0.3])
def test_no_curve_runs_below_the_best_possible(held_out):
    scene = ended(test_fraction=held_out, pinned=VARIANTS[1:], learning_rate=None)
    names = set()
    for pair in combinations(scene.results.runs, 2):
        for runs in (pair, pair[::-1], pair[:1]):
            shown = Shown("loss", replace(scene, results=replace(scene.results, runs=runs)))
            for best in shown.all(marks.Line, "best"):
                name = shown.one(marks.Label, "best").text
                names.add(name)
                curves = ["cost", "test", "future batch"] if name == "best possible" else ["cost"]
                for line in (line for curve in curves for line in shown.all(marks.Line, curve)):
                    assert line.points[:, 1].min() >= best.points[0, 1] * (1 - 1e-9)
    assert ("best for the training rows" if held_out else "best possible") in names


@pytest.mark.parametrize(("name", "option"), [("degrees", "degree"), ("penalties", "l2")])
def test_ready_made_sets_are_judged_on_validation_rows_and_not_on_the_test(name, option):
    specs = COMPARISONS[name].specs(ended(test_fraction=0.2).run.plan, print)
    assert {spec.validation_fraction for spec in specs} == {0.2}
    values = [{option: getattr(spec, option)} for spec in specs]
    scene = ended(test_fraction=0.2, validation_fraction=0.2, pinned=values[1:], **values[0])
    shown = Shown("loss", scene)
    expected = {f"run{number}": squared_error(run, "validation") for number, run in scene.results.numbered}
    assert len(set(expected.values())) == 3 and ends(shown, "validation") == pytest.approx(expected)
    assert not shown.all(marks.Line, "test")
    assert list(table(scene)) == ["training RMSE", "validation RMSE", "status"]


def test_classifiers_with_different_penalties_are_listed_by_their_validation_cost():
    scene = scene_of(*noisy("logistic"), model="logistic", validation_fraction=0.3, pinned=[{"l2": 1}])
    columns = table(scene)
    assert list(columns) == ["accuracy", "validation accuracy", "validation cost", "status"]
    for run, cell in zip(scene.results.runs, columns["validation cost"], strict=True):
        rows = run.model.examples.validation
        z = rows.x @ run.end[:2] + run.end[2]
        assert float(cell) == pytest.approx(np.mean(np.logaddexp(0, z) - rows.y * z), rel=1e-4)


def test_runs_that_hold_out_different_rows_are_not_called_comparable():
    assert "not a fair" in comparison_notes(ended(validation_fraction=0.2, pinned=[{"seed": 1}]).runs)[-1]


def test_loss_marks_the_lowest_validation_cost_unless_answers_are_hidden(stopped):
    run = stopped.run
    costs = [squared_error(run, "validation", step) for step in range(run.steps + 1)]
    shown = Shown("loss", stopped)
    assert_allclose(shown.one(marks.Line, "validation").points[:, 1], costs)
    assert run.model.examples.test and not ends(shown, "test")  # they must choose nothing
    assert_allclose(shown.one(marks.Dots, "best step").points, [np.argmin(costs), min(costs)])
    hidden = visible(shown.foreground, replace(stopped.display, hide_answers=True))
    assert "best step" not in {mark.name for mark in hidden}


def test_play_ends_on_the_kept_step_and_later_steps_can_still_be_seen(stopped):
    run = stopped.run
    played = Playback().started(run.steps, True).advanced(60, pace_of((run,), run.steps), run.steps, True)
    state = replace(Shown("loss", stopped).state, playback=played)
    assert state.scene.step == run.best_step < run.steps
    assert edits.go_to(state, run.steps).scene.step == run.steps
    assert edits.toggle_answers(state).scene.step == run.steps


@pytest.mark.parametrize("test_fraction", [0, 0.5, 0.9])
def test_early_stopping_in_the_window_sets_validation_rows_aside(test_fraction):
    state = Shown("loss", ended(test_fraction=test_fraction, steps=1)).state
    spec = edits.set_options(state, {"early_stopping": "5"}).experiment.spec
    assert spec.early_stopping == 5 and 0 < spec.validation_fraction < (1 - test_fraction) / 2
    assert edits.set_options(state, {"early_stopping": ""}).experiment.spec.validation_fraction == 0


def test_the_history_has_both_held_out_costs(stopped, tmp_path):
    write_history(tmp_path / "steps.csv", stopped.run)
    last = np.genfromtxt(tmp_path / "steps.csv", delimiter=",", names=True, encoding="utf-8-sig")[-1]
    for part in ("validation", "test"):
        assert last[f"{part}_cost"] == pytest.approx(squared_error(stopped.run, part))
