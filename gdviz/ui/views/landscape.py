"""Cost map: lines of equal cost over two parameters, with the paths on them."""

from collections.abc import Sequence

import numpy as np

from gdviz.analysis.contours import LEVELS, contours
from gdviz.core.i18n import _
from gdviz.state.scene import Scene
from gdviz.ui.plot.axes import Axes, Axis
from gdviz.ui.plot.canvas import Canvas, blend
from gdviz.ui.plot.view import Pick, Switch, View
from gdviz.ui.views.plane import FlatPlaneView

_DOWNHILL = 44  # pixels


class MapView(FlatPlaneView):
    def axes(self, scene: Scene) -> Axes:
        plane = self.plane(scene)
        x, y = (
            Axis.over(name, *span, 0.04)
            for name, span in zip(plane.names, plane.spans(scene.run, scene.runs), strict=True)
        )
        return Axes(x, y, equal=scene.display.equal_axes)

    def options(self, scene: Scene) -> Sequence[Switch | Pick]:
        return [*super().options(scene), Switch(_("equal axes"), "equal_axes")]

    def backdrop(self, canvas: Canvas, scene: Scene) -> None:
        theme, x, y = canvas.theme, canvas.axes.x, canvas.axes.y
        found = contours(scene.run.problem, self.plane(scene), ((x.low, x.high), (y.low, y.high)))
        for level, rings in enumerate(found.bands):
            shade = blend(theme.valley, theme.ridge, (level / (LEVELS - 1)) ** 0.7)
            canvas.region([canvas.pixels(*ring.T) for ring in rings], shade)
        for line in found.lines:
            canvas.line(canvas.pixels(*line.T), theme.contour, 0.6, 0.6)
        self.draw_whole_paths(canvas, scene)

    def foreground(self, canvas: Canvas, scene: Scene) -> None:
        run, plane, theme, step = scene.run, self.plane(scene), canvas.theme, scene.now
        place = plane.project(run.trace.parameters[step])
        here, tip = canvas.pixels(*place), None
        if step < run.steps and canvas.geometry.holds(here):
            downhill = -plane.project(run.trace.gradient[step]) / [canvas.axes.x.span, -canvas.axes.y.span]
            downhill = downhill / (np.abs(downhill).max() or 1) * [canvas.area.width(), canvas.area.height()]
            if downhill.any():
                tip = here + _DOWNHILL * downhill / np.hypot(*downhill)
                canvas.arrow(here, tip, theme.ink, 1.2)
            canvas.arrow(
                here, canvas.pixels(*plane.project(run.trace.parameters[step + 1])), theme.accent, 2.4
            )
        self.draw_paths(canvas, scene)
        self.label_start(canvas, scene)
        if tip is not None and step < 20:
            canvas.letters.label(_("downhill"), tip, theme.ink)


_VIEW = MapView()


def choose(scene: Scene) -> View:
    return _VIEW
