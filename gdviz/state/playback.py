"""The cursor on the timeline, and the pace at which Play moves it."""

from dataclasses import dataclass, replace

import numpy as np

from gdviz.core.arrays import Floats, Ints
from gdviz.core.display import Display
from gdviz.state.scene import Results
from gdviz.training.run import Run
from gdviz.training.slices import telling_steps

SECONDS = 15.0
SPEEDS = (0.25, 0.5, 1.0, 2.0, 4.0)
_FIRST_STEPS = np.array([0.55, 0.5, 0.45, 0.4, 0.35, 0.3, 0.25, 0.2])  # seconds
_SLOWEST_LATER = 0.2
_MOST_PARAMETERS = 256  # whose moves set the pace
_DEEPEST_FALL = 1e-7  # of the first cost; a fall below it gets no more time
_EVEN_SHARE = 0.3  # the weight of the time that steps get for being steps, beside that for visible change


@dataclass(frozen=True, eq=False)
class Pace:
    steps: Ints
    seconds: Floats  # when each is shown
    stops: Ints | None = None  # the only steps that Play shows, where others take longer than a frame to read

    def step_at(self, seconds: float) -> float:
        return float(np.interp(seconds, self.seconds, self.steps))

    def shown_at(self, position: float) -> int:
        if self.stops is None:
            return int(position)
        return int(self.stops[self.stops.searchsorted(position, "right") - 1])

    def time_of(self, step: float) -> float:
        return float(np.interp(step, self.steps, self.seconds))


def _shares(values: Floats) -> Floats:
    return values / (values.sum() or 1.0)


def _visible_change(run: Run, steps: Ints) -> Floats:
    """Measure how far the path and the loss curve move between each two of these steps."""
    own = np.minimum(steps, run.steps)
    at_hand = run.trace.at_hand(own)
    some = slice(None, None, -(-run.trace.size // _MOST_PARAMETERS))
    path = run.trace.parameters[at_hand, some][np.searchsorted(at_hand, own, "right") - 1]
    extent = np.maximum(np.ptp(path, axis=0), 1e-300)
    heights = run.trace.cost[own] - min(run.trace.cost[own].min(), 0)  # a function may be negative
    costs = np.log(np.maximum(heights, _DEEPEST_FALL * heights[0] + 1e-300))
    return _shares(np.abs(np.diff(path, axis=0) / extent).max(1)) + _shares(np.abs(np.diff(costs)))


def pace_of(runs: tuple[Run, ...], last: int) -> Pace:
    steps = telling_steps(max(last, 1))
    visible = sum(_visible_change(run, steps) / len(runs) for run in runs)
    change = _EVEN_SHARE * _shares(np.diff(np.log1p(steps))) + visible
    first = _FIRST_STEPS[: len(change)]
    later = _shares(change[len(first) :]) * (SECONDS - first.sum())
    later = np.minimum(later, _SLOWEST_LATER * np.diff(steps)[len(first) :])
    stops = None
    if wide := [run for run in runs if run.objective.is_wide]:
        longest = max(wide, key=lambda run: run.steps)
        stops = np.append(longest.trace.at_hand(np.arange(longest.steps + 1)), steps[steps > longest.steps])
    return Pace(steps, np.cumsum([0, *first, *later]), stops)


def resting_step(results: Results, display: Display) -> int:
    """Return the step that “the end” shows: the one that early stopping keeps, or else the last."""
    run = results.runs[0]
    if run is None or run.kept_step == run.steps or display.hide_answers:
        return results.last_step(display)
    return run.kept_step


@dataclass(frozen=True)
class Playback:
    playing: bool = False
    speed: float = 1.0
    position: float | None = 0.0  # None is the end, which `resting_step` finds
    shown: int | None = None  # the step at or just before the position, at which Play has last stopped

    @property
    def saved_step(self) -> int | None:
        if self.position is None:
            return None
        return int(self.position) if self.shown is None else self.shown

    def at(self, step: int | None) -> "Playback":
        return replace(self, playing=False, position=step, shown=None)

    def started(self, last: int, finished: bool) -> "Playback":
        at_the_end = self.position is None or (finished and self.position >= last)
        return replace(self, playing=True, position=0.0 if at_the_end else self.position, shown=None)

    def advanced(self, seconds: float, pace: Pace, last: int, finished: bool) -> "Playback":
        position = pace.step_at(pace.time_of(self.position or 0) + seconds * self.speed)
        if finished and position >= last:
            return self.at(None)
        position = min(position, last)
        return replace(self, position=position, shown=pace.shown_at(position))
