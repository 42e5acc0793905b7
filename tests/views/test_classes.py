"""Fit, Accuracy and the confusion matrix for classifiers and networks, against SciPy and scikit-learn."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from pytest import approx
from scipy.special import softmax
from sklearn.metrics import accuracy_score, confusion_matrix

from gdviz.core.data.frame import Column, DataFrame, Field
from gdviz.core.display import Display, Look
from gdviz.core.errors import InputError
from gdviz.core.settings.spec import RunSpec
from gdviz.files.look_record import look_from, look_record
from gdviz.state.available_views import offered_views, suited_views
from gdviz.state.edits.classes import empty_plane, target_of, with_class, with_class_renamed
from gdviz.state.edits.formulas import with_own_hypothesis
from gdviz.state.scene import Results, Scene
from gdviz.views.answers import visible
from gdviz.views.classes.styles import class_colour, class_shape, percent_text
from gdviz.views.fit.regions import boundaries
from gdviz.views.marks import Dots, Image, Line, Prompt, Tags
from gdviz.views.viewport import Viewport, xy
from tests.support import experiment_of
from tests.views.looking import Shown, scene_of


def blobs(features=2, classes=3, rows=30):
    random = np.random.default_rng(1)
    y = np.arange(rows) % classes
    return random.normal(0, 1.5, (classes, features))[y] + random.normal(0, 1, (rows, features)), y


@cache
def softmax_scene(features=2, classes=3, rows=30):
    return scene_of(*blobs(features, classes, rows), step=7, model="softmax", test_fraction=0.2)


def showing(name, scene, **display):
    return Shown(name, replace(scene, display=Display(**display)))


def scores(scene, x, step=7):
    """From Keras's order of the parameters: W, then b."""
    matrix = scene.run.trace.parameters[step].reshape(x.shape[1] + 1, -1)
    return x @ matrix[:-1] + matrix[-1]


def test_regions_boundaries_and_crosses_follow_the_scores():
    x, y = blobs()
    scene = softmax_scene()
    shown = Shown("fit", scene)
    is_test = scene.run.model.examples.is_test
    for number, dots in enumerate(shown.all(Dots, "rows")):
        assert dots.points == approx(x[(y == number) & ~is_test])
        assert (dots.fill, dots.shape) == (class_colour(number), class_shape(number))
    assert sum(len(dots.points) for dots in shown.all(Dots, "test")) == is_test.sum() > 0
    wrong = x[scores(scene, x).argmax(1) != y]
    assert len(wrong) and shown.one(Dots, "wrong").points == approx(wrong)
    image = shown.one(Image, "probability")
    up, across = image.values.shape
    grid = xy(shown.viewport.axes.x.across(across), shown.viewport.axes.y.across(up)[:, None]).reshape(-1, 2)
    colours = [image.stops[int(value)][0] for value in image.values.ravel()]
    assert colours == [f"class{number}" for number in scores(scene, grid).argmax(1)]
    on_lines = np.vstack([line.points for line in shown.all(Line, "model")])
    highest = np.sort(scores(scene, on_lines))
    assert np.median(highest[:, -1] - highest[:, -2]) < 1e-9 and (highest[:, -1] - highest[:, -2]).max() < 0.1


@pytest.mark.parametrize("seed", range(12))
def test_the_boundaries_of_nearest_centres_are_all_there_once(seed):
    random = np.random.default_rng(seed)
    centres = random.uniform(0, 1, (random.integers(2, 31), 2))
    grid = np.stack(np.meshgrid(*[np.linspace(0, 1, 120)] * 2), -1)
    nearness = -((grid - centres[:, None, None]) ** 2).sum(-1)
    lines = boundaries(nearness, np.array([[0.0, 0], [1, 1]]))
    distances = np.sort(np.linalg.norm(np.vstack(lines)[:, None] - centres, axis=-1))
    assert (distances[:, 1] - distances[:, 0]).max() < 2 / 119
    winners = nearness.argmax(0)
    crossings = sum(np.count_nonzero(np.diff(winners, axis=axis)) for axis in (0, 1))
    assert sum(np.abs(np.diff(line, axis=0)).sum() for line in lines) == approx(crossings / 119, rel=0.04)


def test_a_start_of_zeros_favours_no_class():
    shown = Shown("fit", replace(softmax_scene(), step=0))
    assert not shown.one(Image, "probability").values.any() and not shown.all(Line, "model")


