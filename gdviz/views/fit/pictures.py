"""Fit for pixels: the first layer's weights as pictures, and the rows that get a wrong class."""

from collections.abc import Sequence
from functools import lru_cache, partial

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.i18n import _
from gdviz.state.edits.basic import Edit, change_display
from gdviz.state.scene import Scene
from gdviz.views.classes.counted import CountingView, heading
from gdviz.views.classes.gallery import Gallery
from gdviz.views.classes.styles import class_names, is_undecided, one_line
from gdviz.views.frames import LINE
from gdviz.views.network.units import NEGATIVE, POSITIVE, NetworkUnits
from gdviz.views.view import Marks, Pick, Switch
from gdviz.views.viewport import Pixel, Viewport

_SIGNS = ((NEGATIVE, 1.0), ("card", 1.0), (POSITIVE, 1.0))
_STRONGEST = 99.5  # the percentile of the weights' sizes that has full colour; a few are far larger
_ROWS_SHARE = 0.36  # of the height, for the wrong rows


def _weights(units: NetworkUnits, step: int, learnt: bool) -> Floats:
    """Return the first layer's weights, or what has been `learnt` since the start, as (units, pixels)."""
    parameters = units.run.trace.parameters[step]
    if learnt:
        parameters = parameters - units.run.plan.start
    if units.model.scale == "whiten":  # which mixes the pixels
        parameters = units.model.to_data(parameters)
    return np.nan_to_num(units.layers.pairs(parameters)[0][0].T)


def _full_colour(units: NetworkUnits, learnt: bool) -> float:
    """The last weights set the scale, so that the pictures are seen to form."""
    return float(np.percentile(np.abs(_weights(units, units.landmarks[-1], learnt)), _STRONGEST)) or 1.0


class PicturesView(CountingView):
    def __init__(self) -> None:
        super().__init__()
        self._units = lru_cache(maxsize=1)(NetworkUnits)
        self._full_colour = lru_cache(maxsize=1)(_full_colour)

    def note(self, scene: Scene) -> str:
        return super().note(scene) if scene.offer.has_classes else ""

    def options(self, scene: Scene) -> Sequence[Switch | Pick]:
        learnt = [Switch(_("change"), "learnt_weights")] if scene.run.plan.start.any() else []
        return [*learnt, *(super().options(scene) if scene.offer.has_classes else ())]

    def click(self, scene: Scene, viewport: Viewport, pixel: Pixel) -> Edit | None:
        return partial(change_display, network_page=scene.display.network_page + 1)

    def foreground(self, scene: Scene, viewport: Viewport) -> Marks:
        picture = scene.offer.picture
        assert picture is not None
        top, bottom = viewport.area[:, 1].tolist()
        middle = bottom - _ROWS_SHARE * (bottom - top) if scene.offer.has_classes else bottom
        yield from self._weight_pictures(scene, Gallery(viewport, top + LINE + 2, middle, picture, 44))
        if scene.offer.has_classes:
            yield from self._wrong_rows(scene, Gallery(viewport, middle + LINE + 4, bottom, picture, 58))

    def _weight_pictures(self, scene: Scene, gallery: Gallery) -> Marks:
        units = self._units(scene.run)
        names = units.names(1)
        first = scene.display.network_page % -(-len(names) // gallery.capacity) * gallery.capacity
        page = slice(first, min(first + gallery.capacity, len(names)))
        if len(names) == 1 and scene.offer.has_classes and not units.layers.hidden:
            names = (units.examples.class_names or [])[1:]  # its one output is the second class's
        learnt = scene.display.learnt_weights
        text = _("weights: blue raises the sum, orange lowers it")
        if learnt and scene.run.plan.start.any():
            text = _("change of the weights since step 0: blue up, orange down")
        if gallery.capacity < len(names):
            text += " · " + _("{span} of {count}").format(span=f"{first + 1}–{page.stop}", count=len(names))
            text += " ▸" if gallery.viewport.live else ""
        yield heading("weights", text, gallery.viewport, gallery.top)
        shades = _weights(units, scene.now, learnt)[page] / self._full_colour(units, learnt)
        captions = [one_line(name) for name in names[page]]
        yield from gallery.marks("weights", 1 + shades.clip(-1, 1), _SIGNS, captions, "ink", len(names))

    def _wrong_rows(self, scene: Scene, gallery: Gallery) -> Marks:
        rows = self.rows(scene)
        names = class_names(scene.run)
        if is_undecided(scene.run, scene.parameters_of(scene.run)):
            text = _("the model cannot tell the classes apart")
            yield heading("wrong", text, gallery.viewport, gallery.top)
            labels = [names[int(own)] for own in rows.y[: gallery.capacity]]
            yield from gallery.rows(rows.x[: gallery.capacity], labels, "muted")
            return
        predicted = self.predicted(scene)
        wrong = np.flatnonzero(predicted != rows.y)
        text = _("wrong: {count} of {rows}").format(count=f"{len(wrong):,}", rows=f"{len(rows.y):,}")
        if len(wrong):
            text += " · " + _("under each: the prediction, then the actual class")
        yield heading("wrong", text, gallery.viewport, gallery.top)
        shown = wrong[: gallery.capacity]
        caption = _("{predicted}, not {actual}")
        pairs = zip(predicted[shown], rows.y[shown].astype(int), strict=True)
        captions = [caption.format(predicted=names[given], actual=names[own]) for given, own in pairs]
        yield from gallery.rows(rows.x[shown], captions, "danger")
