"""Keeps the answers out of every picture while a class is guessing: their marks, and the ranges too."""

from dataclasses import replace

from gdviz.core.display import Display
from gdviz.state.scene import Scene
from gdviz.views.axes import Axes
from gdviz.views.view import Marks, View

_ANSWERS = ("best", "future", "limit")  # how the names of such marks start


def known_step(scene: Scene) -> int | None:
    """Return the last step that ranges may depend on, or None if nothing is hidden.

    It is the cursor cut to two digits, so that long runs are seldom framed anew.
    """
    if not scene.display.hide_answers:
        return None
    if scene.step >= scene.last_step:
        return scene.step
    return int(scene.step - scene.step % 10 ** max(len(str(scene.step)) - 2, 0))


def known(scene: Scene) -> Scene:
    """Return the scene with its runs cut off at that step."""
    if (step := known_step(scene)) is None:
        return scene
    scene = replace(scene, step=step)
    runs = tuple(run and scene.revealed(run) for run in scene.results.runs)
    return replace(scene, results=replace(scene.results, runs=runs))


def visible(marks: Marks, display: Display) -> Marks:
    if not display.hide_answers:
        return marks
    return (mark for mark in marks if not mark.name.startswith(_ANSWERS))


def axes_of(view: View, scene: Scene) -> Axes:
    return view.axes(known(scene))
