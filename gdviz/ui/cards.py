"""The views on the screen: a card for each, and their arrangement."""

import math
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QContextMenuEvent, QKeyEvent, QMouseEvent, QResizeEvent
from PySide6.QtWidgets import QFrame, QGridLayout, QMenu, QSizePolicy, QWidget

from gdviz.core.catalog.views import VIEWS
from gdviz.core.display import LENSES, Display
from gdviz.core.i18n import _
from gdviz.state.app_state import AppState
from gdviz.state.available_views import view_title
from gdviz.state.edits.layers import choose_views
from gdviz.ui import exports
from gdviz.ui.bars.graph import GraphBar
from gdviz.ui.plot.lettering import text_width
from gdviz.ui.plot.widget import Plot
from gdviz.ui.view_menu import fill_views
from gdviz.ui.widgets.basics import (
    Shrinking,
    add_item,
    button,
    column,
    empty,
    explain,
    menu_button,
    on_change,
    row,
    styled,
)
from gdviz.ui.widgets.icons import icon, icon_button
from gdviz.ui.workspace import Workspace
from gdviz.views import view_for
from gdviz.views.axes import Axes
from gdviz.views.marks import SMALL
from gdviz.views.view import Parameters, Pick, Switch

_NARROWEST = 345  # a card, in pixels
_NUDGES = {
    Qt.Key.Key_Left: (-0.1, 0),
    Qt.Key.Key_Right: (0.1, 0),
    Qt.Key.Key_Up: (0, 0.1),
    Qt.Key.Key_Down: (0, -0.1),
}
_ZOOMS = {Qt.Key.Key_Plus: 0.8, Qt.Key.Key_Equal: 0.8, Qt.Key.Key_Minus: 1.25}


def _is_tucked_away(option: Switch | Pick, display: Display) -> bool:
    """The lenses and ternary search are under “More”, and come into the title bar only while they are on."""
    if isinstance(option, Switch):
        return option.field == "ternary" and not display.ternary
    changes = [each for _text, each in option.choices if not isinstance(each, Parameters)]
    return any(LENSES.keys() & each.keys() for each in changes) and not option.ticked


