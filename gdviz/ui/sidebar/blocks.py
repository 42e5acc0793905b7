"""Two blocks of the sidebar: Data, which chooses the columns, and Runs, which lists and pins runs."""

from collections.abc import Iterator
from functools import partial

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QMenu, QSizePolicy, QWidget

from gdviz.core import limits
from gdviz.core.data.dataset import Dataset, Selection
from gdviz.core.data.frame import Column
from gdviz.core.data.pixels import Size
from gdviz.core.experiment import Experiment, for_zero_one_target
from gdviz.core.i18n import _, ngettext
from gdviz.core.text import listing
from gdviz.explain.comparison import OWN_COST, shared_measure
from gdviz.state.app_state import AppState
from gdviz.state.scene import Results
from gdviz.training.criterion import STATUSES
from gdviz.training.run import Run
from gdviz.ui.plot.canvas import pen
from gdviz.ui.plot.lettering import NORMAL, elided
from gdviz.ui.sidebar.controls import FIELD_WIDTH
from gdviz.ui.widgets.basics import (
    Shrinking,
    add_item,
    button,
    column,
    combo,
    explain,
    label,
    menu_button,
    offer,
    on_change,
    row,
    show_if,
    verbatim,
)
from gdviz.ui.widgets.icons import icon
from gdviz.ui.workspace import Workspace
from gdviz.views.marks import DASHES

_MENU_LENGTH = 28  # columns; a longer menu may not fit on the screen


def _is_usable(column: Column) -> bool:
    """A column of text is of use only if it has few enough values to be classes."""
    return len(column.field.levels) <= limits.CATEGORIES


def _menu_places(columns: list[Column], menu: QMenu) -> Iterator[tuple[Column, QMenu]]:
    """Pair each column with the menu that lists it. Too many for the screen go into submenus."""
    for first in range(0, len(columns), _MENU_LENGTH):
        group = columns[first : first + _MENU_LENGTH]
        title = verbatim(f"{group[0].name} … {group[-1].name}")
        place = menu if len(columns) <= _MENU_LENGTH else menu.addMenu(title)
        yield from ((each, place) for each in group)


def _with_target(name: str, experiment: Experiment) -> Experiment:
    """Make a column the target. If it was the only feature, the two change places."""
    old = experiment.selection
    features = tuple(feature for feature in old.features if feature != name) or (old.target,)
    chosen = experiment.with_selection(Selection(features, name))
    return chosen if name == old.target or chosen.pinned else for_zero_one_target(chosen)


def _with_features(names: set[str], experiment: Experiment) -> Experiment:
    features = tuple(name for name in experiment.frame.names if name in names)
    return experiment.with_selection(Selection(features, experiment.selection.target))


