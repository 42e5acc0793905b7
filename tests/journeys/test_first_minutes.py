"""Points, play, drags and undo, with real mouse and key events."""

import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from gdviz.engine import runtime
from tests.support import EXAMPLES, parameters_of
from tests.user import LEFT, PLAIN, RIGHT


def best_line(user):
    return np.polyfit(user.run.data.x[:, 0], user.run.data.y, 1)


def test_add_step_play_drag_undo_export(user, tmp_path):
    user.click_at("fit", 3.5, 2).click_at("fit", 5.5, 4)
    assert_allclose(np.c_[user.run.data.x, user.run.data.y][6:], [[3.5, 2], [5.5, 4]], atol=0.05)
    assert user.keys("Right", "Right", "Right", "Left").scene.step == 2

    user.menu("Speed", "4×").keys("Space").until(lambda: not user.session.state.playback.playing)
    assert user.scene.step == user.run.steps and "Converged" in user.central.verdict.words.text()
    assert_allclose(parameters_of(user.run), best_line(user), rtol=1e-6)

    before, followed = user.session.experiment, []
    user.drag(
        "fit",
        (6, 8.9),
        (6, 1),
        during=lambda: followed.append((user.wait().run.data.y[5], user.plot("loss").axes)),
    )
    assert len({y for y, _axes in followed}) == 4 and len({axes for _y, axes in followed}) == 1
    assert user.scene.step == user.run.steps  # a cursor at the end stays there
    assert_allclose(parameters_of(user.run), best_line(user), rtol=1e-6)
    assert user.keys("Ctrl+Z").session.experiment is before
    assert user.keys("Ctrl+Y").run.data.y[5] == pytest.approx(1, abs=0.05)
    assert user.click_at("fit", 1, 2.0, RIGHT).run.data.rows == 7

    user.keys("Ctrl+E").press("Save…").pick_file(tmp_path / "내 그림")
    with Image.open(tmp_path / "내 그림.png") as picture:
        assert picture.size == (1920, 1080) and (11, 107, 203) in [
            rgb for _count, rgb in picture.getcolors(10**6)
        ]


def test_panning_and_zooming_add_no_point_and_a_click_on_the_line_does(user):
    plot, axes = user.plot("fit"), user.plot("fit").axes
    user.drag("fit", (2, 6.5), (3, 6.5))
    assert plot.axes.x.low == pytest.approx(axes.x.low - 1, abs=0.05)
    spot = QPointF(200, 100)
    wheel = QWheelEvent(
        spot,
        plot.viewport().mapToGlobal(spot),
        QPoint(),
        QPoint(0, 120),
        Qt.MouseButton.NoButton,
        PLAIN,
        Qt.ScrollPhase.NoScrollPhase,
        False,
    )
    QApplication.sendEvent(plot.viewport(), wheel)
    assert plot.axes.x.span < axes.x.span and not user.session.state.undo
    assert user.wait().press("reset view").plot("fit").axes == axes
    assert user.click_at("fit", 3.5, 0).run.data.rows == 7 and user.run.plan.spec.start is None


def test_the_start_follows_the_line_the_point_and_the_map(user):
    user.drag("fit", (3.5, 0), (3.5, 1.5))
    assert user.result.history.weights[0, 0] * 3.5 + user.result.history.bias[0] == pytest.approx(
        1.5, abs=0.05
    )

    user.keys("Right", "Right")
    weight, bias = user.result.history.parameters[2]
    cost = user.result.history.cost[2]
    user.drag("cost", (weight, cost), (1.2, cost))
    assert user.scene.step == 0 and user.run.plan.spec.start == pytest.approx((1.2, bias), abs=0.02)

    user.drag("map", user.run.plan.spec.start, (0.9, 0.8))
    assert user.run.plan.spec.start == pytest.approx((0.9, 0.8), abs=0.05)


def test_auto_holds_still_in_a_drag_and_says_when_it_changes(user):
    rate, rates = user.result.learning_rate, []
    user.drag("fit", (6, 8.9), (0.3, 8), during=lambda: rates.append(user.wait().result.learning_rate))
    assert set(rates) == {rate} and user.result.learning_rate != rate and "auto rate changed" in user.message


