"""Precision, recall, AUC, the threshold and softmax's stages, against scikit-learn and SciPy."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from pytest import approx
from scipy.special import expit, logit, softmax
from sklearn import metrics

from gdviz.cli import main
from gdviz.core.display import Display
from gdviz.core.text import percent
from gdviz.explain.report import report_lines
from gdviz.objectives.models.scores import roc_curve, scores_of
from gdviz.state import runner
from gdviz.training.predict import predict_typed
from gdviz.views.marks import Caption, Dots, Inscription, Line, Polygons, Prompt, Tags
from tests.views.looking import Shown, scene_of

RANDOM = np.random.default_rng(0)
Y = 1.0 * (np.arange(90) % 3 == 0)
X = 1.5 * Y + RANDOM.normal(size=90)
TRAIN, VALIDATION, TEST = slice(50), slice(50, 70), slice(70, 90)
SPLIT = {"validation_fraction": 2 / 9, "test_fraction": 2 / 9, "split": "last"}


@cache
def logistic(threshold=0.3, **options):
    return scene_of(X, Y, step=20, model="logistic", threshold=threshold, **SPLIT | options)


def probabilities(scene, step=20):
    weight, bias = scene.run.trace.parameters[step]
    return expit(weight * X + bias)


def four(scores):
    return [
        np.nan if each is None else each for each in (scores.precision, scores.recall, scores.f1, scores.auc)
    ]


def theirs(actual, given, chances):
    shares = metrics.precision_recall_fscore_support(
        actual, given, labels=[True], average=None, zero_division=np.nan
    )[:3]
    return [*np.ravel(shares), metrics.roc_auc_score(actual, chances) if np.ptp(1 * actual) else np.nan]


@pytest.mark.parametrize("seed", range(40))
def test_scores_are_scikit_learn_s_with_ties_and_are_none_where_undefined(seed):
    random = np.random.default_rng(seed)
    rows = random.choice([1, 3, 8, 200])
    y = 1.0 * (random.random(rows) < random.choice([0.05, 0.5, 0.95]))
    chances = random.random(rows).round(random.choice([0, 1, 9]))
    threshold = random.choice([0, 0.3, 0.5, 0.999])
    scores = scores_of(chances, y, threshold, classifies=True)
    assert four(scores) == approx(theirs(y == 1, chances >= threshold, chances), nan_ok=True)

    y = random.integers(0, 3, rows)
    chances = softmax(random.integers(0, 3, (rows, 3)), 1)
    scores = scores_of(chances, y, 0.5, classifies=True)
    assert np.isnan(four(scores)).all() and len(scores.by_class) == 3
    for own, each in enumerate(scores.by_class):
        assert four(each) == approx(theirs(y == own, chances.argmax(1) == own, chances[:, own]), nan_ok=True)


def test_an_undefined_prediction_leaves_no_roc_curve():
    assert roc_curve(np.array([0.2, np.nan, 0.7]), np.array([False, True, True])) is None


def test_the_threshold_rules_every_view_and_prediction():
    scene = logistic()
    given = probabilities(scene) >= 0.3
    assert (given != (probabilities(scene) >= 0.5)).any()
    fit = Shown("fit", scene)
    assert fit.one(Dots, "wrong").points[:, 0] == approx(X[given != Y])
    assert fit.one(Line, "threshold").points[:, 1] == approx(0.3)
    weight, bias = scene.run.trace.parameters[20]
    assert fit.one(Line, "boundary").points[:, 0] == approx((logit(0.3) - bias) / weight)
    readings = [caption.text for caption in Shown("accuracy", scene).all(Caption, "reading")]
    for rows, part, reading in zip((TRAIN, VALIDATION), ("train", "validation"), readings, strict=True):
        assert part in reading and reading.endswith(f"{np.mean((given == Y)[rows]):.1%}")
    for rows, part in ((TRAIN, "train"), (VALIDATION, "validation"), (TEST, "test")):
        display = Display(confusion_test=part == "test", confusion_validation=part == "validation")
        counts = Shown("confusion", replace(scene, display=display)).one(Tags, "counts").texts
        assert list(map(int, counts)) == metrics.confusion_matrix(Y[rows], given[rows]).ravel().tolist()
    typed = predict_typed(scene.run, ", ".join(map(str, X)), 20)
    assert typed.classes == [str(int(each)) for each in given]


def test_the_boundary_of_two_features_lies_at_the_threshold():
    x = np.column_stack([X, np.roll(X, 3)])
    scene = scene_of(x, Y, step=20, model="logistic", threshold=0.3)
    *weights, bias = scene.run.trace.parameters[20]
    assert expit(Shown("fit", scene).one(Line, "model").points @ weights + bias) == approx(0.3)


@pytest.mark.parametrize("model", ["linear", "logistic"])
@pytest.mark.parametrize("features", [1, 2, 3])
def test_every_form_of_fit_tells_the_three_parts_apart(model, features):
    x = np.column_stack([np.roll(X, shift) for shift in range(features)])
    shown = Shown("fit", scene_of(x, Y, model=model, **SPLIT))
    dots = [shown.all(Dots, name) for name in ("rows", "validation", "test")]
    assert [sum(len(each.points) for each in part) for part in dots] == [50, 20, 20]
    assert len({part[0].fill for part in dots}) == 3


@pytest.mark.parametrize(
    ("options", "rows", "note"),
    [({}, VALIDATION, "validation rows"), ({"validation_fraction": 0}, slice(70), "training rows")],
)
def test_threshold_counts_the_rows_that_may_choose(options, rows, note):
    scene = logistic(**options)
    shown = Shown("threshold", scene)
    chances, actual = probabilities(scene)[rows], Y[rows]
    assert shown.view.note(scene) == note
    recall, precision = (mark.text for mark in shown.all(Inscription, "sentence"))
    assert f"recall {metrics.recall_score(actual, chances >= 0.3):.1%}".replace("100.0", "100") in recall
    assert f"precision {metrics.precision_score(actual, chances >= 0.3):.1%}" in precision
    assert shown.one(Inscription, "auc").text.endswith(f"{metrics.roc_auc_score(actual, chances):.3f}")
    low, high = shown.one(Line, "guessing").points
    point = (shown.one(Dots, "now").points - low) / (high - low)
    assert point == approx([np.mean(chances[actual == own] >= 0.3) for own in (0, 1)])
    line = shown.one(Line, "threshold").points
    for own, bars in enumerate(shown.all(Polygons, "rows")):
        counts = (np.ptp(bars.corners[..., 1], axis=1) / np.ptp(line[:, 1])) ** 2 * np.sum(actual == 0)
        assert counts.sum() == approx(np.sum(actual == own))
        assert counts[bars.corners[:, 0, 0] > line[0, 0]].sum() == approx(
            np.sum(chances[actual == own] >= 0.3)
        )


def test_threshold_makes_up_no_precision_and_takes_a_click():
    shown = Shown("threshold", logistic(0.99))
    assert "no precision" in shown.all(Inscription, "sentence")[1].text
    left, right = shown.all(Line, "axis")[0].points[1:]
    assert shown.click(*(0.75 * left + 0.25 * right + [0, 0.1])).experiment.spec.threshold == 0.25
    assert shown.drag(right, left - 1).experiment.spec.threshold == 0.01


def test_threshold_is_about_the_rarer_class_on_either_side():
    scene = scene_of(X, 1 - Y, step=20, model="logistic", threshold=0.7)
    shown = Shown("threshold", scene)
    chances = 1 - probabilities(scene)
    precision, recall, _f1, auc = theirs(Y == 1, chances > 0.3, chances)
    finds, alarms = (mark.text for mark in shown.all(Inscription, "sentence"))
    assert f"30 “y = 0” rows (recall {percent(recall)})" in finds and f"{precision:.1%}" in alarms
    assert shown.one(Inscription, "auc").text.endswith(f"{auc:.3f}")
    assert shown.one(Inscription, "threshold").text == "← below 0.7: predicted “y = 0”"
    assert shown.one(Polygons, "called").corners[..., 0].max() == shown.one(Line, "threshold").points[0, 0]


def test_fit_rings_the_row_of_softmax_and_a_click_on_a_point_chooses_it():
    x = np.column_stack([X, np.roll(X, 3)])
    display = {"views": ("fit", "softmax"), "graph_row": 4}
    scene = scene_of(x, np.arange(90) % 3, display=display, model="softmax", **SPLIT)
    fit = Shown("fit", scene)
    assert fit.one(Dots, "chosen").points == approx(x[4])
    for row in (11, 85):  # a training row and a test row
        state = fit.click(*x[row])
        assert state.experiment.frame.rows == 90
        assert Shown("fit", replace(scene, display=state.display)).one(Dots, "chosen").points == approx(
            x[row]
        )
    assert not Shown("fit", replace(scene, display=Display(views=("fit",)))).all(Dots, "chosen")


def test_softmax_shows_the_chosen_row_at_this_step():
    y = np.arange(90) % 3
    scene = scene_of(X, y, step=9, model="softmax", display={"graph_row": 4})
    weights, biases = scene.run.trace.parameters[9].reshape(2, 3)
    for row, each in ((4, scene), (7, replace(scene, lit_row=7))):
        shown = Shown("softmax", each)
        z = weights * X[row] + biases
        texts = [
            [text.replace("−", "-").strip("%") for text in tags.texts] for tags in shown.all(Tags, "numbers")
        ]
        assert np.array(texts, float) == approx(np.array([z, np.exp(z), 100 * softmax(z)]), rel=6e-3)
        assert shown.one(Tags, "classes").framed == y[row]
    assert Shown("softmax", scene).click(0.5, 0.5).display.graph_row == 5
    assert "two classes" in Shown("threshold", scene).one(Prompt, "message").text
    text = "\n".join(report_lines(scene.run))
    assert "RMSE" not in text and all(f"{own.auc:.3f}" in text for own in scene.run.scores["train"].by_class)


def test_the_command_line_counts_each_part_at_the_threshold(capsys):
    flags = "--threshold 0.05 --validation-fraction 0.3 --test-fraction 0.2 --steps 300 --json"
    assert main(["fit", "sample:rare", *flags.split()]) == 0
    told = json.loads(capsys.readouterr().out)
    assert [told[f"{part}_rows"] for part in ("train", "validation", "test")] == [500, 300, 200]
    (_right, alarms), (missed, found) = told["validation_confusion"]
    scores = told["scores"]["validation"]
    assert found and (scores["precision"], scores["recall"]) == (
        found / (found + alarms),
        found / (found + missed),
    )


def test_a_drag_of_the_threshold_trains_nothing_and_is_one_step_of_undo(open_window, monkeypatch):
    user = open_window("sample:xor", steps=40).menu("View", "Views", "Threshold")
    user.session.go_to(30)
    trace = user.run.trace
    undo_steps = len(user.session.state.undo)
    monkeypatch.setattr(runner, "execute", None)
    user.drag("threshold", (0.4, 0.6), (0.25, 0.6))
    assert user.run.trace is trace and user.scene.step == 30
    assert user.run.plan.spec.threshold == user.session.experiment.spec.threshold < 0.4
    given = user.result.predict(user.run.data.x) >= user.run.plan.spec.threshold
    assert user.run.scores["train"].precision == approx(metrics.precision_score(user.run.data.y, given))
    assert len(user.session.state.undo) == undo_steps + 1
    assert user.keys("Ctrl+Z").run.plan.spec.threshold == 0.5 and user.run.trace is trace


def test_the_report_of_a_run_that_stopped_early_names_its_step():
    run = logistic(early_stopping=3, learning_rate=3, steps=300).run
    assert run.best_step < run.steps
    assert f"the model of step {run.best_step}," in "\n".join(report_lines(run))
