"""Turns settings into a plan, by deciding all that was left on auto."""

import math
from dataclasses import dataclass, replace

import numpy as np

from gdviz.core import limits
from gdviz.core.settings.spec import RunSpec
from gdviz.core.text import rounded
from gdviz.engine.plan import DEFAULT_HORIZON, Plan
from gdviz.formulas.evaluation import evaluate
from gdviz.formulas.tree import parse
from gdviz.objectives.objective import Objective
from gdviz.training.criterion import DEFAULT_WORK, criterion_for
from gdviz.training.recording import whole_trace
from gdviz.training.run import Run

_STEPS_A_CONDITION = 150  # seven digits at a tenth of the stable limit, with room to spare
_SECOND_TRY_WORK = 25 * DEFAULT_WORK
_AUTO_BATCH = 100  # rows; enough for matrix products at full speed
_UNTRIED_RATE = 0.1
_TRIAL_RATES = 10.0 ** np.arange(-12, 13)


@dataclass(frozen=True)
class Choices:
    """What auto decided for a run. Passed back in during a drag, they hold still."""

    scale: str
    rate: float
    decays: bool
    steps: int
    all_rows_from: int | None
    pivot: tuple[float, ...] | None

    @classmethod
    def of(cls, plan: Plan) -> "Choices":
        return cls(
            plan.objective.scale,
            plan.rate,
            plan.schedule != "constant",
            plan.steps,
            plan.all_rows_from,
            plan.objective.coordinates.pivot,
        )


def make_plan(
    objective: Objective, spec: RunSpec, held: Choices | None = None, *, provisional: bool = False
) -> Plan:
    """Decide all that is left on auto. A `provisional` plan takes no trial runs, so it needs no engine."""
    plan = Plan(
        spec, objective, np.zeros(objective.size), 1.0, "constant", 0, batch_size_for(objective, spec)
    )
    asked = spec.steps if spec.epochs is None else spec.epochs * plan.steps_an_epoch
    limits.STEPS.check(asked or 0)
    if criterion_for(plan).keeps_every_step:
        limits.RECORDED_VALUES.check((asked or 0) * plan.width)

    if held and held.pivot and len(held.pivot) == objective.size:
        plan = replace(plan, objective=objective.changed(spec.changed(start=held.pivot)))
    objective = _scaled(plan, held)
    plan = replace(plan, objective=objective, start=objective.start(spec))
    plan = replace(
        plan, rate=spec.learning_rate or (held.rate if held else _choose_rate(plan, provisional=provisional))
    )
    schedule = spec.schedule
    if schedule == "auto":
        decays = spec.learning_rate is None and (held.decays if held else plan.needs_decay)
        schedule = "cosine" if decays else "constant"
    plan = replace(plan, schedule=schedule)
    if asked is not None:
        return replace(plan, steps=asked)
    if held and held.decays and schedule != "constant":
        return replace(
            plan, steps=min(held.steps, criterion_for(plan).most_steps), all_rows_from=held.all_rows_from
        )
    return replace(plan, steps=criterion_for(plan).auto_steps())


def batch_size_for(objective: Objective, spec: RunSpec) -> int | None:
    """Return the rows of a batch, or None for all. A given rate turns auto batches off, like scaling."""
    if spec.batch_size is not None:
        return spec.batch_size if spec.batch_size < objective.rows else None
    is_on_auto = spec.learning_rate is None or spec.kept_scale != "none"
    return _AUTO_BATCH if is_on_auto and objective.is_heavy and objective.rows > 4 * _AUTO_BATCH else None


def auto_rate(plan: Plan) -> float:
    """Return the rate that auto would choose in the plan's own scaling."""
    return _choose_rate(replace(plan, spec=plan.spec.changed(learning_rate=None)))


