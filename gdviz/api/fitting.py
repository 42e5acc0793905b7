"""From arrays or a table, and options, to a finished run."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from gdviz.api.inputs import dataset_of, from_one_hot, spec_of
from gdviz.api.result import FinishedRun
from gdviz.core.arrays import Floats
from gdviz.core.data.dataset import Dataset, select
from gdviz.core.data.frame import Column
from gdviz.core.errors import InputError
from gdviz.core.experiment import for_text_target
from gdviz.core.i18n import _
from gdviz.core.samples import Sample
from gdviz.core.settings.spec import RunSpec
from gdviz.sources import for_pictures
from gdviz.tables import Table, choose_columns, read_table
from gdviz.tables.in_memory import frame_of, has_columns
from gdviz.training import ternary
from gdviz.training.choosing import FOLDS, USUAL_FOLDS, VARY, ValidationCurve, growing_curve
from gdviz.training.execute import complete
from gdviz.training.predict import predict_rows

TableLike = Any  # a Table, a path, a DataFrame or a dictionary of columns


def fit(x: Any, y: Any, **options: Any) -> FinishedRun:
    """Run gradient descent on x, of shape (m,) or (m, d), and y, of shape (m,) or (m, 1).

    The options are the fields of `RunSpec`. A DataFrame or a Series keeps its names. Rows with a missing
    value are left out. For softmax, y may also be one-hot, of shape (m, classes).
    """
    return FinishedRun(complete(*_from_arrays(x, y, options)))


def validation_curve(
    x: Any, y: Any, option: str, values: Iterable[Any] | None = None, folds: int = USUAL_FOLDS, **options: Any
) -> ValidationCurve:
    """Fit each value of `degree`, `l2` or `hidden` on each fold. The test rows take no part.

    Without values, it tries some that suit the data. The other arguments are those of `fit`.
    """
    option = VARY.read(option)
    if not isinstance(values, Iterable | None) or isinstance(values, str):
        raise InputError(_("Give the values as a list, such as [1, 2, 3]."))
    if option == "hidden":  # so that the options of hidden units are accepted
        options = {"hidden": 1} | options
    data, spec = _from_arrays(x, y, options)
    *_earlier, curve = growing_curve(data, spec, option, values, int(FOLDS.read(folds)), lambda _share: None)
    return curve


def _from_arrays(x: Any, y: Any, options: dict[str, Any]) -> tuple[Dataset, RunSpec]:
    if (classes := from_one_hot(y)) is not None:
        y = classes
        options = {"model": "softmax"} | options
    spec = spec_of(options)
    if classes is not None and not spec.output.per_class:
        raise InputError(
            _("y is one-hot, with a column for each class, and only the softmax model takes that.")
        )
    return _suited(dataset_of(x, y), spec, options)


def minimize(function: str, **options: Any) -> FinishedRun:
    """Run gradient descent on a formula such as "x^2/20 + y^2", or on a preset such as "rosenbrock"."""
    return FinishedRun(complete(None, spec_of(options, "" if function is None else function)))


def fit_table(
    table: TableLike, x: Sequence[str | int] | str | int = (), y: str | int | None = None, **options: Any
) -> FinishedRun:
    """Fit columns of a table, given by name or by position from 1. Those not given are chosen."""
    features = [x] if isinstance(x, str | int) else x
    spec = spec_of(options)
    if has_columns(table):
        frame = frame_of(table)
    else:
        frame = (table if isinstance(table, Table) else read_table(table)).frame
    selection = choose_columns(frame, features, y, most_classes=spec.output.most_classes, image=spec.image)
    spec = for_pictures(spec, frame, selection, options)
    return FinishedRun(complete(*_suited(select(frame, selection), spec, options)))


def _suited(data: Dataset, spec: RunSpec, asked: Collection[str]) -> tuple[Dataset, RunSpec]:
    return data, for_text_target(spec, Column(data.target, data.y), asked)


def predict_table(run: FinishedRun, table: TableLike) -> Floats:
    """Predict for each row of a table that has the run's columns, with NaN where a value is missing.

    Its cells are read as the fitted table's were, but for the options that `read_table` was given for it.
    """
    return run.predict(table) if has_columns(table) else predict_rows(run._run, table).values


def ternary_search(run: FinishedRun) -> ternary.Search:
    return ternary.ternary_search(run._run)


def generate(
    kind: str = "line", *, size: int | None = None, noise: float = 1.0, seed: int = 0
) -> tuple[Floats, Floats]:
    """Return seeded sample data, as x of shape (size, d) and y of shape (size,)."""
    data = Sample(kind, size, noise, seed).experiment().data
    return data.x.copy(), data.y.copy()
