"""Models: H(X) = g(XW + b)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gdviz.core.i18n import N_
from gdviz.core.ops import Array, Ops, sigmoid


@dataclass(frozen=True)
class Link:
    """What the loss is given, from z = XW + b, with its first two derivatives."""

    value: Callable[[Ops, Array], Array]
    slope: Callable[[Array], Array]
    bend: Callable[[Array], Array]
    derivative: str = ""


IDENTITY = Link(lambda xp, z: z, np.ones_like, np.zeros_like)
SINE = Link(lambda xp, z: xp.sin(z), np.cos, lambda z: -np.sin(z), r"\cos(z_i)")


@dataclass(frozen=True)
class Model:
    label: str
    predict: Callable[[Array], Array]
    link: Link
    function: str  # the name of g in an equation
    costs: tuple[str, ...]  # those that make sense, the default first
    refusal: str  # why the others do not
    classifies: bool = False

    @property
    def convex(self) -> bool:
        return self.link is IDENTITY


MODELS = {
    "linear": Model(
        N_("Linear"),
        np.asarray,
        IDENTITY,
        "",
        ("mse", "half-mse", "sse", "mae", "huber"),
        N_("Log-loss needs probabilities, and a line gives any number. Use the logistic model with it."),
    ),
    "logistic": Model(
        N_("Logistic"),
        sigmoid,
        IDENTITY,
        "σ",
        ("log-loss",),
        N_(
            "The logistic model needs log-loss: under any other cost its sigmoid leaves flat places "
            "where descent stalls."
        ),
        classifies=True,
    ),
    "wave": Model(
        N_("Wave"),
        np.sin,
        SINE,
        "sin",
        ("mse", "half-mse", "sse"),
        N_(
            "The wave model needs a squared cost (mse, half-mse or sse): it gives no probabilities, "
            "and the bottoms of its valleys must be smooth to be told apart."
        ),
    ),
}
