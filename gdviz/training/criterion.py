"""A stopping criterion says how long a run may go on, when it stops, and what its trace shows of its status.

Where the reference knows a bottom, a run is judged by its distance from it. A network is judged by whether
its cost has levelled off, and `diagnosis.status.assess` then takes trial runs to tell if it has converged.
No answer depends on how the run was cut into chunks.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from gdviz.core import limits
from gdviz.core.arrays import EPS, Flags, Floats
from gdviz.core.i18n import N_
from gdviz.core.text import rounded
from gdviz.core.trace import Trace
from gdviz.engine.plan import DEFAULT_HORIZON, DEFAULT_STEPS, Plan
from gdviz.objectives.reference.network import NetworkReference
from gdviz.objectives.reference.reference import SEVEN_DIGITS
from gdviz.objectives.reference.searched import SearchedReference

STATUSES = {
    "converged": N_("converged"),
    "unfinished": N_("unfinished"),
    "stopped-early": N_("stopped early"),
    "local-minimum": N_("local minimum"),
    "diverged": N_("diverged"),
}
DEFAULT_WORK = 2e8  # multiplications that a default run should stay within, about a second


class Criterion(ABC):
    keeps_every_step = True  # otherwise a long run keeps only checkpoints

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.objective = plan.objective
        self.reference = plan.objective.reference

    @property
    def most_steps(self) -> int:
        """No run whose length is left open takes more steps than this."""
        if not self.keeps_every_step:
            return DEFAULT_STEPS
        return min(DEFAULT_STEPS, limits.RECORDED_VALUES.most // self.plan.width - 1)

    @abstractmethod
    def auto_steps(self) -> int:
        """Return the most steps that this plan may take, if its length is left open."""

    @abstractmethod
    def stop_step(self, trace: Trace, first: int, end: int | None) -> int | None:
        """Return the step, from `first` to before `end`, at which an open-ended run should stop."""

    def bottom(self, trace: Trace) -> Floats | None:
        """Return what the run is judged against: the nearest optimum, or else its own valley's floor."""
        return None

    @abstractmethod
    def status(self, trace: Trace, bottom: Floats | None) -> str | None:
        """Return one of `STATUSES`, or None if only the trial runs of `assess` can tell."""

    def was_too_bold(self, trace: Trace, status: Callable[[], str | None]) -> bool:
        """Tell whether the way was steeper than the start, so that an auto rate should be lowered.

        `status` is a function, since most runs are spared the work of finding it.
        """
        return False

    @property
    def rewards_patience(self) -> bool:
        """A slower schedule would get to the bottom."""
        return False


