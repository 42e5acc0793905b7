"""The verdict on a log: whether it is right, where it departs, and why."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import count, product

import numpy as np

from gdviz.core.arrays import Floats, Ints
from gdviz.core.dataset import Dataset
from gdviz.core.errors import InputError, Progress
from gdviz.core.i18n import _
from gdviz.core.spec import RunSpec
from gdviz.core.text import listing, rounded, short
from gdviz.engine.plan import Plan
from gdviz.landscapes import landscape_for
from gdviz.loops.log import Log, parse_log
from gdviz.loops.matching import Match, fitted, other_shuffles
from gdviz.loops.mistakes import CAUSES, Suspect, mistaken_loops, right_loop
from gdviz.loops.readings import readings
from gdviz.runs.auto import make_plan


@dataclass(frozen=True, eq=False)
class Check:
    cause: str | None
    also: tuple[str, ...]  # other causes that the log does not rule out
    first_wrong_step: int | None
    message: str
    reading: str  # how the columns were understood
    spec: RunSpec  # the right run to draw the log over: the same start and length
    cost_steps: Ints
    costs: Floats
    parameter_steps: Ints
    parameters: Floats  # in the data's units; NaN where the log has none

    @property
    def matches(self) -> bool:
        return self.cause is None


class _Trials:
    def __init__(self, log: Log, plan: Plan, tick: Callable[[], None]) -> None:
        self.log = log
        self.plan = plan
        self.tick = tick
        self._readings = readings(log, plan)
        self._shuffles = other_shuffles(plan)

    def candidates(self, suspect: Suspect, *, shuffled: bool) -> Iterator[Match]:
        if self._shuffles or not shuffled:
            for reading in self._readings:
                yield Match(
                    self.plan, suspect, reading, self.plan.start, suspect.gain, self._shuffles * shuffled
                )

    def matches(self, suspects: Iterable[Suspect], *, shuffled: bool, free_start: bool) -> list[Match]:
        """One for each cause that could have printed the log."""
        found: dict[str | None, Match] = {}
        for suspect in suspects:
            for candidate in () if suspect.cause in found else self.candidates(suspect, shuffled=shuffled):
                if match := fitted(candidate, free_start, self.tick):
                    found[suspect.cause] = match
                    break
        return list(found.values())


def check_log(data: Dataset, spec: RunSpec, text: str, progress: Progress | None = None) -> Check:
    log = parse_log(text)
    plan = make_plan(landscape_for(data, spec), spec)
    shares = (tried / (tried + 200) for tried in count())  # how many trials it takes is not known
    trials = _Trials(log, plan, lambda: progress(next(shares)) if progress else None)
    with np.errstate(all="ignore"):
        found = _explanations(trials)
        if not found:
            return _unknown(trials)
        match = found[0]
        others = found[1:]
        if match.suspect.cause is None:
            return _report(match, None, _all_right(match, others), others)
        right = replace(match, suspect=right_loop(plan), gain=1.0)
        if match.plan is not plan:
            right = replace(right, plan=plan, start=plan.landscape.from_data(match.start), shuffles=())
        step = _first_miss(right)
        return _report(match, step, _mistaken(match, others, step, plan), others)


def _explanations(trials: _Trials) -> list[Match]:
    """The right loop outranks a named mistake, which outranks another rate."""
    plan = trials.plan
    right = right_loop(trials.plan)
    mistakes = list(mistaken_loops(plan))
    other_rate = [replace(right, cause="different-rate", any_rate=True)]
    # An adaptive optimizer hides the size of the gradient, so there it is nothing to warn of.
    mistakes = [suspect for suspect in mistakes if plan.optimizer.stability or abs(suspect.gain) == 1]
    free = trials
    at_any_rate = []
    if plan.spec.learning_rate is None:  # the learner's loop knows nothing of what auto chose
        unaided = make_plan(plan.landscape, plan.spec.changed(learning_rate=plan.rate))
        free = _Trials(trials.log, unaided, trials.tick)
        at_any_rate = [replace(suspect, any_rate=True) for suspect in mistakes]
    for shuffled in (False, True):
        # What fits from the given start outranks what needs a start of its own.
        for free_start in (False, True):
            if found := trials.matches([right], shuffled=shuffled, free_start=free_start):
                return found + trials.matches(
                    () if shuffled else mistakes, shuffled=False, free_start=free_start
                )
            if found := trials.matches(mistakes, shuffled=shuffled, free_start=free_start):
                return found
        for suspects, free_start in product((other_rate, [] if shuffled else at_any_rate), (False, True)):
            if found := free.matches(suspects, shuffled=shuffled, free_start=free_start):
                return found
    return []


def _first_miss(match: Match) -> int:
    misses = match.misses()
    return match.reading.skipped + int(match.reading.steps[misses >= min(1.0, misses.max())].min())


def _unknown(trials: _Trials) -> Check:
    """The longest beginning of the log that the right loop could have printed decides the reading."""
    plan = trials.plan
    lines = len(trials.log.counts)
    best = None
    longest = 0
    for shuffled in (False, True):
        for candidate in trials.candidates(right_loop(plan), shuffled=shuffled):
            low = longest
            high = lines  # `low` lines are known to fit, and `high` not to
            while high - low > 1:
                middle = low + 1 if low == longest else (low + high) // 2
                part = candidate.first(middle)
                if match := fitted(part, False, trials.tick) or fitted(part, True, trials.tick):
                    low = middle
                    best = replace(match, reading=candidate.reading.counted_from(match.reading.skipped))
                else:
                    high = middle
            longest = low
    if best is None:
        best = next(trials.candidates(right_loop(plan), shuffled=False))
        if not best.reading.has_parameters and plan.spec.start is None:
            raise InputError(
                _(
                    "The log holds only costs, and its first is not the cost of a start at zero. "
                    "Give the start that your loop used, or print W and b too."
                )
            )
    step = _first_miss(best)
    message = _(
        "Your log departs from the right run at step {step}, and none of the known mistakes explains it. "
        "Check that the data, the cost, the rate and the start here are those of your code."
    )
    unknown = replace(best, suspect=replace(best.suspect, cause="unknown"))
    return _report(unknown, step, message.format(step=f"{step:,}"), [])


def _names(matches: list[Match]) -> str:
    return listing(_(CAUSES[str(match.suspect.cause)].name) for match in matches)


def _all_right(match: Match, others: list[Match]) -> str:
    sentence = _("Your loop is right: all {count} lines of the log match.")
    if match.shuffles:
        sentence = _(
            "Your loop looks right: it shuffles in its own order, "
            "and all {count} lines lie within what shuffling can explain."
        )
    sentences = [sentence.format(count=f"{match.reading.lines[-1] + 1:,}")]
    if others:
        doubt = _("This log cannot rule out {causes}: print more steps, digits or columns to be sure.")
        sentences.append(doubt.format(causes=_names(others)))
    limit = match.plan.limit
    if limit is not None and limit.sharp and match.plan.rate > limit.rate:
        sentences.append(
            _("It blows up only because the rate is above {limit}.").format(limit=limit.below(5))
        )
    return " ".join(sentences)


def _mistaken(match: Match, others: list[Match], step: int, plan: Plan) -> str:
    suspect = match.suspect
    rate = short(match.plan.rate * abs(match.gain), 2 if match.shuffles else 3)
    sentences = [_("Your log departs from the right run at step {step}.").format(step=f"{step:,}")]
    if suspect.cause == "different-rate":
        sentence = _("The loop is right, but its learning rate is {rate}, not {expected}.")
        sentences.append(sentence.format(rate=rate, expected=short(plan.rate)))
    else:
        sentences.append(_(CAUSES[str(suspect.cause)].advice))
    if suspect.cause in ("half-gradient", "summed-gradient") and suspect.cost_gain == 1:
        sentences.append(
            _("A right loop at a learning rate of {rate} would print the same.").format(rate=rate)
        )
    elif suspect.any_rate and suspect.cause != "different-rate":
        sentences.append(_("Its learning rate is {rate}.").format(rate=rate))
    if others:
        doubt = _("This log cannot tell that from {causes}: print more steps, digits or columns to be sure.")
        sentences.append(doubt.format(causes=_names(others)))
    return " ".join(sentences)


def _report(match: Match, step: int | None, message: str, others: list[Match]) -> Check:
    reading = match.reading
    plan = match.plan
    is_cost = reading.places < 0
    steps, lines = np.unique(reading.steps[~is_cost], return_inverse=True)
    parameters = np.full((len(steps), len(plan.start)), np.nan)
    parameters[lines, reading.places[~is_cost]] = reading.values[~is_cost]
    spec = plan.spec.changed(steps=int(reading.steps.max()))
    if not np.array_equal(match.start, plan.start):
        spec = spec.changed(start=[rounded(value, 7) for value in plan.landscape.to_data(match.start)])
    if match.suspect.any_rate:
        spec = replace(spec, learning_rate=rounded(plan.rate * abs(match.gain), 3))
    return Check(
        match.suspect.cause,
        tuple(str(other.suspect.cause) for other in others),
        step,
        message,
        reading.describe(plan),
        spec,
        reading.steps[is_cost],
        reading.values[is_cost],
        steps,
        parameters if reading.in_data_units else plan.landscape.to_data(parameters),
    )
