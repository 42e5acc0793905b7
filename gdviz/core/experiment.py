"""The document: data and the settings of its runs, and which model a target column calls for."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gdviz.core import limits
from gdviz.core.caching import shared
from gdviz.core.catalog.outputs import OUTPUTS
from gdviz.core.data.dataset import Dataset, Selection, select
from gdviz.core.data.frame import Column, DataFrame
from gdviz.core.settings.spec import RunSpec
from gdviz.core.typed.binding import check_function_side
from gdviz.core.typed.formula import read_formula

# Not kept on the experiment, so that the undo list holds no copies of the data.
_select = shared(select)


@dataclass(frozen=True)
class Experiment:
    frame: DataFrame
    selection: Selection
    spec: RunSpec = field(default_factory=RunSpec)  # the run that the controls edit
    pinned: tuple[RunSpec, ...] = ()  # runs to compare it with, each named by what differs
    name: str = ""  # where the data came from

    def __post_init__(self) -> None:
        limits.RUNS.check(len(self.specs))

    @property
    def data(self) -> Dataset:
        return _select(self.frame, self.selection)

    @property
    def data_to_fit(self) -> Dataset | None:
        """A function is descended without data."""
        return self.data if self.spec.fits_data else None

    @property
    def specs(self) -> tuple[RunSpec, ...]:
        return (self.spec, *self.pinned)

    def with_options(self, /, **changes: Any) -> "Experiment":
        """Change options of the first run. All runs descend the same function, if any."""
        spec = self.spec.changed(**changes)
        pinned = self.pinned
        if "function" in changes:
            pinned = tuple(other.changed(function=spec.function) for other in pinned)
        return replace(self, spec=spec, pinned=pinned)

    def with_runs(self, specs: Sequence[RunSpec]) -> "Experiment":
        return replace(self, spec=specs[0], pinned=tuple(specs[1:]))

    def with_pin(self) -> "Experiment":
        return self.with_runs([*self.specs, self.spec])

    def cleared(self) -> "Experiment":
        return self.with_frame(self.frame.without_rows(np.arange(self.frame.rows)))

    def with_frame(self, frame: DataFrame) -> "Experiment":
        return replace(self, frame=frame)

    def with_cells(self, row: int, cells: Mapping[str, float]) -> "Experiment":
        return self.with_frame(self.frame.with_cells(row, cells))

    def with_selection(self, selection: Selection) -> "Experiment":
        """A new target picks the model. A typed start belongs to the old features, so it goes."""
        chosen = replace(self, selection=selection)
        if selection.target != self.selection.target:
            target = self.frame.column(selection.target)
            chosen = chosen.with_runs([for_new_target(spec, target) for spec in self.specs])
        if selection.features == self.selection.features:
            return chosen
        return chosen.with_runs([spec.without_typed_start() for spec in chosen.specs])


def points(x: Sequence[float], y: Sequence[float]) -> Experiment:
    return Experiment(DataFrame.of({"x": x, "y": y}), Selection(("x",), "y"))


def of_function(text: str) -> Experiment:
    check_function_side(read_formula(text))
    return replace(points([], []).with_options(function=text), name=f"function:{text.strip()[:60]}")


def first_points() -> Experiment:
    """A newcomer sees these points. From zero, W rises to its best value without passing it."""
    return points([1, 2, 3, 4, 5, 6], [2.0, 2.6, 5.2, 5.7, 8.2, 8.9])


def count_values(column: Column) -> int:
    return len(np.unique(column.values[~np.isnan(column.values)]))


def classifier_for(spec: RunSpec, classes: int) -> str:
    """Name the model for so many classes: the one in use if it can tell them apart, or else the simplest."""
    candidates = (spec.model, "logistic")
    return next((name for name in candidates if OUTPUTS[name].most_classes >= max(classes, 2)), "softmax")


def for_text_target(spec: RunSpec, target: Column, asked: Collection[str] = ()) -> RunSpec:
    """Choose a classifier for a column of labels, unless the user has `asked` for a model or a cost."""
    if target.field.kind != "text" or {"model", "cost"} & set(asked) or spec.formula:
        return spec
    start = {"start": spec.start} if "start" in asked else {}  # it was typed for this model
    return spec.changed(model=classifier_for(spec, count_values(target)), **start)


def for_zero_one_target(experiment: Experiment) -> Experiment:
    """Turn a linear first run into a logistic one, if the target holds only 0 and 1."""
    values = experiment.frame.column(experiment.selection.target).values
    is_linear = experiment.spec.model == "linear" and not experiment.spec.formula
    if is_linear and np.array_equal(np.unique(values[~np.isnan(values)]), [0, 1]):
        return experiment.with_options(model="logistic")
    return experiment


def for_other_classes(spec: RunSpec) -> RunSpec:
    """Drop a typed start that has numbers for each of the old classes."""
    return spec.without_typed_start() if spec.output.per_class else spec


def for_new_target(spec: RunSpec, target: Column) -> RunSpec:
    """Suit the settings to another target. A classifier stays one while the new numbers can be classes."""
    spec = for_other_classes(spec)
    if target.field.kind == "text" or not spec.output.classifies:
        return for_text_target(spec, target)
    count = count_values(target)
    if classifier_for(spec, count) == "logistic":
        return spec
    are_codes = count <= OUTPUTS["softmax"].most_classes and not np.nanmax(target.values % 1, initial=0)
    repeats = 2 * count <= len(target.values)
    return spec.changed(
        model="softmax" if are_codes and repeats and spec.allows(model="softmax") else "linear"
    )
