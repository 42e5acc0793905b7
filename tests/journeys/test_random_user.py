from contextlib import closing

import pytest

from gdviz.files.recovery import Recovery
from tests.monkey import DOCUMENTS, Monkey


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
