"""The ways in which a log's columns and step numbers may be meant, and its costs printed."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import permutations, product
from typing import Any

import numpy as np

from gdviz.core.arrays import Flags, Floats, Ints, read_only
from gdviz.core.catalog.costs import COSTS
from gdviz.core.i18n import _
from gdviz.core.text import listing
from gdviz.engine.plan import Plan
from gdviz.loops.logs.log import Log
from gdviz.loops.logs.matrices import UNUSED, biases, layers_of, order_of
from gdviz.objectives.models.layers import Layers
from gdviz.objectives.objective import Objective

# (parameters, cost): what to add to a line's number. Loops count from 0 or 1, and print before or after.
_SHIFTS = ((0, 0), (1, 0), (0, -1), (1, 1), (-1, -1))
_STRIDES = (2, 5, 10, 20, 50, 100, 200, 500, 1_000)  # between lines that have no number
_OVERFLOWED = 1e290  # so near to float64's limit that nothing can be computed from it
_PROVING_LINES = 30  # whose costs are compared with their parameters, to prove a layout
_FEWEST_PROVING = 5
_SAME_COST = 1e-3  # relative; at 2%, W and b can pass for each other
_TELLING_TRAVEL = 50  # times what is allowed; a level cost is only one number, which may agree by chance
# A cost is that of all rows, of one batch, or the mean of an epoch's batches, plain or by their rows.
FULL, BATCH, EPOCH_MEAN, ROW_MEAN = -1, -2, -3, -4


@dataclass(frozen=True, eq=False)
class Reading:
    """The log as a flat list of values, each with the step and the quantity that it should equal."""

    columns: tuple[int, ...]  # for each column, a parameter's index, or one of the costs
    in_data_units: bool
    stride: int
    lines: Ints
    steps: Ints
    quantities: Ints  # as in `columns`
    values: Floats
    rounding: Floats
    skipped: int = 0  # steps before the one that is counted as 0
    # Every suspect asks for the same beginnings and parameters.
    _firsts: dict[int, "Reading"] = field(default_factory=dict, init=False, repr=False)
    _paths: dict[int, tuple[Ints, Floats]] = field(default_factory=dict, init=False, repr=False)
    _recounted: dict[int, "Reading"] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def is_parameter(self) -> Flags:
        return self.quantities >= 0

    @property
    def layout(self) -> tuple[int, ...]:
        """These are the columns, with `FULL` for any kind of cost."""
        return tuple(FULL if ROW_MEAN <= column < 0 else column for column in self.columns)

    @property
    def has_both(self) -> bool:
        """It holds both parameters and costs."""
        return bool(self.is_parameter.any() and not self.is_parameter.all())

    @cached_property
    def of_parameters(self) -> "Reading":
        return self.only(self.is_parameter)

    @cached_property
    def of_costs(self) -> "Reading":
        return self.only(~self.is_parameter)

    @cached_property
    def line_count(self) -> int:
        return len(np.unique(self.lines))

    @cached_property
    def parameter_count(self) -> int:
        return len(np.unique(self.of_parameters.quantities))

    @cached_property
    def distinct_steps(self) -> Ints:
        return np.unique(self.steps)

    @cached_property
    def fingerprint(self) -> tuple:
        """It is equal for readings that ask the same of a loop."""
        arrays = (self.lines, self.steps, self.quantities, self.values, self.rounding)
        return (
            hashlib.sha256(b"".join(each.tobytes() for each in arrays)).digest(),
            self.in_data_units,
            self.skipped,
        )

    def first(self, lines: int) -> "Reading":
        if lines not in self._firsts:
            self._firsts[lines] = self.only(self.lines < self.lines[0] + lines)
        return self._firsts[lines]

    def counted_from(self, step: int) -> "Reading":
        if step not in self._recounted:
            later = self.only((self.steps >= step) & ((self.quantities >= BATCH) | (step == 0)))
            self._recounted[step] = replace(later, steps=later.steps - step, skipped=step)
        return self._recounted[step]

    def only(self, kept: Flags) -> "Reading":
        if kept.all():
            return self
        names = ("lines", "steps", "quantities", "values", "rounding")
        return replace(self, **{name: getattr(self, name)[kept] for name in names})

    def parameters(self, size: int) -> tuple[Ints, Floats]:
        """Return the steps that have parameters, and those as (steps, size), with NaN where not printed."""
        if size not in self._paths:
            known = self.of_parameters
            steps, lines = np.unique(known.steps, return_inverse=True)
            parameters = np.full((len(steps), size), np.nan)
            parameters[lines, known.quantities] = known.values
            self._paths[size] = (read_only(steps), read_only(parameters))
        return self._paths[size]

    def path(self, objective: Objective) -> tuple[Ints, Floats]:
        """Return the same in the coordinates that descent runs in."""
        steps, parameters = self.parameters(objective.size)
        return steps, objective.coordinates.from_data(parameters) if self.in_data_units else parameters

    def has_its_own_costs(self, objective: Objective) -> bool:
        """Each line holds the cost of its parameters, or of the line before, and that is no mere chance."""
        beginning = self.first(_PROVING_LINES)
        points = beginning.path(objective)[1]
        if len(points) != len(beginning.of_costs.values) or len(points) < _FEWEST_PROVING:
            return False
        true = objective.cost(points)
        printed = beginning.of_costs.values[1:]
        allowed = _SAME_COST * np.abs(printed) + 2 * beginning.of_costs.rounding[1:]
        if np.ptp(printed) < _TELLING_TRAVEL * np.median(allowed):
            return False
        meant = (factor * costs for factor in (1, 0.5, 2) for costs in (true[1:], true[:-1]))
        return any((np.abs(costs - printed) <= allowed).all() for costs in meant)

    def ranges(self) -> tuple[Floats, Floats]:
        """Return the least and the greatest of each value's column."""
        quantities = self.quantities - ROW_MEAN
        low = np.full(quantities.max() + 1, np.inf)
        high = -low
        np.minimum.at(low, quantities, self.values)
        np.maximum.at(high, quantities, self.values)
        return low[quantities], high[quantities]

    def describe(self, plan: Plan, log: Log) -> str:
        seen = set(np.unique(self.quantities).tolist())
        used = [column for column in self.columns if column in seen]
        names = [plan.objective.names[column] if column >= 0 else _("cost") for column in used]
        names = list(dict.fromkeys(name.partition("[")[0] for name in names))  # a matrix is named once
        counter = {"epoch": [_("epoch")], "line": []}.get(log.unit, [_("step")])
        sentences = [_("The columns are read as {names}.").format(names=listing([*counter, *names], 8))]
        if log.unit == "line" and (self.stride > 1 or not log.is_watched):
            sentences.append(_("Steps from one line to the next: {count}.").format(count=self.stride))
        if np.ptp(self.steps[self.lines == self.lines[-1]]):
            sentences.append(
                _("Each line holds the parameters after an update beside the cost from before it.")
            )
        return " ".join(sentences)


