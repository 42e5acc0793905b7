"""The search for the loops that could have made a log. A cause is named only if it fits and no rival does."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from gdviz.core.errors import InputError
from gdviz.core.frame import Column
from gdviz.core.networks import ACTIVATIONS
from gdviz.core.optimizers import OPTIMIZERS
from gdviz.core.spec import RunSpec
from gdviz.core.targets import for_new_target
from gdviz.landscapes.base import Landscape
from gdviz.loops.deciding import Diagnosis, decided
from gdviz.loops.fitting import Tick, fitted
from gdviz.loops.log import Log
from gdviz.loops.matching import Match, Setting
from gdviz.loops.matrices import layers_of
from gdviz.loops.mistakes import (
    Suspect,
    frozen_loops,
    measured_loops,
    mistaken_loops,
    partly_right_loops,
    right_loop,
)
from gdviz.loops.readings import Reading, readings
from gdviz.runs.auto import make_plan

_KERAS_BATCH = 32
_SHUFFLED_LINES = 64  # of a network, after which its shuffles have drifted too far apart
_USUAL_BATCHES = (1, 2, 4, 5, 8, 10, 16, 20, 32, 64, 100)


def setting_for(landscape: Landscape, spec: RunSpec, **assumed: Any) -> Setting:
    """A learner's loop knows nothing of auto. Without a rate, the plan's is only a first guess."""
    spec = spec.changed(**assumed, steps=1)
    landscape = landscape.changed(spec)
    if spec.learning_rate is not None:
        return Setting(make_plan(landscape, spec), True, assumed)
    scale = "none" if spec.scale == "auto" else spec.scale
    guess = make_plan(landscape, spec.changed(scale=scale)).rate
    return Setting(make_plan(landscape, spec.changed(learning_rate=guess)), False, assumed)


class Search:
    def __init__(
        self,
        log: Log,
        landscape: Landscape,
        spec: RunSpec,
        tick: Tick,
        guesses: Sequence[dict[str, Any]] | None = None,
    ) -> None:
        """`guesses` are the other activations and models that a watched network may have."""
        self._guesses = guesses
        self.log = log
        self._landscape = landscape
        self._spec = spec
        self.tick = tick
        self._readings: dict[tuple, list[Reading]] = {}
        self._suspects: dict[Setting, list[Suspect]] = {}
        self.told = self._setting({}) or setting_for(landscape, spec)
        self.likely = [self.told, *filter(None, map(self._setting, self._likely_changes()))]

    def _setting(self, changes: dict[str, Any]) -> Setting | None:
        try:
            setting = setting_for(self._landscape, self._spec, **changes)
        except InputError:
            return None
        plan = setting.plan
        if plan.schedule != "constant":  # its length is that which was given, or else the log's
            logged = int(self.log.counts[-1]) * (plan.steps_an_epoch if self.log.unit == "epoch" else 1)
            steps = self._spec.steps or (self._spec.epochs or 0) * plan.steps_an_epoch or logged
            setting = replace(setting, plan=replace(plan, steps=steps))
        return setting

    def _likely_changes(self) -> Iterator[dict[str, Any]]:
        """What people often leave unsaid."""
        spec = self._spec
        predictor = self._landscape.predictor
        optimizer = OPTIMIZERS[spec.optimizer]
        if spec.convention == "keras" and optimizer.stride and not self.log.by_keras:
            yield {"convention": "torch"}
        if predictor is None:
            return
        if spec.cost in ("half-mse", "sse"):
            yield {"cost": "mse"}
        may_lack_bias = spec.bias and "b" not in self.log.roles and not isinstance(spec.start, tuple)
        if self._guesses is not None:
            yield from self._guesses
        elif spec.is_layered and spec.hidden:
            yield from ({"activation": name} for name in ACTIVATIONS if name != spec.activation)
        # The courses' softmax has a single bias, which cancels.
        may_lack_bias = (may_lack_bias or (spec.is_layered and spec.bias)) and not self.log.orders
        if may_lack_bias:
            yield {"bias": False}
        if spec.model == "linear" and len(np.unique(predictor.examples.y)) == 2 and not self.log.orders:
            yield {"model": "logistic"}
            yield from [{"model": "logistic", "bias": False}] * may_lack_bias
        data = predictor.examples.data
        if spec.model == "linear" and not spec.hypothesis and len(self.log.roles) == 1:
            classifier = for_new_target(RunSpec(model="logistic"), Column(data.target, data.y))
            if classifier.model == "softmax" and "W" not in self.log.roles:
                yield {"model": "softmax"}
                yield from [{"model": "softmax", "bias": False}] * may_lack_bias
        if spec.batch_size and spec.shuffle and self.log.batch_rows is None:
            yield {"shuffle": False}

    def _unlikely_changes(self) -> Iterator[dict[str, Any]]:
        spec = self._spec
        rows = self._landscape.rows
        if self.log.orders and self.log.by_keras:  # its settings were read from the model
            return
        if rows and spec.batch_size is None:
            sizes = [1, _KERAS_BATCH]
            if self.log.batch_counts is not None:
                count = int(self.log.batch_counts.max() + (self.log.batch_counts.min() == 0))
                sizes += [size for size in range(2, rows) if -(-rows // size) == count][:4]
            yield from (
                {"batch_size": size, "shuffle": False} for size in dict.fromkeys(sizes) if size < rows
            )
        if rows and spec.scale == "auto":
            yield from ({"scale": scale} for scale in ("standard", "minmax"))
        if spec.optimizer == "gd":
            yield from ({"optimizer": name} for name in ("momentum", "adam"))

    def readings(self, setting: Setting, *, strided: bool = False) -> list[Reading]:
        plan = setting.plan
        landscape = plan.landscape
        # Settings that leave the columns as they are share their readings, which for a network are large.
        key = (
            landscape.size,
            landscape.has_bias,
            plan.spec.is_layered,
            landscape.scale,
            plan.batch_size,
            strided,
        )
        if key not in self._readings:
            self._readings[key] = readings(self.log, plan, strides=strided)
        return self._readings[key]

    @property
    def lacks_the_start(self) -> bool:
        """A network's costs, with nothing to show from which of its random starts they came."""
        plan = self.told.plan
        spec = plan.spec
        if not spec.uses("activation") or spec.init == "zeros" or spec.start not in (None, "random"):
            return False
        if any(reading.is_parameter.any() for each in self.likely for reading in self.readings(each)):
            return False
        # Only a script of gdviz's own begins where gdviz does.
        cost = plan.landscape.cost(plan.start)
        gaps = np.abs(self.log.values[0] - cost) + self.log.rounding[0]
        return not (gaps < 2e-4 * cost).any()

    def candidates(self, setting: Setting, suspect: Suspect, *, shuffled: bool) -> Iterator[Match]:
        if shuffled and (not setting.plan.batch_size or self.log.batch_rows is not None):
            return
        # Lines without a number may be many steps apart, which would pass for a larger gradient.
        strides = (
            (False, True)
            if suspect.cause is None and setting.rate_is_known and self.log.unit == "line"
            else (False,)
        )
        for strided in strides:
            for reading in self.readings(setting, strided=strided):
                if shuffled and reading.is_parameter.any():  # they say all that a batch's cost could
                    reading = reading.only(reading.is_parameter)
                if shuffled and setting.plan.spec.is_layered:
                    reading = reading.first(_SHUFFLED_LINES)
                if reading.line_count > 1:
                    yield Match(self.log, setting, suspect, reading, setting.plan.start, shuffled)

    def _fits(self, setting: Setting, suspects: Iterable[Suspect], way: "_Way") -> list[Match]:
        """One for each cause, or each wrong parameter, that could have made the log."""
        found: dict[object, Match] = {}
        spec = setting.plan.spec
        if (
            self.log.orders
            and spec.hidden
            and spec.start is None
            and spec.init != "zeros"
            and not way.free_start
        ):
            return []
        for suspect in suspects:
            key = (suspect.cause, None if suspect.unknown_gain is None else suspect.unknown_gain.tobytes())
            tried = set()
            for candidate in () if key in found else self.candidates(setting, suspect, shuffled=way.shuffled):
                reading = candidate.reading
                if way.without_cost:
                    if (
                        reading.is_parameter.all()
                        or not reading.is_parameter.any()
                        or "cost" not in self.log.roles
                    ):
                        continue
                    reading = reading.only(reading.is_parameter)
                seen = (
                    reading.steps.tobytes(),
                    reading.places.tobytes(),
                    reading.columns,
                    reading.in_data_units,
                )
                if seen in tried:
                    continue
                tried.add(seen)
                if match := fitted(replace(candidate, reading=reading), self.tick, free_start=way.free_start):
                    # A mistake that leaves each watched step as it should be is none.
                    if suspect.cause is None or not match.is_followed or match.beats_the_right_loop:
                        found[key] = match
                    break
        return list(found.values())

    def _mistakes(self, setting: Setting, way: "_Way") -> list[Match]:
        if setting not in self._suspects:
            known = mistaken_loops(
                setting.plan, rate_is_known=setting.rate_is_known, by_keras=self.log.by_keras
            )
            self._suspects[setting] = list(known)
        suspects = list(self._suspects[setting])
        if way.shuffled and setting.plan.landscape.has_bias and not self.log.by_keras:
            # Scatter can hide one wrong gradient, and then the log does not show that the loop is right.
            right = right_loop(setting.plan)
            is_bias = np.arange(len(right.gains)) == len(right.gains) - 1
            suspects += [right.but("wrong-gradient", np.where(is_bias, gain, 1)) for gain in (0.5, 2)]
        return self._fits(setting, suspects, way)

    def diagnosis(self) -> Diagnosis:
        """An exact fit outranks one within a scatter, and the given start outranks a fitted one."""
        exact = [_Way(False, free, bare) for bare in (False, True) for free in (False, True)]
        scattered = [_Way(True, free, False) for free in (False, True)]
        unlikely = list(filter(None, map(self._setting, self._unlikely_changes())))
        for ways in (exact, scattered):
            for way in ways:
                if found := self._among_the_known(way):
                    return found
            for way in ways[:2]:
                for setting in unlikely:
                    right = self._fits(setting, [right_loop(setting.plan)], way)
                    if right and right[0].is_telling:
                        return decided(right[0], self._mistakes(setting, way))
            for way in ways if ways is exact else ():
                if found := self._by_measuring(way):
                    return found
            for way in ways if ways is exact else ():
                if found := self._by_layers(way):
                    return found
        return Diagnosis(None, [])

    def with_batches(self) -> Match | None:
        """A right loop with mini-batches that nobody mentioned, which leave the whole gradient too."""
        for size in (size for size in _USUAL_BATCHES if size < self._landscape.rows):
            setting = self._setting({"batch_size": size, "shuffle": False})
            if setting is None:
                continue
            for shuffled, free_start in product((False, True), repeat=2):
                if found := self._fits(
                    setting, [right_loop(setting.plan)], _Way(shuffled, free_start, False)
                ):
                    return found[0]
        return None

    def _among_the_known(self, way: "_Way") -> Diagnosis | None:
        settings = [s for s in self.likely if not (way.shuffled and "shuffle" in s.assumed)]
        mistakes = None
        for setting in settings:
            right = self._fits(setting, [right_loop(setting.plan)], way)
            if setting is self.told:
                mistakes = self._mistakes(setting, way)
            if right and mistakes is not None:
                rivals = mistakes if setting is self.told else [*mistakes, *self._mistakes(setting, way)]
                if "bias" in setting.assumed and right[0].reading.is_parameter.any():
                    # Whoever prints W and never b has no b.
                    rivals = [rival for rival in rivals if rival.suspect.cause != "bias-not-updated"]
                return decided(right[0], rivals)
        for setting in settings:
            found = mistakes if setting is self.told else self._mistakes(setting, way)
            if found and (not setting.plan.spec.is_layered or any(match.is_telling for match in found)):
                return decided(None, found)
        return None

    @property
    def _plainest(self) -> list[Setting]:
        return [each for each in self.likely if each.assumed.keys() <= {"model", "convention", "activation"}]

    def _frozen(self, setting: Setting, way: "_Way") -> list[Match]:
        plan = setting.plan
        layers = layers_of(plan.landscape)
        seen = self.readings(setting)
        if layers is None or not seen or not seen[0].is_parameter.any():
            return []
        is_still = np.ptp(seen[0].parameters(layers.size)[1], axis=0) == 0
        return self._fits(setting, frozen_loops(plan, layers, is_still), way)

    def _by_layers(self, way: "_Way") -> Diagnosis | None:
        """The fewest layers of a watched network that step wrongly, while the others are right."""
        for setting in self._plainest if self.log.orders and not self.log.by_keras else ():
            layers = layers_of(setting.plan.landscape)
            assert layers is not None
            for suspect in partly_right_loops(setting.plan, layers):
                found = self._fits(setting, [suspect], way)
                if found and found[0].is_telling:
                    return Diagnosis(found[0], [])
        return None

    def _by_measuring(self, way: "_Way") -> Diagnosis | None:
        for setting in self._plainest:
            if frozen := self._frozen(setting, way):
                return decided(None, frozen)
            suspects = list(measured_loops(setting.plan, rate_is_known=setting.rate_is_known))
            found = self._fits(
                setting, suspects[: setting.rate_is_known] if self.log.by_keras else suspects, way
            )
            if found and self.log.changes.any():  # a factor of 0 measures nothing
                is_seen = (
                    match.suspect.cause == "different-rate" or match.reading.is_parameter.any()
                    for match in found
                )
                is_counted = self.log.unit != "line" or self.log.precision is not None
                return decided(None, found) if all(is_seen) and is_counted else Diagnosis(None, found)
        return None


@dataclass(frozen=True)
class _Way:
    """How a log is matched."""

    shuffled: bool
    free_start: bool
    without_cost: bool  # the printed cost may be anything, if the parameters show the steps
