"""The verdict on a learner's loop: whether it is right, where it departs, and why."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, Literal

import numpy as np

from gdviz.core.errors import InputError, Progress
from gdviz.core.i18n import _
from gdviz.core.spec import RunSpec
from gdviz.core.text import listing, short
from gdviz.landscapes.base import Landscape
from gdviz.loops import signs
from gdviz.loops.deciding import Diagnosis
from gdviz.loops.diagnosis import Search
from gdviz.loops.fitting import fitted
from gdviz.loops.log import Log
from gdviz.loops.matching import Match
from gdviz.loops.matrices import layers_of, named
from gdviz.loops.mistakes import CAUSES, right_loop
from gdviz.loops.sighting import Sighting, sighting_of
from gdviz.loops.troubles import has_overflowed, troubles
from gdviz.loops.wording import all_right, how_it_was_read, inferred, line_to_add, named_causes, provisos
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


def check_loop(
    log: Log,
    landscape: Landscape,
    spec: RunSpec,
    progress: Progress | None = None,
    guesses: Sequence[dict[str, Any]] | None = None,
) -> Check:
    shares = (tried / (tried + 500) for tried in count())  # how many trials it takes is not known
    search = Search(log, landscape, spec, lambda: progress(next(shares)) if progress else None, guesses)
    with np.errstate(all="ignore"):
        plain = _plain_matches(search)
        if search.lacks_the_start:
            sentence = _(
                "gdviz cannot decide: a network starts from random weights, and costs alone do not tell "
                "which. Give its first weights as the start, or let gdviz.watch see them."
            )
            return _report(
                search, next(iter(plain), None), "undecided", "unknown", [sentence, line_to_add(search)]
            )
        if (still := _standing_still(plain)) is not None:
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
        for reading in search.readings(setting)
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


def _standing_still(plain: list[Match]) -> Match | None:
    """Unless a right loop would stand there too, under another model or activation that it may have."""
    still = [match for match in plain if signs.stands_still(match.setting, match.reading, match.log)]
    others = {
        match.setting
        for match in plain
        if match.plan.spec.is_layered
        and match.reading.is_parameter.any()
        and match.setting.assumed.keys() <= {"model", "activation"}
    }
    return still[0] if still and others <= {match.setting for match in still} else None


def _first_move(match: Match) -> int:
    steps = np.unique(match.reading.steps[match.reading.lines > match.reading.lines[0]])
    return int(steps[0])


def _first_miss(match: Match) -> int:
    misses = match.misses
    return match.reading.skipped + int(match.reading.steps[misses >= min(1.0, misses.max())].min())


def _lines_matched(match: Match) -> int:
    return match.reading.only(match.reading.steps + match.reading.skipped < _first_miss(match)).line_count


def _explained(search: Search, match: Match, rivals: list[Match]) -> Check:
    cause = match.suspect.cause
    doubt = _("This log cannot rule out {causes}: print more steps, digits or columns to be sure.")
    if search.log.precision is not None:
        doubt = _("These steps cannot rule out {causes}, which would change them by next to nothing.")
    doubts = [doubt.format(causes=named_causes(rivals))] if rivals else []
    also = tuple(dict.fromkeys(str(rival.suspect.cause) for rival in rivals))
    if cause is None:
        right = _report(
            search, match, "right", None, [all_right(match), *provisos(match), *doubts], also=also
        )
        return _broken_off(search, match, right) or right
    step = _first_miss(
        replace(match, suspect=right_loop(match.plan), gain=1.0, printed=match.comparison.printed)
    )
    parameter = _parameter(match)
    rate = match.plan.rate * match.speed
    advice = _(CAUSES[cause].advice)
    if cause == "wrong-sign" and not match.plan.landscape.rows:
        advice = _("Your loop steps uphill. Subtract the gradient, and check its sign.")
    elif cause == "not-updated":
        advice = _(
            "Some parameters never change ({parameter}), although their gradient is not 0. Check that the "
            "update, or the optimizer's list, includes them."
        )
    elif match.suspect.unchecked is not None:
        advice = _(
            "The steps of {parameter} do not follow the gradient, and the others do. Check back-propagation "
            "there: it needs the activation's derivative, and the next layer's weights from before their "
            "update."
        )
    advice = advice.format(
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


def _parameter(match: Match) -> str | None:
    """Those that the mistake is in, if it is in only some."""
    suspect = match.suspect
    landscape = match.plan.landscape
    group = suspect.unknown_gain if suspect.unchecked is None else suspect.unchecked
    if suspect.cause == "not-updated":
        group = suspect.turns[0] == 0
    if group is None or suspect.cause == "different-rate":
        return None
    if layers := layers_of(landscape):
        return named(layers, group)
    names = [landscape.names[place] for place in np.flatnonzero(group).tolist()]
    return "W" if len(names) > 1 and not landscape.typed else ", ".join(names)


def _broken_off(search: Search, match: Match, right: Check) -> Check | None:
    """A loop that is right until its numbers are lost, where nothing would lose a right loop's."""
    log = search.log
    if not has_overflowed(log) or match.reading.lines[-1] == len(log.values) - 1:
        return None
    # Layers multiply their weights, so far smaller ones can overflow in the next step.
    huge = 1e4 if match.plan.spec.uses("activation") else 1e12
    if {"missing-value", "log-of-zero"} & set(right.troubles) or np.abs(match.reading.values).max() > huge:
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


