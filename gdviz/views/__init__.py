"""The views. Each turns a scene into marks and a gesture into an edit, without Qt.

They are listed in the table of `gdviz.core.catalog.views`.
"""

from pkgutil import resolve_name

from gdviz.core.catalog.views import VIEWS
from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.state.available_views import why_withheld
from gdviz.state.scene import Scene
from gdviz.views.history.own_loop import NotedView
from gdviz.views.view import Message, View


def view_for(name: str, scene: Scene, last: View | None = None) -> View:
    """Return the view of this name, or a message if the scene does not meet its needs.

    The last view stays, with its caches, if it still suits the scene.
    """
    if scene.results.history:
        return NotedView(scene.results.history, name)
    info = VIEWS[name]
    data = scene.results.data
    if not scene.has_run and (info.needs_run or data is None):
        if data is not None and not data.rows:
            return Message(_("Add a point in Fit, or open a table."))
        return Message(_("No run. The bar below says why.") if scene.results.refusals[0] else "")
    if refusal := info.refusal(scene.offer) or why_withheld(name, scene.results, scene.display):
        return Message(refusal)
    if isinstance(sweep := getattr(scene, info.sweep, None), InputError):
        return Message(str(sweep))
    make = resolve_name(info.drawn_by)
    view: View = make() if isinstance(make, type) else make(scene)
    return last if last and last == view else view
