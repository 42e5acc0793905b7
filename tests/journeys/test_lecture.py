"""A teacher prepares a lecture and gives it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PySide6.QtWidgets import QApplication, QLabel, QLineEdit

from gdviz.core.display import Display, Look
from gdviz.files.experiment_file import load, save
from gdviz.sources import Request, open_source
from gdviz.ui.export.framing import Framing
from tests.user import RIGHT, cells


def test_hidden_answers_are_nowhere_in_the_window(user):
    user.set("learning_rate", 0.05).keys("Right", "Right")
    last = f"{user.run.steps:,}"
    shown = user.plot("map").grab().toImage()
    assert last in user.central.transport.readout.text()
    user.session.change_display(hide_answers=True)
    user.wait()
    assert user.plot("map").grab().toImage() != shown
    assert "step 2 / ?" in user.central.transport.readout.text()
    assert "hidden" in user.central.verdict.words.text()
    assert not user.central.sidebar.controls["learning_rate"]._limit.text()
    assert [line[0] for line in cells(user.panel("steps").grid)] == ["0", "1", "2"]
    assert set(cells(user.panel("compare").grid)[0][-3:]) == {"–"}
    weights = cells(user.panel("results")._parameters)
    assert [line[1:] for line in weights] == [[f"{value:.6g}"] for value in user.run.trace.parameters[2]]
    assert last not in user.panel("code").fields["tensorflow"].toPlainText()
    user.press("Show the answers")
    assert last in user.central.transport.readout.text()


def test_the_axis_of_steps_does_not_tell_the_length_of_a_hidden_run(user):
    ends = set()
    for rate in (0.01, 0.05, 5):
        axis = user.set("learning_rate", rate).keys("F7").plot("loss").axes.x
        ends.add(round(float(axis.value(axis.high))))
        user.keys("F7")
    assert ends == {100}


def test_the_bar_invites_play_then_judges_but_warns_at_once(user):
    words = user.central.verdict.words
    assert "Press Play" in words.text()
    assert "At step 1 " in user.keys("Right").central.verdict.words.text()
    assert user.press("Skip to the end") and words.text().startswith("Converged")
    user.keys("Home").set("learning_rate", 5)
    assert words.text().startswith("Warning")
    assert user.keys("End") and words.text() == user.result.verdict


def test_a_presentation_keeps_the_rate_the_legend_the_verdict_and_the_working(user):
    central = user.keys("Ctrl+P", "F5").central
    assert central.legend.isVisible() and central.verdict.isVisible()
    slider = central.top.rate.slider
    before = user.run.plan.rate
    user.drag_on(slider, slider.at(0.5).toPoint(), slider.at(0.2).toPoint())
    assert user.run.plan.rate < before
    user.type_into(central.top.rate.field, "fast").keys("Return")
    assert central.top.problem.isVisible()
    assert user.press("Working").central.panels.made["working"].update_formulas.isVisible()
    assert user.press("Hide the answers").scene.display.hide_answers
    assert not user.press("Leave").window.isFullScreen()


@pytest.mark.parametrize("source", ["", "sample:blobs", "lesson:outliers"])
def test_in_a_presentation_clicks_leave_the_data_alone_until_points_are_asked_for(source, open_window):
    user = open_window(source).keys("F5")
    before = user.session.experiment
    point = [values[0] for values in user.plot("fit").view.places(user.scene)]
    low, high = user.plot("fit").mapping.ranges
    gap = low + (high - low) * [0.2, 0.6]  # away from the points, since a click on one may choose its row
    user.click_at("fit", *gap).click_at("fit", *point).click_at("fit", *point, RIGHT)
    QApplication.activePopupWidget().close()  # the view's menu
    assert user.session.experiment is before
    assert user.press("Add points").click_at("fit", *gap).run.data.rows == before.frame.rows + 1
    assert user.press("Undo").click_at("fit", *point, RIGHT).run.data.rows == before.frame.rows - 1
    assert user.press("Leave").press("Present").click_at("fit", *gap).run.data.rows == before.frame.rows - 1


def test_what_a_presentation_can_change_has_undo_and_redo_in_sight(user):
    before = user.keys("F5").session.experiment
    assert not {"Undo", "Redo"} & {button.accessibleName() for button in user.buttons()}
    moved = user.drag("fit", (1, 2), (1, 6)).session.experiment
    assert moved.frame is not before.frame
    assert user.keys("Ctrl+N").press("Undo").session.experiment is moved
    assert user.press("Undo").session.experiment is before
    assert user.press("Redo").session.experiment is moved


def test_an_empty_plane_that_asks_for_a_click_takes_it_in_a_presentation(user):
    user.workspace.actions["classes"].trigger()
    assert user.wait().keys("F5").click_at("fit", 3, 3).session.experiment.frame.rows == 1


def test_a_presentation_keeps_a_lessons_question(open_window):
    user = open_window("lesson:first-line").keys("F5")
    shown = [each.text() for each in user.central.sidebar.lesson.findChildren(QLabel) if each.isVisible()]
    assert str(user.session.state.place.step.ask) in shown


def prepared(user):
    user.click_at("fit", 3, 1).menu("Cost map", "Surface")
    user.session.change_display(log_cost=False, turn=12.5, hide_answers=True)
    user.plot("fit").nudge(0.1, 0, 0.5)
    return user.wait().scene.display, user.plot("fit").mapping.ranges


def test_a_saved_experiment_keeps_its_views_and_zoom_in_any_language(user, tmp_path):
    display, ranges = prepared(user)
    user.plot("loss").nudge(0, 0, 0.5)
    loss = user.plot("loss").mapping.ranges
    user.keys("Ctrl+S").pick_file(tmp_path / "week.gdviz").keys("Ctrl+N")
    user.session.change(display=Display())
    user.menu("View", "언어", "한국어").workspace.documents.open(Request(str(tmp_path / "week.gdviz")))
    assert user.wait().scene.display == display
    assert_allclose(user.plot("fit").mapping.ranges, ranges)
    assert_allclose(user.plot("loss").mapping.ranges, loss)
    assert not user.session.state.modified
    assert user.keys("Ctrl+Z").scene.display == Display()


def test_the_recovery_copy_keeps_views_and_zoom_without_a_close(user):
    display, _ranges = prepared(user)
    (copy,) = user.autosaved().home.glob("recovery/*/*.gdviz")
    look = load(copy).look
    assert (look.display, set(look.zooms)) == (display, {"fit"})


def test_recovered_work_looks_as_it_was_left(user, open_window):
    display, ranges = prepared(user)
    user.window.close()
    again = open_window()
    assert again.scene.display == display
    assert_allclose(again.plot("fit").mapping.ranges, ranges)
    assert not np.allclose(again.press("reset view").plot("fit").mapping.ranges, ranges)


@pytest.mark.parametrize("place", [-1, 99])
def test_saved_places_that_the_model_lacks_are_harmless(open_window, tmp_path, place):
    experiment = open_source(Request("sample:correlated")).experiment
    for views in (("fit", "cost", "map", "weights"), ("surface",)):
        display = Display(views, "working", feature=place, weight=place, adding=place, plane=(place, place))
        save(tmp_path / "odd.gdviz", experiment, 1, look=Look(display))
        user = open_window(tmp_path / "odd.gdviz")
        assert not user.window.grab().isNull()
        assert user.scene.display == display


def test_clear_forgets_the_axes_and_the_step(user):
    usual = user.press("clear").plot("fit").axes
    user.paste("x\ty\n100\t2000\n200\t3000\n300\t5000").keys("End")
    user.plot("fit").nudge(0.1, 0)
    assert user.wait().press("clear").plot("fit").axes == usual
    assert user.click_at("fit", 2, 2).click_at("fit", 4, 5).scene.step == 0


def test_a_renamed_column_names_the_axis(user):
    cost = user.run.cost
    user.panel("data")
    for name in ("y", "공부 시간"):
        user.press("Rename a column…").dialog().findChild(QLineEdit).setText(name)
        user.press("Rename", user.dialog())
        assert ("already" in user.message) == (name == "y")
    assert (user.plot("fit").axes.x.name, user.run.cost) == ("공부 시간", cost)


def in_sight(widget):
    return widget.visibleRegion().boundingRect().height() == widget.height()


def test_panels_and_the_sidebar_show_what_matters_without_scrolling(user):
    working = user.keys("Right").panel("working")
    assert "⋯" not in working.formulas.accessibleName() and r"\cdots" not in working.working.as_latex()
    assert in_sight(working.update_formulas)
    user.set("optimizer", "adam")
    assert not user.central.sidebar.verticalScrollBar().maximum()
    rows = np.random.default_rng(0).normal(size=(40, 14))
    user.paste("\n".join("\t".join(f"{value:.3f}" for value in row) for row in rows))
    weights = user.panel("results")._parameters
    assert (len(cells(weights)), weights.verticalScrollBar().maximum()) == (14, 0)
    steps = user.panel("steps").grid
    assert steps.content.headings[1] == "cost"


def test_all_optimizers_show_their_rates_in_the_legend(user):
    user.panel("compare")
    rate = user.run.plan.rate
    assert {run.plan.rate for run in user.press("All optimizers, one rate").scene.runs} == {rate}
    legend = user.central.legend
    assert in_sight(legend) and legend.legend.names == user.scene.results.names
    assert all(f"rate {rate:g}" in name for name in legend.legend.names)


def test_a_comparison_shows_loss_and_moves_no_view(user):
    views = user.session.state.views
    user.panel("compare")
    user.press("All optimizers, one rate")
    assert user.session.state.views == views
    assert "loss" in user.session.state.visible_views


def test_the_limit_is_red_only_once_the_rate_is_past_it(user):
    words = user.central.sidebar.controls["learning_rate"]._limit
    limit = user.run.plan.limit.rate
    for share in (0.5, 2):
        user.session.set_options(learning_rate=share * limit)
        user.wait()
        assert (words.property("role") == "danger") == (share > 1)


def test_the_export_dialog_frames_a_figure(user):
    dialog = user.keys("Ctrl+E").dialog()
    assert not dialog.texts["xlim"].isEnabled()
    user.choose(dialog.view, "fit").type_into(dialog.texts["xlim"], "5,1")
    assert dialog.figure is None
    user.type_into(dialog.texts["xlim"], "-1, 9").type_into(dialog.texts["title"], "Week 2")
    user.choose(dialog.format, ".gif").type_into(dialog.to_step, "7")
    assert dialog.figure.framing == Framing("Week 2", xlim="-1, 9", to_step=7)
    dialog.reject()
