"""A sigmoid under a squared cost, no activation, and He's first weights."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gdviz
from gdviz.core.settings.spec import RunSpec
from gdviz.explain.scripts import STYLES
from gdviz.explain.working import working_for
from gdviz.lessons import parse
from tests.networks.test_scripts import assert_repeats


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


@pytest.mark.parametrize(("cost", "factor"), [("mse", 2 / 40), ("half-mse", 1 / 40), ("sse", 2)])
def test_a_sigmoid_with_squared_error_is_the_textbooks_back_propagation(cost, factor):
    x, y = gdviz.generate("xor")
    options = {"hidden": 3, "activation": "sigmoid", "learning_rate": 0.05, "steps": 20}
    run = gdviz.fit(x, y, model="logistic", cost=cost, **options)
    w1, b1, w2, b2 = np.split(run.start, [6, 9, 12])
    w1 = w1.reshape(2, 3)
    for _step in range(20):
        hidden = sigmoid(x @ w1 + b1)
        output = sigmoid(hidden @ w2 + b2)
        last = 0.05 * factor * (output - y) * output * (1 - output)
        first = np.outer(last, w2) * hidden * (1 - hidden)
        w1, b1, w2, b2 = w1 - x.T @ first, b1 - first.sum(0), w2 - last @ hidden, b2 - last.sum()
    assert_allclose(run.parameters, np.r_[w1.ravel(), b1, w2, b2], rtol=1e-10)


@pytest.mark.filterwarnings("ignore::DeprecationWarning:keras")
@pytest.mark.parametrize("style", STYLES)
def test_its_scripts_repeat_it(style, tmp_path, capsys):
    options = {"model": "logistic", "cost": "half-mse", "hidden": 2, "activation": "leaky-relu", "steps": 5}
    assert_repeats(gdviz.fit(*gdviz.generate("xor"), **options)._run, style, tmp_path, capsys)
    options = {"model": "logistic", "cost": "sse", "hypothesis": "sigmoid(a*x + b)", "learning_rate": 0.1}
    typed = gdviz.fit([1, 2, 3, 4], [0, 1, 0, 1], steps=5, **options)
    exec(typed.code(style), {})
    printed = dict(line.split(": ") for line in capsys.readouterr().out.splitlines() if ": " in line)
    assert_allclose([float(printed[name]) for name in "ab"], typed.parameters, rtol=1e-6)
    assert_allclose(float(printed["RMSE"]), typed.scores["train"].rmse, rtol=1e-6)


def test_its_working_adds_up_squares():
    x, y = gdviz.generate("classes", size=4)
    run = gdviz.fit(x, y, model="logistic", cost="sse", learning_rate=0.5, steps=1)
    working = working_for(run._run.objective, run._run, 1, 0)
    assert_allclose(working.table(0, 4)[:, working.headings.index("square")], (run.predict(x) - y) ** 2)


def test_one_sigmoid_under_squared_error_learns_a_gate_and_stops():
    run = gdviz.fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 0, 1], model="logistic", cost="mse")
    assert (run.status, run.scores["train"].accuracy) == ("converged", 1) and run.steps <= 20_000


@pytest.mark.parametrize("cost", ["mse", "sse"])
def test_a_squared_cost_is_not_judged_as_if_it_were_log_loss(cost):
    run = gdviz.fit(*gdviz.generate("classes", size=60, noise=2), model="logistic", cost=cost, steps=5_000)
    assert "at-chance" not in run.causes
    assert run._run.objective.reference.guessing_cost == pytest.approx({"mse": 0.25, "sse": 15}[cost])


def test_a_change_to_the_logistic_model_takes_log_loss():
    assert RunSpec(cost="half-mse").changed(model="logistic").cost == "log-loss"
    assert RunSpec(model="logistic", cost="sse").changed(hidden=2).cost == "sse"


def test_layers_with_no_activation_are_blamed_only_where_a_line_is_not_enough():
    options = {"model": "logistic", "hidden": 4, "activation": "none"}
    ring = gdviz.fit(*gdviz.generate("circle"), **options)
    assert ring.causes == ["no-activation"] and ring.fixes[0].options["activation"] == "tanh"
    for straight in (
        gdviz.fit(*gdviz.generate("classes", noise=2), **options),
        gdviz.fit(*gdviz.generate("line"), hidden=4, activation="none"),
    ):
        assert (straight.status, straight.causes) == ("converged", []), straight.verdict


def test_relus_start_from_hes_weights_unless_the_rate_is_typed():
    x, y = np.random.default_rng(0).normal(size=(30, 50)), np.arange(30)

    def first_layer(**options):
        return gdviz.fit(x, y, hidden=60, steps=0, scale="none", **options).layers[0][0]

    he = first_layer(init="he")
    assert he.var() == pytest.approx(2 / 50, rel=0.1) and np.abs(he).max() > np.sqrt(6 / 50)
    assert_array_equal(first_layer(activation="relu"), he)
    assert_array_equal(first_layer(activation="leaky-relu"), he)
    assert_array_equal(first_layer(activation="relu", learning_rate=0.1), first_layer(init="glorot"))


@pytest.mark.parametrize(("version", "rule"), [(2, "glorot"), (3, "he")])
def test_an_older_lesson_keeps_its_first_weights(version, rule):
    text = f"""version = {version}
    experiment = {{ sample = {{ kind = "xor" }} }}
    steps = [{{ task = "Play.", settings = {{ activation = "relu" }} }}]
    """
    assert parse(text, "mine").steps[0].experiment.spec.first_weights == rule


def test_held_out_rows_that_lack_a_class_are_named():
    y = [0, 1, 0, 1, 1, 0, 0, 0]
    run = gdviz.fit(range(8), y, model="logistic", validation_fraction=0.25, split="last")
    assert "No validation row is of class 1" in run.verdict
