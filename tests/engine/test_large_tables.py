"""Tables that go through the engine in blocks, and batches that leave out the whole cost."""

import csv
import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, huber, log_softmax, softmax

import gdviz
from gdviz.core.catalog.activations import ACTIVATIONS
from gdviz.diagnosis.verdict import diagnose
from gdviz.engine.backend import TENSORFLOW, tf
from gdviz.engine.descent import sweep
from gdviz.files.spreadsheets import write_history
from gdviz.objectives.models.layers import Layers
from gdviz.state.app_state import AppState
from gdviz.training.recording import whole_trace
from gdviz.training.run import Run
from gdviz.training.slices import cost_along
from gdviz.views import view_for
from gdviz.views.history.loss import _curve
from gdviz.views.viewport import Viewport
from tests.support import inner, noisy
from tests.views.looking import scene_of

# A row's loss and its slope by z.
LOSSES = {
    "mae": lambda z, y: (np.abs(z - y), np.sign(z - y)),
    "huber": lambda z, y: (huber(1, z - y), np.clip(z - y, -1, 1)),
    "log-loss": lambda z, y: (np.logaddexp(0, z) - y * z, expit(z) - y),
    "cross-entropy": lambda z, y: (-y * log_softmax(z, 1), softmax(z, 1) - y),
}


