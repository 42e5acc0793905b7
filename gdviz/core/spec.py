"""Every setting of one run. Flags, keywords, controls and saved fields all come from here."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from gdviz.core import limits
from gdviz.core.costs import COSTS
from gdviz.core.errors import InputError
from gdviz.core.i18n import N_, _
from gdviz.core.models import MODELS
from gdviz.core.optimizers import OPTIMIZERS
from gdviz.core.options import (
    COUNT,
    FRACTION,
    NOT_NEGATIVE,
    POSITIVE,
    POSITIVE_COUNT,
    START,
    SWITCH,
    Option,
    Values,
    one_of,
)
from gdviz.core.scaling import SCALINGS
from gdviz.core.schedules import SCHEDULES

_AUTO = {"auto": N_("Auto")}


def _option(default: Any, label: str, help: str, values: Values, **more: Any) -> Any:
    return field(default=default, metadata={"option": Option(label, help, values, **more)})


def _labels(table: Mapping[str, Any]) -> dict[str, str]:
    return {name: entry.label for name, entry in table.items()}


@dataclass(frozen=True)
class RunSpec:
    learning_rate: float | None = _option(
        None,
        N_("Learning rate"),
        N_("How far each step goes: the gradient is multiplied by it."),
        POSITIVE,
        unset=N_("auto"),
        aliases=("--lr",),
    )
    steps: int | None = _option(
        None,
        N_("Steps"),
        N_("How many updates to make. Without it, the run goes on until it converges."),
        COUNT,
        unset=N_("to the end"),
    )
    epochs: int | None = _option(
        None,
        N_("Epochs"),
        N_("How many passes to make over the training rows, in place of a number of steps."),
        COUNT,
        unset=N_("to the end"),
    )
    start: tuple[float, ...] | str | None = _option(
        None,
        N_("Start"),
        N_("Where descent begins: zeros, random, or the weights and then the bias, in the data's units."),
        START,
        unset=N_("zeros"),
    )
    bias: bool = _option(
        True, N_("Fit a bias b"), N_("The bias lets the line move up and down, off the origin."), SWITCH
    )
    model: str = _option(
        "linear",
        N_("Model"),
        N_("The hypothesis H(x): a line, a probability of one of two classes, or a wave."),
        one_of(_labels(MODELS)),
    )
    cost: str = _option(
        "",
        N_("Cost"),
        N_("The one number that says how badly the model fits. Descent makes it smaller."),
        one_of(_labels(COSTS)),
        unset=N_("auto"),
    )
    delta: float = _option(
        1.0,
        N_("Huber δ"),
        N_("Errors up to this size are squared; larger ones count by their size."),
        POSITIVE,
    )
    degree: int = _option(
        1,
        N_("Degree"),
        N_("Adds each feature's powers up to this one, so the line can bend."),
        POSITIVE_COUNT,
    )
    l2: float = _option(
        0.0,
        N_("L2 penalty λ"),
        N_("Adds λ times the sum of the squared weights to the cost, which keeps them small."),
        NOT_NEGATIVE,
    )
    scale: str = _option(
        "auto",
        N_("Scaling"),
        N_("Puts the features on one scale before descent. Results stay in the data's units."),
        one_of(_AUTO | SCALINGS),
    )
    optimizer: str = _option(
        "gd", N_("Optimizer"), N_("The rule that turns a gradient into a step."), one_of(_labels(OPTIMIZERS))
    )
    momentum: float = _option(
        0.9, N_("Momentum β"), N_("The share of the last step that carries into the next."), FRACTION
    )
    schedule: str = _option(
        "auto",
        N_("Schedule"),
        N_("How the learning rate shrinks during the run, so that a jittery descent can settle."),
        one_of(_AUTO | _labels(SCHEDULES)),
    )
    batch_size: int | None = _option(
        None,
        N_("Batch size"),
        N_("How many rows each step looks at. Fewer rows make cheaper but noisier steps."),
        POSITIVE_COUNT,
        unset=N_("all rows"),
    )
    shuffle: bool = _option(
        True, N_("Shuffle each epoch"), N_("Deals the rows into new batches on each pass."), SWITCH
    )
    test_fraction: float = _option(
        0.0,
        N_("Test fraction"),
        N_("The share of rows kept out of training, to see how the model does on new data."),
        FRACTION,
    )
    split: str = _option(
        "random",
        N_("Test rows"),
        N_("Which rows are kept out for the test."),
        one_of({"random": N_("Random"), "last": N_("The last")}),
    )
    seed: int = _option(
        0, N_("Seed"), N_("Fixes the random start, split and batches, so that a run can be repeated."), COUNT
    )
    # A given rate turns auto scaling off, unless it was set in the window while this scaling was shown.
    kept_scale: str = _option("none", N_("Scaling"), "", one_of(SCALINGS), internal=True)

    def __post_init__(self) -> None:
        for name, option in OPTIONS.items():
            object.__setattr__(self, name, option.read(getattr(self, name)))
        model = MODELS[self.model]
        if self.cost is None:
            object.__setattr__(self, "cost", model.costs[0])
        if self.cost not in model.costs:
            raise InputError(_(model.refusal))
        if self.steps is not None and self.epochs is not None:
            raise InputError(_("Give a number of steps or of epochs, not both."))
        limits.STEPS.check(self.steps or self.epochs or 0)
        limits.FEATURES.check(self.degree)

    def changed(self, /, **changes: Any) -> "RunSpec":
        """A copy with these options. Those that they make meaningless go back to their defaults."""
        for name in changes.keys() - OPTIONS.keys():
            known = ", ".join(name for name, option in OPTIONS.items() if not option.internal)
            message = _("There is no option “{name}”. The options are {names}.")
            raise InputError(message.format(name=name, names=known))
        given = {name: OPTIONS[name].read(value) for name, value in changes.items()}
        implied: dict[str, Any] = {}
        if "steps" in given or "epochs" in given:
            implied |= {"steps": None, "epochs": None}
        if "learning_rate" in given or "scale" in given:
            implied["kept_scale"] = "none"
        if self.cost not in MODELS[given.get("model", self.model)].costs:
            implied["cost"] = None
        if isinstance(self.start, tuple):
            if given.get("degree", self.degree) != self.degree:
                implied["start"] = None
            elif given.get("bias", self.bias) != self.bias:
                implied["start"] = self.start[:-1] if self.bias else (*self.start, 0.0)
        return replace(self, **(implied | given))


OPTIONS: dict[str, Option] = {entry.name: entry.metadata["option"] for entry in fields(RunSpec)}
