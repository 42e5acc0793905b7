"""Whether one suspected loop could have made a log, and from which start and at which rate."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gdviz.core.arrays import Floats, Ints
from gdviz.core.costs import COSTS
from gdviz.core.models import MODELS
from gdviz.engine.plan import Plan
from gdviz.loops.log import Log
from gdviz.loops.mistakes import MOST_FITTED, Suspect, right_loop
from gdviz.loops.readings import BATCH, EPOCH_MEAN, FULL, ROW_MEAN, Reading

_FLOAT32 = 6e-8
_SHUFFLES = 16
_DEVIATIONS = 6.0  # of the scatter between shuffles
_SHORT = 64  # steps; a replay of up to so many is kept, since every reading asks for it
FEWEST_RUNS = 8
# In a network, sums of terms of about this size cancel, so what is near zero still carries their rounding.
_LEAST_SIZE = 0.25


@dataclass(frozen=True, eq=False)
class Setting:
    """What the loop was meant to do: as it was told, or with some options assumed."""

    plan: Plan
    rate_is_known: bool
    assumed: Mapping[str, Any] = field(default_factory=dict)
    replays: dict[tuple, Floats] = field(default_factory=dict)

    @cached_property
    def shuffles(self) -> list[Plan]:
        """The same run in other batch orders."""
        spec = self.plan.spec
        return [
            replace(self.plan, spec=replace(spec, shuffle=True, seed=spec.seed + 1 + n))
            for n in range(_SHUFFLES)
        ]


class Comparison(NamedTuple):
    errors: Floats  # of each value over what is allowed for it, one column a run
    allowed: Floats
    printed: str  # how the printed cost relates to the true one: a key of `_printings`


@dataclass(frozen=True, eq=False)
class Match:
    log: Log
    setting: Setting
    suspect: Suspect
    reading: Reading
    start: Floats
    shuffled: bool  # its batch order is unknown, so it is held against the scatter of other orders
    speed: float = 1.0  # multiplies the rate
    gain: float = 1.0  # the suspect's unknown one
    printed: str | None = None  # how the cost is printed, if that is settled

    @property
    def plan(self) -> Plan:
        return self.setting.plan

    @cached_property
    def is_anchored(self) -> bool:
        """A watched loop is replayed one step at a time, each from where the loop really was."""
        is_whole = len(np.unique(self.reading.places[self.reading.is_parameter])) == len(self.start)
        return self.log.precision is not None and is_whole and not self.shuffled

    @property
    def is_followed(self) -> bool:
        """A network that is anchored. Its start need not be fitted, since it matters for one step only."""
        return self.plan.spec.is_layered and self.is_anchored

    @property
    def _begins_unseen(self) -> bool:
        """A followed network's first step was not watched, so what is remembered of it is uncertain."""
        return self.is_followed and bool(self.reading.steps[self.reading.is_parameter].min() > 0)

    @property
    def unknowns(self) -> Floats:
        return np.append(self.start, [self.speed, self.gain])

    def with_unknowns(self, unknowns: Floats) -> "Match":
        return replace(self, start=unknowns[:-2], speed=float(unknowns[-2]), gain=float(unknowns[-1]))

    def _replayed(self, plan: Plan, unknowns: Floats, blur: Floats) -> tuple[Ints, Floats]:
        from gdviz.engine.replay import Loop, replay

        reading = self.reading
        suspect = self.suspect
        steps = reading.steps
        if (means := reading.places <= EPOCH_MEAN).any():
            steps = np.concatenate(
                [steps, steps[means] - 1, np.maximum(steps[means] - plan.steps_an_epoch, 0)]
            )
        steps = np.unique(steps)
        gains = np.tile(suspect.gains, (len(unknowns), 1))
        speeds = unknowns[:, -2]
        if suspect.unknown_gain is not None and suspect.unknown_gain.all():
            speeds = speeds * unknowns[:, -1]
        elif suspect.unknown_gain is not None:
            gains[:, suspect.unknown_gain] = unknowns[:, -1:]
        anchors = None
        if self.is_anchored:
            known, parameters = reading.parameters(len(self.start))
            anchors = (
                known,
                plan.landscape.from_data(parameters) if reading.in_data_units else parameters,
                blur,
            )
        least = _LEAST_SIZE * self.is_followed
        loop = Loop(suspect.turns, suspect.rows_power, suspect.leftover, self._batch_rows, anchors, least)
        own = replace(plan, landscape=suspect.landscape) if suspect.landscape else plan
        if anchors is not None or loop.batch_rows is not None or steps[-1] >= _SHORT:
            return steps, replay(own, loop, unknowns[:, :-2], gains, speeds, steps)
        kept = self.setting.replays
        key = (plan, suspect, unknowns.tobytes())
        if key not in kept:
            if len(kept) * unknowns.size > 50_000:
                kept.clear()
            kept[key] = replay(own, loop, unknowns[:, :-2], gains, speeds, np.arange(_SHORT))
        return steps, kept[key][steps]

    @property
    def _batch_rows(self) -> Ints | None:
        """A watched loop's own batches, from step 0 on. A line's batch is that of the update beside it."""
        return None if self.log.batch_rows is None else self.log.batch_rows[self.reading.skipped :]

    def _expected(self, plan: Plan, unknowns: Floats, blur: Floats) -> tuple[dict[str, Floats], Floats]:
        """What each value should be, for each way of printing the cost; and the largest parameter so far."""
        reading = self.reading
        size = len(self.start)
        steps, records = self._replayed(plan, unknowns, blur)
        at = np.searchsorted(steps, reading.steps)
        parameters = records[:, :size].swapaxes(1, 2)
        shown = plan.landscape.to_data(parameters) if reading.in_data_units else parameters
        sizes = np.maximum.accumulate(np.abs(shown[:, 0]).max(1))[at]
        values = shown[at, :, np.maximum(reading.places, 0)]
        is_cost = ~reading.is_parameter
        if not is_cost.any():
            return {"": values}, sizes
        kind = int(reading.places[is_cost][0])
        costs = _costs(plan, kind, reading.steps[is_cost], steps, records[:, size:])
        printings = {
            name: costs * factor for name, factor in self._printings(kind, reading.steps[is_cost]).items()
        }
        if self.suspect.landscape and kind == FULL:  # the mistake may be in the gradient alone
            printings["true"] = plan.landscape.cost(parameters[at[is_cost]])
            printings["true half"] = printings["true"] / 2
        found = {name: values.copy() for name in printings}
        for name, printed in printings.items():
            found[name][is_cost] = printed
        return found, sizes

    def _printings(self, kind: int, steps: Ints) -> dict[str, Any]:
        """The factors by which a printed cost may differ from the one that was asked for."""
        plan = self.plan
        cost = COSTS[plan.spec.cost]
        if self.log.by_keras or not plan.landscape.rows:
            return {"": 1.0}
        rows: Any = plan.landscape.rows
        if kind == BATCH and plan.batch_size:
            is_last = (steps + self.reading.skipped + 1) % plan.steps_an_epoch == 0
            rows = np.where(is_last, rows % plan.batch_size or plan.batch_size, plan.batch_size)[:, None]
        factors = {"": 1.0, "half": 0.5} | ({"twice": 2.0} if cost.divisor == 2 else {})
        if kind == EPOCH_MEAN:
            factors["sum"] = plan.steps_an_epoch
        elif cost.averaged:
            factors |= {"sum": rows * cost.divisor, "half sum": rows * cost.divisor / 2}
        if self.suspect.cause == "broadcast":
            factors["pairs"] = rows**2
        return factors | ({"negative": -1.0} if self.suspect.cause == "wrong-sign" else {})

    def compare(self, unknowns: Floats, blur: Floats | None = None) -> Comparison:
        """With `blur`, the other runs differ from the first by rounding, and their straying is allowed."""
        reading = self.reading
        logged = reading.values
        count = len(unknowns)
        unknowns = unknowns[np.minimum(np.arange(self.runs), count - 1)]
        noise = np.zeros((self.runs, len(self.start))) if blur is None else blur
        # A few shuffles are enough to steer a fit. It takes them all to judge it.
        plans = self.setting.shuffles[: 3 if blur is None else None] if self.shuffled else [self.plan]
        tries = [self._expected(plan, unknowns, noise) for plan in plans]
        best = None
        for printed in (
            tries[0][0] if self.printed is None else [self.printed * (self.printed in tries[0][0])]
        ):
            values = np.array([expected[printed] for expected, _sizes in tries])
            is_summed = "sum" in printed or not COSTS[self.plan.spec.cost].averaged
            allowed = 1.7 * reading.rounding + self._slack(values[0, :, 0], tries[0][1], is_summed=is_summed)
            if blur is not None:
                allowed = allowed + 4 * np.nan_to_num(np.abs(values[0] - values[0, :, :1])).max(1)
            if self.shuffled:
                errors, allowed = _against_scatter(values, logged, allowed, ~reading.is_parameter)
            else:
                errors = (values[0] - logged[:, None]) / allowed[:, None]
            if self.suspect.unchecked is not None:
                errors[reading.is_parameter & self.suspect.unchecked[np.maximum(reading.places, 0)]] = 0
            badness = np.nan_to_num(
                np.log1p(np.abs(errors[:, 0] * allowed) / (np.abs(logged) + allowed)), nan=50
            ).sum()
            fits = np.abs(errors[:, 0]).max() <= 1
            if best is None or fits or badness < best[0]:
                best = (badness, Comparison(errors[:, :count], allowed, printed))
            if fits:
                break
        assert best is not None
        return best[1]

    @property
    def cost_factor(self) -> Floats:
        """Each printed cost over the cost that was asked for."""
        costs = self.reading.only(~self.reading.is_parameter)
        factors = self._printings(int(costs.places[0]), costs.steps)
        return np.ravel(factors.get(self.comparison.printed, 1.0))

    @property
    def runs(self) -> int:
        """Always as many, so that the loop is compiled once."""
        size = len(self.start)
        is_printed = self.log.precision is None and len(self.log.roles) > 1
        is_fitted = size <= MOST_FITTED and (is_printed or not self.plan.spec.is_layered)
        return max(FEWEST_RUNS, size + 3) if is_fitted else FEWEST_RUNS

    def _slack(self, values: Floats, sizes: Floats, *, is_summed: bool) -> Floats:
        """How far the loop's own arithmetic could take each value."""
        reading = self.reading
        landscape = self.plan.landscape
        if self.is_anchored and self.log.precision:
            share = np.full(len(values), 8 * self.log.precision + 1e-12)
            of_step = 3e-4 * _last_move(reading, len(self.start))
        else:  # each update rounds, perhaps in float32
            share = 1e-5 + _FLOAT32 * np.minimum(reading.steps, 10_000)
            of_step = 0 * share
        # An error in the parameters shows in the cost through its slope.
        pace = float(landscape.shift(np.eye(min(landscape.size, MOST_FITTED), landscape.size)).max())
        blur = np.maximum(share, 1e-6) * sizes * pace
        costs = np.abs(values)
        blur = blur * np.sqrt(max(landscape.rows, 1) if is_summed else 1)
        by_cost = np.maximum(share, 1e-5) * costs + (blur * np.sqrt(costs) + blur**2) / 2
        if self.plan.spec.is_layered and MODELS[self.plan.spec.model].classifies:
            # A probability near 1 is rounded before its logarithm is taken.
            by_cost = by_cost + 8 * _FLOAT32 * (landscape.rows if is_summed else 1)
        return (
            np.nan_to_num(np.where(reading.is_parameter, share * sizes + of_step, by_cost), posinf=0) + 1e-12
        )

    @cached_property
    def comparison(self) -> Comparison:
        random = np.random.default_rng(0)
        draws = random.standard_normal((self.runs, len(self.start) + 2))
        draws[0] = 0
        if not self.plan.spec.is_layered:
            blur = 4 * (self.log.precision or _FLOAT32) * draws
            return self.compare(self.unknowns * (1 + blur), blur[:, :-2])
        # In opposite pairs, so that one of each crosses a ReLU's corner that rounding could cross.
        draws[2::2] = -draws[1:-1:2]
        blur = 4 * max(self.log.precision or 0, 2 * _FLOAT32) * draws
        unknowns = self.unknowns * (1 + blur)
        if self._begins_unseen:
            path = self.reading.first(2).parameters(len(self.start))[1]
            draws[1:5] = [[1], [-1], [3], [-3]]
            draws[5:] *= 3
            unknowns[:, :-2] += draws[:, :-2] * (path[-1] - path[0])
        return self.compare(unknowns, blur[:, :-2])

    @property
    def misses(self) -> Floats:
        """Above 1 for each value that this loop could not have made."""
        errors = self.comparison.errors[:, 0]
        misses = np.abs(errors)
        batches = np.flatnonzero(self.reading.places == BATCH)
        if self.shuffled and len(batches):  # the noise of batches averages out, but a lag does not
            lag = np.convolve(errors[batches], np.ones(8))[: len(batches)] / 8**0.5
            misses[batches] = np.maximum(misses[batches], np.abs(lag))
        if self.shuffled and self.plan.spec.is_layered:  # among so many values, a few stray far by chance
            misses = _excused(misses, share=0.01, factor=4)
        if self._begins_unseen and self.plan.optimizer.stride:  # a tiny gradient's sign decides a whole step
            misses = _excused(misses, share=0.05, factor=20)
        return np.nan_to_num(misses, nan=np.inf)

    @property
    def is_telling(self) -> bool:
        """It fits because it is like the log, and not because its own scatter would cover any log."""
        reading = self.reading
        low, high = reading.ranges()
        travel = np.where(high > low, high - low, np.abs(high))
        is_layered = self.plan.spec.is_layered
        if is_layered:  # that a dead unit's weights stay where they are tells nothing
            travel = high - low
        if self.suspect.unchecked is not None:
            travel = travel * (reading.is_parameter & ~self.suspect.unchecked[np.maximum(reading.places, 0)])
        is_sharp = self.comparison.allowed < (0.3 if self.shuffled else 0.05) * travel
        if self.shuffled:
            return bool(
                is_sharp.sum() >= 0.6 * max(np.count_nonzero(travel) if is_layered else len(travel), 1)
            )
        if is_layered:  # the first line may only repeat the start, and chaos may blur all the others
            lines = len(np.unique(reading.lines[is_sharp]))
            return lines >= min(3, reading.line_count) or (self.suspect.cause is None and not travel.any())
        return bool(is_sharp.sum() >= min(3, len(reading.values)))

    @property
    def beats_the_right_loop(self) -> bool:
        """Early, clearly, more than once, and not by a wider scatter. A network can make much of rounding."""
        early = replace(self, reading=self.reading.first(50))
        right = replace(early, suspect=right_loop(self.plan), gain=1.0, printed=self.comparison.printed)
        is_clear = right.misses > 3
        if not self.is_anchored:
            is_clear &= early.comparison.allowed < 3 * right.comparison.allowed
        if self.suspect.unchecked is not None:
            own = early.reading.is_parameter & self.suspect.unchecked[np.maximum(early.reading.places, 0)]
            if is_clear[own].mean() < 0.15:
                return False
        return len(np.unique(early.reading.lines[is_clear])) >= min(3, early.reading.line_count - 1)


