"""export, show and the notebook's display, of runs and watches."""

import base64
import gzip
import html
import json
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from PySide6.QtWidgets import QLabel

import gdviz
from gdviz.cli import main
from gdviz.core.i18n import set_language
from gdviz.state.edits import basic as edits
from gdviz.state.playback import pace_of
from gdviz.ui.export import player
from gdviz.ui.export.dialog import ExportDialog
from gdviz.ui.export.writers import write_figure
from tests.support import EXAMPLES

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs fontconfig, or no display")


def film_of(text):
    return json.loads(re.search(r'^start\("\w+", (.*)\);$', text, re.M)[1])


def test_python_and_the_command_line_write_the_same_file(tmp_path, qapp):
    table = gdviz.read_table(EXAMPLES / "hours.csv")
    run = gdviz.fit_table(table, learning_rate=0.01, steps=9)
    old = run._run.data.inputs[0].name
    options = {"view": "fit", "step": np.int64(3), "size": (500, 300), "xlim": (-1, 9), "theme": "dark"}
    run.export(tmp_path / "a.html", rename={old: "Rooms"}, to_step=5, hide_answers=True, **options)
    words = "--lr 0.01 --steps 9 --view fit --step 3 --size 500x300 --xlim -1,9 --theme dark --to-step 5"
    words = ["export", str(EXAMPLES / "hours.csv"), *words.split(), "--rename", f"{old}=Rooms"]
    done = subprocess.run(
        [sys.executable, "-m", "gdviz", *words, "--hide-answers", "-o", tmp_path / "b.html"]
    )
    text = (tmp_path / "a.html").read_text("utf-8")
    assert done.returncode == 0 and text == (tmp_path / "b.html").read_text("utf-8")
    assert len(film_of(text)["frames"]) == 6 and film_of(text)["first"] == 3
    assert "gdviz-caption" not in text


@pytest.mark.parametrize(
    ("name", "options", "complaint"),
    [
        ("a.jpg", {}, "must end in"),
        ("a.png", {"veiw": "fit"}, "no option “veiw”"),
        ("a.html", {"step": 99}, "no step 99"),
        ("a.png", {"rename": "x=a"}, "dictionary"),
    ],
)
def test_a_bad_export_is_refused_and_loses_nothing(name, options, complaint, watched, tmp_path):
    (tmp_path / name).write_text("kept")
    with pytest.raises(gdviz.InputError, match=complaint):
        watched[0].export(tmp_path / name, **options)
    assert (tmp_path / name).read_text("utf-8") == "kept"


def test_a_watch_with_nothing_to_draw_says_so(points):
    watch = gdviz.watch(*points, learning_rate=0.01)
    assert watch._repr_html_().count("Nothing has been watched") == 1
    assert "<img" not in watch._repr_html_()


@pytest.mark.parametrize(
    ("options", "words", "held"),
    [
        ({"steps": 10_000}, "Linear: x → y · ", 10_001),
        ({"steps": 30_000}, "rate: 0.001", 6_001),
        ({"steps": 300, "hidden": (3, 2), "batch_size": 2}, "hidden layers of 3, 2 (tanh)", 301),
        ({"steps": 300, "hypothesis": "a*x + c"}, "a*x + c: x → y", 301),
    ],
)
def test_the_player_names_its_run_and_holds_its_numbers(options, words, held, points):
    run = gdviz.fit(*points, learning_rate=0.001, **options)
    shown = run._repr_html_()
    film = film_of(shown)
    gaps, numbers = json.loads(gzip.decompress(base64.b64decode(film["numbers"])))
    steps = np.cumsum(gaps)
    assert words in html.unescape(shown) and held <= len(steps) <= held + 30
    assert [float(text.split()[-1]) for text in numbers] == pytest.approx(run.history.cost[steps], rel=1e-4)
    assert f"numbers of {len(steps):,}" in shown


def test_numbers_from_before_a_nan_do_not_pass_for_later_ones(points):
    watch = gdviz.watch(*points, learning_rate=0.01)
    for step, parameters in enumerate(gdviz.fit(*points, learning_rate=0.01, steps=5).history.parameters):
        watch(parameters if step < 4 else parameters * np.nan)
    frames = film_of(watch._repr_html_())["frames"]
    assert ["at step 3, the last" in frame["numbers"] for frame in frames] == [False] * 4 + [True] * 2


