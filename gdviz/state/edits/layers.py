"""Edits of a network's shape, and of the views that go with it."""

from dataclasses import replace

from gdviz.core import limits
from gdviz.core.catalog.views import first_views
from gdviz.core.display import Display, offer_of
from gdviz.objectives.models.layers import Layers
from gdviz.state.app_state import AppState
from gdviz.state.edits.basic import change_display, set_options

_FIRST_WIDTH = 4


def resized(hidden: tuple[int, ...], layer: int | None, change: int) -> tuple[int, ...]:
    """Add or remove a unit of a layer, which goes with its last one. For None, add or remove a layer."""
    if layer is None:
        return hidden[:-1] if change < 0 else (*hidden, hidden[-1] if hidden else _FIRST_WIDTH)
    widths = list(hidden)
    if layer < len(widths):  # a quick second click may name a layer that has just gone
        widths[layer] += change
    return tuple(filter(None, widths))


def check_shape(layers: Layers, hidden: tuple[int, ...]) -> None:
    """Refuse these hidden layers in place of the present ones, if they pass a limit."""
    limits.HIDDEN_LAYERS.check(len(hidden))
    limits.UNITS.check(max(hidden, default=0))
    limits.PARAMETERS.check(replace(layers, sizes=(layers.sizes[0], *hidden, layers.sizes[-1])).size)


def resize(state: AppState, layers: Layers, layer: int | None, change: int) -> AppState:
    """Resize from the newest settings, since a second click may come before the first one's run."""
    hidden = resized(state.experiment.spec.hidden or (), layer, change)
    check_shape(layers, hidden)
    if not hidden:  # or the view would go from under the pointer
        state = change_display(state, views=state.views)
    return set_options(state, {"hidden": hidden})


def choose_views(state: AppState, views: tuple[str, ...]) -> AppState:
    offer = offer_of(state.experiment.spec, state.results.picture)
    has_own_views = offer.has_data and first_views(*offer.setups) != Display.views
    declined = has_own_views and views == Display.views
    return change_display(state, views=views, network_declined=declined)