def test_many_features_show_each_row_s_probability_or_a_slice():
    x, y = blobs(4)
    scene = softmax_scene(4)
    probabilities = softmax(scores(scene, x), 1)
    is_test = scene.run.model.examples.is_test
    for number, dots in enumerate(Shown("fit", scene).all(Dots, "rows")):
        assert dots.points[:, 1] == approx(probabilities[(y == number) & ~is_test, number])
        assert (dots.points[:, 0].round() == number).all()
    plane = showing("fit", scene, regions=True, feature_pair=(3, 1))
    assert plane.one(Dots, "wrong").points == approx(x[probabilities.argmax(1) != y][:, [3, 1]])
    assert "means" in plane.view.note(plane.scene)
    assert plane.click(*x[0, [3, 1]]).experiment is plane.state.experiment
    curves = showing("fit", scene, feature=2).all(Line, "probability")
    rows = np.tile(x[~is_test].mean(0), (len(curves[0].points), 1))
    rows[:, 2] = curves[0].points[:, 0]
    assert approx(softmax(scores(scene, rows), 1)) == np.array([curve.points[:, 1] for curve in curves]).T


def test_accuracy_is_scikit_learn_s_at_each_step_and_hides_the_future():
    x, y = blobs()
    scene = softmax_scene()
    shown = showing("accuracy", scene, hide_answers=True)
    is_test = scene.run.model.examples.is_test
    for name, rows in (("accuracy", ~is_test), ("test", is_test)):
        wanted = [(s, 100 * accuracy_score(y[rows], scores(scene, x[rows], s).argmax(1))) for s in range(8)]
        assert shown.one(Line, name).points == approx(np.array(wanted))
    lines = [m for m in visible(shown.backdrop + shown.foreground, shown.scene.display) if type(m) is Line]
    assert {line.name for line in lines if line.points[-1, 0] > 7} == {"guessing"}
    assert percent_text(99.97) == "99.9%" and percent_text(100) == "100.0%"


@pytest.mark.parametrize("tested", [False, True])
def test_the_confusion_matrix_is_scikit_learn_s(tested):
    x, y = blobs()
    scene = softmax_scene()
    rows = scene.run.model.examples.is_test == tested
    counts = showing("confusion", scene, confusion_test=tested).one(Tags, "counts")
    reading_order = np.lexsort((counts.points[:, 0], -counts.points[:, 1]))
    wanted = confusion_matrix(y[rows], scores(scene, x[rows]).argmax(1), labels=range(3))
    assert [int(counts.texts[place]) for place in reading_order] == wanted.ravel().tolist()


def test_many_rows_are_sampled_and_say_so():
    scene = softmax_scene(2, 30, 30_000)
    for name in ("fit", "accuracy", "confusion"):
        assert ",000" in Shown(name, scene).view.note(scene)
    shown = Shown("fit", scene)
    assert len({(dots.fill, dots.shape) for dots in shown.all(Dots, "rows")}) == 30
    for width in (260, 560, 1200):
        viewport = Viewport.of(shown.viewport.axes, width, 320)
        corners, size = viewport.key_cells
        assert (corners + size <= [width, viewport.area[0, 1]]).all()
        assert [viewport.key_entry(corner + size / 2) for corner in corners] == list(range(30))


@pytest.mark.parametrize("features", [1, 2])
def test_a_third_class_turns_logistic_runs_into_softmax(features):
    start = (0.5,) * (features + 1)
    scene = scene_of(*blobs(features, 2), model="logistic", start=start, pinned=[{"learning_rate": 0.2}])
    shown = Shown("fit", scene)
    _text, change = shown.view.options(scene)[0].choices[-1]
    experiment = showing("fit", scene, **change).click(1, 0.5).experiment
    assert experiment.data.y[-1] == 2 and experiment.data.x[-1, 0] == approx(1, abs=0.03)
    assert [(spec.model, spec.start) for spec in experiment.specs] == [("softmax", None)] * 2


@pytest.mark.parametrize("features", [1, 2, 4])
def test_runs_of_any_outputs_can_be_pinned_together(features):
    others = [{"model": "linear"}, {"model": "softmax"}]
    scene = scene_of(*blobs(features), model="softmax", test_fraction=0.2, pinned=others)
    assert len(Shown("accuracy", scene).all(Line, "accuracy")) == 2
    assert Shown("fit", scene).all(Dots, "wrong")
    runs = scene.results.runs
    swapped = scene.results.experiment.with_runs([run.plan.spec for run in runs[1::-1]])
    shown = Shown("fit", Scene(Results(swapped, runs[0].data, runs[1::-1], ("", "")), 3))
    assert not shown.all(Dots, "wrong") and len(shown.all(Line, "model")) <= 1


