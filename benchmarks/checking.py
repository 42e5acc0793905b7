"""`check` and `watch.check()` in CPU time, against fitting the same steps: python -m benchmarks.checking"""

import time
from collections.abc import Callable
from functools import partial

import numpy as np

import gdviz
from benchmarks.measure import report

_RATE = 0.01
_RANDOM = np.random.default_rng(0)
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


def _cpu_seconds(work: Callable[[], object]) -> tuple[float, object]:
    begun = time.process_time()
    result = work()
    return time.process_time() - begun, result


def _compare(what: str, check: Callable[[], object], fit: Callable[[], object]) -> None:
    """A learner waits for the first check, which may compile. The second shows the search alone."""
    first, cause = _cpu_seconds(check)
    again, _cause = _cpu_seconds(check)
    fit()
    fitting = min(_cpu_seconds(fit)[0] for _repeat in range(3))
    result = f"{first:.2f} s at first, then {again:.2f} s: {again / fitting:,.0f} times fitting its steps"
    report(f"{what} ({cause or 'right'})", result)


def main() -> None:
    gdviz.fit([1, 2], [1, 2], learning_rate=_RATE, steps=1)  # loads TensorFlow
    for steps, every in ((100, 1), (2_000, 100), (100_000, 1)):
        fit = partial(gdviz.fit, _X, _Y, learning_rate=_RATE, steps=steps)
        for gains in ([1.0, 1.0, 1.0], [1.0, 1.0, 0.0], [1.0, 3.0, 0.5]):
            what = f"A log of {steps // every:,} lines over {steps:,} steps"
            _compare(what, partial(_cause, _log(steps, every, gains)), fit)
    options = {"learning_rate": _RATE, "steps": _NETWORK_STEPS, "hidden": [_HIDDEN], "activation": "tanh"}
    for has_derivative in (True, False):
        check = partial(_watched_network, has_derivative=has_derivative)
        _compare(
            f"Watching a network for {_NETWORK_STEPS} steps", check, partial(gdviz.fit, _X, _Y, **options)
        )


if __name__ == "__main__":
    main()
