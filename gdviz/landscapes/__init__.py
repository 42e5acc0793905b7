"""What is minimised. `base.Landscape` is all that the rest of gdviz knows of it."""

from gdviz.core.dataset import Dataset
from gdviz.core.spec import RunSpec
from gdviz.landscapes.base import Landscape
from gdviz.landscapes.linear.landscape import linear_landscape


def landscape_for(data: Dataset, spec: RunSpec) -> Landscape:
    """Unscaled. A plan chooses the scaling."""
    return linear_landscape(data, spec)
