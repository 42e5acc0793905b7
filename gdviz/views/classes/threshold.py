"""Threshold: the probabilities of two classes' rows, the line that parts them, and the ROC curve."""

from collections.abc import Hashable, Sequence

import numpy as np

from gdviz.core.arrays import Flags, Floats
from gdviz.core.i18n import _
from gdviz.core.text import percent, short
from gdviz.objectives.models.scores import area_under, likeliest, roc_curve
from gdviz.state.edits.basic import Edit
from gdviz.state.edits.classes import dragged_threshold
from gdviz.state.scene import Scene
from gdviz.views.classes.counted import CountingView
from gdviz.views.classes.styles import class_colour, classes_of, one_line, swatches
from gdviz.views.frames import LINE, MARGIN, Frame
from gdviz.views.marks import DOTTED, Dots, Inscription, Line, Polygons, Tags, run_dot, run_line
from gdviz.views.view import Drag, Marks, Pick, Switch
from gdviz.views.viewport import Pixel, Viewport, boxes, xy

_BINS = 20  # of the probabilities, so that a bar ends at every 0.05
_RARER = 2 / 3  # of the other class's rows; with more, two classes are about even
_ENDS = {"0": 0, "0.5": 0.5, "1": 1}  # the ticks of a share


def _frames(viewport: Viewport) -> tuple[Frame, Frame]:
    """Lay out the histogram above the sentences, and the square ROC curve beside both."""
    (left, top), (right, bottom) = viewport.area.tolist()
    top += LINE + 2  # for the key and the AUC
    bottom -= 2 * LINE  # for the ticks and the name of an axis
    floor = bottom - 2 * LINE - 2
    side = max(min(bottom - top, 0.28 * (right - left)), 10)
    size = np.maximum([right - left - side - 2 * MARGIN - 8, floor - top - LINE], 10)
    roc = Frame(viewport, xy(right - side - 4, max(floor, top + side)), xy(side, side))
    return Frame(viewport, xy(left + MARGIN, floor), size), roc


def _sought(scene: Scene) -> int:
    """Return the class that recall and precision are about: the rarer one, or of even ones the second."""
    y = scene.run.model.examples.y
    return 0 if np.count_nonzero(y == 0) < _RARER * np.count_nonzero(y == 1) else 1


def _sentences(name: str, is_actual: Flags, is_called: Flags) -> tuple[str, str]:
    found = np.count_nonzero(is_actual & is_called)
    actual = np.count_nonzero(is_actual)
    called = np.count_nonzero(is_called)
    recall = _("There is no row to find, so there is no recall.")
    precision = _("It predicts no row of this class, so there is no precision.")
    if actual:
        recall = _("Finds {found} of the {actual} “{name}” rows (recall {share}).")
        share = percent(found / actual)
        recall = recall.format(name=name, found=f"{found:,}", actual=f"{actual:,}", share=share)
    if called:
        precision = _("Correct: {found} of {called} so predicted (precision {share}).")
        precision = precision.format(found=f"{found:,}", called=f"{called:,}", share=percent(found / called))
    return recall, precision


