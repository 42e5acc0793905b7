"""Nothing that replaces, closes or overwrites loses work without asking."""

import json
import os
import shutil

import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent, QGuiApplication
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QLabel

from gdviz.core.experiment import points
from gdviz.files.experiment_file import load, save
from gdviz.state import autosave
from tests.support import DATA, EXAMPLES
from tests.user import LEFT, PLAIN, cells

CLOSE_LESSON = "Close the lesson and go back to your work"


def question(user):
    return user.dialog().findChild(QLabel).text()


def earlier_rows(user):
    orphans = user.autosaved().workspace.documents.earlier_work()
    return sorted(load(orphan.slot / "work.gdviz").experiment.frame.rows for orphan in orphans)


def drop(user, path):
    held = QMimeData()
    held.setUrls([QUrl.fromLocalFile(path)])
    user.window.dropEvent(QDropEvent(QPointF(9, 9), Qt.DropAction.CopyAction, held, LEFT, PLAIN))
    return user.wait()


@pytest.fixture
def path(tmp_path):
    save(tmp_path / "mine.gdviz", points([1, 2, 3], [2, 4, 5]), 0)
    return tmp_path / "mine.gdviz"


# A file that changes on disk


def test_save_asks_before_replacing_what_a_second_window_saved(open_window, path, tmp_path):
    first = open_window(path).set("steps", 11)
    open_window(path).set("steps", 22).keys("Ctrl+S").window.close()
    first.window.activateWindow()
    assert "mine.gdviz has changed" in question(first.keys("Ctrl+S"))
    assert first.press("Cancel").window.isWindowModified()
    first.keys("Ctrl+S").press("Save as…", first.dialog()).pick_file(tmp_path / "both")
    assert [load(each).experiment.spec.steps for each in (tmp_path / "both.gdviz", path)] == [11, 22]


def test_replace_replaces_and_the_next_save_does_not_ask(open_window, path):
    user = open_window(path).keys("Ctrl+S")
    path.write_text("another program's")
    assert user.keys("Ctrl+S").window.isWindowModified()  # what it shows is in no file now
    assert "Saved" not in user.message
    assert not user.press("Replace").window.isWindowModified()
    assert user.set("steps", 5).keys("Ctrl+S").dialog() is None
    assert load(path).experiment.spec.steps == 5


def test_a_change_that_keeps_the_size_and_the_date_is_noticed(open_window, path):
    user = open_window(path)
    before = path.stat()
    save(path, points([1, 2, 3], [2, 4, 6]), 0)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size
    assert "has changed" in question(user.keys("Ctrl+S"))


@pytest.mark.parametrize("happen", [lambda path: os.utime(path, (1e9, 1e9)), os.remove])
def test_a_touched_or_deleted_file_is_saved_without_a_question(happen, open_window, path):
    user = open_window(path).set("steps", 5)
    happen(path)
    assert user.keys("Ctrl+S").dialog() is None
    assert load(path).experiment.spec.steps == 5


def test_undo_to_a_document_whose_file_was_saved_over_shows_it_as_unsaved(open_window, path):
    user = open_window(path).keys("Ctrl+N", "Ctrl+S").pick_file(path.with_suffix("")).press("Replace")
    assert user.keys("Ctrl+Z").window.isWindowModified()
    assert "has changed" in question(user.keys("Ctrl+S"))


@pytest.mark.parametrize("edited", [False, True])
def test_a_restart_says_that_the_file_differs_from_the_copy(edited, open_window, path):
    open_window(path).keys(*["Ctrl+P"] * edited).window.close()
    save(path, points([1, 2], [7, 9]), 0)
    user = open_window()
    assert user.run.data.rows == 3
    assert user.window.isWindowModified()
    assert "mine.gdviz has changed" in user.message
    assert user.press("Open the file").run.data.rows == 2
    assert earlier_rows(user) == [3]
    assert "has changed" in question(user.keys("Ctrl+Z", "Ctrl+S"))


