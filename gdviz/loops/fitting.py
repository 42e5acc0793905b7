"""Finding the start, the rate and the gain under which a suspected loop makes a log."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gdviz.loops.matching import FEWEST_RUNS, Match

_PREFIXES = (2, 4, 16, 128)  # lines; most suspects fail on the first few, which are quick to replay
_HOPELESS = 100  # times what is allowed, which rounding in the start cannot explain

Tick = Callable[[], None]


def fitted(match: Match, tick: Tick, *, free_start: bool) -> Match | None:
    """The match with the start, rate and gain under which it makes the log, if there are any."""
    reading = match.reading
    if not free_start:
        return _fitted(match, tick, free_start=False)
    if not reading.is_parameter.any():
        return None
    plan = match.plan
    steps, parameters = reading.parameters(len(match.start))
    logged = np.where(
        np.isnan(parameters[0]),
        plan.landscape.to_data(match.start) if reading.in_data_units else match.start,
        parameters[0],
    )
    match = replace(match, start=plan.landscape.from_data(logged) if reading.in_data_units else logged)
    remembers = plan.spec.rule.state or plan.schedule != "constant" or match.suspect.leftover
    first = int(steps[0])
    repeats = (match.shuffled or not plan.spec.shuffle) and first % plan.steps_an_epoch == 0
    # The way back to the start can be lost. A loop without memory can begin again where its batches do.
    if not remembers and (repeats or not plan.batch_size or match.log.batch_rows is not None):
        match = replace(match, reading=reading.counted_from(first))
        first = 0
    if match.is_followed or (plan.spec.is_layered and match.log.precision and first == 0):
        return _fitted(match, tick, free_start=False, traces_back=first > 0)
    is_all_known = match.setting.rate_is_known and match.suspect.unknown_gain is None
    if first == 0 and is_all_known and not np.isnan(parameters[0]).any():
        if match.shuffled or match.is_anchored:
            return _fitted(match, tick, free_start=False)
        if replace(match, reading=match.reading.first(2)).misses.max() > _HOPELESS:
            return None
    return _fitted(match, tick, free_start=True)


def _fitted(match: Match, tick: Tick, *, free_start: bool, traces_back: bool = False) -> Match | None:
    whole = match.reading
    others = [not match.setting.rate_is_known, match.suspect.unknown_gain is not None]
    free = np.append(np.full(len(match.start), free_start), others)
    stages = [*(whole.first(count) for count in _PREFIXES if count < whole.line_count), whole]
    if free_start:  # a cost is the same on both walls of the bowl, so it could lead to the wrong one
        stages.insert(0, whole.first(3).only(whole.first(3).is_parameter))
    for unknown in np.flatnonzero(others).tolist():
        match = _scanned(
            replace(match, reading=stages[0] if free_start else whole.first(3)), len(match.start) + unknown
        )
    for reading in stages:
        tick()
        match = replace(match, reading=reading)
        if traces_back and reading.line_count <= _PREFIXES[2]:
            match = _likeliest_start(match)
        match = _refined(match, free)
        if match.misses.max() > 1:
            return None
    return match


def _scanned(match: Match, place: int) -> Match:
    """With the likeliest of many sizes for the rate or the gain, from which to refine it."""
    is_speed = place == len(match.start)
    if is_speed or (match.suspect.unknown_gain is not None and match.suspect.unknown_gain.all()):
        sizes = np.geomspace(1e-6, 1e3, 64)
    else:
        sizes = np.outer([1, -1], np.geomspace(1e-2, 1e2, 16)).ravel()
    errors = []
    for block in sizes.reshape(-1, FEWEST_RUNS):
        unknowns = np.tile(match.unknowns, (len(block), 1))
        unknowns[:, place] = block
        errors.append(np.abs(match.compare(unknowns).errors).sum(0))
    unknowns = match.unknowns
    unknowns[place] = sizes[np.nan_to_num(np.concatenate(errors), nan=np.inf).argmin()]
    return match.with_unknowns(unknowns)


def _refined(match: Match, free: np.ndarray) -> Match:
    """Gauss-Newton steps on what is not known."""
    size = len(match.start)
    if size + 3 > match.runs and free[0]:
        match = _traced_back(match)
        free = np.append(np.zeros(size, bool), free[-2:])
    places = np.flatnonzero(free)
    for _iteration in range(12 if len(places) else 0):
        unknowns = match.unknowns
        nudges = 1e-6 * np.maximum(np.abs(unknowns), np.append(np.full(size, 1e-2), [0, 1e-9]))[places]
        points = np.tile(unknowns, (len(places) + 1, 1))
        points[1 + np.arange(len(places)), places] += nudges
        errors, allowed, _printed = match.compare(points)
        if match.is_followed:  # a step that rounding could have thrown off must not steer the fit
            errors = errors * (allowed / match.comparison.allowed)[:, None]
        if not np.abs(errors).max() < 1e100:
            break
        slopes = errors[:, 1:] - errors[:, :1]
        move = -np.linalg.lstsq(slopes, errors[:, 0], rcond=1e-7)[0]
        moved = unknowns.copy()
        moved[places] += move * nudges
        moved[-2] = np.clip(moved[-2], unknowns[-2] / 2, unknowns[-2] * 2)
        match = match.with_unknowns(moved)
        if np.abs(slopes @ move).max() < 0.05 * max(1, np.abs(errors[:, 0]).max()):
            break
    return match


def _likeliest_start(match: Match) -> Match:
    """A first step that overshot may have come from either side. The next steps remember which."""
    path = match.reading.first(2).parameters(len(match.start))[1]
    gradient = match.plan.landscape.gradient(path[0])
    overshot = path[0] - np.abs(path[-1] - path[0]).max() * np.sign(gradient)
    starts = (match.start, path[-1], overshot) if match.plan.optimizer.stride else (match.start,)
    traced = [_traced_back(replace(match, start=start)) for start in starts]
    return min(traced, key=lambda each: np.abs(each.compare(each.unknowns[None]).errors).mean())


def _traced_back(match: Match) -> Match:
    """For many parameters, all of them known after the first update: the start from which it lands there."""
    first = replace(match, reading=match.reading.only(match.reading.is_parameter).first(1))
    if first.reading.steps[0] == 0 or len(first.reading.values) != len(match.start):
        return match
    best = (np.inf, match.start)
    for _iteration in range(30):
        comparison = first.compare(first.unknowns[None])
        gap = comparison.errors[:, 0] * comparison.allowed
        if not np.linalg.norm(gap) < best[0] and match.is_followed:
            return replace(match, start=best[1])
        best = (float(np.linalg.norm(gap)), first.start)
        if not np.abs(comparison.errors).max() > 1e-3:
            break
        first = replace(first, start=first.start - gap)
    return replace(match, start=first.start)
