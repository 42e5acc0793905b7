"""The views on the screen: a card for each, and their arrangement."""

from functools import partial

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QContextMenuEvent, QKeyEvent, QMouseEvent, QResizeEvent
from PySide6.QtWidgets import QFrame, QGridLayout, QMenu, QSizePolicy, QWidget

from gdviz.core.i18n import N_, _
from gdviz.core.look import VIEWS, usable_views
from gdviz.state.scene import Scene
from gdviz.ui import exports
from gdviz.ui.plot.axes import Axes
from gdviz.ui.plot.lettering import SMALL, text_width
from gdviz.ui.plot.view import Pick, Switch
from gdviz.ui.plot.widget import Plot
from gdviz.ui.views import view_for
from gdviz.ui.widgets.basics import (
    Shrinking,
    Watch,
    add_item,
    button,
    column,
    empty,
    explain,
    menu_button,
    row,
    styled,
)
from gdviz.ui.widgets.icons import icon, icon_button
from gdviz.ui.workspace import Workspace

_ABOUT = {
    "fit": N_("The data, and the model as it stands at this step."),
    "cost": N_("The cost as one weight changes. Its slope tells descent which way to go."),
    "loss": N_("The cost at each step. It should fall."),
    "map": N_("The cost over two parameters, seen from above like a map of a valley."),
    "surface": N_("The cost over two parameters, as a landscape."),
    "sweep": N_("Where the same run would end at other learning rates."),
    "weights": N_("Each parameter at each step, and its best value."),
    "basins": N_("Which valley each start leads to."),
}
_NARROWEST = 345  # a card, in pixels
_NUDGES = {
    Qt.Key.Key_Left: (-0.1, 0),
    Qt.Key.Key_Right: (0.1, 0),
    Qt.Key.Key_Up: (0, 0.1),
    Qt.Key.Key_Down: (0, -0.1),
}
_ZOOMS = {Qt.Key.Key_Plus: 0.8, Qt.Key.Key_Equal: 0.8, Qt.Key.Key_Minus: 1.25}


