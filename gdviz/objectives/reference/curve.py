"""The reference of a typed hypothesis on data."""

from collections.abc import Sequence
from functools import cached_property
from itertools import compress

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.objectives.curves.curve import Curve
from gdviz.objectives.curves.problem import EFFECT_ROWS, CurveProblem
from gdviz.objectives.models.formula import Hypothesis
from gdviz.objectives.newton import newton
from gdviz.objectives.reference.curvature import Curvature
from gdviz.objectives.reference.reference import (
    CONVERGED,
    TINY,
    FittedReference,
    Tolerance,
    relative_misses,
    with_predictions,
)
from gdviz.objectives.reference.searched import LEAST_REACH, NEARBY, SearchedReference

_PROBED_ROWS = 200  # on which the slopes at one point are measured
_REACH_ROWS = 48  # are fewer, since a reach is tried many times and need only be rough
_TAME = 0.25  # of the target's spread, by which one parameter may move the predictions to a point nearby
_UNSEEN = 1e-3  # of the target's spread: a change of the predictions that no picture shows
_PLAINLY_SEEN = 0.1  # of the target's spread
_TAKES_PART = 0.1  # the least share that a parameter has in a direction, to be named with it
_DEPENDENT = 1e-13  # the share of the largest eigenvalue of JᵀJ that is only rounding
_CERTAIN = 1e-9  # a cross-entropy this low leaves no row in doubt
_CLEARLY_LOWER = 1e-6  # the share of the best cost that is more than the search leaves
_GROWN = 1.05  # times its best value, from which a parameter has moved away


