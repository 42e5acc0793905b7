"""The verdict on a learner's loop: whether it is right, where it departs, and why."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from gdviz.core.errors import InputError, Progress
from gdviz.core.i18n import _
from gdviz.core.settings.spec import RunSpec
from gdviz.core.text import listing, short
from gdviz.loops.checks import signs
from gdviz.loops.checks.fitting import Tick, longest_beginning
from gdviz.loops.checks.matching import Match, match_for
from gdviz.loops.checks.mistakes import MISTAKES, SOME_NEVER_CHANGE
from gdviz.loops.checks.parameter_order import likely_orders
from gdviz.loops.checks.report import NO_LOOP_FITS, Check, all_right, line_to_add, named_causes, reported
from gdviz.loops.checks.search import Diagnosis, LoopSearch
from gdviz.loops.logs.log import Log
from gdviz.loops.logs.matrices import named, typed_names
from gdviz.objectives.objective import Objective

_USUAL_TRIALS = 500  # how many a check takes is not known, and the progress is at a half after so many
_HUGE = 1e12  # a parameter or a cost that may well overflow in the next step
_HUGE_IF_DEEP = 1e4  # layers multiply their weights, so far smaller ones may


def check_loop(
    log: Log,
    objective: Objective,
    spec: RunSpec,
    progress: Progress | None = None,
    guesses: Sequence[dict[str, Any]] | None = None,
) -> Check:
    shares = (tried / (tried + _USUAL_TRIALS) for tried in count())

    def tick() -> None:
        if progress:
            progress(next(shares))

    has_parameters = any(role != "cost" for role in log.roles)
    if len(typed_names(objective)) > 1 and has_parameters and not log.parameter_indices:
        return _in_any_order(log, objective, spec, tick)
    return _verdict(LoopSearch(log, objective, spec, tick, guesses))


def _in_any_order(log: Log, objective: Objective, spec: RunSpec, tick: Tick) -> Check:
    """Check a loop that does not name a formula's parameters. It is right if it is right in some order."""
    orders, is_complete = likely_orders(log, objective)
    checks = []
    for order in orders:
        checks.append(_verdict(LoopSearch(replace(log, parameter_indices=order), objective, spec, tick)))
        if checks[-1].outcome == "right" or not len(checks[-1].overlay.parameters):
            return checks[-1]
    # A known mistake that gives the very numbers shows the order too. Any other sign may be due to the order.
    explained = [check for check in checks if check.cause not in ("unknown", "not-updated")]
    undecided = [check for check in checks if check.outcome == "undecided"]
    check = (explained or undecided or checks)[0]
    if is_complete and len(orders) == 1:
        return check
    names = objective.names
    line = f"watch({', '.join(f'{name}={name}' for name in names)})"
    if not log.is_watched:
        line = 'print(step, f"' + " ".join(f"{{{name}=}}" for name in names) + '")'
    advice = _("The values have no names, so gdviz had to guess their order. To name them, use {line}")
    if check.outcome == "wrong" and not (explained or is_complete):
        check = replace(Check.undecided(_(NO_LOOP_FITS)), reading=check.reading, overlay=check.overlay)
    return replace(check, message=f"{check.message}\n{advice.format(line=line)}")


@np.errstate(all="ignore")
def _verdict(search: LoopSearch) -> Check:
    plain = _plain_matches(search)
    if search.lacks_the_start:
        sentence = _(
            "gdviz cannot decide: a network starts from random weights, and costs alone do not tell "
            "which. Give its first weights as the start, or let gdviz.watch see them."
        )
        return _undecided(search, next(iter(plain), None), sentence)
    if (still := _standing_still(plain)) is not None:
        return reported(Check.wrong("not-updated", step=_first_move(still)), search, still)
    found = search.diagnosis()
    if found.match is not None:
        return _explained(search, found.match, found.rivals)
    return _unexplained(search, found, plain)


