"""Computes an experiment's runs in the background, and hands them over as they grow."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from gdviz.core.data.dataset import Dataset
from gdviz.core.errors import InputError
from gdviz.core.experiment import Experiment, first_points
from gdviz.core.i18n import _
from gdviz.core.limits import OUT_OF_MEMORY
from gdviz.core.settings.spec import RunSpec
from gdviz.diagnosis.status import assess
from gdviz.engine import runtime
from gdviz.objectives.objective import objective_for
from gdviz.state.notices import without_flags
from gdviz.state.scene import Results
from gdviz.state.worker import Post, Ticket, Worker
from gdviz.training.auto import Choices, make_plan
from gdviz.training.execute import complete, execute
from gdviz.training.recording import interruptible
from gdviz.training.run import Run

_FIRST_PICTURE = 0.012  # seconds
_LATER_PICTURES = 0.12  # seconds
_WIDE_PICTURES = 1.0  # seconds; drawing a wide model takes much of the time that its descent needs
_PATIENCE = 0.8  # seconds for which an awaited step is waited for
DRAG_REST = 0.1  # seconds for which a drag must rest before trial runs begin
# What the window asks of a pinned run is prepared only above these, since below them it takes no time.
_QUICK_ROWS = 1_000
_QUICK_WORK = 100
_QUICKLY_SCORED_ROWS = 10_000


@dataclass
class _Growing:
    run: Run | None = None
    refusal: str = ""
    rest: Iterator[Run] | None = None
    is_assessed: bool = False

    @property
    def awaits_trials(self) -> bool:
        if self.run is None or self.is_assessed:
            return False
        return self.run.finished and not self.run.evident_status

    @property
    def shown(self) -> Run | None:
        """A run counts as finished only once its status is known, so the window never has to work it out."""
        if self.run is None or not self.awaits_trials:
            return self.run
        return replace(self.run, trace=replace(self.run.trace, ending="running"))

    def assess(self, ticket: Ticket) -> None:
        """Run the trials that decide the run's status. A newer request cancels them."""
        if self.run is not None and self.awaits_trials:
            with interruptible(lambda: ticket.progress(0)):
                self.is_assessed = bool(assess(self.run))

    def grow(self) -> None:
        if self.rest is None or self.run is None or self.run.finished:
            return
        try:
            self.run = next(self.rest)
        except MemoryError:
            self.run = None
            self.refusal = _(OUT_OF_MEMORY)


