"""Back-propagation: one row's loss at this step as nodes, with values flowing forward and gradients back."""

from collections.abc import Callable, Hashable, Iterator
from functools import partial

import numpy as np

from gdviz.core.catalog.scaling import COORDINATES
from gdviz.core.i18n import _
from gdviz.explain.graph import Computation, computation_for
from gdviz.explain.graph.computation import table_row, training_row
from gdviz.explain.graph.folding import first_link_only, paths_only
from gdviz.explain.graph.nodes import Graph
from gdviz.state.edits.basic import Edit, change_display
from gdviz.state.scene import Scene
from gdviz.training.slices import chosen_parameter
from gdviz.views.graph.captions import Captions
from gdviz.views.graph.drawing import Drawing, Footer
from gdviz.views.graph.layout import laid_out
from gdviz.views.graph.passes import Passes
from gdviz.views.marks import Prompt
from gdviz.views.view import Marks, Message, View
from gdviz.views.viewport import Pixel, Viewport
from gdviz.views.wording import row_name


def chosen_row(scene: Scene) -> int:
    """Return the index of the graph's row among the training rows."""
    return training_row(scene.run, scene.display.graph_row) if scene.run.objective.rows else 0


def _computation(scene: Scene) -> Computation | None:
    run = scene.run
    parameter = chosen_parameter(run, scene.display)
    return computation_for(run.objective, run, scene.now, chosen_row(scene), parameter)


def _footer(scene: Scene, viewport: Viewport) -> Footer:
    """A model's footer has one more line, on the row's part in the step."""
    return Footer.of(viewport, 3 if scene.run.objective.rows else 2)


def _foldings(computation: Computation) -> Iterator[Callable[[], Graph]]:
    ways = computation.foldings()
    yield from ways
    yield lambda: paths_only(ways[-1](), computation.parameter)
    yield lambda: first_link_only(ways[-1](), computation.parameter)


class GraphView(View):
    grows_by_itself = True

    def __init__(self) -> None:
        self._first_that_fits: dict[Hashable, int] = {}  # among the foldings, by the last search only
        self._drawn_for: Hashable = None
        self._computation: Computation | None = None
        self._drawing: Drawing | None = None

    def drawing(self, scene: Scene, viewport: Viewport) -> Drawing | None:
        """Return the drawing of the most detailed graph that fits, or None if there is no room for any."""
        about = (scene.results, scene.now, scene.display, viewport) if scene.has_run else None
        if self._drawn_for != about:
            self._computation = _computation(scene) if scene.has_run else None
            self._drawing = self._fitted(self._computation, scene, viewport) if self._computation else None
            self._drawn_for = about
        return self._drawing

    @np.errstate(all="ignore")
    def _fitted(self, computation: Computation, scene: Scene, viewport: Viewport) -> Drawing | None:
        width, height = viewport.size.tolist()
        height -= _footer(scene, viewport).height
        about = (scene.run.objective, computation.parameter, computation.row, viewport)
        first = self._first_that_fits.get(about, 0)
        for index, fold in list(enumerate(_foldings(computation)))[first:]:
            graph = fold()
            if layout := laid_out(graph, width, height):
                self._first_that_fits = {about: index}
                followed = graph.node_of(computation.parameter).name
                return Drawing(Passes(graph, scene.display), layout, followed, viewport, height)
        return None

    def note(self, scene: Scene) -> str:
        run = scene.run
        parts = [_("step {step}").format(step=f"{scene.now:,}"), _(COORDINATES[run.objective.scale])]
        if run.objective.rows:
            parts.insert(0, row_name(table_row(run, chosen_row(scene))))
        return ", ".join(filter(None, parts))

    def foreground(self, scene: Scene, viewport: Viewport) -> Marks:
        drawing = self.drawing(scene, viewport)
        computation = self._computation
        if drawing is None or computation is None:
            yield Prompt("message", _("Enlarge this view to see the graph."))
            return
        yield from drawing.marks()
        captions = Captions(computation, drawing.passes, scene.results.watched is not None, viewport.live)
        with np.errstate(all="ignore"):
            sentences = captions.sentences()
        yield from _footer(scene, viewport).marks(viewport, sentences)

    def hover(self, scene: Scene, viewport: Viewport, pixel: Pixel) -> Marks:
        drawing = self.drawing(scene, viewport)
        node = drawing.node_at(pixel) if drawing else None
        return drawing.tip(node, pixel) if drawing and node else ()

    def click(self, scene: Scene, viewport: Viewport, pixel: Pixel) -> Edit | None:
        """A click follows a parameter, or the next one inside a group. On a “?”, it asks for that."""
        drawing = self.drawing(scene, viewport)
        node = drawing.node_at(pixel) if drawing else None
        if drawing is None or node is None:
            return None
        is_open = node.name in drawing.passes.open
        asked = node.name if is_open else ""
        if not node.parameters or (is_open and node.kind != "parameter"):
            return partial(change_display, graph_asked=asked) if is_open else None
        followed = chosen_parameter(scene.run, scene.display)
        weight = min(node.parameters, key=lambda index: (index <= followed, index))
        return partial(change_display, weight=weight, graph_asked=asked)


def choose_graph(scene: Scene) -> View:
    if computation_for(scene.run.objective, scene.run, 0, 0, 0) is None:
        return Message(_("gdviz does not know the operations of this cost, so it has no graph to show."))
    return GraphView()
