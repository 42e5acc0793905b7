"""Why descent did not arrive, and what would get it there."""

from dataclasses import replace

import numpy as np

from gdviz.analysis.findings import AUTO_RATE, TO_THE_END, Finding, Fix
from gdviz.analysis.plan import Plan
from gdviz.analysis.probes import Forecast, Probes
from gdviz.analysis.problem import problem_for
from gdviz.analysis.status import Outcome
from gdviz.analysis.stopping import misses
from gdviz.core.i18n import _
from gdviz.core.text import exact, listing, rounded, short
from gdviz.core.trace import Trace

_NARROW = 300  # a condition number from which the shape of the valley is to blame


def _standardized(plan: Plan) -> tuple[float, float]:
    """The condition number and the steepest curvature that standardizing would give."""
    problem = problem_for(plan.problem.design.data, plan.spec, "standard")
    return problem.condition, float(problem.curvatures[0])


def _rescale(plan: Plan, scale: str) -> Fix:
    names = plan.problem.design.names
    label = _("Whiten")
    if scale == "standard":
        label = _("Standardize {name}").format(name=names[0]) if len(names) == 1 else _("Standardize")
    if plan.spec.l2:
        # Scaling that is asked for would change what the penalty measures.
        label, scale = _("Choose the scaling"), "auto"
    return Fix("scale", label, {"scale": scale} | AUTO_RATE | TO_THE_END)


def _unscaled(plan: Plan) -> Finding:
    design = plan.problem.design
    sizes = np.where(design.constant, 1, np.hypot(design.mean, design.deviation))
    offsets = np.abs(design.mean) / np.where(design.constant, np.inf, design.deviation)
    term = int(np.argmax(np.maximum(np.maximum(sizes, 1 / sizes), offsets)))
    column = design.train.x[:, term]
    sentence = _("{name} runs from {low} to {high}, and unscaled that makes the cost a steep, narrow valley.")
    sentence = sentence.format(name=design.names[term], low=short(column.min()), high=short(column.max()))
    if _standardized(plan)[0] < 5_000:
        return Finding(sentence, ("unscaled-features",), (_rescale(plan, "standard"),))
    return Finding(sentence, ("unscaled-features", "correlated-features"), (_rescale(plan, "whiten"),))


def _correlated(plan: Plan) -> Finding:
    design = plan.problem.task.design
    flattest = np.abs(problem_for(design.data, plan.spec, "standard").axes[-1, : len(design.terms)])
    pair = sorted(np.argsort(flattest)[-2:])
    first, second = design.triangle[:, pair].T
    if first @ second > 0.7 * np.linalg.norm(first) * np.linalg.norm(second):
        sentence = _(
            "{first} and {second} rise and fall together, which makes the cost a long, narrow valley."
        )
        sentence = sentence.format(first=design.names[pair[0]], second=design.names[pair[1]])
    else:
        involved = np.union1d(pair, np.flatnonzero(flattest > 0.3 * flattest.max()))
        sentence = _(
            "The weights of {names} can stand in for each other, which makes the cost a long, narrow valley."
        )
        sentence = sentence.format(names=listing((design.names[term] for term in involved), 4))
    return Finding(sentence, ("correlated-features",), (_rescale(plan, "whiten"),))


def _shape(outcome: Outcome) -> Finding | None:
    plan = outcome.plan
    problem = plan.problem
    if problem.condition < _NARROW or plan.scale == "whiten" or not _along_the_valley(outcome):
        return None
    if plan.scale == "none" and problem.condition > 10 * _standardized(plan)[0]:
        return _unscaled(plan)
    return _correlated(plan) if len(problem.design.terms) > 1 else None


def _along_the_valley(outcome: Outcome) -> bool:
    """Some of the way that is left runs where the cost is far flatter than across."""
    problem = outcome.plan.problem
    flat = problem.axes[problem.curvatures < problem.curvatures[0] / 30]
    error = (outcome.trace.parameters[-1] - outcome.best) @ flat.T @ flat
    return bool(misses(problem, outcome.best + error, outcome.best).max() > 1)


def _auto_rate() -> Fix:
    return Fix("rate", _("Choose the rate for me"), AUTO_RATE | TO_THE_END)


def _half_the_limit(plan: Plan, *, arrives: bool) -> Fix:
    if plan.limit is None or not plan.limit.sharp:
        return _auto_rate()
    rate = rounded(plan.limit.rate / 2, 1)
    options = {"learning_rate": rate, "kept_scale": plan.scale} | (TO_THE_END if arrives else {})
    return Fix("rate", _("Use rate {rate}").format(rate=short(rate)), options, arrives=arrives)


