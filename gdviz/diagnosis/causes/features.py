"""What can be wrong with the features: their sizes, their offsets, and how much they repeat each other."""

from dataclasses import replace

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.i18n import _, ngettext
from gdviz.core.text import listing, short
from gdviz.diagnosis.causes.cause import Role, cause
from gdviz.diagnosis.causes.units import FLAT_UNITS
from gdviz.diagnosis.evidence import BottomEvidence, Evidence
from gdviz.diagnosis.findings import (
    AFRESH,
    ON_AUTO,
    Finding,
    Fix,
)
from gdviz.diagnosis.level_evidence import LevelEvidence
from gdviz.objectives.models.design import RESOLVED, Design
from gdviz.objectives.problem import DenseProblem
from gdviz.objectives.reference.curvature import Curvature
from gdviz.objectives.reference.one_layer import OneLayerReference

_NARROW = 300  # a condition number from which the shape of the valley is to blame
_LONG = 30  # and one from which it is worth a word
_STANDARDIZING_WILL_DO = 5_000  # the condition number that it may leave
_STEEPENED = 100  # times, by leaving the features unscaled
_TOGETHER = 0.7  # a correlation
ODD_SIZE = 10  # times larger or smaller than 1


# The shape of the valley


def _standardized(reference: OneLayerReference) -> Curvature:
    return type(reference)(reference.problem, reference.problem.model("standard")).curvature


def goes_along_the_valley(evidence: BottomEvidence, reference: OneLayerReference) -> bool:
    """Some of the way that is left runs where the cost is far flatter than across."""
    if reference.model.scale == "whiten":
        return False
    bottom = evidence.bottom
    curvature = reference.curvature
    flat = curvature.axes[curvature.values < curvature.steepest / _LONG]
    return bool(reference.misses(bottom + (evidence.run.end - bottom) @ flat.T @ flat, bottom).max() > 1)


def _is_unscaled(reference: OneLayerReference, factor: float) -> bool:
    """Standardizing would make the valley rounder by this factor."""
    if reference.model.scale != "none":
        return False
    return reference.curvature.condition > factor * _standardized(reference).condition


def _rescale(reference: OneLayerReference, scale: str) -> Fix:
    if reference.problem.l2:  # a scaling that is asked for would change what the penalty measures
        return Fix("scale", _("Choose the scaling"), ON_AUTO | {"scale": "auto"})
    names = reference.design.names
    label = _("Whiten")
    if scale == "standard":
        label = _("Standardize {name}").format(name=names[0]) if len(names) == 1 else _("Standardize")
    return Fix("scale", label, ON_AUTO | {"scale": scale})


def _worst_scaled(reference: OneLayerReference) -> Finding:
    design = reference.design
    sizes = np.where(design.constant, 1, np.hypot(design.mean, design.deviation))
    offsets = np.abs(design.mean) / np.where(design.constant, np.inf, design.deviation)
    term = int(np.argmax(np.maximum(np.maximum(sizes, 1 / sizes), offsets)))
    sentence = _(
        "{name} runs from {low} to {high}, and unscaled that makes the cost a steep, narrow valley."
    ).format(name=design.names[term], low=short(design.low[term]), high=short(design.high[term]))
    if _standardized(reference).condition < _STANDARDIZING_WILL_DO:
        return Finding(sentence, fixes=(_rescale(reference, "standard"),))
    return Finding(sentence, ("correlated-features",), (_rescale(reference, "whiten"),))


@cause("unscaled-features", Role.REASON, BottomEvidence, OneLayerReference, unless=("nearly-separable",))
def unscaled(evidence: BottomEvidence, reference: OneLayerReference) -> Finding | None:
    is_narrow = reference.curvature.condition >= _NARROW and goes_along_the_valley(evidence, reference)
    return _worst_scaled(reference) if is_narrow and _is_unscaled(reference, 10) else None


@cause("unscaled-features", Role.REASON, OneLayerReference, when="diverged")
def steep(reference: OneLayerReference) -> Finding | None:
    """Unscaled features are what makes the stable limit so low."""
    if reference.model.scale != "none":
        return None
    is_steepened = reference.curvature.steepest > _STEEPENED * _standardized(reference).steepest
    return _worst_scaled(reference) if is_steepened else None


