"""The parts of a verdict, and the questions that a kind of landscape may have its own answers to."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import singledispatch
from typing import Any

from gdviz.core.arrays import Floats
from gdviz.core.dataset import Selection
from gdviz.core.experiment import Experiment
from gdviz.core.text import rounded
from gdviz.landscapes.base import Landscape
from gdviz.runs.run import Run

TO_THE_END: dict[str, Any] = {"steps": None, "epochs": None}
AUTO_RATE: dict[str, Any] = {"learning_rate": None, "schedule": "auto"}


@dataclass(frozen=True)
class Fix:
    """A change that promises to remove its finding's causes, without diverging."""

    code: str
    label: str
    options: Mapping[str, Any] = field(default_factory=dict)
    without: tuple[str, ...] = ()  # feature columns to take out
    arrives: bool = True  # it also promises that the run gets to the bottom
    to_the_deepest: bool = False  # and that this is no local minimum

    def apply(self, experiment: Experiment) -> Experiment:
        features = tuple(name for name in experiment.selection.features if name not in self.without)
        chosen = experiment.with_selection(Selection(features, experiment.selection.target))
        return chosen.with_options(**self.options)


def start_at(landscape: Landscape, label: str, point: Floats) -> Fix:
    start = tuple(rounded(value, 6) for value in landscape.to_data(point))
    return Fix("start", label, {"start": start} | TO_THE_END)


@dataclass(frozen=True)
class Finding:
    """One sentence, with the causes that it names and what might mend them."""

    sentence: str
    causes: tuple[str, ...] = ()
    fixes: tuple[Fix, ...] = ()
    spoils_success: bool = False  # a converged run with this finding must not be called the best fit
    casts_doubt: bool = False  # it names no cause, yet the run must not look like a success


@singledispatch
def model_findings(landscape: Landscape, run: Run) -> list[Finding]:
    """What is wrong with the data or the model, however well descent went."""
    return []


@singledispatch
def why_narrow(landscape: Landscape, run: Run) -> Finding | None:
    """What makes the valley that an unfinished run has still to go along so narrow, if it is."""
    return None


@singledispatch
def why_stranded(landscape: Landscape, run: Run) -> Finding | None:
    """Why an unfinished or diverged run got nowhere, if the landscape itself is to blame."""
    return None


@singledispatch
def why_steep(landscape: Landscape, run: Run) -> list[Finding]:
    """What makes the stable limit of a diverged run so low."""
    return []