def last_resorts() -> tuple[Fix, ...]:
    """For a run that no particular fix mends."""
    auto = AUTO_RATE | TO_THE_END
    return (
        _auto_rate(),
        Fix("auto", _("Choose the rate and scaling for me"), auto | {"scale": "auto"}),
        Fix("plain", _("Use plain descent on all rows"), auto | {"optimizer": "gd", "batch_size": None}),
    )


def why_diverged(outcome: Outcome) -> list[Finding]:
    plan, limit = outcome.plan, outcome.plan.limit
    if limit is None:
        sentence = _("Diverged: at a learning rate of {rate}, each step overshoots further than the last.")
    elif limit.sharp:
        sentence = _(
            "Diverged: a learning rate of {rate} overshoots further with each step; "
            "on this data it must stay below {limit}."
        )
    else:
        sentence = _("Diverged: a learning rate of {rate} overshoots; any rate below {limit} is safe here.")
    sentence = sentence.format(rate=exact(plan.rate), limit=limit.below(5) if limit else "")
    findings = [Finding(sentence, ("rate-too-high",), (_half_the_limit(plan, arrives=False),))]
    if plan.scale == "none" and plan.problem.curvatures[0] > 100 * _standardized(plan)[1]:
        findings.append(_unscaled(plan))
    return findings + _summed(plan)


def _summed(plan: Plan) -> list[Finding]:
    rows = plan.batch_size or plan.problem.design.rows
    if plan.problem.task.cost.averaged or rows == 1:
        return []
    sentence = _(
        "This cost adds up {rows} squared errors, so their gradient is {rows} times that of their mean, "
        "and the limit is lower."
    )
    mean = Fix("mean", _("Use the mean"), {"cost": "mse"}, arrives=False)
    return [Finding(sentence.format(rows=f"{rows:,}"), (), (mean,))]


def why_trapped(outcome: Outcome) -> list[Finding]:
    problem = outcome.plan.problem
    sentence = _(
        "Stuck in a local minimum: the cost is {cost} here and {best} in a deeper valley. "
        "Descent only goes downhill, so the start decides where it ends."
    ).format(cost=short(outcome.trace.cost[-1]), best=short(outcome.best_cost))
    beside = outcome.best + 0.3 * problem.axes[0] / np.sqrt(
        problem.curvatures[0] / 2 / _total_weight(outcome.plan)
    )
    start = tuple(rounded(value, 6) for value in problem.scaling.to_data(beside))
    return [
        Finding(
            sentence, (), (Fix("start", _("Start in the deepest valley"), {"start": start} | TO_THE_END),)
        )
    ]


def _total_weight(plan: Plan) -> float:
    rows = plan.problem.design.rows
    return rows * plan.problem.task.cost.row_weight(rows)


def why_jittering(probes: Probes, trace: Trace) -> Finding | None:
    """Where more of the same steps bring the end of the trace no nearer, but calmer steps do."""
    plan = probes.outcome.plan
    rate = plan.rate_at(max(probes.outcome.trace.steps - 1, 0))
    if plan.limit is not None and plan.limit.sharp:
        # Just under the limit, the steepest direction is the slowest to settle.
        slack = 1 - rate / plan.limit.rate
        return _hopping(plan) if slack < min(0.05, 1 / plan.problem.condition) else None
    floor = probes.excess_after(trace, rate)
    if floor <= 0.2 * probes.excess(trace):
        return None
    wild = floor > 10 * probes.outcome.best_cost and floor > 0.1 * probes.outcome.trace.cost[0]
    if plan.batch_size and not wild and probes.excess_after(trace, rate, all_rows=True) < floor / 2:
        return _batch_noise(plan)
    lower = min(rate / 10, probes.trials.auto_rate(plan))
    calmer = probes.excess_after(trace, lower)
    if plan.problem.task.model.convex:
        return _hopping(plan) if calmer < floor / 2 else None
    # Among many valleys, calmer steps may well settle in a high one.
    hops = plan.problem.shift(np.diff(trace.parameters[-9:], axis=0))
    return _hopping(plan) if calmer < floor and len(hops) > 1 and np.median(hops) > 0.01 else None


def _hopping(plan: Plan) -> Finding:
    sentence = _("The learning rate is so high that the steps hop over the bottom and back.")
    return Finding(sentence, ("rate-too-high",), (_half_the_limit(plan, arrives=True),))


