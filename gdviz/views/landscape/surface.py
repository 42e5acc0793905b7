"""Surface: the cost map as a bowl that can be turned, drawn without OpenGL."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.display import Display
from gdviz.core.i18n import _
from gdviz.core.text import short
from gdviz.state.scene import Results, Scene
from gdviz.training.framing import as_function, has_steep_walls
from gdviz.training.slices import Plane
from gdviz.views import space
from gdviz.views.answers import known, known_step
from gdviz.views.axes import Axis
from gdviz.views.landscape.contours import MAP_ROWS, contours, fixed_side
from gdviz.views.landscape.plane import (
    PlaneView,
    current_slice,
    has_fixed_ground,
    now_on,
    other_bottoms,
    plane_paths,
    projection_captions,
    slice_key,
    small_stars,
)
from gdviz.views.marks import Caption, Polygons, Segments, run_dot, run_line, star
from gdviz.views.view import Marks
from gdviz.views.viewport import Viewport, cut_to_box, interpolated
from gdviz.views.wording import height_words, without_noise

_CELLS = 24
_FINE_CELLS = 36  # for a function, which may have narrow valleys
_LIFT = 0.5  # of the surface's lowest point, so that the floor shows beneath it
_SHADES = 23
_ASKEW = 12  # degrees off a ridge's line, so that the picture has depth
_PRESSED_FLAT = 0.15  # with half of the surface below this share of its height, the valleys do not show


@dataclass(frozen=True, eq=False)
class _Box:
    """A box scales a plane of parameters and its costs into the space that is turned."""

    scene: Scene
    plane: Plane
    spans: Floats
    costs: Axis  # from the surface's lowest point to its highest
    squeeze: float = 0.0  # above 0, heights are logarithmic
    mesh: Floats | None = None  # the costs at the grid, on a fixed plane
    turn: float = 0.0  # degrees, beside the user's own

    def angles(self, display: Display) -> Display:
        return replace(display, turn=display.turn + self.turn)

    def on_floor(self, places: Floats) -> Floats:
        floor = 2 * (places - self.spans[:, 0]) / np.ptp(self.spans, axis=1) - 1
        return np.concatenate([floor.clip(-1e3, 1e3), np.zeros_like(floor[..., :1])], -1)

    def cost(self, places: Floats) -> Floats:
        """Return the cost at these places. A network's takes long, so it is interpolated from the mesh."""
        if self.mesh is None:
            return self.scene.run.objective.sketch(MAP_ROWS).cost(self.plane.lift(places))
        cells = len(self.mesh) - 1
        at = np.nan_to_num((places - self.spans[:, 0]) / np.ptp(self.spans, axis=1) * cells).clip(0, cells)
        return interpolated(self.mesh, at)

    def raised(self, places: Floats) -> Floats:
        """Lift places on the plane to points on the surface. NaN stays where there is no cost."""
        points = self.on_floor(places)
        with np.errstate(over="ignore"):
            shares = ((self.cost(places) - self.costs.low) / self.costs.span).clip(-1e3, 1e3)
        if self.squeeze:
            shares = np.arcsinh(self.squeeze * shares) / np.arcsinh(self.squeeze)
        points[..., 2] = _LIFT + (space.HEIGHT - _LIFT) * shares
        return points

    @property
    def grid(self) -> Floats:
        objective = self.scene.run.objective
        cells = _CELLS if objective.rows or objective.reference.convex else _FINE_CELLS
        if self.plane.is_fixed:
            cells = min(cells, fixed_side(objective))
        return np.stack(np.meshgrid(*(np.linspace(low, high, cells + 1) for low, high in self.spans)), -1)

    def floor_contours(self) -> tuple[Floats, Floats]:
        """Return the starts and the ends of the segments of the contours on the floor."""
        across, up = map(tuple, self.spans.tolist())
        lines = [np.zeros((0, 2)), *contours(self.scene.run.objective, self.plane, (across, up)).lines]
        starts = np.concatenate([line[:-1] for line in lines])
        ends = np.concatenate([line[1:] for line in lines])
        starts, ends = cut_to_box(starts, ends, *self.spans.T)
        return self.on_floor(starts), self.on_floor(ends)


def _turn_to_ridge(start: Floats, lowest: Floats, second: Floats) -> float:
    """Return the angle that looks along the ridge between two valleys on the floor, towards the start.

    The valleys then lie side by side, the lowest a little nearer, so that what is lower looks lower.
    """
    x, y = (second - lowest)[:2]
    turn = float(np.degrees(np.arctan2(y, -x)))
    return turn - _ASKEW if (start - lowest)[:2] @ [y, -x] >= 0 else turn + 180 + _ASKEW


def _box(results: Results, display: Display, step: int) -> _Box:
    scene = known(Scene(results, step, display))
    plane = Plane.of(scene.run, scene.display)
    function = as_function(scene.run.objective)
    valleys = function.reference.minima[:2] if function else np.zeros((0, 2))
    has_ridge = valleys.shape == (2, 2)  # the near wall would hide it, so most of that is left out
    axes = [Axis.over("", *span) for span in plane.spans(scene.run, scene.runs, close=has_ridge)]
    spans = np.array([[axis.low, axis.high] for axis in axes])
    is_rugged = has_steep_walls(scene.run.objective) or plane.is_fixed
    if not is_rugged and plane.fits_true_shape(scene.run):
        # A square around the bottom, so that a round bowl is round and has all its walls.
        centre = plane.project(plane.origin)[:, None]
        spans = centre + np.abs(spans - centre).max() * np.array([-1, 1])
    if has_fixed_ground(scene):  # on round numbers, so that it holds still through small moves of the start
        unit = 2 ** np.floor(np.log2(np.ptp(spans, axis=1, keepdims=True) / 6))
        spans = unit * np.hstack([np.floor(spans[:, :1] / unit), np.ceil(spans[:, 1:] / unit)])
    box = _Box(scene, plane, spans, Axis("", 0, 1))
    if has_ridge:
        places = box.on_floor(plane.project(np.vstack([scene.run.plan.start, valleys])))
        box = replace(box, turn=_turn_to_ridge(*places) - Display.turn)
    if plane.is_fixed:
        box = replace(box, mesh=np.nan_to_num(box.cost(box.grid), nan=1e300).clip(None, 1e300))
    costs = np.append(box.cost(box.grid), box.cost(plane.project(plane.origin)))
    costs = costs[np.isfinite(costs)]
    if not len(costs):
        return box
    box = replace(box, costs=Axis.over("", costs.min(), costs.max()))
    usual = float(np.median(costs) - box.costs.low) / box.costs.span
    # A few steep corners would press all the valleys flat.
    return replace(box, squeeze=min(3 / usual, 1e6)) if is_rugged and 0 < usual < _PRESSED_FLAT else box


