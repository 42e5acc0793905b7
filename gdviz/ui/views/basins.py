"""Basins: each start, coloured by the valley that a real run from it ends in."""

from collections.abc import Hashable

import numpy as np

from gdviz.analysis.slices import Plane
from gdviz.core.i18n import _
from gdviz.state.scene import Scene
from gdviz.state.session import Session
from gdviz.ui.plot.axes import Axes, Axis
from gdviz.ui.plot.canvas import Canvas, blend, channels
from gdviz.ui.plot.geometry import Geometry, Pixel
from gdviz.ui.plot.view import Message, View
from gdviz.ui.views.plane import FlatPlaneView


class BasinsView(FlatPlaneView):
    def plane(self, scene: Scene) -> Plane:
        assert scene.basins is not None
        return scene.basins.plane

    def axes(self, scene: Scene) -> Axes:
        assert scene.basins is not None
        x, y = (
            Axis.over(name, *span)
            for name, span in zip(scene.basins.plane.names, scene.basins.spans, strict=True)
        )
        return Axes(x, y)

    def note(self, scene: Scene) -> str:
        assert scene.basins is not None
        return _("after {count} steps").format(count=f"{scene.basins.plan.steps:,}")

    def backdrop_key(self, scene: Scene) -> Hashable:
        return scene.results, scene.basins

    def backdrop(self, canvas: Canvas, scene: Scene) -> None:
        assert scene.basins is not None
        theme, valleys = canvas.theme, scene.basins.valleys
        hues = [theme.runs[number] for number in (1, 6, 4, 2, 7)]  # none that could pass for green or blue
        others = [
            blend(theme.card, hues[place % 5], 0.16 + 0.09 * (place % 3)) for place in range(valleys.max())
        ]
        palette = np.array(
            [channels(name) for name in (blend(theme.card, theme.best, 0.6), *others, theme.grid)]
        )
        corners = canvas.pixels(*np.array(scene.basins.spans))
        canvas.image(palette[valleys], corners[0], corners[1])
        self.draw_whole_paths(canvas, scene)

    def foreground(self, canvas: Canvas, scene: Scene) -> None:
        assert scene.basins is not None
        self.draw_paths(canvas, scene)
        share = f"{np.mean(scene.basins.valleys == 0):.0%}"
        canvas.letters.corner(
            _("green: {share} of starts reach the best fit").format(share=share),
            canvas.theme.ink,
            top_only=True,
        )
        self.label_start(canvas, scene)

    def click(self, geometry: Geometry, session: Session, pixel: Pixel) -> None:
        if session.scene.has_run and choose(session.scene) is self:
            self._start_at(geometry, session.scene)(session, pixel)


_VIEW = BasinsView()


def choose(scene: Scene) -> View:
    ready = scene.basins is not None and len(scene.basins.plane.origin) == scene.run.trace.size
    return _VIEW if ready else Message(_("Running descent from thousands of starts…"))