class CurveReference(FittedReference[CurveProblem, Hypothesis], SearchedReference):
    """It gives what the problem's search found, in the coordinates of one scaling."""

    auto_scales = ("none", "standard", "whiten")
    worst_condition = 30.0  # it is measured early, and may be far worse at the bottom

    @property
    def curve(self) -> Curve:
        """This is the same cost in the data's units."""
        return self.problem.curve

    def derivatives(self, points: Floats) -> tuple[Floats, Floats]:
        mix = self.model.mix
        gradients, hessians = self.curve.derivatives(self.model.to_data(points))
        return gradients @ mix, mix.T @ hessians @ mix

    # Distances

    def distance(self, change: Floats) -> Floats:
        return np.asarray(np.linalg.norm(self.model.to_data(change) @ self.problem.effects.T, axis=-1))

    @np.errstate(all="ignore")
    def reach_at(self, point: Floats) -> Floats:
        """It follows from the effects at the start, but is less where the predictions would then fly off."""
        curve = self.curve.thinned(_REACH_ROWS)
        each_alone = np.eye(self.model.size)
        all_together = np.ones((1, self.model.size))
        reach = np.maximum(1 / self.distance(each_alone), LEAST_REACH * np.abs(point))
        here = curve.outputs(self.model.to_data(point))
        for moved in (each_alone, all_together):
            for _shrink in range(12):
                there = curve.outputs(self.model.to_data(point + NEARBY * reach * np.array([moved, -moved])))
                changes = np.abs(there - here).mean(-1).max(0)
                is_tame = changes <= _TAME * self.model.spread * moved.sum(1)
                if is_tame.all():
                    break
                reach = np.where(is_tame, reach, reach / 3)
        return np.asarray(reach)

    @np.errstate(all="ignore")  # a far valley's slopes may overflow
    def misses(self, parameters: Floats, bottom: Floats, tolerance: Tolerance = CONVERGED) -> Floats:
        values = self.model.to_data(bottom)
        errors = self.model.to_data(parameters - bottom)
        slopes = self.curve.thinned(_PROBED_ROWS).jacobians(values)
        effects = np.nan_to_num(np.sqrt(np.mean(slopes**2, 0))) / self.model.spread
        missed = relative_misses(errors, values, 1 / np.maximum(effects, 1e-100), tolerance)
        r_factor = np.asarray(np.linalg.qr(np.nan_to_num(slopes), mode="r"))
        moved = np.linalg.norm(errors @ r_factor.T, axis=-1) / np.sqrt(len(slopes))
        return with_predictions(missed, moved / (tolerance.of_predictions * self.model.spread))

    # Bottoms

    @cached_property
    def separates(self) -> bool:
        """The hypothesis can be certain of every row's class, so its cost has no bottom."""
        best = self.problem.minima[:1]
        return self.model.output.classifies and bool((self.curve.cost(best) < _CERTAIN).any())

    @cached_property
    def minima(self) -> Floats:
        found = self.model.from_data(self.problem.minima[: 0 if self.separates else None])
        # One at the very edge of where the formula is defined may be rounded over it.
        return found[np.isfinite(self.surface.cost(found))]

    def valley_floor(self, parameters: Floats) -> Floats | None:
        return None if self.separates else super().valley_floor(parameters)

    def _is_plateau(self, floor: Floats, height: float) -> bool:
        return super()._is_plateau(floor, height) or bool(self.idle_parameters(floor))

    @np.errstate(all="ignore")
    def idle_parameters(self, point: Floats) -> list[str]:
        """Name the parameters that have next to no effect on any prediction here, unlike at the best fit.

        They are one parameter, as k is once exp(-k*x) has faded, or several whose changes cancel.
        """
        curve = self.curve.thinned(_PROBED_ROWS)
        here = self.model.to_data(point)
        best = self.model.to_data(self.minima[0])
        slopes, best_slopes = np.nan_to_num(curve.jacobians(np.array([here, best])))
        # Each is tried at half and twice its value, and a twentieth of the way to its best.
        changes = np.array([-here / 2, here, (best - here) / 20])
        tried = curve.outputs(here + changes[:, None] * np.eye(self.model.size))
        halved, doubled, nearer = np.abs(tried - curve.outputs(here)).max(-1)
        is_idle = np.maximum(np.minimum(halved, doubled), nearer) < _UNSEEN * self.model.spread
        matters = np.abs(best - here) * np.abs(best_slopes).max(0) > _PLAINLY_SEEN * self.model.spread
        # A multiplier comes last: it is idle only because another parameter made what it multiplies vanish.
        for index in (*self.model.nonlinear, *self.model.linear):
            if is_idle[index] and matters[index]:
                return [self.model.names[index]]
        cancelling = _null_directions(slopes)
        if len(cancelling) <= len(_null_directions(best_slopes)):
            return []
        return list(compress(self.model.names, np.abs(cancelling).max(0) > _TAKES_PART))

    @np.errstate(all="ignore")
    def runaway(self, best: Floats) -> str | None:
        """Name a parameter that has only to grow for the cost to fall below that of the search's best."""
        values = self.model.to_data(best)
        each_alone = np.eye(self.model.size)
        doubled_or_halved = values * (1 + np.vstack([each_alone, -each_alone / 2]))
        further = self.model.to_data(newton(self.surface.cost, self.derivatives, best[None]).points)
        tried = np.vstack([self.curve.thinned(EFFECT_ROWS).levelled(doubled_or_halved), further])
        bar = self.surface.cost(best) * (1 - _CLEARLY_LOWER) - self.negligible_cost
        growth = np.nan_to_num(np.abs(tried / values), posinf=0)[self.curve.cost(tried) < bar]
        return self.model.names[growth.max(0).argmax()] if (growth > _GROWN).any() else None

    # Rates

    @cached_property
    def curvature(self) -> Curvature:
        """This is the Gauss-Newton curvature early on the way."""
        _left, lengths, axes = np.linalg.svd(self.problem.effects @ self.model.mix * self.model.spread)
        of_the_loss = (self.problem.cost.curvature or 1) * self.curve.weight * self.curve.rows
        values = np.maximum(of_the_loss * lengths**2, TINY)
        return Curvature(values, axes, exact=False, flattest_at_optimum=float(values[-1]))

    def trial_rates(self, start: Floats) -> Sequence[float]:
        size = self.model.spread if self.cornered else 1.0
        return [share * size / self.curvature.steepest for share in (0.2, 0.02, 0.002, 2e-4, 2e-6)]


def _null_directions(slopes: Floats) -> Floats:
    """Return the changes of the parameters, each in its own unit, that leave every prediction as it is."""
    scaled = slopes / np.maximum(np.abs(slopes).max(0), TINY)
    squares, axes = np.linalg.eigh(scaled.T @ scaled)
    return np.asarray(axes.T[squares <= _DEPENDENT * squares[-1]])
