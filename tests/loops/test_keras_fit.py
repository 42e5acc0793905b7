"""Keras's `fit`, watched through the callback, and trials on copies of its model."""

import random

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gdviz
from gdviz.diagnosis.program import Change, Layer, LossInfo
from gdviz.engine.runtime import tensorflow

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:keras")
X = np.random.default_rng(0).normal(size=(48, 2)).astype("float32")
Y = X @ np.float32([2, -1]) + 0.5
CLASSES = np.argmax(np.c_[X, -X.sum(1)], 1)


@pytest.fixture
def keras(monkeypatch):
    keras = tensorflow().keras
    monkeypatch.setattr("keras.src.backend.config._FLOATX", "float32")
    keras.utils.set_random_seed(0)
    return keras


def fitted(model, y, epochs=3, **options):
    watch = gdviz.watch(X, y)
    reported = model.fit(X, y, epochs=epochs, verbose=0, callbacks=[watch.callback()], **options)
    return watch, reported.history


def program_of(watch):
    return watch._watched._program()


def trained(program, change, steps):
    return program.trained(change, program.x, program.y, steps, lambda: False)


def test_a_line_is_noted_and_drawn_over_two_calls_of_fit(keras):
    model = keras.Sequential([keras.layers.Dense(1)])  # not yet built
    model.compile(keras.optimizers.SGD(0.1), "mse")
    watch, reported = fitted(model, Y, batch_size=36, validation_split=0.25)
    model.fit(X, Y, 36, 2, verbose=0, validation_split=0.25, callbacks=[watch.callback()])
    history = watch.history
    rows = np.c_[X, np.ones(48)][:36]
    errors = history.parameters @ rows.T - Y[:36]
    gradients = 2 * errors @ rows / 36
    assert history.steps.tolist() == [0, 1, 2, 3, 4, 5]
    assert_allclose(np.diff(history.parameters, axis=0), -0.1 * gradients[:-1], atol=1e-5)
    assert_allclose(history.cost[:4], [np.mean(errors[0] ** 2), *reported["loss"]], rtol=1e-5)
    assert_allclose(history.validation_cost[1:4], reported["val_loss"])
    assert_allclose(*history.gradient_sizes.values(), np.linalg.norm(gradients, axis=1), rtol=1e-4)
    assert_allclose(watch._results().runs[0].trace.cost, np.mean(errors**2, 1))


def test_watching_and_checking_change_nothing(keras):
    def train(is_watched):
        keras.utils.set_random_seed(1)
        layers = keras.layers
        model = keras.Sequential(
            [
                layers.Dense(4),
                layers.BatchNormalization(),
                layers.ReLU(),
                layers.Dropout(0.3),
                layers.Dense(1),
            ]
        )
        model.compile(keras.optimizers.Adam(1e-5), "mse")
        watch = gdviz.watch(X, Y)
        model.fit(X, Y, epochs=2, verbose=0, callbacks=[watch.callback()] if is_watched else [])
        if is_watched:
            assert watch.check().outcome == "right" and watch.check().fixes
            assert watch._results().history is not None  # curves, in place of a fit that gdviz lacks
        model.fit(X, Y, verbose=0)
        state = [each.numpy() for each in (*model.variables, *model.optimizer.variables)]
        return [*state, random.random(), np.random.rand(), keras.random.normal((1,))]

    for watched, alone in zip(train(True), train(False), strict=True):
        assert_array_equal(watched, alone)


def test_an_unchanged_copy_repeats_the_learners_training(keras):
    class Network(keras.Model):
        def __init__(self, width):
            super().__init__()
            self.first = keras.layers.Dense(width, kernel_regularizer="l2")
            self.second = keras.layers.Dense(3)

        def call(self, x):
            return self.second(keras.ops.tanh(self.first(x)))

    model = Network(5)
    schedule = keras.optimizers.schedules.ExponentialDecay(0.5, 2, 0.5)
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.SGD(schedule, momentum=0.9), loss)
    watch, _reported = fitted(model, CLASSES, 7, batch_size=48, class_weight={0: 3, 1: 1, 2: 1})
    program = program_of(watch)
    assert (program.layers, program.loss, program.rate) == ([], LossInfo("categorical", True), 0.5)
    first = trained(program, Change(), 7)
    trained(program, Change(), 1)  # it reuses the compiled copy
    assert_allclose(first.outputs(X), model(X), atol=1e-5)
    assert trained(program, Change(hidden_activation="relu"), 1) is None


