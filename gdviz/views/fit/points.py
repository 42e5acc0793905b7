"""The data's points: what the forms of Fit share in drawing and editing them."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from gdviz.core.arrays import Floats, Ints, spread
from gdviz.core.data.dataset import Dataset
from gdviz.core.data.frame import Field
from gdviz.core.experiment import Experiment
from gdviz.core.i18n import _
from gdviz.state.edits.basic import Edit, edit_experiment
from gdviz.state.scene import Scene
from gdviz.training.run import Run
from gdviz.views.axes import Axes, Axis
from gdviz.views.classes.softmax import marked_row
from gdviz.views.marks import NORMAL, Caption, Colour, Dots, Image, Label
from gdviz.views.parts import dot_radius, held_out_key, row_dots
from gdviz.views.view import GRAB_RADIUS, Drag, Marks, Pick, View
from gdviz.views.viewport import Pixel, Viewport, xy
from gdviz.views.wording import row_name

MOST_DOTS = 2_000  # more are drawn as a density, and edited in the table only
_LIKE_RANGES = 1.5  # two ranges seem to have one unit if neither is over this many times their overlap


def data_of(scene: Scene) -> Dataset:
    assert scene.results.data is not None
    return scene.results.data


def has_two_features(scene: Scene) -> bool:
    """Tell whether the rows lie in a plane. A text column that becomes two features does not make one."""
    data = data_of(scene)
    return len(data.features) == len(data.inputs) == 2


def with_start(low: float, high: float, start: Floats, room: float = 3.5) -> tuple[float, float]:
    """Widen the target's range to hold the first predictions that lie within `room` ranges of its middle."""
    near = start[np.abs(start - (low + high) / 2) <= room * (high - low)]
    return near.min(initial=low), near.max(initial=high)


def shown_feature(scene: Scene) -> int:
    return (scene.display.feature or 0) % len(data_of(scene).features)


def rows_along(scene: Scene, x: Floats) -> Floats:
    """Return rows with these values of the shown feature, and the other features at their means."""
    rows = np.tile(scene.run.model.examples.means, (len(x), 1))
    rows[:, shown_feature(scene)] = x
    return rows


def single_outputs(scene: Scene) -> list[tuple[int, Run]]:
    """Return the runs whose prediction is one number a row, in the order of drawing."""
    return [each for each in scene.results.numbered if len(each[1].model.examples.classes or ()) <= 2]


def single_output(run: Run, x: Floats, parameters: Floats) -> Floats:
    """Return one prediction a row. Under softmax of two classes, it is the second one's probability."""
    predicted = run.model.predict(x, parameters)
    return predicted if predicted.ndim == 1 else predicted[:, 1]


def extents(data: Dataset) -> Floats:
    """Return the lowest and the highest of each feature, then of the target."""
    if not data.rows:
        return np.tile([0.0, 10.0], (len(data.features) + 1, 1))
    some = spread(data.rows, 200_000)  # enough for a range, and quick
    values = np.column_stack([data.x[some], data.y[some]])
    return np.column_stack([values.min(0), values.max(0)])


def data_axis(field: Field, low: float, high: float) -> Axis:
    if field.kind == "text":
        low = -0.15
        high = len(field.levels) - 0.85
    elif field.kind == "number" and 0 < low < 0.3 * (high - low):
        low = min(low, 0.1 * high)  # the margin then reaches about 0
    return replace(Axis.over(field.name, low, high, 0.11), field=field)


def feature_axes(data: Dataset, pair: Sequence[int], ends: Floats, key: tuple[str, ...]) -> Axes:
    """Return axes of two features. Numbers of like size get equal units, so that a circle is round.

    `ends` are the data's `extents`.
    """
    x, y = (data_axis(data.features[index], *ends[index]) for index in pair)
    are_numbers = all(data.features[index].kind == "number" for index in pair)
    overlap = min(x.high, y.high) - max(x.low, y.low)
    equal = are_numbers and data.rows > 2 and _LIKE_RANGES * overlap > max(x.span, y.span)
    return Axes(x, y, equal, shrinks=False, key=key)


def feature_pick(scene: Scene) -> Sequence[Pick]:
    names = [field.name for field in data_of(scene).features]
    choices = [(name, {"feature": index}) for index, name in [(None, _("all features")), *enumerate(names)]]
    current = 0 if scene.display.feature is None else 1 + scene.display.feature % len(names)
    return [Pick(choices[current][0], choices)] if len(names) > 1 else ()


def data_points(scene: Scene, viewport: Viewport, x: Floats, y: Floats, rows: Ints, colour: Colour) -> Marks:
    """Draw these rows of the dataset as dots or, if they are many, as a density."""
    if len(x) > MOST_DOTS and len(rows) > MOST_DOTS // 2:
        shown = rows if len(rows) < len(x) else slice(None)
        yield _density(viewport, x[shown], y[shown], colour)
        return
    examples = scene.run.model.examples if scene.has_run else None
    alpha = 1 if len(x) <= 150 else 0.55
    yield from row_dots(examples, rows, xy(x[rows], y[rows]), colour, dot_radius(len(x)), alpha=alpha)


