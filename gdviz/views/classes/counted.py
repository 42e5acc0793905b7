"""What the views share that count one part of a classifier's rows at each step."""

from collections.abc import Sequence
from functools import lru_cache

from gdviz.core.arrays import Ints
from gdviz.core.examples import Rows
from gdviz.core.i18n import _
from gdviz.objectives.models.scores import likeliest
from gdviz.state.scene import Scene
from gdviz.training.run import Run
from gdviz.views.frames import LINE
from gdviz.views.marks import Inscription
from gdviz.views.parts import PARTS, affordable_rows
from gdviz.views.view import Pick, Switch, View
from gdviz.views.viewport import Viewport, xy

_WORK = 20_000_000  # multiplications for one step's counts...
_MOST_ROWS = 20_000  # ...on at most this many rows
_WORK_AT_REST = 1_000_000_000  # for pictures at the end of a run, where a sample has few wrong rows to show
_SWITCHES = {"test": "confusion_test", "validation": "confusion_validation"}  # the fields of `Display`


def _predicted(run: Run, rows: Rows, step: int) -> Ints:
    return likeliest(run.model.predict(rows.x, run.trace.parameters[step]), run.plan.spec.threshold)


def heading(name: str, text: str, viewport: Viewport, above: float) -> Inscription:
    """Write a line across the view, just above this height in pixels."""
    place = viewport.values(xy(viewport.area[:, 0].mean(), above - LINE / 2 - 2))
    return Inscription(name, text, place, "muted", 12, viewport.size[0])


class CountingView(View):
    """A view of the first run on one part of the rows, or on a sample of it. Its note says which."""

    def __init__(self) -> None:
        self._affordable_rows = lru_cache(maxsize=2)(affordable_rows)
        self._predicted = lru_cache(maxsize=1)(_predicted)

    def part(self, scene: Scene) -> str:
        """Return the key in `Examples.parts` of the rows to count."""
        parts = scene.run.model.examples.parts
        if scene.display.confusion_test is None and scene.offer.picture:  # no training row may be left wrong
            return next(part for part in ("validation", "test", "train") if part in parts)
        chosen = {part for part, field in _SWITCHES.items() if getattr(scene.display, field)}
        return next((part for part in parts if part in chosen), "train")

    def options(self, scene: Scene) -> Sequence[Switch | Pick]:
        choices = [
            (_(PARTS[part].name), {field: part == each for each, field in _SWITCHES.items()})
            for part in scene.run.model.examples.parts
        ]
        return [Pick(_("other rows"), choices, [_(PARTS[self.part(scene)].name)])] if choices[1:] else ()

    def rows(self, scene: Scene) -> Rows:
        is_at_rest = scene.run.finished and scene.now == scene.run.kept_step
        work = _WORK_AT_REST if is_at_rest and scene.offer.picture else _WORK
        return self._affordable_rows(scene.run.model, self.part(scene), work, _MOST_ROWS)

    def predicted(self, scene: Scene) -> Ints:
        """Return the number of the class that each counted row gets at this step."""
        return self._predicted(scene.run, self.rows(scene), scene.now)

    def note(self, scene: Scene) -> str:
        part = self.part(scene)
        words = [_(PARTS[part].name)]
        if (rows := self.rows(scene)) is not scene.run.model.examples.parts[part]:
            words.append(_("from a sample of {count} rows").format(count=f"{len(rows.y):,}"))
        if len(scene.runs) > 1:
            words.append(_("this run"))
        return " · ".join(words)