def _undecided(search: LoopSearch, match: Match | None, sentence: str) -> Check:
    advice = "" if search.log.is_watched else line_to_add(search.log, search.told.plan)
    return reported(Check.undecided(sentence).saying(advice), search, match)


def _first_move(match: Match) -> int:
    return int(match.reading.steps[match.reading.lines > match.reading.lines[0]].min())


def _plain_matches(search: LoopSearch) -> list[Match]:
    """Return the right loop under each reading, whether it fits or not."""
    log = search.log
    matches = [
        match_for(log, setting, setting.right, reading, shuffled=False)
        for setting in search.likely
        for reading in search.readings(setting)
    ]
    if not matches and not log.has_overflowed:
        message = _(
            "The log has {count} values after each step, which do not fit this run's {names} and cost. "
            "Check the features and the bias."
        )
        raise InputError(
            message.format(count=len(log.roles), names=listing(search.told.plan.objective.names))
        )
    return matches


def _standing_still(plain: list[Match]) -> Match | None:
    """Find a loop that stands still, unless a right one would too, under another model or activation."""
    still = [match for match in plain if signs.stands_still(match)]
    others = {
        match.setting
        for match in plain
        if not match.knows_all_settings
        and match.reading.is_parameter.any()
        and match.setting.assumed.keys() <= {"model", "activation"}
    }
    return still[0] if still and others <= {match.setting for match in still} else None


def _explained(search: LoopSearch, match: Match, rivals: list[Match]) -> Check:
    cause = match.suspect.cause
    is_sum = cause == "summed-gradient" and "sum" in match.residuals.printed
    if is_sum:
        sentence = _("Your loop is right: its cost is a sum over the rows, and so is its gradient.")
        check = Check("right", cause, sentence)
    else:
        check = all_right(match) if cause is None else _mistaken(match, cause)
    if rivals:
        doubt = _("This log cannot rule out {causes}: print more steps, digits or columns to be sure.")
        if search.log.is_watched:
            doubt = _("These steps cannot rule out {causes}, which would hardly change them.")
        check = replace(check.saying(doubt.format(causes=named_causes(rivals))), also=_causes(rivals))
    check = reported(check, search, match)
    if cause is None:
        return _broken_off(search, match, check) or check
    return replace(check, cause=None) if is_sum else check


def _causes(matches: list[Match]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(match.suspect.cause for match in matches if match.suspect.cause))


def _mistaken(match: Match, cause: str) -> Check:
    step = match.without_mistake(match.residuals.printed).first_miss
    parameter, rate = _parameter(match), match.rate
    advice = _(SOME_NEVER_CHANGE if cause == "not-updated" else MISTAKES[cause].advice)
    if cause == "wrong-sign" and not match.plan.objective.rows:
        advice = _("Your loop steps uphill. Subtract the gradient, and check its sign.")
    numbers = {"factor": short(match.gain, 3), "rate": short(rate * match.gain, 3), "expected": short(rate)}
    advice = advice.format(parameter=parameter, **numbers)
    if cause in ("half-gradient", "summed-gradient", "divided-twice"):
        factor = match.suspect.factor(match.plan)
        sentence = _("Each step is {factor} times the true one, as at a learning rate of {rate}.")
        advice += " " + sentence.format(factor=short(factor, 3), rate=short(rate * factor, 3))
    if cause == "half-gradient":
        return Check("right", cause, advice, first_wrong_step=step)
    opening = _("Your loop departs from the right run by step {step}.").format(step=f"{step:,}")
    return Check.wrong(cause, f"{opening} {advice}", parameter, step)


def _parameter(match: Match) -> str | None:
    """Name the parameters that the mistake is in, if it is in only some."""
    suspect = match.suspect
    group = suspect.unknown_gain
    if suspect.cause == "not-updated":
        group = suspect.turns[0] == 0
    return None if group is None or suspect.cause == "different-rate" else named(match.plan.objective, group)


