"""Finding the start, the rate and the gain under which a suspected loop makes a log."""

from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from gdviz.core.arrays import Flags
from gdviz.loops.checks.matching import Match
from gdviz.loops.checks.setting import SPEED

_PREFIXES = (2, 4, 16, 128)  # lines; most suspects fail on the first few, which are quick to replay
_FACTORS = np.geomspace(1e-6, 1e3, 64)  # that are scanned for the whole step
_SIGNED_FACTORS = np.outer([1, -1], np.geomspace(1e-2, 1e2, 16)).ravel()  # and for some of its parameters
_GAUSS_NEWTON_STEPS = 12
_NUDGE = 1e-6  # of an unknown, for a forward difference
_SLOPE_NOISE = 1e-7  # of the steepest direction; a flatter one shows only the rounding of the differences
_SETTLED = 0.05  # of what is allowed, or of the worst error; a step that changes less is the last
_TRACING_ROUNDS = 30
_TRACED = 1e-3  # of what is allowed

Tick = Callable[[], None]


def fitted(match: Match, tick: Tick, *, free_start: bool) -> Match | None:
    """Return the match with the start, rate and gain under which it makes the log, if there are any."""
    reading = match.reading
    if not free_start:
        return _fitted(match, tick, free_start=False)
    if not reading.is_parameter.any():
        return None
    plan = match.plan
    coordinates = plan.objective.coordinates
    steps, parameters = reading.parameters(len(match.start))
    is_missing = np.isnan(parameters[0])
    if reading.in_data_units:
        start = coordinates.from_data(np.where(is_missing, coordinates.to_data(match.start), parameters[0]))
    else:
        start = np.where(is_missing, match.start, parameters[0])
    remembers = plan.spec.rule.state or plan.schedule != "constant" or match.suspect.leftover
    first = int(steps[0])
    repeats = (match.shuffled or not plan.spec.shuffle) and first % plan.steps_an_epoch == 0
    # The way back to the start can be lost. A loop without memory can begin again where its batches do.
    if not remembers and (repeats or not plan.batch_size or match.log.batch_rows is not None):
        reading = reading.counted_from(first)
        first = 0
    match = replace(match, start=start, reading=reading)
    if match.is_followed or (match.log.is_watched and not match.fits_start and first == 0):
        return _fitted(match, tick, free_start=False, traces_back=first > 0)
    # The rounding of a start that is seen whole is lost in a shuffle, and lasts one step in a watched loop.
    is_seen = first == 0 and not any(_unknown_sizes(match)) and not is_missing.any()
    if is_seen and not (match.shuffled or match.is_anchored) and match.leaves_its_first_line:
        return None
    return _fitted(match, tick, free_start=not (is_seen and (match.shuffled or match.is_anchored)))


def longest_beginning(candidates: list[Match], tick: Tick) -> Match | None:
    """Return the candidate that could have made the most lines at the start of the log, by bisection."""
    best = None
    longest = 0
    for candidate in candidates:
        low = longest  # that many lines are known to fit, and `high` not to
        high = candidate.reading.line_count
        while high - low > 1:
            middle = low + 1 if low == longest else (low + high) // 2
            part = candidate.first(middle)
            if match := fitted(part, tick, free_start=False) or fitted(part, tick, free_start=True):
                low = middle
                best = replace(match, reading=candidate.reading.counted_from(match.reading.skipped))
            else:
                high = middle
        longest = low
    return best


def _recalled(stage: Callable[..., Match | None], match: Match, *options: Any) -> Match | None:
    """Return `stage(match, *options)`, worked out once for all the readings that agree so far."""
    known = match.setting.stages
    key = (stage, options, match.suspect, match.shuffled, match.reading.fingerprint, match.unknowns.tobytes())
    if key in known:
        unknowns = known[key]
        return None if unknowns is None else match.with_unknowns(unknowns)
    found = stage(match, *options)
    known[key] = None if found is None else found.unknowns
    return found


def _fitted(match: Match, tick: Tick, *, free_start: bool, traces_back: bool = False) -> Match | None:
    whole = match.reading
    # Most never get past the first, so the others are cut when they are reached.
    stages = chain((whole.first(count) for count in _PREFIXES if count < whole.line_count), [whole])
    if free_start:  # a cost is the same on both walls of the bowl, so it could lead to the wrong one
        stages = chain([whole.first(3).of_parameters], stages)
    elif not (match.log.is_watched or any(_unknown_sizes(match))):  # another start shows on the first line
        stages = chain([whole.first(1)], stages)
    for index, is_unknown in enumerate(_unknown_sizes(match), len(match.start)):
        if is_unknown:
            beginning = whole.first(3).of_parameters if free_start else whole.first(3)
            match = _recalled(_scanned, replace(match, reading=beginning), index) or match
    for reading in stages:
        tick()
        found = _recalled(_stage, replace(match, reading=reading), free_start, traces_back)
        if found is None:
            return None
        match = found
    return match


