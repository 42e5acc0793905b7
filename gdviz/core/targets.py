"""Which model a target column calls for."""

from collections.abc import Collection

import numpy as np

from gdviz.core.frame import Column
from gdviz.core.models import MODELS
from gdviz.core.spec import RunSpec


def _count_values(column: Column) -> int:
    return len(np.unique(column.values[~np.isnan(column.values)]))


def for_text_target(spec: RunSpec, target: Column, asked: Collection[str] = ()) -> RunSpec:
    """A classifier for a column of labels, unless the user has `asked` for a model or a cost."""
    if target.field.kind != "text" or {"model", "cost"} & set(asked) or spec.function or spec.hypothesis:
        return spec
    is_many = _count_values(target) > 2 or MODELS[spec.model].per_class
    return spec.changed(model="softmax" if is_many else "logistic")


def for_new_target(spec: RunSpec, target: Column) -> RunSpec:
    """In place of another target. A classifier stays one while the new numbers can be classes."""
    model = MODELS[spec.model]
    if target.field.kind == "text" or not model.classifies:
        return for_text_target(spec, target)
    count = _count_values(target)
    if count <= 2 and not model.per_class:
        return spec
    are_codes = count <= MODELS["softmax"].most_classes and not np.nanmax(target.values % 1, initial=0)
    repeats = 2 * count <= len(target.values)
    return spec.changed(model="softmax" if are_codes and repeats and not spec.hypothesis else "linear")
