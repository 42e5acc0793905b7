"""What the views share that count one part of a classifier's rows at each step."""

from functools import lru_cache

from gdviz.core.examples import Rows
from gdviz.core.i18n import _
from gdviz.state.scene import Scene
from gdviz.views.parts import PARTS, affordable_rows
from gdviz.views.view import View

_WORK = 20_000_000  # multiplications for one step's counts...
_MOST_ROWS = 20_000  # ...on at most this many rows


class CountingView(View):
    """A view of the first run on one part of the rows, or on a sample of it. Its note says which."""

    def __init__(self) -> None:
        self._affordable_rows = lru_cache(maxsize=1)(affordable_rows)

    def part(self, scene: Scene) -> str:
        """Return the key in `Examples.parts` of the rows to count."""
        raise NotImplementedError

    def rows(self, scene: Scene) -> Rows:
        return self._affordable_rows(scene.run.model, self.part(scene), _WORK, _MOST_ROWS)

    def note(self, scene: Scene) -> str:
        part = self.part(scene)
        words = [_(PARTS[part].name)]
        if (rows := self.rows(scene)) is not scene.run.model.examples.parts[part]:
            words.append(_("from a sample of {count} rows").format(count=f"{len(rows.y):,}"))
        if len(scene.runs) > 1:
            words.append(_("this run"))
        return " · ".join(words)
