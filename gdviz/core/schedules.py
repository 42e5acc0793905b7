"""Schedules: the share of the learning rate that is left, by the share of the run that is done."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.i18n import N_


@dataclass(frozen=True)
class Schedule:
    label: str
    share: Callable[[Floats], Floats]
    formula: str


SCHEDULES = {
    "constant": Schedule(N_("Constant"), np.ones_like, ""),
    "step": Schedule(
        N_("Halve each quarter"),
        lambda done: 0.5 ** np.floor(4 * done),
        r"\alpha = \alpha_0 \cdot 0.5^{\lfloor 4k/T \rfloor}",
    ),
    "exponential": Schedule(
        N_("Exponential"), lambda done: 0.01**done, r"\alpha = \alpha_0 \cdot 0.01^{k/T}"
    ),
    "cosine": Schedule(
        N_("Cosine"),
        lambda done: (1 + np.cos(np.pi * done)) / 2,
        r"\alpha = \alpha_0 \cdot \frac{1 + \cos(\pi k/T)}{2}",
    ),
}
