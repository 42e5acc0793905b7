"""The data's points: what the forms of Fit share in drawing and editing them."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from gdviz.analysis.equation import equation
from gdviz.core.arrays import Floats, Ints, spread
from gdviz.core.dataset import Dataset
from gdviz.core.experiment import Experiment
from gdviz.core.frame import Field
from gdviz.core.i18n import _
from gdviz.state.scene import Scene
from gdviz.state.session import Session
from gdviz.ui.plot.axes import Axis
from gdviz.ui.plot.canvas import Canvas, channels
from gdviz.ui.plot.geometry import Geometry, Pixel
from gdviz.ui.plot.lettering import NORMAL, text_width
from gdviz.ui.plot.view import GRAB_RADIUS, Drag, Pick, View

MOST_DOTS = 2_000  # more are drawn as a density, and edited in the table only


def data_of(scene: Scene) -> Dataset:
    assert scene.results.data is not None
    return scene.results.data


def classes_in(scene: Scene) -> tuple[float, float]:
    return (scene.run.problem.design.classes if scene.has_run else None) or (0.0, 1.0)


@lru_cache(maxsize=4)
def extents(data: Dataset) -> Floats:
    """The lowest and the highest of each feature, then of the target."""
    if not data.rows:
        return np.tile([0.0, 10.0], (len(data.features) + 1, 1))
    some = spread(data.rows, 200_000)  # enough for a range, and quick
    values = np.column_stack([data.x[some], data.y[some]]) if data.rows > len(some) else np.c_[data.x, data.y]
    return np.column_stack([values.min(0), values.max(0)])


def data_axis(field: Field, low: float, high: float) -> Axis:
    if field.kind == "text":
        low, high = -0.15, len(field.levels) - 0.85
    elif field.kind == "number" and 0 < low < 0.3 * (high - low):
        low = 0.1 * high
    return replace(Axis.over(field.name, low, high, 0.11), field=field)


def feature_pick(scene: Scene) -> Sequence[Pick]:
    overview, names = _("all features"), [field.name for field in data_of(scene).features]
    if len(names) == 1:
        return ()
    choices = [
        (name, {"feature": place})
        for name, place in zip([overview, *names], [None, *range(len(names))], strict=True)
    ]
    return [
        Pick(
            overview if scene.display.feature is None else names[scene.display.feature % len(names)], choices
        )
    ]


def draw_points(canvas: Canvas, scene: Scene, x: Floats, y: Floats, rows: Ints, colour: str) -> None:
    """`rows` are those of the dataset to draw. Test rows are hollow."""
    if len(x) > MOST_DOTS and len(rows) > MOST_DOTS // 2:
        _draw_density(
            canvas, x[rows] if len(rows) < len(x) else x, y[rows] if len(rows) < len(x) else y, colour
        )
        return
    pixels, few = canvas.pixels(x[rows], y[rows]), len(x) <= 150
    is_test = scene.run.problem.design.is_test[rows] if scene.has_run else np.zeros(len(rows), bool)
    radius = 4.0 if len(x) <= 30 else 3.2 if few else 2.0
    canvas.dots(pixels[~is_test], colour, radius, alpha=1 if few else 0.55)
    canvas.dots(
        pixels[is_test], canvas.theme.card if few else None, radius, colour, rim_width=1.4 if few else 0.9
    )


def _draw_density(canvas: Canvas, x: Floats, y: Floats, colour: str) -> None:
    across, up = int(canvas.area.width() / 2) + 1, int(canvas.area.height() / 2) + 1
    counts = np.zeros(across * up)
    stride = -(-len(x) // 1_000_000)
    for first in range(0, len(x), 65_536 * stride):
        block = slice(first, first + 65_536 * stride, stride)
        column = (x[block] - canvas.axes.x.low) * (across / canvas.axes.x.span)
        line = (y[block] - canvas.axes.y.low) * (up / canvas.axes.y.span)
        seen = (column >= 0) & (column < across) & (line >= 0) & (line < up)
        counts += np.bincount(
            line[seen].astype(np.intp) * across + column[seen].astype(np.intp), minlength=len(counts)
        )
    strength = np.log1p(counts) / np.log1p(max(counts.max(), 4))
    shades = np.empty((up, across, 4))
    shades[..., :3], shades[..., 3] = (
        channels(colour),
        ((counts > 0) * (45 + 130 * strength)).reshape(up, across),
    )
    canvas.image(shades, *canvas.geometry.corners())


def mark_rows(canvas: Canvas, scene: Scene, x: Floats, y: Floats) -> None:
    """Ring the current batch, and the row that the pointer is on in a panel."""
    if scene.has_run and (batches := scene.run.plan.batches) is not None:
        rows = scene.run.problem.design.train.index[batches.at(scene.now)[:300]]
        canvas.dots(canvas.pixels(x[rows], y[rows]), None, 6.5 if len(x) <= 150 else 4, canvas.theme.accent)
    if scene.lit_row is not None and scene.lit_row < len(x):
        lit = canvas.pixels(x[scene.lit_row], y[scene.lit_row])
        canvas.dots(lit, canvas.theme.classes[0], 11, alpha=0.3)
        canvas.dots(lit, None, 11, canvas.theme.classes[0], rim_width=2)


def write_equation(canvas: Canvas, scene: Scene) -> None:
    """With as many terms as there is room for."""
    for most in (4, 3, 2, 1, 0):
        text = equation(scene.run.problem, scene.run.trace.parameters[scene.now], 3, most)
        if text_width(text, NORMAL) < canvas.area.width() - 50:
            break
    canvas.letters.corner(text, canvas.theme.accent, NORMAL, top_only=True)


class PointsView(View):
    """A plane on which each point is a row, to be added, moved and removed."""

    def places(self, scene: Scene) -> tuple[Floats, Floats]:
        raise NotImplementedError

    def cells(self, scene: Scene, place: Floats, adding: bool) -> Mapping[str, float]:
        """What a row holds if its point is here."""
        raise NotImplementedError

    def is_editable(self, scene: Scene) -> bool:
        return data_of(scene).rows <= MOST_DOTS

    def backdrop_key(self, scene: Scene) -> Hashable:
        return scene.results.data, scene.run.problem.design if scene.has_run else None, scene.display.feature

    def hint(self, scene: Scene) -> str:
        return _("click to add · drag to move · right-click to remove") if self.is_editable(scene) else ""

    def _row_at(self, geometry: Geometry, scene: Scene, pixel: Pixel) -> int | None:
        if not self.is_editable(scene) or not data_of(scene).rows:
            return None
        distances = np.hypot(*(geometry.pixels(*self.places(scene)) - pixel).T)
        return int(data_of(scene).kept[distances.argmin()]) if distances.min() <= GRAB_RADIUS else None

    def grab(self, geometry: Geometry, scene: Scene, pixel: Pixel) -> Drag | None:
        row, frame = self._row_at(geometry, scene, pixel), scene.results.experiment.frame
        if row is None:
            return None

        def drag(session: Session, to: Pixel) -> None:
            if _same_rows(session.experiment, scene, frame.rows):
                cells = self.cells(
                    scene, geometry.tidy_values(np.clip(to, *geometry.corners())), adding=False
                )
                session.edit(lambda experiment: experiment.with_cells(row, cells))

        return drag

    def click(self, geometry: Geometry, session: Session, pixel: Pixel) -> None:
        scene = session.scene
        if self.is_editable(scene) and session.experiment.selection == scene.results.experiment.selection:
            cells = self.cells(scene, geometry.tidy_values(pixel), adding=True)
            session.edit(lambda experiment: experiment.with_frame(experiment.frame.with_row(cells)))

    def right_click(self, geometry: Geometry, session: Session, pixel: Pixel) -> bool:
        row = self._row_at(geometry, session.scene, pixel)
        if row is not None:
            session.edit(lambda experiment: experiment.with_frame(experiment.frame.without_rows([row])))
        return row is not None


def _same_rows(experiment: Experiment, scene: Scene, rows: int) -> bool:
    """An undo or an opened file in the middle of a drag could have changed what a row number means."""
    return experiment.frame.rows == rows and experiment.selection == scene.results.experiment.selection


def cell_value(scene: Scene, field: Field, value: float) -> float:
    """What the frame holds for a value on an axis. Text snaps to a level, and a date to a day."""
    if field.kind == "text":
        level = field.levels[int(np.clip(round(value), 0, len(field.levels) - 1))]
        return float(scene.results.experiment.frame.column(field.name).field.levels.index(level))
    values = scene.results.experiment.frame.column(field.name).values
    return float(round(value) if field.kind == "date" and not np.nansum(values % 1) else value)
