"""The handout of a lesson: the same file without its answers, solutions, explanations and unused columns."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gdviz.core.errors import InputError
from gdviz.core.experiment import Experiment
from gdviz.core.i18n import _
from gdviz.files.atomic import write_whole
from gdviz.lessons.lesson import Lesson, Step
from gdviz.lessons.loader import WITHHELD, document_of, is_lesson, load, variant
from gdviz.lessons.questions import RunQuestion
from gdviz.lessons.template import as_toml

# A step's other entries stay with the teacher, so that a new one is withheld until it is named here.
_ASKED = ("experiment", "features", "settings", "ask", "choices", "task", "loop")
_SHOWN = (*_ASKED, "pinned", "look", "ask_look", "at")


def load_with_answers(path: Path) -> Lesson:
    lesson = load(path)
    if lesson.task_id:
        message = _("{name} is a handout, which holds no answers. Use the lesson that it was made from.")
        raise InputError(message.format(name=path.name))
    return lesson


def task_id(lesson: Lesson) -> str:
    """Name what the students were asked. Answers, tolerances, goals and points can be corrected later."""
    document = document_of(lesson.source or "")
    asked = [document.get(key) for key in ("title", "vary", "experiment")]
    asked += [_only(step, _ASKED) for step in document["steps"]]
    return hashlib.sha256(json.dumps(asked, sort_keys=True, default=str).encode()).hexdigest()[:16]


def write_handout(path: Path, lesson: Lesson) -> None:
    if not is_lesson(path):
        raise InputError(_("A handout needs a name that ends in .toml."))
    if path.exists() and not _is_handout(path):
        raise InputError(
            _("{name} exists, and is not a handout. Choose another name.").format(name=path.name)
        )
    if lesson.varies and _first_values(lesson, "1") == _first_values(lesson, "2"):
        raise InputError(_("This sample is the same for every student. Give it some noise, or fewer rows."))
    document = document_of(lesson.source or "")
    pairs = list(zip(document["steps"], lesson.steps, strict=True))
    head = _only(document, ("version", "vary", "look"))
    head |= {"title": lesson.title.by_language, "handout": task_id(lesson)}
    sharing = [step for record, step in pairs if "experiment" not in record]
    head["experiment"] = _used_part(document.get("experiment", {}), lesson.experiment, sharing)
    lines = _lines(head)
    for record, step in pairs:
        lines += ["", "[[steps]]", *_lines(_without_answers(record, step))]
    write_whole(path, ("\n".join(lines) + "\n").encode())


def _is_handout(path: Path) -> bool:
    try:
        return bool(load(path).task_id)
    except InputError:
        return False


def _first_values(lesson: Lesson, student: str) -> list[list[float]]:
    return [column.values[:100].tolist() for column in variant(lesson, student).experiment.frame.columns]


def _lines(record: Mapping[str, Any]) -> list[str]:
    return [f"{key} = {as_toml(value)}" for key, value in record.items()]


def _only(record: Mapping[str, Any], keys: Sequence[str]) -> dict[str, Any]:
    return {key: value for key, value in record.items() if key in keys}


def _without_answers(record: Mapping[str, Any], step: Step) -> dict[str, Any]:
    shown = _only(record, _SHOWN) | {"points": step.points}
    if "experiment" in record:
        shown["experiment"] = _used_part(record["experiment"], step.experiment, [step])
    if step.asks_for == "number":
        shown["number"] = {} if isinstance(step.question, RunQuestion) else WITHHELD
    if goal := step.goal:
        # A setting that the student has to find is the solution.
        kept = [name for name, value in goal.settings.items() if getattr(goal.given, name) == value]
        shown["goal"] = {**record["goal"], "settings": _only(record["goal"].get("settings", {}), kept)}
    return shown


def _used_part(record: Mapping[str, Any], first: Experiment, steps: Sequence[Step]) -> Mapping[str, Any]:
    """Return an experiment's record with only the columns that these steps or their solutions choose."""
    if "columns" not in record:
        return record
    experiments = [first, *(step.experiment for step in steps), *(step.solution for step in steps)]
    used = [
        name for each in experiments if each for name in (*each.selection.features, each.selection.target)
    ]
    return {
        **_only(record, ("runs",)),
        # Left out, they would be chosen anew among fewer columns.
        "features": record.get("features", first.selection.features),
        "target": first.selection.target,
        "columns": _only(record["columns"], [*used, *record.get("features", ())]),
        "reading": _only(record.get("reading", {}), used),
    }
