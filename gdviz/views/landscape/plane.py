"""What the views of a plane of parameters share: its choice, the paths on it, and the start's handle."""

from collections.abc import Hashable, MutableMapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from weakref import WeakKeyDictionary

import numpy as np

from gdviz.core.arrays import Floats, Ints
from gdviz.core.display import Display
from gdviz.core.i18n import _
from gdviz.state.edits.basic import Edit
from gdviz.state.scene import Scene
from gdviz.training.framing import FIRST_HOPS, LARGEST_DRAWN, anchor, as_function, zigzags
from gdviz.training.run import Run
from gdviz.training.slices import Plane, affordable_steps, last_drawn_step, path_in, plane_parameters
from gdviz.views.answers import known, known_step
from gdviz.views.landscape.contours import MAP_ROWS
from gdviz.views.marks import Caption, Dots, Label, crosses, hop_arrows, run_dot, run_line, star
from gdviz.views.view import GRAB_RADIUS, Choice, Drag, Marks, Parameters, Pick, Switch, View, starting_at
from gdviz.views.viewport import Pixel, Viewport
from gdviz.views.wording import absent_caption, best_name, estimate_caption, knows_best_fit, undefined_at

_FEW_PARAMETERS = 6  # with more, a menu of all their pairs would be too long
_AS_LOW = 1e-9  # a share of the cost, within which two bottoms differ only by rounding
# On a fixed plane, each run's steps, the last that may be drawn, and their places.
_projected: WeakKeyDictionary[Plane, MutableMapping[Run, tuple[Ints, int, Floats] | None]] = (
    WeakKeyDictionary()
)


@np.errstate(over="ignore", invalid="ignore")
def _path(scene: Scene, plane: Plane, run: Run, last: int) -> Floats | None:
    paths = _projected.setdefault(plane, WeakKeyDictionary()) if plane.is_fixed else {}
    if run not in paths:
        steps = affordable_steps(run, 30 * run.trace.size if plane.is_fixed else 1)
        end = last_drawn_step(run)
        steps = steps[steps <= end]
        path = path_in(scene.run.objective, run, steps)
        paths[run] = None if path is None else (steps, end, plane.project(path))
    if (found := paths[run]) is None:
        return None
    steps, end, places = found
    now = None if last > end else path_in(scene.run.objective, run, last)
    return places if now is None else np.vstack([places[steps < last], plane.project(now)])


def plane_paths(scene: Scene, plane: Plane, *, whole: bool) -> list[tuple[int, Floats]]:
    """Return each run's number and path on the plane, to its end or to the current step."""
    paths = (
        (number, _path(scene, plane, run, run.steps if whole else scene.step_of(run)))
        for number, run in scene.results.numbered
    )
    return [(number, path) for number, path in paths if path is not None]


def now_on(scene: Scene, plane: Plane, number: int) -> Floats:
    """Return where a run is on the plane. The path of one that blows up stops short of that."""
    run = scene.results.runs[number]
    assert run is not None
    parameters = path_in(scene.run.objective, run, scene.step_of(run))
    assert parameters is not None
    return plane.project(parameters)


def _sliced_at(scene: Scene) -> Floats:
    """Return the current parameters. A run that blows up is followed only as far as its path is."""
    run = scene.run
    here = run.trace.parameters[min(scene.now, last_drawn_step(run))]
    return here if np.abs(here).max() < LARGEST_DRAWN else run.plan.start


def current_slice(scene: Scene, plane: Plane) -> Plane:
    """Move the plane through the current step, so that the dot has its real cost and downhill leads down."""
    if scene.run.trace.size == 2 or plane.is_fixed:
        return plane
    return plane.through(scene.run.objective, _sliced_at(scene))


def slice_key(scene: Scene, plane: Plane) -> Hashable:
    """Return a key that stays equal while the parameters that are not shown move too little to see."""
    run = scene.run
    if plane.is_fixed:
        return plane
    if run.trace.size == 2:
        return None
    others = plane.lift(np.zeros(2), _sliced_at(scene) - anchor(run))
    way = np.abs(run.plan.start - anchor(run))
    return tuple((others / (1e-3 * np.maximum(way, 1e-6 * way.max() or 1e-9))).round().tolist())


def has_fixed_ground(scene: Scene) -> bool:
    """Tell whether the cost is a function of two variables, whose backdrop outlasts a drag of the start."""
    return as_function(scene.run.objective) is not None and scene.run.trace.size == 2


def projection_captions(scene: Scene, plane: Plane) -> Marks:
    if plane.is_fixed:
        text = _("the path is projected: a step's real cost may differ from the map's")
        yield Caption("projected", text, "ink", shorter=[_("the path is projected")])
        yield from estimate_caption(scene, scene.run.objective.sketch(MAP_ROWS))
    yield from absent_caption(scene)


def _undefined(run: Run, plane: Plane, viewport: Viewport) -> Marks:
    places = np.stack(np.meshgrid(viewport.axes.x.across(41)[1::2], viewport.axes.y.across(21)[1::2]), -1)
    return undefined_at(places[np.isnan(run.objective.sketch(MAP_ROWS).cost(plane.lift(places)))])


def other_bottoms(run: Run) -> Floats:
    """Return the bottoms of a function of two variables that are as low as the star's."""
    function = as_function(run.objective)
    if function is None or run.best is None or run.best_cost is None or run.trace.size > 2:
        return np.zeros((0, run.trace.size))
    minima = function.reference.minima
    is_other = function.reference.misses(minima, run.best).max(-1) > 1
    is_as_low = function.cost(minima) <= run.best_cost + _AS_LOW * (1 + abs(run.best_cost))
    return minima[is_other & is_as_low]


