"""What keeps a classifier from a useful best fit: classes that are too easy, or too hard, to tell apart."""

import numpy as np

from gdviz.core.arrays import Flags
from gdviz.core.i18n import _, ngettext
from gdviz.core.text import listing
from gdviz.explain.findings import AUTO_RATE, TO_THE_END, Finding, Fix
from gdviz.landscapes.linear.design import Design
from gdviz.landscapes.linear.landscape import LinearLandscape
from gdviz.landscapes.linear.powers import is_product
from gdviz.landscapes.network.softmax import SolvedSoftmax
from gdviz.runs.run import Run

OneLayer = LinearLandscape | SolvedSoftmax
AFRESH = AUTO_RATE | TO_THE_END | {"start": None}


def without_cross_terms(*, arrives: bool) -> Fix:
    return Fix("cross-terms", _("Turn off cross terms"), AFRESH | {"cross_terms": False}, arrives=arrives)


def add_a_penalty() -> Fix:
    return Fix("penalty", _("Add a penalty"), {"l2": 0.01, "scale": "standard"} | AUTO_RATE | TO_THE_END)


def one_class() -> Finding:
    sentence = _("All points are of one class, so there is no boundary to find: add some of the other class.")
    return Finding(sentence, ("separable",))


def no_bottom(landscape: LinearLandscape, run: Run) -> Finding | None:
    problem = landscape.problem
    escape = problem.solution.escape if problem.solution else None
    if escape is None:
        return None
    design = problem.design
    if np.ptp(design.examples.train.y) == 0:
        return one_class()
    penalty = add_a_penalty()
    if escape.rows.all():
        sentence = _(
            "A boundary separates the classes with no point on the wrong side, so larger weights always "
            "lower the cost and there is no best fit to reach."
        )
        if run.is_tested:
            sentence = _(
                "In the training rows, a boundary separates the classes with no point on the wrong side, so "
                "larger weights always lower the cost and there is no best fit to reach."
            )
        return Finding(sentence, ("separable",), (penalty,))
    terms, rows = _lone_predictors(design, escape.rows)
    if not terms:
        whitening = problem.whitening
        weights = whitening.scaling.to_terms(whitening.seen @ escape.direction)[: len(design.terms)]
        effects = np.abs(weights) * problem.whitened_design.deviation
        terms = np.flatnonzero(effects > 1e-4 * effects.max()).tolist()
        rows = escape.rows
    sentence = ngettext(
        "The classes overlap, but {count} of the {rows} training rows can be told for certain from {names}. "
        "A larger weight for it always lowers the cost, so there is no best fit to reach.",
        "The classes overlap, but {count} of the {rows} training rows can be told for certain from {names}. "
        "Larger weights for them always lower the cost, so there is no best fit to reach.",
        len(terms),
    ).format(
        count=f"{np.count_nonzero(rows):,}",
        rows=f"{design.rows:,}",
        names=listing((design.names[term] for term in terms), 4),
    )
    return Finding(sentence, ("perfect-predictor",), (penalty, *_without_terms(design, terms)))


def _without_terms(design: Design, places: list[int]) -> list[Fix]:
    """The one change that takes all these terms out and leaves a model, if there is one."""
    data = design.examples.data
    terms = [design.terms[place] for place in places]
    columns = tuple(dict.fromkeys(data.sources[term[0]] for term in terms if not is_product(term)))
    if not columns:
        return [without_cross_terms(arrives=False)]
    takes_all = all(any(data.sources[feature] in columns for feature in term) for term in terms)
    if not takes_all or len(columns) == len(data.inputs):
        return []
    return [Fix("remove", _("Remove {names}").format(names=listing(columns, 2)), {}, columns, arrives=False)]


def _lone_predictors(design: Design, apart: Flags) -> tuple[list[int], Flags]:
    """Terms that have one value wherever the classes overlap, and leave it one way for each class."""
    usual = design.x[np.argmin(apart)] * design.bias
    gains = (design.x - usual) * (2 * design.examples.train.y - 1)[:, None]
    one_way = ((gains >= 0).all(0) | (gains <= 0).all(0)) & gains.any(0)
    return np.flatnonzero(one_way).tolist(), np.asarray(gains[:, one_way].any(1))


def at_chance(landscape: OneLayer, run: Run) -> Finding | None:
    design = landscape.design
    labels = design.examples.class_names
    if labels is None or run.best is None or run.best_cost is None:
        return None
    shares = np.bincount(design.examples.train.y.astype(int), minlength=len(labels)) / design.rows
    if not shares.all():
        return None
    commonest = float(shares.max())
    guessing = -shares @ np.log(shares)
    penalised = landscape.problem.penalty(landscape.scaling) @ run.best.reshape(design.size, -1)
    gain = guessing - run.best_cost + float((penalised**2).sum())
    # With labels dealt at random, 2·rows·gain follows χ² with a degree of freedom for each weight.
    weights = max(1, landscape.problem.whitening.seen.shape[1] - design.bias) * (len(labels) - 1)
    if 2 * design.rows * gain > weights + 2 * np.sqrt(2 * weights):
        return None
    accuracy = run.scores["exact_train"].accuracy or 0.0
    # Weights of next to nothing still put a boundary somewhere, and it may be lucky.
    by_luck = gain < 0.02 * guessing and (gain < 1e-9 or accuracy <= commonest + design.rows**-0.5)
    if accuracy > commonest and not by_luck:
        return None
    sentence = _(
        "No better than guessing: even at its lowest cost, {cost}, this model would do as well on shuffled "
        "labels. Always answering “{label}” is right for {share} of the rows."
    ).format(
        cost=landscape.cost_text(run.best_cost),
        label=labels[shares.argmax()],
        share=f"{commonest:.0%}",
    )
    spec = run.plan.spec
    fixes = []
    if not spec.cross_terms and len(design.examples.data.inputs) > 1:
        fixes.append(Fix("cross-terms", _("Add cross terms"), AFRESH | {"cross_terms": True}, arrives=False))
    if spec.degree == 1:
        label = _("Use degree {degree}").format(degree=2)
        fixes.append(Fix("degree", label, AFRESH | {"degree": 2}, arrives=False))
    if spec.l2:
        fixes.append(Fix("penalty", _("Remove the penalty"), AFRESH | {"l2": 0.0}, arrives=False))
    return Finding(sentence, ("at-chance",), tuple(fixes), spoils_success=True)
