"""Trials are real runs beside a run's own, each with one thing changed, under one cache and one budget.

They test a guess about why a run went wrong, and whether a fix works. `recording.interruptible` cancels them.
"""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from gdviz.core.arrays import Floats, spread
from gdviz.core.data.dataset import Dataset
from gdviz.core.errors import InputError
from gdviz.core.examples import Examples, examples_for
from gdviz.core.settings.spec import RunSpec
from gdviz.core.trace import Trace
from gdviz.engine.plan import Plan
from gdviz.engine.runtime import has_xla
from gdviz.objectives.models.model import Model
from gdviz.objectives.objective import Objective, fitted_objective
from gdviz.objectives.reference.reference import FittedReference
from gdviz.training.auto import auto_rate, make_plan
from gdviz.training.execute import execute
from gdviz.training.folds import folds
from gdviz.training.recording import traces, whole_trace
from gdviz.training.run import Run

_Result = TypeVar("_Result")

TRIAL_WORK = 1e9  # multiplications of a usual trial, about a second
TRIAL_ROWS = 1_000  # a larger table is sampled, where each step takes a pass over the rows
_LEAST_STEPS = 8
_EXACT_FOLDS = 10  # so many that a fit on nearly all the rows stands for the run, where fits are quick
_TRAINED_FOLDS = 4  # where each takes a run
_FOLDED_ROWS = 20_000  # a larger table is sampled
_TELLING_ROWS = 200  # held out, or of the rarest class; more folds would add only time
_UNCOMPILED_OPERATIONS = 20_000  # steps times layers, which take a few seconds without XLA
_QUICKER_IN_BATCHES = 10  # times, where a step is nothing but a few large matrix products
_MEASURED_STEPS = 5  # of a trial whose own costs are only those of its batches
_ACTIVATION_WORK = 5  # multiplications that take as long as one unit's function