class Card(QFrame):
    def __init__(self, workspace: Workspace, index: int) -> None:
        super().__init__()
        self._workspace = workspace
        self._session = workspace.session
        self._index = index
        self.name = workspace.session.state.views[0]
        presenting = workspace.session.state.presenting
        self.plot = Plot(self._session, workspace.theme, 1.6 if presenting else 1.0)
        self.plot.menu_wanted.connect(self._open_menu)
        self._title = menu_button("", self._fill_views, "large" if presenting else "name")
        self._note = Shrinking("muted" if presenting else "small", Qt.AlignmentFlag.AlignRight)
        self._links = row(gap=3)
        self._room = 0.0  # beside the links, in pixels
        self._more = explain(menu_button("", self._fill_menu, "icon"), _("More for this view"))
        self._more.setIcon(icon("more", workspace.theme.muted))
        self._more.setAccessibleName(_("More for this view"))
        self._enlarge = icon_button(
            "enlarge", workspace.theme.muted, _("Enlarge this view, or go back"), self._toggle_enlarged
        )
        header = row(
            self._title, self._note, 4, self._links, self._more, self._enlarge, gap=3, margins=(6, 2, 2, 0)
        )
        self.graph_bar = GraphBar(self._session, self.plot)
        self.setLayout(column(header, self.plot, self.graph_bar, gap=0, margins=(3, 3, 3, 3)))
        styled(self, "card").setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)

    def present(self, name: str, state: AppState) -> None:
        self.name = name
        scene = state.scene
        view = view_for(name, scene, self.plot.view)
        self.plot.present(name, view, scene)
        self.graph_bar.refresh()
        self._show_title(name, view_title(name, scene.results.experiment.spec), state.enlarged == name)
        note = view.note(scene)
        if not (state.drag or state.presenting):
            options = [
                (option, isinstance(option, Switch) and getattr(scene.display, option.field))
                for option in view.options(scene)
                if not _is_tucked_away(option, scene.display)
            ]
            room = self.width() - self._title.sizeHint().width() - 80
            # In steps, so that a note that changes with each frame of Play leaves the links alone.
            reserved = 24 * math.ceil(text_width(note, SMALL) / 24 + 0.5) if note else 0
            self._show_links(options, self.plot.moved_by_user, room - reserved)
        is_locked = state.data_is_fixed and view.is_editable(scene)
        hint = "" if state.presenting or is_locked else view.hint(scene)
        self._note.set_text(note or (hint if text_width(hint, SMALL) <= self._room else ""))

    @on_change
    def _show_title(self, name: str, title: str, enlarged: bool) -> None:
        self._title.setText(f"{title} ▾")
        explain(self._title, _(VIEWS[name].about)).setAccessibleName(title)
        self.setAccessibleName(f"{title}. {_(VIEWS[name].about)}")
        self._enlarge.setIcon(icon("shrink" if enlarged else "enlarge", self._workspace.theme.muted))

    @on_change
    def _show_links(self, options: list[tuple[Switch | Pick, bool]], moved: bool, room: float) -> None:
        """Show as many links as fit. The menus hold them all."""
        empty(self._links)
        links = [button(_("reset view"), self.plot.reset_range, "option")] if moved else []
        for option, is_on in options:
            if isinstance(option, Pick):
                links.append(menu_button(option.label[:26], partial(self._fill_pick, option), "option"))
            else:
                links.append(button(option.label, partial(self._flip, option), "option"))
                links[-1].setCheckable(True)
                links[-1].setChecked(is_on)
        for link in links:
            width = text_width(link.text(), SMALL) + 14
            if width <= room:
                room -= width
                self._links.addWidget(link)
            else:
                link.deleteLater()
        self._room = room

    def _flip(self, switch: Switch) -> None:
        self._session.change_display(**{switch.field: not getattr(self._session.state.display, switch.field)})

    def _switch_to(self, name: str) -> None:
        views = list(self._session.state.chosen_views)
        index = views.index(self.name) if self.name in views else min(self._index, len(views) - 1)
        if name in views:
            views[views.index(name)] = views[index]
        views[index] = name
        state = self._session.state
        enlarged = name if state.enlarged == self.name else ""
        self._session.apply(lambda now: replace(choose_views(now, tuple(views)), enlarged=enlarged))

    def _toggle_enlarged(self) -> None:
        self._session.change(enlarged="" if self._session.state.enlarged == self.name else self.name)

    def _fill_views(self, menu: QMenu) -> None:
        more = fill_views(menu, self._session.experiment.spec, self._switch_to, [self.name])
        more.addSeparator()
        self._fill_options(more)

    def _fill_pick(self, pick: Pick, menu: QMenu) -> None:
        for text, changes in pick.choices:
            if isinstance(changes, Parameters):
                inner = menu.addMenu(text.replace("&", "&&"))
                inner.aboutToShow.connect(partial(self._fill_submenu, changes, inner))
                continue
            is_on = None if pick.ticked is None else text in pick.ticked
            add_item(menu, text, partial(self._session.change_display, **changes), is_on)

    def _fill_submenu(self, submenu: Parameters, menu: QMenu) -> None:
        if menu.isEmpty():
            self._fill_pick(Pick("", submenu.choices()), menu)

    def _fill_options(self, menu: QMenu) -> None:
        scene = self.plot.shown
        for option in self.plot.view.options(scene):
            if isinstance(option, Pick):
                self._fill_pick(option, menu.addMenu(option.label.replace("&", "&&")))
            else:
                add_item(
                    menu, option.label, partial(self._flip, option), getattr(scene.display, option.field)
                )

    def _fill_menu(self, menu: QMenu) -> None:
        workspace = self._workspace
        self._fill_options(menu)
        add_item(menu, _("reset view"), self.plot.reset_range)
        menu.addSeparator()
        others = menu.addMenu(_("Show another view here"))
        fill_views(others, self._session.experiment.spec, self._switch_to, (self.name,))
        add_item(menu, _("Copy as a picture"), partial(exports.copy_picture, workspace, (self.name,)))
        add_item(
            menu, _("Export this view…"), partial(exports.ask_picture, workspace, self.window(), self.name)
        )

    def _open_menu(self, position: QPoint) -> None:
        self._more.menu().popup(position)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if event.reason() == QContextMenuEvent.Reason.Keyboard:
            self._open_menu(event.globalPos())

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if event.position().y() < self.plot.y():
            self._toggle_enlarged()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        if key in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.hasFocus():
            self._toggle_enlarged()
        elif key in _NUDGES and event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.plot.nudge(*_NUDGES[key])
        elif key in _ZOOMS:
            self.plot.nudge(0, 0, _ZOOMS[key])
        elif key == Qt.Key.Key_0:
            self.plot.reset_range()
        else:
            super().keyPressEvent(event)


class Cards(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._session = workspace.session
        self.cards = [Card(workspace, index) for index in range(4)]
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(10)
        for card in self.cards:
            card.setParent(self)
            card.hide()
        self.setMinimumWidth(240)

    def shown_views(self) -> dict[str, Axes]:
        return {card.name: card.plot.axes for card in self.cards if not card.isHidden()}

    def refresh(self, state: AppState) -> None:
        names = state.views
        shown = [names.index(name) for name in state.visible_views]
        stacked = state.narrow or len(shown) == 1 or (len(shown) == 2 and self.width() < 1.5 * self.height())
        self._arrange(shown, 1 if stacked else 2)
        for index in shown:
            self.cards[index].present(names[index], state)

    @on_change
    def _arrange(self, shown: list[int], columns: int) -> None:
        for index, card in enumerate(self.cards):
            self._grid.removeWidget(card)
            if index in shown:
                down, across = divmod(shown.index(index), columns)
                self._grid.addWidget(card, down, across, 1, columns - across if index == shown[-1] else 1)
            card.setVisible(index in shown)
        self._grid.activate()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._session.post(partial(self._session.change, narrow=self.width() < 2 * _NARROWEST))
