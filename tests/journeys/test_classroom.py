"""Lessons, Korean, themes, presenting and the keyboard."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractSlider,
    QApplication,
    QComboBox,
    QLabel,
    QLineEdit,
    QScrollBar,
)

from gdviz.core.display import PANELS
from gdviz.lessons import course
from gdviz.lessons.questions import ChoiceQuestion, NumberQuestion
from gdviz.ui.theme import DARK
from tests.user import breathe


def lesson_text(user):
    return " ".join(
        label.text() for label in user.central.sidebar.lesson.findChildren(QLabel) if label.isVisible()
    )


def answer_rightly(user, question):
    card = user.central.sidebar.lesson
    if isinstance(question, NumberQuestion):
        user.type_into(card.findChild(QLineEdit), str(question.answer)).press("Answer", card)
    else:
        user.press(
            question.in_words(question.answer) if isinstance(question, ChoiceQuestion) else "Try it", card
        )


@pytest.mark.parametrize("name", course())
def test_a_lesson_can_be_gone_through_and_gives_the_work_back(name, user):
    mine, lesson = user.click_at("fit", 3, 1).session.experiment, course()[name]
    user.menu("Lessons", str(lesson.title))
    card = user.central.sidebar.lesson
    for step in lesson.steps:
        assert str(step.ask) in lesson_text(user) and "prediction first" in user.central.verdict.words.text()
        assert user.scene.display.hide_answers
        answer_rightly(user, step.question)
        assert user.scene.display == step.display
        if step.goal:
            assert "Now: " in lesson_text(user) and "Goal reached" not in lesson_text(user)
            assert "Goal reached" in lesson_text(user.press("Show me"))
        user.press("Explain")
        assert str(step.explain) in lesson_text(user)
        assert ("✓ Your prediction" in lesson_text(user)) == (step.question is not None)
        assert user.central.sidebar.widget().width() <= user.central.sidebar.viewport().width()
        user.press(
            "Next" if step is not lesson.steps[-1] else "Close the lesson and go back to your work", card
        )
    assert user.session.experiment is mine and user.session.state.place is None


def test_a_wrong_choice_stays_through_undo_and_is_marked_with_the_explanation(user):
    user.menu("Lessons", "Too fast").set("learning_rate", "0.002").press("Yes").keys("Ctrl+Z")
    assert user.run.plan.rate == 0.001
    assert "Your prediction: Yes" in lesson_text(user) and "✗" not in lesson_text(user)
    assert "✗ Your prediction: Yes The answer: No" in lesson_text(user.press("Explain"))
    assert user.press("Back").scene.display.hide_answers and "Your prediction" not in lesson_text(user)


def test_a_typed_answer_that_is_no_number_leaves_the_question_open(user):
    field = user.menu("Lessons", "Mini-batches").central.sidebar.lesson.findChild(QLineEdit)
    user.type_into(field, "1,000").keys("Return")
    assert "no comma" in lesson_text(user) and field.text() == "1,000" and user.scene.display.hide_answers
    user.type_into(field, "1000").keys("Return").press("Explain")
    assert "✗ Your prediction: 1000 The answer: 800" in lesson_text(user)


def test_back_leaves_a_step_with_no_question_and_a_goal_shows_its_number(open_window, tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text(
        "[experiment]\ncolumns = { x = [1, 2], y = [2, 4] }\n"
        '[[steps]]\nexplain = "First"\n[[steps]]\ntask = "Second"\ngoal = { start_cost_below = 1 }\n'
    )
    user = open_window(path)
    assert "Back" not in [button.text() for button in user.buttons()]
    assert "Now: 10" in lesson_text(user.press("Next"))  # the mean of 2² and 4²
    assert "First" in lesson_text(user.press("Back"))


def test_a_finished_lesson_is_remembered(user, open_window):
    user.menu("Lessons", "Too fast").press("Skip").press("Explain").menu("Lessons", "Outliers")
    for _ in range(2):
        user.press("Skip").press("Explain").press("Next")
    assert user.workspace.preferences.finished_lessons == []
    user.press("Skip").press("Explain")
    assert open_window().menu("Lessons", "Outliers (finished)").session.state.place.lesson.name == "outliers"
    assert user.workspace.preferences.finished_lessons == ["outliers"]


def test_closing_in_a_lesson_keeps_it_and_the_work_from_before_it(user, open_window):
    user.click_at("fit", 3, 1).menu("Lessons", "Too fast").set("learning_rate", "0.1").window.close()
    user = open_window()
    assert user.run.plan.rate == 0.1
    assert user.press("Close the lesson and go back to your work").run.data.rows == 7


def test_a_teachers_file_opens_and_its_text_stays_text(user, tmp_path):
    user.menu("Export", "Lesson file").pick_file(tmp_path / "mine.toml")
    path = tmp_path / "mine.toml"
    path.write_text(path.read_text("utf-8").replace("What will", "<h1>What</h1> will"), "utf-8")
    assert "<h1>What</h1>" in lesson_text(user.keys("Ctrl+O").pick_file(path))
    assert all(
        label.textFormat() == Qt.TextFormat.PlainText
        for label in user.central.sidebar.lesson.findChildren(QLabel)
    )


def test_language_and_theme_switch_at_once_and_are_remembered(user, open_window):
    user.click_at("fit", 3, 1).keys("End").menu("View", "Theme", "Dark").menu("View", "언어", "한국어")
    assert (
        user.central.transport.play.text().strip() == "재생" and "수렴" in user.central.verdict.words.text()
    )
    assert user.run.data.rows == 7 and user.central.grab().toImage().pixelColor(5, 400).name() == DARK.card
    assert open_window().central.transport.play.text().strip() == "재생"


def test_presenting_gives_the_room_to_the_views(user):
    user.keys("F5")
    central = user.central
    assert user.window.isFullScreen() and central.transport.isVisible()
    assert not any(part.isVisible() for part in (central.sidebar, central.panels))
    assert list(user.keys("F6").workspace.shown_views()) == ["fit"] and user.keys("Right").scene.step == 1
    assert not user.keys("Esc", "Esc").window.isFullScreen() and len(user.workspace.shown_views()) == 4


def test_tab_reaches_every_control_and_each_has_a_name(user):
    for panel in PANELS:
        user.panel(panel)
        kinds = (QAbstractButton, QLineEdit, QComboBox, QAbstractSlider)
        controls = {
            w for kind in kinds for w in user.window.findChildren(kind) if w.isVisible() and w.isEnabled()
        }
        controls = {w for w in controls if not isinstance(w, QScrollBar)}
        assert all(w.accessibleName() or w.text() for w in controls)
        reached = {user.central.transport.timeline}  # the arrow keys work it from anywhere
        for _ in range(110):
            user.window.focusNextChild()
            reached.add(QApplication.focusWidget())
        breathe()
        assert controls <= reached
    assert "Ctrl+Z" in [label.text() for label in user.keys("F1").dialog().findChildren(QLabel)]


def test_a_view_is_enlarged_and_zoomed_by_keyboard(user):
    span = user.plot("fit").axes.x.span
    user.central.cards.cards[0].setFocus()
    assert list(user.keys("Return", "+").workspace.shown_views()) == ["fit"]
    assert user.plot("fit").axes.x.span == pytest.approx(0.8 * span)
