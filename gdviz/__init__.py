"""gdviz: gradient descent on your own data. Importing it loads neither Qt nor TensorFlow."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gdviz.api import (
        InputError,
        Run,
        Table,
        fit,
        fit_table,
        generate,
        predict_table,
        read_table,
        ternary_search,
    )

__all__ = [
    "InputError",
    "Run",
    "Table",
    "fit",
    "fit_table",
    "generate",
    "predict_table",
    "read_table",
    "ternary_search",
]


def __getattr__(name: str) -> Any:
    # On first use, so that the command line handles Ctrl-C before NumPy starts to load.
    if name in __all__:
        return getattr(import_module("gdviz.api"), name)
    raise AttributeError(f"module 'gdviz' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
