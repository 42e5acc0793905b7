"""The settings of one run as a whole: which go together, and what a change to one does to the others."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from gdviz.core import limits
from gdviz.core.catalog.activations import ACTIVATIONS
from gdviz.core.catalog.optimizers import OPTIMIZERS, Rule
from gdviz.core.catalog.outputs import OUTPUTS, Output, costs_for
from gdviz.core.errors import InputError
from gdviz.core.i18n import N_, _
from gdviz.core.settings.fields import OPTIONS, Settings
from gdviz.core.typed.formula import Typed, read_formula

_OF_HIDDEN_UNITS = ("activation", "init")
_OF_TERMS = ("bias", "degree", "cross_terms", "image", "hidden", *_OF_HIDDEN_UNITS)
_OF_ROWS = (
    "batch_size",
    "epochs",
    "shuffle",
    "test_fraction",
    "validation_fraction",
    "early_stopping",
    "split",
)
_OF_DATA = (*_OF_TERMS, *_OF_ROWS, "hypothesis", "model", "cost", "delta", "l2", "threshold", "scale")
_RESHAPING = ("degree", "cross_terms", "hidden")  # these change which parameters there are
_SAME_COST = {"log-loss", "cross-entropy"}  # for two classes and for many; courses use either name
_NO_EFFECT = N_("These options do nothing with this formula: {names}.")
_NEED_LAYERS = N_("These options need hidden layers, such as --hidden 8,8: {names}.")


@dataclass(frozen=True, eq=False)
class Family:
    """What some settings describe, and how that bears on the other settings."""

    ignored: tuple[str, ...] = ()  # options that are only remembered
    refusal: str = _NO_EFFECT  # for asking for one of those
    formula_option: str = ""  # the option that holds the typed formula
    starts_at_zeros: bool = False
    reshaped_by: tuple[str, ...] = ()  # options that do here what those of _RESHAPING do everywhere


FUNCTION = Family(_OF_DATA, formula_option="function")
HYPOTHESIS = Family(_OF_TERMS, formula_option="hypothesis")
NETWORK = Family(reshaped_by=("model", "bias"))
ONE_UNIT = Family(_OF_HIDDEN_UNITS, _NEED_LAYERS, starts_at_zeros=True)
SOFTMAX = replace(ONE_UNIT, reshaped_by=("model", "bias"))


def _read(name: str, value: Any) -> Any:
    """A formula or a network does not start at zeros by default, so there the word is a start of its own."""
    if name == "start" and isinstance(value, str) and value.strip().lower() == "zeros":
        return "zeros"
    return OPTIONS[name].read(value)


@dataclass(frozen=True)
class RunSpec(Settings):
    """Settings that have been read and found to go together."""

    def __post_init__(self) -> None:
        for name in OPTIONS:
            object.__setattr__(self, name, _read(name, getattr(self, name)))
        if self.start == "zeros" and self.family.starts_at_zeros:
            object.__setattr__(self, "start", None)
        if self.cost is None or {self.cost, self.output.usual_cost} == _SAME_COST:
            object.__setattr__(self, "cost", self.output.usual_cost)
        if self.cost not in costs_for(self.model):
            raise InputError(_(self.output.refusal))
        if self.output.period and self.uses("activation"):
            raise InputError(_("Hidden layers go before a linear, logistic or softmax output, not a wave."))
        if self.hypothesis and self.output.per_class:
            raise InputError(_("A hypothesis gives one number a row, and softmax needs one for each class."))
        if self.steps is not None and self.epochs is not None:
            raise InputError(_("Give a number of steps or of epochs, not both."))
        if self.test_fraction + self.validation_fraction >= 1:
            raise InputError(_("The validation and test fractions leave no rows to train on. Lower one."))
        if self.early_stopping and not self.validation_fraction and self.uses("early_stopping"):
            raise InputError(
                _("Early stopping watches the validation rows. Set a validation fraction, such as 0.2.")
            )
        limits.STEPS.check(self.steps or self.epochs or 0)
        limits.FEATURES.check(self.degree)

    @property
    def family(self) -> Family:
        """This is the one place that decides what is descended. A formula goes before any layers."""
        if self.function or self.hypothesis:
            return FUNCTION if self.function else HYPOTHESIS
        return NETWORK if self.hidden else SOFTMAX if self.output.per_class else ONE_UNIT

    @property
    def fits_data(self) -> bool:
        return self.uses("model")

    @property
    def formula(self) -> Typed | None:
        """This is the typed function or hypothesis that is descended, if there is one."""
        option = self.family.formula_option
        return read_formula(getattr(self, option)) if option else None

    @property
    def output(self) -> Output:
        return OUTPUTS[self.model]

    @property
    def has_auto_start(self) -> bool:
        """Tell whether gdviz chooses the start, which it does for a typed hypothesis alone."""
        return self.start_follows_rate and self.family is HYPOTHESIS

    @property
    def start_follows_rate(self) -> bool:
        """Tell whether auto has chosen another start than the plain one, which a typed rate would get."""
        if self.start is not None or (self.learning_rate is not None and not self.kept_start):
            return False
        has_own_rule = self.init == "auto" and ACTIVATIONS[self.activation].init != "glorot"
        return self.family is HYPOTHESIS or (self.family is NETWORK and has_own_rule)

    @property
    def first_weights(self) -> str:
        """This one of `INITIALIZERS` draws a network's start."""
        if self.init != "auto":
            return self.init
        return ACTIVATIONS[self.activation].init if self.start_follows_rate else "glorot"

    @property
    def rule(self) -> Rule:
        return OPTIMIZERS[self.optimizer].rule(self.convention)

    @property
    def constants(self) -> dict[str, float]:
        """These are the constants of the rule, as given or by default."""
        given = {name: getattr(self, name) for name in self.rule.constants}
        return {name: self.rule.constants[name] if value is None else value for name, value in given.items()}

    def uses(self, name: str) -> bool:
        """Tell whether this option does anything under the other settings."""
        if any(name in each.keras.constants or name in each.torch.constants for each in OPTIMIZERS.values()):
            return name in self.rule.constants
        if name in self.family.ignored:
            return False
        matters = OPTIONS[name].matters
        return matters is None or bool(matters(self))

    def allows(self, /, **changes: Any) -> bool:
        """Tell whether these options go with the other settings."""
        try:
            self.changed(**changes)
        except InputError:
            return False
        return True

    def refuse_unused(self, names: Collection[str]) -> None:
        """Refuse options that were just asked for, if they would be silently ignored."""
        ignored = set(self.family.ignored)
        if self.output.period and not self.uses("degree"):
            ignored.add("model")  # a formula is not put through a wave
        default = RunSpec()
        unused = [name for name in names if name in ignored and getattr(self, name) != getattr(default, name)]
        if unused:
            labels = ", ".join(_(OPTIONS[name].label) for name in unused)
            raise InputError(_(self.family.refusal).format(names=labels))

    def changed(self, /, **changes: Any) -> "RunSpec":
        """Return a copy with these options. Those that they make meaningless go back to their defaults."""
        for name in changes.keys() - OPTIONS.keys():
            known = ", ".join(name for name, option in OPTIONS.items() if not option.internal)
            message = _("There is no option “{name}”. The options are {names}.")
            raise InputError(message.format(name=name, names=known))
        given = {name: _read(name, value) for name, value in changes.items()}
        implied: dict[str, Any] = {}
        if "steps" in given or "epochs" in given:
            implied |= {"steps": None, "epochs": None}
        if "learning_rate" in given or "scale" in given:
            implied["kept_scale"] = "none"
        if "learning_rate" in given:
            implied["kept_start"] = False
        if given.get("validation_fraction") == 0:
            implied["early_stopping"] = None
        model = given.get("model", self.model)
        if self.cost not in costs_for(model) or OUTPUTS[model].classifies != self.output.classifies:
            implied["cost"] = None
        new = replace(self, **(implied | given))
        if "start" in given or not isinstance(self.start, tuple):
            return new
        if new._start_belongs_to != self._start_belongs_to:
            return new.without_typed_start()
        if new.bias != self.bias and self.uses("bias"):
            return replace(new, start=self.start[:-1] if self.bias else (*self.start, 0.0))
        return new

    def without_typed_start(self) -> "RunSpec":
        """Return the settings without a start that has a number for each parameter."""
        return replace(self, start=None) if isinstance(self.start, tuple) else self

    @property
    def _start_belongs_to(self) -> tuple:
        """A typed start lasts while this is the same. A formula may change, but not its names or preset."""
        formulas = [read_formula(text) for text in filter(None, (self.function, self.hypothesis))]
        shape = [getattr(self, name) for name in (*_RESHAPING, *self.family.reshaped_by)]
        return self.family, shape, [(formula.names, formula.preset) for formula in formulas]
