"""The activations of hidden units, and the rules that draw a network's first weights.

Each is one entry of a table. Its setting, its scripts, its working and its verdicts follow from the entry.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from gdviz.core.arrays import Flags, Floats
from gdviz.core.i18n import N_
from gdviz.formulas.calculus import derivative
from gdviz.formulas.evaluation import Evaluator, evaluate
from gdviz.formulas.functions import FUNCTIONS, Array
from gdviz.formulas.printing import code
from gdviz.formulas.tree import Call, Formula, Name, names_in, parse, substitute

USUAL_RATE_MARGIN = 2.0
_FLAT = 0.01  # the share of its steepest slope, below which an activation is flat
# An activation's shape is measured at these sums. At both ends, a slope that dies away is 0 in float64.
_SUMS = np.array([-1e3, *np.arange(-80, 81) / 8, 1e3])


@dataclass(frozen=True)
class Activation:
    """The function that a hidden unit applies to its sum z, to get its value h."""

    label: str
    text: str  # a formula of z
    keras: str = ""  # Keras's name for it, only if that is exactly this function
    rate_margin: float = USUAL_RATE_MARGIN  # the first rate is 1 / (this · the curvature at the start)
    patience: int = 1  # a default run gets this many times the usual steps
    init: str = "glorot"  # the first weights that auto draws for it

    @cached_property
    def formula(self) -> Formula:
        return parse(self.text)

    @cached_property
    def value(self) -> Evaluator:
        return Evaluator(self.formula)

    @cached_property
    def _slope(self) -> Evaluator:
        return Evaluator(derivative(self.formula, "z"))

    def slope(self, values: Mapping[str, Array]) -> Array:
        """Return dh/dz in the shape of z, even where it is a constant."""
        return np.broadcast_to(self._slope(values), np.shape(values["z"]))[()]

    @cached_property
    def written_slope(self) -> Formula:
        """This is dh/dz as a textbook has it: a formula of h alone if one is known, and otherwise of z."""
        of_z = derivative(self.formula, "z")
        guesses = {self.text: "h", "sigmoid(-z)": "1 - h", "step(z)": "step(h)"}
        of_h = substitute(of_z, {parse(part): parse(guess) for part, guess in guesses.items()})
        if "z" in names_in(of_h):
            return of_z
        guessed = evaluate(of_h, {"h": self.value({"z": _SUMS})})
        return of_h if np.allclose(guessed, self.slope({"z": _SUMS})) else of_z

    @cached_property
    def steepest_slope(self) -> float:
        return float(np.abs(self.slope({"z": _SUMS})).max())

    def is_flat(self, sums: Floats) -> Flags:
        return np.asarray(np.abs(self.slope({"z": sums})) < _FLAT * self.steepest_slope)

    @cached_property
    def bounds(self) -> tuple[float, float]:
        """These are the lowest and the highest h. They are infinite where it never levels off."""
        values = np.array(self.value({"z": _SUMS}))
        for end in (0, -1):
            if self.slope({"z": _SUMS[end]}):
                values[end] = np.copysign(np.inf, values[end])
        return float(values.min()), float(values.max())

    @property
    def is_linear(self) -> bool:
        return not names_in(self.written_slope)

    @cached_property
    def can_die(self) -> bool:
        """The slope is exactly 0 for every negative sum, as ReLU's is."""
        return not self.slope({"z": _SUMS[_SUMS < 0]}).any()

    @cached_property
    def can_saturate(self) -> bool:
        """The slope dies away far from 0, on at least one side."""
        return not self.can_die and not self.slope({"z": _SUMS[[0, -1]]}).all()

    def applied_to(self, z: str) -> str:
        """Write the activation of a sum, in a form that can stand as a factor of a product."""
        match self.formula:
            case Call(name, (Name(),)) if name in FUNCTIONS:
                return f"{name}({z})"
        text = code(self.formula, "", {"z": f"({z})"}).replace(" * ", "·")
        is_operation = isinstance(self.formula, Call) and self.formula.function not in FUNCTIONS
        return f"({text})" if is_operation else text


ACTIVATIONS = {
    "tanh": Activation(N_("tanh"), "tanh(z)", keras="tanh"),
    # Its gentle slope keeps the cost from growing much sharper, and makes the plateaus long.
    "sigmoid": Activation(N_("sigmoid"), "sigmoid(z)", keras="sigmoid", rate_margin=0.8, patience=3),
    # Bold steps kill its units.
    "relu": Activation(N_("ReLU"), "relu(z)", keras="relu", rate_margin=4.0, init="he"),
    # Keras's "leaky_relu" has a slope of 0.2, and PyTorch's has this one.
    "leaky-relu": Activation(N_("Leaky ReLU"), "max(z, 0.01*z)", rate_margin=4.0, init="he"),
    "none": Activation(N_("No activation"), "z", keras="linear", rate_margin=4.0),
}


@dataclass(frozen=True)
class Initializer:
    """A rule that draws a layer's first weights: evenly within ±scale, or normally with that deviation."""

    label: str
    distribution: Literal["uniform", "normal"]
    scale: str  # a formula of the layer's numbers of `inputs` and `units`
    draws_biases: bool = False  # otherwise they start at 0
    description: str = ""  # the docstring of its function in a script

    def scale_for(self, inputs: int, units: int) -> float:
        return float(evaluate(parse(self.scale), {"inputs": inputs, "units": units}))

    def draw(self, rng: np.random.Generator, scale: float, shape: tuple[int, ...]) -> Floats:
        if self.distribution == "uniform":
            return rng.uniform(-scale, scale, shape)
        return rng.normal(0, scale, shape)

    def draw_code(self, scale: str, shape: str) -> str:
        """Write what `draw` does, for a script."""
        if self.distribution == "uniform":
            return f"rng.uniform(-{scale}, {scale}, {shape})"
        return f"rng.normal(0, {scale}, {shape})"


INITIALIZERS = {
    "glorot": Initializer(
        N_("Xavier (Glorot)"),
        "uniform",
        "sqrt(6 / (inputs + units))",
        description=N_("Random weights of the size that Keras starts with."),
    ),
    "he": Initializer(
        N_("He"),
        "normal",
        "sqrt(2 / inputs)",
        description=N_("Random weights of the size that keeps a ReLU's values from fading, layer by layer."),
    ),
    "normal": Initializer(N_("Standard normal"), "normal", "1", draws_biases=True),
    "zeros": Initializer(N_("Zeros"), "normal", "0"),
}
