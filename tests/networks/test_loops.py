"""`watch` and `check` on softmax and networks, in NumPy, Keras and PyTorch loops."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gdviz
from gdviz.engine.runtime import tensorflow
from gdviz.loops.capture import recorder
from tests.networks.learners import descend, points, softmax

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:keras")
EIGHT = np.array(
    [list(map(float, row)) for row in ("1211", "2132", "3134", "4155", "1755", "1256", "1666", "1777")]
)
ONE_HOT = np.eye(3)[[2, 2, 2, 1, 1, 1, 0, 0]]
X, Y = points("softmax")


def watched(bug=None, steps=30, rate=0.2, seed=0, **options):
    watch = gdviz.watch(X, Y, **options)
    for parts, cost in descend(X, Y, "softmax", [4], "relu", rate, steps, bug, seed):
        watch(*parts, cost=cost)
    return watch


@pytest.mark.parametrize("options", [{"bias": False}, {}])
@pytest.mark.parametrize(
    ("costs", "cause"),
    [((1.098612, 0.761050, 0.399962), None), ((1.098612, 0.901535, 0.738749), "extra-activation")],
)
def test_the_labs_costs_tell_whether_softmax_is_applied_twice(costs, cause, options):
    log = "\n".join(
        f"Epoch {step:4d}/1000 Cost: {cost:.6f}" for step, cost in zip((0, 100, 1000), costs, strict=True)
    )
    result = gdviz.check(EIGHT, ONE_HOT, log, learning_rate=0.1, **options)
    assert (result.outcome, result.cause) == ("wrong" if cause else "right", cause), result.message
    assert result.assumed["model"] == "softmax"


def test_the_labs_shared_bias_counts_as_none():
    watch = gdviz.watch(EIGHT, np.array(list("cccbbbaa")), learning_rate=0.1)
    w = np.zeros((4, 3))
    b = np.zeros(1)
    for _step in range(20):
        slope = (softmax(EIGHT @ w + b) - ONE_HOT) / 8
        w -= 0.1 * EIGHT.T @ slope
        b -= 0.1 * slope.sum()
        watch(w, b)
    assert (watch.check().outcome, watch.check().assumed["bias"]) == ("right", False)
    assert_allclose(watch._watched.runs()[0].end, w.ravel())


@pytest.mark.parametrize(
    ("bug", "cause", "parameter"),
    [
        ("twice", "extra-activation", None),
        ("sum", "summed-gradient", None),
        ("sign", "wrong-sign", None),
        ("rate", "different-rate", None),
        ("still", "not-updated", None),
        ("frozen", "not-updated", "W1, b1"),
        ("doubled", "wrong-gradient", "W1, b1"),
        ("no derivative", "wrong-gradient", "W1, b1"),
        ("no biases", "bias-not-updated", None),
        ("not zeroed", "gradient-not-reset", None),
    ],
)
def test_each_mistake_in_a_network_is_named(bug, cause, parameter):
    result = watched(bug, rate=0.05, learning_rate=0.05, activation="relu").check()
    assert (result.outcome, result.cause, result.parameter) == ("wrong", cause, parameter), result.message


@pytest.mark.parametrize("seed", range(3))
def test_a_right_loop_is_right_at_a_rate_that_makes_it_chaotic(seed):
    result = watched(steps=400, rate=3.0, seed=seed).check()
    assert result.outcome == "right", result.message
    found = [result.assumed[name] for name in ("hidden", "activation", "model", "learning_rate")]
    assert found == [(4,), "relu", "softmax", 3.0]


def test_transposed_matrices_in_a_dictionary_are_drawn_beside_the_right_run():
    watch = gdviz.watch(X, Y, learning_rate=0.2)
    for (w1, b1, w2, b2), _cost in descend(X, Y, "softmax", [4], "relu", 0.2, 20):
        watch({"W1": w1.T, "W2": w2.T, "b1": b1[:, None], "b2": b2[:, None]})
    own, right = watch._watched.runs()
    assert_allclose(own.end, np.concatenate([w1.ravel(), b1, w2.ravel(), b2]))
    assert_allclose(right.end, own.end, atol=1e-5)


def test_a_square_matrix_is_read_the_way_round_that_its_steps_show():
    x = EIGHT[:, 1:]
    watch = gdviz.watch(x, ONE_HOT, learning_rate=0.1)
    w = np.random.default_rng(0).normal(size=(3, 3))
    for _step in range(10):
        watch(w.T)
        w = w - 0.1 * x.T @ (softmax(x @ w) - ONE_HOT) / 8
    assert watch.check().outcome == "right"


def test_costs_from_an_unknown_start_are_undecided():
    steps = descend(X, Y, "softmax", [4], "relu", 0.2, 20, seed=5)
    log = "\n".join(f"step {step} cost {cost:.6f}" for step, (_parts, cost) in enumerate(steps))
    result = gdviz.check(X, Y, log, model="softmax", hidden=[4], activation="relu", learning_rate=0.2)
    assert result.outcome == "undecided"
    assert "random weights" in result.message and "watch(W1, b1, W2, b2" in result.message


def test_a_loop_that_stands_on_a_level_start_is_not_blamed():
    x = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]])
    watch = gdviz.watch(x, [0, 1, 1, 0], learning_rate=0.1)
    for _step in range(10):
        watch(np.zeros((2, 2)), np.zeros(2), np.zeros((2, 1)), np.zeros(1))
    assert watch.check().outcome == "right", watch.check().message


def test_a_long_loop_stops_being_recorded(monkeypatch):
    monkeypatch.setattr(recorder, "_MOST_OF_A_NETWORK", 27 * 10)
    with pytest.warns(UserWarning, match="watched 10 steps"):
        assert watched(learning_rate=0.2).check().outcome == "right"


def test_keras_fit_tells_the_whole_network():
    keras = tensorflow().keras
    keras.utils.set_random_seed(0)
    model = keras.Sequential(
        [keras.Input((2,)), keras.layers.Dense(4, "relu"), keras.layers.Dense(3, "softmax")]
    )
    model.compile(keras.optimizers.SGD(0.2), "categorical_crossentropy")
    watch = gdviz.watch(X, np.eye(3)[Y])
    model.fit(X, np.eye(3)[Y], epochs=5, verbose=0, callbacks=[watch.callback()])
    result = watch.check()
    assert (result.outcome, result.assumed["hidden"], result.assumed["activation"]) == ("right", (4,), "relu")


def torch_network(between, last=lambda z: z):
    import torch

    class Network(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.first = torch.nn.Linear(2, 4)
            self.second = torch.nn.Linear(4, 3)

        def forward(self, x):
            return last(self.second(between(self.first(x))))

    torch.manual_seed(0)
    return Network()


@pytest.mark.parametrize(
    ("last", "cause"),
    [(lambda z: z, None), (lambda z: z.log_softmax(1), None), (lambda z: z.softmax(1), "extra-activation")],
)
def test_pytorch_with_adam_is_checked_although_its_first_step_is_not_seen(last, cause):
    import torch

    model = torch_network(torch.relu, last)
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    watch = gdviz.watch(X, Y, optimizer="adam", learning_rate=0.01)
    for _step in range(100):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(torch.tensor(X).float()), torch.tensor(Y)).backward()
        optimizer.step()
        watch(model)
    assert (watch.check().cause, watch.check().assumed["activation"]) == (cause, "relu"), (
        watch.check().message
    )


def test_a_model_that_gdviz_lacks_is_undecided_and_left_as_it_was():
    import torch
    from torch import nn

    for model, reason in (
        (nn.Sequential(nn.Linear(2, 4), nn.Dropout(), nn.Linear(4, 3)), "Dropout"),
        (torch_network(lambda z: nn.functional.dropout(z.relu())), "computes something"),
        (torch_network(nn.functional.elu), "same activation"),
        (nn.Linear(2, 5), "one output for each class"),
        (nn.Linear(7, 3), "not dense layers on this data"),
    ):
        watch = gdviz.watch(X, Y)
        draws = torch.get_rng_state()
        before = nn.utils.parameters_to_vector(model.parameters())
        watch(model, cost=1.5)
        result = watch.check()
        assert result.outcome == "undecided"
        assert reason in result.message and "optimizer=optimizer" in result.message
        assert watch.history.cost.tolist() == [1.5]
        assert torch.equal(draws, torch.get_rng_state())
        assert torch.equal(before, nn.utils.parameters_to_vector(model.parameters()))


@pytest.mark.filterwarnings("ignore:gdviz stopped watching")
def test_a_model_other_than_the_one_that_was_given_is_refused():
    watch = gdviz.watch(X, Y, hidden=[5])
    watch(torch_network(lambda z: z.relu()))
    with pytest.raises(gdviz.InputError, match="Hidden layer sizes: 4"):
        watch.check()


@pytest.mark.parametrize(("activation", "outcome"), [("relu", "right"), ("elu", "undecided")])
def test_a_keras_model_in_a_tape_loop_has_its_costs_noted_after_its_weights_fill_the_room(
    activation, outcome, monkeypatch
):
    monkeypatch.setattr(recorder, "_MOST_OF_A_NETWORK", 27 * 6)
    tf = tensorflow()
    keras = tf.keras
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(4, activation), keras.layers.Dense(3)])
    watch = gdviz.watch(X, Y, learning_rate=0.2)
    for _step in range(8):
        with tf.GradientTape() as tape:
            cost = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(Y, model(X)))
        watch(model, cost=cost)
        for weight, gradient in zip(model.weights, tape.gradient(cost, model.weights), strict=True):
            weight.assign_sub(0.2 * gradient)
    check = watch.check()
    assert (check.outcome, "watch.callback()" in check.message) == (outcome, outcome == "undecided")
    assert (len(watch.history.cost), watch.history.parameters) == (8, None)
