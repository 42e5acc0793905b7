"""The reference of a typed function of a few variables, which has no data."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from gdviz.core.arrays import EPS, Flags, Floats
from gdviz.core.catalog.optimizers import Optimizer
from gdviz.core.text import rounded
from gdviz.core.trace import Trace
from gdviz.formulas.calculus import degree, is_never_negative
from gdviz.formulas.tree import Call, walk
from gdviz.objectives.models.formula import Variables
from gdviz.objectives.newton import (
    COST_NOISE,
    Attempts,
    CostAt,
    Settled,
    Smooth,
    best_damping,
    hessian_by_differences,
    newton,
)
from gdviz.objectives.probing import is_bottom, rises_around
from gdviz.objectives.reference.curvature import Curvature, StableLimit, stability
from gdviz.objectives.reference.reference import CONVERGED, Tolerance
from gdviz.objectives.reference.searched import LEAST_REACH, NEARBY, SearchedReference

_CORNERS = ("abs", "relu", "min", "max")
_NUDGE = 1e-5  # of a variable's size, over which the Hessian is measured
_FLAT = 1e-12  # a slope or a curvature, or a share of one, that is only rounding
_WIDEST_VALLEY = 4  # that a typed function is expected to have
_CLOSE = 0.01  # of the reach, at which the shape of a bottom is probed

_RADII = np.array([1, 4, 12])  # within which the search starts
_SEARCH_WORK = 3_750  # operations of the formula × variables², over the starts at one radius
_MOST_BOTTOMS = 60
_CREEPING = 1e-5  # the share of a point's size below which Newton's steps have as good as stopped

_SAFE_STEP = 0.2  # the share of the way, or of the rate 1/curvature, that makes a step slow enough to watch
_NARROW = 100  # times more curved across than along
# Near a bottom, each step takes the share rate × curvature off the way that is left.
_CRAWL = 1.5e-5  # below this share, the million steps that a run may take are too few
_BRISK = 1e-4  # this one arrives in under 200,000
_LONGEST_RETURN = 500_000  # steps that a run may spend coming back from a first step that went too far
_FADED = 1e-3  # the share of the curvature nearby that is left at a bottom as flat as that of x^4


class FunctionReference(SearchedReference):
    """A quadratic bowl is known exactly. Any other function is searched from many starts."""

    coordinates: Variables
    tie = 1e-14  # a function has no sum over rows to add rounding

    def __init__(self, surface: Smooth, variables: Variables) -> None:
        super().__init__(surface, variables)
        self.convex = self.curvature is not None

    @np.errstate(all="ignore")
    def derivatives(self, points: Floats) -> tuple[Floats, Floats]:
        """The Hessians are central differences of the gradient, all from one pass over the formula."""
        size = self.coordinates.size
        nudges = _NUDGE * (np.abs(points) + 1e-2)[..., None]
        offsets = np.vstack([np.eye(size), -np.eye(size), np.zeros(size)]) * nudges.swapaxes(1, 2)
        around = self.surface.gradient(points[:, None] + offsets)
        hessians = (around[:, :size] - around[:, size:-1]) / (2 * nudges)
        return around[:, -1], (hessians + hessians.swapaxes(1, 2)) / 2

    def reach_at(self, point: Floats) -> Floats:
        return np.clip(np.abs(point), 1, np.maximum(_WIDEST_VALLEY, LEAST_REACH * np.abs(point)))

    @cached_property
    def negligible_cost(self) -> float:
        """Only a function whose bottom is at 0 has one: 11 digits below its relief, and never large."""
        if not len(self.minima):
            return 0.0
        rounding = min(1e-11 * self.relief_at(self.minima[0]), COST_NOISE)
        return rounding if abs(self.surface.cost(self.minima[0])) < rounding else 0.0

    def misses(self, parameters: Floats, bottom: Floats, tolerance: Tolerance = CONVERGED) -> Floats:
        """Far from zero, a share of the distance to zero could span whole valleys, so sizes are capped."""
        sizes = np.minimum(np.abs(bottom), np.maximum(10, 1e-6 * np.abs(bottom)))
        is_zero = sizes < 1e-9
        return np.abs(parameters - bottom) / np.where(is_zero, tolerance.absolute, tolerance.relative * sizes)

    # Bottoms

    @cached_property
    def minima(self) -> Floats:
        return self._search(np.zeros(self.coordinates.size))

    def _search(self, centre: Floats) -> Floats:
        """Return the bottoms below random starts at each radius, and below the lowest of many more."""
        size = self.coordinates.size
        affordable = _SEARCH_WORK // (len(self.coordinates.evaluator.steps) * size**2)
        count = 1 if self.convex else int(np.clip(affordable, 4, 16))
        inside = np.random.default_rng(0).uniform(-1, 1, (len(_RADII), 100 * count, size))
        inside[:, ::4] = np.abs(inside[:, ::4])  # for the sake of log and sqrt
        starts = [centre, centre + 1]
        for points in centre + inside * _RADII[:, None, None]:
            lowest = np.argsort(self.surface.cost(points))[:count]
            starts += [*points[:count], *points[lowest]]
        found = newton(self.surface.cost, self.derivatives, np.array(starts))
        arrived = self._has_arrived(found)
        ends = _distinct(found.points[arrived], found.costs[arrived])
        bottoms = [self._tidied(end) for end in ends if is_bottom(self.surface.cost, end, self.reach_at(end))]
        return np.reshape(bottoms, (-1, size))

    def _has_arrived(self, found: Settled) -> Flags:
        """At a bottom as flat as that of x^4, Newton's steps only ever creep."""
        return found.at_rest | ((found.last_move < _CREEPING) & ~found.far_out & ~found.falls_for_ever)

    def _tidied(self, bottom: Floats) -> Floats:
        """Set a bottom's small variables to 0, where that raises the cost by no more than rounding."""
        height = self.surface.cost(bottom)
        highest = height + 4 * EPS * abs(height) + self.tie**2 * self.relief_at(bottom)
        for small in (1e-2, 1e-6, 1e-12):
            tidy = np.where(np.abs(bottom) < small, 0.0, bottom)
            if -np.inf < self.surface.cost(tidy) <= highest:
                return tidy
        return bottom

    def valley_floor(self, parameters: Floats) -> Floats | None:
        floor = super().valley_floor(parameters)
        return None if floor is None else self._tidied(floor)

    def _best_below(self, parameters: Floats, known: Floats) -> Floats:
        cost = self.surface.cost
        lowest, here = cost(np.array([known, parameters]))
        is_far = (np.abs(parameters - known) > NEARBY * self.reach_at(known)).any()
        if is_far and self.as_low_as(here, lowest):
            around = here + rises_around(cost, parameters, _CLOSE * self.reach_at(parameters))
            if self.as_low_as(lowest, min(here, around.min())):
                return parameters  # on a level floor, as that of x^2*y^2, each place is as good as any
        floor = super()._best_below(parameters, known)
        if self.as_low_as(lowest, cost(floor)):
            return floor
        # The run has found a deeper valley than the search did, so there may be deeper ones still around it.
        found = self._search(floor)
        return found[0] if len(found) and not self.as_low_as(cost(floor), cost(found[0])) else floor

    # No bottom

    def lower_than(self, height: float) -> Floats | None:
        """Return a point below this height, if there is one among some near and far in many directions."""
        directions = np.random.default_rng(0).standard_normal((64, self.coordinates.size))
        points = np.vstack([*(directions * radius for radius in (3, 30, 300)), self.minima])
        lower = points[self.surface.cost(points) < height]
        return lower[0] if len(lower) else None

    def downhill_from(self, point: Floats) -> Settled:
        """Follow the cost down from this point, without jumping over any hill."""
        return newton(self.surface.cost, self.derivatives, point[None], search=_within_the_valley)

    def falls_for_ever(self, trace: Trace) -> bool:
        if is_never_negative(self.coordinates.typed.computable):
            return False
        is_falling = trace.steps > 0 and trace.cost[-1] < min(trace.cost[-2], trace.cost[0])
        return bool(is_falling and self.downhill_from(trace.parameters[-1]).falls_for_ever[0])

    # Rates

    @cached_property
    def curvature(self) -> Curvature | None:
        """Only a quadratic bowl has one, which is then exact."""
        if degree(self.coordinates.typed.computable) != 2:
            return None
        origin = np.zeros(self.coordinates.size)
        values, axes = np.linalg.eigh(hessian_by_differences(self.surface.gradient, origin, origin + 1))
        if not values[0] > _FLAT * values[-1] > 0:
            return None
        return Curvature(values[::-1], axes.T[::-1], exact=True, flattest_at_optimum=float(values[0]))

    def stable_limit(
        self, optimizer: Optimizer, constants: Mapping[str, float], batch_size: int | None
    ) -> StableLimit | None:
        if self.curvature is None or not optimizer.stability:
            return None
        return StableLimit(stability(optimizer, constants) / self.curvature.steepest, sharp=True)

    @cached_property
    def cornered(self) -> bool:
        calls = (node for node in walk(self.coordinates.typed.computable) if isinstance(node, Call))
        return any(call.function in _CORNERS for call in calls)

    def _floor_for(self, start: Floats) -> Floats | None:
        return self._nearest(self.minima, start) if len(self.minima) else None

    def way_to_go(self, start: Floats) -> float:
        floor = self._floor_for(start)
        return 1.0 if floor is None else max(float(np.abs(floor - start).max()), LEAST_REACH)

    def has_corner_below(self, start: Floats) -> bool:
        """A cone, such as sqrt(x^2 + y^2), has a corner at its tip although no function in it has one."""
        floor = self._floor_for(start)
        if self.cornered or floor is None:
            return self.cornered
        radii = _CLOSE * self.reach_at(floor)
        near, far = (np.median(rises_around(self.surface.cost, floor, share * radii)) for share in (0.01, 1))
        # A hundred times as far out, a cone is a hundred times as high, and a bowl ten thousand times.
        return bool(COST_NOISE * abs(self.surface.cost(floor)) < near and far < 200 * near < np.inf)

    def _curvatures(self, points: Floats) -> Floats:
        """Return the eigenvalues of the Hessian at each point, the lowest first."""
        return np.linalg.eigvalsh(np.nan_to_num(self.derivatives(points)[1], posinf=0, neginf=0))

    def suggested_rate(self, start: Floats, batch_size: int | None, row_weight: float | None) -> float:
        """It is the cautious rate, unless that would crawl at the bottom and a higher one can get there."""
        floor = self._floor_for(start)
        has_corner = self.has_corner_below(start)
        rate = self.cautious_rate(start, has_corner=has_corner)
        if floor is None or has_corner or rate * np.abs(self._curvatures(floor[None])).min() > _CRAWL:
            return rate
        return max(rate, self._leaping_rate(start, floor, self._rate_by_slope(start)))

    def cautious_rate(self, start: Floats, *, has_corner: bool) -> float:
        """It is stable all the way to the nearest bottom, and slow enough to watch unless that is narrow."""
        floor = self._floor_for(start)
        curvatures = np.abs(self._curvatures(start[None] if floor is None else np.linspace(start, floor, 9)))
        is_narrow = floor is not None and curvatures[-1].max() > _NARROW * curvatures[-1].min()
        steepest = 0.0 if has_corner else float(curvatures.max())
        by_curvature = (1.0 if is_narrow else _SAFE_STEP) / steepest if steepest > _FLAT else np.inf
        rate = min(by_curvature, self._rate_by_slope(start))
        return rate if np.isfinite(rate) else 0.1  # or else the start is so flat that no rate moves it

    def _rate_by_slope(self, start: Floats) -> float:
        slope = float(np.abs(self.surface.gradient(start)).max())
        return _SAFE_STEP * self.way_to_go(start) / slope if slope > _FLAT else np.inf

    @np.errstate(all="ignore")
    def _leaping_rate(self, start: Floats, floor: Floats, by_slope: float) -> float:
        """Return a rate that suits the bottom, where the start is far steeper, as that of 2*x + 20000/x is.

        It is too high for the start's curvature, but the first step leaves the steep part behind.
        The answer is 0 where no such step lands in the same valley, within reach of its bottom.
        """
        at_floor, nearby = self._curvatures(np.array([floor, 0.99 * floor + 0.01 * start]))
        if not at_floor[0] > _FADED * nearby[0]:
            return 0.0  # such a bottom is slow at any rate
        highest = min(_SAFE_STEP / at_floor[-1], max(by_slope, _BRISK / at_floor[0]))
        for rate in (rounded(highest * share, 1) for share in (1, 0.5, 0.2)):
            landing = start - rate * self.surface.gradient(start)
            gradients, hessians = self.derivatives(np.linspace(landing, floor, 9))
            is_stable = rate * np.abs(np.linalg.eigvalsh(np.nan_to_num(hessians))).max() < 2
            way = floor - landing
            speed = -rate * gradients[0] @ way / (way @ way)  # as a share of the way, in one step
            if is_stable and np.isfinite(self.surface.cost(landing)) and speed * _LONGEST_RETURN > 1:
                return rate
        return 0.0


