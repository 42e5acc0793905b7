"""The open handout: answer each step in any order, and hand in. Nothing says what is right."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QButtonGroup, QLineEdit, QPlainTextEdit, QWidget

from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.core.text import exact, listing
from gdviz.homework.answers import SUFFIX, Homework, file_name_part
from gdviz.homework.reports import points_text
from gdviz.lessons.questions import ChoiceQuestion
from gdviz.state.app_state import AppState, LessonPlace
from gdviz.ui.dialogs.basic import tell
from gdviz.ui.dialogs.files import ask_to_write
from gdviz.ui.sidebar.lesson import StepCard, choice_button
from gdviz.ui.widgets.basics import button, label, row, show_text


class HomeworkCard(StepCard):
    def refresh(self, state: AppState, place: LessonPlace) -> None:
        self._show(place, state.origin)
        self._show_goal(state, place)
        still_open = self._homework.open_steps
        words = _("Still to do: step {steps}").format(steps=listing(still_open, 12))
        self._open.setText(words if still_open else _("Every step has an answer. Now hand it in."))

    @property
    def _homework(self) -> Homework:
        homework = self._workspace.session.state.homework
        assert homework is not None
        return homework

    def _fill(self, place: LessonPlace) -> QWidget:
        step = place.step
        heading = _("Step {number}. Points: {points}").format(
            number=place.number + 1, points=points_text(step.points)
        )
        student = _("Student {student}").format(student=place.lesson.student)
        self._body.addLayout(row(label(heading, "small"), None, label(student, "small")))
        self._say(step.task)
        self._say(step.ask)
        self._error = label(role="error", wrap=True)
        self._error.hide()
        field = self._add_field(place)
        self._body.addWidget(self._error)
        if step.goal:
            self._say(_("The settings below are your answer, as you leave them."), "small")
        elif step.hides_the_run and step.experiment.spec.fits_data:
            self._body.addWidget(
                button(_("Show or hide my data"), self._workspace.trigger("panel-data"), "link")
            )

        turn = partial(self._workspace.documents.open_lesson, place.lesson)
        is_last = place.number + 1 == len(place.lesson.steps)
        back = button(_("Back"), partial(turn, place.number - 1), "link")
        back.setEnabled(place.number > 0)
        count = label(f"{place.number + 1} / {len(place.lesson.steps)}", "small")
        buttons = [button(_("Hand in…"), self._ask_where, "primary" if is_last else "")]
        if not is_last:
            buttons.append(button(_("Next"), partial(turn, place.number + 1), "primary"))
        self._open = label(role="small", wrap=True)
        self._foot.addLayout(row(back, count, None, *buttons))
        self._foot.addWidget(self._open)
        return field or buttons[-1]

    def _add_field(self, place: LessonPlace) -> QWidget | None:
        step = place.step
        given = self._homework[place.number].answer
        answer = partial(self._answer, place.number)
        if isinstance(step.question, ChoiceQuestion):
            return self._add_choices(step.question, given, answer)
        field: QLineEdit | QPlainTextEdit
        if step.asks_for is None:
            return None
        if step.asks_for == "number":
            field = QLineEdit("" if given is None else exact(given))
            field.textEdited.connect(answer)
            hint = _("Type a number, to at least three digits")
        else:
            field = sentences = QPlainTextEdit(given or "", tabChangesFocus=True)
            field.setFixedHeight(110)
            field.textChanged.connect(lambda: answer(sentences.toPlainText()))
            hint = _("Write a few sentences")
            if step.asks_for_loop:
                hint = _("Paste what your loop printed at each step: the step, then W and b")
        field.setPlaceholderText(hint)
        field.setAccessibleName(hint)
        self._body.addWidget(field)
        return field

    def _add_choices(
        self, question: ChoiceQuestion, given: int | None, answer: Callable[[int], None]
    ) -> QWidget:
        choices = [
            choice_button(self._label(text), partial(answer, number))
            for number, text in enumerate(question.texts, 1)
        ]
        group = QButtonGroup(choices[0])
        for number, choice in enumerate(choices, 1):
            choice.setCheckable(True)
            choice.setChecked(number == given)
            group.addButton(choice)
            self._body.addWidget(choice)
        return choices[0]

    def _answer(self, index: int, value: int | str) -> None:
        """What is typed counts at once. While it is no answer, the step has none, and not an earlier one."""
        homework = self._homework
        try:
            homework = homework.answered(index, value)
            show_text(self._error, "")
        except InputError as error:
            homework = homework.answered(index, None)
            show_text(self._error, str(error))
        self._workspace.session.apply(lambda state: state.with_homework(homework))

    def _ask_where(self) -> None:
        if self._workspace.prompts.finish_typing():
            homework = self._homework
            stem = f"{homework.lesson.name}-{file_name_part(homework.lesson.student)}"
            ask_to_write(self._workspace, self, SUFFIX, partial(self._hand_in, homework), stem)

    def _hand_in(self, homework: Homework, path: Path) -> None:
        def work(_progress: object) -> Callable[[], None]:
            homework.hand_in(path)
            return partial(tell, self.window(), homework.handed_in_note(path))

        self._workspace.session.jobs["write"].start_if_free(_("Saving {name}").format(name=path.name), work)
