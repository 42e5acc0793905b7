"""A classifier's classes in the views: their names, colours, shapes, key and probabilities."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from string import ascii_uppercase

import numpy as np

from gdviz.core import limits
from gdviz.core.arrays import Floats, Ints
from gdviz.core.data.frame import Field
from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.objectives.models.scores import likeliest
from gdviz.state.edits.classes import target_of
from gdviz.state.scene import Scene
from gdviz.training.run import Run
from gdviz.views.graph.text import width_of
from gdviz.views.marks import SMALL, Colour, Dots, Shape, Tags
from gdviz.views.parts import dot_radius, row_dots, sampled
from gdviz.views.view import Marks, Pick
from gdviz.views.viewport import Viewport, xy

# The two counts have no common factor, so 42 classes would each have a pair of their own.
_COLOURS = 7
_SHAPES: tuple[Shape, ...] = ("circle", "square", "triangle", "diamond", "plus", "wedge")
_TIE = 1e-9  # between logits
_GOLDEN_SHARE = 0.618034  # whose multiples fill the range from 0 to 1 most evenly


def class_colour(number: int) -> str:
    return f"class{number % _COLOURS}"


def class_shape(number: int) -> Shape:
    return _SHAPES[number % len(_SHAPES)]


def swatches(numbers: Iterable[int]) -> list[tuple[Colour, Shape]]:
    return [(class_colour(number), class_shape(number)) for number in numbers]


def one_line(name: str, most: int = 60) -> str:
    """Put a name on one line. It is cut in the middle, since long names often differ only at an end."""
    name = " ".join(name.split())
    return name if len(name) <= most else f"{name[: most // 2]}…{name[1 - most // 2 :]}"


def class_names(run: Run, most: int = 60) -> list[str]:
    """Return the run's classes as its target writes them, each on one line."""
    return [one_line(name, most) for name in run.model.examples.class_names or ()]


@dataclass(frozen=True)
class Classes:
    """The data's classes, and those with no row yet. A class's number here sets its colour and shape."""

    target: Field
    labels: tuple[str, ...]  # as the target's cells are written
    values: tuple[float, ...]  # in the dataset, of the classes that a run has
    adding: int  # the one that a click adds

    @property
    def names(self) -> tuple[str, ...]:
        if self.target.kind == "text" or len(self.labels) > 4:
            return tuple(map(one_line, self.labels))
        return tuple(one_line(f"{self.target.name} = {label}") for label in self.labels)

    @property
    def numbers(self) -> Ints:
        """These are the numbers of a run's classes, in the run's order."""
        return np.array([self.labels.index(self.target.show(value)) for value in self.values], np.int64)

    def of_rows(self, y: Floats) -> Ints:
        return self.numbers[np.searchsorted(self.values, y)]

    @property
    def next_label(self) -> str | None:
        """This is the label for one more class, or None if the target can take no other."""
        if self.target.kind not in ("text", "number"):
            return None
        if self.target.kind == "number":
            label = self.target.show(np.floor(self.target.parse(self.labels[-1])) + 1)
            return None if label in self.labels else label
        names = (letter * times for times in count(1) for letter in ascii_uppercase)
        return next(name for name in names if name not in self.labels)


def class_values(scene: Scene) -> tuple[float, ...] | None:
    """Return the target's value for each class, or None unless model and data are a classifier's."""
    data = scene.results.data
    if scene.has_run:
        return None if data is None else scene.run.model.examples.classes
    most = scene.results.experiment.spec.output.most_classes
    if data is None or not most:
        return None
    values = set(np.unique(data.y)[: most + 1].tolist())
    if len(values) > most:
        return None
    if len(values) < 2:
        values |= {0.0, 1.0}
    return tuple(sorted(values))


def classes_of(scene: Scene) -> Classes:
    values = class_values(scene)
    assert values is not None and scene.results.data is not None
    target = scene.results.data.target
    labels = [target.show(value) for value in values]
    levels = target_of(scene.results.experiment).field.levels
    if 0 < len(levels) <= limits.CATEGORIES:  # so that colours stay while a class has no row
        labels = list(levels)
    new = scene.display.adding_label
    if new.strip() and new not in labels and len(labels) < scene.offer.most_classes:
        with suppress(InputError):  # it may have been meant for another target
            if target.kind == "text":
                labels = sorted([*labels, new])
            elif target.show(target.parse(new)) == new:
                labels = sorted([*labels, new], key=target.parse)
    adding = labels.index(new) if new in labels else scene.display.adding % len(labels)
    return Classes(target, tuple(labels), values, adding)


def new_class_choices(scene: Scene) -> list[tuple[str, dict[str, object]]]:
    classes = classes_of(scene)
    label = classes.next_label
    if label is None or len(classes.labels) >= scene.offer.most_classes:
        return []
    return [(_("a new class: {name}").format(name=label), {"adding_label": label})]


def class_pick(scene: Scene) -> Pick:
    classes = classes_of(scene)
    choices = [
        (name, {"adding_label": label}) for name, label in zip(classes.names, classes.labels, strict=True)
    ]
    chosen = classes.names[classes.adding]
    return Pick(_("click adds {name}").format(name=chosen), [*choices, *new_class_choices(scene)], [chosen])


