"""Keeps the answers out of every picture, on the screen and in exports, while a class is guessing."""

from gdviz.core.display import Display
from gdviz.views.view import Marks

_ANSWERS = ("best", "future", "limit")  # how the names of such marks start


def visible(marks: Marks, display: Display) -> Marks:
    if not display.hide_answers:
        return marks
    return (mark for mark in marks if not mark.name.startswith(_ANSWERS))
