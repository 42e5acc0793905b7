"""Edits: pure functions from one state to the next. One that raises InputError changes nothing."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from gdviz.core.display import Display, Look, Zoom
from gdviz.core.errors import InputError
from gdviz.core.experiment import Experiment
from gdviz.core.i18n import _
from gdviz.core.settings.fields import OPTIONS
from gdviz.explain.comparison import validation_fraction_for
from gdviz.files.atomic import Fingerprint
from gdviz.files.experiment_file import SCENES, LookWithScenes
from gdviz.homework.settings import as_marked
from gdviz.lessons.offers import RUN_IS_HIDDEN, check_offered
from gdviz.state.app_state import AppState, Baseline, Document, Dragging, Origin, Snapshot
from gdviz.state.playback import resting_step
from gdviz.training.auto import Choices

Edit = Callable[[AppState], AppState]

_FIRST_QUIZ: dict[str, Any] = {"graph_moves": None, "graph_asked": "", "graph_answers": ()}
# These fields of a display point into the data or the parameters.
_FOR_OTHER_DATA: dict[str, Any] = {"feature": None, "feature_pair": None, "adding_label": "", "predict": ""}
_FOR_OTHER_DATA |= {"weight": 0, "plane": (0, -1), "network_page": 0, "graph_row": 0, **_FIRST_QUIZ}
_FOR_OTHER_DATA |= {"confusion_cell": None}
_MOST_UNDO_STEPS = 300
_MOST_UNDO_BYTES = 1_000_000_000
_SMALL_TABLE = 10_000  # rows; the undo steps of a smaller one are not worth weighing


def edit_experiment(state: AppState, change: Callable[[Experiment], Experiment]) -> AppState:
    """Change the experiment, as one step of undo or as a part of the drag."""
    experiment = change(state.experiment)
    if experiment == state.experiment:
        return state
    if state.place:
        check_offered(state.place.step, state.experiment, experiment)
    if state.place and state.homework:
        experiment = as_marked(state.place.step, state.experiment, experiment)
    document = replace(state.document, experiment=experiment)
    if state.drag and state.drag.before is not state.document:
        return _showing(state, document)
    return _pushed(state, document)


def set_options(state: AppState, options: Mapping[str, Any]) -> AppState:
    run = state.results.runs[0]
    if options.get("learning_rate") is not None and run and state.experiment.spec.scale == "auto":
        options = {"kept_scale": run.objective.scale, **options}  # a new rate keeps the scaling that is shown
    if options.get("learning_rate") is not None and state.experiment.spec.start_follows_rate:
        options = {"kept_start": True, **options}  # and the start
    if OPTIONS["early_stopping"].read(options.get("early_stopping")):
        options = {"validation_fraction": validation_fraction_for(state.experiment.spec), **options}
    if "start" in options:
        state = replace(state, playback=state.playback.at(0))
    return edit_experiment(
        state, lambda experiment: _racing_along(experiment, experiment.with_options(**options))
    )


def _racing_along(old: Experiment, new: Experiment) -> Experiment:
    """On a function, other optimizers that set out with the first run move with its start."""
    if new.spec.fits_data or new.spec.start == old.spec.start:
        return new
    pinned = (
        spec.changed(start=new.spec.start)
        if spec.start == old.spec.start and spec.optimizer != old.spec.optimizer
        else spec
        for spec in new.pinned
    )
    return replace(new, pinned=tuple(pinned))


def _showing(state: AppState, document: Document) -> AppState:
    state = replace(state, document=document, stopped=False, lit_row=None, lit_unit=None, released=None)
    if state.place and state.homework and state.place.step.goal:  # what is shown is what is handed in
        return state.with_homework(state.homework.solved(state.place.number, document.experiment))
    return state


def _pushed(state: AppState, document: Document) -> AppState:
    steps = (*state.undo, state.snapshot)[-_MOST_UNDO_STEPS:]
    if document.experiment.frame.rows > _SMALL_TABLE:
        while len(steps) > 1 and _bytes([document, *(step.document for step in steps)]) > _MOST_UNDO_BYTES:
            steps = steps[1:]
    documents = [document, *(step.document for step in steps)]
    documents += [each.place.before.document for each in documents if each.place]
    baselines = {each.origin: state.baselines[each.origin] for each in documents}
    return _showing(replace(state, undo=steps, redo=(), baselines=baselines), document)


def _bytes(documents: list[Document]) -> int:
    columns = {column for document in documents for column in document.experiment.frame.columns}
    return sum(column.values.nbytes for column in columns)


def change_display(state: AppState, /, **fields: Any) -> AppState:
    return replace(state, display=replace(state.display, **fields))


def set_zoom(state: AppState, view: str, zoom: Zoom | None) -> AppState:
    others = {name: kept for name, kept in state.zooms.items() if name != view}
    return replace(state, zooms=others | ({view: zoom} if zoom else {}))


def toggle_answers(state: AppState) -> AppState:
    if state.run_is_withheld:
        raise InputError(_(RUN_IS_HIDDEN))
    return change_display(state, hide_answers=not state.display.hide_answers, **_FIRST_QUIZ)


def clear_points(state: AppState) -> AppState:
    """Remove every row. The step and the zooms go too, since they belonged to the old points."""
    return replace(edit_experiment(state, Experiment.cleared), playback=state.playback.at(0), zooms={})


# Other documents


def switch_to(state: AppState, snapshot: Snapshot, baseline: Baseline) -> AppState:
    """Go to another document, and take the prepared scenes along. This can be undone like any edit."""
    document = replace(snapshot.document, scenes=state.document.scenes, scene_index=None)
    state = replace(end_drag(state), baselines={**state.baselines, document.origin: baseline})
    return _as_left(_pushed(state, document), snapshot)


def _amended(state: AppState, /, **fields: Any) -> AppState:
    """Change fields of the document within the same step of undo."""
    return replace(state, document=replace(state.document, **fields))


def _as_left(state: AppState, snapshot: Snapshot) -> AppState:
    playback = state.playback.at(snapshot.step)
    return replace(
        state, display=snapshot.display, zooms=snapshot.zooms, enlarged=snapshot.enlarged, playback=playback
    )


def open_document(
    state: AppState, document: Document, baseline: Baseline, step: int | None = 0, look: Look | None = None
) -> AppState:
    """A document without a look or scenes of its own takes over those that are there."""
    if isinstance(look, LookWithScenes):
        scenes = tuple(
            Snapshot.of(Document(each.experiment, Origin()), each.step, each.look or Look())
            for each in look.scenes
        )
        baseline = replace(baseline, scenes=scenes if baseline.file else ())
        return _amended(switch_to(state, Snapshot.of(document, step, look), baseline), scenes=scenes)
    if look is not None:
        return switch_to(state, Snapshot.of(document, step, look), baseline)
    display = state.place.before.display if state.place else state.display
    display = replace(display, **_FOR_OTHER_DATA)
    if document.experiment.spec.fits_data != state.experiment.spec.fits_data:
        display = replace(display, views=Display.views)
    return switch_to(state, Snapshot(document, display, step, enlarged=state.enlarged), baseline)


def mark_overwritten(state: AppState, path: Path) -> AppState:
    """What came from that file is no longer in it, so it counts as unsaved."""
    baselines = {
        origin: Baseline(None, old.file) if old.file and old.file.path == path else old
        for origin, old in state.baselines.items()
    }
    return replace(state, baselines=baselines)


def mark_saved(state: AppState, document: Document, file: Fingerprint) -> AppState:
    state = mark_overwritten(state, file.path)
    baseline = Baseline(document.experiment, file, scenes=document.scenes)
    return replace(state, baselines={**state.baselines, document.origin: baseline})


# Prepared scenes


def keep_scene(state: AppState) -> AppState:
    """Add what is shown as a scene, after the current one. A lesson's question is no part of it."""
    state = end_drag(state)
    scenes = state.document.scenes
    SCENES.check(len(scenes) + 1)
    index = len(scenes) if state.document.scene_index is None else state.document.scene_index + 1
    kept = replace(state.snapshot, document=Document(state.experiment, state.origin))
    scenes = (*scenes[:index], kept, *scenes[index:])
    return _pushed(state, replace(state.document, scenes=scenes, scene_index=index))


