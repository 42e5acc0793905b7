"""Products of features, against scikit-learn, least squares and exact fractions."""

import json
import math
import re
import runpy
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import PolynomialFeatures

import gdviz
from gdviz.cli import main
from gdviz.core.errors import InputError
from gdviz.core.settings.spec import RunSpec
from gdviz.explain import notation
from gdviz.explain.scripts import STYLES, save_script
from gdviz.files import experiment_file
from gdviz.objectives.problem import dense_problem
from gdviz.views import marks
from tests.explain.test_scripts import printed
from tests.support import experiment_of, inner, noisy, parameters_of, run_of
from tests.views.looking import Shown, scene_of

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:keras")

CORNERS = [[0, 0], [0, 1], [1, 0], [1, 1]]
XOR = [0, 1, 1, 0]


def design_of(x, **options):
    experiment = experiment_of(x, np.arange(len(x)), cross_terms=True, **options)
    return dense_problem(experiment.data, experiment.spec).design


def monomials(x, degree):
    """scikit-learn's, in the documented order."""
    maker = PolynomialFeatures(max(degree, 2), interaction_only=degree == 1, include_bias=False).fit(x)
    return maker.transform(x)[:, np.argsort(np.count_nonzero(maker.powers_, axis=1) > 1, kind="stable")]


def by_year(seed, rows=60):
    random = np.random.default_rng(seed)
    year = random.integers(1995, 2025, rows).astype(float)
    dose = random.normal(1, 1, rows).round(2)
    y = 0.3 * (year - 2010) * dose + 0.02 * (year - 2010) ** 2 + random.normal(0, 0.5, rows)
    return np.column_stack([year, dose][:: 1 if seed % 2 else -1]), y


def exact_predictions(x, y, degree, bias):
    """Least squares by Gram–Schmidt, with no rounding."""
    powers = (
        PolynomialFeatures(max(degree, 2), interaction_only=degree == 1, include_bias=bias).fit(x).powers_
    )
    rows = [[Fraction(str(value)) for value in row] for row in x]
    basis = []
    for exponents in powers.tolist():
        column = np.array([math.prod(map(pow, row, exponents)) for row in rows])
        basis.append(column - sum(axis * (axis @ column / (axis @ axis)) for axis in basis))
    target = np.array([Fraction(value) for value in y])
    return sum(axis * (axis @ target / (axis @ axis)) for axis in basis).astype(float)


def evaluated(equation, x):
    text = equation.split(" = ")[1].replace("·", "*").replace("²", "**2").replace("³", "**3")
    return eval(text, {f"x{place + 1}": column for place, column in enumerate(x.T)})


def towns(rows=80):
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "town": random.choice(list("abc"), rows),
            "size": random.normal(50, 5, rows),
            "lift": random.choice(["no", "yes"], rows),
        }
    )
    return table, table["size"] * (1 + (table.town == "b")) + random.normal(size=rows)


@pytest.mark.parametrize("features", [1, 2, 3, 5])
@pytest.mark.parametrize("degree", [1, 2, 3, 4])
def test_the_terms_are_scikit_learns(features, degree):
    x = noisy(features=features)[0]
    assert_allclose(design_of(x, degree=degree).x, monomials(x, degree), rtol=1e-13)


def test_names_say_what_is_multiplied():
    names = design_of(noisy()[0], degree=3).names
    assert names == ["x1", "x2", "x1²", "x2²", "x1³", "x2³", "x1·x2", "x1²·x2", "x1·x2²"]
    assert "W_1" not in notation.hypothesis(RunSpec(cross_terms=True), 2)


def test_one_hot_features_have_no_powers_and_no_products_within_a_column():
    table, y = towns()
    run = gdviz.fit(table, y, degree=3, cross_terms=True)
    columns = pd.get_dummies(table, drop_first=True).to_numpy(float)
    distinct = np.unique(monomials(columns, 3).round(6), axis=1)
    design = inner(run).objective.problem.design
    assert_allclose(np.unique(design.x.round(6), axis=1).sum(), distinct.sum())
    assert len(design.terms) == np.count_nonzero(distinct.any(0))
    assert "(town=b)·size·(lift=yes)" in design.names and run.causes == []
    matrix = np.column_stack([monomials(columns - [50, 0, 0, 0], 3), np.ones(len(y))])
    assert_allclose(run.predict(table), matrix @ np.linalg.lstsq(matrix, y)[0], atol=1e-2)


@pytest.mark.parametrize(("features", "degree"), [(45, 1), (44, 2), (100, 2), (10, 20), (2, 100)])
def test_too_many_terms_are_refused_before_they_are_listed(features, degree):
    with pytest.raises(InputError, match=r"1,024 features.*turn off cross terms"):
        design_of(noisy(features=features)[0], degree=degree)


