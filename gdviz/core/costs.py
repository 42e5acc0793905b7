"""Costs: how far one row's output is from its target, and how the rows are combined."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gdviz.core.i18n import N_
from gdviz.core.ops import Array, Ops, sigmoid


@dataclass(frozen=True)
class Loss:
    """One row's loss, with its first two derivatives by the output for the analysis in NumPy.

    Descent never uses `slope` or `bend`: GradientTape differentiates `value`.
    """

    value: Callable[[Ops, Array, Array, Array], Array]
    slope: Callable[[Array, Array, float], Array]
    bend: Callable[[Array, Array, float], Array]
    most_bend: float | None  # None where the loss has a corner
    heading: str


def _huber(xp: Ops, output: Array, y: Array, delta: Array) -> Array:
    error = output - y
    return xp.where(xp.abs(error) <= delta, error * error / 2, delta * (xp.abs(error) - delta / 2))


SQUARED = Loss(
    value=lambda xp, output, y, delta: (output - y) ** 2,
    slope=lambda output, y, delta: 2 * (output - y),
    bend=lambda output, y, delta: np.full_like(output, 2.0),
    most_bend=2.0,
    heading=N_("square"),
)
ABSOLUTE = Loss(
    value=lambda xp, output, y, delta: xp.abs(output - y),
    slope=lambda output, y, delta: np.sign(output - y),
    bend=lambda output, y, delta: np.zeros_like(output),
    most_bend=None,
    heading=N_("|error|"),
)
HUBER = Loss(
    value=_huber,
    slope=lambda output, y, delta: np.clip(output - y, -delta, delta),
    bend=lambda output, y, delta: 1.0 * (np.abs(output - y) <= delta),
    most_bend=1.0,
    heading=N_("loss"),
)
# Its output is XW + b before the sigmoid, so the logarithm of a rounded 0 is never taken.
LOG = Loss(
    value=lambda xp, logit, y, delta: xp.softplus((1 - 2 * y) * logit),
    slope=lambda logit, y, delta: (1 - 2 * y) * sigmoid((1 - 2 * y) * logit),
    bend=lambda logit, y, delta: sigmoid(logit) * sigmoid(-logit),
    most_bend=0.25,
    heading=N_("loss"),
)


@dataclass(frozen=True)
class Cost:
    label: str
    loss: Loss
    formula: str
    derivative: str  # by XW + b, for one row of a linear or logistic model
    divisor: int = 1
    averaged: bool = True

    def row_weight(self, rows: Array) -> Array:
        """What each row's loss is multiplied by, in a batch of that many rows."""
        return 1 / (self.divisor * rows ** int(self.averaged))


_ERROR = "(H(x_i) - y_i)"
COSTS = {
    "mse": Cost(
        N_("Mean squared"), SQUARED, rf"\frac{{1}}{{m}}\sum {_ERROR}^2", rf"\frac{{2}}{{m}}\sum {_ERROR}"
    ),
    "half-mse": Cost(
        N_("½ mean squared"),
        SQUARED,
        rf"\frac{{1}}{{2m}}\sum {_ERROR}^2",
        rf"\frac{{1}}{{m}}\sum {_ERROR}",
        divisor=2,
    ),
    "sse": Cost(N_("Sum of squares"), SQUARED, rf"\sum {_ERROR}^2", rf"2\sum {_ERROR}", averaged=False),
    "mae": Cost(
        N_("Mean absolute"),
        ABSOLUTE,
        r"\frac{1}{m}\sum |H(x_i) - y_i|",
        rf"\frac{{1}}{{m}}\sum \mathrm{{sign}}{_ERROR}",
    ),
    "huber": Cost(
        N_("Huber"),
        HUBER,
        rf"\frac{{1}}{{m}}\sum \mathrm{{huber}}_\delta {_ERROR}",
        rf"\frac{{1}}{{m}}\sum \mathrm{{clip}}_\delta {_ERROR}",
    ),
    "log-loss": Cost(
        N_("Log-loss"),
        LOG,
        r"-\frac{1}{m}\sum (y_i \log H_i + (1 - y_i) \log(1 - H_i))",
        rf"\frac{{1}}{{m}}\sum {_ERROR}",
    ),
}
