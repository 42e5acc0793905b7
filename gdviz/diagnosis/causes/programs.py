"""What can be wrong with a learner's own model, data and settings, in any framework."""

from typing import Any

import numpy as np

from gdviz.core.i18n import _
from gdviz.core.text import listing, percent, rounded, short
from gdviz.diagnosis.causes import features, units
from gdviz.diagnosis.causes.cause import Role, cause
from gdviz.diagnosis.evidence import TIMID
from gdviz.diagnosis.findings import Finding
from gdviz.diagnosis.program_evidence import NOTICEABLE, ProgramEvidence, are_no_probabilities, as_table
from gdviz.diagnosis.program_trials import Remedy, Suspicion
from gdviz.objectives.models.units import Units

_RANGES = {
    "sigmoid": (0, 1),
    "softmax": (0, 1),
    "tanh": (-1, 1),
    "relu": (0, np.inf),
    "softplus": (0, np.inf),
}
_FAR_OUT_OF_REACH = 0.1  # of the target's variance, which is more than noise at the edge of a range
_USUAL_GAIN = (0.15, 4.0)  # by which a layer's first weights multiply the size of its inputs
_MANY_UNITS = 0.5  # of a layer
_FLAT = 0.005  # of an activation's range; this near to either end, it has 2% of its steepest slope
_USUAL_RATE = 0.01  # most optimizers make headway at this rate
_MOST_ADAPTIVE_RATE = 0.1  # Adam and RMSprop move every weight by about their rate in each step
_FAR_HIGHER = 9  # times a rate
_ENOUGH_STEPS = 2_000  # for a small network to show what it can learn
_RISEN = 0.15  # of its lowest, from which a validation cost has turned upwards


# The output and the loss


def _suitable_output(evidence: ProgramEvidence) -> dict[str, Any]:
    """Return the fields of the change that gives the targets their usual output and loss."""
    if not evidence.classifies:
        return {"output_activation": "linear"} | ({"loss": "squared"} if evidence.has_cross_entropy else {})
    if evidence.is_sparse or evidence.is_one_hot:
        return {"output_activation": "softmax", "loss": "categorical"}
    if len(evidence.values) > 2:
        return {"output_activation": "softmax", "loss": "categorical", "output_units": len(evidence.values)}
    resized = {} if evidence.outputs.shape == evidence.y.shape else {"output_units": 1}
    return {"output_activation": "sigmoid", "loss": "binary"} | resized


def _of_the_output(evidence: ProgramEvidence, sentence: str, *, is_certain: bool = True) -> Suspicion:
    change = _suitable_output(evidence)
    is_numbered = np.array_equal(evidence.values, np.arange(len(evidence.values)))
    code = ""
    if evidence.has_labels and not (evidence.is_sparse or is_numbered):
        code = "y = np.unique(y, return_inverse=True)[1].reshape(y.shape)"
    label = _("Change the output and the loss") if "loss" in change else _("Remove the last activation")
    if change.get("loss") == evidence.program.loss.kind:
        label = _("Change the output")
    return Suspicion(sentence, remedies=(Remedy(label, change, code),), is_certain=is_certain)


@cause("constant-output", Role.SUSPECT, ProgramEvidence)
def constant_output(evidence: ProgramEvidence) -> Finding | None:
    if "softmax" not in evidence.activation or evidence.outputs.shape[1] > 1 or np.ptp(evidence.outputs) > 0:
        return None
    sentence = _("Softmax on a single unit gives the same answer for every input, whatever the weights.")
    return _of_the_output(evidence, sentence)


@cause("wrong-loss", Role.SUSPECT, ProgramEvidence, unless=("constant-output",))
def unsuitable_loss(evidence: ProgramEvidence) -> Finding | None:
    loss = evidence.program.loss
    outputs = evidence.outputs
    ends = evidence.values[[0, -1]]
    takes_probabilities = evidence.has_cross_entropy and not loss.from_logits
    if loss.kind == "binary" and (ends[0] < 0 or ends[1] > 1):
        sentence = _("Binary cross-entropy needs targets from 0 to 1, but these run from {low} to {high}.")
    elif loss.kind == "categorical" and (
        outputs.shape[1] == 1 or not (evidence.is_sparse or evidence.is_one_hot)
    ):
        sentence = _("Categorical cross-entropy needs one class for each row, and an output for each class.")
    elif takes_probabilities and evidence.activation != "log_softmax" and are_no_probabilities(outputs):
        sentence = _(
            "This cross-entropy applies no sigmoid or softmax itself, and the model's outputs are not "
            "probabilities: they run from {low} to {high}."
        )
        ends = np.array([np.nanmin(outputs), np.nanmax(outputs)])
    else:
        return None
    return _of_the_output(evidence, sentence.format(low=short(ends[0], 3), high=short(ends[1], 3)))


