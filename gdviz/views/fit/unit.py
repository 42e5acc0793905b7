"""Fit while a unit of the Network view is pointed at: that unit's value over the data."""

from dataclasses import dataclass

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.i18n import _
from gdviz.core.text import short
from gdviz.state.scene import Scene
from gdviz.views.axes import Axes, Axis
from gdviz.views.classes.styles import class_dots, classes_of, key
from gdviz.views.fit.points import data_axis, extents, feature_axes
from gdviz.views.marks import Caption, Dots, Image, Line
from gdviz.views.network.units import NetworkUnits
from gdviz.views.parts import dot_radius
from gdviz.views.view import Marks, View
from gdviz.views.viewport import Viewport, xy

_GRID = (64, 40)


def lit_view(scene: Scene) -> View | None:
    if scene.lit_unit is None or not (scene.has_run and scene.offer.has_units):
        return None
    return UnitView(*scene.lit_unit) if NetworkUnits(scene.run).has(*scene.lit_unit) else None


@dataclass
class UnitView(View):
    column: int
    unit: int

    def _name(self, scene: Scene) -> str:
        units = NetworkUnits(scene.run)
        name = units.names(self.column)[self.unit]
        if self.column < units.last:
            return (_("unit {name}") if self.column else _("input {name}")).format(name=name)
        return _("output for {name}").format(name=name)

    def _values(self, scene: Scene, x: Floats) -> Floats:
        """Return the values of the unit's whole column, whose units share a scale."""
        return NetworkUnits(scene.run).responses(x, scene.run.trace.parameters[scene.now])[self.column]

    def note(self, scene: Scene) -> str:
        return self._name(scene)

    def axes(self, scene: Scene) -> Axes:
        units = NetworkUnits(scene.run)
        data = scene.run.data
        if units.dimensions == 2:
            names = classes_of(scene).names if scene.offer.has_classes else ()
            return feature_axes(data, (0, 1), extents(data), names)
        # The whole run's, so that the range holds still during Play.
        rows = data.x[units.rows]
        points = scene.run.trace.parameters[[0, scene.now, units.landmarks[-1]]]
        values = np.hstack([units.responses(rows, point)[self.column] for point in points])
        low, high = (float(bound[self.unit, 0]) for bound in units.bounds(self.column, values))
        field, across = (data.features[0], data.x[:, 0]) if units.dimensions else (data.target, data.y)
        up = Axis.over(self._name(scene), low, high, 0.1)
        return Axes(data_axis(field, across.min(), across.max()), up)

    def foreground(self, scene: Scene, viewport: Viewport) -> Marks:
        units = NetworkUnits(scene.run)
        rows = scene.run.data.x[units.rows]
        if units.dimensions == 2:
            yield from self._heat_map(scene, viewport, units)
            return
        if units.dimensions == 1:
            x = viewport.axes.x.across(160)
            yield Line("unit", xy(x, self._values(scene, x[:, None])[self.unit]), "accent", 2.6)
        across = rows[:, 0] if units.dimensions else scene.run.data.y[units.rows]
        yield Dots("rows", xy(across, self._values(scene, rows)[self.unit]), "ink", 3, alpha=0.6)
        yield Caption("rows", _("dots: its value for training rows"), "muted")

    def _heat_map(self, scene: Scene, viewport: Viewport, units: NetworkUnits) -> Marks:
        grid = xy(viewport.axes.x.across(_GRID[0]), viewport.axes.y.across(_GRID[1])[:, None])
        values = self._values(scene, grid.reshape(-1, 2))
        shades = units.shades(self.column, values)[self.unit].reshape(grid.shape[:2])
        corners = viewport.ranges + np.outer([-0.5, 0.5], grid[1, 1] - grid[0, 0])
        yield Image("unit", shades, units.stops(scene, self.column, self.unit), corners, smooth=True)
        rows = units.rows
        points = scene.run.data.x[rows]
        if scene.offer.has_classes:
            yield Dots("backing", points, "card", dot_radius(len(rows)) + 1.5)
            yield from class_dots(scene, rows, points)
            yield from key(classes_of(scene), viewport)
        else:
            yield Dots("rows", points, "ink", 3.5, "card", rim_width=1)
        own = values[self.unit]
        text = f"{self._name(scene)}: {short(own.min(), 3)} … {short(own.max(), 3)}"
        yield Caption("unit", text, "ink", 12, top_left=True)
