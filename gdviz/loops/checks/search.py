"""Which of the loops that fit a log may be named."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from gdviz.core.errors import InputError
from gdviz.core.settings.spec import RunSpec
from gdviz.loops.checks.fitting import Tick, fitted
from gdviz.loops.checks.matching import Match, match_for
from gdviz.loops.checks.mistakes import Suspect, frozen_loops, measured_loops
from gdviz.loops.checks.setting import Setting, likely_changes, setting_for, unlikely_changes
from gdviz.loops.logs.log import Log
from gdviz.loops.logs.matrices import biases
from gdviz.loops.logs.readings import BATCH, Reading, readings
from gdviz.objectives.objective import Objective

_GROSS = 8  # times the true step
_SAME_COST = 2e-4  # relative; room for float32 and for four printed digits
_USUAL_BATCHES = (1, 2, 4, 5, 8, 10, 16, 20, 32, 64, 100)


class Way(NamedTuple):
    """How a log is matched."""

    shuffled: bool
    free_start: bool
    without_cost: bool = False  # the printed cost may be anything, if the parameters show the steps
    by_epochs: bool = False  # its lines cannot be single steps


_EXACT_WAYS = [Way(False, free, bare) for bare in (False, True) for free in (False, True)]
_SHUFFLED_WAYS = [Way(True, free) for free in (False, True)]


@dataclass(frozen=True)
class Diagnosis:
    match: Match | None  # the one loop that explains the log
    rivals: list[Match]  # others that fit too; without a match, those that cannot be told apart


def _decided(right: Match | None, mistakes: list[Match]) -> Diagnosis:
    # A loop whose scatter covers every log is no rival to one that foresees this log.
    fits = [right, *mistakes] if right else mistakes
    telling = [match for match in fits if match.is_telling]
    if not telling:
        return Diagnosis(None, [right] if right else [])
    # The order of the updates changes a step by little, so few logs can rule it out. Nor can one that matches
    # a right loop digit for digit rule out a mistake in a bias that it never shows and that hardly matters.
    slight = ["sequential-update"]
    harmless = [match for match in telling if match.suspect.cause in (None, "half-gradient")]
    if harmless and not harmless[0].shuffled:
        setting = harmless[0].setting
        # With an output for each class, the courses have no bias.
        if "bias" not in setting.assumed or setting.units[-1:] > (1,):
            slight.append("bias-not-updated")
    grave = [match for match in telling if match.suspect.cause not in slight] or telling
    causes = [match.suspect.cause for match in grave]
    match = grave[0]
    if (
        len(set(causes)) > 1
        or causes.count("wrong-gradient") > 1
        or not match.is_convincing
        or _is_lost_in_scatter(match)
    ):
        return Diagnosis(None, grave)
    return Diagnosis(match, [other for other in telling if other.suspect.cause != match.suspect.cause])


def _is_lost_in_scatter(match: Match) -> bool:
    if not match.shuffled or match.suspect.cause is None:
        return False
    if match.suspect.cause in ("sequential-update", "wrong-gradient"):
        return True
    # Single batches' costs scatter so widely that only a gross mistake can be told from the others.
    return bool((match.reading.quantities == BATCH).all()) and 0 < match.suspect.factor(match.plan) < _GROSS


class LoopSearch:
    """Tries the known loops against one log, under the settings that were told or may be meant."""

    def __init__(
        self,
        log: Log,
        objective: Objective,
        spec: RunSpec,
        tick: Tick,
        guesses: Sequence[dict[str, Any]] | None = None,
    ) -> None:
        """`guesses` are the other activations and models that a watched network may have."""
        self.log = log
        self._objective = objective
        self._spec = spec
        self.tick = tick
        self._readings: dict[tuple, list[Reading]] = {}
        self._known_settings: dict[str, Setting] = {}
        self.told = setting_for(log, objective, spec, {})
        self.likely = [self.told, *self._settings(likely_changes(log, objective, spec, guesses))]

    def _settings(self, all_changes: Iterable[dict[str, Any]]) -> Iterator[Setting]:
        """Yield a setting for each of the changes that goes with the other options."""
        for changes in all_changes:
            key = repr(changes)
            if key not in self._known_settings:
                try:
                    self._known_settings[key] = setting_for(self.log, self._objective, self._spec, changes)
                except InputError:
                    continue
            yield self._known_settings[key]

    def readings(self, setting: Setting, *, strided: bool = False) -> list[Reading]:
        plan = setting.plan
        # Settings that leave the columns as they are share their readings, which for a network are large.
        key = (plan.objective.size, setting.units, plan.objective.scale, plan.batch_size, strided)
        if key not in self._readings:
            self._readings[key] = readings(self.log, plan, strides=strided)
        return self._readings[key]

    @property
    def lacks_the_start(self) -> bool:
        """The log has only costs, and nothing shows from which random start they came."""
        plan = self.told.plan
        if not self.told.draws_weights or plan.spec.start not in (None, "random"):
            return False
        if any(reading.is_parameter.any() for each in self.likely for reading in self.readings(each)):
            return False
        # Only a script of gdviz's own begins where gdviz does.
        cost = plan.objective.cost(plan.start)
        gaps = np.abs(self.log.values[0] - cost) + self.log.rounding[0]
        return not (gaps < _SAME_COST * cost).any()

    def _candidates(self, setting: Setting, suspect: Suspect, way: Way) -> Iterator[Match]:
        """Yield a match for each reading that asks something new of the suspect."""
        # Lines without a number may be many steps apart, which would pass for a larger gradient.
        may_stride = (
            suspect.cause in (None, "half-gradient") and setting.rate_is_known and self.log.unit == "line"
        )
        if self.log.is_watched and (
            setting.layers or setting.plan.batch_size or setting.plan.spec.rule.state
        ):
            may_stride = False  # only a plain loop is worth so many replays
        tried = set()
        for strided in (False, True) if may_stride else (False,):
            for reading in self.readings(setting, strided=strided):
                match = match_for(self.log, setting, suspect, reading, shuffled=way.shuffled)
                is_ruled_out = way.by_epochs and 1 in np.diff(reading.of_parameters.distinct_steps)
                if match.reading.line_count < 2 or is_ruled_out:
                    continue
                if way.without_cost:
                    if not (reading.has_both and "cost" in self.log.roles):
                        continue
                    match = replace(match, reading=reading.of_parameters)
                if (seen := (match.reading.fingerprint, reading.columns)) not in tried:
                    tried.add(seen)
                    yield match

    def _fits(self, setting: Setting, suspects: Iterable[Suspect], way: Way) -> list[Match]:
        """Return a match for each cause, or each wrong parameter, that could have made the log."""
        if way.shuffled and (not setting.plan.batch_size or self.log.batch_rows is not None):
            return []
        if (
            self.log.orders
            and setting.draws_weights
            and setting.plan.spec.start is None
            and not way.free_start
        ):
            return []
        found: dict[object, Match] = {}
        for suspect in suspects:
            key = (suspect.cause, None if suspect.unknown_gain is None else suspect.unknown_gain.tobytes())
            for candidate in () if key in found else self._candidates(setting, suspect, way):
                if match := fitted(candidate, self.tick, free_start=way.free_start):
                    # A mistake that leaves each watched step as it should be is none.
                    if not match.is_followed or match.is_convincing:
                        found[key] = match
                    break
        return list(found.values())

    def _right(self, setting: Setting, way: Way) -> Match | None:
        return next(iter(self._fits(setting, [setting.right], way)), None)

    def _mistakes(self, setting: Setting, way: Way) -> list[Match]:
        suspects = list(setting.mistaken)
        objective = setting.plan.objective
        if way.shuffled and objective.coordinates.has_bias and not self.log.by_keras:
            # Scatter can hide one wrong gradient, and then the log does not show that the loop is right.
            suspects += [
                setting.right.but("wrong-gradient", np.where(biases(objective), gain, 1)) for gain in (0.5, 2)
            ]
        return self._fits(setting, suspects, way)

    def diagnosis(self) -> Diagnosis:
        """An exact fit outranks one within a scatter, and the given start outranks a fitted one."""
        stages = (
            (self._among_the_likely, _EXACT_WAYS),
            (self._among_the_unlikely, _EXACT_WAYS[:2]),
            (self._by_measuring, _EXACT_WAYS),
            (self._among_the_likely, _SHUFFLED_WAYS),
            (self._among_the_unlikely, _SHUFFLED_WAYS),
        )
        found = (stage(way) for stage, ways in stages for way in ways)
        return next(filter(None, found), Diagnosis(None, []))

    def with_batches(self, *, is_steady: bool) -> Match | None:
        """Find a right loop with mini-batches that nobody mentioned, which leave the whole gradient too."""
        changes = (
            {"batch_size": size, "shuffle": False} for size in _USUAL_BATCHES if size < self._objective.rows
        )
        ways = [*_EXACT_WAYS[:2], *(way._replace(by_epochs=is_steady) for way in _SHUFFLED_WAYS)]
        found = (self._right(setting, way) for setting in self._settings(changes) for way in ways)
        return next(filter(None, found), None)

    def _among_the_likely(self, way: Way) -> Diagnosis | None:
        settings = [each for each in self.likely if not (way.shuffled and "shuffle" in each.assumed)]
        as_told = self._mistakes(self.told, way)
        for setting in settings:
            if right := self._right(setting, way):
                rivals = as_told if setting is self.told else [*as_told, *self._mistakes(setting, way)]
                if "bias" in setting.assumed and right.reading.is_parameter.any():
                    # Whoever prints W and never b has no b.
                    rivals = [rival for rival in rivals if rival.suspect.cause != "bias-not-updated"]
                return _decided(right, rivals)
        for setting in settings:
            found = as_told if setting is self.told else self._mistakes(setting, way)
            if any(match.suspect.cause == "bias-not-updated" for match in found):  # or is there no bias?
                others = (each for each in settings if each.assumed == {**setting.assumed, "bias": False})
                unbiased = [match for each in others for match in self._mistakes(each, way)]
                found = unbiased + ([] if unbiased and unbiased[0].reading.is_parameter.any() else found)
            if any(match.ends_the_search for match in found):
                return _decided(None, found)
        return None

    def _among_the_unlikely(self, way: Way) -> Diagnosis | None:
        shows_batches = self.log.by_keras or self.log.batch_counts is not None
        for setting in self._settings(unlikely_changes(self.log, self._objective, self._spec)):
            # The scatter of batches that nobody mentioned would cover many a loop that has none.
            if way.shuffled and "batch_size" in setting.assumed and not shows_batches:
                continue
            if (right := self._right(setting, way)) and right.is_telling:
                return _decided(right, self._mistakes(setting, way))
        return None

    @property
    def _plainest(self) -> list[Setting]:
        return [each for each in self.likely if each.assumed.keys() <= {"model", "convention", "activation"}]

    def _by_measuring(self, way: Way) -> Diagnosis | None:
        """Find variables that never move, or a factor by which some of the steps are off."""
        for setting in self._plainest:
            seen = self.readings(setting)
            if seen and (frozen := self._fits(setting, frozen_loops(setting.plan, seen[0]), way)):
                return _decided(None, frozen)
            suspects = measured_loops(
                setting.plan, rate_is_known=setting.rate_is_known, by_keras=self.log.by_keras
            )
            found = self._fits(setting, suspects, way)
            if found and self.log.changes.any():  # a factor of 0 measures nothing
                is_seen = all(
                    match.suspect.cause == "different-rate" or match.reading.is_parameter.any()
                    for match in found
                )
                is_counted = self.log.unit != "line" or self.log.is_watched
                return _decided(None, found) if is_seen and is_counted else Diagnosis(None, found)
        return None
