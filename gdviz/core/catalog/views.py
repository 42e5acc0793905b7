"""The table of views. Menus, cards, lessons, saved files, exports and the command line all follow it.

A view is one row here and one class in `gdviz.views`. The row names its class as text, since the layers
below `gdviz.views` read this table too.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from gdviz.core.i18n import N_, _


@dataclass(frozen=True)
class Offer:
    """What a run has for the views to draw. `offer_of` in `gdviz.core.display` works it out."""

    setups: tuple[str, ...]  # the keys of `titles` and `_FIRST_VIEWS` that apply, the most particular first
    parameters: int | None = None  # None while only a run could tell
    has_data: bool = False
    has_classes: bool = False
    has_threshold: bool = False  # one probability decides between two classes
    has_softmax: bool = False
    most_classes: int = 0  # that clicks may add up to, with a change of the output if that is needed
    has_bias_option: bool = False
    has_units: bool = False  # the model is a network, or becomes one with a hidden layer
    has_hidden_layers: bool = False
    has_weight_matrices: bool = False
    picture: tuple[int, int] | None = None  # its width and height, if the first layer's inputs are its pixels
    may_be_undefined: bool = False  # the cost, in places


# A need returns "" if the offer meets it, and otherwise the message that takes the view's place.
Need = Callable[[Offer], str]


def data(offer: Offer) -> str:
    return "" if offer.has_data else _("There is no data here, only a cost. See Cost map.")


def classes(offer: Offer) -> str:
    if offer.has_classes:
        return ""
    return _("This view is for classes. Choose a target of classes, and the logistic or softmax model.")


def threshold(offer: Offer) -> str:
    if offer.has_threshold:
        return ""
    return _("A threshold decides between two classes. Choose such a target, and the logistic model.")


def softmax(offer: Offer) -> str:
    return "" if offer.has_softmax else _("Choose the softmax model to see its scores become probabilities.")


def units(offer: Offer) -> str:
    if offer.has_units:
        return ""
    return _("This model has no units to draw. Choose a linear, logistic or softmax model.")


def hidden_layers(offer: Offer) -> str:
    return "" if offer.has_hidden_layers else _("This view is for networks. Add a hidden layer.")


def two_parameters(offer: Offer) -> str:
    if offer.parameters is None or offer.parameters >= 2:
        return ""
    if offer.has_bias_option:
        return _("With one parameter, Cost vs W is the whole landscape. Fit a bias b to see two.")
    return _("With one parameter, its curve is the whole landscape. A map needs two.")


def one_weight_a_feature(offer: Offer) -> str:
    """Two of a matrix's many weights would tell nothing."""
    if offer.has_weight_matrices:
        return _("This view is for models with one weight for each feature. See Cost map.")
    return ""


def _always(_offer: Offer) -> bool:
    return True


# The groups of the menu of views. The last is a submenu.
_TRAINING = N_("Training")
_LANDSCAPE = N_("The shape of the cost")
_CLASSES = N_("Classification")
_INSIDE = N_("Inside the model")
MORE = N_("More")


@dataclass(frozen=True)
class ViewInfo:
    """All that is known of a view without drawing it."""

    name: str  # in saved files, lessons and `--view`
    title: str
    about: str  # one sentence, which stands beside the title in the menu
    drawn_by: str  # "module:name" of its `View` class, or of a function that chooses a view for a scene
    group: str = MORE
    needs: tuple[Need, ...] = ()
    shows_ending: bool = False  # it is made of how runs end, so it is blank while the answers are hidden
    spoils_question: bool = False  # even at the start of a run, so a lesson's question leaves it out
    sweep: str = ""  # the one of `SWEEPS` that is run for it while it is shown
    needs_run: bool = True  # or else the data alone is enough
    is_map: bool = False  # it has a parameter along each axis

    # Where it is offered
    titles: Mapping[str, str] = field(default_factory=dict)  # by setup, where `title` does not suit
    in_menus_if: Callable[[Offer], bool] = _always  # and if its needs are met
    stand_in: str = ""  # the view that takes its card when the model does not meet its needs
    keeps_card: bool = False  # under any model of data, so that it is still there when layers come back

    def refusal(self, offer: Offer) -> str:
        """Return the message of the first need that is not met, or "" if the view can be drawn."""
        return next(filter(None, (need(offer) for need in self.needs)), "")

    def is_offered(self, offer: Offer) -> bool:
        return self.in_menus_if(offer) and not self.refusal(offer)

    def title_for(self, offer: Offer) -> str:
        return _(next((self.titles[setup] for setup in offer.setups if setup in self.titles), self.title))


