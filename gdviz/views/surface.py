"""Surface: the cost map as a bowl that can be turned, drawn without OpenGL."""

from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.display import Display
from gdviz.core.i18n import _
from gdviz.core.text import short
from gdviz.runs.slices import Plane
from gdviz.state.edits import Edit, change_display
from gdviz.state.scene import Results, Scene
from gdviz.views.axes import Axis
from gdviz.views.marks import Caption, Label, Polygons, run_dot, run_line, star
from gdviz.views.plane import PlaneView, plane_paths
from gdviz.views.view import Drag, Marks
from gdviz.views.viewport import Pixel, Viewport

_CELLS = 24
_HEIGHT = 1.15  # of the box, whose floor runs from −1 to 1


@dataclass(frozen=True, eq=False)
class _Box:
    scene: Scene
    plane: Plane
    spans: Floats
    top: float  # the cost at its lid

    def raised(self, places: Floats) -> Floats:
        """Places on the plane as points on the surface."""
        floor = 2 * (places - self.spans[:, 0]) / np.ptp(self.spans, axis=1) - 1
        costs = self.scene.run.landscape.sketch(400).cost(self.plane.lift(places))
        heights = _HEIGHT * np.nan_to_num(costs / self.top, nan=1e3).clip(0, 1e3)
        return np.concatenate([floor.clip(-1e3, 1e3), heights[..., None]], -1)

    @property
    def grid(self) -> Floats:
        return np.stack(np.meshgrid(*(np.linspace(low, high, _CELLS + 1) for low, high in self.spans)), -1)


def _box(results: Results, parameters: tuple[int, int], principal: bool) -> _Box:
    scene = Scene(results, display=Display(plane=parameters, principal=principal))
    plane = Plane.of(scene.run, scene.display)
    axes = [Axis.over("", *span) for span in plane.spans(scene.run, scene.runs)]
    box = _Box(scene, plane, np.array([[axis.low, axis.high] for axis in axes]), 1.0)
    top = scene.run.landscape.sketch(400).cost(plane.lift(box.grid)).max()
    return _Box(scene, plane, box.spans, float(np.clip(np.nan_to_num(top), 1e-300, 1e300)))


def _projected(viewport: Viewport, display: Display, points: Floats) -> Floats:
    """Points in the box as places on the plot, with their distance from the eye as a third number."""
    turn, tilt = np.radians([display.turn, display.tilt])
    x, y, z = np.moveaxis(points, -1, 0)
    across = x * np.cos(turn) - y * np.sin(turn)
    away = x * np.sin(turn) + y * np.cos(turn)
    up = (z - _HEIGHT / 2) * np.cos(tilt) + away * np.sin(tilt)
    width, height = viewport.size
    tall = (height - 26) / (_HEIGHT * np.cos(tilt) + 2.83 * np.sin(tilt))
    wide = min((width - 90) / 2.83, 1.5 * tall)
    return np.stack([0.5 + wide * across / width, 0.5 + (6 + min(tall, wide) * up) / height, away], -1)


class SurfaceView(PlaneView):
    def __init__(self) -> None:
        self._box = lru_cache(maxsize=1)(_box)

    def hint(self, scene: Scene) -> str:
        return _("drag to turn")

    def backdrop(self, scene: Scene, viewport: Viewport) -> Marks:
        box = self._box(scene.results, scene.display.plane, scene.display.principal)
        project = partial(_projected, viewport, scene.display)
        floor = np.array([[[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]]], float)
        yield Polygons("floor", project(floor)[..., :2], ["window"], rim="border")
        grid = box.raised(box.grid)
        tiles = np.stack([grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]], 2).reshape(-1, 4, 3)
        seen = project(tiles)
        order = np.argsort(-seen[..., 2].mean(1))
        shades = (23 * np.minimum(tiles[order, :, 2].mean(1) / _HEIGHT, 1) ** 0.5).astype(int)
        fills = [("valley", "ridge", 0.05 + 0.95 * shade / 23) for shade in shades.tolist()]
        yield Polygons("surface", seen[order, :, :2], fills, rim=("ridge", "contour", 0.5), rim_width=0.5)
        for number, path in plane_paths(scene, box.plane, whole=True):
            yield run_line("whole path", project(box.raised(path))[:, :2], number, 1.3, 0.4)

    def foreground(self, scene: Scene, viewport: Viewport) -> Marks:
        box = self._box(scene.results, scene.display.plane, scene.display.principal)
        project = partial(_projected, viewport, scene.display)
        if scene.run.best is not None:
            yield star(project(box.raised(box.plane.project(scene.run.best)))[:2])
        for number, path in plane_paths(scene, box.plane, whole=False):
            points = project(box.raised(path))[:, :2]
            yield run_line("path", points, number, 2.4)
            yield run_dot(points[-1], number)
        for axis, (name, (low, high)) in enumerate(zip(box.plane.names, box.spans, strict=True)):
            edges = project(np.array([[*np.roll([0, side], axis), 0] for side in (-1.0, 1.0)]))
            near = edges[edges[:, 2].argmin(), :2]
            text = f"{name}\n{short(low, 3)} … {short(high, 3)}"
            yield Label("axis", text, near, "muted", sides=((1 if near[0] > 0.5 else -1, 1),))
        text = _("height: cost, 0 to {top}").format(top=short(box.top, 3))
        yield Caption("height", text, "muted", top_left=True)

    def grab(self, scene: Scene, viewport: Viewport, pixel: Pixel) -> Drag | None:
        def drag(to: Pixel) -> Edit:
            across, down = (0.5 * (to - pixel)).tolist()
            tilt = min(max(scene.display.tilt + down, 4.0), 86.0)
            return partial(change_display, turn=(scene.display.turn + across) % 360, tilt=tilt)

        return drag