def _density(viewport: Viewport, x: Floats, y: Floats, colour: Colour) -> Image:
    across, up = (viewport.size // 2 + 1).astype(int).tolist()
    counts = np.zeros(across * up)
    stride = -(-len(x) // 1_000_000)
    for first in range(0, len(x), 65_536 * stride):
        block = slice(first, first + 65_536 * stride, stride)
        column = (x[block] - viewport.axes.x.low) * (across / viewport.axes.x.span)
        row = (y[block] - viewport.axes.y.low) * (up / viewport.axes.y.span)
        seen = (column >= 0) & (column < across) & (row >= 0) & (row < up)
        cells = row[seen].astype(np.intp) * across + column[seen].astype(np.intp)
        counts += np.bincount(cells, minlength=len(counts))
    values = np.where(counts > 0, 1 + np.log1p(counts) / np.log1p(max(counts.max(), 4)), 0)
    stops = ((colour, 0.0), (colour, 0.177), (colour, 0.686))  # for no row, the fewest and the most
    return Image("density", values.reshape(up, across), stops, viewport.ranges)


def rings(scene: Scene, points_of: Callable[[Ints], Floats], radius: float) -> Marks:
    """Ring the batch, the row of Softmax, and the row that is lit in a panel. `points_of` places the rows."""
    run = scene.run
    if (batch := run.plan.batch_at(scene.now)) is not None:
        rows = run.model.examples.train.index[batch[:300]]
        yield Dots("batch", points_of(rows), None, radius + 2.5, "accent")
        yield Caption("batch", _("ringed: this batch"), "accent")
    if (row := marked_row(scene)) is not None:
        point = points_of(np.array([row]))[0]
        yield Dots("chosen", point, None, radius + 5, "ink", rim_width=2)
        yield Label("chosen", row_name(run.data.kept[row]), point, "ink")
    if scene.lit_row is not None and scene.lit_row < run.data.rows:
        lit = points_of(np.array([scene.lit_row]))[0]
        yield Dots("glow", lit, "class0", 11, alpha=0.3)
        yield Dots("lit", lit, None, 11, "class0", rim_width=2)


def held_out_caption(scene: Scene) -> Marks:
    if text := held_out_key(scene.run.model.examples):
        yield Caption("test", text, "muted")


def equation_caption(scene: Scene, viewport: Viewport) -> Caption:
    """Write the model's equation, with ever shorter forms for a plot that is too narrow."""
    texts = []
    for most in (4, 3, 2, 1, 0):
        texts.append(scene.run.model.equation(scene.run.trace.parameters[scene.now], 3, most))
        if len(texts[-1]) * NORMAL < viewport.size[0] - 50:
            break
    return Caption("equation", texts[0], "accent", NORMAL, shorter=texts[1:], above=True)


class PointsView(View):
    """A plane on which each point is a row, to be added, moved and removed."""

    shown_features = 1  # along its axes

    def __init__(self) -> None:
        self.extents = lru_cache(maxsize=1)(extents)

    def places(self, scene: Scene) -> tuple[Floats, Floats]:
        raise NotImplementedError

    def cells(self, scene: Scene, place: Floats) -> Mapping[str, float]:
        """Return the cells of a row whose point is at this place."""
        raise NotImplementedError

    def with_point(self, scene: Scene, place: Floats, experiment: Experiment) -> Experiment:
        return experiment.with_frame(experiment.frame.with_row(self.cells(scene, place)))

    def without_point(self, row: int, experiment: Experiment) -> Experiment:
        return experiment.with_frame(experiment.frame.without_rows([row]))

    def has_every_feature(self, scene: Scene) -> bool:
        return len(data_of(scene).features) == len(data_of(scene).inputs) == self.shown_features

    def note(self, scene: Scene) -> str:
        return "" if self.has_every_feature(scene) else _("other features at their means")

    def is_editable(self, scene: Scene) -> bool:
        return self.has_every_feature(scene) and data_of(scene).rows <= MOST_DOTS

    def backdrop_key(self, scene: Scene) -> Hashable:
        examples = scene.run.model.examples if scene.has_run else None
        return scene.results.data, examples, scene.display.feature, scene.display.adding_label

    def _row_at(self, scene: Scene, viewport: Viewport, pixel: Pixel) -> int | None:
        if not self.is_editable(scene) or not data_of(scene).rows:
            return None
        distances = viewport.distance(xy(*self.places(scene)), pixel)
        return int(data_of(scene).kept[distances.argmin()]) if distances.min() <= GRAB_RADIUS else None

    def grab(self, scene: Scene, viewport: Viewport, pixel: Pixel) -> Drag | None:
        if (row := self._row_at(scene, viewport, pixel)) is None:
            return None
        shown = scene.results.experiment

        def move(to: Pixel, experiment: Experiment) -> Experiment:
            # An undo or an opened file in the middle of a drag could have changed what a row number means.
            if experiment.frame.rows != shown.frame.rows or experiment.selection != shown.selection:
                return experiment
            place = viewport.tidy_values(to.clip(*viewport.area))
            return experiment.with_cells(row, self.cells(scene, place))

        return lambda to: partial(edit_experiment, change=partial(move, to))

    def click(self, scene: Scene, viewport: Viewport, pixel: Pixel) -> Edit | None:
        def add(experiment: Experiment) -> Experiment:
            if experiment.selection != scene.results.experiment.selection:
                return experiment
            return self.with_point(scene, viewport.tidy_values(pixel), experiment)

        return partial(edit_experiment, change=add) if self.is_editable(scene) else None

    def right_click(self, scene: Scene, viewport: Viewport, pixel: Pixel) -> Edit | None:
        if (row := self._row_at(scene, viewport, pixel)) is None:
            return None
        return partial(edit_experiment, change=partial(self.without_point, row))


def cell_value(scene: Scene, field: Field, value: float) -> float:
    """Return the cell for a value on an axis. Text snaps to a level, and a date to a day."""
    if field.kind == "text":
        level = field.levels[int(np.clip(round(value), 0, len(field.levels) - 1))]
        return float(scene.results.experiment.frame.column(field.name).field.levels.index(level))
    values = scene.results.experiment.frame.column(field.name).values
    return float(round(value) if field.kind == "date" and not np.nansum(values % 1) else value)
