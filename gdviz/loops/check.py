"""The verdict on a learner's loop: whether it is right, where it departs, and why."""

from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, Literal

import numpy as np

from gdviz.core import limits
from gdviz.core.arrays import Floats, Ints
from gdviz.core.errors import InputError, Progress
from gdviz.core.i18n import N_, _
from gdviz.core.spec import OPTIONS, RunSpec
from gdviz.core.text import listing, rounded, short
from gdviz.landscapes.base import Landscape
from gdviz.loops import signs
from gdviz.loops.diagnosis import Diagnosis, Search
from gdviz.loops.fitting import fitted
from gdviz.loops.log import Log
from gdviz.loops.matching import Match
from gdviz.loops.mistakes import CAUSES, right_loop
from gdviz.loops.readings import readings
from gdviz.loops.troubles import has_overflowed, troubles
from gdviz.runs.auto import make_plan
from gdviz.runs.execute import finish

Outcome = Literal["right", "wrong", "undecided"]
REPORTED = (
    "outcome",
    "matches",
    "first_wrong_step",
    "cause",
    "parameter",
    "also",
    "assumed",
    "troubles",
    "message",
    "reading",
)
_PRINTED = {
    "half": N_("The printed cost is half the cost that was given."),
    "twice": N_("The printed cost is twice the cost that was given."),
    "sum": N_("The printed cost is a sum, not a mean."),
    "half sum": N_("The printed cost is half a sum, not a mean."),
}
_STEPS_IF_UNKNOWN = 1_000


@dataclass(frozen=True, eq=False)
class Sighting:
    """The log's values at the steps that they were read as, for drawing over the right run."""

    spec: RunSpec  # of that run: the same start and length
    cost_steps: Ints
    costs: Floats  # as the run counts them, where the log has a sum or a half
    parameter_steps: Ints
    parameters: Floats  # in the data's units; NaN where the log has none


@dataclass(frozen=True, eq=False)
class Check:
    outcome: Outcome
    cause: str | None
    message: str
    reading: str  # how the columns were understood
    first_wrong_step: int | None
    parameter: str | None  # the one whose gradient is wrong
    also: tuple[str, ...]  # other causes that the log does not rule out
    assumed: dict[str, Any]  # settings that were inferred, not given
    troubles: tuple[str, ...]  # why even a right loop fails
    sighting: Sighting = field(repr=False)

    @property
    def matches(self) -> bool:
        return self.cause is None

    def __str__(self) -> str:
        return f"{self.reading}\n{self.message}".strip()


def check_loop(log: Log, landscape: Landscape, spec: RunSpec, progress: Progress | None = None) -> Check:
    shares = (tried / (tried + 500) for tried in count())  # how many trials it takes is not known
    search = Search(log, landscape, spec, lambda: progress(next(shares)) if progress else None)
    with np.errstate(all="ignore"):
        plain = _plain_matches(search)
        still = next(
            (match for match in plain if signs.stands_still(match.setting, match.reading, log)), None
        )
        if still is not None:
            return _report(
                search, still, "wrong", "not-updated", [_(CAUSES["not-updated"].advice)], _first_move(still)
            )
        found = search.diagnosis()
        if found.match is not None:
            return _explained(search, found.match, found.rivals)
        return _unexplained(search, found, plain)


def _plain_matches(search: Search) -> list[Match]:
    """The right loop under each reading, whether it fits or not."""
    log = search.log
    matches = [
        Match(log, setting, right_loop(setting.plan), reading, setting.plan.start, shuffled=False)
        for setting in search.likely
        for reading in readings(log, setting.plan)
    ]
    if not matches and not has_overflowed(log):
        message = _(
            "The log has {count} values after each step, which do not fit this run's {names} and cost. "
            "Check the features and the bias."
        )
        raise InputError(
            message.format(count=len(log.roles), names=listing(search.told.plan.landscape.names))
        )
    return matches


def _first_move(match: Match) -> int:
    steps = np.unique(match.reading.steps[match.reading.lines > match.reading.lines[0]])
    return int(steps[0])


def _first_miss(match: Match) -> int:
    misses = match.misses
    return match.reading.skipped + int(match.reading.steps[misses >= min(1.0, misses.max())].min())


def _lines_matched(match: Match) -> int:
    return match.reading.only(match.reading.steps + match.reading.skipped < _first_miss(match)).line_count


