"""The open lesson: predict, try, and read why."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QFrame, QPushButton, QSizePolicy, QWidget

from gdviz.core.i18n import _
from gdviz.lessons import course
from gdviz.state import lesson_edits
from gdviz.state.app_state import AppState, LessonPlace
from gdviz.ui.widgets.basics import button, column, empty, label, on_change, row, styled
from gdviz.ui.widgets.icons import icon_button
from gdviz.ui.workspace import Workspace


def _choice(text: str, pressed: Callable[[], object]) -> QPushButton:
    """A button whose text wraps."""
    made = button("", pressed, "choice")
    words = label(text, wrap=True)
    made.setAccessibleName(text)
    made.setLayout(row(words, margins=(10, 0, 6, 0)))
    made.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
    words.ensurePolished()
    made.setFixedHeight(words.heightForWidth(250) + 14)
    return made


class LessonCard(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._body = column(gap=8)
        self.setLayout(self._body)

    def refresh(self, state: AppState) -> None:
        place = state.place
        goal = place.step.goal if place and place.phase == "try" else None
        run = state.results.runs[0]
        self._show(place, bool(goal and run and state.up_to_date and goal.reached(run)))

    @on_change
    def _show(self, place: LessonPlace | None, reached: bool) -> None:
        had_focus = self.isAncestorOf(self.window().focusWidget() or self.window())
        empty(self._body)
        if place is None:
            return
        close = icon_button(
            "close", self._workspace.theme.muted, _("Close the lesson and go back to your work"), self._leave
        )
        title = row(label(str(place.lesson.title), "title", wrap=True), close)
        title.setStretch(0, 1)
        self._body.addLayout(title)
        first = {"ask": self._ask, "try": self._try, "explain": self._explain}[place.phase](place, reached)
        onward = self._add_navigation(place)
        if had_focus:
            (first or onward).setFocus()

    def _leave(self) -> None:
        self._workspace.documents.switch(lesson_edits.leave)

    def _predict(self, guess: int | None) -> None:
        self._workspace.session.apply(partial(lesson_edits.predict, guess=guess))

    def _say(self, text: object, role: str = "") -> None:
        self._body.addWidget(label(str(text), role, wrap=True))

    def _ask(self, place: LessonPlace, _reached: bool) -> QWidget | None:
        self._say(_("Predict"), "small")
        self._say(place.step.ask)
        buttons = [
            _choice(str(text), partial(self._predict, guess)) for guess, text in enumerate(place.step.choices)
        ]
        for choice in buttons:
            self._body.addWidget(choice)
        return buttons[0] if buttons else None

    def _try(self, place: LessonPlace, reached: bool) -> None:
        step = place.step
        if step.ask:
            self._say(step.ask, "muted")
        self._say(_("Try it"), "small")
        self._say(step.task)
        if step.goal is not None:
            box = styled(QFrame(), "good" if reached else "warn")
            words = _("✓ Reached. {goal}") if reached else _("Goal: {goal}")
            box.setLayout(column(label(words.format(goal=step.goal.text), wrap=True), margins=(8, 6, 8, 6)))
            self._body.addWidget(box)

    def _explain(self, place: LessonPlace, _reached: bool) -> None:
        step = place.step
        if step.answer is not None:
            right = place.guess == step.answer
            words = _("✓ As you predicted: {answer}") if right else _("The answer: {answer}")
            self._say(words.format(answer=step.choices[step.answer]), "right" if right else "heading")
        self._say(step.explain)

    def _add_navigation(self, place: LessonPlace) -> QWidget:
        session = self._workspace.session
        open_lesson = self._workspace.documents.open_lesson
        lessons = list(course().values())
        lesson = place.lesson
        step = place.step
        asking = place.phase == "ask"
        if asking:
            text = _("Skip") if step.choices else _("Try it")
            onward = button(text, partial(self._predict, None), "" if step.choices else "primary")
        elif place.phase == "try" and step.explain:
            onward = button(_("Explain"), partial(session.apply, lesson_edits.explain), "primary")
        elif place.number + 1 < len(lesson.steps):
            onward = button(_("Next"), partial(open_lesson, lesson, place.number + 1), "primary")
        elif lesson in lessons[:-1]:
            onward = button(
                _("Next lesson"), partial(open_lesson, lessons[lessons.index(lesson) + 1]), "primary"
            )
        else:
            onward = button(_("Finish"), self._leave, "primary")
        back = button(
            _("Back"), partial(open_lesson, lesson, place.number - 1 if asking else place.number), "link"
        )
        back.setEnabled(place.number > 0 or not asking)
        helping = []
        if (solution := step.solution) and not asking:
            helping.append(button(_("Show me"), partial(session.edit, lambda _experiment: solution)))
        count = label(f"{place.number + 1} / {len(lesson.steps)}", "small")
        self._body.addLayout(row(back, count, None, *helping, onward))
        return onward