@cause("output-range", Role.SUSPECT, ProgramEvidence, unless=("constant-output", "wrong-loss"))
def output_range(evidence: ProgramEvidence) -> Finding | None:
    low, high = _RANGES.get(evidence.activation, (-np.inf, np.inf))
    y, outputs = evidence.y, evidence.outputs
    if outputs.shape != y.shape or (outputs < low).any() or (outputs > high).any():
        return None
    misses = y - np.clip(y, low, high)
    sentence = _("The last activation, {name}, cannot reach the targets, which run from {low} to {high}.")
    if evidence.activation == "softmax" and not misses.any():
        misses = (y.sum(1) - 1) / y.shape[1]
        sentence = _("The outputs of softmax add up to 1 in each row, but the targets do not.")
    least_error = np.mean(misses**2) / evidence.variance
    if least_error < NOTICEABLE / 2:
        return None
    sentence = sentence.format(name=evidence.activation, low=short(y.min(), 3), high=short(y.max(), 3))
    # A loss of the learner's own need not aim at the targets themselves.
    is_certain = least_error > _FAR_OUT_OF_REACH and evidence.program.loss.kind != "other"
    return _of_the_output(evidence, sentence, is_certain=bool(is_certain))


@cause("wrong-loss", Role.SUSPECT, ProgramEvidence, unless=("constant-output", "wrong-loss", "output-range"))
def unusual_output(evidence: ProgramEvidence) -> Finding | None:
    """Another output or loss for classes may be meant, so it is suspected only if little was learnt."""
    if not evidence.classifies or not evidence.activation or evidence.error < evidence.guessing / 2:
        return None
    usual = _suitable_output(evidence)
    loss = evidence.program.loss
    fitting = ("linear",) if loss.from_logits else (usual["output_activation"],)
    if loss.kind == usual["loss"] and evidence.activation in (*fitting, "log_softmax"):
        return None
    sentence = _("This output and loss suit the classes badly: {activation} with cross-entropy learns more.")
    return _of_the_output(evidence, sentence.format(activation=usual["output_activation"]), is_certain=False)


@cause("dead-units", Role.SUSPECT, ProgramEvidence, unless=("wrong-loss", "output-range"))
def dead_output(evidence: ProgramEvidence) -> Finding | None:
    if evidence.activation != "relu" or evidence.outputs.any(0).all():
        return None
    sentence = _("An output is dead: its ReLU gives 0 on every row, so no gradient gets back through it.")
    return _of_the_output(evidence, sentence, is_certain=False)


# The data


def _standardizing(name: str, values: np.ndarray, axis: int | None) -> tuple[str, str, Any] | None:
    """Return the sentence, the code and the scaling for data that is far from the size of 1."""
    values = as_table(values)
    mean, std, low, high = (
        np.atleast_1d(measure(values, axis)) for measure in (np.mean, np.std, np.min, np.max)
    )
    oddness = np.where((low == 0) & (high == 1), 0, features.oddness(mean, std))
    worst = int(oddness.argmax())
    if not features.ODD_SIZE <= oddness[worst] < np.inf:
        return None
    sentence = features.not_scaled(f"{name}[:, {worst}]" if len(mean) > 1 else name, low[worst], high[worst])
    along = "" if axis is None else axis
    code = f"{name}_mean, {name}_std = {name}.mean({along}), {name}.std({along})\n"
    return sentence, code + f"{name} = ({name} - {name}_mean) / {name}_std", (mean, std)


@cause("unscaled-features", Role.SUSPECT, ProgramEvidence)
def unscaled_inputs(evidence: ProgramEvidence) -> Finding | None:
    """Pixels are scaled all alike, and so are columns of which some never change."""
    x = evidence.program.x[evidence.trial_rows[: 2 * len(evidence.x)]]
    found = _standardizing("x", x, 0 if x.ndim == 2 and x.std(0).all() else None)
    if found is None:
        return None
    sentence, code, scaling = found
    label = _("Standardize {name}").format(name="x")
    return Suspicion(sentence, remedies=(Remedy(label, data_code=code, x_scaling=scaling),))


