"""What `watch` adds to each step of a learner's loop: python -m benchmarks.watching"""

from collections.abc import Callable

import numpy as np

import gdviz
from benchmarks.measure import report, seconds

_STEPS = 20_000


def main() -> None:
    x, y = gdviz.generate("line", size=40)
    x = np.reshape(x, (-1, 1))

    def loop(watch: Callable[..., object]) -> None:
        weights = np.zeros(1)
        bias = 0.0
        for _step in range(_STEPS):
            errors = x @ weights + bias - y
            weights -= 0.02 * errors @ x / len(y)
            bias -= 0.02 * errors.mean()
            watch(weights, bias)

    bare = seconds(lambda: loop(lambda *_values: None))
    watched = seconds(lambda: loop(gdviz.watch(x, y, learning_rate=0.01)))
    added = 1e6 * (watched - bare) / _STEPS
    result = f"{added:.1f} µs a step, {watched / bare:.2f} times the bare loop"
    report("Watching a NumPy loop on 40 points", result, "20 µs", added < 20)


if __name__ == "__main__":
    main()
