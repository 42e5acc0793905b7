"""The settings with which a student meets a goal: which may be changed, and how large a run may be."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from gdviz.core.errors import InputError
from gdviz.core.experiment import Experiment
from gdviz.core.i18n import _
from gdviz.core.settings.fields import OPTIONS
from gdviz.lessons.lesson import Step
from gdviz.lessons.loader import with_features
from gdviz.lessons.offers import DATA_IS_FIXED, not_offered
from gdviz.objectives.objective import objective_for
from gdviz.training.auto import make_plan

_KEPT_FROM_AUTO = ("kept_scale", "kept_start")
_LEAST_WORK_A_STEP = 1_000  # multiplications; even the smallest step takes as long as these
_MOST_WORK = 3e9  # multiplications, which take a few seconds
_TIMES_THE_STEPS_OWN = 5  # a lesson on a large run allows this much more than that run


def _may_set(step: Step, name: str) -> bool:
    if name in _KEPT_FROM_AUTO:  # a rate that is typed over auto keeps what auto had chosen beside it
        return step.offers("learning_rate") and step.experiment.spec.learning_rate is None
    return step.offers(name) and not OPTIONS[name].internal


def settings_of(step: Step, experiment: Experiment) -> dict[str, Any]:
    """Return how an experiment differs from the step's own, in what the step offers."""
    given = step.experiment
    settings = {
        name: getattr(experiment.spec, name)
        for name in OPTIONS
        if _may_set(step, name) and getattr(experiment.spec, name) != getattr(given.spec, name)
    }
    if experiment.selection.features != given.selection.features:
        settings["features"] = experiment.selection.features
    return settings


def with_settings(step: Step, settings: Mapping[str, Any]) -> Experiment:
    """Return the step's experiment under these settings, or refuse those that it does not offer."""
    given = step.experiment
    options = dict(settings)
    features = options.pop("features", None)
    experiment = with_features(given, features).with_options(**options)
    if experiment.selection != given.selection and not step.offers("data"):
        raise InputError(_(DATA_IS_FIXED))
    for name in options:
        if not _may_set(step, name) and getattr(experiment.spec, name) != getattr(given.spec, name):
            raise not_offered(name)
    if experiment.spec.learning_rate is None and given.spec.learning_rate is not None:
        raise InputError(_("In homework, the learning rate is yours to find. Type a number, not auto."))
    return experiment


def as_marked(step: Step, old: Experiment, new: Experiment) -> Experiment:
    """Return an edit in the window as the teacher's gdviz would repeat it, so that both see one run."""
    if (new.frame, new.selection.target) != (old.frame, old.selection.target):
        raise InputError(_(DATA_IS_FIXED))
    return replace(with_settings(step, settings_of(step, new)), pinned=new.pinned)


def _work(experiment: Experiment) -> float:
    spec = experiment.spec
    plan = make_plan(objective_for(experiment.data_to_fit, spec), spec, provisional=True)
    return plan.steps * max(plan.work_a_step, _LEAST_WORK_A_STEP)


def check_size(step: Step, experiment: Experiment) -> None:
    """Refuse a run that would hold up the marking of a class."""
    work = _work(experiment)
    if work > _MOST_WORK and work > _TIMES_THE_STEPS_OWN * _work(step.experiment):
        raise InputError(_("This run is too large for homework. Use fewer steps or a smaller model."))
