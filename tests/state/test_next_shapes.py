"""While the pointer is over Network, the loops that a click may need are compiled."""

import pytest
from PySide6.QtCore import QEvent, QPoint
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from gdviz.engine import compiling
from gdviz.state.next_shapes import likely_shapes
from gdviz.training.execute import complete


def test_only_the_pointer_sets_it_off_and_then_no_click_compiles_anything(open_window):
    user = open_window("sample:xor", hidden=[1], activation="leaky-relu", optimizer="adagrad", steps=3)
    worker = user.session.scheduler._next_shapes.worker
    assert worker._ticket is None
    plot = user.plot("network")
    QTest.mouseMove(plot.viewport(), QPoint(60, 60))
    QTest.mouseMove(plot.viewport(), QPoint(62, 62))
    experiment = user.wait().session.experiment
    compiled = compiling._program.cache_info().misses
    for hidden in ([2], [1, 1], []):
        complete(experiment.data, experiment.spec.changed(hidden=hidden))
    assert compiling._program.cache_info().misses == compiled
    QApplication.sendEvent(plot, QEvent(QEvent.Type.Leave))
    assert worker._ticket.stale


@pytest.mark.parametrize(
    ("before", "hidden", "expected"),
    [
        ((7,), (2,), [(2, 2), (), (3,), (1,)]),
        ((1,), (1, 1), [(1, 1, 1), (1,), (2, 1), (1, 2)]),
        ((1, 3), (1, 2), [(1, 1), (1,), (1, 2, 2), (2, 2), (2,), (1, 3)]),
        ((5,), (6,), [(7,), (8,), (6, 6), (), (5,)]),
    ],
)
def test_the_same_click_comes_first(before, hidden, expected):
    assert likely_shapes(before, hidden) == expected