def _unexplained(search: Search, found: Diagnosis, plain: list[Match]) -> Check:
    log = search.log
    if found.rivals:
        sentence = _("gdviz cannot decide: this fits {causes}, but shows too little to be sure.")
        also = tuple(dict.fromkeys(filter(None, (rival.suspect.cause for rival in found.rivals))))
        sentences = [sentence.format(causes=named_causes(found.rivals)), line_to_add(search)]
        return _report(search, found.rivals[0], "undecided", "unknown", sentences, also=also)
    told = [match for match in plain if match.setting is search.told]
    # A network has too many settings that gdviz lacks, for steps that it cannot explain to be called wrong.
    judged = [] if search.told.plan.spec.is_layered else told
    longest = _longest_beginning(search, judged)
    step = None if longest is None else _first_miss(longest)
    shown = longest or next(iter(told), None)
    # Where the columns have no labels, the sign must hold whichever way they are read.
    layouts = {match.reading.columns: match for match in reversed(told)}.values()
    if log.batch_rows is not None and judged and shown and shown.is_anchored and search.told.rate_is_known:
        sign = _("On your own batches, its steps are not those of these settings.")
    elif told and all(signs.climbs(match.setting, match.reading) for match in layouts):
        sign = _("Its cost climbs, which no right loop's can here at this rate.")
    elif any(signs.leaves_the_gradient(match.setting, match.reading) for match in judged):
        begins_right = longest is not None and _lines_matched(longest) > 2
        if not begins_right and (batched := search.with_batches()):
            sentence = _(
                "gdviz cannot decide: these are not steps on all rows, but they could be right steps on "
                "mini-batches. If your loop uses batches, give their size."
            )
            return _report(search, batched, "undecided", "unknown", [sentence, line_to_add(search)])
        sign = _("Its cost is right, but its steps do not follow the gradient of that cost.")
    else:
        sentence = _("gdviz cannot decide: no loop that it knows gives these numbers with these settings.")
        if shown is None or shown.reading.line_count < 2:
            sentence = _("The log has too few ordinary numbers to check the loop itself.")
        elif judged and longest is None and not shown.reading.is_parameter.any():
            sentence = _(
                "gdviz cannot decide: the log holds only costs, and does not begin at the start that was "
                "given, or at zero."
            )
        return _report(search, shown, "undecided", "unknown", [sentence, line_to_add(search)])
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
    explains = outcome != "undecided" and match is not None and cause == match.suspect.cause
    assumed = inferred(match) if match and explains else {}
    sighting = sighting_of(search, match, explains)
    found = []
    if outcome == "right" or (outcome == "undecided" and has_overflowed(log)):
        landscape = search.told.plan.landscape
        is_known = (search.told.rate_is_known or explains) and not search.lacks_the_start
        run = finish(make_plan(landscape.changed(sighting.spec), sighting.spec)) if is_known else None
        dropped = landscape.predictor.examples.data.dropped.tolist() if landscape.predictor else []
        found = troubles(log, run, dropped)
    said = [finding.sentence for finding in found]
    sentences = [*said, *sentences] if outcome == "undecided" else [*sentences, *said]
    causes = tuple(dict.fromkeys(name for finding in found for name in finding.causes))
    reading = []
    if match is not None:
        reading = [match.reading.describe(match.plan, log), *how_it_was_read(assumed, match, explains)]
    return Check(
        outcome, cause, " ".join(sentences), " ".join(reading), step, None, also, assumed, causes, sighting
    )
