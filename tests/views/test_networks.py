"""The views of networks, against a forward pass and derivatives worked out here."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from gdviz.core.catalog.activations import ACTIVATIONS
from gdviz.core.catalog.views import VIEWS
from gdviz.core.display import LENSES, Display, Look
from gdviz.core.errors import InputError
from gdviz.files.look_record import look_from, look_record
from gdviz.objectives.models.layers import Layers
from gdviz.objectives.objective import objective_for
from gdviz.state.available_views import offered_views
from gdviz.state.edits.layers import choose_views, resize
from gdviz.state.scene import Results, Scene
from gdviz.training.auto import make_plan
from gdviz.training.framing import main_directions
from gdviz.training.run import Run
from gdviz.views.axes import BLANK
from gdviz.views.marks import Caption, Dots, Image, Inscription, Line, Segments, Tiles
from gdviz.views.network.layout import NetworkLayout
from gdviz.views.network.view import THICKEST, WIDTHS
from gdviz.views.view import Parameters
from gdviz.views.viewport import Viewport
from tests.support import experiment_of
from tests.views.looking import Shown, scene_of

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(30, 5))
Y = np.sin(2 * X[:, 0]) + X[:, 1] ** 2
STEP = 7


@cache
def network(features=2, **options):
    return scene_of(X[:, :features], Y, STEP, hidden=(3, 2), **options)


def showing(name, scene, **display):
    return Shown(name, replace(scene, display=Display(**display)))


def untrained(x, y, **options):
    experiment = experiment_of(x, y, learning_rate=0.1, **options)
    plan = make_plan(objective_for(experiment.data, experiment.spec), experiment.spec)
    return Scene(Results(experiment, experiment.data, (Run(plan, plan.before_descent()),)))


def forward(x, flat):
    """Each column of a tanh network of 3 and 2 units, with a line for each row."""
    columns = [x]
    for units in (3, 2, 1):
        count = columns[-1].shape[1] * units
        weights, bias, flat = np.split(flat, [count, count + units])
        sums = columns[-1] @ weights.reshape(-1, units) + bias
        columns.append(np.tanh(sums) if units > 1 else sums)
    return columns


def cost(flat):
    return np.mean((forward(X[:, :2], flat)[-1][:, 0] - Y) ** 2)


def gradient(flat):
    return np.array([cost(flat + nudge) - cost(flat - nudge) for nudge in 1e-6 * np.eye(len(flat))]) / 2e-6


def path(scene):
    return scene.run.trace.parameters


def test_heat_maps_are_each_units_values_over_the_data():
    scene = network()
    tiles = Shown("network", scene).all(Tiles, "units")
    corners = np.array([[X[:, 0].max(), X[:, 1].min()], [X[:, 0].min(), X[:, 1].max()]])
    for column in (1, 2):
        expected = forward(corners, path(scene)[STEP])[column]
        assert tiles[column].values[:, 0, -1] - 1 == pytest.approx(expected[0])
        assert tiles[column].values[:, -1, 0] - 1 == pytest.approx(expected[1])


def test_one_feature_has_curves_and_many_have_histograms():
    scene = network(1)
    curve = Shown("network", scene).all(Line, "unit")[1].points
    expected = forward(np.linspace(X[:, :1].min(0), X[:, :1].max(0), len(curve)), path(scene)[STEP])[1][:, 0]
    assert np.corrcoef(curve[:, 1], expected)[0, 1] == pytest.approx(1)

    scene = untrained(X, Y, hidden=(3, 2), scale="none")
    bars = Shown("network", scene).all(Segments, "bars")[1]
    counts = np.array([np.histogram(unit, 10, (-1, 1))[0] for unit in forward(X, path(scene)[0])[1].T])
    heights = (bars.ends - bars.starts)[:, 1]
    assert heights / heights.max() == pytest.approx((counts / counts.max(1, keepdims=True))[counts > 0])


@pytest.mark.parametrize("of_gradients", [False, True])
def test_each_line_has_its_weights_sign_and_size_and_a_click_picks_it(of_gradients):
    scene = network()
    shown = showing("network", scene, gradient_lines=of_gradients)
    values = gradient(path(scene)[STEP]) if of_gradients else path(scene)[STEP]
    middles = [tiles.corners.mean(1) for tiles in shown.all(Tiles, "units")]
    found = {}
    for mark in shown.all(Segments, "lines"):
        for start, end in zip(mark.starts, mark.ends, strict=True):
            layer = sum(column[0, 0] < start[0] for column in middles) - 1
            source = np.abs(middles[layer][:, 1] - start[1]).argmin()
            unit = np.abs(middles[layer + 1][:, 1] - end[1]).argmin()
            place = (0, 9, 17)[layer] + source * (3, 2, 1)[layer] + unit
            found[place] = mark.width * (1 if mark.colour == "accent" else -1)
            assert shown.click(*(0.79 * start + 0.21 * end)).display.weight == place
    assert len(found) == 14
    largest = np.abs(values[list(found)]).max()
    widths = THICKEST * values[list(found)] / largest
    assert list(found.values()) == pytest.approx(widths, abs=THICKEST / WIDTHS)
    assert (np.sign(list(found.values())) == np.sign(widths)).all()
    assert float(shown.all(Inscription, "key")[-1].text.split()[-1]) == pytest.approx(largest, rel=0.05)


def test_a_lit_unit_takes_over_fit():
    scene = replace(network(), lit_unit=(2, 1))
    shown = Shown("fit", scene)
    corner = forward(shown.viewport.ranges[:1], path(scene)[STEP])[2][0, 1]
    assert shown.one(Image, "unit").values[0, 0] - 1 == pytest.approx(corner)

    scene = replace(network(1), lit_unit=(1, 2))
    x, y = Shown("fit", scene).one(Line, "unit").points.T
    assert y == pytest.approx(forward(x[:, None], path(scene)[STEP])[1][:, 2])
    assert Shown("fit", replace(scene, lit_unit=(1, 3))).all(Line, "model")  # there is no such unit


@pytest.mark.parametrize("seed", range(40))
def test_any_shape_is_laid_out_inside_its_plot_without_overlaps(seed):
    random = np.random.default_rng(seed)
    sizes = (random.integers(1, 201), *random.integers(1, 65, random.integers(0, 7)), random.integers(1, 31))
    layers = Layers(tuple(map(int, sizes)), ACTIVATIONS["tanh"], True)
    viewport = Viewport.of(BLANK, random.uniform(345, 1200), random.uniform(160, 700), True)
    layout = NetworkLayout(layers, viewport, 0)
    for column in layout.columns:
        assert np.all(viewport.inside(column.corners))
        assert column.side >= 14
        assert (np.diff(column.heights) > column.side).all()
    assert all(layout.button_at(button.centre) is button for button in layout.buttons)
    pages = [NetworkLayout(layers, viewport, page).columns[0].shown for page in range(200)]
    assert set().union(*pages) == set(range(sizes[0]))


def test_what_reaches_each_layer_is_the_gradient_of_a_row_by_the_biases():
    scene = network()
    curves = Shown("gradients", scene).all(Line, "size")
    assert not any(curve.dashes for curve in curves)
    for step in (0, STEP):
        by_row = np.array(
            [scene.run.objective.training_cost.on([row], 1).gradient(path(scene)[step]) for row in range(30)]
        )
        expected = [np.sqrt(np.mean(by_row[:, biases] ** 2)) for biases in ([6, 7, 8], [15, 16], [19])]
        assert [curve.points[step, 1] for curve in curves] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("name", ["cost", "map", "surface"])
def test_a_pinned_run_of_another_shape_is_said_to_be_missing(name):
    for other, notes in (({"hidden": (4,)}, 1), ({"seed": 1}, 0)):
        scene = scene_of(X[:, :2], Y, STEP, hidden=(3, 2), pinned=[other])
        assert len(Shown(name, scene).all(Caption, "absent")) == notes


def test_the_words_on_a_unit_stand_below_all_units():
    shown = Shown("network", network())
    corners = np.vstack([tiles.corners for tiles in shown.all(Tiles, "units")])
    marks = shown.gesture("hover", *corners[3].mean(0))
    (words,) = (mark for mark in marks if isinstance(mark, Inscription))
    assert words.text.startswith("h1.2") and words.at[1] < corners[..., 1].min()


def test_the_words_on_a_layer_button_leave_the_buttons_in_sight():
    shown = Shown("network", network())
    shown.viewport = replace(shown.viewport, live=True)
    buttons = shown.view.layout(shown.scene, shown.viewport).buttons[:2]
    fewer, more = (shown.viewport.values(button.centre) for button in buttons)
    for button, text in ((fewer, "remove the last hidden layer"), (more, "add a hidden layer")):
        cover, words = shown.gesture("hover", *button)
        assert words.text == text and cover.corners[..., 0].min() > more[0]


def test_the_weights_gradients_by_layer():
    scene = network()
    curves = showing("gradients", scene, weight_gradients=True).all(Line, "size")
    for step in (0, STEP):
        layers = np.split(gradient(path(scene)[step]), [9, 17])
        expected = [np.sqrt(np.mean(layer**2)) for layer in layers]
        assert [curve.points[step, 1] for curve in curves] == pytest.approx(expected, rel=1e-5)


def test_cost_along_any_weight_claims_no_best():
    scene = network()
    shown = showing("cost", scene, weight=13)
    for value, height in shown.one(Line, "cost").points:
        assert height == pytest.approx(cost(np.where(np.arange(20) == 13, value, path(scene)[STEP])))
    for name in ("cost", "loss", "map", "surface", "weights"):
        shown = Shown(name, scene)
        assert not [mark for mark in shown.backdrop + shown.foreground if mark.name.startswith("best")]


def test_the_map_is_the_plane_of_the_paths_principal_components():
    scene = network()
    shown = Shown("map", scene)
    _left, lengths, axes = np.linalg.svd(path(scene) - path(scene).mean(0))
    plane = shown.view.plane(scene)
    assert np.abs(plane.basis @ axes[:2].T) == pytest.approx(np.eye(2), abs=1e-6)
    assert f"{int(100 * (lengths[:2] ** 2).sum() / (lengths**2).sum())}%" in shown.view.note(scene)
    assert shown.one(Dots, "now").points == pytest.approx(plane.basis @ path(scene)[STEP])
    assert shown.all(Caption, "projected")
    assert Shown("surface", scene).all(Caption, "projected")
    assert Shown("map", replace(scene, step=25)).viewport == shown.viewport
    for line in shown.all(Line, "contour")[::4]:
        costs = [
            cost(path(scene)[-1] + (place - plane.basis @ path(scene)[-1]) @ plane.basis)
            for place in line.points
        ]
        assert np.ptp(costs) < 0.03 * np.mean(costs)


def test_with_the_answers_hidden_the_plane_knows_only_the_steps_so_far():
    shown = showing("map", network(), hide_answers=True)
    assert shown.view.plane(shown.scene).origin == pytest.approx(path(shown.scene)[STEP])


@pytest.mark.parametrize("points", [np.ones((1, 5)), np.ones((9, 5)), np.outer(range(3), [1.0, 0, 0, 0, 0])])
def test_a_path_with_fewer_than_two_directions_still_has_a_plane(points):
    basis = main_directions(points, np.zeros(5)).basis
    assert basis @ basis.T == pytest.approx(np.eye(2))


@pytest.mark.parametrize(("features", "hidden"), [(2, (64, 64, 64)), (200, (40,)), (2, (2,))])
def test_short_menus_reach_every_parameter_once(features, hidden):
    objective = untrained(RANDOM.normal(size=(30, features)), Y, hidden=hidden).run.objective

    def reached(menu):
        assert len(menu.choices()) <= 64
        for _text, change in menu.choices():
            yield from reached(change) if isinstance(change, Parameters) else [change["weight"]]

    assert list(reached(Parameters(objective))) == list(range(objective.size))


@pytest.mark.parametrize(
    "make",
    [
        lambda: network(learning_rate=50.0),
        lambda: network(init="zeros"),
        lambda: untrained(X[:, :2], Y, hidden=(3, 2), batch_size=8, test_fraction=0.2, bias=False),
        lambda: untrained(X, np.arange(30.0) % 3, model="softmax"),
        lambda: untrained(X[:, :1], np.arange(30.0) % 3, model="softmax", hidden=(1,), activation="relu"),
        lambda: untrained(X[:1, :2], Y[:1], hidden=(2,)),
        lambda: untrained(X[:, :1], 1.0 * (Y > 1), model="logistic", degree=3),
    ],
)
def test_every_view_draws_odd_networks(make):
    scene = make()
    for step in (0, scene.last_step):
        for name in VIEWS:
            for display in ({}, {"hide_answers": True, "plane": (0, 1)}, dict.fromkeys(LENSES, True)):
                assert showing(name, replace(scene, step=step), **display).foreground
        assert Shown("fit", replace(scene, step=step, lit_unit=(1, 0))).foreground


def test_a_shape_over_a_limit_is_refused():
    for hidden, layer, cause in (
        ((256,), 0, "256 units"),
        ((2,) * 6, None, "6 hidden"),
        ((256,) * 5, None, "300,000"),
    ):
        scene = untrained(X, Y, hidden=hidden)
        with pytest.raises(InputError, match=cause):
            resize(Shown("network", scene).state, scene.run.objective.model.layers, layer, 1)


def test_a_network_has_its_own_first_views_until_others_are_chosen():
    state = Shown("network", network()).state
    assert state.views == ("fit", "network", "loss", "last_layer")
    assert choose_views(state, Display.views).views == Display.views
    assert choose_views(state, ("basins", "loss")).views == ("map", "loss")
    assert "basins" not in offered_views(state.experiment.spec)
    look = Look(Display(("network", "gradients"), gradient_lines=True, network_page=2, weight=9_000))
    assert look_from(look_record(look)) == look
