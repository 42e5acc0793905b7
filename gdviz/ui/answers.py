"""Keeps the answers out of every picture, on the screen and in exports, while a class is guessing."""

from dataclasses import replace

from gdviz.core.display import Display
from gdviz.state.scene import Scene
from gdviz.views.axes import Axes
from gdviz.views.over_steps import StepsView
from gdviz.views.view import Marks, View

_ANSWERS = ("best", "future", "limit")  # how the names of such marks start


def visible(marks: Marks, display: Display) -> Marks:
    if not display.hide_answers:
        return marks
    return (mark for mark in marks if not mark.name.startswith(_ANSWERS))


def horizon(view: View, scene: Scene) -> int | None:
    """Where an axis of steps ends in place of the run's own end: at a round number past the cursor."""
    if not (scene.display.hide_answers and isinstance(view, StepsView)):
        return None
    return int(10 ** max(2, len(str(scene.step))))


def axes_of(view: View, scene: Scene) -> Axes:
    axes = view.axes(scene)
    steps = horizon(view, scene)
    if steps is None:
        return axes
    if not any(run.plan.open_ended for run in scene.runs):  # a typed length is no secret
        steps = min(steps, max(1, *(run.plan.steps for run in scene.runs)))
    end = steps / scene.run.plan.steps_an_epoch if scene.display.epochs else steps
    return replace(axes, x=axes.x.between(axes.x.low, float(axes.x.place(end))))