def _network_layouts(log: Log, plan: Plan, layers: Layers) -> Iterator[tuple[int, ...]]:
    """The columns hold all the parameters, or all the weights, or else the cost alone."""
    columns = range(len(log.roles))
    unlabelled = [c for c in dict.fromkeys((columns[-1], 0)) if log.roles[c] == "unknown"]
    costs: list[int | None] = [log.roles.index("cost")] if "cost" in log.roles else [None, *unlabelled]
    orders = list(log.orders) or [
        order_of(layers, transposed=transposed, biases_last=last)
        for last, transposed in product((False, True), repeat=2)
    ]
    if not log.orders and len(layers.shapes) == 1:  # the courses' softmax has one bias, or prints none
        is_bias = biases(plan.objective)
        shared = [np.append(order, UNUSED) for order in orders if not layers.bias]
        orders += [order[~is_bias[order]] for order in orders] + shared
    found = []
    for cost, order in product(costs, orders):
        others = [column for column in columns if column != cost and log.roles[column] != "cost"]
        if len(others) == len(order):
            found.append(dict(zip(others, order.tolist(), strict=True)) | {cost: FULL})
    for meant in found or [{cost: FULL} for cost in costs if cost is not None]:
        yield tuple(meant.get(column, UNUSED) for column in columns)


