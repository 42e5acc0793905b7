"""The ways in which a log's columns and step numbers may be meant."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import permutations, product

import numpy as np

from gdviz.core.arrays import Flags, Floats, Ints
from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.core.text import listing
from gdviz.engine.plan import Plan
from gdviz.loops.log import Log

# (parameters, cost): what to add to a line's number. Loops count from 0 or 1, and print before or after.
_SHIFTS = ((0, 0), (1, 0), (0, -1), (1, 1), (-1, -1))
FULL = -3
BATCH = -2
EPOCH_MEAN = -1  # places in a record of `replay`


@dataclass(frozen=True, eq=False)
class Reading:
    """The log as a flat list of values, each with the step and the quantity that it should equal."""

    columns: tuple[int, ...]  # for each column, a parameter's place, or one of the three costs
    in_data_units: bool
    lines: Ints
    steps: Ints
    places: Ints
    values: Floats
    rounding: Floats
    skipped: int = 0  # steps before the one that is counted as 0

    @property
    def has_parameters(self) -> bool:
        return max(self.columns) >= 0

    def first(self, lines: int) -> "Reading":
        return self._only(self.lines < lines)

    def parameters_only(self) -> "Reading":
        return self._only(self.places >= 0)

    def counted_from(self, step: int) -> "Reading":
        later = self._only(self.steps >= step)
        return replace(later, steps=later.steps - step, skipped=step)

    def _only(self, kept: Flags) -> "Reading":
        names = ("lines", "steps", "places", "values", "rounding")
        return replace(self, **{name: getattr(self, name)[kept] for name in names})

    def describe(self, plan: Plan) -> str:
        symbols = plan.landscape.names
        names = [symbols[column] if column >= 0 else _("cost") for column in self.columns]
        text = _("The columns are read as {names}.").format(names=listing([_("step"), *names], 8))
        last = self.first(2)
        steps = last.steps[last.lines == 1]
        if np.ptp(steps):
            text += " " + _("Each line holds the parameters after an update beside the cost from before it.")
        return text


def _orders(log: Log, plan: Plan) -> Iterator[tuple[int, ...]]:
    count = plan.landscape.size - plan.spec.bias
    blocks = {"W": list(range(count)), "b": [count] * plan.spec.bias, "cost": [FULL]}
    orders = [order for size in (3, 2, 1) for order in permutations(blocks, size)]
    # A lone column is most likely the cost.
    for order in sorted(orders, key=lambda order: order != ("cost",)):
        roles = [name for name in order for _place in blocks[name]]
        if "b" in roles and "W" not in roles and "b" not in log.roles:
            continue  # with the weights unknown, almost any numbers could pass for the bias
        if len(roles) == len(log.roles) and all(
            said in (None, role) for said, role in zip(log.roles, roles, strict=True)
        ):
            columns = tuple(place for name in order for place in blocks[name])
            if FULL not in columns or log.values[:, columns.index(FULL)].min() >= 0:
                yield columns


def readings(log: Log, plan: Plan) -> list[Reading]:
    """The likeliest first."""
    orders = list(dict.fromkeys(_orders(log, plan)))
    if not orders and log.roles.count("W") == len(log.roles) - log.roles.count("cost"):
        orders = list(_orders(replace(log, roles=tuple(r if r == "cost" else None for r in log.roles)), plan))
    if not orders:
        message = _(
            "The log has {count} values after each step, which do not fit this run's {names} and cost. "
            "Check the features and the bias."
        )
        raise InputError(message.format(count=len(log.roles), names=listing(plan.landscape.names)))
    found: dict[bytes, Reading] = {}
    units = (False,) if plan.landscape.scale == "none" else (False, True)
    for columns, in_data_units, (parameter_steps, cost_steps, kind) in product(
        orders, units, _timings(log, plan)
    ):
        columns = tuple(kind if column < 0 else column for column in columns)
        steps = np.column_stack([cost_steps if column < 0 else parameter_steps for column in columns]).ravel()
        lines, places = (
            grid.ravel() for grid in np.meshgrid(np.arange(len(log.counts)), columns, indexing="ij")
        )
        scaled = in_data_units and max(columns) >= 0
        if steps.min() >= (kind == EPOCH_MEAN):
            reading = Reading(columns, scaled, lines, steps, places, log.values.ravel(), log.rounding.ravel())
            found.setdefault(repr((columns, scaled)).encode() + steps.tobytes(), reading)
    return list(found.values())


def _timings(log: Log, plan: Plan) -> Iterator[tuple[Ints, Ints, int]]:
    """The steps of the parameters and of the costs, and which cost it is."""
    counts = log.counts
    if not (plan.batch_size and log.in_epochs):
        for (early, late), kind in product(_SHIFTS, (FULL, BATCH) if plan.batch_size else (FULL,)):
            if counts[0] + early >= 0:
                yield counts + early, np.maximum(counts + late, 0), kind
    if plan.batch_size:
        for ends in (
            (counts + shift) * plan.steps_an_epoch for shift in (int(counts[0] == 0), int(counts[0] > 0))
        ):
            yield from ((ends, ends - 1, BATCH), (ends, ends, FULL), (ends, ends, EPOCH_MEAN))
