"""A run, finished or not: its plan, its trace, and all that follows from them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.data.dataset import Dataset
from gdviz.core.trace import Trace
from gdviz.engine.plan import Plan
from gdviz.objectives.models.model import Model, Scores
from gdviz.objectives.objective import Objective
from gdviz.training.criterion import Criterion, criterion_for


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    plan: Plan
    trace: Trace
    first_try: Plan | None = None  # the plan that auto gave up, if the run started over

    @property
    def objective(self) -> Objective:
        return self.plan.objective

    @property
    def model(self) -> Model:
        """This is for code that has made sure that the run is fitted to data."""
        assert self.objective.model is not None
        return self.objective.model

    @property
    def data(self) -> Dataset:
        return self.model.examples.data

    @property
    def finished(self) -> bool:
        return self.trace.ending != "running"

    @property
    def progress(self) -> float:
        """This share is done. For an open-ended run, it is a guess from the digits that are right."""
        if self.finished:
            return 1.0
        done = self.steps / max(self.plan.steps, 1)
        if not self.plan.open_ended or self.best is None:
            return done
        first, now = np.abs(self.trace.parameters[[0, -1]] - self.best).max(1) + 1e-300
        return float(np.clip((np.log10(first) - np.log10(now)) / 8, done, 1))

    @property
    def steps(self) -> int:
        return self.trace.steps

    @property
    def best_step(self) -> int | None:
        """Early stopping keeps this step. A run that diverged keeps none, so that its fault is shown."""
        if self.trace.best_step is None or self._last_status == "diverged":
            return None
        return self.trace.best_step

    @property
    def kept_step(self) -> int:
        """The fitted model is that of this step."""
        return self.steps if self.best_step is None else self.best_step

    @cached_property
    def end(self) -> Floats:
        return self.trace.parameters[self.kept_step]

    @cached_property
    def cost(self) -> float:
        return self.cost_at(self.kept_step)

    def cost_at(self, step: int) -> float:
        """Return the cost over all training rows, exactly, even where the trace has only estimates.

        Under `Plan.averages_costs` that would take far longer than a frame, so only the fitted model's is.
        """
        is_fitted = self.finished and step == self.kept_step
        if not self.plan.estimates_costs or (self.plan.averages_costs and not is_fitted):
            return float(self.trace.cost[step])
        if step not in self._exact_costs:  # each takes a pass over the rows, and a frame asks several times
            self._exact_costs[step] = float(self.objective.cost(self.trace.parameters[step]))
        return self._exact_costs[step]

    @cached_property
    def _exact_costs(self) -> dict[int, float]:
        return {}

    @cached_property
    def criterion(self) -> Criterion:
        return criterion_for(self.plan)

    @cached_property
    def bottom(self) -> Floats | None:
        """The run is judged against this: the nearest optimum or, without one, its own valley's floor."""
        return self.criterion.bottom(self.trace)

    @cached_property
    def _last_status(self) -> str | None:
        return self.criterion.status(self.trace, self.bottom)

    @cached_property
    def evident_status(self) -> str | None:
        """This is the status as far as the trace shows it. For the rest, `assess` takes trial runs."""
        if self.kept_step == self.steps:
            return self._last_status
        has_arrived = (
            self.bottom is not None and self.objective.reference.misses(self.end, self.bottom).max() <= 1
        )
        return "converged" if has_arrived else "stopped-early"

    @cached_property
    def best(self) -> Floats | None:
        """This is the optimum nearest to the run, where the reference knows one."""
        if self.objective.reference.optimum is None:
            return None
        return self.bottom if self.finished else self.objective.reference.optimum_near(self.plan.start)

    @cached_property
    def best_cost(self) -> float | None:
        return None if self.best is None else float(self.objective.cost(self.best))

    @cached_property
    def scores(self) -> dict[str, Scores]:
        """The keys are those of `Examples.parts` for the end, and the same after `exact_` for the optimum."""
        model = self.objective.model
        if model is None:
            return {}
        return {
            prefix + name: model.scores(rows, parameters, self.plan.spec.threshold)
            for prefix, parameters in (("", self.end), ("exact_", self.best))
            for name, rows in model.examples.parts.items()
            if parameters is not None
        }

    @property
    def is_tested(self) -> bool:
        return self.objective.model is not None and self.model.examples.test is not None

    @property
    def test_rmse(self) -> float | None:
        return self.scores["test"].rmse if self.is_tested else None

    @property
    def test_accuracy(self) -> float | None:
        return self.scores["test"].accuracy if self.is_tested else None

    @cached_property
    def steps_to_within_a_percent(self) -> int | None:
        """This step is the first within 1% of the best cost or, if that is 0, a millionth of the first."""
        if self.best_cost is None:
            return None
        first = abs(self.trace.cost[0])
        slack = 1e-6 * first if abs(self.best_cost) < 1e-12 * first else 0.01 * abs(self.best_cost)
        near = self.trace.cost <= self.best_cost + slack
        return int(near.argmax()) if near.any() else None
