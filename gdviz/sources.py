"""Whatever a user can open, as an experiment."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from gdviz import lessons
from gdviz.core.data.dataset import Dataset, Selection
from gdviz.core.data.frame import DataFrame
from gdviz.core.display import Look
from gdviz.core.errors import InputError, Progress
from gdviz.core.experiment import (
    Experiment,
    classifier_for,
    count_values,
    for_text_target,
    for_zero_one_target,
    of_function,
)
from gdviz.core.i18n import _
from gdviz.core.samples import Sample
from gdviz.core.settings.spec import RunSpec
from gdviz.files.experiment_file import is_experiment, load
from gdviz.lessons import Lesson
from gdviz.tables import Table, choose_columns, label_to_offer, labels_pictures, read_table
from gdviz.tables.choice.defaults import unnamed_label
from gdviz.tables.choice.matching import find_column


@dataclass(frozen=True)
class Request:
    """A request is a SOURCE, with the options that override what it holds."""

    source: str
    x: Sequence[str | int] = ()
    y: str | int | None = None
    reading: Mapping[str, Any] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class LabelOffer:
    """This offers a column of classes that the user may have meant to predict."""

    selection: Selection
    model: str
    classes: int

    @property
    def sentence(self) -> str:
        return _("{name} seems to hold {count} classes.").format(
            name=self.selection.target, count=self.classes
        )

    def apply(self, experiment: Experiment) -> Experiment:
        return experiment.with_selection(self.selection).with_options(model=self.model)


@dataclass(frozen=True)
class Opened:
    experiment: Experiment
    step: int | None = None  # where a saved experiment stood
    table: Table | None = None  # how a table was read
    lesson: Lesson | None = None
    look: Look | None = None  # of a saved experiment
    offer: LabelOffer | None = None


def is_built_in(source: str) -> bool:
    return source.lower().startswith(("lesson:", "sample:", "function:"))


def open_source(request: Request, progress: Progress | None = None, *, in_window: bool = False) -> Opened:
    path = Path(request.source)
    RunSpec().changed(**request.options)  # a mistyped option is refused before a long read
    kind, _colon, name = request.source.partition(":")
    if is_built_in(request.source) and kind.lower() == "function":
        return Opened(overridden(of_function(name), request))
    if is_built_in(request.source) and kind.lower() == "sample":
        return Opened(overridden(Sample.named(name).experiment(), request))
    if is_built_in(request.source) or lessons.is_lesson(path):
        lesson = lessons.load(path) if lessons.is_lesson(path) else lessons.builtin(name)
        return Opened(overridden(lesson.experiment, request), lesson=lesson)
    if is_experiment(path):
        saved = load(path, progress)
        return Opened(overridden(saved.experiment, request), saved.step, look=saved.look)
    table = read_table(path, progress=progress, **request.reading)
    return from_table(table, path.name, request.x, request.y, request.options, in_window=in_window)


def overridden(experiment: Experiment, request: Request) -> Experiment:
    """Return the experiment with the request's columns, and with its options in the first run."""
    if request.x or request.y is not None:
        frame = experiment.frame
        held = experiment.selection
        features = [find_column(frame, wanted).name for wanted in request.x]
        target = None if request.y is None else find_column(frame, request.y).name
        if target is None and held.target not in features:
            target = held.target
        features = features or [name for name in held.features if name != target]
        spec = experiment.spec.changed(**request.options)
        selection = choose_columns(
            frame, features, target, most_classes=spec.output.most_classes, image=spec.image
        )
        experiment = experiment.with_selection(selection)
    experiment = experiment.with_options(**request.options)
    experiment.spec.refuse_unused(request.options)
    return experiment


def from_table(
    table: Table,
    name: str,
    x: Sequence[str | int],
    y: str | int | None,
    options: Mapping[str, Any],
    *,
    in_window: bool = False,
) -> Opened:
    """The window guesses more than a command may, since it shows the model and one click changes it."""
    spec = RunSpec().changed(**options)
    spec.refuse_unused(options)
    for note in table.notes:
        if note.code == "uncalculated-column" and not _are_filled(table, x, y):
            raise InputError(note.message)  # the default choice would pass over what may be the target
    selection = choose_columns(table.frame, x, y, most_classes=spec.output.most_classes, image=spec.image)
    spec = for_text_target(spec, table.frame.column(selection.target), options)
    spec = for_pictures(spec, table.frame, selection, options)
    experiment = Experiment(table.frame, selection, spec, name=name)
    if spec.hypothesis or spec.output.classifies or {"model", "cost"} & set(options):
        return Opened(experiment, table=table)
    offer = label_offer(table.frame, selection.target, x, y, in_window=in_window)
    if in_window:
        experiment = for_zero_one_target(experiment)
    if offer and offer.selection.target == selection.target and experiment.spec.output.classifies:
        offer = None
    return Opened(experiment, table=table, offer=offer)


def reading_notes(table: Table, data: Dataset | None) -> list[str]:
    """Return the reader's notes, less the one on missing cells if `data.dropped_note` names the same rows."""
    dropped = data.dropped if data and data.dropped_are_lines else np.zeros(0)
    return [
        note.message
        for note in table.notes
        if not (
            note.code == "missing-cells" and note.count == len(dropped) and np.isin(note.lines, dropped).all()
        )
    ]


def for_pictures(spec: RunSpec, frame: DataFrame, selection: Selection, asked: Collection[str]) -> RunSpec:
    """Choose a classifier for labelled pictures, unless the user has `asked` for a model or a cost."""
    if spec.hypothesis or {"model", "cost"} & set(asked) or not labels_pictures(frame, selection, spec.image):
        return spec
    return spec.changed(model=classifier_for(spec, count_values(frame.column(selection.target))))


def label_offer(
    frame: DataFrame, target: str, x: Sequence[str | int], y: str | int | None, *, in_window: bool = False
) -> LabelOffer | None:
    """Offer classes in place of a target fitted as a number, but never against the user's `x` and `y`."""
    label = label_to_offer(frame, target) or (unnamed_label(frame) if in_window else None)
    if label is None or (y is not None and label.name != target):
        return None
    try:
        selection = choose_columns(frame, x, label.name)
    except InputError:  # nothing is left to predict it from
        return None
    if label.name in selection.features:
        return None
    classes = count_values(label)
    return LabelOffer(selection, "softmax" if classes > 2 else "logistic", classes)


def _are_filled(table: Table, x: Sequence[str | int], y: str | int | None) -> bool:
    """Tell whether all columns were chosen by the user, and have values."""
    if not x or y is None:
        return False
    return not any(np.isnan(find_column(table.frame, wanted).values).all() for wanted in (*x, y))
