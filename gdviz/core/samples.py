"""Seeded sample data, each kind with the settings that suit it."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gdviz.core import limits
from gdviz.core.arrays import Floats
from gdviz.core.data.dataset import Selection
from gdviz.core.data.frame import DataFrame
from gdviz.core.errors import InputError
from gdviz.core.experiment import Experiment
from gdviz.core.i18n import N_, _
from gdviz.core.settings.options import COUNT, POSITIVE_COUNT, Option, number_where, one_of
from gdviz.core.settings.spec import RunSpec

Columns = dict[str, Floats]
Generator = np.random.Generator | np.random.RandomState


def _line(random: Generator, size: int, noise: float) -> Columns:
    x = random.uniform(0, 5, size)
    return {"x": x, "y": 1.5 * x + 2 + random.normal(0, 0.6 * noise, size)}


def _curve(random: Generator, size: int, noise: float) -> Columns:
    x = random.uniform(-2, 2, size)
    return {"x": x, "y": x**3 - 2 * x + 1 + random.normal(0, 0.5 * noise, size)}


def _outliers(random: Generator, size: int, noise: float) -> Columns:
    columns = _line(random, size, noise / 2)
    outliers = np.argsort(columns["x"])[::-2][: max(1, size // 10)]
    columns["y"][outliers] -= random.uniform(7, 10, len(outliers))
    return columns


def _correlated(random: Generator, size: int, noise: float) -> Columns:
    first = random.normal(size=size)
    second = first + random.normal(0, 0.15, size)
    return {"x1": first, "x2": second, "y": 3 * first - second + 1 + random.normal(0, 0.3 * noise, size)}


def _classes(random: Generator, size: int, noise: float) -> Columns:
    y = np.arange(size) % 2.0
    scatter = random.normal(0, noise, (2, size))
    return {"x1": 1.8 * y - 0.9 + scatter[0], "x2": 1.2 * y - 0.6 + scatter[1], "y": y}


def _rare(random: Generator, size: int, noise: float) -> Columns:
    """One row in 25 has the class 1, and a higher x on average."""
    y = (np.arange(size) % 25 == 0).astype(float)
    return {"x": 1.2 * y + random.normal(0, noise, size), "y": y}


def _wave(random: Generator, size: int, noise: float) -> Columns:
    x = random.uniform(-3, 3, size)
    return {"x": x, "y": np.sin(2 * x + 0.3) + random.normal(0, 0.1 * noise, size)}


def _in_the_plane(x: Floats, y: NDArray[np.floating], random: Generator, scatter: float) -> Columns:
    first, second = x + random.normal(0, scatter, x.shape)
    return {"x1": first, "x2": second, "y": y.astype(float)}


def _xor(random: Generator, size: int, noise: float) -> Columns:
    """Four rows with no noise are the truth table."""
    corners = np.array([np.arange(size) // 2 % 2, np.arange(size) % 2], float)
    return _in_the_plane(corners, corners.sum(0) % 2, random, 0.12 * noise)


def _circle(random: Generator, size: int, noise: float) -> Columns:
    y = np.arange(size, dtype=float) % 2
    angle = random.uniform(0, 2 * np.pi, size)
    radius = np.where(y == 1, np.sqrt(random.uniform(0, 1, size)), 2)
    return _in_the_plane(radius * np.array([np.cos(angle), np.sin(angle)]), y, random, 0.15 * noise)


def _spiral(random: Generator, size: int, noise: float) -> Columns:
    y = np.arange(size, dtype=float) % 2
    way = np.linspace(0.05, 1, size)
    angle = np.pi * (3.5 * way + y)
    return _in_the_plane(5 * way * np.array([np.sin(angle), np.cos(angle)]), y, random, 0.08 * noise)


def _blobs(random: Generator, size: int, noise: float) -> Columns:
    y = np.arange(size, dtype=float) % 3
    angle = 2 * np.pi * y / 3
    return _in_the_plane(1.5 * np.array([np.sin(angle), np.cos(angle)]), y, random, 0.9 * noise)


def _digits(random: Generator, size: int, _noise: float) -> Columns:
    """These are handwritten digits of 8 × 8 pixels, by E. Alpaydin and C. Kaynak (1998), under CC BY 4.0."""
    rows = np.loadtxt(str(files("gdviz.resources") / "digits.csv.gz"), delimiter=",")
    if size > len(rows):
        raise InputError(_("There are only {count} handwritten digits.").format(count=f"{len(rows):,}"))
    *pixels, y = rows[np.sort(random.choice(len(rows), size, replace=False))].T
    return {f"pixel{number}": values for number, values in enumerate(pixels)} | {"y": y}


@dataclass(frozen=True)
class Kind:
    label: str
    draw: Callable[[Generator, int, float], Columns]
    options: Mapping[str, Any] = field(default_factory=dict)
    size: int = 40


KINDS = {
    "line": Kind(N_("Line"), _line),
    "curve": Kind(N_("Curve"), _curve, {"degree": 3}),
    "outliers": Kind(N_("Line with outliers"), _outliers),
    "correlated": Kind(N_("Correlated features"), _correlated),
    "classes": Kind(N_("Two classes"), _classes, {"model": "logistic"}),
    "rare": Kind(N_("A rare class"), _rare, {"model": "logistic"}, 1_000),
    "wave": Kind(N_("Wave"), _wave, {"model": "wave"}),
    "blobs": Kind(N_("Three classes"), _blobs, {"model": "softmax"}, 90),
    "xor": Kind(N_("XOR"), _xor, {"model": "logistic", "hidden": (4,)}),
    "circle": Kind(N_("Circle in a ring"), _circle, {"model": "logistic", "hidden": (4,)}, 120),
    "spiral": Kind(N_("Spiral"), _spiral, {"model": "logistic", "hidden": (8, 8)}, 200),
    "digits": Kind(N_("Handwritten digits"), _digits, {"model": "softmax", "test_fraction": 0.2}, 1_797),
}
SAMPLE_OPTIONS = {
    "kind": Option(
        N_("Kind"), N_("The shape of the data."), one_of({name: kind.label for name, kind in KINDS.items()})
    ),
    "size": Option(N_("Rows"), N_("How many rows to make."), POSITIVE_COUNT, unset=N_("auto")),
    "noise": Option(
        N_("Noise"),
        N_("How widely the points scatter: 0 for not at all, 1 for the usual amount."),
        number_where(lambda number: 0 <= number <= 100, N_("a number from 0 to 100")),
    ),
    "seed": Option(N_("Seed"), N_("The same seed gives the same data."), COUNT),
}


@dataclass(frozen=True)
class Sample:
    kind: str = "line"
    size: int | None = None  # the kind's own
    noise: float = 1.0
    seed: int = 0

    def __post_init__(self) -> None:
        for name, option in SAMPLE_OPTIONS.items():
            object.__setattr__(self, name, option.read(getattr(self, name)))
        limits.ROWS.check(self.size or 0)

    @classmethod
    def named(cls, text: str) -> "Sample":
        """Read “curve” or “curve,size=20,noise=0.5,seed=3”."""
        kind, *pairs = text.split(",")
        given: dict[str, Any] = {
            key.strip(): value for key, _sign, value in (p.partition("=") for p in pairs)
        }
        if given.keys() - {"size", "noise", "seed"}:
            raise InputError(_("Write a sample like this: sample:curve,size=20,noise=0.5,seed=3"))
        return cls(kind, **given)

    def experiment(self, student: str = "") -> Experiment:
        """Draw the data. A student's number gives a variant of it that is theirs alone."""
        kind = KINDS[self.kind]
        random: Generator = np.random.default_rng(self.seed)
        if student:
            # Of NumPy's generators, only RandomState promises the same numbers in every later version.
            digest = hashlib.sha256(f"{self.seed}:{student.casefold()}".encode()).digest()
            random = np.random.RandomState(np.frombuffer(digest, "<u4"))
        columns = kind.draw(random, self.size or kind.size, self.noise)
        frame = DataFrame.of({name: values.round(3) for name, values in columns.items()})
        selection = Selection(tuple(frame.names[:-1]), "y")
        return Experiment(frame, selection, RunSpec(**kind.options), name=f"sample:{self.kind}")


def sample_for(spec: RunSpec) -> Experiment:
    """Return sample data that this model can fit, with the model and its hidden layers."""
    name = next((name for name, kind in KINDS.items() if kind.options.get("model") == spec.model), "line")
    return Sample(name).experiment().with_options(hidden=spec.hidden, activation=spec.activation)
