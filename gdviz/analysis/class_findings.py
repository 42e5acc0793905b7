"""What keeps a classifier from a useful best fit: classes that are too easy, or too hard, to tell apart."""

import numpy as np

from gdviz.analysis.findings import AUTO_RATE, TO_THE_END, Finding, Fix
from gdviz.analysis.metrics import scores
from gdviz.analysis.problem import Problem
from gdviz.analysis.status import Outcome
from gdviz.core.arrays import Flags
from gdviz.core.i18n import _, ngettext
from gdviz.core.text import listing


def no_bottom(problem: Problem) -> Finding | None:
    escape = problem.task.solution.escape
    if escape is None:
        return None
    design = problem.design
    if np.ptp(design.train.y) == 0:
        sentence = _(
            "All points are of one class, so there is no boundary to find: add some of the other class."
        )
        return Finding(sentence, ("separable",))
    penalty = Fix("penalty", _("Add a penalty"), {"l2": 0.01, "scale": "standard"} | AUTO_RATE | TO_THE_END)
    if escape.rows.all():
        sentence = _(
            "A boundary separates the classes with no point on the wrong side, so larger weights always "
            "lower the cost and there is no best fit to reach."
        )
        return Finding(sentence, ("separable",), (penalty,))
    terms, rows = _lone_predictors(problem, escape.rows)
    if not terms:
        whitening = problem.task.whitening
        weights = whitening.scaling.to_terms(whitening.seen @ escape.direction)[: len(design.terms)]
        effects = np.abs(weights) * problem.task.whitened_design.deviation
        terms = np.flatnonzero(effects > 1e-4 * effects.max()).tolist()
        rows = escape.rows
    sentence = ngettext(
        "The classes overlap, but {count} of the {rows} rows can be told for certain from {names}. "
        "A larger weight for it always lowers the cost, so there is no best fit to reach.",
        "The classes overlap, but {count} of the {rows} rows can be told for certain from {names}. "
        "Larger weights for them always lower the cost, so there is no best fit to reach.",
        len(terms),
    ).format(
        count=f"{np.count_nonzero(rows):,}",
        rows=f"{design.rows:,}",
        names=listing((design.names[term] for term in terms), 4),
    )
    columns = tuple(dict.fromkeys(design.data.sources[design.terms[term][0]] for term in terms))
    removal = Fix("remove", _("Remove {names}").format(names=listing(columns, 2)), {}, columns, arrives=False)
    return Finding(sentence, ("perfect-predictor",), (penalty, removal))


def _lone_predictors(problem: Problem, apart: Flags) -> tuple[list[int], Flags]:
    """Terms that have one value wherever the classes overlap, and leave it one way for each class."""
    train = problem.task.design.train
    usual = train.x[np.argmin(apart)] if problem.design.bias else np.zeros(train.x.shape[1])
    gains = (train.x - usual) * (2 * train.y - 1)[:, None]
    one_way = ((gains >= 0).all(0) | (gains <= 0).all(0)) & gains.any(0)
    return np.flatnonzero(one_way).tolist(), np.asarray(gains[:, one_way].any(1))


def at_chance(outcome: Outcome) -> Finding | None:
    problem = outcome.plan.problem
    design = problem.design
    if design.classes is None or not problem.task.solution.attained or np.ptp(design.train.y) == 0:
        return None
    share = float(design.train.y.mean())
    commonest = max(share, 1 - share)
    guessing = -(share * np.log(share) + (1 - share) * np.log(1 - share))
    gain = guessing - outcome.best_cost + float(((problem.penalty @ outcome.best) ** 2).sum())
    # With labels dealt at random, 2·rows·gain follows χ² with a degree of freedom for each weight.
    weights = max(1, problem.task.whitening.seen.shape[1] - design.bias)
    if 2 * design.rows * gain > weights + 2 * np.sqrt(2 * weights):
        return None
    accuracy = scores(problem, design.train, outcome.best).accuracy or 0.0
    # Weights of next to nothing still put a boundary somewhere, and it may be lucky.
    by_luck = gain < 0.02 * guessing and (gain < 1e-9 or accuracy <= commonest + design.rows**-0.5)
    if accuracy > commonest and not by_luck:
        return None
    sentence = _(
        "No better than guessing: even at its lowest cost, {cost}, this model would do as well on shuffled "
        "labels. "
        "Always answering “{label}” is right for {share} of the rows."
    ).format(
        cost=problem.cost_text(outcome.best_cost),
        label=design.data.target.show(design.classes[share > 0.5]),
        share=f"{commonest:.0%}",
    )
    spec = outcome.plan.spec
    fresh = AUTO_RATE | TO_THE_END | {"start": None}
    fixes = [Fix("degree", _("Use degree {degree}").format(degree=2), fresh | {"degree": 2}, arrives=False)]
    fixes = fixes if spec.degree == 1 else []
    if spec.l2:
        fixes.append(Fix("penalty", _("Remove the penalty"), fresh | {"l2": 0.0}, arrives=False))
    return Finding(sentence, ("at-chance",), tuple(fixes), spoils_success=True)
