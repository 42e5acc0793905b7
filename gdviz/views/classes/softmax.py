"""Softmax: one row's scores at this step, their exponentials, and the probabilities that they give."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.i18n import _
from gdviz.state.available_views import suited_views
from gdviz.state.edits.basic import Edit, change_display
from gdviz.state.scene import Scene
from gdviz.views.classes.styles import (
    class_colour,
    class_scores,
    classes_of,
    probability_text,
    swatches,
)
from gdviz.views.graph.passes import AFRESH
from gdviz.views.graph.text import number
from gdviz.views.marks import SMALL, Inscription, Line, Polygons, Prompt, Tags
from gdviz.views.view import Marks, Pick, Switch, View
from gdviz.views.viewport import Pixel, Viewport, boxes, xy

_LINE = 20  # pixels for the headings, and for the sums
_LEAST_HEIGHT = 9  # pixels for a class, below which its numbers cannot be read
_NUMBER = 52  # pixels before a bar, for its number
_ROUNDING = 1e-12  # a smaller score is shown as 0
_LARGEST_SCORE = 700  # whose exponential a float can hold


def _row(scene: Scene) -> int:
    """Return the dataset's row that the pointer is on in a panel, or else the chosen one."""
    data = scene.run.data
    if scene.lit_row is not None and scene.lit_row < data.rows:
        return scene.lit_row
    return int(np.searchsorted(data.kept, min(scene.display.graph_row, int(data.kept[-1]))))


def marked_row(scene: Scene) -> int | None:
    """Return the dataset's row that Softmax shows, or None if that view is not shown."""
    return _row(scene) if "softmax" in suited_views(scene.display, scene.results) else None


def choosing(scene: Scene, row: int) -> dict[str, object]:
    """Return the change to `Display` that chooses this row of the dataset."""
    return {"graph_row": int(scene.run.data.kept[row % scene.run.data.rows]), **AFRESH}


@np.errstate(all="ignore")
def _columns(scene: Scene) -> list[tuple[str, list[str], Floats, str]]:
    """Return the heading, numbers, bars and sum of each stage. A bar has two ends, between 0 and 1."""
    run = scene.run
    x = run.data.x[[_row(scene)]]
    scores = class_scores(run, x, scene.parameters_of(run))[0]
    scores[np.abs(scores) < _ROUNDING] = 0
    # The scores at the end set the scale too, so that the bars are seen to grow during Play.
    last = run.model.logits(x, scene.revealed(run).end)[0] if run.trace.ending != "diverged" else scores
    reach = 2 * max(np.abs(scores).max(), np.abs(last).max(), 1)
    relative = np.exp(scores - scores.max())
    is_huge = abs(scores.max()) > _LARGEST_SCORE
    powers = relative if is_huge else np.exp(scores)
    shares = relative / relative.sum()
    return [
        (_("score z"), [number(score, 3) for score in scores], xy(0.5, 0.5 + scores / reach), ""),
        (
            "→ exp(z − max z)" if is_huge else "→ exp(z)",
            [number(power, 3) for power in powers],
            xy(0, relative),
            _("sum {value}").format(value=number(powers.sum(), 3)),
        ),
        (
            "→ " + _("÷ sum = probability"),
            [probability_text(share) for share in shares],
            xy(0, shares),
            _("sum {value}").format(value="100%"),
        ),
    ]


class SoftmaxView(View):
    def note(self, scene: Scene) -> str:
        row = _row(scene)
        classes = classes_of(scene)
        name = classes.names[classes.of_rows(scene.run.data.y[[row]])[0]]
        return _("row {row}, actually {name}").format(row=f"{scene.run.data.kept[row] + 1:,}", name=name)

    def options(self, scene: Scene) -> Sequence[Switch | Pick]:
        y = scene.run.model.examples.y
        classes = classes_of(scene)
        choices = [(_("Next row"), _row(scene) + 1), (_("Previous row"), _row(scene) - 1)]
        for own, index in enumerate(classes.numbers.tolist()):
            if y[first := int((y == own).argmax())] == own:
                choices.append((_("a row of {name}").format(name=classes.names[index]), first))
        return [Pick(_("other rows"), [(text, choosing(scene, row)) for text, row in choices])]

    def click(self, scene: Scene, viewport: Viewport, pixel: Pixel) -> Edit | None:
        return partial(change_display, **choosing(scene, _row(scene) + 1))

    def foreground(self, scene: Scene, viewport: Viewport) -> Marks:
        classes = classes_of(scene)
        numbers = classes.numbers.tolist()
        height = min((viewport.size[1] - 2 * _LINE) / len(numbers), 48)
        if height < _LEAST_HEIGHT:
            yield Prompt("message", _("Enlarge this view to see every class."))
            return
        size = int(min(SMALL + 1, height))
        top = viewport.area[:, 1].mean() - height * len(numbers) / 2
        bottom = top + height * len(numbers)
        middles = top + height * (np.arange(len(numbers)) + 0.5)
        names = [classes.names[index] for index in numbers]
        colours = [class_colour(index) for index in numbers]
        room = min(28 + 7 * max(map(len, names)), 0.22 * viewport.size[0])
        width = (viewport.size[0] - room) / 3
        own = int(scene.run.model.examples.y[_row(scene)])
        at = viewport.values
        beside = at(xy(viewport.area[0, 0], middles))
        yield Tags("classes", names, beside, "ink", room, size, 0, swatches(numbers), own)
        for index, (heading, texts, ends, total) in enumerate(_columns(scene)):
            left = viewport.area[0, 0] + room + index * width
            starts, tips = left + _NUMBER + 4 + ends.T * max(width - _NUMBER - 8, 1)
            bars = boxes(at(xy(starts, middles - 0.3 * height)), at(xy(tips, middles + 0.3 * height)))
            yield Polygons("bars", bars, colours)
            yield Line("zero", at(xy(starts[0], [top, bottom])), "border", 1)
            yield Tags("numbers", texts, at(xy(left + _NUMBER, middles)), "ink", np.inf, size, 1)
            above, below = at(xy(left + 8, [top - _LINE / 2, bottom + _LINE / 2]))
            yield Inscription("heading", heading, above, "muted", 12, width - 8, 0)
            yield Inscription("sum", total, below, "muted", 12, width - 8, 0)
