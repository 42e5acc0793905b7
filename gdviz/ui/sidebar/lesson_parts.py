"""The parts of the lesson card: the ways to answer, and the goal."""

from collections.abc import Callable

from PySide6.QtWidgets import QFrame, QLineEdit, QPushButton, QSizePolicy, QWidget

from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.lessons.goals import Standing
from gdviz.lessons.questions import typed_guess
from gdviz.ui.widgets.basics import button, column, label, on_change, row, styled


def choice_button(text: str, pressed: Callable[[], object]) -> QPushButton:
    """A button whose text wraps."""
    made = button("", pressed, "choice")
    words = label(text, wrap=True)
    made.setAccessibleName(text)
    made.setLayout(row(words, margins=(10, 0, 6, 0)))
    made.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
    words.ensurePolished()
    made.setFixedHeight(words.heightForWidth(250) + 14)
    return made


def boxed(text: str, tone: str) -> QFrame:
    box = styled(QFrame(), tone)
    box.setLayout(column(label(text, wrap=True), margins=(8, 5, 8, 5)))
    return box


class NumberField(QWidget):
    def __init__(self, answered: Callable[[float], object]) -> None:
        super().__init__()
        self._answered = answered
        self._field = QLineEdit()
        self._field.setPlaceholderText(_("Type a number"))
        self._field.setAccessibleName(_("Type a number"))
        self._field.returnPressed.connect(self._submit)
        self._error = label(role="error", wrap=True)
        self._error.hide()
        submit = button(_("Answer"), self._submit, "primary")
        self.setLayout(column(row(self._field, submit), self._error))
        self.setFocusProxy(self._field)

    def _submit(self) -> None:
        try:
            guess = typed_guess(self._field.text())
        except InputError as error:
            self._error.setText(str(error))
            self._error.show()
        else:
            self._answered(guess)


class GoalBox(QFrame):
    """Apart from the rest of the card, since its numbers change throughout a drag."""

    def __init__(self) -> None:
        super().__init__()
        self._heading = label(role="heading")
        self._words = label(wrap=True)
        self.setLayout(column(self._heading, self._words, gap=2, margins=(8, 6, 8, 6)))

    @on_change
    def show_standings(self, standings: tuple[Standing, ...], reached: bool) -> None:
        styled(self, "good" if reached else "warn")
        self._heading.setText(_("✓ Goal reached") if reached else _("Goal"))
        lines = []
        for standing in standings:
            lines.append(standing.wanted)
            if standing.now:
                lines.append(_("Now: {value}").format(value=standing.now))
        self._words.setText("\n".join(lines))
