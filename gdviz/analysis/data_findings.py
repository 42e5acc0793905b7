"""What is wrong with the data or the model, however well descent went."""

import numpy as np

from gdviz.analysis.class_findings import at_chance, no_bottom
from gdviz.analysis.design import RESOLVED
from gdviz.analysis.findings import AUTO_RATE, TO_THE_END, Finding, Fix
from gdviz.analysis.metrics import scores
from gdviz.analysis.problem import Problem, problem_for
from gdviz.analysis.status import Outcome
from gdviz.core.dataset import Dataset
from gdviz.core.i18n import _
from gdviz.core.spec import RunSpec
from gdviz.core.text import listing, short


def data_findings(outcome: Outcome) -> list[Finding]:
    problem = outcome.plan.problem
    found = (
        no_bottom(problem),
        at_chance(outcome),
        _overfit(outcome),
        _constant(outcome),
        _collinear(outcome),
        _level(problem),
    )
    return [finding for finding in found if finding is not None]


def _removal(outcome: Outcome, terms: list[int]) -> tuple[Fix, ...]:
    """Take out the columns behind these terms, where a column is a term."""
    design = outcome.plan.problem.design
    inputs = [field.name for field in design.data.inputs]
    names = tuple(design.names[term] for term in terms if design.names[term] in inputs)
    if len(design.terms) > len(design.data.features) or len(names) != len(terms):
        return ()
    label = _("Remove {names}").format(names=listing(names, 2))
    return (Fix("remove", label, without=names, arrives=outcome.status == "converged"),)


def _idle_constants(problem: Problem) -> list[int]:
    design = problem.design
    return np.flatnonzero(design.constant & (design.bias | (design.mean == 0))).tolist()


def _constant(outcome: Outcome) -> Finding | None:
    problem = outcome.plan.problem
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
    return Finding(sentence.format(names=names), ("constant-column",), _removal(outcome, constant))


def _collinear(outcome: Outcome) -> Finding | None:
    problem = outcome.plan.problem
    design, constant = problem.design, _idle_constants(problem)
    unseen = problem.task.whitening.unseen.copy()
    if unseen.shape[1] <= len(constant):
        return None
    if _lost_to_rounding(outcome):
        sentence = _(
            "Powers this high are so alike that rounding hides their differences. The cost is {cost}, "
            "and gdviz cannot tell whether that is the lowest. Use a lower degree."
        ).format(cost=problem.cost_text(outcome.trace.cost[-1]))
        return Finding(sentence, ("collinear",), spoils_success=True)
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
    return Finding(sentence.format(names=names), ("collinear",), _removal(outcome, spare))


def _lost_to_rounding(outcome: Outcome) -> bool:
    """A feature with more different values than powers has powers that do not repeat each other."""
    design = outcome.plan.problem.task.whitened_design
    spec = outcome.plan.spec
    if spec.degree == 1 or spec.l2:
        return False
    for feature in {feature for feature, exponent in design.terms if exponent > 1}:
        own = [place for place, term in enumerate(design.terms) if term[0] == feature]
        values = np.unique(design.train.x[:, feature])
        expected = min(len(own), len(values) - 1)
        columns = design.triangle[:, own] / np.maximum(design.deviation[own], 1e-300) / np.sqrt(design.rows)
        if np.count_nonzero(np.linalg.svd(columns, compute_uv=False) > RESOLVED) < expected:
            return True
    return False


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
    sample = design.data.sample(5_000)
    for candidates in (simpler, penalised):
        errors = [_best_test_error(sample, spec.changed(**fix.options)) for fix in candidates]
        if errors and min(errors) < 0.9 * unseen:
            fixes.append(candidates[int(np.argmin(errors))])
    if fixes:
        sentence = _(
            "The model overfits: its error (RMSE) is {train} on the training rows but {test} on the test "
            "rows, "
            "so it has learnt the noise."
        )
    else:
        sentence = _(
            "The error (RMSE) is {train} on the training rows but {test} on the test rows. A simpler model "
            "does "
            "no better there, so more rows are needed to tell overfitting from unusual test rows."
        )
    return Finding(sentence.format(train=short(seen, 3), test=short(unseen, 3)), ("overfit",), tuple(fixes))


def _best_test_error(data: Dataset, spec: RunSpec) -> float:
    problem = problem_for(data, spec, "whiten")
    assert problem.design.test is not None
    return scores(problem, problem.design.test, problem.optimum).rmse
