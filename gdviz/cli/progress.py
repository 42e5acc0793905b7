"""A progress line for the terminal."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from gdviz.core.errors import Progress
from gdviz.core.i18n import _


@contextmanager
def terminal_progress(label: str) -> Iterator[Progress]:
    """Shows on standard error once the work has taken a moment, and only if that is a terminal."""
    due = time.monotonic() + 0.5
    width = 0

    def show(share: float) -> None:
        nonlocal due, width
        if time.monotonic() >= due and sys.stderr.isatty():
            line = _("{task} {share} (Ctrl-C cancels)").format(task=label, share=f"{share:4.0%}")
            width = len(line.encode())  # first, since Ctrl-C may come as soon as the line is seen
            print("\r" + line, end="", file=sys.stderr, flush=True)
            due = time.monotonic() + 0.1

    try:
        yield show
    finally:
        if width:
            print("\r" + " " * width + "\r", end="", file=sys.stderr, flush=True)
