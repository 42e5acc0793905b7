"""A model may be too simple for its data, or be held back by its penalty."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from gdviz.core.i18n import _
from gdviz.core.text import percent, rounded, short
from gdviz.diagnosis.causes.cause import Role, cause
from gdviz.diagnosis.causes.units import FLAT_UNITS, more_units, use_tanh
from gdviz.diagnosis.evidence import LITTLE_BETTER, Evidence, whole_percent
from gdviz.diagnosis.findings import AFRESH, ON_AUTO, Finding, Fix, take_steps, use_adam, use_degree
from gdviz.diagnosis.held_out import LEAST_ROWS, LUCK, HeldOut, best_held_out, held_out
from gdviz.diagnosis.level_evidence import REDRAWN, LevelEvidence
from gdviz.objectives.models.model import Model, Scores
from gdviz.objectives.reference.kernel_baseline import is_no_luck
from gdviz.objectives.reference.one_layer import OneLayerReference
from gdviz.objectives.reference.reference import FittedReference
from gdviz.training.trials import TRIAL_WORK, Trial

_FAIR_STEPS = 2_000  # of Adam, before a network is said to be unable
_CLEARLY = 0.3  # the share by which kernel regression must beat a straight boundary
_EXPLAIN_THE_ERROR = ("missing-class", "too-simple", "overfit")


def hidden_layers(evidence: Evidence, reference: FittedReference, *, mends_a_cause: bool) -> tuple[Fix, ...]:
    """List networks for a classifier that has none. To mend a cause, they must learn more than noise."""
    baseline = reference.baseline
    before = baseline.errors(reference.model, evidence.run.end)
    if mends_a_cause and not baseline.leaves_a_pattern(before):
        return ()

    def learns_the_pattern(trial: Trial) -> bool:
        after = baseline.errors(trial.model, trial.end)
        return baseline.is_lower(after, before) and not baseline.hints_at_a_pattern(after)

    options = AFRESH | {"scale": "auto"}
    return (
        Fix("hidden", _("Add a hidden layer"), options | {"hidden": (4,)}, works=learns_the_pattern),
        Fix("hidden", _("Add two hidden layers"), options | {"hidden": (8, 8)}, works=learns_the_pattern),
    )


@cause("too-simple", Role.REMARK, Evidence, OneLayerReference, when="converged", unless=("at-chance",))
def too_straight(evidence: Evidence, reference: OneLayerReference) -> Finding | None:
    """A classifier's rows predict each other better than its best fit does."""
    if not reference.model.output.classifies:
        return None
    baseline = reference.baseline
    errors = baseline.errors(reference.model, evidence.run.end)
    if not (baseline.holds_out and baseline.may_leave_a_pattern(errors)):
        return None
    if evidence.spec.l2:  # what a penalty holds back is not the fault of the model's shape
        free = evidence.trials.best_fit({"l2": 0.0})
        if free is None or not baseline.may_leave_a_pattern(errors := baseline.errors(free.model, free.end)):
            return None
    # A weak gain may only be the straight pattern that the model has already found.
    if baseline.leaves_a_pattern(errors) and baseline.is_lower(baseline.left_out_errors, errors, _CLEARLY):
        sentence = _(
            "But the model is too simple for this data: the classes form a pattern that its boundary cannot "
            "follow."
        )
        if errors.mean() >= LITTLE_BETTER * baseline.guessing:
            sentence = _(
                "But the model is too simple for this data: it does little better than guessing, and the "
                "classes form a pattern that its boundary cannot follow."
            )
        return Finding(sentence, fixes=hidden_layers(evidence, reference, mends_a_cause=True))
    if not (baseline.errs_on_few_rows(errors) and baseline.left_out_errors.mean() < errors.mean()):
        return None
    fix = hidden_layers(evidence, reference, mends_a_cause=False)[0]
    trial = evidence.trials.rerun(fix.options, TRIAL_WORK / 5)
    if trial is None or _training_scores(evidence, trial).accuracy != 1:
        return None
    sentence = _("A hidden layer gets them all right, though with so few rows it may be learning noise.")
    return Finding(sentence, fixes=(fix,), casts_doubt=True)


def _training_scores(evidence: Evidence, trial: Trial) -> Scores:
    return trial.model.scores(trial.model.examples.train, trial.end, evidence.spec.threshold)


