"""Which way of updating turns a cost's slopes into a loop's moves, and which variables it leaves out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

import numpy as np

from gdviz.core.arrays import Flags, Floats, Ints
from gdviz.core.catalog.optimizers import ADAM, OPTIMIZERS, Rule
from gdviz.core.settings.spec import RunSpec
from gdviz.loops.checks.differences import Probe, along

_STEP_SHARE = 3e-4  # of a move; a gradient sums many rows, and so is rounded more than a parameter
_SHARP = 0.05  # a move tells something if what is allowed for it is below this share of it
_STRAY_STEPS = 0.1  # the share of the steps that may miss, since rounding can cross a corner
_CLEARLY = 4  # times what is allowed
_ENOUGH = 3  # moves or probes, since one or two may agree by chance
_LARGEST_EPSILON = 1e-6  # that courses put under an adaptive optimizer's fraction
_UNCORRECTED_ADAM = Rule((*ADAM.torch.text[:2], "p = p - rate * v / (sqrt(s) + epsilon)"))


class Steps(NamedTuple):
    """Some steps of a loop, as arrays of the shape (steps, probes), with NaN for what is not known."""

    numbers: Ints  # of the steps
    variables: Ints  # of the probes
    indices: Ints  # of each probe's one value, or −1 where it takes many
    values: Floats
    moves: Floats
    last_moves: Floats
    slopes: Floats
    doubts: Floats  # by which the slopes may be off
    allowed: Floats  # by which rounding may change the moves
    is_capped: Flags  # the variable's move is as large as it ever is, as under clipping

    @property
    def opening(self) -> Flags:
        """These steps follow one another from the first."""
        return self.numbers == np.arange(len(self.numbers))


def steps_of(
    path: Floats, numbers: Ints, probes: Sequence[Probe], slopes: Floats, rounding: Floats, precision: float
) -> Steps:
    """`slopes` holds each step's slopes and their doubts, and `rounding` that of each of its values."""
    variables = np.array([probe.variable for probe in probes])
    indices = np.array([probe.indices[0] if len(probe.indices) == 1 else -1 for probe in probes])
    before, values, after = (along(probes, path[numbers + shift]) for shift in (-1, 0, 1))
    before[numbers == 0] = np.nan
    moves = after - values
    spans = {probe.variable: np.zeros(path.shape[1], bool) for probe in probes}
    for probe in probes:
        spans[probe.variable][probe.indices] = True
    all_moves = path[numbers + 1] - path[numbers]
    norms = {
        variable: [np.linalg.norm(all_moves[:, span], kind, 1) / span.sum() ** 0.5 for kind in (2, np.inf)]
        for variable, span in spans.items()
    }
    sizes = np.array([norms[variable] for variable in variables]).swapaxes(0, 1)
    is_top = sizes > (1 - _STEP_SHARE) * sizes.max(2, keepdims=True)
    is_capped = (is_top & (is_top.sum(2, keepdims=True) > 1)).any(0).T
    typical = sizes[0].T
    blur = np.stack(
        [np.linalg.norm(rounding[:, probe.indices] * probe.weights, axis=1) for probe in probes], 1
    )
    # What cancels in a late, small gradient is as large as an early one, and is rounded at that size.
    allowed = (
        4 * blur
        + _STEP_SHARE * (np.abs(moves) + typical)
        + 25 * precision * np.maximum.accumulate(typical)
        + 1e-300
    )
    return Steps(
        numbers,
        variables,
        indices,
        values,
        moves,
        values - before,
        slopes[:, 0],
        slopes[:, 1],
        allowed,
        is_capped,
    )


@dataclass(frozen=True, eq=False)
class Update:
    """A move is `downhill` times the rate, plus each of the terms times a number that is not negative."""

    kind: str  # an optimizer, "clipped", or the cause of a mistake
    downhill: Floats
    doubts: Floats
    terms: Mapping[str, Sequence[Floats]] = field(default_factory=dict)
    varies: bool = False  # each step has numbers of its own
    is_inferred: bool = False  # its first step is, and so a miss may be gdviz's own

    @property
    def is_adaptive(self) -> bool:
        return self.kind in OPTIMIZERS and self.kind != "gd"


class Fit(NamedTuple):
    update: Update
    rates: Floats  # of the steps that show one
    terms: dict[str, Floats]  # the number of each term
    misses: Floats  # of each move, over what is allowed for it

    @property
    def momentum(self) -> float:
        return float(self.terms.get("momentum", [0])[0])


