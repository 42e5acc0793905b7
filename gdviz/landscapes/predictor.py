"""What a landscape that is fitted to data offers: its examples, its predictions and their errors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gdviz.core import limits
from gdviz.core.arrays import Floats, Ints
from gdviz.core.batches import held_out
from gdviz.core.caching import shared
from gdviz.core.dataset import Dataset
from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.core.models import MODELS
from gdviz.core.spec import RunSpec

_BLOCK_ROWS = 16_384


@dataclass(frozen=True, eq=False)
class Rows:
    x: Floats
    y: Floats  # for a classifier, the number of each row's class
    index: Ints  # into the dataset


class Examples:
    """A dataset split into training and test rows."""

    def __init__(self, data: Dataset, most_classes: int, fraction: float, split: str, seed: int) -> None:
        if not data.rows:
            raise InputError(_("There is no complete row to fit. Add points, or choose other columns."))
        self.data = data
        self.classes = _classes(data, most_classes)  # the target's value for each class
        self.y = data.y if self.classes is None else np.searchsorted(self.classes, data.y).astype(float)
        self.is_test = held_out(data.rows, fraction, split, seed)
        self.train = Rows(data.x, self.y, np.arange(data.rows))
        self.test: Rows | None = None
        if self.is_test.any():
            self.train = self.rows(np.flatnonzero(~self.is_test))
            self.test = self.rows(np.flatnonzero(self.is_test))

    def rows(self, index: Ints) -> Rows:
        return Rows(np.asfortranarray(self.data.x[index]), self.y[index], index)

    @cached_property
    def means(self) -> Floats:
        return self.train.x.mean(0)

    @property
    def class_names(self) -> list[str] | None:
        return None if self.classes is None else [self.data.target.show(value) for value in self.classes]


_examples = shared(Examples)


def examples_for(data: Dataset, spec: RunSpec) -> Examples:
    split = (spec.test_fraction, spec.split, spec.seed) if spec.test_fraction else (0.0, "last", 0)
    return _examples(data, MODELS[spec.model].most_classes, *split)


def _classes(data: Dataset, most: int) -> tuple[float, ...] | None:
    if not most and len(data.target.levels) <= 2:
        return None
    values = np.unique(data.y).tolist()
    if most and set(values) <= {0.0, 1.0}:
        return 0.0, 1.0
    if 2 <= len(values) <= most:
        return tuple(values)
    if len(values) < 2:
        message = _(
            "All rows have the same {name}, so there are no classes to tell apart. Add some of another."
        )
    elif len(values) > limits.CATEGORIES:
        message = _(
            "{name} has {count} different values, and a classifier tells at most {most} apart. "
            "Choose a column of classes, or the linear model."
        )
    elif most:
        message = _(
            "The logistic model needs a target with two different values, and {name} has {count}. "
            "For more classes, choose the softmax model (--model softmax)."
        )
    else:
        message = _("{name} holds {count} classes, not numbers. Choose the softmax model (--model softmax).")
    raise InputError(message.format(name=data.target.name, count=f"{len(values):,}", most=limits.CATEGORIES))


def likeliest(probabilities: Floats) -> Ints:
    """The number of each row's predicted class, from what a classifier's `predict` gives."""
    return probabilities.argmax(1) if probabilities.ndim == 2 else (probabilities >= 0.5).astype(np.int64)


@dataclass(frozen=True)
class Scores:
    rmse: float
    mae: float
    r2: float | None  # None where the target does not vary
    accuracy: float | None  # for a classifier


class Predictor:
    examples: Examples
    is_straight = False  # its predictions along a feature lie on a line

    def predict(self, x: Floats, parameters: Floats) -> Floats:
        """H for rows of the dataset's features. Under softmax, a line of probabilities for each."""
        raise NotImplementedError

    def logits(self, x: Floats, parameters: Floats) -> Floats:
        """A classifier's outputs before they become probabilities."""
        raise NotImplementedError

    def equation(self, parameters: Floats, digits: int = 4, most_terms: int = 200) -> str:
        """In the data's units, with enough digits to give the predictions."""
        raise NotImplementedError

    def dragged(self, parameters: Floats, grabbed: Floats, row: Floats, y: float) -> Floats:
        """The parameters whose curve, held at one row of features, is taken to y at another."""
        raise NotImplementedError

    def _predict_all(self, rows: Rows, parameters: Floats) -> Floats:
        blocks = (rows.x[first : first + _BLOCK_ROWS] for first in range(0, len(rows.y), _BLOCK_ROWS))
        return np.concatenate([self.predict(block, parameters) for block in blocks])

    def scores(self, rows: Rows, parameters: Floats) -> Scores:
        """A classifier's error is the probability that it does not give to the row's class."""
        predicted = self._predict_all(rows, parameters)
        is_per_class = predicted.ndim == 2
        errors = (
            1 - predicted[np.arange(len(rows.y)), rows.y.astype(int)] if is_per_class else predicted - rows.y
        )
        largest = float(np.abs(errors).max()) or 1.0
        rmse = largest * float(np.sqrt(np.mean((errors / largest) ** 2)))
        spread = float(rows.y.std()) if np.ptp(rows.y) and not is_per_class else 0.0
        accuracy = None if self.examples.classes is None else float(np.mean(likeliest(predicted) == rows.y))
        r2 = 1 - min(rmse / spread, 1e150) ** 2 if spread else None
        return Scores(rmse, float(np.abs(errors).mean()), r2, accuracy)

    def confusion(self, rows: Rows, parameters: Floats) -> Ints:
        """Counts of rows, with a line for each true class and a column for each predicted one."""
        count = len(self.examples.classes or ())
        cells = count * rows.y.astype(np.int64) + likeliest(self._predict_all(rows, parameters))
        return np.bincount(cells, minlength=count**2).reshape(count, count)
