"""What a student reads from the landscapes: the paths, the star, the frame and the numbers."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from gdviz.core.experiment import first_points
from gdviz.lessons import builtin
from gdviz.lessons.loader import of_function
from gdviz.state.scene import Results, Scene
from gdviz.training.execute import complete
from gdviz.views.marks import Dots, Label, Line
from tests.views.looking import Shown, scene_of


def at_the_end(experiment):
    runs = tuple(complete(experiment.data, spec) for spec in experiment.specs)
    return Scene(Results(experiment, experiment.data, runs, ("",) * len(runs)), runs[0].steps)


@pytest.mark.parametrize("seed", range(4))
def test_with_outliers_the_ball_never_rolls_away_from_a_star(seed):
    random = np.random.default_rng(seed)
    data = first_points().data
    x = np.append(data.x, random.uniform(1, 2.5, 2))
    y = np.append(data.y, random.uniform(8, 14, 2))
    scene = scene_of(x, y, learning_rate=0.01, steps=4_000)
    best = np.polyfit(x, y, 1)
    lowest = np.mean((np.polyval(best, x) - y) ** 2)
    assert scene.run.trace.parameters[:, 0].max() > best[0] + 0.5
    for step in (0, 3, 10, 30):
        shown = Shown("cost", replace(scene, step=step))
        assert not shown.all(Dots, "best")
        assert shown.one(Line, "best").points[:, 1] == approx(lowest)
        taken = np.column_stack([scene.run.trace.parameters[:, 0], scene.run.trace.cost])
        assert shown.one(Line, "path").points == approx(taken[: step + 1])
        assert {line.name for line in shown.foreground if isinstance(line, Line)} == {
            "cost",
            "tangent",
            "path",
            "best",
        }
    end = Shown("cost", replace(scene, step=4_000))
    assert end.one(Dots, "best").points == approx([best[0], lowest])


def test_the_first_points_keep_their_star_and_end_on_a_slope_of_zero():
    scene = at_the_end(first_points())
    for step in (0, 5, 50, scene.step):
        assert Shown("cost", replace(scene, step=step)).all(Dots, "best")
    assert Shown("cost", scene).one(Label, "slope").text == "slope 0"
    assert Shown("cost", replace(scene, step=scene.step - 1)).one(Label, "slope").text == "slope 0\nW moves 0"


def test_a_run_that_blew_up_leaves_its_first_parabola_in_the_picture():
    x, y = np.array([[1, 2, 3], [2.1, 3.9, 6.2]])
    weights, costs = (
        Shown("cost", scene_of(x, y, step=30, learning_rate=0.3)).one(Line, "first cost").points.T
    )
    assert costs == approx(np.mean((np.outer(weights, x) - y) ** 2, 1))


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_noise_is_zero_and_a_slope_is_not_in_any_unit(unit):
    y = unit * np.array([2.1, 3.9, 6.2])
    scene = scene_of([1, 2, 3], y, steps=2_000)
    assert not Shown("cost", scene).one(Label, "slope").text.startswith("slope 0\n")
    assert Shown("cost", replace(scene, step=2_000)).one(Label, "slope").text == "slope 0"


def test_the_tiny_slope_of_a_plateau_is_no_noise():
    scene = at_the_end(of_function("plateau").with_options(start=(4, 3), learning_rate=0.1, steps=5))
    slope = float(Shown("cost", scene).one(Label, "slope").text.split()[1].replace("−", "-"))
    assert slope == approx(8 * np.exp(-25), rel=1e-3, abs=0)


def test_the_race_fills_its_map_with_straight_hops():
    shown = Shown("map", at_the_end(builtin("race").steps[0].experiment))
    pixels = shown.viewport.pixels(shown.scene.run.trace.parameters[:])
    assert (np.ptp(pixels, axis=0) > 0.55 * shown.viewport.size).all()
    hops = [mark for mark in shown.foreground if mark.name == "hop"]
    steps = shown.scene.run.trace.parameters[: len(hops) + 1]
    assert hops and np.allclose([(hop.start, hop.end) for hop in hops], np.stack([steps[:-1], steps[1:]], 1))


@pytest.mark.parametrize(
    ("function", "start"),
    [
        ("saddle", (2, 0)),
        ("y^2 - x^2 + x^4/8", (0, -2)),
        ("(x^2 - 9)^2/20 + y^2", (0, 2.5)),
        ("double-well", (2, 2)),
    ],
)
def test_on_the_surface_a_star_is_below_a_ball_that_stopped_above_it(function, start):
    scene = at_the_end(of_function(function).with_options(start=start, learning_rate=0.02, steps=400))
    assert scene.run.cost > scene.run.best_cost + 1
    shown = Shown("surface", scene)
    ball = shown.one(Dots, "now").points
    for star in shown.all(Dots, "best") + shown.all(Dots, "best too"):
        assert (star.points[..., 1] < ball[1] - 0.02).all()
