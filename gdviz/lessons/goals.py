"""Goals that the app can check, each with the number that it is about."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from operator import eq, gt, le, lt
from typing import Any

from gdviz.core.i18n import N_, _
from gdviz.core.settings.fields import OPTIONS
from gdviz.core.settings.options import COUNT, FRACTION, POSITIVE, Option, one_of
from gdviz.core.settings.spec import RunSpec
from gdviz.core.text import short
from gdviz.diagnosis.status import assess
from gdviz.training.criterion import STATUSES
from gdviz.training.run import Run


@dataclass(frozen=True)
class Condition:
    option: Option  # its label names a state and gives no order, so that it still reads well once met
    measure: Callable[[Run], Any]  # None where the run has no such number
    holds: Callable[[Any, Any], bool]  # of the measure and the wanted value
    show: Callable[[Any], str]
    absent: str = "–"


def _steps_to_arrive(run: Run) -> int | None:
    return None if assess(run) == "diverged" else run.steps_to_within_a_percent


CONDITIONS = {
    "status": Condition(
        Option(N_("A run that ends as “{value}”"), "", one_of(STATUSES)),
        assess,
        eq,
        lambda status: _(STATUSES[status]),
    ),
    "within_percent_by": Condition(
        Option(N_("Within 1% of the best cost by step {value}"), "", COUNT),
        _steps_to_arrive,
        le,
        lambda step: f"{step:,}",
        N_("not within 1% at any step"),
    ),
    "cost_below": Condition(
        Option(N_("A final cost below {value}"), "", POSITIVE),
        lambda run: run.cost,
        lt,
        short,
    ),
    "start_cost_below": Condition(
        Option(N_("A starting cost below {value}"), "", POSITIVE),
        lambda run: float(run.trace.cost[0]),
        lt,
        short,
    ),
    "test_rmse_below": Condition(
        Option(N_("A test RMSE below {value}"), "", POSITIVE),
        lambda run: run.test_rmse,
        le,
        short,
    ),
    "accuracy_above": Condition(
        Option(N_("An accuracy above {value}"), "", FRACTION),
        lambda run: run.scores["train"].accuracy,
        gt,
        lambda share: f"{short(100 * share)}%",
    ),
    "recall_above": Condition(
        Option(N_("A recall above {value}"), "", FRACTION),
        lambda run: run.scores.get("validation", run.scores["train"]).recall,
        gt,
        lambda share: f"{short(100 * share)}%",
    ),
}


@dataclass(frozen=True)
class Standing:
    """A standing is how a run does on one part of a goal."""

    wanted: str
    now: str = "…"  # empty where it would only repeat what is wanted
    met: bool = False


@dataclass(frozen=True, eq=False)
class Goal:
    conditions: Mapping[str, Any]
    settings: Mapping[str, Any]  # that the run must have
    given: RunSpec  # as the step starts

    def reached(self, run: Run) -> bool:
        return run.finished and all(standing.met for standing in self.standings(run))

    def standings(self, run: Run | None) -> tuple[Standing, ...]:
        """Return a standing for each part. Without a finished run, they only say what is wanted."""
        finished = run if run and run.finished else None
        return (
            *(self._of_condition(key, finished) for key in self.conditions),
            *(self._of_setting(name, finished) for name in self.settings),
        )

    def _of_condition(self, key: str, run: Run | None) -> Standing:
        condition = CONDITIONS[key]
        value = self.conditions[key]
        wanted = _(condition.option.label).format(value=condition.show(value))
        if run is None:
            return Standing(wanted)
        measure = condition.measure(run)
        if measure is None:
            return Standing(wanted, _(condition.absent))
        return Standing(wanted, condition.show(measure), bool(condition.holds(measure, value)))

    def _of_setting(self, name: str, run: Run | None) -> Standing:
        option = OPTIONS[name]
        value = self.settings[name]
        # A value that the student has to find is the solution, so only one to keep is named.
        is_given = getattr(self.given, name) == value
        words = _("{option} kept at “{value}”") if is_given else _("The right setting of {option}")
        wanted = words.format(option=_(option.label), value=option.in_words(value))
        if run is None:
            return Standing(wanted, "") if is_given else Standing(wanted)
        now = getattr(run.plan.spec, name)
        if is_given and now == value:
            return Standing(wanted, "", True)
        return Standing(wanted, option.in_words(now), now == value)
