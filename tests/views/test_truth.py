"""What a student concludes from a picture must be true, whatever the data and the settings."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from gdviz.core.catalog.optimizers import OPTIMIZERS
from gdviz.core.experiment import first_points, points
from gdviz.core.settings.spec import RunSpec
from gdviz.objectives.models.model import Coordinates
from gdviz.objectives.objective import Objective
from gdviz.state.scene import Results, Scene
from gdviz.training.auto import make_plan
from gdviz.training.execute import finish
from gdviz.training.framing import FIRST_HOPS
from gdviz.training.sweeps import sweep_rates
from gdviz.ui.export.figure import Figure
from gdviz.views import marks
from gdviz.views.marks import Arrow, Caption, Dots, Label, Polygons, Segments
from gdviz.views.viewport import xy
from tests.support import noisy, run_of
from tests.views.looking import Line, Shown, scene_of

FOUR = ([1, 2, 3, 4], [3.2, 4.7, 7.3, 8.8])  # plain descent is stable below 0.11975
FLATS = ([45, 60, 72, 85, 100, 120, 135], [1.9, 2.6, 2.8, 3.6, 3.9, 4.9, 5.2])


def random_scene(seed):
    random = np.random.default_rng(seed)
    features = int(random.choice([1, 1, 2, 5]))
    model = str(random.choice(["linear", "linear", "linear", "logistic", "wave"]))
    x, y = noisy(model, int(random.choice([12, 40, 1_500])), features, seed)
    x = x * 10 ** random.uniform(-0.5, 0.7, features)
    limit = 1 / (np.mean(x**2, 0).sum() + 1)
    rate = float(limit * 10 ** random.uniform(-1.5, 0.6))
    return scene_of(
        x,
        y,
        model=model,
        start=tuple(random.normal(0, 3, features + 1).tolist()),
        learning_rate=rate,
        optimizer=str(random.choice([*OPTIMIZERS, *[next(iter(OPTIMIZERS))] * 4])),
        batch_size=[None, None, 4][random.integers(3)],
        scale=str(random.choice(["none", "none", "standard"])),
        pinned=[{"learning_rate": rate / 3}] * int(random.integers(2)),
    )


def in_frame(shown, points):
    return bool(np.all(shown.viewport.inside(shown.viewport.pixels(np.asarray(points, float)), 0.01)))


def pixels_from(curve, pixel):
    moves = np.diff(curve, axis=0, append=curve[-1:])
    shares = ((pixel - curve) * moves).sum(1) / np.maximum((moves**2).sum(1), 1e-12)
    return np.hypot(*(curve + shares.clip(0, 1)[:, None] * moves - pixel).T).min()


@pytest.mark.parametrize("seed", range(48))
def test_every_dot_is_on_a_curve_and_what_matters_is_in_the_frame(seed):
    scene = random_scene(seed)
    run = scene.run
    costs = run.trace.cost
    for step in (0, 1, 4, 9, 30):
        shown = Shown("cost", replace(scene, step=step))
        lines = [mark for mark in shown.backdrop + shown.foreground if isinstance(mark, marks.Line)]
        curves = [shown.viewport.pixels(line.points) for line in lines if line.name != "tangent"]
        dots = [mark for name in ("now", "earlier") for mark in shown.all(Dots, name)]
        for point in np.concatenate([mark.points.reshape(-1, 2) for mark in dots]):
            if in_frame(shown, point):
                assert min(pixels_from(curve, shown.pixel(*point)) for curve in curves) < 0.5
        for star in shown.all(Dots, "best"):
            curve = shown.viewport.pixels(shown.one(marks.Line, "cost").points)
            assert pixels_from(curve, shown.pixel(*star.points)) < 0.5
        ball = shown.all(Dots, "now")[-1]
        assert ball.points[1] == costs[shown.scene.now] and ball.kept
        blows_up = costs[-1] > costs[0]
        if step <= 1 or not blows_up:
            assert in_frame(shown, ball.points)
            on_map = Shown("map", shown.scene)
            assert in_frame(on_map, on_map.all(Dots, "now")[-1].points)
        elif not in_frame(shown, ball.points):
            assert shown.all(Caption, "outside")
            assert step > FIRST_HOPS or costs[: step + 1].max() > 100 * costs[0]
    if run.best is not None:
        assert in_frame(shown, shown.one((Dots, marks.Line), "best").points)
        assert in_frame(on_map, on_map.one(Dots, "best").points)


@pytest.mark.parametrize(("rate", "words"), [(0.13, "higher"), (0.105, "lower")])
def test_a_zigzag_is_framed_and_joined_by_arrows(rate, words):
    scene = scene_of(*FOUR, step=FIRST_HOPS, learning_rate=rate, steps=100)
    path = scene.run.trace.parameters[: FIRST_HOPS + 1]
    for name in ("cost", "map", "fit"):
        shown = Shown(name, scene)
        hops = shown.all(Arrow, "hop")
        assert len(hops) == FIRST_HOPS and in_frame(shown, [(hop.start, hop.end) for hop in hops])
        for hop, (weight, bias) in zip(hops, path[1:], strict=True):
            cost = np.mean((weight * np.array(FOUR[0]) + bias - FOUR[1]) ** 2)
            x = hop.end[0]
            assert hop.end == approx(
                {"cost": (weight, cost), "map": (weight, bias), "fit": (x, weight * x + bias)}[name]
            )
    assert words in Shown("cost", scene).one(Caption, "hops").text


def test_a_calm_run_has_no_hops_and_fit_gives_their_room_back():
    calm = scene_of(*FOUR, learning_rate=0.01)
    assert not any(Shown(name, calm).all((Arrow, Caption), "hop") for name in ("cost", "map", "fit"))
    wanted = Shown("fit", calm).viewport.axes
    widened = wanted.settled(Shown("fit", scene_of(*FOUR, learning_rate=0.13)).viewport.axes)
    assert widened.y.span > 3 * wanted.y.span and widened.settled(wanted).y == wanted.y


def test_on_the_opening_points_the_ball_never_rolls_past_the_best():
    run = run_of(first_points())
    weights = run.trace.parameters[:, 0]
    assert (np.diff(weights) >= 0).all() and weights.max() <= run.best[0]


@pytest.mark.parametrize(("bias", "name"), [(5, "W₄"), (25, "b")])
def test_many_features_open_on_the_busiest_parameter_and_its_whole_parabola(bias, name):
    x = np.random.default_rng(0).normal(size=(200, 6))
    shown = Shown("cost", scene_of(x, x @ [0.1, 0.5, 0, -3, 1, 0.2] + bias, step=0))
    assert shown.viewport.axes.x.name.startswith(name)
    heights = shown.viewport.pixels(shown.one(marks.Line, "cost").points)[:, 1] - shown.viewport.area[0, 1]
    depth = shown.viewport.size[1]
    assert heights.max() > 0.35 * depth and max(heights[[0, -1]]) < heights.max() - 0.25 * depth


def roundness(shown):
    ring = shown.viewport.pixels(shown.all(marks.Line, "contour")[3].points)[:-1]
    longest, shortest = np.linalg.svd(ring - ring.mean(0))[1]
    return shortest / longest


def test_a_standardized_bowl_is_round_and_a_stretched_map_says_so():
    scaled = Shown("map", scene_of(*FLATS, scale="standard"))
    assert roundness(scaled) == approx(1) and not scaled.all(Caption, "stretch")
    raw = Shown("map", scene_of(*FLATS, learning_rate=1e-4))
    assert "stretched" in raw.one(Caption, "stretch").text


def test_the_two_maps_show_only_the_runs_that_descend_on_them():
    scene = scene_of(*FOUR, scale="standard", pinned=[{"scale": "none"}])
    raw = Shown("raw_map", scene)
    scaled = Shown("scaled_map", scene)
    singular = np.linalg.svd(xy(FOUR[0], 1))[1]
    assert (roundness(raw), roundness(scaled)) == approx((singular[1] / singular[0], 1))
    for shown, number in ((scaled, 0), (raw, 1)):
        ball = shown.one(Dots, "now")
        assert ball.fill == f"run{number}"
        assert ball.points == approx(scene.results.runs[number].trace.parameters[3])
    assert Shown("scaled_map", scene_of(*FOUR)).all(Caption, "no run")


def test_no_arrow_points_downhill_from_the_bottom():
    assert not Shown("map", scene_of(*FOUR, step=29, scale="standard", learning_rate=0.3)).all(
        Arrow, "downhill"
    )


def test_the_fitted_plane_seen_from_the_side_has_the_rows_and_their_errors():
    x, y = noisy()
    shown = Shown("fit", scene_of(x, y, step=0, start=(1.0, -2.0, 0.5), display={"turn": 0.0, "tilt": 0.0}))
    errors = shown.one(Segments, "residuals")
    assert np.corrcoef(errors.starts[:, 0], x[:, 0])[0, 1] == approx(1)
    line = np.polyfit(y, errors.starts[:, 1], 1)
    assert errors.ends[:, 1] == approx(np.polyval(line, x @ [1, -2] + 0.5))
    assert shown.drag((0.5, 0.5), (0.6, 0.5)).display.turn > 0
    assert Shown("fit", scene_of(x, y, display={"fit_plane": False})).all(marks.Line, "guide")


def test_the_surface_is_coloured_by_height_over_its_contours():
    shown = Shown("surface", Line().scene(display={"tilt": 0.0}))
    surface = shown.one(Polygons, "surface")
    heights = surface.corners[..., 1].mean(1)
    shades = np.array([fill[2] for fill in surface.fills])[heights.argsort()]
    assert (np.diff(shades) >= 0).all() and np.ptp(shades) > 0.8
    contours = shown.one(Segments, "contours").starts
    assert len(contours) > 100 and contours[:, 1].max() < heights.min()


def test_each_weight_has_its_own_colour_and_a_name_clear_of_the_others():
    shown = Shown("weights", scene_of(*noisy(features=7)))
    labels = shown.all(Label, "path")
    colours = [line.colour for line in shown.all(marks.Line, "path")]
    assert len(set(colours)) == 8 and [label.colour for label in labels] == colours
    anchors = np.array([label.anchors for label in labels])
    heights = shown.viewport.pixels(anchors)[:, 1]
    assert in_frame(shown, anchors) and np.diff(np.sort(heights)).min() > 14
    assert (heights.argsort() == np.argsort(-shown.scene.run.end)).all()


def test_a_step_on_all_rows_is_a_whole_epoch():
    scene = Line(rows=20).scene(
        batch_size=5, step=12, display={"epochs": True}, pinned=[{"batch_size": None}]
    )
    switched = finish(replace(scene.run.plan, all_rows_from=8))
    results = replace(scene.results, runs=(switched, scene.results.runs[1]))
    scene = Scene(results, 12, scene.display)
    for name in ("loss", "weights"):
        shown = Shown(name, scene)
        assert {dot.points[0] for dot in shown.all(Dots, "now")} == {8 / 4 + 4}
        assert shown.click(6, 1).scene.step == 12


def dented(backend, arrays, parameters, batch):
    """Below zero around its bottom, and undefined where u is negative."""
    u, v = parameters[0], parameters[1]
    return u - 2 * u**0.5 + v**2 - 5


@pytest.mark.parametrize("name", ["cost", "loss", "map", "surface", "weights", "sweep"])
@pytest.mark.parametrize("start", [(4.0, 1.0), (0.2, 3.0)])
def test_a_cost_may_be_negative_or_undefined(qapp, name, start):
    objective = Objective(Coordinates(("u", "v")), dented)
    run = finish(make_plan(objective, RunSpec(learning_rate=0.2, steps=40, start=start)))
    sweep = sweep_rates(run, False, lambda _share: None) if name == "sweep" else None
    scene = Scene(Results(points([], []), None, (run,)), sweep=sweep)
    for step in (0, 3, 40):
        shown = Shown(name, replace(scene, step=step))
        is_beyond = name == "loss" and step > shown.viewport.axes.x.high
        assert bool(shown.all(marks.Label, "beyond")) == is_beyond
        assert all(in_frame(shown, dot.points * [not is_beyond, 1]) for dot in shown.all(Dots, "now"))
        assert shown.viewport.axes.y.scale == "linear"
        assert not Figure(shown.scene, (name,), (560, 315)).image().isNull()
    if name == "map":
        lines = [run.objective.cost(line.points) for line in shown.all(marks.Line, "contour")]
        assert len(lines) > 8 and all(np.ptp(costs) < 0.2 for costs in lines)


def test_logarithmic_axes_say_so():
    axes = Shown("loss", Line().scene()).viewport.axes
    assert (axes.x.title, axes.y.title) == ("step", "cost")
    axes = Shown("loss", Line().scene(display={"log_cost": True, "log_steps": True})).viewport.axes
    assert (axes.x.title, axes.y.title) == ("step (log scale)", "cost (log scale)")
