"""A model as columns of units, and the small picture of what each unit answers to given rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gdviz.core.arrays import Floats, Ints
from gdviz.core.catalog.activations import Activation
from gdviz.core.examples import Examples
from gdviz.objectives.models.dense import Dense
from gdviz.objectives.models.layers import Activations, Layers
from gdviz.state.scene import Scene
from gdviz.training.framing import as_dense
from gdviz.training.run import Run
from gdviz.views.classes.styles import class_colour, classes_of, sample_note
from gdviz.views.marks import Colour, Line, Polygons, Segments, Stops, Tiles
from gdviz.views.network.layout import NetworkLayout
from gdviz.views.parts import sampled
from gdviz.views.view import Marks
from gdviz.views.viewport import boxes, xy

POSITIVE = "accent"
NEGATIVE = "run1"
_LOW_TO_HIGH: Stops = (("low", 1.0), (("low", "high", 0.5), 1.0), ("high", 1.0))
_MOST_ROWS = 300  # every unit is worked out for each of them in every frame
_LANDMARKS = 16
_GRID = 20  # points along each side of a unit's picture
_BINS = 10  # of a unit's histogram


def _either_side(below: Colour, above: Colour) -> Stops:
    return (("card", below, 0.65), 1.0), ("card", 1.0), (("card", above, 0.65), 1.0)


@dataclass(frozen=True, eq=False)
class NetworkUnits:
    """A run's units. Column 0 is the inputs, and the last is the outputs. A line has just those two."""

    run: Run

    @cached_property
    def model(self) -> Dense:
        dense = as_dense(self.run.objective)
        assert dense is not None
        return dense.model

    @property
    def examples(self) -> Examples:
        return self.model.examples

    @property
    def layers(self) -> Layers:
        return self.model.layers

    @property
    def activation(self) -> Activation:
        assert self.layers.activation is not None
        return self.layers.activation

    @property
    def last(self) -> int:
        return len(self.layers.sizes) - 1

    def has(self, column: int, unit: int) -> bool:
        return column <= self.last and unit < self.layers.sizes[column]

    def names(self, column: int) -> list[str]:
        return self.model.unit_names(column)

    @cached_property
    def dimensions(self) -> int:
        """This is the number of features that a response can be drawn over: 1 or 2, and otherwise 0."""
        data = self.run.data
        return len(data.features) if len(data.features) == len(data.inputs) <= 2 else 0

    @cached_property
    def rows(self) -> Ints:
        """These are the dataset's training rows: all of them, or a sample."""
        index = self.examples.train.index
        return index[sampled(len(index), _MOST_ROWS)]

    @property
    def sample_note(self) -> str:
        return sample_note(len(self.rows), len(self.examples.train.y))

    @cached_property
    def _inputs(self) -> Floats:
        return self.model.inputs(self.run.data.x[self.rows])

    @np.errstate(all="ignore")
    def forward(self, parameters: Floats) -> Activations:
        """Return every layer's values for `rows`."""
        return self.layers.forward(self.layers.matrices(parameters), self._inputs)

    @cached_property
    def landmarks(self) -> Ints:
        """These few steps set ranges that hold still during Play. A run that blew up has only its first."""
        last = 0 if self.run.trace.ending == "diverged" else self.run.steps
        steps = np.unique(np.geomspace(1, last + 1, _LANDMARKS).round() - 1)
        return self.run.trace.at_hand(steps.astype(np.int64))

    def responses(self, x: Floats, parameters: Floats) -> list[Floats]:
        """Return each column's values, as (units, rows). Inputs are as descent sees them."""
        inputs = self.model.activations(x, parameters).inputs
        outputs = self.model.predict(x, parameters).reshape(len(x), -1).T
        columns = [values[:size] for values, size in zip(inputs, self.layers.sizes, strict=False)]
        return [np.nan_to_num(values).clip(-1e150, 1e150) for values in (*columns, outputs)]

    @cached_property
    def _target_range(self) -> tuple[float, float]:
        y = self.examples.train.y
        return float(y.min()), float(y.max())

    def bounds(self, column: int, values: Floats) -> tuple[Floats, Floats]:
        """Return the lowest and highest value that each unit's picture has room for, each as (units, 1)."""
        ones = np.ones((len(values), 1))
        if column == 0:
            low = values.min(1, keepdims=True)
            high = values.max(1, keepdims=True)
            return low, np.where(high > low, high, low + np.abs(low) + 1)
        if column < self.last:
            least, most = self.activation.bounds
            low = least if least > -np.inf else min(values.min(), 0.0)
            high = most if most < np.inf else max(values.max(), 0.0) or 1.0
            return low * ones, high * ones
        if self.model.output.classifies:
            return 0 * ones, ones
        least = min(self._target_range[0], values.min())
        most = max(self._target_range[1], values.max())
        return least * ones, (most if most > least else least + abs(least) + 1) * ones

    def shades(self, column: int, values: Floats) -> Floats:
        """Map values from 0 to 2 along the stops. Zero is blank, except in a single output."""
        low, high = self.bounds(column, values)
        if column < self.last or self.layers.sizes[-1] > 1:
            return 1 + values / np.maximum(-low, high)
        return 2 * (values - low) / (high - low)

    def stops(self, scene: Scene, column: int, unit: int) -> Stops:
        """Return a unit's colours. A classifier's outputs have those of its classes in Fit."""
        if column < self.last:
            return _either_side(NEGATIVE, POSITIVE)
        if not self.model.output.classifies:
            return _LOW_TO_HIGH
        numbers = classes_of(scene).numbers.tolist()
        own = numbers[unit] if self.layers.sizes[-1] > 1 else numbers[1]
        return _either_side(class_colour(numbers[0]), class_colour(own))