@cause("unscaled-features", Role.SUSPECT, ProgramEvidence)
def unscaled_target(evidence: ProgramEvidence) -> Finding | None:
    found = None if evidence.classifies else _standardizing("y", evidence.y, 0)
    if found is None:
        return None
    sentence, code, scaling = found
    change = {"output_activation": "linear"} if evidence.activation in _RANGES else {}
    label = _("Standardize {name}").format(name="y")
    return Suspicion(sentence, remedies=(Remedy(label, change, code, y_scaling=scaling),))


# The hidden layers


def _activation(name: str) -> tuple[Remedy]:
    label = _("Use {activation} in the hidden layers").format(activation=name)
    return (Remedy(label, {"hidden_activation": name}),)


@cause("no-activation", Role.SUSPECT, ProgramEvidence)
def no_activation(evidence: ProgramEvidence) -> Finding | None:
    program = evidence.program
    if {layer.activation for layer in program.layers[:-1]} != {"linear"} or evidence.x.dtype.kind == "b":
        return None
    # Pooling bends a model too, so its values halfway between two rows must be halfway between theirs.
    x = evidence.x.astype(np.float32)
    ends, halfway = (program.layer_values(rows)[-2] for rows in (x, (x + x[::-1]) / 2))
    if np.abs((ends + ends[::-1]) / 2 - halfway).max() > 1e-3 * np.abs(ends).max():
        return None
    return Suspicion(_(units.NO_ACTIVATION), remedies=_activation("relu"), must_beat=evidence.error_of_a_line)


@cause("", Role.SUSPECT, ProgramEvidence)
def odd_start(evidence: ProgramEvidence) -> Finding | None:
    layers = evidence.program.layers
    weights = evidence.program.first_weights() if len(layers) > 1 else []
    sizes = [float(np.sqrt(np.mean(each**2))) for each in weights]
    gains = [
        size * np.sqrt(each.size / layer.units)
        for size, each, layer in zip(sizes, weights, layers, strict=False)
    ]
    equal = [number for number, each in enumerate(weights[:-1], 1) if each.size > 1 and not np.ptp(each)]
    if equal:
        code = "symmetric-start"
        sentence = _(
            "All the weights of hidden layer {layer} started at {size}, so its units began as copies."
        )
        sentence = sentence.format(layer=equal[0], size=short(weights[equal[0] - 1].max()))
    elif gains and max(gains) > _USUAL_GAIN[1]:
        code = "large-start"
        sentence = _("The first weights are too large, at about {size}.")
        sentence = sentence.format(size=short(sizes[np.argmax(gains)], 1))
    elif gains and min(gains[:-1]) < _USUAL_GAIN[0]:
        code, sentence = "small-start", units.too_small(sizes[np.argmin(gains[:-1])])
    else:
        return None
    remedy = Remedy(_("Start from the default weights"), {"usual_weights": True})
    return Suspicion(sentence, (code,), remedies=(remedy,))


def _flat_units(evidence: ProgramEvidence, *activations: str) -> Units:
    """Find the units that stay at an end of their activation's range on every row."""
    flags = []
    for layer, values in zip(evidence.program.layers, evidence.hidden_values, strict=False):
        low, high = _RANGES[layer.activation] if layer.activation in activations else (np.nan, np.nan)
        margin = _FLAT * (high - low) if high < np.inf else 0
        flags.append(np.all((values <= low + margin) | (values >= high - margin), axis=0))
    return Units(flags)


@cause("dead-units", Role.SUSPECT, ProgramEvidence)
def dead_units(evidence: ProgramEvidence) -> Finding | None:
    dead = _flat_units(evidence, "relu")
    if dead.share < _MANY_UNITS:
        return None
    return Suspicion(units.are_dead(dead), remedies=_activation("tanh"))


@cause("saturated-units", Role.SUSPECT, ProgramEvidence, unless=("dead-units",))
def saturated_units(evidence: ProgramEvidence) -> Finding | None:
    flat = _flat_units(evidence, "sigmoid", "tanh")
    if flat.share < _MANY_UNITS:
        return None
    return Suspicion(units.are_saturated(flat), remedies=_activation("relu"))


