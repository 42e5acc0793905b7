"""Learners' troubles get their right outcome, and each fix that is offered works."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gdviz
from gdviz.core.samples import Sample
from tests.support import WORKED, X, Y, experiment_of, noisy, parameters_of, run_of

EXAMS = WORKED["exam-scores"]
TROUBLES = {
    "just stable": (experiment_of(learning_rate=0.11), "converged", []),
    "just unstable": (experiment_of(learning_rate=0.13), "diverged", ["rate-too-high"]),
    "growing, not yet huge": (experiment_of(learning_rate=0.12, steps=20), "diverged", ["rate-too-high"]),
    "half-mse allows twice the rate": (experiment_of(learning_rate=0.2, cost="half-mse"), "converged", []),
    "mse does not": (experiment_of(learning_rate=0.2), "diverged", ["rate-too-high"]),
    "hundreds": (
        experiment_of([100, 200, 300, 400], learning_rate=0.01),
        "diverged",
        ["rate-too-high", "unscaled-features"],
    ),
    "years": (
        experiment_of([2021, 2022, 2023, 2024], learning_rate=1e-7, steps=100_000),
        "unfinished",
        ["unscaled-features"],
    ),
    "slow": (experiment_of(learning_rate=1e-5, steps=100), "unfinished", ["rate-too-low"]),
    "short": (experiment_of(steps=50), "unfinished", []),
    "exams": (experiment_of(EXAMS["x"], EXAMS["y"], **EXAMS["options"]), "unfinished", ["unscaled-features"]),
    "fives": (experiment_of(np.c_[X, [5] * 4]), "converged", ["constant-column"]),
    "tenths": (experiment_of(np.c_[X[:3], [0.1] * 3], Y[:3]), "converged", ["constant-column"]),
    "doubled": (experiment_of(np.c_[X, [2, 4, 6, 8]]), "converged", ["collinear"]),
    "twins": (
        experiment_of(np.c_[X, [1, 2.01, 2.99, 4]], scale="standard", steps=500),
        "unfinished",
        ["correlated-features"],
    ),
    "batches": (experiment_of(*noisy(), learning_rate=0.05, batch_size=2), "unfinished", ["batch-noise"]),
    "momentum": (experiment_of(learning_rate=0.3, optimizer="momentum"), "diverged", ["rate-too-high"]),
    "bouncing mae": (experiment_of(*noisy(), learning_rate=0.5, cost="mae"), "unfinished", ["rate-too-high"]),
    "separable": (experiment_of(X, [0, 0, 1, 1], model="logistic"), "unfinished", ["separable"]),
    "overfit": (
        Sample("curve", 20, seed=2).experiment().with_options(degree=9, test_fraction=0.4),
        "converged",
        ["overfit"],
    ),
    "trapped": (Sample("wave").experiment(), "local-minimum", []),
}


@pytest.mark.parametrize("name", TROUBLES)
def test_a_trouble_gets_its_outcome_and_its_fixes_work(name):
    experiment, status, causes = TROUBLES[name]
    run = run_of(experiment)
    assert (run.status, run.causes) == (status, causes), run.verdict
    assert np.isfinite(run.history.cost).all() and not re.search(r"\b(nan|inf)\b", run.verdict, re.I)
    assert bool(run.judgement.fixes) == bool(causes or status != "converged")
    for fix in run.judgement.fixes:
        mended = run_of(fix.apply(experiment))
        if fix.code == "rate" and status == "diverged":  # it promises to stop the blow-up, and no more
            assert mended.status != "diverged" and mended.cost < mended.history.cost[0] / 10
        elif fix.code == "decay":  # a short last batch always leaves a little noise
            assert mended.cost - mended.exact.cost < (run.cost - run.exact.cost) / 100
        else:
            assert (mended.status, set(mended.causes) & set(causes)) == ("converged", set()), fix.label


def test_the_stable_limit_is_stated():
    for name, limit in (("just unstable", "0.11976"), ("hundreds", "1.3333e-5")):
        assert limit in run_of(TROUBLES[name][0]).verdict
    assert gdviz.fit(X, Y, optimizer="adam").stable_below is None


@pytest.mark.parametrize("optimizer", ["gd", "momentum", "nesterov"])
@pytest.mark.parametrize("seed", range(4))
def test_the_limit_is_where_descent_really_turns(optimizer, seed):
    x, y = noisy(seed=seed)
    options = {"optimizer": optimizer, "momentum": 0.2 * seed, "steps": 3_000}
    limit = gdviz.fit(x, y, learning_rate=1e-3, **options).stable_below
    below, above = (
        gdviz.fit(x, y, learning_rate=share * limit, **options).history.cost for share in (0.98, 1.02)
    )
    assert below[-1] < below[0] < above[-1]


def test_the_forecast_of_steps_is_about_right():
    short = gdviz.fit(X, Y, learning_rate=0.01, steps=100)
    left = short.judgement.steps_left
    statuses = [
        gdviz.fit(X, Y, learning_rate=0.01, steps=100 + round(share * left)).status for share in (0.9, 1.05)
    ]
    assert statuses == ["unfinished", "converged"]


@pytest.mark.parametrize(
    ("x", "y"), [([2], [3]), ([2, 2, 2], [1, 2, 6]), (X, [4] * 4), (X, [0] * 4), ([0, 0], [0, 0])]
)
def test_degenerate_data_gets_a_finite_answer_and_a_sentence(x, y):
    run = gdviz.fit(x, y)
    assert run.status == "converged" and run.verdict.count(". ") == 1
    assert run.predict(x).mean() == pytest.approx(np.mean(y), abs=1e-6)


def test_results_are_in_the_datas_units():
    run = gdviz.fit(X, Y, scale="standard")
    assert_allclose(
        [*parameters_of(run), *run.scaled.weights, run.scaled.bias], [2, 1, 2.23607, 6], rtol=1e-5
    )
    assert gdviz.fit([2021, 2022, 2023, 2024], Y).weights[0] == pytest.approx(2)


@pytest.mark.parametrize("seed", range(8))
def test_any_place_on_a_flat_bottom_of_mae_is_the_best_fit(seed):
    random = np.random.default_rng(seed)
    x = np.repeat([1, 2, 3, 4], 4)
    assert gdviz.fit(x, x + random.integers(0, 9, 16), cost="mae").status == "converged"
