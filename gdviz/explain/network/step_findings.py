"""What is wrong with the steps of a run with no known bottom: their length, their noise or their number."""

from dataclasses import replace

import numpy as np

from gdviz.core.i18n import _
from gdviz.core.text import exact, rounded, short
from gdviz.explain.findings import AUTO_RATE, TO_THE_END, Finding, Fix
from gdviz.runs.inquiry import Inquiry
from gdviz.runs.levelling import is_bouncing, late_cost
from gdviz.runs.trials import WORK, Trial

_SHORT = 500  # steps
_LONG = 20_000
_PROBE_WORK = WORK / 2


def is_mended(inquiry: Inquiry, trial: Trial, fix: Fix) -> bool:
    """A fix that promises to arrive must be clearly better. Of any other, a lower cost is enough."""
    if inquiry.landscape.yardstick.is_lower(trial.errors, inquiry.errors):
        return True
    there = inquiry.landscape.converted(trial.landscape, trial.end)
    if fix.arrives or there is None:
        return False
    return bool(inquiry.landscape.cost(there) < inquiry.late_cost - inquiry.noticeable / 2)


def _auto_rate() -> Fix:
    return Fix("rate", _("Choose the rate for me"), AUTO_RATE | TO_THE_END, arrives=False)


def _use_rate(inquiry: Inquiry, rate: float) -> Fix:
    options = {"learning_rate": rate, "kept_scale": inquiry.landscape.scale}
    return Fix("rate", _("Use rate {rate}").format(rate=short(rate)), options | TO_THE_END, arrives=False)


def _cost_after(inquiry: Inquiry, rate: float, steps: int = _SHORT) -> float:
    return late_cost(inquiry.costs_after(rate, steps, _PROBE_WORK))


def thrown_off(inquiry: Inquiry) -> Finding | None:
    """The cost shot up, and the same start does clearly better at a far lower rate."""
    plan = inquiry.plan
    costs = inquiry.trace.cost
    if plan.rate < 3 * inquiry.auto_rate or costs.max() < 1.5 * costs[0]:
        return None
    if not (inquiry.misses_a_pattern or inquiry.only_guesses):
        return None
    calmer = _use_rate(inquiry, inquiry.auto_rate)
    if not inquiry.is_beaten_by(inquiry.changed(calmer.options)):
        return None
    sentence = _(
        "A learning rate of {rate} is too high: its steps overshoot, and threw the cost up to {peak}."
    )
    sentence = sentence.format(rate=exact(plan.rate), peak=short(costs.max(), 3))
    return Finding(sentence, ("rate-too-high",), (_auto_rate(), calmer))


def _usual_cost(inquiry: Inquiry, *, all_rows: bool = False) -> float:
    """Of going on at the same rate. Both ways take the same steps, or a falling run would beat itself."""
    costs = inquiry.costs_after(inquiry.rate, _SHORT, _PROBE_WORK, all_rows=all_rows)
    return float(np.mean(costs[len(costs) // 2 :]))


def restless(inquiry: Inquiry) -> Finding | None:
    """The cost goes up and down, and calmer steps end lower than more of the same."""
    plan = inquiry.plan
    if not is_bouncing(inquiry.trace.cost):
        return None
    same = _usual_cost(inquiry)
    enough = min(same, inquiry.late_cost) - inquiry.noticeable / 2
    if plan.batch_size and _usual_cost(inquiry, all_rows=True) < enough:
        sentence = _("Each batch pulls in a different direction, so the cost jitters and does not settle.")
        decay = replace(_auto_rate(), code="decay", label=_("Let the rate decay"))
        whole = Fix(
            "batches", _("Use all rows"), {"batch_size": None} | AUTO_RATE | TO_THE_END, arrives=False
        )
        return Finding(sentence, ("batch-noise",), (decay, whole))
    if _cost_after(inquiry, inquiry.rate / 10) >= enough:
        return None
    sentence = _("The learning rate is so high that the steps hop over the bottom and back.")
    lower = _use_rate(inquiry, rounded(plan.rate / 5, 1))
    return Finding(sentence, ("rate-too-high",), (_auto_rate(), lower))


def timid(inquiry: Inquiry) -> Finding | None:
    """A rate at least thirty times as high gets much further."""
    rate = inquiry.plan.rate
    if inquiry.plan.spec.learning_rate is None or inquiry.auto_rate < 30 * rate:
        return None
    now = inquiry.trace.cost[-1]
    for steps in (_SHORT, _LONG):
        gain = now - _cost_after(inquiry, inquiry.auto_rate, steps)
        if gain > max(inquiry.noticeable, 2 * (now - _cost_after(inquiry, rate, steps))):
            sentence = _("The learning rate is far smaller than it needs to be.")
            return Finding(sentence, ("rate-too-low",), (_auto_rate(), _use_rate(inquiry, inquiry.auto_rate)))
    return None


def needs_steps(inquiry: Inquiry) -> Finding | None:
    """Going on lowers the cost: at the last rate or, under a schedule, at the first."""
    plan = inquiry.plan
    enough = inquiry.trace.cost[-1] - inquiry.noticeable / 2
    if inquiry.is_level:
        enough = 0.8 * inquiry.trace.cost[-1]
    if all(_cost_after(inquiry, plan.rate, steps) >= enough for steps in (_SHORT, _LONG)):
        return None
    more = rounded(inquiry.trace.steps + _LONG, 1)
    label = _("Take {steps} steps").format(steps=f"{more:,.0f}")
    fixes: tuple[Fix, ...] = (Fix("finish", label, {"steps": int(more)}, arrives=False),)
    if not plan.open_ended:
        fixes = (Fix("finish", _("Run to the end"), TO_THE_END, arrives=False), *fixes, _auto_rate())
    if plan.schedule != "constant":
        sentence = _("The schedule shrank the learning rate before the run arrived.")
    elif inquiry.is_level:
        sentence = _("It is on a plateau: with more steps, the cost falls again.")
    else:
        sentence = _("More steps lower the cost further.")
    return Finding(sentence, (), fixes)
