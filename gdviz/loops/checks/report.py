"""What a check tells: its outcome, how the log was read, why even a right loop may fail, and what to do."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, Literal

import numpy as np

from gdviz.core.i18n import N_, _
from gdviz.core.settings.fields import OPTIONS
from gdviz.core.text import listing, rounded
from gdviz.diagnosis.findings import Finding
from gdviz.diagnosis.program import CodeFix
from gdviz.diagnosis.verdict import diagnose
from gdviz.engine.plan import Plan
from gdviz.loops.checks.log_overlay import NO_OVERLAY, LogOverlay, overlay_of
from gdviz.loops.checks.matching import Match
from gdviz.loops.checks.mistakes import MISTAKES
from gdviz.loops.checks.search import LoopSearch
from gdviz.loops.logs.log import Log
from gdviz.loops.logs.matrices import layers_of, typed_names, variables
from gdviz.objectives.objective import FittedObjective
from gdviz.training.run import Run

_SATURATED = 16.6  # XW + b beyond which float32 rounds the sigmoid to 1
_OVERFLOWING = 88.0  # and beyond which it cannot hold exp(XW + b)
_SAMPLED_ROWS = 5_000
_SAMPLED_STEPS = 60
_SAME_COST = 1e-2  # relative; room for parameters that were printed with few digits
_PRINTED = {
    "half": N_("The printed cost is half the cost that was given."),
    "twice": N_("The printed cost is twice the cost that was given."),
    "sum": N_("The printed cost is a sum, not a mean."),
    "half sum": N_("The printed cost is half a sum, not a mean."),
}

NO_LOOP_FITS = N_("gdviz cannot decide: no loop that it knows gives these numbers with these settings.")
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
    reading: str = ""  # how the columns were understood
    first_wrong_step: int | None = None
    parameter: str | None = None  # the one whose gradient is wrong
    also: tuple[str, ...] = ()  # other causes that the log does not rule out
    assumed: dict[str, Any] = field(default_factory=dict)  # settings that were inferred, not given
    troubles: tuple[str, ...] = ()  # why even a right loop fails
    overlay: LogOverlay = field(default=NO_OVERLAY, repr=False)
    fixes: tuple[CodeFix, ...] = ()

    @staticmethod
    def undecided(message: str) -> "Check":
        return Check("undecided", "unknown", message)

    @staticmethod
    def wrong(
        cause: str, message: str = "", parameter: str | None = None, step: int | None = None
    ) -> "Check":
        return Check("wrong", cause, message or _(MISTAKES[cause].advice), "", step, parameter)

    def saying(self, sentence: str) -> "Check":
        """Return the same check with one more sentence."""
        return replace(self, message=f"{self.message} {sentence}".strip())

    def with_findings(self, findings: Sequence[Finding]) -> "Check":
        """Return the same check with these reasons why even a right loop fails."""
        troubles = tuple(dict.fromkeys(cause for finding in findings for cause in finding.causes))
        return replace(self.saying(" ".join(finding.sentence for finding in findings)), troubles=troubles)

    @property
    def matches(self) -> bool:
        return self.cause is None

    @property
    def is_mistaken(self) -> bool:
        """The steps are wrong in themselves, and not only taken at another rate."""
        return self.outcome == "wrong" and self.cause != "different-rate"

    def __str__(self) -> str:
        return f"{self.reading}\n{self.message}".strip()


def reported(check: Check, search: LoopSearch, match: Match | None) -> Check:
    """Add to a verdict how the log was read, what was inferred, its overlay, and a right loop's troubles."""
    log = search.log
    is_undecided = check.outcome == "undecided"
    explains = not is_undecided and match is not None and check.cause == match.suspect.cause
    check = replace(check, overlay=overlay_of(log, (match or search.told).plan, match, explains))
    if match is not None:
        reading = [match.reading.describe(match.plan, log), *(_how_it_was_read(match) if explains else ())]
        check = replace(check, reading=" ".join(reading), assumed=_inferred(match) if explains else {})
    if check.outcome == "wrong" or (is_undecided and not log.has_overflowed):
        return check
    objective = search.told.plan.objective
    is_known = (search.told.rate_is_known or explains) and not search.lacks_the_start
    dropped = objective.model.examples.data.dropped.tolist() if objective.model else []
    found = _troubles(log, check.overlay.right_run(objective) if is_known else None, dropped)
    if is_undecided:  # then the troubles are the news, and come first
        return replace(check, message="").with_findings(found).saying(check.message)
    return check.with_findings(found)


def _troubles(log: Log, right: Run | None, dropped: list[int]) -> list[Finding]:
    """Find why even a right loop fails. `right` is its run, and `dropped` are the rows that lack a value."""
    if dropped and np.isnan(log.values[:2][-1]).all():
        sentence = _(
            "The data lacks a value (at {places}), and one NaN makes the cost and every gradient NaN. "
            "Leave out such rows, as with dropna(), or fill them in."
        )
        return [Finding(sentence.format(places=listing(dropped)), ("missing-value",))]
    if right is None:
        return []
    found = []
    if log.has_overflowed and (sentence := _saturation(right)):
        found.append(Finding(sentence, ("log-of-zero",)))
    verdict = diagnose(right)
    if verdict.causes or verdict.status == "local-minimum":
        sentence = _("With these settings, a correct loop ends like this: {verdict}").format(
            verdict=verdict.text
        )
        found.append(Finding(sentence, verdict.causes))
    return found