def key(classes: Classes, viewport: Viewport, *, editable: bool = False) -> Marks:
    """Draw the key of classes above the plot. On the screen, the class that a click adds is framed."""
    if viewport.axes.key != classes.names:  # the axes hold still during a drag
        return
    corners, size = viewport.key_cells
    points = viewport.values(corners + size * [0, 0.5])
    room = float(size[0]) - 4
    framed = classes.adding if editable and viewport.live else None
    styles = swatches(range(len(corners)))
    yield Tags("key", classes.names, points, "ink", room, align=0, swatches=styles, framed=framed)


def classifiers(scene: Scene) -> Sequence[tuple[int, Run]]:
    """Return the runs that have classes, in the order of drawing."""
    return [(number, run) for number, run in scene.results.numbered if run.model.examples.classes]


def _logits(run: Run, x: Floats, parameters: Floats) -> Floats:
    logits = run.model.logits(x, parameters)
    return logits if logits.ndim == 2 else np.column_stack([np.zeros(len(x)), logits])


@np.errstate(all="ignore")
def is_undecided(run: Run, parameters: Floats) -> bool:
    """Tell whether every row's classes tie, so that only rounding would place the boundary."""
    samples = (run.data.x[sampled(run.data.rows, most)] for most in (4, 2_000))  # a few mostly settle it
    return all(np.ptp(_logits(run, x, parameters), axis=1).max() < _TIE for x in samples)


@np.errstate(all="ignore")
def class_scores(run: Run, x: Floats, parameters: Floats) -> Floats:
    """Return scores of the shape (rows, classes). A row is given the class whose score is highest."""
    scores = _logits(run, x, parameters)
    if run.plan.spec.uses("threshold"):
        threshold = run.plan.spec.threshold
        scores[:, 1] -= np.log(threshold / (1 - threshold))
    scores = np.nan_to_num(scores).clip(-1e300, 1e300)
    return np.zeros_like(scores) if is_undecided(run, parameters) else scores


def class_probabilities(run: Run, x: Floats, parameters: Floats) -> Floats:
    predicted = run.model.predict(x, parameters)
    return predicted if predicted.ndim == 2 else np.column_stack([1 - predicted, predicted])


def jitter(rows: Ints) -> Floats:
    """Return a fixed offset within ±0.3 for each row, since a class's rows would make a thin stripe."""
    return 0.6 * (rows * _GOLDEN_SHARE % 1 - 0.5)


def sample_note(shown: int, rows: int) -> str:
    return _("{shown} of {rows} rows").format(shown=f"{shown:,}", rows=f"{rows:,}") if rows > shown else ""


def percent_text(percent: float) -> str:
    """Write a percentage. It is never rounded up to 100%, which would say that no row is wrong."""
    return f"{percent if percent >= 100 else min(percent, 99.9):.1f}%"


def probability_text(share: float) -> str:
    """Write a probability, which is never quite 0 or 1. One that is undefined is empty."""
    if np.isnan(share):
        return ""
    return "< 0.1%" if share < 0.001 else "> 99.9%" if share > 0.999 else f"{share:.1%}"


def class_dots(scene: Scene, rows: Ints, points: Floats) -> Marks:
    """Draw these rows of the dataset at these points, each in its class's style."""
    assert scene.results.data is not None
    numbers = classes_of(scene).of_rows(scene.results.data.y[rows])
    examples = scene.run.model.examples if scene.has_run else None
    radius = dot_radius(len(rows))
    alpha = 1 if len(rows) <= 300 else 0.7
    for number in np.unique(numbers).tolist():
        is_own = numbers == number
        style = (class_colour(number), radius, class_shape(number))
        yield from row_dots(examples, rows[is_own], points[is_own], *style, alpha=alpha)


def mistakes(scene: Scene, viewport: Viewport, rows: Ints, points: Floats, *, sliced: bool = False) -> Marks:
    """Cross each row that gets another class. A `sliced` model is drawn without some of its features."""
    run = scene.run
    examples = run.model.examples
    parameters = run.trace.parameters[scene.now]
    if is_undecided(run, parameters):
        text = _("the model cannot tell the classes apart")
        shorter = _("all classes tie")
    else:
        given = likeliest(run.model.predict(run.data.x[rows], parameters), run.plan.spec.threshold)
        wrong = points[given != examples.y[rows]]
        yield Dots("wrong", wrong, None, dot_radius(len(rows)) + 0.8, "ink", rim_width=1, shape="cross")
        text = _("× wrong: {count} of {rows}")
        if sliced:
            text = _("× wrong, by all features: {count} of {rows}")
        elif len(examples.parts) > 1:  # other views count one part of the rows
            text = _("× wrong: {count} of all {rows} points")
        text = text.format(count=f"{len(wrong):,}", rows=f"{len(rows):,}")
        shorter = f"× {len(wrong):,}/{len(rows):,}"
    # It stands left of the name of the x axis, clear of the rows.
    room = max(viewport.area[:, 0].mean() - width_of(viewport.axes.x.title, 12) / 2 - 14, 90)
    text = shorter if width_of(text, SMALL) > room else text
    yield Tags("wrong", [text], viewport.values(xy([8], viewport.area[1, 1] + 28)), "ink", room, align=0)
