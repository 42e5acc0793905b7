"""What can keep a classifier from a useful best fit: classes that are too easy or too hard, or absent."""

import numpy as np

from gdviz.core.arrays import Flags, Floats, Ints
from gdviz.core.examples import Examples
from gdviz.core.i18n import _, ngettext
from gdviz.core.text import listing, percent, rounded, short
from gdviz.diagnosis.causes.capacity import hidden_layers
from gdviz.diagnosis.causes.cause import Role, cause
from gdviz.diagnosis.evidence import BottomEvidence, Evidence
from gdviz.diagnosis.findings import (
    AFRESH,
    TO_THE_END,
    Finding,
    Fix,
    add_a_penalty,
    use_degree,
    use_momentum,
    without_cross_terms,
)
from gdviz.diagnosis.held_out import LUCK, held_out
from gdviz.diagnosis.level_evidence import LevelEvidence
from gdviz.objectives.models.design import Design
from gdviz.objectives.models.model import Model
from gdviz.objectives.models.powers import is_product
from gdviz.objectives.models.scores import likeliest
from gdviz.objectives.reference.one_layer import OneLayerReference
from gdviz.objectives.reference.solving import Escape
from gdviz.training.trials import Trial

_ACCURACY_GAP = 0.05  # worth speaking of
_NEARLY_ALL = 0.95  # of the rows
_FLATTENED = 1_000  # times flatter at the bottom than at a start of zeros
_NO_GAIN = 0.02  # of the cost of guessing
_HARDLY_EVER = 0.25  # the share of a class's rows that are found, up to which it is neglected
_RARE = 0.5  # of the rows of the commonest class
_VERY_RARE = 0.2  # the same, for a class that a good accuracy can hide
_AS_WELL = 0.01  # a difference in accuracy that is not worth praise
_THRESHOLD_ODDS = (1, 1.5, 2, 3, 5)  # times the rare class's odds; at 1, both classes count alike
# Early stopping is itself a cure for a cost with no bottom.
_UNSTOPPED = "converged unfinished diverged"


@cause("missing-class", Role.REMARK, Evidence, Model)
def missing_class(evidence: Evidence, model: Model) -> Finding | None:
    examples = model.examples
    names = examples.class_names
    if names is None or len(examples.parts) == 1:
        return None
    absent = np.setdiff1d(examples.y, examples.train.y).astype(int)
    if not len(absent):
        return _unscored_class(examples, names)
    sentence = _(
        "No training row is of class {names}: they were all held out. A model cannot learn a class that it "
        "has never seen."
    ).format(names=listing((names[index] for index in absent), 4))

    def sees_every_class(trial: Trial) -> bool:
        return len(np.unique(trial.model.examples.train.y)) == len(np.unique(examples.y))

    afresh = TO_THE_END | {"start": None}
    no_split = {"test_fraction": 0.0, "validation_fraction": 0.0}
    fixes = (
        Fix("split", _("Hold out rows at random"), afresh | {"split": "random"}, works=sees_every_class),
        Fix("split", _("Train on all rows"), afresh | no_split, works=sees_every_class),
    )
    return Finding(
        sentence, fixes=fixes[1:] if evidence.spec.split == "random" else fixes, spoils_success=True
    )


def _unscored_class(examples: Examples, names: list[str]) -> Finding | None:
    sentences = {
        "validation": _("No validation row is of class {names}, so the validation scores say nothing of it."),
        "test": _("No test row is of class {names}, so the test scores say nothing of it."),
    }
    said = [
        sentences[part].format(names=listing((names[int(index)] for index in absent), 4))
        for part, rows in examples.parts.items()
        if len(absent := np.setdiff1d(examples.y, rows.y))
    ]
    return Finding(" ".join(said), casts_doubt=True) if said else None


# Classes that are too easy


def _escape(reference: OneLayerReference) -> Escape | None:
    return reference.solution.escape if reference.solution else None


def _pairs_apart(reference: OneLayerReference, escape: Escape) -> Flags:
    """Return, for each two classes, whether no row of either is in doubt between them."""
    classes = escape.ruled_out.shape[1]
    is_own = np.arange(classes)[:, None] == reference.model.examples.train.y
    in_doubt = is_own @ ~escape.ruled_out
    return np.asarray(~(in_doubt | in_doubt.T) | np.eye(classes, dtype=np.bool_))


