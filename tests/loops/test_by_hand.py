"""Loops in the styles of well-known courses, right and with planted faults, judged by their own costs."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest

import gdviz

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(30, 3))
LINE = X @ [1.0, -2, 0.5] + 1 + RANDOM.normal(0, 0.2, 30)
TWO = 1.0 * (LINE > 1)
THREE = np.eye(3)[X.argmax(1)]


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def softmax(z):
    return np.exp(z) / np.exp(z).sum(1, keepdims=True)


def drawn(*shapes):
    random = np.random.default_rng(1)
    return [0.7 * random.normal(size=shape) for shape in shapes]


def ng_logistic(fault):
    """A column for each example, and a penalty of λ/2m."""
    x, y = X.T, TWO[None]

    def cost(w, b):
        a = sigmoid(w.T @ x + b)
        return -np.mean(y * np.log(a) + (1 - y) * np.log(1 - a)) + 0.7 / 60 * np.sum(w**2)

    def gradient(w, b):
        dz = sigmoid(w.T @ x + b) - y
        return x @ dz.T / 30 + (0 if fault else 0.7 / 30 * w), dz.mean()

    return x, y, cost, gradient, [np.zeros((3, 1)), 0.0]


def raschka_adaline(fault):
    def gradient(w, b):
        error = X @ w + b - LINE
        return error @ X, error.mean() if fault else error.sum()

    return X, LINE, lambda w, b: np.sum((X @ w + b - LINE) ** 2) / 2, gradient, [np.zeros(3), 0.0]


def nielsen_quadratic(fault):
    def cost(w1, b1, w2, b2):
        return np.sum((sigmoid(sigmoid(X @ w1 + b1) @ w2 + b2) - THREE) ** 2) / 60

    def gradient(w1, b1, w2, b2):
        h = sigmoid(X @ w1 + b1)
        a = sigmoid(h @ w2 + b2)
        d2 = (a - THREE) * a * (1 - a) / 30
        d1 = d2 @ w2.T * h * (1 - h)
        return X.T @ d1, d1.sum() + 0 * b1 if fault else d1.sum(0), h.T @ d2, d2.sum(0)

    return X, THREE, cost, gradient, drawn((3, 5), 5, (5, 3), 3)


def cs231n_two_layers(fault):
    def cost(w1, b1, w2, b2):
        p = softmax(np.maximum(X @ w1 + b1, 0) @ w2 + b2)
        return -np.log((p * THREE).sum(1)).mean() + 0.005 * (np.sum(w1**2) + np.sum(w2**2))

    def gradient(w1, b1, w2, b2):
        h = np.maximum(X @ w1 + b1, 0)
        d2 = (softmax(h @ w2 + b2) - THREE) / 30
        d1 = d2 @ w2.T * (1 if fault else h > 0)
        return X.T @ d1 + 0.01 * w1, d1.sum(0), h.T @ d2 + 0.01 * w2, d2.sum(0)

    return X, X.argmax(1), cost, gradient, drawn((3, 5), 5, (5, 3), 3)


def cs231n_svm(fault):
    def margins(w):
        return np.maximum(X @ w - (X @ w * THREE).sum(1, keepdims=True) + 1, 0) * (1 - THREE)

    def gradient(w):
        over = 1.0 * (margins(w) > 0)
        return [X.T @ (over - THREE * (1 if fault else over.sum(1, keepdims=True))) / 30]

    return X, X.argmax(1), lambda w: margins(w).sum() / 30, gradient, drawn((3, 3))


def curve(fault):
    """No dense layers compute this."""
    y = 2 * np.exp(0.3 * X[:, 0])

    def gradient(a, k):
        e = np.exp(k * X[:, 0])
        return 2 * np.mean((a * e - y) * e), 2 * np.mean((a * e - y) * a * e * (1 if fault else X[:, 0]))

    return X[:, 0], y, lambda a, k: np.mean((a * np.exp(k * X[:, 0]) - y) ** 2), gradient, [1.0, 0.1]


# Each with its rate, and the positions of the parameters that its fault spoils
COURSES = {
    ng_logistic: (0.1, (0,)),
    raschka_adaline: (0.003, (1,)),
    nielsen_quadratic: (0.5, (1,)),
    cs231n_two_layers: (0.05, (0, 1)),
    cs231n_svm: (0.01, (0,)),
    curve: (0.005, (1,)),
}


def watched(course, fault=False, update=None, function=False, after=False, **options):
    x, y, cost, gradient, parameters = course(fault)
    rate = COURSES[course][0]
    watch = gdviz.watch(x, y, learning_rate=rate, **options, **({"cost": cost} if function else {}))
    states = [{"v": 0, "s": 0} for _each in parameters]
    for t in range(1, 41):
        before = parameters
        slopes = zip(gradient(*before), before, states, strict=True)
        parameters = [p - rate * (update(g, p, t, state) if update else g) for g, p, state in slopes]
        watch(*(parameters if after else before), cost=cost(*before))
    return watch.check()


@pytest.mark.parametrize("function", [False, True])
@pytest.mark.parametrize("course", COURSES)
def test_a_right_loop_is_right(course, function):
    result = watched(course, function=function, after=function)
    assert result.outcome == "right", result.message


@pytest.mark.parametrize("course", COURSES)
def test_the_cost_as_a_function_settles_a_fault(course):
    result = watched(course, fault=True, function=True)
    assert result.outcome == "wrong", result.message


@pytest.mark.parametrize(("course", "names"), [(nielsen_quadratic, "b1"), (cs231n_two_layers, "W1, b1")])
def test_only_the_wrong_parameters_are_named(course, names):
    assert watched(course, fault=True).parameter == names


def momentum(g, _p, _t, state):
    state["v"] = 0.8 * state["v"] + 0.2 * g
    return state["v"]


def adam(g, _p, t, state):
    state["s"] = 0.999 * state["s"] + 0.001 * g * g
    state["v"] = 0.9 * state["v"] + 0.1 * g
    return state["v"] / (1 - 0.9**t) / (np.sqrt(state["s"] / (1 - 0.999**t)) + 1e-8)


@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize(
    ("update", "said"),
    [
        (momentum, "momentum of 0.8"),
        (adam, "Adam"),
        (lambda g, p, _t, _state: g + 0.01 * p, "L2"),
        (lambda g, _p, t, _state: g / (1 + 0.1 * t), "rate that changes"),
        (lambda g, _p, _t, _state: np.clip(g, -0.03, 0.03), "clipping"),
    ],
)
def test_an_update_that_was_not_declared_is_no_mistake(update, said, after):
    result = watched(nielsen_quadratic, update=update, function=after, after=after)
    assert result.outcome == "right" and said in result.message, result.message


def test_adam_without_its_correction_is_named():
    result = watched(nielsen_quadratic, update=lambda g, p, _t, state: adam(g, p, 1e9, state))
    assert (result.outcome, result.cause) == ("wrong", "no-bias-correction")


@pytest.mark.parametrize("fault", [False, True])
@pytest.mark.parametrize("course", COURSES)
def test_check_gradient_names_the_wrong_positions(course, fault):
    _x, _y, cost, gradient, parameters = course(fault)
    result = gdviz.check_gradient(cost, gradient, *(each + 0.1 for each in parameters))
    assert (result.outcome, result.wrong) == (("wrong", COURSES[course][1]) if fault else ("right", ()))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_check_gradient_allows_corners_rounding_and_functions_that_change_their_arguments(dtype):
    def cost(w):
        w *= 2
        return np.sum(np.maximum(w.astype(dtype), 0) * dtype(3))

    w = np.array([0, 1, -1], dtype)
    assert gdviz.check_gradient(cost, lambda w: 6.0 * (w > 0), w).outcome == "right"
    assert gdviz.check_gradient(cost, lambda w: 6.0 * (w < 2), w).wrong == (0,)
    assert w.tolist() == [0, 1, -1]


def line_loop(watch, w, rate, every=1, steps=60):
    for step in range(steps):
        w = w - rate * np.mean((w * X[:, 0] - LINE) * X[:, 0])
        if step % every == 0:
            watch(w)
    return w


def test_a_loop_on_half_the_square_without_a_bias_does_not_diverge_near_its_own_limit():
    rate = 1.6 / np.mean(X[:, 0] ** 2)
    watch = gdviz.watch(X[:, 0], LINE, learning_rate=rate)
    line_loop(watch, 5.0, rate)
    assert watch.check().outcome == "right" and "rate-too-high" not in watch.check().troubles
    own, right = watch._watched.runs()
    np.testing.assert_allclose(own.end, right.end)


def test_a_loop_that_is_watched_every_tenth_step_is_right():
    watch = gdviz.watch(X[:, 0], LINE, learning_rate=0.01)
    line_loop(watch, 5.0, 0.01, every=10, steps=200)
    assert watch.check().outcome == "right" and "batch_size" not in watch.check().assumed


def test_a_cell_that_is_run_again_starts_a_new_run(monkeypatch):
    shell = SimpleNamespace(execution_count=1)
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: shell))
    watch = gdviz.watch(X[:, 0], LINE, learning_rate=0.1)
    left_over = line_loop(watch, 0.0, 5.0)
    shell.execution_count += 1
    line_loop(watch, left_over, 0.1)
    assert watch.check().troubles == ("leftover-start",)
    shell.execution_count += 1
    line_loop(watch, 0.0, 0.1)
    line_loop(watch, 0.0, 0.1)  # and so does a loop that comes back to its start
    assert (len(watch.history.steps), watch.check().outcome) == (60, "right")


def test_check_gradient_finds_a_term_that_vanishes_at_the_given_point():
    _x, _y, cost, gradient, zeros = ng_logistic(fault=True)
    assert gdviz.check_gradient(cost, gradient, *zeros).wrong == (0,)
    gradient = ng_logistic(fault=False)[3]
    assert gdviz.check_gradient(cost, gradient, *zeros).outcome == "right"
    worked_out = gradient(*zeros)
    assert gdviz.check_gradient(cost, lambda _w, _b: worked_out, *zeros).outcome == "right"


def test_check_gradient_does_not_nudge_a_cost_to_where_it_is_clipped():
    x = 500 * X + 1000

    def cost(w):
        a = np.clip(sigmoid(x @ w), 1e-7, 1 - 1e-7)
        return -np.mean(TWO * np.log(a) + (1 - TWO) * np.log(1 - a))

    assert (
        gdviz.check_gradient(cost, lambda w: (sigmoid(x @ w) - TWO) @ x / 30, np.zeros(3)).outcome == "right"
    )


@pytest.mark.parametrize(("cost", "is_right"), [(np.square, True), (np.abs, False)])
@pytest.mark.parametrize("is_watched", [True, False])
def test_a_cost_may_be_computed_after_the_update_on_the_same_batch(cost, is_right, is_watched):
    watch = gdviz.watch(X, LINE, learning_rate=0.03)
    w, b, log = np.zeros(3), 0.0, ""
    for step in range(30):
        rows = np.random.default_rng(step).choice(30, 10) if is_watched else np.arange(10) + step % 3 * 10
        x, y = X[rows], LINE[rows]
        error = x @ w + b - y
        w, b = w - 0.006 * error @ x, b - 0.06 * error.mean()
        watch(w, b, cost=cost(x @ w + b - y).mean(), batch=(x, y))
        log += f"step {step} W {w} b {b:.6f} cost {cost(x @ w + b - y).mean():.6f}\n"
    options = {"learning_rate": 0.03, "batch_size": 10, "shuffle": False}
    result = watch.check() if is_watched else gdviz.check(X, LINE, log, **options)
    assert (result.outcome, "not the cost" not in str(result)) == ("right", is_right)


@pytest.mark.parametrize("seed", range(4))
def test_a_cost_that_is_passed_a_step_late_is_not_taken_for_one_with_a_penalty(seed):
    random = np.random.default_rng(seed)
    w1, w2 = 0.01 * random.normal(size=(3, 4)), 0.01 * random.normal(size=(4, 1))
    y = TWO[:, None]
    watch = gdviz.watch(X, y, learning_rate=1.2)
    for _step in range(1000):
        h = np.tanh(X @ w1)
        a = sigmoid(h @ w2)
        w1, w2 = w1 - 0.04 * X.T @ ((a - y) @ w2.T * (1 - h**2)), w2 - 0.04 * h.T @ (a - y)
        watch(w1, w2, cost=-np.mean(np.log(np.where(y, a, 1 - a))))
    assert watch.check().outcome == "right"


@pytest.mark.parametrize("axis", [0, None, 1])
def test_a_softmax_that_sums_across_the_examples_is_named(axis):
    w, b = drawn((3, 3), 3)
    watch = gdviz.watch(X, THREE, learning_rate=0.1)
    for _step in range(30):
        p = np.exp(X @ w + b) / np.exp(X @ w + b).sum(axis, keepdims=True)
        w, b = w - 0.1 * X.T @ (p - THREE) / 30, b - 0.1 * (p - THREE).mean(0)
        watch(w, b, cost=-np.log(p[THREE > 0]).mean())
    result = watch.check()
    assert (result.outcome, "Your softmax" in result.message) == (
        ("right", False) if axis else ("wrong", True)
    )


def test_a_check_before_any_step_says_so_whatever_the_data():
    with pytest.raises(gdviz.InputError, match="Nothing has been watched"):
        gdviz.watch(np.zeros((6, 4, 4, 1)), np.arange(6)).check()


def test_a_cost_function_given_inside_the_loop_is_told_where_it_belongs():
    watch = gdviz.watch([1.0, 2.0, 3.0], [2.0, 4.0, 6.0])
    with pytest.warns(UserWarning, match=r"gdviz\.watch\(x, y, cost=my_cost\)"):
        watch(0.0, 0.0, cost=lambda w, b: w + b)


@pytest.mark.parametrize("kicked", [7, 40])
def test_a_single_step_that_the_own_cost_passes_over_is_found_by_the_replay(kicked):
    watch = gdviz.watch(X[:, 0], LINE, learning_rate=0.01, bias=False)
    w = 5.0
    for step in range(1, 100):
        watch(w, cost=np.mean((w * X[:, 0] - LINE) ** 2))
        w -= 0.02 * np.mean((w * X[:, 0] - LINE) * X[:, 0]) - 0.3 * (step == kicked)
    assert (watch.check().outcome, watch.check().first_wrong_step) == ("wrong", kicked)


def test_an_undecided_loop_is_given_one_thing_to_try():
    watch = gdviz.watch(X, THREE, learning_rate=0.1)
    for weights in drawn(*[(3, 3)] * 6):
        watch(0.01 * weights)
    check = watch.check()
    assert check.outcome == "undecided" and check.message.endswith("gdviz.watch(x, y, cost=my_cost).")
