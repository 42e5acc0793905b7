"""The menu of views, which a card's title and the View menu both open."""

from collections.abc import Callable, Collection
from functools import partial

from PySide6.QtWidgets import QMenu

from gdviz.core.catalog.views import MORE, VIEWS
from gdviz.core.i18n import _
from gdviz.core.settings.spec import RunSpec
from gdviz.state.available_views import offered_views
from gdviz.ui.widgets.basics import add_item


def fill_views(menu: QMenu, spec: RunSpec, choose: Callable[[str], object], ticked: Collection[str]) -> QMenu:
    """List the views by group, each with its sentence. Return the submenu “More”."""
    more = QMenu(_(MORE), menu)
    group = ""
    for name, title in offered_views(spec).items():
        info = VIEWS[name]
        if info.group not in (group, MORE):
            group = info.group
            menu.addSeparator()
            menu.addAction(_(group)).setEnabled(False)
        item = add_item(more if info.group == MORE else menu, title, partial(choose, name), name in ticked)
        item.setText(f"{title}\t{_(info.about)}")  # Qt sets what follows a tab in a column of its own
    menu.addSeparator()
    menu.addMenu(more)
    return more
