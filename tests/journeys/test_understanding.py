"""The working, comparisons, sweeps, other models, code and the check."""

import pytest
from PySide6.QtCore import QPoint
from PySide6.QtGui import QGuiApplication
from PySide6.QtTest import QTest

from gdviz.api.result import Run
from gdviz.core.display import PANELS
from gdviz.state.available_views import offered_views
from gdviz.views.viewport import xy
from tests.support import EXAMPLES, WORKED
from tests.user import cells


def test_the_working_shows_the_rows_and_lights_their_points(open_window):
    user = open_window("lesson:first-line").press("The last")
    panel = user.central.panels.made["working"]
    assert cells(panel.grid)[0] == ["1", "1", "3.4", "2.4", "5.76", "0.96", "0.96"]
    cell = panel.grid.visualRect(panel.grid.model().index(3, 1)).center()
    # Given a widget, QTest would ask the system to move the real pointer.
    QTest.mouseMove(user.window.windowHandle(), panel.grid.viewport().mapTo(user.window, cell))
    assert user.plot("fit").shown.lit_row == 3
    user.keys("Right").press("Copy as LaTeX")
    assert "2.452" in QGuiApplication.clipboard().text() and "Step 1" in QGuiApplication.clipboard().text()
    steps = user.panel("steps")
    user.type_into(steps.every, "40")
    known = {line["step"]: line["weights"][0] for line in WORKED["first-line"]["history"]}
    expected = {step: known[step] for step in (0, 40, 80, 100)}
    assert {int(line[0]): float(line[2]) for line in cells(steps.grid)} == pytest.approx(expected, abs=1e-5)


def test_pinned_runs_follow_the_data_up_to_eight(user):
    user.press("Pin this run").set("optimizer", "momentum").click_at("fit", 3, 1)
    assert user.scene.results.names == ["Momentum, rate 0.002", "Plain descent, rate 0.007"]
    assert [run.data.rows for run in user.scene.runs] == [7, 7]
    assert "At most 8" in user.keys(*["Ctrl+P"] * 7).message
    grid = user.panel("compare").grid
    assert [line[-1] for line in cells(user.press("Three rates") and grid)] == ["converged"] * 3
    assert user.press("Three batch sizes").plot("loss").axes.x.name == "epoch"


def test_a_click_on_the_sweep_adopts_its_setting_and_hidden_views_cost_nothing(user, monkeypatch):
    user.menu("Cost map", "More", "Rate sweep").click_at("sweep", 0.02, 1)
    assert user.result.learning_rate == pytest.approx(0.02, rel=0.06)
    spec = user.press("momentum too").click_at("sweep", 0.05, 0.5).run.plan.spec
    assert (spec.optimizer, spec.momentum) == ("momentum", pytest.approx(0.5, abs=0.02))
    monkeypatch.setattr("gdviz.state.scene.sweep_rates", pytest.fail)
    assert user.press("Enlarge this view, or go back").click_at("fit", 3, 1).scene.sweep is None


def test_the_surface_turns_and_equal_axes_are_equal(open_window, tmp_path):
    (tmp_path / "flats.csv").write_text("area,price\n45,1.9\n72,2.8\n100,3.9\n135,5.2\n")
    user = open_window(tmp_path / "flats.csv", scale="none", steps=50)
    assert not user.plot("map").axes.equal
    mapping = user.press("equal axes").plot("map").mapping
    across, up = abs(mapping.pixels(xy(1, 1)) - mapping.pixels(xy(0, 0)))
    assert across == pytest.approx(up)
    undo = user.session.state.undo
    before = user.menu("Cost map", "Surface").plot("surface").grab().toImage()
    user.drag_on(user.plot("surface").viewport(), QPoint(200, 100), QPoint(300, 120))
    assert user.plot("surface").grab().toImage() != before and user.session.state.undo == undo


def test_points_of_either_class_can_be_added(user):
    user.keys("Ctrl+G").choose(user.dialog().kind, "classes").press("Make it")
    user.click_at("fit", 2, -2).menu("click adds y = 1", "y = 0").click_at("fit", -2, 2)
    assert user.run.data.y[-2:].tolist() == [1, 0] and user.result.status == "converged"


def test_a_robust_fit_holds_while_the_squared_one_follows_a_stray_point(open_window):
    user = open_window("lesson:outliers").keys("Ctrl+P")
    user.set("cost", "mae")
    before = [Run(run).weights[0] for run in user.scene.runs]
    user.drag("fit", (8, 0.5), (8, 5))
    squared, absolute = (
        Run(run).weights[0] - slope for run, slope in zip(user.scene.runs, before, strict=True)
    )
    assert squared > 0.2 and abs(absolute) < 1e-3


def test_the_code_panel_follows_the_run_and_a_pasted_log_is_drawn_over_it(user):
    script = (
        user.set("learning_rate", "0.01").press("Code").press("NumPy").press("Copy")
        and QGuiApplication.clipboard().text()
    )
    assert "learning_rate = 0.01" in script
    lines = []
    exec(
        script.replace("2 * error", "error").replace("W = 0.0", "W = 3.0"),
        {"print": lambda *parts: lines.append(parts[0])},
    )
    panel = user.panel("check")
    panel.log.setPlainText("\n".join(lines))
    user.press("Check my loop")
    assert "convention" in panel.message.text() and user.plot("loss").shown.check.cause == "half-gradient"
    assert user.run.plan.spec.start == pytest.approx((3, 0), abs=1e-3)
    assert user.set("steps", 5).scene.check is None


@pytest.mark.parametrize(
    ("source", "options"),
    [
        ("sample:curve", {"test_fraction": 0.3, "l2": 0.01, "batch_size": 8, "optimizer": "adam"}),
        ("sample:outliers", {"cost": "mae"}),
        ("sample:classes", {"degree": 2}),
        ("sample:wave", {}),
        ("sample:line,size=50000", {"learning_rate": 1e150}),
        (EXAMPLES / "exams.csv", {"cost": "huber", "scale": "whiten"}),
    ],
    ids=lambda value: str(value)[-14:],
)
def test_every_view_and_panel_draws_every_kind_of_run(source, options, open_window):
    user = open_window(source, **options).keys("Ctrl+P").set("seed", 1)
    names = list(offered_views(user.session.experiment.spec))
    for first in range(0, len(names), 4):
        views = names[first : first + 4]
        step = None if first % 8 else 2
        user.session.change_display(views=tuple(views))
        user.session.go_to(step)
        for name in views:
            picture = user.wait().plot(name).grab().toImage().scaled(60, 40)
            assert len({picture.pixel(x, y) for x in range(60) for y in range(40)}) > 3, name
    assert all(user.panel(name).isVisible() for name in PANELS)