@cause("correlated-features", Role.REASON, BottomEvidence, OneLayerReference)
def correlated(evidence: BottomEvidence, reference: OneLayerReference) -> Finding | None:
    design = reference.design
    if reference.curvature.condition < _NARROW or len(design.terms) < 2 or _is_unscaled(reference, 10):
        return None
    if not goes_along_the_valley(evidence, reference):
        return None
    axis = _standardized(reference).axes[-1]
    flattest = np.linalg.norm(axis.reshape(design.size, -1), axis=1)[: len(design.terms)]
    pair = sorted(np.argsort(flattest)[-2:])
    first, second = design.r_factor[:, pair].T
    if first @ second > _TOGETHER * np.linalg.norm(first) * np.linalg.norm(second):
        sentence = _(
            "{first} and {second} are strongly correlated, which makes the cost a long, narrow valley."
        )
        sentence = sentence.format(first=design.names[pair[0]], second=design.names[pair[1]])
    else:
        involved = np.union1d(pair, np.flatnonzero(flattest > 0.3 * flattest.max()))
        sentence = _(
            "The weights of {names} can make up for each other, which makes the cost a long, narrow valley."
        )
        sentence = sentence.format(names=listing((design.names[term] for term in involved), 4))
    return Finding(sentence, fixes=(_rescale(reference, "whiten"),))


@cause("", Role.REASON, BottomEvidence, OneLayerReference)
def long_valley(evidence: BottomEvidence, reference: OneLayerReference) -> Finding | None:
    if not (_LONG < reference.curvature.condition < _NARROW and _is_unscaled(reference, 5)):
        return None
    if not goes_along_the_valley(evidence, reference):
        return None
    return Finding(_("The valley is long and narrow."), fixes=(_rescale(reference, "standard"),))


def oddness(mean: Floats, std: Floats) -> Floats:
    """Return how many times a column is larger or smaller than 1, or further from 0 than it is wide."""
    return np.maximum(np.hypot(mean, std), np.maximum(1, abs(mean)) / std)


def not_scaled(name: str, low: float, high: float) -> str:
    return _(
        "{name} runs from {low} to {high} and is not scaled, but descent works best on values between about "
        "−1 and 1."
    ).format(name=name, low=short(low), high=short(high))


@cause("unscaled-features", Role.REASON, LevelEvidence, when="unfinished diverged", leads_to=FLAT_UNITS)
def unscaled_for_a_network(evidence: LevelEvidence) -> Finding | None:
    """A column is far from the size of 1, and no rate does as well without scaling as auto does with it."""
    model = evidence.model
    design = model.design
    columns = []
    if model.scale == "none":
        numbers = zip(design.names, design.mean, design.deviation, design.low, design.high, strict=True)
        columns = [column for column, constant in zip(numbers, design.constant, strict=True) if not constant]
    y = model.examples.train.y
    if not (model.scales_target or model.output.classifies) and np.ptp(y):
        columns.append((model.examples.data.target.name, y.mean(), y.std(), y.min(), y.max()))
    odd = [float(oddness(mean, std)) for _name, mean, std, *_ends in columns]
    if max(odd, default=0) < ODD_SIZE or not evidence.baseline.leaves_a_pattern(evidence.errors):
        return None
    options = (AFRESH if isinstance(evidence.spec.start, tuple) else ON_AUTO) | {"scale": "auto"}
    if not evidence.is_beaten_by(evidence.trials.rerun(options), evidence.at_its_best):
        return None
    name, _mean, _std, low, high = columns[int(np.argmax(odd))]
    return Finding(not_scaled(name, low, high), fixes=(Fix("scale", _("Standardize"), options),))


# Columns that say nothing new


def _removal(evidence: Evidence, reference: OneLayerReference, terms: list[int]) -> tuple[Fix, ...]:
    """Offer to take out the columns behind these terms, where a column is a term."""
    design = reference.design
    inputs = [field.name for field in design.examples.data.inputs]
    names = tuple(design.names[term] for term in terms if design.names[term] in inputs)
    if len(design.terms) > len(design.examples.data.features) or len(names) != len(terms):
        return ()
    label = _("Remove {names}").format(names=listing(names, 2))
    return (Fix("remove", label, without=names, arrives=evidence.status == "converged"),)


