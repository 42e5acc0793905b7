"""Trials of remedies on copies of a learner's program, within one budget of time."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.diagnosis.findings import Finding
from gdviz.diagnosis.program import Change, CodeFix
from gdviz.diagnosis.program_evidence import ProgramEvidence, as_table

_ALL_SECONDS = 7.5  # so that a whole check ends within ten
_TRIAL_SECONDS = 2.5  # if that cuts the first trial short, the others take as many steps as it did
_MOST_STEPS = 4_000  # of a trial, unless it is one of more epochs
_MOST_INPUTS = 20_000_000  # numbers in all its batches


@dataclass(frozen=True)
class Remedy:
    """A change to a program, to its data, or to both. A scaling is a mean and a standard deviation."""

    label: str  # it tells remedies apart
    change: Mapping[str, Any] = field(default_factory=dict, compare=False)  # fields of a `Change`
    data_code: str = ""
    x_scaling: tuple[Floats, Floats] | None = field(default=None, compare=False)
    y_scaling: tuple[Floats, Floats] | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Suspicion(Finding):
    """A finding that is said only if one of its remedies proves to be needed, unless it is certain."""

    remedies: tuple[Remedy, ...] = ()
    is_certain: bool = False
    must_beat: float = np.inf  # an error that the mended copy has to be clearly below


def _stopwatch() -> Callable[[], float]:
    """Time that other programs take is not counted, so that a busy machine gives the same verdict."""
    wall, processor = time.monotonic(), time.process_time()
    return lambda: min(time.monotonic() - wall, time.process_time() - processor)


def _change(remedies: Sequence[Remedy]) -> dict[str, Any]:
    return {name: value for remedy in remedies for name, value in remedy.change.items()}


class ProgramTrials:
    def __init__(self, evidence: ProgramEvidence) -> None:
        self._evidence = evidence
        self._spent = _stopwatch()
        self._steps: int | None = None
        self._tried: dict[frozenset[Remedy], tuple[float, int] | None] = {}
        self.lucky: set[frozenset[Remedy]] = set()  # the trials whose scores are due to chance

    def error(self, remedies: Sequence[Remedy]) -> float:
        """Return the error of a copy with these remedies, or NaN if it could not be tried."""
        key = frozenset(remedies)
        if key not in self._tried:
            try:
                self._tried[key] = self._try(remedies) if self._spent() < _ALL_SECONDS else None
            except Exception:  # a learner's layers and loss may refuse changed data in any way
                self._tried[key] = None
        result = self._tried[key]
        return np.nan if result is None else result[0]

    def _try(self, remedies: Sequence[Remedy]) -> tuple[float, int] | None:
        evidence = self._evidence
        program = evidence.program
        change = _change(remedies)
        x, y, scored = program.x[evidence.trial_rows], program.y[evidence.trial_rows], evidence.x
        if "loss" in change and not evidence.is_one_hot:
            y = evidence.truth(y)[:, 0].astype(int) if change["loss"] == "categorical" else evidence.truth(y)
        y_mean, y_std = next((each.y_scaling for each in remedies if each.y_scaling), (0, 1))
        for remedy in remedies:
            if remedy.x_scaling:
                mean, std = remedy.x_scaling
                x, scored = (((each - mean) / std).astype(np.float32) for each in (x, scored))
            if remedy.y_scaling:
                y = ((as_table(y) - y_mean) / y_std).reshape(y.shape)

        most_steps = min(_MOST_STEPS, _MOST_INPUTS // x[: program.batch_size].size + 1)
        epochs = change.pop("epochs", None)
        if epochs and len(remedies) > 1 and (self._steps or program.steps) < program.steps:
            return None  # the other remedies had fewer steps than the learner took, so more would always win
        steps = epochs * evidence.steps_an_epoch if epochs else self._steps or min(program.steps, most_steps)
        end = (
            _ALL_SECONDS if self._steps and not epochs else min(self._spent() + _TRIAL_SECONDS, _ALL_SECONDS)
        )
        copy = program.trained(Change(**change), x, y, steps, lambda: self._spent() > end)
        if copy is None or copy.steps < (
            program.steps + evidence.steps_an_epoch if epochs else self._steps or 1
        ):
            return None  # it was cut too short to be compared with the others
        if not epochs:
            self._steps = self._steps or copy.steps
        outputs = as_table(copy.outputs(scored)) * y_std + y_mean
        if evidence.is_luck(outputs):
            self.lucky.add(frozenset(remedies))
        return evidence.error_of(outputs, evidence.y, are_logits=copy.loss.from_logits), copy.steps

    def fix(self, remedies: Sequence[Remedy]) -> CodeFix:
        """Write remedies that have been tried together as code."""
        evidence = self._evidence
        error, steps = self._tried[frozenset(remedies)] or (np.nan, 0)
        change = _change(remedies)
        if "epochs" in change:
            change["epochs"] = round(steps / evidence.steps_an_epoch)
        lines = [remedy.data_code for remedy in remedies]
        lines.append(evidence.program.code(Change(**change)) if change else "")
        return CodeFix(
            " + ".join(remedy.label for remedy in remedies),
            "\n".join(filter(None, lines)),
            evidence.score(evidence.error),
            evidence.score(error),
            "accuracy" if evidence.classifies else "rmse",
        )
