"""Keeps the answers out of every picture, on the screen and in exports, while a class is guessing."""

from gdviz.core.display import Display
from gdviz.state.scene import Scene
from gdviz.views.axes import Axes
from gdviz.views.so_far import known, known_step
from gdviz.views.view import Marks, View

_ANSWERS = ("best", "future", "limit")  # how the names of such marks start


def visible(marks: Marks, display: Display) -> Marks:
    if not display.hide_answers:
        return marks
    return (mark for mark in marks if not mark.name.startswith(_ANSWERS))


def horizon(_view: View, scene: Scene) -> int | None:
    """The last step that the ranges may depend on. None for the whole run."""
    return known_step(scene)


def axes_of(view: View, scene: Scene) -> Axes:
    return view.axes(known(scene))
