"""gdviz: gradient descent on your own data. Importing it loads neither Qt nor TensorFlow."""

import sys
from contextlib import nullcontext
from importlib import import_module
from typing import TYPE_CHECKING, Any

from gdviz.core.guest import interrupts_deferred

if TYPE_CHECKING:
    from gdviz.api.fitting import fit as fit
    from gdviz.api.fitting import fit_table as fit_table
    from gdviz.api.fitting import generate as generate
    from gdviz.api.fitting import minimize as minimize
    from gdviz.api.fitting import predict_table as predict_table
    from gdviz.api.fitting import ternary_search as ternary_search
    from gdviz.api.fitting import validation_curve as validation_curve
    from gdviz.api.gradients import check_gradient as check_gradient
    from gdviz.api.result import Run as Run
    from gdviz.api.task import open_task as open_task
    from gdviz.api.watching import check as check
    from gdviz.api.watching import watch as watch
    from gdviz.core.errors import InputError as InputError
    from gdviz.tables import Table as Table
    from gdviz.tables import read_table as read_table

_HOMES = dict.fromkeys(
    ("fit", "fit_table", "generate", "minimize", "predict_table", "ternary_search", "validation_curve"),
    "api.fitting",
)
_HOMES |= dict.fromkeys(("check", "watch"), "api.watching")
_HOMES |= {"check_gradient": "api.gradients", "Run": "api.result", "InputError": "core.errors"}
_HOMES |= {"open_task": "api.task", "Table": "tables", "read_table": "tables"}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    # On first use, so that the command line handles Ctrl-C before NumPy starts to load.
    if name in _HOMES:
        home = f"gdviz.{_HOMES[name]}"
        with nullcontext() if home in sys.modules else interrupts_deferred():
            return getattr(import_module(home), name)
    raise AttributeError(f"module 'gdviz' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
