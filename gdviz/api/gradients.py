"""A learner's own gradient function, checked against the slopes of their own cost function."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.core.text import short
from gdviz.loops.capture.frameworks import parts_of, unpacked
from gdviz.loops.capture.variables import WatchedVariables
from gdviz.loops.checks.differences import affordable_calls, along, measured_slopes, probes_for

_SHARE = 2e-4  # of a parameter's steepest slope, which a gradient in float32 may be off by
_NUDGES = 0.5 / 4.0 ** np.arange(10)  # that are tried in turn, to reach a second point
_NEAR = 0.5  # the share by which the cost may differ there


@dataclass(frozen=True)
class GradientCheck:
    outcome: Literal["right", "wrong"]
    message: str
    wrong: tuple[int, ...]  # the positions of the parameters whose slopes are off

    def __str__(self) -> str:
        return self.message


@np.errstate(all="ignore")
def check_gradient(cost: Callable[..., Any], gradient: Callable[..., Any], *parameters: Any) -> GradientCheck:
    """Compare `gradient(*parameters)`, which gives a slope for each in order, with the slopes of `cost`."""
    parameters = tuple(map(unpacked, parameters))
    variables = WatchedVariables(parameters, cost)
    point = np.frombuffer(variables.packed(parameters))
    # Each of the two points takes two calls for a probe.
    most = int(np.clip(affordable_calls(variables.cost_at, point) / 4 / len(variables.spans), 1, 500))
    slopes = _slopes(variables, gradient, point)
    check = _compared(variables, point, slopes, most)
    if check.outcome == "wrong":
        return check
    # A term can vanish at one point, as a penalty does at zero.
    with suppress(Exception):  # the learner's functions need not be defined anywhere else
        nearby = _nearby(variables.cost_at, point)
        others = _slopes(variables, gradient, nearby)
        # Slopes that stay the same may have been worked out beforehand, for the given point alone.
        if np.isfinite(others).all() and not np.array_equal(others, slopes):
            second = _compared(variables, nearby, others, most)
            if second.outcome == "wrong":
                opening = _("Your gradient fits at these very parameters, but not at others close by.")
                return replace(second, message=f"{opening} {second.message}")
    return check


def _nearby(cost: Callable[[Floats], float], point: Floats) -> Floats:
    """Nudge each value away from zero, but not so far that the cost changes much and may saturate."""
    nudge = np.copysign(np.random.default_rng(0).uniform(0.5, 1, len(point)), point)
    here = cost(point)
    tried = (point + size * nudge for size in _NUDGES)
    return next((each for each in tried if abs(cost(each) - here) <= _NEAR * abs(here)), point)


def _slopes(variables: WatchedVariables, gradient: Callable[..., Any], point: Floats) -> Floats:
    given = gradient(*variables.arguments(point))
    if isinstance(given, Mapping) and all(f"d{name}" in given for name in variables.names):
        given = [given[f"d{name}"] for name in variables.names]
    listed = given if isinstance(given, list | tuple) else [given]
    slopes = [np.ravel(part) for each in listed for part in parts_of(each)]
    sizes = [len(span) for span in variables.spans]
    if sum(map(len, slopes)) != len(point) or (len(slopes) == len(sizes) and list(map(len, slopes)) != sizes):
        message = _("The gradient must give a slope for each value. Its sizes are {given}, not {expected}.")
        raise InputError(message.format(given=list(map(len, slopes)), expected=sizes))
    return np.concatenate(slopes).astype(float)


def _compared(variables: WatchedVariables, point: Floats, flat: Floats, most: int) -> GradientCheck:
    probes = probes_for(variables.spans, np.abs(flat), most)
    true, doubts = measured_slopes(variables.cost_at, point, probes)
    owners = np.array([probe.variable for probe in probes])
    steepest = np.array([np.abs(true[owners == owner]).max() for owner in owners])
    claimed = along(probes, flat)
    misses = np.abs(claimed - true) / (doubts + _SHARE * steepest + 1e-6 * np.abs(true).max())
    is_off = ~(misses <= 1)
    if not np.isfinite(true).all() or not (is_off.any() or (doubts < 0.1 * np.abs(true)).any()):
        raise InputError(_("The cost has no clear slope at these parameters. Check at other, random ones."))
    if not is_off.any():
        return GradientCheck("right", _("Your gradient is right: it gives the slopes of your cost."), ())
    wrong = tuple(np.unique(owners[is_off]).tolist())
    worst = int(misses.argmax())
    message = _("The gradient of {parameter} is wrong: yours is {given}, and the numerical one is {true}.")
    names = ", ".join(variables.names[each] for each in wrong)
    numbers = {"given": short(claimed[worst], 4), "true": short(true[worst], 4)}
    return GradientCheck("wrong", message.format(parameter=names, **numbers), wrong)
