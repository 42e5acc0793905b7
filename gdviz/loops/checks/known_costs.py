"""The costs that courses write by hand for dense layers of any size, and which of them a loop may have."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from gdviz.core.arrays import Floats, Ints
from gdviz.core.catalog.activations import ACTIVATIONS
from gdviz.core.i18n import N_
from gdviz.core.settings.spec import RunSpec
from gdviz.formulas.calculus import derivative
from gdviz.formulas.evaluation import Evaluator
from gdviz.formulas.functions import log_sum_exp, softmax
from gdviz.formulas.tree import parse
from gdviz.loops.capture.arguments import WatchArguments
from gdviz.loops.capture.recorder import Recording
from gdviz.loops.logs.matrices import Arrangement, arrangements, in_order
from gdviz.objectives.models.layers import Activations, Layers, flat_gradient

_SAME_COST = 1e-4  # relative; room for float32, and for the small number that courses add under a logarithm
_CLEARLY = 4  # times that room


class CourseLoss(NamedTuple):
    """Its functions take the last sums z, the targets y, and s, which is 1 for the larger label, or −1."""

    label: str
    value: Callable[[dict[str, Any]], Floats]
    slope: Callable[[dict[str, Any]], Floats]
    settings: dict[str, str]  # gdviz has this loss if they include a cost
    is_squared: bool = False
    is_mistake: bool = False  # then the label says what is wrong


def _loss(label: str, text: str, **settings: str) -> CourseLoss:
    return CourseLoss(
        label, Evaluator(parse(text)), Evaluator(derivative(parse(text), "z")), settings, "^2" in text
    )


def _margins(values: dict[str, Any]) -> Floats:
    z, y = values["z"], values["y"]
    return np.maximum(z - (z * y).sum(0) + 1, 0) * (1 - y)


def _misplaced_softmax(axis: int | None) -> CourseLoss:
    """Return cross-entropy whose softmax sums over the examples, or over all the scores at once."""

    def logarithms(at: dict[str, Any]) -> Floats:
        return at["z"] - np.logaddexp.reduce(at["z"], axis, keepdims=True)

    advice = N_(
        "Your softmax sums across the examples. It must sum over the classes of each example alone: with a "
        "row for each example, use axis=1 and keepdims=True."
    )
    return CourseLoss(
        advice,
        lambda at: -at["y"] * logarithms(at),
        lambda at: np.exp(logarithms(at)) - at["y"],
        {},
        is_mistake=True,
    )


_LOG_LOSS = _loss(N_("log-loss"), "softplus(z) - y * z", model="logistic", cost="log-loss")
LOSSES = (
    _loss(N_("the squared error"), "(z - y)^2", model="linear", cost="mse"),
    _LOG_LOSS,
    _loss(N_("log-loss"), "softplus(-s * z)", model="logistic", cost="log-loss"),
    CourseLoss(
        N_("cross-entropy"),
        lambda at: at["y"] * (log_sum_exp(at["z"]) - at["z"]),
        lambda at: softmax(at["z"]) - at["y"],
        {"model": "softmax", "cost": "cross-entropy"},
    ),
    _loss(N_("the squared error of a sigmoid"), "(sigmoid(z) - y)^2"),
    _loss(N_("the squared error of a tanh"), "(tanh(z) - y)^2"),
    _loss(N_("the absolute error"), "abs(z - y)", model="linear", cost="mae"),
    _loss(N_("the Huber loss"), "huber(z - y, delta)", model="linear", cost="huber"),
    _loss(N_("the hinge loss"), "relu(1 - s * z)"),
    CourseLoss(
        N_("the hinge loss"),
        _margins,
        lambda at: np.sign(_margins(at)) - at["y"] * np.sign(_margins(at)).sum(0),
        {},
    ),
    _misplaced_softmax(1),
    _misplaced_softmax(None),
)


@dataclass(frozen=True, eq=False)
class Network:
    """Dense layers that the watched variables may be, on the loop's own rows."""

    recording: Recording
    spec: RunSpec
    x: Floats
    y: Floats
    layers: Layers
    activation: str
    order: Ints
    lag: int  # 1 if a step's batch is passed after its update

    def point(self, steps: int | Ints) -> Floats:
        return in_order(self.recording.path[steps], self.order)

    def forward(self, step: int) -> tuple[list[Floats], Activations, dict[str, Any]]:
        """Return the matrices, the pass through them, and what a `CourseLoss` takes."""
        x, y, spec = self.x, self.y, self.spec
        labels = np.unique(y)
        if self.recording.batches:
            x_batch, y_batch = self.recording.batches[step + self.lag]
            x = x_batch.reshape(-1, x.shape[1])
            y = y_batch.reshape(len(x), -1)
        elif spec.batch_size:
            first = (step + self.lag) % -(-len(x) // spec.batch_size) * spec.batch_size
            x, y = x[first : first + spec.batch_size], y[first : first + spec.batch_size]
        units = self.layers.sizes[-1]
        if y.shape[1] != units:  # a class for each row, counted from 0 unless all of them occur
            y = 1.0 * (y[:, :1] == (labels if len(labels) == units else np.arange(units)))
            labels = np.ones(1)
        matrices = self.layers.matrices(self.point(step))
        passed = self.layers.forward(matrices, np.vstack([x.T, np.ones((int(self.layers.bias), len(x)))]))
        signs = np.where(labels[-1] == y.T, 1.0, -1.0)
        return matrices, passed, {"z": passed.sums[-1], "y": y.T, "s": signs, "delta": spec.delta}

    def gradient(self, loss: CourseLoss, step: int) -> Floats:
        """Return that of the mean over the rows, in the order of the watched values."""
        matrices, passed, at = self.forward(step)
        last = loss.slope(at) / at["z"].shape[1]
        flat = flat_gradient(passed, self.layers.backward(matrices, passed, last))
        return np.where(self.order < 0, 0, flat.take(self.order, mode="clip"))


class Guess(NamedTuple):
    network: Network
    loss: CourseLoss
    rows: int  # of a step
    misfit: float  # of the last layer's first moves
    printed: float  # the costs that were passed are so many times the mean loss; 0 if they are not this loss
    has_penalty: bool  # in those costs

    @property
    def work(self) -> int:
        return self.rows * self.network.layers.size

    @property
    def factors(self) -> list[float]:
        """Right steps are so many times those of the mean. A sum may be meant, unless a mean is passed."""
        means = _conventions(self.loss, self.network.layers.sizes[-1])
        return means if self.printed in means else means + [each * self.rows for each in means]

    @property
    def has_other_labels(self) -> bool:
        """It is log-loss on one unit, and y holds more than values from 0 to 1."""
        is_binary = self.loss is _LOG_LOSS and self.network.layers.sizes[-1] == 1
        return is_binary and not 0 <= self.network.y.min() <= self.network.y.max() <= 1

    def has(self, choice: dict[str, str]) -> bool:
        """Tell whether it has any activation and any model that these options name."""
        return choice.items() <= (self.loss.settings | {"activation": self.network.activation}).items()

    def options(self, factor: float) -> dict[str, Any] | None:
        """Return the options under which gdviz descends this cost, or None if it has none."""
        units = self.network.layers.sizes[-1]
        if factor > 1 and not self.printed:  # nothing shows that the sum is meant, so a replay names it
            factor = 1
        cost = self.loss.settings.get("cost") if factor == 1 else None
        if self.loss.settings.get("cost") == "mse" and factor != 1:
            cost = {0.5: "half-mse" if self.printed == 0.5 else "mse", self.rows: "sse"}.get(factor)
        is_known = cost and (units > 1) == (cost == "cross-entropy")
        return self.loss.settings | {"cost": cost} if is_known else None


def _networks(recording: Recording, arguments: WatchArguments, x: Floats, y: Floats) -> Iterator[Network]:
    spec, inputs, size = arguments.spec, x.shape[1], recording.variables.size
    found = arrangements(recording.variables.shapes, inputs)
    if size - inputs in (0, 1):  # one unit, whose bias may come first
        orders = (np.roll(np.arange(size), shift) for shift in range(size - inputs + 1))
        found = [Arrangement((inputs, 1), size > inputs, order) for order in orders]
    for sizes, bias, order in found:
        names = [spec.activation] if "activation" in arguments.given or len(sizes) == 2 else ACTIVATIONS
        for name, lag in product(names, (0, 1) if recording.batches or spec.batch_size else (0,)):
            yield Network(recording, spec, x, y, Layers(sizes, ACTIVATIONS[name], bias), name, order, lag)


def _printed(passed: Floats, means: Floats, squares: Floats, factors: list[float]) -> tuple[float, bool]:
    """Find the factor by which the passed costs are these means, and whether a penalty is added to them."""
    room = _SAME_COST * np.abs(passed).max(0)
    timings = passed if np.ptp(means) > 30 * _SAME_COST * means.max() else ()
    # No penalty comes first, since a small one can also explain a cost that is passed a step late.
    for square, factor, costs in product([None, *squares], factors, timings):
        rest = costs - factor * means
        penalty = 0 if square is None else max(rest[-1] / square[-1], 0) * square
        if (np.abs(rest - penalty) < room).all():
            # The last cost gives the penalty its size, so another one has to confirm it.
            return factor, bool((penalty > _CLEARLY * room)[:-1].any())
    return 0.0, False


def guesses(recording: Recording, arguments: WatchArguments, last: int) -> list[Guess]:
    """Return the costs that the loop may have, the likeliest first, from its steps up to the last."""
    if last < 2 or arguments.matrices is None:
        return []
    inputs = arguments.matrices[0].shape[1]
    if any(x.size % inputs or y.size % (x.size // inputs) for x, y in recording.batches):
        return []
    looks = np.unique([0, 1, last // 8, last // 3, last])
    passed = recording.costs[[looks, looks + 1]]  # beside their own parameters, or beside the next ones
    found = []
    for network in _networks(recording, arguments, *arguments.matrices):
        layers = network.layers
        passes = [network.forward(step) for step in looks]
        rows, units = passes[0][2]["z"].shape[::-1]
        points = network.point(looks)
        squares = np.array([sum((w**2).sum((1, 2)) for w, _b in layers.pairs(points)), (points**2).sum(1)])
        squares = np.vstack([squares, (points[:, 1:] ** 2).sum(1)])
        moves = (network.point(looks + 1) - points)[:, layers.slices[-1]]
        for loss in (each for each in LOSSES if min(rows, units) > 1 or not each.is_mistake):
            means = np.array([loss.value(at).sum(0).mean() for _matrices, _passed, at in passes])
            slopes = np.array(
                [(each.inputs[-1] @ loss.slope(at).T).ravel() for _matrices, each, at in passes]
            )
            cosines = (moves * slopes).sum(1) / np.linalg.norm(moves, axis=1) / np.linalg.norm(slopes, axis=1)
            misfit = np.log(np.nan_to_num(1 - np.abs(cosines), nan=1) + 1e-9)[:3].sum()
            factors = [each * times for each in _conventions(loss, units) for times in (1, rows)]
            found.append(Guess(network, loss, rows, misfit, *_printed(passed, means, squares, factors)))
    # The costs may be taken on another batch than the step's, so what they confirm holds under either lag.
    keys = [(each.network.layers, each.network.order.tobytes(), each.loss.value) for each in found]
    confirmed = {key: each[-2:] for key, each in zip(keys, found, strict=True) if each.printed}
    found = [Guess(*each[:-2], *confirmed.get(key, each[-2:])) for key, each in zip(keys, found, strict=True)]
    return sorted(found, key=lambda guess: (not guess.printed, round(guess.misfit, 3)))


def _conventions(loss: CourseLoss, units: int) -> list[float]:
    """A cost may be the mean over the outputs too, and a square may be halved."""
    return [1, 1 / units, 0.5, 0.5 / units] if loss.is_squared else [1, 1 / units]
