"""What can be wrong with the steps themselves: their length, their noise or their number."""

from dataclasses import replace

import numpy as np

from gdviz.core.catalog.costs import COSTS
from gdviz.core.i18n import _
from gdviz.core.text import exact, rounded, short
from gdviz.diagnosis.causes import classes, features, units
from gdviz.diagnosis.causes.cause import Role, cause
from gdviz.diagnosis.evidence import BottomEvidence, DescentEvidence, Evidence, Unrest, hops_at_the_end
from gdviz.diagnosis.findings import (
    ON_AUTO,
    TO_THE_END,
    Finding,
    Fix,
    choose_the_rate,
    run_to_the_end,
    take_steps,
    use_rate,
)
from gdviz.diagnosis.level_evidence import LONG_PROBE, SHORT_PROBE, LevelEvidence
from gdviz.objectives.reference.curvature import StableLimit, stability
from gdviz.training.trials import TRIAL_ROWS, TRIAL_WORK

_NARROW_VALLEY = (classes.nearly_separable, features.unscaled, features.correlated)
_CALMER = 5  # a rate that is too high is divided by this, where theory has no better one


# Too high a rate


@cause("", Role.REASON, Evidence, when="diverged")
def summed_cost(evidence: Evidence) -> Finding | None:
    rows = evidence.plan.batch_size or evidence.objective.rows
    if COSTS[evidence.spec.cost].averaged or rows <= 1:
        return None
    sentence = _(
        "This cost adds up {rows} squared errors, so their gradient is {rows} times that of their mean, "
        "and the limit is lower."
    )
    mean = Fix("mean", _("Use the mean"), {"cost": "mse"}, arrives=False)
    return Finding(sentence.format(rows=f"{rows:,}"), fixes=(mean,))


@cause(
    "rate-too-high",
    Role.STORY,
    Evidence,
    when="diverged",
    leads_to=(features.steep, summed_cost, features.unscaled_for_a_network),
)
def overshoots(evidence: Evidence) -> Finding:
    plan = evidence.plan
    limit = plan.limit
    if limit is None:
        sentence = _("Diverged: at a learning rate of {rate}, each step overshoots further than the last.")
    elif limit.sharp and not plan.objective.rows:
        sentence = _(
            "Diverged: a learning rate of {rate} overshoots further with each step; it must stay below "
            "{limit}."
        )
    elif limit.sharp:
        sentence = _(
            "Diverged: a learning rate of {rate} overshoots further with each step; "
            "on this data it must stay below {limit}."
        )
    else:
        sentence = _("Diverged: a learning rate of {rate} overshoots; any rate below {limit} is safe here.")
    sentence = sentence.format(rate=exact(plan.rate), limit=limit.below(5) if limit else "")
    return Finding(sentence, fixes=evidence.better_rates(rounded(plan.rate / 10, 1), arrives=False)[:1])


@cause("rate-too-high", Role.STORY, BottomEvidence)
def over_the_local_limit(evidence: BottomEvidence) -> Finding | None:
    """Only the bottom is too sharply curved for the rate, so the run hops about it without blowing up."""
    plan = evidence.plan
    reference = evidence.objective.reference
    is_steady = plan.schedule == "constant" and plan.optimizer.stability and not plan.needs_decay
    if not is_steady or reference.convex or not evidence.is_hopping:
        return None
    floor = reference.valley_floor(evidence.run.end)
    hessian = np.nan if floor is None else evidence.objective.hessian(floor)
    if not np.isfinite(hessian).all():
        return None
    steepest = float(np.linalg.eigvalsh(hessian)[-1])
    limit = StableLimit(stability(plan.optimizer, plan.spec.constants) / steepest, sharp=False)
    if not 0 < limit.rate < plan.rate:
        return None
    sentence = _(
        "Oscillating: at step {steps} the cost is {cost}. A learning rate of {rate} is too high for the "
        "bottom of this valley, so the steps hop across it; there it must stay below {limit}."
    ).format(rate=exact(plan.rate), limit=limit.below(5), **evidence.standing)
    return Finding(sentence, fixes=(use_rate(plan, rounded(limit.rate / 2, 1)), choose_the_rate()))


