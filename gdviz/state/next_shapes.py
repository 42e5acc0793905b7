"""Compiles the networks that the next click on + or − may ask for, while the pointer is near the buttons."""

import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from gdviz.core.errors import InputError
from gdviz.objectives.objective import objective_for
from gdviz.state.app_state import AppState
from gdviz.state.edits.layers import resized
from gdviz.state.worker import Post, Ticket, Worker
from gdviz.training.auto import make_plan
from gdviz.training.recording import whole_trace
from gdviz.training.run import Run

Shape = tuple[int, ...]
Click = tuple[int | None, int]  # the layer and the change, as `resized` takes them

_MOST_SHAPES = 8  # more could push the loops of pinned runs and of trials out of the engine's cache
_FIRST_PICTURE = 0.08  # seconds in which the last click is drawn; tracing would slow that down


def _clicks(hidden: Shape) -> list[Click]:
    return [(layer, change) for layer in (None, *range(len(hidden))) for change in (1, -1)]


def likely_shapes(before: Shape, hidden: Shape) -> list[Shape]:
    """List the shapes that are one click from `hidden`. A repeat of the click that led to it comes first."""
    repeats = [click for click in _clicks(before) if resized(before, *click) == hidden]
    shapes = [resized(hidden, *click) for click in repeats + _clicks(hidden)]
    if repeats and len(shapes[0]) == len(hidden):  # clicks on a width come quicker than a compilation
        shapes.insert(1, resized(shapes[0], *repeats[0]))
    return list(dict.fromkeys(shapes))[:_MOST_SHAPES]


class NextShapes:
    """A compilation cannot be interrupted, so this has a thread apart from the one that the runs need."""

    def __init__(self, post: Post) -> None:
        self.worker = Worker("next shapes", post)
        self._before: Shape = ()
        self._hidden: Shape = ()
        self._followed: object = None

    def follow(self, state: AppState) -> None:
        hidden = state.experiment.spec.hidden or ()
        if hidden != self._hidden:
            self._before, self._hidden = self._hidden, hidden
        run = state.results.runs[0]
        is_near = state.pointed_view == "network" and state.engine_ready and state.up_to_date
        if not (is_near and run and run.plan.is_small_network):
            self._followed = None
            self.worker.cancel()
        elif self._followed is not run.plan:
            self._followed = run.plan
            self.worker.submit(partial(_compile, run, likely_shapes(self._before, hidden)))


def _compile(run: Run, shapes: Sequence[Shape], ticket: Ticket) -> None:
    time.sleep(_FIRST_PICTURE)
    for hidden in shapes:
        ticket.progress(0)
        with suppress(InputError):  # the shape is over a limit
            spec = run.plan.spec.changed(hidden=hidden)
            whole_trace(make_plan(objective_for(run.data, spec), spec, provisional=True).for_steps(0))
