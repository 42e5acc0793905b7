"""Functions without data: the textbooks' digits, and verdicts that are true."""

import json
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize

import gdviz
from gdviz.cli import main
from gdviz.core.typed.formula import PRESETS

D2L = ("0.1*x1^2 + 2*x2^2", [-5, -2], 20)
SCRATCH = ("x^2/20 + y^2", [-7, 2], 30)
ABOUT_DATA = re.compile(r"\b(data|W|b|rows?|features?|bias|weights|best fit|H\(x\))\b")


@pytest.mark.parametrize(
    ("case", "rate", "options", "end"),
    [
        (("x*cos(0.15*pi*x)", [10], 10), 2, {}, [-1.528166]),
        (D2L, 0.4, {}, [-0.943467, -0.000073]),
        (D2L, 0.6, {"optimizer": "momentum", "momentum": 0.5}, [0.007188, 0.002553]),
        (D2L, 0.4, {"optimizer": "adagrad", "accumulator": 0, "epsilon": 1e-6}, [-2.382563, -0.158591]),
        (D2L, 0.4, {"optimizer": "rmsprop", "epsilon": 1e-6}, [-0.010599, 0]),
        (SCRATCH, 0.95, {}, [-0.350393, 0.084782]),
        (SCRATCH, 0.3, {"optimizer": "adam"}, [0.136007, 0.318245]),
        (("rosenbrock", [0, 2], 1000), 0.001, {}, [0.683712, 0.465953]),
    ],
)
def test_textbooks(case, rate, options, end):
    run = gdviz.minimize(case[0], start=case[1], steps=case[2], learning_rate=rate, **options)
    assert_allclose(run.history.parameters[case[2]], end, atol=2e-6)


@pytest.mark.parametrize("optimizer", ["gd", "adam"])
@pytest.mark.parametrize("preset", PRESETS)
def test_presets_come_to_rest(preset, optimizer):
    run = gdviz.minimize(preset, optimizer=optimizer)
    assert run.status == ("local-minimum" if preset in ("double-well", "bumpy") else "converged")


@pytest.mark.parametrize(
    ("formula", "options", "status", "causes", "words"),
    [
        ("double-well", {}, "local-minimum", [], "local minimum"),
        ("x^4 - 4*x^2 + x + 1e10", {"start": [2]}, "local-minimum", [], "local minimum"),
        ("double-well", {"steps": 20}, "unfinished", [], "heading for a local minimum"),
        ("saddle", {"start": [1, 0]}, "unfinished", ["saddle"], "saddle"),
        ("plateau", {"start": [6, 0], "learning_rate": 0.1}, "unfinished", ["plateau"], "plateau"),
        ("x^3 - 3*x", {"start": [-2]}, "diverged", ["unbounded"], "no minimum"),
        (
            "x^3 - 3*x",
            {"start": [3], "learning_rate": 0.3},
            "diverged",
            ["unbounded", "rate-too-high"],
            "jumped",
        ),
        ("x - log(x)", {"start": [3], "learning_rate": 10}, "diverged", ["undefined"], "undefined"),
        ("rosenbrock", {"learning_rate": 0.01}, "diverged", ["rate-too-high"], "overshoots"),
        ("(x - 3)^4", {}, "unfinished", [], "so flat"),
    ],
)
def test_each_verdict_has_a_fix_that_works(formula, options, status, causes, words):
    run = gdviz.minimize(formula, **options)
    assert (run.status, run.causes) == (status, causes) and words in run.verdict
    assert np.isfinite(run.history.cost).all() and not ABOUT_DATA.search(run.verdict)
    fixes = run.fixes
    assert fixes
    for fix in fixes:
        assert gdviz.minimize(formula, **options | dict(fix.options)).status == "converged", fix


@pytest.mark.parametrize(
    "formula", ["x", "log(x)", "1/x", "exp(x)", "x^3", "x^2 - y^2", "log(x^2)", "-1/x^2", "tanh(x)"]
)
def test_no_bottom_is_no_convergence(formula):
    run = gdviz.minimize(formula)
    assert run.status in ("unfinished", "diverged") and run.exact is None


