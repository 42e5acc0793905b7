"""What a loop was meant to do: the settings that were told, and those that it may have had besides."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from gdviz.core.arrays import Floats, Ints
from gdviz.core.catalog.activations import ACTIVATIONS
from gdviz.core.catalog.optimizers import OPTIMIZERS
from gdviz.core.data.frame import Column
from gdviz.core.experiment import for_new_target
from gdviz.core.settings.spec import RunSpec
from gdviz.engine.plan import Plan
from gdviz.engine.replay import Loop, Replayer
from gdviz.loops.checks.mistakes import MOST_FITTED, Suspect, mistaken_loops, right_loop
from gdviz.loops.logs.log import Log
from gdviz.loops.logs.matrices import layer_units, layers_of
from gdviz.objectives.objective import Objective
from gdviz.training.auto import make_plan

START, SPEED, GAIN = slice(-2), -2, -1  # the parts of a run's unknowns
KERAS_BATCH = 32
_SHUFFLES = 16  # batch orders, whose scatter stands for the loop's own unknown order
_SHORT_VALUES = 50_000  # a replay of up to so many is kept, since other readings ask for it too
_KEPT_VALUES = 2_000_000


class Setting:
    """A plan as it was told, or with some options assumed, and all that one check works out under it."""

    def __init__(
        self, plan: Plan, assumed: Mapping[str, Any], *, rate_is_known: bool, by_keras: bool
    ) -> None:
        self.plan = plan
        self.assumed = assumed
        self.rate_is_known = rate_is_known
        self._by_keras = by_keras
        self.layers = layers_of(plan.objective)
        self.units = layer_units(plan.objective)
        self.draws_weights = plan.spec.uses("init") and plan.spec.init != "zeros"
        self.right = right_loop(plan)
        # The unknowns that each stage of a fit ended with, or None if it failed. Many readings begin alike.
        self.stages: dict[tuple, Floats | None] = {}
        self._replayers: dict[Objective, Replayer] = {}
        self._kept: dict[tuple, Floats] = {}
        self._kept_values = 0

    @cached_property
    def mistaken(self) -> list[Suspect]:
        return list(mistaken_loops(self.plan, rate_is_known=self.rate_is_known, by_keras=self._by_keras))

    @cached_property
    def shuffles(self) -> list[Plan]:
        """These are the same run in other batch orders."""
        spec = self.plan.spec
        seeds = range(spec.seed + 1, spec.seed + 1 + _SHUFFLES)
        return [replace(self.plan, spec=replace(spec, shuffle=True, seed=seed)) for seed in seeds]

    @cached_property
    def pace(self) -> float:
        """The predictions move by at most this when one parameter moves by 1."""
        size = self.plan.objective.size
        return float(self.plan.objective.reference.distance(np.eye(min(size, MOST_FITTED), size)).max())

    def records(self, order: Plan, suspect: Suspect, loop: Loop, unknowns: Floats, steps: Ints) -> Floats:
        """Return the records of `Replayer.replay`. The unknowns have a row for each run."""
        end = int(steps[-1]) + 1
        if loop.anchors is not None or loop.batch_rows is not None or end * unknowns.size > _SHORT_VALUES:
            return self._replayed(order, suspect, loop, unknowns, steps)
        key = (order, suspect, unknowns.tobytes())
        if key not in self._kept or len(self._kept[key]) < end:
            if self._kept_values > _KEPT_VALUES:
                self._kept.clear()
                self._kept_values = 0
            self._kept[key] = self._replayed(order, suspect, loop, unknowns, np.arange(end))
            self._kept_values += self._kept[key].size
        return self._kept[key][steps]

    def _replayed(self, order: Plan, suspect: Suspect, loop: Loop, unknowns: Floats, steps: Ints) -> Floats:
        speeds = unknowns[:, SPEED]
        gains = suspect.gains[None]
        if suspect.unknown_gain is not None and suspect.unknown_gain.all():
            speeds = speeds * unknowns[:, GAIN]
        elif suspect.unknown_gain is not None:
            gains = np.where(suspect.unknown_gain, unknowns[:, GAIN, None], gains)
        objective = suspect.objective or self.plan.objective
        if objective not in self._replayers:
            self._replayers[objective] = Replayer(replace(self.plan, objective=objective))
        return self._replayers[objective].replay(order, loop, unknowns[:, START], gains, speeds, steps)


def setting_for(log: Log, objective: Objective, told: RunSpec, assumed: dict[str, Any]) -> Setting:
    """A learner's loop knows nothing of auto. Without a rate, the plan's is only a first guess."""
    spec = told.changed(**assumed, steps=1)
    objective = objective.changed(spec.changed(learning_rate=1))  # with any rate, a formula starts at ones
    rate_is_known = spec.learning_rate is not None
    if not rate_is_known:
        scale = "none" if spec.scale == "auto" else spec.scale
        spec = spec.changed(learning_rate=make_plan(objective, spec.changed(scale=scale)).rate)
    plan = make_plan(objective, spec)
    if plan.schedule != "constant":  # its length is that which was given, or else the log's
        steps = told.steps or (told.epochs or 0) * plan.steps_an_epoch or log.last_step(plan.steps_an_epoch)
        plan = replace(plan, steps=steps)
    return Setting(plan, assumed, rate_is_known=rate_is_known, by_keras=log.by_keras)


def batch_sizes(rows: int, batches: int) -> list[int]:
    """Return the sizes, below the number of rows, that cut the rows into that many batches."""
    return [size for size in range(1, rows) if -(-rows // size) == batches]


def likely_changes(
    log: Log, objective: Objective, spec: RunSpec, guesses: Sequence[dict[str, Any]] | None
) -> Iterator[dict[str, Any]]:
    """Yield the settings that people often leave unsaid."""
    model = objective.model
    optimizer = OPTIMIZERS[spec.optimizer]
    if spec.convention == "keras" and optimizer.stride and not log.by_keras:
        yield {"convention": "torch"}
    if model is None:
        return
    if spec.cost in ("half-mse", "sse"):
        yield {"cost": "mse"}
    if guesses is not None:
        yield from guesses
    elif spec.uses("activation"):
        yield from ({"activation": name} for name in ACTIVATIONS if name != spec.activation)
    units = layer_units(objective)
    shows_bias = "b" in log.roles or isinstance(spec.start, tuple)
    # Beside many units a printed bias proves nothing: the courses' softmax has a single one, which cancels.
    may_lack_bias = spec.bias and (not shows_bias or sum(units) > 1) and not log.orders
    models: list[dict[str, Any]] = []
    if spec.model == "linear" and len(np.unique(model.examples.y)) == 2 and not log.orders:
        models.append({"model": "logistic"})
    if spec.model == "linear" and units and len(log.roles) == 1 and "W" not in log.roles:
        data = model.examples.data
        if for_new_target(RunSpec(model="logistic"), Column(data.target, data.y)).model == "softmax":
            models.append({"model": "softmax"})
    if may_lack_bias:
        yield {"bias": False}
    for changes in models:
        yield changes
        if may_lack_bias:
            yield changes | {"bias": False}
    if spec.batch_size and spec.shuffle and log.batch_rows is None:
        yield {"shuffle": False}


def unlikely_changes(log: Log, objective: Objective, spec: RunSpec) -> Iterator[dict[str, Any]]:
    rows = objective.rows
    if rows and spec.batch_size is None:
        sizes = [1, KERAS_BATCH]
        if log.batch_counts is not None:
            count = int(log.batch_counts.max()) + (1 if log.batch_counts.min() == 0 else 0)
            sizes += batch_sizes(rows, count)[:4]
        yield from ({"batch_size": size, "shuffle": False} for size in dict.fromkeys(sizes) if size < rows)
    if rows and spec.scale == "auto":
        yield from ({"scale": scale} for scale in ("standard", "minmax"))
    if spec.optimizer == "gd":
        yield from ({"optimizer": name} for name in ("momentum", "adam"))