def _distinct(points: Floats, costs: Floats) -> list[Floats]:
    """Return each point once, the lowest first. Of those that tie to 12 digits, the nearest to 0 is first."""
    kept: list[Floats] = []
    levels = np.array([float(f"{cost:.12g}") if abs(cost) > 1e-18 else 0.0 for cost in costs])
    for point in points[np.lexsort((np.abs(points).sum(1), levels))]:
        is_known = (np.allclose(point, other, rtol=1e-4, atol=1e-5) for other in kept)
        if len(kept) < _MOST_BOTTOMS and not any(is_known):
            kept.append(point)
    return kept


def _within_the_valley(cost: CostAt, points: Floats, costs: Floats, *others: Floats) -> Attempts:
    """Search as `best_damping` does, but refuse any step along which the cost rises and then falls."""
    ends, heights, _gains = best_damping(cost, points, costs, *others)
    shares = np.linspace(0, 1, 64)[:, None]
    on_the_way = cost(points[:, None, None] + shares * (ends - points[:, None])[:, :, None])
    changes = np.diff(on_the_way)
    noise = COST_NOISE * np.abs(on_the_way[..., 1:])
    has_risen = np.logical_or.accumulate(changes > noise, -1)
    heights[(has_risen & (changes < -noise)).any(-1)] = np.inf
    return Attempts(ends, heights, costs - heights.min(1))
