"""All that the views need to draw one step."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from gdviz.core.arrays import Floats
from gdviz.core.catalog.views import Offer
from gdviz.core.data.dataset import Dataset
from gdviz.core.data.pixels import Size, picture_size
from gdviz.core.display import Display, offer_of
from gdviz.core.errors import Progress
from gdviz.core.experiment import Experiment
from gdviz.core.i18n import _
from gdviz.core.settings.spec import RunSpec
from gdviz.diagnosis.program import LoopHistory
from gdviz.explain.comparison import run_names
from gdviz.loops import Check
from gdviz.training import ternary
from gdviz.training.choosing import (
    USUAL_FOLDS,
    ValidationCurve,
    growing_curve,
    suitably_scaled,
    variable_options,
)
from gdviz.training.run import Run
from gdviz.training.sweeps import Basins, RateSweep, sweep_rates, sweep_starts

Unit = tuple[int, int]  # a network's column, counted from the inputs, and an index in it
_ROUNDING = 1e-6  # of a step


def _level_step(run: Run, step: int, other: Run, display: Display) -> float:
    """Return the other run's step that is level with this one. In epochs, they have seen as many rows."""
    return float(other.plan.step_at(run.plan.epoch_at(step))) if display.epochs else step


@dataclass(frozen=True, eq=False)
class Results:
    """An experiment with its runs, as far as they have got."""

    experiment: Experiment
    data: Dataset | None = None
    runs: tuple[Run | None, ...] = (None,)  # one for each of its specs
    refusals: tuple[str, ...] = ("",)  # why a run is None
    origin: object = None  # changes when other data is opened
    watched: Check | None = None  # with it, the runs are a learner's own loop and any right one
    history: LoopHistory | None = None  # in place of runs, for a loop that gdviz cannot run itself

    @property
    def finished(self) -> bool:
        return all(run is None or run.finished for run in self.runs)

    @cached_property
    def picture(self) -> Size | None:
        """This is the size of the pictures, if the features are pixels and a run has accepted them."""
        run = self.runs[0]
        return picture_size(self.data, run.plan.spec.image) if run and self.data else None

    @cached_property
    def offer(self) -> Offer:
        """This is what the first run has for the views to draw, or before there is one, its settings."""
        run = self.runs[0]
        if run is None:
            return offer_of(self.experiment.spec)
        offer = offer_of(run.plan.spec, self.picture)
        if offer.has_data and self.data is None:  # an objective of its own, which the settings do not know
            offer = Offer(offer.setups)
        return replace(offer, parameters=run.trace.size)

    @property
    def repeatable(self) -> Run:
        """This is the first run that follows from its settings, as a learner's own loop may not."""
        run = self.runs[-1 if self.watched else 0]
        assert run is not None
        return run

    @property
    def names(self) -> list[str]:
        return [_("your loop"), _("the right loop")][: len(self.runs)] if self.watched else self._names

    @cached_property
    def _names(self) -> list[str]:
        return run_names(
            self.experiment.specs[: len(self.runs)], [run.plan if run else None for run in self.runs]
        )

    @cached_property
    def numbered(self) -> list[tuple[int, Run]]:
        """These are the runs in the order of drawing: the one that the controls edit is last, on top."""
        return [(number, run) for number, run in enumerate(self.runs) if run][::-1]

    @cached_property
    def search(self) -> ternary.Search:
        assert self.runs[0] is not None
        return ternary.ternary_search(self.runs[0])

    def last_step(self, display: Display) -> int:
        """Return the last step that the cursor can reach."""
        searching = display.ternary and self.runs[0] and self.runs[0].trace.size == 1
        ends = (
            math.ceil(_level_step(run, run.steps, self.runs[0] or run, display) - _ROUNDING)
            for _number, run in self.numbered
        )
        last = max([ternary.STEPS if searching else 0, *ends])
        question = display.open_question
        return last if question is None or question.last_step is None else min(last, question.last_step)


