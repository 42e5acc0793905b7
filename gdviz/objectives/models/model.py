"""What every model offers: named parameters, a forward pass, predictions and their scores."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from gdviz.core.arrays import EPS, Floats, Ints
from gdviz.core.catalog.outputs import Output
from gdviz.core.catalog.scaling import COORDINATES
from gdviz.core.errors import InputError
from gdviz.core.examples import Examples, Rows
from gdviz.core.i18n import _
from gdviz.core.settings.spec import RunSpec
from gdviz.core.text import listing, short
from gdviz.core.typed.formula import Typed
from gdviz.formulas.evaluation import Backend
from gdviz.formulas.functions import Array
from gdviz.objectives.models.scores import Scores, likeliest, scores_of

_BLOCK_VALUES = 500_000  # of one layer, predicted at a time, which the processor's cache holds
_DRAG_ROWS = 100  # over which a dragged curve changes least
_DRAG_ROUNDS = 20
_DRAG_DAMPING = 1e-4  # keeps a drag from using a change of the parameters that the rows hardly notice
_DRAG_PROBABILITIES = (0.02, 0.98)  # a sigmoid never reaches 0 or 1


class Coordinates:
    """Named parameters, as descent sees them. A subclass that scales them converts to the data's units.

    Methods take the parameters along the last axis, so that they serve one point or many.
    """

    scale = "none"
    has_bias = False  # the last parameter is the one bias
    typed: Typed | None = None  # the formula, if a user typed one

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self.size = len(names)

    def to_data(self, parameters: Floats) -> Floats:
        return parameters

    def from_data(self, parameters: Floats) -> Floats:
        return parameters

    def converted(self, other: "Coordinates", parameters: Floats) -> Floats | None:
        """Return another model's parameters in these coordinates, or None if they mean something else."""
        if type(other) is not type(self) or other.names != self.names:
            return None
        return parameters if other is self else self.from_data(other.to_data(parameters))

    @property
    def pivot(self) -> tuple[float, ...] | None:
        """This is the start that the scalings are taken from, if they depend on one."""
        return None

    def default_start(self, spec: RunSpec) -> Floats:
        return np.zeros(self.size)

    def random_start(self, seed: int) -> Floats:
        return np.random.default_rng(seed).standard_normal(self.size)

    def start(self, spec: RunSpec) -> Floats:
        if spec.start is None:
            return self.default_start(spec)
        if spec.start == "zeros":
            return np.zeros(self.size)
        if spec.start == "random":
            return self.random_start(spec.seed)
        if len(spec.start) != self.size:
            message = _("The start needs one number for each of {parameters}: that is {needed}, not {given}.")
            raise InputError(
                message.format(parameters=listing(self.names), needed=self.size, given=len(spec.start))
            )
        return self.from_data(np.array(spec.start))

    def is_defined_at(self, parameters: Floats) -> bool:
        """Tell whether the formula and its slopes have values here."""
        return True

    def bad_start(self, start: Floats) -> InputError:
        return InputError(_("The cost at this start is too large to compute. Start nearer to zero."))

    # Names and numbers to show

    @property
    def labels(self) -> Sequence[str]:
        """Each label says what its parameter multiplies, and is empty where that has no name."""
        return [""] * self.size

    @property
    def terms(self) -> Sequence[str]:
        """These are the names of what goes into the first layer. A formula has none."""
        return []

    def layer_pairs(self, values: Floats) -> list[tuple[Floats, Floats]]:
        """Return each layer's W and b, shaped as Keras has them. A formula has no layers."""
        return []

    def weights_and_bias(self, values: Floats) -> tuple[Floats, Floats]:
        """Return the weights and the bias of the output. All of a formula's parameters count as weights."""
        return values, np.zeros(values.shape[:-1])

    @cached_property
    def _has_several_labels(self) -> bool:
        return sum(map(bool, self.labels)) > 1

    def axis_label(self, parameter: int) -> str:
        """Return the parameter's label, where that tells it from the others. Whitening mixes them all."""
        return self.labels[parameter] if self._has_several_labels and self.scale != "whiten" else ""

    def axis_name(self, parameter: int) -> str:
        details = ", ".join(filter(None, (self.axis_label(parameter), _(COORDINATES[self.scale]))))
        return self.names[parameter] + (f" ({details})" if details else "")

    def shown(self, parameters: Floats) -> Floats:
        """Return the parameters in the data's units, with zero for what is only rounding."""
        return self.to_data(parameters)

    def needed_digits(self, parameters: Floats, least: int) -> Ints:
        """Return the digits that each shown parameter needs, to mean the same when it is typed back in."""
        return np.full(self.size, least)

    def texts(self, parameters: Floats, digits: int = 6, chosen: slice = slice(None)) -> list[str]:
        needed = self.needed_digits(parameters, digits)[chosen]
        return list(map(short, self.shown(parameters)[chosen].tolist(), needed.tolist()))


class ForwardPass(ABC):
    """The arithmetic from a model's inputs to its last sums z.

    It holds no data, so that the engine compiles it once for all models that have an equal one. The inputs x
    have the shape (inputs, rows), and `constants` is the one array of the model's that it needs besides.
    """

    @property
    @abstractmethod
    def width(self) -> int:
        """This is the most values that one row has at any stage."""

    @property
    def is_linear(self) -> bool:
        """The outputs are Wᵀx, with the parameters as W."""
        return False

    @abstractmethod
    def outputs(self, backend: Backend, parameters: Array, x: Array, constants: Array) -> Array:
        """Return z in the shape that a `Loss` takes. The parameters are (size,), or (size, runs)."""

    @abstractmethod
    def gradient(
        self, parameters: Floats, x: Floats, constants: Floats, slope: Callable[[Floats], Floats]
    ) -> Floats:
        """Return the gradient of the summed losses in NumPy. `slope` gives their derivatives by z."""