def remove_scenes(state: AppState, indices: Collection[int]) -> AppState:
    scenes = tuple(each for index, each in enumerate(state.document.scenes) if index not in indices)
    return _pushed(end_drag(state), replace(state.document, scenes=scenes, scene_index=None))


def show_scene(state: AppState, index: int) -> AppState:
    """Open a scene as it was kept, under a new origin. Save still writes to the same file."""
    if index not in range(len(state.document.scenes)):
        return state
    scene = state.document.scenes[index]
    document = Document(scene.document.experiment, replace(scene.document.origin))
    file = state.baseline.file if state.path else None
    # If the file no longer holds the work, its scenes are unsaved too.
    saved_scenes = state.baseline.scenes if state.baseline.experiment else ()
    baseline = Baseline(document.experiment, file, scenes=saved_scenes)
    return _amended(switch_to(state, replace(scene, document=document), baseline), scene_index=index)


# Undo


def undo(state: AppState) -> AppState:
    state = end_drag(state)
    if not state.undo:
        return state
    return _restored(replace(state, undo=state.undo[:-1], redo=(*state.redo, state.snapshot)), state.undo[-1])


def redo(state: AppState) -> AppState:
    state = end_drag(state)
    if not state.redo:
        return state
    return _restored(replace(state, undo=(*state.undo, state.snapshot), redo=state.redo[:-1]), state.redo[-1])


def _restored(state: AppState, snapshot: Snapshot) -> AppState:
    """A saved experiment or a lesson's step chooses the views, so they come and go with it."""
    document = snapshot.document
    if document.origin is not state.origin:
        state = _as_left(state, snapshot)
    elif document.place != state.place:  # within a lesson's step, undo does not take a prediction back
        document = replace(document, place=state.place)
    return _showing(state, document)


# Drags


def begin_drag(state: AppState) -> AppState:
    """Until `end_drag`, edits are one step of undo and auto's choices hold still."""
    if state.drag:
        return state
    runs = state.results.runs if state.up_to_date else ()
    held = tuple(Choices.of(run.plan) if run else None for run in runs)
    return replace(state, drag=Dragging(state.document, held))


def end_drag(state: AppState) -> AppState:
    if not state.drag:
        return state
    return replace(state, drag=None, released=state.held[0] if state.held else None)


# The cursor


def go_to(state: AppState, step: int | None) -> AppState:
    """The last step stands for the end, which follows later edits, unless early stopping keeps another."""
    last = state.scene.last_step
    if step is not None:
        step = min(max(step, 0), last)
    if 0 < last == step == resting_step(state.results, state.display):
        step = None
    return replace(state, playback=state.playback.at(step))


def pause(state: AppState) -> AppState:
    return replace(state, playback=replace(state.playback, playing=False))


def toggle_play(state: AppState) -> AppState:
    if state.playback.playing:
        return pause(state)
    return replace(state, playback=state.playback.started(state.scene.last_step, state.results.finished))


def stop_computing(state: AppState) -> AppState:
    return replace(pause(state), stopped=True)


def resume_computing(state: AppState) -> AppState:
    return replace(state, stopped=False)
