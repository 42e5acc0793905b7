"""The edits that take a student through a lesson."""

from dataclasses import fields, replace

from gdviz.core.display import Display, Look, OpenQuestion
from gdviz.core.experiment import Experiment
from gdviz.homework.answers import Homework
from gdviz.lessons import Lesson
from gdviz.lessons.offers import RUN_IS_HIDDEN
from gdviz.state.app_state import AppState, Baseline, Document, LessonPlace, Origin, Snapshot
from gdviz.state.autosave import same_data
from gdviz.state.bookmarks import Bookmark
from gdviz.state.edits.basic import change_display, open_document, switch_to


def _display_at(place: LessonPlace) -> Display:
    step = place.step
    if place.phase != "ask":
        return step.display
    asking = step.ask_display
    question = OpenQuestion(asking.views, asking.panel, step.cursor)
    if step.is_homework:
        question = replace(question, refusal=RUN_IS_HIDDEN)
    return replace(asking, question=question)


def open_step(
    state: AppState, lesson: Lesson, number: int = 0, instead: Experiment | None = None
) -> AppState:
    step = lesson.steps[number]
    before = state.place.before if state.place else state.snapshot
    place = LessonPlace(lesson, number, step.phases[0], before)
    homework = state.homeworks.get((lesson.task_id, lesson.student))
    experiment = homework.experiment(number) if homework else instead or step.experiment
    display = _display_at(place)
    snapshot = Snapshot(Document(experiment, Origin(), place), display, step.cursor)
    return switch_to(state, snapshot, Baseline(experiment, data_only=True))


def open_homework(state: AppState, homework: Homework, number: int = 0) -> AppState:
    """Open a handout with these answers, and with any later ones that this window holds."""
    lesson = homework.lesson
    if held := state.homeworks.get((lesson.task_id, lesson.student)):
        homework = homework.with_later(held.as_json())
    return open_step(state.with_homework(homework), lesson, number)


def resume(
    state: AppState,
    bookmark: Bookmark,
    document: Document,
    baseline: Baseline,
    cursor: int | None,
    look: Look,
) -> AppState:
    """Open work that was kept in the middle of a lesson, at its place in that lesson."""
    if bookmark.homework:
        return open_homework(state, bookmark.homework, bookmark.number)
    before = state.place.before if state.place else state.snapshot
    place = LessonPlace(bookmark.lesson, bookmark.number, bookmark.phase, before, bookmark.guess)
    step = place.step
    experiment = document.experiment
    if same_data(experiment.frame, step.experiment.frame) and baseline.file is None:
        # Only other data counts as a change in a lesson, and a frame is known by its identity.
        experiment = replace(experiment, frame=step.experiment.frame)
        baseline = Baseline(experiment, data_only=True)
    own = _display_at(place)
    display = replace(
        look.display, controls=own.controls, question=own.question, hide_answers=bookmark.hide_answers
    )
    document = Document(experiment, document.origin, place)
    return open_document(state, document, baseline, cursor, replace(look, display=display))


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
    if state.display.open_question:  # “the end” has meant the question's step so far
        state = replace(state, playback=state.playback.at(step.cursor))
    state = replace(state, document=replace(state.document, place=place))
    return change_display(state, **hidden, question=None)


def explain(state: AppState) -> AppState:
    if state.place is None:
        return state
    return replace(state, document=replace(state.document, place=replace(state.place, phase="explain")))


def leave(state: AppState) -> AppState:
    """Go back to the work from before the lesson."""
    if state.place is None:
        return state
    before = state.place.before
    return switch_to(state, before, state.baselines[before.document.origin])