def test_a_restart_says_that_a_table_has_changed_or_gone(open_window, tmp_path):
    table = tmp_path / "t.csv"
    table.write_text("x,y\n1,2\n2,5\n4,6\n")
    open_window(table).window.close()
    table.write_text("x,y\n1,2\n2,5\n4,7\n")
    user = open_window()
    assert "t.csv has changed" in user.message
    assert user.keys("Ctrl+S").dialog(QFileDialog)  # never over the table
    user.dialog().reject()
    user.window.close()
    table.unlink()
    assert "t.csv is no longer" in open_window().message


def test_a_restart_with_the_file_as_it_was_has_nothing_to_say(open_window, path):
    open_window(path).set("steps", 5).keys("Ctrl+S", "Right").window.close()
    user = open_window()
    assert (user.message, user.scene.step) == ("Your work is back, as you left it.", 1)
    assert not user.window.isWindowModified()
    assert user.set("steps", 6).keys("Ctrl+S").dialog() is None


def released_copy(tmp_path, path, modified):
    """The stored copy that version 1 wrote, as if its file were at `path`."""
    text = (DATA / "recovery-version-1.gdviz").read_text("utf-8")
    text = text.replace('"/home/student/실험.gdviz"', json.dumps(str(path)))
    slot = tmp_path / "home" / "recovery" / "slot-0123456789abcdef"
    slot.mkdir(parents=True)
    (slot / "work.gdviz").write_text(text.replace('"modified": true', f'"modified": {modified}'), "utf-8")


def test_a_copy_from_version_1_opens_whole_and_asks_before_its_first_save(open_window, path, tmp_path):
    released_copy(tmp_path, path, "true")
    user = open_window()
    specs = [(s.optimizer == "momentum", s.steps, s.learning_rate) for s in user.session.experiment.specs]
    assert specs == [(True, 40, 0.02), (False, 40, 0.02)]
    assert (user.run.data.y.tolist(), user.scene.step) == ([2.5, 4, 6.5, 8], 7)
    assert user.window.isWindowModified()
    assert "changed" not in user.message  # it noted too little to tell
    assert "already exists" in question(user.keys("Ctrl+S"))


@pytest.mark.parametrize("same", [True, False])
def test_an_unmodified_copy_from_version_1_is_compared_with_its_file(same, open_window, path, tmp_path):
    released_copy(tmp_path, path, "false")
    if same:
        shutil.copy(DATA / "recovery-version-1.gdviz", path)
    user = open_window()
    assert user.window.isWindowModified() == ("has changed" in user.message) == (not same)


# Lessons and undo


def test_undo_leaves_a_lesson_and_redo_enters_it_again(user):
    display = user.click_at("fit", 3, 1).session.state.display
    controls = user.menu("Lessons", "Too fast").scene.display.controls
    assert not user.keys("Ctrl+Z").central.sidebar.lesson.isVisible()
    assert user.scene.display == display
    assert user.keys("Ctrl+Y").central.sidebar.lesson.isVisible()
    assert user.scene.display.controls == controls
    user.keys("Ctrl+Z").click_at("fit", 4, 1).click_at("fit", 5, 1)
    assert user.menu("Lessons", "Too fast").press(CLOSE_LESSON).run.data.rows == 9


def test_undo_after_closing_a_lesson_opens_it_and_autosave_goes_on(user, open_window):
    user.menu("Lessons", "Too fast").press(CLOSE_LESSON).keys("Ctrl+Z")
    assert user.central.sidebar.lesson.isVisible()
    user.press(CLOSE_LESSON).set("steps", 77).window.close()
    assert open_window().run.steps == 77


def test_points_added_in_a_lesson_go_under_earlier_work_unless_they_were_undone(user):
    rows = user.menu("Lessons", "Outliers").run.data.rows
    user.click_at("fit", 2.5, 1).autosaved().keys("Ctrl+Z").press(CLOSE_LESSON)
    assert earlier_rows(user) == []
    user.menu("Lessons", "Outliers").click_at("fit", 2.5, 1).press(CLOSE_LESSON)
    assert earlier_rows(user) == [rows + 1]