class Columns(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._session = workspace.session
        self._count = button("", workspace.trigger("panel-data"), "link", _("Show the table"))
        self.features = menu_button(_("Features"), self._fill_features, "field")
        self.features.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.target = combo(_("Target"), lambda name: self._session.edit(partial(_with_target, name)))
        self._dropped = button("", workspace.trigger("panel-data"), "link")
        for field in (self.features, self.target):
            field.setFixedWidth(FIELD_WIDTH)
        clear = button(_("clear"), workspace.trigger("clear"), "link", _("Remove all points"))
        header = row(label(_("Data"), "heading"), None, self._count, label("·", "small"), clear, gap=2)
        features = explain(label(_("Features"), "muted"), _("The columns to predict from: x."))
        target = explain(label(_("Target"), "muted"), _("The column to predict: y."))
        choices = (row(features, None, self.features), row(target, None, self.target))
        self.setLayout(column(header, *choices, row(None, self._dropped), gap=5))

    def refresh(self, state: AppState) -> None:
        frame = state.experiment.frame
        selection = state.experiment.selection
        usable = [each.name for each in frame.columns if _is_usable(each) or each.name == selection.target]
        self._show_columns(frame.rows, selection, usable, state.results.picture)
        self._show_dropped(state.results.data)

    @on_change
    def _show_columns(self, rows: int, selection: Selection, usable: list[str], picture: Size | None) -> None:
        self._count.setText(ngettext("{count} row", "{count} rows", rows).format(count=f"{rows:,}"))
        names = listing(selection.features, 12)
        if picture:
            names = _("{width} × {height} pixels").format(width=picture[0], height=picture[1])
        explain(self.features, names).setText(
            "\N{EN SPACE}" + verbatim(elided(names, NORMAL, FIELD_WIDTH - 34))
        )
        offer(self.target, {name: name for name in usable}, selection.target)

    @on_change
    def _show_dropped(self, data: Dataset | None) -> None:
        dropped = 0 if data is None else len(data.dropped)
        show_if(self._dropped, dropped)
        words = ngettext("{count} row left out", "{count} rows left out", dropped)
        explain(self._dropped, data.dropped_note() if data else "").setText(
            words.format(count=f"{dropped:,}")
        )

    def _fill_features(self, menu: QMenu) -> None:
        experiment = self._session.experiment
        chosen = set(experiment.selection.features)
        columns = [each for each in experiment.frame.columns if each.name != experiment.selection.target]
        for each, place in _menu_places(columns, menu):
            text = _("{name} (one-hot)").format(name=each.name) if each.field.kind == "text" else each.name
            item = add_item(place, text, partial(self._choose, chosen ^ {each.name}), each.name in chosen)
            item.setEnabled(chosen != {each.name} and _is_usable(each))
        if len(columns) > 1:
            menu.addSeparator()
            only = menu.addMenu(_("Only one"))
            for each, place in _menu_places(list(filter(_is_usable, columns)), only):
                add_item(place, each.name, partial(self._choose, {each.name}))

    def _choose(self, names: set[str]) -> None:
        self._session.edit(partial(_with_features, names))


def _swapped(number: int, experiment: Experiment) -> Experiment:
    specs = list(experiment.specs)
    if number < len(specs):
        specs[0], specs[number] = specs[number], specs[0]
    return experiment.with_runs(specs)


def _without(number: int, experiment: Experiment) -> Experiment:
    return experiment.with_runs([spec for index, spec in enumerate(experiment.specs) if index != number])


def _ending(run: Run | None, *, with_cost: bool) -> str:
    if run is None or not run.finished:
        return "–" if run is None else "…"
    if run.trace.ending == "diverged":
        return _(STATUSES["diverged"])
    return run.objective.cost_text(run.cost, 3) if with_cost else ""


class _Line(QWidget):
    def __init__(self, workspace: Workspace, number: int) -> None:
        super().__init__()
        self._session = workspace.session
        self._number = number
        self.colour = workspace.theme.runs[number]
        self.name = Shrinking()
        self.name.elision = Qt.TextElideMode.ElideMiddle  # a name ends in a number, which must stay whole
        self.ending = explain(label("", "small"), _("The cost at the end of this run."))
        self.ending.setFixedSize(56, 22)  # or each new cost of a drag would lay the sidebar out again
        self.ending.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.setLayout(row(self.name, self.ending, gap=4, margins=(32, 0, 0, 0)))
        self.setFixedHeight(22)
        if number:
            more = menu_button("", self._fill, "icon")
            more.setIcon(icon("more", workspace.theme.muted))
            more.setAccessibleName(_("More for this run"))
            self.layout().addWidget(more)  # type: ignore[union-attr]

    @on_change
    def show_colour(self, colour: str) -> None:
        self.colour = colour
        self.update()

    def _fill(self, menu: QMenu) -> None:
        add_item(menu, _("Edit this run"), partial(self._session.edit, partial(_swapped, self._number)))
        add_item(menu, _("Remove this run"), partial(self._session.edit, partial(_without, self._number)))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._session.edit(partial(_swapped, self._number))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(pen(self.colour, 1.8 if self._number else 2.6, dashes=DASHES[self._number]))
            painter.drawLine(QPointF(2, 11), QPointF(26, 11))


class RunList(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._theme = workspace.theme
        self._lines = [_Line(workspace, number) for number in range(limits.RUNS.most)]
        tip = _("Keep it in the plots while you change the settings.")
        pin = button(_("Pin this run"), workspace.trigger("pin"), "link", tip)
        compare = button(_("Compare"), workspace.trigger("panel-compare"), "link")
        header = row(label(_("Runs"), "heading"), None, compare, label("·", "small"), pin, gap=2)
        self.setLayout(column(header, 3, *self._lines, gap=0))
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    @on_change
    def refresh(self, results: Results, hidden: bool) -> None:
        # Side by side, costs that mean different things would read as a ranking. Compare has a fair one.
        with_cost = shared_measure([run for run in results.runs if run]) is OWN_COST
        colours = self._theme.for_runs(results.experiment).runs
        for number, line in enumerate(self._lines):
            show_if(line, number < len(results.runs))
            if number < len(results.runs):
                line.show_colour(colours[number])
                line.name.set_text(results.names[number])
                line.ending.setText("?" if hidden else _ending(results.runs[number], with_cost=with_cost))
                explain(line, results.refusals[number])
