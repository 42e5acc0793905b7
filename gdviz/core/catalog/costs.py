"""Costs: how far one row's hypothesis H is from its target y, and how the rows are combined."""

from dataclasses import dataclass
from functools import cached_property

from gdviz.core.i18n import N_
from gdviz.formulas.evaluation import evaluate
from gdviz.formulas.functions import Array
from gdviz.formulas.tree import names_in, parse


@dataclass(frozen=True)
class Cost:
    label: str
    loss: str  # of one row, as a formula of H, y and delta
    models: tuple[str, ...] = ("linear",)  # those that it makes sense for
    heading: str = N_("loss")  # of a column of losses
    # The highest second derivative of a convex loss. With it come an optimum and a stable limit to show.
    curvature: float | None = None
    # The same loss from z, before the model's function, where that keeps it finite.
    from_logit: str = ""
    has_corner: bool = False  # its slope does not shrink near the bottom
    divisor: int = 1
    averaged: bool = True
    keras: str = ""  # Keras's own loss, if it has this one; scripts apply the divisor

    @cached_property
    def uses_delta(self) -> bool:
        return "delta" in names_in(parse(self.loss))

    def loss_at(self, error: float, delta: float) -> float:
        return float(evaluate(parse(self.loss), {"H": error, "y": 0.0, "delta": delta}))

    def row_weight(self, rows: Array) -> Array:
        """What each row's loss is multiplied by, in a batch of that many rows."""
        return 1 / (self.divisor * rows) if self.averaged else 1 / self.divisor


SQUARED_ERROR = "(H - y)^2"
ABSOLUTE_ERROR = "abs(H - y)"
_SMOOTH_MODELS = ("linear", "wave", "logistic")

COSTS = {
    "mse": Cost(N_("Mean squared"), SQUARED_ERROR, _SMOOTH_MODELS, N_("square"), curvature=2, keras='"mse"'),
    "half-mse": Cost(
        N_("½ mean squared"),
        SQUARED_ERROR,
        _SMOOTH_MODELS,
        N_("square"),
        curvature=2,
        divisor=2,
        keras='"mse"',
    ),
    "sse": Cost(
        N_("Sum of squares"),
        SQUARED_ERROR,
        _SMOOTH_MODELS,
        N_("square"),
        curvature=2,
        averaged=False,
        keras='keras.losses.MeanSquaredError(reduction="sum")',
    ),
    "mae": Cost(N_("Mean absolute"), ABSOLUTE_ERROR, heading=N_("|error|"), has_corner=True, keras='"mae"'),
    "huber": Cost(N_("Huber"), "huber(H - y, delta)", curvature=1, keras="keras.losses.Huber(delta)"),
    "log-loss": Cost(
        N_("Log-loss"),
        "-(y * log(H) + (1 - y) * log(1 - H))",
        ("logistic",),
        curvature=0.25,
        from_logit="softplus(z) - y * z",
        keras="keras.losses.BinaryCrossentropy(from_logits=True)",
    ),
    # Here H is the probability that the model gives to the row's own class.
    "cross-entropy": Cost(
        N_("Cross-entropy"),
        "-log(H)",
        ("softmax",),
        curvature=0.5,
        keras="keras.losses.SparseCategoricalCrossentropy(from_logits=True)",
    ),
}