def _adapted(rule: Rule, constants: Mapping[str, float], slopes: Floats) -> Floats:
    """Return the moves of an optimizer at a rate of 1. The first axis of the slopes is for the steps."""
    values = {**constants, **rule.first_state(constants), "rate": 1.0}
    moves = []
    for count, slope in enumerate(slopes, 1):
        values = rule.apply(values | {"p": 0.0, "g": slope, "t": float(count)})
        moves.append(values["p"])
    return np.array(moves)


def _with_unseen_first(rule: Rule, constants: Mapping[str, float], slopes: Floats, moves: Floats) -> Floats:
    """A watch after the update misses the first slopes. Find those that explain the later moves best."""
    best, reach = slopes[0], 20 * np.abs(slopes).max(0)
    grid = np.linspace(-1, 1, 1001)[:, None]
    for zoom in range(3):
        tried = best + grid * reach / 100**zoom
        made = _adapted(rule, constants, [tried, *slopes])[1:]  # type: ignore[arg-type]
        best = np.take_along_axis(tried, np.abs(made - moves[:, None]).sum(0).argmin(0)[None], 0)[0]
    return np.vstack([best, slopes])


def _adaptive_updates(steps: Steps, spec: RunSpec) -> Iterator[Update]:
    names = ("adam", "rmsprop", "adagrad") if spec.optimizer == "gd" else (spec.optimizer,)
    rules = [(name, OPTIMIZERS[name].rule(way)) for name in names for way in ("torch", "keras")]
    seen = steps.slopes[steps.opening]
    for name, rule in rules + [("no-bias-correction", _UNCORRECTED_ADAM)] * ("adam" in names):
        defaults = rule.constants or ADAM.torch.constants
        constants = {key: getattr(spec, key) or value for key, value in defaults.items()}
        histories = [seen]
        if spec.learning_rate:
            histories.append(
                _with_unseen_first(rule, constants, seen, steps.moves[steps.opening] / spec.learning_rate)
            )
        for slopes in histories:
            nudged = slopes + steps.doubts[steps.opening].max(0)
            moves = _adapted(rule, constants, slopes)
            others = (
                _adapted(rule, constants, nudged),
                _adapted(rule, constants | {"epsilon": _LARGEST_EPSILON}, slopes),
            )
            found = np.full((2, *steps.moves.shape), np.nan)
            found[:, steps.opening] = np.array([moves, np.abs(others - moves).sum(0)])[:, -len(seen) :]
            found[..., steps.indices < 0] = np.nan  # these optimizers treat each value by itself
            if slopes is not seen:  # the search for the first slopes misses a few of them
                gaps = np.nansum(np.abs(found[0] * (spec.learning_rate or 1) - steps.moves), 0)
                found[..., gaps > np.quantile(gaps, 0.9, method="higher")] = np.nan
            yield Update(name, found[0], found[1], is_inferred=slopes is not seen)


def _updates_for(steps: Steps, spec: RunSpec) -> Iterator[Update]:
    """Yield the ways in which the loop may update, the simplest first."""
    if "s" not in spec.rule.state:
        own = [np.where(steps.variables == each, -steps.values, 0) for each in np.unique(steps.variables)]
        # Where one array holds all the parameters, the first is the bias, which has no penalty.
        weights = [np.where(steps.indices == 0, 0, np.where(steps.indices < 0, np.nan, own[0]))]
        signs = [np.where(steps.indices < 0, np.nan, np.sign(each)) for each in own]
        follows = np.diff(steps.numbers, prepend=-2)[:, None] == 1
        momentum = {"momentum": [steps.last_moves]}
        ahead = momentum | {"ahead": [np.where(follows, np.roll(steps.slopes, 1, 0), np.nan)]}
        plain = [{}, {"l2": own}, {"l2": weights}, {"l1": signs}]
        for terms in [*plain, momentum, ahead, momentum | {"l2": own}, ahead | {"l2": own}]:
            yield Update("gd", -steps.slopes, steps.doubts, terms)
        yield Update("wrong-sign", steps.slopes, steps.doubts)
        # Here the weights share one penalty, since one for each variable and step would explain any move.
        for terms in ({}, momentum, {"l2": [np.sum(own[::2], 0)]}):
            yield Update("gd", -steps.slopes, steps.doubts, terms, varies=True)
        # A clipped move still goes downhill.
        is_clipped = steps.is_capped & ((steps.moves * steps.slopes <= 0) | (steps.indices < 0))
        yield Update("clipped", np.where(is_clipped, np.nan, -steps.slopes), steps.doubts)
    if spec.optimizer == "gd" or "s" in spec.rule.state:
        yield from _adaptive_updates(steps, spec)


