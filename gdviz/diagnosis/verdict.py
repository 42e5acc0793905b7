"""A verdict is one or two plain sentences on how a run ended, with its causes and the fixes that work."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gdviz.core.errors import InputError
from gdviz.diagnosis.causes.cause import Cause, Role
from gdviz.diagnosis.causes.table import CAUSES
from gdviz.diagnosis.evidence import Evidence, Mending
from gdviz.diagnosis.findings import Finding, Fix
from gdviz.diagnosis.program_evidence import ProgramEvidence
from gdviz.diagnosis.status import evidence_for
from gdviz.training.run import Run
from gdviz.training.trials import Trial, Trials

_MOST_FIXES = 3


@dataclass(frozen=True)
class Verdict:
    status: str
    findings: tuple[Finding, ...]  # how it ended, then why
    steps_left: float | None = None
    fixes: tuple[Fix, ...] = ()

    @property
    def causes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(cause for finding in self.findings for cause in finding.causes))

    @property
    def warns(self) -> bool:
        return any(finding.causes or finding.casts_doubt for finding in self.findings)

    @property
    def text(self) -> str:
        """It says how the run ended, and the first reason. A second fits beside a divergence."""
        first, *reasons = self.findings
        if self.status == "diverged":
            said = reasons[:2]
        else:
            said = sorted(reasons, key=lambda finding: (not finding.causes, not finding.casts_doubt))[:1]
        return " ".join(finding.sentence for finding in (first, *said))


def judge(run: Run) -> Verdict:
    """Return the verdict with the fixes that work."""
    return with_fixes(diagnose(run), run)


def diagnose(run: Run, trials: Trials | None = None) -> Verdict:
    """Go down the table of causes. The fixes are left out, since each takes a trial run."""
    evidence = evidence_for(run, trials)
    remarks = all_found(Role.REMARK, evidence)
    if evidence.status == "converged" and any(finding.spoils_success for finding in remarks):
        remarks.sort(key=lambda finding: not finding.spoils_success)
        return Verdict(evidence.status, tuple(remarks))
    if story := _first(Role.STORY, evidence, remarks):
        return Verdict(evidence.status, (*story, *remarks))
    findings = (*_first(Role.OPENING, evidence, remarks), *_first(Role.REASON, evidence, remarks), *remarks)
    return Verdict(evidence.status, findings, evidence.steps_left)


def _in_role(role: Role) -> list[Cause]:
    return [cause for cause in CAUSES if cause.role is role]


def all_found(role: Role, evidence: Evidence | ProgramEvidence) -> list[Finding]:
    found: list[Finding] = []
    for cause in _in_role(role):
        found += cause.findings(evidence, found)
    return found


def _first(role: Role, evidence: Evidence, remarks: Sequence[Finding]) -> list[Finding]:
    return next(filter(None, (cause.findings(evidence, remarks) for cause in _in_role(role))), [])


def with_fixes(verdict: Verdict, run: Run, trials: Trials | None = None) -> Verdict:
    """Add the fixes that a trial bears out. Those that only help give way to any that solve the problem."""
    evidence = evidence_for(run, trials)
    offers = [(fix, finding.causes) for finding in verdict.findings for fix in finding.fixes]
    fixes = _working(evidence, offers, _MOST_FIXES)
    if not fixes and verdict.status in ("unfinished", "diverged"):
        tried = [fix.options for fix, _causes in offers]
        fixes = _working(
            evidence, [(fix, ()) for fix in evidence.last_resorts if fix.options not in tried], 1
        )
    return replace(verdict, fixes=tuple(replace(fix, works=None) for fix in fixes))


def _working(evidence: Evidence, offers: Sequence[tuple[Fix, tuple[str, ...]]], most: int) -> list[Fix]:
    found: dict[Mending, dict[str, Fix]] = {mending: {} for mending in Mending}
    solving = found[Mending.SOLVES]
    for offered, causes in offers:
        if len(solving) < most and offered.code not in solving:
            fix = replace(offered, options=evidence.trials.on_the_same_rows(offered.options))
            fix = _from_the_same_start(fix, evidence.run)
            alike = found[_mending(evidence, fix, causes)]
            if all(_changes(fix, evidence) != _changes(other, evidence) for other in alike.values()):
                alike.setdefault(fix.code, fix)
    return list((solving or found[Mending.HELPS]).values())[:most]


def _changes(fix: Fix, evidence: Evidence) -> object:
    """Two fixes may differ only in options that the run has already, and are then one."""
    options = {name: value for name, value in fix.options.items() if value != getattr(evidence.spec, name)}
    return options, fix.without


def _from_the_same_start(fix: Fix, run: Run) -> Fix:
    """An auto rate brings an auto start with it, and a fix of the steps must not take the credit for that."""
    spec = run.plan.spec
    if "start" in fix.options or spec.has_auto_start or "learning_rate" not in fix.options:
        return fix
    at_that_rate = spec.changed(learning_rate=fix.options["learning_rate"])
    if at_that_rate.first_weights != spec.first_weights:
        return replace(fix, options={"init": spec.first_weights, **fix.options})
    if not at_that_rate.has_auto_start:
        return fix
    return replace(fix, options={**fix.options, "start": run.objective.coordinates.pivot})


def _mending(evidence: Evidence, fix: Fix, causes: tuple[str, ...]) -> Mending:
    try:
        changes_nothing = evidence.spec.changed(**fix.options) == evidence.spec and not fix.without
    except InputError:  # as for a start past the limits
        return Mending.FAILS
    if changes_nothing:  # on a sample of the rows, even that may arrive
        return Mending.FAILS
    # A sample would have other validation rows.
    most_rows = None if evidence.spec.early_stopping or "overfit" in causes else evidence.fix_rows
    mended = evidence.trials.run(fix.options, evidence.fix_work, most_rows, fix.without)
    if mended is None or mended.trace.ending == "diverged":
        return Mending.FAILS
    if mended.cost > mended.trace.cost[0] + 1e-9 * abs(mended.cost):
        return Mending.FAILS
    if fix.works is not None:
        return Mending.SOLVES if fix.works(Trial.of(mended)) else Mending.FAILS
    return evidence.mending(mended, fix, lambda: not set(causes).isdisjoint(diagnose(mended).causes))
