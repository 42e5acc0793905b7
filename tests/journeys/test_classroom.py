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
from gdviz.ui.theme import DARK
from tests.user import breathe


def lesson_text(user):
    return " ".join(
        label.text() for label in user.central.sidebar.lesson.findChildren(QLabel) if label.isVisible()
    )


@pytest.mark.parametrize("name", course())
def test_a_lesson_can_be_gone_through_and_gives_the_work_back(name, user):
    mine, lesson = user.click_at("fit", 3, 1).session.experiment, course()[name]
    user.menu("Lessons", str(lesson.title))
    card = user.central.sidebar.lesson
    for step in lesson.steps:
        assert str(step.ask) in lesson_text(user) and "prediction first" in user.central.verdict.words.text()
        user.press(str(step.choices[step.answer]) if step.choices else "Try it", card)
        if step.goal:
            assert "Goal:" in lesson_text(user) and "Reached" in lesson_text(user.press("Show me"))
        user.press("Explain")
        assert str(step.explain) in lesson_text(user)
        assert user.central.sidebar.widget().width() <= user.central.sidebar.viewport().width()
        user.press(
            "Next" if step is not lesson.steps[-1] else "Close the lesson and go back to your work", card
        )
    assert user.session.experiment is mine and user.session.state.place is None


def test_closing_in_a_lesson_keeps_the_work_from_before_it(user, open_window):
    user.click_at("fit", 3, 1).menu("Lessons", "Too fast").set("learning_rate", "0.1").window.close()
    assert open_window().run.data.rows == 7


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