def test_the_code_of_a_change_builds_the_model_that_was_tried(keras):
    layers = keras.layers
    model = keras.Sequential(
        [keras.Input((2,)), layers.Dense(4, name="a"), layers.Dense(1, name="b"), layers.Activation("relu")]
    )
    model.compile(keras.optimizers.SGD(0.01, momentum=0.5), "mse")
    program = program_of(fitted(model, CLASSES, 1, batch_size=48)[0])
    assert program.layers == [Layer("a", 4, "linear"), Layer("b", 1, "relu")]
    change = Change(
        0.3, hidden_activation="tanh", output_activation="softmax", output_units=3, loss="categorical"
    )
    *written_layers, written_compile = program.code(change).splitlines()
    written = keras.Sequential(
        [keras.Input((2,)), *(eval(line, {"keras": keras}) for line in written_layers)]
    )
    exec(written_compile, {"keras": keras, "model": written})
    written.set_weights(trained(program, change, 0)._weights)
    assert_array_equal(written.get_weights()[0], program.first_weights()[0])
    written.fit(X, CLASSES, 48, 4, verbose=0)
    assert_allclose(trained(program, change, 4).outputs(X), written(X), atol=1e-5)


@pytest.mark.filterwarnings("ignore:You are using a softmax")
def test_a_model_that_cannot_be_saved_is_still_tried(keras):
    doubled = keras.layers.Lambda(lambda x: 2 * x)
    model = keras.Sequential([keras.Input((2,)), doubled, keras.layers.Dense(1, "softmax")])
    model.compile("sgd", "binary_crossentropy")
    result = fitted(model, 1.0 * (Y > 0), 20)[0].check()
    assert "constant-output" in result.troubles and "sigmoid" in result.fixes[0].code


@pytest.mark.filterwarnings("ignore:`shuffle=True`")
def test_rows_that_a_dataset_has_changed_are_not_judged(keras):
    model = keras.Sequential([keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    watch = gdviz.watch(1000 * X, Y)
    model.fit(
        tensorflow().data.Dataset.from_tensor_slices((X, Y)).batch(16),
        verbose=0,
        callbacks=[watch.callback()],
    )
    result = watch.check()
    assert (result.outcome, result.troubles) == ("right", ()) and "not judged" in result.message
    assert watch.history.steps.tolist() == [3]


def test_a_column_for_each_example_and_a_list_of_features_are_read_as_rows():
    x, y = X.astype(float), Y.astype(float)
    for given in ((x.T, y[None]), (list(x.T), y), (tensorflow().constant(x), y)):
        watch = gdviz.watch(*given, learning_rate=0.1)
        w, b = np.zeros(2), 0.0
        for _step in range(5):
            watch(w, b)
            errors = x @ w + b - y
            w, b = w - 0.2 * errors @ x / 48, b - 0.2 * errors.mean()
        assert watch.check().outcome == "right"
        assert_allclose(watch.history.cost[-1], np.mean(errors**2))


def test_filters_are_not_taken_for_hidden_units_and_a_fix_that_keeps_the_loss_says_so(keras):
    layers = keras.layers
    model = keras.Sequential([layers.Reshape((2, 1)), layers.Conv1D(8, 2), layers.Flatten(), layers.Dense(3)])
    model.compile(keras.optimizers.Adam(0.05), "sparse_categorical_crossentropy")
    check = fitted(model, CLASSES, 10)[0].check()
    assert "hidden" not in check.assumed
    assert check.fixes[0].label.split(" + ")[0] == "Change the output"


def test_the_settings_of_the_picture_count_its_own_steps(keras):
    model = keras.Sequential([keras.layers.Dense(1)])
    model.compile(keras.optimizers.SGD(0.1), "mse")
    (run,) = fitted(model, Y, batch_size=12)[0]._watched.runs()
    assert run.plan.steps == run.steps == 3


def test_a_note_that_fails_spares_the_training_and_is_told(keras, monkeypatch):
    model = keras.Sequential([keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    monkeypatch.setattr(model, "get_weights", lambda: 1 / 0)
    watch, reported = fitted(model, Y)
    assert len(reported["loss"]) == 3
    with pytest.raises(gdviz.InputError, match="division by zero"):
        watch.check()