def test_a_short_run_above_a_valley_is_not_said_to_fall_for_ever():
    for start in np.linspace(-8, 8, 9):
        run = gdviz.minimize("sin(x) + x/2", start=[start], learning_rate=0.01, steps=3)
        assert run.status == "unfinished", start


@pytest.mark.parametrize(("formula", "start"), [("1e10*(x - 1e-5)^2", 9e-5), ("(x - 1e5)^2", 1e5 + 5)])
def test_near_is_not_converged_on_any_scale(formula, start):
    assert gdviz.minimize(formula, start=[start], steps=0).status == "unfinished"
    assert gdviz.minimize(formula, start=[start]).status == "converged"


def test_lowest_is_claimed_only_as_far_as_it_was_searched():
    assert "not the lowest place" in gdviz.minimize("x^3 - 3*x", start=[2]).verdict
    far = "(x - 100)^2 - 9*cos(3*(x - 100))"
    assert gdviz.minimize(far, start=[102], learning_rate=0.005).status == "local-minimum"


@pytest.mark.parametrize("seed", range(6))
def test_random_valleys_against_scipy(seed):
    random = np.random.default_rng(seed)
    a, b, c, d = random.uniform(0.5, 3, 4).round(2)
    level = round(random.normal(0, 30), 2)

    def height(point):
        x, y = point
        return (x - a) ** 2 / 4 + y**2 / 3 + b * np.sin(c * x) * np.cos(d * y + 1) + level

    lowest = optimize.brute(height, [(-6, 9), (-6, 6)], Ns=70, full_output=True)[1]
    formula = f"(x - {a})^2/4 + y^2/3 + {b}*sin({c}*x)*cos({d}*y + 1) + {level}"
    for start in random.uniform(-4, 4, (4, 2)):
        run = gdviz.minimize(formula, start=start)
        assert run.exact.cost == pytest.approx(lowest, abs=1e-5)
        assert run.cost == pytest.approx(optimize.minimize(height, run.parameters).fun, abs=1e-6)
        assert run.status == ("converged" if run.cost < lowest + 1e-5 else "local-minimum")


def test_a_long_slope_is_no_plateau():
    assert gdviz.minimize("(x - 1000)^2", steps=3, learning_rate=0.1).causes == []


def test_zeros_are_zeros():
    assert gdviz.minimize("rosenbrock", start="zeros", steps=0).parameters.tolist() == [0, 0]


def test_output_speaks_of_the_function(capsys, tmp_path):
    history = tmp_path / "history.csv"
    assert main(["fit", "function:f(t) = t^2", "--steps", "3", "--ternary", "--history", str(history)]) == 0
    story = capsys.readouterr().out
    assert story.startswith("f(t) = t^2\n") and not ABOUT_DATA.search(story)
    assert history.read_text("utf-8-sig").startswith("step,t,cost\n")
    main(["fit", "function:bowl", "--json"])
    assert json.loads(capsys.readouterr().out)["formula"] == "x^2 + y^2"
    assert repr(gdviz.minimize("bowl", steps=0)) == "<Run unfinished at step 0: x=-4.0, y=3.0, cost=25.0>"
    for flags in (["--cost", "mae"], ["--x", "x"], ["--predict", "1"], ["--ternary"]):
        assert main(["fit", "function:bowl", *flags]) == 2


@pytest.mark.parametrize(
    ("slopes", "cause"), [([0.1, 2], None), ([0.05, 2], "wrong-gradient"), ([-0.1, -2], "wrong-sign")]
)
def test_a_loop_on_a_function(slopes, cause):
    watch = gdviz.watch("narrow-valley", learning_rate=0.2)
    point = np.array([-7.0, 2])
    log = ""
    for step in range(20):
        watch(*point)
        log += f"step {step}: y={point[1]:.6f} x={point[0]:.6f}\n"
        point = point - 0.2 * point * slopes
    for check in (watch.check(), gdviz.check("narrow-valley", log, learning_rate=0.2)):
        assert check.cause == cause and not ABOUT_DATA.search(str(check))
