"""What can keep the hidden units of a network from learning."""

from dataclasses import replace

from gdviz.core.i18n import N_, _, ngettext
from gdviz.core.text import rounded, short
from gdviz.diagnosis.causes.cause import Role, cause
from gdviz.diagnosis.findings import Finding, Fix, use_adam
from gdviz.diagnosis.level_evidence import REDRAWN, Idleness, LevelEvidence
from gdviz.objectives.models.units import Units


def use_tanh(evidence: LevelEvidence) -> tuple[Fix, ...]:
    if evidence.spec.activation == "tanh":
        return ()
    return (Fix("activation", _("Use tanh"), REDRAWN | {"activation": "tanh"}),)


def more_units(evidence: LevelEvidence) -> tuple[Fix, ...]:
    label = _("Use {sizes} hidden units")
    return tuple(
        Fix("hidden", label.format(sizes=", ".join(map(str, shape))), REDRAWN | {"hidden": shape})
        for shape in evidence.larger_shapes
    )


def _usual_weights(evidence: LevelEvidence, label: str) -> tuple[Fix, ...]:
    seeds = (evidence.spec.seed, *evidence.few_seeds)
    return tuple(Fix("start", label, REDRAWN | {"seed": seed}) for seed in seeds)


def _idle(evidence: LevelEvidence, kind: Idleness) -> Units | None:
    found = evidence.idle_units
    return found[1] if found and found[0] == kind else None


NO_ACTIVATION = N_(
    "With no activation between them, the layers act as one linear layer, and this data needs more."
)


@cause("no-activation", Role.REASON, LevelEvidence)
def no_activation(evidence: LevelEvidence) -> Finding | None:
    if evidence.bends or not (evidence.misses_a_pattern and evidence.is_level):
        return None
    wider = [replace(fix, options={**fix.options, "activation": "tanh"}) for fix in more_units(evidence)]
    label = _("{change}, with tanh")
    fixes = (*use_tanh(evidence), *(replace(fix, label=label.format(change=fix.label)) for fix in wider))
    is_shown = any(evidence.is_beaten_by(evidence.trials.rerun(fix.options)) for fix in fixes)
    return Finding(_(NO_ACTIVATION), fixes=fixes) if is_shown else None


@cause("symmetric-start", Role.REASON, LevelEvidence)
def symmetric_start(evidence: LevelEvidence) -> Finding | None:
    units = _idle(evidence, "copies")
    if units is None:
        return None
    layer = units.worst_layer
    if units.counts["count"] == 1:
        sentence = _("A unit of hidden layer {layer} started with weights of 0, and no gradient moves them.")
    elif not evidence.layers.matrices(evidence.plan.start)[layer][:, units.flags[layer]].any():
        sentence = _(
            "In hidden layer {layer}, {count} of {units} units started with all their weights at 0. "
            "Equal units get equal gradients, so they stay copies and cannot learn different things."
        )
    else:
        sentence = _(
            "In hidden layer {layer}, {count} of {units} units started with the same weights as another. "
            "Equal units get equal gradients, so they stay copies and cannot learn different things."
        )
    fixes = _usual_weights(evidence, _("Start from small random weights"))
    return Finding(sentence.format(**units.counts), fixes=fixes)


def are_dead(units: Units) -> str:
    sentence = ngettext(
        "In hidden layer {layer}, {count} of {units} units is dead: ReLU gives 0 on every row, so no "
        "gradient reaches its weights.",
        "In hidden layer {layer}, {count} of {units} units are dead: ReLU gives 0 on every row, so no "
        "gradient reaches their weights.",
        units.counts["count"],
    )
    if units.counts["units"] == 1:
        sentence = _(
            "The only unit of hidden layer {layer} is dead: ReLU gives 0 on every row, so no gradient "
            "reaches its weights."
        )
    return sentence.format(**units.counts)


