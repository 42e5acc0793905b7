"""The cursor on the timeline, and the pace at which Play moves it."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gdviz.analysis.run import Run
from gdviz.analysis.slices import telling_steps
from gdviz.core.arrays import Floats, Ints

SECONDS = 15.0
SPEEDS = (0.25, 0.5, 1.0, 2.0, 4.0)
_FIRST_STEPS = np.array([0.55, 0.5, 0.45, 0.4, 0.35, 0.3, 0.25, 0.2])  # seconds
_SLOWEST_LATER = 0.2


@dataclass(frozen=True, eq=False)
class Pace:
    steps: Ints
    seconds: Floats  # when each is shown

    def step_at(self, seconds: float) -> float:
        return float(np.interp(seconds, self.seconds, self.steps))

    def time_of(self, step: float) -> float:
        return float(np.interp(step, self.steps, self.seconds))


def _shares(values: Floats) -> Floats:
    return values / (values.sum() or 1.0)


def _visible_change(run: Run, steps: Ints) -> Floats:
    """Between these steps: how far the path and the loss curve move."""
    own = np.minimum(steps, run.steps)
    path = run.trace.parameters[own]
    extent = np.maximum(np.ptp(path, axis=0), 1e-300)
    costs = np.log(np.maximum(run.trace.cost[own], 1e-7 * run.trace.cost[0] + 1e-300))
    return _shares(np.abs(np.diff(path, axis=0) / extent).max(1)) + _shares(np.abs(np.diff(costs)))


@lru_cache(maxsize=2)
def pace_of(runs: tuple[Run, ...], last: int) -> Pace:
    steps = telling_steps(max(last, 1))
    change = 0.3 * _shares(np.diff(np.log1p(steps))) + sum(_visible_change(run, steps) for run in runs) / len(
        runs
    )
    first = _FIRST_STEPS[: len(change)]
    later = _shares(change[len(first) :]) * (SECONDS - first.sum())
    later = np.minimum(later, _SLOWEST_LATER * np.diff(steps)[len(first) :])
    return Pace(steps, np.cumsum([0, *first, *later]))


class Playback:
    def __init__(self) -> None:
        self.playing, self.speed = False, 1.0
        self._position: float | None = 0.0  # None is the end, wherever that comes to be

    @property
    def saved_step(self) -> int | None:
        return None if self._position is None else int(self._position)

    def step(self, last: int) -> int:
        return last if self._position is None else min(int(self._position), last)

    def go_to(self, step: int | None) -> None:
        self.playing, self._position = False, step

    def play(self, last: int, finished: bool) -> None:
        if self._position is None or (finished and self._position >= last):
            self._position = 0.0
        self.playing = True

    def advance(self, seconds: float, pace: Pace, last: int, finished: bool) -> None:
        position = pace.step_at(pace.time_of(self._position or 0) + seconds * self.speed)
        self._position = min(position, last)
        if finished and position >= last:
            self.go_to(None)
