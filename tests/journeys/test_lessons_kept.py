"""A lesson comes back where it was left, with its answers and the work from before it."""

import json
import shutil

import pytest
from PySide6.QtWidgets import QLabel, QLineEdit

from gdviz.lessons import course
from gdviz.state.app_state import AppState, Baseline, Document, Origin
from gdviz.state.bookmarks import bookmark_from, bookmark_record
from gdviz.state.edits import lessons as lesson_edits
from tests.support import EXAMPLES

CLOSE_LESSON = "Close the lesson and go back to your work"
TEACHERS = """title = "숙제"
[experiment]
columns = { x = [1, 2], y = [2, 4] }
[[steps]]
explain = "First"
[[steps]]
ask = "How many?"
number = 3
task = "Count"
[[steps]]
explain = "Third"
"""


def words(user):
    return " ".join(
        each.text() for each in user.central.sidebar.lesson.findChildren(QLabel) if each.isVisible()
    )


def seen(user):
    state = user.session.state
    return words(user), state.display, state.experiment.specs, user.scene.step, user.window.isWindowModified()


def kill(user):
    """The folder is left as it was before the window could write any more."""
    copy = shutil.copytree(user.autosaved().home, user.home.with_name("copy"))
    user.window.close()
    shutil.rmtree(user.home)
    copy.rename(user.home)


def earlier_work(user):
    return user.autosaved().workspace.documents.earlier_work()


KEEPING = {
    "nothing": lambda user, folder: user,
    "save": lambda user, folder: user.keys("Ctrl+S").pick_file(folder / "a"),
    "save as": lambda user, folder: (
        KEEPING["save"](user, folder).keys("Ctrl+Shift+S").pick_file(folder / "b")
    ),
    "export": lambda user, folder: user.menu("Export", "Step history").pick_file(folder / "a"),
}


@pytest.mark.parametrize("end", [kill, lambda user: user.window.close()], ids=["kill", "quit"])
@pytest.mark.parametrize("keep", KEEPING)
def test_a_restart_goes_on_with_the_lesson(keep, end, user, open_window, tmp_path):
    user.click_at("fit", 3, 1).menu("Lessons", "Too fast").set("learning_rate", "0.002")
    KEEPING[keep](user, tmp_path).press("Yes")
    left = seen(user)
    for _ in range(2):
        end(user)
        user = open_window()
        assert seen(user) == left and "Your prediction: Yes" in words(user)
        assert user.message == "Your work is back, as you left it."
    assert "✗ Your prediction: Yes" in words(user.press("Explain"))
    assert user.press("Back").scene.display.hide_answers
    assert user.press(CLOSE_LESSON).run.data.rows == 7 and user.window.isWindowModified()
    assert not earlier_work(user)


def test_an_open_question_stays_open_over_a_table_that_was_not_changed(open_window):
    user = open_window(EXAMPLES / "hours.csv").menu("Lessons", "Outliers")
    left = seen(user.press("Skip").press("Explain").press("Next"))
    user.window.close()
    user = open_window()
    assert seen(user) == left and user.scene.display.hide_answers
    assert not user.press("Skip").press("Show me").window.isWindowModified()
    assert user.press("Explain").press("Next").session.state.place.number == 2
    assert user.press("Skip").press("Explain").workspace.preferences.finished_lessons == ["outliers"]
    assert user.press(CLOSE_LESSON).session.experiment.name == "hours.csv"
    assert not user.window.isWindowModified()


def test_points_added_in_a_lesson_come_back_in_it_from_earlier_work(user):
    rows = user.menu("Lessons", "Outliers").click_at("fit", 2.5, 1).run.data.rows
    left = seen(user)
    (orphan,) = earlier_work(user.press(CLOSE_LESSON).click_at("fit", 3, 1))
    user.workspace.documents.bring_back(orphan)
    assert seen(user.wait()) == left and user.run.data.rows == rows
    assert user.press(CLOSE_LESSON).run.data.rows == 7


@pytest.mark.parametrize("way", ["restart", "open"])
def test_a_teachers_lesson_comes_back_without_its_file(way, open_window, tmp_path):
    path = tmp_path / "week.toml"
    path.write_text(TEACHERS + "# 긴 파일\n" * 20_000, "utf-8")
    user = open_window(path).press("Next")
    user.type_into(user.central.sidebar.lesson.findChild(QLineEdit), "2.5").keys("Return")
    left = seen(KEEPING["save"](user, tmp_path))
    user.window.close()
    path.unlink()
    user = open_window(tmp_path / "a.gdviz" if way == "open" else "")
    assert seen(user) == left and "Your prediction: 2.5" in words(user)
    user.press("Explain").press("Next").window.close()
    user = open_window()
    assert "Third" in words(user) and "How many?" in words(user.press("Back"))


def test_a_file_saved_in_a_lesson_can_be_had_without_it(user, tmp_path):
    KEEPING["save"](user.menu("Lessons", "Too fast").set("learning_rate", "0.002"), tmp_path)
    user.keys("Ctrl+N", "Ctrl+O").pick_file(tmp_path / "a.gdviz").press("Open without the lesson")
    assert user.session.state.place is None and user.run.plan.rate == 0.002
    assert not user.scene.display.hide_answers
    assert "recovery" not in user.keys("Ctrl+S").session.state.path.read_text("utf-8")


@pytest.mark.parametrize(
    "damage", [{"name": "gone"}, {"step": 99}, {"phase": []}, {"guess": 7}, {"guess": "a"}, {"source": "["}]
)
def test_a_place_that_the_lesson_lacks_is_told_and_the_experiment_opens(damage, user, tmp_path):
    KEEPING["save"](user.menu("Lessons", "Too fast").set("learning_rate", "0.002").press("Yes"), tmp_path)
    saved = json.loads((tmp_path / "a.gdviz").read_text("utf-8"))
    saved["recovery"]["lesson"] |= damage
    (tmp_path / "b.gdviz").write_text(json.dumps(saved, indent=2), "utf-8")
    user.keys("Ctrl+O").pick_file(tmp_path / "b.gdviz")
    assert "its lesson is not" in user.message
    assert user.session.state.place is None and user.run.plan.rate == 0.002


@pytest.mark.parametrize("lesson", course().values(), ids=course())
def test_every_place_in_the_course_can_be_kept(lesson):
    for number in range(len(lesson.steps)):
        asking = lesson_edits.open_step(AppState.first(), lesson, number)
        trying = lesson_edits.predict(asking, 0 if asking.place.step.question else None)
        for left in (asking, trying, lesson_edits.explain(trying)):
            bookmark = bookmark_from(json.loads(json.dumps(bookmark_record(left))))
            document = Document(left.experiment, Origin())
            back = lesson_edits.resume(AppState.first(), bookmark, document, Baseline(), 0, left.look)
            assert (back.place.step, back.place.phase) == (left.place.step, left.place.phase)
            assert (back.place.guess, back.display, back.modified) == (left.place.guess, left.display, False)
