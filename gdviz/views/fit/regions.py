"""Fit for classes: each class's region as a shade and the boundaries between, over one feature or two."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial

import numpy as np
from contourpy import contour_generator

from gdviz.core.arrays import Floats, Ints
from gdviz.core.data.dataset import Dataset
from gdviz.core.display import offer_of
from gdviz.core.i18n import _
from gdviz.core.settings.spec import RunSpec
from gdviz.core.text import short
from gdviz.formulas.functions import softmax
from gdviz.state.scene import Scene
from gdviz.training.run import Run
from gdviz.views.axes import Axes, Axis
from gdviz.views.classes.styles import (
    Classes,
    class_colour,
    class_probabilities,
    class_scores,
    class_shape,
    classes_of,
    classifiers,
)
from gdviz.views.fit.class_points import ClassPointsView
from gdviz.views.fit.points import (
    data_axis,
    data_of,
    feature_axes,
    rows_along,
    shown_feature,
)
from gdviz.views.marks import DASHES, DOTTED, Dots, Image, Label, Line, run_line
from gdviz.views.parts import sampled
from gdviz.views.view import Marks, Pick, Switch
from gdviz.views.viewport import Viewport, interpolated, xy

_STRONGEST = 0.2  # the alpha of a class's shade where it is certain
_POINTS = 160  # along a curve
_FEW_CLASSES = 6  # with more, a pinned run shows only its boundaries
_GRID = (48, 28)  # points across and up, at which the scores are computed
_NETWORK_GRIDS = ((1_000, (72, 42)), (4_000, _GRID), (np.inf, (36, 22)))  # up to so many parameters
_HALVINGS = 3  # of a cell, which leave about a pixel


def shading(scores: Floats, numbers: Ints, corners: Floats) -> Image:
    """Shade by the predicted class, as strongly as it leads the next. Scores are (classes, up, across)."""
    flat = scores.reshape(len(scores), -1)
    probabilities = softmax(flat)
    winners = flat.argmax(0)
    cells = np.arange(len(winners))
    highest = probabilities[winners, cells]
    probabilities[winners, cells] = 0
    lead = highest - probabilities.max(0)
    strength = lead if len(scores) == 2 else np.sqrt(lead)  # among many, a clear lead is a small number
    stops = tuple((class_colour(number), alpha) for number in numbers.tolist() for alpha in (0.0, _STRONGEST))
    return Image("probability", (2 * winners + strength).reshape(scores.shape[1:]), stops, corners, True)


def boundaries(
    scores: Floats, corners: Floats, scores_at: Callable[[Floats], Floats] | None = None
) -> list[Floats]:
    """Trace each boundary once: where a class ties with the best later one, and no earlier one wins.

    `scores_at` gives the scores of any points, as (classes, points). Without it, they are taken to change
    evenly within a cell, and the boundary of a network with steep units would ripple.
    """
    present = np.unique(scores.argmax(0))
    scores = scores[present]
    best_from = np.maximum.accumulate(scores[::-1])[::-1]
    best_until = np.maximum.accumulate(scores)
    cell = (corners[1] - corners[0]) / (np.array(scores.shape[:0:-1]) - 1)

    def lead_at(index: int, places: Floats) -> Floats:
        assert scores_at is not None
        own, *later = scores_at(corners[0] + places * cell)[present[index:]]
        return np.asarray(own - np.max(later, 0))

    found: list[Floats] = []
    for index in range(len(scores) - 1):
        leads = scores[index] - best_from[index + 1]
        lines = [np.asarray(line) for line in contour_generator(z=leads).lines(0.0)]
        if lines and scores_at:
            ties = _ties(np.concatenate(lines), leads, partial(lead_at, index))
            lines = np.split(ties, np.cumsum([len(line) for line in lines[:-1]], dtype=int))
        for line in lines:
            if index:
                found += _where_positive(line, interpolated(scores[index] - best_until[index - 1], line))
            else:
                found.append(line)
    return [corners[0] + line * cell for line in found]


def _ties(traced: Floats, leads: Floats, lead_at: Callable[[Floats], Floats]) -> Floats:
    """Move each point along its edge of the grid to where the lead is 0, by bisection."""
    on_edges = traced.round(9)  # the coordinate across its edge is whole, but for rounding
    ends = np.array([np.floor(on_edges), np.ceil(on_edges)])
    at_ends = leads[ends[..., 1].astype(int), ends[..., 0].astype(int)]
    points = np.arange(len(traced))
    for _halving in range(_HALVINGS):
        middle = ends.mean(0)
        lead = lead_at(middle)
        replaced = ((lead > 0) != (at_ends[0] > 0)).astype(int)
        ends[replaced, points] = middle
        at_ends[replaced, points] = lead
    with np.errstate(all="ignore"):
        shares = np.nan_to_num(at_ends[0] / (at_ends[0] - at_ends[1])).clip(0, 1)
    return np.asarray(ends[0] + shares[:, None] * (ends[1] - ends[0]))


def _where_positive(line: Floats, values: Floats) -> list[Floats]:
    is_kept = values > 0
    cuts = np.flatnonzero(is_kept[1:] != is_kept[:-1])
    shares = values[cuts] / (values[cuts] - values[cuts + 1])
    ends = line[cuts] + shares[:, None] * (line[cuts + 1] - line[cuts])
    pieces = np.split(line, cuts + 1)
    return [
        np.vstack([ends[max(index - 1, 0) : index], pieces[index], ends[index : index + 1]])
        for index in range(0 if is_kept[0] else 1, len(pieces), 2)
    ]


def _lanes(classes: Classes, numbers: Ints) -> Floats:
    """Return the heights of these classes' rows."""
    return -0.1 - numbers * min(0.09, 0.8 / len(classes.labels))


