"""How the views tell training, validation and test rows apart, and how many rows a frame can afford."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gdviz.core.arrays import Floats, Ints
from gdviz.core.examples import Examples, Rows
from gdviz.core.i18n import N_, _
from gdviz.objectives.models.model import Model
from gdviz.views.marks import TEST_DASHES, Colour, Dots, Shape
from gdviz.views.view import Marks

_ENOUGH_ROWS = 500  # a network of 784-100-10 predicts them in a few milliseconds


@dataclass(frozen=True)
class PartStyle:
    name: str
    sign: str  # a letter that looks like its dots
    tint: float  # the share of a dot's colour in its fill
    dashes: tuple[float, ...]  # of its curve over the steps

    @property
    def key(self) -> str:
        return f"{self.sign} {_(self.name)}"

    def fill(self, colour: Colour) -> Colour:
        return "card", colour, self.tint


# By the keys of `Examples.parts`.
PARTS = {
    "train": PartStyle(N_("training rows"), "●", 1.0, ()),
    "validation": PartStyle(N_("validation rows"), "◍", 0.35, (5, 2.5)),
    "test": PartStyle(N_("test rows"), "○", 0.0, TEST_DASHES),
}


def dot_radius(rows: int) -> float:
    return 4.0 if rows <= 30 else 3.2 if rows <= 150 else 2.6 if rows <= 600 else 2.0


def row_dots(
    examples: Examples | None,
    rows: Ints,
    points: Floats,
    colour: Colour,
    radius: float,
    shape: Shape = "circle",
    *,
    alpha: float = 1.0,
) -> Marks:
    """Draw these rows of the dataset at these points. Without examples, all are drawn as training rows."""
    for part in examples.parts if examples else ["train"]:
        own = points[examples.is_in(part, rows)] if examples else points
        if part == "train":
            yield Dots("rows", own, colour, radius, alpha=alpha, shape=shape)
        elif len(own):
            yield Dots(part, own, PARTS[part].fill(colour), radius, colour, 1, 1.1, shape)


def plotted_held_out_parts(model: Model | None) -> list[str]:
    """List the held-out parts that get a curve over the steps, which are one or none.

    Beside validation rows, the test rows get none, since they must choose nothing.
    """
    return list(model.examples.parts)[1:2] if model else []  # they are in order: train, validation, test


def held_out_key(examples: Examples) -> str:
    """Say how the validation and test rows look. It is empty if there are none."""
    return " · ".join(PARTS[part].key for part in examples.parts if part != "train")


@lru_cache(maxsize=16)
def sampled(rows: int, most: int) -> Ints:
    """Pick rows at random, since classes often take turns down a table, and every nth would miss some."""
    if rows <= most:
        return np.arange(rows)
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


def affordable_rows(model: Model, part: str, work: int, most: int) -> Rows:
    """Return a round number of a part's rows, which the model predicts in about `work` multiplications.

    They are at most `most`. However large the model, there are enough that a share is more than noise.
    """
    examples = model.examples
    rows = examples.parts[part]
    least = min(most // 10, _ENOUGH_ROWS)
    count = int(np.clip(work // model.size // least * least, least, most))
    return rows if len(rows.y) <= count else examples.rows(rows.index[sampled(len(rows.y), count)])
