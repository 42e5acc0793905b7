"""What the last layer sees, Activations and the pictures, held against forward passes in plain NumPy."""

from dataclasses import replace

import numpy as np
import pytest

from gdviz.core.catalog.activations import ACTIVATIONS
from gdviz.core.display import Display
from gdviz.state.available_views import suited_views
from gdviz.state.edits.layers import choose_views
from gdviz.views.marks import Dots, Inscription, Line, Polygons, Prompt, Tags, Tiles
from tests.views.looking import Shown, scene_of

BY_HAND = {
    "tanh": (np.tanh, lambda z: np.cosh(z) ** -2, 1),
    "sigmoid": (lambda z: 1 / (1 + np.exp(-z)), lambda z: np.cosh(z / 2) ** -2 / 4, 0.25),
    "relu": (lambda z: z.clip(0), lambda z: 1.0 * (z > 0), 1),
    "leaky-relu": (lambda z: np.where(z > 0, z, z / 100), lambda z: np.where(z > 0, 1, 0.01), 1),
    "none": (lambda z: z, np.ones_like, 1),
}


def blobs(classes, features=2, rows=60):
    rng = np.random.default_rng(classes)
    y = np.arange(rows) % classes
    return rng.normal(0, 1.5, (classes, features))[y] + rng.normal(0, 0.8, (rows, features)), y


def sums_by_hand(scene, x, sizes, activation="tanh"):
    flat = scene.run.trace.parameters[scene.now]
    sums = []
    for size in sizes:
        matrix, flat = np.split(flat, [(x.shape[1] + 1) * size])
        sums.append(np.c_[x, np.ones(len(x))] @ matrix.reshape(-1, size))
        x = BY_HAND[activation][0](sums[-1])
    return sums


def last_layer(scene):
    """Return what is shown, and the dots and the lines of the right half in its own units."""
    shown = Shown("last_layer", scene)
    frame = shown.view.frames(scene, shown.viewport)[1]
    low, high = frame.at(*frame.ranges.T)

    def values(kind, name):
        marks = [mark for mark in shown.foreground if isinstance(mark, kind) and mark.name == name]
        points = np.vstack([mark.points for mark in marks])
        return frame.ranges[0] + (points - low) / (high - low) * np.ptp(frame.ranges, axis=0)

    return shown, values(Dots, "rows"), values(Line, "model")


@pytest.mark.parametrize("units", [1, 2, 5])
@pytest.mark.parametrize("classes", [2, 3, 5])
def test_the_last_layers_rows_and_boundaries_are_those_of_the_network(units, classes):
    x, y = blobs(classes)
    options = {"model": "logistic", "threshold": 0.4} if classes == 2 else {"model": "softmax"}
    scene = scene_of(x, y, 30, {"lone_class": 1}, hidden=(units,), learning_rate=0.5, **options)
    outputs = 1 if classes == 2 else classes
    hidden, z = sums_by_hand(scene, x, (units, outputs))
    scores = np.c_[np.full(len(z), np.log(0.4 / 0.6)), z] if classes == 2 else z
    shown, dots, line = last_layer(scene)
    is_wrong = scores.argmax(1) != y
    if units <= 2:
        expected = np.tanh(hidden)
        matrix = scene.run.trace.parameters[30, 3 * units :].reshape(-1, outputs)
        on_line = line[:, :units] @ matrix[:-1] + matrix[-1]
    elif classes == 2:
        expected, on_line = z, line[:, :1]
    elif classes == 3:
        expected, on_line = z[:, 1:] - z[:, :1], np.c_[np.zeros(len(line)), line]
    else:
        expected, on_line = np.c_[z[:, 1], np.delete(z, 1, 1).max(1)], line
        is_wrong = (z.argmax(1) == 1) != (y == 1)
    assert dots[:, : expected.shape[1]] == pytest.approx(expected[np.argsort(y, kind="stable")])
    if classes == 2:
        on_line = np.c_[on_line, np.full(len(line), np.log(0.4 / 0.6))]
    assert np.median(np.diff(np.sort(on_line)[:, -2:])) < 1e-9  # on a boundary, the two best scores tie
    caption = shown.one(Inscription, "seen").text
    assert caption == f"on the wrong side: {is_wrong.sum()} of 60" if is_wrong.any() else "part" in caption
    first = Shown("last_layer", replace(scene, step=0))
    assert [tags.texts for tags in first.all(Tags, "ticks")] == [t.texts for t in shown.all(Tags, "ticks")]


