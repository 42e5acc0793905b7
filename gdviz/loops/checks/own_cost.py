"""Whether a watched loop descends its own cost, whatever the model. Only some of its steps are examined."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.catalog.optimizers import OPTIMIZERS
from gdviz.core.guest import random_state_kept
from gdviz.core.i18n import _
from gdviz.core.text import listing, rounded, short
from gdviz.loops.capture.arguments import WatchArguments
from gdviz.loops.capture.recorder import Recording
from gdviz.loops.checks import known_costs, updates
from gdviz.loops.checks.differences import Probe, affordable_calls, along, measured_slopes, probes_for
from gdviz.loops.checks.known_costs import Guess
from gdviz.loops.checks.mistakes import MISTAKES, SOME_NEVER_CHANGE
from gdviz.loops.checks.report import Check
from gdviz.loops.checks.updates import Fit, Steps

FEWEST_STEPS = 5
_WORK = 2e10  # multiplications, for the gradients of a guessed cost
_GUESSES = 6  # that are tried on a small model
_SAME_RATE = 5e-3  # relative
_FAR_LONGER = 1.5  # times a step; two updates go up to twice as far as one
_SAME_MOMENTUM = 1e-3
_TIGHT = 2e-4  # relative; the subtlest known mistake changes the cost's fall by more
_LARGEST = 1e30  # parameter whose steps are checked
_IN_THE_COST = ("broadcast", "extra-activation", "sequential-update")  # only a replay can name these


class OwnVerdict(NamedTuple):
    check: Check
    replay_options: dict[str, Any] | None  # for a replay on gdviz's own cost; None if that would add nothing
    blind_to: tuple[str | None, ...] = _IN_THE_COST  # causes, or None for a right loop, that look the same
    steps_seen: int = FEWEST_STEPS  # that it accounts for, from the first and without a gap


def _wrong(cause: str, message: str = "", parameter: str | None = None) -> OwnVerdict:
    return OwnVerdict(Check.wrong(cause, message, parameter), {})


class OwnCostJudge:
    """It takes the slopes from the learner's cost function, or else from a guess among the usual costs."""

    def __init__(self, recording: Recording, arguments: WatchArguments) -> None:
        self._recording = recording
        self._variables = recording.variables
        self._arguments = arguments
        self._spec = arguments.spec
        path = recording.path[: len(recording.batches) or None]
        is_ordinary = np.logical_and.accumulate(np.abs(path).max(1, initial=0) < _LARGEST)
        self._last = int(is_ordinary.sum()) - 2 if path.size else 0  # the last step that can be examined

    @cached_property
    def guesses(self) -> list[Guess]:
        return known_costs.guesses(self._recording, self._arguments, self._last)

    @property
    def may_skip_updates(self) -> bool:
        """The first move is far longer than one step on the likeliest cost, as that of an epoch is."""
        if not (self.guesses and self._spec.learning_rate) or self._recording.batches:
            return False
        guess, path = self.guesses[0], self._recording.path
        step = self._spec.learning_rate * np.linalg.norm(guess.network.gradient(guess.loss, 0))
        return bool(np.linalg.norm(path[1] - path[0]) > _FAR_LONGER * step)

    def verdict(self) -> OwnVerdict | None:
        if self._last < 2:
            return None
        if self._arguments.cost is None or self._recording.batches or self._spec.batch_size:
            return self._by_guesses()
        with random_state_kept():  # the learner's function may draw random numbers
            own = self._judged(self._measured_steps(), None)
        if own is None or own.check.outcome == "wrong":
            return own
        guessed = self._by_guesses()  # for a picture, if gdviz has this cost
        is_known = guessed is not None and guessed.check.outcome == "right"
        return own._replace(replay_options=guessed.replay_options if guessed and is_known else {})

    def _by_guesses(self) -> OwnVerdict | None:
        guesses = self.guesses[: _GUESSES if self.guesses and self.guesses[0].work < _WORK / 200 else 2]
        faults = []
        # Once the costs that were passed have shown what the loop's cost is, no other is tried.
        for guess in [each for each in guesses if each.printed] or guesses:
            own = self._judged(self._guessed_steps(guess), guess)
            if own and own.check.outcome == "right":
                self.guesses.insert(0, guess)  # it is now the likeliest
                return own
            faults += [own] if own else []
        return min(faults, key=lambda own: len(own.check.parameter or ""), default=None) or self._by_fall()

    # The steps and their slopes

    def _probes(self, most: int) -> list[Probe]:
        path, frozen = self._recording.path, self._variables.frozen
        probes = probes_for(self._variables.spans, np.abs(path[2] - path[0]), most)
        return [probe for probe in probes if not frozen[probe.indices].all()]

    def _steps(self, probes: list[Probe], affordable: float, slopes_at: Callable[[int], Floats]) -> Steps:
        """Take the affordable steps: half from the start, and the others in pairs up to the last."""
        path, precision = self._recording.path, self._recording.precision
        count = int(np.clip(affordable, 4, 24))
        later = np.geomspace(count, self._last, count // 4).round().astype(int)
        numbers = np.unique(np.clip([*range(count - 2 * len(later)), *later, *(later - 1)], 0, self._last))
        rounding = precision * np.abs(path[[numbers, numbers + 1]]).max(0)
        precision = max(precision, 1e-7 if self._recording.batches else 1e-10)  # batches are kept in float32
        slopes = np.array(list(map(slopes_at, numbers)))
        return updates.steps_of(path, numbers, probes, slopes, rounding, precision)

    def _measured_steps(self) -> Steps:
        cost, path = self._variables.cost_at, self._recording.path
        calls = affordable_calls(cost, path[0])
        probes = self._probes(int(np.clip(calls / 40 / len(self._variables.shapes), 1, 8)))
        affordable = calls / (2 * len(probes) + 6)
        return self._steps(probes, affordable, lambda step: measured_slopes(cost, path[step], probes))

    def _guessed_steps(self, guess: Guess) -> Steps:
        probes = self._probes(16)

        def slopes_at(step: int) -> Floats:
            slopes = along(probes, guess.network.gradient(guess.loss, step))
            return np.array([slopes, np.full_like(slopes, 1e-6 * np.abs(slopes).max())])  # of rows in float32

        return self._steps(probes, _WORK / guess.work, slopes_at)

    # Judging them. A guess of None stands for the learner's own function.

    def _judged(self, steps: Steps, guess: Guess | None) -> OwnVerdict | None:
        fit = next(updates.whole_fits(steps, self._spec), None)
        seen = steps.opening
        if guess and guess.loss.is_mistake:  # it is named only if descent on it makes these very steps
            is_descent = fit and fit.update.kind == "gd" and not fit.update.varies
            own = self._wrong_gradient(_(guess.loss.label)) if is_descent else None
        elif fit:
            own = self._explained(fit, guess)
            seen = np.logical_and.accumulate(seen & (fit.misses.max(1) <= 1))
        else:
            own = self._unexplained(steps, guess)
        # A stray among the very first steps is no sign that a replay on another cost is right.
        return own and own._replace(steps_seen=min(max(int(seen.sum()), FEWEST_STEPS), self._last + 1))

    def _unexplained(self, steps: Steps, guess: Guess | None) -> OwnVerdict | None:
        # Steps at another rate may be many steps in one, which follow the gradient only roughly.
        fits = updates.partial_fits(steps, self._spec)
        wrong = min((off for fit, off in fits if off and self._factor(fit, guess)), key=len, default=None)
        if wrong:
            names = ", ".join(self._variables.names[each] for each in wrong)
            if not steps.moves[:, np.isin(steps.variables, wrong)].any():
                return _wrong("not-updated", _(SOME_NEVER_CHANGE).format(parameter=names), names)
            sentence = _(
                "The steps of {parameter} do not follow the gradient, and the others do. Check that "
                "gradient, and that it is computed before any parameter is updated."
            )
            return self._wrong_gradient(sentence.format(parameter=names), names)
        if guess is None and not steps.moves.any() and (np.abs(steps.slopes) > 100 * steps.doubts).any():
            return _wrong("not-updated")
        if (guess is None or guess.printed) and updates.is_off_course(steps):
            return _wrong("unknown", _("Your loop's steps do not follow the gradient of its own cost."))
        return None

    def _wrong_gradient(self, message: str, parameter: str | None = None) -> OwnVerdict:
        """A replay takes long to fail on a network, and then knows less than is known already."""
        is_network = len(self._variables.shapes) > 3
        return OwnVerdict(Check.wrong("wrong-gradient", message, parameter), None if is_network else {})

    def _factor(self, fit: Fit, guess: Guess | None) -> float | None:
        """Return the convention by which the steps are so many times those of the mean loss, if any."""
        told = self._spec.learning_rate
        if told is None or fit.update.is_adaptive:  # then the size of the gradient does not show
            is_at_rate = told is None or abs(fit.rates[0] / told - 1) < _SAME_RATE
            return ((guess and guess.printed) or 1) if is_at_rate else None
        highest = fit.rates.max() / told
        for share in (1, 1 - fit.momentum):  # some courses take only 1 − β of a gradient into the momentum
            for factor in guess.factors if guess else (1.0, 0.5):
                if abs(highest - factor * share) < _SAME_RATE * factor * share:
                    return factor
        return 1 if fit.update.varies and highest < 1 else None

    def _explained(self, fit: Fit, guess: Guess | None) -> OwnVerdict | None:
        """Judge a loop whose every variable follows this update."""
        spec, kind = self._spec, fit.update.kind
        if kind in MISTAKES:
            return _wrong(kind)
        # A running total keeps all of the last gradient, or 1/m if each step divides it by the m rows.
        keeps_a_share = guess and guess.rows > 2 and abs(fit.momentum * guess.rows - 1) < _SAME_MOMENTUM
        if fit.momentum > 1 - _SAME_MOMENTUM or keeps_a_share:
            return _wrong("gradient-not-reset")
        lacks_optimizer = spec.rule.state and not (fit.update.is_adaptive or fit.momentum)
        if lacks_optimizer or (spec.l2 and guess and "l2" not in fit.terms):
            return None  # the loop lacks what it was said to have
        factor = self._factor(fit, guess)
        if factor is None and (fit.update.varies or fit.terms):
            return None
        if factor is None:
            rate, told = fit.rates.max(), spec.learning_rate or 1
            numbers = {"factor": short(rate / told, 3), "rate": short(rate, 3), "expected": short(told)}
            check = Check.wrong("different-rate", _(MISTAKES["different-rate"].advice).format(**numbers))
            return OwnVerdict(check, {}, (*_IN_THE_COST, None, "half-gradient"))  # if watched every Nth step
        if guess and guess.has_penalty and kind == "gd" and not fit.terms:
            sentence = _("Your cost has a penalty on the weights, but your gradient leaves it out.")
            return self._wrong_gradient(sentence)
        return self._right(fit, guess, factor)

    def _right(self, fit: Fit, guess: Guess | None, factor: float) -> OwnVerdict:
        spec, given = self._spec, self._arguments.given
        options, extras = _shown_by(fit, factor)
        options = {name: value for name, value in options.items() if name not in given}
        sentence = _("Your loop is right: its steps follow the gradient of its own cost.")
        if guess and factor > 1:
            sentence = _("Your loop is right: its steps follow the gradient of {cost}, summed over the rows.")
        elif guess:
            sentence = _("Your loop is right: its steps follow the gradient of {cost}.")
        check = Check("right", None, sentence.format(cost=guess and _(guess.loss.label)), assumed=options)
        if extras:
            check = check.saying(_("They also show {extras}.").format(extras=listing(extras)))
        if guess is None:
            return OwnVerdict(check, options)
        if guess.has_other_labels:
            sentence = _(
                "But log-loss needs the labels 0 and 1, and y has others. Change the labels to 0 and 1."
            )
            return OwnVerdict(replace(check.saying(sentence), troubles=("wrong-loss",)), None)
        of_cost = guess.options(factor)
        lacks_schedule = fit.update.varies and spec.schedule in ("auto", "constant")
        if of_cost is None or fit.update.kind == "clipped" or "l1" in fit.terms or lacks_schedule:
            return OwnVerdict(check, None)
        other = {name: value for name, value in of_cost.items() if value != getattr(spec, name)}
        options |= {name: value for name, value in other.items() if name not in given}
        blind_to = _IN_THE_COST if self._arguments.cost else (*_IN_THE_COST, "summed-gradient")
        return OwnVerdict(replace(check, assumed=options), options, blind_to)

    def _by_fall(self) -> OwnVerdict | None:
        """Under plain descent at the rate α, the moves d₀ and d₁ make any cost fall by d₀·(d₀ + d₁) / 2α."""
        moves = np.diff(self._recording.path[:200], axis=0)
        products = moves[:-1] * (moves[:-1] + moves[1:])
        parts = np.array([products[:, span].sum(1) for span in self._variables.spans])
        foreseen = parts.sum(0) / (2 * (self._spec.learning_rate or np.nan))
        # A mistake in the variable that adds least to the fall must still show.
        room = min(_TIGHT, 0.05 * np.median(parts / parts.sum(0), 1).min())
        falls = -np.diff(self._recording.costs[: len(moves) + 1])
        for seen in (falls[:-1], falls[1:]):
            if np.median(np.abs(seen / foreseen + 1)) < room:
                return _wrong("wrong-sign")
            if any(np.median(np.abs(seen / foreseen - factor)) < room for factor in (1, 2)):
                sentence = _("Your loop is right: its cost falls just as gradient descent makes it fall.")
                return OwnVerdict(Check("right", None, sentence), {})
        return None


def _shown_by(fit: Fit, factor: float) -> tuple[dict[str, Any], list[str]]:
    """Return what an update has beyond plain descent: as gdviz's options where it has them, and in words."""
    options: dict[str, Any] = {}
    words = []
    if fit.update.is_adaptive:
        options["optimizer"] = fit.update.kind
        words.append(_(OPTIMIZERS[fit.update.kind].label))
    if fit.momentum:
        options["optimizer"] = "nesterov" if "ahead" in fit.terms else "momentum"
        options["momentum"] = rounded(fit.momentum, 4)
        words.append(_("momentum of {momentum}").format(momentum=short(fit.momentum, 3)))
    if "l2" in fit.terms:
        options["l2"] = rounded(fit.terms["l2"].max() / fit.rates.max() * factor / 2, 5)
        words.append(_("an L2 penalty"))
    if "l1" in fit.terms:
        words.append(_("an L1 penalty"))
    if fit.update.kind == "clipped":
        words.append(_("clipping"))
    if fit.update.varies:
        words.append(_("a rate that changes, as under a schedule or clipping"))
    return options, words
