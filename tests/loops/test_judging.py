"""Keras programs with planted faults get those faults named, and right ones get none."""

import keras
import numpy as np
import pytest

import gdviz

BINARY = "binary_crossentropy"
SPARSE = "sparse_categorical_crossentropy"
X = np.random.default_rng(3).normal(size=(256, 2))
RING = 1 * ((X**2).sum(1) > 1.4)
THREE = np.c_[X, -X.sum(1)].argmax(1)
NUMBER = 2 * X[:, 0] - X[:, 1]
RELU = (16, "relu")
SIGMOID = (1, "sigmoid")


def trained(x, y, layers, loss, rate=0.03, epochs=8, start="glorot_uniform", **fit):
    keras.utils.set_random_seed(0)
    dense = [keras.layers.Dense(*layer, kernel_initializer=start) for layer in layers]
    model = keras.Sequential([keras.Input(x.shape[1:]), *dense])
    model.compile(keras.optimizers.Adam(rate), loss)
    watch = gdviz.watch(x, y)
    model.fit(x, y, epochs=epochs, verbose=0, callbacks=[watch.callback()], **fit)
    return model, watch.check()


@pytest.mark.parametrize(
    ("trouble", "program", "settings"),
    [
        ("constant-output", (X, RING, [RELU, (1, "softmax")], BINARY), {}),
        ("wrong-loss", (X, 2 * RING - 1, [RELU, SIGMOID], BINARY), {}),
        ("no-activation", (X, RING, [(16,), SIGMOID], BINARY), {}),
        ("rate-too-low", (X, RING, [RELU, SIGMOID], BINARY), {"rate": 1e-6}),
        ("symmetric-start", (X, RING, [RELU, SIGMOID], BINARY), {"start": "zeros"}),
    ],
)
@pytest.mark.filterwarnings("ignore:You are using a softmax")
def test_a_planted_fault_is_named_alone_and_its_fix_is_scored(trouble, program, settings):
    model, check = trained(*program, **settings)
    assert check.troubles == (trouble,)
    accuracy = np.mean((model.predict_on_batch(X)[:, 0] > 0.5) == RING)
    assert check.fixes[0].before == pytest.approx(accuracy)
    assert check.fixes[0].after > max(0.8, accuracy)


def test_a_fault_behind_another_is_named_and_the_code_of_the_fix_mends_both():
    y = 1e4 * NUMBER + 3e5
    model, check = trained(X, y, [RELU, SIGMOID], "mse")
    assert check.troubles == ("output-range", "unscaled-features")
    (fix,) = check.fixes
    assert fix.before == pytest.approx(np.sqrt(np.mean((model.predict_on_batch(X)[:, 0] - y) ** 2)))
    assert fix.after < y.std() / 5
    names = {"keras": keras, "y": y}
    exec(fix.code, names)
    assert (names["y"].mean(), names["y"].std()) == pytest.approx((0, 1), abs=1e-6)


@pytest.mark.parametrize(
    "program",
    [
        (X, THREE, [(8,), (3, "softmax")], SPARSE),  # linear layers are enough for these classes
        (X, np.random.default_rng(0).integers(0, 2, 256), [(64, "relu"), SIGMOID], BINARY),  # noise
        (X, np.sign(NUMBER), [RELU, (1,)], "hinge"),  # its outputs are far from the targets, and rightly so
    ],
)
def test_a_right_program_has_no_trouble(program):
    _model, check = trained(*program)
    assert (check.troubles, check.fixes) == ((), ())


def test_a_class_that_only_validation_has_is_named():
    order = np.argsort(THREE)
    _model, check = trained(X[order], THREE[order], [(3, "softmax")], SPARSE, 0.1, validation_split=0.45)
    assert check.troubles == ("missing-class",)
    assert "class 2" in check.message


def test_overfitting_is_named_with_the_epoch_of_the_lowest_validation_cost():
    generator = np.random.default_rng(0)
    x = generator.normal(size=(120, 20))
    y = 1 * (x[:, 0] + generator.normal(size=120) > 0)
    model, check = trained(x, y, [(64, "relu"), SIGMOID], BINARY, 0.01, 15, validation_split=0.4)
    assert check.troubles == ("overfit",)
    assert f"after epoch {np.argmin(model.history.history['val_loss']) + 1}." in check.message


def test_a_trial_that_ran_out_of_time_is_no_reason_to_blame_the_epochs(monkeypatch):
    monkeypatch.setattr("gdviz.diagnosis.program_trials._MOST_STEPS", 4)
    _model, check = trained(X, 2 * RING - 1, [RELU, SIGMOID], BINARY)
    assert check.troubles == ("wrong-loss",)