def _names(matches: list[Match]) -> str:
    causes = dict.fromkeys(match.suspect.cause for match in matches)
    return listing(_("a right loop") if cause is None else _(CAUSES[cause].name) for cause in causes)


def _explained(search: Search, match: Match, rivals: list[Match]) -> Check:
    cause = match.suspect.cause
    doubt = _("This log cannot rule out {causes}: print more steps, digits or columns to be sure.")
    if search.log.precision is not None:
        doubt = _("These steps cannot rule out {causes}, which would change them by next to nothing.")
    doubts = [doubt.format(causes=_names(rivals))] if rivals else []
    also = tuple(dict.fromkeys(str(rival.suspect.cause) for rival in rivals))
    if cause is None:
        right = _report(
            search, match, "right", None, [_all_right(match), *_provisos(match), *doubts], also=also
        )
        return _broken_off(search, match, right) or right
    step = _first_miss(
        replace(match, suspect=right_loop(match.plan), gain=1.0, printed=match.comparison.printed)
    )
    group = match.suspect.unknown_gain
    parameter = None
    if cause == "wrong-gradient" and group is not None:
        parameter = "W" if group.sum() > 1 else match.plan.landscape.names[int(group.argmax())]
    rate = match.plan.rate * match.speed
    advice = _(CAUSES[cause].advice).format(
        parameter=parameter,
        factor=short(match.gain, 3),
        rate=short(rate * match.gain, 3),
        expected=short(rate),
    )
    opening = _("Your loop departs from the right run by step {step}.").format(step=f"{step:,}")
    sentences = [advice] if cause == "half-gradient" else [opening, advice]
    if cause in ("half-gradient", "summed-gradient", "divided-twice"):
        rows = match.plan.batch_size or match.plan.landscape.rows
        factor = float(match.suspect.gains[0]) * rows**match.suspect.rows_power
        sentence = _("Each step is {factor} times the true one, as at a learning rate of {rate}.")
        sentences.append(sentence.format(factor=short(factor, 3), rate=short(rate * factor, 3)))
    outcome: Outcome = "right" if cause == "half-gradient" else "wrong"
    return replace(
        _report(search, match, outcome, cause, [*sentences, *doubts], step, also), parameter=parameter
    )


def _broken_off(search: Search, match: Match, right: Check) -> Check | None:
    """A loop that is right until its numbers are lost, where nothing would lose a right loop's."""
    log = search.log
    if not has_overflowed(log) or match.reading.lines[-1] == len(log.values) - 1:
        return None
    if {"missing-value", "log-of-zero"} & set(right.troubles) or np.abs(match.reading.values).max() > 1e12:
        return None
    spec = right.sighting.spec
    if not np.abs(finish(make_plan(match.plan.landscape.changed(spec), spec)).trace.cost).max() < 1e12:
        return None
    step = match.reading.skipped + int(match.reading.steps.max())
    sentence = _(
        "Your loop matches the right run up to step {step}. Then its numbers turn to NaN or infinity, and "
        "the right run's do not. Look for a division by zero, or a logarithm or root of a negative number."
    )
    return _report(search, match, "wrong", "unknown", [sentence.format(step=f"{step:,}")], step + 1)


def _all_right(match: Match) -> str:
    log = match.log
    lines = f"{match.reading.lines[-1] + 1:,}"
    if match.shuffled:
        sentence = _(
            "Your loop looks right: it shuffles in its own order, and stays within what shuffling can "
            "explain."
        )
    elif _prints_another_cost(match):
        sentence = _("Your loop's steps are right.")
    elif log.precision is not None:
        lines = f"{max(int(match.reading.steps.max()), 1):,}"
        sentence = _("Your loop is right: each of the {count} steps that were checked is the true one.")
    else:
        sentence = _("Your loop is right: all {count} lines that were checked match.")
    return sentence.format(count=lines)


def _prints_another_cost(match: Match) -> bool:
    return not match.shuffled and "cost" in match.log.roles and bool(match.reading.is_parameter.all())


def _provisos(match: Match) -> list[str]:
    """What “right” rests on, and what it does not cover."""
    sentences = []
    if _prints_another_cost(match):
        sentences.append(_("But its cost is not the cost of these parameters: check that formula."))
    if settings := _in_words(_assumed(match)):
        sentence = _("That holds only if your code uses what gdviz had to infer ({settings}).")
        sentences.append(sentence.format(settings=settings))
    return sentences


