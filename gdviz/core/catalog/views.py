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

    setups: tuple[str, ...]  # the keys of `titles` and `first_card` that apply, the most particular first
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
    may_have_many_valleys: bool = False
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


@dataclass(frozen=True)
class ViewInfo:
    """All that is known of a view without drawing it."""

    name: str  # in saved files, lessons and `--view`
    title: str
    about: str  # one sentence
    drawn_by: str  # "module:name" of its `View` class, or of a function that chooses a view for a scene
    needs: tuple[Need, ...] = ()
    gives_answer: bool = False  # it is made of answers, so a lesson's question leaves it out
    sweep: str = ""  # the one of `SWEEPS` that is run for it while it is shown
    needs_run: bool = True  # or else the data alone is enough
    is_map: bool = False  # it has a parameter along each axis

    # Where it is offered
    titles: Mapping[str, str] = field(default_factory=dict)  # by setup, where `title` does not suit
    first_card: Mapping[str, int] = field(default_factory=dict)  # by setup, its card until views are chosen
    in_menus_if: Callable[[Offer], bool] = _always  # and if its needs are met
    link_rank: int = 0  # among the links on the last card, from 1; 0 for no link
    linked_if: Callable[[Offer], bool] = _always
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
        needs=(data,),
        needs_run=False,
        first_card={"data": 1, "network": 1, "drawn classes": 1, "pictures": 1},
    ),
    ViewInfo(
        "cost",
        N_("Cost vs W"),
        N_("The cost as one weight changes. Its slope tells descent which way to go."),
        "gdviz.views.landscape.cost:CostView",
        titles={
            "function of 1": N_("Curve of f"),
            "function": N_("Slice of f"),
            "hypothesis": N_("Slice of the cost"),
        },
        first_card={"data": 2, "network": 4, "function of 1": 1, "function of 2": 4, "function": 1},
    ),
    ViewInfo(
        "loss",
        N_("Loss"),
        N_("The cost at each step. It should fall."),
        "gdviz.views.history.loss:LossView",
        titles={"function": N_("f by step")},
        first_card={
            "data": 3,
            "network": 3,
            "drawn classes": 3,
            "pictures": 3,
            "function of 1": 2,
            "function of 2": 2,
            "function": 2,
        },
    ),
    ViewInfo(
        "accuracy",
        N_("Accuracy"),
        N_("The share of rows that get their own class, at each step."),
        "gdviz.views.history.accuracy:AccuracyView",
        needs=(classes,),
        first_card={"drawn classes": 4, "pictures": 4},
        link_rank=2,
    ),
    ViewInfo(
        "confusion",
        N_("Confusion matrix"),
        N_("For the rows of each class, which class the model gives them at this step."),
        "gdviz.views.classes.confusion:choose_confusion",
        needs=(classes,),
        first_card={"drawn classes": 2, "pictures": 2},
        link_rank=4,
    ),
    ViewInfo(
        "threshold",
        N_("Threshold"),
        N_("Drag the threshold, and trade the rows that are missed against false alarms."),
        "gdviz.views.classes.threshold:ThresholdView",
        needs=(threshold,),
        link_rank=2,
        stand_in="confusion",
    ),
    ViewInfo(
        "softmax",
        N_("Softmax"),
        N_("How one row's scores become the probabilities of the classes."),
        "gdviz.views.classes.softmax:SoftmaxView",
        needs=(softmax,),
        stand_in="confusion",
    ),
    ViewInfo(
        "map",
        N_("Cost map"),
        N_("The cost over two parameters, seen from above like a map of a valley."),
        "gdviz.views.landscape.lenses:LensedMapView",
        needs=(two_parameters,),
        is_map=True,
        titles={"function": N_("Map of f")},
        first_card={"data": 4, "function of 2": 1, "function": 4},
        link_rank=5,
        stand_in="weights",
    ),
    ViewInfo(
        "surface",
        N_("Surface"),
        N_("The cost over two parameters, as a landscape."),
        "gdviz.views.landscape.surface:SurfaceView",
        needs=(two_parameters,),
        first_card={"function of 2": 3},
        link_rank=6,
    ),
    ViewInfo(
        "sweep",
        N_("Rate sweep"),
        N_("Where the same run would end at other learning rates."),
        "gdviz.views.landscape.sweeps:rates_view",
        gives_answer=True,
        sweep="sweep",
        link_rank=7,
    ),
    ViewInfo(
        "choose",
        N_("Choose a model"),
        N_("The cost on held-out rows, for each degree, penalty or number of units. Click the best."),
        "gdviz.views.choose:choose_view",
        needs=(data,),
        gives_answer=True,
        sweep="curve",
        link_rank=7,
    ),
    ViewInfo(
        "weights",
        N_("Weights"),
        N_("Each parameter at each step, and its best value."),
        "gdviz.views.history.weights:WeightsView",
        titles={"function": N_("Variables"), "hypothesis": N_("Parameters")},
        first_card={"function": 3},
        link_rank=8,
    ),
    ViewInfo(
        "network",
        N_("Network"),
        N_("What each unit responds to, and the weights between them. Point at a unit to see it in Fit."),
        "gdviz.views.network.view:NetworkView",
        needs=(units,),
        first_card={"network": 2},
        keeps_card=True,
    ),
    ViewInfo(
        "gradients",
        N_("Gradients"),
        N_("The size of the gradient in each layer. A layer with a tiny one hardly learns."),
        "gdviz.views.history.gradients:GradientsView",
        in_menus_if=lambda offer: offer.has_hidden_layers,
        link_rank=3,
        keeps_card=True,
    ),
    ViewInfo(
        "last_layer",
        N_("What the last layer sees"),
        N_("The hidden layers move the rows, and the output draws only straight lines among them."),
        "gdviz.views.fit.last_layer:LastLayerView",
        needs=(hidden_layers,),
        link_rank=4,
        keeps_card=True,
    ),
    ViewInfo(
        "activations",
        N_("Activations"),
        N_("Each layer's sums, with the activation and its slope. On the flat, almost no gradient passes."),
        "gdviz.views.network.activations:ActivationsView",
        needs=(hidden_layers,),
        link_rank=4,
        keeps_card=True,
    ),
    ViewInfo(
        "basins",
        N_("Basins"),
        N_("Which valley each start leads to."),
        "gdviz.views.landscape.sweeps:basins_view",
        needs=(two_parameters, one_weight_a_feature),
        gives_answer=True,
        sweep="basins",
        is_map=True,
        link_rank=1,
        linked_if=lambda offer: offer.may_have_many_valleys,
        stand_in="map",
    ),
    ViewInfo(
        "graph",
        N_("Graph"),
        N_("Back-propagation, node by node: each value is above its node, and its gradient below."),
        "gdviz.views.graph.view:choose_graph",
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
        gives_answer=True,
        stand_in="map",
    ),
)
VIEWS = {info.name: info for info in _ROWS}  # in the order of the menus


def first_views(*setups: str) -> tuple[str, ...]:
    """Return the views that are shown until others are chosen, for the first of these setups that has any."""
    for setup in setups:
        names = [name for name, info in VIEWS.items() if setup in info.first_card]
        if names:
            return tuple(sorted(names, key=lambda name: VIEWS[name].first_card[setup]))
    return ()