def test_products_that_are_too_large_are_refused():
    with pytest.raises(InputError, match="Products of these values"):
        design_of(noisy()[0] * 1e60)


@pytest.mark.parametrize("seed", range(12))
def test_terms_about_an_origin_multiply_out_to_the_plain_ones(seed):
    random = np.random.default_rng(seed)
    x = random.normal(random.choice([-4, 0, 3, 7], 3), 1, (200, 3))
    bias = bool(seed % 2)
    plain = design_of(x, degree=1 + seed // 3, bias=bias)
    powers = plain.centred.powers
    assert powers.origin.any()
    ones = np.ones((len(x), int(bias)))
    assert_allclose(
        np.hstack([plain.x, ones]) @ powers.to_plain, np.hstack([plain.centred.x, ones]), atol=1e-8
    )
    assert_allclose(powers.from_plain @ powers.to_plain, np.eye(plain.size), atol=1e-9)


@pytest.mark.parametrize("seed", range(6))
def test_descent_ends_at_least_squares_or_ridge(seed):
    x, y = noisy(rows=60, features=2 + seed % 2, seed=seed)
    degree = 1 + seed % 3
    options = {"degree": degree, "cross_terms": True, "bias": seed < 4}
    for l2 in (0, 0.1):
        run = gdviz.fit(x, y, l2=l2, **options)
        ridge = Ridge(l2 * len(y), fit_intercept=seed < 4, solver="svd").fit(monomials(x, degree), y)
        assert run.status == "converged"
        assert_allclose(parameters_of(run), [*ridge.coef_, ridge.intercept_], atol=1e-3)


def test_a_classifier_ends_at_scikit_learns():
    x, y = noisy("logistic", rows=200)
    run = gdviz.fit(x, y, model="logistic", degree=2, cross_terms=True, l2=0.01)
    theirs = LogisticRegression(C=1 / (2 * 0.01 * len(y)), tol=1e-10).fit(monomials(x, 2), y)
    assert_allclose(parameters_of(run), [*theirs.coef_[0], *theirs.intercept_], atol=1e-3)


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize(("degree", "seed"), [(1, 0), (2, 1), (3, 2), (3, 3)])
def test_years_lose_nothing_and_the_equation_gives_the_predictions(degree, seed, bias):
    x, y = by_year(seed, rows=30)
    run = gdviz.fit(x, y, degree=degree, cross_terms=True, bias=bias)
    assert (run.status, run.causes) == ("converged", [])
    assert_allclose(run.predict(x), exact_predictions(x, y, degree, bias), atol=1e-3 * y.std())
    equation = inner(run).model.equation(inner(run).end)
    assert_allclose(evaluated(equation, x), run.predict(x), atol=1e-3 * np.ptp(y))


@pytest.mark.parametrize("seed", [0, 1])
def test_an_equation_about_an_origin_needs_no_bias(seed):
    x, y = by_year(seed)
    x[x > 1_000] += 100_000
    run = inner(gdviz.fit(x, y, degree=3, cross_terms=True, bias=False))
    equation = run.model.equation(run.end)
    assert " - 1020" in equation
    assert_allclose(evaluated(equation, x), exact_predictions(x, y, 3, False), atol=1e-3 * np.ptp(y))


def test_terms_that_only_rounding_makes_alike_are_not_said_to_repeat_each_other():
    x, y = noisy(rows=80)
    run = gdviz.fit(x + 20_000, y, degree=4, cross_terms=True, bias=False)
    assert "rounding" in run.verdict and "repeat" not in run.verdict


@pytest.mark.parametrize("scale", ["none", "whiten"])
def test_the_square_of_a_switch_repeats_it_and_is_not_constant(scale):
    x, y = noisy(rows=40)
    x[:, 0] = np.arange(40) % 2
    run = gdviz.fit(x, y, degree=2, cross_terms=True, scale=scale)
    assert run.causes == ["collinear"] and re.search(r"x1(,| and) x1² carry the same", run.verdict)


@pytest.mark.parametrize("degree", [1, 2])
@pytest.mark.parametrize("low", [0, -1])
def test_one_layer_solves_xor(degree, low):
    corners = np.where(CORNERS, 1, low)
    run = gdviz.fit(corners, XOR, model="logistic", degree=degree, cross_terms=True)
    assert_allclose(run.predict(corners), XOR, atol=0.05)


def test_cross_terms_are_offered_where_they_help():
    xor = gdviz.fit(CORNERS, XOR, model="logistic")
    assert xor.cost == pytest.approx(0.693147, abs=1e-6)
    assert [fix.label for fix in xor.fixes] == ["Add cross terms", "Add a hidden layer"]
    angles = np.tile(np.arange(12) * np.pi / 6, 2)
    radii = np.repeat([1, 2], 12)
    rings = gdviz.fit((radii * [np.cos(angles), np.sin(angles)]).T, radii - 1, model="logistic")
    assert [fix.label for fix in rings.fixes] == ["Use degree 2", "Add a hidden layer"]


def test_cross_terms_are_blamed_where_they_harm():
    x, y = noisy(rows=250, features=16)  # enough rows that the model without them does not overfit
    overfit = gdviz.fit(x, y, cross_terms=True, test_fraction=0.4, scale="whiten")
    assert "overfit" in overfit.causes and "Turn off cross terms" in [fix.label for fix in overfit.fixes]
    switches = np.tile(CORNERS, (10, 1))
    labels = np.where(switches.all(1), 1, np.arange(40) // 4 % 2)
    certain = gdviz.fit(switches, labels, model="logistic", cross_terms=True)
    assert certain.causes == ["perfect-predictor"] and "from x1·x2." in certain.verdict
    assert [fix.label for fix in certain.fixes] == ["Standardize, with a penalty", "Turn off cross terms"]


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(
    "options",
    [
        {"scale": "none", "model": "logistic"},
        {"scale": "standard", "degree": 2, "l2": 0.1},
        {"scale": "whiten", "degree": 4, "test_fraction": 0.2},
        {"scale": "whiten", "degree": 3, "bias": False},
        {"scale": "whiten", "l2": 0.1},
    ],
    ids=str,
)
def test_a_script_repeats_the_run(style, options, tmp_path, capsys):
    x, y = noisy(options.get("model", "linear"), rows=70, features=3)
    run = run_of(experiment_of(x + np.array([3, 0, 1]), y, cross_terms=True, steps=20, **options))
    save_script(tmp_path / "script.py", run.plan, run.steps, style)
    runpy.run_path(str(tmp_path / "script.py"))
    expected = parameters_of(run)
    assert_allclose(printed(capsys.readouterr().out), expected, atol=1e-6 * abs(expected).max())


def test_a_script_multiplies_one_hot_features(capsys):
    run = gdviz.fit(*towns(), degree=2, cross_terms=True, scale="whiten", steps=20)
    exec(run.code("numpy"), {})
    assert_allclose(printed(capsys.readouterr().out), parameters_of(run), rtol=1e-6)


def test_the_boundary_of_xor_is_drawn_in_two_branches():
    scene = scene_of(CORNERS, XOR, 500, model="logistic", cross_terms=True, learning_rate=1, steps=500)
    branches = Shown("fit", scene).all(marks.Line, "model")
    assert len(branches) == 2 and not scene.run.model.is_straight
    for branch in branches:
        assert_allclose(monomials(branch.points, 1) @ scene.run.end[:3], -scene.run.end[3], atol=1e-6)


def test_watch_and_check_follow_a_loop_with_a_product():
    x, y = noisy()
    terms = monomials(x, 1)
    watch = gdviz.watch(x, y, cross_terms=True, learning_rate=0.05)
    weights = np.zeros(3)
    bias = 0.0
    log = ""
    for step in range(40):
        errors = terms @ weights + bias - y
        watch(weights, bias, cost=np.mean(errors**2))
        log += f"step {step} cost {np.mean(errors**2):.6f}\n"
        weights = weights - 0.1 * terms.T @ errors / len(y)
        bias -= 0.1 * errors.mean()
    assert watch.check().outcome == "right"
    assert gdviz.check(x, y, log, cross_terms=True, learning_rate=0.05).outcome == "right"


def test_the_flag_is_printed_as_a_fix_and_saved(tmp_path, capsys):
    table = tmp_path / "xor.csv"
    table.write_text("a,b,y\n0,0,0\n0,1,1\n1,0,1\n1,1,0\n")
    saved = tmp_path / "xor.gdviz"
    main(["fit", str(table), "--model", "logistic"])
    assert re.search(r"--cross-terms\)?$", capsys.readouterr().out, re.MULTILINE)
    main(["fit", str(table), "--model", "logistic", "--cross-terms", "--save", str(saved)])
    assert experiment_file.load(saved).experiment.spec.cross_terms
    for flags, names, accuracy in [([], ["a", "b", "a·b"], 1), (["--no-cross-terms"], ["a", "b"], 0.5)]:
        capsys.readouterr()
        main(["fit", str(saved), "--json", *flags])
        report = json.loads(capsys.readouterr().out)
        assert (report["features"], report["accuracy"]) == (names, accuracy)
