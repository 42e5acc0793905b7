"""Tables of pictures, and models too wide for a pass over the rows at each step."""

import json
import pickle
import runpy

import numpy as np
import pytest

import gdviz
from gdviz.core.data.dataset import Selection
from gdviz.core.data.frame import DataFrame
from gdviz.core.data.pixels import picture_size
from gdviz.core.experiment import Experiment
from gdviz.core.samples import KINDS
from gdviz.core.settings.spec import RunSpec
from gdviz.files import experiment_file
from gdviz.objectives.objective import objective_for
from gdviz.sources import from_table
from gdviz.state.playback import Playback, pace_of
from gdviz.tables import read_table
from gdviz.training.auto import make_plan


def digits(rows, zoom=2):
    """With a blank border, they have 18 × 18 pixels at the usual zoom."""
    *pixels, y = KINDS["digits"].draw(np.random.default_rng(0), rows, 0).values()
    large = np.kron(np.transpose(pixels).reshape(-1, 8, 8) * 15, np.ones((zoom, zoom)))
    return np.pad(large, [(0, 0), (1, 1), (1, 1)]).reshape(rows, -1), y.astype(int)


def opened(tmp_path, cells, header="", **options):
    np.savetxt(tmp_path / "table.csv", cells, "%g", ",", header=header, comments="")
    return from_table(read_table(tmp_path / "table.csv"), "table", (), None, options).experiment