def _sliced(box: _Box, scene: Scene) -> _Box:
    """Move the box through the current step. Heights still start at the best cost, so the bowl sinks."""
    if scene.run.trace.size == 2 or box.plane.is_fixed:
        return box
    box = replace(box, plane=current_slice(scene, box.plane))
    costs = box.cost(box.grid[::6, ::6])
    costs = np.append(costs[np.isfinite(costs)], [box.costs.low, box.costs.high])
    return replace(box, costs=Axis.over("", costs.min(), costs.max()))


def _range_text(low: float, high: float) -> str:
    return " … ".join(short(without_noise(end, high - low), 3) for end in (low, high))


def _future_paths(box: _Box, scene: Scene, viewport: Viewport) -> Marks:
    for number, path in plane_paths(scene, box.plane, whole=True):
        points = space.projected(viewport, box.angles(scene.display), box.raised(path))
        yield run_line("future path", points[:, :2], number, 1.3, 0.4)


class SurfaceView(space.TurningView, PlaneView):
    def __init__(self) -> None:
        self._box = lru_cache(maxsize=1)(_box)
        self._floor_contours = lru_cache(maxsize=1)(_Box.floor_contours)
        self._shown: _Box | None = None

    def _whole_box(self, scene: Scene) -> _Box:
        """Return the box. A function's holds still while its start is dragged, as other views' axes do."""
        held = self._shown if scene.dragging and has_fixed_ground(scene) else None
        if held is None or held.scene.run.objective is not scene.run.objective:
            held = self._shown = self._measured_box(scene)
        return held

    def _measured_box(self, scene: Scene) -> _Box:
        # Without the angles, so that turning the bowl does not measure it again.
        needed = ("plane", "principal", "weight", "epochs", "hide_answers")
        display = Display(**{name: getattr(scene.display, name) for name in needed})
        return self._box(scene.results, display, known_step(scene) or 0)

    def backdrop_key(self, scene: Scene) -> Hashable:
        box = self._whole_box(scene)
        shape = box.spans.tobytes(), box.costs, box.turn
        return super().backdrop_key(scene), shape, slice_key(scene, box.plane)

    def backdrop(self, scene: Scene, viewport: Viewport) -> Marks:
        box = _sliced(self._whole_box(scene), scene)
        project = partial(space.projected, viewport, box.angles(scene.display))
        yield space.floor(viewport, box.angles(scene.display))
        starts, ends = self._floor_contours(box)
        yield Segments("contours", project(starts)[:, :2], project(ends)[:, :2], "contour", 0.8)
        tiles = space.tiles(box.raised(box.grid))
        tiles = tiles[np.isfinite(tiles).all((1, 2))]
        seen = project(tiles)
        order = np.argsort(-seen[..., 2].mean(1))
        heights = ((tiles[order, :, 2].mean(1) - _LIFT) / (space.HEIGHT - _LIFT)).clip(0, 1)
        fills = [("low", "high", shade / _SHADES) for shade in (_SHADES * heights**0.6).round().tolist()]
        yield Polygons("surface", seen[order, :, :2], fills, 0.85, ("low", "high", 0.7), 0.4)
        if not has_fixed_ground(scene):
            yield from _future_paths(box, scene, viewport)

    def foreground(self, scene: Scene, viewport: Viewport) -> Marks:
        box = _sliced(self._whole_box(scene), scene)
        project = partial(space.projected, viewport, box.angles(scene.display))
        if has_fixed_ground(scene):
            yield from _future_paths(box, scene, viewport)
        if scene.run.best is not None:
            lowest = replace(box, plane=self._whole_box(scene).plane)
            yield star(project(lowest.raised(box.plane.project(scene.run.best)))[:2])
            others = box.raised(box.plane.project(other_bottoms(scene.run)))
            yield from small_stars(project(others[np.abs(others[:, :2]).max(1) <= 1])[:, :2])
        for number, path in plane_paths(scene, box.plane, whole=False):
            points = project(box.raised(path))[:, :2]
            yield run_line("path", points, number, 2.4)
            yield run_dot(project(box.raised(now_on(scene, box.plane, number)))[:2], number)
        named = zip(box.plane.names, box.spans, strict=True)
        texts = [f"{name}\n{_range_text(*span)}" for name, span in named]
        yield from space.floor_labels(viewport, box.angles(scene.display), texts)
        text = _(height_words(scene.run).on_surface)
        if not scene.display.hide_answers:
            text += f", {_range_text(box.costs.low, box.costs.high)}"
        if box.squeeze:
            text = _("{name} (log scale)").format(name=text)
        yield Caption("height", text, "muted", top_left=True)
        yield from projection_captions(scene, box.plane)
