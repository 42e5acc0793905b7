"""Accuracy: the share of training and held-out rows that get their own class, at each step."""

from collections.abc import Iterable
from functools import lru_cache, partial

import numpy as np

from gdviz.core.arrays import Floats, Ints
from gdviz.core.examples import Rows
from gdviz.core.i18n import _
from gdviz.objectives.models.model import Model
from gdviz.objectives.models.scores import likeliest
from gdviz.state.scene import Scene
from gdviz.training.run import Run
from gdviz.views.axes import Axes, Axis
from gdviz.views.classes.styles import classifiers, percent_text
from gdviz.views.history.loss import loss_axes
from gdviz.views.history.over_steps import (
    StepsView,
    beyond_the_frame,
    measured_steps,
    on_axis,
    pointer_marks,
    remembered,
    step_under,
)
from gdviz.views.marks import Caption, Dots, Label, Line, run_dot, run_line
from gdviz.views.parts import PARTS, affordable_rows, plotted_held_out_parts
from gdviz.views.view import Marks
from gdviz.views.viewport import Pixel, Viewport, xy

_WORK = 1_000_000  # multiplications for one step's accuracy...
_MOST_ROWS = 2_000  # ...on at most this many rows of each part


def _predictions(model: Model, samples: Iterable[Rows], parameters: Floats) -> list[np.ndarray]:
    """Predict each sample. Of softmax's many probabilities, only the class is worth keeping."""
    predicted = (model.predict(rows.x, parameters) for rows in samples)
    return [each if each.ndim == 1 else likeliest(each) for each in predicted]


class _Meter:
    """A meter of a model's accuracy, on a sample of each part of the rows.

    It remembers the predictions, so that neither a growing run nor another threshold needs them anew.
    """

    def __init__(self, model: Model) -> None:
        examples = model.examples
        self._model = model
        parts = ["train", *plotted_held_out_parts(model)]
        self.samples = {part: affordable_rows(model, part, _WORK, _MOST_ROWS) for part in parts}
        self._predictions = remembered(partial(_predictions, model, self.samples.values()))
        self.sampled = [part for part, rows in self.samples.items() if rows is not examples.parts[part]]
        self.commonest = 100 * np.bincount(examples.train.y.astype(np.int64)).max() / len(examples.train.y)

    def percents(self, parameters: Floats, threshold: float) -> list[float]:
        percents = []
        for known, rows in zip(self._predictions(parameters), self.samples.values(), strict=True):
            given = known if self._model.output.per_class else likeliest(known, threshold)
            percents.append(100 * float(np.mean(given == rows.y)))
        return percents

    def readings(self, percents: Floats | list[float]) -> list[str]:
        texts = []
        for part, percent in zip(self.samples, percents, strict=True):
            about = "≈ " if part in self.sampled else ""
            texts.append(f"{PARTS[part].key} {about}{percent_text(percent)}")
        return texts


class AccuracyView(StepsView):
    def __init__(self) -> None:
        self._meter = lru_cache(maxsize=8)(_Meter)
        self._history = lru_cache(maxsize=8)(self._measure)

    def _percents(self, run: Run, parameters: Floats) -> list[float]:
        return self._meter(run.model).percents(parameters, run.plan.spec.threshold)

    def _measure(self, run: Run) -> tuple[Ints, Floats]:
        steps = measured_steps(run)
        return steps, np.array([self._percents(run, point) for point in run.trace.parameters[steps]])

    def _curves(self, scene: Scene, run: Run, until: int | None = None) -> dict[str, Floats]:
        """Return the accuracy curve of each part of the rows."""
        steps, percents = self._history(run)
        if until is not None:
            percents = np.vstack([percents[steps < until], self._percents(run, run.trace.parameters[until])])
            steps = np.append(steps[steps < until], until)
        curves = xy(on_axis(scene, run, steps), percents.T)
        return dict(zip(self._meter(run.model).samples, curves, strict=True))

    def axes(self, scene: Scene) -> Axes:
        up = Axis(_("accuracy (%)"), -4, 104)
        return Axes(loss_axes(scene).x, up)  # side by side, the two must show the same steps

    def note(self, scene: Scene) -> str:
        meters = [self._meter(run.model) for _number, run in classifiers(scene)]
        sizes = [len(meter.samples[part].y) for meter in meters for part in meter.sampled]
        return _("from a sample of {count} rows").format(count=f"{min(sizes):,}") if sizes else ""

    def backdrop(self, scene: Scene, viewport: Viewport) -> Marks:
        for number, run in classifiers(scene):
            curves = self._curves(scene, run)
            yield run_line("future accuracy", curves.pop("train"), number, 1.5, 0.35)
            for part, curve in [] if number else curves.items():
                yield Line(f"future {part}", curve, "ink", 1.3, 0.25, PARTS[part].dashes)

    def foreground(self, scene: Scene, viewport: Viewport) -> Marks:
        meter = self._meter(scene.run.model)
        yield Line("guessing", viewport.horizontal(meter.commonest), "muted", 1)
        for number, run in classifiers(scene):
            curves = self._curves(scene, run, scene.step_of(run))
            train = curves.pop("train")
            colour = f"run{number}" if number else "ink"
            radius = 3 if number else 4
            for part, curve in curves.items():
                yield Line(part, curve, colour, 1 if number else 1.6, 1, PARTS[part].dashes)
                yield Dots(part, curve[-1], PARTS[part].fill(colour), radius, colour, clipped=False)
            yield run_line("accuracy", train, number)
            yield run_dot(train[-1], number)
        percents = self._percents(scene.run, scene.parameters_of(scene.run))
        yield from beyond_the_frame(scene, viewport, percents[0])
        anchors = xy(viewport.axes.x.across(6)[::-1], meter.commonest)
        yield Label("guessing", _("always predicting the commonest class"), anchors, "muted")
        train_reading, *others = meter.readings(percents)
        yield Caption("reading", train_reading, "accent", 12)
        yield from (Caption("reading", text, "ink", 12) for text in others)

    def hover(self, scene: Scene, viewport: Viewport, pixel: Pixel) -> Marks:
        run = scene.run
        steps, percents = self._history(run)
        under = step_under(scene, viewport, pixel)
        last = scene.now if scene.display.hide_answers else run.steps
        index = int(np.abs(steps[steps <= last] - under).argmin())
        point = xy(on_axis(scene, run, steps[index]), percents[index, 0])
        return pointer_marks(viewport, steps[index], point, self._meter(run.model).readings(percents[index]))