def test_undo_takes_work_out_of_earlier_work_and_makes_no_second_copy(user):
    assert earlier_rows(user.click_at("fit", 3, 1).keys("Ctrl+N")) == [7]
    assert earlier_rows(user.keys("Ctrl+Z")) == []
    assert earlier_rows(user.click_at("fit", 4, 1).keys("Ctrl+N")) == [8]


def test_undo_leaves_alone_the_copy_that_another_window_went_on_with(user, open_window):
    user.click_at("fit", 3, 1).keys("Ctrl+N").autosaved()
    open_window().click_at("fit", 4, 1).window.close()
    user.window.activateWindow()
    assert earlier_rows(user.keys("Ctrl+Z", "Ctrl+Y")) == [7, 8]


def test_work_is_listed_while_a_table_too_large_to_copy_is_open(user, monkeypatch):
    monkeypatch.setattr(autosave, "_CELLS_WORTH_COPYING", 1)
    assert earlier_rows(drop(user.click_at("fit", 3, 1), EXAMPLES / "hours.csv")) == [7]


def test_delete_it_all_spares_work_that_was_not_in_the_list(user, open_window):
    other = open_window().click_at("fit", 3, 1).click_at("fit", 4, 1)
    user.window.activateWindow()
    user.click_at("fit", 3, 1).keys("Ctrl+N").autosaved().menu("File", "Earlier work", "Delete it all")
    other.window.close()
    assert earlier_rows(user.press("Delete")) == [8]


# Every way of leaving a document

WAYS_OUT = {
    "open": lambda user: user.keys("Ctrl+O").pick_file(EXAMPLES / "hours.csv"),
    "drop": lambda user: drop(user, EXAMPLES / "hours.csv"),
    "paste": lambda user: user.press("Paste"),
    "sample": lambda user: user.keys("Ctrl+G").press("Make it"),
    "lesson": lambda user: user.menu("Lessons", "Too fast"),
    "new": lambda user: user.keys("Ctrl+N"),
}


@pytest.fixture(params=WAYS_OUT)
def leave(request, qtbot):
    QGuiApplication.clipboard().setText("a\tb\n1\t2\n2\t5\n4\t6\n")
    return WAYS_OUT[request.param]


@pytest.fixture
def no_recovery(tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "home" / "recovery").write_text("in the folder's way")
    return tmp_path / "home" / "recovery"


def test_without_a_recovery_copy_it_asks_before_leaving(no_recovery, leave, user):
    mine = user.click_at("fit", 3, 1).session.experiment
    assert "Go on without saving?" in question(leave(user))
    assert user.press("Cancel").session.experiment is mine
    assert leave(user).press("Go on without saving").session.experiment is not mine
    assert user.keys("Ctrl+Z").session.experiment is mine


def test_without_a_recovery_copy_saved_work_is_left_without_a_question(no_recovery, user, tmp_path):
    user.click_at("fit", 3, 1).keys("Ctrl+N").press("Save as…", user.dialog()).pick_file(tmp_path / "kept")
    assert load(tmp_path / "kept.gdviz").experiment.frame.rows == 7
    assert user.keys("Ctrl+N").run.data.rows == 6
    assert user.window.close()


def test_without_a_recovery_copy_a_lesson_asks_for_its_own_points_and_those_behind_it(no_recovery, user):
    user.click_at("fit", 3, 1).menu("Lessons", "Outliers").press("Go on without saving")
    assert not user.window.close()
    user.press("Cancel").click_at("fit", 2.5, 1).press(CLOSE_LESSON)
    assert user.press("Go on without saving").run.data.rows == 7


def test_once_the_folder_can_be_written_the_work_is_kept_without_a_question(no_recovery, user):
    user.click_at("fit", 3, 1).autosaved()
    no_recovery.unlink()
    assert earlier_rows(user.keys("Ctrl+N")) == [7]


def test_a_copy_that_was_cleaned_away_is_written_again_before_leaving(user):
    shutil.rmtree(user.click_at("fit", 3, 1).autosaved().home / "recovery", ignore_errors=True)
    assert earlier_rows(user.keys("Ctrl+N")) == [7]


# Half-typed text


def type_steps(user, text="37"):
    return user.type_into(user.central.sidebar.controls["steps"].field, text)