class Model(Coordinates, ABC):
    """Parameters that predict the target of some examples."""

    examples: Examples
    output: Output
    forward: ForwardPass
    constants: Floats  # for the forward pass
    is_straight = False  # its predictions along a feature lie on a line
    longest_drag = np.inf  # the most that z may move before a drag looks at the slopes again

    @abstractmethod
    def inputs(self, x: Floats) -> Floats:
        """Turn features of the shape (rows, features) into the forward pass's (inputs, rows)."""

    @abstractmethod
    def logits(self, x: Floats, parameters: Floats) -> Floats:
        """Return z for rows of the dataset's features: (rows,), or (rows, classes) under softmax."""

    @abstractmethod
    def equation(self, parameters: Floats, digits: int = 4, most_terms: int = 200) -> str:
        """Write H in the data's units, with enough digits to give the predictions."""

    @abstractmethod
    def drag_slopes(self, x: Floats, parameters: Floats) -> Floats:
        """Return the derivatives of z by the parameters that a drag moves, as (rows, size)."""

    @np.errstate(all="ignore")
    def predict(self, x: Floats, parameters: Floats) -> Floats:
        """Return H for rows of the dataset's features: (rows,), or (rows, classes) under softmax."""
        return self.output.predict(self.logits(x, parameters).T).T

    @cached_property
    def spread(self) -> float:
        """This is how much z has to vary to follow the target."""
        if not self.output.is_identity:
            return 1.0
        y = self.examples.train.y
        return (float(y.std()) if np.ptp(y) else abs(float(y[0]))) or 1.0

    @cached_property
    def rounding(self) -> float:
        """This is an error in a prediction that float64 cannot avoid."""
        return 8 * EPS * float(np.abs(self.examples.train.y).max())

    @cached_property
    def left_side(self) -> str:
        return "H(x)" if len(self.examples.data.features) == 1 else "H(X)"

    # Scores

    def _predict_all(self, rows: Rows, parameters: Floats) -> Floats:
        length = _BLOCK_VALUES // max(self.forward.width, 32)
        blocks = (rows.x[first : first + length] for first in range(0, len(rows.y), length))
        return np.concatenate([self.predict(block, parameters) for block in blocks])

    def scores(self, rows: Rows, parameters: Floats, threshold: float = 0.5) -> Scores:
        classifies = self.examples.classes is not None
        return scores_of(self._predict_all(rows, parameters), rows.y, threshold, classifies=classifies)

    def confusion(self, rows: Rows, parameters: Floats, threshold: float = 0.5) -> Ints:
        """Count the rows, in a matrix of the shape (true classes, predicted classes)."""
        count = len(self.examples.classes or ())
        cells = count * rows.y.astype(np.int64) + likeliest(self._predict_all(rows, parameters), threshold)
        return np.bincount(cells, minlength=count**2).reshape(count, count)

    # Dragging the curve

    def drag_metric(self, parameters: Floats) -> Floats:
        """Return R, such that |R @ change| is how far a small change moves z over the data."""
        slopes = self.drag_slopes(self.examples.sample(self.examples.train, _DRAG_ROWS).x, parameters)
        return np.vstack([slopes, np.diag(np.sqrt(_DRAG_DAMPING) * np.linalg.norm(slopes, axis=0))])

    @np.errstate(all="ignore")
    def dragged(self, parameters: Floats, grabbed: Floats, row: Floats, y: float) -> Floats:
        """Return parameters whose curve, held at the features `grabbed`, passes through y at `row`.

        Each move changes the curve least over the data, so a line held at its middle shifts, and one held at
        an end turns.
        """
        if self.logits(row, parameters).ndim > 1:
            return parameters  # there is a curve for each class, and none can move alone
        goal = y
        if self.output.classifies:
            probability = float(np.clip(y, *_DRAG_PROBABILITIES))
            goal = np.log(probability / (1 - probability))
        elif not self.output.is_identity:
            goal = self.logits(grabbed, parameters)[0]  # a wave keeps its height, and follows sideways
        for _round in range(_DRAG_ROUNDS):
            miss = goal - self.logits(row, parameters)[0]
            direction = _least_change(self.drag_metric(parameters), self.drag_slopes(row, parameters)[0])
            moved = parameters + direction * np.clip(miss, -self.longest_drag, self.longest_drag)
            is_defined = np.isfinite(self.logits(self.examples.train.x[:_DRAG_ROWS], moved)).all()
            left = abs(goal - self.logits(row, moved)[0])
            if not (is_defined and left < abs(miss)):
                break
            parameters = moved
            if left < 1e-9 * abs(miss):  # only rounding is left
                break
        return parameters


def _least_change(metric: Floats, slopes: Floats) -> Floats:
    """Return the change with slopes · change = 1 for which |metric @ change| is least."""
    sizes = np.linalg.norm(metric, axis=0)
    moves = sizes > 0
    change = np.zeros(len(slopes))
    if np.isfinite([*sizes, *slopes]).all() and moves.any():
        inverse = np.linalg.pinv(metric[:, moves] / sizes[moves], 1e-12) / sizes[moves, None]
        change[moves] = inverse @ (slopes[moves] @ inverse)
    return change / (change @ slopes)
