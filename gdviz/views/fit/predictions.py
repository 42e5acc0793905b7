"""Fit for several features: each row's prediction against its real value, or its probability by class."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from gdviz.core.arrays import Floats, Ints, spread
from gdviz.core.i18n import _
from gdviz.state.scene import Scene
from gdviz.training.run import Run
from gdviz.views.axes import Axes, Axis
from gdviz.views.classes.styles import (
    class_dots,
    class_probabilities,
    classes_of,
    classifiers,
    jitter,
    key,
    mistakes,
    one_line,
    sample_note,
)
from gdviz.views.fit.points import (
    equation_caption,
    extents,
    feature_pick,
    has_two_features,
    held_out_caption,
    rings,
    single_output,
    single_outputs,
    with_start,
)
from gdviz.views.marks import DOTTED, Dots, Label, Line, run_dot
from gdviz.views.parts import dot_radius, row_dots, sampled
from gdviz.views.view import Marks, Pick, Switch, View
from gdviz.views.viewport import Viewport, xy

_MOST = 600  # dots that can move in every frame
_MOST_PINNED = 120  # dots of a pinned run, which would otherwise hide the first run's


class PredictionsView(View):
    def __init__(self) -> None:
        self._extents = lru_cache(maxsize=1)(extents)
        self._spread = lru_cache(maxsize=1)(spread)

    def axes(self, scene: Scene) -> Axes:
        run = scene.run
        target = run.data.target
        across = _("actual {name}").format(name=target.name)
        low, high = self._extents(run.data)[-1]
        start = run.model.predict(run.data.x[self._spread(run.data.rows, _MOST)], run.plan.start)
        name = _("predicted {name}").format(name=target.name)
        up = Axis.over(name, *with_start(low, high, start, room=4), 0.1)
        return Axes(Axis.over(across, low, high, 0.08), up, headed=True)

    def note(self, scene: Scene) -> str:
        return sample_note(_MOST, scene.run.data.rows)

    def options(self, scene: Scene) -> Sequence[Switch | Pick]:
        in_space = [Switch(_("plane"), "fit_plane")] if has_two_features(scene) else []
        return [*feature_pick(scene), *in_space]

    def backdrop_key(self, scene: Scene) -> Hashable:
        return None

    def foreground(self, scene: Scene, viewport: Viewport) -> Marks:
        run = scene.run
        examples = run.model.examples
        rows = self._spread(run.data.rows, _MOST)
        across = viewport.axes.x.across(9)
        guide = xy(across, across)
        yield Line("guide", guide, "best", 2, dashes=DOTTED)

        def points(each: Run, rows: Ints) -> Floats:
            return xy(examples.y[rows], single_output(each, run.data.x[rows], scene.parameters_of(each)))

        radius = dot_radius(len(rows))
        fewer = rows[:: -(-len(rows) // _MOST_PINNED)]
        for number, each in single_outputs(scene)[:-1]:
            yield Dots("pinned", points(each, fewer), f"run{number}", 0.75 * radius, alpha=0.7)
        shown = points(run, rows)
        yield from row_dots(examples, rows, shown, "accent", radius, alpha=0.8 if len(rows) <= 150 else 0.5)
        if not np.any(viewport.inside(viewport.pixels(shown))):
            yield run_dot(shown[len(shown) // 2], 0)  # its marker at the edge tells where they went
        yield from rings(scene, partial(points, run), radius)
        yield equation_caption(scene, viewport)
        yield Label("guide", _("perfect prediction"), guide[::-1], "best")
        yield from held_out_caption(scene)


def _probability_points(scene: Scene, run: Run, rows: Ints) -> Floats:
    """Place rows by class and probability: the second class's of two, and of more, the row's own class's."""
    own = run.model.examples.y[rows].astype(np.int64)
    probabilities = class_probabilities(run, run.data.x[rows], scene.parameters_of(run))
    heights = probabilities[np.arange(len(rows)), 1 if probabilities.shape[1] == 2 else own]
    return xy(own + jitter(rows), heights)


class ProbabilitiesView(View):
    def axes(self, scene: Scene) -> Axes:
        classes = classes_of(scene)
        target = classes.target
        levels = tuple(one_line(target.show(value)) for value in classes.values)
        name = _("actual {name}").format(name=target.name)
        across = Axis(name, -0.5, len(levels) - 0.5, field=replace(target, kind="text", levels=levels))
        height = _("probability of the actual class")
        if len(levels) == 2:
            height = _("probability of {name} = {value}").format(name=target.name, value=levels[1])
        return Axes(across, Axis(height, -0.08, 1.08, is_share=True), key=classes.names, headed=True)

    def note(self, scene: Scene) -> str:
        return sample_note(_MOST, scene.run.data.rows)

    def options(self, scene: Scene) -> Sequence[Switch | Pick]:
        return [Switch(_("regions"), "regions"), *feature_pick(scene)]

    def backdrop_key(self, scene: Scene) -> Hashable:
        return classes_of(scene)

    def backdrop(self, scene: Scene, viewport: Viewport) -> Marks:
        return key(classes_of(scene), viewport)

    def foreground(self, scene: Scene, viewport: Viewport) -> Marks:
        run = scene.run
        rows = sampled(run.data.rows, _MOST)
        radius = dot_radius(len(rows))
        if len(classes_of(scene).values) == 2:  # among more, a class can win with less
            threshold = run.plan.spec.threshold if scene.offer.has_threshold else 0.5
            yield Line("guide", viewport.horizontal(threshold), "muted", 2, dashes=DOTTED)
        for number, each in classifiers(scene)[:-1]:
            points = _probability_points(scene, each, rows[sampled(len(rows), _MOST_PINNED)])
            yield Dots("pinned", points, None, 0.5 * radius, f"run{number}", 0.7, 1)
        points = _probability_points(scene, run, rows)
        yield from class_dots(scene, rows, points)
        yield from rings(scene, partial(_probability_points, scene, run), radius)
        yield equation_caption(scene, viewport)
        yield from mistakes(scene, viewport, rows, points)
        yield from held_out_caption(scene)
