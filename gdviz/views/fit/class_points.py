"""The points of a classifier's rows: a click adds one of the chosen class, and a drag keeps its class."""

from collections.abc import Hashable, Mapping, Sequence
from functools import partial

import numpy as np

from gdviz.core.arrays import Floats, Ints
from gdviz.core.experiment import Experiment
from gdviz.core.i18n import _
from gdviz.state.edits.basic import Edit, change_display
from gdviz.state.edits.classes import following_classes, target_of, with_class
from gdviz.state.scene import Scene
from gdviz.views.classes.softmax import choosing, marked_row
from gdviz.views.classes.styles import (
    class_colour,
    class_dots,
    class_pick,
    classes_of,
    key,
    mistakes,
    sample_note,
)
from gdviz.views.fit.points import (
    MOST_DOTS,
    PointsView,
    cell_value,
    data_of,
    data_points,
    feature_pick,
    held_out_caption,
    rings,
)
from gdviz.views.marks import Caption, Dots, Prompt
from gdviz.views.parts import dot_radius, sampled
from gdviz.views.view import GRAB_RADIUS, Marks, Pick, Switch
from gdviz.views.viewport import Pixel, Viewport, xy

_SAMPLE = 1_000


def shown_rows(scene: Scene) -> Ints:
    """Return the rows that are dots. Of too many, two classes become densities, and more are sampled."""
    rows = data_of(scene).rows
    if rows <= MOST_DOTS:
        return np.arange(rows)
    return sampled(rows, _SAMPLE) if len(classes_of(scene).values) > 2 else np.arange(0)


def class_rows(scene: Scene, viewport: Viewport, x: Floats, y: Floats) -> Marks:
    rows = shown_rows(scene)
    if len(rows) or not len(x):
        yield from class_dots(scene, rows, xy(x[rows], y[rows]))
        return
    classes = classes_of(scene)
    for value, number in zip(classes.values, classes.numbers.tolist(), strict=True):
        own = np.flatnonzero(data_of(scene).y == value)
        yield from data_points(scene, viewport, x, y, own, class_colour(number))


class ClassPointsView(PointsView):
    def model(self, scene: Scene, viewport: Viewport) -> Marks:
        """Draw the runs as they stand at this step."""
        raise NotImplementedError

    def cells(self, scene: Scene, place: Floats) -> Mapping[str, float]:
        cells = zip(data_of(scene).inputs, place, strict=False)  # with one feature, the height is no cell
        return {field.name: cell_value(scene, field, value) for field, value in cells}

    def with_point(self, scene: Scene, place: Floats, experiment: Experiment) -> Experiment:
        classes = classes_of(scene)
        label = classes.labels[classes.adding]
        added = with_class(experiment, label)
        field = target_of(added).field
        known = {field.show(value): value for value in classes.values if field.kind != "text"}
        value = known.get(label, field.levels.index(label) if field.kind == "text" else field.parse(label))
        frame = added.frame.with_row({**self.cells(scene, place), field.name: value})
        return following_classes(experiment, added.with_frame(frame))

    def without_point(self, row: int, experiment: Experiment) -> Experiment:
        return following_classes(experiment, super().without_point(row, experiment))

    def click(self, scene: Scene, viewport: Viewport, pixel: Pixel) -> Edit | None:
        """Beside Softmax, a click on a point chooses its row, and adds none."""
        if scene.has_run and marked_row(scene) is not None:
            distances = viewport.distance(xy(*self.places(scene)), pixel)
            if distances.min() <= GRAB_RADIUS:
                return partial(change_display, **choosing(scene, int(distances.argmin())))
        return super().click(scene, viewport, pixel)

    def click_key(self, scene: Scene, entry: int) -> Edit | None:
        labels = classes_of(scene).labels
        if not self.is_editable(scene) or entry >= len(labels):
            return None
        return partial(change_display, adding_label=labels[entry])

    def note(self, scene: Scene) -> str:
        shown = len(shown_rows(scene))
        notes = [sample_note(shown, data_of(scene).rows) if shown else "", super().note(scene)]
        return " · ".join(filter(None, notes))

    def hint(self, scene: Scene) -> str:
        return _("drag to move · right-click to remove") if self.is_editable(scene) else ""

    def options(self, scene: Scene) -> Sequence[Switch | Pick]:
        return [*([class_pick(scene)] if self.is_editable(scene) else []), *feature_pick(scene)]

    def backdrop_key(self, scene: Scene) -> Hashable:
        return super().backdrop_key(scene), scene.display.feature_pair, classes_of(scene)

    def backdrop(self, scene: Scene, viewport: Viewport) -> Marks:
        yield from class_rows(scene, viewport, *self.places(scene))
        yield from key(classes_of(scene), viewport, editable=self.is_editable(scene))

    def foreground(self, scene: Scene, viewport: Viewport) -> Marks:
        y = data_of(scene).y
        if not len(y):
            yield Prompt("empty", _("Click anywhere to add points. For another class, click its name above."))
            return
        if scene.has_run:
            yield from self._run_marks(scene, viewport)
        if viewport.live and self.is_editable(scene) and not np.ptp(y):
            yield Caption("next", _("Now click another class above, and add its points."), "accent")

    def _run_marks(self, scene: Scene, viewport: Viewport) -> Marks:
        x, y = self.places(scene)
        rows = shown_rows(scene)
        yield Dots("keep clear", xy(x[rows[:400]], y[rows[:400]]), None, 4)
        yield from self.model(scene, viewport)
        yield from rings(scene, lambda rows: xy(x[rows], y[rows]), dot_radius(len(x)))
        if len(rows):
            sliced = not self.has_every_feature(scene)
            yield from mistakes(scene, viewport, rows, xy(x[rows], y[rows]), sliced=sliced)
            yield from held_out_caption(scene)
