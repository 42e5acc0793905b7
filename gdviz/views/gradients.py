"""Gradients: the size of the gradient in each layer, over the steps."""

from functools import lru_cache

import numpy as np

from gdviz.core.arrays import Floats, Ints
from gdviz.core.i18n import _
from gdviz.landscapes.network.landscape import NetworkLandscape
from gdviz.runs.run import Run
from gdviz.runs.slices import affordable_steps
from gdviz.state.scene import Scene
from gdviz.views.axes import Axes, Axis
from gdviz.views.marks import DASHES, Dots, Line
from gdviz.views.over_steps import StepsView, names_at_ends, on_axis, step_axis
from gdviz.views.view import Marks
from gdviz.views.viewport import Viewport, xy

_DEPTH = 1e-14  # of the largest size; below it is only rounding
_RUNAWAY = 1e6  # times the first size; a run that blows up leaves the frame there


@np.errstate(all="ignore")
def layer_sizes(run: Run, steps: Ints | int) -> Floats:
    """Root mean squares, so that a wide layer and a narrow one can be compared. Layers are the first axis."""
    landscape = run.landscape
    layers = landscape.layers.slices if isinstance(landscape, NetworkLandscape) else [slice(None)]
    squares = run.trace.gradient[steps] ** 2
    return np.sqrt([squares[..., layer].mean(-1) for layer in layers])


def _history(run: Run) -> tuple[Ints, Floats]:
    steps = affordable_steps(run, 100 * run.trace.size)
    return steps, layer_sizes(run, steps)


def _names(sizes: Floats) -> list[str]:
    if len(sizes) == 1:
        names = [_("all parameters")]
    else:
        names = [*(_("layer {number}").format(number=number) for number in range(1, len(sizes))), _("output")]
    return [name if size else f"{name}: 0" for name, size in zip(names, sizes, strict=True)]


class GradientsView(StepsView):
    def __init__(self) -> None:
        self._history = lru_cache(maxsize=2)(_history)

    def axes(self, scene: Scene) -> Axes:
        sizes = self._history(scene.run)[1]
        seen = sizes[(sizes > 0) & np.isfinite(sizes)]
        if not len(seen):
            seen = np.ones(1)
        high = min(seen.max(), _RUNAWAY * (sizes[:, 0].max() or seen.max()))
        low = min(max(seen.min(), _DEPTH * high), high / 10)
        steps = step_axis(scene)
        steps = steps.between(steps.low, steps.high + 0.27 * steps.span)  # for the names
        return Axes(steps, Axis.over(_("gradient's size"), low, high, 0.08, "log"))

    def note(self, scene: Scene) -> str:
        if scene.run.plan.batch_size:
            return _("root mean square, of each batch")
        return _("root mean square in each layer")

    def _points(self, scene: Scene, viewport: Viewport, steps: Ints, sizes: Floats) -> Floats:
        """A size of 0 has no logarithm, so it lies along the bottom, and its name says so."""
        return xy(on_axis(scene, scene.run, steps), np.where(sizes == 0, viewport.ranges[0, 1], sizes))

    def backdrop(self, scene: Scene, viewport: Viewport) -> Marks:
        for layer, curve in enumerate(self._points(scene, viewport, *self._history(scene.run))):
            yield Line("future size", curve, f"run{layer}", 1.0, 0.3)

    def foreground(self, scene: Scene, viewport: Viewport) -> Marks:
        steps, sizes = self._history(scene.run)
        now = layer_sizes(scene.run, scene.now)
        earlier = steps < scene.now
        so_far = np.column_stack([sizes[:, earlier], now])
        curves = self._points(scene, viewport, np.append(steps[earlier], scene.now), so_far)
        colours = [f"run{layer}" for layer in range(len(now))]
        for curve, colour, dashes in zip(curves, colours, DASHES, strict=False):
            yield Line("size", curve, colour, 2, dashes=dashes)
            yield Dots("now", curve[-1], colour, 4.2, "card", rim_width=1, clipped=False, kept=True)
        last = so_far if scene.display.hide_answers else sizes
        ends = curves if scene.display.hide_answers else self._points(scene, viewport, steps, sizes)
        yield from names_at_ends(viewport, ends[:, -1], _names(last[:, -1]), colours)
