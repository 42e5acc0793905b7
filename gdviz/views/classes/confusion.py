"""The confusion matrix at this step: a row for each actual class, and a column for each predicted one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from gdviz.core.arrays import Floats, Ints
from gdviz.core.i18n import _, ngettext
from gdviz.state.edits.basic import Edit, change_display
from gdviz.state.scene import Scene
from gdviz.views.classes.counted import CountingView, heading
from gdviz.views.classes.gallery import Gallery
from gdviz.views.classes.styles import (
    class_names,
    classes_of,
    one_line,
    percent_text,
    swatches,
)
from gdviz.views.marks import SMALL, Image, Inscription, Label, Line, Segments, Tags
from gdviz.views.view import Marks, View
from gdviz.views.viewport import Pixel, Viewport, boxes, xy
from gdviz.views.wording import row_name

_SHADES = (("accent", 0.0), ("accent", 0.5), ("danger", 0.0), ("danger", 0.6))
_SMALLEST_TYPE = 8
_LINE = 17  # pixels for a line of text
_MOST_LISTED = 120  # rows of a cell
_MOST_FEATURES = 20  # of a listed row, which is more than fit on its line
_DIGIT = 0.64  # its width, as a share of the type's size


@dataclass(frozen=True)
class _Table:
    """The place and size of the matrix's cells, in pixels."""

    corner: Floats
    cell: Floats
    count: int

    @classmethod
    def of(cls, names: Sequence[str], viewport: Viewport) -> "_Table":
        longest = max((len(name.encode()) + len(name)) / 2 for name in names)
        before = np.array([_LINE + min(24 + 6.5 * longest, 0.27 * viewport.size[0]), 2 * _LINE])
        room = np.maximum(viewport.size - before - [0, _LINE], 1)
        cell = np.minimum(room / len(names), [170, 120])
        return cls(viewport.area[0] + before + (room - cell * len(names)) / 2, cell, len(names))

    def at(self, across: ArrayLike, down: ArrayLike) -> Floats:
        return self.corner + xy(across, down) * self.cell

    def cell_at(self, pixel: Pixel) -> tuple[int, int] | None:
        """Return the actual and the predicted class of the cell under this pixel."""
        across, down = np.floor((pixel - self.corner) / self.cell).astype(int).tolist()
        return (down, across) if 0 <= across < self.count and 0 <= down < self.count else None


class ConfusionView(CountingView):
    def counts(self, scene: Scene) -> Ints:
        count = len(class_names(scene.run))
        cells = count * self.rows(scene).y.astype(np.int64) + self.predicted(scene)
        return np.bincount(cells, minlength=count**2).reshape(count, count)

    def hint(self, scene: Scene) -> str:
        return _("click a cell to see its rows")

    def click(self, scene: Scene, viewport: Viewport, pixel: Pixel) -> Edit | None:
        cell = _Table.of(class_names(scene.run), viewport).cell_at(pixel)
        return None if cell is None else partial(change_display, confusion_cell=cell)

    def backdrop(self, scene: Scene, viewport: Viewport) -> Marks:
        names = class_names(scene.run)
        count = len(names)
        table = _Table.of(names, viewport)
        edges = np.arange(count + 1.0)
        starts = np.vstack([table.at(edges, 0), table.at(0, edges)])
        ends = np.vstack([table.at(edges, count), table.at(count, edges)])
        colour = "border" if count < 12 else "grid"
        yield Segments("cells", viewport.values(starts), viewport.values(ends), colour)
        yield from _headings(scene, viewport, table)

    def foreground(self, scene: Scene, viewport: Viewport) -> Marks:
        counts = self.counts(scene)
        names = class_names(scene.run)
        table = _Table.of(names, viewport)
        shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
        # Even one row is a shade that can be seen.
        values = np.where(counts > 0, 0.2 + 0.8 * shares, 0) + 2 * (1 - np.eye(len(names)))
        ends = np.array([0.0, len(names)])
        yield Image("shares", values[::-1], _SHADES, viewport.values(table.at(ends, ends)))
        widest = _DIGIT * len(str(counts.max()))
        size = int(min(16, table.cell[1] - 1, (table.cell[0] - 1) / widest))
        if size >= _SMALLEST_TYPE:
            down, across = np.nonzero(counts if len(names) > 6 else counts + 1)
            texts = [str(number) for number in counts[down, across].tolist()]
            points = viewport.values(table.at(across + 0.5, down + 0.5))
            yield Tags("counts", texts, points, "ink", np.inf, size)
        foot = xy([viewport.area[:, 0].mean()], table.at(0, len(names))[1] + 0.7 * _LINE)
        yield Tags("summary", [_summary(counts, names)], viewport.values(foot), "ink", viewport.size[0])

    def hover(self, scene: Scene, viewport: Viewport, pixel: Pixel) -> Marks:
        names = class_names(scene.run)
        table = _Table.of(names, viewport)
        if (cell := table.cell_at(pixel)) is None:
            return
        down, across = cell
        counts = self.counts(scene)[down]
        box = viewport.values(boxes(table.at(across, down), table.at(across + 1, down + 1))[0])
        yield Line("pointer", box[[0, 1, 2, 3, 0]], "ink")
        text = _("actual: {actual}\npredicted: {predicted}\n{count} of its {rows} rows").format(
            actual=names[down], predicted=names[across], count=f"{counts[across]:,}", rows=f"{counts.sum():,}"
        )
        yield Label("pointer", text, box, "ink", 12)


