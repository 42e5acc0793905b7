"""Whatever a user can open, as an experiment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gdviz.core.errors import Progress
from gdviz.core.experiment import Experiment
from gdviz.core.models import MODELS
from gdviz.core.spec import RunSpec
from gdviz.tables import Table, choose_columns, read_table


@dataclass(frozen=True)
class Request:
    """A SOURCE, with the options that override what it holds."""

    source: str
    x: Sequence[str | int] = ()
    y: str | int | None = None
    reading: Mapping[str, Any] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Opened:
    experiment: Experiment
    step: int | None = None  # where a saved experiment stood
    table: Table | None = None  # how a table was read


def open_source(request: Request, progress: Progress | None = None) -> Opened:
    path = Path(request.source)
    RunSpec().changed(**request.options)  # a mistyped option is refused before a long read
    table = read_table(path, progress=progress, **request.reading)
    return from_table(table, path.name, request.x, request.y, request.options)


def from_table(
    table: Table, name: str, x: Sequence[str | int], y: str | int | None, options: Mapping[str, Any]
) -> Opened:
    spec = RunSpec().changed(**options)
    selection = choose_columns(table.frame, x, y, two_valued_target=MODELS[spec.model].classifies)
    return Opened(Experiment(table.frame, selection, spec, name=name), table=table)
