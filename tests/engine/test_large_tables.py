"""Tables that go through the engine in blocks, and batches that leave out the whole cost."""

import csv
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, huber, log_softmax, softmax

import gdviz
from gdviz.engine.backend import TENSORFLOW, tf
from gdviz.engine.sweep import sweep
from gdviz.files.spreadsheets import write_history
from tests.support import inner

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
            assert run.landscape.cost(parameters) == pytest.approx(expected[0], rel=1e-13)
            assert_allclose(run.trace.gradient[step], expected[1], atol=1e-13)
    ends, _costs, _peaks = sweep(run.plan, np.zeros((2, run.trace.size)), np.array([0.1, 0.3]), np.zeros(2))
    assert_allclose(ends[1], run.end, atol=1e-13)


def test_the_quick_functions_keep_their_digits():
    z = np.append(np.geomspace(1e-300, 700, 2_000), 0)
    z = np.append(z, -z)
    for name, exact in (("softplus", np.logaddexp(0, z)), ("tanh", np.tanh(z))):
        error = 1e-15 if name == "softplus" else 1e-12
        assert_allclose(TENSORFLOW.functions[name](tf.constant(z)), exact, rtol=error)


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
