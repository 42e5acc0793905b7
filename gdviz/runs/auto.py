"""Turns settings into a plan, by deciding all that was left on auto."""

from dataclasses import dataclass, replace

import numpy as np

from gdviz.analysis.design import design_for
from gdviz.analysis.plan import DEFAULT_HORIZON, DEFAULT_STEPS, Plan, even_weights, jitters
from gdviz.analysis.problem import Problem, problem_for
from gdviz.analysis.run import Run
from gdviz.analysis.stability import batch_curvature
from gdviz.core import limits
from gdviz.core.arrays import Floats
from gdviz.core.costs import HUBER
from gdviz.core.dataset import Dataset
from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.core.optimizers import OPTIMIZERS
from gdviz.core.scaling import SCALINGS
from gdviz.core.spec import RunSpec
from gdviz.core.text import listing, rounded
from gdviz.core.trace import record_width

_WORST_CONDITION = 5_000
_STEPS_A_CONDITION = 150  # seven digits at a tenth of the stable limit, with room to spare
_WORK = 2e8  # rows × parameters × steps that a default run should stay within, about a second


@dataclass(frozen=True)
class Choices:
    """What auto decided for a run. Passed back in during a drag, they hold still."""

    scale: str
    rate: float
    decays: bool
    steps: int
    all_rows_from: int | None

    @classmethod
    def of(cls, plan: Plan) -> "Choices":
        return cls(plan.scale, plan.rate, plan.schedule != "constant", plan.steps, plan.all_rows_from)


