"""The open lesson: predict, try, and read why."""

from functools import partial

from PySide6.QtWidgets import QFrame, QLabel, QPushButton, QSizePolicy, QWidget

from gdviz.core.i18n import _
from gdviz.lessons import Lesson, Step, course
from gdviz.ui.widgets.basics import Watch, button, column, empty, label, row, styled
from gdviz.ui.widgets.icons import icon_button
from gdviz.ui.workspace import Workspace


def _choice(text: str, pressed: partial[None]) -> QPushButton:
    """A button whose text wraps."""
    made, words = button("", pressed, "choice"), label(text, wrap=True)
    made.setAccessibleName(text)
    made.setLayout(row(words, margins=(10, 0, 6, 0)))
    made.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
    words.ensurePolished()
    made.setFixedHeight(words.heightForWidth(250) + 14)
    return made


class LessonCard(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._course, self._watch = workspace, workspace.course, Watch()
        self._body = column(gap=8)
        self.setLayout(self._body)

    def refresh(self) -> None:
        state = self._course
        reached = state.phase != "ask" and state.goal_reached
        if not self._watch.changed(state.step, state.phase, reached):
            return
        had_focus = self.isAncestorOf(self.window().focusWidget() or self.window())
        empty(self._body)
        if state.lesson is None or state.step is None:
            return
        close = icon_button(
            "close", self._workspace.theme.muted, _("Close the lesson and go back to your work"), state.leave
        )
        title = row(label(str(state.lesson.title), "title", wrap=True), close)
        title.setStretch(0, 1)
        self._body.addLayout(title)
        first = {"ask": self._ask, "try": self._try, "explain": self._explain}[state.phase](
            state.step, reached
        )
        onward = self._add_navigation(state.lesson, state.step)
        if had_focus:
            (first or onward).setFocus()

    def _say(self, text: object, role: str = "") -> QLabel:
        words = label(str(text), role, wrap=True)
        self._body.addWidget(words)
        return words

    def _ask(self, step: Step, _reached: bool) -> QWidget | None:
        self._say(_("Predict"), "small")
        self._say(step.ask)
        buttons = [
            _choice(str(text), partial(self._course.predict, place))
            for place, text in enumerate(step.choices)
        ]
        for choice in buttons:
            self._body.addWidget(choice)
        return buttons[0] if buttons else None

    def _try(self, step: Step, reached: bool) -> None:
        if step.ask:
            self._say(step.ask, "muted")
        self._say(_("Try it"), "small")
        self._say(step.task)
        if step.goal is not None:
            box = styled(QFrame(), "good" if reached else "warn")
            words = _("✓ Reached. {goal}") if reached else _("Goal: {goal}")
            box.setLayout(column(label(words.format(goal=step.goal.text), wrap=True), margins=(8, 6, 8, 6)))
            self._body.addWidget(box)

    def _explain(self, step: Step, _reached: bool) -> None:
        if step.answer is not None:
            right = self._course.guess == step.answer
            words = _("✓ As you predicted: {answer}") if right else _("The answer: {answer}")
            self._say(words.format(answer=step.choices[step.answer]), "right" if right else "heading")
        self._say(step.explain)

    def _add_navigation(self, lesson: Lesson, step: Step) -> QWidget:
        state, lessons = self._course, list(course().values())
        if state.phase == "ask":
            text = _("Skip") if step.choices else _("Try it")
            onward = button(text, partial(state.predict, None), "" if step.choices else "primary")
        elif state.phase == "try" and step.explain:
            onward = button(_("Explain"), state.explain, "primary")
        elif state.number + 1 < len(lesson.steps):
            onward = button(_("Next"), partial(state.go_to, state.number + 1), "primary")
        elif lesson in lessons[:-1]:
            onward = button(
                _("Next lesson"), partial(state.begin, lessons[lessons.index(lesson) + 1]), "primary"
            )
        else:
            onward = button(_("Finish"), state.leave, "primary")
        back = button(_("Back"), partial(state.go_to, state.number - (state.phase == "ask")), "link")
        back.setEnabled(state.number > 0 or state.phase != "ask")
        helping = (
            [button(_("Show me"), state.show_solution)] if step.solution and state.phase != "ask" else []
        )
        place = label(f"{state.number + 1} / {len(lesson.steps)}", "small")
        self._body.addLayout(row(back, place, None, *helping, onward))
        return onward
