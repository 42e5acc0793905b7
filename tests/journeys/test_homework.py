"""Homework in the window: a teacher hands it out, a student does it, and the teacher marks it."""

import json
import shutil

import pytest
from PySide6.QtWidgets import QLabel, QLineEdit, QPlainTextEdit

from gdviz.sources import Request
from gdviz.ui.dialogs.teaching import MarkingDialog, MarksDialog
from tests.homework.course import assigned, descend, log_of, points
from tests.support import EXAMPLES
from tests.user import cells


def sign_in(user, student):
    user.type_into(user.dialog().findChild(QLineEdit), student)
    return user.press("Open", user.dialog())


def field(user, kind):
    return next(each for each in user.central.sidebar.homework.findChildren(kind) if each.isVisible())


def shown(user):
    labels = [*user.central.sidebar.findChildren(QLabel), *user.central.verdict.findChildren(QLabel)]
    return " ".join(each.accessibleName() or each.text() for each in labels if each.isVisible())


def answers(user):
    return {
        index + 1: (each.answer, each.settings) for index, each in user.session.state.homework.answers.items()
    }


def test_homework_from_handing_out_to_the_marks(user, open_window, tmp_path):
    lesson = shutil.copy(EXAMPLES / "homework.toml", tmp_path / "hw.toml")
    user.menu("Lessons", "Hand out").pick_file(lesson).pick_file(tmp_path / "handout")
    user.press("Close", user.dialog()).keys("Ctrl+O").pick_file(tmp_path / "handout.toml")
    sign_in(user, "0042")
    data = user.session.experiment.data

    user.press("Positive").press("Negative").keys("F7", "End")
    assert user.scene.step == 0 and "stays hidden" in user.message and "∂cost/∂W" in shown(user)
    assert not user.menu("Export", "Step history").dialog()
    assert not user.central.sidebar.controls["learning_rate"].isEnabled()
    user.press("Next").type_into(field(user, QLineEdit), "3,5")
    assert answers(user)[2] == (None, None) and "no comma" in shown(user)
    user.type_into(field(user, QLineEdit), f"{next(descend(data.x, data.y))[0]:.3g}")
    user.press("Next").set("learning_rate", 0.5).keys("End")
    assert not [button for button in user.buttons(user.central.verdict) if "rate" in button.text()]
    user.set("learning_rate", 0.04)
    assert "✓" not in shown(user)
    user.press("Next").set("learning_rate", 0.5).type_into(
        field(user, QPlainTextEdit), "It <b>jumps</b> over."
    )
    given = answers(user)

    user.window.close()
    user = open_window()
    assert answers(user) == given and field(user, QPlainTextEdit).toPlainText() == "It <b>jumps</b> over."
    user.press("Back")
    assert user.session.experiment.spec.learning_rate == 0.04
    user.press("Next").press("Next")
    field(user, QPlainTextEdit).setPlainText(log_of(data.x, data.y))
    user.press("Hand in…").pick_file(tmp_path / "mine").press("Close", user.dialog())
    assert json.loads((tmp_path / "mine.json").read_text())["student"] == "0042"

    user.menu("Lessons", "Mark homework").press("Lesson…").pick_file(lesson)
    user.press("Files or zip…").pick_file(tmp_path / "mine.json").press("Mark…").pick_file(tmp_path / "marks")
    marks = user.dialog(MarksDialog)
    assert not user.dialog(MarkingDialog) and cells(marks.table) == [
        ["0042", "8", "10", "1", "2", "2", "", "3"]
    ]
    user.press("Written answers").type_into(marks.findChild(QLineEdit), "1.5").press("Close", marks)
    assert points(tmp_path / "marks.csv") == {"0042": "9.5"}


def test_answers_outlast_undo_other_work_and_a_move_to_another_machine(open_window, tmp_path):
    assigned(tmp_path)
    user = sign_in(open_window(tmp_path / "handout.toml"), "1")
    user.press("Zero").press("Next").type_into(field(user, QLineEdit), "5").press("Back")
    user.window.setFocus()
    user.keys("Ctrl+S").pick_file(tmp_path / "saved").press("Negative").keys("Ctrl+Z", "Ctrl+Z", "Ctrl+N")
    for student, expected in (("2", {}), ("1", {1: (3, None), 2: (5, None)})):
        user.workspace.documents.open(Request(str(tmp_path / "handout.toml")))
        assert answers(sign_in(user.wait(), student)) == expected
    user.window.close()
    assert answers(open_window(tmp_path / "saved.gdviz")) == {1: (3, None), 2: (5, None)}
    shutil.rmtree(user.home / "homework")
    assert answers(open_window(tmp_path / "saved.gdviz")) == {1: (2, None), 2: (5, None)}


@pytest.mark.parametrize("is_homework", [False, True])
def test_what_a_step_does_not_offer_cannot_be_changed(is_homework, open_window, tmp_path):
    lesson = assigned(tmp_path)
    user = sign_in(open_window(tmp_path / "handout.toml"), "1") if is_homework else open_window(lesson)
    user.workspace.documents.open_lesson(user.session.state.place.lesson, 2)
    before = user.wait().session.experiment
    point = before.data.x[0, 0], before.data.y[0]
    user.drag("fit", point, (2, 2)).click_at("fit", 2, 8)
    assert "data stays" in user.message
    user.workspace.actions["clear"].trigger()
    user.keys("Ctrl+P").session.set_options(steps=5)
    assert user.session.experiment == before and "Steps" in user.message
    assert user.set("learning_rate", 0.02).session.experiment.spec.learning_rate == 0.02


def test_a_lesson_marks_a_number_of_the_run(open_window, tmp_path):
    user = open_window(assigned(tmp_path))
    user.workspace.documents.open_lesson(user.session.state.place.lesson, 1)
    data = user.wait().session.experiment.data
    right = next(descend(data.x, data.y))[0]
    user.type_into(user.central.sidebar.lesson.findChild(QLineEdit), f"{right:.3g}").press("Answer")
    assert "✓ Your prediction" in shown(user) and f"The answer: {right:.6g}" in shown(user)


def test_a_log_is_checked_in_a_lesson_without_changing_its_run(open_window):
    user = open_window("lesson:first-line").press("Skip")
    before = user.session.experiment
    panel = user.panel("check")
    panel.load(EXAMPLES / "my-log.txt")
    assert "leaves out the 2" in user.wait().central.panels.made["check"].message.text()
    assert user.session.experiment is before and not user.message
