"""What keeps softmax from a useful best fit, however well descent went."""

from dataclasses import replace

import numpy as np

from gdviz.core.arrays import Flags
from gdviz.core.i18n import _
from gdviz.core.text import listing, percent
from gdviz.explain.findings import TO_THE_END, Finding, Fix, model_findings
from gdviz.explain.linear.class_findings import add_a_penalty, at_chance, one_class
from gdviz.explain.linear.data_findings import collinear, constant_columns, simpler_models
from gdviz.landscapes.network.softmax import SolvedSoftmax
from gdviz.runs.run import Run

_LEAST_GAP = 0.05  # between two accuracies, to speak of


@model_findings.register
def _model_findings(landscape: SolvedSoftmax, run: Run) -> list[Finding]:
    # A class that was never seen is reason enough for a cost with no bottom, and for a poor test.
    if missing := _missing_classes(landscape, run):
        about_classes = [missing]
    else:
        overfit = _overfit(landscape, run)
        no_bottom = _no_bottom(landscape)
        if no_bottom and not overfit and run.status != "diverged":
            no_bottom = replace(
                no_bottom, sentence=f"{_accuracy_so_far(landscape, run)} {no_bottom.sentence}"
            )
        about_classes = list(filter(None, (overfit, no_bottom, at_chance(landscape, run))))
    return [*about_classes, *filter(None, (constant_columns(landscape, run), collinear(landscape, run)))]


def _accuracies(run: Run) -> dict[str, str]:
    return {rows: percent(scores.accuracy or 0.0) for rows, scores in run.scores.items()}


def _accuracy(run: Run) -> str:
    sentence = _("The model gets {train} of the rows right.")
    if run.is_tested:
        sentence = _("The model gets {train} of the training rows right, and {test} of the test rows.")
    return sentence.format(**_accuracies(run))


def _accuracy_so_far(landscape: SolvedSoftmax, run: Run) -> str:
    """With no bottom to judge it by, a run that stopped early must not pass for one that is done."""
    assert landscape.far_downhill is not None
    possible = landscape.predictor.scores(landscape.examples.train, landscape.far_downhill).accuracy or 0.0
    if possible - (run.scores["train"].accuracy or 0.0) < _LEAST_GAP:
        return _accuracy(run)
    sentence = _("So far the model gets {train} of the training rows right, and {possible} is possible.")
    return sentence.format(possible=percent(possible), **_accuracies(run))


def _missing_classes(landscape: SolvedSoftmax, run: Run) -> Finding | None:
    examples = landscape.examples
    absent = np.flatnonzero(~landscape.training_cost.y.any(1))
    if not len(absent):
        return None
    if not np.ptp(examples.y):
        return one_class()
    sentence = _(
        "No training row is of class {names}: the test took them all. A model cannot learn a class that it "
        "has never seen."
    ).format(names=listing((landscape.unit_names(1)[place] for place in absent), 4))
    afresh = TO_THE_END | {"start": None}
    fixes = [Fix("split", _("Train on all rows"), afresh | {"test_fraction": 0.0}, arrives=False)]
    if run.plan.spec.split != "random":
        fixes.insert(
            0, Fix("split", _("Pick test rows at random"), afresh | {"split": "random"}, arrives=False)
        )
    return Finding(sentence, ("missing-class",), tuple(fixes), spoils_success=True)


def _no_bottom(landscape: SolvedSoftmax) -> Finding | None:
    escape = landscape.solution.escape
    if escape is None:
        return None
    names = landscape.unit_names(1)
    apart = _classes_apart(landscape, escape.rows)
    lone = np.flatnonzero(apart.all(1))
    pairs = np.argwhere(np.triu(apart, 1))
    if apart.all():
        reason = _("Boundaries can separate all the classes with no training row on the wrong side.")
    elif len(lone):
        reason = _("In the training rows, {names} can be told from every other class without a mistake.")
        reason = reason.format(names=listing((names[place] for place in lone), 3))
    elif len(pairs):
        reason = _("In the training rows, {first} and {second} can be told apart without a mistake.")
        reason = reason.format(first=names[pairs[0, 0]], second=names[pairs[0, 1]])
    else:
        reason = _("The classes overlap, but in some training rows {name} can be ruled out for certain.")
        reason = reason.format(name=names[escape.rows.sum(0).argmax()])
    result = _("So larger weights can always lower the cost a little, and it has no bottom to stop at.")
    cause = "separable" if apart.all() else "perfect-predictor"
    return Finding(f"{reason} {result}", (cause,), (add_a_penalty(),))


def _classes_apart(landscape: SolvedSoftmax, ruled_out: Flags) -> Flags:
    """For each two classes, whether no row of either is in doubt between them."""
    in_doubt = landscape.training_cost.y @ ~ruled_out > 0
    return np.asarray(~(in_doubt | in_doubt.T) | np.eye(landscape.classes, dtype=bool))


def _overfit(landscape: SolvedSoftmax, run: Run) -> Finding | None:
    """The test rows do worse than luck explains, and a simpler model does better on them."""
    test = landscape.examples.test
    if test is None or run.status == "diverged":
        return None
    seen = run.scores["train"].accuracy or 0.0
    unseen = run.test_accuracy or 0.0
    pooled = (seen * landscape.rows + unseen * len(test.y)) / landscape.examples.data.rows
    luck = 2 * np.sqrt(pooled * (1 - pooled) * (1 / landscape.rows + 1 / len(test.y)))
    if seen - unseen <= max(luck, _LEAST_GAP):
        return None
    cost = float(np.asarray(landscape.test_cost(run.end)))
    fixes = simpler_models(landscape, run, lambda fix: _test_cost(landscape, run, fix), cost)
    if not fixes:
        doubt = _("A simpler model does no better on the test rows, so more rows are needed to tell why.")
        return Finding(f"{_accuracy(run)} {doubt}")
    sentence = _(
        "The model overfits: it gets {train} of the training rows right but only {test} of the test rows, "
        "so it has learnt the noise."
    )
    return Finding(sentence.format(**_accuracies(run)), ("overfit",), fixes)


def _test_cost(landscape: SolvedSoftmax, run: Run, fix: Fix) -> float:
    other = landscape.changed(run.plan.spec.changed(**fix.options), most_rows=5_000).rescaled("whiten")
    cost = None if other.optimum is None else other.test_cost(other.optimum.parameters)
    return np.inf if cost is None else float(cost)
