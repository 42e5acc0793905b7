"""The verdict on a run with no known bottom: how it ended, why, and the fixes that work."""

from collections.abc import Sequence
from dataclasses import replace

from gdviz.core.i18n import _, ngettext
from gdviz.explain.descent_findings import last_resorts, why_diverged
from gdviz.explain.findings import Finding, Fix
from gdviz.explain.network import model_findings as of_model
from gdviz.explain.network import step_findings as of_steps
from gdviz.explain.standing import standing, whole_percent, worse_than_at_first
from gdviz.runs.inquiry import Inquiry
from gdviz.runs.levelling import is_hopping, is_solved, is_still_falling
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
        return [_converged(run), *overfit]
    if run.status == "local-minimum":
        return [_unlucky(run), *overfit]
    if overfit and inquiry.closer_fit and not inquiry.idle_units:
        return [_not_there(run), *overfit]  # the test rows show that a closer fit would be of noise
    return [_not_there(run), *_reasons(inquiry), *overfit]


def _converged(run: Run) -> Finding:
    costs = run.trace.cost
    if is_solved(run.plan, costs):
        return _solved(run)
    if run.inquiry.only_guesses:
        sentence = _(
            "No better than guessing: the cost has levelled off at {cost}. gdviz cannot tell whether these "
            "features hold a pattern to learn."
        )
        return Finding(sentence.format(**standing(run)), ("at-chance",), spoils_success=True)
    if is_hopping(run.plan, run.trace):
        sentence = _(
            "Converged, but not at rest: at step {steps} the cost is {cost}, and the steps hop from side to "
            "side of a valley, because the learning rate is too high for them to settle."
        )
    elif is_still_falling(costs):
        sentence = _(
            "Converged for practical purposes: at step {steps} the cost is {cost}. It still falls slowly, "
            "and many more steps may lower it further."
        )
    else:
        sentence = ngettext(
            "Converged: after {steps} step the cost has levelled off at {cost}.",
            "Converged: after {steps} steps the cost has levelled off at {cost}.",
            run.steps,
        )
    return Finding(sentence.format(**standing(run)))


def _solved(run: Run) -> Finding:
    """Its cost may be far from level, on a logarithmic axis."""
    sentences = [_("Converged: at step {steps} the cost is {cost}, next to nothing beside that of guessing.")]
    scores = run.scores["train"]
    if scores.accuracy is None and scores.r2 is not None and scores.r2 > 0:
        explained = _("The model explains {share} of the variation in the training rows.")
        sentences.append(explained.format(share=whole_percent(scores.r2)))
    if is_hopping(run.plan, run.trace):
        sentences.append(_("The steps still hop from side to side."))
    elif is_still_falling(run.trace.cost):
        sentences.append(_("More steps may shrink the cost further."))
    return Finding(" ".join(sentences).format(**standing(run)))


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
    if is_hopping(run.plan, run.trace):
        sentence += " " + _("The steps still hop from side to side.")
    sentence = sentence.format(count=len(seeds), starts=len(trials), **standing(run))
    starts = (Fix("start", _("Try another start"), inquiry.another_start(seed)) for seed in seeds)
    return Finding(sentence, (), (*starts, *of_model.larger(inquiry)[:1]))


def _not_there(run: Run) -> Finding:
    inquiry = run.inquiry
    if worse := worse_than_at_first(run):
        return worse
    if not inquiry.is_level:
        sentence = _("Not there yet: at step {steps} the cost is {cost}.")
    elif is_hopping(run.plan, run.trace):
        sentence = _("Stalled: at step {steps} the cost is {cost}, and the steps hop from side to side.")
    else:
        sentence = _("Stalled: at step {steps} the cost is {cost}, and it hardly falls.")
    return Finding(sentence.format(**standing(run)))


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
    if found := of_model.closer_fit(inquiry) or of_model.vanishing(inquiry) or of_steps.timid(inquiry):
        return [found]
    of_descent = of_steps.restless(inquiry) or of_steps.needs_steps(inquiry)
    found = of_model.too_simple(inquiry) or of_descent
    unknown = _("gdviz cannot tell what holds it back. Compare it with a run under other settings.")
    return [found or Finding(unknown, (), of_model.other_ways(inquiry))]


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
            (helping if yardstick.may_leave_a_pattern(trial.errors) else solving).setdefault(fix.code, fix)
    return list((solving or helping).values())
