"""Cost map: contours over two parameters, with the paths. Raw map and Scaled map are it in true shape."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from gdviz.core.display import Display
from gdviz.core.i18n import _
from gdviz.core.text import rounded, short
from gdviz.state.scene import Results, Scene
from gdviz.training.run import Run
from gdviz.training.slices import Plane
from gdviz.views.axes import Axes, Axis
from gdviz.views.landscape.contours import LEVELS, contours
from gdviz.views.landscape.plane import (
    FlatPlaneView,
    PlaneView,
    current_slice,
    projection_captions,
    slice_key,
)
from gdviz.views.marks import Arrow, Caption, Dots, Label, Line, Region
from gdviz.views.view import Drag, Marks, Pick, Switch, View
from gdviz.views.viewport import Pixel, Viewport, xy

_DOWNHILL = 44  # pixels, the length of its arrow
_ARRIVED = 6  # pixels from the star, within which an arrow downhill would point past it


def _fits_true_shape(run: Run, display: Display) -> bool:
    return Plane.of(run, display).fits_true_shape(run)


class MapView(FlatPlaneView):
    def __init__(self) -> None:
        self._fits_true_shape = lru_cache(maxsize=2)(_fits_true_shape)

    def axes(self, scene: Scene) -> Axes:
        plane = self.plane(scene)
        equal = scene.display.equal_axes or self._fits_true_shape(scene.run, scene.display)
        named = zip(plane.names, plane.spans(scene.run, scene.runs, equal, close=True), strict=True)
        x, y = (Axis.over(name, *span, 0.04) for name, span in named)
        return Axes(x, y, equal=equal)

    def options(self, scene: Scene) -> Sequence[Switch | Pick]:
        if self._fits_true_shape(scene.run, scene.display):
            return super().options(scene)
        return [*super().options(scene), Switch(_("equal axes"), "equal_axes")]

    def backdrop_key(self, scene: Scene) -> Hashable:
        return super().backdrop_key(scene), slice_key(scene, self.plane(scene))

    def backdrop(self, scene: Scene, viewport: Viewport) -> Marks:
        across, up = map(tuple, viewport.ranges.T.tolist())
        found = contours(scene.run.objective, current_slice(scene, self.plane(scene)), (across, up))
        for level, rings in enumerate(found.bands):
            yield Region("band", rings, ("valley", "ridge", (level / (LEVELS - 1)) ** 0.7))
        for line in found.lines:
            yield Line("contour", line, "contour", 0.6, 0.6)
        yield from self.backdrop_paths(scene)

    def foreground(self, scene: Scene, viewport: Viewport) -> Marks:
        trace = scene.run.trace
        plane = self.plane(scene)
        step = scene.now
        here = plane.project(trace.parameters[step])
        pixel = viewport.pixels(here)
        tip = None
        if (step < scene.run.steps or not step) and viewport.inside(pixel):
            spans = xy(viewport.axes.x.span, viewport.axes.y.span)
            downhill = -plane.project(trace.gradient[step]) / spans
            best = scene.run.best
            has_arrived = best is not None and viewport.distance(plane.project(best), pixel) < _ARRIVED
            if downhill.any() and not (has_arrived or plane.is_fixed):
                downhill /= np.abs(downhill).max()
                tip = here + _DOWNHILL / np.hypot(*downhill * viewport.size) * downhill * spans
                yield Arrow("downhill", here, tip, "ink", 1.2)
            if step < scene.run.steps:
                yield Arrow("future step", here, plane.project(trace.parameters[step + 1]), "accent", 2.4)
        yield from self.paths(scene, viewport)
        if not viewport.axes.equal:
            across, up = viewport.size / [viewport.axes.x.span, viewport.axes.y.span]
            text = _("not the true shape: stretched {times}× upwards")
            if across > up:
                text = _("not the true shape: stretched {times}× sideways")
            times = short(rounded(max(across / up, up / across), 2))
            yield Caption("stretch", text.format(times=times), "ink")
        yield from projection_captions(scene, plane)
        yield self.start_label(scene, viewport)
        if tip is not None:
            yield Label("downhill", _("downhill"), tip, "ink")
        if scene.run.best is not None and trace.size > 2:
            star = plane.project(scene.run.best)
            bottom = plane.project(current_slice(scene, plane).origin)
            if viewport.distance(bottom, viewport.pixels(star)) > 8:
                yield Label("best", _("best, once the others arrive"), star, "best")


def _results_in(results: Results, scale: str) -> Results:
    """Keep only the runs that descend in this scaling. Another's path would not follow these slopes."""
    main, *pinned = results.runs
    assert main is not None
    if main.objective.scale != scale:
        objective = main.objective.rescaled(scale)
        start = objective.coordinates.from_data(main.objective.coordinates.to_data(main.plan.start))
        plan = replace(main.plan, objective=objective, start=start)
        main = Run(plan, plan.before_descent())
    alike = (run if run and run.objective.scale == scale else None for run in pinned)
    return replace(results, runs=(main, *alike))


@dataclass
class ScaleMapView(View):
    scale: str

    def __post_init__(self) -> None:
        self._map = MapView()
        self._results_in = lru_cache(maxsize=2)(_results_in)

    def _scene(self, scene: Scene) -> Scene:
        results = self._results_in(scene.results, self.scale)
        return replace(scene, results=results, display=replace(scene.display, equal_axes=True))

    def axes(self, scene: Scene) -> Axes:
        return self._map.axes(self._scene(scene))

    def note(self, scene: Scene) -> str:
        return self._map.note(scene) or _("equal axes")

    def options(self, scene: Scene) -> Sequence[Switch | Pick]:
        return PlaneView().options(scene)

    def backdrop_key(self, scene: Scene) -> Hashable:
        return scene.results, self._map.backdrop_key(self._scene(scene))

    def backdrop(self, scene: Scene, viewport: Viewport) -> Marks:
        return self._map.backdrop(self._scene(scene), viewport)

    def foreground(self, scene: Scene, viewport: Viewport) -> Marks:
        marks = list(self._map.foreground(self._scene(scene), viewport))
        if scene.run.objective.scale == self.scale:
            yield from marks
            return
        # The first run is elsewhere, and only its start is here. Other runs' dots go on top of that.
        dots = [mark for mark in marks if isinstance(mark, Dots) and mark.name == "now"]
        yield from (mark for mark in marks if mark not in dots and not (dots[1:] and mark.name == "downhill"))
        yield from dots[:-1]
        if not dots[1:]:
            yield Caption("no run", _("No run descends here. Change Scaling to see one."), "ink")

    def grab(self, scene: Scene, viewport: Viewport, pixel: Pixel) -> Drag | None:
        return self._map.grab(self._scene(scene), viewport, pixel)


def raw_map(_scene: Scene) -> View:
    return ScaleMapView("none")


def scaled_map(scene: Scene) -> View:
    """Show the scaling of the first run that has one, or else the standard one."""
    scales = (run.objective.scale for run in reversed(scene.runs))
    return ScaleMapView(next((scale for scale in scales if scale != "none"), "standard"))
