"""Every model, cost and optimizer, against independent answers."""

import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog, minimize
from scipy.special import huber
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import gdviz
from gdviz.core.catalog.costs import COSTS
from gdviz.core.catalog.optimizers import CONVENTIONS, OPTIMIZERS, SCHEDULES
from gdviz.core.catalog.outputs import OUTPUTS, costs_for
from gdviz.core.settings.spec import RunSpec
from gdviz.engine.runtime import NO_XLA, has_xla, tensorflow
from gdviz.explain.working import working_for
from tests.support import X, Y, inner, noisy, parameters_of

ONE_OUTPUT = [model for model in OUTPUTS if not OUTPUTS[model].per_class]  # tests/networks has softmax
PAIRS = [(model, cost) for model in ONE_OUTPUT for cost in costs_for(model)]


def textbook_cost(parameters, x, y, model, cost, l2=0.0):
    z = x @ parameters[:-1] + parameters[-1]
    h = {"linear": z, "logistic": 1 / (1 + np.exp(-z)), "wave": np.sin(z)}[model]
    if cost == "log-loss":
        value = -np.mean(y * np.log(h) + (1 - y) * np.log(1 - h))
    else:
        error = h - y
        squares = np.sum(error**2)
        costs = {"mse": squares / len(y), "half-mse": squares / 2 / len(y), "sse": squares}
        value = (costs | {"mae": np.abs(error).mean(), "huber": huber(1.0, error).mean()})[cost]
    return value + l2 * np.sum(parameters[:-1] ** 2)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize(("model", "cost"), PAIRS)
def test_gradients_match_finite_differences_and_defaults_reach_the_optimum(model, cost, optimizer):
    x, y = noisy(model)
    options = {"model": model, "cost": cost, "optimizer": optimizer, "l2": 0.01}
    run = gdviz.fit(x, y, learning_rate=0.005, steps=4, start=[0.3, -0.2, 0.1], **options)
    for step, parameters in enumerate(inner(run).trace.parameters):
        costs = [
            [textbook_cost(parameters + s * d, x, y, model, cost, 0.01) for d in 1e-6 * np.eye(3)]
            for s in (1, -1)
        ]
        assert_allclose(inner(run).trace.gradient[step], np.subtract(*costs) / 2e-6, rtol=1e-6, atol=1e-7)
        assert run.history.cost[step] == pytest.approx(
            textbook_cost(parameters, x, y, model, cost, 0.01), rel=1e-12
        )
    updates = {
        line.partition(" ")[0]: float(line.rpartition("= ")[2])
        for line in working_for(inner(run).objective, inner(run), 3, 0).sections[2][1]
        if line[0] in "Wb"
    }
    assert_allclose(list(updates.values()), inner(run).trace.parameters[4], rtol=1e-5)

    options["weight_decay"] = 0  # it is no part of the cost, so it moves the end
    default = gdviz.fit(x, y, **options, **({"start": [1, -0.5, 0.3]} if model == "wave" else {}))
    search = minimize(
        textbook_cost, parameters_of(default) + 0.05, (x, y, model, cost, 0.01), "Nelder-Mead", tol=1e-10
    )
    assert default.status == "converged", default.verdict
    assert default.cost <= search.fun * (1 + 1e-6)  # at the corners of mae, the search stops short


SENSIBLE = [*PAIRS, *((m, c) for m in ("logistic", "softmax") for c in ("log-loss", "cross-entropy"))]


@pytest.mark.parametrize(
    ("model", "cost"), [(m, c) for m in OUTPUTS for c in COSTS if (m, c) not in SENSIBLE]
)
def test_a_combination_that_makes_no_sense_is_refused_with_the_reason(model, cost):
    with pytest.raises(gdviz.InputError, match=r"needs|takes"):
        gdviz.fit(X, [0, 1, 0, 1], model=model, cost=cost)


# Exact in float32, to which Keras rounds some of them.
OTHER_CONSTANTS = {
    "momentum": 0.75,
    "beta1": 0.5,
    "beta2": 0.875,
    "rho": 0.625,
    "epsilon": 0.125,
    "accumulator": 0.25,
    "weight_decay": 0.5,
}
CLASSES = {"gd": "SGD", "momentum": "SGD", "nesterov": "SGD"}