def _heights(data: Dataset, classes: Classes) -> Floats:
    return _lanes(classes, classes.of_rows(data.y))


def cuts(run: Run, rows: Floats, parameters: Floats, viewport: Viewport) -> list[Floats]:
    """Return upright lines, where the predicted class changes."""
    scores = class_scores(run, rows, parameters).T[:, None]
    return boundaries(np.repeat(scores, 2, axis=1), viewport.ranges)


class ClassCurvesView(ClassPointsView):
    def __init__(self) -> None:
        super().__init__()
        self._heights = lru_cache(maxsize=1)(_heights)

    def places(self, scene: Scene) -> tuple[Floats, Floats]:
        data = data_of(scene)
        return data.x[:, shown_feature(scene)], self._heights(data, classes_of(scene))

    def axes(self, scene: Scene) -> Axes:
        data = data_of(scene)
        classes = classes_of(scene)
        x = data_axis(data.features[shown_feature(scene)], *self.extents(data)[shown_feature(scene)])
        lowest = float(_lanes(classes, np.arange(len(classes.labels)))[-1])
        y = Axis(_("probability"), lowest - 0.08, 1.2, is_share=True)
        return Axes(x, y, shrinks=False, key=classes.names)

    def model(self, scene: Scene, viewport: Viewport) -> Marks:
        run = scene.run
        numbers = classes_of(scene).numbers
        x = viewport.axes.x.across(_POINTS)
        rows = rows_along(scene, x)
        scores = class_scores(run, rows, run.trace.parameters[scene.now])
        yield shading(scores.T[:, None], numbers, viewport.ranges)
        for line in [] if run.best is None else cuts(run, rows, run.best, viewport):
            yield Line("best", line, "best", 2.2, dashes=DOTTED)
        is_few = len(numbers) <= _FEW_CLASSES
        for index, each in classifiers(scene):
            parameters = scene.parameters_of(each)
            for line in cuts(each, rows, parameters, viewport):
                yield run_line("model", line, index, 1.5)
            if index and not is_few:
                continue
            curves = class_probabilities(each, rows, parameters).T
            for number, heights in zip(numbers.tolist(), curves, strict=True):
                colour = class_colour(number)
                curve = xy(x, heights)
                yield Line("probability", curve, colour, 2.4 if is_few and not index else 1, 1, DASHES[index])
                if not index:  # its shape, for those who cannot tell the colours apart
                    top = curve[4:-4][[np.nan_to_num(heights[4:-4]).argmax()]]
                    yield Dots("curve", top, colour, 5, "card", rim_width=1, shape=class_shape(number))


def telling_pair(data: Dataset) -> tuple[int, int]:
    """Return the two features that vary most between the classes, by Fisher's ratio. Numbers go first."""
    rows = sampled(data.rows, 2_000)
    x = data.x[rows] - data.x[rows].mean(0)
    members = (data.y[rows] == np.unique(data.y[rows])[:, None]).astype(float)
    between = ((members @ x) ** 2 / members.sum(1)[:, None]).sum(0)
    is_number = np.array([field.kind != "text" for field in data.features])
    shares = between / np.maximum((x**2).sum(0), 1e-300)
    ranks = np.argsort(-np.where(is_number, shares + 1, shares), kind="stable")
    return int(ranks[:2].min()), int(ranks[:2].max())


