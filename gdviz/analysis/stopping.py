"""When a run has arrived, settled or blown up. The answer never depends on how it was cut into chunks."""

import numpy as np

from gdviz.analysis.design import EPS
from gdviz.analysis.plan import Plan
from gdviz.analysis.problem import Problem
from gdviz.core.arrays import Floats
from gdviz.core.trace import Ending

_BLOWN_UP = 1e12  # times the cost at the start
_STRIDE = 17  # steps between looks; odd, so that a bounce from side to side is not taken for rest


def tolerance(problem: Problem, best: Floats, share: float, near_zero: float, of_scale: float) -> Floats:
    """How far each parameter may be from `best`, in the data's units."""
    size = np.abs(problem.scaling.to_data(best))
    return np.where(size < near_zero * problem.units, of_scale * problem.units, share * size)


def misses(problem: Problem, parameters: Floats, best: Floats) -> Floats:
    """Each parameter's distance from `best` over the distance that counts as converged."""
    distance = np.abs(problem.scaling.to_data(parameters - best))
    return distance / tolerance(problem, best, share=1e-4, near_zero=1e-3, of_scale=1e-4)


def drifts(parameters: Floats) -> bool:
    """The second half of these steps is somewhere else than the first, beyond their scatter."""
    earlier, later = np.array_split(parameters, 2)
    return bool((np.abs(later.mean(0) - earlier.mean(0)) > later.std(0)).any())


class Stopper:
    def __init__(self, plan: Plan) -> None:
        self._plan, self._problem, self._size = plan, plan.problem, len(plan.start)
        starts = np.array([plan.start, np.zeros(self._size)])
        self._ceiling = min(_BLOWN_UP * (float(plan.problem.objective.cost(starts).max()) or 1.0), 1e300)
        if plan.open_ended:
            self._seven_digits = tolerance(self._problem, self._problem.optimum, 5e-8, 1e-13, 1e-9)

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
        error, idle = parameters - self._problem.optimum, self._problem.idle
        error -= error @ idle @ idle.T
        return np.asarray((np.abs(self._problem.scaling.to_data(error)) <= self._seven_digits).all(1))