class DistanceCriterion(Criterion):
    """A run has converged when each parameter is within a tolerance of the bottom."""

    _STRIDE = 17  # steps between looks; odd, so that a bounce from side to side is not taken for rest
    _STILL = 1e-11  # of the way so far, moved in one stride
    _LATE_STEPS = 32  # which must all lie in a valley, for the run to be trapped in it
    _on_the_floor = 1e-3  # of the height of a valley's floor over the deepest

    def auto_steps(self) -> int:
        plan = self.plan
        reference = self.reference
        if plan.schedule != "constant" or reference.bottomless:
            return min(self.most_steps, DEFAULT_HORIZON)
        if reference.convex and (curvature := reference.curvature):
            # An auto rate may be above the safe bound, but it is still stable at the bottom.
            is_auto = plan.spec.learning_rate is None and reference.optimum is not None
            if curvature.exact or plan.rate * curvature.steepest <= 2 or is_auto:
                return self.most_steps
        # It may bounce about for ever, and every step takes its time.
        return min(self.most_steps, max(DEFAULT_HORIZON, int(DEFAULT_WORK / plan.work_a_step)))

    @property
    def rewards_patience(self) -> bool:
        return self.reference.convex

    # Coming to rest

    def stop_step(self, trace: Trace, first: int, end: int | None) -> int | None:
        """A run rests once it has seven right digits, stands still, or has only noise left."""
        parameters = trace.parameters[:end]
        steps = (self._arrival(parameters, first), self._only_noise(parameters, first))
        return min((step for step in steps if step is not None), default=None)

    def _arrival(self, parameters: Floats, first: int) -> int | None:
        stride = self._STRIDE
        looks = np.arange(max(1, -(-first // stride)) * stride, len(parameters), stride)
        accurate = self._is_accurate(parameters[looks])
        moved = np.abs(parameters[looks] - parameters[looks - stride]).max(1, initial=0)
        resting = accurate | (moved <= self._least_move(parameters[looks]))
        if not resting.any():
            return None
        step = int(looks[resting.argmax()])
        if not accurate[resting.argmax()]:
            return step
        short = np.flatnonzero(~self._is_accurate(parameters[step - stride : step]))
        return step - stride + (int(short[-1]) + 1 if len(short) else 0)

    def _only_noise(self, parameters: Floats, first: int) -> int | None:
        """A run that jitters for ever stops once its steps no longer drift anywhere."""
        if not self.plan.jitters or self.plan.schedule != "constant":
            return None
        step = max(256, min(8 * self.plan.steps_an_epoch, 65_536))
        while step < len(parameters):
            if step >= first and not drifts(parameters[step // 2 : step]):
                return step
            step *= 2
        return None

    def _least_move(self, points: Floats) -> Floats:
        """A smaller move is rounding or, with no sure optimum ahead, next to nothing of the way so far."""
        return np.maximum(4 * EPS * np.abs(points).max(1, initial=0), self._STILL * self._way(points))

    def _way(self, points: Floats) -> Floats:
        if self.reference.optimum is not None:
            return np.zeros(len(points))
        return np.asarray(np.abs(points - self.plan.start).max(1, initial=0))

    @np.errstate(over="ignore", invalid="ignore")
    def _is_accurate(self, points: Floats) -> Flags:
        optimum = self.reference.optimum
        if optimum is None:
            return np.zeros(len(points), bool)
        seen = points - (points - optimum.parameters) @ optimum.idle @ optimum.idle.T
        return np.asarray(self.reference.misses(seen, optimum.parameters, SEVEN_DIGITS).max(1) <= 1)

    # The status

    def bottom(self, trace: Trace) -> Floats | None:
        if trace.ending == "diverged":
            return self.reference.optimum_near(self.plan.start)
        end = trace.parameters[-1]
        bottom = self.reference.optimum_near(end)
        return (
            self.reference.valley_floor(end) if bottom is None and not self.reference.bottomless else bottom
        )

    def status(self, trace: Trace, bottom: Floats | None) -> str:
        reference = self.reference
        if trace.ending == "diverged":
            return "diverged"
        with np.errstate(over="ignore", invalid="ignore"):
            if bottom is not None and reference.misses(trace.parameters[-1], bottom).max() <= 1:
                return "converged"
        if self._is_growing(trace) or reference.falls_for_ever(trace):
            return "diverged"
        has_valleys = reference.optimum is not None and not reference.convex
        if bottom is not None and has_valleys and self._is_trapped(trace, bottom):
            return "local-minimum"
        return "unfinished"

    def _is_growing(self, trace: Trace) -> bool:
        plan = self.plan
        if not trace.steps:
            return False
        if plan.limit is not None and plan.limit.sharp:
            # Past the limit the error grows along the steepest direction, even while the cost still falls.
            return plan.rate_at(trace.steps - 1) > plan.limit.rate * (1 + 1e-12)
        curvature = self.reference.curvature
        if not plan.optimizer.stability or (curvature is not None and not curvature.exact):
            return False  # bounded steps can bounce, but cannot blow up
        if plan.limit is not None and plan.rate < plan.limit.rate:
            return False
        earlier, later = np.array_split(trace.cost, 2)
        return bool(later.max() > max(10 * self.reference.usual_cost(plan.start), 2 * earlier.max()))

    def _is_trapped(self, trace: Trace, best: Floats) -> bool:
        """The last steps all lie at the bottom of one valley, which is not the deepest."""
        reference = self.reference
        late = slice(-min(max(2, trace.steps // 4), self._LATE_STEPS), None)
        points = trace.parameters[late]
        costs = trace.cost[late]
        lowest = self.objective.cost(best)
        if reference.distance(points - points[-1]).max() > 0.2:
            return False
        if np.ptp(costs) > 1e-2 * abs(costs.max() - lowest):
            return False  # it is still on its way, so the search for its floor can be spared
        floor = reference.valley_floor(points[-1])
        if floor is None or np.allclose(floor, best):
            return False
        here = self.objective.cost(floor)
        is_inside = here > lowest and reference.distance(points - floor).max() < 0.1
        share = DistanceCriterion._on_the_floor if self.plan.jitters else self._on_the_floor
        is_down = reference.misses(points, floor).max() <= 1 or costs.max() - here <= share * (here - lowest)
        return bool(is_inside and is_down)


class SearchedCriterion(DistanceCriterion):
    """The bottom is only the best that a search found, and the rate was only judged at a few points."""

    _RESTLESS = 0.2  # the share of the late steps that raise the cost
    _LEAP = 1e-3  # of the first cost, in one step upwards
    _on_the_floor = 1e-7  # a formula's valleys may differ vastly in depth

    def auto_steps(self) -> int:
        return super().auto_steps() if self.reference.optimum else min(self.most_steps, DEFAULT_HORIZON)

    @property
    def rewards_patience(self) -> bool:
        return True

    def _way(self, points: Floats) -> Floats:
        way = np.abs(points - self.plan.start).max(1, initial=0)
        # Parameters that are fitted to data may be far smaller than their start.
        return np.asarray(np.minimum(way, np.abs(points).max(1, initial=0)) if self.objective.rows else way)

    def was_too_bold(self, trace: Trace, status: Callable[[], str | None]) -> bool:
        plan = self.plan
        if status() == "diverged":
            return not self.reference.falls_for_ever(trace)
        if status() != "unfinished" or not plan.open_ended or plan.needs_decay:
            return False
        costs = trace.cost
        late = costs[trace.steps // 2 :]
        rises = np.mean(np.diff(late) > 1e-9 * np.abs(late[1:])) if len(late) > 8 else 0
        # At a safe rate, plain descent never climbs. One leap can land it on a plateau.
        leapt = not plan.spec.rule.state and (np.diff(costs) > self._LEAP * abs(costs[0])).any()
        return bool(rises > self._RESTLESS or leapt or costs[-1] > costs[0])


class LevelCriterion(Criterion):
    """A network has no known bottom, so its cost is the judge. All shares are of the `cost_scale`.

    The cost is solved once next to none is left, and level once it has stopped falling.
    """

    reference: NetworkReference
    keeps_every_step = False

    LEVEL = 0.02  # the fall over the last quarter, up to which a run that has ended is called level
    _SOLVED = 0.02  # above this share, a level stretch may be a plateau before the run starts to learn...
    _PATIENCE = 0.25  # ...so it gets this share of its steps to leave it
    _STOPPING_FALL = 0.004  # the fall over the later half of the steps, at which a run stops
    _STRIDE = 100  # steps between looks
    _LEAST_STEPS = 500
    _WORK = 5e9  # multiplications of a default run, a few seconds, since matrix products are quick
    _HEAVY_WORK = 1e11  # the same where the costs are averaged, about ten seconds
    _EPOCHS = 20  # of such a run, if that is within its work and these steps:
    _HEAVY_STEPS = (3_000, 50_000)
    _BLOWN_UP = 100  # times the first cost, or that of guessing

    def auto_steps(self) -> int:
        plan = self.plan
        if plan.averages_costs:
            steps = np.clip(self._EPOCHS * plan.steps_an_epoch, *self._HEAVY_STEPS)
            steps = min(steps, self._HEAVY_WORK / plan.work_a_step)
            epochs = int(steps // plan.steps_an_epoch)
            return epochs * plan.steps_an_epoch or max(int(steps), 1)
        most = DEFAULT_HORIZON
        if plan.schedule == "constant":
            activation = self.reference.model.layers.activation
            most *= 2 * (activation.patience if activation else 1)
        return int(np.clip(rounded(self._WORK / plan.work_a_step, 1), 1_000, most))

    def stop_step(self, trace: Trace, first: int, end: int | None) -> int | None:
        plan = self.plan
        if plan.spec.early_stopping:
            return None  # the validation cost may still fall where the training cost is level
        if plan.averages_costs:
            return None  # its few epochs still gain accuracy where the cost looks level
        costs = trace.cost[:end]
        earliest = -(-max(first, self._LEAST_STEPS) // self._STRIDE) * self._STRIDE
        for step in range(earliest, len(costs), self._STRIDE):
            unit = self.reference.cost_scale
            so_far = costs[: step + 1]
            if so_far[-2:].max() > so_far.min() + self._STOPPING_FALL * unit:
                continue  # it is on one of the spikes that a bold rate brings
            if step >= 0.9 * plan.steps and plan.schedule == "constant":
                return step  # the very last step might land on a spike
            if _fall(so_far, 0.5) > self._STOPPING_FALL * unit:
                continue
            if so_far[-1] < self._SOLVED * unit:
                return step
            if step >= self._PATIENCE * plan.steps and not self._may_be_a_plateau(trace, step):
                return step
        return None

    def _may_be_a_plateau(self, trace: Trace, step: int) -> bool:
        """The network still moves, and has a pattern left to learn."""
        reference = self.reference
        if np.ptp(trace.cost[step // 2 : step + 1]) <= 1e-9 * reference.guessing_cost:
            return False
        return reference.misses_a_pattern(trace.parameters[step])

    def status(self, trace: Trace, bottom: Floats | None) -> str | None:
        costs = trace.cost
        earlier = costs[: (len(costs) + 1) // 2].max()
        ceiling = max(self._BLOWN_UP * max(costs[0], self.reference.guessing_cost), 2 * earlier)
        if trace.ending == "diverged" or costs[-1] > ceiling:
            return "diverged"
        if self.is_solved(costs):
            return "unfinished" if self.is_beaten_by_a_line(costs) else "converged"
        return None if trace.ending != "running" and self.has_levelled(costs) else "unfinished"

    def is_solved(self, costs: Floats) -> bool:
        """So little cost is left that nothing can be holding the run back."""
        return max(late_cost(costs), float(costs[-1])) < self._SOLVED * self.reference.cost_scale

    def is_beaten_by_a_line(self, costs: Floats) -> bool:
        """The same model without its hidden layers has a lower cost, and no penalty explains that."""
        line = self.reference.line_cost
        activation = self.reference.model.layers.activation
        if activation and activation.is_linear:
            return False  # at its best it is that line, and it only ever comes near
        return line is not None and not self.plan.spec.constants.get("weight_decay") and costs[-1] > line

    def has_levelled(self, costs: Floats) -> bool:
        allowed = self.LEVEL * self.reference.cost_scale
        highest = max(late_cost(costs), float(costs[-1]))
        return _fall(costs, 0.25) <= allowed and highest <= costs.min() + allowed

    def was_too_bold(self, trace: Trace, status: Callable[[], str | None]) -> bool:
        plan = self.plan
        should_rest = plan.open_ended and plan.schedule == "constant" and not plan.jitters
        thrown_back = late_cost(trace.cost) - trace.cost.min() > self.LEVEL * self.reference.guessing_cost
        return trace.ending == "diverged" or (should_rest and bool(thrown_back))


def criterion_for(plan: Plan) -> Criterion:
    if isinstance(plan.objective.reference, NetworkReference):
        return LevelCriterion(plan)
    if isinstance(plan.objective.reference, SearchedReference):
        return SearchedCriterion(plan)
    return DistanceCriterion(plan)


def drifts(parameters: Floats) -> bool:
    """Tell whether the second half of these steps is somewhere else than the first, beyond their scatter."""
    earlier, later = np.array_split(parameters, 2)
    return bool((np.abs(later.mean(0) - earlier.mean(0)) > later.std(0)).any())


def late_cost(costs: Floats) -> float:
    """Return the usual cost of the last steps, which one spike does not change."""
    return float(np.median(costs[-max(2, len(costs) // 20) :]))


def _fall(costs: Floats, share: float) -> float:
    """Return how far the lowest cost so far has come down over this last share of the steps."""
    return float(costs[: max(1, round(len(costs) * (1 - share)))].min() - costs.min())