class Runner:
    def __init__(self, post: Post, deliver: Callable[[Results], object]) -> None:
        self.worker = Worker("runs", post)
        self._post = post
        self._deliver = deliver
        # Only the runs of the newest request, so that an edit to one of them leaves the others alone.
        self._growing: dict[tuple[Dataset | None, RunSpec, Choices | None, bool], _Growing] = {}
        self._published: tuple[Run | None, ...] = ()

    def request(
        self,
        experiment: Experiment,
        origin: object,
        held: Sequence[Choices | None],
        ready: bool,
        awaited: float = 0,
    ) -> None:
        self.worker.submit(lambda ticket: self._compute(ticket, experiment, origin, held, ready, awaited))

    def hand_over(self, results: Results) -> None:
        """Deliver runs that are already made, in their turn, so that no earlier request overtakes them."""
        self.worker.submit(lambda _ticket: self._publish(results))

    def _compute(
        self,
        ticket: Ticket,
        experiment: Experiment,
        origin: object,
        held: Sequence[Choices | None],
        ready: bool,
        awaited: float,
    ) -> None:
        due = time.perf_counter() + _FIRST_PICTURE
        patience = due + _PATIENCE
        count = len(experiment.specs)
        try:
            data = experiment.data_to_fit
        except InputError as error:
            self._publish(Results(experiment, None, (None,) * count, (without_flags(error),) * count, origin))
            return
        # A refusal is not reused, since the language may have changed.
        known = {key: each for key, each in self._growing.items() if each.run}
        keys = []
        for spec, choice in zip(experiment.specs, [*held, *[None] * count], strict=False):
            is_usual = spec.threshold == RunSpec.threshold  # the threshold has no part in descent
            trained = spec if is_usual else replace(spec, threshold=RunSpec.threshold)
            is_known = (data, trained, None, ready) in known  # then a drag holds that run's own choices
            keys.append((data, trained, None if is_known else choice, ready))
        if all(key in known for key in keys):
            awaited = 0  # no run starts again, so none can fall back behind the cursor
        self._growing = known = {key: known[key] for key in keys if key in known}  # which frees the others
        self._growing = {key: known.get(key) or _begun(*key) for key in keys}
        growing = [self._growing[key] for key in keys]
        while True:
            # One round is always finished and shown, so that a continuous drag keeps getting pictures.
            for each in growing if ready else ():
                each.grow()
            runs = tuple(each.shown for each in growing)
            refusals = tuple(each.refusal for each in growing)
            results = Results(experiment, data, runs, refusals, origin)
            done = not ready or all(each.run is None or each.run.finished for each in growing)
            is_short = any(run and not run.finished and run.steps < awaited for run in runs)
            if is_short and not done and time.perf_counter() < patience:
                continue
            if done or time.perf_counter() > due:
                self._publish(results)
                is_wide = any(run and run.objective.is_wide for run in runs)
                due = time.perf_counter() + (_WIDE_PICTURES if is_wide else _LATER_PICTURES)
                if done and ready and not results.finished:
                    _assess(growing, ticket, is_dragging=any(held))
                    self._publish(replace(results, runs=tuple(each.run for each in growing)))
                if done or ticket.stale:
                    return
            elif ticket.stale and due - time.perf_counter() > _FIRST_PICTURE:
                return

    def _at_threshold(self, run: Run, threshold: float) -> Run:
        """Return the run under this threshold. Only its scores have to be worked out again."""
        alike = [each for each in (*self._published, run) if each and each.trace is run.trace]
        same = [each for each in alike if each.plan.spec.threshold == threshold]
        if same:
            return same[0]
        moved = Run(replace(run.plan, spec=replace(run.plan.spec, threshold=threshold)), run.trace)
        cached = {name: value for name, value in vars(alike[0]).copy().items() if name != "scores"}
        vars(moved).update(cached, plan=moved.plan)
        return moved

    def _publish(self, results: Results) -> None:
        if not results.watched:
            pairs = zip(results.runs, results.experiment.specs, strict=True)
            self._published = tuple(run and self._at_threshold(run, spec.threshold) for run, spec in pairs)
            results = replace(results, runs=self._published)
        for run in filter(None, results.runs):
            is_small = run.objective.rows <= _QUICK_ROWS and run.objective.work <= _QUICK_WORK
            if run is results.runs[0] or not (is_small and run.criterion.keeps_every_step):
                _prepare(run)
        self._post(lambda: self._deliver(results))


def _assess(growing: Sequence[_Growing], ticket: Ticket, *, is_dragging: bool) -> None:
    due = time.perf_counter() + (DRAG_REST if is_dragging else 0)
    while time.perf_counter() < due and not ticket.stale:
        time.sleep(0.002)
    ticket.progress(0)
    for each in growing:
        each.assess(ticket)


def _begun(data: Dataset | None, spec: RunSpec, held: Choices | None, ready: bool) -> _Growing:
    try:
        plan = make_plan(objective_for(data, spec), spec, held, provisional=not ready)
    except InputError as error:
        return _Growing(refusal=without_flags(error))
    except MemoryError:
        return _Growing(refusal=_(OUT_OF_MEMORY))
    return _Growing(Run(plan, plan.before_descent()), rest=execute(plan, persist=held is None))


def _prepare(run: Run) -> object:
    """Work out here what the window will ask for. On a large table it would stall there."""
    objective = run.objective
    prepared: list[object] = [
        run.trace.cost,
        run.cost,
        objective.sketch(),
        objective.sketch(400),
        [objective.cost_on(part, run.plan.start, most_rows=1) for part in ("validation", "test")],
        objective.reference.negligible_cost,
        objective.reference.units,
        run.plan.limit,
        run.best_cost,
    ]
    if run.finished:
        prepared.append(assess(run))
    if run.finished and run.objective.rows > _QUICKLY_SCORED_ROWS:
        prepared += [run.scores, run.steps_to_within_a_percent]
    return prepared


def load_tensorflow() -> str:
    """Load TensorFlow, and return why that failed, or an empty text."""
    try:
        with runtime.uncollected():
            runtime.preload_libraries()
            experiment = first_points()
            complete(experiment.data, experiment.spec)  # compiles the usual loop
    except Exception as error:
        return str(error) or type(error).__name__
    return ""