@pytest.mark.parametrize("seed", range(5))
def test_the_window_gets_the_very_data_of_the_run(seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"size": random.normal(size=30), "town": random.choice(list("abcd"), 30)})
    table["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 99, 30), "D")
    table.loc[random.choice(30, 3), "size"] = np.nan
    run = gdviz.fit(table, random.normal(size=30), steps=3, test_fraction=0.2)
    ours = run._run.data
    theirs = run._results().experiment.data
    assert theirs.inputs == ours.inputs and theirs.target == ours.target
    for name in ("x", "y", "kept"):
        assert np.array_equal(getattr(theirs, name), getattr(ours, name))


def test_chosen_steps_keep_the_ends_and_the_first_steps(points):
    run = gdviz.fit(*points, learning_rate=0.001, steps=5000)._run
    pace = pace_of((run,), run.steps)
    random = np.random.default_rng(0)
    for _trial in range(300):
        first, shown, last = sorted(random.integers(0, random.choice([40, 100, 5000]), 3).tolist())
        steps = player.chosen_steps(pace, first, last, shown)
        assert steps == sorted(set(steps)) and len(steps) <= 31 and shown in steps and steps[-1] == last
        assert steps[:8] == list(range(first, last + 1))[:8]


def test_a_crowded_player_stays_under_two_megabytes(tmp_path, qapp):
    assert (
        main(["export", "sample:correlated,size=3000", "--steps", "500", "-o", str(tmp_path / "a.html")]) == 0
    )
    assert (tmp_path / "a.html").stat().st_size < 2e6
    assert len(film_of((tmp_path / "a.html").read_text("utf-8"))["frames"]) >= 8


@linux_only
def test_without_a_hangul_font_the_boxes_are_explained(tmp_path, monkeypatch, points):
    latin = subprocess.check_output(["fc-match", "-f", "%{file}", "DejaVu Sans"], encoding="utf-8")
    (tmp_path / "fonts").mkdir()
    (tmp_path / "fonts" / "latin.ttf").symlink_to(latin)
    folders = f"<dir>{tmp_path}/fonts</dir><cachedir>{tmp_path}/cache</cachedir>"
    (tmp_path / "fonts.conf").write_text(f"<fontconfig>{folders}</fontconfig>", "utf-8")
    run = gdviz.fit(*points, steps=1)
    run.export(tmp_path / "a.png", title="공부 시간")  # with the font, there is no warning
    monkeypatch.setenv("FONTCONFIG_FILE", str(tmp_path / "fonts.conf"))
    with pytest.warns(UserWarning, match="empty boxes.*fonts-nanum"):
        run.export(tmp_path / "a.png", title="공부 시간")
    english = run._repr_html_()
    set_language("ko")
    korean = run._repr_html_()
    assert "fonts-nanum" in korean and "fonts-nanum" not in english and run.verdict in html.unescape(korean)
    assert film_of(korean)["patches"] == film_of(english)["patches"]


@linux_only
def test_show_leaves_a_window_open_or_says_that_there_is_no_display(watched, monkeypatch):
    children = []
    start = subprocess.Popen

    def noted(*arguments, **options):
        children.append(start(*arguments, **options))
        return children[-1]

    monkeypatch.setattr(subprocess, "Popen", noted)
    try:
        watched[0].show()
        assert children[-1].returncode is None  # importing TensorFlow starts one too
    finally:
        children[-1].kill()
        children[-1].wait()
    for name in ("QT_QPA_PLATFORM", "DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(gdviz.InputError, match="no display"):
        watched[0].show()


@pytest.mark.parametrize("moment", ["starting", "drawing"])
def test_a_killed_drawing_process_is_named_and_leaves_nothing(moment, points, tmp_path, monkeypatch):
    children = []
    start = subprocess.Popen

    def noted(*arguments, **options):
        children.append(start(*arguments, **options))
        return children[-1]

    run = gdviz.fit(*points, learning_rate=0.001, steps=1000)
    path = tmp_path / "out" / "run.gif"
    path.parent.mkdir()
    path.write_text("the earlier one")
    os.utime(path.parent, (0, 0))
    monkeypatch.setattr(subprocess, "Popen", noted)
    with ThreadPoolExecutor() as pool:
        export = pool.submit(run.export, path, size=(1920, 1080))
        # The folder is tried just before the first frame is drawn.
        while not (export.done() or (children and (moment == "starting" or path.parent.stat().st_mtime))):
            time.sleep(0.01)
        time.sleep(0.2)
        children[0].kill()
        with pytest.raises(RuntimeError, match="was killed"):
            export.result()
    assert [each.read_text() for each in path.parent.iterdir()] == ["the earlier one"]


def test_the_window_shows_the_learners_own_descent_until_an_edit(user, watched, tmp_path):
    watch, path = watched
    window = user.window
    session = window.session
    window.workspace.documents.open_results(watch._results())
    user.wait()
    assert session.results.names == ["your loop", "the right loop"]
    assert np.allclose(session.scene.runs[-1].trace.parameters, path)  # the last is drawn on top
    assert watch.check().message in [label.text() for label in window.findChildren(QLabel)]
    session.change_display(panel="working")
    assert any("not its arithmetic" in label.text() for label in window.findChildren(QLabel))
    session.change_display(panel="")

    dialog = ExportDialog(window.workspace, window, "all")
    dialog.format.setCurrentIndex(dialog.format.findData(".html"))
    dialog.from_step.setText("10")
    dialog._update()
    write_figure(tmp_path / "a.html", dialog.figure)
    text = (tmp_path / "a.html").read_text("utf-8")
    assert len(film_of(text)["frames"]) == 3 and "Diagnosis" in text

    session.set_options(learning_rate=0.02)
    user.wait()
    assert session.results.watched is None and "your loop" not in session.results.names
    session.apply(edits.undo)
    user.wait()
    assert np.allclose(session.scene.run.trace.parameters, path)
