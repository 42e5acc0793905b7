"""What a step lets the student change, and the part of a verdict that goes with that."""

from dataclasses import replace

from gdviz.core.errors import InputError
from gdviz.core.experiment import Experiment
from gdviz.core.i18n import N_, _
from gdviz.core.settings.fields import OPTIONS
from gdviz.core.settings.spec import RunSpec
from gdviz.diagnosis.findings import AUTO_RATE, TO_THE_END, Finding, Fix
from gdviz.diagnosis.verdict import Verdict
from gdviz.lessons.lesson import Step

RUN_IS_HIDDEN = N_("In this step, the run stays hidden.")
DATA_IS_FIXED = N_("In this step, the data stays as it is.")
# A cause is named once one of its controls is shown. The rest are faults of the data, and always named.
CONTROLS_OF_CAUSE = {
    "rate-too-high": ("learning_rate",),
    "rate-too-low": ("learning_rate",),
    "unscaled-features": ("scale",),
    "correlated-features": ("scale",),
    "batch-noise": ("batch_size", "schedule"),
    "weight-decay": ("weight_decay",),
    "overfit": ("test_fraction", "validation_fraction", "early_stopping", "l2"),
    "underfit": ("validation_fraction", "l2"),
    "rare-class": ("threshold",),
    "separable": ("l2",),
    "too-simple": ("hidden", "degree", "cross_terms"),
    "symmetric-start": ("init", "start"),
    "small-start": ("init", "start"),
    "dead-units": ("activation", "init", "learning_rate"),
    "saturated-units": ("activation", "init", "learning_rate", "scale"),
    "vanishing-gradient": ("activation",),
}
_ALWAYS_RESET = {*AUTO_RATE, *TO_THE_END}  # by most fixes, whatever they are about


def not_offered(name: str) -> InputError:
    return InputError(
        _("In this step, this setting stays as it is: {name}").format(name=_(OPTIONS[name].label))
    )


def check_offered(step: Step, old: Experiment, new: Experiment) -> None:
    """Refuse an edit of anything that the step has no control for."""
    if step.solution and new == step.solution:
        return
    if (new.frame, new.selection) != (old.frame, old.selection):
        if not step.offers("data"):
            raise InputError(_(DATA_IS_FIXED))
        return  # other data may call for another model or start
    changed = [name for name in OPTIONS if getattr(new.spec, name) != getattr(old.spec, name)]
    if not changed or new.spec in old.pinned:
        if step.offers("runs"):
            return
        if new.pinned != old.pinned:
            raise InputError(_("In this step, the runs to compare stay as they are."))
    # One setting may bring others along, as a new model does its cost.
    if changed and not any(map(step.offers, changed)):
        raise not_offered(changed[0])


def within_step(verdict: Verdict, step: Step, spec: RunSpec) -> Verdict:
    """Cut the verdict on a run with these settings down to what the step's controls can change."""
    controls = step.display.controls
    how_it_ended, *reasons = verdict.findings
    if step.is_homework:  # a cause or a fix would be the solution
        return replace(verdict, findings=(how_it_ended,), fixes=())
    taught = [reason for reason in reasons if controls is None or _is_taught(reason, controls)]
    untaught = [fix for reason in reasons if reason not in taught for fix in reason.fixes]
    fixes = [fix for fix in verdict.fixes if fix not in untaught and _is_allowed(fix, step, spec)]
    return replace(verdict, findings=(how_it_ended, *taught), fixes=tuple(fixes))


def _is_taught(finding: Finding, controls: tuple[str, ...]) -> bool:
    if not finding.causes and finding.fixes:  # such a remark is only there to lead to its fix
        return any(fix.options.keys() - _ALWAYS_RESET <= set(controls) for fix in finding.fixes)
    needs = [CONTROLS_OF_CAUSE[cause] for cause in finding.causes if cause in CONTROLS_OF_CAUSE]
    return all(set(any_of) & set(controls) for any_of in needs)


def _is_allowed(fix: Fix, step: Step, spec: RunSpec) -> bool:
    """A fix is tried as a whole, so one that touches a hidden setting is left out and not trimmed."""
    fixed = spec.changed(**fix.options)
    changed = {name for name in fix.options if getattr(fixed, name) != getattr(spec, name)}
    if fix.without:
        changed.add("data")
    if step.goal and changed & step.goal.settings.keys():
        return False
    return step.display.controls is None or changed <= set(step.display.controls)
