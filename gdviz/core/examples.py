"""A dataset is split into training, validation and test rows here, and its classes are numbered."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gdviz.core import limits
from gdviz.core.arrays import Flags, Floats, Ints
from gdviz.core.caching import shared
from gdviz.core.data.batches import count_of_test_rows, dealt_order
from gdviz.core.data.dataset import Dataset
from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.core.settings.spec import RunSpec
from gdviz.core.text import short

_PARTS = ("train", "validation", "test")


@dataclass(frozen=True, eq=False)
class Rows:
    """Some rows of a dataset."""

    x: Floats  # (rows, features)
    y: Floats  # for a classifier, the number of each row's class
    index: Ints  # into the dataset


class Examples:
    """A dataset split into training rows, and any validation and test rows."""

    def __init__(
        self, data: Dataset, most_classes: int, validation: float, test: float, split: str, seed: int
    ) -> None:
        if not data.rows:
            raise InputError(_("There is no complete row to fit. Add points, or choose other columns."))
        self.data = data
        self.classes = _classes(data, most_classes)  # the target's value for each class
        self.y = data.y if self.classes is None else np.searchsorted(self.classes, data.y).astype(float)
        self.parts = {"train": Rows(data.x, self.y, np.arange(data.rows))}  # only those that have rows
        if validation or test:
            dealt = _dealt(data.rows, validation, test, split, seed)
            self.parts = {name: self.rows(np.sort(index)) for name, index in dealt.items() if len(index)}
        self.train = self.parts["train"]
        self.validation = self.parts.get("validation")
        self.test = self.parts.get("test")

    @cached_property
    def _part_numbers(self) -> np.ndarray:
        """This is the index in `_PARTS` of each row's part."""
        numbers = np.zeros(self.data.rows, np.int8)
        for name, rows in self.parts.items():
            numbers[rows.index] = _PARTS.index(name)
        return numbers

    def is_in(self, part: str, rows: Ints | slice = slice(None)) -> Flags:
        """Tell for each of these rows of the dataset whether it is in this part."""
        return np.equal(self._part_numbers[rows], _PARTS.index(part))

    @property
    def is_test(self) -> Flags:
        return self.is_in("test")

    def rows(self, index: Ints) -> Rows:
        return Rows(np.asfortranarray(self.data.x[index]), self.y[index], index)

    def sample(self, rows: Rows, most: int) -> Rows:
        """Return at most that many of these rows, the same ones each time."""
        if len(rows.y) <= most:
            return rows
        return self.rows(np.random.default_rng(0).choice(rows.index, most, replace=False))

    @cached_property
    def means(self) -> Floats:
        return self.train.x.mean(0)

    @property
    def class_names(self) -> list[str] | None:
        return None if self.classes is None else [self.data.target.show(value) for value in self.classes]


_examples = shared(Examples)


def examples_for(data: Dataset, spec: RunSpec) -> Examples:
    dealing = (spec.split, spec.seed) if spec.uses("split") else ("last", 0)
    return _examples(data, spec.output.most_classes, spec.validation_fraction, spec.test_fraction, *dealing)


def _dealt(rows: int, validation: float, test: float, split: str, seed: int) -> dict[str, Ints]:
    """Return the rows of each part. The test rows are the same with and without validation rows."""
    first_test = rows - count_of_test_rows(rows, test)
    first_validation = first_test - round(rows * validation)
    if validation and not 0 < first_validation < first_test:
        message = _("This split leaves none of the {rows} rows to train on. Add rows, or hold out fewer.")
        if first_validation > 0:
            message = _(
                "A validation fraction of {fraction} is none of the {rows} rows. Add rows, or raise it."
            )
        raise InputError(message.format(rows=f"{rows:,}", fraction=short(validation)))
    parts = np.split(dealt_order(rows, split, seed), [first_validation, first_test])
    return dict(zip(_PARTS, parts, strict=True))


def _classes(data: Dataset, most: int) -> tuple[float, ...] | None:
    """Return the target's value for each class, or None for a model that predicts a number."""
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
    elif most and 2 * len(values) > data.rows:  # most values come once, so softmax would be no help
        message = _(
            "The logistic model needs a target with two different values, such as 0 and 1, but {name} has "
            "{count}. Use other data, or the linear model."
        )
    elif most:
        message = _(
            "The logistic model needs a target with two different values, and {name} has {count}. "
            "For more classes, choose the softmax model (--model softmax)."
        )
    else:
        message = _("{name} holds {count} classes, not numbers. Choose the softmax model (--model softmax).")
    raise InputError(message.format(name=data.target.name, count=f"{len(values):,}", most=limits.CATEGORIES))
