"""Goals that the app can check."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from gdviz.core.i18n import N_, _
from gdviz.core.options import COUNT, FRACTION, POSITIVE, Option, one_of
from gdviz.core.spec import OPTIONS
from gdviz.runs.run import Run
from gdviz.runs.status import STATUSES


@dataclass(frozen=True)
class Condition:
    option: Option  # its label is the sentence
    holds: Callable[[Run, Any], bool]


def _at_most(value: float | None, most: float) -> bool:
    return value is not None and value <= most


CONDITIONS = {
    "status": Condition(
        Option(N_("Make the run end as “{value}”."), "", one_of(STATUSES)),
        lambda run, status: run.status == status,
    ),
    "within_percent_by": Condition(
        Option(N_("Get within 1% of the best cost by step {value}."), "", COUNT),
        lambda run, step: run.status != "diverged" and _at_most(run.steps_to_within_a_percent, step),
    ),
    "cost_below": Condition(
        Option(N_("End with a cost below {value}."), "", POSITIVE), lambda run, cost: run.cost < cost
    ),
    "start_cost_below": Condition(
        Option(N_("Start with a cost below {value}."), "", POSITIVE),
        lambda run, cost: run.trace.cost[0] < cost,
    ),
    "test_rmse_below": Condition(
        Option(N_("Get the test RMSE below {value}."), "", POSITIVE),
        lambda run, error: _at_most(run.test_rmse, error),
    ),
    "accuracy_above": Condition(
        Option(N_("Get the accuracy above {value}."), "", FRACTION),
        lambda run, share: (run.scores["train"].accuracy or 0) > share,
    ),
}


@dataclass(frozen=True, eq=False)
class Goal:
    conditions: Mapping[str, Any]
    settings: Mapping[str, Any]  # that the run must have

    def reached(self, run: Run) -> bool:
        as_asked = all(getattr(run.plan.spec, name) == value for name, value in self.settings.items())
        return (
            run.finished
            and as_asked
            and all(CONDITIONS[key].holds(run, value) for key, value in self.conditions.items())
        )

    @property
    def text(self) -> str:
        options = [(CONDITIONS[key].option, value) for key, value in self.conditions.items()]
        sentences = [_(option.label).format(value=option.in_words(value)) for option, value in options]
        settings = [
            _("Have {option} set to “{value}”.").format(
                option=_(OPTIONS[name].label), value=OPTIONS[name].in_words(value)
            )
            for name, value in self.settings.items()
        ]
        return " ".join(sentences + settings)
