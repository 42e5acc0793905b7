"""Undo and redo, over experiments and where each came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gdviz.core.experiment import Experiment
from gdviz.tables import Table

_MOST_ENTRIES = 300
_MOST_BYTES = 1_000_000_000


@dataclass(frozen=True, eq=False)
class Origin:
    """One opening of a file, a sample or a lesson's step. Saving changes it, but not its key."""

    kept: Experiment | None  # as it can be had again from its source
    path: Path | None = None  # the user's .gdviz file
    table: Table | None = None
    source: Path | str | None = None  # the table's file, or the pasted text
    reading: Mapping[str, Any] = field(default_factory=dict)  # the options that the user gave for it
    in_lesson: bool = False
    key: object = field(default_factory=object)


@dataclass(frozen=True, eq=False)
class Entry:
    experiment: Experiment
    origin: Origin

    @property
    def modified(self) -> bool:
        kept = self.origin.kept
        if kept is not None and self.origin.in_lesson:  # trying settings is what a lesson is for
            return self.experiment.frame is not kept.frame
        return self.experiment != kept


class History:
    def __init__(self, first: Entry) -> None:
        self._entries, self._place = [first], 0

    @property
    def current(self) -> Entry:
        return self._entries[self._place]

    @property
    def can_undo(self) -> bool:
        return self._place > 0

    @property
    def can_redo(self) -> bool:
        return self._place < len(self._entries) - 1

    def push(self, entry: Entry) -> None:
        self._entries = [*self._entries[: self._place + 1], entry][-_MOST_ENTRIES:]
        if entry.experiment.frame.rows > 10_000:
            while len(self._entries) > 2 and self._bytes() > _MOST_BYTES:
                del self._entries[0]
        self._place = len(self._entries) - 1

    def amend(self, entry: Entry) -> None:
        self._entries[self._place] = entry

    def move(self, by: int) -> None:
        self._place = min(max(self._place + by, 0), len(self._entries) - 1)

    def replace_origin(self, origin: Origin) -> None:
        """After a save, for every entry of that document."""
        self._entries = [
            Entry(e.experiment, origin) if e.origin.key is origin.key else e for e in self._entries
        ]

    def _bytes(self) -> int:
        columns = {id(column): column for entry in self._entries for column in entry.experiment.frame.columns}
        return sum(column.values.nbytes for column in columns.values())
