"""Cost map: lines of equal cost over two parameters, with the paths on them."""

from collections.abc import Sequence

import numpy as np

from gdviz.core.i18n import _
from gdviz.state.scene import Scene
from gdviz.views.axes import Axes, Axis
from gdviz.views.contours import LEVELS, contours
from gdviz.views.marks import Arrow, Label, Line, Region
from gdviz.views.plane import FlatPlaneView
from gdviz.views.view import Marks, Pick, Switch
from gdviz.views.viewport import Viewport, xy

_DOWNHILL = 44  # pixels


class MapView(FlatPlaneView):
    def axes(self, scene: Scene) -> Axes:
        plane = self.plane(scene)
        named = zip(plane.names, plane.spans(scene.run, scene.runs), strict=True)
        x, y = (Axis.over(name, *span, 0.04) for name, span in named)
        return Axes(x, y, equal=scene.display.equal_axes)

    def options(self, scene: Scene) -> Sequence[Switch | Pick]:
        return [*super().options(scene), Switch(_("equal axes"), "equal_axes")]

    def backdrop(self, scene: Scene, viewport: Viewport) -> Marks:
        across, up = map(tuple, viewport.ranges.T.tolist())
        found = contours(scene.run.landscape, self.plane(scene), (across, up))
        for level, rings in enumerate(found.bands):
            yield Region("band", rings, ("valley", "ridge", (level / (LEVELS - 1)) ** 0.7))
        for line in found.lines:
            yield Line("contour", line, "contour", 0.6, 0.6)
        yield from self.whole_paths(scene)

    def foreground(self, scene: Scene, viewport: Viewport) -> Marks:
        trace = scene.run.trace
        plane = self.plane(scene)
        step = scene.now
        here = plane.project(trace.parameters[step])
        tip = None
        if step < scene.run.steps and viewport.inside(viewport.pixels(here)):
            spans = xy(viewport.axes.x.span, viewport.axes.y.span)
            downhill = -plane.project(trace.gradient[step]) / spans
            if downhill.any():
                downhill /= np.abs(downhill).max()
                tip = here + _DOWNHILL / np.hypot(*downhill * viewport.size) * downhill * spans
                yield Arrow("downhill", here, tip, "ink", 1.2)
            yield Arrow("step", here, plane.project(trace.parameters[step + 1]), "accent", 2.4)
        yield from self.paths(scene, viewport)
        yield self.start_label(scene, viewport)
        if tip is not None and step < 20:
            yield Label("downhill", _("downhill"), tip, "ink")
