"""The long work that commands share, with a line of progress: opening a SOURCE, and running it."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gdviz.cli.flags import doubt_with_flag, offer_with_flags
from gdviz.core.errors import InputError, Progress
from gdviz.core.experiment import Experiment
from gdviz.core.i18n import _
from gdviz.core.settings.spec import RunSpec
from gdviz.sources import Opened, Request, open_source, reading_notes
from gdviz.tables import explain_choice
from gdviz.training.execute import complete
from gdviz.training.run import Run

_QUIET = 0.5  # seconds; shorter work shows no progress
_BETWEEN_UPDATES = 0.1  # seconds


@contextmanager
def terminal_progress(label: str) -> Iterator[Progress]:
    """Show progress on standard error once the work has taken a moment, and only if that is a terminal."""
    due = time.monotonic() + _QUIET
    width = 0

    def show(share: float) -> None:
        nonlocal due, width
        if time.monotonic() >= due and sys.stderr.isatty():
            line = _("{task} {share} (Ctrl-C cancels)").format(task=label, share=f"{share:4.0%}")
            width = len(line.encode())  # first, since Ctrl-C may come as soon as the line is seen
            print("\r" + line, end="", file=sys.stderr, flush=True)
            due = time.monotonic() + _BETWEEN_UPDATES

    try:
        yield show
    finally:
        if width:
            print("\r" + " " * width + "\r", end="", file=sys.stderr, flush=True)


def opened(request: Request) -> Opened:
    """Doubts about the reading go to standard error, so that they are seen beside any output."""
    with terminal_progress(_("Reading")) as progress:
        source = open_source(request, progress)
    if not source.experiment.spec.fits_data and (request.x or request.y is not None):
        raise InputError(_("A function has no columns to choose. Leave out --x and --y."))
    for doubt in source.table.doubts if source.table else ():
        print(doubt_with_flag(doubt), file=sys.stderr)
    return source


def notes_on(source: Opened) -> list[str]:
    data = source.experiment.data_to_fit
    notes = reading_notes(source.table, data) if source.table else []
    if source.offer:
        notes.append(offer_with_flags(source.offer, source.experiment.frame))
    if data and data.dropped_note():
        notes.append(data.dropped_note())
    return notes


def about_the_source(source: Opened) -> list[str]:
    """Say which columns were chosen and what was left out, or else which function is descended."""
    experiment = source.experiment
    if not experiment.spec.fits_data and (function := experiment.spec.formula):
        return [f"f({', '.join(function.names)}) = {function.right_side}"]
    return [*explain_choice(experiment.frame, experiment.selection), *notes_on(source)]


def run_of(experiment: Experiment, spec: RunSpec | None = None) -> Run:
    with terminal_progress(_("Descending")) as progress:
        return complete(experiment.data, spec or experiment.spec, progress)


def check_outputs(inputs: list[str | None], outputs: list[str | None]) -> None:
    """Refuse, before any work, to write over an input or to write one file twice."""
    taken = [Path(name) for name in inputs if name]
    for path in (Path(name) for name in outputs if name):
        if any(_same_file(path, other) for other in taken):
            message = _("{path} is already an input or output of this command. Choose another name.")
            raise InputError(message.format(path=path))
        taken.append(path)


def _same_file(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:
        return one.resolve() == other.resolve()
