"""From the first window to a race on a function, saved, opened again and exported."""

import numpy as np
from numpy.testing import assert_allclose

from gdviz.cli import main
from tests.user import cells


def test_choose_drag_fix_race_save_export(open_window, tmp_path):
    user = open_window().press("New…").press("A function").menu("presets", "Double well").keys("End")
    assert "local minimum" in user.central.verdict.words.text()
    deepest = np.roots([4, 0, -8, 1]).min()
    assert_allclose(user.press("Start in the deepest valley").run.end, [deepest, 0], atol=1e-4)

    frame = user.keys("Ctrl+Z").plot("map").axes
    user.drag("map", (2, 2), (-0.5, 1.5))
    assert_allclose(user.run.plan.start, [-0.5, 1.5], atol=0.05)
    assert user.plot("map").axes == frame
    table = cells(user.panel("results")._parameters)
    assert [line[0] for line in table] == ["x", "y", "f"]
    assert_allclose(np.array(table[0][1:], float), deepest, rtol=1e-5)

    user.panel("compare")
    assert len(user.press("All optimizers, one rate").scene.runs) > 5
    path = tmp_path / "race.gdviz"
    experiment = user.keys("Ctrl+S").pick_file(path).session.experiment
    assert open_window(path).session.experiment.specs == experiment.specs
    for ending in ("png", "svg", "html"):
        assert main(["export", str(path), "-o", str(tmp_path / f"race.{ending}")]) == 0
    assert "Map of f" in (tmp_path / "race.html").read_text("utf-8")