def library_arguments(optimizer, convention, constants):
    """As each library's manual names them."""
    arguments = dict(constants) | ({"nesterov": True} if optimizer == "nesterov" else {})
    names = {"accumulator": "initial_accumulator_value", "beta1": "beta_1", "beta2": "beta_2"}
    if convention == "torch":
        names |= {"epsilon": "eps"} | ({"rho": "alpha"} if optimizer == "rmsprop" else {})
        if "beta1" in arguments:
            arguments["betas"] = (arguments.pop("beta1"), arguments.pop("beta2"))
    return {names.get(name, name): value for name, value in arguments.items()}


def keras_steps(kind, arguments, schedule, gradient):
    tf = tensorflow()
    decays = tf.keras.optimizers.schedules
    rate = {
        "constant": 0.05,
        "step": decays.ExponentialDecay(0.05, 3, 0.5, staircase=True),
        "exponential": decays.ExponentialDecay(0.05, 12, 0.01),
        "cosine": decays.CosineDecay(0.05, 12),
    }[schedule]
    optimizer = getattr(tf.keras.optimizers, kind)(rate, **arguments)
    parameters = tf.Variable(np.ones(3))
    for _step in range(12):
        optimizer.apply_gradients([(tf.constant(gradient(parameters.numpy())), parameters)])
        yield parameters.numpy()


def torch_steps(kind, arguments, schedule, gradient):
    import torch

    parameters = torch.ones(3, dtype=torch.float64)
    optimizer = getattr(torch.optim, kind)([parameters], lr=0.05, **arguments)
    decays = torch.optim.lr_scheduler
    decay = {
        "constant": lambda: decays.ExponentialLR(optimizer, 1),
        "step": lambda: decays.StepLR(optimizer, 3, 0.5),
        "exponential": lambda: decays.ExponentialLR(optimizer, 0.01 ** (1 / 12)),
        "cosine": lambda: decays.CosineAnnealingLR(optimizer, 12),
    }[schedule]()
    for _step in range(12):
        parameters.grad = torch.tensor(gradient(parameters.numpy()))
        optimizer.step()
        decay.step()
        yield parameters.numpy().copy()


@pytest.mark.parametrize("defaults", [True, False])
@pytest.mark.parametrize("schedule", SCHEDULES)
@pytest.mark.parametrize("convention", CONVENTIONS)
@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_each_step_is_the_librarys_own(optimizer, convention, schedule, defaults, monkeypatch):
    tensorflow()
    monkeypatch.setattr("keras.src.backend.config._FLOATX", "float64")
    x, y = noisy()
    rows = np.c_[x, np.ones(len(y))]
    options = {"optimizer": optimizer, "convention": convention, "schedule": schedule}
    # The libraries have no default momentum.
    given = {
        name: OTHER_CONSTANTS[name]
        for name in RunSpec(**options).constants
        if name == "momentum" or not defaults
    }
    run = gdviz.fit(x, y, learning_rate=0.05, steps=12, start=[1, 1, 1], **options, **given)
    theirs = {"keras": keras_steps, "torch": torch_steps}[convention](
        CLASSES.get(optimizer, OPTIMIZERS[optimizer].label),
        library_arguments(optimizer, convention, given),
        schedule,
        lambda parameters: 2 * (rows @ parameters - y) @ rows / len(y),
    )
    # Keras rounds its constants to float32, which shows most in Adam's 1 − 0.999.
    keras_error = 1e-5 if defaults and "adam" in optimizer else 1e-7
    error = keras_error if convention == "keras" else 1e-12
    assert_allclose(inner(run).trace.parameters[1:], list(theirs), rtol=0, atol=error)


@pytest.mark.parametrize("seed", range(12))
def test_defaults_reach_scikit_learns_answer_at_any_size_and_offset(seed):
    random = np.random.default_rng(seed)
    x, y = noisy(rows=int(random.integers(8, 200)), features=int(random.integers(1, 5)), seed=seed)
    sizes = 10 ** random.uniform(-6, 6, x.shape[1])
    x, y = (x + random.choice([0, 1_000], x.shape[1])) * sizes, y * 10 ** random.uniform(-6, 6)
    run = gdviz.fit(x, y)
    assert run.status == "converged"
    assert_allclose(run.weights, LinearRegression().fit(x / sizes, y).coef_ / sizes, rtol=1e-6)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize("size", [1e-9, 1e7])
def test_auto_finds_a_working_rate_for_tiny_and_huge_targets(optimizer, size):
    x, y = noisy()
    run = gdviz.fit(x * [1, 500], size * y, optimizer=optimizer, weight_decay=0)
    assert run.status == "converged", run.verdict


