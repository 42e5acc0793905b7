"""Cross-validation: each fold of the rows is the validation rows once, while the others train."""

from dataclasses import replace

import numpy as np

from gdviz.core.arrays import read_only
from gdviz.core.data.batches import count_of_test_rows, dealt_order
from gdviz.core.data.dataset import Dataset
from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.core.settings.spec import RunSpec


def folds(data: Dataset, spec: RunSpec, count: int) -> list[tuple[Dataset, RunSpec]]:
    """Return the data and the settings of each fold's run. The test rows are in none of them.

    Under the split `last` the folds are consecutive, as those of scikit-learn's `KFold` are.
    """
    usable = data.rows - count_of_test_rows(data.rows, spec.test_fraction)
    if usable < count:
        message = _("{folds} folds need at least {folds} rows besides the test rows, and there are {rows}.")
        raise InputError(message.format(folds=f"{count:,}", rows=f"{usable:,}"))
    order = dealt_order(data.rows, spec.split, spec.seed)[:usable]
    parts = np.array_split(order, count)
    if spec.output.classifies and spec.split == "random":  # each fold gets its share of each class
        by_class = order[np.argsort(data.y[order], kind="stable")]
        parts = [by_class[first::count] for first in range(count)]
    runs = []
    for fold in parts:
        rows = np.concatenate([order[~np.isin(order, fold)], fold])
        x = read_only(np.asfortranarray(data.x[rows]))
        last_rows = spec.changed(test_fraction=0.0, validation_fraction=len(fold) / usable, split="last")
        runs.append((replace(data, x=x, y=data.y[rows], kept=data.kept[rows]), last_rows))
    return runs


def scoring_folds(data: Dataset, spec: RunSpec, count: int) -> list[tuple[Dataset, RunSpec]]:
    """Return folds that may score a run: its validation rows or, under early stopping, its test rows.

    The rows that chose the step would flatter it, so some of the training rows choose it.
    """
    runs = []
    for rows, fold in folds(data, spec, count):
        size = fold.validation_fraction
        as_test = {"test_fraction": size, "validation_fraction": spec.validation_fraction * (1 - size)}
        runs.append((rows, fold.changed(**as_test) if spec.early_stopping else fold))
    return runs
