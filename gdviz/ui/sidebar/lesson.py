"""The open lesson: predict, try, and read why."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QLabel, QLineEdit, QPushButton, QSizePolicy, QWidget

from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.lessons import Step, course
from gdviz.lessons.goals import Standing
from gdviz.lessons.questions import ChoiceQuestion, NumberQuestion, RunQuestion, Text, typed_guess
from gdviz.state.app_state import AppState, LessonPlace
from gdviz.state.edits import lessons as lesson_edits
from gdviz.state.edits.basic import Edit
from gdviz.ui.widgets.basics import button, column, empty, label, on_change, row, show_if, styled
from gdviz.ui.widgets.icons import icon_button
from gdviz.ui.widgets.typeset import text_label
from gdviz.ui.workspace import Workspace


class StepCard(QWidget):
    """This is what a lesson and a handout share: the title, the teacher's words, and the goal."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._body = column(gap=8)
        self._goal = GoalBox()
        self._foot = column()
        self.setLayout(column(self._body, self._goal, self._foot, gap=8))

    def _fill(self, place: LessonPlace) -> QWidget:
        """Add the step's words and buttons, and return the widget that the student will need first."""
        raise NotImplementedError

    @on_change
    def _show(self, place: LessonPlace, *_also: object) -> None:
        had_focus = self.isAncestorOf(self.window().focusWidget() or self.window())
        empty(self._body)
        empty(self._foot)
        close = icon_button(
            "close", self._workspace.theme.muted, _("Close the lesson and go back to your work"), self._leave
        )
        title = label(str(place.lesson.title), "title", wrap=True)
        self._body.addLayout(row(title, close, grows=title))
        first = self._fill(place)
        if had_focus or (place.step.is_homework and place.step.hides_the_run):  # Space has nothing to play
            first.setFocus()

    def _show_goal(self, state: AppState, place: LessonPlace) -> None:
        goal = place.step.goal if place.phase == "try" else None
        show_if(self._goal, goal)
        if goal:
            run = state.results.runs[0] if state.up_to_date or state.drag else None
            reached = None if place.step.is_homework else bool(run and goal.reached(run))
            self._goal.show_standings(goal.standings(run), reached)

    def _leave(self) -> None:
        self._workspace.documents.switch(lesson_edits.leave)

    def _label(self, text: Text, role: str = "") -> QLabel:
        size = 17 if self._workspace.session.state.presenting else 13
        return text_label(text, self._workspace.theme, role, size)

    def _say(self, text: Text | str, role: str = "") -> None:
        if text:
            self._body.addWidget(
                self._label(text, role) if isinstance(text, Text) else label(text, role, wrap=True)
            )