@cause("separable", Role.REMARK, Evidence, OneLayerReference, when=_UNSTOPPED, unless=("missing-class",))
def separable(evidence: Evidence, reference: OneLayerReference) -> Finding | None:
    escape = _escape(reference)
    if escape is None:
        return None
    if np.ptp(reference.model.examples.train.y) == 0:
        return Finding(
            _("All points are of one class, so there is no boundary to find: add some of the other class.")
        )
    if not _pairs_apart(reference, escape).all():
        return None
    if escape.ruled_out.shape[1] > 2:
        reason = _("Boundaries can separate all the classes with no training row on the wrong side.")
        return _without_a_bottom(evidence, reference, reason)
    sentence = _(
        "Some boundary separates the classes with no point on the wrong side, so larger weights always lower "
        "the cost and there is no best fit to reach."
    )
    if len(reference.model.examples.parts) > 1:
        sentence = _(
            "In the training rows, some boundary separates the classes with no point on the wrong side, so "
            "larger weights always lower the cost and there is no best fit to reach."
        )
    accuracy = evidence.run.scores["train"].accuracy
    if accuracy is not None and accuracy < 1 and evidence.status != "diverged":
        standing = _("So far the model gets {train} of the training rows right, and {possible} is possible.")
        sentence = f"{standing.format(train=percent(accuracy), possible=percent(1))} {sentence}"
    return Finding(sentence, fixes=(add_a_penalty(),))


@cause(
    "perfect-predictor",
    Role.REMARK,
    Evidence,
    OneLayerReference,
    when=_UNSTOPPED,
    unless=("missing-class", "separable"),
)
def perfect_predictor(evidence: Evidence, reference: OneLayerReference) -> Finding | None:
    """The classes overlap, but some rows or some classes can be told for certain."""
    escape = _escape(reference)
    if escape is None:
        return None
    if escape.ruled_out.shape[1] == 2:
        return _telling_terms(reference, escape)
    names = reference.model.unit_names(1)
    apart = _pairs_apart(reference, escape)
    lone = np.flatnonzero(apart.all(1))
    pairs = np.argwhere(np.triu(apart, 1))
    if len(lone):
        reason = _("In the training rows, {names} can be separated from every other class without a mistake.")
        reason = reason.format(names=listing((names[index] for index in lone), 3))
    elif len(pairs):
        reason = _("In the training rows, {first} and {second} can be separated without a mistake.")
        reason = reason.format(first=names[pairs[0, 0]], second=names[pairs[0, 1]])
    else:
        reason = _("The classes overlap, but in some training rows {name} can be ruled out for certain.")
        reason = reason.format(name=names[escape.ruled_out.sum(0).argmax()])
    return _without_a_bottom(evidence, reference, reason)


def _without_a_bottom(evidence: Evidence, reference: OneLayerReference, reason: str) -> Finding:
    """With no bottom to judge it by, a run that stopped early must not pass for one that is done."""
    assert reference.far_downhill is not None
    model = reference.model
    shares = {rows: scores.accuracy or 0.0 for rows, scores in evidence.run.scores.items()}
    possible = model.scores(model.examples.train, reference.far_downhill, evidence.spec.threshold)
    shares["possible"] = possible.accuracy or 0.0
    if shares["possible"] - shares["train"] >= _ACCURACY_GAP:
        standing = _("So far the model gets {train} of the training rows right, and {possible} is possible.")
    elif evidence.run.is_tested:
        standing = _("The model gets {train} of the training rows right, and {test} of the test rows.")
    elif model.examples.validation:
        standing = _("The model gets {train} of the training rows right.")
    else:
        standing = _("The model gets {train} of the rows right.")
    standing = standing.format(**{name: percent(share) for name, share in shares.items()})
    result = _("So larger weights can always lower the cost a little, and it has no minimum to stop at.")
    sentences = (reason, result) if evidence.status == "diverged" else (standing, reason, result)
    return Finding(" ".join(sentences), fixes=(add_a_penalty(),))


def _telling_terms(reference: OneLayerReference, escape: Escape) -> Finding:
    """Name the terms from which some rows of two classes can be told for certain."""
    problem = reference.problem
    design = problem.design
    apart = np.asarray(escape.ruled_out.any(1))
    terms, rows = _lone_predictors(design, apart)
    if not terms:
        whitening = problem.whitening
        weights = whitening.scaling.to_terms(whitening.seen @ escape.direction)[: len(design.terms)]
        effects = np.abs(weights) * problem.whitened_design.deviation
        terms = np.flatnonzero(effects > 1e-4 * effects.max()).tolist()
        rows = apart
    sentence = ngettext(
        "The classes overlap, but {count} of the {rows} training rows can be classified for certain from "
        "{names}. A larger weight for it always lowers the cost, so there is no best fit to reach.",
        "The classes overlap, but {count} of the {rows} training rows can be classified for certain from "
        "{names}. Larger weights for them always lower the cost, so there is no best fit to reach.",
        len(terms),
    ).format(
        count=f"{np.count_nonzero(rows):,}",
        rows=f"{design.rows:,}",
        names=listing((design.names[term] for term in terms), 4),
    )
    return Finding(sentence, fixes=(add_a_penalty(), *_without_terms(design, terms)))