def test_the_penalty_is_in_the_datas_units_unless_scaling_is_asked_for():
    x, y = noisy()
    x = x * [1, 3_000]
    ridge = Ridge(alpha=0.3 * len(y))
    auto = gdviz.fit(x, y, l2=0.3)
    assert auto.scale != "none"
    assert_allclose(auto.weights, ridge.fit(x, y).coef_, rtol=1e-6)
    assert_allclose(
        gdviz.fit(x, y, l2=0.3, scale="standard").predict(x),
        make_pipeline(StandardScaler(), ridge).fit(x, y).predict(x),
        rtol=1e-5,
    )


def test_polynomial_logistic_and_absolute_fits():
    x, y = gdviz.generate("curve")
    assert_allclose(
        np.roll(parameters_of(gdviz.fit(x, y, degree=5)), 1), np.polyfit(x[:, 0], y, 5)[::-1], rtol=1e-6
    )

    x, y = noisy("logistic", rows=80)
    x = 20 * x + 60
    theirs = LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(x, y)
    run = gdviz.fit(x, np.where(y, "pass", "fail"), model="logistic", l2=1 / (2 * 80))  # its default penalty
    assert_allclose(run.predict(x), theirs.predict_proba(x)[:, 1], atol=1e-5)
    assert run.scores["train"].accuracy == theirs.score(x, y)

    x, y = gdviz.generate("outliers", size=21)
    equations = np.c_[x, np.ones(21), np.eye(21), -np.eye(21)]
    least = linprog([0, 0] + [1] * 42, A_eq=equations, b_eq=y, bounds=[(None, None)] * 2 + [(0, None)] * 42)
    assert_allclose(parameters_of(gdviz.fit(x, y, cost="mae")), least.x[:2], rtol=1e-4)


def test_log_loss_stays_finite_far_from_the_optimum():
    run = gdviz.fit(X, [0, 1, 0, 1], model="logistic", start=[-1e4, 0], learning_rate=1, steps=3)
    assert run.history.cost[0] == pytest.approx(1e4 * (2 + 4) / 4)


def test_batches_are_seeded_permutations_with_a_short_last_one():
    x, y = noisy()
    rows, parameters, random = np.c_[x, np.ones(23)], np.zeros(3), np.random.default_rng(5)
    for _epoch in range(3):
        for batch in np.split(random.permutation(23), [10, 20]):
            parameters -= 0.05 * 2 * (rows[batch] @ parameters - y[batch]) @ rows[batch] / len(batch)
    assert_allclose(
        parameters_of(gdviz.fit(x, y, learning_rate=0.05, batch_size=10, epochs=3, seed=5)), parameters
    )


def test_scaling_never_sees_the_test_rows():
    x, y = noisy(rows=20)
    other = np.r_[x[:15], 1_000 * x[15:]]
    runs = [
        gdviz.fit(rows, y, scale="whiten", test_fraction=0.25, split="last", steps=5) for rows in (x, other)
    ]
    assert np.array_equal(runs[0].history.weights, runs[1].history.weights)


@pytest.mark.parametrize("options", [{}, {"cost": "huber"}, {"batch_size": 2}])
def test_editing_points_and_numbers_traces_nothing_new(options, monkeypatch):
    gdviz.fit(X, Y, **options)
    monkeypatch.setattr(tensorflow(), "function", lambda *_a, **_k: pytest.fail("traced again"))
    for rows in range(5, 25):
        assert (
            gdviz.fit(
                *noisy(rows=rows, features=1),
                learning_rate=1e-4 * rows,
                steps=rows,
                start=[rows, 1],
                **options,
            ).steps
            == rows
        )


def test_the_same_graph_runs_without_xla():
    assert has_xla() or sys.platform != "linux"
    code = (
        "import gdviz; print(gdviz.fit([1,2,3,4], [3,5,7,9], steps=600, optimizer='adam', batch_size=3).bias)"
    )
    done = subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | {"GDVIZ_NO_XLA": "1"},
        capture_output=True,
        encoding="utf-8",
    )
    assert done.stderr == f"gdviz: {NO_XLA}\n"
    assert float(done.stdout) == pytest.approx(
        gdviz.fit(X, Y, steps=600, optimizer="adam", batch_size=3).bias, rel=1e-9
    )
