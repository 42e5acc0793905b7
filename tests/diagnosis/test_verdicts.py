"""Learners' troubles get their right outcome, and each fix that is offered works."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gdviz
from gdviz.core.samples import Sample
from gdviz.diagnosis.findings import Finding, Fix
from gdviz.diagnosis.status import assess
from gdviz.diagnosis.verdict import Verdict, with_fixes
from tests.support import WORKED, X, Y, experiment_of, inner, noisy, parameters_of, public_run_of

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
    run = public_run_of(experiment)
    assert (run.status, run.causes) == (status, causes), run.verdict
    assert np.isfinite(run.history.cost).all() and not re.search(r"\b(nan|inf)\b", run.verdict, re.I)
    assert bool(run.fixes) == bool(causes or status != "converged")
    for fix in run.fixes:
        mended = public_run_of(fix.apply(experiment))
        if fix.code == "rate" and status == "diverged":  # it promises to stop the blow-up, and no more
            assert mended.status != "diverged" and mended.cost < mended.history.cost[0] / 10
        elif fix.code == "decay":  # a short last batch always leaves a little noise
            assert mended.cost - mended.exact.cost < (run.cost - run.exact.cost) / 100
        else:
            assert (mended.status, set(mended.causes) & set(causes)) == ("converged", set()), fix.label


def test_the_stable_limit_is_stated():
    for name, limit in (("just unstable", "0.11975"), ("hundreds", "1.3333e-5")):
        assert limit in public_run_of(TROUBLES[name][0]).verdict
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
    left = short.steps_left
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


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize(
    ("first", "rows", "degree"), [(2015, 10, 5), (19723, 30, 6), (1.7e9, 40, 8), (0, 60, 20)]
)
def test_powers_far_from_zero_reach_the_best_fit(first, rows, degree, bias):
    x = first + np.arange(1.0, rows + 1)
    y = 50 + 10 * np.sin(np.linspace(0, 7, rows)) + np.random.default_rng(degree).normal(size=rows)
    basis = np.polynomial.legendre.legvander(np.linspace(-1, 1, rows), degree)
    basis = basis if bias else basis[:, :-1] * x[:, None]
    run = gdviz.fit(x, y, degree=degree, bias=bias)
    assert (run.status, run.causes) == ("converged", [])
    assert_allclose(run.predict(x), basis @ np.linalg.lstsq(basis, y)[0], rtol=1e-5)


@pytest.mark.parametrize("bias", [True, False])
def test_weights_and_starts_are_those_of_plain_powers(bias):
    x, y = noisy()
    x = x + 4
    start = np.linspace(0.1, 0.7, 6 + bias)
    run = gdviz.fit(x, y, degree=3, scale="whiten", bias=bias, start=start)
    plain = np.c_[x, x**2, x**3, np.ones((len(y), int(bias)))]
    assert run.history.cost[0] == pytest.approx(np.mean((plain @ start - y) ** 2))
    assert_allclose(parameters_of(run)[: 6 + bias], np.linalg.lstsq(plain, y)[0], rtol=1e-5)


def test_powers_that_rounding_blurs_are_not_called_the_best_fit():
    x = np.linspace(0, 1, 200)
    assert "cannot tell" in gdviz.fit(x, np.sin(90 * x), degree=60).verdict


@pytest.mark.parametrize("size", [1e4, 1e8, 1e12])
@pytest.mark.parametrize(
    "options", [{}, {"optimizer": "momentum"}, {"learning_rate": 0.05, "steps": 120}], ids=str
)
def test_a_target_far_from_zero_is_converged_only_when_it_fits(size, options):
    x = np.arange(4) - 1.5
    run = gdviz.fit(x, size + 2 * x, **options)
    assert run.status == "converged" or "steps" in options
    assert (run.status == "converged") == (run.scores["train"].r2 > 0.999999)


def typed_back(text, values):
    """The printed equation's value, as a student would compute it."""
    text = text.partition(" = ")[2]
    text = re.sub(r"\(days from ([\d-]+) to x\)", lambda m: f"(x - {np.datetime64(m[1]).astype(int)})", text)
    text = re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹]", lambda m: f"**{'⁰¹²³⁴⁵⁶⁷⁸⁹'.index(m[0])}", text)
    return eval(re.sub(r"(\d)x", r"\1*x", text).replace("·", "*"), {"x": values})


