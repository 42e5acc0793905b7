"""The places that a picture of a typed function has to hold, besides its runs."""

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.landscapes.typed.function import FunctionLandscape
from gdviz.runs.framing import anchor
from gdviz.runs.run import Run

_FEW = 6  # minima; of more, there may be no end
_NEAR = 5  # times the way from the start to the bottom


@np.errstate(all="ignore")
def landmarks(landscape: FunctionLandscape, run: Run) -> Floats:
    """The start, a few bottoms, and the far wall where that is not much higher than the start."""
    starts = np.array([run.plan.start])
    if landscape.typed.preset:  # so that its picture holds still, wherever the start is put
        starts = np.vstack([starts, landscape.default_start(run.plan.spec)])
    bottoms = landscape.minima
    if len(bottoms) > _FEW:  # the run's own and its neighbours, so that it is seen to be one of many
        bottoms = bottoms[np.argsort(landscape.shift(bottoms - anchor(run)))[:3]]
    way = max(float(np.abs(starts - anchor(run)).max()), 1.0)
    bottoms = bottoms[np.abs(bottoms - anchor(run)).max(1) <= _NEAR * way]
    if not len(bottoms):
        # With no bottom, what there is to see, such as a saddle, is most often at zero.
        return np.vstack([starts, -starts[np.isfinite(landscape.cost(-starts))]])
    if landscape.misses(starts, anchor(run)).max() <= 1:  # no way to go, and so no size to go by
        starts = anchor(run) + 2 * landscape.reach_at(anchor(run)) * np.array([[-1], [1]])
    across = 2 * bottoms.mean(0) - starts
    lowest = landscape.cost(bottoms).min()
    is_low = landscape.cost(across) - lowest <= 3 * (landscape.cost(starts) - lowest)
    is_beyond_the_domain = np.isnan(landscape.cost(across))  # its edge is then worth seeing
    return np.vstack([starts, bottoms, across[is_low | is_beyond_the_domain]])
