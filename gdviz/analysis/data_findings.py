"""What is wrong with the data or the model, however well descent went."""

import numpy as np

from gdviz.analysis.findings import AUTO_RATE, TO_THE_END, Finding, Fix
from gdviz.analysis.metrics import scores
from gdviz.analysis.problem import Problem, problem_for
from gdviz.analysis.status import Outcome
from gdviz.core.i18n import _
from gdviz.core.spec import RunSpec
from gdviz.core.text import listing, short


def data_findings(outcome: Outcome) -> list[Finding]:
    problem = outcome.plan.problem
    found = (_separable(problem), _overfit(outcome), _constant(problem), _collinear(problem), _level(problem))
    return [finding for finding in found if finding is not None]


def _separable(problem: Problem) -> Finding | None:
    if problem.task.solution.attained:
        return None
    if np.ptp(problem.design.train.y) == 0:
        sentence = _(
            "All points are of one class, so there is no boundary to find: add some of the other class."
        )
        return Finding(sentence, ("separable",))
    sentence = _(
        "A boundary separates the classes with no point on the wrong side, so larger weights always "
        "lower the cost and there is no best fit to reach."
    )
    penalty = {"l2": 0.01, "scale": "standard"} | AUTO_RATE | TO_THE_END
    return Finding(sentence, ("separable",), (Fix("penalty", _("Add a penalty"), penalty),))


def _removal(problem: Problem, terms: list[int]) -> tuple[Fix, ...]:
    """Take out the columns behind these terms, where a column is a term and others remain."""
    design = problem.design
    inputs = [field.name for field in design.data.inputs]
    names = tuple(design.names[term] for term in terms if design.names[term] in inputs)
    if len(design.terms) > len(design.data.features) or len(names) != len(terms) or len(names) == len(inputs):
        return ()
    return (Fix("remove", _("Remove {names}").format(names=listing(names, 2)), without=names),)


def _idle_constants(problem: Problem) -> list[int]:
    design = problem.design
    return np.flatnonzero(design.constant & (design.bias | (design.mean == 0))).tolist()


def _constant(problem: Problem) -> Finding | None:
    design, constant = problem.design, _idle_constants(problem)
    if not constant:
        return None
    if design.rows == 1:
        sentence = _("Many lines pass through a single point: add another to get one best line.")
    elif len(constant) == len(design.terms):
        sentence = _("Every row has the same {names}, so the data says nothing about the slope.")
    else:
        sentence = _("{names} is the same in every row, so its weight means nothing.")
    names = listing(design.names[term] for term in constant)
    return Finding(sentence.format(names=names), ("constant-column",), _removal(problem, constant))


def _collinear(problem: Problem) -> Finding | None:
    design, constant = problem.design, _idle_constants(problem)
    unseen = problem.task.whitening.unseen.copy()
    if unseen.shape[1] <= len(constant):
        return None
    if design.rows < design.size:
        sentence = _("With {rows} rows for {count} parameters, many weights fit equally well.")
        return Finding(sentence.format(rows=design.rows, count=design.size), ("collinear",))
    unseen[constant] = 0
    involved = np.flatnonzero(np.linalg.norm(unseen, axis=1) > 1e-6)
    spare: list[int] = []
    for term in involved[::-1].tolist():
        if np.linalg.matrix_rank(unseen[[*spare, term]], tol=1e-6) > len(spare):
            spare.append(term)
    sentence = _("{names} repeat each other's information, so many weights fit equally well.")
    names = listing(design.names[term] for term in involved)
    return Finding(sentence.format(names=names), ("collinear",), _removal(problem, spare))


def _level(problem: Problem) -> Finding | None:
    design = problem.design
    if design.rows == 1 or problem.task.model.classifies or np.ptp(design.train.y) > 0:
        return None
    return Finding(
        _("Every row has the same {name}, so there is no trend to find.").format(name=design.data.target.name)
    )


def _overfit(outcome: Outcome) -> Finding | None:
    problem, spec = outcome.plan.problem, outcome.plan.spec
    design, end = problem.design, outcome.trace.parameters[-1]
    flexible = design.size > 2 and (design.rows < 20 * design.size or spec.degree > 1)
    if design.test is None or not flexible or outcome.status == "diverged":
        return None
    seen, unseen = (scores(problem, rows, end).rmse for rows in (design.train, design.test))
    if unseen <= 1.5 * seen or unseen < 1e-4 * design.train.y.std():
        return None
    sentence = _(
        "The model overfits: its error (RMSE) is {train} on the training rows but {test} on the test rows, "
        "so it has learnt the noise."
    )
    fresh = AUTO_RATE | TO_THE_END | {"start": None}
    degrees = sorted({1, 2, 3, spec.degree // 2} & set(range(1, spec.degree)))
    simpler = [
        Fix("degree", _("Use degree {degree}").format(degree=d), fresh | {"degree": d}) for d in degrees
    ]
    penalised = [
        Fix("penalty", _("Add a penalty"), fresh | {"l2": l2, "scale": "standard"})
        for l2 in (0.01, 0.1, 1.0)
        if l2 > spec.l2
    ]
    fixes = []
    for candidates in (simpler, penalised) if design.rows <= 5_000 else ():
        errors = [_best_test_error(problem, spec.changed(**fix.options)) for fix in candidates]
        if errors and min(errors) < 0.9 * unseen:
            fixes.append(candidates[int(np.argmin(errors))])
    return Finding(sentence.format(train=short(seen, 3), test=short(unseen, 3)), ("overfit",), tuple(fixes))


def _best_test_error(like: Problem, spec: RunSpec) -> float:
    problem = problem_for(like.design.data, spec, "whiten")
    assert problem.design.test is not None
    return scores(problem, problem.design.test, problem.optimum).rmse
