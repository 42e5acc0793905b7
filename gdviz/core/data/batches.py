"""Which rows are held out, and which rows each step sees."""

import threading
from typing import Any

import numpy as np

from gdviz.core.arrays import Ints

_BLOCK_ROWS = 32_768


def dealt_order(rows: int, split: str, seed: int) -> Ints:
    """Return the order in which rows are dealt out: to training, then to validation, then to the test."""
    return np.random.default_rng(seed).permutation(rows) if split == "random" else np.arange(rows)


def count_of_test_rows(rows: int, fraction: float) -> int:
    """A test fraction always leaves a row on each side, if there are two."""
    return min(max(round(rows * fraction), 1), rows - 1) if fraction else 0


class Batches:
    """Batches are cut from epoch after epoch of `default_rng(seed).permutation(rows)`.

    Epochs are drawn in blocks, and the generator's state before each is kept, so any step is quick to reach.
    """

    def __init__(self, rows: int, size: int, shuffle: bool, seed: int, given: Ints | None = None) -> None:
        """`given` takes the place of the first steps' batches."""
        self._given = np.zeros((0, size), np.int32) if given is None else given
        self.rows = rows
        self.size = size
        self.shuffle = shuffle
        self.per_epoch = -(-rows // size)
        self._epochs_a_block = max(1, _BLOCK_ROWS // rows)
        self._generator = np.random.default_rng(seed)
        self._states: list[Any] = [self._generator.bit_generator.state]
        self._recent: dict[int, Ints] = {}
        self._lock = threading.Lock()  # the window reads while the worker does

    def between(self, first: int, count: int) -> Ints:
        """Return the training rows of some steps, shaped (count, size). A short batch is filled with −1."""
        steps_a_block = self._epochs_a_block * self.per_epoch
        parts = [self._given[first : first + count]]
        first += len(parts[0])
        count -= len(parts[0])
        while count > 0:
            block, offset = divmod(first, steps_a_block)
            parts.append(self._block(block if self.shuffle else 0)[offset : offset + count])
            first += len(parts[-1])
            count -= len(parts[-1])
        return np.concatenate(parts)

    def at(self, step: int) -> Ints:
        rows = self.between(step, 1)[0]
        return rows[rows >= 0]

    def _block(self, number: int) -> Ints:
        with self._lock:
            if number not in self._recent:
                for earlier in range(len(self._states) - 1, number):
                    self._draw(earlier)
                self._recent = dict(list(self._recent.items())[-2:]) | {number: self._draw(number)}
            return self._recent[number]

    def _draw(self, number: int) -> Ints:
        order = np.tile(np.arange(self.rows), (self._epochs_a_block, 1))
        if self.shuffle:
            self._generator.bit_generator.state = self._states[number]
            self._generator.permuted(order, axis=1, out=order)
            if number + 1 == len(self._states):
                self._states.append(self._generator.bit_generator.state)
        block = np.full((self._epochs_a_block, self.per_epoch * self.size), -1, np.int32)
        block[:, : self.rows] = order
        return block.reshape(-1, self.size)
