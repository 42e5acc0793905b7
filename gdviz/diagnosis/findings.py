"""The parts of a verdict: findings, and the fixes that several causes share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from gdviz.core.arrays import Floats
from gdviz.core.data.dataset import Selection
from gdviz.core.experiment import Experiment
from gdviz.core.i18n import _
from gdviz.core.text import rounded, short
from gdviz.engine.plan import Plan
from gdviz.objectives.objective import Objective
from gdviz.training.trials import Trial

TO_THE_END: dict[str, Any] = {"steps": None, "epochs": None}
AUTO_RATE: dict[str, Any] = {"learning_rate": None, "schedule": "auto"}
ON_AUTO = AUTO_RATE | TO_THE_END
AFRESH = ON_AUTO | {"start": None}  # for a change that gives the model other parameters


@dataclass(frozen=True)
class Fix:
    """A change that promises to remove its finding's causes, without diverging."""

    code: str  # of the fixes with one code, the first that works is offered
    label: str
    options: Mapping[str, Any] = field(default_factory=dict)
    without: tuple[str, ...] = ()  # feature columns to take out
    arrives: bool = True  # it also promises that the run gets to the bottom, where one is known
    to_the_deepest: bool = False  # and that this is no local minimum
    # A test of its own for the trial with this fix, where arriving is not what it promises.
    works: Callable[[Trial], bool] | None = field(default=None, compare=False, repr=False)

    def apply(self, experiment: Experiment) -> Experiment:
        features = tuple(name for name in experiment.selection.features if name not in self.without)
        chosen = experiment.with_selection(Selection(features, experiment.selection.target))
        return chosen.with_options(**self.options)


@dataclass(frozen=True)
class Finding:
    """One sentence, with the causes that it names and what might mend them."""

    sentence: str
    causes: tuple[str, ...] = ()
    fixes: tuple[Fix, ...] = ()
    spoils_success: bool = False  # a converged run with this finding must not be called the best fit
    casts_doubt: bool = False  # it names no cause, yet the run must not look like a success
    blames_nothing: bool = False  # its test came out well, and it only says what was measured


def choose_the_rate(*, arrives: bool = True) -> Fix:
    return Fix("rate", _("Choose the rate for me"), ON_AUTO, arrives=arrives)


def use_rate(plan: Plan, rate: float, *, to_the_end: bool = True) -> Fix:
    """Set the rate, and keep the scaling in which it was judged."""
    options = {"learning_rate": rate, "kept_scale": plan.objective.scale} | (TO_THE_END if to_the_end else {})
    return Fix("rate", _("Use rate {rate}").format(rate=short(rate)), options, arrives=to_the_end)


def run_to_the_end() -> Fix:
    return Fix("finish", _("Run to the end"), TO_THE_END)


def take_steps(steps: int) -> Fix:
    return Fix("finish", _("Take {steps} steps").format(steps=f"{steps:,}"), {"steps": steps})


def use_adam() -> Fix:
    return Fix("adam", _("Use Adam"), ON_AUTO | {"optimizer": "adam"})


def use_momentum() -> Fix:
    return Fix("momentum", _("Use momentum"), ON_AUTO | {"optimizer": "momentum"})


def add_a_penalty(l2: float = 0.01) -> Fix:
    """On standardized features, one λ suits data in any units."""
    return Fix("penalty", _("Standardize, with a penalty"), ON_AUTO | {"l2": l2, "scale": "standard"})


def use_degree(degree: int, *, arrives: bool = True) -> Fix:
    label = _("Use degree {degree}").format(degree=degree)
    return Fix("degree", label, AFRESH | {"degree": degree}, arrives=arrives)


def without_cross_terms(*, arrives: bool) -> Fix:
    return Fix("cross-terms", _("Turn off cross terms"), AFRESH | {"cross_terms": False}, arrives=arrives)


def start_at(objective: Objective, label: str, point: Floats) -> Fix:
    start = tuple(rounded(value, 6) for value in objective.coordinates.to_data(point))
    return Fix("start", label, {"start": start} | TO_THE_END)


def last_resorts(plan: Plan) -> list[Fix]:
    """List the fixes for a run that no particular one mends."""
    if not plan.objective.rows:
        return [choose_the_rate(), Fix("plain", _("Use plain descent"), ON_AUTO | {"optimizer": "gd"})]
    fixes = [
        choose_the_rate(),
        Fix("auto", _("Choose the rate and scaling for me"), ON_AUTO | {"scale": "auto"}),
        Fix("plain", _("Use plain descent on all rows"), ON_AUTO | {"optimizer": "gd", "batch_size": None}),
    ]
    if not plan.spec.has_auto_start and plan.spec.changed(**AFRESH).has_auto_start:
        fixes.insert(0, Fix("start", _("Choose the start for me"), AFRESH | {"scale": "auto"}))
    return fixes
