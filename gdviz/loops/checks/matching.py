"""Whether one suspected loop could have made a log, within what rounding and shuffling allow."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from gdviz.core.arrays import Flags, Floats, Ints, read_only
from gdviz.core.catalog.costs import COSTS
from gdviz.core.catalog.outputs import OUTPUTS
from gdviz.engine.plan import Plan
from gdviz.engine.replay import Anchors, Loop
from gdviz.loops.checks.mistakes import MOST_FITTED, Suspect
from gdviz.loops.checks.setting import GAIN, SPEED, START, Setting
from gdviz.loops.logs.log import FLOAT32_BLUR, Log
from gdviz.loops.logs.readings import BATCH, FULL, Reading, needed_steps, printings, true_costs

_FLOAT32 = 6e-8  # its relative rounding
_LEAST_SHARE = 1e-5  # of a value, that is allowed wherever the loop may have used float32
_DRIFTING_STEPS = 10_000  # after these, descent has stopped adding up its rounding
_STEP_SHARE = 3e-4  # of the last move; a gradient sums many rows, and so is rounded more than a parameter
_PRINTING = 1.7  # times a value's own rounding, since a start that is taken from the log was rounded too
_STRAYING = 4  # times as far as the blurred runs stray, which are only a few of all possible roundings
_CANCELLING_SIZE = 0.25  # of the terms in a network's sums, whose rounding stays in what is near zero
_FEWEST_RUNS = 8
_STEERING_SHUFFLES = 3  # are enough to steer a fit; it takes them all to judge it
_DEVIATIONS = 6.0  # of the scatter between shuffles, which a right loop may lie off their mean
_LAG_BATCHES = 8  # over which the noise of batches averages out, while a lag does not
# A value tells something if what is allowed for it is below this share of its column's travel.
_SHARP = 0.05
_SHARP_IF_SHUFFLED = 0.3
_SHARP_SHARE = 0.6  # of the values, that a shuffled loop needs
_ENOUGH = 3  # values or lines, since one or two may agree by chance
_EARLY_LINES = 50  # before a network has made much of its rounding
_CLEARLY = 3  # times what is allowed
_HOPELESS = 10  # times what is allowed; a few runs show only roughly how far the start's rounding can lead


class Residuals(NamedTuple):
    errors: Floats  # (values, runs), each over what is allowed for it
    allowed: Floats  # (values,)
    printed: str  # how the printed cost relates to the true one: a key of `printings`


@dataclass(frozen=True, eq=False)
class Match:
    """A suspected loop under one setting, held against one reading of a log."""

    log: Log
    setting: Setting
    suspect: Suspect
    reading: Reading
    start: Floats
    shuffled: bool  # its batch order is unknown, so it is held against the scatter of other orders
    speed: float = 1.0  # multiplies the rate
    gain: float = 1.0  # the suspect's unknown one
    printed: str | None = None  # how the cost is printed, if that is settled

    knows_all_settings: ClassVar[bool] = True  # so that steps which nothing explains can be called wrong
    shuffled_lines: ClassVar[int | None] = None  # that are checked of a shuffled loop, if not all
    summed_steps: ClassVar[float] = np.inf  # the most steps that are sure to add up to a visible move

    @property
    def plan(self) -> Plan:
        return self.setting.plan

    @property
    def rate(self) -> float:
        return self.plan.rate * self.speed

    @property
    def is_anchored(self) -> bool:
        """A watched loop is replayed one step at a time, each from where the loop really was."""
        return self.log.is_watched and not self.shuffled and self.reading.parameter_count == len(self.start)

    @property
    def is_followed(self) -> bool:
        """The start need not be fitted, since it matters for one step only."""
        return False

    @property
    def fits_start(self) -> bool:
        """The start is an unknown of the fit, if there are few enough parameters."""
        return True

    @property
    def unknowns(self) -> Floats:
        return np.concatenate([self.start, [self.speed, self.gain]])

    def with_unknowns(self, unknowns: Floats) -> Self:
        return replace(self, start=unknowns[START], speed=float(unknowns[SPEED]), gain=float(unknowns[GAIN]))

    def first(self, lines: int) -> Self:
        return replace(self, reading=self.reading.first(lines))

    def without_mistake(self, printed: str) -> Self:
        return replace(self, suspect=self.setting.right, gain=1.0, printed=printed)

    @property
    def batch_rows(self) -> Ints | None:
        """These are a watched loop's own batches, from the step that is counted as 0."""
        return None if self.log.batch_rows is None else self.log.batch_rows[self.reading.skipped :]

    @property
    def runs(self) -> int:
        """So many runs are replayed side by side, always, so that the loop is compiled once."""
        size = len(self.start)
        return max(_FEWEST_RUNS, size + 3) if self.fits_start and size <= MOST_FITTED else _FEWEST_RUNS

    # Replaying

    def compare(self, unknowns: Floats, blur: Floats | None = None) -> Residuals:
        """With `blur`, the other runs differ from the first by rounding, and their straying is allowed."""
        return self._residuals(*self._replayed(unknowns, self.runs, blur), blurred=blur is not None)

    def scan(self, unknowns: Floats) -> Floats:
        """Return the errors of many runs, which are replayed together. Each few share what is allowed."""
        steps, records = self._replayed(unknowns, len(unknowns), None)
        blocks = np.split(records, len(unknowns) // _FEWEST_RUNS, -1)
        return np.hstack([self._residuals(steps, block, blurred=False).errors for block in blocks])

    def _loop(self, blur: Floats) -> Loop:
        anchors = Anchors(*self.reading.path(self.plan.objective), blur) if self.is_anchored else None
        suspect = self.suspect
        whole_costs = self._replays_whole_costs
        return Loop(
            suspect.turns, suspect.rows_power, suspect.leftover, self.batch_rows, anchors, 0.0, whole_costs
        )

    @property
    def _replays_whole_costs(self) -> bool:
        """On a large table they are worked out afterwards, and only for the steps that the log has."""
        return not self.plan.estimates_costs or (self.is_anchored and FULL in self.reading.quantities)

    def _replayed(self, unknowns: Floats, runs: int, blur: Floats | None) -> tuple[Ints, Floats]:
        """Return the steps that are needed, and their records as (batch orders, steps, size + 3, runs)."""
        filled = unknowns.take(np.arange(runs), 0, mode="clip")
        loop = self._loop(np.zeros((runs, len(self.start))) if blur is None else blur)
        orders = [self.plan]
        if self.shuffled:
            orders = self.setting.shuffles[: _STEERING_SHUFFLES if blur is None else None]
        steps = needed_steps(self.plan, self.reading)
        records = np.array(
            [self.setting.records(order, self.suspect, loop, filled, steps) for order in orders]
        )
        return steps, records[..., : len(unknowns)]

    @property
    def printings(self) -> dict[str, Any]:
        return printings(self.plan, self.reading.of_costs, self.suspect.cause, by_keras=self.log.by_keras)

    def _printed_costs(self, steps: Ints, records: Floats) -> dict[str, Floats]:
        """Return the replayed costs under each way of printing them that is still open."""
        costs = self.reading.of_costs
        size = len(self.start)
        are_whole = costs.quantities[0] == FULL
        points = records[:, steps.searchsorted(costs.steps), :size].mT
        if are_whole and not self._replays_whole_costs:
            true = (self.suspect.objective or self.plan.objective).cost(points)
        else:
            true = true_costs(self.plan, costs, steps, records[:, :, size:])
        found = {name: true * factor for name, factor in self.printings.items()}
        if self.suspect.objective and are_whole:  # the mistake may be in the gradient alone
            found["true"] = self.plan.objective.cost(points)
            found["true half"] = found["true"] / 2
        if self.printed is None:
            return found
        name = self.printed if self.printed in found else ""
        return {name: found[name]}

    def _residuals(self, steps: Ints, records: Floats, *, blurred: bool) -> Residuals:
        reading = self.reading
        shown = records[:, :, : len(self.start)]
        if reading.in_data_units:
            shown = self.plan.objective.coordinates.to_data(shown.mT).mT
        largest = np.maximum.accumulate(np.abs(shown[0, :, :, 0]).max(1))
        errors = np.zeros((len(reading.values), records.shape[-1]))
        allowed = np.zeros(len(reading.values))
        part = reading.of_parameters
        if len(part.values):
            at = steps.searchsorted(part.steps)
            slack = self._parameter_slack(part, largest[at])
            found = _errors_of(shown[:, at, part.quantities], part, slack, blurred=blurred)
            errors[reading.is_parameter], allowed[reading.is_parameter] = found
        part = reading.of_costs
        if not len(part.values):
            return Residuals(errors, allowed, "")
        printed = self._printed_costs(steps, records)
        names = list(printed)
        costs = np.array(list(printed.values())).swapaxes(0, 1)
        slack = self._cost_slack(part, costs[0, ..., 0], names, largest[steps.searchsorted(part.steps)])
        by_name, room = _errors_of(costs, part, slack, blurred=blurred)
        best = _likeliest(by_name[..., 0], room, part.values, may_fit=np.abs(errors[:, 0]).max() <= 1)
        errors[~reading.is_parameter] = by_name[best]
        allowed[~reading.is_parameter] = room[best]
        return Residuals(errors, allowed, names[best])

    # How far the loop's own arithmetic could take a value. `largest` is the largest parameter so far.

    def _rounded_share(self, part: Reading) -> Floats | float:
        """Return the share of a parameter's size that rounding can change."""
        if self.is_anchored and self.log.precision:
            return 8 * self.log.precision + 1e-12  # a few operations, in one step
        return _LEAST_SHARE + _FLOAT32 * np.minimum(part.steps, _DRIFTING_STEPS)  # each update rounds

    def _parameter_slack(self, part: Reading, largest: Floats) -> Floats:
        slack = self._rounded_share(part) * largest
        if not self.is_anchored:
            return slack
        steps, parameters = part.parameters(len(self.start))
        moves = np.abs(np.diff(parameters, axis=0, prepend=parameters[1:2] if len(steps) > 1 else parameters))
        moves[1:] = np.maximum(moves[1:], moves[:-1])
        return slack + _STEP_SHARE * moves[steps.searchsorted(part.steps), part.quantities]

    def _cost_slack(self, part: Reading, costs: Floats, printed: list[str], largest: Floats) -> Floats:
        """The costs and their slack have a row for each way of printing them."""
        spec = self.plan.spec
        rows = max(self.plan.objective.rows, 1)
        terms = np.array(
            [[1 if COSTS[spec.cost].averaged and "sum" not in name else rows] for name in printed]
        )
        share = self._rounded_share(part)
        # An error in the parameters shows in the cost through its slope.
        blur = np.maximum(share, FLOAT32_BLUR) * largest * self.setting.pace * np.sqrt(terms)
        costs = np.abs(costs)
        slack = np.maximum(share, _LEAST_SHARE) * costs + (blur * np.sqrt(costs) + blur**2) / 2
        # A probability near 1 is rounded before its logarithm is taken.
        return slack + 8 * _FLOAT32 * terms if OUTPUTS[spec.model].classifies else slack

    # Judging

    @cached_property
    def residuals(self) -> Residuals:
        unknowns, blur = self._blurred_runs(_draws(self.runs, len(self.start) + 2))
        return self.compare(unknowns, blur[:, START])

    def _blurred_runs(self, draws: Floats) -> tuple[Floats, Floats]:
        """Return the unknowns of runs that differ by rounding alone, and each one's relative blur."""
        blur = 4 * (self.log.precision or _FLOAT32) * draws
        return self.unknowns * (1 + blur), blur

    @property
    def misses(self) -> Floats:
        """A miss is above 1 for each value that this loop could not have made."""
        errors = self.residuals.errors[:, 0]
        misses = np.abs(errors)
        if self.shuffled and len(batches := np.flatnonzero(self.reading.quantities == BATCH)):
            lag = np.convolve(errors[batches], np.ones(_LAG_BATCHES))[: len(batches)] / _LAG_BATCHES**0.5
            misses[batches] = np.maximum(misses[batches], np.abs(lag))
        return np.fmin(self._excused(misses), np.inf)  # which turns NaN into infinity

    def _excused(self, misses: Floats) -> Floats:
        return misses

    @property
    def leaves_its_first_line(self) -> bool:
        """No start that rounds to the first line comes near the second, so fitting one would be in vain."""
        part = self.reading.first(2).of_parameters
        if part.in_data_units:
            return False
        doubt = part.rounding.max() + _LEAST_SHARE * np.abs(self.start).max()
        moves = np.zeros((self.runs, len(self.unknowns)))
        moves[:, START] = doubt * _draws(self.runs, len(self.start))
        errors = replace(self, reading=part).compare(self.unknowns + moves, moves[:, START]).errors
        return bool(np.abs(errors[:, 0]).max() > _HOPELESS)

    @property
    def first_miss(self) -> int:
        """This is the step at which the log leaves this loop."""
        misses = self.misses
        return self.reading.skipped + int(self.reading.steps[misses >= min(1.0, misses.max())].min())

    def _sharp(self, travel: Floats) -> Flags:
        return self.residuals.allowed < (_SHARP_IF_SHUFFLED if self.shuffled else _SHARP) * travel

    @property
    def is_telling(self) -> bool:
        """It fits because it is like the log, and not because its own scatter would cover any log."""
        low, high = self.reading.ranges()
        sharp = self._sharp(np.where(high > low, high - low, np.abs(high))).sum()
        return bool(sharp >= (_SHARP_SHARE * len(low) if self.shuffled else min(_ENOUGH, len(low))))

    @property
    def ends_the_search(self) -> bool:
        """Now that this mistake fits, no less likely loop may be named."""
        return True

    @property
    def is_convincing(self) -> bool:
        """Fitting the log is evidence enough to name this loop."""
        return True


class LayeredMatch(Match):
    """A match for a network or softmax, whose many parameters can make much of a little rounding."""

    knows_all_settings = False  # their code has many that gdviz lacks
    shuffled_lines = 64  # after which the shuffles have drifted too far apart
    summed_steps = 10  # a vanishing gradient's steps are each rounded away, however many they are

    @property
    def is_followed(self) -> bool:
        return self.is_anchored

    @property
    def fits_start(self) -> bool:
        return not self.log.is_watched and len(self.log.roles) > 1

    @property
    def _begins_unseen(self) -> bool:
        """The first step was not watched, so what the optimizer remembers of it is uncertain."""
        return self.is_followed and bool(self.reading.of_parameters.steps.min() > 0)

    def _loop(self, blur: Floats) -> Loop:
        return replace(super()._loop(blur), least_size=_CANCELLING_SIZE)

    def _blurred_runs(self, draws: Floats) -> tuple[Floats, Floats]:
        # They come in opposite pairs, so that one of each crosses a ReLU's corner that rounding could cross.
        draws = draws.copy()
        draws[2::2] = -draws[1:-1:2]
        blur = 4 * max(self.log.precision or 0, 2 * _FLOAT32) * draws
        unknowns = self.unknowns * (1 + blur)
        if self._begins_unseen:  # the start may lie a few steps to either side
            path = self.reading.first(2).parameters(len(self.start))[1]
            draws[1:5] = [[1], [-1], [3], [-3]]
            draws[5:] *= 3
            unknowns[:, START] += draws[:, START] * (path[-1] - path[0])
        return unknowns, blur

    def _excused(self, misses: Floats) -> Floats:
        """Allow the worst share of the values some times as much."""
        if self.shuffled:  # among so many values, a few stray far by chance
            share, factor = 0.01, 4
        elif self._begins_unseen and self.plan.optimizer.stride:  # a tiny gradient's sign decides a step
            share, factor = 0.05, 20
        else:
            return misses
        return np.maximum(np.minimum(misses, np.quantile(misses, 1 - share, method="lower")), misses / factor)

    @property
    def is_telling(self) -> bool:
        reading = self.reading
        low, high = reading.ranges()
        travel = high - low  # that a dead unit's weights stay where they are tells nothing
        is_sharp = self._sharp(travel)
        if self.shuffled:
            return bool(is_sharp.sum() >= _SHARP_SHARE * max(int(np.count_nonzero(travel)), 1))
        # The first line may only repeat the start, and chaos may blur all the others.
        lines = len(np.unique(reading.lines[is_sharp]))
        return lines >= min(_ENOUGH, reading.line_count) or (self.suspect.cause is None and not travel.any())

    @property
    def ends_the_search(self) -> bool:
        return self.is_telling

    @property
    def is_convincing(self) -> bool:
        """A mistake must beat the right loop early, clearly, more than once, and not by a wider scatter."""
        if self.suspect.cause is None:
            return True
        early = self.first(_EARLY_LINES)
        reading = early.reading
        right = early.without_mistake(self.residuals.printed)
        is_clear = right.misses > _CLEARLY
        if not self.is_anchored:
            is_clear &= early.residuals.allowed < _CLEARLY * right.residuals.allowed
        return len(np.unique(reading.lines[is_clear])) >= min(_ENOUGH, reading.line_count - 1)


def match_for(log: Log, setting: Setting, suspect: Suspect, reading: Reading, *, shuffled: bool) -> Match:
    """Return the match from the setting's own start, before anything is fitted."""
    kind = LayeredMatch if setting.layers else Match
    if shuffled:
        if reading.is_parameter.any():  # they say all that a batch's cost could
            reading = reading.of_parameters
        if kind.shuffled_lines:
            reading = reading.first(kind.shuffled_lines)
    return kind(log, setting, suspect, reading, setting.plan.start, shuffled)


def _errors_of(values: Floats, reading: Reading, slack: Floats, *, blurred: bool) -> tuple[Floats, Floats]:
    """Return each value's error over what is allowed for it, and what is allowed.

    The values' first axis is for the batch orders, and their last for the runs. If these are `blurred`, they
    differ from the first by rounding, and their straying is allowed.
    """
    logged = reading.values
    allowed = _PRINTING * reading.rounding + (np.where(slack < np.inf, slack, 0) + 1e-12)
    if blurred:
        allowed += _STRAYING * np.fmax.reduce(np.abs(values[0] - values[0, ..., :1]), -1, initial=0)
    if len(values) == 1:
        return (values[0] - logged[:, None]) / allowed[..., None], allowed
    if reading.is_parameter[0]:
        return _against_scatter(values, logged, allowed)
    # A batch's cost is lopsided, but its cube root is not.
    target = np.cbrt(logged)
    errors, room = _against_scatter(np.cbrt(values), target, np.cbrt(logged + allowed) - target)
    return errors, 3 * target**2 * room


def _against_scatter(values: Floats, logged: Floats, allowed: Floats) -> tuple[Floats, Floats]:
    room = allowed + _DEVIATIONS * values[..., 0].std(0, ddof=1)
    return (values.mean(0) - logged[:, None]) / room[..., None], room


def _likeliest(errors: Floats, allowed: Floats, logged: Floats, *, may_fit: bool) -> int:
    """Choose among the ways of printing the cost, a row each: the first that fits, or else the nearest."""
    fits = np.abs(errors).max(1) <= 1
    if may_fit and fits.any():
        return int(fits.argmax())
    badness = np.log1p(np.abs(errors * allowed) / (np.abs(logged) + allowed))
    return int(np.where(np.isnan(badness), 50, badness).sum(1).argmin())  # NaN is worse than any real miss


@cache
def _draws(runs: int, count: int) -> Floats:
    """Return the directions in which rounding moves each run's unknowns. The first run's stay."""
    draws = np.random.default_rng(0).standard_normal((runs, count))
    draws[0] = 0
    return read_only(draws)
