"""The peer: plain descent in JAX's `lax.scan`, in float64, recording what gdviz records.

It runs in an environment of its own. Each line on its input names a saved job; it answers with the seconds.
"""

import json
import sys
import time
from collections.abc import Callable
from functools import cache, partial
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

jax.config.update("jax_enable_x64", True)

LOSSES = {
    "mse": lambda z, y: (z - y) ** 2,
    "mae": lambda z, y: jnp.abs(z - y),
    "huber": lambda z, y: jnp.where(jnp.abs(z - y) <= 1, (z - y) ** 2 / 2, jnp.abs(z - y) - 0.5),
    "log-loss": lambda z, y: jax.nn.softplus(z) - y * z,
    "cross-entropy": lambda z, y: jax.nn.logsumexp(z, axis=1) - (y * z).sum(1),
}


def layered_cost(sizes: tuple[int, ...], loss: str, flat: Any, x: Any, y: Any) -> Any:
    used = 0
    for layer, (inputs, units) in enumerate(pairwise(sizes)):
        weights = flat[used : used + inputs * units]
        bias = flat[used + inputs * units : used + (inputs + 1) * units]
        used += (inputs + 1) * units
        x = jnp.tanh(x) if layer else x
        x = x @ weights.reshape(inputs, units) + bias if units > 1 else x @ weights + bias[0]
    return LOSSES[loss](x, y).mean()


TYPED = {
    "rosenbrock": lambda p, _x, _y: 100 * (p[1] - p[0] ** 2) ** 2 + (p[0] - 1) ** 2,
    "a*exp(-k*x) + c": lambda p, x, y: ((p[0] * jnp.exp(-p[2] * x[:, 0]) + p[1] - y) ** 2).mean(),
}


@cache
def descent(sizes: tuple[int, ...], loss: str, steps: int) -> Callable[..., Any]:
    slope = jax.value_and_grad(TYPED.get(loss) or partial(layered_cost, sizes, loss))

    def run(start: Any, x: Any, y: Any, rate: float) -> Any:
        def step(parameters: Any, _nothing: None) -> tuple:
            cost, gradient = slope(parameters, x, y)
            return parameters - rate * gradient, (parameters, gradient, cost)

        return jax.lax.scan(step, start, length=steps + 1)[1]

    return jax.jit(run)


for line in sys.stdin:
    job = json.loads(line)
    arrays = dict(np.load(job["arrays"]))
    begun = time.perf_counter()
    run = descent(tuple(job["sizes"]), job["loss"], job["steps"])
    _parameters, _gradients, costs = map(
        np.asarray, run(arrays["start"], arrays["x"], arrays["y"], job["rate"])
    )
    print(json.dumps([time.perf_counter() - begun, costs[-1]]), flush=True)
