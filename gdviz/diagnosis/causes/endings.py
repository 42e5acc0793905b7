"""The sentences that say where a run ended. None of them blames anything."""

from dataclasses import replace

import numpy as np

from gdviz.core.i18n import _, ngettext
from gdviz.core.text import rounded, short
from gdviz.diagnosis.causes.cause import Role, cause
from gdviz.diagnosis.causes.units import more_units, use_tanh
from gdviz.diagnosis.evidence import BottomEvidence, Evidence, whole_percent
from gdviz.diagnosis.findings import Finding, Fix, choose_the_rate, run_to_the_end, start_at, use_adam
from gdviz.diagnosis.held_out import HeldOut, held_out
from gdviz.diagnosis.level_evidence import LevelEvidence
from gdviz.engine.plan import DEFAULT_STEPS
from gdviz.objectives.reference.kernel_baseline import is_no_luck
from gdviz.training.criterion import late_cost
from gdviz.training.run import Run
from gdviz.training.trials import Trial

_MORE_PATIENCE = 100  # times, to get over a plateau
_FAR_LOWER = 0.6  # of the validation error; a longer wait always finds one that is a little lower
_LEARNT = 0.95  # of the error of guessing; the best of many steps gets a little below it by luck
_RISE = 0.1  # of the first cost
_STILL_FALLING = 0.02  # of the cost itself, over the last quarter of the run


# Runs that have a bottom


@cause("", Role.OPENING, BottomEvidence, when="converged")
def arrived(evidence: BottomEvidence) -> Finding:
    run = evidence.run
    optimum = run.objective.reference.optimum
    if optimum is None:
        sentence = ngettext(
            "Converged: after {steps} step the run is at the bottom of a valley, with a cost of {cost}. "
            "gdviz has not looked for a deeper one.",
            "Converged: after {steps} steps the run is at the bottom of a valley, with a cost of {cost}. "
            "gdviz has not looked for a deeper one.",
            run.kept_step,
        )
    elif optimum.method == "search":
        sentence = ngettext(
            "Converged: after {steps} step the run is in the deepest valley that gdviz found, with a cost "
            "of {cost}.",
            "Converged: after {steps} steps the run is in the deepest valley that gdviz found, with a cost "
            "of {cost}.",
            run.kept_step,
        )
    elif not run.objective.rows:
        sentence = ngettext(
            "Converged: after {steps} step the run is at the bottom of the bowl, with a cost of {cost}.",
            "Converged: after {steps} steps the run is at the bottom of the bowl, with a cost of {cost}.",
            run.kept_step,
        )
    elif evidence.spec.l2:
        sentence = ngettext(
            "Converged: after {steps} step the model is the best fit under the penalty λ = {l2}, with a cost "
            "of {cost}.",
            "Converged: after {steps} steps the model is the best fit under the penalty λ = {l2}, with a "
            "cost of {cost}.",
            run.kept_step,
        )
    elif _has_a_straight_boundary(run):
        sentence = ngettext(
            "Converged: after {steps} step the model has the best straight boundary, at a cost of {cost}.",
            "Converged: after {steps} steps the model has the best straight boundary, at a cost of {cost}.",
            run.kept_step,
        )
    else:
        sentence = ngettext(
            "Converged: after {steps} step the model is the best fit, with a cost of {cost}.",
            "Converged: after {steps} steps the model is the best fit, with a cost of {cost}.",
            run.kept_step,
        )
    sentence = _with_switch(sentence.format(l2=short(evidence.spec.l2), **evidence.standing), run)
    return Finding(sentence if run.kept_step == run.steps else f"{sentence} {_why_kept(run)}")


def _has_a_straight_boundary(run: Run) -> bool:
    """Another threshold moves the boundary away from the one that the cost is lowest for."""
    spec = run.plan.spec
    is_plain = spec.degree == 1 and not spec.cross_terms and spec.threshold == 0.5
    return is_plain and run.model.output.classifies and len(run.data.inputs) > 1