def second_try(run: Run) -> Plan | None:
    """Return a better plan where auto fell short: a lower rate, more steps, or an end on all rows."""
    plan = run.plan
    criterion = run.criterion
    if plan.spec.learning_rate is None and criterion.was_too_bold(run.trace, lambda: run.evident_status):
        return replace(plan, rate=rounded(plan.rate / 5, 1)) if plan.rate > auto_rate(plan) / 100 else None
    is_auto = plan.open_ended and plan.spec.schedule == "auto" and plan.schedule != "constant"
    if not (is_auto and criterion.rewards_patience):
        return None
    if run.bottom is None or run.evident_status != "unfinished":
        return None
    steps = 10 * plan.steps
    is_cheap = steps <= criterion.most_steps and steps * plan.work_a_step <= _SECOND_TRY_WORK
    if plan.batch_size and plan.all_rows_from is None and (plan.steps > DEFAULT_HORIZON or not is_cheap):
        # The noise of batches fades slowly with the rate, and under RMSprop it never cancels out.
        # A short run switches sooner, while its rate is still high enough to arrive.
        return replace(plan, all_rows_from=plan.steps // (2 if plan.steps > DEFAULT_HORIZON else 10))
    all_rows_from = None if plan.all_rows_from is None else steps // 2
    return replace(plan, steps=steps, all_rows_from=all_rows_from) if is_cheap else None


def _scaled(plan: Plan, held: Choices | None) -> Objective:
    """Apply the scaling. On auto, it is the plainest in which the run can finish."""
    spec = plan.spec
    if spec.scale != "auto":
        return plan.objective.rescaled(spec.scale)
    if spec.learning_rate is not None or held:
        return plan.objective.rescaled(held.scale if held and spec.learning_rate is None else spec.kept_scale)
    for scale in plan.objective.reference.auto_scales:
        objective = plan.objective.rescaled(scale)
        curvature = objective.reference.curvature
        if curvature is None:
            break
        condition = curvature.condition
        steps = float(criterion_for(plan).most_steps)
        if spec.schedule not in ("auto", "constant") or plan.needs_decay:
            steps = DEFAULT_HORIZON / 8
        elif objective.reference.convex:
            condition = curvature.steepest / curvature.flattest_at_optimum
        if not curvature.exact:
            steps = min(steps, max(DEFAULT_WORK / plan.work_a_step, 1_000))
        if condition < min(objective.reference.worst_condition, steps / _STEPS_A_CONDITION):
            break
    return objective


def _choose_rate(plan: Plan, *, provisional: bool = False) -> float:
    """Adapt the reference's suggested rate to the optimizer. Without one, find a rate by trial runs."""
    objective = plan.objective
    optimizer = plan.optimizer
    rate = objective.reference.suggested_rate(
        plan.start, plan.batch_size, plan.row_weight(1) if plan.even_weights else None
    )
    if rate is None or not (optimizer.stability or optimizer.stride):
        return _UNTRIED_RATE if provisional else _tried_rate(plan)
    return rate_for_the_optimizer(plan, rate)


def rate_for_the_optimizer(plan: Plan, rate: float) -> float:
    """Turn a rate that suits plain descent into one for the plan's optimizer."""
    objective = plan.objective
    optimizer = plan.optimizer
    if optimizer.stride:
        damping = float(evaluate(parse(optimizer.damping), plan.spec.constants))
        return rounded(
            max(rate * damping, optimizer.stride * (objective.reference.way_to_go(plan.start) or 1.0)), 1
        )
    return rounded(rate * objective.reference.corner_factor(plan.start) * _damping(plan), 1)


def _damping(plan: Plan) -> float:
    """Momentum adds its steps up, so it needs less of plain descent's rate."""
    return min(1.0, 3 * (1 - plan.spec.constants.get("momentum", 0)))


def _tried_rate(plan: Plan) -> float:
    """Find the lowest rate at which a short trial run gets nearly as low as at any."""
    steps = int(np.clip(DEFAULT_WORK / 50 / plan.work_a_step, 20, 200))

    def late_cost(rate: float) -> float:
        trace = whole_trace(plan.for_steps(steps, rate=rate, schedule="constant"))
        return math.inf if trace.ending == "diverged" else float(trace.cost[-steps // 4 :].mean())

    if plan.optimizer.stability and (few := plan.objective.reference.trial_rates(plan.start)):
        steps *= 10
        tried = {rate: late_cost(rate) for rate in (rounded(each * _damping(plan), 1) for each in few)}
        enough = min(tried.values()) * (1 + 1e-6) + plan.objective.reference.negligible_cost
        if math.isfinite(enough):
            return next(rate for rate, cost in tried.items() if cost <= enough)
        steps //= 10
    costs = {rate: late_cost(rate) for rate in _TRIAL_RATES}
    roughly = min(costs, key=costs.__getitem__)
    costs |= {roughly * factor: late_cost(roughly * factor) for factor in (0.2, 0.5, 2, 5)}
    lowest = min(costs.values())
    drop = float(plan.objective.cost(plan.start)) - lowest
    if not drop > 0:
        return 0.1  # no rate gets anywhere
    return rounded(min(rate for rate, cost in costs.items() if cost <= lowest + 1e-4 * drop), 1)