def small_stars(points: Floats) -> Marks:
    if len(points):
        yield replace(star(points), name="best too", radius=6, kept=False)


class PlaneView(View):
    _fixed: tuple[Hashable, Plane] | None = None

    def backdrop_key(self, scene: Scene) -> Hashable:
        if has_fixed_ground(scene):
            return scene.run.objective, scene.display
        return super().backdrop_key(scene)

    def plane(self, scene: Scene) -> Plane:
        if not scene.offer.has_weight_matrices:
            return Plane.of(scene.run, scene.display)
        # It comes from the path, so while the answers are hidden, only from the steps that were shown.
        key = (scene.run, known_step(scene), scene.display.plane, scene.display.principal)
        if self._fixed is None or self._fixed[0] != key:
            self._fixed = (key, Plane.of(known(scene).run, scene.display))
        return self._fixed[1]

    def note(self, scene: Scene) -> str:
        plane = self.plane(scene)
        if not plane.is_fixed:
            return "" if scene.run.trace.size == 2 else _("the others move too, so the map moves")
        if plane.of_path is None:
            return _("the others are held still")
        if plane.of_path.share is None:
            return _("the path has not moved yet")
        percent = int(100 * plane.of_path.share + 1e-9)
        return _("this plane holds {percent}% of the path's movement").format(percent=percent)

    def options(self, scene: Scene) -> Sequence[Switch | Pick]:
        symbols = scene.run.objective.names
        if len(symbols) == 2:
            return ()
        first, second = plane_parameters(scene.run, scene.display)
        pair = f"{symbols[first]}, {symbols[second]}"
        if (plane := self.plane(scene)).is_fixed:
            menus: list[Choice] = [
                (_("the path's plane"), {"plane": Display.plane, "principal": False}),
                (_("parameter across"), Parameters(scene.run.objective, "across", second)),
                (_("parameter up"), Parameters(scene.run.objective, "up", first)),
            ]
            return [Pick(_("plane") if plane.of_path else pair, menus)]
        principal = _("steepest and flattest")
        indices = range(len(symbols))
        one_changed = [*((index, second) for index in indices), *((first, index) for index in indices)]
        pairs = combinations(indices, 2) if len(symbols) <= _FEW_PARAMETERS else one_changed
        choices = [
            (f"{symbols[a]}, {symbols[b]}", {"plane": (a, b), "principal": False})
            for a, b in dict.fromkeys(pairs)
            if a != b
        ]
        label = principal if scene.display.principal else pair
        return [Pick(label, [(principal, {"principal": True}), *choices])]


class FlatPlaneView(PlaneView):
    """A plane that is seen from above, with a start that can be dragged."""

    def backdrop_paths(self, scene: Scene) -> Marks:
        """Draw the whole paths, unless the backdrop has to outlast a drag of the start."""
        return () if has_fixed_ground(scene) else self._future_paths(scene)

    def _future_paths(self, scene: Scene) -> Marks:
        for number, path in plane_paths(scene, self.plane(scene), whole=True):
            yield run_line("future path", path, number, 1.3, 0.4)

    def paths(self, scene: Scene, viewport: Viewport) -> Marks:
        plane = self.plane(scene)
        if has_fixed_ground(scene):
            yield from self._future_paths(scene)
        if scene.run.best is not None:
            yield star(plane.project(scene.run.best))
        if scene.offer.may_be_undefined:
            yield from _undefined(scene.run, current_slice(scene, plane), viewport)
        yield from small_stars(plane.project(other_bottoms(scene.run)))
        # A thinned path has no single hops to draw.
        first_places = () if plane.is_fixed else plane.project(scene.run.trace.parameters[: FIRST_HOPS + 1]).T
        hops = any(map(zigzags, first_places))
        for number, path in plane_paths(scene, plane, whole=False):
            if hops and not number:
                first = path[: FIRST_HOPS + 1]
                yield from hop_arrows(list(range(len(first))), first, gap=3)
                yield run_line("path", path[FIRST_HOPS:], number, 1.0)
            else:
                yield run_line("path", path, number, 2.2)
            if not number:
                yield Dots("first steps", path[1:12], "accent", 2.6)
                radius = 7.5 if viewport.live and not plane.of_path else 4
                yield Dots("start", path[0], "card", radius, "accent", rim_width=2.2, clipped=False)
            yield run_dot(now_on(scene, plane, number), number, 5.8 if scene.now else 4.2)
        if scene.check is not None:
            logged = scene.run.objective.coordinates.from_data(scene.check.overlay.parameters[:300])
            yield crosses(plane.project(logged))
        if scene.run.best is not None and scene.run.trace.size == 2 and not knows_best_fit(scene.run):
            yield Label("best", best_name(scene.run, ""), plane.project(scene.run.best), "best")

    def start_label(self, scene: Scene, viewport: Viewport) -> Label:
        text = _("drag the start") if viewport.live and not self.plane(scene).of_path else _("start")
        return Label("start", text, self.plane(scene).project(scene.run.plan.start), "accent")

    def move_start(self, scene: Scene, viewport: Viewport, to: Pixel) -> Edit:
        place = viewport.values(to.clip(*viewport.area))
        return starting_at(scene, self.plane(scene).lift(place, scene.run.plan.start))

    def grab(self, scene: Scene, viewport: Viewport, pixel: Pixel) -> Drag | None:
        if self.plane(scene).of_path:  # the plane itself would turn under the pointer
            return None
        near = viewport.distance(self.plane(scene).project(scene.run.plan.start), pixel) <= GRAB_RADIUS + 3
        return partial(self.move_start, scene, viewport) if near else None
