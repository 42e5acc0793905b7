"""Softmax and networks against Keras, a course's numbers, and a run that keeps every line."""

import pickle
from functools import partial
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gdviz
from gdviz.core import limits
from gdviz.core.catalog.activations import ACTIVATIONS
from gdviz.core.catalog.optimizers import OPTIMIZERS
from gdviz.core.settings.spec import RunSpec
from gdviz.core.trace import Checkpoints
from gdviz.engine.runtime import tensorflow
from tests.engine.test_contracts import CLASSES, OTHER_CONSTANTS, library_arguments
from tests.support import inner

EIGHT = [[1, 2, 1, 1], [2, 1, 3, 2], [3, 1, 3, 4], [4, 1, 5, 5], [1, 7, 5, 5], [1, 2, 5, 6], [1, 6, 6, 6]]
EIGHT += [[1, 7, 7, 7]]
OUTPUTS = ("linear", "logistic", "softmax")


def examples(model, seed=0, rows=30):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 2))
    return x, {"linear": np.sin(x.sum(1)), "logistic": 1 * (x.prod(1) > 0), "softmax": np.arange(rows) % 3}[
        model
    ]


def keras_model(model, hidden, activation, parameters, l2=0.0, bias=True):
    keras = tensorflow().keras
    shared = {"use_bias": bias, "kernel_regularizer": keras.regularizers.L2(l2), "dtype": "float64"}
    others = {"leaky-relu": partial(keras.activations.leaky_relu, negative_slope=0.01), "none": None}
    layers = [keras.layers.Dense(width, others.get(activation, activation), **shared) for width in hidden]
    last = keras.layers.Dense(3 if model == "softmax" else 1, **shared)
    built = keras.Sequential([keras.Input((2,), dtype="float64"), *layers, last])
    shapes = [weights.shape for weights in built.get_weights()]
    blocks = np.split(parameters, np.cumsum([np.prod(shape) for shape in shapes])[:-1])
    built.set_weights([block.reshape(shape) for block, shape in zip(blocks, shapes, strict=True)])
    return built


def keras_cost(built, model, x, y):
    tf = tensorflow()
    losses = tf.keras.losses
    outputs = built(x)
    if model == "softmax":
        each = losses.sparse_categorical_crossentropy(y, outputs, from_logits=True)
    elif model == "logistic":
        each = losses.binary_crossentropy(y[:, None] * 1.0, outputs, from_logits=True)
    else:
        each = losses.MeanSquaredError()(y[:, None], outputs)
    return tf.reduce_mean(each) + sum(built.losses)


@pytest.fixture
def float64(monkeypatch):
    tensorflow()
    monkeypatch.setattr("keras.src.backend.config._FLOATX", "float64")


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_each_step_is_kerass_from_the_same_weights(optimizer, activation, float64):
    tf = tensorflow()
    # Each activation and each optimizer meets each output.
    model = OUTPUTS[(list(OPTIMIZERS).index(optimizer) + list(ACTIVATIONS).index(activation)) % 3]
    x, y = examples(model)
    constants = {name: OTHER_CONSTANTS[name] for name in RunSpec(optimizer=optimizer).constants}
    options = {"model": model, "hidden": [3], "activation": activation, "optimizer": optimizer, "l2": 2**-6}
    run = gdviz.fit(x, y, learning_rate=0.125, steps=6, init="normal", **options, **constants)
    built = keras_model(model, [3], activation, run.history.parameters[0], l2=2**-6)
    kind = getattr(tf.keras.optimizers, CLASSES.get(optimizer, OPTIMIZERS[optimizer].label))
    theirs = kind(0.125, **library_arguments(optimizer, "keras", constants))
    for step in range(6):
        with tf.GradientTape() as tape:
            cost = keras_cost(built, model, x, y)
        assert run.history.cost[step] == pytest.approx(float(cost), rel=1e-7)
        theirs.apply(tape.gradient(cost, built.trainable_weights), built.trainable_weights)
    ours = [values for pair in run.layers for values in pair]
    for mine, kerass in zip(ours, built.get_weights(), strict=True):
        assert_allclose(mine, kerass, atol=1e-7)


@pytest.mark.parametrize(
    ("bias", "costs"), [(False, [1.098612, 0.761050, 0.399962]), (True, [1.098612, 0.704199, 0.248155])]
)
def test_softmax_has_the_courses_costs(bias, costs):
    run = gdviz.fit(
        EIGHT, [2, 2, 2, 1, 1, 1, 0, 0], model="softmax", bias=bias, learning_rate=0.1, steps=1000
    )
    assert_allclose(run.history.cost[[0, 100, 1000]], costs, atol=1e-6)
    assert run.classes == [0, 1, 2]
    assert_allclose(run.predict(EIGHT).sum(1), 1)


