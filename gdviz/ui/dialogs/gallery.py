"""New: a gallery of examples. One click opens the data, its model and the views that suit it."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QGridLayout, QPushButton, QWidget

from gdviz.core.data.pixels import picture_size
from gdviz.core.experiment import Experiment, first_points, of_function
from gdviz.core.i18n import _
from gdviz.core.samples import Sample
from gdviz.formulas.evaluation import evaluate
from gdviz.ui.dialogs.basic import Dialog
from gdviz.ui.plot.canvas import Canvas
from gdviz.ui.theme import Theme
from gdviz.ui.widgets.basics import button, column, label, row
from gdviz.ui.workspace import Workspace
from gdviz.views.axes import Axes, Axis
from gdviz.views.classes.styles import class_colour, class_shape
from gdviz.views.marks import Dots, Image, Line, Mark
from gdviz.views.viewport import Viewport, xy

_SQUARE = np.array([[0.0, 0], [1, 1]])  # every thumbnail is drawn in this
_BLUES = (("accent", 0.0), ("accent", 1.0))
_GREYS = (("ink", 0.0), ("ink", 1.0))


def _thumbnail_marks(experiment: Experiment) -> Iterator[Mark]:
    """Draw an example small: its function, its first picture, or its rows by class or with their best fit."""
    spec = experiment.spec
    if function := spec.formula:
        grid = np.meshgrid(*[np.linspace(-5, 5, 128)] * 2)
        heights = np.log1p(evaluate(function.computable, dict(zip(function.names, grid, strict=True))))
        yield Image("function", np.round(8 * heights / heights.max()) / 8, _BLUES, _SQUARE)
        return
    data = experiment.data
    if size := picture_size(data, spec.image):
        yield Image("picture", data.x[0].reshape(size[::-1])[::-1] / data.x.max(), _GREYS, _SQUARE)
        return
    points = data.x if spec.output.classifies else xy(data.x[:, 0], data.y)
    points = (points - points.min(0)) / np.ptp(points, 0)
    if spec.output.classifies:
        for number, value in enumerate(np.unique(data.y)):
            yield Dots("rows", points[data.y == value], class_colour(number), 2.2, shape=class_shape(number))
    else:
        best_fit = np.polynomial.Polynomial.fit(points[:, 0], points[:, 1], spec.degree)
        yield Line("model", xy(*best_fit.linspace()), "accent", 2)
        yield Dots("rows", points, "ink", 2.2)


class _Thumbnail(QWidget):
    def __init__(self, experiment: Experiment, theme: Theme) -> None:
        super().__init__()
        self._marks = list(_thumbnail_marks(experiment))
        self._theme = theme

    def paintEvent(self, event: QPaintEvent) -> None:
        side = Axis.over("", 0, 1, margin=0.06)
        viewport = Viewport.of(Axes(side, side, equal=True, drawn=False), self.width(), self.height())
        with QPainter(self) as painter:
            Canvas(painter, viewport, self._theme).paint(self._marks)


class Gallery(Dialog):
    def __init__(self, workspace: Workspace, parent: QWidget | None) -> None:
        super().__init__(parent, _("New"))
        examples = (
            (_("A line"), _("linear regression"), first_points()),
            (_("A curve"), _("polynomial regression"), Sample("curve").experiment()),
            (_("Two classes"), _("logistic regression"), Sample("classes").experiment()),
            (_("Many classes"), _("softmax regression"), Sample("blobs").experiment()),
            (_("A network"), _("with a hidden layer"), Sample("circle").experiment()),
            (_("Digits"), _("classifying images"), Sample("digits").experiment()),
            (_("A function"), _("descent without data"), of_function("himmelblau")),
        )
        open_example = workspace.documents.open_example
        tiles = [
            self._tile(_Thumbnail(example, workspace.theme), title, subtitle, partial(open_example, example))
            for title, subtitle, example in examples
        ]
        hint = label(_("Open a file with your own data"), "muted", wrap=True)
        hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        tiles.append(self._tile(hint, _("My table…"), _("CSV, Excel or text"), workspace.trigger("open")))
        grid = QGridLayout()
        for index, tile in enumerate(tiles):
            grid.addWidget(tile, *divmod(index, 4))
        more = (
            button(workspace.actions[name].text(), partial(self._leave_for, workspace.trigger(name)))
            for name in ("sample", "classes", "function")
        )
        buttons = row(*more, None, button(_("Cancel"), self.reject))
        self.setLayout(column(grid, buttons, gap=12, margins=(16, 16, 16, 14)))
        self.setFocus()

    def _tile(self, picture: QWidget, title: str, subtitle: str, chosen: Callable[[], object]) -> QPushButton:
        tile = button("", partial(self._leave_for, chosen), tip=subtitle)
        tile.setAccessibleName(title)
        tile.setFixedSize(168, 184)
        captions = (row(None, label(title, "heading"), None), row(None, label(subtitle, "muted"), None))
        tile.setLayout(column(picture, *captions, gap=1, margins=(6, 10, 6, 8), grows=picture))
        return tile

    def _leave_for(self, chosen: Callable[[], object]) -> None:
        self.accept()
        chosen()
