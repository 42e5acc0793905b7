"""Whether a network's run has arrived, and what holds it back.

The status tries the run's own shape first, which TensorFlow has compiled already.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from gdviz.core import limits
from gdviz.core.arrays import Floats
from gdviz.core.text import rounded
from gdviz.core.trace import Trace
from gdviz.engine.plan import Plan
from gdviz.landscapes.network.landscape import NetworkLandscape
from gdviz.landscapes.network.units import Units, can_die, copies, flat_units, share_passed_back
from gdviz.runs.levelling import LEVEL, has_levelled, is_solved, late_cost
from gdviz.runs.trials import WORK, Trial, Trials

_STARTS = 10
_NUDGE_STEPS = 300
_QUICK = 5e7  # multiplications of a trial that the status waits for
_MEASURED_ROWS = 2_000
_EARLY = 30  # steps. Units that saturate later do so because they have learnt
_REDRAWS = 4
_VANISHED = 0.05
_MORE_STEPS = 20_000
AFRESH: dict[str, Any] = {
    "learning_rate": None,
    "schedule": "auto",
    "steps": None,
    "epochs": None,
    "start": None,
    "init": "glorot",
}
Change = Literal["steps", "start", "tanh", "hidden"]


@dataclass(frozen=True, eq=False)
class CloserFit:
    """A real run that fits the rows which a level run does not."""

    change: Change
    options: dict[str, Any]
    trial: Trial


def needs_trials(plan: Plan, trace: Trace) -> bool:
    """Before the status is known."""
    if not plan.landscape.levels_off or trace.ending in ("running", "diverged"):
        return False
    return has_levelled(plan, trace.cost) and not is_solved(plan, trace.cost)


class Inquiry(Trials):
    def __init__(self, plan: Plan, trace: Trace) -> None:
        super().__init__(plan, trace)
        self.layers = self.landscape.layers
        self.end = trace.parameters[-1]
        self.rate = plan.rate_at(max(trace.steps - 1, 0))
        self.late_cost = late_cost(trace.cost)
        self.noticeable = LEVEL * self.landscape.guessing_cost  # as a change of the cost

    @cached_property
    def status(self) -> str:
        if self.trace.ending == "diverged" or self._has_blown_up:
            return "diverged"
        if not self.is_level:
            return "unfinished"
        if is_solved(self.plan, self.trace.cost):
            return "converged"
        if self.idle_units is not None:
            return "unfinished"
        if not self.misses_a_pattern:
            return "unfinished" if self.closer_fit else "converged"
        return "local-minimum" if self._is_unlucky else "unfinished"

    @property
    def _has_blown_up(self) -> bool:
        costs = self.trace.cost
        earlier = costs[: (len(costs) + 1) // 2].max()
        return bool(costs[-1] > 100 * max(costs[0], self.landscape.guessing_cost) and costs[-1] > 2 * earlier)

    @cached_property
    def is_level(self) -> bool:
        """The cost has stopped falling, and not merely because the steps are too short or too long."""
        if is_solved(self.plan, self.trace.cost):
            return True  # it has no noticeable fall left
        if self.trace.ending == "running" or not has_levelled(self.plan, self.trace.cost):
            return False
        rates = [self.auto_rate]
        if self.plan.spec.learning_rate is not None or self.plan.jitters:
            rates.append(self.rate / 10)
        lowest = min(late_cost(self.costs_after(rate, _NUDGE_STEPS, _QUICK)) for rate in rates)
        return lowest >= self.late_cost - self.noticeable

    # How well it does

    @cached_property
    def errors(self) -> Floats:
        return self.landscape.yardstick.errors(self.landscape.predictor, self.end)

    @cached_property
    def misses_a_pattern(self) -> bool:
        return bool(self.layers.hidden) and self.landscape.yardstick.leaves_a_pattern(self.errors)

    @property
    def only_guesses(self) -> bool:
        yardstick = self.landscape.yardstick
        return bool(self.errors.mean() >= 0.98 * yardstick.guessing > 0)

    def is_beaten_by(self, trial: Trial | None, rival: Trial | None = None) -> bool:
        """The trial is clearly better than the run, and than the rival."""
        others = [self.errors] if rival is None else [self.errors, rival.least_errors]
        is_lower = self.landscape.yardstick.is_lower
        return trial is not None and all(is_lower(trial.least_errors, errors) for errors in others)

    def is_solved_by(self, trial: Trial | None) -> bool:
        if trial is None or not self.is_beaten_by(trial):
            return False
        return not self.landscape.yardstick.hints_at_a_pattern(trial.least_errors)

    @property
    def at_auto_rate(self) -> dict[str, Any]:
        """Options for a run to the end, in this run's scaling."""
        return {"learning_rate": None, "schedule": "auto", "steps": None, "scale": self.landscape.scale}

    # Where noise cannot be told from a pattern

    @cached_property
    def closer_fit(self) -> CloserFit | None:
        """None under a penalty, which is there to keep the fit from being close."""
        spec = self.plan.spec
        yardstick = self.landscape.yardstick
        if not self.layers.hidden or spec.l2 or spec.constants.get("weight_decay"):
            return None
        if not self.is_level or self.misses_a_pattern or not yardstick.may_leave_a_pattern(self.errors):
            return None
        for change, options, work in self._ways_to_fit():
            trial = self.changed(options, work)
            if trial is None or not yardstick.is_lower(trial.errors, self.errors):
                continue
            if not yardstick.may_leave_a_pattern(trial.errors):
                return CloserFit(change, options, trial)
        return None

    def _ways_to_fit(self) -> Iterator[tuple[Change, dict[str, Any], float]]:
        """The smallest change first, each with the work that its trial may take."""
        if self.plan.schedule == "constant":
            steps = int(rounded(max(4 * self.trace.steps, _MORE_STEPS), 1))
            yield "steps", {"steps": steps, "epochs": None}, 4 * _QUICK
        for seed in () if self.vanished_share else self.other_seeds[:_REDRAWS]:
            yield "start", self.another_start(seed), _QUICK
        if self.plan.spec.activation != "tanh":
            yield "tanh", AFRESH | {"activation": "tanh"}, 4 * _QUICK
        for shape in self.larger_shapes[:2]:
            yield "hidden", AFRESH | {"hidden": shape}, 4 * _QUICK

    @property
    def larger_shapes(self) -> list[tuple[int, ...]]:
        """Wider, then deeper as well."""
        hidden = self.layers.hidden
        wider = tuple(min(max(2 * units, 8), limits.UNITS.most) for units in hidden)
        widest = tuple(min(2 * units, limits.UNITS.most) for units in wider)
        shapes = (wider, wider * 2, widest * 2) if len(hidden) == 1 else (wider, widest)
        return [shape for shape in dict.fromkeys(shapes) if shape != hidden]

    # Units that do not learn

    @cached_property
    def idle_units(self) -> tuple[str, Units] | None:
        """The cause and its units, if they are measured and shown to hold the run back."""
        if not self.layers.hidden or is_solved(self.plan, self.trace.cost):
            return None
        same = copies(self.layers, self.plan.start) & copies(self.layers, self.end)
        if same.share and (self.only_guesses or self._helps_to_redraw(same)):
            return "symmetric-start", same
        if same.share or not (self.misses_a_pattern or self.only_guesses):
            return None
        rows = self.landscape.training_cost.sample(_MEASURED_ROWS)
        flat = flat_units(rows, self.end)
        if not can_die(self.layers):
            flat &= flat_units(rows, self.trace.parameters[min(_EARLY, self.trace.steps)])
        is_blocked = flat.share == 1 and (self.only_guesses or has_levelled(self.plan, self.trace.cost))
        if is_blocked or (flat.share >= 0.25 and self.misses_a_pattern and self._helps_to_redraw(flat)):
            return "dead-units" if can_die(self.layers) else "saturated-units", flat
        return None

    def _helps_to_redraw(self, units: Units) -> bool:
        """Going on with fresh weights for these units alone ends clearly better than going on without."""

        def going_on(point: Floats) -> Trial | None:
            start = tuple(self.landscape.to_data(point).tolist())
            return self.changed(self.at_auto_rate | {"start": start}, 4 * _QUICK)

        untouched = going_on(self.end)
        points = (units.redrawn(self.layers, self.end, seed) for seed in self.other_seeds[:_REDRAWS])
        return any(self.is_beaten_by(going_on(point), untouched) for point in points)

    @cached_property
    def vanished_share(self) -> float | None:
        """The first layer's gradient over the output's at the end, if next to nothing gets back all along.

        Each is the root mean square, over rows and units, of the slopes of a row's loss by the sums.
        """
        if len(self.layers.hidden) < 2:
            return None
        rows = self.landscape.training_cost.sample(_MEASURED_ROWS)
        if not all(0 < share_passed_back(rows, point) < _VANISHED for point in (self.plan.start, self.end)):
            return None
        _forward, slopes = rows.passes(self.end)
        return float(np.sqrt(np.mean(slopes[0] ** 2) / np.mean(slopes[-1] ** 2)))

    # Other starts

    @property
    def other_seeds(self) -> range:
        return range(self.plan.spec.seed + 1, self.plan.spec.seed + 1 + _STARTS)

    def another_start(self, seed: int) -> dict[str, Any]:
        spec = self.plan.spec
        init = "glorot" if spec.init == "zeros" else spec.init
        return {"seed": seed, "init": init, "start": "random" if spec.start == "random" else None}

    @property
    def _is_unlucky(self) -> bool:
        """Another start solves the data, and more steps from here do not, even at a good rate."""
        if self.vanished_share or self.late_cost > self.trace.cost[0] + self.noticeable:
            return False
        if self.plan.rate > 10 * self.auto_rate:
            return False
        steps = max(self.trace.steps, 10_000)
        rates = {self.rate, self.auto_rate}
        if any(self.costs_after(rate, steps, _QUICK).min() < 0.8 * self.late_cost for rate in rates):
            return False
        return any(self.is_solved_by(self.changed(self.another_start(s), _QUICK)) for s in self.other_seeds)

    def other_starts(self) -> dict[int, Trial | None]:
        """By their seeds, under the run's own settings. One that was cut short unsolved gets longer."""
        trials = {seed: self.changed(self.another_start(seed), _QUICK) for seed in self.other_seeds}
        for seed, trial in trials.items():
            if trial and trial.was_cut_short and not self.is_solved_by(trial):
                trials[seed] = self.changed(self.another_start(seed), WORK / 2)
        return trials

    # Test rows

    def test_errors(self, landscape: NetworkLandscape, parameters: Floats) -> Floats:
        yardstick = self.landscape.yardstick
        return yardstick.errors(landscape.predictor, parameters, yardstick.test_rows)
