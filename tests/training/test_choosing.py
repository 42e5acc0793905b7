import json

import numpy as np
import pytest
from pytest import approx
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, validation_curve
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

import gdviz
from gdviz.cli import main
from gdviz.core.errors import InputError
from gdviz.core.settings.spec import RunSpec
from gdviz.training.choosing import growing_curve
from tests.support import experiment_of


def wavy(seed, rows=43):
    random = np.random.default_rng(seed)
    x = random.uniform(-1, 1, (rows, 1))
    return x, np.sin(3 * x[:, 0]) + random.normal(0, 0.3, rows)


@pytest.mark.parametrize(("seed", "folds", "cost"), [(0, 5, "mse"), (1, 3, "sse"), (2, 43, "mse")])
def test_the_curve_of_the_degree_is_scikit_learns(seed, folds, cost):
    x, y = wavy(seed)
    peer = make_pipeline(PolynomialFeatures(include_bias=False), Ridge(0, solver="svd"))
    options = {"param_name": "polynomialfeatures__degree", "scoring": "neg_mean_squared_error"}
    train, held_out = validation_curve(peer, x, y, param_range=[1, 3, 8], cv=KFold(folds), **options)
    curve = gdviz.validation_curve(x, y, "degree", [1, 3, 8], folds, split="last", cost=cost)
    assert curve.train == approx(-train.mean(1)) and curve.validation == approx(-held_out.mean(1))
    assert curve.best == [1, 3, 8][held_out.mean(1).argmax()]


def test_the_curve_of_a_classifiers_penalty_is_scikit_learns():
    x, y = gdviz.generate("classes", size=50, noise=2)
    penalties = np.array([1e-3, 0.1])
    train, held_out = validation_curve(
        LogisticRegression(tol=1e-12),
        x,
        y,
        param_name="C",
        param_range=1 / (2 * 40 * penalties),
        cv=KFold(5),
        scoring="neg_log_loss",
    )
    curve = gdviz.validation_curve(x, y, "l2", penalties, model="logistic", split="last")
    assert curve.train == approx(-train.mean(1), 1e-4) and curve.validation == approx(-held_out.mean(1), 1e-4)


def test_a_networks_curve_is_that_of_its_runs():
    x, y = wavy(3, 40)
    options = {"learning_rate": 0.1, "steps": 50}
    curve = gdviz.validation_curve(x, y, "hidden", [3], 2, split="last", **options)
    errors = [
        np.mean((gdviz.fit(x[train], y[train], hidden=3, **options).predict(x[held]) - y[held]) ** 2)
        for train, held in KFold(2).split(x)
    ]
    assert curve.validation == approx([np.mean(errors)])


@pytest.mark.parametrize("split", ["last", "random"])
def test_the_test_rows_take_no_part(split):
    x, y = wavy(4)
    options = {"test_fraction": 0.3, "split": split, "seed": 5}
    is_test = gdviz.fit(x, y, steps=0, **options)._run.model.examples.is_test
    curves = [gdviz.validation_curve(x, y + shift * is_test, "degree", **options) for shift in (0, 50)]
    assert curves[0].validation.tolist() == curves[1].validation.tolist()


def test_a_curve_fills_in_and_names_no_best_until_it_is_whole():
    data = experiment_of(*wavy(5)).data
    first, *_others, last = growing_curve(data, RunSpec(), "degree", None, 5, lambda _share: None)
    assert np.isnan(first.validation).all() and first.best is None
    assert last.values == list(range(1, 13)) and last.best == 1 + last.validation.argmin()


def test_a_value_whose_runs_diverge_is_never_the_best():
    x, y = wavy(6)
    curve = gdviz.validation_curve(10 * x, y, "degree", [1, 3], learning_rate=0.01, steps=200)
    assert curve.best == 1 and curve.validation[1] == np.inf


@pytest.mark.parametrize(("batch", "patience"), [(None, 30), (8, 4)])
def test_early_stopping_keeps_the_step_that_a_plain_loop_keeps(batch, patience):
    x, y = wavy(7, 24)
    y[16:] = x[16:, 0] / 2  # a gentler slope, which descent passes on its way
    terms = np.hstack([x, np.ones_like(x)])
    weights = np.zeros(2)
    path = [weights]
    while True:
        costs = [np.mean((terms[16:] @ each - y[16:]) ** 2) for each in path]
        if len(path) - 1 - np.argmin(costs) == patience:
            break
        for rows in np.arange(16).reshape(-1, batch or 16):
            weights = weights - 0.05 * 2 * (terms[rows] @ weights - y[rows]) @ terms[rows] / len(rows)
        path.append(weights)
    options = {"learning_rate": 0.05, "batch_size": batch, "shuffle": False, "split": "last"}
    run = gdviz.fit(x, y, validation_fraction=1 / 3, early_stopping=patience, **options)
    an_epoch = 16 // (batch or 16)
    assert (run.status, run.best_step) == ("stopped-early", an_epoch * np.argmin(costs)) and run.best_step
    assert run.history.validation_cost[::an_epoch] == approx(costs)
    assert run.parameters == approx(path[np.argmin(costs)])
    assert run.predict(x) == approx(terms @ run.parameters)
    assert run.scores["validation"].rmse ** 2 == approx(min(costs))


