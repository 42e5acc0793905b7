"""The record of a run."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, cast

import numpy as np

from gdviz.core.arrays import Floats, Ints

Ending = Literal["running", "steps", "settled", "stopped-early", "diverged"]


def record_width(parameters: int, slots: int, batched: bool) -> int:
    """Return the length of a row of a trace."""
    return parameters * (2 + slots) + (2 if batched else 1)


@dataclass(frozen=True, eq=False)
class Trace:
    """Row k is the state after k updates, in the coordinates that descent runs in.

    A row holds the parameters, the gradient, the optimizer's slots, the batch's cost if there are
    batches, and the cost over all the training data. Gradient and batch are those of the next update.
    """

    values: Floats
    size: int  # parameters
    slots: int
    ending: Ending
    # From the rows to their costs over all the data, where the engine recorded the batch's in their index.
    estimate: Callable[[Floats], Floats] | None = field(default=None, kw_only=True)
    best_step: int | None = field(default=None, kw_only=True)  # under early stopping, once the run has ended

    @property
    def steps(self) -> int:
        return len(self.values) - 1

    def _columns(self, first: int, count: int) -> Floats:
        return self.values[:, first : first + count]

    @property
    def _costs(self) -> Floats:
        return self.values[:, (2 + self.slots) * self.size :]

    @property
    def parameters(self) -> Floats:
        return self._columns(0, self.size)

    @property
    def gradient(self) -> Floats:
        return self._columns(self.size, self.size)

    @property
    def cost(self) -> Floats:
        return self._costs[:, -1] if self.estimate is None else self.estimate(self.values)

    @property
    def batch_cost(self) -> Floats | None:
        return self._costs[:, 0] if self._costs.shape[1] > 1 else None

    def state(self, step: int) -> Floats:
        """Return the optimizer's slots, as (slots, size), before the update that leaves this step."""
        return self._columns(2 * self.size, self.slots * self.size)[step].reshape(self.slots, self.size)

    def at_hand(self, steps: Ints) -> Ints:
        """Return steps at or just before these, each once, whose rows take no time to read."""
        return steps

    def until(self, step: int, ending: Ending) -> "Trace":
        return replace(self, values=self.values[: step + 1], ending=ending, best_step=None)


class LazyRows:
    """This stands in for an array with a row for each step, and computes only the rows that are read."""

    ndim = 2

    def __init__(self, shape: tuple[int, int], read: Callable[[Ints, Any], Floats]) -> None:
        self.shape = shape
        self._read = read

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> Floats:
        rows, columns = index if isinstance(index, tuple) else (index, slice(None))
        if isinstance(rows, slice):
            rows = np.arange(*rows.indices(len(self)))
        steps = np.asarray(rows, np.int64)
        if ((steps < -len(self)) | (steps >= len(self))).any():
            raise IndexError(index)
        found = self._read(steps.ravel() % len(self), columns)
        return found if steps.ndim else found[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.asarray(self[:], dtype)


# From a row and its step, the next row but for its costs.
Follow = Callable[[Floats, int], Floats]


@dataclass(frozen=True, eq=False)
class Checkpoints(Trace):
    """A run too long to hold. It keeps every cost, but only some rows, and computes the others again."""

    kept: Ints  # the step of each row of `values`, rising from 0
    last: Floats  # the row of the last step
    costs: Floats
    follow: Follow
    # The row that was computed last, by its step. Play goes on from there.
    _recent: dict[int, Floats] = field(default_factory=dict)

    @property
    def steps(self) -> int:
        return len(self.costs) - 1

    @property
    def _costs(self) -> Floats:
        return self.costs

    def _columns(self, first: int, count: int) -> Floats:
        def read(steps: Ints, columns: Any) -> Floats:
            found = np.empty((len(steps), *np.empty(count)[columns].shape))
            for index in np.argsort(steps):
                found[index] = self._row(int(steps[index]))[first : first + count][columns]
            return found

        return cast(Floats, LazyRows((self.steps + 1, count), read))

    def _row(self, step: int) -> Floats:
        if step == self.steps:
            return self.last
        index = int(np.searchsorted(self.kept, step, "right")) - 1
        known = int(self.kept[index])
        row = self.values[index]
        for other, recent in list(self._recent.items()):
            if known < other <= step:
                known = other
                row = recent
        for earlier in range(known, step):
            row = self.follow(row, earlier)
        if known < step:
            self._recent.clear()
            self._recent[step] = row
        return row

    def at_hand(self, steps: Ints) -> Ints:
        before = self.kept[np.searchsorted(self.kept, steps, "right") - 1]
        return np.unique(np.where(steps == self.steps, steps, before))

    def until(self, step: int, ending: Ending) -> "Checkpoints":
        count = int(np.searchsorted(self.kept, step, "right"))
        parts = {"values": self.values[:count], "kept": self.kept[:count], "costs": self.costs[: step + 1]}
        return replace(self, **parts, last=self._row(step), ending=ending, best_step=None)  # type: ignore[arg-type]
