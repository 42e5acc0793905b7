"""A model may be so flexible that it learns the noise. The test rows are told of, but decide nothing."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.i18n import _
from gdviz.core.text import percent, rounded, short
from gdviz.diagnosis.causes.cause import Role, cause
from gdviz.diagnosis.evidence import LITTLE_BETTER, Evidence, whole_percent
from gdviz.diagnosis.findings import AFRESH, Finding, Fix, use_degree, without_cross_terms
from gdviz.diagnosis.held_out import LEAST_ROWS, LUCK, HeldOut, Score, best_held_out, held_out
from gdviz.objectives.models.model import Model
from gdviz.objectives.reference.kernel_baseline import is_no_luck

_RAN = "converged unfinished local-minimum"
_GAP = 1.5  # the RMSE of unseen rows over that of the training rows, from which overfitting is tested...
_WIDE_GAP = 2.5  # ...and from which the gap is worth a word, whatever its cause
_NOISE = 1e-4  # of the target's spread; a smaller error is no concern...
_VISIBLE = 0.01  # ...and a smaller one than this is not worth a doubt
_NOTICEABLE = 0.03  # of the target's variance
_ACCURACY_GAP = 0.05  # the least by which the unseen rows must be worse, however many they are
_TELLING_ROWS = 20  # unseen rows, below which a classifier is judged by its accuracy alone
_ROWS_A_PARAMETER = 20  # with more, plain features cannot learn the noise
_GAIN = 0.15  # the share by which a remedy must lower the error, if that is no luck...
_SURE_GAIN = 0.5  # ...and in any case, since wild swings between the rows hit too few of them for a t-test
_OUTERMOST_ROWS = 2  # a fold's curve swings wildly at one that it lacks, where the run's own does not
_WILD = 25  # times a simpler model's error, which is too much even if those rows alone account for it
_BEATS_GUESSING = 1.5  # standard errors; on random labels a model is worse than guessing, on average
_HELD_OUT = 0.25  # the share of the rows that a fix sets aside
_PATIENCE = 200  # steps without a lower validation cost...
_LEAST_PATIENCE = 10  # ...but at least so many epochs


@dataclass(frozen=True)
class Gap:
    """How much worse a model does on rows that it has not seen."""

    train: Score
    unseen: Score
    spread: float  # the RMSE of guessing the mean

    @property
    def of_accuracy(self) -> bool:
        """More of the unseen rows are wrong than luck explains, by two standard errors."""
        if self.train.accuracy is None or self.unseen.accuracy is None:
            return False
        right = self.train.accuracy * self.train.rows + self.unseen.accuracy * self.unseen.rows
        pooled = right / (self.train.rows + self.unseen.rows)
        luck = 2 * np.sqrt(pooled * (1 - pooled) * (1 / self.train.rows + 1 / self.unseen.rows))
        return bool(self.train.accuracy - self.unseen.accuracy > max(luck, _ACCURACY_GAP))

    @property
    def exists(self) -> bool:
        """A classifier's errors are mostly 0 or 1, so a few unseen rows say little about them."""
        if self.train.accuracy is not None and self.unseen.rows < _TELLING_ROWS:
            return self.of_accuracy
        return self.of_accuracy or self.unseen.rmse > max(_GAP * self.train.rmse, _NOISE * self.spread)

    @property
    def is_wide(self) -> bool:
        """It is worth a word, even if its cause cannot be shown."""
        if self.train.accuracy is not None or not self.exists:
            return self.of_accuracy
        is_visible = self.unseen.rmse > max(_WIDE_GAP * self.train.rmse, _VISIBLE * self.spread)
        return is_visible or self.unseen.rmse**2 - self.train.rmse**2 > _NOTICEABLE * self.spread**2

    @property
    def is_in_percent(self) -> bool:
        return (self.train.accuracy or 0) > (self.unseen.accuracy or 0)

    @property
    def numbers(self) -> dict[str, str]:
        if self.is_in_percent:
            return {"train": percent(self.train.accuracy or 0), "test": percent(self.unseen.accuracy or 0)}
        return {"train": short(self.train.rmse, 3), "test": short(self.unseen.rmse, 3)}


def _score(evidence: Evidence, part: str) -> Score:
    scores = evidence.run.scores[part]
    return Score(len(evidence.run.model.examples.parts[part].y), scores.rmse, scores.accuracy)