def _without_terms(design: Design, indices: list[int]) -> list[Fix]:
    """Return the one change that takes all these terms out and leaves a model, if there is one."""
    data = design.examples.data
    terms = [design.terms[index] for index in indices]
    columns = tuple(dict.fromkeys(data.sources[term[0]] for term in terms if not is_product(term)))
    if not columns:
        return [without_cross_terms(arrives=False)]
    takes_all = all(any(data.sources[feature] in columns for feature in term) for term in terms)
    if not takes_all or len(columns) == len(data.inputs):
        return []
    return [Fix("remove", _("Remove {names}").format(names=listing(columns, 2)), {}, columns, arrives=False)]


def _lone_predictors(design: Design, apart: Flags) -> tuple[list[int], Flags]:
    """Find terms that have one value wherever the classes overlap, and leave it one way for each class."""
    usual = design.x[np.argmin(apart)] if design.bias else 0.0
    gains = (design.x - usual) * (2 * design.examples.train.y - 1)[:, None]
    one_way = ((gains >= 0).all(0) | (gains <= 0).all(0)) & gains.any(0)
    return np.flatnonzero(one_way).tolist(), np.asarray(gains[:, one_way].any(1))


@cause("nearly-separable", Role.REASON, BottomEvidence, OneLayerReference)
def nearly_separable(evidence: BottomEvidence, reference: OneLayerReference) -> Finding | None:
    """So few rows are in doubt at the best fit that the cost is far flatter there than at the start."""
    accuracy = evidence.run.scores["exact_train"].accuracy
    curvature = reference.curvature
    flattening = curvature.values[-1] / curvature.flattest_at_optimum
    if accuracy is None or accuracy < _NEARLY_ALL or flattening < max(_FLATTENED, curvature.condition):
        return None
    sentence = _(
        "The classes are nearly separable: the best fit gets {share} of the training rows right. Its weights "
        "are large, and the cost is almost flat on the way there."
    ).format(share=percent(accuracy))
    return Finding(sentence, fixes=(use_momentum(), add_a_penalty()))


# Classes that are too hard


@cause("at-chance", Role.REMARK, Evidence, OneLayerReference, unless=("missing-class",))
def at_chance(evidence: Evidence, reference: OneLayerReference) -> Finding | None:
    """Even the best fit is no better than labels dealt at random would give: a likelihood-ratio test."""
    run = evidence.run
    design = reference.design
    labels = design.examples.class_names
    if labels is None or run.best is None or run.best_cost is None or not reference.convex:
        return None  # the test holds only for log-loss and cross-entropy
    shares = np.bincount(design.examples.train.y.astype(int), minlength=len(labels)) / design.rows
    if not shares.all():
        return None
    commonest = float(shares.max())
    guessing = -shares @ np.log(shares)
    gain = guessing - run.best_cost + float(reference.surface.penalty_at(run.best))
    # With labels dealt at random, 2·rows·gain follows χ² with a degree of freedom for each weight.
    seen = reference.problem.whitening.seen.shape[1]
    weights = max(1, seen - 1 if design.bias else seen) * (len(labels) - 1)
    if 2 * design.rows * gain > weights + 2 * np.sqrt(2 * weights):
        return None
    # The usual threshold gets the most rows right, whichever the run has.
    accuracy = reference.model.scores(design.examples.train, run.best).accuracy or 0.0
    # Weights of next to nothing still put a boundary somewhere, and it may be lucky.
    by_luck = gain < _NO_GAIN * guessing and (gain < 1e-9 or accuracy <= commonest + design.rows**-0.5)
    if accuracy > commonest and not by_luck:
        return None
    sentence = _(
        "No better than guessing: even at its lowest cost, {cost}, this model would do as well on shuffled "
        "labels. Always answering “{label}” is right for {share} of the rows."
    ).format(
        cost=evidence.objective.cost_text(run.best_cost),
        label=labels[shares.argmax()],
        share=f"{commonest:.0%}",
    )
    spec = run.plan.spec
    fixes = []
    if not spec.cross_terms and len(design.examples.data.inputs) > 1:
        fixes.append(Fix("cross-terms", _("Add cross terms"), AFRESH | {"cross_terms": True}, arrives=False))
    if spec.degree == 1:
        fixes.append(use_degree(2, arrives=False))
    if spec.l2:
        fixes.append(Fix("penalty", _("Remove the penalty"), AFRESH | {"l2": 0.0}, arrives=False))
    return Finding(
        sentence, fixes=(*fixes, *hidden_layers(evidence, reference, mends_a_cause=True)), spoils_success=True
    )


