"""Descent beside JAX and NumPy, in turns: `python -m benchmarks.beside_jax [WORD ...]`.

JAX is installed in `build/jax`. Words choose the cases whose titles hold them. Data is drawn anew each time.
"""

import json
import subprocess
import sys
import tempfile
import venv
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

import gdviz
from benchmarks.measure import once, report
from gdviz.core.arrays import Floats

_ENVIRONMENT = Path(__file__).parents[1] / "build" / "jax"
_ROUNDS = 7
_RANDOM = np.random.default_rng()


@dataclass(frozen=True)
class Case:
    title: str
    x: Floats
    y: Floats
    options: dict[str, Any]
    times_jax: float  # the target
    times_numpy: float = 0.0

    def fit(self) -> gdviz.Run:
        if "function" in self.options:
            return gdviz.minimize(**self.options)
        return gdviz.fit(self.x, self.y, **self.options)

    def costs(self) -> Floats:
        return self.fit().history.cost


def table(rows: int, cost: str, steps: int, times_numpy: float = 0.0) -> Case:
    x = _RANDOM.normal(size=(rows, 10))
    sums = x @ _RANDOM.normal(size=(10, 3)) + _RANDOM.gumbel(size=(rows, 3))
    model = {"log-loss": "logistic", "cross-entropy": "softmax"}.get(cost, "linear")
    y = {"logistic": 1.0 * (sums[:, 0] > sums[:, 1]), "softmax": sums.argmax(1), "linear": sums[:, 0]}[model]
    name = {"logistic": "Logistic", "softmax": "Softmax of 3 classes"}.get(model, f"`{cost}`")
    options = {"model": model, "cost": cost, "learning_rate": 0.1, "steps": steps}
    return Case(f"{name}, {steps} steps on {rows:,} × 10", x, y, options, 2, times_numpy)


def network(
    rows: int, features: int, hidden: list[int], steps: int, times_jax: float = 1, times_numpy: float = 0.0
) -> Case:
    x = _RANDOM.normal(size=(rows, features))
    options = {"model": "logistic", "hidden": hidden, "learning_rate": 0.1, "steps": steps}
    title = f"A {'-'.join(map(str, [features, *hidden, 1]))} network, {steps:,} steps on {rows:,} rows"
    return Case(title, x, 1.0 * (x[:, 0] * x[:, 1] > 0), options, times_jax, times_numpy)


def cases() -> Iterator[Case]:
    five = np.arange(1.0, 6.0)[:, None]
    million = {"steps": 1_000_000}
    yield Case("1,000,000 steps on five points", five, five[:, 0], million | {"learning_rate": 0.01}, 1)
    yield table(10_000, "log-loss", 500, times_numpy=4)
    yield table(100_000, "log-loss", 200)
    for cost in ("cross-entropy", "huber", "mae"):
        yield table(10_000, cost, 500)
        yield table(100_000, cost, 200)
    yield network(200, 2, [8, 8], 2_000, times_jax=2, times_numpy=3)
    yield network(4, 2, [4], 20_000)
    yield network(2_000, 10, [32, 32], 200, times_jax=1.5)
    yield network(700, 5, [14, 6], 500)
    function = {"function": "rosenbrock", "start": [0, 2], "learning_rate": 0.001}
    yield Case("Rosenbrock's function, 1,000,000 steps", five, five, million | function, 1)
    x = _RANDOM.uniform(0, 5, (200, 1))
    y = 3 * np.exp(-0.7 * x[:, 0]) + 1 + _RANDOM.normal(0, 0.1, 200)
    curve = {"hypothesis": "a*exp(-k*x) + c", "learning_rate": 0.05, "steps": 50_000}
    yield Case("A typed hypothesis, 50,000 steps on 200 rows", x, y, curve, 1)


def numpy_loop(case: Case, sizes: list[int], start: Floats) -> Floats:
    """Back-propagation as a course writes it, for tanh layers before a sigmoid. It records each step."""
    flat = start.copy()
    blocks = np.split(flat, np.cumsum([n for a, b in pairwise(sizes) for n in (a * b, b)])[:-1])
    layers = [
        (weights.reshape(-1, len(bias)), bias)
        for weights, bias in zip(blocks[::2], blocks[1::2], strict=True)
    ]
    y = case.y[:, None]
    rate = case.options["learning_rate"] / len(y)
    history = np.empty((case.options["steps"] + 1, len(flat) + 1))
    for line in history:
        values = [case.x]
        for weights, bias in layers[:-1]:
            values.append(np.tanh(values[-1] @ weights + bias))
        h = 1 / (1 + np.exp(-(values[-1] @ layers[-1][0] + layers[-1][1])))
        line[:-1] = flat
        line[-1] = -np.mean(y * np.log(h) + (1 - y) * np.log(1 - h))
        slopes = h - y
        for layer in reversed(range(len(layers))):
            weights, bias = layers[layer]
            earlier = slopes @ weights.T * (1 - values[layer] ** 2) if layer else slopes
            weights -= rate * (values[layer].T @ slopes)
            bias -= rate * slopes.sum(0)
            slopes = earlier
    return history[:, -1]


def measure(case: Case, in_jax: Callable[[dict[str, Any]], list[float]], folder: Path) -> None:
    run = case.fit()
    start = run.history.parameters[0]
    sizes = [case.x.shape[1], *(len(bias) for _weights, bias in run.layers)]
    y = np.eye(sizes[-1])[case.y.astype(int)] if sizes[1:] and sizes[-1] > 1 else case.y
    np.savez(folder / "arrays.npz", start=start, x=case.x, y=y)
    options = case.options
    usual = "log-loss" if options.get("model") == "logistic" else "mse"
    loss = options.get("function") or options.get("hypothesis") or options.get("cost", usual)
    job = {"sizes": sizes, "loss": loss, "steps": options["steps"], "rate": options["learning_rate"]}
    job["arrays"] = str(folder / "arrays.npz")
    np.testing.assert_allclose(in_jax(job)[1], run.cost, rtol=1e-6, atol=1e-20)
    ours, jax = np.min([(once(case.costs), in_jax(job)[0]) for _round in range(_ROUNDS)], 0)
    result = f"{1e3 * ours:,.1f} ms; {jax / ours:.2f} times as fast as JAX"
    target = "level with JAX" if case.times_jax == 1 else f"{case.times_jax:g} times JAX"
    is_met = jax / ours >= case.times_jax
    if case.times_numpy:
        np.testing.assert_allclose(numpy_loop(case, sizes, start)[-1], run.cost, rtol=1e-6)
        numpy = min(once(lambda: numpy_loop(case, sizes, start)) for _round in range(_ROUNDS))
        result += f", {numpy / ours:.1f} times as NumPy"
        target += f", {case.times_numpy} times NumPy"
        is_met = is_met and numpy / ours >= case.times_numpy
    report(case.title, result, target, is_met)


def main() -> None:
    python = _ENVIRONMENT / "bin" / "python"
    if not python.exists():
        venv.create(_ENVIRONMENT, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "jax"], check=True)
    command = [python, "-P", Path(__file__).with_name("jax_loops.py")]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as peer,
        tempfile.TemporaryDirectory() as folder,
    ):

        def in_jax(job: dict[str, Any]) -> list[float]:
            print(json.dumps(job), file=peer.stdin, flush=True)
            return json.loads(peer.stdout.readline())

        for case in cases():
            if any(word in case.title for word in sys.argv[1:] or [""]):
                measure(case, in_jax, Path(folder))


if __name__ == "__main__":
    main()