def _with_switch(sentence: str, run: Run) -> str:
    """Add that the run gave up its batches, if it did."""
    switch = run.plan.all_rows_from
    if switch is None or run.steps <= switch:
        return sentence
    note = _("With batches the run never settled, so from step {step} on it used all the rows.")
    return f"{sentence} {note.format(step=f'{switch:,}')}"


@cause("", Role.OPENING, Evidence)
def worse_than_at_first(evidence: Evidence) -> Finding | None:
    """This takes the place of “Not there yet”, which would suggest waiting."""
    objective = evidence.objective
    first = float(evidence.trace.cost[0])
    if evidence.run.cost <= first + max(_RISE * abs(first), objective.reference.negligible_cost):
        return None
    if evidence.steps_left is not None or objective.reference.bottomless:
        return None
    sentence = _("Worse than at the start: by step {steps} the cost has risen from {first} to {cost}.")
    sentence = sentence.format(first=objective.cost_text(first), **evidence.standing)
    return Finding(_with_switch(sentence, evidence.run))


@cause("", Role.OPENING, BottomEvidence)
def short_of_the_bottom(evidence: BottomEvidence) -> Finding:
    """Name the parameter that is furthest from its best, and how many steps are left."""
    run = evidence.run
    reference = run.objective.reference
    worst = int(np.argmax(reference.misses(run.end, evidence.bottom)))
    value = run.objective.coordinates.to_data(run.end)[worst]
    best = run.objective.coordinates.shown(evidence.bottom)[worst]
    if abs(best) < 1e-10 * min(reference.units[worst], abs(value)):
        best = 0.0  # it is only rounding
    digits = next((digits for digits in range(3, 12) if short(value, digits) != short(best, digits)), 12)
    left = evidence.steps_left
    count = rounded(left or 0)
    may_be_beaten = reference.optimum is not None and reference.optimum.method == "search"
    if left is None and may_be_beaten:
        sentence = _("Not there yet: at step {steps}, {name} is {value} and the best found is {best}.")
    elif left is None:
        sentence = _("Not there yet: at step {steps}, {name} is {value} and the best is {best}.")
    elif may_be_beaten:
        sentence = ngettext(
            "Not there yet: at step {steps}, {name} is {value} and the best found is {best}, about {left} "
            "more step away.",
            "Not there yet: at step {steps}, {name} is {value} and the best found is {best}, about {left} "
            "more steps away.",
            min(round(count), 2),
        )
    else:
        sentence = ngettext(
            "Not there yet: at step {steps}, {name} is {value} and the best is {best}, about {left} more "
            "step away.",
            "Not there yet: at step {steps}, {name} is {value} and the best is {best}, about {left} more "
            "steps away.",
            min(round(count), 2),
        )
    sentence = sentence.format(
        steps=f"{run.steps:,}",
        name=run.objective.names[worst],
        value=short(value, digits),
        best=short(best, digits),
        left=f"{count:,.0f}" if count < 1e12 else short(count, 1),
    )
    is_in_reach = left is not None and run.steps + left < DEFAULT_STEPS and not run.plan.open_ended
    return Finding(_with_switch(sentence, run), fixes=(run_to_the_end(),) if is_in_reach else ())


@cause("", Role.STORY, BottomEvidence, when="local-minimum")
def trapped(evidence: BottomEvidence) -> Finding:
    sentence = _(
        "Stuck in a local minimum: the cost is {cost} here and {best} in a deeper valley. "
        "Descent only goes downhill, so the start decides where it ends."
    ).format(cost=short(evidence.run.cost), best=evidence.objective.cost_text(evidence.lowest))
    return Finding(sentence, fixes=deepest_starts(evidence.run))


