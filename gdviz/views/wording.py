"""What the views call the height and its lowest point. They claim no more than is known."""

from dataclasses import dataclass
from functools import lru_cache

from gdviz.core.arrays import Floats
from gdviz.core.i18n import N_, _
from gdviz.objectives.newton import Smooth
from gdviz.objectives.objective import FunctionObjective
from gdviz.objectives.probing import rises_around
from gdviz.state.scene import Scene
from gdviz.training.framing import as_function, has_repeating_valleys
from gdviz.training.run import Run
from gdviz.views.marks import Caption, Dots, Label
from gdviz.views.view import Marks


@dataclass(frozen=True)
class HeightWords:
    """The phrases that name what descent lowers, before translation."""

    final: str
    log_scale: str
    outside: str
    on_surface: str


_OF_A_COST = HeightWords(
    N_("final cost"),
    N_("log cost"),
    N_("Out of the picture: the cost is {cost}"),
    N_("height and colour: cost"),
)
_OF_A_FUNCTION = HeightWords(
    N_("final f"), N_("log f"), N_("Out of the picture: f is {cost}"), N_("height and colour: f")
)
_DEEPER = 1e-6  # a share of the cost, by which a place must be lower than a bottom to be more than rounding
_NOISE = 1e-6  # a run stops once about seven digits are right, so what is left below this share means nothing


def without_noise(value: float, usual: float) -> float:
    """Return the value, or 0 if it is only rounding beside the usual size of such values."""
    return 0.0 if abs(value) < _NOISE * usual else value


def row_name(index: int) -> str:
    """Name a row by its index in the user's table, which counts from 1."""
    return _("row {row}").format(row=f"{index + 1:,}")


def height_words(run: Run) -> HeightWords:
    return _OF_A_FUNCTION if as_function(run.objective) else _OF_A_COST


def height_name(run: Run) -> str:
    return "f" if as_function(run.objective) else _("cost")


def knows_best_fit(run: Run) -> bool:
    """Tell whether the optimum is sure to be the best fit to data, and not only the lowest that was found."""
    optimum = run.objective.reference.optimum
    if optimum is None or run.objective.model is None:
        return False
    return optimum.method != "search" or has_repeating_valleys(run.objective)  # a wave's search sees them all


def best_fit_name(run: Run) -> str:
    return _("best fit") if knows_best_fit(run) else _("best fit found")


def estimate_caption(scene: Scene, sketch: Smooth) -> Marks:
    """Say that a large network is drawn from only a few of its rows."""
    if scene.offer.has_weight_matrices and sketch is not scene.run.objective:
        yield Caption("sample", _("estimated from a sample of the rows"), "muted")


def undefined_at(holes: Floats) -> Marks:
    """Mark the places where the cost is undefined. Left blank, they would look like a valley's floor."""
    if len(holes):
        yield Dots("undefined", holes, None, 1.8, "muted", 0.6, rim_width=1, shape="cross")
        yield Label("undefined", _("undefined"), holes[len(holes) // 2], "ink")


@lru_cache(maxsize=16)
def _falls_lower_nearby(objective: FunctionObjective) -> bool:
    return any(
        rises_around(objective.cost, bottom, times * objective.reference.reach_at(bottom)).min()
        < -_DEEPER * (1 + abs(objective.cost(bottom)))
        for bottom in objective.reference.minima[:1]
        for times in (1, 3, 30, 300)
    )


def best_name(run: Run, certain: str) -> str:
    """Name the optimum. The name `certain` is for a best fit that was worked out, not searched for."""
    if knows_best_fit(run):
        return certain
    if run.objective.reference.convex:
        return _("minimum")
    function = as_function(run.objective)
    if function and _falls_lower_nearby(function):
        return _("local minimum")
    return _("lowest found")


def absent_caption(scene: Scene) -> Marks:
    """Name the pinned runs that have no place among this run's parameters."""
    names = [
        scene.results.names[number]
        for number, run in scene.results.numbered[:-1][::-1]
        if scene.run.objective.coordinates.converted(run.objective.coordinates, run.plan.start) is None
    ]
    if names:
        text = _("not drawn, as the parameters differ: {runs}").format(runs="; ".join(names))
        yield Caption("absent", text, "muted", shorter=[_("runs with other parameters are not drawn")])