def _gap(evidence: Evidence, unseen: Score) -> Gap:
    return Gap(_score(evidence, "train"), unseen, evidence.run.model.spread)


def _may_learn_noise(evidence: Evidence, model: Model) -> bool:
    """The model has the freedom to learn noise, and a simpler one could take its place."""
    has_few_rows = evidence.objective.rows < _ROWS_A_PARAMETER * model.size
    bends = evidence.spec.degree > 1 or not model.forward.is_linear
    if not (evidence.run.steps and model.terms and model.size > 2 and (has_few_rows or bends)):
        return False
    if model.forward.is_linear or model.examples.validation:
        return True
    # A network's folds are slow. It has learnt no noise while kernel regression predicts its rows better.
    baseline = evidence.baseline
    return bool(baseline.errors(model, evidence.run.end).mean() < baseline.left_out_errors.mean())


@cause("overfit", Role.REMARK, Evidence, Model, when=_RAN, unless=("missing-class",))
def overfit(evidence: Evidence, model: Model) -> Finding | None:
    """Rows that are held out fare far worse, and a simpler model does clearly better on them."""
    if len(model.examples.parts) == 1 or not _may_learn_noise(evidence, model):
        return None
    own = held_out(evidence)
    if own is None:
        return None
    gap = _gap(evidence, own.scores(evidence.spec.threshold))
    simpler = _clearly_better(evidence, own) if gap.exists else []
    if not simpler:
        return None
    rows = _("the validation rows") if model.examples.validation else _("rows that were held out in trials")
    if not model.examples.validation and (tested := _gap(evidence, _score(evidence, "test"))).exists:
        gap, rows = tested, _("the test rows")
    sentence = _(
        "The model overfits: its error (RMSE) is {train} on the training rows but {test} on {rows}, so it "
        "has learnt the noise."
    )
    if gap.is_in_percent:
        sentence = _(
            "The model overfits: it gets {train} of the training rows right but only {test} of {rows}, so it "
            "has learnt the noise."
        )
    sentence = sentence.format(rows=rows, **gap.numbers)
    # On labels that hold no pattern, a simpler classifier is only less sure, and gets no more of them right.
    fixes = tuple(
        fix
        for fix, result in simpler
        if not result.classifies
        or is_no_luck(result.errors, evidence.baseline.errors_of_guessing(result.y), _BEATS_GUESSING)
    )
    if not fixes:
        sentence += " " + _("In trials, no simpler model was clearly better than guessing.")
    return Finding(sentence, fixes=fixes)


def _clearly_better(evidence: Evidence, own: HeldOut) -> list[tuple[Fix, HeldOut]]:
    """Of each kind of simpler model, return the best on the rows held out, if it is clearly better there."""
    left_out = 0 if evidence.run.model.examples.validation else _OUTERMOST_ROWS

    def is_better(errors: Floats) -> bool:
        rows = np.argsort(errors - own.errors)[left_out:]
        gain = _GAIN if is_no_luck(errors[rows], own.errors[rows], LUCK) else _SURE_GAIN
        is_wild = own.error > _WILD * errors.mean()
        return bool(is_wild or errors[rows].sum() < (1 - gain) * own.errors[rows].sum())

    kinds = (_fewer_terms(evidence), _penalties(evidence), _early_stopping(evidence))
    best = filter(None, (best_held_out(evidence, fixes) for fixes in kinds))
    return [(fix, result) for fix, result in best if is_better(result.errors)]