def _unexplained(search: Search, found: Diagnosis, plain: list[Match]) -> Check:
    log = search.log
    if found.rivals:
        sentence = _("gdviz cannot decide: this fits {causes}, but shows too little to be sure.")
        also = tuple(dict.fromkeys(filter(None, (rival.suspect.cause for rival in found.rivals))))
        sentences = [sentence.format(causes=_names(found.rivals)), _line_to_add(search)]
        return _report(search, found.rivals[0], "undecided", "unknown", sentences, also=also)
    told = [match for match in plain if match.setting is search.told]
    longest = _longest_beginning(search, told)
    step = None if longest is None else _first_miss(longest)
    shown = longest or next(iter(told), None)
    # Where the columns have no labels, the sign must hold whichever way they are read.
    layouts = {match.reading.columns: match for match in reversed(told)}.values()
    if log.batch_rows is not None and shown and shown.is_anchored and search.told.rate_is_known:
        sign = _("On your own batches, its steps are not those of these settings.")
    elif told and all(signs.climbs(match.setting, match.reading) for match in layouts):
        sign = _("Its cost climbs, which no right loop's can on this data at this rate.")
    elif any(signs.leaves_the_gradient(match.setting, match.reading) for match in told):
        begins_right = longest is not None and _lines_matched(longest) > 2
        if not begins_right and (batched := search.with_batches()):
            sentence = _(
                "gdviz cannot decide: these are not steps on all rows, but they could be right steps on "
                "mini-batches. If your loop uses batches, give their size."
            )
            return _report(search, batched, "undecided", "unknown", [sentence, _line_to_add(search)])
        sign = _("Its cost is right, but its steps do not follow the gradient of that cost.")
    else:
        sentence = _(
            "gdviz cannot decide: no loop that it knows gives these numbers on this data with these settings."
        )
        if shown is None or shown.reading.line_count < 2:
            sentence = _("The log has too few ordinary numbers to check the loop itself.")
        elif longest is None and not shown.reading.is_parameter.any():
            sentence = _(
                "gdviz cannot decide: the log holds only costs, and does not begin at the start that was "
                "given, or at zero."
            )
        return _report(search, shown, "undecided", "unknown", [sentence, _line_to_add(search)])
    step = _first_move(told[0]) if step is None else step
    opening = _(
        "Your loop departs from the right run by step {step}, and none of the known mistakes explains it."
    )
    return _report(search, shown, "wrong", "unknown", [opening.format(step=f"{step:,}"), sign], step)


def _longest_beginning(search: Search, candidates: list[Match]) -> Match | None:
    """The reading under which the right loop could have made the most lines."""
    best = None
    longest = 0
    for candidate in candidates:
        low = longest  # that many lines are known to fit, and `high` not to
        high = candidate.reading.line_count
        while high - low > 1:
            middle = low + 1 if low == longest else (low + high) // 2
            part = replace(candidate, reading=candidate.reading.first(middle))
            if match := fitted(part, search.tick, free_start=False) or fitted(
                part, search.tick, free_start=True
            ):
                low = middle
                best = replace(match, reading=candidate.reading.counted_from(match.reading.skipped))
            else:
                high = middle
        longest = low
    return best


def _line_to_add(search: Search) -> str:
    log = search.log
    has_batches = search.told.plan.batch_size is not None
    is_watched_whole = log.precision is not None and "cost" in log.roles and len(log.roles) > 1
    if is_watched_whole and (log.batch_rows is not None or (not has_batches and not log.by_keras)):
        return _(
            "Check that the settings here are those of your code: the rate and any decay of it, the batches, "
            "the scaling, and any rows that it holds out."
        )
    if search.log.by_keras:
        line = "model.fit(x, y, callbacks=[gdviz.watch(x, y).callback()], shuffle=False)"
    elif search.log.precision is not None:
        line = (
            "watch(W, b, cost=cost, batch=(x_batch, y_batch))"
            if search.told.plan.landscape.rows
            else "watch(x, y)"
        )
    else:
        line = "watch(W, b, batch=(x_batch, y_batch))" if has_batches else "print(step, W, b, cost)"
    sentence = _(
        "Check that the settings here are those of your code, and put this in it, for every step: {line}"
    )
    return sentence.format(line=line)


