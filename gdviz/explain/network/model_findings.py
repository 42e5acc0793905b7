"""What is wrong with a network itself: its units, its size, its penalty or the scale of its data."""

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.i18n import _, ngettext
from gdviz.core.text import rounded, short
from gdviz.explain.findings import AUTO_RATE, TO_THE_END, Finding, Fix
from gdviz.explain.standing import whole_percent
from gdviz.landscapes.network.units import Units
from gdviz.runs.inquiry import AFRESH, Inquiry
from gdviz.runs.trials import Trial

_FAIR_STEPS = 2_000  # of Adam, before a network is said to be unable
_TEST_GAIN = 0.15  # the share by which a remedy for overfitting must lower the test rows' error
_AUTO = AUTO_RATE | TO_THE_END
_ODD_SIZE = 10  # times larger or smaller than 1


def use_adam() -> Fix:
    return Fix("adam", _("Use Adam"), _AUTO | {"optimizer": "adam"})


def _use_tanh(inquiry: Inquiry) -> tuple[Fix, ...]:
    if inquiry.plan.spec.activation == "tanh":
        return ()
    return (Fix("activation", _("Use tanh"), AFRESH | {"activation": "tanh"}),)


def _fresh_starts(inquiry: Inquiry, label: str) -> tuple[Fix, ...]:
    seeds = (inquiry.plan.spec.seed, *inquiry.other_seeds[:4])
    return tuple(Fix("start", label, AFRESH | {"seed": seed}) for seed in seeds)


def other_ways(inquiry: Inquiry) -> tuple[Fix, ...]:
    """Worth a trial where no cause was found."""
    return (*_use_tanh(inquiry), use_adam()) if inquiry.misses_a_pattern else ()


def larger(inquiry: Inquiry) -> tuple[Fix, ...]:
    label = _("Use hidden layers of {sizes}")
    return tuple(
        Fix("hidden", label.format(sizes=", ".join(map(str, shape))), AFRESH | {"hidden": shape})
        for shape in inquiry.larger_shapes
    )


def closer_fit(inquiry: Inquiry) -> Finding | None:
    """What a real run measured. It names no cause, since the rows that the run misses may be noise."""
    found = inquiry.closer_fit
    if found is None:
        return None
    trial = found.trial
    scores = trial.landscape.predictor.scores(trial.landscape.examples.train, trial.end)
    if scores.accuracy is None:
        result = _("{run} explains {share} of the variation, though with so few rows some may be noise.")
    else:
        result = _("{run} gets {share} right, though with so few rows it may be learning noise.")
    runs = {
        "steps": _("A longer run"),
        "start": _("Another start"),
        "tanh": _("The same network with tanh"),
        "hidden": _("A network with more units"),
    }
    share = (scores.r2 or 0.0) if scores.accuracy is None else scores.accuracy
    fixes = [*_use_tanh(inquiry), *larger(inquiry)[:2]]
    if found.change == "steps":
        label = _("Take {steps} steps").format(steps=f"{found.options['steps']:,}")
        fixes.insert(0, Fix("finish", label, found.options))
    elif found.change == "start":
        fixes.insert(0, Fix("start", _("Try another start"), found.options))
    return Finding(result.format(run=runs[found.change], share=whole_percent(share)), (), tuple(fixes))


def _at_its_best(inquiry: Inquiry) -> Trial | None:
    """The same network and start, at a good rate and to the end. A cause must explain what is left."""
    return inquiry.changed(inquiry.at_auto_rate)


def idle_units(inquiry: Inquiry) -> Finding | None:
    if inquiry.idle_units is None:
        return None
    cause, units = inquiry.idle_units
    fixes = _fresh_starts(inquiry, _("Start from small random weights"))
    count = units.counts["count"]
    is_alone = units.counts["units"] == 1
    if cause == "dead-units":
        sentence = ngettext(
            "In hidden layer {layer}, {count} of {units} units is dead: ReLU gives 0 on every row, so no "
            "gradient reaches its weights.",
            "In hidden layer {layer}, {count} of {units} units are dead: ReLU gives 0 on every row, so no "
            "gradient reaches their weights.",
            count,
        )
        if is_alone:
            sentence = _(
                "The only unit of hidden layer {layer} is dead: ReLU gives 0 on every row, so no gradient "
                "reaches its weights."
            )
        fixes = (*_fresh_starts(inquiry, _("Try another start")), *_use_tanh(inquiry), *larger(inquiry)[:1])
    elif cause == "saturated-units" and is_alone:
        sentence = _(
            "The only unit of hidden layer {layer} is saturated: its sums are so far from 0 that the "
            "activation is flat there, and almost no gradient gets through."
        )
    elif cause == "saturated-units":
        sentence = ngettext(
            "In hidden layer {layer}, {count} of {units} units is saturated: its sums are so far from 0 that "
            "the activation is flat there, and almost no gradient gets through.",
            "In hidden layer {layer}, {count} of {units} units are saturated: their sums are so far from 0 "
            "that the activation is flat there, and almost no gradient gets through.",
            count,
        )
    elif count == 1:
        sentence = _("A unit of hidden layer {layer} started with weights of 0, and no gradient moves them.")
    elif _started_at_zero(inquiry, units):
        sentence = _(
            "In hidden layer {layer}, {count} of {units} units started with all their weights at 0. "
            "Equal units get equal gradients, so they stay copies and cannot learn different things."
        )
    else:
        sentence = _(
            "In hidden layer {layer}, {count} of {units} units started with the same weights as another. "
            "Equal units get equal gradients, so they stay copies and cannot learn different things."
        )
    return Finding(sentence.format(**units.counts), (cause,), fixes)