@dataclass(frozen=True)
class Sweep:
    """Many runs that are made for a view, and only while it is shown."""

    # What the result depends on. That leaves out what the sweep varies, so that adopting one of its
    # settings does not start it again.
    key: Callable[[Run, Display], object]
    compute: Callable[
        [Run, Display, Progress], Iterable[Any]
    ]  # each result takes the place of the one before


def _without_rate(run: Run) -> RunSpec:
    return replace(
        run.plan.spec, learning_rate=None, kept_scale="none", kept_start=False, threshold=RunSpec.threshold
    )


def _rates_key(run: Run, display: Display) -> object:
    spec = _without_rate(run)
    if display.heat_map:
        optimizer = spec.optimizer if "momentum" in spec.constants else "momentum"
        spec = replace(spec, momentum=0.0, optimizer=optimizer)
    return run.plan.objective, spec, run.plan.schedule, display.heat_map


def _starts_key(run: Run, display: Display) -> object:
    spec = replace(_without_rate(run), start=None)
    plane = (display.plane, display.principal, display.weight)
    return run.plan.objective, spec, run.plan.schedule, run.plan.rate, plane


def _varied(run: Run, display: Display) -> str:
    options = variable_options(run.plan.spec)
    return display.varied if display.varied in options else options[0]


def _curve_key(run: Run, display: Display) -> object:
    option = _varied(run, display)
    spec = suitably_scaled(run.plan.spec, option)
    fixed = (1,) * len(spec.hidden or [0]) if option == "hidden" else 1
    return run.data, option, spec.changed(threshold=RunSpec.threshold, **{option: fixed})


def _curves(run: Run, display: Display, progress: Progress) -> Iterable[ValidationCurve]:
    return growing_curve(run.data, run.plan.spec, _varied(run, display), None, USUAL_FOLDS, progress)


# Each has the name of the field of `Scene` that holds its result.
SWEEPS = {
    "sweep": Sweep(_rates_key, lambda run, display, progress: [sweep_rates(run, display.heat_map, progress)]),
    "basins": Sweep(_starts_key, lambda run, display, progress: [sweep_starts(run, display, progress)]),
    "curve": Sweep(_curve_key, _curves),
}


@dataclass(frozen=True, eq=False)
class Scene:
    results: Results
    step: int = 0
    display: Display = field(default_factory=Display)
    sweep: RateSweep | None = None
    basins: Basins | None = None
    curve: ValidationCurve | None = None
    check: Check | None = None
    lit_row: int | None = None  # of the dataset
    dragging: bool = False
    lit_unit: Unit | None = None

    @property
    def content(self) -> tuple[object, ...]:
        """This is all of the scene that does not change with the step or the pointer."""
        return self.results, self.display, self.check, *(getattr(self, name) for name in SWEEPS)

    @property
    def has_run(self) -> bool:
        return self.results.runs[0] is not None

    @property
    def run(self) -> Run:
        run = self.results.runs[0]
        assert run is not None
        return run

    @property
    def runs(self) -> tuple[Run, ...]:
        return tuple(run for _number, run in self.results.numbered)

    @property
    def now(self) -> int:
        """This is the first run's step, which stays at its end while longer runs go on."""
        return self.step_of(self.run)

    @property
    def offer(self) -> Offer:
        return self.results.offer

    def parameters_of(self, run: Run) -> Floats:
        """Return the run's parameters at the cursor."""
        return run.trace.parameters[self.step_of(run)]

    def step_of(self, run: Run) -> int:
        step = _level_step(self.results.runs[0] or run, self.step, run, self.display)
        return min(int(step + _ROUNDING), run.steps)

    def revealed(self, run: Run) -> Run:
        """Return the run, cut off at the cursor while the answers are hidden."""
        if not self.display.hide_answers:
            return run
        return Run(run.plan, run.trace.until(self.step_of(run), "running"))

    @property
    def last_step(self) -> int:
        return self.results.last_step(self.display)

    @property
    def told_last_step(self) -> int | None:
        return None if self.display.hide_answers else self.last_step