class CellRowsView(CountingView):
    """The rows of one cell take the matrix's place: as pictures if they are pixels, or else as a list."""

    def click(self, scene: Scene, viewport: Viewport, pixel: Pixel) -> Edit | None:
        return partial(change_display, confusion_cell=None)

    def foreground(self, scene: Scene, viewport: Viewport) -> Marks:
        assert scene.display.confusion_cell is not None
        actual, predicted = scene.display.confusion_cell
        names = class_names(scene.run)
        rows = self.rows(scene)
        found = rows.index[(rows.y == actual) & (self.predicted(scene) == predicted)]
        data = scene.run.data
        (left, top), (_right, bottom) = viewport.area.tolist()
        top += _LINE + 6
        titles = [row_name(data.kept[row]) for row in found[:_MOST_LISTED]]
        if scene.offer.picture:
            gallery = Gallery(viewport, top, bottom - _LINE, scene.offer.picture, 66)
            shown = found[: min(gallery.capacity, _MOST_LISTED)]
            yield from gallery.rows(data.x[shown], titles[: len(shown)], "muted")
        else:
            shown = found[: int(np.clip((bottom - top) // _LINE - 1, 1, _MOST_LISTED))]
            room = viewport.size[0] - 8
            for line, row in enumerate(shown.tolist()):
                cells = zip(data.features[:_MOST_FEATURES], data.x[row].tolist(), strict=False)
                text = ", ".join(f"{field.name} = {field.show(value)}" for field, value in cells)
                place = viewport.values(xy(left + 8, top + (line + 0.5) * _LINE))
                yield Inscription("row", f"{titles[line]}: {text}", place, "ink", 12, room, 0, shorter=())
        text = _("actual {actual}, predicted {predicted}").format(
            actual=names[actual], predicted=names[predicted]
        )
        count = ngettext("{count} row", "{count} rows", len(found)).format(count=f"{len(found):,}")
        if len(shown) < len(found):
            count += " · " + _("the first {count}").format(count=len(shown))
        yield heading("cell", f"{text} · {count}", viewport, top - 4)
        if viewport.live:
            yield heading("back", _("click to go back to the matrix"), viewport, bottom + 2)


def choose_confusion(scene: Scene) -> View:
    cell = scene.display.confusion_cell
    has_cell = cell is not None and all(0 <= index < len(class_names(scene.run)) for index in cell)
    return CellRowsView() if has_cell else ConfusionView()


def _headings(scene: Scene, viewport: Viewport, table: _Table) -> Marks:
    """Name the rows and columns. Where cells are too small for names, classes keep colours and shapes."""
    names = class_names(scene.run)
    styles = swatches(classes_of(scene).numbers)
    middles = np.arange(len(names)) + 0.5
    width, height = table.cell.tolist()
    left = min(table.corner[0] - viewport.area[0, 0], _LINE + 24 + 13 * max(map(len, names)))
    size = int(np.clip(height + 1, _SMALLEST_TYPE - 1, SMALL))
    points = viewport.values(table.at(0, middles) - [left - _LINE, 0])
    yield Tags("actual", names, points, "ink", left - _LINE - 3, size, 0, styles)
    points = viewport.values(table.at(middles, 0) - [0, _LINE / 2])
    size = int(min(SMALL, (width - 1) / (_DIGIT * max(map(len, names)))))
    if width >= 48:
        yield Tags("predicted", names, points, "ink", width - 3, swatches=styles)
    elif size >= _SMALLEST_TYPE:
        yield Tags("predicted", names, points, "ink", np.inf, size)
    else:
        yield Tags("predicted", [""] * len(names), points, "ink", width, swatches=styles)
    target = one_line(scene.run.data.target.name)
    above = viewport.values(table.at(middles.mean(keepdims=True), 0) - [0, 1.5 * _LINE])
    yield Tags("axis", [_("predicted {name}").format(name=target)], above, "muted", width * len(names), 12)
    beside = viewport.values(table.at(0, middles.mean(keepdims=True)) - [left - 6, 0])
    text = _("actual {name}").format(name=target)
    yield Tags("axis", [text], beside, "muted", height * len(names), 12, upright=True)


def _summary(counts: Ints, names: Sequence[str]) -> str:
    right = int(np.trace(counts))
    text = _("right: {count} of {rows}").format(count=f"{right:,}", rows=f"{counts.sum():,}")
    text += f" ({percent_text(100 * right / counts.sum())})"
    wrong = counts * (1 - np.eye(len(counts), dtype=np.int64))
    if len(names) > 3 and wrong.any():
        actual, predicted = divmod(int(wrong.argmax()), len(names))
        text += " · " + _("most often wrong: {actual} as {predicted} ({count})").format(
            actual=one_line(names[actual], 12),
            predicted=one_line(names[predicted], 12),
            count=f"{wrong.max():,}",
        )
    return text
