"""The edits that take a student through a lesson."""

from dataclasses import fields, replace

from gdviz.core.display import Display
from gdviz.core.experiment import Experiment
from gdviz.lessons import Lesson
from gdviz.state.app_state import AppState, Baseline, Document, LessonPlace, Origin, Snapshot
from gdviz.state.edits import change_display, switch_to


def open_step(
    state: AppState, lesson: Lesson, number: int = 0, instead: Experiment | None = None
) -> AppState:
    step = lesson.steps[number]
    before = state.place.before if state.place else state.snapshot
    place = LessonPlace(lesson, number, step.phases[0], before)
    experiment = instead or step.experiment
    display = step.ask_display if place.phase == "ask" else step.display
    snapshot = Snapshot(Document(experiment, Origin(), place), display, step.cursor)
    return switch_to(state, snapshot, Baseline(experiment, data_only=True))


def predict(state: AppState, guess: float | None) -> AppState:
    """Close the question, and bring back what was hidden for it. None skips it."""
    if state.place is None or state.place.phase != "ask":
        return state
    step = state.place.step
    hidden = {
        field.name: getattr(step.display, field.name)
        for field in fields(Display)
        if getattr(step.display, field.name) != getattr(step.ask_display, field.name)
    }
    place = replace(state.place, guess=guess, phase=step.phases[1])
    return change_display(replace(state, document=replace(state.document, place=place)), **hidden)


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