def type_cell(user, text="37"):
    user.panel("data").grid.setFocus()
    return user.keys("Ctrl+Home", "Right", "F2").type_into(QApplication.focusWidget(), text)


def holds_37(experiment):
    return experiment.spec.steps == 37 or experiment.frame.columns[1].values[0] == 37


typing = pytest.mark.parametrize("type_it", [type_steps, type_cell])


@typing
def test_save_takes_in_what_is_being_typed(type_it, open_window, path):
    user = type_it(open_window(path)).keys("Ctrl+S")
    assert holds_37(load(path).experiment)
    assert not user.window.isWindowModified()


@typing
def test_text_that_is_refused_stops_the_save_and_says_why(type_it, open_window, path):
    user = type_it(open_window(path).keys("Ctrl+P"), "3x").keys("Ctrl+S")
    assert user.session.notices.latest.is_error
    assert "3x" in user.message
    assert not load(path).experiment.pinned


@typing
def test_leaving_keeps_what_is_being_typed_with_its_own_document(type_it, leave, user):
    assert not holds_37(leave(type_it(user)).session.experiment)
    assert holds_37(user.session.state.undo[-1].document.experiment)


@typing
@pytest.mark.parametrize("end", ["close", "shut_down"])  # a signal ends in the second
def test_quitting_keeps_what_is_being_typed(type_it, end, user, open_window):
    getattr(type_it(user).window, end)()
    assert holds_37(open_window().session.experiment)


@typing
def test_an_export_waits_for_the_run_of_what_is_being_typed(type_it, user):
    assert holds_37(type_it(user).keys("Ctrl+E").dialog().figure.scene.results.experiment)


@typing
def test_presenting_keeps_what_is_being_typed(type_it, user):
    assert holds_37(type_it(user).keys("F5").session.experiment)


# Pasting into the table


def select(user, row, column):
    grid = user.panel("data").grid
    QTest.mouseClick(grid.viewport(), LEFT, PLAIN, grid.visualRect(grid.model().index(row, column)).center())
    return grid


@pytest.mark.parametrize(
    "text",
    ["7\t8\n9\t10.5\n", "7\t8\r\n9\t10.5\r\n\t\r\n", "y\tx\n8\t7\n10.5\t9", "7, 8\n9, 10.5", "7 8\n9 10.5"],
)
def test_pasting_on_the_plus_row_appends(text, user):
    grid = select(user, 6, 1)
    before = cells(grid)
    assert cells(user.paste(text) and grid) == [*before[:6], ["7", "8"], ["9", "10.5"], ["", ""]]
    assert user.press("Paste").run.data.rows == 10
    assert cells(user.keys("Ctrl+Z", "Ctrl+Z") and grid) == before


@pytest.mark.parametrize("way", ["keys", "click below"])
def test_pasting_past_the_last_row_spares_the_cell_that_was_selected_before(way, user):
    grid = select(user, 1, 0)
    before = cells(grid)
    if way == "keys":
        user.keys("Ctrl+End")
    else:
        QTest.mouseClick(grid.viewport(), LEFT, PLAIN, grid.viewport().rect().bottomLeft() + QPoint(20, -5))
    assert cells(user.paste("7\t8") and grid) == [*before[:6], ["7", "8"], ["", ""]]


def test_pasting_on_a_cell_writes_from_there_on(user):
    grid = select(user, 5, 1)
    assert cells(user.paste("1\n2\n") and grid)[4:] == [["5", "8.2"], ["6", "1"], ["", "2"], ["", ""]]


@pytest.mark.parametrize(
    ("text", "cause"), [("1\t2\n3\tten", "“ten”"), ("1,000", "one number"), ("1\t2\t3", "3 columns wide")]
)
def test_cells_that_do_not_fit_change_nothing(text, cause, user):
    select(user, 6, 0)
    assert cause in user.paste(text).message
    assert not user.session.state.undo


def test_another_table_pasted_on_a_cell_can_be_opened_instead(user):
    select(user, 0, 0)
    assert user.paste("a\tb\n1\t2\n2\t5\n4\t6").press("Open as a new table").run.data.target.name == "b"
