"""Edits of a classifier's rows that may start a class, rename one, or end one; and of its threshold."""

from dataclasses import replace
from functools import partial

import numpy as np

from gdviz.core import limits
from gdviz.core.data.dataset import Selection
from gdviz.core.data.frame import Column, DataFrame, Field
from gdviz.core.errors import InputError
from gdviz.core.experiment import Experiment, classifier_for, count_values, for_other_classes
from gdviz.core.i18n import _
from gdviz.core.settings.spec import RunSpec
from gdviz.state.edits.basic import Edit, set_options


def empty_plane() -> Experiment:
    """Return an experiment without rows, in which the user clicks points of three classes."""
    target = Column(Field("y", "text", ("A", "B", "C")), np.zeros(0))
    frame = DataFrame((*DataFrame.of({"x1": [], "x2": []}).columns, target))
    return Experiment(frame, Selection(("x1", "x2"), "y"), RunSpec(model="softmax"))


def dragged_threshold(probability: float) -> Edit:
    """Set the threshold in hundredths. It stays off 0 and 1, where every row would get one class."""
    return partial(set_options, options={"threshold": round(float(np.clip(probability, 0.01, 0.99)), 2)})


def target_of(experiment: Experiment) -> Column:
    return experiment.frame.column(experiment.selection.target)


def _relabelled(experiment: Experiment, labels: list[str]) -> Experiment:
    """Give the target's levels these labels, and add any further ones. The levels stay sorted."""
    old = target_of(experiment)
    levels = tuple(sorted(set(labels)))
    codes = np.array([*map(levels.index, labels), np.nan])
    values = codes[np.nan_to_num(old.values, nan=-1).astype(np.int64)]
    new = Column(replace(old.field, levels=levels), values)
    columns = tuple(new if column is old else column for column in experiment.frame.columns)
    return experiment.with_frame(replace(experiment.frame, columns=columns))


def with_class(experiment: Experiment, label: str) -> Experiment:
    """Add a class, so that a cell of the target can hold that label."""
    field = target_of(experiment).field
    if field.kind != "text" or label in field.levels:
        return experiment
    if count_classes(experiment) >= limits.CATEGORIES:
        message = _("A classifier tells at most {most} classes apart. Use one of those that are there.")
        raise InputError(message.format(most=limits.CATEGORIES))
    return _relabelled(experiment, [*field.levels, label])


def with_class_renamed(experiment: Experiment, old: str, new: str) -> Experiment:
    levels = target_of(experiment).field.levels
    new = " ".join(new.split())
    if new == old or old not in levels:
        return experiment
    if not new:
        raise InputError(_("A class needs a name. Type one."))
    if new in levels:
        raise InputError(_("Another class is already called “{name}”. Choose another name.").format(name=new))
    return _relabelled(experiment, [new if level == old else level for level in levels])


def count_classes(experiment: Experiment) -> int:
    return count_values(target_of(experiment))


def lacks_classes(experiment: Experiment) -> bool:
    """Tell whether the target looks like a measurement: most of its values come only once."""
    count = count_classes(experiment)
    is_number = target_of(experiment).field.kind != "text"
    return is_number and (count > limits.CATEGORIES or 2 * count > max(experiment.frame.rows, 6))


def following_classes(before: Experiment, after: Experiment) -> Experiment:
    """A third class turns logistic runs into softmax. A typed start goes if it was for other outputs."""
    count = count_classes(after)
    if count > limits.CATEGORIES or max(count, 2) == max(count_classes(before), 2):
        return after

    def following(spec: RunSpec) -> RunSpec:
        if not spec.output.classifies:
            return spec
        model = classifier_for(spec, count)
        return for_other_classes(spec.changed(model=model) if spec.allows(model=model) else spec)

    return after.with_runs([following(spec) for spec in after.specs])