@cause("too-simple", Role.REASON, LevelEvidence)
def too_few_units(evidence: LevelEvidence) -> Finding | None:
    """Well trained from several starts, this size misses a pattern. A larger one learns it."""
    if not evidence.misses_a_pattern or evidence.is_solved_by(evidence.at_its_best):
        return None
    well = REDRAWN | {"optimizer": "adam", "scale": "auto", "batch_size": None, "l2": 0.0}
    own = []
    for seed in evidence.few_seeds:
        trial = evidence.trials.rerun(well | {"seed": seed})
        if trial is None or evidence.is_solved_by(trial):
            return None
        if trial.was_cut_short and trial.steps < _FAIR_STEPS:
            return None
        own.append(trial)
    best = min(own, key=lambda trial: float(evidence.least_errors_of(trial).mean()))
    fixes = more_units(evidence)
    larger = [(index, well | {"hidden": fix.options["hidden"]}) for index, fix in enumerate(fixes)]
    if len(evidence.layers.hidden) == 1 and not evidence.is_beaten_by(best, evidence.at_its_best):
        # Such a network needs no Adam. So its fixes go first, since they have to be compiled in any case.
        larger = [(index, dict(fix.options)) for index, fix in enumerate(fixes[:2])] + larger
    for index, options in larger:
        trial = evidence.trials.rerun(options)
        if evidence.is_solved_by(trial) and evidence.is_beaten_by(trial, best):
            sentence = _(
                "The network is too simple for this data: it missed the pattern from every start that gdviz "
                "tried, and one with more hidden units learns it."
            )
            label = _("{change}, with Adam").format(change=fixes[index].label)
            with_adam = Fix("hidden", label, {**fixes[index].options, "optimizer": "adam"})
            return Finding(sentence, fixes=(*fixes[index:], with_adam))
    return None


@cause("", Role.REASON, LevelEvidence, unless=("overfit",))
def closer_fit(evidence: LevelEvidence) -> Finding | None:
    """Say what a real run measured. That names no cause, since the rows that the run misses may be noise."""
    found = evidence.closer_fit
    if found is None:
        return None
    scores = _training_scores(evidence, found.trial)
    if scores.accuracy is None:
        result = _("{run} explains {share} of the variance, though with so few rows some may be noise.")
    else:
        result = _("{run} gets {share} right, though with so few rows it may be learning noise.")
    runs = {
        "steps": _("A longer run"),
        "start": _("Another start"),
        "tanh": _("The same network with tanh"),
        "hidden": _("A network with more units"),
    }
    share = (scores.r2 or 0.0) if scores.accuracy is None else scores.accuracy
    fixes = [*use_tanh(evidence), *more_units(evidence)[:2]]
    if found.change == "steps":
        fixes.insert(0, take_steps(found.options["steps"]))
    elif found.change == "start":
        fixes.insert(0, Fix("start", _("Try another start"), found.options))
    return Finding(result.format(run=runs[found.change], share=whole_percent(share)), fixes=tuple(fixes))


@cause("", Role.REASON, LevelEvidence)
def beaten_by_a_line(evidence: LevelEvidence) -> Finding | None:
    if not (evidence.is_level and evidence.criterion.is_beaten_by_a_line(evidence.trace.cost)):
        return None
    line = evidence.objective.cost_text(evidence.reference.line_cost or 0.0)
    sentence = _("Even without hidden layers, the model gets to a lower cost: {cost}.").format(cost=line)
    plain = Fix("hidden", _("Remove the hidden layers"), AFRESH | {"hidden": None, "scale": "auto"})

    def is_lower(trial: Trial) -> bool:
        return bool(evidence.errors_of(trial).mean() < evidence.errors.mean())

    return Finding(sentence, fixes=(use_adam(), replace(plain, works=is_lower)))


def _weaker_penalties(evidence: Evidence, options: Mapping[str, Any]) -> list[Fix]:
    """The scaling stays as it is, since it decides which weights the penalty measures."""
    label = _("Use λ = {l2}")
    weaker = [rounded(evidence.spec.l2 / factor, 1) for factor in (10, 100)]
    fixes = [Fix("penalty", label.format(l2=short(each)), {**options, "l2": each}) for each in weaker]
    return [*fixes, Fix("penalty", _("Remove the penalty"), {**options, "l2": 0.0})]


