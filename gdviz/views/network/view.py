"""Network: what each unit responds to, the weights or gradients between them, and buttons for its shape."""

from collections.abc import Hashable, Sequence
from functools import lru_cache, partial

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.catalog.scaling import COORDINATES
from gdviz.core.errors import InputError
from gdviz.core.i18n import N_, _
from gdviz.core.text import short
from gdviz.objectives.models.layers import Connection
from gdviz.state.edits.basic import Edit, change_display
from gdviz.state.edits.layers import check_shape, resize, resized
from gdviz.state.scene import Scene, Unit
from gdviz.views.marks import NORMAL, SMALL, Colour, Inscription, Label, Line, Polygons, Segments
from gdviz.views.network.layout import BUTTON, Button, NetworkLayout
from gdviz.views.network.units import NEGATIVE, POSITIVE, NetworkUnits, probed_rows, tiles
from gdviz.views.view import Marks, Pick, Switch, View
from gdviz.views.viewport import Pixel, Viewport, boxes, xy

THICKEST = 4.0
WIDTHS = 6  # that a line can have
_NAME_ROOM = 40  # pixels; in less, names would be cut to two letters, and all look alike
_WIDE = 500  # pixels, from which the key has room to name the picked weight
_PICKED = (2, 3)  # dashes
_TILES = (
    N_("squares: histograms over the rows"),
    N_("squares: value along the feature"),
    N_("squares: value over both features"),
)


def _words(
    name: str, text: str, at: Floats, colour: Colour, room: float, align: float, shorter: Sequence[str] = ()
) -> Inscription:
    return Inscription(name, text, at, colour, SMALL, room, align, shorter=shorter)


def _line_values(scene: Scene) -> Floats:
    trace = scene.run.trace
    return (trace.gradient if scene.display.gradient_lines else trace.parameters)[scene.now]


def _lines(layout: NetworkLayout, values: Floats, largest: float) -> Marks:
    """Draw the weights, thin ones first. Those of one width and sign are one mark, which paints quicker."""
    starts, ends = map(layout.viewport.values, layout.lines[:2])
    levels = np.sign(values) * np.ceil(WIDTHS * (np.abs(values) / (largest or 1.0)))
    for level in sorted(set(levels.tolist()), key=abs):
        chosen = levels == level
        share = abs(level) / WIDTHS
        colour = POSITIVE if level > 0 else NEGATIVE if level else "border"
        width = THICKEST * share or 1.0
        yield Segments("lines", starts[chosen], ends[chosen], colour, width, 0.6 + share / 4, flat=True)


def _key_room(layout: NetworkLayout) -> float:
    return min(210.0, float(layout.viewport.size[0]) - 205)


def _key_of_signs(layout: NetworkLayout) -> Marks:
    at = layout.viewport.values
    for index, (sign, colour) in enumerate((("+", POSITIVE), ("−", NEGATIVE))):
        x = layout.viewport.area[1, 0] - _key_room(layout) - 72 + 34 * index
        yield Line("key", at(xy([x, x + 13], layout.key_height)), colour, THICKEST, 0.85)
        yield Inscription("key", sign, at(xy(x + 22, layout.key_height)), colour, NORMAL, 2 * BUTTON)


def _key_of_widths(scene: Scene, layout: NetworkLayout, largest: float) -> Inscription:
    if not scene.display.gradient_lines:
        text = _("thickest line: a weight of {size}")
    elif scene.run.plan.batch_at(scene.now) is None:
        text = _("thickest line: a gradient of {size}")
    else:
        text = _("thickest: a batch gradient of {size}")
    size = short(largest, 2)
    room = _key_room(layout)
    place = layout.viewport.values(xy(layout.viewport.area[1, 0] - room, layout.key_height))
    shorter = [_("thickest: {size}").format(size=size)]
    return _words("key", text.format(size=size), place, "muted", room, 0, shorter)


def _titles(scene: Scene, units: NetworkUnits, layout: NetworkLayout) -> Marks:
    at = layout.viewport.values
    for number, column in enumerate(layout.columns):
        place = xy(column.x, layout.title_height)
        room = layout.pitch - 6
        if 0 < number < units.last:
            text = f"{column.size} {_(units.activation.label)}"
            beside = layout.viewport.live and not layout.is_tight
            if beside:  # it ends where the buttons begin
                place += xy(6, 0)
            yield _words("title", text, at(place), "ink", room, 1 if beside else 0.5, [str(column.size)])
            continue
        plain = _("output") if number else _("inputs")
        text = plain if number else _(COORDINATES[scene.run.objective.scale]) or plain
        if number and scene.offer.has_classes:
            text = _("softmax") if column.size > 1 else _("sigmoid")
        yield _words("title", text, at(place), "muted", room, 0.5, [plain])
        edge = column.x + (column.side / 2 + 4) * (1 if number else -1)
        room = abs(float(layout.viewport.area[int(number > 0), 0]) - edge)
        names = units.names(number)
        align = 0 if number else 1
        for unit, height in zip(column.shown, column.heights, strict=True):
            numbered = [str(unit + 1)] if room < _NAME_ROOM and column.size > 1 else []
            yield _words("name", names[unit], at(xy(edge, height)), "muted", room, align, numbered)


