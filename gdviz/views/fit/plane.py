"""Fit over two features: the rows in space, and the model as a plane among them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from gdviz.core.arrays import Floats, Ints, spread
from gdviz.core.data.dataset import Dataset
from gdviz.core.display import offer_of
from gdviz.core.i18n import _
from gdviz.core.text import short
from gdviz.state.scene import Scene
from gdviz.training.run import Run
from gdviz.views import space
from gdviz.views.axes import BLANK, Axes, Axis
from gdviz.views.classes.styles import sample_note
from gdviz.views.fit.points import (
    equation_caption,
    extents,
    feature_pick,
    held_out_caption,
    rings,
    single_output,
    single_outputs,
    with_start,
)
from gdviz.views.marks import DOTTED, Dots, Label, Line, Polygons, Segments, run_line
from gdviz.views.parts import row_dots
from gdviz.views.view import Marks, Pick, Switch
from gdviz.views.viewport import Viewport
from gdviz.views.wording import best_fit_name

_MOST_IN_SPACE = 300  # rows; more would hide the plane


def _ranges(run: Run) -> Floats:
    """Return the ranges of both features and the target. The last holds the first plane, if that is near."""
    ranges = extents(run.data)
    start = run.model.predict(run.data.x[spread(run.data.rows, _MOST_IN_SPACE)], run.plan.start)
    ranges[2] = with_start(ranges[2, 0], ranges[2, 1], start)
    return np.array([[axis.low, axis.high] for axis in (Axis.over("", *ends) for ends in ranges)])


def _range_text(data: Dataset, index: int, ends: Floats) -> str:
    field = (*data.features, data.target)[index]
    # Coordinates and years differ only in their later digits.
    digits = next((digits for digits in range(3, 12) if short(ends[0], digits) != short(ends[1], digits)), 3)
    low, high = (short(end, digits) if field.kind == "number" else field.show(end) for end in ends)
    return f"{field.name}\n{low} … {high}"


def _rim(grid: Floats) -> Floats:
    return np.concatenate([grid[0], grid[:, -1], grid[-1, ::-1], grid[::-1, 0]])


class FittedPlaneView(space.TurningView):
    def __init__(self) -> None:
        self._ranges = lru_cache(maxsize=1)(_ranges)

    def axes(self, scene: Scene) -> Axes:
        return replace(BLANK, headed=True)

    def note(self, scene: Scene) -> str:
        return sample_note(_MOST_IN_SPACE, scene.run.data.rows)

    def options(self, scene: Scene) -> Sequence[Switch | Pick]:
        return [*feature_pick(scene), Switch(_("plane"), "fit_plane")]

    def place(self, scene: Scene, viewport: Viewport, x: Floats, y: Floats) -> Floats:
        """Return where rows with these features and targets are on the plot."""
        ranges = self._ranges(scene.run)
        shares = (np.concatenate([x, y[..., None]], -1) - ranges[:, 0]) / np.ptp(ranges, axis=1)
        points = shares.clip(-1e3, 1e3) * [2, 2, space.HEIGHT] - [1, 1, 0]
        return space.projected(viewport, scene.display, points)

    def _sheet(self, scene: Scene, viewport: Viewport, run: Run, parameters: Floats) -> Floats:
        count = 5 if run.model.is_straight else 15 if offer_of(run.plan.spec).has_hidden_layers else 11
        sides = [np.linspace(low, high, count) for low, high in self._ranges(scene.run)[:2]]
        x = np.stack(np.meshgrid(*sides), -1)
        heights = single_output(run, x.reshape(-1, 2), parameters).reshape(count, count)
        return self.place(scene, viewport, x, heights)

    def backdrop(self, scene: Scene, viewport: Viewport) -> Marks:
        yield space.floor(viewport, scene.display)
        feet, heads = _posts(scene, viewport)
        yield Segments("posts", feet, heads, "border")

    def foreground(self, scene: Scene, viewport: Viewport) -> Marks:
        run = scene.run
        here = run.trace.parameters[scene.now]
        rows = spread(run.data.rows, _MOST_IN_SPACE)
        x = run.data.x[rows]
        predicted = run.model.predict(x, here)

        def points_of(rows: Ints) -> Floats:
            return self.place(scene, viewport, run.data.x[rows], run.data.y[rows])[:, :2]

        points = points_of(rows)
        examples = run.model.examples
        trains = examples.is_in("train", rows)
        below = trains & (run.data.y[rows] < predicted)
        radius = 3.4 if len(rows) <= 30 else 2.2
        # The eye is above the plane, so the rows below it are seen through it.
        yield Dots("rows", points[below], "ink", radius, alpha=0.6)
        cells = space.tiles(self._sheet(scene, viewport, run, here))[..., :2]
        yield Polygons("plane", cells, ["accent"] * len(cells), 0.2, "accent")
        on_plane = self.place(scene, viewport, x, predicted)[:, :2]
        yield Segments("residuals", points[trains], on_plane[trains], "muted", 1, 0.4)
        best = None if run.best is None else _rim(self._sheet(scene, viewport, run, run.best))[:, :2]
        if best is not None:
            yield Line("best", best, "best", 2.2, dashes=DOTTED)
        for number, each in single_outputs(scene):
            sheet = self._sheet(scene, viewport, each, scene.parameters_of(each))
            yield run_line("model", _rim(sheet)[:, :2], number, 2)
            yield Dots("now", sheet[..., :2].mean((0, 1)), f"run{number}", 0, kept=True)
        yield from row_dots(examples, rows[~below], points[~below], "ink", radius)
        yield from rings(scene, points_of, radius)
        yield equation_caption(scene, viewport)
        texts = [_range_text(run.data, index, ends) for index, ends in enumerate(self._ranges(run))]
        yield from space.floor_labels(viewport, scene.display, texts[:2])
        feet, heads = _posts(scene, viewport)
        yield Label("axis", texts[2], (feet + heads)[feet[:, 0].argmin()] / 2, "muted", sides=((-1, 0),))
        if best is not None:
            yield Label("best", best_fit_name(scene.run), best[:: len(best) // 8], "best")
        yield from held_out_caption(scene)


def _posts(scene: Scene, viewport: Viewport) -> tuple[Floats, Floats]:
    """Return the feet and the heads of the box's upright edges, but for the one in front."""
    feet = space.projected(viewport, scene.display, space.FLOOR)
    heads = space.projected(viewport, scene.display, space.FLOOR + np.array([0, 0, space.HEIGHT]))
    behind = np.argsort(feet[:, 2])[1:]
    return feet[behind, :2], heads[behind, :2]
