"""When a run has arrived, settled or blown up. The answer never depends on how it was cut into chunks."""

from functools import cached_property

import numpy as np

from gdviz.core.arrays import EPS, Flags, Floats
from gdviz.core.trace import Ending, Trace
from gdviz.engine.plan import Plan
from gdviz.landscapes.base import SEVEN_DIGITS
from gdviz.runs.levelling import levelled_step

_BLOWN_UP = 1e12  # times the usual cost
_STRIDE = 17  # steps between looks; odd, so that a bounce from side to side is not taken for rest


def drifts(parameters: Floats) -> bool:
    """The second half of these steps is somewhere else than the first, beyond their scatter."""
    earlier, later = np.array_split(parameters, 2)
    return bool((np.abs(later.mean(0) - earlier.mean(0)) > later.std(0)).any())


class Stopper:
    def __init__(self, plan: Plan, *, from_the_start: bool) -> None:
        self._plan = plan
        self._landscape = plan.landscape
        self._is_first_exact = from_the_start and not plan.estimates_costs
        self._safe = 0.0  # no higher than the ceiling, and known without a pass over the rows or a search

    @cached_property
    def _ceiling(self) -> float:
        return min(_BLOWN_UP * (self._landscape.usual_cost(self._plan.start) or 1.0), 1e300)

    def find(self, so_far: Trace, new: Floats) -> tuple[int, Ending] | None:
        """The last step to keep and why, if the run ends in its newest lines."""
        first = so_far.steps + 1 - len(new)
        if first == 0 and self._is_first_exact:
            self._safe = min(_BLOWN_UP / 2 * abs(float(new[0, -1])), 1e300)
        blown = self._blow_up(new)
        end = None if blown is None else first + blown
        settled = None
        if self._plan.open_ended and self._landscape.levels_off:
            settled = levelled_step(self._plan, so_far, so_far.cost[:end], first)
        elif self._plan.open_ended:
            settled = self._rest(so_far.parameters[:end], first)
        if settled is not None:
            return settled, "settled"
        if blown is None:
            return None
        return (first + blown if np.isfinite(new[blown]).all() else max(first + blown - 1, 0)), "diverged"

    def _blow_up(self, new: Floats) -> int | None:
        highest = np.abs(new[:, -1]).max()
        if (highest <= self._safe or highest <= self._ceiling) and np.isfinite(new[-1]).all():
            return None
        bounded = np.abs(new[:, -1]) <= self._ceiling
        return int(np.argmin(np.isfinite(new).all(1) & bounded))

    def _rest(self, parameters: Floats, first: int) -> int | None:
        looks = np.arange(max(1, -(-first // _STRIDE)) * _STRIDE, len(parameters), _STRIDE)
        accurate = self._accurate(parameters[looks])
        resting = accurate | self._still(parameters[looks - _STRIDE], parameters[looks])
        found = []
        if resting.any():
            look = np.argmax(resting)
            step = int(looks[look])
            if accurate[look]:
                late = np.flatnonzero(~self._accurate(parameters[step - _STRIDE : step]))
                step += (int(late[-1]) + 1 if len(late) else 0) - _STRIDE
            found.append(step)
        if self._plan.jitters and self._plan.schedule == "constant":
            step = max(256, min(8 * self._plan.steps_an_epoch, 65_536))
            while step < len(parameters):
                if step >= first and not drifts(parameters[step // 2 : step]):
                    found.append(step)
                step *= 2
        return min(found, default=None)

    def _still(self, before: Floats, now: Floats) -> Flags:
        """It moves only by rounding or, with no sure optimum ahead, by next to nothing of its way so far."""
        allowed = 4 * EPS * np.abs(now).max(1, initial=0)
        if self._landscape.optimum is None or self._landscape.is_searched:
            way = np.abs(now - self._plan.start).max(1, initial=0)
            if self._landscape.is_searched and self._landscape.rows:
                way = np.minimum(
                    way, np.abs(now).max(1, initial=0)
                )  # the data may be far smaller than the start
            allowed = np.maximum(allowed, 1e-11 * way)
        return np.asarray(np.abs(now - before).max(1, initial=0) <= allowed)

    def _accurate(self, parameters: Floats) -> Flags:
        optimum = self._landscape.optimum
        if optimum is None:
            return np.zeros(len(parameters), bool)
        seen = parameters - (parameters - optimum.parameters) @ optimum.idle @ optimum.idle.T
        with np.errstate(over="ignore", invalid="ignore"):
            return np.asarray(self._landscape.misses(seen, optimum.parameters, SEVEN_DIGITS).max(1) <= 1)
