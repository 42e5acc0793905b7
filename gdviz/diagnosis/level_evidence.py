"""The evidence of a run that is judged by its cost alone, as a network is.

The status tries the run's own shape first, which TensorFlow has compiled already.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from gdviz.core import limits
from gdviz.core.arrays import Floats
from gdviz.core.text import rounded
from gdviz.diagnosis.evidence import TIMID, Evidence, Mending, Unrest
from gdviz.diagnosis.findings import AFRESH, ON_AUTO, Fix, last_resorts, use_adam
from gdviz.objectives.models.units import Units, can_die, copies, flat_units
from gdviz.training.criterion import LevelCriterion, late_cost
from gdviz.training.run import Run
from gdviz.training.trials import TRIAL_ROWS, TRIAL_WORK, Trial, Trials

REDRAWN = AFRESH | {"init": "auto"}
SHORT_PROBE = 500  # steps
LONG_PROBE = 20_000
Change = Literal["steps", "start", "tanh", "hidden"]
Idleness = Literal["copies", "dead", "saturated"]

_STARTS = 10  # other seeds, before a start is called unlucky
_FEW_STARTS = 4  # seeds, where a cause must be told from bad luck
_NUDGE_STEPS = 300  # at other rates, which must not lower a cost that is called level
_QUICK = 5e7  # multiplications of a trial that the status waits for
_MEASURED_ROWS = 2_000
_EARLY = 30  # steps. Units that saturate later do so because they have learnt
_MANY_UNITS = 0.25  # of a layer
_VANISHED = 0.05  # of the output's gradient, that gets back to the first layer
_SMALL = 0.2  # of the size of Glorot's weights
_GUESSES = 0.98  # of the error of guessing
_OF_STEPS = {"learning_rate", "kept_scale", "schedule", "steps", "epochs", "batch_size"}


@dataclass(frozen=True, eq=False)
class CloserFit:
    """A real run that fits the rows which a level run does not."""

    change: Change
    options: dict[str, Any]
    trial: Trial


class LevelEvidence(Evidence):
    fix_work = 3 * TRIAL_WORK
    fix_rows = TRIAL_ROWS

    def __init__(self, run: Run, trials: Trials, criterion: LevelCriterion) -> None:
        super().__init__(run, trials)
        self.criterion = criterion
        self.reference = criterion.reference
        self.model = self.reference.model
        self.layers = self.model.layers
        self.late_cost = late_cost(run.trace.cost)
        self.noticeable = criterion.LEVEL * self.reference.cost_scale  # as a change of the cost
        self.is_solved = criterion.is_solved(run.trace.cost)

    @property
    def status(self) -> str:
        return self.run.evident_status or self.trials.remembered("status", self._tried_status)

    def _tried_status(self) -> str:
        if not self.is_level or self.idle_units is not None:
            return "unfinished"
        if self.misses_a_pattern:
            return "local-minimum" if self._is_unlucky else "unfinished"
        return (
            "unfinished"
            if self.criterion.is_beaten_by_a_line(self.trace.cost) or self.closer_fit
            else "converged"
        )

    @cached_property
    def is_level(self) -> bool:
        """The cost has stopped falling, and not merely because the steps are too short or too long."""
        if self.is_solved:
            return True  # it has no noticeable fall left
        if not self.run.finished or not self.criterion.has_levelled(self.trace.cost):
            return False
        rates = [self.trials.auto_rate]
        if self.spec.learning_rate is not None or self.plan.jitters:
            rates.append(self.last_rate / 10)
        steps, work = _NUDGE_STEPS, _QUICK
        if (
            self.plan.averages_costs
        ):  # its curve levels off with the schedule, so only many more steps can tell
            rates = [self.trials.auto_rate, self.trials.auto_rate / 5]
            steps, work = max(steps, self.run.steps // 8), TRIAL_WORK
        lowest = min(late_cost(self.trials.costs_after(rate, steps, work)) for rate in rates)
        return lowest >= self.late_cost - self.noticeable

    # How well it predicts

    @cached_property
    def errors(self) -> Floats:
        return self.baseline.errors(self.model, self.run.end)

    def errors_of(self, trial: Trial) -> Floats:
        return self.baseline.errors(trial.model, trial.end)

    def least_errors_of(self, trial: Trial) -> Floats:
        at_its_lowest = self.baseline.errors(trial.model, trial.lowest)
        return min(self.errors_of(trial), at_its_lowest, key=np.mean)

    @property
    def is_penalised(self) -> bool:
        return bool(self.spec.l2 or self.spec.constants.get("weight_decay"))

    @property
    def bends(self) -> bool:
        return self.layers.activation is not None and not self.layers.activation.is_linear

    @cached_property
    def misses_a_pattern(self) -> bool:
        """A penalty is there to keep a classifier from being sure, so under one only wrong rows count."""
        if not self.reference.misses_a_pattern(self.run.end):
            return False
        return not (self.is_penalised and self.baseline.gets_as_many_right(self.errors))

    @property
    def only_guesses(self) -> bool:
        return bool(self.errors.mean() >= _GUESSES * self.baseline.guessing > 0)

    def is_beaten_by(self, trial: Trial | None, rival: Trial | None = None) -> bool:
        """Tell whether the trial is clearly better than the run, and than the rival."""
        if trial is None:
            return False
        errors = self.least_errors_of(trial)
        others = [self.errors] if rival is None else [self.errors, self.least_errors_of(rival)]
        return all(self.baseline.is_lower(errors, other) for other in others)

    def is_solved_by(self, trial: Trial | None) -> bool:
        if trial is None or not self.is_beaten_by(trial):
            return False
        return not self.baseline.hints_at_a_pattern(self.least_errors_of(trial))

    @property
    def at_auto_rate(self) -> dict[str, Any]:
        """These options run to the end at a good rate, in the run's own scaling."""
        return ON_AUTO | {"scale": self.objective.scale}

    @property
    def at_its_best(self) -> Trial | None:
        """This is the same network and start, at a good rate. A cause must explain what that leaves."""
        return self.trials.rerun(self.at_auto_rate)

    # The steps

    def cost_after(self, rate: float, steps: int = SHORT_PROBE) -> float:
        return late_cost(self.trials.costs_after(rate, steps, TRIAL_WORK / 2))

    def _usual_cost(self, *, all_rows: bool = False) -> float:
        """Going on takes the same steps either way, or a falling run would beat itself."""
        costs = self.trials.costs_after(self.last_rate, SHORT_PROBE, TRIAL_WORK / 2, all_rows=all_rows)
        return float(np.mean(costs[len(costs) // 2 :]))

    @cached_property
    def unrest(self) -> Unrest | None:
        if not is_bouncing(self.trace.cost[-max(3, len(self.trace.cost) // 4) :]):
            return None
        enough = min(self._usual_cost(), self.late_cost) - self.noticeable / 2
        can_use_all_rows = self.plan.batch_size and not self.plan.averages_costs
        if can_use_all_rows and self._usual_cost(all_rows=True) < enough:
            return "batches"
        return "rate" if self.cost_after(self.last_rate / 10) < enough else None

    @cached_property
    def rate_is_timid(self) -> bool:
        """The auto rate is far higher, and gains twice as much."""
        if self.spec.learning_rate is None or self.trials.auto_rate < TIMID * self.plan.rate:
            return False
        now = self.trace.cost[-1]
        for steps in (SHORT_PROBE, LONG_PROBE):
            gain = now - self.cost_after(self.trials.auto_rate, steps)
            if gain > max(self.noticeable, 2 * (now - self.cost_after(self.plan.rate, steps))):
                return True
        return False

    @property
    def rate_matters_most(self) -> bool:
        return True

    def ends_far_lower(self, options: Mapping[str, Any]) -> bool:
        return self.misses_a_pattern and self.is_beaten_by(self.trials.rerun(options))

    # Where noise cannot be told from a pattern

    @cached_property
    def closer_fit(self) -> CloserFit | None:
        """None is sought under a penalty, which is there to keep the fit from being close."""
        baseline = self.baseline
        if self.is_penalised or not self.bends:
            return None
        if not self.is_level or self.misses_a_pattern or not baseline.may_leave_a_pattern(self.errors):
            return None
        for change, options, work in self._ways_to_fit():
            if trial := self.trials.rerun(options, work):
                errors = self.errors_of(trial)
                if baseline.is_lower(errors, self.errors) and not baseline.may_leave_a_pattern(errors):
                    return CloserFit(change, options, trial)
        return None

    def _ways_to_fit(self) -> Iterator[tuple[Change, dict[str, Any], float]]:
        """Yield the smallest change first, each with the work that its trial may take."""
        if self.plan.schedule == "constant":
            yield "steps", {"steps": int(rounded(max(4 * self.run.steps, LONG_PROBE), 1))}, 4 * _QUICK
        for seed in () if self.vanished_share else self.few_seeds:
            yield "start", self.another_start(seed), _QUICK
        if self.spec.activation != "tanh":
            yield "tanh", REDRAWN | {"activation": "tanh"}, 4 * _QUICK
        for shape in self.larger_shapes[:2]:
            yield "hidden", REDRAWN | {"hidden": shape}, 4 * _QUICK

    @property
    def larger_shapes(self) -> list[tuple[int, ...]]:
        """They are wider, and then deeper as well."""
        hidden = self.layers.hidden
        wider = tuple(min(max(2 * units, 8), limits.UNITS.most) for units in hidden)
        widest = tuple(min(2 * units, limits.UNITS.most) for units in wider)
        shapes = (wider, wider * 2, widest * 2) if len(hidden) == 1 else (wider, widest)
        return [shape for shape in dict.fromkeys(shapes) if shape != hidden]

    # Units that do not learn

    @cached_property
    def idle_units(self) -> tuple[Idleness, Units] | None:
        """These are units that were measured to be idle, and shown to hold the run back."""
        if self.is_solved:
            return None
        same = copies(self.layers, self.plan.start) & copies(self.layers, self.run.end)
        if same.share and (self.only_guesses or self._helps_to_redraw(same)):
            return "copies", same
        if same.share or not (self.misses_a_pattern or self.only_guesses):
            return None
        x = self.reference.surface.sample(_MEASURED_ROWS).x
        flat = flat_units(self.layers, x, self.run.end)
        if not can_die(self.layers):
            flat &= flat_units(self.layers, x, self.trace.parameters[min(_EARLY, self.run.steps)])
        is_blocked = flat.share == 1 and (self.only_guesses or self.criterion.has_levelled(self.trace.cost))
        if is_blocked or (
            flat.share >= _MANY_UNITS and self.misses_a_pattern and self._helps_to_redraw(flat)
        ):
            return "dead" if can_die(self.layers) else "saturated", flat
        return None

    def starting_at(self, point: Floats) -> dict[str, Any]:
        return {"start": tuple(self.model.to_data(point).tolist())}

    def _helps_to_redraw(self, units: Units) -> bool:
        """Going on with fresh weights for these units alone ends clearly better than going on without."""

        def going_on(point: Floats) -> Trial | None:
            return self.trials.rerun(self.at_auto_rate | self.starting_at(point), 4 * _QUICK)

        untouched = going_on(self.run.end)
        points = (units.redrawn(self.layers, self.run.end, seed) for seed in self.few_seeds)
        return any(self.is_beaten_by(going_on(point), untouched) for point in points)

    @cached_property
    @np.errstate(all="ignore")
    def vanished_share(self) -> float | None:
        """This is the first layer's gradient over the output's at the end, if little gets back all along.

        Each is the root mean square, over rows and units, of the slopes of a row's loss by the sums.
        """
        if len(self.layers.hidden) < 2:
            return None
        rows = self.reference.surface.sample(_MEASURED_ROWS)
        for point in (self.plan.start, self.run.end):
            _forward, slopes = self.layers.both_passes(point, rows.x, rows.constants, rows.slope)
            # Summed over the units, so that a wide layer does not pass for a starved one.
            if not 0 < np.linalg.norm(slopes[0]) / np.linalg.norm(slopes[-1]) < _VANISHED:
                return None
        return float(np.sqrt(np.mean(slopes[0] ** 2) / np.mean(slopes[-1] ** 2)))

    # Other starts

    def _weight_size(self, point: Floats) -> float:
        weights = np.concatenate([weights.ravel() for weights, _bias in self.layers.pairs(point)])
        return float(np.sqrt(np.mean(weights**2)))

    @cached_property
    def small_start(self) -> float | None:
        """This is the size of the first weights, if it is their size and not luck that holds the run back.

        Other starts of that size must fail as well, and one of the usual size must do clearly better.
        """
        if not (self.misses_a_pattern or self.only_guesses):
            return None
        size = self._weight_size(self.plan.start)
        share = size / self._weight_size(self.layers.glorot(0))
        if not 0 < share < _SMALL:
            return None

        def gets_going(seed: int, factor: float) -> bool:
            start = self.starting_at(factor * self.layers.glorot(seed))
            return self.is_beaten_by(self.trials.rerun(start | self._same_steps, 4 * _QUICK))

        if sum(gets_going(seed, share) for seed in self.few_seeds) > 1:
            return None
        return size if any(gets_going(seed, 1.0) for seed in self.few_seeds) else None

    @property
    def _same_steps(self) -> dict[str, Any]:
        """With these options, a trial from another start is not stopped sooner than the run was."""
        return {} if self.plan.schedule != "constant" else {"steps": self.run.steps}

    @property
    def other_seeds(self) -> range:
        return range(self.spec.seed + 1, self.spec.seed + 1 + _STARTS)

    @property
    def few_seeds(self) -> range:
        return self.other_seeds[:_FEW_STARTS]

    def another_start(self, seed: int) -> dict[str, Any]:
        """These options draw other first weights, and change nothing else."""
        init = "glorot" if self.spec.init == "zeros" else self.spec.init
        return {"seed": seed, "init": init, "start": "random" if self.spec.start == "random" else None}

    @property
    def _is_unlucky(self) -> bool:
        """Another start solves the data, and more steps from here do not, even at a good rate."""
        auto_rate = self.trials.auto_rate
        if self.vanished_share or self.late_cost > self.trace.cost[0] + self.noticeable:
            return False
        if self.plan.rate > 10 * auto_rate or self.small_start:
            return False
        steps = max(self.run.steps, LONG_PROBE // 2)
        lowest = (self.trials.costs_after(rate, steps, _QUICK).min() for rate in {self.last_rate, auto_rate})
        if any(cost < 0.8 * self.late_cost for cost in lowest):
            return False
        return any(self.is_solved_by(self._from_seed(seed, _QUICK)) for seed in self.other_seeds)

    def _from_seed(self, seed: int, work: float) -> Trial | None:
        return self.trials.rerun(self.another_start(seed), work)

    def other_starts(self) -> dict[int, Trial | None]:
        """Try other seeds under the run's own settings. One that was cut short unsolved gets longer."""
        trials = {seed: self._from_seed(seed, _QUICK) for seed in self.other_seeds}
        for seed, trial in trials.items():
            if trial and trial.was_cut_short and not self.is_solved_by(trial):
                trials[seed] = self._from_seed(seed, TRIAL_WORK / 2)
        return trials

    # Fixes

    @property
    def last_resorts(self) -> list[Fix]:
        return [*last_resorts(self.plan), use_adam()]

    def mending(self, mended: Run, fix: Fix, cause_remains: Callable[[], bool]) -> Mending:
        """A fix must predict clearly better. Of one that changes only the steps, a lower cost is enough."""
        baseline = self.baseline
        errors = baseline.errors(mended.model, mended.end)
        is_better = baseline.is_lower(errors, self.errors)
        if not is_better and fix.options.keys() <= _OF_STEPS:
            there = self.model.converted(mended.model, mended.end)
            is_better = bool(
                there is not None and self.objective.cost(there) < self.late_cost - self.noticeable / 2
            )
        if not is_better:
            return Mending.FAILS
        return Mending.HELPS if baseline.may_leave_a_pattern(errors) else Mending.SOLVES


def is_bouncing(costs: Floats) -> bool:
    """Tell whether over a tenth of the cost's way was upwards."""
    moves = np.diff(costs)
    return bool(moves.clip(min=0).sum() > 0.1 * np.abs(moves).sum())
