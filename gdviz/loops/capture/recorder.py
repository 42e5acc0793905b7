"""Copies of a running loop's parameters, costs and batches. Recording never raises into the loop."""

import sys
import warnings
from array import array
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from gdviz.core.arrays import Floats, Ints
from gdviz.core.errors import InputError
from gdviz.core.examples import Rows
from gdviz.core.i18n import N_, _
from gdviz.loops.capture.frameworks import numbers_of, unpacked
from gdviz.loops.capture.variables import WatchedVariables
from gdviz.loops.logs.labelled import Role
from gdviz.loops.logs.log import Log

STOPPED = N_("gdviz stopped watching at step {step}: {reason}")
MOST_STEPS = 1_000_000
_MOST_VALUES = 50_000_000
_CHECKED_STEPS = 20_000
_CHECKED_VALUES = 2_000_000
_BATCH_VALUES = 20_000_000
# A network's steps take far longer to replay and to draw.
_MOST_OF_A_NETWORK = 10_000_000
_CHECKED_OF_A_NETWORK = 200_000
_SHORTEST_RUN = 5  # steps; fewer may be taken one cell at a time


class Recording(NamedTuple):
    """One run of a loop, as far as it was watched."""

    variables: WatchedVariables
    path: Floats  # (steps, size)
    costs: Floats  # NaN where none was passed
    batches: list[tuple[np.ndarray, np.ndarray]]  # of the first steps, if they were passed

    @property
    def precision(self) -> float:
        """This is the relative rounding of its values. Plain Python numbers may have come from float32."""
        with np.errstate(over="ignore"):
            is_single = np.array_equal(self.path[:20], self.path[:20].astype(np.float32), equal_nan=True)
        return max(self.variables.epsilon, float(np.finfo(np.float32 if is_single else float).eps))

    def log(self, train: Rows | None, orders: list[Ints] | None) -> Log:
        """Return the steps that are to be replayed. Only a network has `orders`, as in `Log`."""
        affordable = (_CHECKED_OF_A_NETWORK if orders else _CHECKED_VALUES) // max(self.variables.size, 1)
        count = min(len(self.batches) or len(self.path), _CHECKED_STEPS, affordable)
        values = self.path[:count]
        roles: list[Role] = ["W"] * self.variables.size
        if not np.isnan(self.costs[:count]).all() or not roles:
            values = np.column_stack([values, self.costs[:count]])
            roles.append("cost")
        rows = _row_numbers(self.batches[:count], train) if train is not None and self.batches else None
        later = len(self.path) - count if orders else 0
        log = Log(np.arange(count), values, np.zeros_like(values), tuple(roles), "line")
        return replace(log, precision=self.precision, batch_rows=rows, later=later, orders=orders or ())


