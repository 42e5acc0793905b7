"""The cost over all rows of a large table, for a run in small batches.

Computing it at each step would make an epoch quadratic in the rows. So it is exact at the first steps, and
then at four in each doubling. From each of those it follows a sample of the rows, shifted and tilted to the
true cost and gradient there. Curves and verdicts use this. A number that is shown comes from `Run.cost_at`.
"""

import threading
from functools import cached_property

import numpy as np

from gdviz.core.arrays import Floats, read_only
from gdviz.engine.plan import ESTIMATE_ROWS, Plan


class CostEstimates:
    """Each step is estimated once, when it is first asked for."""

    def __init__(self, plan: Plan) -> None:
        self._landscape = plan.landscape
        self._exact_from = plan.steps + 1 if plan.all_rows_from is None else plan.all_rows_from
        self._costs = np.empty(plan.steps + 1)
        self._done = 0
        self._anchor = plan.start
        self._shift = 0.0
        self._tilt = np.zeros(len(plan.start))
        self._lock = threading.Lock()  # the window reads while the worker does

    def __call__(self, lines: Floats, first: int = 0) -> Floats:
        """The costs of these lines of the trace, which begin at step `first`. No step may be passed over."""
        end = first + len(lines)
        with self._lock:
            while self._done < end:
                step = self._done
                if step >= self._exact_from:
                    self._costs[step:end] = lines[step - first :, -1]
                    self._done = end
                else:
                    gap = 1 << max(step.bit_length() - 3, 0)
                    self._done = min(step - step % gap + gap, end, self._exact_from)
                    parameters = lines[step - first : self._done - first, : len(self._anchor)]
                    self._costs[step : self._done] = self._estimate(parameters, is_anchor=step % gap == 0)
        return read_only(self._costs[first:end])

    @np.errstate(all="ignore")
    def _estimate(self, parameters: Floats, *, is_anchor: bool) -> Floats:
        landscape = self._landscape
        sample = landscape.sketch(ESTIMATE_ROWS)
        costs = sample.cost(parameters)
        if is_anchor:
            self._anchor = parameters[0].copy()
            self._shift = float(landscape.cost(self._anchor) - costs[0])
            self._tilt = landscape.gradient(self._anchor) - sample.gradient(self._anchor)
        estimates = costs + self._shift + (parameters - self._anchor) @ self._tilt
        # Far from its anchor the tilt may overshoot, to below what the cost can be.
        return np.maximum(np.where(estimates > 0, estimates, costs), self._lowest)

    @cached_property
    def _lowest(self) -> float:
        optimum = self._landscape.optimum if self._landscape.convex else None
        return 0.0 if optimum is None else float(self._landscape.cost(optimum.parameters))
