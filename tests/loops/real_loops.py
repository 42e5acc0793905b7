"""Training loops as learners write them: any framework, bug, batching and way of printing."""

from dataclasses import dataclass

import numpy as np

from gdviz.engine.runtime import tensorflow

BUGS = [
    None,
    "half-gradient",
    "summed-gradient",
    "divided-twice",
    "wrong-sign",
    "not-updated",
    "bias-not-updated",
    "gradient-not-reset",
    "sequential-update",
    "broadcast",
    "extra-activation",
    "wrong-gradient",
]
UNLISTED = ["swapped", "no-x", "absolute"]  # bugs that gdviz has no name for
FORMATS = [
    "{i} {w} {b} {cost}",
    "Epoch {i:4d}/100 W: {w3}, b: {b:.3f} Cost: {cost:.6f}",
    "epoch {n}, loss {cost:.6f}",
    "Epoch [{n}/100], Loss: {cost:.4f}",
    "Epoch {i}\n  loss: {cost:.5f}\n  weights: {column}\n  bias: {b:.4f}\n------",
    "epoch={n} | train_loss={cost:.4e} | val_loss=1.5 | w={w} | b={b:.6f} | lr=0.1",
    "\x1b[32m[{n}]\x1b[0m cost: tensor({cost:.4f}, grad_fn=<MeanBackward0>)",
]


@dataclass
class Case:
    framework: str
    bug: str | None
    model: str
    x: np.ndarray
    y: np.ndarray
    start: np.ndarray
    rate: float
    batch_size: int | None
    shuffle: bool
    epochs: int

    @classmethod
    def drawn(cls, random, bugs):
        bug = bugs[random.integers(len(bugs))]
        logistic = bug == "extra-activation" or (bug != "half-gradient" and random.random() < 0.25)
        rows = int(random.choice([12, 20, 29]))
        x = random.normal(1, 1, (rows, random.integers(1, 3))).round(2)
        z = (x - 1) @ random.normal(0, 2, x.shape[1]) + random.normal(0, 0.5, rows)
        y = 1.0 * (z + random.logistic(size=rows) > 0) if logistic else (z + 3).round(2)
        y[:2] = (0, 1) if logistic else y[:2]
        start = random.normal(size=x.shape[1] + 1) * (random.random() < 0.5)
        framework = str(random.choice(["numpy", "numpy32", "torch", "tape"], p=[0.3, 0.3, 0.35, 0.05]))
        rate = float(random.choice([0.1, 0.3] if logistic else [0.003, 0.01, 0.03]))
        batch_size = random.choice([None, None, 4])
        model = "logistic" if logistic else "linear"
        return cls(framework, bug, model, x, y, start, rate, batch_size, random.random() < 0.6, 20)

    @property
    def options(self):
        return {"learning_rate": self.rate, "batch_size": self.batch_size, "model": self.model}

    def steps(self, random):
        """(epoch, parameters after the update, cost before it, batch) for each step."""
        dtype = np.float64 if self.framework == "numpy" else np.float32
        x, y, theta = (values.astype(dtype) for values in (self.x, self.y, self.start))
        kept = 0
        for epoch in range(self.epochs):
            order = random.permutation(len(y)) if self.shuffle else np.arange(len(y))
            for first in range(0, len(y), self.batch_size or len(y)):
                rows = order[first : first + (self.batch_size or len(y))]
                cost, gradient = self._gradient(theta, x[rows], y[rows])
                if self.bug == "sequential-update":
                    moved = np.append(theta[:-1] - dtype(self.rate) * gradient[:-1], theta[-1])
                    gradient[-1] = self._gradient(moved, x[rows], y[rows])[1][-1]
                kept = self._spoilt(gradient, len(rows)) + (kept if self.bug == "gradient-not-reset" else 0)
                theta = (theta - self.rate * kept).astype(dtype)
                yield epoch, theta, cost, (x[rows], y[rows])

    def _spoilt(self, gradient, rows):
        is_bias = np.arange(len(gradient)) == len(gradient) - 1
        unlisted = {"swapped": gradient[::-1], "no-x": 0 * gradient + gradient[-1], "absolute": abs(gradient)}
        gains = {
            "half-gradient": 0.5,
            "summed-gradient": rows,
            "divided-twice": 1 / rows,
            "wrong-sign": -1,
            "not-updated": 0,
            "bias-not-updated": ~is_bias,
            "wrong-gradient": np.where(is_bias, 3, 1),
        }
        return unlisted.get(self.bug, gradient * gains.get(self.bug, 1))

    def _cost(self, library, z, y):
        z = z[:, None] if self.bug == "broadcast" else z
        z = 1 / (1 + library.exp(-z)) if self.bug == "extra-activation" else z
        return (z - y) ** 2 if self.model == "linear" else library.log(1 + library.exp(z)) - y * z

    def _gradient(self, theta, x, y):
        rows = np.c_[x, np.ones(len(y), x.dtype)]
        if self.framework == "torch":
            import torch

            variable = torch.tensor(theta, requires_grad=True)
            cost = self._cost(torch, torch.tensor(rows) @ variable, torch.tensor(y)).mean()
            cost.backward()
            return cost.item(), variable.grad.numpy()
        if self.framework == "tape":
            tf = tensorflow()
            variable = tf.Variable(theta)
            with tf.GradientTape() as tape:
                cost = tf.reduce_mean(self._cost(tf.math, tf.linalg.matvec(rows, variable), y))
            return float(cost), tape.gradient(cost, variable).numpy()
        z = rows @ theta
        inner = 1 / (1 + np.exp(-z)) if self.bug == "extra-activation" else z
        target = y.mean() if self.bug == "broadcast" else y
        slopes = 2 * (z - target) if self.model == "linear" else 1 / (1 + np.exp(-inner)) - target
        slopes = slopes * inner * (1 - inner) if self.bug == "extra-activation" else slopes
        return self._cost(np, z, y).mean(), slopes @ rows / len(y)

    def printed(self, random):
        line = FORMATS[random.integers(len(FORMATS))]
        every = random.choice([1, 1, 2])
        ends = {epoch: (theta, cost) for epoch, theta, cost, _batch in self.steps(random)}
        return "\n".join(
            line.format(i=i, n=i + 1, w=t[:-1], w3=t[:-1].round(3), column=t[:-1, None], b=t[-1], cost=cost)
            for i, (t, cost) in ends.items()
            if i % every == 0
        )
