"""A validation curve: the cost on training and on held-out rows, for each value of one option."""

import math
import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gdviz.core import limits
from gdviz.core.arrays import Floats
from gdviz.core.catalog.costs import COSTS
from gdviz.core.data.dataset import Dataset
from gdviz.core.errors import InputError, Progress
from gdviz.core.i18n import N_, _
from gdviz.core.settings.fields import OPTIONS
from gdviz.core.settings.options import Option, number_where, one_of
from gdviz.core.settings.spec import RunSpec
from gdviz.objectives.objective import fitted_objective
from gdviz.objectives.problem import dense_problem
from gdviz.training.execute import complete
from gdviz.training.folds import scoring_folds
from gdviz.training.trials import Trial, at_the_optimum

USUAL_FOLDS = 5
VARY = Option(
    N_("The option to vary"),
    N_("The option whose values are tried. Default: the degree, or a network's hidden units."),
    one_of({"degree": N_("degree"), "l2": N_("penalty λ"), "hidden": N_("hidden units")}),
)
FOLDS = Option(
    N_("The number of folds"),
    N_("How many parts the rows are cut into. Each is held out once. Default: 5."),
    number_where(lambda count: count >= 2 and count.is_integer(), N_("a whole number, 2 or more")),
)
_MOST_DEGREE = 12
_UNITS = (1, 2, 4, 8, 16, 32)
_DECADES_OF_PENALTY = (-6, 1)  # for features whose variance is 1
_MOST_PENALTIES = 16
_THREADS = min(os.cpu_count() or 1, 4)  # each holds the rows of a fold
_BETWEEN_LOOKS = 0.05  # seconds, at whether the work was cancelled


@dataclass(frozen=True, eq=False)
class ValidationCurve:
    """The costs are means over the folds, without the penalty, and are infinite where a run diverged."""

    option: str
    values: list[Any]
    train: Floats  # in both, NaN until that value is fitted
    validation: Floats
    folds: int
    spec: RunSpec = field(repr=False)

    @property
    def best_index(self) -> int | None:
        """This is the place of the lowest validation cost. It is None until every value is fitted."""
        if np.isnan(self.validation).any() or np.isinf(self.validation).all():
            return None
        return int(self.validation.argmin())

    @property
    def best(self) -> Any:
        return None if self.best_index is None else self.values[self.best_index]

    def options_for(self, index: int) -> dict[str, Any]:
        """Return the options that adopt one of the values, with the scaling that it was tried under."""
        scaling = {} if self.spec.scale == "auto" or self.option != "l2" else {"scale": self.spec.scale}
        return {self.option: self.values[index], **scaling}

    @property
    def cost_name(self) -> str:
        cost = COSTS[self.spec.cost]
        return _((cost if cost.averaged else COSTS["mse"]).label)


def variable_options(spec: RunSpec) -> list[str]:
    """Return the options that can be varied under these settings. The one that suits them is first."""
    names = ["hidden", "l2", "degree"] if spec.hidden else ["degree", "l2", "hidden"]
    return [name for name in names if spec.uses(name) and (name != "hidden" or spec.allows(hidden=1))]


def suitably_scaled(spec: RunSpec, option: str) -> RunSpec:
    """Powers differ so much in size that one penalty suits them all only once they are standardized."""
    has_powers = spec.uses("degree") and spec.degree > 1 and not spec.hidden
    return spec.changed(scale="standard") if option == "l2" and has_powers and spec.scale == "auto" else spec


def _suitable_values(data: Dataset, spec: RunSpec, option: str) -> list[Any]:
    """Return values from a model that is too simple to one that is too flexible, within the limits."""
    if option == "l2":
        return _penalties(data, spec)
    values: list[Any] = []
    layers = len(spec.hidden or [0])
    wanted = range(1, _MOST_DEGREE + 1) if option == "degree" else [(units,) * layers for units in _UNITS]
    with suppress(InputError):  # the larger ones are over a limit
        for value in wanted:
            problem = dense_problem(data, spec.changed(**{option: value}))
            has_enough_rows = problem.design.size <= problem.design.rows * (1 - 1 / USUAL_FOLDS)
            if option == "degree" and len(values) >= 2 and not has_enough_rows:
                break
            values.append(value)
    return values