@cause("weight-decay", Role.REASON, LevelEvidence, leads_to=FLAT_UNITS)
def strong_penalty(evidence: LevelEvidence) -> Finding | None:
    """A network misses a pattern of its own training rows, which it learns without the penalty."""
    l2 = evidence.spec.l2
    if not l2 or not evidence.ends_far_lower({"l2": 0.0}):
        return None
    sentence = _("The penalty λ = {l2} is too strong: it keeps the weights too small to learn the pattern.")
    return Finding(sentence.format(l2=short(l2)), fixes=tuple(_weaker_penalties(evidence, {})))


def _more_terms(evidence: Evidence, model: Model) -> list[Fix]:
    """A plain line is what the user asked for, unless they are choosing a model or can see a bend missed."""
    spec = evidence.spec
    examples = model.examples
    is_a_curve = spec.degree > 1 or len(examples.data.inputs) == 1
    is_chosen = examples.validation or (examples.test and is_a_curve)
    if not (is_chosen and model.terms and model.forward.is_linear):
        return []
    return [use_degree(spec.degree + more) for more in (1, 2, 4)]


@cause("underfit", Role.REMARK, Evidence, Model, when="converged unfinished", unless=_EXPLAIN_THE_ERROR)
def underfit(evidence: Evidence, model: Model) -> Finding | None:
    """Less penalty, or more terms, is clearly better on rows held out."""
    if evidence.objective.rows < LEAST_ROWS:
        return None
    if isinstance(evidence, LevelEvidence):
        # Its trials are slow, so they wait for a sign that there is more to learn.
        if not (
            evidence.spec.l2 and evidence.is_level and evidence.baseline.hints_at_a_pattern(evidence.errors)
        ):
            return None
    elif evidence.status != "converged":
        return None  # the steps may be what holds it back
    penalties = _weaker_penalties(evidence, ON_AUTO if evidence.objective.reference.convex else {})
    weaker = _clearly_better(evidence, penalties) if evidence.spec.l2 else None
    larger = _clearly_better(evidence, _more_terms(evidence, model))
    found = [each for each in (weaker, larger) if each]
    own = held_out(evidence) if found else None
    if own is None:
        return None
    if weaker:
        sentence = _("The model underfits: the penalty λ = {l2} keeps its weights too small.")
    else:
        sentence = _("The model underfits: it has too few terms to follow the data.")
    before, after = (each.scores(evidence.spec.threshold) for each in (own, found[0][1]))
    if before.accuracy is None or after.accuracy is None:
        trial = _("On held-out rows, a more flexible model lowers the error (RMSE) from {before} to {after}.")
        trial = trial.format(before=short(before.rmse, 3), after=short(after.rmse, 3))
    else:
        trial = _("On held-out rows, a more flexible model raises the accuracy from {before} to {after}.")
        trial = trial.format(before=percent(before.accuracy), after=percent(after.accuracy))
    sentence = sentence.format(l2=short(evidence.spec.l2))
    return Finding(f"{sentence} {trial}", fixes=tuple(fix for fix, _result in found))


def _clearly_better(evidence: Evidence, fixes: list[Fix]) -> tuple[Fix, HeldOut] | None:
    """Return the best of these freer models, if it beats the run on rows held out, and not by luck."""
    baseline = evidence.baseline
    run = evidence.run
    # The freest, which is last, must fit the training rows better. That one trial spares most runs the rest.
    freest = evidence.trials.best_fit(fixes[-1].options) if fixes else None
    if freest is None or not baseline.is_lower(
        baseline.errors(freest.model, freest.end), baseline.errors(run.model, run.end)
    ):
        return None
    own = held_out(evidence)
    found = best_held_out(evidence, fixes)
    if own is None or found is None:
        return None
    before, after = own.errors**0.5, found[1].errors ** 0.5  # the tails of squares are too heavy for a t-test
    if run.model.examples.classes is not None:
        # A penalty is there to keep a classifier from being sure, so it must also get more rows right.
        before, after = (each.is_wrong(evidence.spec.threshold).astype(float) for each in (own, found[1]))
    is_better = baseline.is_lower(found[1].errors, own.errors) and is_no_luck(after, before, LUCK)
    return found if is_better else None