def _fewer_terms(evidence: Evidence) -> list[Fix]:
    spec = evidence.spec
    fixes = list(map(use_degree, sorted({1, 2, 3, spec.degree // 2} & set(range(1, spec.degree)))))
    return [*fixes, without_cross_terms(arrives=True)] if spec.cross_terms else fixes


def _penalties(evidence: Evidence) -> list[Fix]:
    """On standardized features, these suit data in any units. A network is on those already."""
    label = _("Add a penalty")
    choices: list[dict[str, Any]] = [{"l2": l2} for l2 in (0.001, 0.01)]
    if evidence.objective.reference.convex:
        label = _("Standardize, with a penalty")
        choices = [AFRESH | {"l2": l2, "scale": "standard"} for l2 in (0.01, 0.1, 1.0)]
    return [Fix("penalty", label, each) for each in choices if each["l2"] > evidence.spec.l2]


def _early_stopping(evidence: Evidence) -> list[Fix]:
    """With an optimum to go to, a penalty does the same job."""
    spec = evidence.spec
    if evidence.objective.reference.convex or spec.early_stopping:
        return []
    patience = max(_PATIENCE // evidence.plan.steps_an_epoch, _LEAST_PATIENCE)
    fraction = spec.validation_fraction or rounded(_HELD_OUT * (1 - spec.test_fraction))
    return [Fix("stop", _("Stop early"), {"validation_fraction": fraction, "early_stopping": patience})]


@cause("", Role.REMARK, Evidence, Model, when=_RAN, unless=("missing-class", "overfit"))
def unexplained_gap(evidence: Evidence, model: Model) -> Finding | None:
    """The rows that the user kept out fare far worse, yet no trial showed overfitting."""
    is_flexible = _may_learn_noise(evidence, model)
    for part, rows in (("validation", _("the validation rows")), ("test", _("the test rows"))):
        if part not in model.examples.parts or not evidence.run.steps:
            continue
        gap = _gap(evidence, _score(evidence, part))
        warns = gap.unseen.rmse > _WIDE_GAP * gap.train.rmse or (is_flexible and gap.of_accuracy)
        if not (gap.is_wide and (warns or is_flexible)):
            continue
        sentence = _("The error (RMSE) is {train} on the training rows but {test} on {rows}.")
        if gap.is_in_percent:
            sentence = _("The model gets {train} of the training rows right, and {test} of {rows}.")
        if warns and is_flexible:
            sentence += " " + _("More rows are needed to tell whether it overfits or those rows are unusual.")
        return Finding(sentence.format(rows=rows, **gap.numbers), casts_doubt=warns)
    return None


@cause("overfit", Role.REMARK, Evidence, Model, when="converged")
def learns_by_heart(evidence: Evidence, model: Model) -> Finding | None:
    """With about as many parameters as rows, a close fit proves nothing. So trials hold some rows out."""
    rows = evidence.objective.rows
    if len(model.examples.parts) > 1 or not LEAST_ROWS <= rows <= 2 * model.size:
        return None
    baseline = evidence.baseline
    is_close = baseline.errors(model, evidence.run.end).mean() < LITTLE_BETTER * baseline.guessing
    if not is_close or baseline.is_truth_table:
        return None
    holding = {"test_fraction": _HELD_OUT, "split": "random"}
    fixes = (Fix("split", _("Hold out test rows"), holding, works=lambda _trial: True),)
    own = held_out(evidence)
    if own is None:  # as when the trials would take too long
        sentence = _(
            "With {count} parameters for {rows} rows, it could memorize them. Only test rows can tell."
        )
        sentence = sentence.format(count=f"{model.size:,}", rows=f"{rows:,}")
        return Finding(sentence, fixes=fixes, blames_nothing=True) if model.size >= rows else None
    unseen = own.scores(evidence.spec.threshold)
    gap = _gap(evidence, unseen)
    if unseen.accuracy is None:
        sentence = _(
            "With {count} parameters for {rows} rows, it could memorize them. In trials that set some rows "
            "aside, its error (RMSE) was {test} on those, against {train} here."
        )
        numbers = gap.numbers
        only_guesses = np.sort(own.errors)[:-_OUTERMOST_ROWS].mean() >= baseline.guessing
    else:
        sentence = _(
            "With {count} parameters for {rows} rows, it could memorize them. In trials that set some rows "
            "aside, it got {test} of those right."
        )
        numbers = {"test": whole_percent(unseen.accuracy)}
        only_guesses = unseen.accuracy <= np.bincount(model.examples.train.y.astype(int)).max() / rows
    sentence = sentence.format(count=f"{model.size:,}", rows=f"{rows:,}", **numbers)
    if gap.is_wide and only_guesses:
        worse = _("That is no better than guessing, so a close fit of these rows says nothing of new ones.")
        return Finding(f"{sentence} {worse}", fixes=fixes)
    # A model fits the rows that it has seen better in any case, so only a large error on the others warns.
    if gap.is_wide and (unseen.accuracy is not None or unseen.rmse > model.spread / 2):
        return Finding(sentence, fixes=fixes, casts_doubt=True)
    return Finding(sentence, blames_nothing=True) if model.size >= rows else None
