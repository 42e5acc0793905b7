"""Every setting of one run, declared once. Flags, keywords, controls and saved fields all come from here."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any

from gdviz.core.catalog.activations import ACTIVATIONS, INITIALIZERS
from gdviz.core.catalog.costs import COSTS
from gdviz.core.catalog.optimizers import CONVENTIONS, OPTIMIZERS, SCHEDULES
from gdviz.core.catalog.outputs import OUTPUTS
from gdviz.core.catalog.scaling import SCALINGS
from gdviz.core.i18n import N_
from gdviz.core.settings.options import (
    BATCH_SIZE,
    COUNT,
    FRACTION,
    IMAGE,
    NOT_NEGATIVE,
    POSITIVE,
    POSITIVE_COUNT,
    START,
    SWITCH,
    WIDTHS,
    Option,
    Values,
    one_of,
)
from gdviz.core.typed.formula import PRESETS, check_count, preset_key, read_formula

_AUTO = {"auto": N_("Auto")}


def _read_formula(text: Any) -> str:
    if not isinstance(text, str):
        raise ValueError(text)
    read_formula(text)
    return text.strip()


def _read_function(text: Any) -> str:
    check_count(len(read_formula(_read_formula(text)).names))
    return preset_key(text) if preset_key(text) in PRESETS else text.strip()


_FUNCTION = Values(_read_function, N_("a formula"))
_HYPOTHESIS = Values(_read_formula, N_("a formula"))


def _option(default: Any, label: str, help: str, values: Values, **more: Any) -> Any:
    return field(default=default, metadata={"option": Option(label, help, values, **more)})


_model_option = partial(_option, group="model")


def _constant(label: str, help: str, values: Values) -> Any:
    """Declare a constant of the optimizers. Its default is that of the convention."""
    return _option(None, label, help, values, unset=N_("auto"))


def _labels(table: Mapping[str, Any]) -> dict[str, str]:
    return {name: entry.label for name, entry in table.items()}


@dataclass(frozen=True)
class Settings:
    learning_rate: float | None = _option(
        None,
        N_("Learning rate"),
        N_("How far each step goes: the gradient is multiplied by it."),
        POSITIVE,
        unset=N_("auto"),
        aliases=("--lr",),
    )
    start: tuple[float, ...] | str | None = _option(
        None,
        N_("Start"),
        N_("Where descent begins: zeros, random, or the weights and then the bias, in the data's units."),
        START,
        unset=N_("zeros"),
    )
    steps: int | None = _option(
        None,
        N_("Steps"),
        N_("How many updates to make. Without it, the run goes on until it converges."),
        COUNT,
        unset=N_("to the end"),
    )
    function: str | None = _option(
        None,
        N_("Function"),
        N_("A formula to descend in place of a cost on data, such as x^2/20 + y^2, or a preset's name."),
        _FUNCTION,
        unset=N_("none"),
        internal=True,
    )
    hypothesis: str | None = _model_option(
        None,
        N_("Hypothesis"),
        N_(
            "Your own H(x), such as a*exp(-k*x) + c. Each name that is not a feature's is a parameter to fit."
        ),
        _HYPOTHESIS,
        unset=N_("none"),
        folded=True,
    )
    model: str = _model_option(
        "linear",
        N_("Model"),
        N_("The hypothesis H(x): a line, the probabilities of two classes or of many, or a wave."),
        one_of(_labels(OUTPUTS)),
    )
    hidden: tuple[int, ...] | None = _model_option(
        None,
        N_("Hidden layer sizes"),
        N_("The number of units in each layer before the output, such as 8, 8. They let the model bend."),
        WIDTHS,
        unset=N_("none"),
    )
    activation: str = _model_option(
        "tanh",
        N_("Activation"),
        N_("The function that each hidden unit applies to its weighted sum."),
        one_of(_labels(ACTIVATIONS)),
    )
    init: str = _model_option(
        "auto",
        N_("Weight initialization"),
        N_(
            "How a network's weights are drawn, unless a start is given. Auto takes Xavier's rule, as Keras "
            "does, or He's for a ReLU with an auto rate."
        ),
        one_of(_AUTO | _labels(INITIALIZERS)),
    )
    cost: str = _model_option(
        "",
        N_("Cost"),
        N_("The one number that says how badly the model fits. Descent makes it smaller."),
        one_of(_labels(COSTS)),
        unset=N_("auto"),
    )
    delta: float = _model_option(
        1.0,
        N_("Huber δ"),
        N_("Errors up to this size are squared; larger ones count by their size."),
        POSITIVE,
        matters=lambda spec: COSTS[spec.cost].uses_delta,
    )
    bias: bool = _model_option(
        True,
        N_("Fit a bias b"),
        N_("The bias lets the line move up and down, off the origin."),
        SWITCH,
    )
    degree: int = _model_option(
        1,
        N_("Degree"),
        N_("Adds each feature's powers up to this one, so the line can bend."),
        POSITIVE_COUNT,
        folded=True,
    )
    cross_terms: bool = _model_option(
        False,
        N_("Cross terms"),
        N_("Also multiplies features together, as in x1·x2, up to the degree. At degree 1, each pair."),
        SWITCH,
        folded=True,
    )
    l2: float = _model_option(
        0.0,
        N_("L2 penalty λ"),
        N_("Adds λ times the sum of the squared weights to the cost, which keeps them small."),
        NOT_NEGATIVE,
        folded=True,
    )
    threshold: float = _model_option(
        0.5,
        N_("Threshold"),
        N_("A row is given the second class when its probability is at least this."),
        FRACTION,
        matters=lambda spec: spec.output.classifies and not spec.output.per_class,
    )
    image: tuple[int, int] | str = _model_option(
        "auto",
        N_("Picture size"),
        N_("The features are the pixels of a picture of this width and height, row by row, such as 28x28."),
        IMAGE,
        folded=True,
    )
    optimizer: str = _option(
        "gd", N_("Optimizer"), N_("The rule that turns a gradient into a step."), one_of(_labels(OPTIMIZERS))
    )
    convention: str = _option(
        "keras",
        N_("Convention"),
        N_("Whose rule and constants the optimizer follows. The two libraries differ in small ways."),
        one_of(CONVENTIONS),
        matters=lambda spec: OPTIMIZERS[spec.optimizer].keras is not OPTIMIZERS[spec.optimizer].torch,
    )
    momentum: float = _option(
        0.9, N_("Momentum β"), N_("The share of the last step that carries into the next."), FRACTION
    )
    beta1: float | None = _constant(N_("β₁"), N_("How slowly the mean of the gradients forgets."), FRACTION)
    beta2: float | None = _constant(
        N_("β₂"), N_("How slowly the mean of the squared gradients forgets."), FRACTION
    )
    rho: float | None = _constant(
        N_("ρ"), N_("How slowly the mean of the squared gradients forgets."), FRACTION
    )
    epsilon: float | None = _constant(
        N_("ε"), N_("A tiny number that keeps a step from dividing by zero."), POSITIVE
    )
    accumulator: float | None = _constant(
        N_("First s"), N_("Where the sum of the squared gradients starts."), NOT_NEGATIVE
    )
    weight_decay: float | None = _constant(
        N_("Weight decay"),
        N_("Each step also shrinks every parameter, by this share of the rate."),
        NOT_NEGATIVE,
    )
    scale: str = _option(
        "auto",
        N_("Scaling"),
        N_("Puts the features on one scale before descent. Results stay in the data's units."),
        one_of(_AUTO | SCALINGS),
    )
    batch_size: int | None = _option(
        None,
        N_("Batch size"),
        N_(
            "How many rows each step looks at. Fewer rows make cheaper but noisier steps. On a large table, "
            "an auto rate brings batches of 100 with it, unless this is “all”."
        ),
        BATCH_SIZE,
        unset=N_("all rows"),
        folded=True,
    )
    epochs: int | None = _option(
        None,
        N_("Epochs"),
        N_("How many passes to make over the training rows, in place of a number of steps."),
        COUNT,
        unset=N_("to the end"),
        folded=True,
    )
    shuffle: bool = _option(
        True,
        N_("Shuffle each epoch"),
        N_("Deals the rows into new batches on each pass."),
        SWITCH,
        folded=True,
        matters=lambda spec: spec.batch_size,
    )
    test_fraction: float = _option(
        0.0,
        N_("Test fraction"),
        N_("The share of rows kept out of training, to see how the model does on new data."),
        FRACTION,
        folded=True,
    )
    validation_fraction: float = _option(
        0.0,
        N_("Validation fraction"),
        N_("The share of rows kept out of training, to choose a model by. The test rows then stay unseen."),
        FRACTION,
        folded=True,
    )
    early_stopping: int | None = _option(
        None,
        N_("Early stopping"),
        N_("Stops after this many epochs without a lower validation cost, and keeps the best step."),
        POSITIVE_COUNT,
        unset=N_("off"),
        folded=True,
    )
    split: str = _option(
        "random",
        N_("Split"),
        N_("Which rows are kept out for validation and for the test."),
        one_of({"random": N_("Random"), "last": N_("The last")}),
        folded=True,
        matters=lambda spec: spec.test_fraction or spec.validation_fraction,
    )
    schedule: str = _option(
        "auto",
        N_("Schedule"),
        N_("How the learning rate shrinks during the run, so that a jittery descent can settle."),
        one_of(_AUTO | _labels(SCHEDULES)),
        folded=True,
    )
    seed: int = _option(
        0,
        N_("Seed"),
        N_("Fixes the random start, split and batches, so that a run can be repeated."),
        COUNT,
        folded=True,
    )
    # A given rate turns auto scaling off, unless it was set in the window while this scaling was shown.
    kept_scale: str = _option("none", N_("Scaling"), "", one_of(SCALINGS), internal=True)
    # Likewise a given rate gives the plain start, unless it was set while one that auto chose was shown.
    kept_start: bool = _option(False, N_("Start"), "", SWITCH, internal=True)


OPTIONS: dict[str, Option] = {entry.name: entry.metadata["option"] for entry in fields(Settings)}
