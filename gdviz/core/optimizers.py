"""Optimizers, with Keras 3's rules and constants."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from gdviz.core.i18n import N_
from gdviz.core.ops import Array, Ops

EPSILON = 1e-7
ADAGRAD_START = 0.1
RMSPROP_RHO = 0.9
ADAM_BETAS = (0.9, 0.999)


class Knobs(NamedTuple):
    rate: Array
    momentum: Array
    count: Array  # 1 for the first update


Update = tuple[Array, Sequence[Array]]  # what is added to the parameters, and the new state


@dataclass(frozen=True)
class Optimizer:
    label: str
    update: Callable[[Ops, Array, Sequence[Array], Knobs], Update]
    # (target, formula) lines. [p] is the parameter, [g] its gradient, [v] a slot and [v'] its new value.
    rule: tuple[tuple[str, str], ...]
    keras: str  # how a script makes it, with {} for the rate
    slots: Mapping[str, float] = field(default_factory=dict)  # the state's names and first values
    # Given the momentum, rate × curvature must stay below this. None where theory gives no limit.
    stability: Callable[[float], float] | None = None
    uses_momentum: bool = False
    settles: bool = True  # at a constant rate
    # An adaptive optimizer moves about `rate` a step. Its auto rate is this share of the way to go...
    stride: float = 0.0
    # ...but on tiny gradients it acts as plain descent, with the rate divided by this.
    floor: float = 1.0


def _gd(xp: Ops, gradient: Array, state: Sequence[Array], knobs: Knobs) -> Update:
    """Step against the gradient."""
    return -knobs.rate * gradient, ()


def _momentum(xp: Ops, gradient: Array, state: Sequence[Array], knobs: Knobs) -> Update:
    """Keep a share of the last step."""
    velocity = knobs.momentum * state[0] - knobs.rate * gradient
    return velocity, (velocity,)


def _nesterov(xp: Ops, gradient: Array, state: Sequence[Array], knobs: Knobs) -> Update:
    """Momentum that looks one step ahead."""
    velocity = knobs.momentum * state[0] - knobs.rate * gradient
    return knobs.momentum * velocity - knobs.rate * gradient, (velocity,)


def _adagrad(xp: Ops, gradient: Array, state: Sequence[Array], knobs: Knobs) -> Update:
    """Divide by the root of all squared gradients so far."""
    squares = state[0] + gradient * gradient
    return -knobs.rate * gradient / xp.sqrt(squares + EPSILON), (squares,)


def _rmsprop(xp: Ops, gradient: Array, state: Sequence[Array], knobs: Knobs) -> Update:
    """Divide by the root of the recent mean squared gradient."""
    squares = RMSPROP_RHO * state[0] + (1 - RMSPROP_RHO) * gradient * gradient
    return -knobs.rate * gradient / xp.sqrt(squares + EPSILON), (squares,)


def _adam(xp: Ops, gradient: Array, state: Sequence[Array], knobs: Knobs) -> Update:
    """RMSprop on the recent mean gradient, corrected for both means starting at zero."""
    first, second = ADAM_BETAS
    mean = first * state[0] + (1 - first) * gradient
    squares = second * state[1] + (1 - second) * gradient * gradient
    rate = knobs.rate * xp.sqrt(1 - second**knobs.count) / (1 - first**knobs.count)
    return -rate * mean / (xp.sqrt(squares) + EPSILON), (mean, squares)


_VELOCITY = ("v", r"[momentum] \cdot [v] - [rate] \cdot [g]")
_DIVIDED = ("p", r"[p] - [rate] \cdot \frac{[g]}{\sqrt{[s'] + 10^{-7}}}")

OPTIMIZERS = {
    "gd": Optimizer(
        N_("Plain descent"), _gd, (("p", r"[p] - [rate] \cdot [g]"),), "SGD({})", stability=lambda beta: 2.0
    ),
    "momentum": Optimizer(
        N_("Momentum"),
        _momentum,
        (_VELOCITY, ("p", "[p] + [v']")),
        "SGD({}, momentum=momentum)",
        {"v": 0.0},
        stability=lambda beta: 2 * (1 + beta),
        uses_momentum=True,
    ),
    "nesterov": Optimizer(
        N_("Nesterov"),
        _nesterov,
        (_VELOCITY, ("p", r"[p] + [momentum] \cdot [v'] - [rate] \cdot [g]")),
        "SGD({}, momentum=momentum, nesterov=True)",
        {"v": 0.0},
        stability=lambda beta: 2 * (1 + beta) / (1 + 2 * beta),
        uses_momentum=True,
    ),
    "adagrad": Optimizer(
        N_("Adagrad"),
        _adagrad,
        (("s", "[s] + [g]^2"), _DIVIDED),
        "Adagrad({})",
        {"s": ADAGRAD_START},
        stride=0.4,
        floor=ADAGRAD_START**0.5,
    ),
    "rmsprop": Optimizer(
        N_("RMSprop"),
        _rmsprop,
        (("s", r"0.9 \cdot [s] + 0.1 \cdot [g]^2"), _DIVIDED),
        "RMSprop({})",
        {"s": 0.0},
        settles=False,
        stride=0.03,
        floor=EPSILON**0.5,
    ),
    "adam": Optimizer(
        N_("Adam"),
        _adam,
        (
            ("v", r"0.9 \cdot [v] + 0.1 \cdot [g]"),
            ("s", r"0.999 \cdot [s] + 0.001 \cdot [g]^2"),
            (
                "p",
                r"[p] - [rate] \cdot \frac{\sqrt{1 - 0.999^{[t]}}}{1 - 0.9^{[t]}}"
                r" \cdot \frac{[v']}{\sqrt{[s']} + 10^{-7}}",
            ),
        ),
        "Adam({})",
        {"v": 0.0, "s": 0.0},
        settles=False,
        stride=0.05,
        floor=EPSILON,
    ),
}
