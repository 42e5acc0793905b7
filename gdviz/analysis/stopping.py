"""When a run has arrived, settled or blown up. The answer never depends on how it was cut into chunks."""

from dataclasses import dataclass

import numpy as np

from gdviz.analysis.design import EPS
from gdviz.analysis.plan import Plan
from gdviz.analysis.problem import Problem
from gdviz.core.arrays import Floats
from gdviz.core.trace import Ending

_BLOWN_UP = 1e12  # times the cost at the start
_STRIDE = 17  # steps between looks; odd, so that a bounce from side to side is not taken for rest


@dataclass(frozen=True)
class Precision:
    """How near to the optimum is near enough."""

    share: float  # of each parameter's own size...
    near_zero: float  # ...but where that is below this share of the data's scale...
    of_scale: float  # ...this share of the data's scale
    of_spread: float  # and for the predictions, this share of the target's spread


CONVERGED = Precision(share=1e-4, near_zero=1e-3, of_scale=1e-4, of_spread=1e-3)
_SEVEN_DIGITS = Precision(share=5e-8, near_zero=1e-13, of_scale=1e-9, of_spread=5e-6)


def misses(problem: Problem, parameters: Floats, best: Floats, precision: Precision = CONVERGED) -> Floats:
    """Each parameter's distance from `best`, over the distance that is near enough."""
    size = np.abs(problem.scaling.to_terms(best))
    near_zero = size < precision.near_zero * problem.units
    allowed = np.where(near_zero, precision.of_scale * problem.units, precision.share * size)
    missed = np.abs(problem.scaling.to_terms(parameters - best)) / allowed
    # Four right digits of a bias near 1e8 say nothing about the fit, so the predictions must agree too.
    shift = problem.shift(parameters - best) / max(
        precision.of_spread * problem.target_spread, problem.rounding
    )
    return missed * np.maximum(1, shift / np.maximum(missed.max(-1), 1e-300))[..., None]


def drifts(parameters: Floats) -> bool:
    """The second half of these steps is somewhere else than the first, beyond their scatter."""
    earlier, later = np.array_split(parameters, 2)
    return bool((np.abs(later.mean(0) - earlier.mean(0)) > later.std(0)).any())


class Stopper:
    def __init__(self, plan: Plan) -> None:
        self._plan, self._problem, self._size = plan, plan.problem, len(plan.start)
        starts = np.array([plan.start, np.zeros(self._size)])
        self._ceiling = min(_BLOWN_UP * (float(plan.problem.objective.cost(starts).max()) or 1.0), 1e300)

    def find(self, values: Floats, first: int) -> tuple[int, Ending] | None:
        """The last step to keep and why, if the run ends in the lines from `first` on."""
        blown = self._blow_up(values, first)
        settled = self._rest(values[:blown, : self._size], first) if self._plan.open_ended else None
        if settled is not None:
            return settled, "settled"
        if blown is None:
            return None
        return (blown if np.isfinite(values[blown]).all() else blown - 1), "diverged"

    def _blow_up(self, values: Floats, first: int) -> int | None:
        new = values[first:]
        if new[:, -1].max() <= self._ceiling and np.isfinite(new[-1]).all():
            return None
        return first + int(np.argmax(~(np.isfinite(new).all(1) & (new[:, -1] <= self._ceiling))))

    def _rest(self, parameters: Floats, first: int) -> int | None:
        looks = np.arange(max(1, -(-first // _STRIDE)) * _STRIDE, len(parameters), _STRIDE)
        now, before = parameters[looks], parameters[looks - _STRIDE]
        accurate = self._accurate(now)
        still = np.abs(now - before).max(1, initial=0) <= 4 * EPS * np.abs(now).max(1, initial=0)
        found = []
        if (accurate | still).any():
            look = np.argmax(accurate | still)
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

    def _accurate(self, parameters: Floats) -> np.ndarray:
        optimum = self._problem.optimum
        idle = self._problem.idle
        seen = parameters - (parameters - optimum) @ idle @ idle.T
        with np.errstate(over="ignore", invalid="ignore"):
            return np.asarray(misses(self._problem, seen, optimum, _SEVEN_DIGITS).max(1) <= 1)
