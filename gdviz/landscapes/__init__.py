"""What is minimised. `base.Landscape` is all that the rest of gdviz knows of it."""

from gdviz.core.dataset import Dataset
from gdviz.core.models import MODELS
from gdviz.core.spec import RunSpec
from gdviz.landscapes.base import Landscape
from gdviz.landscapes.linear.landscape import linear_landscape
from gdviz.landscapes.network.landscape import NetworkLandscape, layered
from gdviz.landscapes.network.softmax import softmax_landscape
from gdviz.landscapes.typed.function import function_landscape
from gdviz.landscapes.typed.hypothesis import hypothesis_landscape


def landscape_for(data: Dataset | None, spec: RunSpec) -> Landscape:
    """Unscaled. A plan chooses the scaling. A function needs no data."""
    if spec.function is not None:
        return function_landscape(spec.function)
    assert data is not None
    if spec.hypothesis is not None:
        return hypothesis_landscape(data, spec)
    if spec.hidden:
        return layered(NetworkLandscape, data, spec)
    if MODELS[spec.model].per_class:
        return softmax_landscape(data, spec)
    return linear_landscape(data, spec)