class Card(QFrame):
    def __init__(self, workspace: Workspace, place: int) -> None:
        super().__init__()
        self._workspace, self._session, self._place, self.name = workspace, workspace.session, place, "fit"
        self.plot = Plot(self._session, workspace.theme, 1.6 if workspace.presenting else 1.0)
        self.plot.menu_wanted.connect(self._open_menu)
        self._title = menu_button("", self._fill_views, "large" if workspace.presenting else "name")
        self._note = Shrinking("muted" if workspace.presenting else "small", Qt.AlignmentFlag.AlignRight)
        self._links, self._watch = row(gap=3), Watch()
        self._more = explain(menu_button("", self._fill_menu, "icon"), _("More for this view"))
        self._more.setIcon(icon("more", workspace.theme.muted))
        self._more.setAccessibleName(_("More for this view"))
        self._enlarge = icon_button(
            "enlarge", workspace.theme.muted, _("Enlarge this view, or go back"), self._toggle_enlarged
        )
        header = row(
            self._title, self._note, 4, self._links, self._more, self._enlarge, gap=3, margins=(6, 2, 2, 0)
        )
        self.setLayout(column(header, self.plot, gap=0, margins=(3, 3, 3, 3)))
        styled(self, "card").setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)

    def present(self, name: str, scene: Scene, others: tuple[str, ...]) -> None:
        """`others` are views to offer in the header."""
        self.name, view, look = name, view_for(name, scene), scene.look
        self.plot.present(view, scene)
        enlarged, note = bool(self._workspace.enlarged), view.note(scene)
        shown = (name, view, scene.results.data, scene.has_run and scene.run.problem, look, others, enlarged)
        if self._watch.changed(
            *shown[: 2 if self._session.dragging else None], self.width(), self.plot.moved_by_user
        ):
            self._title.setText(_(VIEWS[name]))
            explain(self._title, _(_ABOUT[name])).setAccessibleName(_(VIEWS[name]))
            explain(self, "").setAccessibleName(f"{_(VIEWS[name])}. {_(_ABOUT[name])}")
            self._enlarge.setIcon(icon("shrink" if enlarged else "enlarge", self._workspace.theme.muted))
            self._fill_links(scene, note, others)
        hint = "" if self._workspace.presenting else view.hint(scene)
        self._note.set_text(note or (hint if text_width(hint, SMALL) <= self._room else ""))

    def _fill_links(self, scene: Scene, note: str, others: tuple[str, ...]) -> None:
        """As many as fit. The menus hold them all."""
        empty(self._links)
        links = [button(_("reset view"), self.plot.reset_range, "option")] if self.plot.moved_by_user else []
        for option in self.plot.view.options(scene):
            if isinstance(option, Pick):
                links.append(menu_button(option.label[:26], partial(self._fill_pick, option), "option"))
            else:
                links.append(button(option.label, partial(self._flip, option), "option"))
                links[-1].setCheckable(True)
                links[-1].setChecked(getattr(scene.look, option.field))
        links += [button(_(VIEWS[name]), partial(self._switch_to, name), "link") for name in others]
        self._room: float = self.width() - self._title.sizeHint().width() - 80
        reserved = text_width(note, SMALL) + 24 if note else 0
        for link in links:
            width = text_width(link.text(), SMALL) + 14
            if width <= self._room - reserved and not self._workspace.presenting:
                self._room -= width
                self._links.addWidget(link)
            else:
                link.deleteLater()

    def _flip(self, switch: Switch) -> None:
        self._session.change_look(**{switch.field: not getattr(self._session.look, switch.field)})

    def _switch_to(self, name: str) -> None:
        views = list(self._session.look.views)
        place = views.index(self.name) if self.name in views else min(self._place, len(views) - 1)
        if name in views:
            views[views.index(name)] = views[place]
        views[place] = name
        self._workspace.enlarged = self._workspace.enlarged and name
        self._session.change_look(views=tuple(views))

    def _toggle_enlarged(self) -> None:
        self._workspace.enlarged = "" if self._workspace.enlarged else self.name
        self._session.notify()

    def _fill_views(self, menu: QMenu) -> None:
        for name, title in VIEWS.items():
            add_item(menu, _(title), partial(self._switch_to, name), name == self.name).setToolTip(
                _(_ABOUT[name])
            )

    def _fill_pick(self, pick: Pick, menu: QMenu) -> None:
        for text, changes in pick.choices:
            add_item(menu, text, partial(self._session.change_look, **changes))

    def _fill_menu(self, menu: QMenu) -> None:
        scene, workspace = self.plot.shown, self._workspace
        for option in self.plot.view.options(scene):
            if isinstance(option, Pick):
                self._fill_pick(option, menu.addMenu(option.label.replace("&", "&&")))
            else:
                add_item(menu, option.label, partial(self._flip, option), getattr(scene.look, option.field))
        add_item(menu, _("reset view"), self.plot.reset_range)
        menu.addSeparator()
        self._fill_views(menu.addMenu(_("Show another view here")))
        add_item(menu, _("Copy as a picture"), partial(exports.copy_picture, workspace, (self.name,)))
        add_item(
            menu, _("Export this view…"), partial(exports.ask_picture, workspace, self.window(), self.name)
        )

    def _open_menu(self, place: QPoint) -> None:
        self._more.menu().popup(place)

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
        self._workspace, self._watch = workspace, Watch()
        self.cards = [Card(workspace, place) for place in range(4)]
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(10)
        for card in self.cards:
            card.setParent(self)
            card.hide()
        self.setMinimumWidth(240)

    def shown_views(self) -> dict[str, Axes]:
        return {card.name: card.plot.axes for card in self.cards if not card.isHidden()}

    def refresh(self, scene: Scene) -> None:
        workspace = self._workspace
        names = usable_views(scene.look.views, scene.run.trace.size if scene.has_run else 2)
        narrow = self.width() < 2 * _NARROWEST
        if workspace.enlarged and workspace.enlarged not in names:
            workspace.enlarged = ""
        shown = [place for place, name in enumerate(names) if name == (workspace.enlarged or name)]
        shown = shown[: 2 if narrow else 4]
        columns = (
            1 if narrow or len(shown) == 1 or (len(shown) == 2 and self.width() < 1.5 * self.height()) else 2
        )
        if self._watch.changed(shown, columns):
            self._arrange(shown, columns)
        wanted = ("basins",) * (scene.results.experiment.spec.model == "wave") + (
            "map",
            "surface",
            "sweep",
            "weights",
        )
        others = tuple(name for name in wanted if name not in names)[:3] if len(shown) == 4 else ()
        for place in shown:
            self.cards[place].present(names[place], scene, others if place == 3 else ())
        workspace.session.set_visible({names[place] for place in shown})

    def _arrange(self, shown: list[int], columns: int) -> None:
        for place, card in enumerate(self.cards):
            self._grid.removeWidget(card)
            if place in shown:
                line, across = divmod(shown.index(place), columns)
                self._grid.addWidget(card, line, across, 1, columns - across if place == shown[-1] else 1)
            card.setVisible(place in shown)
        self._grid.activate()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._workspace.session.post(self._workspace.session.notify)
