"""The confusion matrix at this step: a row for each actual class, and a column for each predicted one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gdviz.core.arrays import Floats, Ints
from gdviz.core.i18n import _
from gdviz.state.scene import Scene
from gdviz.views.classes.counted import CountingView
from gdviz.views.classes.styles import class_colour, class_shape, classes_of, one_line, percent_text
from gdviz.views.marks import SMALL, Image, Label, Line, Segments, Tags
from gdviz.views.parts import PARTS
from gdviz.views.view import Marks, Pick, Switch
from gdviz.views.viewport import Pixel, Viewport, boxes, xy

_SHADES = (("accent", 0.0), ("accent", 0.5), ("danger", 0.0), ("danger", 0.6))
_SMALLEST_TYPE = 8
_LINE = 17  # pixels for a line of text
_DIGIT = 0.64  # its width, as a share of the type's size


def _names(scene: Scene) -> list[str]:
    return [one_line(name) for name in scene.run.model.examples.class_names or ()]


@dataclass(frozen=True)
class _Table:
    """The place and size of the matrix's cells, in pixels."""

    corner: Floats
    cell: Floats

    @classmethod
    def of(cls, names: Sequence[str], viewport: Viewport) -> "_Table":
        longest = max((len(name.encode()) + len(name)) / 2 for name in names)
        before = np.array([_LINE + min(24 + 6.5 * longest, 0.27 * viewport.size[0]), 2 * _LINE])
        room = np.maximum(viewport.size - before - [0, _LINE], 1)
        cell = np.minimum(room / len(names), [170, 120])
        return cls(viewport.area[0] + before + (room - cell * len(names)) / 2, cell)

    def at(self, across: ArrayLike, down: ArrayLike) -> Floats:
        return self.corner + xy(across, down) * self.cell


class ConfusionView(CountingView):
    def part(self, scene: Scene) -> str:
        is_chosen = {"test": scene.display.confusion_test, "validation": scene.display.confusion_validation}
        return next((part for part in scene.run.model.examples.parts if is_chosen.get(part)), "train")

    def counts(self, scene: Scene) -> Ints:
        run = scene.run
        return run.model.confusion(self.rows(scene), scene.parameters_of(run), run.plan.spec.threshold)

    def options(self, scene: Scene) -> Sequence[Switch | Pick]:
        choices = [
            (
                _(PARTS[part].name),
                {"confusion_test": part == "test", "confusion_validation": part == "validation"},
            )
            for part in scene.run.model.examples.parts
        ]
        return [Pick(_("other rows"), choices, [_(PARTS[self.part(scene)].name)])] if choices[1:] else ()

    def backdrop(self, scene: Scene, viewport: Viewport) -> Marks:
        names = _names(scene)
        count = len(names)
        table = _Table.of(names, viewport)
        edges = np.arange(count + 1.0)
        starts = np.vstack([table.at(edges, 0), table.at(0, edges)])
        ends = np.vstack([table.at(edges, count), table.at(count, edges)])
        yield Segments(
            "cells", viewport.values(starts), viewport.values(ends), "border" if count < 12 else "grid"
        )
        yield from _headings(scene, viewport, table)

    def foreground(self, scene: Scene, viewport: Viewport) -> Marks:
        counts = self.counts(scene)
        names = _names(scene)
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
        names = _names(scene)
        table = _Table.of(names, viewport)
        across, down = np.floor((pixel - table.corner) / table.cell).astype(int).tolist()
        if not (0 <= across < len(names) and 0 <= down < len(names)):
            return
        counts = self.counts(scene)[down]
        box = viewport.values(boxes(table.at(across, down), table.at(across + 1, down + 1))[0])
        yield Line("pointer", box[[0, 1, 2, 3, 0]], "ink")
        text = _("actual: {actual}\npredicted: {predicted}\n{count} of its {rows} rows").format(
            actual=names[down], predicted=names[across], count=f"{counts[across]:,}", rows=f"{counts.sum():,}"
        )
        yield Label("pointer", text, box, "ink", 12)


def _headings(scene: Scene, viewport: Viewport, table: _Table) -> Marks:
    """Name the rows and columns. Where cells are too small for names, classes keep colours and shapes."""
    names = _names(scene)
    swatches = [(class_colour(number), class_shape(number)) for number in classes_of(scene).numbers.tolist()]
    middles = np.arange(len(names)) + 0.5
    width, height = table.cell.tolist()
    left = min(table.corner[0] - viewport.area[0, 0], _LINE + 24 + 13 * max(map(len, names)))
    size = int(np.clip(height + 1, _SMALLEST_TYPE - 1, SMALL))
    points = viewport.values(table.at(0, middles) - [left - _LINE, 0])
    yield Tags("actual", names, points, "ink", left - _LINE - 3, size, 0, swatches)
    points = viewport.values(table.at(middles, 0) - [0, _LINE / 2])
    size = int(min(SMALL, (width - 1) / (_DIGIT * max(map(len, names)))))
    if width >= 48:
        yield Tags("predicted", names, points, "ink", width - 3, swatches=swatches)
    elif size >= _SMALLEST_TYPE:
        yield Tags("predicted", names, points, "ink", np.inf, size)
    else:
        yield Tags("predicted", [""] * len(names), points, "ink", width, swatches=swatches)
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
