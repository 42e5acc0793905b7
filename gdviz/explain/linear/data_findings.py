"""What is wrong with the data or the model, however well descent went."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.i18n import _
from gdviz.core.text import listing, short
from gdviz.explain.findings import Finding, Fix, model_findings
from gdviz.explain.linear.class_findings import AFRESH, OneLayer, at_chance, no_bottom, without_cross_terms
from gdviz.landscapes.linear.design import RESOLVED, Design
from gdviz.landscapes.linear.landscape import LinearLandscape
from gdviz.landscapes.linear.problem import LinearProblem
from gdviz.runs.run import Run


@model_findings.register
def _model_findings(landscape: LinearLandscape, run: Run) -> list[Finding]:
    tests = (no_bottom, at_chance, _overfit, constant_columns, collinear, _level)
    return [finding for test in tests if (finding := test(landscape, run))]


def _removal(landscape: OneLayer, run: Run, terms: list[int]) -> tuple[Fix, ...]:
    """Take out the columns behind these terms, where a column is a term."""
    design = landscape.design
    inputs = [field.name for field in design.examples.data.inputs]
    names = tuple(design.names[term] for term in terms if design.names[term] in inputs)
    if len(design.terms) > len(design.examples.data.features) or len(names) != len(terms):
        return ()
    label = _("Remove {names}").format(names=listing(names, 2))
    return (Fix("remove", label, without=names, arrives=run.status == "converged"),)


def _idle_constants(design: Design) -> list[int]:
    return np.flatnonzero(design.constant & (design.bias | (design.mean == 0))).tolist()


def constant_columns(landscape: OneLayer, run: Run) -> Finding | None:
    design = landscape.problem.design
    constant = _idle_constants(design)
    if not constant:
        return None
    if design.rows == 1:
        sentence = _("Many lines pass through a single point: add another to get one best line.")
    elif len(constant) == len(design.terms):
        sentence = _("Every row has the same {names}, so the data says nothing about the slope.")
    else:
        sentence = _("{names} is the same in every training row, so its weight means nothing.")
    names = listing(design.names[term] for term in constant)
    return Finding(sentence.format(names=names), ("constant-column",), _removal(landscape, run, constant))


def collinear(landscape: OneLayer, run: Run) -> Finding | None:
    design = landscape.problem.design
    constant = _idle_constants(design)
    unseen = _unseen(landscape.problem).copy()
    if unseen.shape[1] <= len(constant):
        return None
    if not landscape.problem.l2 and _lost_to_rounding(landscape.problem.whitened_design):
        sentence = _(
            "Powers this high are so alike that rounding hides their differences. The cost is {cost}, "
            "and gdviz cannot tell whether that is the lowest. Use a lower degree."
        ).format(cost=landscape.cost_text(run.cost))
        return Finding(sentence, ("collinear",), spoils_success=True)
    if design.rows < design.size:
        sentence = _("With {rows} rows for {count} parameters, many weights fit equally well.")
        return Finding(sentence.format(rows=design.rows, count=landscape.size), ("collinear",))
    unseen[constant] = 0
    involved = np.flatnonzero(np.linalg.norm(unseen, axis=1) > 1e-6)
    spare: list[int] = []
    for term in involved[::-1].tolist():
        if np.linalg.matrix_rank(unseen[[*spare, term]], tol=1e-6) > len(spare):
            spare.append(term)
    sentence = _("{names} repeat each other's information, so many weights fit equally well.")
    names = listing(design.names[term] for term in involved)
    return Finding(sentence.format(names=names), ("collinear",), _removal(landscape, run, spare))


def _unseen(problem: LinearProblem) -> Floats:
    """The directions that change nothing, in terms that the plain names are true of."""
    unseen = problem.whitening.unseen
    # Of a feature that is 0 or 1, (x − 0.5)² is constant, where x² repeats x.
    if (problem.whitened_design.constant != problem.design.constant).any():
        plain = problem.design.whitening(None).unseen
        return plain if plain.shape == unseen.shape else unseen
    return unseen


def _lost_to_rounding(design: Design) -> bool:
    """Whether terms that seem to repeat each other cannot really do so."""
    powers = design.powers
    if powers.origin.any() and not design.bias:
        # With a bias they keep more digits, and draw all the same curves and more.
        with_bias = Design(design.examples, replace(powers, bias=True))
        if not with_bias.whitening(None).unseen.size:
            return True
    # A feature with more different values than powers has powers that do not repeat each other.
    for feature in (feature for feature in powers.numeric if (feature, feature) in design.terms):
        own = [place for place, term in enumerate(design.terms) if set(term) == {feature}]
        values = np.unique(design.x[:, feature])
        expected = min(len(own), len(values) - 1)
        columns = design.r_factor[:, own] / np.maximum(design.deviation[own], 1e-300) / np.sqrt(design.rows)
        if np.count_nonzero(np.linalg.svd(columns, compute_uv=False) > RESOLVED) < expected:
            return True
    return False


def _level(landscape: LinearLandscape, run: Run) -> Finding | None:
    design = landscape.design
    if design.rows == 1 or landscape.problem.model.classifies or np.ptp(design.examples.train.y) > 0:
        return None
    return Finding(
        _("Every row has the same {name}, so there is no trend to find.").format(
            name=design.examples.data.target.name
        )
    )


def _overfit(landscape: LinearLandscape, run: Run) -> Finding | None:
    design = landscape.design
    flexible = design.size > 2 and (design.rows < 20 * design.size or design.powers.degree > 1)
    if not run.is_tested or not flexible or run.status == "diverged":
        return None
    seen = run.scores["train"].rmse
    unseen = run.scores["test"].rmse
    if unseen <= 1.5 * seen or unseen < 1e-4 * design.examples.train.y.std():
        return None
    fixes = simpler_models(landscape, run, lambda fix: _best_test_error(landscape, run, fix), unseen)
    if fixes:
        sentence = _(
            "The model overfits: its error (RMSE) is {train} on the training rows but {test} on the test "
            "rows, so it has learnt the noise."
        )
    else:
        sentence = _(
            "The error (RMSE) is {train} on the training rows but {test} on the test rows. A simpler model "
            "does no better there, so more rows are needed to tell overfitting from unusual test rows."
        )
    return Finding(sentence.format(train=short(seen, 3), test=short(unseen, 3)), ("overfit",), fixes)


def simpler_models(
    landscape: OneLayer, run: Run, test_error: Callable[[Fix], float], now: float
) -> tuple[Fix, ...]:
    """The best one with fewer terms, and the best penalty, if they clearly lower the test rows' error."""
    spec = run.plan.spec
    degrees = sorted({1, 2, 3, spec.degree // 2} & set(range(1, spec.degree)))
    simpler = [
        Fix("degree", _("Use degree {degree}").format(degree=d), AFRESH | {"degree": d}) for d in degrees
    ]
    if landscape.design.powers.has_products:
        simpler.append(without_cross_terms(arrives=True))
    penalised = [
        Fix("penalty", _("Add a penalty"), AFRESH | {"l2": l2, "scale": "standard"})
        for l2 in (0.01, 0.1, 1.0)
        if l2 > spec.l2
    ]
    fixes = []
    for candidates in (simpler, penalised):
        errors = [test_error(fix) for fix in candidates]
        if errors and min(errors) < 0.9 * now:
            fixes.append(candidates[int(np.argmin(errors))])
    return tuple(fixes)


def _best_test_error(landscape: LinearLandscape, run: Run, fix: Fix) -> float:
    other = landscape.changed(run.plan.spec.changed(**fix.options), most_rows=5_000).rescaled("whiten")
    if other.optimum is None or other.predictor is None or other.predictor.examples.test is None:
        return np.inf
    return other.predictor.scores(other.predictor.examples.test, other.optimum.parameters).rmse