def _report(
    search: Search,
    match: Match | None,
    outcome: Outcome,
    cause: str | None,
    sentences: list[str],
    step: int | None = None,
    also: tuple[str, ...] = (),
) -> Check:
    log = search.log
    explains = outcome != "undecided" and cause not in ("unknown", "not-updated")
    assumed = _assumed(match) if match and explains else {}
    sighting = _sighting(search, match, explains)
    found = []
    if outcome == "right" or (outcome == "undecided" and has_overflowed(log)):
        landscape = search.told.plan.landscape
        is_known = search.told.rate_is_known or explains
        run = finish(make_plan(landscape.changed(sighting.spec), sighting.spec)) if is_known else None
        dropped = landscape.predictor.examples.data.dropped.tolist() if landscape.predictor else []
        found = troubles(log, run, dropped)
    said = [finding.sentence for finding in found]
    sentences = [*said, *sentences] if outcome == "undecided" else [*sentences, *said]
    causes = tuple(dict.fromkeys(name for finding in found for name in finding.causes))
    reading = (
        [] if match is None else [match.reading.describe(match.plan, log), *_said(assumed, match, explains)]
    )
    return Check(
        outcome, cause, " ".join(sentences), " ".join(reading), step, None, also, assumed, causes, sighting
    )


def _assumed(match: Match) -> dict[str, Any]:
    assumed = dict(match.setting.assumed)
    if not match.setting.rate_is_known:
        assumed["learning_rate"] = rounded(match.plan.rate * match.speed, 3)
    if match.shuffled and "shuffle" in assumed:
        del assumed["shuffle"]
    if not np.array_equal(match.start, match.plan.start):
        assumed["start"] = [rounded(value, 7) for value in match.plan.landscape.to_data(match.start)]
    if "sum" in match.comparison.printed:
        assumed["printed"] = "sum"
    return assumed


def _in_words(assumed: dict[str, Any]) -> str:
    return "; ".join(
        f"{_(OPTIONS[name].label)}: {OPTIONS[name].in_words(value)}"
        for name, value in assumed.items()
        if name not in ("start", "printed")
    )


def _said(assumed: dict[str, Any], match: Match, explains: bool) -> list[str]:
    settings = _in_words(assumed)
    sentences = [_("Inferred from the log: {settings}.").format(settings=settings)] if settings else []
    if "start" in assumed and match.log.precision is None:
        sentences.append(_("The start is taken from the log."))
    if explains and match.comparison.printed in _PRINTED:
        sentences.append(_(_PRINTED[match.comparison.printed]))
    if explains and _prints_another_cost(match):
        sentences.append(_("The printed cost is not the cost of these parameters, and is left aside."))
    return sentences


def _sighting(search: Search, match: Match | None, explains: bool) -> Sighting:
    log = search.log
    plan = search.told.plan if match is None else match.plan
    last = int(log.counts[-1]) * (plan.steps_an_epoch if log.unit == "epoch" else 1)
    last = max(last, _STEPS_IF_UNKNOWN) if has_overflowed(log) and log.unit == "line" else last
    if match is None:
        nothing = np.zeros(0, np.int64)
        return Sighting(
            plan.spec.changed(steps=max(last, 1)),
            nothing,
            np.zeros(0),
            nothing,
            np.zeros((0, len(plan.start))),
        )
    reading = match.reading
    steps, parameters = reading.parameters(len(plan.start))
    parameters = parameters if reading.in_data_units else plan.landscape.to_data(parameters)
    start = plan.landscape.to_data(match.start)
    if (
        not explains
        and len(steps)
        and not np.isnan(parameters[0]).any()
        and np.array_equal(match.start, plan.start)
    ):
        reading = reading.counted_from(int(steps[0]))
        steps = steps - steps[0]
        start = parameters[0]
    length = max(int(reading.steps.max()), last - reading.skipped if has_overflowed(log) else 0, 1)
    spec = plan.spec.changed(steps=min(length, limits.RECORDED_VALUES.most // plan.width - 1))
    if not np.array_equal(start, plan.landscape.to_data(plan.start)) and np.abs(start).max() < 1e100:
        spec = spec.changed(start=[rounded(value, 7) for value in start])
    if match.speed != 1:
        spec = replace(spec, learning_rate=rounded(plan.rate * match.speed, 3))
    is_cost = ~reading.is_parameter
    costs = reading.values[is_cost] / (match.cost_factor if explains and is_cost.any() else 1)
    return Sighting(spec, reading.steps[is_cost], costs, steps, parameters)
