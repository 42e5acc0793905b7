"""What a run and a watch share: a player in a notebook, a file, and the window."""

import os
import textwrap
import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gdviz.api.render_process import draw_file, draw_player, in_render_process, open_window
from gdviz.core.data.dataset import Dataset, Selection
from gdviz.core.data.frame import Column, DataFrame
from gdviz.core.errors import InputError
from gdviz.core.experiment import Experiment, points
from gdviz.core.i18n import _
from gdviz.files.atomic import write_whole
from gdviz.loops.watch import WatchedLoop
from gdviz.state.captions import Statement, captions_of
from gdviz.state.edits.table import with_names
from gdviz.state.scene import Results
from gdviz.training.copying import on_data
from gdviz.training.run import Run
from gdviz.ui.export.page import words_html
from gdviz.views.history.own_loop import noted_curves


class Showing(ABC):
    @abstractmethod
    def _results(self) -> Results:
        """Return the runs to draw, or raise InputError if there are none."""

    @abstractmethod
    def _caption(self) -> Statement:
        """Return what can be said without a picture."""

    def export(
        self, path: str | os.PathLike[str], *, rename: Mapping[str, str] | None = None, **options: Any
    ) -> None:
        """Write a .png, .svg, .pdf, .gif, .mp4 or .html file. Each flag of `gdviz export` is a keyword:

        view, step, size, theme, title, xlim, ylim, xlabel, ylabel, equal_axes, from_step, to_step,
        hide_answers, heat_map, ternary, vary, and rename={"old": "new"}.
        """
        if not isinstance(path, str | os.PathLike):
            raise InputError(_('Give export the name of a file, such as "run.png".'))
        results = self._results()
        if rename is not None:
            results = _renamed(results, rename)
        file = Path(path).expanduser()
        captions = captions_of(results) if file.suffix.lower() == ".html" else ()
        plain = {name: _plain(value) for name, value in options.items()}
        content, drawing_warnings = in_render_process(draw_file, results, captions, file, plain)
        write_whole(file, content)  # here, so that a drawing process that is killed leaves nothing behind
        for warning in drawing_warnings:
            warnings.warn(warning, stacklevel=2)

    def show(self) -> None:
        """Open the desktop window on it. This returns once the window is open, and the window stays."""
        results = self._results()
        if results.history:
            message = _('The window cannot draw this model. For its curves, use watch.export("loop.html").')
            raise InputError(message)
        in_render_process(open_window, results)

    def _shown(self) -> tuple[Sequence[Statement], dict[str, str]]:
        """Return what is said, and the pictures by their MIME types, if there is anything to draw."""
        try:
            results = self._results()
            return captions_of(results), in_render_process(draw_player, results)
        except Exception as error:  # a traceback here would seem to be a fault of the learner's own cell
            reason = str(error)
        said = []
        with suppress(Exception):  # it may fail for the same reason
            said.append(self._caption())
        if all(reason not in caption.text for caption in said):
            said.append(Statement(reason))
        return said, {}

    def _repr_html_(self) -> str:
        said, drawn = self._shown()
        return words_html(said) + drawn.get("text/html", "")

    def _ipython_display_(self) -> None:
        """Show the words and the pictures as two outputs, since a PDF takes one form of each, and no HTML."""
        from IPython import display, get_ipython

        if "text/html" not in get_ipython().display_formatter.active_types:  # as in a terminal
            print(repr(self))
            return
        said, drawn = self._shown()
        display.display({"text/html": words_html(said), "text/plain": _words_as_text(said)}, raw=True)
        if drawn:
            display.display(drawn | {"text/plain": repr(self)}, raw=True)


def _words_as_text(statements: Sequence[Statement]) -> str:
    """Return the words in lines that fit across a printed page."""
    lines = []
    for statement in statements:
        lines += textwrap.wrap(": ".join(filter(None, (statement.heading, statement.text))))
        for sentence, code in statement.fixes:
            lines += [*textwrap.wrap(f"- {sentence}"), textwrap.indent(code, "    ")]
    return "\n".join(lines)


def _plain(value: Any) -> Any:
    """The drawing process may not know the caller's classes."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, tuple | list):
        return [_plain(part) for part in value]
    return value if value is None or type(value) in (bool, int, float) else str(value)


def _renamed(results: Results, names: Any) -> Results:
    if not isinstance(names, Mapping):
        raise InputError(_('Write rename as a dictionary, such as {"x1": "Rooms"}.'))
    experiment = with_names(results.experiment, [(str(old), str(new)) for old, new in names.items()])
    runs = tuple(run and on_data(run, experiment.data) for run in results.runs)
    return replace(results, experiment=experiment, data=experiment.data, runs=runs)


def results_of(run: Run) -> Results:
    if run.objective.model is None:
        return Results(points([], []).with_runs([run.plan.spec]), None, (run,))
    return Results(Experiment(*_table_of(run.data), run.plan.spec), run.data, (run,))


def loop_results(loop: WatchedLoop) -> Results:
    """Return a watched loop's runs or, where gdviz cannot draw its model, what was noted as it ran."""
    try:
        runs = loop.runs()
    except InputError:
        history = replace(loop.history, parameters=None)  # they are not drawn, and may be large
        if not noted_curves(history):
            raise
        return Results(points([], []), watched=loop.check(), history=history)
    if len(runs) == 1:
        return replace(results_of(runs[0]), watched=loop.check())
    right = results_of(runs[1])  # the window's controls start from the right loop's settings
    return Results(right.experiment.with_pin(), right.data, runs, ("", ""), watched=loop.check())


def _table_of(data: Dataset) -> tuple[DataFrame, Selection]:
    """Return the columns that give this dataset. Rows that were left out are there, but empty."""
    values = np.full((len(data.inputs) + 1, data.rows + len(data.dropped)), np.nan)
    for column, field in zip(values, data.inputs, strict=False):
        features = data.x[:, [source == field.name for source in data.sources]]
        # A one-hot feature's number is its level's code, and a number has one feature.
        column[data.kept] = features @ np.arange(1, features.shape[1] + 1)
    values[-1, data.kept] = data.y
    frame = DataFrame(tuple(map(Column, (*data.inputs, data.target), values)))
    return frame, Selection(tuple(frame.names[:-1]), data.target.name)
