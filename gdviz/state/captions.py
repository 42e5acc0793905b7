"""What is said with the pictures of finished runs: the diagnosis, the verdict, and each step's numbers."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass, replace

from gdviz.core.i18n import _
from gdviz.core.text import listing, percent, short
from gdviz.diagnosis.program import CodeFix
from gdviz.diagnosis.verdict import Verdict, diagnose
from gdviz.explain.summary import readouts, settings_sentence
from gdviz.loops import Check
from gdviz.state.scene import Results

STATUS_TONES = {
    "converged": "good",
    "stopped-early": "good",
    "unfinished": "warn",
    "local-minimum": "warn",
    "diverged": "bad",
}
_OUTCOME_TONES = {"right": "good", "undecided": "warn", "wrong": "bad"}


@dataclass(frozen=True)
class Statement:
    text: str
    tone: str = "plain"
    heading: str = ""
    fixes: tuple[tuple[str, str], ...] = ()  # each is a sentence and its code


def verdict_tone(verdict: Verdict) -> str:
    tone = STATUS_TONES[verdict.status]
    return "warn" if tone == "good" and verdict.warns else tone


def diagnosis_caption(check: Check) -> Statement:
    is_flawed = check.outcome == "right" and (check.cause or check.troubles)
    tone = "warn" if is_flawed else _OUTCOME_TONES[check.outcome]
    fixes = tuple((_fix_sentence(fix), fix.code) for fix in check.fixes)
    return Statement(check.message, tone, _("Diagnosis"), fixes)


def _fix_sentence(fix: CodeFix) -> str:
    score, write = (_("accuracy"), percent) if fix.score == "accuracy" else ("RMSE", short)
    sentence = _("{fix} (tried on a copy: {score} {before} → {after})")
    return sentence.format(fix=fix.label, score=score, before=write(fix.before), after=write(fix.after))


def captions_of(results: Results) -> tuple[Statement, ...]:
    """A verdict takes every step to be right, so of a watched loop it is the right run that gets one."""
    if results.watched and len(results.runs) == 1:
        return (diagnosis_caption(results.watched),)
    verdict = diagnose(results.repeatable)
    said = Statement(verdict.text, verdict_tone(verdict), _("How the run ends"))
    if not results.watched:
        return (replace(said, heading=results.names[0]) if len(results.runs) > 1 else said,)
    diagnosis = diagnosis_caption(results.watched)
    if said.text in diagnosis.text:  # it tells why a right loop fails
        return (diagnosis,)
    return diagnosis, replace(said, heading=_("How the right loop ends"))


def run_description(results: Results) -> str:
    """Say which run the pictures show: its model, its data and its settings."""
    if results.watched and len(results.runs) == 1:  # only the check knows the loop's own settings
        return results.watched.reading
    plan = results.repeatable.plan
    spec = plan.spec
    model = spec.formula.text if spec.formula else _(spec.output.label)
    if spec.uses("activation"):
        sizes = ", ".join(map(str, spec.hidden or ()))
        model += ", " + _("hidden layers of {sizes} ({name})").format(sizes=sizes, name=spec.activation)
    if data := results.data:
        model += f": {listing([field.name for field in data.inputs])} → {data.target.name}"
    whose = f"{results.names[-1 if results.watched else 0]}: " if len(results.runs) > 1 else ""
    return f"{model} · {whose}{settings_sentence(plan)}"


def step_numbers(results: Results, steps: Sequence[int], last: int | None) -> list[str]:
    """Write the numbers of these rising steps. A watched loop and the right one each have a line."""
    if results.runs[0] is None:
        return [""] * len(steps)
    if not results.watched:
        told = readouts(results.runs[0], steps, last)
        return ["   ".join(part.replace(" ", "\xa0") for part in parts) for parts in told]
    lines = []
    for number, run in reversed(results.numbered):
        told = readouts(run, steps, last)
        # Without this, its last ordinary numbers would pass for those of later steps.
        ended = _("(at step {step}, the last that can be drawn)").format(step=f"{run.steps:,}")
        for parts in told[bisect(steps, run.steps) :]:
            parts.append(ended)
        lines.append([f"{results.names[number]}:  {'  '.join(parts[1:])}" for parts in told])
    return list(map("\n".join, zip([parts[0] for parts in told], *lines, strict=True)))
