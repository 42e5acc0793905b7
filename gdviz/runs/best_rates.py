"""Each optimizer's best rate, all from one sweep, so that none is favoured by its tuning."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.errors import Progress
from gdviz.core.text import rounded
from gdviz.engine.plan import Plan
from gdviz.runs.auto import auto_rate
from gdviz.runs.sweeps import affordable, ends_of

_MARGIN = 100  # how far the sweep goes past the lowest and the highest auto rate
_NETWORK_RATES = 24  # a network's runs gain nothing from running side by side
_TIE = 1e-9  # a share of the whole fall in cost


def shared_rates(plans: Sequence[Plan]) -> Floats:
    """With two digits, so that the rate that is shown is the one that was tried."""
    usual = [auto_rate(plan) for plan in plans]
    _plan, count = affordable(plans[0], 256, 64)
    if plans[0].landscape.levels_off:
        count = _NETWORK_RATES
    rates = np.geomspace(min(usual) / _MARGIN, max(usual) * _MARGIN, count)
    return np.array([rounded(rate) for rate in rates.tolist()])


def _calm(plan: Plan, rates: Floats, progress: Progress) -> Floats:
    """The rates at which the cost never doubles from the start's, or failing that, climbs least."""
    tried = np.append(0, rates)  # at rate 0, the peak is the start's cost on its worst batch
    starts = np.tile(plan.start, (len(tried), 1))
    _parameters, costs, peaks = ends_of(
        plan, starts, tried, np.full(len(tried), plan.spec.momentum), progress
    )
    peaks = np.nan_to_num(np.maximum(peaks, costs), nan=np.inf, posinf=np.inf)
    ceiling = peaks[0] + max(abs(peaks[0]), peaks[0] - costs.min())  # a typed cost may be negative
    return np.asarray(rates[peaks[1:] <= max(ceiling, peaks[1:].min())])


def _settling(plan: Plan, rates: Floats, progress: Progress) -> Floats:
    """Without those that still leap about near the end, and may land in a deep valley by luck."""
    starts = np.tile(plan.start, (len(rates), 1))
    momenta = np.full(len(rates), plan.spec.momentum)
    lates = sorted({max(plan.steps - back, 1) for back in (0, 1, 2, 3, 5)})
    costs = np.array(
        [ends_of(replace(plan, steps=late), starts, rates, momenta, progress)[1] for late in lates]
    )
    with np.errstate(invalid="ignore"):
        rises = np.diff(costs, axis=0).max(0, initial=0)
        settles = rises <= 0.01 * np.abs(plan.landscape.cost(plan.start) - costs[-1])
    return np.asarray(rates[settles] if settles.any() else rates)


def best_rate(plan: Plan, rates: Floats, progress: Progress) -> float:
    """The calm one that ends lowest. Of several that reach the bottom, the one that is there first."""
    rates = _calm(plan, rates, progress)
    if not plan.landscape.convex:
        rates = _settling(plan, rates, progress)
    count = len(rates)
    starts = np.tile(plan.start, (count, 1))
    momenta = np.full(count, plan.spec.momentum)
    first_cost = float(plan.landscape.cost(plan.start))
    tied = np.ones(count, bool)
    steps = plan.steps
    while steps and len(set(rates[tied])) > 1:
        _parameters, costs, _peaks = ends_of(replace(plan, steps=steps), starts, rates, momenta, progress)
        lowest = float(costs[tied].min())
        if math.isfinite(lowest):
            tied &= costs <= lowest + _TIE * abs(first_cost - lowest)
        steps //= 2
    return float(rates[tied][0])