def _folds(layout: NetworkLayout) -> Marks:
    for column in (column for column in layout.columns if column.is_folded):
        span = f"{column.shown[0] + 1}–{column.shown[-1] + 1}"
        more = " ▸" if layout.viewport.live else ""
        text = _("{span} of {count}").format(span=span, count=column.size) + more
        place = layout.viewport.values(xy(column.x, layout.fold_height))
        shorter = [f"{span}/{column.size}{more}", span + more, span]
        yield _words("fold", text, place, "accent" if more else "muted", layout.pitch - 4, 0.5, shorter)


def _is_possible(units: NetworkUnits, button: Button) -> bool:
    hidden = resized(units.layers.hidden, button.layer, button.change)
    try:
        check_shape(units.layers, hidden)
    except InputError:
        return False
    return hidden != units.layers.hidden


def _buttons(units: NetworkUnits, layout: NetworkLayout) -> Marks:
    at = layout.viewport.values
    for button in layout.buttons:
        corners = boxes(at(button.centre - BUTTON), at(button.centre + BUTTON))
        yield Polygons("button", corners, ["window"], rim="border")
        colour = "accent" if _is_possible(units, button) else "border"
        sign = "+" if button.change > 0 else "−"
        yield Inscription("button", sign, at(button.centre), colour, NORMAL, 2 * BUTTON)
    if layout.buttons:
        place = xy(layout.key_left + 2, layout.key_height)
        yield _words("layers", _("hidden layers"), at(place), "muted", 86, 0)


def _button_words(units: NetworkUnits, button: Button) -> str:
    if button.layer is None:
        return _("add a hidden layer") if button.change > 0 else _("remove the last hidden layer")
    if button.change > 0:
        return _("add a unit")
    return _("remove a unit") if units.layers.sizes[button.layer + 1] > 1 else _("remove this layer")


def _bias_of(units: NetworkUnits, unit: Unit | None) -> int | None:
    if unit is None or not (unit[0] and units.layers.bias):
        return None
    return units.layers.index(Connection(unit[0] - 1, None, unit[1]))


def _parameter_words(scene: Scene, parameter: int) -> str:
    trace = scene.run.trace
    return _("{name} = {value}, gradient {gradient}").format(
        name=scene.run.objective.names[parameter],
        value=short(trace.parameters[scene.now, parameter], 3),
        gradient=short(trace.gradient[scene.now, parameter], 3),
    )


def _outline(name: str, layout: NetworkLayout, unit: Unit) -> Marks:
    column = layout.columns[unit[0]]
    if unit[1] in column.shown:
        corners = boxes(*layout.viewport.values(column.corners[column.shown.index(unit[1])]))[0]
        yield Line(name, corners[[0, 1, 2, 3, 0]], "ink", 2)


def _in_place_of_the_key(layout: NetworkLayout, text: str) -> Marks:
    """Write this text over the key, where it covers no unit and no button."""
    at = layout.viewport.values
    left = layout.key_left
    right, bottom = layout.viewport.area[1]
    cover = boxes(at(xy(left, 2 * layout.key_height - bottom)), at(xy(right, bottom)))
    yield Polygons("pointer", cover, ["card"])
    yield Inscription("pointer", text, at(xy(left + 2, layout.key_height)), "ink", 12, right - left - 4, 0)


def _picked(scene: Scene, units: NetworkUnits, layout: NetworkLayout) -> Marks:
    """Mark the parameter that Cost vs W shows: a weight's line, or a bias's unit."""
    if scene.display.weight is None:
        return
    parameter = scene.display.weight % units.layers.size
    layer, source, unit = units.layers.connections[parameter]
    if source is None:
        yield from _outline("picked", layout, (layer + 1, unit))
    for line in np.flatnonzero(layout.lines.parameters == parameter):
        ends = np.array([layout.lines.starts[line], layout.lines.ends[line]])
        yield Line("picked", layout.viewport.values(ends), "ink", 1.4, dashes=_PICKED)
        left = layout.viewport.area[0, 0] + 132
        if layout.viewport.size[0] > _WIDE:
            at = layout.viewport.values
            yield Line("key", at(xy([left, left + 18], layout.key_height)), "ink", 1.4, dashes=_PICKED)
            name = scene.run.objective.names[parameter]
            yield _words("key", name, at(xy(left + 22, layout.key_height)), "muted", 66, 0)