def _calmer_steps(evidence: Evidence, unrest: Unrest) -> tuple[Fix, ...]:
    if unrest == "rate":
        fixes = evidence.better_rates(rounded(evidence.plan.rate / _CALMER, 1))
    else:
        decay = replace(choose_the_rate(), code="decay", label=_("Let the rate decay"))
        whole = Fix("batches", _("Use all rows"), ON_AUTO | {"batch_size": None})
        # A fix first tries to change only what it says. If the run then cannot arrive, auto takes the rate.
        fixes = (replace(whole, options=TO_THE_END | {"batch_size": None}), whole)
        if evidence.plan.schedule == "constant":
            fixes = (replace(decay, options=TO_THE_END | {"schedule": "cosine"}), decay, *fixes)
    if evidence.objective.reference.bottomless:
        return (choose_the_rate(arrives=False),)
    return fixes


@cause("rate-too-high", Role.REASON, Evidence)
def hops(evidence: Evidence) -> Finding | None:
    if evidence.unrest != "rate":
        return None
    sentence = _("The learning rate is so high that the steps hop over the bottom and back.")
    return Finding(sentence, fixes=_calmer_steps(evidence, "rate"))


@cause("", Role.REASON, LevelEvidence, when="converged")
def hops_at_a_level(evidence: LevelEvidence) -> Finding | None:
    """The run has learnt what it can. The rate is blamed for the hops only if a lower one comes to rest."""
    if evidence.is_solved or not evidence.is_hopping:
        return None
    calmer = use_rate(evidence.plan, rounded(evidence.plan.rate / _CALMER, 1))
    trial = evidence.trials.run(calmer.options, TRIAL_WORK, TRIAL_ROWS)
    if trial is None or hops_at_the_end(trial) or not trial.cost < trial.trace.cost[0]:
        return None
    baseline = evidence.baseline
    if baseline.is_lower(evidence.errors, baseline.errors(trial.model, trial.end)):
        return None
    sentence = _("At a learning rate of {rate}, the steps do not hop.")
    fix = replace(calmer, works=lambda _trial: True)
    return Finding(sentence.format(rate=short(calmer.options["learning_rate"])), fixes=(fix,))


@cause("rate-too-high", Role.REASON, DescentEvidence)
def thrown_up_at_first(evidence: DescentEvidence) -> Finding | None:
    if not (evidence.was_thrown_up and evidence.has_far_to_go):
        return None
    sentence = _(
        "The rate was too high at first: the cost rose to {cost} before the schedule had lowered it."
    )
    fix = choose_the_rate(arrives=not evidence.objective.reference.bottomless)
    return Finding(sentence.format(cost=short(evidence.trace.cost.max(), 2)), fixes=(fix,))


@cause("rate-too-high", Role.REASON, LevelEvidence, leads_to=units.FLAT_UNITS)
def thrown_off(evidence: LevelEvidence) -> Finding | None:
    """The cost shot up, and the same start does clearly better at a far lower rate."""
    plan = evidence.plan
    costs = evidence.trace.cost
    auto_rate = evidence.trials.auto_rate
    if plan.rate < 3 * auto_rate or costs.max() < 1.5 * costs[0]:
        return None
    if not (evidence.misses_a_pattern or evidence.only_guesses):
        return None
    if not evidence.is_beaten_by(evidence.trials.rerun(use_rate(plan, auto_rate).options)):
        return None
    sentence = _(
        "A learning rate of {rate} is too high: its steps overshoot, and raised the cost to {peak}."
    ).format(rate=exact(plan.rate), peak=short(costs.max(), 3))
    return Finding(sentence, fixes=evidence.better_rates(auto_rate))


# Too low a rate


@cause("rate-too-low", Role.REASON, Evidence)
def timid(evidence: Evidence) -> Finding | None:
    if not evidence.rate_is_timid:
        return None
    sentence = _("The learning rate is far smaller than it needs to be.")
    if limit := evidence.plan.limit:
        sentence = _(
            "The learning rate is far smaller than it needs to be: any rate below {limit} is stable."
        ).format(limit=limit.below())
    if evidence.objective.reference.bottomless:
        return Finding(sentence, fixes=(choose_the_rate(arrives=False),))
    return Finding(sentence, fixes=evidence.better_rates(evidence.trials.auto_rate))