def _layouts(log: Log, plan: Plan) -> Iterator[tuple[int, ...]]:
    """Yield what each column may be. A label is believed, and other columns are tried in each order."""
    if layers := layers_of(plan.objective):
        yield from _network_layouts(log, plan, layers)
        return
    size = plan.objective.size
    weights = list(dict.fromkeys([*log.parameter_indices, *np.flatnonzero(~biases(plan.objective)).tolist()]))
    bias = list(range(len(weights), size))
    columns = {
        role: [c for c, said in enumerate(log.roles) if said == role]
        for role in ("W", "b", "cost", "unknown")
    }
    given = dict.fromkeys(columns["cost"][:1], FULL)
    named = columns["W"] + columns["b"]
    if (columns["b"] and not bias) or len(named) > size:
        return
    if len(named) == size:
        # One array of all parameters, such as theta, may start with the bias.
        orders = [weights + bias] if columns["b"] or not bias else [weights + bias, bias + weights]
    else:
        orders = [weights[: len(columns["W"])] + (bias if columns["b"] else [])]
    free = columns["unknown"]
    for order in orders:
        fixed = given | dict(zip(named, order, strict=False))
        blocks = [
            block for block in (weights, bias, [FULL]) if block and not set(block) & set(fixed.values())
        ]
        arrangements = [
            [index for block in chosen for index in block]
            for count in range(len(blocks), 0, -1)
            for chosen in permutations(blocks, count)
            if chosen != (bias,) or columns["W"]
        ]
        exact = [quantities for quantities in arrangements if len(quantities) == len(free)]
        if plan.objective.rows:  # then no cost is negative, unless a label says that it is the cost
            exact = [p for p in exact if FULL not in p or not (log.values[:, free[p.index(FULL)]] < 0).any()]
        # A lone column is most likely the cost. Columns that fit nothing are predictions or the like.
        exact.sort(key=lambda quantities: quantities != [FULL])
        spare = [[]] if fixed else [p for p in arrangements if len(p) < len(free) and FULL in p][:12]
        for quantities in exact or spare:
            if (
                weights[0] in (*fixed.values(), *quantities)
                or FULL in (*fixed.values(), *quantities)
                or columns["b"]
            ):
                meant = fixed | dict(zip(free, quantities, strict=False))
                yield tuple(meant.get(column, UNUSED) for column in range(len(log.roles)))


def readings(log: Log, plan: Plan, *, strides: bool = False) -> list[Reading]:
    """Return the readings, the likeliest first. Each ends before its parameters overflow."""
    found: dict[bytes, Reading] = {}
    units = (False,) if plan.objective.scale == "none" else (False, True)
    for layout, in_data_units, (stride, parameter_steps, cost_steps, kind) in product(
        dict.fromkeys(_layouts(log, plan)), units, _timings(log, plan, strides)
    ):
        columns = tuple(kind if column == FULL else column for column in layout)
        quantities = np.tile(columns, (len(log.counts), 1))
        steps = np.where(quantities < 0, cost_steps[:, None], parameter_steps[:, None])
        lines = np.indices(quantities.shape)[0]
        sound = np.abs(log.values) < _OVERFLOWED
        telling = quantities >= 0 if max(columns) >= 0 else quantities != UNUSED
        kept = sound & (quantities != UNUSED) & np.logical_and.accumulate((sound | ~telling).all(1))[:, None]
        if kept.any() and steps[kept].min() >= (
            1 if kind <= EPOCH_MEAN else 0
        ):  # a mean needs a step before it
            scaled = in_data_units and max(columns) >= 0
            flat = (values[kept] for values in (lines, steps, quantities, log.values, log.rounding))
            found.setdefault(
                repr((columns, scaled)).encode() + steps[kept].tobytes(),
                Reading(columns, scaled, stride, *flat),
            )
    return _borne_out(list(found.values()), plan.objective)


def _borne_out(found: list[Reading], objective: Objective) -> list[Reading]:
    """If the log's costs show what its columns are, drop the other layouts, which cannot fit."""
    samples = {(each.layout, each.in_data_units): each for each in found}.values()
    proven = {each.layout for each in samples if len(samples) > 1 and each.has_its_own_costs(objective)}
    return [each for each in found if each.layout in proven or not proven]


