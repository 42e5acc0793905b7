"""What a learner gave to `gdviz.watch` before the loop."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.settings.spec import RunSpec
from gdviz.objectives.objective import Objective
from gdviz.tables.in_memory import array_of, has_columns


@dataclass(frozen=True, eq=False)
class WatchArguments:
    """The data is read only when it is needed, since gdviz refuses some that Keras and PyTorch take."""

    x: Any
    y: Any
    spec: RunSpec
    given: frozenset[str]  # the names of the options that are not defaults
    cost: Callable[..., Any] | None  # the learner's own function
    problem_for: Callable[[Any, Any], tuple[Objective, RunSpec]]  # gdviz's own objective for an x and a y

    @cached_property
    def rows(self) -> tuple[Any, Any]:
        """These are x and y with a row for each example, even if they came with a column for each."""
        if self.spec.function or has_columns(self.x) or has_columns(self.y):
            return self.x, self.y
        x, y = array_of(self.x, "x"), array_of(self.y, "y")
        may_be_columns = x.ndim == 2 and y.shape[-1:] == x.shape[1:]
        if may_be_columns and (len(x) != len(y) or (y.ndim == 2 and x.shape[1] > len(x))):
            return x.T, y.T
        return self.x, self.y

    @cached_property
    def problem(self) -> tuple[Objective, RunSpec]:
        return self.problem_for(*self.rows)

    @cached_property
    def matrices(self) -> tuple[Floats, Floats] | None:
        """These are x and y in numbers, if no value is missing and the loop may be dense layers on them."""
        features, targets = self.rows
        try:
            x, y = np.asarray(features, float), np.asarray(targets)
            y = (y if y.dtype.kind in "biuf" else np.unique(y, return_inverse=True)[1]).reshape(len(x), -1)
        except (TypeError, ValueError):
            return None
        is_whole = y.size and np.isfinite(x).all() and np.isfinite(y).all()
        return (x.reshape(len(x), -1), y.astype(float)) if is_whole and not self.spec.hypothesis else None
