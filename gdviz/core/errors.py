"""The two ways in which gdviz declines to finish a job."""

from collections.abc import Callable

# Long work calls this with the share that is done, from 0 to 1. Raising Cancelled in it stops the work.
Progress = Callable[[float], None]


class InputError(ValueError):
    """Bad input. The message says what happened, why, and what to do."""


class Cancelled(Exception):
    """The user stopped a long job."""
