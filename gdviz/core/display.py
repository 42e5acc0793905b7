"""What the window shows of an experiment, and how. None of it changes a number."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache

from gdviz.core import limits
from gdviz.core.catalog.views import Offer, first_views
from gdviz.core.data.pixels import Size
from gdviz.core.i18n import N_
from gdviz.core.settings.spec import RunSpec
from gdviz.core.typed.formula import read_formula

PANELS = {
    "working": N_("Working"),
    "steps": N_("Steps"),
    "data": N_("Data"),
    "results": N_("Results"),
    "compare": N_("Compare"),
    "code": N_("Code"),
    "check": N_("Check"),
}
# The lenses of the Cost map, by their fields in `Display`.
LENSES = {
    "downhill_field": N_("Downhill field"),
    "curvature": N_("Curvature and Newton's step"),
    "batch_fan": N_("Gradients of mini-batches"),
    "step_parts": N_("Parts of the step"),
}
# The parts of the sidebar that are not options of a run.
BLOCKS = ("data", "formulas", "runs")
_DEEP = 3  # hidden layers, from which it is worth watching whether the gradient vanishes


@lru_cache(maxsize=16)  # every card asks at every frame
def offer_of(spec: RunSpec, picture: Size | None = None) -> Offer:
    """Return what any run of these settings offers, on features that may be the pixels of a picture."""
    if spec.function:
        variables = len(read_formula(spec.function).names)
        setups: tuple[str, ...] = (f"function of {variables}", "function")
        return Offer(setups, variables, may_be_undefined=True)
    output = spec.output
    repeats = output.period is not None
    offer = Offer(("data",), has_data=True, has_classes=output.classifies)
    offer = replace(offer, has_threshold=spec.uses("threshold"), has_softmax=output.per_class)
    if spec.hypothesis:
        return replace(offer, setups=("hypothesis", "data"), most_classes=2, may_be_undefined=True)
    offer = replace(offer, most_classes=limits.CATEGORIES, has_bias_option=True, has_units=not repeats)
    offer = replace(offer, has_weight_matrices=output.per_class)
    if spec.hidden:
        setups = ("deep network" if len(spec.hidden) >= _DEEP else "network", "data")
        offer = replace(offer, setups=setups, has_hidden_layers=True, has_weight_matrices=True)
    elif output.classifies:
        offer = replace(offer, setups=("softmax" if output.per_class else "logistic", "data"))
    if picture and offer.has_units and spec.degree == 1:
        setups = ("pictures", *offer.setups) if output.classifies else offer.setups
        return replace(offer, setups=setups, picture=picture)
    return offer


@dataclass(frozen=True)
class OpenQuestion:
    """While a lesson waits for a prediction with the answers hidden, only this much can be seen."""

    views: tuple[str, ...]
    panel: str
    last_step: int | None  # None for the whole run
    refusal: str = N_("Make your prediction first.")  # stands in place of all the rest


@dataclass(frozen=True)
class Display:
    """The choices of what to show. Saved files and lessons hold its fields by their names."""

    views: tuple[str, ...] = first_views("data")
    panel: str = ""  # the open one
    controls: tuple[str, ...] | None = None  # the options and blocks in the sidebar; None for all
    hide_answers: bool = False  # what lies past the cursor, the optimum, the limit and the verdict
    question: OpenQuestion | None = None  # set by a lesson, and never saved

    # Fit
    squares: bool = False
    feature: int | None = None  # of several, the one along the axis; None for the view of them all
    fit_plane: bool = True  # two features are drawn in space
    adding: int = 1  # the class that a click adds...
    adding_label: str = ""  # ...unless this names one, which may be new
    learnt_weights: bool = (
        True  # pictures of weights leave out the first weights, whose noise would hide them
    )
    regions: bool = False  # a classifier of many features is drawn over two of them
    feature_pair: tuple[int, int] | None = None  # those two; None for the ones that part the classes best
    # The rows that the confusion matrix and the pictures count. With None, pictures count held-out rows.
    confusion_test: bool | None = None
    confusion_validation: bool = False
    confusion_cell: tuple[int, int] | None = (
        None  # the actual and predicted class whose rows it shows instead
    )

    # Cost vs W
    weight: int | None = None  # None for the one that has most to do
    ternary: bool = False

    # Loss and Weights
    log_cost: bool = False
    log_steps: bool = False
    epochs: bool = False

    # Gradients
    weight_gradients: bool = False  # in place of what reaches each layer for a row

    # Network
    gradient_lines: bool = False  # in place of the weights
    network_page: int = 0  # of the layers that are too wide to show whole
    network_declined: bool = False  # the default views were chosen over those of the model

    lone_class: int = 0  # of many, the one whose boundary the last layer's view shows

    # Cost map, Surface and Basins
    plane: tuple[int, int] = (0, -1)  # the parameters along the axes; this default is a network's own plane
    principal: bool = False  # the steepest and flattest directions instead
    equal_axes: bool = False  # even where that leaves only a slit of the valley
    turn: float = -35.0
    tilt: float = 28.0

    # Back-propagation, which follows `weight` too
    graph_row: int = 0  # of the table; Softmax shows it too
    graph_moves: int | None = None  # those made of the forward and then the backward pass; None for all
    graph_quiz: bool = True  # hidden gradients can be filled in; off while a lesson asks its own question
    graph_asked: str = ""  # the node whose gradient is to be filled in
    graph_answers: tuple[tuple[str, float], ...] = ()

    # Lenses on the Cost map
    downhill_field: bool = False
    curvature: bool = False
    batch_fan: bool = False
    step_parts: bool = False

    varied: str = ""  # the option of the Choose view; empty for the one that suits the model
    heat_map: bool = False  # the sweep varies the momentum too
    code_style: str = "tensorflow"  # or "all", side by side
    predict: str = ""  # typed values in the Results panel

    @property
    def open_question(self) -> OpenQuestion | None:
        """Showing the answers lifts a question's limits too."""
        return self.question if self.hide_answers else None


@dataclass(frozen=True)
class Range:
    """The range of an axis, known by its name and scale. A logarithmic one has logarithms as ends."""

    name: str
    scale: str
    low: float
    high: float


@dataclass(frozen=True)
class Zoom:
    """The ranges that the user has panned and zoomed a view to."""

    x: Range
    y: Range
    language: str  # of the names


@dataclass(frozen=True)
class Look:
    """All that is saved of how an experiment is shown."""

    display: Display = field(default_factory=Display)
    zooms: Mapping[str, Zoom] = field(default_factory=dict)  # by the view's name
    enlarged: str = ""
