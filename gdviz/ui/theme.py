"""Every colour of the window and its plots."""

from dataclasses import dataclass, replace

from gdviz.core.catalog.optimizers import OPTIMIZERS
from gdviz.core.experiment import Experiment
from gdviz.core.i18n import N_


@dataclass(frozen=True, eq=False)
class Theme:
    window: str
    card: str
    border: str
    grid: str
    ink: str
    muted: str
    accent: str
    on_accent: str
    best: str
    danger: str
    valley: str  # the cost map, from its floor...
    ridge: str  # ...to its top
    contour: str
    low: str  # the surface, from its bottom...
    high: str  # ...to its rim
    first_layer: str  # the lines of Gradients, from the inputs...
    last_layer: str  # ...to the output
    classes: tuple[str, ...]  # each class has a shape as well
    runs: tuple[str, ...]
    tones: dict[str, tuple[str, str]]  # a bar's fill and border

    def for_runs(self, experiment: Experiment) -> "Theme":
        """Where optimizers are compared, give each its own colour, whatever its place among the runs."""
        own = [
            self.runs[list(OPTIMIZERS).index(spec.optimizer) % len(self.runs)] for spec in experiment.specs
        ]
        if len(set(own)) == 1:
            return self
        spare = (colour for colour in self.runs if colour not in own)  # for an optimizer's further runs
        colours = [next(spare) if colour in own[:index] else colour for index, colour in enumerate(own)]
        return replace(self, runs=(*colours, *spare), accent=colours[0])  # the first run's arrows and labels

    def role(self, name: str) -> str:
        """Return the colour for a mark's role: a field's name, or one such as "run2" or "class0"."""
        kind = name.rstrip("0123456789")
        numbered = {"run": self.runs, "class": self.classes}.get(kind)
        return numbered[int(name[len(kind) :]) % len(numbered)] if numbered else getattr(self, name)


LIGHT = Theme(
    window="#f3f4f6",
    card="#ffffff",
    border="#dde1e7",
    grid="#eef0f3",
    ink="#1b222c",
    muted="#5f6b7c",
    accent="#0b6bcb",
    on_accent="#ffffff",
    best="#0e7f59",
    danger="#c62f24",
    valley="#fbfcfd",
    ridge="#b7c4d8",
    contour="#7d8ba1",
    low="#fff4c2",
    high="#8a5fa8",
    first_layer="#a45ee5",
    last_layer="#1d0b3d",
    classes=("#d9730d", "#6b50d8", "#0e8f80", "#a3123f", "#4aaee8", "#4a3b12", "#ee7fc4"),
    runs=("#0b6bcb", "#d9730d", "#b5489b", "#0f93a8", "#8f7a00", "#c23b4a", "#6b50d8", "#5d6877"),
    tones={
        "plain": ("#ffffff", "#dde1e7"),
        "good": ("#ebf7f1", "#a9d9c3"),
        "warn": ("#fff7e6", "#f0d58c"),
        "bad": ("#fdeeec", "#f0b3ad"),
    },
)
DARK = Theme(
    window="#12161c",
    card="#1c222b",
    border="#333c49",
    grid="#272f3a",
    ink="#e7ebf1",
    muted="#9ca9ba",
    accent="#5aa9ff",
    on_accent="#0c1420",
    best="#45cf9a",
    danger="#ff8377",
    valley="#171c24",
    ridge="#3d4b61",
    contour="#75849b",
    low="#2a2350",
    high="#c2a06a",
    first_layer="#a070f0",
    last_layer="#f4ecff",
    classes=("#ffa24d", "#ad9bff", "#25b5a0", "#e8506e", "#b5e6ff", "#f2ee8a", "#c2479f"),
    runs=("#5aa9ff", "#ffa24d", "#f08ad6", "#4fd0e0", "#d9c548", "#ff7d8b", "#ad9bff", "#b3bdcb"),
    tones={
        "plain": ("#1c222b", "#333c49"),
        "good": ("#16302a", "#2c6650"),
        "warn": ("#332b17", "#705c22"),
        "bad": ("#3a1f1e", "#7d3a35"),
    },
)
THEMES = {"light": LIGHT, "dark": DARK}
THEME_NAMES = {"system": N_("As the system"), "light": N_("Light"), "dark": N_("Dark")}
