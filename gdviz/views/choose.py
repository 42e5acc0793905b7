"""Choose: the cost on training rows and on held-out rows, against how flexible the model is."""

from collections.abc import Sequence

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.catalog.scaling import COORDINATES
from gdviz.core.data.frame import Field
from gdviz.core.i18n import _
from gdviz.core.settings.fields import OPTIONS
from gdviz.core.text import short
from gdviz.state.edits.basic import Edit
from gdviz.state.scene import Scene
from gdviz.training.choosing import VARY, ValidationCurve, variable_options
from gdviz.views.axes import Axes, Axis
from gdviz.views.marks import DASHES, Dots, Label, Line, star
from gdviz.views.view import Marks, Message, Pick, Switch, View, setting
from gdviz.views.viewport import Pixel, Viewport, xy

_CLEARLY_WORSE = 1.15  # times the lowest held-out cost, from which an end of the curve is given its name
_IN_FRAME = 4  # times the lowest held-out cost; a model that runs wild must not flatten the others


def _curve(scene: Scene) -> ValidationCurve:
    assert scene.curve is not None
    return scene.curve


def _sizes(values: Sequence[object]) -> Floats:
    """Hidden layers are all alike here, so the units of the first stand for them."""
    return np.array([np.ravel(np.array(value))[0] for value in values], float)


def _tick(size: float) -> str:
    """Only penalties are this large or small, and they are powers of ten."""
    return short(size) if 0.01 <= size <= 100 else f"1e{np.log10(size):.0f}"


class ChooseView(View):
    def axes(self, scene: Scene) -> Axes:
        curve = _curve(scene)
        name = VARY.in_words(curve.option)
        ticks = Field(name, "text", tuple(map(_tick, _sizes(curve.values))))  # the values stand evenly apart
        across = Axis(name, -0.5, len(curve.values) - 0.5, field=ticks)
        train, held_out = (costs[np.isfinite(costs)] for costs in (curve.train, curve.validation))
        top = scene.run.objective.reference.usual_cost(scene.run.plan.start)
        if len(held_out):
            ceiling = max(1.5 * train.max(), _IN_FRAME * held_out.min())
            top = max(train.max(), min(held_out.max(), ceiling))
        top = max(top, scene.run.objective.reference.negligible_cost) or 1.0
        return Axes(across, Axis(_("cost ({name})").format(name=curve.cost_name.lower()), 0, 1.25 * top))

    def note(self, scene: Scene) -> str:
        curve = _curve(scene)
        notes = [_("over {count} folds").format(count=curve.folds)]
        if curve.option == "l2":
            notes.append(_(COORDINATES.get(curve.spec.scale, "")))
        return ", ".join(filter(None, notes))

    def options(self, scene: Scene) -> Sequence[Switch | Pick]:
        choices = [(VARY.in_words(name), {"varied": name}) for name in variable_options(scene.run.plan.spec)]
        return [Pick(VARY.in_words(_curve(scene).option), choices)]

    def foreground(self, scene: Scene, viewport: Viewport) -> Marks:
        curve = _curve(scene)
        places = np.arange(len(curve.values))
        ceiling = 1e3 * viewport.ranges[1, 1]  # where an infinite cost is drawn
        train, held_out = (xy(places, np.minimum(each, ceiling)) for each in (curve.train, curve.validation))
        is_fitted = ~np.isnan(curve.validation)
        own = getattr(scene.run.plan.spec, curve.option)
        sizes = _sizes(curve.values)
        is_comparable = own and np.ptp(own) == 0 and scene.run.plan.spec.scale == curve.spec.scale
        if is_comparable and sizes[0] <= np.max(own) <= sizes[-1]:
            here = np.interp(np.log(np.max(own)), np.log(sizes), places)
            yield Line("now", viewport.vertical(here), "accent", 9, 0.14)
            yield Label("now", _("in use"), xy(here, viewport.axes.y.across(9)[[4, 5, 3, 6, 2, 1]]), "muted")
        yield Line("train", train, "accent", 2)
        yield Line("held out", held_out, "ink", 1.8, dashes=DASHES[1])
        yield Dots("train", train[is_fitted], "accent", 3.2)
        yield Dots("held out", held_out[is_fitted], "ink", 3.2, shape="square")
        if curve.best_index is not None:
            yield star(held_out[curve.best_index])
            yield from _named_ends(curve, viewport)
        for name, text, points, colour in (
            ("held out", _("held-out rows"), held_out, "ink"),
            ("train", _("training rows"), train, "accent"),
        ):
            seen = points[viewport.inside(viewport.pixels(points))]
            if len(seen):
                yield Label(name, text, np.roll(seen, len(seen) // 2, 0), colour)

    def _nearest(self, scene: Scene, viewport: Viewport, pixel: Pixel) -> int:
        return int(np.clip(round(viewport.values(pixel)[0]), 0, len(_curve(scene).values) - 1))

    def hover(self, scene: Scene, viewport: Viewport, pixel: Pixel) -> Marks:
        curve = _curve(scene)
        index = self._nearest(scene, viewport, pixel)
        if np.isnan(curve.validation[index]):
            return
        text = _("Click to use {value}\ntraining {train}, held out {held_out}").format(
            value=OPTIONS[curve.option].show(curve.values[index]),
            train=short(curve.train[index], 3),
            held_out=short(curve.validation[index], 3),
        )
        yield Line("pointed", viewport.vertical(index), "muted", 1, 0.6)
        yield Label("pointed", text, xy(index, viewport.values(pixel)[1]), "ink")

    def click(self, scene: Scene, viewport: Viewport, pixel: Pixel) -> Edit | None:
        if scene.curve is None:
            return None
        return setting(**scene.curve.options_for(self._nearest(scene, viewport, pixel)))


def _named_ends(curve: ValidationCurve, viewport: Viewport) -> Marks:
    """Name an end only if its held-out cost is clearly higher. Its training cost tells which fault it has."""
    best = curve.best_index
    for end, side in ((0, 1), (-1, -1)):
        if _CLEARLY_WORSE * curve.validation[best] < curve.validation[end] < np.inf:
            text = _("too simple") if curve.train[end] > curve.train[best] else _("learns the noise")
            along_the_top = xy(viewport.axes.x.across(16)[::side][:4], viewport.ranges[1, 1])
            yield Label("best end", text, along_the_top, "muted", sides=((side, 1),))


def choose_view(scene: Scene) -> View:
    return Message(_("Fitting each value on each fold…")) if scene.curve is None else ChooseView()