def _broken_off(search: LoopSearch, match: Match, right: Check) -> Check | None:
    """Report a loop that is right until its numbers are lost, where nothing would lose a right loop's."""
    log = search.log
    if not log.has_overflowed or match.reading.lines[-1] == len(log.values) - 1:
        return None
    huge = _HUGE_IF_DEEP if len(match.setting.units) > 1 else _HUGE
    if {"missing-value", "log-of-zero"} & set(right.troubles) or np.abs(match.reading.values).max() > huge:
        return None
    if not np.abs(right.overlay.right_run(match.plan.objective).trace.cost).max() < _HUGE:
        return None
    step = match.reading.skipped + int(match.reading.steps.max())
    sentence = _(
        "Your loop matches the right run up to step {step}. Then its numbers turn to NaN or infinity, and "
        "the right run's do not. Look for a division by zero, or a logarithm or root of a negative number."
    )
    return reported(Check.wrong("unknown", sentence.format(step=f"{step:,}"), step=step + 1), search, match)


def _unexplained(search: LoopSearch, found: Diagnosis, plain: list[Match]) -> Check:
    log = search.log
    if found.rivals:
        sentence = _("gdviz cannot decide: this fits {causes}, but shows too little to be sure.")
        check = _undecided(search, found.rivals[0], sentence.format(causes=named_causes(found.rivals)))
        return replace(check, also=_causes(found.rivals))
    told = [match for match in plain if match.setting is search.told]
    judged = [match for match in told if match.knows_all_settings]
    longest = longest_beginning(judged, search.tick)
    shown = longest or next(iter(told), None)
    # Where the columns have no labels, the sign must hold whichever way they are read.
    layouts = {match.reading.columns: match for match in reversed(told)}.values()
    if told and all(signs.climbs(match) for match in layouts):
        sign = _("Its cost rises. At this learning rate, the cost of a correct loop cannot.")
    elif astray := [match for match in judged if signs.leaves_the_gradient(match)]:
        begins_right = longest is not None and _lines_matched(longest) > 2
        is_steady = all(map(signs.leaves_it_steadily, astray))
        if not begins_right and (batched := search.with_batches(is_steady=is_steady)):
            sentence = _(
                "gdviz cannot decide: these are not steps on all rows, but they could be right steps on "
                "mini-batches. If your loop uses batches, give their size."
            )
            return _undecided(search, batched, sentence)
        # Readings that only number the steps differently hold the same path.
        paths = {(each.reading.columns, each.reading.in_data_units): each for each in reversed(judged)}
        if any(map(signs.has_another_update, paths.values())):
            sentence = _(
                "gdviz cannot decide: the steps follow the gradient, with momentum, a penalty, clipping or a "
                "changing rate that was not given."
            )
            return _undecided(search, shown, sentence)
        sign = _("Its cost is right, but its steps do not follow the gradient of that cost.")
    else:
        sentence = _(NO_LOOP_FITS)
        if shown is None or shown.reading.line_count < 2:
            sentence = _("The log has too few ordinary numbers to check the loop itself.")
        elif judged and longest is None and not shown.reading.is_parameter.any():
            sentence = _(
                "gdviz cannot decide: the log holds only costs, and does not begin at the start that was "
                "given, or at zero."
            )
        elif search.told.plan.batch_size and search.told.plan.spec.shuffle and log.batch_rows is None:
            sentence += " " + _("A right loop that shuffles in its own order can look like this too.")
        return _undecided(search, shown, sentence)
    step = _first_move(told[0]) if longest is None else longest.first_miss
    opening = _(
        "Your loop departs from the right run by step {step}, and none of the known mistakes explains it."
    )
    check = Check.wrong("unknown", opening.format(step=f"{step:,}"), step=step)
    return reported(check.saying(sign), search, shown)


def _lines_matched(match: Match) -> int:
    return match.reading.only(match.reading.steps + match.reading.skipped < match.first_miss).line_count