@pytest.mark.parametrize("seed", range(30))
def test_the_printed_equation_gives_the_predictions(seed):
    random = np.random.default_rng(seed)
    days = np.sort(random.choice(40, 12, replace=False)) + random.choice([0, 2_000, 19_700])
    x = days.astype("datetime64[D]") if seed % 3 == 0 else days * random.choice([1e-3, 1.0, 1e3])
    y = random.normal(size=12).cumsum() + random.choice([0, 60, 1e8])
    run = gdviz.fit(x, y, degree=int(random.choice([1, 1, 2, 5])), bias=bool(seed % 5))
    for digits in (3, 6):
        text = inner(run).model.equation(inner(run).end, digits)
        allowed = 2 * 10.0 ** (1 - digits) * max(np.ptp(y), np.ptp(run.predict(x)))
        assert_allclose(typed_back(text, x.astype(float)), run.predict(x), rtol=0, atol=allowed, err_msg=text)


def test_a_rare_flag_is_named_and_is_not_called_separation():
    table = {"age": [1, 2, 3, 4, 5, 6, 7, 8, 4], "rare": [0] * 8 + [1]}
    run = gdviz.fit(table, [0, 1, 0, 1, 1, 0, 0, 1, 0], model="logistic")
    assert (
        run.causes == ["perfect-predictor"]
        and "1 of the 9 training rows" in run.verdict
        and "from rare." in run.verdict
    )
    assert [fix.without for fix in run.fixes] == [(), ("rare",)]


@pytest.mark.parametrize("seed", range(5))
def test_only_a_classifier_that_learns_nothing_is_at_chance(seed):
    random = np.random.default_rng(seed)
    corners = [[0, 0], [0, 1], [1, 0], [1, 1]]
    xor = gdviz.fit(corners, [0, 1, 1, 0], model="logistic", start="random", seed=seed)
    assert xor.causes == ["at-chance"] and "best fit" not in xor.verdict
    x = random.normal(size=2_000)
    rare = gdviz.fit(x, random.logistic(size=2_000) < x - 4, model="logistic")
    assert rare.scores["train"].accuracy > 0.95 and rare.causes == ["rare-class"]


def test_a_run_that_is_thrown_about_or_bounces_is_told_so():
    x = np.arange(1.0, 9)
    bouncing = gdviz.fit(x, 5.2 * x + 47 + x % 3, optimizer="rmsprop", learning_rate=0.1, steps=5_000)
    assert bouncing.causes == ["rate-too-high"] and bouncing.steps_left is None
    for rate in (30, 1e4, 1e6):
        wild = gdviz.fit(*gdviz.generate("wave"), model="wave", learning_rate=rate, steps=500)
        assert (wild.status, wild.causes) == ("unfinished", ["rate-too-high"])


def test_a_schedule_that_ends_early_is_not_blamed_on_batches():
    run = gdviz.fit(*noisy(), learning_rate=0.02, schedule="cosine", batch_size=8, steps=60)
    assert run.causes == [] and "schedule" in run.verdict


def test_a_diverging_sum_is_told_that_summing_lowers_the_limit():
    run = gdviz.fit(X, Y, cost="sse", learning_rate=0.1)
    assert "adds up 4" in run.verdict and {"cost": "mse"} in [fix.options for fix in run.fixes]


@pytest.mark.parametrize("options", [{}, {"cost": "sse", "l2": 3.0}, {"optimizer": "rmsprop"}], ids=str)
def test_default_batches_arrive_although_the_last_is_short(options):
    x, y = noisy()
    run = gdviz.fit(x, y, batch_size=10, **options)
    assert run.status == "converged"
    assert_allclose(parameters_of(run), parameters_of(gdviz.fit(x, y, **options)), rtol=2e-4)


