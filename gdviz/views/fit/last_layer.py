"""What the last layer sees: the rows as the last hidden layer hands them on, beside the rows as given.

The output layer is linear in those values, so its boundaries are straight. With more than two units, the
axes are made of the output's own scores, since any other projection would blur the boundaries.
"""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.i18n import _
from gdviz.state.scene import Scene
from gdviz.views.axes import BLANK, Axes, Axis
from gdviz.views.classes.styles import (
    class_dots,
    class_names,
    classes_of,
    is_undecided,
    jitter,
    key,
    one_line,
)
from gdviz.views.fit.regions import boundaries, shading, telling_pair
from gdviz.views.frames import LINE, MARGIN, Frame, round_ticks
from gdviz.views.marks import Dots, run_line
from gdviz.views.network.units import NetworkUnits
from gdviz.views.parts import dot_radius
from gdviz.views.view import Marks, Pick, Switch, View
from gdviz.views.viewport import Viewport, xy

_GRID = 48  # points along each axis, at which the classes' regions are found


class Projection(NamedTuple):
    """The rows in a plane, in which the output is exactly `points @ weights + biases`."""

    names: tuple[str, str]  # of the axes; the second is empty where it only sets the rows apart
    points: Floats
    weights: Floats  # (2, outputs); a classifier has an output for each region
    biases: Floats


