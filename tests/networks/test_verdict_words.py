"""A verdict's words are true of its run, also on the few rows that a student draws."""

import re

import numpy as np
import pytest

import gdviz
from gdviz.cli import main
from gdviz.diagnosis.verdict import diagnose
from gdviz.state.captions import verdict_tone

_TURN = np.linspace(0, np.pi, 12)
MOONS = np.r_[np.c_[np.cos(_TURN), np.sin(_TURN)], np.c_[1 - np.cos(_TURN), 0.4 - np.sin(_TURN)]]
SIDES = np.repeat([0, 1], 12)
FEWER = [0, 2, 3, 5, 6, 8, 9, 11, 12, 14, 15, 17, 18, 20, 21, 23]
RELU = {"hidden": [3], "activation": "relu"}


def on_moons(rows=slice(None), **options):
    return gdviz.fit(MOONS[rows], SIDES[rows], model="logistic", **options)


def accuracy(run):
    return np.mean((run.predict(MOONS) > 0.5) == SIDES)


def test_a_level_run_that_a_real_run_beats_is_no_success_and_each_fix_gets_all_rows_right():
    run = on_moons(**RELU, seed=1)
    assert accuracy(run) < 0.95
    assert (run.status, list(run.causes)) == ("unfinished", [])
    assert run.verdict.startswith("Stalled") and "100% right" in run.verdict and "noise" in run.verdict
    assert run.fixes
    assert all(accuracy(on_moons(**RELU | {"seed": 1} | dict(fix.options))) == 1 for fix in run.fixes)


def test_a_solved_run_whose_cost_still_falls_has_not_levelled_off():
    run = on_moons(**RELU, seed=20)
    assert run.status == "converged"
    assert "100%" in run.verdict and "More steps" in run.verdict and "levelled" not in run.verdict
    assert on_moons(**RELU, seed=20, steps=2 * run.steps).cost < 0.8 * run.cost


def test_a_solved_regression_gives_the_share_that_it_explains():
    x = np.linspace(0, 10, 40)
    y = 50 + 20 * np.sin(x) + 3 * x
    run = gdviz.fit(x, y, hidden=[8])
    assert f"explains {min(1 - np.mean((run.predict(x) - y) ** 2) / y.var(), 0.999):.1%}" in run.verdict
    assert "levelled" not in run.verdict


def test_hops_are_told():
    run = on_moons(hidden=[1])
    before, last = np.diff(run._run.trace.parameters[-3:], axis=0)
    assert before @ last < 0
    assert "hop from side to side" in diagnose(run._run).findings[0].sentence


@pytest.mark.parametrize("options", [RELU, {}])
def test_a_cost_that_rose_does_not_suggest_waiting(options):
    run = on_moons(**options, learning_rate=1_000, steps=500)
    assert run.cost > 2 * run.history.cost[0]
    assert run.verdict.startswith("Worse than at the start")


@pytest.mark.parametrize("rows", [slice(None), FEWER])
def test_a_straight_boundary_on_moons_is_offered_a_hidden_layer(rows):
    run = on_moons(rows)
    assert "best straight boundary" in run.verdict
    assert f"{np.mean((run.predict(MOONS[rows]) > 0.5) == SIDES[rows]):.0%} of the training" in run.verdict
    assert [fix.label for fix in run.fixes] == ["Add a hidden layer"]
    assert verdict_tone(diagnose(run._run)) == "warn"


@pytest.mark.parametrize("seed", range(12))
def test_a_straight_boundary_through_noise_has_no_cause(seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=(100 + 40 * seed, 2))
    run = gdviz.fit(x, 1 * (x.sum(1) + random.normal(size=len(x)) > 0), model="logistic")
    assert (run.status, list(run.causes), list(run.fixes)) == ("converged", [], [])


@pytest.mark.parametrize(("model", "classes"), [("logistic", 2), ("softmax", 3)])
def test_classes_are_only_known_to_be_apart_in_the_training_rows(model, classes):
    y = np.arange(30) % classes
    run = gdviz.fit(5 * y + np.linspace(0, 1, 30), y, model=model, test_fraction=0.2)
    assert re.search("(In the training rows, some boundary|no training row on the wrong side)", run.verdict)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (RELU | {"init": "zeros"}, "3 of 3 units started with all their weights at 0"),
        (RELU | {"hidden": [1], "start": [0.1, 0.1, -9, 1, 0]}, "The only unit of hidden layer 1 is dead"),
    ],
)
def test_idle_units_in_plain_words(options, words):
    assert words in diagnose(on_moons(**options, learning_rate=0.1, steps=200)._run).text


def test_the_vanished_gradient_is_a_rows_at_the_named_step():
    x, y = gdviz.generate("xor", size=4, noise=0)
    run = gdviz.fit(
        x, y, model="logistic", hidden=[4] * 4, activation="sigmoid", learning_rate=0.1, steps=2_000
    )
    values = [np.asarray(x)]
    for w, b in run.layers:
        values.append(1 / (1 + np.exp(-values[-1] @ w - b)))
    output = slopes = values[-1] - np.asarray(y)[:, None]
    for (w, _b), value in zip(run.layers[:0:-1], values[-2:0:-1], strict=True):
        slopes = slopes @ w.T * value * (1 - value)
    said = re.search(r"At step 2,000, .* about 1/([\d,]+)", diagnose(run._run).text)[1]
    ratio = np.sqrt(np.mean(output**2) / np.mean(slopes**2))
    assert float(said.replace(",", "")) == pytest.approx(ratio, rel=0.05)


def test_a_refused_prediction_still_names_the_chosen_columns(tmp_path, capsys):
    table = tmp_path / "fruit.csv"
    rows = (f"{100 + 7 * i},{i % 5},{10 + i % 7},{('apple', 'pear', 'kiwi')[i % 3]}" for i in range(30))
    table.write_text("\n".join(["weight,width,sugar,fruit", *rows]), "utf-8")
    assert main(["fit", str(table), "--steps", "5", "--predict", "100,5,14"]) == 2
    error = capsys.readouterr().err
    assert "--y" in error and "one value for each" in error


def test_a_loop_with_batches_that_is_watched_once_an_epoch_is_told_to_watch_each_update():
    x = np.linspace(0, 2, 24)
    y = 2 * x + np.sin(9 * x)
    watch = gdviz.watch(x, y, learning_rate=0.05)
    line = np.zeros(2)
    for _epoch in range(12):
        watch(*line)
        for rows in np.arange(24).reshape(8, 3).T:
            misses = line[0] * x[rows] + line[1] - y[rows]
            line = line - 0.1 * np.array([misses @ x[rows], misses.sum()]) / 8
    result = watch.check()
    assert result.outcome == "undecided"
    assert "watch each update" in result.message and "my_cost" not in result.message


def test_two_fixes_that_change_the_same_are_offered_once():
    options = {"hidden": [4], "steps": 20, "batch_size": 16}
    fixes = on_moons(**options).fixes
    costs = [on_moons(**options | dict(fix.options)).cost for fix in fixes]
    assert costs and len(set(costs)) == len(costs)
