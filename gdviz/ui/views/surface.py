"""Surface: the cost map as a bowl that can be turned, drawn without OpenGL."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gdviz.analysis.slices import Plane
from gdviz.core.arrays import Floats
from gdviz.core.display import Display
from gdviz.core.i18n import _
from gdviz.core.text import short
from gdviz.state.scene import Results, Scene
from gdviz.state.session import Session
from gdviz.ui.plot.axes import Axes, Axis
from gdviz.ui.plot.canvas import Canvas, blend
from gdviz.ui.plot.geometry import Geometry, Pixel
from gdviz.ui.plot.view import Drag, View
from gdviz.ui.views.plane import PlaneView, places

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
        costs = self.scene.run.problem.sketch.sample(400).cost(self.plane.lift(places))
        heights = _HEIGHT * np.nan_to_num(costs / self.top, nan=1e3).clip(0, 1e3)
        return np.concatenate([floor.clip(-1e3, 1e3), heights[..., None]], -1)

    @property
    def grid(self) -> Floats:
        return np.stack(np.meshgrid(*(np.linspace(low, high, _CELLS + 1) for low, high in self.spans)), -1)


@lru_cache(maxsize=2)
def _box(results: Results, parameters: tuple[int, int], principal: bool) -> _Box:
    scene = Scene(results, display=Display(plane=parameters, principal=principal))
    plane = Plane.of(scene.run, scene.display)
    axes = [Axis.over("", *span) for span in plane.spans(scene.run, scene.runs)]
    box = _Box(scene, plane, np.array([[axis.low, axis.high] for axis in axes]), 1.0)
    top = scene.run.problem.sketch.sample(400).cost(plane.lift(box.grid)).max()
    return _Box(scene, plane, box.spans, float(np.clip(np.nan_to_num(top), 1e-300, 1e300)))


def _seen(canvas: Canvas, display: Display, points: Floats) -> Floats:
    """Pixels across and down, and the distance from the eye."""
    turn, tilt = np.radians([display.turn, display.tilt])
    x, y, z = np.moveaxis(points, -1, 0)
    across, away = x * np.cos(turn) - y * np.sin(turn), x * np.sin(turn) + y * np.cos(turn)
    up = (z - _HEIGHT / 2) * np.cos(tilt) + away * np.sin(tilt)
    tall = (canvas.area.height() - 26) / (_HEIGHT * np.cos(tilt) + 2.83 * np.sin(tilt))
    wide = min((canvas.area.width() - 90) / 2.83, 1.5 * tall)
    middle = canvas.area.center()
    return np.stack([middle.x() + wide * across, middle.y() - 6 - min(tall, wide) * up, away], -1)


class SurfaceView(PlaneView):
    def axes(self, scene: Scene) -> Axes:
        return Axes(Axis("", 0, 1), Axis("", 0, 1), drawn=False)

    def hint(self, scene: Scene) -> str:
        return _("drag to turn")

    def backdrop(self, canvas: Canvas, scene: Scene) -> None:
        display, theme = scene.display, canvas.theme
        box = _box(scene.results, display.plane, display.principal)
        floor = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0], [-1, -1, 0]], float)
        canvas.shape(_seen(canvas, display, floor)[:, :2], theme.window, rim=theme.border)
        points = box.raised(box.grid)
        seen = _seen(canvas, display, points)
        corners = [(slice(a, _CELLS + a), slice(b, _CELLS + b)) for a, b in ((0, 0), (0, 1), (1, 1), (1, 0))]
        tiles = np.stack([seen[corner] for corner in corners], 2).reshape(-1, 4, 3)
        heights = np.mean([points[corner][..., 2] for corner in corners], 0).ravel() / _HEIGHT
        shades = [blend(theme.valley, theme.ridge, share) for share in np.linspace(0.05, 1, 24)]
        rim = blend(theme.ridge, theme.contour, 0.5)
        for tile in np.argsort(-tiles[:, :, 2].mean(1)):
            canvas.shape(
                tiles[tile, :, :2], shades[int(23 * min(heights[tile], 1) ** 0.5)], rim=rim, rim_width=0.5
            )
        for number, run in scene.results.numbered:
            if (path := places(scene, box.plane, run, run.steps)) is not None:
                canvas.run_line(_seen(canvas, display, box.raised(path))[:, :2], number, 1.3, 0.4)

    def foreground(self, canvas: Canvas, scene: Scene) -> None:
        display, theme, main = scene.display, canvas.theme, scene.run
        box = _box(scene.results, display.plane, display.principal)
        if main.best is not None:
            canvas.star(_seen(canvas, display, box.raised(box.plane.project(main.best)))[:2])
        for number, run in scene.results.numbered:
            if (path := places(scene, box.plane, run, scene.step_of(run))) is not None:
                pixels = _seen(canvas, display, box.raised(path))[:, :2]
                canvas.run_line(pixels, number, 2.4)
                canvas.run_dot(pixels[-1], number)
        for axis, (name, (low, high)) in enumerate(zip(box.plane.names, box.spans, strict=True)):
            edges = _seen(canvas, display, np.array([[*np.roll([0, side], axis), 0] for side in (-1.0, 1.0)]))
            near = edges[edges[:, 2].argmin(), :2]
            words = f"{name}\n{short(low, 3)} … {short(high, 3)}"
            canvas.letters.label(
                words, near, theme.muted, sides=((1 if near[0] > canvas.area.center().x() else -1, 1),)
            )
        canvas.letters.corner(
            _("height: cost, 0 to {top}").format(top=short(box.top, 3)), theme.muted, top_only=True
        )

    def grab(self, geometry: Geometry, scene: Scene, pixel: Pixel) -> Drag | None:
        def drag(session: Session, to: Pixel) -> None:
            across, down = 0.5 * (to - pixel)
            session.change_display(
                turn=float((scene.display.turn + across) % 360),
                tilt=float(np.clip(scene.display.tilt + down, 4, 86)),
            )

        return drag


_VIEW = SurfaceView()


def choose(scene: Scene) -> View:
    return _VIEW