@pytest.mark.parametrize("units", [1, 3])
def test_a_number_is_predicted_by_the_line_that_the_last_layer_shows(units):
    x = np.linspace(-2, 2, 20)[:, None]
    y = 50 + 10 * np.tanh(x[:, 0])
    scene = scene_of(x, y, 30, hidden=(units,), scale="standard-y", learning_rate=0.001)
    predicted = y.mean() + y.std() * sums_by_hand(scene, x / x.std(), (units, 1))[1][:, 0]
    _shown, dots, line = last_layer(scene)
    assert dots[:, 1] == pytest.approx(y)
    assert np.polyval(np.polyfit(*line.T, 1), dots[:, 0]) == pytest.approx(predicted)


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activations_counts_each_layers_sums_on_the_flat(name):
    x, y = blobs(2)
    scene = scene_of(3 * x, y, 0, hidden=(4, 3), model="logistic", activation=name, init="normal", steps=1)
    shown = Shown("activations", scene)
    _value, slope, steepest = BY_HAND[name]
    for layer, z in enumerate(sums_by_hand(scene, 3 * x, (4, 3), name)):
        share = np.mean(slope(z) < steepest / 100)
        assert shown.all(Inscription, "flat")[layer].text == f"{share:.0%} flat"
        mean = float(shown.all(Inscription, "mean slope")[layer].text.split()[-1])
        assert mean == pytest.approx(slope(z).mean(), rel=0.05)
        every, steep = (shown.all(Polygons, part)[layer].corners[..., 1] for part in ("sums", "steep sums"))
        assert np.ptp(steep, axis=1).sum() / np.ptp(every, axis=1).sum() == pytest.approx(1 - share)


@pytest.mark.parametrize("view", ["last_layer", "activations"])
def test_a_run_that_blows_up_is_drawn_and_a_line_is_told_to_add_a_layer(view):
    x, y = blobs(2)
    scene = scene_of(x, y, 30, hidden=(3,), activation="relu", learning_rate=1e6)
    assert scene.run.trace.ending == "diverged" and Shown(view, scene).foreground
    assert "Add a hidden layer" in Shown(view, scene_of(x, y)).one(Prompt, "message").text


@pytest.fixture(scope="module")
def pictures():
    x, y = blobs(3, features=6)
    return x, y, scene_of(x, y, 1, model="softmax", image=(3, 2))


def test_fit_shows_each_classs_weights_and_the_wrong_rows_upright(pictures):
    x, y, scene = pictures
    shown = Shown("fit", scene)
    weights = scene.run.trace.parameters[1].reshape(7, 3)[:6].T.reshape(3, 2, 3)
    ratios = (shown.one(Tiles, "weights").values[:, ::-1] - 1) / weights
    assert ratios.min() > 0 and ratios == pytest.approx(np.full_like(ratios, ratios.mean()))
    predicted = sums_by_hand(scene, x, (3,))[0].argmax(1)
    wrong = np.flatnonzero(predicted != y)[:9]
    assert shown.one(Tags, "rows").texts == [f"{predicted[row]}, not {y[row]}" for row in wrong]
    drawn = shown.one(Tiles, "rows").values[:, ::-1]
    assert np.corrcoef(drawn.ravel(), x[wrong].ravel())[0, 1] == pytest.approx(1)


@pytest.mark.parametrize("learnt", [True, False])
def test_a_hidden_units_picture_is_its_weights_or_their_change(pictures, learnt):
    x, y, _scene = pictures
    scene = scene_of(x, y, 30, {"learnt_weights": learnt}, model="softmax", image=(3, 2), hidden=(2,))
    first, last = scene.run.trace.parameters[[0, 30], :12].reshape(2, 6, 2)
    shown = Shown("fit", scene)
    drawn = shown.one(Tiles, "weights").values[:, ::-1].ravel()
    assert np.corrcoef(drawn, (last - first if learnt else last).T.ravel())[0, 1] > 0.999
    assert ("change" in shown.one(Inscription, "weights").text) == learnt


def test_pictures_open_on_their_own_views_but_the_usual_ones_can_be_chosen(pictures):
    scene = pictures[2]
    assert suited_views(Display(), scene.results) == ("fit", "confusion", "loss", "accuracy")
    assert choose_views(Shown("fit", scene).state, Display.views).views == Display.views


@pytest.mark.parametrize("image", [(3, 2), "none"])
def test_a_click_on_a_cell_shows_its_rows_and_another_goes_back(pictures, image):
    x, y, _scene = pictures
    scene = scene_of(x, y, 1, model="softmax", image=image)
    predicted = sums_by_hand(scene, x, (3,))[0].argmax(1)
    matrix = Shown("confusion", scene)
    for cell, point in enumerate(matrix.one(Tags, "counts").points):
        shown = Shown("confusion", replace(scene, display=matrix.click(*point).display))
        names = [text for tags in shown.all(Tags, "rows") for text in tags.texts]
        names += [line.text.partition(":")[0] for line in shown.all(Inscription, "row")]
        rows = np.flatnonzero(3 * y + predicted == cell)
        assert names[:10] == [f"row {row + 1}" for row in rows[:10]]
        assert f" {len(rows)} row" in shown.one(Inscription, "cell").text
        assert shown.click(0.5, 0.5).display == scene.display