def deepest_starts(run: Run) -> tuple[Fix, ...]:
    """List starts ever nearer to the optimum, if a search found one among other valleys."""
    reference = run.objective.reference
    if run.best is None or reference.convex:
        return ()
    aside = np.eye(run.objective.size)[0] if reference.curvature is None else reference.curvature.axes[0]
    points = (run.best + share * aside / reference.distance(aside) for share in (0.3, 0.03, 0.001))
    label = _("Start in the deepest valley")
    return tuple(replace(start_at(run.objective, label, point), to_the_deepest=True) for point in points)


@cause("", Role.OPENING, Evidence)
def in_no_valley(evidence: Evidence) -> Finding | None:
    if evidence.objective.reference.bottomless:
        return None  # the remark on why it has no bottom says it better
    sentence = _("At step {steps} the cost is {cost}, and the run is not at the bottom of a valley.")
    return Finding(sentence.format(steps=f"{evidence.run.steps:,}", cost=short(evidence.run.cost)))


# Runs that keep an earlier step


def _why_kept(run: Run) -> str:
    patience = run.plan.spec.early_stopping or 0
    if run.trace.ending == "stopped-early":
        sentence = ngettext(
            "The run stopped at step {last}, after {epochs} epoch without a lower validation cost.",
            "The run stopped at step {last}, after {epochs} epochs without a lower validation cost.",
            patience,
        )
    else:
        sentence = _("The run went on to its end at step {last}, and found no lower validation cost.")
    return sentence.format(last=f"{run.steps:,}", epochs=f"{patience:,}")


@cause("", Role.STORY, Evidence, when="stopped-early")
def stopped_early(evidence: Evidence) -> Finding:
    """To stop short of the bottom is what was asked for, unless the step that is kept has learnt little."""
    run = evidence.run
    if run.kept_step:
        kept = _("Early stopping keeps the model of step {steps}, whose training cost is {cost}.")
    else:
        kept = _(
            "The model has learnt nothing: early stopping keeps the model of step 0, which is only the start."
        )
    sentence = f"{kept.format(**evidence.standing)} {_why_kept(run)}"
    baseline = evidence.baseline
    own = held_out(evidence)
    assert own is not None
    patience = _MORE_PATIENCE * (evidence.spec.early_stopping or 1)
    wait = Fix("stop", _("Wait {epochs} epochs").format(epochs=f"{patience:,}"), {"early_stopping": patience})
    if run.kept_step and own.error < _LEARNT * baseline.errors_of_guessing(own.y).mean():
        later = held_out(evidence, wait.options)
        if later is None or later.error > _FAR_LOWER * own.error:
            return Finding(sentence)
        sentence += " " + _("It stopped too soon: in a trial that waited longer, that cost fell far lower.")
        return Finding(sentence, fixes=(replace(wait, works=lambda _trial: True),), casts_doubt=True)
    if run.kept_step:
        sentence += " " + _("On the validation rows, it does little or no better than guessing.")

    def learns(trial: Trial) -> bool:
        errors = HeldOut.of([trial], baseline).errors
        return is_no_luck(errors, own.errors) and is_no_luck(errors, baseline.errors_of_guessing(own.y))

    fixes = tuple(replace(fix, works=learns) for fix in (choose_the_rate(), wait))
    return Finding(sentence, fixes=fixes, casts_doubt=True)


# Runs that are judged by their cost


def _is_still_falling(evidence: LevelEvidence) -> bool:
    """The cost falls beside its own size, as a logarithmic axis shows it."""
    costs = evidence.trace.cost
    earlier = costs[: max(1, round(0.75 * len(costs)))]
    return evidence.late_cost < (1 - _STILL_FALLING) * min(late_cost(earlier), float(earlier[-1]))


@cause("", Role.OPENING, LevelEvidence, when="converged")
def solved(evidence: LevelEvidence) -> Finding | None:
    if not evidence.is_solved:
        return None
    opening = _("Converged: at step {steps} the cost is {cost}, far below the cost of guessing.")
    sentences = [opening.format(**evidence.standing)]
    scores = evidence.run.scores["train"]
    if scores.accuracy is None and scores.r2 is not None and scores.r2 > 0:
        explained = _("The model explains {share} of the variance in the training rows.")
        sentences.append(explained.format(share=whole_percent(scores.r2)))
    if evidence.is_hopping:
        sentences.append(_("The steps still hop from side to side."))
    elif _is_still_falling(evidence):
        sentences.append(_("More steps may shrink the cost further."))
    return Finding(" ".join(sentences))


