"""Lessons: one TOML file each, and the course that ships with gdviz."""

from dataclasses import replace
from functools import cache
from importlib.resources import files

from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.core.text import listing
from gdviz.lessons.lesson import Lesson, Step
from gdviz.lessons.loader import SUFFIX, is_lesson, load, parse, variant
from gdviz.lessons.template import write_template

__all__ = [
    "SUFFIX",
    "Lesson",
    "Step",
    "builtin",
    "course",
    "is_lesson",
    "load",
    "parse",
    "variant",
    "write_template",
]


@cache
def course() -> dict[str, Lesson]:
    """Return the shipped lessons by name, in the order of the numbers that their files start with."""
    topics = (files("gdviz.lessons") / "course").iterdir()
    lessons = {}
    for file in sorted((file for topic in topics for file in topic.iterdir()), key=lambda file: file.name):
        name = file.name.removesuffix(SUFFIX).partition("-")[2]
        lessons[name] = replace(parse(file.read_text("utf-8"), name), source=None)
    return lessons


def builtin(name: str) -> Lesson:
    if name.lower() not in course():
        message = _("There is no lesson “{name}”. The lessons are {names}.")
        raise InputError(message.format(name=name, names=listing(course(), 30)))
    return course()[name.lower()]
