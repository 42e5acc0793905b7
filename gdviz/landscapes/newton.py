"""Newton's method, the reference that descent is judged against."""

from typing import Protocol

import numpy as np

from gdviz.core.arrays import Floats


class Smooth(Protocol):
    def cost(self, parameters: Floats) -> Floats: ...

    def gradient(self, parameters: Floats) -> Floats: ...

    def hessian(self, parameters: Floats) -> Floats: ...


def newton(surface: Smooth, start: Floats, tolerance: float = 1e-15, most: int = 60) -> Floats:
    """Damped Newton steps, until one promises to lower the cost by less than that share."""
    parameters = start
    cost = surface.cost(start)
    for _iteration in range(most):
        gradient = surface.gradient(parameters)
        hessian = surface.hessian(parameters)
        if not (np.isfinite(hessian).all() and hessian.any()):
            break
        curvatures, axes = np.linalg.eigh(hessian)
        curvatures = np.abs(curvatures)  # downhill on a crest too
        step = axes @ (axes.T @ gradient / np.maximum(curvatures, 1e-15 * curvatures.max()))
        if gradient @ step <= tolerance * abs(cost):
            # So near the bottom the cost is too flat to judge a step, but the step is still right.
            last = parameters - step
            return last if surface.cost(last) <= cost + 1e-12 * abs(cost) else parameters
        for share in 0.25 ** np.arange(24):
            trial = surface.cost(parameters - share * step)
            if trial < cost:
                parameters = parameters - share * step
                cost = trial
                break
        else:
            break
    return parameters