@cause("", Role.OPENING, LevelEvidence, when="converged")
def levelled_off(evidence: LevelEvidence) -> Finding:
    if evidence.is_hopping:
        sentence = _(
            "Converged, but still oscillating: at step {steps} the cost is {cost}, and the steps hop from "
            "side to side of a valley."
        )
    elif _is_still_falling(evidence):
        sentence = _(
            "Converged for practical purposes: at step {steps} the cost is {cost}. It still falls slowly, "
            "and many more steps may lower it further."
        )
    else:
        sentence = ngettext(
            "Converged: after {steps} step the cost has levelled off at {cost}.",
            "Converged: after {steps} steps the cost has levelled off at {cost}.",
            evidence.run.steps,
        )
    return Finding(sentence.format(**evidence.standing))


@cause("", Role.OPENING, LevelEvidence)
def still_on_its_way(evidence: LevelEvidence) -> Finding:
    if not evidence.is_level or evidence.is_solved:
        sentence = _("Not there yet: at step {steps} the cost is {cost}.")
    elif evidence.is_hopping:
        sentence = _("Stalled: at step {steps} the cost is {cost}, and the steps hop from side to side.")
    else:
        sentence = _("Stalled: at step {steps} the cost is {cost}, and it hardly falls.")
    return Finding(sentence.format(**evidence.standing))


@cause("", Role.STORY, LevelEvidence, when="local-minimum")
def unlucky(evidence: LevelEvidence) -> Finding:
    trials = evidence.other_starts()
    seeds = [seed for seed, trial in trials.items() if evidence.is_solved_by(trial)]
    sentence = ngettext(
        "An unlucky start: the cost is stuck at {cost}. With the same settings, {count} of {starts} other "
        "starts solves this.",
        "An unlucky start: the cost is stuck at {cost}. With the same settings, {count} of {starts} other "
        "starts solve this.",
        len(seeds),
    ).format(count=len(seeds), starts=len(trials), **evidence.standing)
    if any(trial is None or trial.was_cut_short for seed, trial in trials.items() if seed not in seeds):
        sentence += " " + _("Some of the others were stopped for lack of time, and may solve it too.")
    if evidence.is_hopping:
        sentence += " " + _("The steps still hop from side to side.")
    starts = (Fix("start", _("Try another start"), evidence.another_start(seed)) for seed in seeds)
    return Finding(sentence, fixes=(*starts, *more_units(evidence)[:1]))


_EXPLAINS_IT = ("separable", "perfect-predictor", "missing-class", "overfit", "underfit")


@cause("", Role.REASON, Evidence, unless=_EXPLAINS_IT)
def cannot_tell(evidence: Evidence) -> Finding:
    sentence = _("gdviz cannot tell what holds it back. Compare it with a run under other settings.")
    return Finding(sentence, fixes=deepest_starts(evidence.run))


@cause("", Role.REASON, LevelEvidence, unless=_EXPLAINS_IT)
def missed_pattern(evidence: LevelEvidence) -> Finding | None:
    """No cause of the missed pattern was found, but two changes are still worth a trial."""
    finding = cannot_tell.test(evidence) if evidence.misses_a_pattern else None
    if finding is None:
        return None
    adam = use_adam()
    if evidence.spec.optimizer != "adam" and evidence.is_beaten_by(evidence.trials.rerun(adam.options)):
        sentence = _(
            "The data has a pattern that it has not learnt. With Adam, the same network learns more."
        )
        return Finding(sentence, fixes=(adam,))
    return replace(finding, fixes=use_tanh(evidence))
