"""Compiles the networks that the next click on + or − may ask for, while the hand rests."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from gdviz.core.errors import InputError
from gdviz.objectives.objective import objective_for
from gdviz.state.edits.layers import resized
from gdviz.state.worker import Ticket
from gdviz.training.auto import make_plan
from gdviz.training.recording import whole_trace
from gdviz.training.run import Run

Shape = tuple[int, ...]
Click = tuple[int | None, int]  # the layer and the change, as `resized` takes them

_MOST_SHAPES = 8  # more would push the loops of pinned runs and of trials out of the engine's cache
_MOST_WORK = 1_000_000  # multiplications a step, above which a run takes longer than its compilation


def _clicks(hidden: Shape) -> list[Click]:
    return [(layer, change) for change in (1, -1) for layer in (*range(len(hidden)), None)]


class NextShapes:
    """It works only once a network has been resized, since most runs never are."""

    def __init__(self) -> None:
        self._hidden: Shape = ()
        self._last_click: list[Click] = []  # those that may have led to this shape
        # A compilation cannot be interrupted, so it must not be on the thread that the next run needs.
        self.thread = ThreadPoolExecutor(1, "gdviz next shapes")

    def follow(self, hidden: Shape) -> None:
        """Note the hidden layers of each request."""
        if hidden != self._hidden:
            before, self._hidden = self._hidden, hidden
            self._last_click = [click for click in _clicks(before) if resized(before, *click) == hidden]

    def prepare(self, run: Run, ticket: Ticket) -> None:
        """Compile the shapes around this run's until its ticket is stale. The same click again is first."""
        hidden = run.plan.spec.hidden
        if hidden and self._last_click and run.plan.work_a_step <= _MOST_WORK:
            shapes = dict.fromkeys(resized(hidden, *click) for click in self._last_click + _clicks(hidden))
            for shape in list(shapes)[:_MOST_SHAPES]:
                self.thread.submit(_compile, run, shape, ticket)


def _compile(run: Run, hidden: Shape, ticket: Ticket) -> None:
    if not ticket.stale:
        with suppress(InputError):  # the shape is over a limit
            spec = run.plan.spec.changed(hidden=hidden)
            whole_trace(make_plan(objective_for(run.data, spec), spec, provisional=True).for_steps(0))