@cause("vanishing-gradient", Role.SUSPECT, ProgramEvidence, unless=("dead-units", "saturated-units"))
def shrinking_layers(evidence: ProgramEvidence) -> Finding | None:
    names = [layer.activation for layer in evidence.program.layers[:-1]]
    if "softmax" not in names and names.count("sigmoid") < 2:
        return None
    sentence = _("The gradient shrinks on its way back through each hidden layer that ends in {activation}.")
    name = "softmax" if "softmax" in names else "sigmoid"
    return Suspicion(sentence.format(activation=name), remedies=_activation("tanh"))


# The settings


def _rates(*rates: float) -> tuple[Remedy, ...]:
    label = _("Use rate {rate}")
    return tuple(Remedy(label.format(rate=short(rate)), {"rate": rate}) for rate in rates if rate <= 1)


@cause("rate-too-low", Role.SETTING, ProgramEvidence)
def low_rate(evidence: ProgramEvidence) -> Finding:
    program = evidence.program
    higher = rounded(max(TIMID * program.rate, _USUAL_RATE), 1)
    rates = [higher, rounded(TIMID * higher, 1)]
    if "adam" in program.optimizer.lower() or program.optimizer == "RMSprop":
        capped = sorted({min(rate, _MOST_ADAPTIVE_RATE) for rate in rates})
        rates = [rate for rate in capped if rate >= _FAR_HIGHER * program.rate]
    sentence = _("The learning rate is far smaller than it needs to be.")
    return Suspicion(sentence, remedies=_rates(*rates))


@cause("rate-too-high", Role.SETTING, ProgramEvidence)
def high_rate(evidence: ProgramEvidence) -> Finding:
    rate = evidence.program.rate
    lower = rounded(min(rate / 10, 3 * _USUAL_RATE), 1)
    sentence = _("A learning rate of {rate} is too high: with a far lower one, a copy does clearly better.")
    return Suspicion(sentence.format(rate=short(rate)), remedies=_rates(lower, rounded(lower / TIMID, 1)))


@cause("too-few-epochs", Role.SETTING, ProgramEvidence)
def few_epochs(evidence: ProgramEvidence) -> Finding:
    epochs = int(rounded(max(10 * evidence.program.steps, _ENOUGH_STEPS) / evidence.steps_an_epoch, 1))
    sentence = _("Training stopped too soon: with more epochs, a copy does clearly better.")
    return Suspicion(sentence, remedies=(Remedy(_("Train for more epochs"), {"epochs": epochs}),))


# The validation rows


@cause("missing-class", Role.REMARK, ProgramEvidence)
def missing_class(evidence: ProgramEvidence) -> Finding | None:
    program = evidence.program
    if program.validation is None or not evidence.classifies:
        return None
    held, seen = (
        as_table(y).argmax(1) if evidence.is_one_hot else y for y in (program.validation[1], program.y)
    )
    absent = np.setdiff1d(held, seen)
    if not len(absent) or (absent % 1).any():
        return None
    sentence = _(
        "No training row is of class {names}: validation took them all. Shuffle the rows before the split."
    )
    return Finding(sentence.format(names=listing(absent.astype(int), 4)))


@cause("overfit", Role.REMARK, ProgramEvidence, unless=("missing-class",))
def overfit(evidence: ProgramEvidence) -> Finding | None:
    """The validation rows fare clearly worse than the training rows, and worse than they did earlier."""
    program = evidence.program
    costs = program.history.validation_cost
    if program.validation is None or costs is None or np.isnan(costs).all():
        return None
    if not (evidence.can_be_scored and costs[-1] > np.nanmin(costs) + _RISEN * abs(np.nanmin(costs))):
        return None
    x, y = (each[: len(evidence.x)] for each in program.validation)
    error = evidence.error_of(as_table(program.outputs(x)), y, are_logits=program.loss.from_logits)
    if not evidence.is_lower(evidence.error, error, len(x)):
        return None
    sentence = _(
        "The model overfits: its {score} is {train} on the training rows but {validation} on the validation "
        "rows, whose cost was lowest after epoch {epoch}."
    )
    scores = (evidence.score(each) for each in (evidence.error, error))
    train, validation = (percent(each) if evidence.classifies else short(each, 3) for each in scores)
    epoch = max(1, round(program.history.steps[np.nanargmin(costs)] / evidence.steps_an_epoch))
    score = _("accuracy") if evidence.classifies else "RMSE"
    return Finding(sentence.format(score=score, train=train, validation=validation, epoch=epoch))
