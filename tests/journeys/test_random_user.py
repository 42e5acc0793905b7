from contextlib import closing

import pytest

from gdviz.files.recovery import Recovery
from tests.monkey import DOCUMENTS, Monkey
from tests.survival import Survival


def test_a_random_user_breaks_nothing(qtbot, tmp_path):
    with closing(Monkey(tmp_path, seed=0)) as monkey:
        monkey.go(400)
        assert monkey.session.state.undo or monkey.session.state.redo


@pytest.mark.parametrize("seed", [1, 2])
def test_a_random_user_loses_nothing_in_a_kill(seed, qtbot, tmp_path):
    with closing(Monkey(tmp_path, seed, DOCUMENTS)) as monkey:
        monkey.go(120)
        assert monkey.survival.checked > 10


def test_the_random_user_would_notice_a_loss(qtbot, tmp_path, monkeypatch):
    monkeypatch.setattr(Recovery, "shelve", Recovery.clear)
    with closing(Monkey(tmp_path, 1, DOCUMENTS)) as monkey:
        monkey.add_row()
        monkey.new()
        monkey.check()
        with pytest.raises(AssertionError):
            monkey.survival.check(monkey.user.autosaved())


def test_a_scene_of_pasted_cells_survives_in_the_scenes_and_its_edits_in_a_copy(user, open_window, tmp_path):
    survival = Survival(tmp_path)
    survival.watch(user)
    user.paste("x,y\n1,2\n2,3\n3,5").set("learning_rate", 0.01).keys("Ctrl+K").set("learning_rate", 0.02)
    for key in ("previous-scene", "new", "next-scene", "new", "next-scene"):
        user.workspace.actions[key].trigger()
        survival.check(user.autosaved())
    assert user.run.plan.rate == 0.01
    survival.check(user.set("learning_rate", 0.03).keys("Ctrl+N").autosaved())
    assert sorted(work.spec.learning_rate for work in survival.owed.values())[-2:] == [0.02, 0.03]
    user.window.close()
    (scene,) = open_window().session.state.document.scenes
    assert scene.document.experiment.spec.learning_rate == 0.01