def _started_at_zero(inquiry: Inquiry, units: Units) -> bool:
    layer = units.worst_layer
    return not inquiry.layers.matrices(inquiry.plan.start)[layer][:, units.flags[layer]].any()


def vanishing(inquiry: Inquiry) -> Finding | None:
    share = inquiry.vanished_share
    if share is None or not inquiry.misses_a_pattern:
        return None
    passing = {"activation": "tanh", "start": None, "init": "glorot"}
    if not (
        inquiry.is_beaten_by(inquiry.changed(passing))
        or inquiry.is_beaten_by(inquiry.changed(inquiry.at_auto_rate | passing), _at_its_best(inquiry))
    ):
        return None
    sentence = _(
        "The gradient vanishes: the layers shrink it on its way back. At step {step}, a row's gradient "
        "at the first layer is about 1/{times} of its size at the output, so that layer hardly learns."
    ).format(
        step=f"{inquiry.trace.steps:,}",
        times=f"{rounded(1 / share, 2):,.0f}" if share > 1e-9 else short(1 / share, 1),
    )
    fixes = _use_tanh(inquiry) or _fresh_starts(inquiry, _("Start from small random weights"))
    return Finding(sentence, ("vanishing-gradient",), (*fixes, use_adam()))


def unscaled(inquiry: Inquiry) -> Finding | None:
    """A column is far from the size of 1, and no rate does as well without scaling as auto does with it."""
    landscape = inquiry.landscape
    design = landscape.design
    columns = []
    if landscape.scale == "none":
        numbers = zip(design.names, design.mean, design.deviation, design.low, design.high, strict=True)
        columns = [column for column, constant in zip(numbers, design.constant, strict=True) if not constant]
    y = landscape.examples.train.y
    if landscape.scale != "standard-y" and not landscape.model.classifies and np.ptp(y):
        columns.append((landscape.examples.data.target.name, y.mean(), y.std(), y.min(), y.max()))
    oddness = [max(np.hypot(mean, std), 1 / std, abs(mean) / std) for _name, mean, std, *_ends in columns]
    if max(oddness, default=0) < _ODD_SIZE or not landscape.yardstick.leaves_a_pattern(inquiry.errors):
        return None
    spec = inquiry.plan.spec
    options = _AUTO | {"scale": "auto"} | ({"start": None} if isinstance(spec.start, tuple) else {})
    if not inquiry.is_beaten_by(inquiry.changed(options), _at_its_best(inquiry)):
        return None
    name, _mean, _std, low, high = columns[int(np.argmax(oddness))]
    sentence = _(
        "{name} runs from {low} to {high} and is not scaled, but descent works best on numbers that spread "
        "about 1 to either side of 0."
    ).format(name=name, low=short(low), high=short(high))
    return Finding(sentence, ("unscaled-features",), (Fix("scale", _("Standardize"), options),))


def penalised(inquiry: Inquiry) -> Finding | None:
    """The same run does clearly better without its penalty, or without weight decay."""
    spec = inquiry.plan.spec
    name = "l2" if spec.l2 else "weight_decay"
    strength = spec.l2 or spec.constants.get(name)
    if not strength or not inquiry.misses_a_pattern:
        return None
    if not inquiry.is_beaten_by(inquiry.changed({name: 0.0})):
        return None
    if not spec.l2:
        sentence = _("Weight decay shrinks every parameter at each step, too much to learn the pattern.")
        return Finding(
            sentence, ("weight-decay",), (Fix("decay-off", _("Turn off weight decay"), {name: 0}),)
        )
    sentence = _("The penalty λ = {l2} is too strong: it keeps the weights too small to learn the pattern.")
    weaker = [rounded(strength / factor, 1) for factor in (10, 100)]
    fixes = [Fix("penalty", _("Use λ = {l2}").format(l2=short(l2)), {name: l2}) for l2 in weaker]
    fixes.append(Fix("penalty", _("Remove the penalty"), {name: 0.0}))
    return Finding(sentence.format(l2=short(strength)), ("weight-decay",), tuple(fixes))


