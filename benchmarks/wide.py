"""Networks on tables of MNIST's size, beside Keras, PyTorch and scikit-learn: `python -m benchmarks.wide`."""

import resource
import time
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np

import gdviz
from benchmarks.measure import once, report, seconds
from gdviz.core.arrays import Floats, Ints
from gdviz.core.samples import KINDS

ROWS = 60_000
EPOCHS = 5
BATCH = 100
RATE = 0.1


def pictures(count: int, digits: slice) -> tuple[Floats, Ints]:
    """Enlarge, shift and roughen some of the 8 × 8 digits, to 28 × 28 with empty borders."""
    random = np.random.default_rng()
    *pixels, labels = KINDS["digits"].draw(random, 1_797, 0).values()
    large = np.kron(np.transpose(pixels)[digits].reshape(-1, 8, 8) * 15, np.ones((3, 2)))
    chosen = random.integers(len(large), size=count)
    x = np.zeros((count, 28, 28))
    for picture, digit in zip(x, chosen, strict=True):
        top, left = random.integers((1, 4), (4, 9))
        picture[top : top + 24, left : left + 16] = large[digit] * random.normal(1, 0.4, (24, 16))
    return x.clip(0, 255, out=x).round(out=x).reshape(count, -1), np.asarray(labels[digits][chosen], int)


def with_gdviz(x: Floats, y: Ints, units: int) -> object:
    options = {"learning_rate": RATE, "batch_size": BATCH, "epochs": EPOCHS}
    return gdviz.fit(x, y, model="softmax", hidden=[units], activation="relu", **options).history.cost


def with_keras(x: Floats, y: Ints, units: int) -> object:
    import keras

    model = keras.Sequential([keras.layers.Dense(units, "relu"), keras.layers.Dense(10, "softmax")])
    model.compile(keras.optimizers.SGD(RATE), "sparse_categorical_crossentropy")
    return model.fit(x, y, batch_size=BATCH, epochs=EPOCHS, verbose=0).history


def with_torch(x: Floats, y: Ints, units: int) -> object:
    import torch

    inputs, labels = torch.tensor(x, dtype=torch.float32), torch.tensor(y)
    model = torch.nn.Sequential(torch.nn.Linear(784, units), torch.nn.ReLU(), torch.nn.Linear(units, 10))
    optimizer = torch.optim.SGD(model.parameters(), RATE)
    costs = []
    for _epoch in range(EPOCHS):
        for rows in torch.randperm(len(y)).split(BATCH):
            optimizer.zero_grad()
            cost = torch.nn.functional.cross_entropy(model(inputs[rows]), labels[rows])
            cost.backward()
            optimizer.step()
            costs.append(cost.item())
    return costs


def under_defaults(x: Floats, y: Ints, hidden: list[int]) -> Callable[[Floats], Ints]:
    begun = time.perf_counter()
    run = gdviz.fit(x, y, model="softmax", hidden=hidden)
    verdict = run.verdict
    taken = time.perf_counter() - begun
    report(f"Defaults, hidden={hidden}", f"{taken:.0f} s. {verdict}", "under 60 s", taken < 60)
    layers = run.layers

    def predict(values: Floats) -> Ints:  # from the layers alone, so that the run's memory is freed
        for weights, bias in layers[:-1]:
            values = np.tanh(values @ weights + bias)
        return np.asarray((values @ layers[-1][0] + layers[-1][1]).argmax(1))

    return predict


def main() -> None:
    x, y = pictures(ROWS, slice(1_400))
    new_x, new_y = pictures(5_000, slice(1_400, None))
    shapes: list[list[int]] = [[], [100]]
    accuracies = [np.mean(under_defaults(x, y, hidden)(new_x) == new_y) for hidden in shapes]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    report("Peak memory, with the caller's table", f"{peak:.2f} GB", "under 2.5 GB", peak < 2.5)

    x /= 255
    for units in (50, 100):
        ours = seconds(partial(with_gdviz, x, y, units), 2)
        for name, peer, least in (("Keras", with_keras, 3), ("PyTorch", with_torch, 1)):
            ratio = seconds(partial(peer, x, y, units), 2) / ours
            result = f"{ours:.1f} s, {ratio:.2f} times as fast as {name}"
            report(f"784-{units}-10, {EPOCHS} epochs", result, f"{least} times", ratio >= least)

    from sklearn.neural_network import MLPClassifier

    warnings.simplefilter("ignore")  # that it has not converged
    for hidden, accuracy in zip(shapes, accuracies, strict=True):
        model = MLPClassifier(hidden, max_iter=30)
        taken = once(partial(model.fit, x, y))
        theirs = model.score(new_x / 255, new_y)
        result = f"{accuracy:.1%}; MLPClassifier has {theirs:.1%} after {taken:.0f} s"
        report(f"New digits, hidden={hidden}", result, "within 2 points", accuracy > theirs - 0.02)


if __name__ == "__main__":
    main()