def _scores_at(run: Run, parameters: Floats, pair: tuple[int, int], points: Floats) -> Floats:
    """Return the scores as (classes, points), with any other features at their means."""
    rows = np.tile(run.model.examples.means, (len(points), 1))
    rows[:, pair] = points
    return np.ascontiguousarray(class_scores(run, rows, parameters).T)


def _scores(run: Run, parameters: Floats, viewport: Viewport, pair: tuple[int, int]) -> Floats:
    """Return the scores over the plot, as (classes, up, across)."""
    grids = _NETWORK_GRIDS if offer_of(run.plan.spec).has_hidden_layers else [(np.inf, _GRID)]
    across, up = next(grid for most, grid in grids if run.trace.size <= most)
    points = xy(viewport.axes.x.across(across), viewport.axes.y.across(up)[:, None]).reshape(-1, 2)
    return _scores_at(run, parameters, pair, points).reshape(-1, up, across)


def _best_boundaries(run: Run, viewport: Viewport, pair: tuple[int, int]) -> list[Floats]:
    return [] if run.best is None else boundaries(_scores(run, run.best, viewport, pair), viewport.ranges)


class BoundaryView(ClassPointsView):
    shown_features = 2

    def __init__(self) -> None:
        super().__init__()
        self._telling_pair = lru_cache(maxsize=1)(telling_pair)
        self._best_boundaries = lru_cache(maxsize=1)(_best_boundaries)

    def pair(self, scene: Scene) -> tuple[int, int]:
        """Return the features along the axes."""
        data = data_of(scene)
        if len(data.features) == 2:
            return 0, 1
        across, up = (index % len(data.features) for index in scene.display.feature_pair or (0, 0))
        return self._telling_pair(data) if across == up else (across, up)

    def places(self, scene: Scene) -> tuple[Floats, Floats]:
        across, up = self.pair(scene)
        return data_of(scene).x[:, across], data_of(scene).x[:, up]

    def axes(self, scene: Scene) -> Axes:
        data = data_of(scene)
        return feature_axes(data, self.pair(scene), self.extents(data), classes_of(scene).names)

    def options(self, scene: Scene) -> Sequence[Switch | Pick]:
        if self.has_every_feature(scene):
            return super().options(scene)
        names = [field.name for field in data_of(scene).features]
        across, up = self.pair(scene)
        # Choosing the other axis's feature swaps the two.
        rightwards = [(index, across if index == up else up) for index in range(len(names))]
        upwards = [(up if index == across else across, index) for index in range(len(names))]
        picks = [
            Pick(label, [(name, {"feature_pair": pair}) for name, pair in zip(names, pairs, strict=True)])
            for label, pairs in ((f"→ {names[across]}", rightwards), (f"↑ {names[up]}", upwards))
        ]
        return [Switch(_("regions"), "regions"), *picks]

    def model(self, scene: Scene, viewport: Viewport) -> Marks:
        run = scene.run
        pair = self.pair(scene)
        scores = _scores(run, run.trace.parameters[scene.now], viewport, pair)
        cell = np.ptp(viewport.ranges, axis=0) / (np.array(scores.shape[:0:-1]) - 1)
        yield shading(scores, classes_of(scene).numbers, viewport.ranges + np.outer([-0.5, 0.5], cell))
        best = self._best_boundaries(run, viewport, pair)
        for line in best:
            yield Line("best", line, "best", 2.2, dashes=DOTTED)
        width = 3 if len(scores) == 2 else 2.2 if len(scores) <= _FEW_CLASSES else 1
        for number, each in classifiers(scene):
            parameters = scene.parameters_of(each)
            own = _scores(each, parameters, viewport, pair) if number else scores
            for line in boundaries(own, viewport.ranges, partial(_scores_at, each, parameters, pair)):
                yield run_line("model", line, number, width)
        if best:
            line = max(best, key=len)
            anchors = line[[len(line) * sixth // 6 for sixth in (3, 4, 2, 5, 1)]]
            text = _("best fit")
            if run.plan.spec.uses("threshold") and run.plan.spec.threshold != RunSpec.threshold:
                text = _("best weights, at threshold {value}").format(value=short(run.plan.spec.threshold))
            yield Label("best", text, anchors, "best")