def test_early_stopping_does_not_hide_a_run_that_diverges():
    run = gdviz.fit(*wavy(8), learning_rate=1.5, validation_fraction=0.3, early_stopping=5)
    assert run.status == "diverged" and run.best_step is None


def test_the_parts_follow_each_other_and_the_test_rows_stay_the_same():
    x, y = wavy(9, 20)

    def parts(**options):
        examples = gdviz.fit(x, y, steps=0, test_fraction=0.2, **options)._run.model.examples
        return [rows.index.tolist() for rows in examples.parts.values()]

    assert parts(validation_fraction=0.3, split="last") == [[*range(10)], [*range(10, 16)], [*range(16, 20)]]
    assert parts(validation_fraction=0.3)[-1] == parts()[-1]
    assert sorted(np.hstack(parts(validation_fraction=0.3))) == [*range(20)]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"early_stopping": 5}, "validation rows"),
        ({"validation_fraction": 0.01}, "none of the 6 rows"),
        ({"validation_fraction": 0.95}, "to train on"),
        ({"validation_fraction": 0.5, "test_fraction": 0.5}, "no rows to train on"),
    ],
)
def test_a_split_that_cannot_work_is_refused(options, words):
    with pytest.raises(InputError, match=words):
        gdviz.fit(*wavy(0, 6), **options)


@pytest.mark.parametrize(
    ("arguments", "options", "words"),
    [
        (("degree", [1], 7), {}, "7 folds need at least 7 rows"),
        (("degree", [1], 1), {}, "2 or more"),
        (("degree", []), {}, "at least one value"),
        (("degree", 3), {}, "as a list"),
        (("degree", [0]), {}, "Degree"),
        (("degree", [1] * 500), {}, "limit of 2,000 fits"),
        (("seed", [1]), {}, "degree, l2, hidden"),
        (("degree", [1]), {"hypothesis": "a*x"}, "no degree to vary"),
        (("l2", [1], 2), {"model": "logistic", "split": "last"}, "no “0” left to train on"),
    ],
)
def test_a_curve_that_cannot_be_made_is_refused(arguments, options, words):
    with pytest.raises(InputError, match=words):
        gdviz.validation_curve(range(6), [0, 0, 0, 1, 1, 1], *arguments, **options)


def test_the_command_prints_the_same_curve(capsys):
    curve = gdviz.validation_curve(*gdviz.generate("curve"), "l2", degree=9)
    assert main(["choose", "sample:curve", "--vary", "l2", "--degree", "9", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert (printed["values"], printed["best"]) == (curve.values, curve.best)
    assert printed["validation"] == approx(curve.validation)
    assert 0 < curve.best_index < len(curve.values) - 1
    assert main(["choose", "sample:curve", "--values", "1", "3"]) == 0
    assert capsys.readouterr().out.endswith("--degree 3\n")


def test_a_stop_on_a_plateau_is_said_to_be_too_soon():
    x, y = gdviz.generate("curve", seed=1)
    options = {"hidden": 32, "optimizer": "adam", "learning_rate": 0.03, "scale": "standard", "steps": 3000}
    options |= {"test_fraction": 0.25, "validation_fraction": 0.3}
    hasty, patient = (gdviz.fit(x, y, early_stopping=epochs, **options) for epochs in (50, 500))
    assert patient.scores["validation"].rmse < hasty.scores["validation"].rmse / 2
    assert "too soon" in hasty.verdict and "too soon" not in patient.verdict
    assert [fix.options["early_stopping"] for fix in hasty.fixes if fix.code == "stop"] == [5000]


def test_a_rare_first_class_is_scored_and_named():
    random = np.random.default_rng(0)
    is_fraud = np.arange(300) < 18
    x = random.normal(2.4 * is_fraud)
    run = gdviz.fit_table({"x": x, "status": np.where(is_fraud, "fraud", "ok")}, y="status")
    called = run.predict(x) < 0.5
    fraud = run.scores["train"].by_class[run.classes.index("fraud")]
    assert fraud.recall == approx(called[is_fraud].mean()) and 0.25 < fraud.recall < 0.5
    assert fraud.auc == approx(roc_auc_score(is_fraud, x))
    assert "rare-class" in run.causes and "“fraud”" in run.verdict
