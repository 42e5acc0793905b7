"""Validation curves, beside scikit-learn's. Run it as `python -m benchmarks.choosing`."""

import warnings
from functools import partial

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import validation_curve
from sklearn.neural_network import MLPRegressor

import gdviz
from benchmarks.measure import once, report

UNITS = [1, 2, 4, 8, 16, 32]


def main() -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)
    random = np.random.default_rng()
    x = random.uniform(-1, 1, (100, 1))
    y = np.sin(3 * x[:, 0]) + random.normal(0, 0.3, len(x))
    taken = once(partial(gdviz.validation_curve, x, y, "degree", range(1, 13)))
    report("12 degrees on 100 rows, 5 folds", f"{taken:.2f} s", "under 1 s", taken < 1)

    gdviz.fit(x, y)  # loads TensorFlow
    for what, epochs in (("compiling included", 200), ("compiled", 200), ("compiled", 2_000)):
        options = {"optimizer": "adam", "learning_rate": 0.01, "epochs": epochs}
        ours = once(partial(gdviz.validation_curve, x, y, "hidden", UNITS, **options))
        peer = MLPRegressor(
            activation="tanh", learning_rate_init=0.01, max_iter=epochs, n_iter_no_change=epochs
        )
        theirs = once(
            partial(validation_curve, peer, x, y, param_name="hidden_layer_sizes", param_range=UNITS)
        )
        result = f"{ours:.2f} s, {theirs / ours:.1f} times as fast as MLPRegressor"
        report(f"6 sizes of network, 5 folds, {epochs:,} epochs, {what}", result, "level", ours <= theirs)


if __name__ == "__main__":
    main()
