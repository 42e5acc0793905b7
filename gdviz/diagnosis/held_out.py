"""Models are compared on rows that they did not train on: the validation rows, or else folds of the rest.

The test rows take no part. A model that was chosen on them would score better there than on new rows.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from gdviz.core.arrays import Flags, Floats
from gdviz.diagnosis.evidence import LITTLE_BETTER, Evidence
from gdviz.diagnosis.findings import Fix
from gdviz.objectives.models.scores import likeliest, scores_of
from gdviz.objectives.reference.kernel_baseline import KernelBaseline
from gdviz.training.trials import Trial

LEAST_ROWS = 8  # from which some can be held out
LUCK = 2.0  # standard errors of a gain on rows held out
_SCORED_ROWS = 2_000  # of each trial
_ARRIVED = 1.01  # times the lowest cost


@dataclass(frozen=True)
class Score:
    rows: int
    rmse: float
    accuracy: float | None  # for a classifier


@dataclass(frozen=True, eq=False)
class HeldOut:
    """What a model predicted for rows that it did not train on."""

    y: Floats
    predicted: Floats
    errors: Floats  # of each row, as the kernel baseline measures them
    classifies: bool

    @classmethod
    def of(cls, trials: Sequence[Trial], baseline: KernelBaseline) -> "HeldOut":
        """Pool the validation rows of these trials."""
        targets = []
        predictions = []
        for trial in trials:
            examples = trial.model.examples
            rows = examples.sample(examples.parts["validation"], _SCORED_ROWS)
            targets.append(rows.y)
            predictions.append(trial.model.predict(rows.x, trial.end))
        y = np.concatenate(targets)
        predicted = np.concatenate(predictions)
        return cls(y, predicted, baseline.errors_of(predicted, y), examples.classes is not None)

    @property
    def error(self) -> float:
        return float(self.errors.mean())

    def is_wrong(self, threshold: float) -> Flags:
        return np.asarray(likeliest(self.predicted, threshold) != self.y)

    def scores(self, threshold: float) -> Score:
        scores = scores_of(self.predicted, self.y, threshold, classifies=self.classifies)
        return Score(len(self.y), scores.rmse, scores.accuracy)


def held_out(evidence: Evidence, options: Mapping[str, Any] | None = None) -> HeldOut | None:
    """Return how the run does on rows held out, or would do with these options. None is a refusal."""
    run = evidence.run
    trials = evidence.trials

    def measured() -> HeldOut | None:
        if run.model.examples.validation is None:
            is_exact = bool(options) or evidence.status == "converged"
            fits = trials.on_folds(options or {}, to_the_optimum=is_exact)
            if not options and any(_stopped_before_learning(fit, evidence) for fit in fits):
                return None
        else:
            fit = trials.best_fit(options) if options else Trial(run.objective, run.end, run.end)
            fits = [fit] if fit else []
        return HeldOut.of(fits, evidence.baseline) if fits else None

    return trials.remembered(("held out", *(options or {}).items()), measured)


def _stopped_before_learning(trial: Trial, evidence: Evidence) -> bool:
    """The run learnt its rows, but this trial's work ran out first. So it does not stand for the run."""
    baseline = evidence.baseline
    learnt = LITTLE_BETTER * baseline.guessing
    if not trial.was_cut_short or baseline.errors(evidence.run.model, evidence.run.end).mean() >= learnt:
        return False
    rows = trial.model.examples.sample(trial.model.examples.train, _SCORED_ROWS)
    return bool(baseline.errors_of(trial.model.predict(rows.x, trial.end), rows.y).mean() >= learnt)


def best_held_out(evidence: Evidence, fixes: Sequence[Fix]) -> tuple[Fix, HeldOut] | None:
    """Return the fix with the lowest error on rows held out. Its own run must get as far as its trials."""
    tried = [(fix, result) for fix in fixes if (result := held_out(evidence, fix.options))]
    if not tried:
        return None
    fix, result = min(tried, key=lambda each: each[1].error)
    return replace(fix, works=partial(_has_trained, stops_early=bool(evidence.spec.early_stopping))), result


def _has_trained(trial: Trial, *, stops_early: bool) -> bool:
    objective = trial.objective
    optimum = objective.reference.optimum
    if optimum is None or stops_early:
        return trial.steps > 0
    lowest = _ARRIVED * objective.cost(optimum.parameters) + objective.reference.negligible_cost
    return bool(objective.cost(trial.end) <= lowest)