class LessonCard(StepCard):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._worked_out: dict[Step, NumberQuestion] = {}

    def refresh(self, state: AppState, place: LessonPlace) -> None:
        step = place.step
        run = state.results.runs[0]
        is_its_run = state.up_to_date and (step.goal or state.experiment == step.experiment)
        if isinstance(step.question, RunQuestion) and run and run.finished and is_its_run:
            with suppress(InputError):  # `lessons --check` tells the teacher; the guess stays unmarked
                self._worked_out = {step: step.question.for_run(run)}
        self._show(place, place.phase == "explain" and self._worked_out.get(step))
        self._show_goal(state, place)

    def _fill(self, place: LessonPlace) -> QWidget:
        first = {"ask": self._ask, "try": self._try, "explain": self._explain}[place.phase](place)
        onward = self._add_navigation(place)
        return first or onward

    def _advance(self, edit: Edit) -> None:
        """Move on within a step. A lesson is finished once the end of its last step is shown."""
        session = self._workspace.session
        session.apply(edit)
        place = session.state.place
        if place is None or place.lesson not in course().values():
            return
        if place.step is place.lesson.steps[-1] and place.phase == place.step.phases[-1]:
            self._workspace.preferences.finish_lesson(place.lesson.name)

    def _predict(self, guess: float | None) -> None:
        self._advance(partial(lesson_edits.predict, guess=guess))

    def _ask(self, place: LessonPlace) -> QWidget | None:
        self._say(_("Predict"), "small")
        self._say(place.step.ask)
        question = place.step.question
        inputs: list[QWidget] = []
        if isinstance(question, NumberQuestion):
            inputs.append(NumberField(self._predict))
        elif isinstance(question, ChoiceQuestion):
            for guess, text in enumerate(question.texts):
                inputs.append(choice_button(self._label(text), partial(self._predict, guess)))
        for widget in inputs:
            self._body.addWidget(widget)
        return inputs[0] if inputs else None

    def _recall_question(self, place: LessonPlace) -> None:
        """The guess is marked right or wrong only with the explanation, so that trying still tells it."""
        self._say(place.step.ask, "muted")
        question = self._worked_out.get(place.step, place.step.question)
        if question is None:
            return
        answer = question.answer if place.phase == "explain" else None
        if place.guess is not None:
            if answer is None:
                words = _("Your prediction: {guess}")
                tone = "plain"
            elif question.accepts(place.guess):
                words = _("✓ Your prediction: {guess}")
                tone = "good"
            else:
                words = _("✗ Your prediction: {guess}")
                tone = "bad"
            self._body.addWidget(boxed(words.format(guess=question.in_words(place.guess)), tone))
        if answer is not None and place.guess != answer:
            self._say(_("The answer: {answer}").format(answer=question.in_words(answer)), "right")

    def _try(self, place: LessonPlace) -> None:
        self._recall_question(place)
        self._say(_("Try it"), "small")
        self._say(place.step.task)

    def _explain(self, place: LessonPlace) -> None:
        self._recall_question(place)
        self._say(place.step.explain)

    def _onward(self, place: LessonPlace) -> QPushButton:
        open_lesson = self._workspace.documents.open_lesson
        lessons = list(course().values())
        lesson = place.lesson
        if place.phase == "ask" and place.step.question:
            return button(_("Skip"), partial(self._predict, None))
        if place.phase == "ask":
            return button(_("Try it"), partial(self._predict, None), "primary")
        if place.phase != place.step.phases[-1]:
            return button(_("Explain"), partial(self._advance, lesson_edits.explain), "primary")
        if place.number + 1 < len(lesson.steps):
            return button(_("Next"), partial(open_lesson, lesson, place.number + 1), "primary")
        if lesson in lessons[:-1]:
            following = lessons[lessons.index(lesson) + 1]
            return button(_("Next lesson"), partial(open_lesson, following), "primary")
        return button(_("Finish"), self._leave, "primary")

    def _add_navigation(self, place: LessonPlace) -> QWidget:
        step = place.step
        # Back goes to the start of this step, and from there to the step before.
        earlier = place.number - 1 if place.phase == step.phases[0] else place.number
        back = button(
            _("Back"), partial(self._workspace.documents.open_lesson, place.lesson, earlier), "link"
        )
        back.setEnabled(earlier >= 0)
        helping = []
        if (solution := step.solution) and place.phase != "ask":
            edit = self._workspace.session.edit
            helping.append(button(_("Show me"), partial(edit, lambda _experiment: solution)))
        count = label(f"{place.number + 1} / {len(place.lesson.steps)}", "small")
        onward = self._onward(place)
        self._foot.addLayout(row(back, count, None, *helping, onward))
        return onward


def choice_button(words: QLabel, pressed: Callable[[], object]) -> QPushButton:
    """Make a button whose text wraps."""
    made = button("", pressed, "choice")
    made.setAccessibleName(words.accessibleName() or words.text())
    words.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)  # rich text would take the click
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
    """The goal is apart from the rest of the card, since its numbers change throughout a drag."""

    def __init__(self) -> None:
        super().__init__()
        self._heading = label(role="heading")
        self._words = label(wrap=True)
        self.setLayout(column(self._heading, self._words, gap=2, margins=(8, 6, 8, 6)))

    @on_change
    def show_standings(self, standings: tuple[Standing, ...], reached: bool | None) -> None:
        """In homework `reached` is None, since nothing there says what is right."""
        styled(self, {True: "good", False: "warn", None: "plain"}[reached])
        self._heading.setText(_("✓ Goal reached") if reached else _("Goal"))
        lines = []
        for standing in standings:
            lines.append(standing.wanted)
            if standing.now:
                lines.append(_("Now: {value}").format(value=standing.now))
        self._words.setText("\n".join(lines))
