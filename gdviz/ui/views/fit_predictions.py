"""Fit for several features: each row's prediction against its real value."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from gdviz.analysis.design import Design
from gdviz.core.arrays import Floats, Ints, spread
from gdviz.core.i18n import _
from gdviz.state.scene import Scene
from gdviz.ui.plot.axes import Axes, Axis
from gdviz.ui.plot.canvas import Canvas
from gdviz.ui.plot.view import Pick, Switch, View
from gdviz.ui.theme import DOTTED
from gdviz.ui.views.points import extents, feature_pick, write_equation

_MOST = 600  # dots that can move in every frame


@lru_cache(maxsize=2)
def _shown_rows(design: Design) -> Ints:
    return spread(design.data.rows, _MOST)


def _actual(design: Design, rows: Ints) -> Floats:
    y = design.data.y[rows]
    # Two classes would make two thin stripes, so each row is set aside by a fixed amount.
    return y if design.classes is None else (y == design.classes[1]) + 0.3 * (rows * 0.618034 % 1 - 0.5)


class PredictionsView(View):
    def axes(self, scene: Scene) -> Axes:
        run = scene.run
        target, classes = run.data.target, run.problem.design.classes
        across = _("actual {name}").format(name=target.name)
        if classes is not None:
            field = replace(target, kind="text", levels=tuple(target.show(value) for value in classes))
            return Axes(
                Axis(across, -0.5, 1.5, field=field), Axis(_("probability"), -0.08, 1.2, is_share=True)
            )
        low, high = extents(run.data)[-1]
        start = run.problem.predict(run.data.x[_shown_rows(run.problem.design)], run.plan.start)
        near = start[np.abs(start - (low + high) / 2) <= 4 * (high - low)]
        up = Axis.over(
            _("predicted {name}").format(name=target.name), near.min(initial=low), near.max(initial=high), 0.1
        )
        return Axes(Axis.over(across, low, high, 0.08), up.between(up.low, up.high + 0.08 * up.span))

    def note(self, scene: Scene) -> str:
        rows = scene.run.data.rows
        return _("{shown} of {rows} rows").format(shown=_MOST, rows=f"{rows:,}") if rows > _MOST else ""

    def options(self, scene: Scene) -> Sequence[Switch | Pick]:
        return feature_pick(scene)

    def backdrop_key(self, scene: Scene) -> Hashable:
        return None

    def foreground(self, canvas: Canvas, scene: Scene) -> None:
        run, theme, design = scene.run, canvas.theme, scene.run.problem.design
        rows, ends = _shown_rows(design), canvas.axes.x.across(9)
        guide = canvas.pixels(ends, ends if design.classes is None else 0.5)
        canvas.line(
            guide, theme.best if design.classes is None else theme.muted, 2, dashes=DOTTED, solid=True
        )

        def pixels(number: int, rows: Ints) -> Floats:
            each = scene.results.runs[number] or run
            return canvas.pixels(
                _actual(design, rows),
                each.problem.predict(run.data.x[rows], each.trace.parameters[scene.step_of(each)]),
            )

        radius = 4.0 if len(rows) <= 30 else 3.0 if len(rows) <= 150 else 2.0
        for number, _each in scene.results.numbered[:-1]:
            canvas.dots(
                pixels(number, rows[:: -(-len(rows) // 120)]), theme.runs[number], 0.75 * radius, alpha=0.7
            )
        points, is_test = pixels(0, rows), design.is_test[rows]
        canvas.dots(points[~is_test], theme.accent, radius, alpha=0.8 if len(rows) <= 150 else 0.5)
        canvas.dots(points[is_test], None, radius, theme.ink, rim_width=1.1)
        if run.plan.batches is not None:
            batch = design.train.index[run.plan.batches.at(scene.now)[:200]]
            canvas.dots(pixels(0, batch), None, radius + 3.5, theme.accent)
        if scene.lit_row is not None and scene.lit_row < run.data.rows:
            canvas.dots(pixels(0, np.array([scene.lit_row])), None, 11, theme.classes[0], rim_width=2.5)
        write_equation(canvas, scene)
        if design.classes is None:
            canvas.letters.label(_("perfect prediction"), guide[::-1], theme.best)
        if is_test.any():
            canvas.letters.corner(_("○ test rows"), theme.muted)