def test_a_network_s_curve_is_its_layers_and_follows_a_drag():
    x = np.linspace(-2, 2, 20)
    scene = scene_of(x, x**2, hidden=(3,))

    def network(x, parameters):
        return np.tanh(np.outer(x, parameters[:3]) + parameters[3:6]) @ parameters[6:9] + parameters[9]

    shown = Shown("fit", scene)
    across, up = shown.one(Line, "model").points.T
    assert up == approx(network(across, scene.run.trace.parameters[3]))
    start = shown.drag((across[20], up[20]), (across[20], 1.5)).experiment.spec.start
    assert network(across[20], np.array(start)) == approx(1.5, abs=0.01)


def test_labels_stay_with_their_rows_as_classes_come_and_are_renamed():
    experiment = empty_plane()
    for label in ("C", "A", "<b>&"):
        results = Results(experiment, experiment.data)
        shown = showing("fit", Scene(results), adding_label=label)
        assert bool(shown.all(Prompt, "empty")) == (not experiment.frame.rows)
        experiment = shown.click(5, 5).experiment
    target = target_of(with_class_renamed(experiment, "A", "zebra"))
    assert list(map(target.field.show, target.values)) == ["C", "zebra", "<b>&"]
    assert list(target.field.levels) == sorted(target.field.levels)
    for name in ("C", " "):
        with pytest.raises(InputError):
            with_class_renamed(experiment, "A", name)
    full = Column(Field("y", "text", tuple(f"{n:02}" for n in range(30))), np.arange(30.0))
    with pytest.raises(InputError, match="at most 30"):
        with_class(experiment.with_frame(DataFrame((full,))), "more")


def test_an_own_formula_starts_from_softmax_or_a_network_only_where_it_can():
    spec = with_own_hypothesis(experiment_of(*blobs(2, 2), model="softmax", hidden=(4,))).spec
    assert (spec.model, spec.hidden) == ("logistic", None) and spec.hypothesis.startswith("sigmoid")
    with pytest.raises(InputError, match="has 3"):
        with_own_hypothesis(experiment_of(*blobs(), model="softmax"))


def test_the_views_are_for_classifiers_and_their_settings_are_saved():
    for model in ("linear", "wave", "logistic", "softmax"):
        offered = {"accuracy", "confusion"} & set(offered_views(RunSpec(model=model)))
        assert len(offered) == 2 * (model in ("logistic", "softmax"))
    views = ("fit", "confusion", "loss", "accuracy")
    assert suited_views(Display(views), Results(experiment_of())) == Display.views
    look = Look(Display(views, adding_label="가", regions=True, feature_pair=(2, 0), confusion_test=True))
    assert look_from(json.loads(json.dumps(look_record(look)))) == look


@pytest.mark.parametrize("features", [1, 2, 4])
def test_the_count_of_mistakes_stands_outside_the_data(features):
    shown = Shown("fit", softmax_scene(features))
    assert shown.viewport.pixels(shown.one(Tags, "wrong").points)[0, 1] > shown.viewport.area[1, 1] + 20


@pytest.mark.parametrize("size", [1e-18, 1e-16, 1e-13, 1e-8, 1e-3])
def test_crosses_agree_with_the_boundary_however_small_the_weights(size):
    x = np.random.default_rng(1).normal(size=(40, 2))
    y = np.arange(40) % 2
    shown = Shown("fit", scene_of(x, y, 0, model="logistic", start=(size, -size, 0)))
    crosses = shown.all(Dots, "wrong")
    assert len(crosses) == len(shown.all(Line, "model")) == (size > 1e-9)
    for dots in crosses:
        assert dots.points == approx(x[(x[:, 0] > x[:, 1]) != y])


def test_points_near_zero_keep_their_margin():
    for low in np.geomspace(1e-4, 5, 12):
        x = np.array([[low, 1], [9, low], [5, 9]])
        axes = Shown("fit", scene_of(x, [0, 1, 1], model="logistic", steps=3)).viewport.axes
        assert all(low - axis.low > 0.05 * axis.span for axis in (axes.x, axes.y))


@pytest.mark.parametrize("seed", range(5))
def test_a_steep_straight_boundary_has_no_ripples(seed):
    normal = np.random.default_rng(seed).normal(size=2)
    normal /= np.hypot(*normal)

    def scores_at(points):
        return np.array([np.zeros(len(points)), np.tanh(500 * (points - 0.5) @ normal) + 0.5])

    grid = xy(np.linspace(0, 1, 21), np.linspace(0, 1, 21)[:, None]).reshape(-1, 2)
    (line,) = boundaries(scores_at(grid).reshape(2, 21, 21), np.array([[0.0, 0], [1, 1]]), scores_at)
    assert np.abs((line - 0.5) @ normal - np.arctanh(-0.5) / 500).max() < 0.05 / 8