class LastLayer(NetworkUnits):
    """A run's training rows, or a sample of them, as its output layer gets them."""

    @cached_property
    def y(self) -> Floats:
        return self.examples.y[self.rows]

    @cached_property
    def _upwards(self) -> Floats:
        """Rows along a single axis are set apart by their target, or by their class and a fixed amount."""
        return self.y + jitter(self.rows) if self.examples.classes else self.y

    @cached_property
    def _upwards_name(self) -> str:
        return "" if self.examples.classes else self.run.data.target.name

    @property
    def is_one_against_rest(self) -> bool:
        """The scores of more than three classes do not fit in a plane, so only one class's boundary does."""
        return self.layers.hidden[-1] > 2 and self.layers.sizes[-1] > 3

    @cached_property
    def given(self) -> tuple[tuple[str, str], Floats]:
        """These are the names and values of the features that tell most, or of one and the target."""
        data = self.run.data
        x = data.x[self.rows]
        if self.examples.classes and len(data.features) > 1:
            across, up = telling_pair(data)
            return (data.features[across].name, data.features[up].name), x[:, [across, up]]
        across = int((np.abs((self.y - self.y.mean()) @ x) / np.maximum(x.std(0), 1e-300)).argmax())
        return (data.features[across].name, self._upwards_name), xy(x[:, across], self._upwards)

    def _last(self, parameters: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the last hidden layer's values as (rows, units), and the output layer's W and b."""
        values = self.forward(parameters).inputs[-1][: self.layers.hidden[-1]].T
        weights, biases = self.layers.pairs(parameters)[-1]
        if self.examples.classes is None:
            spread = self.model.target_spread
            return values, spread * weights, spread * biases + self.model.target_centre
        if len(biases) == 1:  # a logit is the second class's score, where the first's is 0
            return values, np.c_[0 * weights, weights], np.r_[0, biases]
        return values, weights, biases

    @cached_property
    def _widest(self) -> Floats:
        """The rows end up most spread out along this direction, of those that the score ignores."""
        values, weights, _biases = self._last(self.run.trace.parameters[self.landmarks[-1]])
        score = weights[:, 1:] - weights[:, :1]
        ignored = (values - values.mean(0)) @ (np.eye(len(score)) - score @ np.linalg.pinv(score))
        return np.asarray(np.linalg.svd(np.nan_to_num(ignored), full_matrices=False)[2][0])

    @np.errstate(all="ignore")
    def projection(self, parameters: Floats, chosen: int) -> Projection:
        """Project the rows at these parameters. Of many classes, the `chosen` one stands against the rest."""
        plane = self._by_scores(parameters, chosen)
        if not self.run.plan.spec.uses("threshold"):
            return plane
        threshold = self.run.plan.spec.threshold  # the second class must lead by the logit of this
        return plane._replace(biases=plane.biases - [0, np.log(threshold / (1 - threshold))])

    def _by_scores(self, parameters: Floats, chosen: int) -> Projection:
        values, weights, biases = self._last(parameters)
        units = [_("unit {name}").format(name=name) for name in self.names(self.last - 1)]
        classes = class_names(self.run, 12)
        scores = values @ weights + biases
        if len(units) == 1:
            names = units[0], self._upwards_name
            return Projection(names, xy(values[:, 0], self._upwards), np.r_[weights, 0 * weights], biases)
        if not classes:
            names = _("the units' weighted sum"), self._upwards_name
            return Projection(names, xy(scores[:, 0], self.y), np.eye(2, 1), np.zeros(1))
        if len(units) == 2:
            return Projection((units[0], units[1]), values, weights, biases)
        if self.is_one_against_rest:
            names = _("score of “{name}”").format(name=classes[chosen]), _("highest other score")
            points = xy(scores[:, chosen], np.delete(scores, chosen, 1).max(1))
            return Projection(names, points, np.eye(2), np.zeros(2))
        leads = [_("score: “{name}” − “{other}”").format(name=name, other=classes[0]) for name in classes[1:]]
        if len(classes) == 3:
            points = scores[:, 1:] - scores[:, :1]
            return Projection((leads[0], leads[1]), points, np.eye(2, 3, 1), np.zeros(3))
        across = leads[0] if self.layers.sizes[-1] > 1 else _("the units' weighted sum")
        names = across, _("other direction of most spread")
        points = xy(scores[:, 1] - scores[:, 0], values @ self._widest)
        return Projection(names, points, np.array([[0.0, 1], [0, 0]]), np.zeros(2))


def _ranges(points: Floats) -> Floats:
    x, y = (Axis.over("", values.min(), values.max(), 0.1) for values in np.nan_to_num(points).T)
    return xy([x.low, x.high], [y.low, y.high])


def _run_ranges(layer: LastLayer, chosen: int) -> Floats:
    """Return ranges that hold the rows throughout the run, so that they stay still during Play."""
    steps = layer.run.trace.parameters[layer.landmarks]
    return _ranges(np.vstack([layer.projection(parameters, chosen).points for parameters in steps]))


def _axes(frame: Frame, names: tuple[str, str]) -> Marks:
    across, up = (round_ticks(low, high) for low, high in frame.ranges.T.tolist())
    return frame.axes(*names, across, up if names[1] else {})


def _dots(scene: Scene, layer: LastLayer, frame: Frame, points: Floats) -> Marks:
    is_inside = ((frame.ranges[0] <= points) & (points <= frame.ranges[1])).all(1)
    places = frame.at(*points[is_inside].T)
    if scene.offer.has_classes:
        yield from class_dots(scene, layer.rows[is_inside], places)
    else:
        yield Dots("rows", places, "ink", dot_radius(len(points)), alpha=0.7)
    if outside := np.count_nonzero(~is_inside):
        yield frame.heading("outside", _("out of the picture: {count}").format(count=outside), -1, "muted")


class LastLayerView(View):
    def __init__(self) -> None:
        self._layer = lru_cache(maxsize=1)(LastLayer)
        self._ranges = lru_cache(maxsize=1)(_run_ranges)

    def _chosen(self, scene: Scene) -> int:
        return scene.display.lone_class % self._layer(scene.run).layers.sizes[-1]

    def frames(self, scene: Scene, viewport: Viewport) -> tuple[Frame, Frame]:
        """Return the frame of the rows as given, and that of the last layer."""
        layer = self._layer(scene.run)
        (left, top), (right, bottom) = viewport.area.tolist()
        floor = bottom - 2 * LINE
        size = np.maximum([(right - left) / 2 - MARGIN - 6, floor - top - 1.5 * LINE], 10)
        given = Frame(viewport, xy(left + MARGIN, floor), size, _ranges(layer.given[1]))
        corner = xy((left + right) / 2 + MARGIN, floor)
        return given, replace(given, corner=corner, ranges=self._ranges(layer, self._chosen(scene)))

    def axes(self, scene: Scene) -> Axes:
        return replace(BLANK, key=classes_of(scene).names if scene.offer.has_classes else ())

    def note(self, scene: Scene) -> str:
        return self._layer(scene.run).sample_note

    def options(self, scene: Scene) -> Sequence[Switch | Pick]:
        layer = self._layer(scene.run)
        if not layer.is_one_against_rest:
            return ()
        choices = [(name, {"lone_class": index}) for index, name in enumerate(layer.names(layer.last))]
        return [Pick(_("another class"), choices, [choices[self._chosen(scene)][0]])]

    def backdrop_key(self, scene: Scene) -> Hashable:
        return scene.run, scene.display

    def backdrop(self, scene: Scene, viewport: Viewport) -> Marks:
        layer = self._layer(scene.run)
        given, seen = self.frames(scene, viewport)
        names, points = layer.given
        yield from _axes(given, names)
        yield from _axes(seen, layer.projection(scene.run.plan.start, self._chosen(scene)).names)
        yield from _dots(scene, layer, given, points)
        if scene.offer.has_classes:
            yield from key(classes_of(scene), viewport)
        features = len(scene.run.data.features)
        shown = min(features, 2 if scene.offer.has_classes else 1)
        text = _("as given") if shown == features else _("as given: {shown} of {count} features")
        yield given.heading("given", text.format(shown=shown, count=f"{features:,}"))

    def foreground(self, scene: Scene, viewport: Viewport) -> Marks:
        layer = self._layer(scene.run)
        frame = self.frames(scene, viewport)[1]
        plane = layer.projection(scene.parameters_of(scene.run), self._chosen(scene))
        x, y = np.linspace(frame.ranges[0], frame.ranges[1], _GRID).T
        outputs = np.moveaxis(np.nan_to_num(xy(x, y[:, None]) @ plane.weights + plane.biases), -1, 0)
        corners = frame.at(*frame.ranges.T)
        text = _("the output is this line")
        if not scene.offer.has_classes:  # the line is where the height equals the prediction
            outputs = np.stack([outputs[0], xy(x, y[:, None])[..., 1]])
        elif is_undecided(scene.run, scene.parameters_of(scene.run)):
            outputs = 0 * outputs
            text = _("all classes tie")
        else:
            if not layer.is_one_against_rest:
                yield shading(outputs, classes_of(scene).numbers, corners)
            text = self._verdict(scene, plane)
        yield from (run_line("model", line, 0, 2.2) for line in boundaries(outputs, corners))
        yield from _dots(scene, layer, frame, plane.points)
        yield frame.heading("seen", text)

    def _verdict(self, scene: Scene, plane: Projection) -> str:
        """Count the rows on the wrong side. Only with none is it said that the classes are parted."""
        layer = self._layer(scene.run)
        own_regions = (layer.y != self._chosen(scene)).astype(float) if layer.is_one_against_rest else layer.y
        outputs = plane.points @ plane.weights + plane.biases
        is_right = (outputs.argmax(1) == own_regions) & np.isfinite(outputs).all(1)
        if wrong := np.count_nonzero(~is_right):
            return _("on the wrong side: {count} of {rows}").format(count=wrong, rows=len(layer.y))
        if layer.is_one_against_rest:
            name = one_line(layer.names(layer.last)[self._chosen(scene)], 12)
            return _("the line separates “{name}” from the rest").format(name=name)
        has_one_line = len(plane.biases) == 2
        return _("a line separates the classes") if has_one_line else _("lines separate the classes")