class NetworkView(View):
    def __init__(self) -> None:
        self._units = lru_cache(maxsize=1)(NetworkUnits)
        self._rows = lru_cache(maxsize=1)(probed_rows)
        self._layout = lru_cache(maxsize=1)(NetworkLayout)

    def layout(self, scene: Scene, viewport: Viewport) -> NetworkLayout:
        return self._layout(self._units(scene.run).layers, viewport, scene.display.network_page)

    def _responses(self, scene: Scene) -> list[Floats]:
        units = self._units(scene.run)
        return units.responses(self._rows(units), scene.run.trace.parameters[scene.now])

    def note(self, scene: Scene) -> str:
        return _(_TILES[self._units(scene.run).dimensions])

    def options(self, scene: Scene) -> Sequence[Switch | Pick]:
        return [Switch(_("gradients"), "gradient_lines")]

    def backdrop_key(self, scene: Scene) -> Hashable:
        return scene.run.objective, scene.display.network_page

    def backdrop(self, scene: Scene, viewport: Viewport) -> Marks:
        units = self._units(scene.run)
        layout = self.layout(scene, viewport)
        yield from _titles(scene, units, layout)
        yield from _folds(layout)
        yield from _key_of_signs(layout)
        yield from _buttons(units, layout)

    def foreground(self, scene: Scene, viewport: Viewport) -> Marks:
        units = self._units(scene.run)
        layout = self.layout(scene, viewport)
        values = np.nan_to_num(_line_values(scene)[layout.lines.parameters])
        largest = float(np.abs(values).max())
        yield from _lines(layout, values, largest)
        yield from tiles(scene, units, layout, self._responses(scene))
        yield from _picked(scene, units, layout)
        yield _key_of_widths(scene, layout, largest)

    def hover(self, scene: Scene, viewport: Viewport, pixel: Pixel) -> Marks:
        units = self._units(scene.run)
        layout = self.layout(scene, viewport)
        if button := layout.button_at(pixel):
            lines = [_button_words(units, button)]
            if button.layer is None:  # a label beside these buttons would cover the lowest units
                yield from _in_place_of_the_key(layout, lines[0])
                return
        elif layout.is_on_fold(pixel):
            lines = [_("click to show the next units")]
        elif unit := layout.unit_at(pixel):
            yield from _outline("pointer", layout, unit)
            values = self._responses(scene)[unit[0]][unit[1]]
            lines = [units.names(unit[0])[unit[1]]]
            if units.dimensions != 2:  # a heat map's range is in Fit, which reaches further
                lines[0] += f": {short(values.min(), 3)} … {short(values.max(), 3)}"
            if (bias := _bias_of(units, unit)) is not None:
                lines.append(_parameter_words(scene, bias))
            yield from _in_place_of_the_key(layout, " · ".join(lines))
            return
        elif (line := layout.line_at(pixel)) is not None:
            starts, ends, parameters = layout.lines
            yield Line("pointer", viewport.values(np.array([starts[line], ends[line]])), "ink", 2)
            lines = [_parameter_words(scene, parameters[line]), _("click to pick it for Cost vs W")]
        else:
            return
        yield Label("pointer", "\n".join(lines), viewport.values(pixel), "ink", 12)

    def unit_at(self, scene: Scene, viewport: Viewport, pixel: Pixel) -> Unit | None:
        return self.layout(scene, viewport).unit_at(pixel)

    def click(self, scene: Scene, viewport: Viewport, pixel: Pixel) -> Edit | None:
        if not scene.has_run or not scene.offer.has_units:
            return None
        units = self._units(scene.run)
        layout = self.layout(scene, viewport)
        if button := layout.button_at(pixel):
            return partial(resize, layers=units.layers, layer=button.layer, change=button.change)
        if layout.is_on_fold(pixel):
            return partial(change_display, network_page=scene.display.network_page + 1)
        if unit := layout.unit_at(pixel):
            parameter = _bias_of(units, unit)
        else:
            line = layout.line_at(pixel)
            parameter = None if line is None else int(layout.lines.parameters[line])
        return None if parameter is None else partial(change_display, weight=parameter)
