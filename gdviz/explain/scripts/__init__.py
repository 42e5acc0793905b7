"""A short script that repeats a run, without gdviz.

A `Writer` writes what depends on the objective: the data, the variables, the cost and the result. A `Style`
puts those into the training loop of its library.
"""

import re
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.engine.plan import Plan
from gdviz.explain.scripts.dense import DenseWriter
from gdviz.explain.scripts.styles import STYLES
from gdviz.explain.scripts.text import Library, paragraphs
from gdviz.explain.scripts.typed import FunctionWriter, HypothesisWriter
from gdviz.explain.scripts.writer import Writer
from gdviz.files.atomic import replacing
from gdviz.objectives.objective import CurveObjective, DenseObjective, FunctionObjective

__all__ = ["STYLES", "save_data", "save_script", "script_for", "script_text"]

_WRITERS: dict[type, Callable[[Plan, Any, Library], Writer]] = {
    DenseObjective: DenseWriter,
    CurveObjective: HypothesisWriter,
    FunctionObjective: FunctionWriter,
}


def _writer(plan: Plan, style: str = "numpy") -> Writer:
    if type(plan.objective) not in _WRITERS:
        raise InputError(
            _("gdviz cannot write a script for this kind of run. Export its history to get the numbers.")
        )
    return _WRITERS[type(plan.objective)](plan, plan.objective, STYLES[style].library)


def script_for(plan: Plan, steps: int, style: str, data_name: str = "") -> str:
    """Write a script. `data_name` is the file beside it that holds data too large to stand in it."""
    writer = _writer(plan, style)
    if writer.patience and not plan.open_ended:
        steps = plan.steps  # the script finds out for itself where to stop
    data = writer.data(data_name or f"data{writer.data_suffix}")
    heading, *training = STYLES[style].write(writer, steps)
    script = paragraphs(heading, data, writer.settings(steps), *training, writer.ending())
    return re.sub(r"\n{4,}", "\n\n\n", script) + "\n"


def save_data(plan: Plan, folder: Path, stem: str) -> Path | None:
    """Save the data that a script cannot hold, under a name that no other file has."""
    writer = _writer(plan)
    if not writer.data_suffix:
        return None
    stems = (f"{stem}-data" if copy == 1 else f"{stem}-data-{copy}" for copy in count(1))
    paths = (folder / f"{each}{writer.data_suffix}" for each in stems)
    path = next(path for path in paths if not path.exists())
    writer.save_data(path)
    return path


def save_script(path: Path, plan: Plan, steps: int, style: str) -> Path | None:
    """Save a script, and return the path of its data if that needs a file."""
    with replacing(path) as file:
        data = save_data(plan, path.parent, path.stem)
        file.write(script_for(plan, steps, style, data.name if data else "").encode())
    return data


def script_text(plan: Plan, steps: int, style: str, path: Path | None) -> str:
    """Return a script that runs as it is. With a path, it is saved too."""
    if style not in STYLES:
        message = _("There is no such style of script. Choose one of these: {styles}.")
        raise InputError(message.format(styles=", ".join(STYLES)))
    if path is not None:
        save_script(path, plan, steps, style)
        return path.read_text(encoding="utf-8")
    if _writer(plan).data_suffix:
        raise InputError(_("The data is too large to stand in a script. Give a path, to save both as files."))
    return script_for(plan, steps, style)
