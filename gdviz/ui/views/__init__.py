"""The views, by name. Each module's `choose` gives the one that suits a scene."""

from gdviz.core.i18n import _
from gdviz.state.scene import Scene
from gdviz.ui.plot.view import Message, View
from gdviz.ui.views import basins, cost, fit, landscape, loss, surface, sweep, weights

_CHOOSERS = {
    "fit": fit.choose,
    "cost": cost.choose,
    "loss": loss.choose,
    "map": landscape.choose,
    "surface": surface.choose,
    "sweep": sweep.choose,
    "weights": weights.choose,
    "basins": basins.choose,
}
_PLANES = ("map", "surface", "basins")


def view_for(name: str, scene: Scene) -> View:
    data = scene.results.data
    if not scene.has_run and (name != "fit" or data is None):
        is_empty = data is not None and not data.rows
        return Message(_("Add a point in Fit, or open a table.") if is_empty else scene.results.refusals[0])
    if name in _PLANES and scene.run.trace.size < 2:
        return Message(_("With one parameter, Cost vs W is the whole landscape. Fit a bias b to see two."))
    return _CHOOSERS[name](scene)