def test_an_earlier_drag_does_not_speak_over_a_table_that_opens(user):
    rate = user.result.learning_rate
    assert user.drag("fit", (3, 5.2), (3, 3.5)).result.learning_rate == rate
    user.press("Open…").pick_file(EXAMPLES / "exams.csv")
    assert user.result.learning_rate != rate and "Predicting final from" in user.message


def test_the_slider_crosses_the_limit_and_the_fix_comes_back(user):
    slider = user.central.sidebar.controls["learning_rate"].slider
    user.drag_on(slider, QPoint(100, 10), QPoint(slider.width() - 20, 10))
    assert user.result.status == "diverged" and "0.062561" in user.central.verdict.words.text()
    assert user.press("Use rate 0.03").result.status == "converged"
    assert user.keys("Ctrl+Z", "Ctrl+Z").run.plan.spec.learning_rate is None


def test_typed_values_are_exact_and_a_bad_one_changes_nothing(user):
    assert user.set("learning_rate", "1e-6").set("steps", "1,000").result.learning_rate == 1e-6
    before = user.session.experiment
    assert "above 0" in user.set("learning_rate", "-3").message
    assert (
        user.session.experiment is before
        and user.central.sidebar.controls["learning_rate"].field.text() == "1e-6"
    )


def test_a_click_on_the_loss_or_the_timeline_jumps_and_ranges_hold_still(user):
    ranges = user.workspace.shown_views()
    assert user.click_at("loss", 10, 1).scene.step == 10
    timeline = user.central.transport.timeline
    QTest.mouseClick(timeline, LEFT, PLAIN, QPoint(timeline.width() - 1, 10))
    assert user.scene.step == user.run.steps and user.workspace.shown_views() == ranges
    assert user.keys("Home").central.transport.readout.text().startswith("step 0 /")


def test_starting_from_an_empty_plane(user):
    user.press("clear")
    assert not user.scene.has_run and "Add points" in user.central.verdict.words.text()
    assert "single point" in user.click_at("fit", 2, 2).keys("End").central.verdict.words.text()
    assert_allclose(parameters_of(user.click_at("fit", 5, 5).run), [1, 0], atol=0.08)


def test_it_can_be_edited_while_tensorflow_loads_and_play_waits(open_window, monkeypatch):
    gate = threading.Event()
    monkeypatch.setattr(runtime, "preload_libraries", gate.wait)
    user = open_window(wait=False)
    try:
        user.until(lambda: user.scene.has_run)
        QTest.mouseClick(user.plot("fit").viewport(), LEFT, PLAIN, user.point("fit", 3, 1))
        QTest.keyClick(user.window, Qt.Key.Key_Space)
        user.until(lambda: user.run.data.rows == 7)
        assert "TensorFlow" in user.central.verdict.words.text() and user.scene.last_step == 0
    finally:
        gate.set()
    user.until(lambda: user.scene.step > 0)


def test_it_says_why_tensorflow_did_not_load(open_window, monkeypatch):
    def fail():
        raise ImportError("no AVX on this processor")

    monkeypatch.setattr(runtime, "preload_libraries", fail)
    user = open_window().click_at("fit", 3, 1)
    assert "no AVX" in user.central.verdict.words.text() and user.run.data.rows == 7


def test_a_long_run_shows_progress_and_can_be_stopped(open_window):
    user = open_window("sample:classes,size=100000", wait=False, steps=1_000_000)
    user.until(lambda: user.buttons(user.central.verdict) and user.run.data.rows > 6 and user.run.steps > 0)
    assert "Descending" in user.central.verdict.words.text()
    user.press("Stop")
    assert "Stopped" in user.central.verdict.words.text() and 0 < user.run.steps < 1_000_000


def test_the_request_to_wait_goes_once_the_run_is_there(open_window):
    user = open_window(wait=False)
    user.workspace.actions["history"].trigger()
    assert user.message.startswith("Wait until")
    assert not user.wait().message
