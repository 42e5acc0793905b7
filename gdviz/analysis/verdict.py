"""One or two plain sentences on how a run ended, with its causes and fixes."""

from dataclasses import dataclass, replace

import numpy as np

from gdviz.analysis.data_findings import data_findings
from gdviz.analysis.descent_findings import last_resorts, why_diverged, why_jittering, why_slow, why_trapped
from gdviz.analysis.findings import TO_THE_END, Finding, Fix
from gdviz.analysis.plan import DEFAULT_STEPS
from gdviz.analysis.probes import Probes, Trials
from gdviz.analysis.status import Outcome
from gdviz.core.i18n import _, ngettext
from gdviz.core.text import rounded, short


@dataclass(frozen=True)
class Verdict:
    status: str
    findings: tuple[Finding, ...]  # how it ended, then why
    steps_left: float | None = None
    fixes: tuple[Fix, ...] = ()  # those that were tried and worked; see `with_fixes`

    @property
    def causes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(cause for finding in self.findings for cause in finding.causes))

    @property
    def text(self) -> str:
        """How it ended, and the first reason. A second fits beside a divergence, which names its cause."""
        first, *reasons = self.findings
        if self.status == "diverged":
            said = reasons[:2]
        else:
            said = sorted(reasons, key=lambda finding: not finding.causes)[:1]
        return " ".join(finding.sentence for finding in (first, *said))


def judge(outcome: Outcome, trials: Trials) -> Verdict:
    about_data = data_findings(outcome)
    left = None
    if outcome.status == "converged":
        about_data.sort(key=lambda finding: not finding.spoils_success)
        findings = [] if about_data and about_data[0].spoils_success else [_arrived(outcome)]
    elif outcome.status == "diverged":
        findings = why_diverged(outcome)
    elif outcome.status == "local-minimum":
        findings = why_trapped(outcome)
    elif not outcome.plan.problem.task.solution.attained:
        findings = []
    else:
        probes = Probes(outcome, trials)
        forecast = probes.forecast()
        left = forecast.steps
        jitter = why_jittering(probes, outcome.trace)
        findings = [_distance(outcome, left), *([jitter] if jitter else why_slow(probes, forecast))]
    return Verdict(outcome.status, (*findings, *about_data), left)


def with_fixes(verdict: Verdict, outcome: Outcome, trials: Trials) -> Verdict:
    """Up to three fixes, each of which has been run and has kept its promise."""
    working: dict[str, Fix] = {}
    for finding in verdict.findings:
        for fix in finding.fixes:
            if len(working) < 3 and fix.code not in working and trials.mends(fix, outcome, finding.causes):
                working[fix.code] = fix
    stuck = verdict.status in ("unfinished", "diverged") and outcome.plan.problem.task.solution.attained
    if stuck and not working:
        tried = [fix.options for finding in verdict.findings for fix in finding.fixes]
        for fix in last_resorts():
            changes = outcome.plan.spec.changed(**fix.options) != outcome.plan.spec
            if changes and fix.options not in tried and trials.mends(fix, outcome, ()):
                return replace(verdict, fixes=(fix,))
    return replace(verdict, fixes=tuple(working.values()))


def _arrived(outcome: Outcome) -> Finding:
    plan = outcome.plan
    steps = outcome.trace.steps
    if plan.problem.task.solution.method == "search":
        sentence = ngettext(
            "Converged: after {steps} step the run is in the deepest valley that gdviz found, with a cost "
            "of {cost}.",
            "Converged: after {steps} steps the run is in the deepest valley that gdviz found, with a cost "
            "of {cost}.",
            steps,
        )
    else:
        sentence = ngettext(
            "Converged: after {steps} step the model is the best fit, with a cost of {cost}.",
            "Converged: after {steps} steps the model is the best fit, with a cost of {cost}.",
            steps,
        )
    sentence = sentence.format(steps=f"{steps:,}", cost=plan.problem.cost_text(outcome.trace.cost[-1]))
    if plan.all_rows_from is not None and steps > plan.all_rows_from:
        note = _("Batches alone never came to rest, so from step {step} on it used all the rows.")
        sentence += " " + note.format(step=f"{plan.all_rows_from:,}")
    return Finding(sentence)


def _distance(outcome: Outcome, left: float | None) -> Finding:
    problem = outcome.plan.problem
    worst = int(np.argmax(outcome.misses))
    value, best = problem.scaling.to_data(np.array([outcome.trace.parameters[-1], outcome.best]))[:, worst]
    if abs(best) * problem.task.design.largest[worst] < 1e-10 * problem.target_spread:
        best = 0.0
    digits = next((digits for digits in range(3, 12) if short(value, digits) != short(best, digits)), 12)
    count = rounded(left or 0)
    if left is None:
        sentence = _("Not there yet: at step {steps}, {name} is {value} and the best is {best}.")
    else:
        sentence = ngettext(
            "Not there yet: at step {steps}, {name} is {value} and the best is {best}, about {left} more "
            "step away.",
            "Not there yet: at step {steps}, {name} is {value} and the best is {best}, about {left} more "
            "steps away.",
            min(round(count), 2),
        )
    sentence = sentence.format(
        steps=f"{outcome.trace.steps:,}",
        name=problem.design.symbols[worst],
        value=short(value, digits),
        best=short(best, digits),
        left=f"{count:,.0f}" if count < 1e12 else short(count, 1),
    )
    reachable = (
        left is not None and outcome.trace.steps + left < DEFAULT_STEPS and not outcome.plan.open_ended
    )
    return Finding(sentence, (), (Fix("finish", _("Run to the end"), TO_THE_END),) if reachable else ())