_ROWS = (
    ViewInfo(
        "fit",
        N_("Fit"),
        N_("The data, and the model as it stands at this step."),
        "gdviz.views.fit.choice:choose",
        _TRAINING,
        needs=(data,),
        needs_run=False,
    ),
    ViewInfo(
        "loss",
        N_("Loss"),
        N_("The cost at each step. It should fall."),
        "gdviz.views.history.loss:LossView",
        _TRAINING,
        titles={"function": N_("f by step")},
    ),
    ViewInfo(
        "weights",
        N_("Weights"),
        N_("Each parameter at each step, and its best value."),
        "gdviz.views.history.weights:WeightsView",
        _TRAINING,
        titles={"function": N_("Variables"), "hypothesis": N_("Parameters")},
    ),
    ViewInfo(
        "choose",
        N_("Choose a model"),
        N_("The validation cost for each degree, penalty or number of units."),
        "gdviz.views.choose:choose_view",
        _TRAINING,
        needs=(data,),
        shows_ending=True,
        sweep="curve",
    ),
    ViewInfo(
        "cost",
        N_("Cost vs W"),
        N_("The cost as one weight changes, and its slope."),
        "gdviz.views.landscape.cost:CostView",
        _LANDSCAPE,
        titles={
            "function of 1": N_("Curve of f"),
            "function": N_("Slice of f"),
            "hypothesis": N_("Slice of the cost"),
        },
    ),
    ViewInfo(
        "map",
        N_("Cost map"),
        N_("The cost over two parameters, seen from above like a map of a valley."),
        "gdviz.views.landscape.lenses:LensedMapView",
        _LANDSCAPE,
        needs=(two_parameters,),
        is_map=True,
        titles={"function": N_("Map of f")},
        stand_in="weights",
    ),
    ViewInfo(
        "surface",
        N_("Surface"),
        N_("The cost over two parameters, as a landscape."),
        "gdviz.views.landscape.surface:SurfaceView",
        _LANDSCAPE,
        needs=(two_parameters,),
    ),
    ViewInfo(
        "accuracy",
        N_("Accuracy"),
        N_("The share of rows that are classified correctly, at each step."),
        "gdviz.views.history.accuracy:AccuracyView",
        _CLASSES,
        needs=(classes,),
    ),
    ViewInfo(
        "confusion",
        N_("Confusion matrix"),
        N_("Which classes the model confuses with each other."),
        "gdviz.views.classes.confusion:choose_confusion",
        _CLASSES,
        needs=(classes,),
        spoils_question=True,
    ),
    ViewInfo(
        "threshold",
        N_("Threshold and ROC"),
        N_("Precision, recall and the ROC curve, with a threshold to drag."),
        "gdviz.views.classes.threshold:ThresholdView",
        _CLASSES,
        needs=(threshold,),
        stand_in="confusion",
    ),
    ViewInfo(
        "softmax",
        N_("Softmax"),
        N_("How one row's scores become the probabilities of the classes."),
        "gdviz.views.classes.softmax:SoftmaxView",
        _CLASSES,
        needs=(softmax,),
        stand_in="confusion",
    ),
    ViewInfo(
        "graph",
        N_("Back-propagation"),
        N_("The computation graph: values go forward, and gradients go back."),
        "gdviz.views.graph.view:choose_graph",
        _INSIDE,
    ),
    ViewInfo(
        "network",
        N_("Network"),
        N_("The layers and weights, and what each unit responds to."),
        "gdviz.views.network.view:NetworkView",
        _INSIDE,
        needs=(units,),
        keeps_card=True,
    ),
    ViewInfo(
        "last_layer",
        N_("What the last layer sees"),
        N_("How the hidden layers move the rows until a straight line separates them."),
        "gdviz.views.fit.last_layer:LastLayerView",
        _INSIDE,
        needs=(hidden_layers,),
        spoils_question=True,
        keeps_card=True,
    ),
    ViewInfo(
        "activations",
        N_("Activations"),
        N_("Where each layer's sums fall on the activation function."),
        "gdviz.views.network.activations:ActivationsView",
        _INSIDE,
        needs=(hidden_layers,),
        keeps_card=True,
    ),
    ViewInfo(
        "gradients",
        N_("Gradients"),
        N_("The size of the gradient in each layer. See whether it vanishes."),
        "gdviz.views.history.gradients:GradientsView",
        _INSIDE,
        in_menus_if=lambda offer: offer.has_hidden_layers,
        keeps_card=True,
    ),
    ViewInfo(
        "sweep",
        N_("Rate sweep"),
        N_("Where the same run would end at other learning rates."),
        "gdviz.views.landscape.sweeps:rates_view",
        shows_ending=True,
        sweep="sweep",
    ),
    ViewInfo(
        "basins",
        N_("Basins"),
        N_("Which valley each start leads to."),
        "gdviz.views.landscape.sweeps:basins_view",
        needs=(two_parameters, one_weight_a_feature),
        shows_ending=True,
        sweep="basins",
        is_map=True,
        stand_in="map",
    ),
    ViewInfo(
        "raw_map",
        N_("Raw map"),
        N_("The cost map without scaling, in its true shape. Show it beside Scaled map."),
        "gdviz.views.landscape.cost_map:raw_map",
        needs=(data, two_parameters, one_weight_a_feature),
        stand_in="map",
    ),
    ViewInfo(
        "scaled_map",
        N_("Scaled map"),
        N_("The cost map after scaling, in its true shape. Show it beside Raw map."),
        "gdviz.views.landscape.cost_map:scaled_map",
        needs=(data, two_parameters, one_weight_a_feature),
        spoils_question=True,
        stand_in="map",
    ),
)
VIEWS = {info.name: info for info in _ROWS}  # in the order of the menus


_FIRST_VIEWS = {
    "data": ("fit", "cost", "loss", "map"),
    "logistic": ("fit", "cost", "loss", "threshold"),
    "softmax": ("fit", "softmax", "loss", "confusion"),
    "network": ("fit", "network", "loss", "last_layer"),
    "deep network": ("fit", "network", "loss", "gradients"),
    "drawn classes": ("fit", "confusion", "loss", "accuracy"),
    "pictures": ("fit", "confusion", "loss", "accuracy"),
    "function of 1": ("cost", "loss"),
    "function of 2": ("map", "loss", "surface", "cost"),
    "function": ("cost", "loss", "weights", "map"),
}


def first_views(*setups: str) -> tuple[str, ...]:
    """Return the views that are shown until others are chosen, for the first of these setups that has any."""
    return next(_FIRST_VIEWS[setup] for setup in setups if setup in _FIRST_VIEWS)