@cause("dead-units", Role.REASON, LevelEvidence)
def dead_units(evidence: LevelEvidence) -> Finding | None:
    units = _idle(evidence, "dead")
    if units is None:
        return None
    starts = [
        Fix("start", _("Try another start"), evidence.another_start(seed)) for seed in evidence.few_seeds
    ]
    starts += _usual_weights(evidence, _("Try another start and rate"))
    leaky = Fix("activation", _("Use leaky ReLU"), REDRAWN | {"activation": "leaky-relu"})
    fixes = (*starts, leaky, *use_tanh(evidence), *more_units(evidence)[:1])
    return Finding(are_dead(units), fixes=fixes)


def are_saturated(units: Units) -> str:
    sentence = ngettext(
        "In hidden layer {layer}, {count} of {units} units is saturated: its sums are so far from 0 that "
        "the activation is flat there, and almost no gradient gets through.",
        "In hidden layer {layer}, {count} of {units} units are saturated: their sums are so far from 0 "
        "that the activation is flat there, and almost no gradient gets through.",
        units.counts["count"],
    )
    if units.counts["units"] == 1:
        sentence = _(
            "The only unit of hidden layer {layer} is saturated: its sums are so far from 0 that the "
            "activation is flat there, and almost no gradient gets through."
        )
    return sentence.format(**units.counts)


@cause("saturated-units", Role.REASON, LevelEvidence)
def saturated_units(evidence: LevelEvidence) -> Finding | None:
    units = _idle(evidence, "saturated")
    if units is None:
        return None
    fixes = _usual_weights(evidence, _("Start from small random weights"))
    return Finding(are_saturated(units), fixes=fixes)


# Where another cause brought these about, it is that one which needs the fix.
FLAT_UNITS = [replace(each, offers_fixes=False) for each in (dead_units, saturated_units)]


def too_small(size: float) -> str:
    return _(
        "The first weights are too small, at about {size}. Each layer's gradient is multiplied by the other "
        "layers' weights, so the steps stay tiny."
    ).format(size=short(size, 1))


@cause("small-start", Role.REASON, LevelEvidence)
def small_start(evidence: LevelEvidence) -> Finding | None:
    if evidence.small_start is None:
        return None
    label = _("Start from larger weights")
    usual = {"start": None, "init": "glorot"}
    seeds = (evidence.spec.seed, *evidence.few_seeds)
    at_this_rate = tuple(Fix("start", label, usual | {"seed": seed}) for seed in seeds)
    return Finding(too_small(evidence.small_start), fixes=at_this_rate + _usual_weights(evidence, label)[:1])


@cause("vanishing-gradient", Role.REASON, LevelEvidence)
def vanishing_gradient(evidence: LevelEvidence) -> Finding | None:
    """Little of the gradient gets back, and tanh from Glorot's weights, which passes it on, does better."""
    share = evidence.vanished_share
    if share is None or not evidence.misses_a_pattern:
        return None
    passing = {"activation": "tanh", "start": None, "init": "glorot"}
    rerun = evidence.trials.rerun
    if not (
        evidence.is_beaten_by(rerun(passing))
        or evidence.is_beaten_by(rerun(evidence.at_auto_rate | passing), evidence.at_its_best)
    ):
        return None
    sentence = _(
        "The gradient vanishes: the layers shrink it on its way back. At step {step}, a row's gradient "
        "at the first layer is about 1/{times} of its size at the output, so that layer hardly learns."
    ).format(
        step=f"{evidence.run.steps:,}",
        times=f"{rounded(1 / share, 2):,.0f}" if share > 1e-9 else short(1 / share, 1),
    )
    fixes = use_tanh(evidence) or _usual_weights(evidence, _("Start from small random weights"))
    if evidence.layers.activation and evidence.layers.activation.can_saturate:
        fixes = (Fix("relu", _("Use ReLU"), REDRAWN | {"activation": "relu"}), *fixes)
    return Finding(sentence, fixes=(*fixes, use_adam()))
