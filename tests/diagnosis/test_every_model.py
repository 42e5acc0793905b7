"""The one table of causes, on every model that a cause applies to."""

import pkgutil
from importlib import import_module

import numpy as np
import pytest
from scipy.optimize import rosen_hess

import gdviz
from gdviz.diagnosis import causes
from gdviz.diagnosis.causes.cause import Cause, Role, cause
from gdviz.diagnosis.causes.table import CAUSES
from gdviz.diagnosis.evidence import Evidence
from gdviz.diagnosis.findings import ON_AUTO, Finding, Fix
from gdviz.objectives.models.model import Model
from gdviz.training.criterion import STATUSES

XOR = np.array([[0, 0], [0, 1], [1, 0], [1, 1.0]]), np.array([0, 1, 1, 0.0])


def blobs(seed, classes, each=50, spread=0.8):
    y = np.repeat(np.arange(classes), each)
    centres = np.array([[0, 0], [2, 1], [0, 3]])
    return np.random.default_rng(seed).normal(size=(len(y), 2)) * spread + centres[y], y


def test_a_new_cause_is_one_definition_and_serves_every_model(monkeypatch):
    @cause("odd-seed", Role.REMARK, Evidence, Model)
    def odd_seed(evidence, model):
        if evidence.spec.seed % 2 == 0:
            return None
        fix = Fix("seed", "Use seed 2", ON_AUTO | {"seed": 2}, works=lambda trial: trial.steps > 0)
        return Finding(f"The seed is odd, with {model.size} parameters.", fixes=(fix,))

    monkeypatch.setattr("gdviz.diagnosis.verdict.CAUSES", [odd_seed, *CAUSES])
    x = np.linspace(0, 3, 30)
    for options in ({}, {"hidden": [2]}, {"hypothesis": "a*exp(-k*x)"}):
        run = gdviz.fit(x, 2 * np.exp(-x), seed=1, **options)
        assert "odd-seed" in run.causes
        assert f"The seed is odd, with {len(run.names)} parameters." in run.verdict
        assert "Use seed 2" in [fix.label for fix in run.fixes]
        assert "odd-seed" not in gdviz.fit(x, 2 * np.exp(-x), seed=2, **options).causes
    assert not gdviz.minimize("x^2", seed=1).causes  # a function has no model


@pytest.mark.parametrize(
    ("classes", "options"),
    [
        (3, {"model": "softmax"}),
        (3, {"model": "softmax", "hidden": [8]}),
        (2, {"model": "logistic"}),
        (2, {"model": "logistic", "hidden": [4]}),
        (2, {"model": "logistic", "hypothesis": "sigmoid(a*x1 + b*x2 + c)"}),
    ],
)
def test_a_class_that_the_test_took_is_named_and_not_called_noise(classes, options):
    options |= {"test_fraction": 1 / classes, "split": "last", "steps": 500}
    run = gdviz.fit(*blobs(0, classes), **options)
    assert "missing-class" in run.causes and "overfit" not in run.causes
    assert f"No training row is of class {classes - 1}" in run.verdict
    mended = gdviz.fit(*blobs(0, classes), **options | run.fixes[0].options)
    assert "missing-class" not in mended.causes


@pytest.mark.parametrize("options", [{"degree": 2}, {"hidden": [4]}, {"hypothesis": "a*x^2 + b*x + c"}])
def test_an_unusual_test_row_is_told_of_but_is_no_overfitting(options):
    random = np.random.default_rng(0)
    x = random.uniform(-1, 1, 40)
    y = x**2 + random.normal(0, 0.05, 40)
    y[-1] += 6
    run = gdviz.fit(x, y, test_fraction=0.25, split="last", **options)
    assert run.test_rmse > 13 * run.scores["train"].rmse
    assert "overfit" not in run.causes
    assert f"{run.test_rmse:.3g} on the test rows" in run.verdict


@pytest.mark.parametrize("options", [{"hidden": [8], "optimizer": "adam"}, {"degree": 4}])
def test_a_close_fit_of_noise_without_test_rows_is_found_out(options):
    random = np.random.default_rng(1)
    x, y = random.normal(size=(22, 5)), random.normal(size=22)
    run = gdviz.fit(x, y, **options)
    fresh = random.normal(size=(500, 5))
    assert run.scores["train"].r2 > 0.9 and np.std(run.predict(fresh) - random.normal(size=500)) > 1.2
    assert "overfit" in run.causes and "set some rows aside" in run.verdict


def test_a_close_fit_of_a_real_curve_is_said_to_hold_on_rows_held_out():
    x = np.linspace(-3, 3, 24)
    run = gdviz.fit(x, np.sin(x), hidden=[8])
    assert run.status == "converged" and not run.causes
    assert "set some rows aside" in run.verdict and "guessing, so" not in run.verdict


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("wave", [0, 3])
def test_a_network_that_is_worse_than_a_line_has_not_converged(seed, wave):
    random = np.random.default_rng(seed)
    x = random.uniform(0, 10, 150)
    y = 10 * x + wave * np.sin(2 * x) + random.normal(0, 0.2, 150)
    run = gdviz.fit(x, y, hidden=[8])
    line = np.mean((np.polyval(np.polyfit(x, y, 1), x) - y) ** 2)
    assert run.status != "converged" or run.cost <= line
    assert run.status == "converged" or "cannot tell" not in run.verdict


