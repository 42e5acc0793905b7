"""When a classifier with no hidden layer needs one."""

from gdviz.core.i18n import _
from gdviz.explain.findings import AUTO_RATE, TO_THE_END, Finding, Fix
from gdviz.landscapes.network.yardstick import Yardstick
from gdviz.runs.run import Run

_LITTLE_BETTER = 0.8  # of the error of guessing


def too_straight(run: Run) -> Finding | None:
    """Its best fit is little better than guessing, though the rows predict each other."""
    spec = run.plan.spec
    predictor = run.landscape.predictor
    if run.status != "converged" or predictor is None or predictor.examples.classes is None:
        return None
    if spec.hidden or spec.hypothesis or spec.l2:
        return None
    yardstick = Yardstick(predictor.examples, squared=True)
    errors = yardstick.errors(predictor, run.end)
    if errors.mean() < _LITTLE_BETTER * yardstick.guessing or not yardstick.holds_out:
        return None
    # A weak gain may only be the straight pattern that the model has already found.
    if not (yardstick.leaves_a_pattern(errors) and yardstick.is_lower(yardstick.within_reach, errors, 0.3)):
        return None
    sentence = _(
        "But the model is too simple for this data: it does little better than guessing, and the classes "
        "form a pattern that its boundary cannot follow."
    )
    return Finding(sentence, ("too-simple",))


def hidden_layers(finding: Finding) -> tuple[Fix, ...]:
    """Worth a trial for this finding."""
    if not {"at-chance", "too-simple"} & set(finding.causes):
        return ()
    fresh = AUTO_RATE | TO_THE_END | {"start": None, "scale": "auto"}
    return (
        Fix("hidden", _("Add a hidden layer"), fresh | {"hidden": (4,)}),
        Fix("hidden", _("Add two hidden layers"), fresh | {"hidden": (8, 8)}),
    )


def learns_the_pattern(network: Run, run: Run) -> bool:
    """The network predicts what the run misses, and that is more than noise."""
    if network.predictor.examples.classes != run.predictor.examples.classes:
        return False
    yardstick = Yardstick(run.predictor.examples, squared=True)
    before, after = (yardstick.errors(each.predictor, each.end) for each in (run, network))
    is_real = yardstick.leaves_a_pattern(before)
    return is_real and yardstick.is_lower(after, before) and not yardstick.leaves_a_pattern(after)