def _unknown_sizes(match: Match) -> list[bool]:
    """Tell whether the rate, and whether the gain, has to be fitted."""
    return [not match.setting.rate_is_known, match.suspect.unknown_gain is not None]


def _stage(match: Match, free_start: bool, traces_back: bool) -> Match | None:
    if traces_back and match.reading.line_count <= _PREFIXES[2]:
        match = _likeliest_start(match)
    refined = _refined(match, np.append(np.full(len(match.start), free_start), _unknown_sizes(match)))
    return None if refined.misses.max() > 1 else refined


def _scanned(match: Match, index: int) -> Match:
    """Give the rate or the gain the likeliest of many sizes, from which to refine it."""
    is_whole_step = index == len(match.start) or match.suspect.cause == "different-rate"
    factors = _FACTORS if is_whole_step else _SIGNED_FACTORS
    tried = np.tile(match.unknowns, (len(factors), 1))
    tried[:, index] = factors
    errors = np.abs(match.scan(tried)).sum(0)
    return match.with_unknowns(tried[np.nan_to_num(errors, nan=np.inf).argmin()])


def _refined(match: Match, free: Flags) -> Match:
    """Take Gauss-Newton steps on the free unknowns.

    One replay, of runs side by side, gives the errors and their forward differences, and there is no line
    search: most suspects cannot fit, and that of `objectives.newton` would spend half as many replays again.
    """
    size = len(match.start)
    if size + 3 > match.runs and free[0]:
        match = _traced_back(match)
        free[:size] = False
    indices = np.flatnonzero(free)
    least = np.array([1e-2] * size + [0, 1e-9])  # sizes, so that an unknown of 0 is nudged too
    for _iteration in range(_GAUSS_NEWTON_STEPS if len(indices) else 0):
        unknowns = match.unknowns
        nudges = _NUDGE * np.maximum(np.abs(unknowns), least)[indices]
        points = unknowns[None].repeat(len(indices) + 1, 0)
        points[1 + np.arange(len(indices)), indices] += nudges
        residuals = match.compare(points)
        errors = residuals.errors
        if match.is_followed:  # a step that rounding could have thrown off must not steer the fit
            errors = errors * (residuals.allowed / match.residuals.allowed)[:, None]
        if not np.abs(errors).max() < 1e100:  # their squares would overflow
            break
        slopes = errors[:, 1:] - errors[:, :1]
        move = -np.linalg.lstsq(slopes, errors[:, 0], rcond=_SLOPE_NOISE)[0].astype(float)
        moved = unknowns.copy()
        moved[indices] += move * nudges
        moved[SPEED] = min(max(moved[SPEED], match.speed / 2), match.speed * 2)
        match = match.with_unknowns(moved)
        if np.abs(slopes @ move).max() < _SETTLED * max(1, np.abs(errors[:, 0]).max()):
            break
    return match


def _likeliest_start(match: Match) -> Match:
    """A first step that overshot may have come from either side. The next steps remember which."""
    path = match.reading.first(2).parameters(len(match.start))[1]
    gradient = match.plan.objective.gradient(path[0])
    overshot = path[0] - np.abs(path[-1] - path[0]).max() * np.sign(gradient)
    starts = (match.start, path[-1], overshot) if match.plan.optimizer.stride else (match.start,)
    traced = [_traced_back(replace(match, start=start)) for start in starts]
    return min(traced, key=lambda each: np.abs(each.compare(each.unknowns[None]).errors).mean())


def _traced_back(match: Match) -> Match:
    """Find the start from which the first update lands on the first line, by fixed-point iteration."""
    first = replace(match, reading=match.reading.of_parameters.first(1))
    if first.reading.steps[0] == 0 or len(first.reading.values) != len(match.start):
        return match
    least_gap = np.inf
    best = match.start
    for _iteration in range(_TRACING_ROUNDS):
        residuals = first.compare(first.unknowns[None])
        gap = residuals.errors[:, 0] * residuals.allowed
        if not np.linalg.norm(gap) < least_gap and match.is_followed:
            return replace(match, start=best)
        least_gap = float(np.linalg.norm(gap))
        best = first.start
        if not np.abs(residuals.errors).max() > _TRACED:
            break
        first = replace(first, start=first.start - gap)
    return replace(match, start=first.start)