class Recorder:
    def __init__(self, cost: Callable[..., Any] | None) -> None:
        self._cost_function = cost
        self._cell = _running_cell()
        self.runs = 0
        self._begin()

    def _begin(self) -> None:
        self.runs += 1
        self.steps = 0
        self.stopped = ""  # why it records no more
        self._kept_steps = 0  # whose parameters were copied
        self._first = self._last = b""
        self._parameters = array("d")
        self._costs = array("d")
        self._batches: list[tuple[np.ndarray, np.ndarray]] = []
        self._batch_values = 0

    def record(self, watched: tuple, cost: Any, batch: Any) -> None:
        if self._cell != (cell := _running_cell()):
            self._cell = cell
            if self.stopped or self.steps >= _SHORTEST_RUN:
                self._begin()
        if self.stopped:
            return
        try:
            self._keep(tuple(map(unpacked, watched)), cost, batch)
        except Exception as error:
            self.stopped = _(STOPPED).format(step=self.steps, reason=error)
        if self.stopped:
            with warnings.catch_warnings(action="always"):  # never as an error, which would break the loop
                warnings.warn(self.stopped, stacklevel=4)

    def _keep(self, watched: tuple, cost: Any, batch: Any) -> None:
        if callable(cost):
            hint = _("In the loop, cost is a number. Give a function once, as in {line}")
            raise InputError(hint.format(line="gdviz.watch(x, y, cost=my_cost)"))
        cost = np.nan if cost is None else float(numbers_of(cost).item())
        if not self.steps:
            self._variables = WatchedVariables(watched, self._cost_function)
            shapes = self._variables.shapes
            is_network = len(shapes) > 2 or any(len(shape) > 1 and min(shape) > 1 for shape in shapes)
            self._most = _MOST_OF_A_NETWORK if is_network else _MOST_VALUES
        if len(self._parameters) < self._most:
            values = self._variables.packed(watched)
            if values == self._first != self._last and self.steps >= _SHORTEST_RUN:  # the loop begins again
                self._begin()
                self._keep(watched, cost, batch)
                return
            self._keep_batch(batch)
            self._first = self._first or values
            self._last = values
            self._parameters.frombytes(values)
            self._kept_steps += 1
        self._costs.append(cost)
        self.steps += 1
        # A model may fill the room in a few steps, and its costs are still worth noting after those.
        if self.steps >= MOST_STEPS or (
            len(self._parameters) >= self._most and self._variables.model is None
        ):
            sentence = _("gdviz has watched {count} steps, and records no more.")
            self.stopped = sentence.format(count=f"{self.steps:,}")

    def _keep_batch(self, batch: Any) -> None:
        has_room = self.steps <= _CHECKED_STEPS and self._batch_values < _BATCH_VALUES
        if batch is not None and has_room and len(self._batches) == self.steps:
            x, y = map(_rows, batch)
            has_columns = x.ndim == y.ndim == 2 and len(x) != len(y)  # one for each example
            self._batches.append((x.T, y.T) if has_columns else (x, y))
            self._batch_values += x.size

    def recording(self) -> Recording:
        if not self.steps:
            message = _("Nothing has been watched. Call {line} once a step, in the loop.")
            raise InputError(self.stopped or message.format(line="watch(W, b)"))
        path = np.array(self._parameters).reshape(self._kept_steps, self._variables.size)
        return Recording(self._variables, path, np.array(self._costs), self._batches)


def _running_cell() -> int | None:
    """Return the number of the notebook's cell that is running, which is new each time that it is run."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return getattr(shell, "execution_count", None)


def _rows(values: Any) -> np.ndarray:
    return np.array(values if isinstance(values, list | tuple) else numbers_of(values), np.float32)


def _row_numbers(batches: list[tuple[np.ndarray, np.ndarray]], train: Rows) -> Ints | None:
    """Find the training rows of each batch, or return None if every batch is all of them."""
    table = np.column_stack([train.x, train.y]).astype(np.float32) + 0.0  # which turns −0 into 0
    # Where a target is coded in some other way, the features alone have to tell.
    numbers = {key.tobytes(): number for number, row in enumerate(table) for key in (row, row[:-1])}
    found = []
    try:
        for x, y in batches:
            x = x.reshape(-1, train.x.shape[1])
            targets = np.zeros((len(x), 1)) if y.size % len(x) else y.reshape(len(x), -1)
            labels = targets.argmax(1) if targets.shape[1] > 1 else targets  # they may be one-hot
            rows = np.column_stack([x, labels]).astype(np.float32) + 0.0
            found.append([numbers.get(row.tobytes(), numbers[row[:-1].tobytes()]) for row in rows])
    except (KeyError, ValueError, ZeroDivisionError):
        message = _(
            "A batch holds rows that are not in the x and y given to gdviz.watch. "
            "Give it the very data that the loop trains on, after any scaling."
        )
        raise InputError(message) from None
    size = max(map(len, found))
    return np.array([rows + [-1] * (size - len(rows)) for rows in found]) if size < len(table) else None