def _excused(misses: Floats, *, share: float, factor: float) -> Floats:
    """With the worst of them allowed that many times as much."""
    return np.maximum(np.minimum(misses, np.quantile(misses, 1 - share, method="lower")), misses / factor)


def _costs(plan: Plan, kind: int, wanted: Ints, steps: Ints, records: Floats) -> Floats:
    """From records of the whole cost, the batch's, and the sum of the batch costs before it."""
    at = np.searchsorted(steps, wanted)
    if kind >= BATCH:
        return records[at, int(kind == BATCH)]
    total = records[at, 2] - records[np.searchsorted(steps, np.maximum(wanted - plan.steps_an_epoch, 0)), 2]
    if kind != ROW_MEAN or not plan.batch_size:
        return total / plan.steps_an_epoch
    lacking = plan.steps_an_epoch * plan.batch_size - plan.landscape.rows
    return (
        total * plan.batch_size - lacking * records[np.searchsorted(steps, wanted - 1), 1]
    ) / plan.landscape.rows


def _last_move(reading: Reading, size: int) -> Floats:
    """For each value, how far its parameter moved in the steps just before."""
    steps, parameters = reading.parameters(size)
    moves = np.abs(np.diff(parameters, axis=0, prepend=parameters[:1]))
    moves[0] = moves[min(1, len(moves) - 1)]
    moves[1:] = np.maximum(moves[1:], moves[:-1])
    lines = np.searchsorted(steps, reading.steps).clip(max=len(steps) - 1)
    return moves[lines, np.maximum(reading.places, 0)]


def _against_scatter(
    values: Floats, logged: Floats, allowed: Floats, is_cost: np.ndarray
) -> tuple[Floats, Floats]:
    """Errors against the mean of the shuffles. A batch's cost is lopsided, but its cube root is not."""
    roots = np.where(is_cost[:, None], np.cbrt(values), values)
    target = np.where(is_cost, np.cbrt(logged), logged)
    room = np.where(is_cost, np.cbrt(logged + allowed) - target, allowed) + _DEVIATIONS * roots[:, :, 0].std(
        0, ddof=1
    )
    return (roots.mean(0) - target[:, None]) / room[:, None], np.where(is_cost, 3 * target**2 * room, room)
