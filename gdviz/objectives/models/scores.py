"""How good some predictions are: their errors and, for a classifier, how well it finds each class."""

from dataclasses import asdict, dataclass

import numpy as np

from gdviz.core.arrays import Flags, Floats, Ints


@dataclass(frozen=True, kw_only=True)
class ClassScores:
    """How well one class is told from all others. A score is None where it would be 0 / 0."""

    precision: float | None = None  # of the rows that are given the class, the share that have it
    recall: float | None = None  # of the rows that have the class, the share that are given it
    f1: float | None = None  # the harmonic mean of the two
    auc: float | None = None  # the area under the ROC curve


@dataclass(frozen=True)
class Scores(ClassScores):
    """The scores of a model on some rows. With two classes, those of `ClassScores` are the second's."""

    rmse: float
    mae: float
    r2: float | None  # None where the target does not vary
    accuracy: float | None  # for a classifier
    by_class: tuple[ClassScores, ...] = ()


def likeliest(probabilities: Floats, threshold: float = 0.5) -> Ints:
    """Return the number of each row's predicted class, from what a classifier's `predict` gives."""
    if probabilities.ndim == 2:
        return probabilities.argmax(1)
    return (probabilities >= threshold).astype(np.int64)


def roc_curve(probabilities: Floats, is_actual: Flags) -> Floats | None:
    """Return the false and the true positive rate at each threshold, from (0, 0) to (1, 1).

    Rows with equal probabilities make one slanted piece. There is no curve without rows of both kinds.
    """
    if is_actual.all() or not is_actual.any() or np.isnan(probabilities).any():
        return None
    positives = np.sort(probabilities[is_actual])
    negatives = np.sort(probabilities[~is_actual])
    # The curve only turns just below and just above the probability of a positive row.
    levels = np.unique(positives)
    rates = []
    for rows in (negatives, positives):
        below = np.column_stack([rows.searchsorted(levels, "left"), rows.searchsorted(levels, "right")])
        rates.append(1 - np.r_[0, below.ravel(), len(rows)] / len(rows))
    return np.column_stack(rates)[::-1]


def area_under(curve: Floats) -> float:
    return float(np.trapezoid(curve[:, 1], curve[:, 0]))


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def _class_scores(probabilities: Floats, is_actual: Flags, is_predicted: Flags) -> ClassScores:
    found = int(np.count_nonzero(is_actual & is_predicted))
    actual = int(np.count_nonzero(is_actual))
    predicted = int(np.count_nonzero(is_predicted))
    curve = roc_curve(probabilities, is_actual)
    return ClassScores(
        precision=_share(found, predicted),
        recall=_share(found, actual),
        f1=_share(2 * found, actual + predicted),
        auc=None if curve is None else area_under(curve),
    )


def scores_of(predicted: Floats, y: Floats, threshold: float, *, classifies: bool) -> Scores:
    """Score a model's predictions. A classifier's error is the probability that it denies the row's class."""
    if predicted.ndim == 2:
        errors = 1 - predicted[np.arange(len(y)), y.astype(int)]
        spread = 0.0
    else:
        errors = predicted - y
        spread = float(y.std()) if np.ptp(y) else 0.0
    largest = float(np.abs(errors).max()) or 1.0  # dividing by it keeps the squares finite
    rmse = largest * float(np.sqrt(np.mean((errors / largest) ** 2)))
    mae = float(np.abs(errors).mean())
    r2 = 1 - min(rmse / spread, 1e150) ** 2 if spread else None
    if not classifies:
        return Scores(rmse, mae, r2, None)
    given = likeliest(predicted, threshold)
    accuracy = float(np.mean(given == y))
    if predicted.ndim == 1:
        predicted = np.column_stack([-predicted, predicted])  # only the order of the rows counts from here on
    by_class = tuple(_class_scores(own, y == k, given == k) for k, own in enumerate(predicted.T))
    second = by_class[1] if len(by_class) == 2 else ClassScores()
    return Scores(rmse, mae, r2, accuracy, by_class, **asdict(second))
