"""Whether one suspected loop could have printed a log, and from which start and at which rate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.costs import COSTS
from gdviz.engine.plan import Plan
from gdviz.loops.broadcasting import Broadcasting
from gdviz.loops.mistakes import Suspect
from gdviz.loops.readings import BATCH, EPOCH_MEAN, Reading

_FLOAT32 = 6e-8
_SHUFFLES = 24
_DEVIATIONS = 6.0  # of the scatter between shuffles
_PREFIXES = (2, 4, 16, 128)  # lines; most suspects fail on the first few, which are quick to replay


@dataclass(frozen=True, eq=False)
class Match:
    plan: Plan
    suspect: Suspect
    reading: Reading
    start: Floats
    gain: float
    shuffles: Sequence[Plan] = ()  # the same run in other batch orders, if the log's own is unknown

    def _replayed(self, plan: Plan, starts: Floats, gains: Floats) -> tuple[Floats, Floats]:
        """What each value should be, one column a run, and how far float32 could take it from that."""
        from gdviz.engine.replay import replay

        reading = self.reading
        suspect = self.suspect
        size = len(self.start)
        earlier = np.maximum(reading.steps - plan.steps_an_epoch, 0)
        steps = np.union1d(reading.steps, earlier[reading.places == EPOCH_MEAN])
        loop = replace(plan, landscape=Broadcasting.of(plan.landscape)) if suspect.broadcasts else plan
        records = replay(loop, suspect.turns, suspect.leftover, starts, gains, steps)
        at = np.searchsorted(steps, reading.steps)
        if reading.in_data_units:
            records[:, :size] = plan.landscape.to_data(records[:, :size].swapaxes(1, 2)).swapaxes(1, 2)
        values = records[at, reading.places]
        means = reading.places == EPOCH_MEAN
        values[means] -= records[np.searchsorted(steps, earlier[means]), EPOCH_MEAN]
        values[means] /= plan.steps_an_epoch
        values[reading.places < 0] *= suspect.cost_gain
        # Each update rounds, and an error in the parameters shows in the cost through its slope.
        share = 1e-5 + _FLOAT32 * np.minimum(reading.steps, 10_000)
        sizes = np.maximum.accumulate(np.abs(records[:, :size, 0]).max(1))[at]
        blur = (
            share
            * sizes
            * np.sqrt(COSTS[plan.spec.cost].row_weight(plan.landscape.rows) * plan.landscape.rows)
        )
        blur *= plan.landscape.shift(np.eye(size)).max()
        costs = np.abs(values[:, 0])
        by_cost = share * costs + (blur * np.sqrt(costs) + blur**2) * max(1, suspect.cost_gain) / 2
        return values, np.where(reading.places < 0, by_cost, share * sizes) + 1e-12

    def errors(self, starts: Floats, gains: Floats) -> Floats:
        """Each value's error over what is allowed for it, one column a run."""
        logged = self.reading.values
        allowed = 1.7 * self.reading.rounding
        if not self.shuffles:
            values, slack = self._replayed(self.plan, starts, gains)
            return (values - logged[:, None]) / (allowed + slack)[:, None]
        values, slack = map(
            np.array, zip(*(self._replayed(p, starts, gains) for p in self.shuffles), strict=True)
        )
        # A batch's cost is lopsided, but its cube root is about normal.
        is_cost = self.reading.places < 0
        allowed = allowed + slack[0]
        values[:, is_cost] = np.cbrt(values[:, is_cost])
        allowed = np.where(is_cost, np.cbrt(logged + allowed) - np.cbrt(logged), allowed)
        allowed += _DEVIATIONS * values[:, :, 0].std(0, ddof=1)
        return (values.mean(0) - np.where(is_cost, np.cbrt(logged), logged)[:, None]) / allowed[:, None]

    def misses(self) -> Floats:
        """Above 1 for each value that this loop could not have printed."""
        errors = self.errors(*_padded(self.start[None], np.array([self.gain], float)))[:, 0]
        misses = np.abs(errors)
        batches = np.flatnonzero(self.reading.places == BATCH)
        if self.shuffles and len(batches):  # the noise of batches averages out, but a lag does not
            lag = np.convolve(errors[batches], np.ones(8))[: len(batches)] / 8**0.5
            misses[batches] = np.maximum(misses[batches], np.abs(lag))
        return np.nan_to_num(misses, nan=np.inf)

    def first(self, lines: int) -> "Match":
        return replace(self, reading=self.reading.first(lines))


