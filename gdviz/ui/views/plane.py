"""What the views of a plane of parameters share: its choice, the paths on it, and the start's handle."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from gdviz.analysis.run import Run
from gdviz.analysis.slices import Plane, path_in, plane_parameters, telling_steps, typed_start
from gdviz.core.arrays import Floats
from gdviz.core.i18n import _
from gdviz.state.scene import Scene
from gdviz.state.session import Session
from gdviz.ui.plot.canvas import Canvas
from gdviz.ui.plot.geometry import Geometry, Pixel
from gdviz.ui.plot.view import GRAB_RADIUS, Drag, Pick, Switch, View


def places(scene: Scene, plane: Plane, run: Run, last: int) -> Floats | None:
    """A run's path on the plane, up to a step."""
    steps = telling_steps(run.steps)
    steps = np.append(steps[steps < last], last)
    if run.trace.ending == "diverged":  # its later swings would only paint over the map
        far = np.flatnonzero(run.trace.cost[steps] > 300 * run.trace.cost[0])
        steps = steps[: far[0] + 1] if len(far) else steps
    path = path_in(scene.run.problem, run, steps)
    with np.errstate(over="ignore", invalid="ignore"):
        return None if path is None else plane.project(path)


class PlaneView(View):
    def plane(self, scene: Scene) -> Plane:
        return Plane.of(scene.run, scene.display)

    def note(self, scene: Scene) -> str:
        if scene.run.trace.size == 2:
            return ""
        return _("others held at their best") if scene.run.best is not None else _("others as at the end")

    def options(self, scene: Scene) -> Sequence[Switch | Pick]:
        symbols, display = scene.run.problem.design.symbols, scene.display
        if len(symbols) == 2:
            return ()
        first, second = plane_parameters(display, len(symbols))
        principal = _("steepest and flattest")

        def choices(pairs: Sequence[tuple[int, int]]) -> list[tuple[str, dict[str, object]]]:
            return [
                (f"{symbols[a]}, {symbols[b]}", {"plane": (a, b), "principal": False})
                for a, b in pairs
                if a != b
            ]

        # With many parameters, change one of the two at a time.
        places = range(len(symbols))
        pairs = (
            [*combinations(places, 2)]
            if len(symbols) <= 6
            else [*((p, second) for p in places), *((first, p) for p in places)]
        )
        label = principal if display.principal else f"{symbols[first]}, {symbols[second]}"
        return [Pick(label, [(principal, {"principal": True}), *choices(list(dict.fromkeys(pairs)))])]


class FlatPlaneView(PlaneView):
    """Seen from above, with a start that can be dragged."""

    def _start(self, geometry: Geometry, scene: Scene) -> Pixel:
        return geometry.pixels(*self.plane(scene).project(scene.run.plan.start))

    def draw_whole_paths(self, canvas: Canvas, scene: Scene) -> None:
        plane = self.plane(scene)
        for number, run in scene.results.numbered:
            if (path := places(scene, plane, run, run.steps)) is not None:
                canvas.run_line(canvas.pixels(*path.T), number, 1.3, 0.4)

    def draw_paths(self, canvas: Canvas, scene: Scene) -> None:
        plane, theme, main = self.plane(scene), canvas.theme, scene.run
        if main.best is not None:
            canvas.star(canvas.pixels(*plane.project(main.best)))
        for number, run in scene.results.numbered:
            if (path := places(scene, plane, run, scene.step_of(run))) is not None:
                pixels = canvas.pixels(*path.T)
                canvas.run_line(pixels, number, 2.2)
                if not number:
                    canvas.dots(pixels[1:12], theme.accent, 2.6)
                    canvas.unclipped_dot(pixels[0], theme.card, 7.5 if canvas.live else 4, theme.accent, 2.2)
                canvas.unclipped_dot(
                    pixels[-1], theme.runs[number], 4.2 if number or not scene.now else 5.8, theme.card
                )
        if scene.check is not None:
            logged = plane.project(main.problem.scaling.from_data(scene.check.parameters[:300]))
            canvas.crosses(canvas.pixels(*logged.T), theme.classes[1])

    def label_start(self, canvas: Canvas, scene: Scene) -> None:
        words = _("drag the start") if canvas.live else _("start")
        canvas.letters.label(words, self._start(canvas.geometry, scene), canvas.theme.accent)

    def _start_at(self, geometry: Geometry, scene: Scene) -> Drag:
        plane, problem, start = self.plane(scene), scene.run.problem, scene.run.plan.start

        def drag(session: Session, to: Pixel) -> None:
            place = geometry.values(np.clip(to, *geometry.corners()))
            session.set_options(start=typed_start(problem, plane.lift(place, start)))

        return drag

    def grab(self, geometry: Geometry, scene: Scene, pixel: Pixel) -> Drag | None:
        near = np.hypot(*(self._start(geometry, scene) - pixel)) <= GRAB_RADIUS + 3
        return self._start_at(geometry, scene) if near else None
