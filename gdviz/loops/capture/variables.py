"""The arrays and numbers that a loop passes to its watch, as one flat point, and that point as they were."""

import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from gdviz.core.arrays import Flags, Floats
from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.loops.capture.frameworks import frozen_values, is_keras, is_torch, parts_of, torch_copy
from gdviz.loops.logs.matrices import Shape


class WatchedVariables:
    def __init__(self, watched: tuple, cost: Callable[..., Any] | None) -> None:
        """`watched` holds the arguments of a call, and `cost` is the learner's own function of them."""
        self._watched = watched
        self._cost = cost
        self.keys = list(_by_name(watched))  # if the variables came in dictionaries
        self.model = next((each for each in watched if is_keras(each) or is_torch(each)), None)
        self.is_one_model = self.model is not None and len(watched) == 1
        parts = _arrays_in(watched)
        self.shapes: list[Shape] = [part.shape for part in parts]
        self.size = sum(part.size for part in parts)
        self._starts = np.cumsum([part.size for part in parts[:-1]], dtype=int)
        self.epsilon = float(max([np.finfo(p.dtype).eps for p in parts if p.dtype.kind == "f"], default=0))

    @property
    def spans(self) -> list[np.ndarray]:
        """These are the indices of each variable's values."""
        return np.split(np.arange(self.size), self._starts)

    @property
    def frozen(self) -> Flags:
        """These values are left as they are on purpose."""
        return np.concatenate(list(map(frozen_values, self._watched)))

    @property
    def names(self) -> list[str]:
        """They are the dictionary's keys, the arguments of the cost function, or the usual ones."""
        namings = [list(map(str, self.keys)), _usual_names(self.shapes)]
        with suppress(TypeError, ValueError):  # there is no function, or it has no signature
            arguments = inspect.signature(self._cost).parameters.values()  # type: ignore[arg-type]
            namings.insert(1, [each.name for each in arguments if each.default is each.empty])
        return next(each for each in namings if len(each) == len(self.shapes))

    def packed(self, watched: tuple) -> bytes:
        """Copy the values of a call as float64."""
        if self.keys and (named := _by_name(watched)).keys() == set(self.keys):
            watched = ({key: named[key] for key in self.keys},)  # it may list them in another order
        values = b"".join([np.asarray(part, np.float64).tobytes() for part in _arrays_in(watched)])
        if len(values) != 8 * self.size:
            raise ValueError(_("the number of parameters has changed"))
        return values

    def arrays(self, point: Floats) -> list[Floats]:
        return list(map(np.reshape, np.split(point.copy(), self._starts), self.shapes))

    def arguments(self, point: Floats) -> tuple:
        """Return fresh copies of what was watched, with these values in them."""
        arrays = iter(self.arrays(point))
        return tuple(_refilled(given, arrays) for given in self._watched)

    def cost_at(self, point: Floats) -> float:
        """Call the learner's cost function on copies, since it may change what it is given."""
        assert self._cost is not None
        *arguments, last = self.arguments(point)
        is_named = (
            isinstance(last, Mapping) and last.keys() <= inspect.signature(self._cost).parameters.keys()
        )
        try:
            value = self._cost(*arguments, **last) if is_named else self._cost(*arguments, last)
            return float(value.item() if hasattr(value, "item") else np.asarray(value).item())
        except Exception as error:
            message = _("Your cost function must take the parameters and return one number, but: {reason}")
            raise InputError(message.format(reason=repr(error))) from error


def _by_name(watched: tuple) -> dict[Any, Any]:
    are_named = all(isinstance(given, Mapping) for given in watched)
    return {key: value for given in watched for key, value in given.items()} if are_named else {}


def _holds_variables(given: Any) -> bool:
    return isinstance(given, list | tuple) and not all(map(np.isscalar, given))


def _arrays_in(watched: Any) -> list[np.ndarray]:
    arrays = []
    for given in watched:
        if isinstance(given, np.ndarray | float):
            arrays.append(np.asarray(given))
        elif isinstance(given, Mapping):
            arrays += _arrays_in(given.values())
        else:
            arrays += _arrays_in(given) if _holds_variables(given) else parts_of(given)
    return arrays


def _refilled(given: Any, arrays: Iterator[Floats]) -> Any:
    """Return something of the same kind as what was watched, with the next of these values in it."""
    if isinstance(given, Mapping):
        return {name: _refilled(each, arrays) for name, each in given.items()}
    if _holds_variables(given):
        return (tuple if isinstance(given, tuple) else list)(_refilled(each, arrays) for each in given)
    if is_torch(given):
        return torch_copy(given, arrays)
    values = next(arrays)
    if hasattr(given, "new_tensor"):
        return given.new_tensor(values).requires_grad_(given.requires_grad)
    if hasattr(given, "numpy"):
        return sys.modules["tensorflow"].Variable(values, dtype=given.dtype)
    return values.tolist() if isinstance(given, list | tuple) else values[()]


def _usual_names(shapes: list[Shape]) -> list[str]:
    """Name the variables W1, b1, W2 and so on if they look like layers, and otherwise by their places."""
    is_bias = [sum(length > 1 for length in shape) < 2 for shape in shapes]
    if len(shapes) == 2 and (len(shapes[1]) < 2 or shapes[1][0] == 1):
        return ["W", "b"]
    if len(shapes) % 2 == 0 and all(is_bias[1::2]) and not any(is_bias[:1]):
        return [f"{letter}{layer + 1}" for layer in range(len(shapes) // 2) for letter in "Wb"]
    return [f"#{place + 1}" for place in range(len(shapes))]