# The status and the verdict are worked out on different threads, and share their trials through this.
_results: WeakKeyDictionary[Trace, dict[Hashable, Any]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Trial:
    """How a trial ended. Its trace is too large to keep."""

    objective: Objective
    end: Floats
    lowest: Floats  # the parameters at or just before its lowest cost, since it may end on a spike
    steps: int = 0  # up to `end`
    was_cut_short: bool = False  # its work ran out

    @classmethod
    def of(cls, run: Run) -> "Trial":
        step = run.trace.at_hand(np.array([run.trace.cost.argmin()]))[0]
        return cls(
            run.objective, run.end.copy(), run.trace.parameters[step].copy(), run.kept_step, not run.finished
        )

    @property
    def model(self) -> Model:
        """This is for code that has made sure that the run is fitted to data."""
        assert self.objective.model is not None
        return self.objective.model


def affordable_steps(plan: Plan, work: float) -> int:
    hidden = plan.spec.hidden or ()
    if plan.averages_costs:
        return max(_LEAST_STEPS, int(_QUICKER_IN_BATCHES * work / plan.work_a_step))
    activations = plan.objective.rows * (sum(hidden) + 1) if hidden else 0
    steps = max(_LEAST_STEPS, int(work / (plan.work_a_step + _ACTIVATION_WORK * activations)))
    return steps if has_xla() else min(steps, _UNCOMPILED_OPERATIONS // (4 * len(hidden) + 1))


def _without_test_rows(examples: Examples) -> Dataset:
    data = examples.data
    rows = ~examples.is_test
    return data if rows.all() else replace(data, x=data.x[rows], y=data.y[rows], kept=data.kept[rows])


def _trained(objective: Objective, spec: RunSpec, work: float) -> Run:
    plan = make_plan(objective, spec)
    for run in execute(plan):
        if run.steps >= affordable_steps(plan, work):
            break
    return run


def at_the_optimum(objective: Objective, spec: RunSpec) -> Trial | None:
    """Return where a run ends without running it, if that is known exactly."""
    if spec.early_stopping or not objective.reference.convex:
        return None
    objective = objective.rescaled("whiten")
    optimum = objective.reference.optimum
    return None if optimum is None else Trial(objective, optimum.parameters, optimum.parameters)


class Trials:
    """The trials of one run. `work` is a budget in multiplications."""

    def __init__(self, run: Run) -> None:
        self.plan = run.plan
        self.trace = run.trace
        self._results = _results.setdefault(run.trace, {})

    def remembered(self, key: Hashable, compute: Callable[[], _Result]) -> _Result:
        """Compute something about the run only once. The result must not hold the run's trace."""
        if key not in self._results:
            self._results[key] = compute()
        return self._results[key]

    @property
    def auto_rate(self) -> float:
        """This is the rate that auto would choose in the run's own scaling."""
        return self.remembered("auto rate", lambda: auto_rate(self.plan))

    # Going on from the end of the run

    def going_on(self, rate: float, steps: int, work: float, *, all_rows: bool = False) -> Iterator[Trace]:
        """Yield the further steps at this constant rate as they grow, with the optimizer's state kept."""
        plan = self.plan.for_steps(
            min(steps, affordable_steps(self.plan, work)), rate=rate, schedule="constant"
        )
        return traces(replace(plan, batch_size=None) if all_rows else plan, self.trace)

    def costs_after(self, rate: float, steps: int, work: float, *, all_rows: bool = False) -> Floats:
        """Return the costs of those further steps. They are infinite from where the run blows up."""
        steps = min(steps, affordable_steps(self.plan, work))

        def costs() -> Floats:
            *_earlier, trace = self.going_on(rate, steps, work, all_rows=all_rows)
            kept = trace.cost[:-1] if trace.ending == "diverged" else trace.cost
            if self.plan.averages_costs and trace.ending != "diverged":
                kept = self._costs_on_one_sample(trace)
            return np.append(kept, np.full(steps + 1 - len(kept), np.inf))

        return self.remembered((rate, steps, all_rows), costs)

    def _costs_on_one_sample(self, further: Trace) -> Floats:
        """Measure the change of the cost on one sample of the rows, since batches differ by more."""
        steps = further.at_hand(spread(further.steps + 1, _MEASURED_STEPS))
        reference = self.plan.objective.reference
        assert isinstance(reference, FittedReference)
        costs = reference.surface.sample(2 * TRIAL_ROWS).cost(further.parameters[steps])
        return np.interp(np.arange(further.steps + 1), steps, self.trace.cost[-1] + costs - costs[0])

    # Starting again

    def final_cost(self, **changes: Any) -> float:
        """Return the last cost of the same number of steps, with these fields of the plan changed."""

        def cost() -> float:
            trace = whole_trace(replace(self.plan.for_steps(self.plan.steps), **changes))
            return np.inf if trace.ending == "diverged" else float(trace.cost[-1])

        return self.remembered(tuple(changes.items()), cost)

    @property
    def _seed_deals_rows(self) -> bool:
        return self.plan.spec.uses("split") and self.plan.spec.split == "random"

    def on_the_same_rows(self, options: Mapping[str, Any]) -> Mapping[str, Any]:
        """Replace another seed by the start that it draws, where it would also hold other rows out."""
        if not self._seed_deals_rows or options.get("seed", self.plan.spec.seed) == self.plan.spec.seed:
            return options
        spec = self.plan.spec.changed(**options)
        objective = self.plan.objective.changed(spec.changed(seed=self.plan.spec.seed))
        plan = make_plan(objective, spec, provisional=True)
        start = tuple(plan.objective.coordinates.to_data(plan.start).tolist())
        return {name: value for name, value in options.items() if name != "seed"} | {"start": start}

    def _objective(
        self, spec: RunSpec, most_rows: int | None, without: Sequence[str] = ()
    ) -> Objective | None:
        own = self.plan.objective
        spec = spec.changed(seed=self.plan.spec.seed) if self._seed_deals_rows else spec
        keeps_inputs = (
            self.plan.averages_costs and not without and spec.scale in (self.plan.spec.scale, own.scale)
        )
        if keeps_inputs and own.changed(spec) is own.rescaled("none"):
            return own  # its batches take no longer for all the rows, which are scaled already
        other = own.changed(spec, without, most_rows)
        if not (own.model and other.model):
            return other
        if spec.test_fraction and other.model.examples.data.rows < own.model.examples.data.rows:
            # A sample of all the rows would be split anew, and so train on some of the test rows.
            examples = examples_for(own.model.examples.data, spec)
            validation = spec.validation_fraction / (1 - spec.test_fraction)
            spec = spec.changed(test_fraction=0.0, validation_fraction=validation)
            other = fitted_objective(_without_test_rows(examples), spec).changed(spec, without, most_rows)
        # The sample may lack a rare class.
        return other if other.model and other.model.examples.classes == own.model.examples.classes else None

    def run(
        self, options: Mapping[str, Any], work: float, most_rows: int | None, without: Sequence[str] = ()
    ) -> Run | None:
        """Run under other options and without some columns, as far as the work goes. None is a refusal."""
        try:
            spec = self.plan.spec.changed(**options)
            if without and isinstance(spec.start, tuple):
                spec = spec.changed(start=None)
            objective = self._objective(spec, most_rows, without)
            return None if objective is None else _trained(objective, spec, work)
        except InputError:
            return None

    def rerun(
        self, options: Mapping[str, Any], work: float = TRIAL_WORK, most_rows: int | None = TRIAL_ROWS
    ) -> Trial | None:
        """Do as `run` does, but only once, and keep only how it ended."""

        def trial() -> Trial | None:
            run = self.run(options, work, most_rows)
            return None if run is None else Trial.of(run)

        is_sampled = most_rows is not None and self.plan.objective.rows > most_rows
        spec = replace(self.plan.spec.changed(**options), threshold=RunSpec.threshold)  # it moves no step
        return self.remembered((spec, work, is_sampled and most_rows), trial)

    def best_fit(self, options: Mapping[str, Any]) -> Trial | None:
        """Return where a run under other options would end: at the optimum, if that is known exactly."""
        try:
            spec = self.plan.spec.changed(**options)
            exact = at_the_optimum(self.plan.objective.changed(spec), spec)
        except InputError:
            return None
        return exact or self.rerun(options, most_rows=None)

    def on_folds(self, options: Mapping[str, Any], *, to_the_optimum: bool) -> list[Trial]:
        """Train under other options without the test rows, with each of some folds as the validation rows.

        The folds are the same whatever the options. There are no trials if one is refused or diverges.
        """
        own = self.plan.objective
        assert own.model is not None
        if own.is_heavy:  # the trials would be cut short so early that they say nothing of the run
            return []
        examples = own.model.examples
        data = _without_test_rows(examples).sample(_FOLDED_ROWS)
        count = min(_EXACT_FOLDS if own.reference.convex else _TRAINED_FOLDS, data.rows)
        scarce = data.rows if examples.classes is None else np.unique(data.y, return_counts=True)[1].min()
        used = min(count, math.ceil(count * _TELLING_ROWS / scarce))
        # Consecutive folds of sorted rows would ask each fit to extrapolate.
        dealing = {"test_fraction": 0.0, "split": "random"}
        trials = []
        try:
            for rows, spec in folds(data, self.plan.spec.changed(**options).changed(**dealing), count)[:used]:
                objective = fitted_objective(rows, spec)
                if objective.model.examples.classes != examples.classes:
                    return []
                trial = at_the_optimum(objective, spec) if to_the_optimum else None
                if trial is None:
                    run = _trained(objective, spec, 2 * TRIAL_WORK / used)
                    if run.trace.ending == "diverged":
                        return []
                    trial = Trial.of(run)
                trials.append(trial)
        except InputError:
            return []
        return trials