def _saturation(run: Run) -> str:
    """Say how float32 would lose a classifier's probabilities in this run, if it would."""
    model = run.objective.model
    if model is None or model.examples.classes is None:
        return ""
    steps = np.unique(np.geomspace(1, run.steps + 1, _SAMPLED_STEPS).astype(int)) - 1
    for step in run.trace.at_hand(steps):
        scores = model.logits(model.examples.train.x[:_SAMPLED_ROWS], run.trace.parameters[step])
        if scores.ndim == 1 and np.abs(scores).max() > _SATURATED:
            return _(
                "The sigmoid rounds to exactly 0 or 1 here, and the logarithm of 0 makes the cost NaN or "
                "infinite. Standardize the features, or use a loss that takes logits."
            )
        if scores.ndim == 2 and max(scores.max(), np.ptp(scores, axis=1).max()) > _OVERFLOWING:
            return _(
                "The scores grow so large here that exp overflows or a probability rounds to 0, which makes "
                "the cost NaN or infinite. Standardize the features, or use a loss that takes logits."
            )
    return ""


# What holds, what it rests on, and what to print next


def named_causes(matches: list[Match]) -> str:
    causes = dict.fromkeys(match.suspect.cause for match in matches)
    return listing(_("a right loop") if cause is None else _(MISTAKES[cause].name) for cause in causes)


def all_right(match: Match) -> Check:
    """Say that the loop is right, what that rests on, and what it does not cover."""
    count = match.reading.lines[-1] + 1
    if match.shuffled:
        sentence = _("Your loop looks right: it stays within what the order of its batches can explain.")
    elif _prints_another_cost(match):
        sentence = _("Your loop's steps are right.")
        sentence += " " + _("But its cost is not the cost of these parameters: check that formula.")
    elif match.log.is_watched:
        count = max(match.reading.steps.max(), 1)
        sentence = _("Your loop is right: each of the {count} steps that were checked is the true one.")
    else:
        sentence = _("Your loop is right: all {count} lines that were checked match.")
    check = Check("right", None, sentence.format(count=f"{count:,}"))
    proviso = _("That holds only if your code uses what gdviz had to infer ({settings}).")
    settings = in_words(_inferred(match))
    return check.saying(proviso.format(settings=settings)) if settings else check


def _prints_another_cost(match: Match) -> bool:
    is_left_aside = not match.shuffled and "cost" in match.log.roles and match.reading.is_parameter.all()
    return bool(is_left_aside) and not _prints_cost_after_update(match)


def _prints_cost_after_update(match: Match) -> bool:
    """A loop may compute its cost after the update, on the batch that it has just used. No replay does."""
    log, reading, objective = match.log, match.reading, match.plan.objective
    if not (match.plan.batch_size and isinstance(objective, FittedObjective)):
        return False
    steps, points = reading.path(objective)
    column = log.roles.index("cost")
    fits = []
    for step, point, line in islice(zip(steps, points, np.unique(reading.lines), strict=False), 1, 20):
        rows = match.plan.batch_at(step - 1) if log.batch_rows is None else log.batch_rows[line]
        rows = np.arange(objective.rows) if rows is None else rows[rows >= 0]
        mean = objective.row_by_row.on(rows, 1 / len(rows)).cost(point)
        meant = mean * np.outer([1, len(rows)], [1, 0.5, 2]).ravel()  # a mean or a sum, of any convention
        fits.append(np.isclose(meant, log.values[line, column], _SAME_COST, log.rounding[line, column]))
    return bool(fits) and bool(np.all(fits, 0).any())


def line_to_add(log: Log, plan: Plan) -> str:
    """Say what a printed log lacks."""
    has_batches = plan.batch_size is not None
    names = ", ".join(typed_names(plan.objective))
    if names and not has_batches:
        line = f"print(step, {names}, cost)"
    elif log.by_keras:
        line = "model.fit(x, y, callbacks=[gdviz.watch(x, y).callback()])"
    elif layers := layers_of(plan.objective):
        batch = ", batch=(x_batch, y_batch)" if has_batches else ""
        line = f"watch({', '.join(variables(layers))}, cost=cost{batch})"
    else:
        line = "watch(W, b, batch=(x_batch, y_batch))" if has_batches else "print(step, W, b, cost)"
    sentence = _(
        "Check that the settings here are those of your code, and put this in it, for every step: {line}"
    )
    return sentence.format(line=line)


def _inferred(match: Match) -> dict[str, Any]:
    assumed = dict(match.setting.assumed)
    if not match.setting.rate_is_known:
        assumed["learning_rate"] = rounded(match.rate, 3)
    if match.shuffled:
        assumed.pop("shuffle", None)
    if not np.array_equal(match.start, match.plan.start):
        start = match.plan.objective.coordinates.to_data(match.start)
        assumed["start"] = [rounded(value, 7) for value in start]
    if "sum" in match.residuals.printed:
        assumed["printed"] = "sum"
    return assumed


def in_words(assumed: dict[str, Any]) -> str:
    return "; ".join(
        f"{_(OPTIONS[name].label)}: {OPTIONS[name].in_words(value)}"
        for name, value in assumed.items()
        if name not in ("start", "printed")
    )


def _how_it_was_read(match: Match) -> list[str]:
    assumed = _inferred(match)
    settings = in_words(assumed)
    sentences = [_("Inferred from the log: {settings}.").format(settings=settings)] if settings else []
    if "start" in assumed and not match.log.is_watched:
        sentences.append(_("The start is taken from the log."))
    if match.residuals.printed in _PRINTED:
        sentences.append(_(_PRINTED[match.residuals.printed]))
    if _prints_another_cost(match):
        sentences.append(_("The printed cost is not the cost of these parameters, and is ignored."))
    return sentences
