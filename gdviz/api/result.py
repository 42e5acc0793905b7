"""The public face of a run: only its documented names, in the data's units."""

from functools import cached_property
from pathlib import Path
from typing import Any, cast

import numpy as np

from gdviz.api.inputs import predictions_for
from gdviz.api.showing import Showing, results_of
from gdviz.core import limits
from gdviz.core.arrays import Floats, Ints, read_only, spread
from gdviz.core.i18n import language
from gdviz.core.trace import LazyRows
from gdviz.diagnosis.findings import Fix
from gdviz.diagnosis.status import assess
from gdviz.diagnosis.verdict import Verdict, diagnose, with_fixes
from gdviz.explain.scripts import script_text
from gdviz.explain.summary import Point, Summary, start_in_data_units, summary_of
from gdviz.objectives.models.model import Scores
from gdviz.state.captions import Statement, verdict_tone
from gdviz.state.scene import Results
from gdviz.training import run
from gdviz.training.copying import put_together, taken_apart
from gdviz.training.execute import whole_costs

_MEASURED_STEPS = 30
_BLOCK_STEPS = 256  # read at a time, since a long run of a wide network does not fit in memory


class History:
    """Every step of a run, in the data's units. Row k is the state after k updates."""

    def __init__(self, finished: run.Run) -> None:
        self._run = finished

    def __repr__(self) -> str:
        return f"<History of {self._run.steps} steps: parameters, weights, bias, cost>"

    @cached_property
    def parameters(self) -> Floats:
        """Past the limit on recorded values, it computes only the rows that are asked for."""
        to_data = self._run.objective.coordinates.to_data
        recorded = self._run.trace.parameters
        if recorded.shape[0] * recorded.shape[1] <= limits.RECORDED_VALUES.most:
            return read_only(to_data(np.asarray(recorded)))

        def read(steps: Ints, columns: Any) -> Floats:
            return np.array([to_data(recorded[step])[columns] for step in steps])

        return cast(Floats, LazyRows(recorded.shape, read))

    @cached_property
    def _of_the_output(self) -> tuple[Floats, Floats]:
        split = self._run.objective.coordinates.weights_and_bias
        if isinstance(self.parameters, np.ndarray):
            return split(self.parameters)
        rows = ([part.copy() for part in split(row)] for row in self.parameters)
        weights, bias = map(np.array, zip(*rows, strict=True))
        return weights, bias

    @property
    def weights(self) -> Floats:
        return read_only(self._of_the_output[0])

    @property
    def bias(self) -> Floats:
        return read_only(self._of_the_output[1])

    @cached_property
    def cost(self) -> Floats:
        return read_only(whole_costs(self._run, slice(None)))

    @cached_property
    def validation_cost(self) -> Floats | None:
        """This is without any penalty. It is None for a run that has no validation rows."""
        run = self._run
        if "validation" not in run.scores:
            return None
        every = steps = np.arange(run.steps + 1)
        if (
            run.plan.averages_costs
        ):  # it is measured at some steps and at each epoch's end, and joined by lines
            some = run.trace.at_hand(spread(len(every), _MEASURED_STEPS))
            steps = np.union1d(some, every[:: run.plan.steps_an_epoch])
        blocks = np.split(steps, range(_BLOCK_STEPS, len(steps), _BLOCK_STEPS))
        costs = [
            cast(Floats, run.objective.cost_on("validation", run.trace.parameters[each])) for each in blocks
        ]
        return read_only(np.interp(every, steps, np.concatenate(costs)))

    @property
    def batch_cost(self) -> Floats | None:
        """This is the cost of the batch that each step's update uses. It is None without batches."""
        return self._run.trace.batch_cost


class FinishedRun(Showing):
    """The manual calls this `gdviz.Run`, and docs/reference/python.md describes each of its names."""

    def __init__(self, finished: run.Run) -> None:
        self._run = finished
        self.history = History(finished)
        self._verdicts: dict[str, Verdict] = {}

    def __repr__(self) -> str:
        return f"<Run {self.status} at step {self.steps}: {self._summary.in_brief()}>"

    def __reduce__(self) -> tuple:
        return _restored, taken_apart(self._run)[1]

    def _results(self) -> Results:
        return results_of(self._run)

    def _caption(self) -> Statement:
        return Statement(self.verdict, verdict_tone(self._verdict))

    @property
    def _summary(self) -> Summary:
        return summary_of(self._run)

    @property
    def names(self) -> list[str]:
        return list(self._run.objective.names)

    @property
    def parameters(self) -> Floats:
        return self._summary.end.parameters

    @property
    def weights(self) -> Floats:
        return self._summary.end.weights

    @property
    def bias(self) -> Any:
        return self._summary.end.bias

    @property
    def layers(self) -> list[tuple[Floats, Floats]]:
        return self._summary.layers

    @property
    def classes(self) -> list[Any] | None:
        """These are a classifier's labels, in the order of its outputs. Numbers stay numbers."""
        model = self._run.objective.model
        if model is None or model.examples.classes is None:
            return None
        if model.examples.data.target.kind != "number":
            return model.examples.class_names
        return [int(value) if value.is_integer() else value for value in model.examples.classes]

    @property
    def cost(self) -> float:
        return self._run.cost

    @property
    def steps(self) -> int:
        return self._run.steps

    @property
    def best_step(self) -> int | None:
        """Under early stopping, the parameters, scores and predictions are those of this step."""
        return self._run.best_step

    @property
    def learning_rate(self) -> float:
        return self._run.plan.rate

    @property
    def start(self) -> Floats:
        """Descent began here. It is in the data's units and in the order of `names`."""
        return start_in_data_units(self._run.plan).copy()

    @property
    def scale(self) -> str:
        return self._run.objective.scale

    @property
    def stable_below(self) -> float | None:
        return None if self._run.plan.limit is None else self._run.plan.limit.rate

    @property
    def scaled(self) -> Point:
        """This is the end in the coordinates that descent ran in."""
        return self._summary.scaled

    @property
    def exact(self) -> Point | None:
        return self._summary.best

    @property
    def scores(self) -> dict[str, Scores]:
        return self._run.scores

    @property
    def test_rmse(self) -> float | None:
        return self._run.test_rmse

    @property
    def status(self) -> str:
        return assess(self._run)

    @property
    def _verdict(self) -> Verdict:
        spoken = language()
        if spoken not in self._verdicts:
            self._verdicts[spoken] = diagnose(self._run)
        return self._verdicts[spoken]

    @property
    def causes(self) -> list[str]:
        return list(self._verdict.causes)

    @property
    def verdict(self) -> str:
        return self._verdict.text

    @property
    def steps_left(self) -> float | None:
        return self._verdict.steps_left

    @property
    def fixes(self) -> list[Fix]:
        """Each fix is tried with a run of its own, when this is read."""
        return list(with_fixes(self._verdict, self._run).fixes)

    def code(self, style: str = "tensorflow", path: str | Path | None = None) -> str:
        """Write a script that repeats the run. With a path it is saved, beside data that it cannot hold."""
        return script_text(self._run.plan, self.steps, style, None if path is None else Path(path))

    def predict(self, x: Any) -> Floats:
        """Return H for each row of `x`: a logistic model's probability, or softmax's for each class.

        It is NaN where a value is missing. Columns that have names are found by name.
        """
        return predictions_for(self._run, x)


Run = FinishedRun


def _restored(*parts: Any) -> FinishedRun:
    return FinishedRun(put_together(*parts))
