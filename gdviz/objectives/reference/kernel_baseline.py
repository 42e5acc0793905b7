"""The kernel baseline tells a pattern that a model has missed from noise, which nothing can predict.

It predicts each row from the others by kernel ridge regression with a Gaussian kernel.
"""

from functools import cache, cached_property

import numpy as np
from threadpoolctl import ThreadpoolController

from gdviz.core.arrays import Floats
from gdviz.core.examples import Examples
from gdviz.objectives.models.model import Model

KERNEL_ROWS = 400  # the time grows with the cube of the rows
FEW_ROWS = 12  # none of so few can be spared to test on
_WIDTHS = (0.01, 0.05, 0.3, 2.0)  # of the kernel, as shares of the mean squared distance between rows
_RIDGES = (1e-3, 1e-2, 0.1, 1.0, 10.0)
_CLEARLY = 0.3  # the share by which an error must fall...
_NOTICEABLY = 0.03  # ...and the share of the error of guessing
_BESIDE_GUESSING = 0.1  # a model that is no better than guessing is clearly beaten by a smaller gain
_STANDARD_ERRORS = 2.5  # luck alone gives such a gain less than once in a hundred times
_UNSURE = 0.4**2  # the error of a row whose class gets a probability of about 0.6
_WRONG = 0.5**2  # the least error of a row that is given another class
_DRAWN_ROWS = 60  # up to here, a bend in a boundary may rest on too few rows for kernel regression to find
_thread_pools = cache(ThreadpoolController)


def left_out_misses(x: Floats, targets: Floats) -> list[Floats]:
    """Return, for each of some kernel regressions, how far it misses each centred target from the others."""
    x = (x - x.mean(0)) / np.where(np.ptp(x, axis=0) > 0, x.std(0), 1)
    found = [targets]
    # On a busy machine, the threads of `eigh` spend seconds waiting for each other.
    with _thread_pools().limit(limits=1, user_api="blas"):
        lengths = (x**2).sum(1)
        distances = np.maximum(lengths[:, None] + lengths - 2 * x @ x.T, 0)
        for width in _WIDTHS:
            exponents = distances / (width * distances.mean() or 1.0)
            values, axes = np.linalg.eigh(np.exp(-np.minimum(exponents, 30)))  # tinier numbers are slow
            for ridge in _RIDGES:
                # Leaving a row out has a closed form: its coefficient, over its entry of the inverse.
                scaled = axes / (values + ridge)
                found.append(scaled @ (axes.T @ targets) / (scaled * axes).sum(1, keepdims=True))
    return found


@np.errstate(all="ignore")
def is_no_luck(errors: Floats, than: Floats, standard_errors: float = _STANDARD_ERRORS) -> bool:
    """Tell whether the errors of the same rows are lower by so many standard errors: a paired t-test."""
    gains = (than - errors) / than.max()
    return bool(gains.mean() > standard_errors * gains.std() / len(gains) ** 0.5)


class KernelBaseline:
    """It measures any model's errors on the same rows: squared, or plain where the cost forgives outliers.

    A gain is noticeable beside `share` of the error of guessing.
    """

    def __init__(self, examples: Examples, *, squared: bool, share: float = 1.0) -> None:
        self._examples = examples
        self._power = 2 if squared else 1
        self.rows = examples.sample(examples.train, KERNEL_ROWS)
        self.guessing = float(self.errors_of_guessing(self.rows.y).mean())
        self._noticeable = _NOTICEABLY * share * self.guessing

    def _targets(self, y: Floats) -> Floats:
        classes = self._examples.classes
        return y[:, None] if classes is None else np.eye(len(classes))[y.astype(int)]

    @np.errstate(all="ignore")
    def _errors(self, misses: Floats) -> Floats:
        errors = (np.abs(misses) ** self._power).sum(1) / min(misses.shape[1], 2)
        return np.asarray(np.nan_to_num(errors, nan=1e300, posinf=1e300))

    def errors(self, model: Model, parameters: Floats) -> Floats:
        """Return the error of each of the baseline's own training rows."""
        return self.errors_of(model.predict(self.rows.x, parameters), self.rows.y)

    def errors_of(self, predicted: Floats, y: Floats) -> Floats:
        predicted = predicted.reshape(len(y), -1)
        if self._examples.classes is not None and predicted.shape[1] == 1:
            predicted = np.hstack([1 - predicted, predicted])
        return self._errors(predicted - self._targets(y))

    def errors_of_guessing(self, y: Floats) -> Floats:
        """Return the errors for these targets of always answering the mean of the training rows."""
        return self._errors(self._targets(y) - self._targets(self.rows.y).mean(0))

    @cached_property
    def holds_out(self) -> bool:
        """A row can be predicted from the others, unless they are few or are a whole truth table."""
        return len(self.rows.y) > FEW_ROWS and not self.is_truth_table

    @cached_property
    def is_truth_table(self) -> bool:
        x = self.rows.x
        is_binary = all(len(np.unique(column)) == 2 for column in x.T)
        return is_binary and len(np.unique(x, axis=0)) == len(x) == 2 ** x.shape[1]

    @cached_property
    def left_out_errors(self) -> Floats:
        """This is each row's error when the best of some kernel regressions predicts it from the others."""
        targets = self._targets(self.rows.y)
        targets = targets - targets.mean(0)
        x = self.rows.x
        if not self.holds_out:
            same = (x[:, None] == x).all(2)
            return self._errors(targets - same @ targets / same.sum(1, keepdims=True))
        return min(map(self._errors, left_out_misses(x, targets)), key=lambda errors: float(errors.mean()))

    def is_lower(self, errors: Floats, than: Floats, share: float | None = None) -> bool:
        """Tell whether the errors are lower by a clear share. Beside guessing, a weak pattern is enough."""
        before = float(than.mean())
        if share is None:
            share = _BESIDE_GUESSING if before > 0.95 * self.guessing else _CLEARLY
        return bool(before - errors.mean() > max(share * before, self._noticeable))

    def hints_at_a_pattern(self, errors: Floats) -> bool:
        """Kernel regression is clearly better than a model with these errors, if perhaps by luck."""
        if self._examples.classes is not None and np.mean(errors > _UNSURE) < 0.02:
            return False
        if not self.guessing or errors.mean() < self._noticeable:
            return False
        if not self.is_lower(self.left_out_errors, errors):
            return False
        return self.holds_out or bool(errors.mean() > 0.2 * self.guessing)

    def leaves_a_pattern(self, errors: Floats) -> bool:
        """A model with these errors misses something that can be learnt."""
        if not self.hints_at_a_pattern(errors):
            return False
        return not self.holds_out or is_no_luck(self.left_out_errors, errors)

    def gets_as_many_right(self, errors: Floats) -> bool:
        """A classifier may be less sure than kernel regression, but it gets nearly as many rows right."""
        if self._examples.classes is None:
            return False
        return bool(np.mean(errors >= _WRONG) <= np.mean(self.left_out_errors >= _WRONG) + _NOTICEABLY)

    def errs_on_few_rows(self, errors: Floats) -> bool:
        """A classifier gets some rows wrong, of too few to show that they are noise."""
        is_small = self._examples.classes is not None and len(errors) <= _DRAWN_ROWS
        return is_small and bool(errors.max() >= _WRONG)

    def may_leave_a_pattern(self, errors: Floats) -> bool:
        return self.errs_on_few_rows(errors) or self.hints_at_a_pattern(errors)
