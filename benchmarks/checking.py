"""How long a check of a learner's loop takes, in CPU time: python -m benchmarks.checking"""

import time
from collections.abc import Callable
from functools import partial

import numpy as np

import gdviz
from benchmarks.measure import report

_RATE = 0.01
_RANDOM = np.random.default_rng()
_X = _RANDOM.normal(1, 1, (40, 2))
_Y = _X @ [2.0, -1.0] + _RANDOM.normal(3, 0.5, 40)
_HIDDEN = 8
_NETWORK_STEPS = 200


def _log(steps: int, every: int, gains: list[float]) -> str:
    """From a random start. The gradient is the true one times `gains`."""
    rows = np.column_stack([_X, np.ones(len(_Y))])
    theta = np.array([0.7, -0.3, 0.2])
    lines = []
    for step in range(steps):
        errors = rows @ theta - _Y
        if step % every == 0:
            lines.append(f"{step} {theta[0]:.6f} {theta[1]:.6f} {theta[2]:.6f} {np.mean(errors**2):.6f}")
        theta = theta - _RATE * 2 * (errors @ rows) / len(_Y) * gains
    return "\n".join(lines)


def _watched_network(*, has_derivative: bool) -> str | None:
    random = np.random.default_rng(1)
    watch = gdviz.watch(_X, _Y, learning_rate=_RATE)
    w1 = random.normal(0, 0.5, (2, _HIDDEN))
    b1 = np.zeros(_HIDDEN)
    w2 = random.normal(0, 0.5, (_HIDDEN, 1))
    b2 = np.zeros(1)
    for _step in range(_NETWORK_STEPS):
        hidden = np.tanh(_X @ w1 + b1)
        slopes = 2 * (hidden @ w2 + b2 - _Y[:, None]) / len(_Y)
        earlier = slopes @ w2.T * (1 - hidden**2 if has_derivative else 1)
        w1 -= _RATE * _X.T @ earlier
        b1 -= _RATE * earlier.sum(0)
        w2 -= _RATE * hidden.T @ slopes
        b2 -= _RATE * slopes.sum(0)
        watch(w1, b1, w2, b2)
    return watch.check().cause


def _cause(log: str) -> str | None:
    return gdviz.check(_X, _Y, log, learning_rate=_RATE).cause


def _homework(rate: float, *, is_copied: bool) -> str | None:
    """Check 25 lines on 8 rows. A copied log was made on another student's data."""
    x = np.arange(1.0, 9)
    own, others = 2 * x + _RANDOM.normal(3, 1, (2, 8))
    history = gdviz.fit(x, others if is_copied else own, learning_rate=rate, steps=24).history
    lines = enumerate(zip(history.parameters, history.cost, strict=True))
    log = "\n".join(f"{step} {w:.4f} {b:.4f} {cost:.4f}" for step, ((w, b), cost) in lines)
    return gdviz.check(x, own, log, learning_rate=_RATE).cause


def _gradient() -> str:
    """Check the slopes of 1,000 parameters."""
    point = _RANDOM.normal(size=(100, 10))
    return gdviz.check_gradient(lambda w: np.sum(np.tanh(w)), lambda w: 1 - np.tanh(w) ** 2, point).outcome


def _watched_keras_model() -> Callable[[], str | None]:
    """Train a network at a rate that is far too low, and return its check."""
    import keras

    model = keras.Sequential([keras.layers.Dense(_HIDDEN, "relu"), keras.layers.Dense(1)])
    model.compile(keras.optimizers.Adam(1e-6), "mse")
    watch = gdviz.watch(_X, _Y)
    model.fit(_X, _Y, epochs=20, verbose=0, callbacks=[watch.callback()])
    return lambda: watch.check().cause


def _measure(what: str, check: Callable[[], object], target: float = 1) -> None:
    """Only the first check is timed, with what it has to compile, since that is what a learner waits for."""
    begun = time.process_time()
    cause = check()
    seconds = time.process_time() - begun
    report(f"{what} ({cause or 'right'})", f"{seconds:.2f} s", f"{target:g} s", seconds <= target)


def main() -> None:
    _homework(_RATE, is_copied=False)  # loads TensorFlow
    for steps, every in ((100, 1), (2_000, 100), (100_000, 1)):
        for gains in ([1.0, 1.0, 1.0], [1.0, 1.0, 0.0], [1.0, 3.0, 0.5]):
            what = f"A log of {steps // every:,} lines over {steps:,} steps"
            _measure(what, partial(_cause, _log(steps, every, gains)))
    _measure("Homework at another rate", partial(_homework, 1.5 * _RATE, is_copied=False))
    _measure("Homework from another student", partial(_homework, _RATE, is_copied=True))
    for has_derivative in (True, False):
        check = partial(_watched_network, has_derivative=has_derivative)
        _measure(f"A watched network, {_NETWORK_STEPS} steps", check)
    _measure("check_gradient on 1,000 parameters", _gradient)
    _measure("A watched Keras model, with its trial trainings", _watched_keras_model(), 10)


if __name__ == "__main__":
    main()
