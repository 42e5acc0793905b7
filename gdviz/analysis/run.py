"""A run, finished or not: its plan, its trace, and all that follows from them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gdviz.analysis.metrics import Scores, scores
from gdviz.analysis.plan import Plan
from gdviz.analysis.probes import Trials
from gdviz.analysis.problem import Problem
from gdviz.analysis.status import Outcome, assess
from gdviz.analysis.verdict import Verdict, judge, with_fixes
from gdviz.core.arrays import Floats, read_only
from gdviz.core.dataset import Dataset
from gdviz.core.i18n import language
from gdviz.core.trace import Trace


@dataclass(frozen=True, eq=False)
class History:
    """Line k is the state after k updates, in the data's units."""

    weights: Floats
    bias: Floats
    cost: Floats


@dataclass(frozen=True, eq=False)
class Point:
    weights: Floats
    bias: float
    cost: float


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    plan: Plan
    trace: Trace
    trials: Trials | None = None  # a finished run has them

    def __reduce__(self) -> tuple:
        return type(self), (self.plan, self.trace, self.trials)

    def __repr__(self) -> str:
        return f"<Run {self.status} at step {self.steps}: weights={self.weights.tolist()}, bias={self.bias}>"

    @property
    def problem(self) -> Problem:
        return self.plan.problem

    @property
    def data(self) -> Dataset:
        return self.problem.design.data

    @property
    def finished(self) -> bool:
        return self.trace.ending != "running"

    @property
    def progress(self) -> float:
        """The share that is done; for an open-ended run, a guess from the digits that are right."""
        if self.finished:
            return 1.0
        done = self.steps / max(self.plan.steps, 1)
        if not self.plan.open_ended:
            return done
        first, now = np.abs(self.trace.parameters[[0, -1]] - self.problem.optimum).max(1) + 1e-300
        return float(np.clip((np.log10(first) - np.log10(now)) / 8, done, 1))

    # The end of the run, in the data's units

    @property
    def steps(self) -> int:
        return self.trace.steps

    @property
    def weights(self) -> Floats:
        return self.at(self.steps).weights

    @property
    def bias(self) -> float:
        return self.at(self.steps).bias

    @property
    def cost(self) -> float:
        return float(self.trace.cost[-1])

    @property
    def learning_rate(self) -> float:
        return self.plan.rate

    @property
    def scale(self) -> str:
        return self.plan.scale

    @property
    def stable_below(self) -> float | None:
        return None if self.plan.limit is None else self.plan.limit.rate

    @property
    def scaled(self) -> Point:
        """The end in the coordinates that descent ran in."""
        return self._point(self.trace.parameters[-1], self.cost)

    def at(self, step: int) -> Point:
        return self._point(self.problem.scaling.to_data(self.trace.parameters[step]), self.trace.cost[step])

    def _point(self, parameters: Floats, cost: float) -> Point:
        count = len(self.problem.design.terms)
        return Point(parameters[:count].copy(), float(parameters[count:].sum()), float(cost))

    @cached_property
    def history(self) -> History:
        parameters = self.problem.scaling.to_data(self.trace.parameters)
        count = len(self.problem.design.terms)
        bias = parameters[:, count] if self.plan.spec.bias else np.zeros(len(parameters))
        return History(read_only(parameters[:, :count]), read_only(bias), self.trace.cost)

    # How good it is

    @cached_property
    def outcome(self) -> Outcome:
        return assess(self.plan, self.trace)

    @property
    def status(self) -> str:
        return self.outcome.status

    @cached_property
    def _verdicts(self) -> dict[tuple[str, bool], Verdict]:
        return {}

    def _verdict(self, *, fixes: bool) -> Verdict:
        key = (language(), fixes)
        if key not in self._verdicts:
            assert self.trials is not None
            if fixes:
                self._verdicts[key] = with_fixes(self._verdict(fixes=False), self.outcome, self.trials)
            else:
                self._verdicts[key] = judge(self.outcome, self.trials)
        return self._verdicts[key]

    @property
    def judgement(self) -> Verdict:
        """The verdict with its fixes, which takes a trial run of each."""
        return self._verdict(fixes=True)

    @property
    def causes(self) -> list[str]:
        return list(self._verdict(fixes=False).causes)

    @property
    def verdict(self) -> str:
        return self._verdict(fixes=False).text

    @cached_property
    def best(self) -> Floats | None:
        """The optimum in the coordinates that descent runs in; None where there is none."""
        if not self.problem.task.solution.attained:
            return None
        return self.outcome.best if self.finished else self.problem.optimum_near(self.plan.start)

    @cached_property
    def exact(self) -> Point | None:
        if self.best is None:
            return None
        return self._point(
            self.problem.scaling.to_data(self.best), float(self.problem.objective.cost(self.best))
        )

    @cached_property
    def scores(self) -> dict[str, Scores]:
        """Under `train` and `test` for the run's end, and `exact_train` and `exact_test` for the optimum."""
        design = self.problem.design
        return {
            prefix + name: scores(self.problem, rows, parameters)
            for prefix, parameters in (("", self.trace.parameters[-1]), ("exact_", self.best))
            for name, rows in (("train", design.train), ("test", design.test))
            if parameters is not None and rows is not None
        }

    @property
    def test_rmse(self) -> float | None:
        return None if self.problem.design.test is None else self.scores["test"].rmse

    @cached_property
    def steps_to_within_a_percent(self) -> int | None:
        """The first step within 1% of the best cost; for a perfect fit, at a millionth of the start's."""
        if self.exact is None:
            return None
        perfect = self.exact.cost < 1e-12 * self.trace.cost[0]
        near = self.trace.cost <= (1e-6 * self.trace.cost[0] if perfect else 1.01 * self.exact.cost)
        return int(near.argmax()) if near.any() else None