def make_plan(data: Dataset, spec: RunSpec, held: Choices | None = None) -> Plan:
    design = design_for(data, spec)
    batch_size = spec.batch_size if spec.batch_size and spec.batch_size < design.rows else None
    width = record_width(design.size, len(OPTIMIZERS[spec.optimizer].slots), batch_size is not None)
    asked = (
        spec.steps if spec.epochs is None else spec.epochs * -(-design.rows // (batch_size or design.rows))
    )
    limits.STEPS.check(asked or 0)
    limits.RECORDED_VALUES.check((asked or 0) * width)
    room = _room(width)

    if spec.scale != "auto":
        problem = problem_for(data, spec, spec.scale)
    elif spec.learning_rate is not None:
        problem = problem_for(data, spec, spec.kept_scale)
    else:
        problem = problem_for(data, spec, held.scale) if held else _auto_scaled(data, spec, batch_size, room)
    start = _start(problem, spec)
    rate = spec.learning_rate or (held.rate if held else _auto_rate(problem, spec, start, batch_size))
    schedule = spec.schedule
    if schedule == "auto":
        decays = spec.learning_rate is None and (
            held.decays if held else _needs_decay(problem, spec, batch_size)
        )
        schedule = "cosine" if decays else "constant"
    if asked is not None:
        steps = asked
    elif schedule == "constant" and problem.task.solution.attained:
        steps = room
        if not problem.task.quadratic and (not problem.task.model.convex or rate * problem.curvatures[0] > 2):
            # It may bounce about for ever, and every step takes a pass over the rows.
            steps = min(room, max(DEFAULT_HORIZON, int(_WORK / _work_a_step(problem, batch_size))))
    else:
        steps = min(room, held.steps if held and held.decays else DEFAULT_HORIZON)
    all_rows_from = held.all_rows_from if held and held.steps == steps and schedule != "constant" else None
    return Plan(spec, problem, start, rate, schedule, steps, batch_size, all_rows_from)


def second_try(run: Run) -> Plan | None:
    """Where an auto schedule fell short: ten times the steps if that is cheap, or an end on all rows."""
    plan = run.plan
    task = plan.problem.task
    auto = plan.open_ended and plan.spec.schedule == "auto" and plan.schedule != "constant"
    if not (auto and task.model.convex and task.solution.attained and run.status == "unfinished"):
        return None
    steps = 10 * plan.steps
    cheap = steps <= _room(plan.width) and steps * _work_a_step(plan.problem, plan.batch_size) <= 25 * _WORK
    if plan.batch_size and plan.all_rows_from is None and (plan.steps > DEFAULT_HORIZON or not cheap):
        # The noise of batches fades slowly with the rate, and under RMSprop it never cancels out.
        return replace(plan, all_rows_from=plan.steps // 2)
    all_rows_from = None if plan.all_rows_from is None else steps // 2
    return replace(plan, steps=steps, all_rows_from=all_rows_from) if cheap else None


def _room(width: int) -> int:
    return min(DEFAULT_STEPS, limits.RECORDED_VALUES.most // width - 1)


def _start(problem: Problem, spec: RunSpec) -> Floats:
    design = problem.design
    if spec.start is None:
        return np.zeros(design.size)
    if spec.start == "random":
        return np.random.default_rng(spec.seed).standard_normal(design.size)
    if len(spec.start) != design.size:
        message = _("The start needs one number for each of {parameters}: that is {needed}, not {given}.")
        raise InputError(
            message.format(parameters=listing(design.symbols), needed=design.size, given=len(spec.start))
        )
    start = problem.scaling.from_data(np.array(spec.start))
    if not problem.sketch.cost(start) < 1e250:
        raise InputError(_("The cost at this start is too large to compute. Start nearer to zero."))
    return start


def _cornered(problem: Problem) -> bool:
    """The cost is a V rather than a bowl: mae, or Huber with a δ far below the size of the data."""
    task = problem.task
    if task.cost.loss is HUBER:
        flattest = np.linalg.eigvalsh(task.solution.hessian).min(initial=1)
        return bool(np.abs(problem.design.train.y).mean() > 500 * task.delta or flattest < 0.01)
    return task.cost.loss.most_bend is None


def _needs_decay(problem: Problem, spec: RunSpec, batch_size: int | None) -> bool:
    return jitters(spec, problem, batch_size) or _cornered(problem)


def _work_a_step(problem: Problem, batch_size: int | None) -> int:
    design = problem.design
    return design.size * ((design.size if problem.task.quadratic else design.rows) + (batch_size or 0))


def _auto_scaled(data: Dataset, spec: RunSpec, batch_size: int | None, room: int) -> Problem:
    """The plainest scaling in which the run can finish."""
    for scale in SCALINGS:
        problem = problem_for(data, spec, scale)
        condition, steps = problem.condition, float(room)
        if spec.schedule not in ("auto", "constant") or _needs_decay(problem, spec, batch_size):
            steps = DEFAULT_HORIZON / 8
        elif problem.task.model.convex and problem.task.solution.attained:
            condition = float(problem.curvatures[0]) / problem.final_curvature
        if not problem.task.quadratic:
            steps = min(steps, max(_WORK / _work_a_step(problem, batch_size), 1_000))
        if condition < min(_WORST_CONDITION, steps / _STEPS_A_CONDITION):
            break
    return problem


def _auto_rate(problem: Problem, spec: RunSpec, start: Floats, batch_size: int | None) -> float:
    optimizer = OPTIMIZERS[spec.optimizer]
    steepest = float(problem.curvatures[0])
    if steepest <= 1e-300:
        return 0.1  # no parameter changes the cost
    rate = 0.2 / steepest  # a tenth of plain descent's limit
    if batch_size is not None:
        even = even_weights(spec, problem, batch_size)
        rate = min(rate, 1 / batch_curvature(problem, batch_size, even))
    if problem.task.model.classifies and problem.task.solution.attained:
        # Where the classes hardly overlap, the cost is far flatter near its bottom than the bound says.
        needed = 15 / problem.final_curvature / (DEFAULT_HORIZON if batch_size else DEFAULT_STEPS / 10)
        if needed > rate:
            noisy = 20 * rate if batch_size else np.inf  # higher still, single batches throw the run about
            rate = max(rate, min(needed, noisy, 0.5 / problem.steepest_at_optimum))
    if optimizer.stride:
        rate = max(rate * optimizer.floor, optimizer.stride * _way_to_go(problem, start))
    elif _cornered(problem):
        # The gradient does not shrink with the error, so the rate must bring the size of the errors.
        errors = float(np.abs(problem.sketch.x @ start - problem.sketch.y).mean()) or 1.0
        rate *= 0.3 * errors / (min(spec.delta, errors) if problem.task.cost.loss is HUBER else 1)
    if optimizer.uses_momentum:
        rate *= min(1.0, 3 * (1 - spec.momentum))
    return rounded(rate, 1)


def _way_to_go(problem: Problem, start: Floats) -> float:
    if problem.task.model.convex and problem.task.solution.attained:
        return float(np.abs(problem.optimum - start).max())
    return float(problem.curvatures[0]) ** -0.5
