"""One or two plain sentences on how a run ended, with its causes and fixes."""

from dataclasses import dataclass

import numpy as np

from gdviz.analysis.data_findings import data_findings
from gdviz.analysis.descent_findings import can_run_to_the_end, why_diverged, why_trapped, why_unfinished
from gdviz.analysis.findings import TO_THE_END, Finding, Fix
from gdviz.analysis.status import Outcome, steps_left
from gdviz.core.i18n import _, ngettext
from gdviz.core.text import rounded, short


@dataclass(frozen=True)
class Verdict:
    status: str
    causes: tuple[str, ...]
    text: str
    fixes: tuple[Fix, ...]
    steps_left: float | None = None


def judge(outcome: Outcome) -> Verdict:
    about_data, left = data_findings(outcome), None
    if outcome.status == "converged":
        findings = [_arrived(outcome)]
    elif outcome.status == "diverged":
        findings = why_diverged(outcome)
    elif outcome.status == "local-minimum":
        findings = why_trapped(outcome)
    elif not outcome.plan.problem.task.solution.attained:
        findings = []
    else:
        reason = why_unfinished(outcome)
        never = outcome.plan.batch_size or (outcome.plan.jitters and "rate-too-high" in reason.causes)
        left = None if never else steps_left(outcome)
        findings = [_distance(outcome, left), reason]
    findings += about_data
    fixes = {fix.code: fix for finding in findings for fix in finding.fixes}
    return Verdict(
        outcome.status,
        tuple(dict.fromkeys(cause for finding in findings for cause in finding.causes)),
        " ".join(finding.sentence for finding in _worth_saying(findings)),
        tuple(fixes.values())[:3],
        left,
    )


def _worth_saying(findings: list[Finding]) -> list[Finding]:
    """How it ended, and the first reason that names a cause."""
    return findings[:1] + sorted(findings[1:], key=lambda finding: not finding.causes)[:1]


def _arrived(outcome: Outcome) -> Finding:
    steps = outcome.trace.steps
    sentence = ngettext(
        "Converged: after {steps} step the model is the best fit, with a cost of {cost}.",
        "Converged: after {steps} steps the model is the best fit, with a cost of {cost}.",
        steps,
    )
    return Finding(
        sentence.format(steps=f"{steps:,}", cost=outcome.plan.problem.cost_text(outcome.trace.cost[-1]))
    )


def _distance(outcome: Outcome, left: float | None) -> Finding:
    problem = outcome.plan.problem
    worst = int(np.argmax(outcome.misses))
    value, best = problem.scaling.to_data(np.array([outcome.trace.parameters[-1], outcome.best]))[:, worst]
    if abs(best) < 1e-10 * problem.units[worst]:
        best = 0.0
    digits = next((digits for digits in range(3, 12) if short(value, digits) != short(best, digits)), 12)
    if left is None:
        sentence = _("Not there yet: at step {steps}, {name} is {value} and the best is {best}.")
    else:
        sentence = _(
            "Not there yet: at step {steps}, {name} is {value} and the best is {best}, "
            "about {left} more steps away."
        )
    count = rounded(left or 0)
    sentence = sentence.format(
        steps=f"{outcome.trace.steps:,}",
        name=problem.design.symbols[worst],
        value=short(value, digits),
        best=short(best, digits),
        left=f"{max(count, 2):,.0f}" if count < 1e12 else short(count, 1),
    )
    finish = Fix("finish", _("Run to the end"), TO_THE_END)
    return Finding(sentence, (), (finish,) if can_run_to_the_end(outcome, left) else ())
