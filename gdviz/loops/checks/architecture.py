"""Which network a watched loop trains: from the shapes of its weights, its model's outputs, and its steps."""

from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from gdviz.core.arrays import Floats, Ints
from gdviz.core.catalog.activations import ACTIVATIONS
from gdviz.core.catalog.outputs import costs_for
from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.core.text import listing
from gdviz.formulas.functions import log_sum_exp, sigmoid, softmax
from gdviz.loops.capture.arguments import WatchArguments
from gdviz.loops.capture.frameworks import CallFailed, is_torch, other_layers, outputs_of
from gdviz.loops.capture.variables import WatchedVariables
from gdviz.loops.checks.known_costs import Guess
from gdviz.loops.checks.report import in_words
from gdviz.loops.logs.matrices import UNUSED, Arrangement, arrangements, in_order, layer_units
from gdviz.objectives.models.layers import Layers


class OtherSettings(InputError):
    """The loop's model is not the one that the options describe."""


class Architecture(NamedTuple):
    settings: dict[str, Any]  # that are certain
    choices: list[dict[str, Any]]  # of the activation and the model, one of which the steps have to confirm
    orders: list[Ints]  # the index of each recorded value, for each way in which they may lie


def architecture_of(
    variables: WatchedVariables, arguments: WatchArguments, guesses: Sequence[Guess] = ()
) -> Architecture | None:
    """Return None if the loop trains no network. Raise InputError if it is one that cannot be replayed.

    The choices are ranked by the guesses at the loop's cost, which saves replays.
    """
    objective, spec = arguments.problem
    given = arguments.given
    units = layer_units(objective)
    is_flat = all(len(shape) < 2 for shape in variables.shapes)
    may_be_one_unit = is_flat or variables.size <= len(objective.coordinates.terms) + 1
    if objective.model is None or not units or not variables.size or (units == (1,) and may_be_one_unit):
        return None
    classes = len(np.unique(objective.model.examples.data.y))
    settings: dict[str, Any] = {}
    orders: list[Ints] = [np.arange(variables.size)]
    if not is_flat or variables.size != objective.size:
        settings, orders = _read(variables, _suited(variables, arguments, classes))
        _refuse_other(settings, arguments, has_shared_bias=UNUSED in orders[0])
    if is_torch(variables.model) and "convention" not in given:
        settings["convention"] = "torch"
    unknown: dict[str, Sequence[str]] = {}
    if settings.get("hidden", spec.hidden) and "activation" not in {*settings, *given}:
        unknown["activation"] = list(ACTIVATIONS)
    if classes == 2 and (settings or units[-1] == 1) and "model" not in {*settings, *given}:
        unknown["model"] = [
            name for name in ("logistic", "linear") if "cost" not in given or spec.cost in costs_for(name)
        ]
    choices = [dict(zip(unknown, chosen, strict=True)) for chosen in product(*unknown.values())]
    choices.sort(key=lambda choice: [not guess.has(choice) for guess in guesses])
    objective.changed(spec.changed(**settings, **choices[0]))  # refuses one that is over a limit
    return Architecture(settings, choices, orders)


def _suited(variables: WatchedVariables, arguments: WatchArguments, classes: int) -> list[Arrangement]:
    """Return the arrangements that suit the data, with those first that suit the settings too."""
    objective = arguments.problem[0]
    shapes = variables.shapes
    inputs = len(objective.coordinates.terms)
    found = arrangements(shapes, inputs)
    if variables.model is not None:
        if others := other_layers(variables.model):
            message = _("The model has layers that gdviz lacks ({layers}). It can check dense layers only.")
            raise InputError(message.format(layers=listing(others)))
        # A model's vectors are biases, and never the weights of a single output.
        found = [each for each in found if len(each.sizes) - 1 <= sum(len(shape) == 2 for shape in shapes)]
    if not found:
        message = _(
            "Arrays of the shapes {shapes} are not dense layers on this data (features: {count}). Pass each "
            "layer's W and b in turn, as in watch(W1, b1, W2, b2). Every layer needs a bias for each unit, "
            "or none has any."
        )
        raise InputError(message.format(shapes=listing(map(str, shapes), 14), count=inputs))
    *hidden, outputs = layer_units(objective)
    needs_many = outputs > 1 and ("model" in arguments.given or classes > 2)
    suited = [each for each in found if each.sizes[-1] == classes or (each.sizes[-1] == 1 and not needs_many)]
    if not suited:
        message = _(
            "The model's outputs ({outputs}) do not fit the different values of y ({classes}). Softmax needs "
            "one output for each class, and any other model has one output."
        )
        raise InputError(message.format(outputs=found[0].sizes[-1], classes=f"{classes:,}"))
    return sorted(suited, key=lambda each: bool(hidden) and list(each.sizes[1:-1]) != hidden)


def _read(variables: WatchedVariables, suited: list[Arrangement]) -> tuple[dict[str, Any], list[Ints]]:
    """Return the settings that are certain, and the orders in which the values may lie.

    A model is called with random weights, since a list of its layers would miss the functions between them.
    """
    sizes, bias, _order = suited[0]
    orders = [each.order for each in suited if (each.sizes, each.bias) == (sizes, bias)]
    settings = {"hidden": sizes[1:-1] or None, "bias": bias} | ({"model": "softmax"} if sizes[-1] > 1 else {})
    if not variables.is_one_model:
        return settings, orders
    random = np.random.default_rng(0)
    parts = [random.normal(0, 1 / np.sqrt(max((1, *shape))), shape) for shape in variables.shapes]
    x = random.normal(0, 2, (32, sizes[0]))
    try:
        outputs = outputs_of(variables.model, parts, x).reshape(len(x), sizes[-1]).T
    except (CallFailed, ValueError):  # it cannot be called so, and its steps have to tell
        return settings, orders
    values = np.concatenate(parts, axis=None)
    first = np.vstack([x.T, np.ones((int(bias), len(x)))])
    for order, name in product(orders, ACTIVATIONS):
        layers = Layers(sizes, ACTIVATIONS[name], bias)
        z = layers.forward(layers.matrices(in_order(values, order)), first).sums[-1] + values[order < 0].sum()
        endings: list[tuple[Floats, dict[str, Any]]] = [(z, {}), (sigmoid(z), {"model": "logistic"})]
        if sizes[-1] > 1:
            endings = [(z, {}), (softmax(z), {}), (z - log_sum_exp(z), {})]
        for expected, ending in endings:
            if np.allclose(outputs, expected, 1e-4, 1e-5):
                return settings | ending | ({"activation": name} if len(sizes) > 2 else {}), [order]
    message = _(
        "The model computes something that gdviz lacks. It can check dense layers that all have the same "
        "activation ({activations}), before a plain, sigmoid or softmax output."
    )
    raise InputError(message.format(activations=listing(_(each.label) for each in ACTIVATIONS.values())))


def _refuse_other(settings: dict[str, Any], arguments: WatchArguments, *, has_shared_bias: bool) -> None:
    spec = arguments.problem[1]
    compared = arguments.given - {"bias"} if has_shared_bias else arguments.given
    other = {
        name: value for name, value in settings.items() if name in compared and value != getattr(spec, name)
    }
    if other:
        message = _(
            "The loop's model is not the one that was given to gdviz.watch: it has other settings "
            "({settings}). Change those options, or leave them out."
        )
        raise OtherSettings(message.format(settings=in_words(other)))