def _padded(starts: Floats, gains: Floats) -> tuple[Floats, Floats]:
    """Always as many runs, so that the loop is compiled once."""
    index = np.minimum(np.arange(max(8, starts.shape[1] + 2)), len(gains) - 1)
    return starts[index], gains[index]


def other_shuffles(plan: Plan) -> list[Plan]:
    if not (plan.batch_size and plan.spec.shuffle):
        return []
    return [
        replace(plan, spec=replace(plan.spec, seed=plan.spec.seed + 1 + other)) for other in range(_SHUFFLES)
    ]


def logged_start(match: Match) -> Floats:
    """The run's start, with what the first line says in its place."""
    first = match.reading.first(1)
    landscape = match.plan.landscape
    start = (landscape.to_data(match.start) if first.in_data_units else match.start).copy()
    start[first.places[first.places >= 0]] = first.values[first.places >= 0]
    return landscape.from_data(start) if first.in_data_units else start


def _refined(match: Match, free_start: bool) -> Match:
    """Gauss-Newton steps on the start and the rate, where they are not known."""
    size = len(match.start)
    free = np.append(np.full(size, free_start), match.suspect.any_rate)
    for _iteration in range(12 if free.any() else 0):
        nudges = 1e-7 * np.append(np.maximum(np.abs(match.start), 1e-2), match.gain)
        points = np.append(match.start, match.gain) + np.vstack([np.zeros(size + 1), np.diag(nudges)])
        errors = match.errors(*_padded(points[:, :-1], points[:, -1]))[:, : size + 2]
        if not np.abs(errors).max() < 1e100:
            break
        slopes = (errors[:, 1:] - errors[:, :1])[:, free]
        move = np.zeros(size + 1)
        move[free] = -np.linalg.lstsq(slopes, errors[:, 0], rcond=1e-7)[0]
        gain = match.gain * float(np.clip(1 + move[-1] * 1e-7, 0.5, 2))
        match = replace(match, start=match.start + (move * nudges)[:-1], gain=gain)
        if np.abs(slopes @ move[free]).max() < 0.05 * max(1, np.abs(errors[:, 0]).max()):
            break
    return match


def _likeliest_gain(match: Match, free_start: bool) -> float:
    first = match.reading.first(4)
    if free_start:  # the start is the first line's, so count steps from there
        first = first.counted_from(int(first.parameters_only().steps.min()))
    trial = replace(match, reading=first)
    gains = match.gain * np.geomspace(1e-6, 1e3, 64)
    sizes = []
    for block in gains.reshape(-1, 8):
        starts, block_gains = _padded(np.tile(match.start, (8, 1)), block)
        sizes.append(np.abs(trial.errors(starts, block_gains)[:, :8]).sum(0))
    return float(gains[np.nan_to_num(np.concatenate(sizes), nan=np.inf).argmin()])


def fitted(match: Match, free_start: bool, tick: Callable[[], None]) -> Match | None:
    """The match with the start and rate under which it prints the log, if there are any."""
    if not free_start:
        return _fitted(match, False, tick)
    if not match.reading.has_parameters:
        return None
    match = replace(match, start=logged_start(match))
    found = _fitted(match, True, tick)
    plan = match.plan
    first = int(match.reading.parameters_only().steps.min())
    remembers = (
        plan.spec.rule.state or plan.batch_size or plan.schedule != "constant" or match.suspect.leftover
    )
    if found or remembers or (plan.landscape.curvature and plan.landscape.curvature.exact) or not first:
        return found
    # The way back to the start of a curved cost can be lost. A loop without memory can start anywhere.
    return _fitted(replace(match, reading=match.reading.counted_from(first)), True, tick)


def _fitted(match: Match, free_start: bool, tick: Callable[[], None]) -> Match | None:
    whole = match.reading
    lines = int(match.reading.lines[-1]) + 1
    if match.suspect.any_rate:
        match = replace(match, gain=_likeliest_gain(match, free_start))
    stages = [*(whole.first(count) for count in _PREFIXES if count < lines), whole]
    if free_start:  # a cost is the same on both walls of the bowl, so it could lead to the wrong one
        stages.insert(0, whole.first(3).parameters_only())
    for reading in stages:
        tick()
        match = _refined(replace(match, reading=reading), free_start)
        if match.misses().max() > 1:
            return None
    return match