def _penalties(data: Dataset, spec: RunSpec) -> list[float]:
    """Return powers of ten around the variances of the weights' terms, where a penalty begins to tell."""
    variances = np.ones(1)
    if spec.uses("degree") and not spec.hidden and spec.scale in ("auto", "none"):
        deviations = dense_problem(data, spec).design.deviation
        variances = deviations[deviations > 0] ** 2 if deviations.any() else variances
    low = math.floor(math.log10(variances.min())) + _DECADES_OF_PENALTY[0]
    high = math.ceil(math.log10(variances.max())) + _DECADES_OF_PENALTY[1]
    decades = range(low, high + 1, math.ceil((high + 1 - low) / _MOST_PENALTIES))
    return [float(f"1e{decade}") for decade in decades]


def growing_curve(
    data: Dataset, spec: RunSpec, option: str, values: Iterable[Any] | None, count: int, progress: Progress
) -> Iterator[ValidationCurve]:
    """Yield the curve before any fit, and again whenever more values have been fitted on all folds."""
    if option not in variable_options(spec):
        raise InputError(_("This model has no {option} to vary.").format(option=VARY.in_words(option)))
    if values is None:
        spec = suitably_scaled(spec, option)
    tried = _suitable_values(data, spec, option) if values is None else list(values)
    if not tried:
        raise InputError(_("Give at least one value of {option}.").format(option=_(OPTIONS[option].label)))
    limits.FITS.check(len(tried) * count)
    parts = scoring_folds(data, spec, count)
    for value in tried:  # so that a refusal comes before the long work
        fitted_objective(data, spec.changed(**{option: value}))
    unknown = np.full(len(tried), np.nan)
    curve = ValidationCurve(option, tried, unknown, unknown, count, spec)
    yield curve

    cancelled = threading.Event()

    def check(_share: float) -> None:
        if cancelled.is_set():
            raise CancelledError

    def mean_costs(value: Any) -> Floats:
        costs = [_fold_costs(rows, fold.changed(**{option: value}), check) for rows, fold in parts]
        return np.mean(costs, 0)

    with ThreadPoolExecutor(_THREADS) as pool:
        futures = [pool.submit(mean_costs, value) for value in tried]
        try:
            pending = set(futures)
            while pending:
                progress(1 - len(pending) / len(futures))
                arrived, pending = wait(pending, _BETWEEN_LOOKS)
                if arrived:
                    costs = [(np.nan, np.nan) if each in pending else each.result() for each in futures]
                    train, validation = np.array(costs).T
                    yield replace(curve, train=train, validation=validation)
        finally:
            cancelled.set()


def _fold_costs(data: Dataset, spec: RunSpec, check: Progress) -> Sequence[float]:
    """Fit one fold, and return the cost of a row of its training rows and of its held-out rows."""
    check(0)
    objective = fitted_objective(data, spec)
    examples = objective.problem.examples
    if missing := set(examples.y) - set(examples.train.y) if examples.classes else None:
        message = _("One fold has no “{name}” left to train on. Add rows of it, or use a random split.")
        raise InputError(message.format(name=(examples.class_names or [])[int(min(missing))]))
    falls_short = spec.steps is not None or spec.epochs is not None or spec.constants.get("weight_decay")
    trial = None if falls_short else at_the_optimum(objective, spec)
    if trial is None:
        run = complete(data, spec, check)
        if run.evident_status == "diverged":
            return np.inf, np.inf
        trial = Trial.of(run)
    parts = ("train", "test" if spec.early_stopping else "validation")
    costs = np.array([trial.objective.cost_on(part, trial.end) for part in parts])
    if not COSTS[spec.cost].averaged:
        costs /= [len(examples.parts[part].y) for part in parts]
    return [cost if math.isfinite(cost) else np.inf for cost in costs.tolist()]