def too_simple(inquiry: Inquiry) -> Finding | None:
    """Well trained from several starts, this size misses a pattern. Trained alike, a larger one learns it."""
    if not inquiry.misses_a_pattern or inquiry.is_solved_by(_at_its_best(inquiry)):
        return None
    well = AFRESH | {"optimizer": "adam", "scale": "auto", "batch_size": None, "l2": 0.0}
    own = []
    for seed in inquiry.other_seeds[:4]:
        trial = inquiry.changed(well | {"seed": seed})
        if (
            trial is None
            or inquiry.is_solved_by(trial)
            or (trial.was_cut_short and trial.steps < _FAIR_STEPS)
        ):
            return None
        own.append(trial)
    best = min(own, key=lambda trial: float(trial.least_errors.mean()))
    fixes = larger(inquiry)
    for place, fix in enumerate(fixes):
        trial = inquiry.changed(well | {"hidden": fix.options["hidden"]})
        if inquiry.is_solved_by(trial) and inquiry.is_beaten_by(trial, best):
            sentence = _(
                "The network is too simple for this data: it missed the pattern from every start that gdviz "
                "tried, and one with more hidden units learns it."
            )
            label = _("{change}, with Adam").format(change=fix.label)
            with_adam = Fix("hidden", label, {**fix.options, "optimizer": "adam"})
            return Finding(sentence, ("too-simple",), (*fixes[place:], with_adam))
    return None


def does_better_on_test(inquiry: Inquiry, errors: Floats) -> bool:
    own = inquiry.test_errors(inquiry.landscape, inquiry.end)
    return inquiry.landscape.yardstick.is_lower(errors, own, _TEST_GAIN)


def overfit(inquiry: Inquiry) -> Finding | None:
    """The test rows fare far and surely worse, and better with an earlier stop or a penalty."""
    yardstick = inquiry.landscape.yardstick
    if yardstick.test_rows is None or not inquiry.trace.steps:
        return None
    unseen = inquiry.test_errors(inquiry.landscape, inquiry.end)
    if len(unseen) < 2 or not yardstick.is_lower(inquiry.errors, unseen, 0.5):
        return None
    if unseen.mean() - inquiry.errors.mean() < 2 * unseen.std(ddof=1) / len(unseen) ** 0.5:
        return None
    remedies = _remedies(inquiry)
    if not any(does_better_on_test(inquiry, errors) for _fix, errors in remedies):
        return None
    examples = inquiry.landscape.examples
    assert examples.test is not None
    train, test = (
        inquiry.landscape.predictor.scores(rows, inquiry.end) for rows in (examples.train, examples.test)
    )
    if train.accuracy is None or test.accuracy is None or train.accuracy <= test.accuracy:
        sentence = _(
            "The model overfits: its error (RMSE) is {train} on the training rows but {test} on the test "
            "rows, so it has learnt the noise."
        ).format(train=short(train.rmse, 3), test=short(test.rmse, 3))
    else:
        sentence = _(
            "The model overfits: it gets {train} of the training rows right but {test} of the test rows, so "
            "it has learnt the noise."
        ).format(train=f"{train.accuracy:.1%}", test=f"{test.accuracy:.1%}")
    remedies.sort(key=lambda remedy: float(remedy[1].mean()))
    return Finding(sentence, ("overfit",), tuple(fix for fix, _errors in remedies))


def _remedies(inquiry: Inquiry) -> list[tuple[Fix, Floats]]:
    """For overfitting, each with its errors on the test rows."""
    steps = inquiry.trace.at_hand(np.unique(np.geomspace(1, inquiry.trace.steps, 24).astype(int)))
    path = inquiry.trace.parameters
    earlier = {step: inquiry.test_errors(inquiry.landscape, path[step]) for step in steps.tolist()}
    step = min(earlier, key=lambda step: float(earlier[step].mean()))
    stop = Fix("stop", _("Stop at step {step}").format(step=f"{step:,}"), {"steps": step})
    remedies = [(stop, earlier[step])]
    for l2 in (0.001, 0.01):
        trial = inquiry.changed({"l2": l2}, sampled=False) if l2 > inquiry.plan.spec.l2 else None
        if trial is not None:
            errors = inquiry.test_errors(trial.landscape, trial.end)
            remedies.append((Fix("penalty", _("Add a penalty"), {"l2": l2}), errors))
    return remedies
