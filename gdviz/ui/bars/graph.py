"""Back-propagation's controls: the row, the parameter, the two passes, and a field for an answer."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtWidgets import QLineEdit, QSizePolicy, QWidget

from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.explain.graph.computation import table_row, training_row
from gdviz.lessons.questions import typed_guess
from gdviz.state.session import Session
from gdviz.training.slices import chosen_parameter
from gdviz.ui.plot.widget import Plot
from gdviz.ui.widgets.basics import button, combo, explain, holding, label, offer, on_change, row, show_if
from gdviz.views.graph.captions import derivative
from gdviz.views.graph.passes import AFRESH, Passes
from gdviz.views.graph.view import GraphView, chosen_row

_ROOMY = 470  # pixels, below which the bar keeps only what a click in the view cannot do
_QUESTION_LETTERS = 16  # a longer question would crowd out the buttons


def _field(name: str, width: int) -> QLineEdit:
    field = QLineEdit()
    field.setAccessibleName(name)
    field.setFixedWidth(width)
    field.setMaxLength(30)
    return field


class GraphBar(QWidget):
    """The bar is shown only under that view."""

    def __init__(self, session: Session, plot: Plot) -> None:
        super().__init__()
        self._session = session
        self._plot = plot
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.hide()
        plot.installEventFilter(self)

    def _build(self) -> None:
        """Make the controls when they are first needed, as most cards never show a graph."""
        self.setStyleSheet("QLineEdit, QComboBox { font-size: 11px; padding-top: 1px; padding-bottom: 1px; }")
        self.row_field = explain(_field(_("Row"), 42), _("The row of the table that the graph is of."))
        self.row_field.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.row_field.editingFinished.connect(self._take_row)
        steppers = []
        for sign, name, change in (("‹", _("Previous row"), -1), ("›", _("Next row"), 1)):
            steppers.append(button(sign, partial(self._step_row, change), "option", name))
            steppers[-1].setAccessibleName(name)
        self._row_label = label(_("Row"), "small")
        self._rows = holding(row(self._row_label, steppers[0], self.row_field, steppers[1], gap=0))
        self.parameters = combo(_("The parameter to follow"), self._follow)
        explain(self.parameters, _("The parameter to follow"))
        self.parameters.setMinimumContentsLength(3)
        self._forward = button(_("forward ▸"), self._go_forward, "link", _("Compute the next value."))
        self._backward = button(_("◂ backward"), self._go_backward, "link", _("Compute the next gradient."))
        self._all = button(_("all"), self._show_all, "link", _("Stop going node by node."))
        self.answer = _field(_("Your answer"), 76)
        self.answer.setPlaceholderText(_("Enter"))
        self.answer.returnPressed.connect(self._take_answer)
        self._question = label("", "small")
        parts = (
            self._rows,
            self.parameters,
            self._forward,
            self._backward,
            self._all,
            None,
            self._question,
            self.answer,
        )
        self.setLayout(row(*parts, gap=5, margins=(7, 0, 5, 0)))
        self.setFixedHeight(self.sizeHint().height())

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize and not self.isHidden():
            self._session.post(self._session.redraw)  # the graph may fold otherwise now
        return False

    def _passes(self) -> Passes | None:
        plot = self._plot
        drawing = plot.view.drawing(plot.shown, plot.mapping) if isinstance(plot.view, GraphView) else None
        return drawing.passes if drawing else None

    def refresh(self) -> None:
        is_wanted = isinstance(self._plot.view, GraphView)
        if is_wanted and self.layout() is None:
            self._build()
        show_if(self, is_wanted)
        if not is_wanted:
            return
        scene = self._plot.shown
        run = scene.run
        passes = self._passes()
        question = derivative(passes.graph.loss.name, passes.asked) if passes and passes.asked else ""
        self._show_row(str(table_row(run, chosen_row(scene)) + 1) if run.objective.rows > 1 else "")
        self._show_parameters(run.objective.names, chosen_parameter(run, scene.display))
        self._show_question(question, self._plot.width() >= _ROOMY)
        self._forward.setEnabled(bool(passes and passes.forward()))
        self._backward.setEnabled(bool(passes and passes.backward()))
        self._all.setEnabled(scene.display.graph_moves is not None)

    @on_change
    def _show_row(self, number: str) -> None:
        show_if(self._rows, number)
        self.row_field.setText(number)

    @on_change
    def _show_parameters(self, names: Sequence[str], chosen: int) -> None:
        offer(self.parameters, {str(index): name for index, name in enumerate(names)}, str(chosen))

    @on_change
    def _show_question(self, question: str, is_roomy: bool) -> None:
        self._question.setText(f"{question} =")
        explain(self.answer, _("Type {gradient} and press Enter.").format(gradient=question))
        self.answer.clear()
        show_if(self.answer, question)
        show_if(self._question, question and is_roomy and len(question) < _QUESTION_LETTERS)
        show_if(self._row_label, is_roomy)
        show_if(self.parameters, is_roomy or not question)

    def _choose_row(self, index: int) -> None:
        self._session.change_display(graph_row=index, **AFRESH)

    def _step_row(self, change: int) -> None:
        scene = self._plot.shown
        self._choose_row(table_row(scene.run, (chosen_row(scene) + change) % scene.run.objective.rows))

    def _take_row(self) -> None:
        scene = self._plot.shown
        if not (self.row_field.isModified() and scene.has_run and scene.run.objective.rows):
            return
        run = scene.run
        text = self.row_field.text().strip()
        index = int(text) - 1 if text.isdecimal() else -1
        if table_row(run, training_row(run, index)) == index:
            self.row_field.setModified(False)
            self._choose_row(index)
            return
        self.row_field.setText(str(table_row(run, chosen_row(scene)) + 1))
        message = _(
            "“{text}” is not the number of a training row. Type one from {first} to {last}; "
            "test rows and incomplete rows have no part in a step."
        )
        ends = {"first": table_row(run, 0) + 1, "last": table_row(run, -1) + 1}
        self._session.notices.refuse(InputError(message.format(text=text, **ends)))

    def _follow(self, index: str) -> None:
        self._session.change_display(weight=int(index), graph_asked="")

    def _go_forward(self) -> None:
        if (passes := self._passes()) and (changes := passes.forward()):
            self._session.change_display(**changes)

    def _go_backward(self) -> None:
        if (passes := self._passes()) and (changes := passes.backward()):
            self._session.change_display(**changes)

    def _show_all(self) -> None:
        self._session.change_display(graph_moves=None, graph_asked="")

    def _take_answer(self) -> None:
        passes = self._passes()
        if not (passes and passes.asked):
            return
        try:
            answer = typed_guess(self.answer.text())
        except InputError as error:
            self._session.notices.refuse(error)
            return
        self._session.notices.latest = None
        self.answer.selectAll()
        self._session.change_display(**passes.answered(float(np.clip(answer, -1e300, 1e300))))
