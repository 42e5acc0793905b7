"""A lesson file for a teacher to start from."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, time
from pathlib import Path
from typing import Any

from gdviz.core.data.frame import Column
from gdviz.core.display import Display
from gdviz.core.experiment import Experiment
from gdviz.core.i18n import _
from gdviz.core.settings.fields import OPTIONS
from gdviz.core.settings.spec import RunSpec
from gdviz.files.atomic import write_whole
from gdviz.files.experiment_file import VERSION
from gdviz.files.frame_record import reading_record
from gdviz.lessons.loader import LESSON_BYTES


def as_toml(value: Any) -> str:
    """Write a value as TOML, which shares its strings, numbers and lists with JSON."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(as_toml, value))}]"
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{as_toml(key)} = {as_toml(entry)}" for key, entry in value.items()) + " }"
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, float) and not math.isfinite(value):
        return repr(value)
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _column(column: Column) -> str:
    field = column.field
    values = column.values.tolist()
    if field.kind == "number":
        return as_toml(values)
    cells = [field.show(value) or math.nan for value in values]
    levels = f"levels = {as_toml(field.levels)}, " if field.levels else ""
    return f"{{ kind = {as_toml(field.kind)}, {levels}values = {as_toml(cells)} }}"


def _lines(experiment: Experiment, views: Sequence[str]) -> Iterator[str]:
    selection = experiment.selection
    yield from (f"version = {VERSION}", f"title = {as_toml(_('My lesson'))}", "", "[look]")
    yield from (f"views = {as_toml(views)}", "", "[[steps]]")
    yield f"ask = {as_toml(_('What will happen if the learning rate is doubled?'))}"
    yield f"choices = {as_toml([_('It arrives sooner'), _('It blows up')])}"
    yield f"task = {as_toml(_('Try it, and press Play.'))}"
    yield 'goal = { status = "converged" }'
    yield f"explain = {as_toml(_('Say here what happened, and why.'))}"
    yield from (
        "",
        "[experiment]",
        f"features = {as_toml(selection.features)}",
        f"target = {as_toml(selection.target)}",
    )
    for spec in experiment.specs:
        yield from ("", "[[experiment.runs]]")
        changed = [name for name in OPTIONS if getattr(spec, name) != getattr(RunSpec(), name)]
        if spec.model == "linear" and experiment.frame.column(selection.target).field.kind == "text":
            changed.append("model")  # or the labels would pick a classifier
        yield from (f"{name} = {as_toml(getattr(spec, name))}" for name in changed)
    names = (*selection.features, selection.target)
    for name, reading in reading_record(experiment.frame).items():
        if name in names:
            yield from ("", f"[experiment.reading.{as_toml(name)}]")
            yield from (f"{key} = {as_toml(value)}" for key, value in reading.items())
    yield from ("", "[experiment.columns]")
    LESSON_BYTES.check(2 * experiment.frame.rows * len(names))  # a cell takes at least two bytes
    for name in names:
        yield f"{as_toml(name)} = {_column(experiment.frame.column(name))}"


def write_template(path: Path, experiment: Experiment, views: Sequence[str] = Display.views) -> None:
    source = ("\n".join(_lines(experiment, views)) + "\n").encode("utf-8", "replace")
    LESSON_BYTES.check(len(source))
    write_whole(path, source)