def _fitted(steps: Steps, update: Update, variables: Sequence[int]) -> Fit | None:
    """Fit the update's numbers to these variables by least squares. Return None if too little shows them."""
    names = np.array(["rate", *(name for name, terms in update.terms.items() for _term in terms)])
    columns = np.stack([update.downhill, *(term for terms in update.terms.values() for term in terms)], -1)
    is_used = np.isin(steps.variables, variables) & np.isfinite(columns).all(-1)
    columns = np.where(is_used[..., None], columns, 0)
    moves = np.where(is_used, steps.moves, 0)
    pace = np.linalg.norm(moves, axis=1) / np.linalg.norm(columns[..., 0], axis=1)
    allowed = np.where(is_used, steps.allowed + np.nan_to_num(pace[:, None] * update.doubts), np.inf)
    is_sharp = allowed < _SHARP * np.abs(moves)
    is_shown = is_sharp.sum(1) > (columns.any(1).sum(1) if update.varies else 0)
    if is_shown.sum() < _ENOUGH:
        return None
    blocks = len(moves) if update.varies else 1
    misses = np.zeros_like(moves)
    for _round in range(3):  # each round heeds less the moves that missed
        weights = 1 / (allowed * np.maximum(misses, 1))
        matrix = np.nan_to_num(columns * weights[..., None]).reshape(blocks, -1, len(names))
        lengths = np.linalg.norm(matrix, axis=1, keepdims=True) + 1e-300
        solved = np.linalg.pinv(matrix / lengths) @ (moves * weights).reshape(blocks, -1, 1)
        numbers = np.maximum(solved.mT / lengths, 0)
        misses = np.nan_to_num(np.abs((columns * numbers).sum(-1) - moves) / allowed)
    numbers = numbers[is_shown if update.varies else slice(None), 0]
    terms = {name: np.median(numbers[:, names == name], 0) for name in update.terms}
    rates = numbers[:, 0] - np.sum(terms.get("ahead", 0))
    # Nesterov's three numbers are only two. Left free, they would explain many a mistake in a line's loop.
    if "ahead" in terms and not np.allclose(terms["ahead"], rates * terms["momentum"], 1e-2, 0):
        return None
    # The slopes must matter: the last move alone foretells the next one of any slow loop.
    matters = np.median(rates) * np.abs(columns[..., 0]) > _CLEARLY * allowed
    return Fit(update, rates, terms, misses) if rates.min() > 0 and matters.sum() >= _ENOUGH else None


def _holds(fit: Fit | None, times: float = 1) -> bool:
    """Tell whether nearly all steps are within so many times what is allowed."""
    if fit is None:
        return False
    worst = fit.misses.max(1)
    return bool((worst > times).sum() <= _STRAY_STEPS * np.count_nonzero(worst))


def whole_fits(steps: Steps, spec: RunSpec) -> Iterator[Fit]:
    """Yield the updates that hold for every variable, the simplest first."""
    fits = (_fitted(steps, update, steps.variables.tolist()) for update in _updates_for(steps, spec))
    return (fit for fit in fits if fit and _holds(fit))


def partial_fits(steps: Steps, spec: RunSpec) -> Iterator[tuple[Fit, list[int]]]:
    """Yield each update that holds for some variable, with the variables that clearly do not share it."""
    variables = np.unique(steps.variables).tolist()
    # A fault in back-propagation spares the last layers.
    for update, sound in product(_updates_for(steps, spec), variables[:-5:-1]):
        is_small = np.count_nonzero(steps.variables == sound) < _ENOUGH
        if update.kind not in OPTIMIZERS or update.is_inferred or (is_small and update.terms):
            continue
        if (fit := _fitted(steps, update, [sound])) and _holds(fit):
            pairs = {other: _fitted(steps, update, [sound, other]) for other in variables}
            yield fit, [other for other, pair in pairs.items() if not _holds(pair, _CLEARLY)]


def is_off_course(steps: Steps) -> bool:
    """The first moves leave the slopes in a way that no batches, skipped steps or optimizer would explain."""
    moves, slopes, doubts = (each[steps.opening] for each in (steps.moves, steps.slopes, steps.doubts))
    sizes = np.abs(moves[0, steps.indices >= 0])
    if len(moves) < _ENOUGH or np.median(sizes) > 0.8 * sizes.max():  # adaptive optimizers begin so
        return False
    lengths = [np.linalg.norm(each, axis=1) for each in (moves, slopes, doubts)]
    off = np.linalg.norm(moves / lengths[0][:, None] + slopes / lengths[1][:, None], axis=1)
    changes = [np.linalg.norm(np.diff(each, axis=0), axis=1) for each in (moves, slopes)]
    explained = (changes[0] / lengths[0][1:]) + (changes[1] + lengths[2][1:]) / lengths[1][1:]
    return bool(np.mean(off[1:] > 0.01 + 2 * explained) > 0.5)
