"""The verdict on a run with no known bottom: how it ended, why, and the fixes that work."""

from collections.abc import Sequence
from dataclasses import replace

from gdviz.core.i18n import _, ngettext
from gdviz.explain.descent_findings import cannot_tell, last_resorts, why_diverged
from gdviz.explain.findings import Finding, Fix
from gdviz.explain.network import model_findings as of_model
from gdviz.explain.network import step_findings as of_steps
from gdviz.runs.inquiry import Inquiry
from gdviz.runs.run import Run
from gdviz.runs.trials import WORK

_FIX_WORK = 3 * WORK
_MOST_FIXES = 3


def network_findings(run: Run) -> list[Finding]:
    inquiry = run.inquiry
    if run.status == "diverged":
        return [*why_diverged(run), *filter(None, [of_model.unscaled(inquiry)])]
    overfit = list(filter(None, [of_model.overfit(inquiry)]))
    if run.status == "converged":
        return [_levelled(run), *overfit]
    if run.status == "local-minimum":
        return [_unlucky(run), *overfit]
    return [_not_there(run), *_reasons(inquiry), *overfit]


def _standing(run: Run) -> dict[str, str]:
    """The step, and the cost with a classifier's accuracy."""
    cost = run.landscape.cost_text(run.cost)
    accuracy = run.scores["train"].accuracy
    if accuracy is not None:
        # Rounding must not turn a few wrong rows into 100%.
        share = f"{accuracy:.0%}" if not 0.99 < accuracy < 1 else f"{min(accuracy, 0.999):.1%}"
        cost = _("{cost} ({share} of the training rows right)").format(cost=cost, share=share)
    return {"steps": f"{run.steps:,}", "cost": cost}


def _levelled(run: Run) -> Finding:
    if run.inquiry.only_guesses:
        sentence = _(
            "No better than guessing: the cost has levelled off at {cost}. gdviz cannot tell whether these "
            "features hold a pattern to learn."
        )
        return Finding(sentence.format(**_standing(run)), ("at-chance",), spoils_success=True)
    sentence = ngettext(
        "Converged: after {steps} step the cost has levelled off at {cost}.",
        "Converged: after {steps} steps the cost has levelled off at {cost}.",
        run.steps,
    )
    return Finding(sentence.format(**_standing(run)))


def _unlucky(run: Run) -> Finding:
    inquiry = run.inquiry
    trials = inquiry.other_starts()
    seeds = [seed for seed, trial in trials.items() if inquiry.is_solved_by(trial)]
    sentence = ngettext(
        "An unlucky start: the cost is stuck at {cost}. With the same settings, {count} of {starts} other "
        "starts solves this.",
        "An unlucky start: the cost is stuck at {cost}. With the same settings, {count} of {starts} other "
        "starts solve this.",
        len(seeds),
    )
    if any(trial is None or trial.was_cut_short for seed, trial in trials.items() if seed not in seeds):
        sentence += " " + _("Some of the others were cut short, and may solve it too.")
    sentence = sentence.format(count=len(seeds), starts=len(trials), **_standing(run))
    starts = (Fix("start", _("Try another start"), inquiry.another_start(seed)) for seed in seeds)
    return Finding(sentence, (), (*starts, *of_model.larger(inquiry)[:1]))


def _not_there(run: Run) -> Finding:
    if run.inquiry.is_level and (run.inquiry.misses_a_pattern or run.inquiry.idle_units):
        sentence = _("Stalled: at step {steps} the cost is {cost}, and it hardly falls.")
    else:
        sentence = _("Not there yet: at step {steps} the cost is {cost}.")
    return Finding(sentence.format(**_standing(run)))


def _reasons(inquiry: Inquiry) -> list[Finding]:
    """The deepest first: a rate or a scale can be what kills or saturates the units."""
    idle = of_model.idle_units(inquiry)
    if idle and "symmetric-start" in idle.causes:
        return [idle]
    found = of_model.unscaled(inquiry) or of_steps.thrown_off(inquiry) or of_model.penalised(inquiry)
    if found:
        return [found, replace(idle, fixes=())] if idle else [found]
    if idle:
        return [idle]
    if found := of_model.vanishing(inquiry) or of_steps.timid(inquiry):
        return [found]
    of_descent = of_steps.restless(inquiry) or of_steps.needs_steps(inquiry)
    found = of_model.too_simple(inquiry) or of_descent
    return [found or Finding(cannot_tell().sentence, (), of_model.other_ways(inquiry))]


def working_fixes(findings: Sequence[Finding], run: Run) -> tuple[Fix, ...]:
    """Those that a trial bears out. Where some solve the data, those that merely help are left out."""
    offers = [(fix, finding.causes) for finding in findings for fix in finding.fixes]
    working = _working(offers, run)
    if not working and run.status in ("unfinished", "diverged"):
        working = _working([(fix, ()) for fix in (*last_resorts(run), of_model.use_adam())], run)[:1]
    return tuple(working[:_MOST_FIXES])


def _working(offers: Sequence[tuple[Fix, tuple[str, ...]]], run: Run) -> list[Fix]:
    inquiry = run.inquiry
    yardstick = inquiry.landscape.yardstick
    solving: dict[str, Fix] = {}
    helping: dict[str, Fix] = {}
    for fix, causes in offers:
        if fix.code in solving or run.plan.spec.changed(**fix.options) == run.plan.spec:
            continue
        overfits = "overfit" in causes
        trial = inquiry.changed(fix.options, _FIX_WORK, sampled=not overfits)
        if trial is None or not trial.has_descended:
            continue
        if overfits:
            if of_model.does_better_on_test(inquiry, inquiry.test_errors(trial.landscape, trial.end)):
                solving[fix.code] = fix
        elif of_steps.is_mended(inquiry, trial, fix):
            (helping if yardstick.leaves_a_pattern(trial.errors) else solving).setdefault(fix.code, fix)
    return list((solving or helping).values())
