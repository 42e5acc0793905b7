"""A teacher keeps scenes, pages through them, and chooses the settings that a presentation shows."""

import json
import shutil

import pytest

from gdviz.core.errors import InputError
from gdviz.files.experiment_file import load
from gdviz.sources import Request
from gdviz.state.autosave import same_data


def on_show(user):
    state = user.session.state
    return (
        state.experiment.specs,
        state.experiment.frame.rows,
        state.look.display,
        state.enlarged,
        user.scene.step,
    )


def prepare(user):
    """Keep three scenes, of which the first two share their points."""
    kept = [on_show(user.set("learning_rate", 0.01).keys("Right", "Right", "Ctrl+K"))]
    kept.append(on_show(user.set("optimizer", "momentum").keys("F6", "F7", "Ctrl+K")))
    user.workspace.documents.open(Request("sample:curve"))
    return [*kept, on_show(user.wait().keys("Esc", "Ctrl+K"))]


def page_through(user):
    user.menu("Scenes", "1. ")
    return [on_show(user), on_show(user.keys("PgDown")), on_show(user.keys("PgDown"))]


def test_scenes_come_back_as_they_were_kept_by_key_and_by_button(user):
    kept = prepare(user)
    assert on_show(user.keys("F5", "PgDown")) == kept[2]
    assert on_show(user.press("Previous scene")) == kept[1]
    user.session.set_options(learning_rate=0.5)
    assert on_show(user.keys("PgUp", "PgUp")) == kept[0]
    assert on_show(user.press("Next scene")) == kept[1]
    assert len(user.menu("Scenes", "Remove this scene").session.state.document.scenes) == 2
    assert page_through(user.keys("Ctrl+Z")) == kept


def test_scenes_outlive_a_lesson_a_crash_and_a_quit(user, open_window, tmp_path):
    kept = prepare(user)
    earlier = len(user.autosaved().workspace.documents.earlier_work())
    for _round in range(2):
        assert page_through(user) == kept
    assert len(user.autosaved().workspace.documents.earlier_work()) == earlier
    user.workspace.documents.open(Request("lesson:first-line"))
    crashed = shutil.copytree(user.wait().autosaved().home, tmp_path / "crashed")
    copies = [load(copy).look for copy in crashed.glob("recovery/*/*.gdviz")]
    assert max(len(getattr(look, "scenes", ())) for look in copies) == 3
    user.window.close()
    again = open_window().press("Close the lesson and go back to your work")
    assert again.session.state.modified and page_through(again) == kept


def test_a_file_holds_its_scenes_and_each_table_once(user, tmp_path):
    kept = prepare(user)
    path = tmp_path / "week.gdviz"
    assert not user.keys("Ctrl+S").pick_file(path).session.state.modified
    record = json.loads(path.read_text())
    assert [scene.get("data_of") for scene in record["scenes"]] == [None, 1, 0]
    first = user.session.state.document.scenes[0].document.experiment
    assert same_data(load(path).look.scenes[1].experiment.frame, first.frame)

    # The scenes that a file replaces are kept as earlier work.
    user.keys("Ctrl+K").workspace.documents.open(Request(str(path)))
    orphans = user.wait().autosaved().workspace.documents.earlier_work()
    assert len(load(orphans[0].slot / "work.gdviz").look.scenes) == 4
    assert page_through(user) == kept
    assert (user.session.state.path, user.session.state.modified) == (path, False)

    for wrong in (2, -1, True, "1"):
        record["scenes"][1]["data_of"] = wrong
        path.write_text(json.dumps(record))
        with pytest.raises(InputError, match=r"scenes\[1\]"):
            load(path)


def test_a_presentation_has_the_chosen_settings_and_tall_plots(user):
    user.keys("F5").window.setGeometry(0, 0, 1366, 768)
    plot = user.wait().plot("loss")
    assert plot.mapping.size[1] * plot._zoom > 200
    controls = user.menu("Settings", "Optimizer").central.sidebar.controls
    assert [name for name, control in controls.items() if control.isVisible()] == ["optimizer"]
    assert user.choose(controls["optimizer"].field, "adam").run.plan.spec.optimizer == "adam"
    assert user.keys("F5").central.sidebar.controls["steps"].isVisible()