@pytest.mark.parametrize(("seed", "activation", "size"), [(1, "sigmoid", 0.01), (2, "tanh", 0.001)])
def test_tiny_first_weights_are_blamed_for_their_size_and_not_for_luck(seed, activation, size):
    random = np.random.default_rng(seed)
    start = np.r_[random.normal(size=10) * size, np.zeros(5), random.normal(size=5) * size, 0]
    options = {
        "model": "logistic",
        "hidden": [5],
        "activation": activation,
        "learning_rate": 0.1,
        "steps": 10_000,
    }
    run = gdviz.fit(*XOR, start=start, **options)
    assert run.causes == ["small-start"] and "unlucky" not in run.verdict
    assert gdviz.fit(*XOR, **options | run.fixes[0].options).scores["train"].accuracy == 1


@pytest.mark.parametrize("seed", range(1, 4))
def test_another_start_changes_the_seed_and_nothing_about_the_steps(seed):
    run = gdviz.fit(
        *XOR, model="logistic", hidden=[2], activation="relu", learning_rate=0.1, steps=5_000, seed=seed
    )
    assert run.status == "converged" or run.fixes
    for fix in run.fixes:
        if fix.label == "Try another start":
            assert fix.options["seed"] != seed and fix.options.keys() == {"seed", "init", "start"}


def test_an_auto_rate_that_hops_comes_with_one_that_does_not():
    random = np.random.default_rng(1)
    x = random.normal(size=(400, 6))
    y = 35 + 8 * x[:, 0] + 6 * np.tanh(2 * x[:, 1]) + 3 * x[:, 2] * x[:, 3] + random.normal(0, 4, 400)
    run = gdviz.fit(x, y, hidden=[8])
    assert "hop from side to side" in run.verdict
    assert "hop" not in gdviz.fit(x, y, hidden=[8], **run.fixes[0].options).verdict


@pytest.mark.parametrize("l2", [0.01, 0.02, 0.03])
def test_a_penalty_is_not_too_strong_while_nearly_every_row_is_right(l2):
    x, y = gdviz.generate("circle", noise=0.5)
    run = gdviz.fit(x, y, model="logistic", hidden=[8], l2=l2)
    assert (run.scores["train"].accuracy > 0.97) == ("too strong" not in run.verdict)


@pytest.mark.parametrize("share", [1.002, 1.05])
def test_a_rate_just_over_the_limit_of_a_bottom_is_named_with_that_limit(share):
    limit = 2 / np.linalg.eigvalsh(rosen_hess(np.ones(2)))[-1]
    run = gdviz.minimize("(1-x)^2 + 100*(y-x^2)^2", start=[0, 0], learning_rate=share * limit)
    assert run.causes == ["rate-too-high"] and "below 0.0019968" in run.verdict
    assert (
        gdviz.minimize("(1-x)^2 + 100*(y-x^2)^2", start=[0, 0], **run.fixes[0].options).status == "converged"
    )


def test_a_run_that_was_thrown_onto_a_plateau_is_blamed_on_its_rate():
    x = np.linspace(0, 0.02, 30)
    run = gdviz.fit(
        1000 * x, 5 * (1 - np.exp(-x / 0.005)) + 1000, hypothesis="a*2^(-x/h) + b", learning_rate=0.9
    )
    assert run.cost > run.history.cost[0]
    assert "rate-too-high" in run.causes and "plateau" not in run.verdict


@pytest.mark.parametrize(
    ("hypothesis", "names"),
    [("A*exp(-E/(R*x))", "E, R"), ("a*b*x + c", "a, b"), ("A*exp(-E/(8.314*x))", None)],
)
def test_parameters_that_the_data_cannot_tell_apart_are_named(hypothesis, names):
    x = np.linspace(290, 350, 20)
    y = 1e7 * np.exp(-5e4 / (8.314 * x)) * np.random.default_rng(0).normal(1, 0.02, 20)
    run = gdviz.fit(x, y, hypothesis=hypothesis)
    assert run.causes == (["collinear"] if names else [])
    assert names is None or f"cannot tell {names} apart" in run.verdict


def test_a_fix_of_the_steps_does_not_take_credit_for_a_new_start():
    x = np.linspace(50, 2500, 40)
    y = 65 * np.exp(-x / 550) + 22
    options = {"hypothesis": "a*exp(-k*x) + c", "learning_rate": 0.01}
    run = gdviz.fit(x, y, **options)
    assert run.fixes
    for fix in run.fixes:
        mended = gdviz.fit(x, y, **options | fix.options)
        assert "start" in fix.label.lower() or list(mended.start) == list(run.start)


def test_no_cause_is_left_out_of_the_table():
    modules = [
        import_module(f"{causes.__name__}.{each.name}") for each in pkgutil.iter_modules(causes.__path__)
    ]
    defined = [value for module in modules for value in vars(module).values() if isinstance(value, Cause)]
    listed = {each.test for row in CAUSES for each in (row, *row.leads_to)}
    assert len(defined) > 50 and [each.test.__name__ for each in defined if each.test not in listed] == []
    assert all(set(each.statuses) <= set(STATUSES) for each in defined)
