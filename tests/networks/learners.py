"""A learner's network in NumPy, with the usual mistakes on request. It owes nothing to gdviz."""

from itertools import pairwise

import numpy as np

ACTIVATIONS = {
    "tanh": (np.tanh, lambda a: 1 - a**2),
    "sigmoid": (lambda z: 1 / (1 + np.exp(-z)), lambda a: a * (1 - a)),
    "relu": (lambda z: np.maximum(z, 0), lambda a: a > 0),
}


def softmax(z):
    powers = np.exp(z - z.max(1, keepdims=True))
    return powers / powers.sum(1, keepdims=True)


def points(model, rows=24, seed=0):
    x = np.random.default_rng(seed).normal(size=(rows, 2))
    angle = np.arctan2(*x.T)
    return x, {
        "linear": np.sin(x.sum(1)),
        "logistic": 1 * (x.prod(1) > 0),
        "softmax": (angle // 2.1 % 3).astype(int),
    }[model]


def _output(model, z, y, bug):
    """The cost, and each row's slope by z."""
    if model == "linear":
        errors = z - (y.T if bug == "broadcast" else y)
        return np.mean(errors**2), 2 * errors.mean(1, keepdims=True)
    squash = softmax if model == "softmax" else ACTIVATIONS["sigmoid"][0]
    once = squash(z)
    p = squash(once) if bug == "twice" else once
    slope = p - y
    if model == "softmax":
        if bug == "twice":
            slope = once * (slope - (slope * once).sum(1, keepdims=True))
        return -np.log((p * y).sum(1)).mean(), slope
    return -np.log(np.where(y, p, 1 - p)).mean(), slope * once * (1 - once) if bug == "twice" else slope


@np.errstate(all="ignore")
def descend(x, y, model, hidden, activation, rate, steps, bug=None, seed=0, dtype=np.float32, adam=False):
    """[W1, b1, W2, …] after each update, beside the cost from before it."""
    random = np.random.default_rng(seed)
    x = x.astype(dtype)
    y = (np.eye(y.max() + 1)[y] if model == "softmax" else y[:, None]).astype(dtype)
    function, derivative = ACTIVATIONS[activation]
    parts = []
    for inputs, units in pairwise((x.shape[1], *hidden, y.shape[1])):
        parts += [random.normal(0, inputs**-0.5, (inputs, units)).astype(dtype), np.zeros(units, dtype)]
    totals, means, squares = ([0 * part for part in parts] for _ in range(3))
    for step in range(1, steps + 1):
        values = [x]
        for w, b in zip(parts[:-2:2], parts[1:-2:2], strict=True):
            values.append(function(values[-1] @ w + b))
        cost, slope = _output(model, values[-1] @ parts[-2] + parts[-1], y, bug)
        slope = slope * {"sum": 1, "sign": -1 / len(x), "rate": 3 / len(x), "still": 0}.get(bug, 1 / len(x))
        gradients = []
        for w, value in zip(parts[-2::-2], values[::-1], strict=True):
            gradients[:0] = [value.T @ slope, slope.sum(0)]
            slope = slope @ w.T * (1 if bug == "no derivative" else derivative(value))
        factors = {"frozen": {0: 0, 1: 0}, "doubled": {0: 2, 1: 2}, "no biases": {1: 0, 3: 0, 5: 0}}.get(
            bug, {}
        )
        for place, gradient in enumerate(gradients):
            totals[place] = gradient * factors.get(place, 1) + (totals[place] if bug == "not zeroed" else 0)
            move = totals[place]
            if adam:
                means[place] = 0.9 * means[place] + 0.1 * move
                squares[place] = 0.999 * squares[place] + 0.001 * move**2
                move = means[place] / (1 - 0.9**step) / (np.sqrt(squares[place] / (1 - 0.999**step)) + 1e-8)
            parts[place] -= rate * move
        yield parts, cost
