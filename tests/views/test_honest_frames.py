"""The map is the slice that the run is on, hidden answers stay out of frames, and labels name something."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from gdviz.views import view_for
from gdviz.views.answers import axes_of, known
from gdviz.views.marks import Caption, Dots, Label, Line, Segments
from tests.views.looking import Shown, scene_of


def table(seed):
    random = np.random.default_rng(seed)
    x = random.normal(1, 1, (30, 3))
    return x, x @ random.normal(0, 3, 3) + 2 + random.normal(0, 0.3, 30)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("cost", "tolerance"), [("mse", 1e-6), ("huber", 0.06)])
def test_contours_are_level_with_the_others_as_at_this_step(seed, cost, tolerance):
    scene = scene_of(*table(seed), step=2 * seed, display={"plane": (0, 1)}, learning_rate=0.03, cost=cost)
    lines = Shown("map", scene).all(Line, "contour")
    assert len(lines) > 5
    for line in lines:
        points = np.tile(scene.run.trace.parameters[scene.now], (len(line.points), 1))
        points[:, :2] = line.points
        costs = scene.run.objective.cost(points)
        assert_allclose(costs, np.median(costs), rtol=tolerance)


@pytest.mark.parametrize("name", ["map", "raw_map", "surface"])
def test_the_backdrop_is_drawn_anew_only_while_the_slice_moves(name):
    scene = scene_of(*table(0), learning_rate=0.1, steps=900)
    view = view_for(name, scene)
    keys = [view.backdrop_key(replace(scene, step=step)) for step in (0, 1, 899, 900)]
    assert keys[0] != keys[1]
    assert keys[2] == keys[3]


@pytest.mark.parametrize("seed", range(4))
def test_the_map_opens_on_the_weight_of_cost_vs_w(seed):
    scene = scene_of(*table(seed))
    assert Shown("map", scene).viewport.axes.x.name == Shown("cost", scene).viewport.axes.x.name


@pytest.mark.parametrize("features", [1, 3])
@pytest.mark.parametrize("name", ["fit", "cost", "loss", "weights", "map", "raw_map", "scaled_map"])
def test_hidden_frames_at_the_start_are_the_same_at_any_rate(name, features):
    x, y = table(1)
    hidden = {"hide_answers": True}
    scenes = [scene_of(x[:, :features], y, 0, hidden, learning_rate=rate) for rate in (1e-3, 0.2, 0.6, 50)]
    assert len({axes_of(view_for(name, scene), scene) for scene in scenes}) == 1


@pytest.mark.parametrize("whole", ["hide_answers", "log_steps"])
@pytest.mark.parametrize("rate", [0.01, 1e4])
def test_a_typed_length_is_the_whole_axis_of_loss(whole, rate):
    scene = scene_of(*table(0), 0, {whole: True}, learning_rate=rate, steps=500)
    axis = axes_of(view_for("loss", scene), scene).x
    assert axis.value(axis.high) == pytest.approx(500)


@pytest.mark.parametrize("seed", range(3))
def test_loss_frames_the_fall_holds_still_and_keeps_the_cursor(seed):
    scene = scene_of(*table(seed), 0, learning_rate=0.01, steps=7_000)
    costs = scene.run.trace.cost
    first, last = Shown("loss", scene), Shown("loss", replace(scene, step=7_000))
    end = int(first.viewport.axes.x.high)
    assert first.viewport == last.viewport
    assert np.ptp(costs[end:]) < 0.025 * costs[0] < np.ptp(costs[end // 2 :]) * 1.25
    assert "7,000" in first.one(Label, "future steps").text
    assert "7,000" in last.one(Label, "beyond").text and last.one(Dots, "now").kept


def test_a_diverging_run_leaves_loss_at_the_top_and_says_so():
    scene = scene_of(*table(0), 500, learning_rate=0.5, steps=500)
    shown = Shown("loss", scene)
    assert shown.viewport.pixels(shown.one(Dots, "now").points)[0] > shown.viewport.area[0, 0]
    assert shown.one(Dots, "now").points[1] > shown.viewport.ranges[1, 1] and shown.one(Caption, "outside")


@pytest.mark.parametrize("log_cost", [False, True])
@pytest.mark.parametrize(("cost", "guessing"), [("log-loss", np.log(2)), ("mse", 0.25)])
def test_a_dead_network_stays_level_at_the_cost_of_guessing(log_cost, cost, guessing):
    layers = {"model": "logistic", "hidden": (3, 3, 3), "activation": "sigmoid", "cost": cost}
    shown = Shown("loss", scene_of(table(0)[0], np.arange(30) % 2, 30, {"log_cost": log_cost}, **layers))
    assert_allclose(shown.one(Line, "guessing").points[:, 1], guessing)
    heights = shown.viewport.pixels(shown.one(Line, "cost").points)[:, 1]
    assert np.ptp(heights) < 0.25 * shown.viewport.size[1] and shown.viewport.axes.x.high == 30


def test_loss_says_that_only_the_training_curve_has_the_penalty():
    shown = Shown("loss", scene_of(*table(0), l2=0.1, validation_fraction=0.3))
    assert "penalty" in shown.one(Caption, "train").text


@pytest.mark.parametrize(("stretch", "is_round"), [(1, True), (1.2, True), (40, False)])
def test_features_of_like_size_get_equal_units_which_hold_while_points_are_placed(stretch, is_round):
    angles = np.linspace(0, 6, 30)
    x = np.column_stack([stretch * np.cos(angles), np.sin(angles)])
    viewport = Shown("fit", scene_of(x, np.arange(30) % 2, model="logistic")).viewport
    assert np.isclose(*np.abs(viewport.scales)) == is_round
    other = replace(viewport.axes, equal=not is_round)
    assert other.is_like(viewport.axes) and viewport.axes.settled(other).equal == is_round


def test_a_hidden_weights_name_stands_by_its_dot():
    shown = Shown("weights", scene_of(*table(0), 1, {"hide_answers": True}))
    ties = shown.all(Segments, "tie")
    assert len(ties) == 4
    for tie in ties:
        assert (shown.viewport.pixels(tie.ends) - shown.viewport.pixels(tie.starts))[0, 0] < 15


def test_with_the_answers_hidden_the_loss_axis_does_not_end_at_the_best_cost():
    def lowest(y):
        scene = scene_of([-1, 0, 1], y, step=0, display={"hide_answers": True})
        return view_for("loss", scene).axes(known(scene)).y.low

    assert lowest([1, 2, 4]) == pytest.approx(lowest([1, 4, 2]))  # the same first cost, and other best ones


def test_gradients_draws_a_hypothesis_that_remembers_hidden_layers():
    scene = scene_of([1, 2, 3], [2, 4, 7], hidden=[3], hypothesis="a*x + c")
    assert view_for("gradients", scene).axes(scene).y.name == "gradient's size"
