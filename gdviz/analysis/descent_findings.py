"""Why descent did not arrive, and what would get it there."""

from dataclasses import replace

import numpy as np

from gdviz.analysis.findings import AUTO_RATE, TO_THE_END, Finding, Fix
from gdviz.analysis.plan import DEFAULT_STEPS, Plan
from gdviz.analysis.problem import problem_for
from gdviz.analysis.status import Outcome
from gdviz.analysis.stopping import drifts
from gdviz.core.i18n import _
from gdviz.core.text import rounded, short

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
    design = plan.problem.design
    flattest = problem_for(design.data, plan.spec, "standard").axes[-1, : len(design.terms)]
    first, second = (design.names[term] for term in sorted(np.argsort(np.abs(flattest))[-2:]))
    sentence = _("{first} and {second} rise and fall together, which makes the cost a long, narrow valley.")
    return Finding(
        sentence.format(first=first, second=second), ("correlated-features",), (_rescale(plan, "whiten"),)
    )


def _shape(plan: Plan) -> Finding | None:
    condition = plan.problem.condition
    if condition < _NARROW or plan.scale == "whiten":
        return None
    if plan.scale == "none" and condition > 10 * _standardized(plan)[0]:
        return _unscaled(plan)
    return _correlated(plan) if len(plan.problem.design.terms) > 1 else None


def _auto_rate() -> Fix:
    return Fix("rate", _("Choose the rate for me"), AUTO_RATE | TO_THE_END | {"schedule": "auto"})


def _half_the_limit(plan: Plan, **more: None) -> Fix:
    if plan.limit is None or not plan.limit.sharp:
        return _auto_rate()
    rate = rounded(plan.limit.rate / 2, 1)
    options = {"learning_rate": rate, "kept_scale": plan.scale} | more
    return Fix("rate", _("Use rate {rate}").format(rate=short(rate)), options)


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
    sentence = sentence.format(rate=short(plan.rate, 6), limit=short(limit.rate if limit else 0, 5))
    findings = [Finding(sentence, ("rate-too-high",), (_half_the_limit(plan),))]
    if plan.scale == "none" and plan.problem.curvatures[0] > 100 * _standardized(plan)[1]:
        findings.append(_unscaled(plan))
    return findings


def why_trapped(outcome: Outcome) -> list[Finding]:
    problem = outcome.plan.problem
    sentence = _(
        "Stuck in a local minimum: the cost is {cost} here and {best} in a deeper valley. "
        "Descent only goes downhill, so the start decides where it ends."
    ).format(cost=short(outcome.trace.cost[-1]), best=short(float(problem.objective.cost(outcome.best))))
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


def why_unfinished(outcome: Outcome) -> Finding:
    plan, trace, limit = outcome.plan, outcome.trace, outcome.plan.limit
    tail = trace.parameters[trace.steps // 2 :]
    at_rest = len(tail) >= 8 and not drifts(tail)
    best = float(plan.problem.objective.cost(outcome.best))
    nearly = trace.cost[-1] - best <= 0.01 * best
    if _bounces(outcome, at_rest):
        sentence = _("The learning rate is so high that the steps hop over the bottom and back.")
        return Finding(sentence, ("rate-too-high",), (_half_the_limit(plan, **TO_THE_END),))
    late = trace.cost[3 * trace.steps // 4 :]
    noisy = plan.schedule != "constant" or (len(late) > 8 and np.mean(late[1:] > late[:-1]) > 0.25)
    if plan.batch_size and (at_rest or (nearly and noisy)):
        sentence = _(
            "Each batch pulls in a slightly different direction, so the run jitters about the best fit."
        )
        whole = Fix(
            "batches", _("Use all rows"), {"batch_size": None, "schedule": "auto"} | AUTO_RATE | TO_THE_END
        )
        decay = replace(_auto_rate(), code="decay", label=_("Let the rate decay"))
        return Finding(
            sentence, ("batch-noise",), (decay, whole) if plan.schedule == "constant" else (whole,)
        )
    shape = _shape(plan)
    if shape is not None:
        return shape
    if plan.spec.learning_rate is not None and _too_slow(outcome):
        sentence = _("The learning rate is far smaller than it needs to be.")
        if limit is not None:
            sentence = _("The learning rate is far smaller than it needs to be: up to {limit} is stable.")
        sentence = sentence.format(limit=short(limit.rate if limit else 0, 3))
        return Finding(sentence, ("rate-too-low",), (_half_the_limit(plan, **TO_THE_END),))
    if plan.schedule != "constant":
        fixes = () if plan.open_ended and plan.spec.schedule == "auto" else (_auto_rate(),)
        return Finding(_("The schedule shrank the learning rate before the run arrived."), (), fixes)
    if plan.scale == "none" and plan.problem.condition > max(30, 5 * _standardized(plan)[0]):
        return Finding(_("The valley is long and narrow."), (), (_rescale(plan, "standard"),))
    if plan.open_ended:
        return Finding(_("The run used all the steps that it may take."), (), (_auto_rate(),))
    return Finding(_("It only needs more steps."), (), (_auto_rate(),) if plan.jitters else ())


def _bounces(outcome: Outcome, at_rest: bool) -> bool:
    plan, trace = outcome.plan, outcome.trace
    if plan.limit is not None and plan.limit.sharp:
        # Just under the limit, the steepest direction is the slowest to settle.
        slack = 1 - plan.rate / plan.limit.rate
        return plan.schedule == "constant" and slack < min(0.05, 1 / plan.problem.condition)
    if plan.spec.learning_rate is None or (plan.limit is not None and plan.rate < plan.limit.rate):
        return False
    if plan.batch_size:
        return bool(np.median(trace.cost[trace.steps // 2 :]) > trace.cost[0])
    late = trace.cost[trace.steps // 2 :]
    rises = len(late) > 2 and np.mean(np.diff(late) > 1e-12 * late[1:]) > 0.3
    return bool(rises and (at_rest or not plan.optimizer.slots))


def _too_slow(outcome: Outcome) -> bool:
    plan = outcome.plan
    if plan.limit is not None:
        return plan.rate < plan.limit.rate / 30
    travelled = np.abs(outcome.trace.parameters[-1] - plan.start).max()
    return outcome.trace.steps >= 10 and travelled < 0.5 * np.abs(outcome.best - plan.start).max()


def can_run_to_the_end(outcome: Outcome, left: float | None) -> bool:
    plan = outcome.plan
    reachable = left is not None and outcome.trace.steps + 2 * left < DEFAULT_STEPS
    return reachable and not plan.open_ended and not plan.jitters
