"""After one click on + or −, the next one finds its loop compiled."""

import pytest

from gdviz.core.experiment import points
from gdviz.engine import compiling
from gdviz.state import next_shapes
from gdviz.state.runner import Runner
from gdviz.training.execute import complete
from tests.support import X, Y


def request_in_turn(*shapes):
    """Ask for the run of each shape, rest until all work is done, and return the last experiment."""
    runner = Runner(lambda action: action(), lambda _results: None)
    for hidden in shapes:
        experiment = points(X, Y).with_options(hidden=hidden, activation="leaky-relu", steps=3)
        runner.request(experiment, None, (), True)
    runner.worker.stop(finish=True)
    return experiment


def test_no_click_after_a_rest_compiles_anything():
    experiment = request_in_turn([2], [1])
    compiled = compiling._program.cache_info().misses
    for hidden in ([2], [1, 1], []):
        complete(experiment.data, experiment.spec.changed(hidden=hidden))
    assert compiling._program.cache_info().misses == compiled


@pytest.mark.parametrize(
    ("shapes", "expected"),
    [
        ([[1]], []),
        ([[7], [1]], []),
        ([[1], [1, 1]], [(1, 1, 1), (2, 1), (1, 2), (1,)]),
        ([[1, 2], [1, 1]], [(1,), (2, 1), (1, 2), (1, 1, 1)]),
    ],
)
def test_only_a_click_sets_it_off_and_the_same_click_comes_first(shapes, expected, monkeypatch):
    asked = []
    monkeypatch.setattr(next_shapes, "_compile", lambda _run, hidden, ticket: asked.append((hidden, ticket)))
    request_in_turn(*shapes)
    assert [hidden for hidden, ticket in asked if not ticket.stale] == expected