class ThresholdView(CountingView):
    def part(self, scene: Scene) -> str:
        """A threshold is chosen here, and the test rows must choose nothing."""
        return "validation" if scene.run.model.examples.validation else "train"

    def options(self, scene: Scene) -> Sequence[Switch | Pick]:
        return ()

    def _tallest(self, scene: Scene) -> int:
        """No bar can be taller than the larger class, so an axis up to there holds still during Play."""
        return int(np.bincount(self.rows(scene).y.astype(np.int64)).max())

    def _names(self, scene: Scene) -> list[str]:
        classes = classes_of(scene)
        return [one_line(classes.names[number], 24) for number in classes.numbers.tolist()]

    def backdrop_key(self, scene: Scene) -> Hashable:
        return self.rows(scene), classes_of(scene)

    def backdrop(self, scene: Scene, viewport: Viewport) -> Marks:
        histogram, roc = _frames(viewport)
        names = self._names(scene)
        tallest = self._tallest(scene)
        counts = {0, tallest, *(int(float(f"{tallest * height**2:.1g}")) for height in (0.3, 0.6))}
        ticks = {f"{count:,}": (count / tallest) ** 0.5 for count in counts}
        across = _("probability of “{name}”").format(name=names[1])
        yield from histogram.axes(across, _("rows (√ scale)"), _ENDS, ticks)
        room = histogram.size[0] / 2
        points = histogram.at([0, 0.5], 1, (0, -1.7 * LINE))
        yield Tags("key", names, points, "ink", room, align=0, swatches=swatches(classes_of(scene).numbers))
        yield from roc.axes(_("false positive rate"), _("recall"), _ENDS, {"0": 0, "1": 1})
        yield Line("guessing", roc.at([0, 1], [0, 1]), "muted", 1.5, dashes=DOTTED)

    def foreground(self, scene: Scene, viewport: Viewport) -> Marks:
        run = scene.run
        rows = self.rows(scene)
        probabilities = run.model.predict(rows.x, scene.parameters_of(run))
        sought = _sought(scene)
        is_actual = rows.y == sought
        is_called = likeliest(probabilities, run.plan.spec.threshold) == sought
        histogram, roc = _frames(viewport)
        yield from self._histogram(scene, histogram, probabilities)
        yield from _roc(roc, probabilities if sought else -probabilities, is_actual, is_called)
        room = roc.corner[0] - viewport.area[0, 0] - 20
        for line, text in enumerate(_sentences(self._names(scene)[sought], is_actual, is_called)):
            place = xy(viewport.area[0, 0] + 2, viewport.area[1, 1] - (1.5 - line) * LINE)
            yield Inscription("sentence", text, viewport.values(place), "ink", 12, room, 0)

    def _histogram(self, scene: Scene, frame: Frame, probabilities: Floats) -> Marks:
        """The classes stand side by side in each bin, on a square-root scale that shows a rare one too."""
        threshold = scene.run.plan.spec.threshold
        colours = [class_colour(number) for number in classes_of(scene).numbers.tolist()]
        sought = _sought(scene)
        yield Polygons("called", boxes(frame.at(threshold, 0), frame.at(sought, 1)), [colours[sought]], 0.08)
        # The threshold splits its bin, so that each row is drawn on its own side of the line.
        edges = np.union1d(np.arange(_BINS + 1) / _BINS, [threshold])
        for own, colour in enumerate(colours):
            counts = np.histogram(probabilities[self.rows(scene).y == own], edges)[0]
            widths = 0.45 * np.diff(edges)[counts > 0]
            lefts = edges[:-1][counts > 0] + (own + 0.1) * widths
            heights = np.sqrt(counts[counts > 0] / self._tallest(scene))
            bars = boxes(frame.at(lefts, 0), frame.at(lefts + widths, heights))
            yield Polygons("rows", bars, [colour] * len(bars))
        yield Line("threshold", frame.at(threshold, [0, 1]), "ink", 2.5)
        text = _("from {value}: predicted “{name}” →") if sought else _("← below {value}: predicted “{name}”")
        text = text.format(value=short(threshold), name=self._names(scene)[sought])
        # Aligned by the threshold, the text follows the line and never leaves the frame.
        place = frame.at(threshold, 1, (0, -0.6 * LINE))
        yield Inscription("threshold", text, place, "ink", 12, frame.size[0], threshold)
        if frame.viewport.live:
            yield Dots("handle", frame.at(threshold, 0.5), "card", 5, "ink", rim_width=2)

    def grab(self, scene: Scene, viewport: Viewport, pixel: Pixel) -> Drag | None:
        """The line moves as far as the pointer does, from wherever in the histogram that is pressed."""
        frame = _frames(viewport)[0]
        if pixel[0] > frame.corner[0] + frame.size[0] + 10:
            return None
        threshold = scene.run.plan.spec.threshold
        return lambda to: dragged_threshold(threshold + (to[0] - pixel[0]) / frame.size[0])

    def click(self, scene: Scene, viewport: Viewport, pixel: Pixel) -> Edit | None:
        frame = _frames(viewport)[0]
        across, up = (pixel - frame.corner) / frame.size * [1, -1]
        return dragged_threshold(across) if 0 <= across <= 1 and 0 <= up <= 1 else None


def _roc(frame: Frame, probabilities: Floats, is_actual: Flags, is_called: Flags) -> Marks:
    curve = roc_curve(probabilities, is_actual)
    text = _("no ROC curve")
    if curve is not None:
        yield run_line("roc", frame.at(*curve.T), 0, 2)
        yield run_dot(frame.at(is_called[~is_actual].mean(), is_called[is_actual].mean()), 0, 5)
        text = f"ROC · AUC {area_under(curve):.3f}"
    yield Inscription("auc", text, frame.at(1, 1, (0, -0.7 * LINE)), "ink", 12, frame.size[0] + 30, 1)