HOURS = [1, 2, 3, 4, 5, 6], [52, 58, 61, 70, 74, 79]


@pytest.mark.parametrize(
    "options",
    [
        {"learning_rate": 0.1, "optimizer": "rmsprop", "steps": 100},
        {"learning_rate": 0.1, "cost": "mae", "steps": 1_000},
        {"learning_rate": 0.01, "batch_size": 2, "epochs": 100},
    ],
    ids=str,
)
def test_jitter_that_is_yet_to_come_is_not_blamed_for_a_run_on_its_way(options):
    assert not {"rate-too-high", "batch-noise"} & set(gdviz.fit(*HOURS, **options).causes)


@pytest.mark.parametrize(("rate", "schedule", "steps"), [(0.09, "step", 60), (0.07, "cosine", 200)])
def test_a_run_that_blew_up_before_its_schedule_saved_it_is_told_so(rate, schedule, steps):
    assert gdviz.fit(*HOURS, learning_rate=rate, schedule=schedule, steps=steps).causes == ["rate-too-high"]


@pytest.mark.parametrize("rate", [0.001, 0.01, 0.3])
def test_a_rate_is_not_too_low_where_a_higher_one_gains_nothing(rate):
    days = 19_000 + 30.0 * np.arange(24)
    run = gdviz.fit(days, 200 + 11 * np.arange(24), optimizer="adam", learning_rate=rate, steps=1_000)
    assert run.causes == ["unscaled-features"], run.verdict


@pytest.mark.parametrize(("rate", "cause"), [(1, "rate-too-high"), (1e-7, "rate-too-low")])
def test_a_perfect_predictor_does_not_hide_a_bad_rate(rate, cause):
    table = {"age": [20, 30, 40, 50, 60, 70, 45], "city": list("aaaaaab")}
    run = gdviz.fit(table, [0, 0, 1, 0, 1, 1, 1], model="logistic", learning_rate=rate, steps=1_000)
    assert run.causes == [cause, "perfect-predictor"]


def test_weight_decay_is_named_where_it_holds_the_run_back():
    run = gdviz.fit(X, np.multiply(Y, 300), optimizer="adamw")
    assert run.causes == ["weight-decay"] and run.fixes[0].options["weight_decay"] == 0


def test_a_fix_whose_start_is_refused_is_not_offered():
    run = inner(gdviz.fit([1, 2, 3], [2, 4, 7], steps=3))
    far = Finding("", (), (Fix("start", "Far away", {"start": (1e111, 0.0)}),))
    assert "start" not in [fix.code for fix in with_fixes(Verdict(assess(run), (far,)), run).fixes]


@pytest.mark.parametrize("seed", range(12))
def test_batches_are_blamed_only_where_the_same_steps_on_all_rows_get_clearly_nearer(seed):
    random = np.random.default_rng(seed)
    x = np.arange(1.0, 7)
    y = 1.5 * x + random.normal(0, 0.5, 6)
    options = {"learning_rate": random.choice([0.003, 0.01, 0.02]), "steps": random.choice([150, 600, 3_000])}
    run = gdviz.fit(x, y, batch_size=2, **options)
    best = np.mean((np.polyval(np.polyfit(x, y, 1), x) - y) ** 2)
    late = run.history.cost[-min(options["steps"] // 4, 500) :].mean()
    is_noise = gdviz.fit(x, y, **options).cost - best < (late - best) / 2
    assert is_noise or "batch-noise" not in run.causes
    assert "batch-noise" in run.causes or options["steps"] < 3_000 or run.status == "converged"


def test_a_small_penalty_does_not_hide_that_a_straight_boundary_is_too_simple():
    x = np.random.default_rng(0).uniform(-1, 1, (150, 2))
    curved = gdviz.fit(x, 1.0 * (x[:, 1] > 2 * x[:, 0] ** 2 - 0.7), model="logistic", l2=0.001)
    straight = gdviz.fit(x, 1.0 * (x[:, 1] > 2 * x[:, 0] - 0.7), model="logistic", l2=0.1)
    assert "too-simple" in curved.causes and "too-simple" not in straight.causes