def _idle_constants(design: Design) -> list[int]:
    return np.flatnonzero(design.constant & (design.bias | (design.mean == 0))).tolist()


@cause("constant-column", Role.REMARK, Evidence, OneLayerReference)
def constant_column(evidence: Evidence, reference: OneLayerReference) -> Finding | None:
    design = reference.problem.design
    constant = _idle_constants(design)
    if not constant:
        return None
    if design.rows == 1:
        sentence = _("Many lines pass through a single point: add another to get one best line.")
    elif len(constant) == len(design.terms):
        sentence = _("Every row has the same {names}, so the data says nothing about the slope.")
    else:
        sentence = ngettext(
            "{names} is the same in every training row, so its weight means nothing.",
            "{names} are the same in every training row, so their weights mean nothing.",
            len(constant),
        )
    names = listing(design.names[term] for term in constant)
    return Finding(sentence.format(names=names), fixes=_removal(evidence, reference, constant))


@cause("collinear", Role.REMARK, Evidence, OneLayerReference)
def collinear(evidence: Evidence, reference: OneLayerReference) -> Finding | None:
    design = reference.problem.design
    constant = _idle_constants(design)
    unseen = _unseen(reference.problem).copy()
    if unseen.shape[1] <= len(constant):
        return None
    if not reference.problem.l2 and _lost_to_rounding(reference.problem.whitened_design):
        sentence = _(
            "Powers this high are so alike that rounding hides their differences. The cost is {cost}, "
            "and gdviz cannot tell whether that is the lowest. Use a lower degree."
        ).format(cost=evidence.objective.cost_text(evidence.run.cost))
        return Finding(sentence, spoils_success=True)
    if design.rows < design.size:
        sentence = _("With {rows} rows for {count} parameters, many weights fit equally well.")
        return Finding(sentence.format(rows=design.rows, count=reference.model.size))
    unseen[constant] = 0
    involved = np.flatnonzero(np.linalg.norm(unseen, axis=1) > 1e-6)
    spare: list[int] = []
    for term in involved[::-1].tolist():
        if np.linalg.matrix_rank(unseen[[*spare, term]], tol=1e-6) > len(spare):
            spare.append(term)
    sentence = _("{names} carry the same information (they are collinear), so many weights fit equally well.")
    names = listing(design.names[term] for term in involved)
    return Finding(sentence.format(names=names), fixes=_removal(evidence, reference, spare))


def _unseen(problem: DenseProblem) -> Floats:
    """Return the directions that change nothing, in terms that the plain names are true of."""
    unseen = problem.whitening.unseen
    # Of a feature that is 0 or 1, (x − 0.5)² is constant, where x² repeats x.
    if (problem.whitened_design.constant != problem.design.constant).any():
        plain = problem.design.whitening(None).unseen
        return plain if plain.shape == unseen.shape else unseen
    return unseen


def _lost_to_rounding(design: Design) -> bool:
    """Tell whether terms that seem to repeat each other cannot really do so."""
    powers = design.powers
    if powers.origin.any() and not design.bias:
        # With a bias they keep more digits, and draw all the same curves and more.
        with_bias = Design(design.examples, replace(powers, bias=True))
        if not with_bias.whitening(None).unseen.size:
            return True
    # A feature with more different values than powers has powers that do not repeat each other.
    for feature in (feature for feature in powers.numeric if (feature, feature) in design.terms):
        own = [index for index, term in enumerate(design.terms) if set(term) == {feature}]
        values = np.unique(design.x[:, feature])
        expected = min(len(own), len(values) - 1)
        columns = design.r_factor[:, own] / np.maximum(design.deviation[own], 1e-300) / np.sqrt(design.rows)
        if np.count_nonzero(np.linalg.svd(columns, compute_uv=False) > RESOLVED) < expected:
            return True
    return False


@cause("", Role.REMARK, OneLayerReference)
def constant_target(reference: OneLayerReference) -> Finding | None:
    examples = reference.model.examples
    if reference.design.rows == 1 or examples.classes is not None or np.ptp(examples.train.y) > 0:
        return None
    sentence = _("Every row has the same {name}, so there is no trend to find.")
    return Finding(sentence.format(name=examples.data.target.name))