@cause("rate-too-low", Role.REASON, Evidence, leads_to=_NARROW_VALLEY)
def timid_above_all(evidence: Evidence) -> Finding | None:
    """The low rate matters more than unrest, and more than a narrow valley, which is then named as well."""
    return timid.test(evidence) if evidence.rate_is_timid and evidence.rate_matters_most else None


# Noise and decay


@cause("batch-noise", Role.REASON, Evidence)
def batch_noise(evidence: Evidence) -> Finding | None:
    if evidence.unrest != "batches":
        return None
    if isinstance(evidence, BottomEvidence) and evidence.is_short_without_noise:
        return None
    sentence = _("Each batch pulls in a different direction, so the cost jitters and does not settle.")
    return Finding(sentence, fixes=_calmer_steps(evidence, "batches"))


@cause("weight-decay", Role.REASON, Evidence, leads_to=units.FLAT_UNITS)
def weight_decay(evidence: Evidence) -> Finding | None:
    if not evidence.spec.constants.get("weight_decay") or evidence.objective.reference.bottomless:
        return None
    if not evidence.ends_far_lower({"weight_decay": 0.0}):
        return None
    sentence = _("Weight decay shrinks every parameter at each step, which holds the run back.")
    fix = Fix("decay-off", _("Turn off weight decay"), {"weight_decay": 0.0} | TO_THE_END)
    return Finding(sentence, fixes=(fix,))


# Too few steps


@cause("", Role.REASON, BottomEvidence)
def schedule_ended_early(evidence: BottomEvidence) -> Finding | None:
    """Going on at one of the schedule's earlier rates gets further."""
    run = evidence.run
    rates = [rate for rate in run.plan.rate * np.array([1, 1e-2, 1e-4]) if rate > run.plan.rate_at(run.steps)]
    if not any(
        evidence.excess_after(rate, all_rows=True) < 0.9 * (run.cost - evidence.lowest) for rate in rates
    ):
        return None
    fix = choose_the_rate() if evidence.spec.learning_rate else run_to_the_end()
    return Finding(
        _("The schedule shrank the learning rate before the run reached the minimum."), fixes=(fix,)
    )


@cause("", Role.REASON, BottomEvidence)
def will_jitter(evidence: BottomEvidence) -> Finding | None:
    """The jitter is not why the run is short of the bottom now, so this names no cause."""
    unrest = evidence.forecast.later_unrest
    if unrest is None:
        return None
    sentence = _("It needs more steps. Near the bottom it will then jitter, unless the rate decays.")
    return Finding(sentence, fixes=_calmer_steps(evidence, unrest))


@cause("", Role.REASON, Evidence)
def only_needs_steps(evidence: Evidence) -> Finding | None:
    if evidence.steps_left is None:
        return None
    if evidence.plan.open_ended:
        return Finding(_("The run used all the steps that it may take."))
    return Finding(_("It only needs more steps."))


@cause("", Role.REASON, LevelEvidence)
def more_steps_help(evidence: LevelEvidence) -> Finding | None:
    """Going on lowers the cost: at the last rate or, under a schedule, at the first."""
    plan = evidence.plan
    now = evidence.trace.cost[-1]
    enough = 0.8 * now if evidence.is_level else now - evidence.noticeable / 2
    if all(evidence.cost_after(plan.rate, steps) >= enough for steps in (SHORT_PROBE, LONG_PROBE)):
        return None
    more = take_steps(int(rounded(evidence.run.steps + LONG_PROBE, 1)))
    if plan.schedule != "constant":
        sentence = _("The schedule shrank the learning rate before the run reached the minimum.")
    elif evidence.is_level:
        sentence = _("It is on a plateau: with more steps, the cost falls again.")
    else:
        sentence = _("More steps lower the cost further.")
    return Finding(
        sentence, fixes=(more,) if plan.open_ended else (run_to_the_end(), more, choose_the_rate())
    )
