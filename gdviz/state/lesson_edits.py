"""The edits that take a student through a lesson."""

from dataclasses import replace

from gdviz.core.experiment import Experiment
from gdviz.lessons import Lesson
from gdviz.state.app_state import AppState, Baseline, Document, LessonPlace, Origin, Snapshot
from gdviz.state.edits import switch_to

_TELLING_PANELS = ("working", "steps", "results", "compare")


def open_step(
    state: AppState, lesson: Lesson, number: int = 0, instead: Experiment | None = None
) -> AppState:
    step = lesson.steps[number]
    before = state.place.before if state.place else state.snapshot
    place = LessonPlace(lesson, number, "ask" if step.ask else "try" if step.task else "explain", before)
    experiment = instead or step.experiment
    display = step.display
    if step.ask and display.panel in _TELLING_PANELS:  # its numbers would give the prediction away
        display = replace(display, panel="")
    snapshot = Snapshot(Document(experiment, Origin(), place), display, step.cursor)
    return switch_to(state, snapshot, Baseline(experiment, data_only=True))


def predict(state: AppState, guess: int | None) -> AppState:
    if state.place is None:
        return state
    step = state.place.step
    place = replace(state.place, guess=guess, phase="try" if step.task else "explain")
    display = replace(state.display, panel=step.display.panel or state.display.panel)
    return replace(state, document=replace(state.document, place=place), display=display)


def explain(state: AppState) -> AppState:
    if state.place is None:
        return state
    return replace(state, document=replace(state.document, place=replace(state.place, phase="explain")))


def leave(state: AppState) -> AppState:
    """Back to the work from before the lesson."""
    if state.place is None:
        return state
    before = state.place.before
    return switch_to(state, before, state.baselines[before.document.origin])