def table(cost, rows, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(0.3, 1, (rows, 3))
    sums = x @ random.normal(size=(3, 3)) + random.gumbel(size=(rows, 3))
    model = {"log-loss": "logistic", "cross-entropy": "softmax"}.get(cost, "linear")
    y = {"linear": sums[:, 0], "logistic": 1 * (sums[:, 0] > sums[:, 1]), "softmax": sums.argmax(1)}[model]
    return x, y, {"model": model, "cost": cost}


def by_hand(cost, x, y, parameters):
    rows = np.c_[x, np.ones(len(x))]
    targets = np.eye(3)[y] if cost == "cross-entropy" else y[:, None]
    losses, slopes = LOSSES[cost](rows @ parameters.reshape(4, -1), targets)
    return losses.sum() / len(y), (rows.T @ slopes).ravel() / len(y)


@pytest.mark.parametrize("cost", LOSSES)
def test_blocks_give_the_cost_and_gradient_of_all_rows(cost):
    for rows in (1_025, 1_280):  # one row in the last block, and none to spare
        x, y, options = table(cost, rows)
        run = inner(gdviz.fit(x, y, learning_rate=0.3, steps=5, **options))
        for step, parameters in enumerate(run.trace.parameters):
            expected = by_hand(cost, x, y, parameters)
            assert run.trace.cost[step] == pytest.approx(expected[0], rel=1e-13)
            assert run.objective.cost(parameters) == pytest.approx(expected[0], rel=1e-13)
            assert_allclose(run.trace.gradient[step], expected[1], atol=1e-13)
    ends, _costs, _peaks = sweep(run.plan, np.zeros((2, run.trace.size)), np.array([0.1, 0.3]), np.zeros(2))
    assert_allclose(ends[1], run.end, atol=1e-13)


def test_the_quick_functions_keep_their_digits():
    z = np.append(np.geomspace(1e-300, 700, 2_000), np.linspace(0, 25, 20_000))
    z = np.append(z, -z)
    for name, exact in (("softplus", np.logaddexp(0, z)), ("tanh", np.tanh(z))):
        assert_allclose(TENSORFLOW.functions[name](tf.constant(z)), exact, rtol=1e-15)
    far = TENSORFLOW.functions["tanh"](tf.constant([*z, -np.inf, 1e300, np.nan], tf.float64)).numpy()
    assert np.abs(far[:-1]).max() == 1
    assert_allclose(far[-3:], [-1, 1, np.nan])


@pytest.mark.parametrize("seed", range(12))
def test_each_form_of_a_layers_products_gives_the_gradient_of_back_propagation(seed):
    random = np.random.default_rng(seed)
    sizes = tuple(random.choice([1, 2, 9, 10, 33], 4).tolist())
    layers = Layers(sizes, ACTIVATIONS["tanh"], bias=bool(seed % 3))
    x = random.normal(size=(layers.shapes[0][0], [1, 40][seed % 2]))
    point = random.normal(0, 0.3, layers.size)
    parameters = tf.Variable(point)
    with tf.GradientTape() as tape:
        cost = tf.reduce_sum(tf.sin(layers.outputs(TENSORFLOW, parameters, tf.constant(x), np.zeros(0))))
    expected = layers.gradient(point, x, np.zeros(0), np.cos)
    assert_allclose(tape.gradient(cost, parameters), expected, atol=1e-12)


@pytest.mark.parametrize("cost", ["log-loss", "mae"])
def test_small_batches_show_exact_costs_and_draw_near_ones(cost, tmp_path):
    x, y, options = table(cost, 6_000, seed=1)
    public = gdviz.fit(x, y, learning_rate=0.1, batch_size=32, epochs=2, **options)
    run = inner(public)
    assert run.plan.estimates_costs
    exact = np.array([by_hand(cost, x, y, parameters)[0] for parameters in run.trace.parameters])
    assert_allclose(public.history.cost, exact, rtol=1e-12)
    assert_allclose([public.cost, run.cost_at(37)], exact[[-1, 37]], rtol=1e-12)
    write_history(tmp_path / "a.csv", run)
    with (tmp_path / "a.csv").open(encoding="utf-8-sig") as file:
        assert_allclose([float(line["cost"]) for line in csv.DictReader(file)], exact, rtol=1e-12)

    anchors = [0, 1, 2, 64, 256]
    assert_allclose(run.trace.cost[anchors], exact[anchors], rtol=1e-12)
    assert_allclose(run.trace.cost, exact, rtol=0.01)
    assert_allclose(inner(pickle.loads(pickle.dumps(public))).trace.cost, run.trace.cost, rtol=1e-12)


def test_small_batches_that_blow_up_are_caught():
    x, y, _options = table("mae", 6_000)
    run = gdviz.fit(x, y, hidden=[2], activation="relu", learning_rate=1e6, batch_size=8, epochs=1)
    assert inner(run).plan.estimates_costs and run.status != "converged"
    assert np.isfinite(run.history.cost).all()


def test_the_slope_and_the_end_of_the_test_curve_are_exact_under_batches():
    x, y = noisy("logistic", rows=12_000)
    scene = scene_of(x, y, step=30, model="logistic", batch_size=32, test_fraction=0.4)
    run = scene.run
    train, test = run.model.examples.train, run.model.examples.test
    *weights, bias = run.end
    slope = np.mean((1 / (1 + np.exp(-train.x @ weights - bias)) - train.y) * train.x[:, 0])
    assert cost_along(run, 30, 0, np.zeros(1))[1] == pytest.approx(slope)
    z = test.x @ weights + bias
    assert _curve(scene, run, "test")[-1, 1] == pytest.approx(np.mean(np.logaddexp(0, z) - test.y * z))


@pytest.mark.parametrize(("divisor", "cause"), [(32, None), (1, "summed-gradient")])
def test_a_log_of_whole_costs_is_checked_on_a_large_table(divisor, cause):
    x, y = noisy("logistic", rows=6_400)
    x1 = np.c_[x, np.ones(len(y))]
    parameters, lines = np.zeros(3), []
    for step, rows in enumerate(np.random.default_rng(0).permutation(len(y)).reshape(-1, 32)):
        if step % 20 == 0:
            z = x1 @ parameters
            lines.append(f"step {step} cost {np.mean(np.logaddexp(0, z) - y * z):.6f}")
        parameters -= 0.01 * (1 / (1 + np.exp(-x1[rows] @ parameters)) - y[rows]) @ x1[rows] / divisor
    assert (
        gdviz.check(x, y, "\n".join(lines), model="logistic", batch_size=32, learning_rate=0.01).cause
        == cause
    )


def test_a_sweep_in_batches_takes_the_runs_steps_and_a_click_keeps_its_schedule():
    x, y = noisy("logistic", rows=50_000)
    scene = scene_of(x, y, sweep="rates", model="logistic", batch_size=32, learning_rate=None, steps=300)
    view = view_for("sweep", scene)
    viewport = Viewport.of(view.axes(scene), 500, 300)
    state = AppState.first()
    clicked = view.click(scene, viewport, viewport.area.mean(0))(state)
    assert (scene.sweep.plan.steps, clicked.experiment.spec.schedule) == (300, "cosine")


def test_batches_are_not_blamed_once_the_run_has_given_them_up():
    run = inner(gdviz.fit(*noisy("logistic", rows=3_000), model="logistic", batch_size=32, steps=1))
    spec = run.plan.spec.changed(steps=None)
    plan = replace(run.plan, spec=spec, steps=200, all_rows_from=100)
    verdict = diagnose(Run(plan, whole_trace(plan)))
    assert "batch-noise" not in verdict.causes and "from step 100 on" in verdict.text