@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize("names", ["pixel{0}", "{1}x{2}", "c{0}", ""])
def test_the_label_is_found_and_blank_pixels_are_kept(tmp_path, names, is_first):
    x, y = digits(60, 1)
    x[::9, -1] = 3  # a corner that is not always blank looks like a column of classes
    header = [names.format(index, index // 10 + 1, index % 10 + 1) for index in range(100)]
    header = ",".join(["label", *header] if is_first else [*header, "label"]) if names else ""
    experiment = opened(tmp_path, np.column_stack([y, x] if is_first else [x, y]), header)
    assert np.array_equal(experiment.data.x, x) and np.array_equal(experiment.data.y, y)
    assert experiment.spec.model == "softmax"
    assert np.shares_memory(experiment.data.x, experiment.frame.columns[1].values)


def test_a_given_picture_size_keeps_blank_pixels(tmp_path):
    x, y = digits(60, 1)
    assert opened(tmp_path, np.column_stack([y, x[:, :90]]), image="10x9").data.x.shape == (60, 90)


def test_a_table_past_the_limit_is_refused_and_not_cut(tmp_path):
    cells = np.random.default_rng(0).normal(size=(5, 1_026))
    assert opened(tmp_path, cells[:, 1:]).data.x.shape == (5, 1_024)
    with pytest.raises(gdviz.InputError, match="1,024 features"):
        _data = opened(tmp_path, cells).data


def test_a_few_digits_are_known_as_pictures():
    frame = DataFrame.of(KINDS["digits"].draw(np.random.default_rng(0), 20, 0))
    assert picture_size(Experiment(frame, Selection(tuple(frame.names[:-1]), "y")).data, "auto") == (8, 8)


def by_hand(x, y, steps, rate, size):
    """Softmax in batches, in order. Yields each step's parameters, whole cost and batch's cost."""
    x = np.column_stack([x, np.ones(len(x))])
    w = np.zeros((x.shape[1], 10))
    for step in range(steps + 1):
        p = np.exp(x @ w)
        p /= p.sum(1, keepdims=True)
        losses = -np.log(p[np.arange(len(y)), y])
        rows = slice(step * size % len(y), step * size % len(y) + size)
        yield w.ravel(), losses.mean(), losses[rows].mean()
        w = w - rate * x[rows].T @ (p - np.eye(10)[y])[rows] / size


@pytest.fixture(scope="module")
def in_batches():
    x, y = digits(300)
    options = {"learning_rate": 0.1, "batch_size": 20, "shuffle": False, "steps": 150}
    return gdviz.fit(x / 255, y, model="softmax", **options), x / 255, y


def test_every_step_of_a_wide_run_is_that_of_a_loop_by_hand(in_batches):
    run, x, y = in_batches
    parameters, costs, batch_costs = map(np.array, zip(*by_hand(x, y, 150, 0.1, 20), strict=True))
    assert run._run.plan.averages_costs
    assert np.allclose(run.history.parameters, parameters, rtol=0, atol=1e-12)
    assert np.allclose(run.history.batch_cost, batch_costs, rtol=1e-12)
    assert run.cost == run.history.cost[-1] == pytest.approx(costs[-1], rel=1e-12)
    assert run.history.cost[149] == pytest.approx(batch_costs[135:150].mean())
    assert np.array_equal(pickle.loads(pickle.dumps(run)).history.cost, run.history.cost)
    assert run.status == "unfinished"


def test_play_shows_only_steps_that_are_at_hand(in_batches):
    run = in_batches[0]._run
    pace = pace_of((run,), run.steps)
    playback = Playback().started(run.steps, finished=True)
    shown = set()
    while playback.playing:
        shown.add(playback.saved_step)
        playback = playback.advanced(0.03, pace, run.steps, finished=True)
    assert len(shown) > 30 and shown <= set(run.trace.kept)


def test_a_wide_run_stops_early_at_its_best_epoch():
    x, y = digits(300)
    y = np.random.default_rng(0).permutation(y)
    options = {"learning_rate": 0.1, "batch_size": 20, "validation_fraction": 0.2, "early_stopping": 3}
    run = gdviz.fit(x / 255, y, model="softmax", **options)
    assert run.best_step == 12 * run.history.validation_cost[::12].argmin() == run.steps - 36


def test_a_wide_run_that_blows_up_ends_there():
    x, y = digits(300)
    run = gdviz.fit(x, y, hidden=[2], activation="none", learning_rate=1, batch_size=20, steps=500)
    assert run.status == "diverged" and run.steps < 20 and np.isfinite(run.parameters).all()


@pytest.fixture(scope="module")
def heavy():
    x = np.random.default_rng(0).normal(size=(20_000, 3))
    frame = DataFrame.of(dict(zip("aby", x.T, strict=True)))
    return Experiment(frame, Selection(("a", "b"), "y"), RunSpec(hidden=(60, 60)))


@pytest.mark.parametrize(
    ("options", "size"),
    [
        ({}, 100),
        ({"epochs": 2}, 100),
        ({"batch_size": "all"}, None),
        ({"batch_size": 32}, 32),
        ({"learning_rate": 0.1}, None),
        ({"learning_rate": 0.1, "kept_scale": "standard"}, 100),
        ({"hidden": (8,)}, None),
    ],
)
def test_auto_takes_batches_where_the_work_is_heavy(heavy, options, size):
    spec = heavy.spec.changed(**options)
    assert make_plan(objective_for(heavy.data, spec), spec).batch_size == size


def test_an_older_file_stays_on_all_rows(heavy, tmp_path):
    path = tmp_path / "old.gdviz"
    experiment_file.save(path, heavy, None)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"version": 2}))
    old = experiment_file.load(path).experiment
    assert make_plan(objective_for(old.data, old.spec), old.spec).batch_size is None


def test_pixels_share_one_scale():
    x, y = digits(100)
    run = gdviz.fit(x, y, model="softmax", steps=5)
    plain = gdviz.fit((x - x.mean(0)) / 240, y, model="softmax", steps=5, learning_rate=run.learning_rate)
    assert np.allclose(run.history.cost, plain.history.cost)


@pytest.mark.parametrize("options", [{"hidden": [3]}, {"l2": 0.01}, {"bias": False}])
def test_a_script_on_a_shared_scale_gives_the_same_numbers(options, tmp_path):
    x, y = digits(12, 1)
    run = gdviz.fit(x, y, model="softmax", steps=5, **options)
    assert "span = X.max() - X.min()" in run.code("numpy", tmp_path / "script.py")
    names = runpy.run_path(str(tmp_path / "script.py"))
    assert np.allclose(names["W1" if "hidden" in options else "W"], run.layers[0][0])
