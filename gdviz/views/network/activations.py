"""Activations: a histogram of each hidden layer's sums, under the activation and its slope."""

from collections.abc import Hashable
from functools import lru_cache

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.catalog.activations import Activation
from gdviz.core.i18n import _
from gdviz.core.text import short
from gdviz.state.scene import Scene
from gdviz.views.frames import LINE, Frame, round_ticks
from gdviz.views.graph.text import number
from gdviz.views.marks import Colour, Line, Polygons, Shape, Tags
from gdviz.views.network.units import NetworkUnits
from gdviz.views.view import Marks, View
from gdviz.views.viewport import Viewport, boxes, xy

_BINS = 24
_GAP = 10  # pixels between frames
_TICKS = 30  # pixels left of the first frame
_HIGHEST = 2.0  # a curve that grows for ever leaves the frame here, so that a slope of 1 can be seen
_STEEP: Colour = ("card", "accent", 0.35)
_FLAT: Colour = ("card", "danger", 0.4)


def _sums_shown(activation: Activation) -> Floats:
    """Return sums from the left of a frame to its right, which reach well into any flat end."""
    reach = 8 if activation.can_saturate and not activation.is_flat(np.array([-4.0, 4.0])).any() else 4
    return np.linspace(-reach, reach, 161)


def _frames(units: NetworkUnits, viewport: Viewport) -> list[Frame]:
    z = _sums_shown(units.activation)
    heights = np.r_[0, units.activation.value({"z": z}), units.activation.steepest_slope]
    ranges = xy(z[[0, -1]], np.clip([heights.min(), heights.max()], -_HIGHEST, _HIGHEST))
    (left, top), (right, bottom) = viewport.area.tolist()
    count = len(units.layers.hidden)
    pitch = (right - left - _TICKS) / count
    floor = bottom - 3 * LINE
    size = np.maximum([pitch - _GAP, floor - top - 3 * LINE - 4], 4)
    return [Frame(viewport, xy(left + _TICKS + layer * pitch, floor), size, ranges) for layer in range(count)]


def _histogram(frame: Frame, sums: Floats, activation: Activation) -> Marks:
    """Stack the sums that are on the flat on the others. The tallest bar has most of the frame's height."""
    (left, bottom), (right, top) = frame.ranges.tolist()
    edges = np.linspace(left, right, _BINS + 1)
    is_flat = activation.is_flat(sums)
    every, steep = (np.histogram(some.clip(left, right), edges)[0] for some in (sums, sums[~is_flat]))
    for name, counts, colour in (("sums", every, _FLAT), ("steep sums", steep, _STEEP)):
        heights = bottom + 0.9 * (top - bottom) * counts / max(every.max(), 1)
        bars = boxes(frame.at(edges[:-1], bottom), frame.at(edges[1:], heights))[counts > 0]
        yield Polygons(name, bars, [colour] * len(bars), rim=colour, rim_width=0.5)
    slope = short(float(np.abs(activation.slope({"z": sums})).mean()), 2)
    share = f"{is_flat.mean():.0%}"
    colour = "muted" if share == "0%" else "danger"
    yield frame.heading("flat", _("{share} flat").format(share=share), 1, colour)
    yield frame.heading("mean slope", _("mean slope {slope}").format(slope=slope), 0, "best")


class ActivationsView(View):
    def __init__(self) -> None:
        self._units = lru_cache(maxsize=1)(NetworkUnits)

    def note(self, scene: Scene) -> str:
        return " · ".join(filter(None, [_("each layer's mean slope"), self._units(scene.run).sample_note]))

    def backdrop_key(self, scene: Scene) -> Hashable:
        return self._units(scene.run).layers

    def backdrop(self, scene: Scene, viewport: Viewport) -> Marks:
        units = self._units(scene.run)
        frames = _frames(units, viewport)
        (_left, bottom), (right, top) = frames[0].ranges.tolist()
        across = round_ticks(-0.7 * right, 0.7 * right)
        heights = (round(bottom), 0, units.activation.steepest_slope, round(top))
        up = {number(height, 2): height for height in heights}
        for layer, frame in enumerate(frames):
            yield from frame.axes("", "", across, {} if layer else up)
            yield frame.heading("layer", _("layer {number}").format(number=layer + 1), 2)
        name = _("sum z; the end bars also hold all sums beyond them")
        below = viewport.values(xy([viewport.area[:, 0].mean()], frames[0].corner[1] + 25))
        yield Tags("axis", [name], below, "muted", viewport.size[0])
        key: dict[str, Colour] = {
            _(units.activation.label): "ink",
            _("its slope"): "best",
            _("sums"): _STEEP,
            _("sums where it is flat"): _FLAT,
        }
        room = viewport.size[0] / len(key)
        points = viewport.values(xy(viewport.area[0, 0] + room * np.arange(4), viewport.area[1, 1] - 6))
        swatches: list[tuple[Colour, Shape]] = [(colour, "square") for colour in key.values()]
        yield Tags("key", list(key), points, "ink", room, align=0, swatches=swatches)

    @np.errstate(all="ignore")
    def foreground(self, scene: Scene, viewport: Viewport) -> Marks:
        units = self._units(scene.run)
        activation = units.activation
        z = _sums_shown(activation)
        values, slopes = activation.value({"z": z}), activation.slope({"z": z})
        layer_sums = units.forward(scene.parameters_of(scene.run)).sums
        for frame, sums in zip(_frames(units, viewport), layer_sums[:-1], strict=True):
            yield from _histogram(frame, np.nan_to_num(sums), activation)
            for name, heights, colour in (("activation", values, "ink"), ("slope", slopes, "best")):
                is_inside = np.abs(heights) <= _HIGHEST
                yield Line(name, frame.at(z[is_inside], heights[is_inside]), colour, 1.6)