@cause("at-chance", Role.REMARK, LevelEvidence, when="converged", unless=("missing-class", "rare-class"))
def level_at_chance(evidence: LevelEvidence) -> Finding | None:
    if evidence.is_solved or not evidence.only_guesses:
        return None
    sentence = _(
        "No better than guessing: the cost has levelled off at {cost}. gdviz cannot tell whether these "
        "features hold a pattern to learn."
    )
    return Finding(sentence.format(**evidence.standing), spoils_success=True)


# A class that the model neglects


def _neglected(model: Model, parameters: Floats, threshold: float) -> Flags:
    """Return True for each class that is seldom the answer, even for its own training rows."""
    confusion = model.confusion(model.examples.train, parameters, threshold)
    counts = confusion.sum(1)
    found = confusion.diagonal()
    is_neglected = (found <= _HARDLY_EVER * counts) & (2 * confusion.sum(0) < counts)
    # An accuracy that is about that of always answering the commonest class can hide a larger miss too.
    if abs(confusion.trace() - counts.max()) <= 2 * _AS_WELL * counts.sum():
        is_neglected |= (
            (2 * found < counts) & (confusion.sum(0) < counts) & (counts <= _VERY_RARE * counts.max())
        )
    return np.asarray(is_neglected)


@cause(
    "rare-class",
    Role.REMARK,
    Evidence,
    Model,
    when="converged unfinished local-minimum stopped-early",
    unless=("missing-class", "at-chance"),
)
def rare_class(evidence: Evidence, model: Model) -> Finding | None:
    """A class is never or hardly ever predicted, and not merely because descent has far to go."""
    run = evidence.run
    names = model.examples.class_names
    if names is None or not run.kept_step:
        return None
    threshold = evidence.spec.threshold
    counts = np.bincount(model.examples.train.y.astype(int), minlength=len(names))
    neglected = _neglected(model, run.end, threshold)
    if run.best is not None:
        neglected &= _neglected(model, run.best, threshold)
    elif threshold == 0.5:  # a network that has learnt nothing neglects a common class too
        neglected &= counts <= _RARE * counts.max()
    if not neglected.any():
        return None
    rare = int(min(np.flatnonzero(neglected), key=lambda index: counts[index]))
    confusion = model.confusion(model.examples.train, run.end, threshold)
    if confusion[:, rare].any():
        finds = _("The model seldom answers “{rare}”: it finds {found} of the {count} such training rows.")
    else:
        finds = _("The model never answers “{rare}”: it finds {found} of the {count} such training rows.")
    accuracy = confusion.trace() / counts.sum()
    share = counts.max() / counts.sum()
    if abs(accuracy - share) <= _AS_WELL:
        scores = _("Its accuracy of {accuracy} means little: always answering “{common}” does about as well.")
    else:
        scores = _("Its accuracy is {accuracy}, and that of always answering “{common}” is {share}.")
    sentence = f"{finds} {scores}".format(
        rare=names[rare],
        found=f"{confusion[rare, rare]:,}",
        count=f"{counts[rare]:,}",
        accuracy=percent(accuracy),
        common=names[counts.argmax()],
        share=percent(share),
    )
    return Finding(sentence, fixes=_better_threshold(evidence, rare, counts), spoils_success=True)


def _better_threshold(evidence: Evidence, neglected: int, counts: Ints) -> tuple[Fix, ...]:
    """Of the thresholds that find more of this class on rows held out, offer that with the best F1."""
    run = evidence.run
    own = held_out(evidence) if evidence.spec.uses("threshold") else None
    if own is None:
        return ()

    def found(threshold: float, label: int) -> int:
        return int(np.sum((own.y == label) & ~own.is_wrong(threshold)))

    rarer = int(counts.argmin())  # the neglected class, unless the run's threshold is far off
    is_rarer = own.y == rarer
    f1 = {}
    for odds in np.multiply(_THRESHOLD_ODDS, counts.min() / counts.max()):
        least = rounded(odds / (1 + odds), 1)  # probability of the rarer class
        threshold = least if rarer else rounded(1 - least, 12)
        named = np.count_nonzero(likeliest(own.predicted, threshold) == rarer)
        # Any model finds more by naming more rows. Where the best fit is known, `at_chance` rules out luck.
        luck = LUCK * np.sqrt(named * is_rarer.var() * (1 - named / len(own.y))) if run.best is None else 0.0
        beats_chance = found(threshold, rarer) > named * is_rarer.mean() + luck
        finds_more = found(threshold, neglected) > found(evidence.spec.threshold, neglected)
        if beats_chance and finds_more and not _neglected(run.model, run.end, threshold).any():
            f1[threshold] = 2 * found(threshold, rarer) / (named + is_rarer.sum())
    if not f1:
        return ()
    best = max(f1, key=f1.__getitem__)
    label = _("Use threshold {threshold}").format(threshold=short(best))
    return (Fix("threshold", label, {"threshold": best}, works=lambda _trial: True),)
