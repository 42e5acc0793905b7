"""When a classifier with no hidden layer needs one."""

from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.explain.findings import AUTO_RATE, TO_THE_END, Finding, Fix
from gdviz.landscapes.network.yardstick import Yardstick
from gdviz.runs.auto import make_plan
from gdviz.runs.run import Run
from gdviz.runs.trials import run_within

_LITTLE_BETTER = 0.8  # of the error of guessing
_SMALL_WORK = 2e8  # multiplications of a network's trial on a few rows


def too_straight(run: Run) -> Finding | None:
    """The rows predict each other better than its best fit does."""
    spec = run.plan.spec
    predictor = run.landscape.predictor
    if run.status != "converged" or predictor is None or predictor.examples.classes is None:
        return None
    if spec.hidden or spec.hypothesis or spec.l2:
        return None
    yardstick = Yardstick(predictor.examples, squared=True)
    errors = yardstick.errors(predictor, run.end)
    if not (yardstick.holds_out and yardstick.may_leave_a_pattern(errors)):
        return None
    # A weak gain may only be the straight pattern that the model has already found.
    if not (yardstick.leaves_a_pattern(errors) and yardstick.is_lower(yardstick.within_reach, errors, 0.3)):
        is_worth_a_trial = (
            yardstick.errs_on_few_rows(errors) and yardstick.within_reach.mean() < errors.mean()
        )
        return _closer_fit(run) if is_worth_a_trial else None
    if errors.mean() < _LITTLE_BETTER * yardstick.guessing:
        sentence = _(
            "But the model is too simple for this data: the classes form a pattern that its boundary cannot "
            "follow."
        )
    else:
        sentence = _(
            "But the model is too simple for this data: it does little better than guessing, and the classes "
            "form a pattern that its boundary cannot follow."
        )
    return Finding(sentence, ("too-simple",))


def _closer_fit(run: Run) -> Finding | None:
    """A small network gets every row right. That names no cause, since the rows are few."""
    fix = _hidden_layers()[0]
    spec = run.plan.spec.changed(**fix.options)
    try:
        plan = make_plan(run.landscape.changed(spec), spec)
    except InputError:
        return None
    network = run_within(plan, _SMALL_WORK)
    if network.scores["train"].accuracy != 1:
        return None
    sentence = _("A hidden layer gets them all right, though with so few rows it may be learning noise.")
    return Finding(sentence, (), (fix,), casts_doubt=True)


def _hidden_layers() -> tuple[Fix, ...]:
    fresh = AUTO_RATE | TO_THE_END | {"start": None, "scale": "auto"}
    return (
        Fix("hidden", _("Add a hidden layer"), fresh | {"hidden": (4,)}),
        Fix("hidden", _("Add two hidden layers"), fresh | {"hidden": (8, 8)}),
    )


def hidden_layers(finding: Finding) -> tuple[Fix, ...]:
    """Worth a trial for this finding."""
    return _hidden_layers() if {"at-chance", "too-simple"} & set(finding.causes) else ()


def learns_the_pattern(network: Run, run: Run, causes: tuple[str, ...]) -> bool:
    """The network predicts what the run misses. To mend a cause, that must be more than noise."""
    if network.predictor.examples.classes != run.predictor.examples.classes:
        return False
    yardstick = Yardstick(run.predictor.examples, squared=True)
    before, after = (yardstick.errors(each.predictor, each.end) for each in (run, network))
    if causes and not yardstick.leaves_a_pattern(before):
        return False
    return yardstick.is_lower(after, before) and not yardstick.hints_at_a_pattern(after)
