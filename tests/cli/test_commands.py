import contextlib
import csv
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys

import pytest

from gdviz.cli import main
from gdviz.core.i18n import set_language
from tests.support import EXAMPLES


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "내 자료")
    monkeypatch.chdir(tmp_path / "내 자료")


@pytest.fixture
def gdviz(capsys):
    def run(line, status=0):
        assert main(shlex.split(line)) == status
        out, err = capsys.readouterr()
        assert status != 2 or (out == "" and err.count("\n") == 1)
        return (
            json.loads(out, parse_constant=pytest.fail) if "--json" in line else err if status == 2 else out
        )

    return run


def test_fit_prints_steps_model_and_verdict(gdviz):
    out = gdviz("fit lesson:first-line --every 50")
    assert [line.split()[0] for line in out.split("\n\n")[1].splitlines()] == ["step", "0", "50", "100"]
    assert "H(x) = 1.00482x - 0.0173887" in out and "H(x) = 1x + 0\n" in out and "Not there yet" in out


def test_json_is_strict_even_when_the_run_blows_up(gdviz):
    result = gdviz("fit hours.csv --lr 1e200 --json", 1)
    assert (result["status"], result["causes"][0], result["features"], result["rows"]) == (
        "diverged",
        "rate-too-high",
        ["hours"],
        8,
    )
    assert result["exact"]["weights"] == pytest.approx([5.333333])


def test_a_printed_fix_works_as_flags(gdviz):
    for line in gdviz("fit exams.csv --lr 0.01", 1).splitlines()[-2:]:
        assert gdviz(f"fit exams.csv --lr 0.01 {line.partition(': ')[2]} --json")["status"] != "diverged"


def test_codes_and_keys_do_not_change_with_the_language(gdviz):
    english = gdviz("fit hours.csv --lr 1 --json", 1)
    set_language("ko")
    korean = gdviz("fit hours.csv --lr 1 --json", 1)
    assert "발산" in korean["verdict"]
    assert {key for key in english if english[key] != korean[key]} == {"verdict", "fixes"}


def test_history_and_predictions_open_in_excel_with_names_as_text(gdviz, tmp_path):
    (tmp_path / "t.csv").write_text("=키+1,b,@y\n1,0,3\n2,1,5\n3,0,7\n", "utf-8")
    gdviz("fit ../t.csv --steps 3 --start -1,0,0.5 --history h.csv --predict '4,0;5,1' --predictions p.csv")
    for name, header in (
        ("h.csv", ["step", "W[=키+1]", "W[b]", "b", "cost"]),
        ("p.csv", ["'=키+1", "b", "predicted @y"]),
    ):
        data = (tmp_path / "내 자료" / name).read_bytes()
        rows = list(csv.reader(data.decode("utf-8-sig").splitlines()))
        assert data.startswith(b"\xef\xbb\xbf") and rows[0] == header
    assert len(rows) == 3


def test_a_saved_experiment_needs_no_table_and_options_override_it(gdviz):
    first = gdviz(
        "fit exams.csv --x 1 --x midterm --optimizer adam --batch-size 3 --epochs 5 --save a.gdviz --json"
    )
    os.remove("exams.csv")  # noqa: PTH107
    assert gdviz("fit a.gdviz --json") == first
    assert gdviz("fit a.gdviz --steps 2 --json")["steps"] == 2


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit nowhere.csv", "no file"),
        ("fit hours.csv --lr fast", "above 0"),
        ("fit hours.csv --x minutes", "hours, score"),
        ("fit hours.csv --history ./hours.csv", "already an input"),
        ("fit hours.csv --history none/h.csv", "Cannot write"),
        ("fit hours.csv --colour red", "--help"),
        ("fit lesson:nothing", "first-line"),
        ("fit sample:line,rows=3", "size=20"),
        ("fit hours.csv --ternary", "single parameter"),
        ("code hours.csv -o hours.csv", "already an input"),
        ("export hours.csv -o a.bmp", ".png"),
        ("export hours.csv -o a.png --size 99999x5", "8,192"),
        ("export hours.csv -o a.png --steps 5 --step 6", "no step 6"),
        ("check hours.csv nowhere.txt", "no file"),
        ("lessons --new hours.csv exams.csv", ".toml"),
        ("nowhere.csv", "no file"),
    ],
)
def test_bad_input_gets_one_clear_line(line, cause, gdviz, qapp):
    assert cause in gdviz(line, 2)


def test_the_check_of_a_generated_scripts_output(gdviz, tmp_path):
    script = gdviz("code lesson:first-line --style numpy")
    for code, status, cause in (
        (script, 0, None),
        (script.replace("2 * error", "-2 * error"), 1, "wrong-sign"),
    ):
        log = subprocess.run(
            [sys.executable, "-c", code], capture_output=True, encoding="utf-8", check=True
        ).stdout
        (tmp_path / "log.txt").write_text(log, "utf-16")  # as PowerShell redirects it
        assert gdviz("check lesson:first-line ../log.txt --json", status)["cause"] == cause


def test_table_and_lessons(gdviz):
    assert gdviz("table exams.csv --json")["target"] == "final"
    assert "mini-batches" in gdviz("lessons")
    gdviz("lessons --new hours.csv mine.toml")
    assert gdviz("fit mine.toml --json")["status"] == "converged"


def test_a_real_process_is_quiet_and_needs_no_display(tmp_path):
    environment = {
        key: value for key, value in os.environ.items() if key not in ("DISPLAY", "QT_QPA_PLATFORM")
    }
    command = [sys.executable, "-m", "gdviz", "export", "hours.csv", "-o", "그림.png", "--size", "300x200"]
    done = subprocess.run(command, capture_output=True, env=environment)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert (tmp_path / "내 자료" / "그림.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.skipif(os.name == "nt", reason="Windows sends no SIGINT to one process")
def test_ctrl_c_stops_a_long_command_and_leaves_no_file(tmp_path):
    line = "fit sample:classes,size=200000 --steps 1000000 --history h.csv"
    import pty

    # On a terminal, the progress line tells that the descent is under way.
    terminal, stderr = pty.openpty()
    command = [sys.executable, "-m", "gdviz", *line.split()]

    def listen():  # a shell's background job inherits an ignored SIGINT
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with (
        subprocess.Popen(command, stderr=stderr, preexec_fn=listen) as process,
        os.fdopen(terminal, "rb", buffering=0) as screen,
    ):
        os.close(stderr)
        shown = b""
        while b"Ctrl-C cancels" not in shown:
            shown += screen.read(1) or pytest.fail(f"it ended early: {shown}")
        process.send_signal(signal.SIGINT)
        with contextlib.suppress(OSError):  # how Linux ends a terminal's output
            while more := screen.read(1024):
                shown += more
        assert process.wait(60) == 130
    assert shown.endswith(b"\rgdviz: Cancelled.\r\n") and shown.count(b"\n") == 1
    assert not list((tmp_path / "내 자료").glob("*h.csv*"))


@pytest.mark.parametrize("command", ["fit", "table"])
def test_the_flag_for_a_doubt_can_be_pasted_into_a_shell(command, tmp_path, capsys):
    (tmp_path / "one.csv").write_text("price\n1,5\n2,5\n3,7\n4,1\n")
    assert main([command, str(tmp_path / "one.csv")]) == 0
    assert "add --separator ';'\n" in "".join(capsys.readouterr())
