"""What every part of the window is given."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from PySide6.QtGui import QAction

from gdviz.state.course import Course
from gdviz.state.documents import Documents
from gdviz.state.notices import Errand
from gdviz.state.session import Session
from gdviz.state.worker import Post
from gdviz.ui.plot.axes import Axes
from gdviz.ui.preferences import Preferences
from gdviz.ui.theme import LIGHT, Theme


@dataclass(eq=False)
class Workspace:
    """It outlives the widgets, which are made anew for another language, theme or mode."""

    session: Session
    course: Course
    documents: Documents
    preferences: Preferences
    errands: dict[str, Errand]
    rebuild: Callable[[], None]
    theme: Theme = LIGHT
    presenting: bool = False
    enlarged: str = ""  # the view that has all the room
    unfolded: set[str] = field(default_factory=set)  # parts of the sidebar
    log: str = ""  # in the Check panel
    actions: dict[str, QAction] = field(default_factory=dict)
    shown_views: Callable[[], dict[str, Axes]] = dict  # and their ranges

    @classmethod
    def open(cls, folder: Path, post: Post, rebuild: Callable[[], None]) -> "Workspace":
        session, preferences = Session(post), Preferences(folder)
        course = Course(session)
        documents = Documents(session, course, folder / "recovery")
        documents.on_file = preferences.remember
        errands = {name: session.errand(name) for name in ("export", "write", "check", "preview")}
        return cls(session, course, documents, preferences, errands, rebuild)

    def close(self) -> None:
        self.session.listeners.clear()
        self.documents.close()
        self.errands["write"].worker.stop(finish=True)
        self.session.close()

    def trigger(self, name: str) -> Callable[[], None]:
        return lambda: self.actions[name].trigger()
