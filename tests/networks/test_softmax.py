"""Softmax without hidden layers, against scikit-learn, a linear program and the logistic model."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression

import gdviz
from gdviz.objectives.newton import hessian_by_differences
from gdviz.objectives.objective import objective_for
from gdviz.objectives.reference.network import NetworkReference
from tests.support import experiment_of


def clouds(rows=150, classes=3, features=2, apart=1.0, seed=0):
    random = np.random.default_rng(seed)
    y = np.arange(rows) % classes
    return apart * random.normal(size=(classes, features))[y] + random.normal(size=(rows, features)), y


def fit(x, y, **options):
    return gdviz.fit(x, y, model="softmax", **options)


def objective_of(x, y, **options):
    experiment = experiment_of(x, y, model="softmax", **options)
    return objective_for(experiment.data, experiment.spec)


def theirs(x, y, l2=0.0, bias=True):
    strength = 1 / (2 * l2 * len(y)) if l2 else np.inf
    return LogisticRegression(C=strength, fit_intercept=bias, solver="newton-cg", tol=1e-12).fit(x, y)


@pytest.mark.parametrize("l2", [0, 0.05])
@pytest.mark.parametrize("bias", [True, False])
def test_defaults_reach_the_answer_of_scikit_learn(l2, bias):
    x, y = clouds()
    x = x * [40, 0.5] + [100, 1]
    run = fit(x, y, l2=l2, bias=bias)
    model = theirs(x, y, l2, bias)
    assert run.status == "converged" and run.scale != "none" and not run.causes
    weights = (model.coef_ - model.coef_.mean(0)).T  # its solver drifts along what all classes share
    assert_allclose(run.weights, weights, rtol=1e-4, atol=1e-6)
    assert_allclose(run.exact.weights, weights, rtol=1e-4, atol=1e-6)
    assert_allclose(run.predict(x), model.predict_proba(x), atol=1e-5)


@pytest.mark.parametrize(
    "options", [{"start": "random"}, {"optimizer": "adam"}, {"start": "random", "l2": 0.1}]
)
def test_other_ways_down_end_with_the_same_probabilities(options):
    x, y = clouds()
    run = fit(x, y, **options)
    assert run.status == "converged"
    assert_allclose(run.predict(x), theirs(x, y, options.get("l2", 0)).predict_proba(x), atol=1e-4)


@pytest.mark.parametrize("l2", [0, 0.1])
def test_two_classes_predict_as_the_logistic_model_with_half_the_penalty(l2):
    x, y = clouds(classes=2)
    logistic = gdviz.fit(x, y, model="logistic", l2=l2 / 2)
    assert_allclose(fit(x, y, l2=l2).predict(x)[:, 1], logistic.predict(x), atol=1e-6)


def test_thirty_classes():
    x, y = clouds(300, 30, apart=0.7)
    run = fit(x, y)
    assert run.status == "converged" and run.classes == list(range(30))
    assert_allclose(run.predict(x), theirs(x, y).predict_proba(x), atol=1e-5)


@pytest.mark.parametrize("scale", ["none", "standard", "whiten"])
@pytest.mark.parametrize("l2", [0, 0.1])
def test_the_curvature_bounds_the_hessian_and_idle_directions_change_nothing(scale, l2):
    x, y = clouds(classes=4)
    objective = objective_of(np.c_[x, 2 * x[:, 0], np.full(len(y), 5)], y, l2=l2).rescaled(scale)
    point = np.random.default_rng(0).normal(0, 0.2, objective.size)
    hessian = objective.hessian(point)
    assert_allclose(hessian, hessian_by_differences(objective.gradient, point), atol=1e-5)
    assert np.linalg.eigvalsh(hessian)[-1] <= objective.reference.curvature.steepest * (
        1 + 1e-14
    )  # they may be equal
    idle = objective.reference.optimum.idle
    assert idle.shape[1] == (1 if l2 else 5 + 2 * 3)
    assert_allclose(objective.cost(point + idle.T), objective.cost(point))
    assert_allclose(objective.gradient(objective.reference.optimum.parameters), 0, atol=1e-10)


def can_be_ruled_out(x, y):
    """By a linear program: the rivals over which a row can gain for ever, while no row loses."""
    unit = np.eye(y.max() + 1)
    rivals = np.argwhere(unit[y] == 0)
    margins = np.array([np.kron(np.append(x[row], 1), unit[y[row]] - unit[rival]) for row, rival in rivals])
    count, size = margins.shape
    bounds = [(None, None)] * size + [(0, 1)] * count
    gains = linprog(
        [0] * size + [-1] * count, np.c_[-margins, np.eye(count)], np.zeros(count), bounds=bounds
    ).x
    return rivals[gains[size:] > 0.5].tolist()


@pytest.mark.parametrize("seed", range(40))
def test_escapes_are_those_of_a_linear_program(seed):
    x, y = clouds(20 + seed, 3 + seed % 4, 1 + seed % 3, (1, 3, 6, 12, 2)[seed % 5], seed)
    x = x.round() if seed % 2 else x
    escape = objective_of(x, y).reference.solution.escape
    assert ([] if escape is None else np.argwhere(escape.ruled_out).tolist()) == can_be_ruled_out(x, y)


@pytest.mark.parametrize("case", [(49, 9, 3, 2, 174), (69, 8, 3, 2, 194)])
def test_rows_far_from_a_boundary_hide_no_escape(case):
    x, y = clouds(*case)
    found = np.argwhere(objective_of(x, y).reference.solution.escape.ruled_out).tolist()
    known = can_be_ruled_out(x, y)
    assert all(pair in known for pair in found) and len(found) > 0.95 * len(known)


def test_iris_reads_as_a_success_and_a_penalty_gives_it_a_bottom():
    iris = load_iris()
    names = iris.target_names[iris.target].tolist()
    run = gdviz.fit(iris.data, names)
    assert run.causes == ["perfect-predictor"] and run.exact is None
    assert run.verdict.startswith("The model gets 98.7% of the rows right. In the training rows, setosa can")
    assert gdviz.fit(iris.data, names, **run.fixes[0].options).status == "converged"


def test_separable_classes_and_a_class_of_one_row():
    x, y = clouds(apart=30)
    assert fit(x, y).causes == ["separable"]
    assert fit(x, y, steps=0).verdict.startswith(
        "So far the model gets 33.3% of the training rows right, and 100%"
    )
    x, y = clouds()
    y = np.minimum(y, 1)
    y[np.linalg.norm(x - x.mean(0), axis=1).argmin()] = 2
    assert fit(x, y).status == "converged"
    x[y == 2] = 20
    assert "2 can be separated from every other class" in fit(x, y).verdict


@pytest.mark.parametrize("l2", [0, 0.1])
def test_a_class_that_the_test_took(l2):
    x, y = clouds()
    order = np.argsort(y)
    options = {"test_fraction": 0.34, "split": "last", "l2": l2}
    run = fit(x[order], y[order], **options)
    assert run.causes == ["missing-class"] and run.verdict.startswith("No training row is of class 2")
    assert run.predict(x).shape == (150, 3) and run.fixes[0].options["split"] == "random"


def test_one_class_and_features_that_say_nothing():
    x, y = clouds(classes=2)
    assert "one class" in fit(x, 0 * y).verdict
    assert "constant-column" in fit(0 * x, y, bias=False).causes


def test_labels_at_random_are_at_chance_and_quadrants_get_cross_terms():
    x, _y = clouds(apart=0)
    assert fit(np.vstack([x[:50]] * 3), np.repeat([0, 1, 2], 50)).causes == ["at-chance"]
    x = np.vstack([x[:75], -x[:75]])
    run = fit(x, np.digitize(x.prod(1), [-0.2, 0.2]))
    assert run.causes == ["at-chance"] and run.fixes[0].options["cross_terms"]


def test_overfitting_is_mended_by_a_penalty():
    x, y = clouds(90, features=20, apart=0.3)
    run = fit(x, y, test_fraction=0.5)
    assert run.causes[0] == "overfit" and "100% of the training rows" in run.verdict
    assert "overfit" not in fit(x, y, test_fraction=0.5, **run.fixes[0].options).causes


def test_repeated_and_unscaled_features_are_named():
    x, y = clouds()
    run = fit(np.c_[x, 2 * x[:, 0]], y)
    assert run.status == "converged" and run.causes == ["collinear"] and run.fixes[0].without == ("x3",)
    run = fit(x + np.array([300, 0]), y, learning_rate=1e-5, steps=200)
    assert "unscaled-features" in run.causes and run.stable_below > 1e-5


def test_too_large_for_newton_it_levels_off_with_the_same_penalty():
    x, y = clouds(classes=30, features=12)
    objective = objective_of(100 * x, y, l2=0.1)
    scaled = objective.rescaled("standard")
    point = np.random.default_rng(0).normal(size=objective.size)
    assert isinstance(objective.reference, NetworkReference) and objective.reference.optimum is None
    assert scaled.cost(point) == pytest.approx(objective.cost(scaled.coordinates.to_data(point)))