@pytest.mark.parametrize("seed", range(9))
def test_layers_in_the_datas_units_give_the_predictions_and_the_gradient_is_the_costs(seed, float64):
    random = np.random.default_rng(seed)
    model = OUTPUTS[seed % 3]
    x, y = examples(model, seed)
    x = x * 10 ** random.uniform(-2, 3, 2) + random.normal(0, 100, 2)
    y = 5e4 * y + 2e5 if model == "linear" else y
    scale = ["auto", "whiten", "minmax"][seed // 3]
    run = gdviz.fit(x, y, model=model, hidden=[3], scale=scale, steps=20, l2=0.01, seed=seed)
    logits = keras_model(model, [3], "tanh", run.parameters)(x).numpy()
    probabilities = np.exp(logits) / np.exp(logits).sum(1, keepdims=True) if model == "softmax" else None
    expected = logits[:, 0] if model == "linear" else probabilities
    expected = 1 / (1 + np.exp(-logits[:, 0])) if model == "logistic" else expected
    assert_allclose(run.predict(x), expected, rtol=1e-7)

    objective = inner(run).objective
    end = inner(run).end
    assert_allclose(objective.coordinates.from_data(run.parameters), end, atol=1e-9)
    assert objective.cost(end) == pytest.approx(run.cost, rel=1e-10)
    nudges = 1e-6 * np.eye(len(end))
    slopes = (objective.cost(end + nudges) - objective.cost(end - nudges)) / 2e-6
    for gradient in (objective.gradient(end), inner(run).trace.gradient[-1]):
        assert_allclose(gradient, slopes, atol=1e-7 * np.abs(slopes).max() + 1e-8 * run.cost)


def test_a_glorot_start_is_seeded_and_within_kerass_bounds():
    x, y = examples("logistic")
    first, again, other = (
        gdviz.fit(x, y, hidden=[40, 20], learning_rate=1, steps=0, seed=s) for s in (1, 1, 2)
    )
    assert_array_equal(first.parameters, again.parameters)
    assert not np.array_equal(first.parameters, other.parameters)
    for (weights, bias), (inputs, units) in zip(first.layers, pairwise([2, 40, 20, 1]), strict=True):
        assert weights.shape == (inputs, units) and not bias.any()
        assert 0.8 < np.abs(weights).max() / np.sqrt(6 / (inputs + units)) <= 1


@pytest.mark.parametrize("kind", ["xor", "circle", "spiral"])
def test_defaults_learn_the_samples(kind):
    x, y = gdviz.generate(kind)
    hidden = [8, 8] if kind == "spiral" else [4]
    for seed in range(3):
        run = gdviz.fit(300 * x + 2000, y, model="logistic", hidden=hidden, seed=seed)
        assert run.scores["train"].accuracy >= 0.97 and run.status == "converged", run.verdict
        assert "best" not in run.verdict.replace("not the best", "").lower() or "no best" in run.verdict


def test_defaults_learn_a_curve_in_any_units():
    x = np.linspace(1990, 2020, 30)
    y = 3e7 + 1e6 * np.sin((x - 1990) / 5)
    assert gdviz.fit(x, y, hidden=[8]).scores["train"].r2 > 0.98


@pytest.mark.parametrize("options", [{}, {"optimizer": "adam", "batch_size": 8, "schedule": "cosine"}])
def test_a_long_run_keeps_checkpoints_and_any_step_can_be_read(options, monkeypatch):
    x, y = examples("logistic")
    options = options | {"model": "logistic", "hidden": [3], "learning_rate": 0.05, "steps": 3_000}
    whole = inner(gdviz.fit(x, y, **options)).trace
    monkeypatch.setattr("gdviz.training.recording._KEPT_VALUES", 5_000)
    run = gdviz.fit(x, y, **options)
    for trace in (inner(run).trace, inner(pickle.loads(pickle.dumps(run))).trace):
        assert isinstance(trace, Checkpoints) and trace.values.size < 5_000 + 33 * trace.values.shape[1]
        assert_array_equal(trace.cost, whole.cost)
        steps = np.random.default_rng(0).integers(0, 3_001, 12)
        assert_allclose(trace.parameters[steps], whole.parameters[steps], atol=1e-10)
        assert_allclose(trace.gradient[steps, 2], whole.gradient[steps, 2], atol=1e-10)
        assert_allclose(trace.state(1_234), whole.state(1_234), atol=1e-10)
        assert_allclose(trace.until(777, "running").parameters[-1], whole.parameters[777], atol=1e-10)
        assert_array_equal(trace.parameters[-1], whole.parameters[-1])
    assert_allclose(run.history.parameters, whole.parameters, atol=1e-10)


def test_the_largest_network_runs_past_the_limit_on_recorded_values():
    x, y = examples("logistic", rows=8)
    run = gdviz.fit(x, y, model="logistic", hidden=[64, 64, 64, 20], learning_rate=0.05, steps=6_000)
    history = run.history.parameters
    assert history.shape[0] * history.shape[1] > limits.RECORDED_VALUES.most > inner(run).trace.values.size
    assert inner(run).objective.cost(history[4_321]) == pytest.approx(run.history.cost[4_321], rel=1e-9)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"hidden": [4] * 7}, "6 hidden layers"),
        ({"hidden": "257"}, "256 units"),
        ({"hidden": [256] * 6}, "300,000 parameters"),
        ({"hidden": "4,x"}, "such as 8, 8"),
        ({"hidden": [4, 0]}, "such as 8, 8"),
        ({"hidden": 2.5}, "such as 8, 8"),
        ({"hidden": 4, "model": "wave"}, "not a wave"),
        ({"activation": "relu"}, "need hidden layers"),
        ({"hypothesis": "a*x1", "hidden": 4}, "do nothing"),
        ({"hypothesis": "a*x1", "model": "softmax"}, "one for each class"),
        ({"hidden": 2, "start": [1, 2]}, "that is 9, not 2"),
    ],
)
def test_a_network_that_cannot_be_built_is_refused_with_the_reason(options, words):
    with pytest.raises(gdviz.InputError, match=words):
        gdviz.fit(*examples("logistic"), **options)