def _timings(log: Log, plan: Plan, strides: bool) -> Iterator[tuple[int, Ints, Ints, int]]:
    """Yield the stride, the steps of the parameters and of the costs, and which cost it is."""
    counts = log.counts
    per_epoch = plan.steps_an_epoch
    if log.batch_counts is not None:
        firsts = dict.fromkeys((min(counts[0], 1), 0))  # the number of the first epoch
        numbered = [(1, (counts - first) * per_epoch + log.batch_counts) for first in firsts]
    elif plan.batch_size and log.unit == "epoch":
        numbered = []
    else:
        numbered = [(1, counts)]
    if log.unit == "line" and strides:
        each = [stride for stride in dict.fromkeys((*_STRIDES, plan.objective.rows)) if stride > 1]
        numbered = [(stride, (counts + first) * stride) for stride in each for first in (0, 1)]
        if log.is_watched:  # it is followed from its first line, wherever that stands
            yield from (
                (n, counts * n, np.maximum(counts * n - late, 0), FULL) for n in each[:6] for late in (0, 1)
            )
            return
    for (stride, steps), (early, late) in product(numbered, _SHIFTS):
        for kind in (BATCH, FULL) if plan.batch_size else (FULL,):
            if steps[0] + early >= 0:
                yield stride, steps + early, np.maximum(steps + late, 0), kind
    if plan.batch_size and log.unit != "step" and log.batch_counts is None and log.batch_rows is None:
        for shift in dict.fromkeys((int(counts[0] == 0), int(counts[0] > 0))):
            ends = (counts + shift) * per_epoch
            for kind in (ROW_MEAN,) if log.by_keras else (BATCH, FULL, EPOCH_MEAN, ROW_MEAN):
                yield 1, ends, ends - 1 if kind == BATCH else ends, kind


def needed_steps(plan: Plan, reading: Reading) -> Ints:
    """Return the steps of the values, and the ends of the epochs that a cost is the mean of."""
    means = reading.steps[reading.quantities <= EPOCH_MEAN]
    if not len(means):
        return reading.distinct_steps
    return np.unique(np.concatenate([reading.steps, means - 1, np.maximum(means - plan.steps_an_epoch, 0)]))


def true_costs(plan: Plan, costs: Reading, steps: Ints, records: Floats) -> Floats:
    """Return the costs that a replay would print, as (batch orders, costs, runs).

    At these steps, the records have the whole cost, the batch's, and the sum of the batch costs before.
    """
    kind = int(costs.quantities[0])
    at = steps.searchsorted(costs.steps)
    whole, batch, before = np.moveaxis(records, 2, 0)
    if kind >= BATCH:
        return (batch if kind == BATCH else whole)[:, at]
    begun = steps.searchsorted(np.maximum(costs.steps - plan.steps_an_epoch, 0))
    total = before[:, at] - before[:, begun]
    if kind != ROW_MEAN or not plan.batch_size:
        return total / plan.steps_an_epoch
    lacking = plan.steps_an_epoch * plan.batch_size - plan.objective.rows
    last = batch[:, steps.searchsorted(costs.steps - 1)]
    return (total * plan.batch_size - lacking * last) / plan.objective.rows


def printings(plan: Plan, costs: Reading, cause: str | None, *, by_keras: bool) -> dict[str, Any]:
    """Return the factors by which a printed cost may differ from the one that was asked for."""
    kind = int(costs.quantities[0])
    cost = COSTS[plan.spec.cost]
    rows: Any = plan.objective.rows
    if by_keras or not rows:
        return {"": 1.0}
    if kind == BATCH and plan.batch_size:
        is_last = (costs.steps + costs.skipped + 1) % plan.steps_an_epoch == 0
        rows = np.where(is_last, rows % plan.batch_size or plan.batch_size, plan.batch_size)[:, None]
    factors = {"": 1.0, "half": 0.5} | ({"twice": 2.0} if cost.divisor == 2 else {})
    if kind == EPOCH_MEAN:
        factors["sum"] = plan.steps_an_epoch
    elif cost.averaged:
        factors |= {"sum": rows * cost.divisor, "half sum": rows * cost.divisor / 2}
    if cause == "broadcast":
        factors["pairs"] = rows**2
    return factors | ({"negative": -1.0} if cause == "wrong-sign" else {})
