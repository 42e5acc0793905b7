"""What every part of the window is given."""

from collections.abc import Callable
from dataclasses import dataclass, field

from PySide6.QtGui import QAction

from gdviz.state.documents import Documents, Prompts
from gdviz.state.session import Session
from gdviz.ui.preferences import Preferences
from gdviz.ui.theme import LIGHT, Theme
from gdviz.views.axes import Axes


@dataclass(eq=False)
class Workspace:
    """It outlives the widgets, which are made anew for another language, theme or mode."""

    session: Session
    documents: Documents
    prompts: Prompts
    preferences: Preferences
    rebuild: Callable[[], None]
    theme: Theme = LIGHT
    actions: dict[str, QAction] = field(default_factory=dict)
    shown_views: Callable[[], dict[str, Axes]] = dict  # and their ranges
    paste_into_table: Callable[[str], bool] = lambda text: False  # False if no cell is waiting for it
    focus_function: Callable[[], None] = lambda: None

    def trigger(self, name: str) -> Callable[[], None]:
        return lambda: self.actions[name].trigger()