def probed_rows(units: NetworkUnits) -> Floats:
    """Return a grid of rows over the data's range or, for more than two features, training rows."""
    x = units.examples.train.x
    if not units.dimensions:
        return units.run.data.x[units.rows]
    ranges = np.linspace(x.min(0), x.max(0), _GRID).T
    return np.stack(np.meshgrid(*ranges), -1).reshape(-1, units.dimensions)


def tiles(scene: Scene, units: NetworkUnits, layout: NetworkLayout, responses: list[Floats]) -> Marks:
    to_values = layout.viewport.values
    for number, (column, values) in enumerate(zip(layout.columns, responses, strict=True)):
        corners = to_values(column.corners)
        shown = slice(column.shown.start, column.shown.stop)
        if units.dimensions == 2:
            shades = units.shades(number, values)[shown].reshape(-1, _GRID, _GRID)
            stops = [units.stops(scene, number, unit) for unit in column.shown]
            yield Tiles("units", shades, stops, corners, "muted")
            continue
        yield Polygons("frames", boxes(corners[:, 0], corners[:, 1]), ["card"] * len(corners), rim="muted")
        low, high = units.bounds(number, values)
        shares = ((values - low) / (high - low))[shown]
        origins = corners[:, :1] + 0.08 * (corners[:, 1:] - corners[:, :1])
        extent = 0.84 * (corners[0, 1] - corners[0, 0])
        if units.dimensions == 1:
            for curve in origins + extent * xy(np.linspace(0, 1, _GRID), shares):
                yield Line("unit", curve, "ink", 1.0, 0.99)
            continue
        bins = (shares * _BINS).astype(int).clip(0, _BINS - 1)
        counts = (bins[..., None] == np.arange(_BINS)).sum(1)
        tops = xy((np.arange(_BINS) + 0.5) / _BINS, counts / counts.max(1, keepdims=True))
        starts, ends = ((origins + extent * points)[counts > 0] for points in (tops * [1, 0], tops))
        yield Segments("bars", starts, ends, "ink", max(1.0, 0.07 * column.side), 0.8, flat=True)
