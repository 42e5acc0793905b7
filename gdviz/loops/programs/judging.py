"""Judge a learner's model, data and settings by how the model behaves.

One fault can hide another. So a copy is first given the remedies of all the suspects together. Then each is
taken away in turn, and a suspect is named if the copy does clearly worse without its remedy.
"""

from dataclasses import replace

import numpy as np

from gdviz.core.i18n import _
from gdviz.diagnosis.causes.cause import Role
from gdviz.diagnosis.findings import Finding
from gdviz.diagnosis.program import CodeFix, Program
from gdviz.diagnosis.program_evidence import USELESS, ProgramEvidence
from gdviz.diagnosis.program_trials import ProgramTrials, Remedy, Suspicion
from gdviz.diagnosis.verdict import all_found
from gdviz.loops.checks.report import Check


@np.errstate(all="ignore")
def with_troubles(check: Check, program: Program) -> Check:
    """Add to a check of the steps what holds the model back, and the fixes that trials on a copy bear out."""
    if not (np.isfinite(program.x).all() and np.isfinite(program.y).all()):
        sentence = _("The data holds NaN or infinite values. Fill them in, or leave those rows out.")
        return check.with_findings([Finding(sentence, ("missing-value",))])
    evidence = ProgramEvidence(program)
    findings, fixes = _inquire(evidence) if evidence.can_be_scored else ([], [])
    findings += all_found(Role.REMARK, evidence)
    return replace(check.with_findings(findings or _doubts(evidence)), fixes=tuple(fixes))


def _doubts(evidence: ProgramEvidence) -> list[Finding]:
    """A model that has plainly failed must not look like a success for want of a cause."""
    if not np.isfinite(evidence.outputs).all():
        return [Finding(_("The model's outputs are NaN or infinite, and no trial showed why."))]
    if (
        evidence.can_be_scored
        and evidence.program.loss.kind != "other"
        and evidence.error >= evidence.guessing > 0
    ):
        return [
            Finding(_("The model scores no better than one answer for all rows, and no trial showed why."))
        ]
    return []


def _inquire(evidence: ProgramEvidence) -> tuple[list[Finding], list[CodeFix]]:
    trials = ProgramTrials(evidence)
    suspects = {each.remedies[0]: each for each in _suspicions(Role.SUSPECT, evidence)}
    named = [remedy for remedy, each in suspects.items() if each.is_certain]
    kept = list(named)
    settings: dict[Remedy, Suspicion] = {}
    if evidence.leaves_a_pattern(evidence.error):
        tuning = list(_settings(evidence, trials, list(suspects)))[:1]
        best = trials.error([*suspects, *tuning])
        if evidence.is_lower(best, evidence.error):
            kept = list(suspects)
        for remedy in [each for each in reversed(kept) if each not in named]:
            others = [each for each in kept if each is not remedy]
            without = trials.error(others + tuning)
            if evidence.is_lower(best, min(without, suspects[remedy].must_beat)):
                named.append(remedy)
            elif not (np.isnan(without) or evidence.is_lower(best, without)):
                kept = others
        settings = _settings(evidence, trials, kept)
    offers = [[*kept, remedy] for remedy in settings] or [kept]
    fixes = [
        trials.fix(each) for each in offers if each and trials.error(each) <= min(evidence.error, USELESS)
    ]
    findings: list[Finding] = [each for remedy, each in suspects.items() if remedy in named]
    if findings and settings:
        findings.append(Finding(_("With that fixed, a copy of your model still has another problem.")))
    return [*findings, *settings.values()], fixes


def _suspicions(role: Role, evidence: ProgramEvidence) -> list[Suspicion]:
    return [each for each in all_found(role, evidence) if isinstance(each, Suspicion)]


def _settings(
    evidence: ProgramEvidence, trials: ProgramTrials, given: list[Remedy]
) -> dict[Remedy, Suspicion]:
    """Find a rate and a number of epochs, best first, that each help a copy with the given remedies."""
    if given and not evidence.leaves_a_pattern(trials.error(given)):
        return {}
    offers = {remedy: each for each in _suspicions(Role.SETTING, evidence) for remedy in each.remedies}
    found: list[Remedy] = []
    # Time may run out, so the first remedy of each suspicion is tried before any second one.
    for remedy in sorted(offers, key=lambda each: offers[each].remedies.index(each)):
        if any(other.change.keys() == remedy.change.keys() for other in found):
            continue
        error = trials.error([*given, remedy])
        if frozenset([*given, remedy]) in trials.lucky:
            continue
        if evidence.is_lower(error, evidence.error) and evidence.is_lower(error, trials.error(given)):
            found.append(remedy)
    errors = {remedy: trials.error([*given, remedy]) for remedy in found}
    found.sort(key=errors.__getitem__)
    # Any short run gains from a higher rate and from more epochs, so the one that gains far less is no fault.
    return {each: offers[each] for each in found if not evidence.is_lower(errors[found[0]], errors[each])}