def _batch_noise(plan: Plan) -> Finding:
    sentence = _("Each batch pulls in a slightly different direction, so the run jitters about the best fit.")
    whole = Fix("batches", _("Use all rows"), {"batch_size": None} | AUTO_RATE | TO_THE_END)
    decay = replace(_auto_rate(), code="decay", label=_("Let the rate decay"))
    return Finding(sentence, ("batch-noise",), (decay, whole) if plan.schedule == "constant" else (whole,))


def why_slow(probes: Probes, forecast: Forecast) -> list[Finding]:
    """The weightiest reason first."""
    plan = probes.outcome.plan
    if plan.schedule != "constant" and (rough := _rough_start(probes)):
        return [rough]
    shape = _shape(probes.outcome)
    timid = _timid(probes)
    if shape and timid:
        # A narrow valley slows plain descent by its condition number, and an adaptive optimizer far less.
        slowed = 10 * probes.trials.auto_rate(plan) / plan.rate
        return [timid, shape] if plan.optimizer.stride or slowed > plan.problem.condition else [shape]
    return [shape or timid or _ended_early(probes) or _otherwise(probes, forecast)]


def _rough_start(probes: Probes) -> Finding | None:
    """A run on a schedule that would have ended far lower with a lower rate, or without batches."""
    plan = probes.outcome.plan
    costs = probes.outcome.trace.cost
    excess = float(costs[-1]) - probes.outcome.best_cost
    if plan.spec.learning_rate is not None and (np.diff(costs) > 0).any():
        lower = min(plan.rate / 10, probes.trials.auto_rate(plan))
        if costs.max() > costs[0] and probes.excess_if(rate=lower) < excess / 2:
            return _hopping(plan)
    if plan.batch_size and probes.excess_if(batch_size=None) < excess / 10:
        return _batch_noise(plan)
    return None


def _otherwise(probes: Probes, forecast: Forecast) -> Finding:
    outcome = probes.outcome
    plan = outcome.plan
    if forecast.stalled is not None and (later := why_jittering(probes, forecast.stalled)):
        sentence = _("More steps will bring it nearer, but never to rest.") + " " + later.sentence
        return replace(later, sentence=sentence)
    narrow = plan.scale == "none" and plan.problem.condition > max(30, 5 * _standardized(plan)[0])
    if narrow and _along_the_valley(outcome):
        return Finding(_("The valley is long and narrow."), (), (_rescale(plan, "standard"),))
    if forecast.steps is not None:
        if plan.open_ended:
            return Finding(_("The run used all the steps that it may take."))
        return Finding(_("It only needs more steps."))
    return Finding(_("gdviz cannot tell what holds it back. Compare it with a run at another learning rate."))


def _timid(probes: Probes) -> Finding | None:
    """A rate thirty times as high would be stable, or gets further."""
    plan = probes.outcome.plan
    trace = probes.outcome.trace
    if plan.spec.learning_rate is None:
        return None
    fixes = (_half_the_limit(plan, arrives=True),)
    if plan.limit is not None:
        sentence = _(
            "The learning rate is far smaller than it needs to be: any rate below {limit} is stable."
        )
        found = Finding(sentence.format(limit=plan.limit.below()), ("rate-too-low",), fixes)
        return found if plan.rate < plan.limit.rate / 30 else None
    now = probes.excess(trace)
    same = probes.excess_after(trace, plan.rate)
    if same < now / 10:
        return None
    for rate in (30 * plan.rate, probes.trials.auto_rate(plan)):
        if rate >= 30 * plan.rate and now - probes.excess_after(trace, rate) > 1.1 * max(now - same, 0):
            return Finding(
                _("The learning rate is far smaller than it needs to be."), ("rate-too-low",), fixes
            )
    return None


def _ended_early(probes: Probes) -> Finding | None:
    """Going on at one of the schedule's earlier rates gets further."""
    plan = probes.outcome.plan
    trace = probes.outcome.trace
    if plan.schedule == "constant":
        return None
    excess = float(trace.cost[-1]) - probes.outcome.best_cost
    rates = [rate for rate in plan.rate * np.array([1, 1e-2, 1e-4]) if rate > plan.rate_at(trace.steps)]
    if not any(probes.excess_after(trace, rate, all_rows=True) < 0.9 * excess for rate in rates):
        return None
    return Finding(_("The schedule shrank the learning rate before the run arrived."), (), (_auto_rate(),))
