"""What Windows, macOS and conda do differently, brought about on any system."""

import errno
import io
import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from installing import program

from gdviz.api.render_process import in_render_process
from gdviz.core.errors import InputError
from gdviz.engine import runtime
from gdviz.files.atomic import replacing
from gdviz.state import scheduler

# The real start. Paths in EVENTS arrive as macOS sends them, before the window is shown.
LAUNCH = """
import os, sys
from PySide6.QtCore import QTimer
from PySide6.QtGui import QFileOpenEvent
from gdviz.cli import main
from gdviz.state.scheduler import Scheduler
from gdviz.ui import app

class Watched(app.Window):
    def show(self):
        for path in os.environ["EVENTS"].splitlines():
            app.Application.sendEvent(app.Application.instance(), QFileOpenEvent(path))
        super().show()

    def start(self, request):
        super().start(request)
        QTimer(self, interval=20, timeout=self.report).start()

    def report(self):
        if self.isVisible() and not self.session.notices.jobs:
            print(*self.session.experiment.frame.names, self.session.notices.latest.is_error)
            self.close()

app.Window = Watched
Scheduler.load_engine = lambda self: None
main([])
"""


def test_redirected_output_keeps_every_letter_whatever_the_code_page(tmp_path):
    (tmp_path / "표.csv").write_text("시간,b,점수\n1,0,3\n2,1,5\n3,0,8\n4,2,9\n", "utf-8")
    done = subprocess.run(
        [sys.executable, "-m", "gdviz", "fit", "표.csv", "--steps", "3"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
        encoding="utf-8",
    )
    assert "W₁" in done.stdout and "시간" in done.stdout and "?" not in done.stdout


def test_a_file_that_another_program_holds_is_named_as_such(tmp_path, monkeypatch):
    def refuse(*_paths):
        raise PermissionError(errno.EACCES, "Access is denied")

    path = tmp_path / "history.csv"
    path.write_text("old")
    if os.name != "nt":  # only Windows locks an open file
        monkeypatch.setattr(Path, "replace", refuse)
    held = pytest.raises(InputError, match=r"history.csv is open in another program, such as Excel")
    with path.open(), held, replacing(path) as file:
        file.write(b"new")
    assert [each.read_text("utf-8") for each in tmp_path.iterdir()] == ["old"]


def test_files_from_macos_win_over_recovered_work_and_the_launcher_is_no_file(open_window, tmp_path):
    user = open_window()
    user.click_at("fit", 2.5, 4).autosaved().window.close()
    table = tmp_path / "double clicked.csv"
    table.write_text("age,height\n1,3\n2,5\n3,8\n")

    def shown(*paths):
        events = {"EVENTS": "\n".join(map(str, paths))}
        command = [sys.executable, "-c", LAUNCH, "launcher.py"]
        return subprocess.run(
            command, env=os.environ | events, capture_output=True, encoding="utf-8"
        ).stdout.split()

    assert shown(Path("launcher.py").absolute()) == ["x", "y", "False"]
    assert shown(table, Path("launcher.py").absolute()) == ["age", "height", "False"]


def test_qt_starts_beside_the_qt_conf_of_another_qt(tmp_path):
    venv.create(tmp_path, symlinks=False)
    python = program(tmp_path, "python")
    python.with_name("qt.conf").write_text(
        f"[Paths]\nPrefix = {tmp_path.as_posix()}\nPlugins = plugins\n", "utf-8"
    )
    code = "from gdviz.ui.export.headless import start_qt; start_qt()"
    paths = {"PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run([python, "-c", code], env=os.environ | paths, capture_output=True)
    assert done.returncode == 0, done.stderr


def test_drawing_on_macos_is_offscreen_and_so_has_no_icon_in_the_dock():
    code = "from gdviz.ui.export.headless import *; sys.platform = 'darwin'; start_qt()"
    code += "; print(Application.platformName())"
    variables = os.environ | {"QT_QPA_PLATFORM": "minimal"}
    done = subprocess.run([sys.executable, "-c", code], env=variables, capture_output=True, text=True)
    assert done.stdout.split() == ["offscreen"], done.stderr


@pytest.fixture
def drawing_process(monkeypatch):
    """Runs the given code in place of the drawing process."""
    start = subprocess.Popen

    def started(code):
        child = start([sys.executable, "-c", code], **dict.fromkeys(("stdin", "stdout"), subprocess.PIPE))
        monkeypatch.setattr(subprocess, "Popen", lambda *_arguments, **_options: child)
        return child

    return started


def test_a_dead_drawing_process_is_named_when_its_pipe_fails_as_on_windows(drawing_process):
    class Dead(io.BytesIO):
        def write(self, _data):
            raise OSError(errno.EINVAL, "Invalid argument")

    child = drawing_process("raise SystemExit(3)")
    child.stdin.close()
    child.stdin = Dead()
    with pytest.raises(RuntimeError, match=r"killed or crashed \(exit status 3\)"):
        in_render_process(print)


def test_an_answer_arrives_while_its_pipe_is_held_open_as_by_a_venv_on_windows(drawing_process):
    answer = "sys.stdin.buffer.read(); sys.stdout.buffer.write(pickle.dumps('open')); sys.stdout.flush()"
    child = drawing_process(f"import pickle, sys, time; {answer}; time.sleep(30)")
    assert in_render_process(print) == "open"
    child.kill()
    assert child.wait() != 0  # it had not ended by itself


def test_rows_are_added_and_removed_with_the_keys_of_a_mac(user):
    grid = user.panel("data").grid
    rows = user.session.experiment.frame.rows
    grid.setFocus()
    grid.setCurrentIndex(grid.model().index(0, 0))
    assert user.keys("Backspace").session.experiment.frame.rows == rows - 1
    assert user.keys("Ctrl+I").session.experiment.frame.rows == rows


def test_the_window_says_once_that_xla_is_missing(open_window, monkeypatch):
    monkeypatch.setattr(scheduler, "has_xla", lambda: False)
    user = open_window()
    assert user.message == runtime.NO_XLA
    assert not user.set("steps", 7).message
    user.session.notices.say("Your work is back.")
    user.session.notices.add(runtime.NO_XLA)
    assert user.message == f"Your work is back. {runtime.NO_XLA}"
