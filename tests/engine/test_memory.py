"""Only a bounded number of compiled loops stay alive."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache

import numpy as np
import pytest

import gdviz
from gdviz.engine import compiling, replay
from gdviz.engine.descent import chunks, costs_and_gradients, costs_at, sweep
from tests.engine.test_replay import FUNCTION, plan_of

PROGRAM = compiling._program  # as it is before tests/economies.py puts a larger cache in front


@pytest.fixture
def made(monkeypatch):
    """Weak references to each graph and session that is made, while one program at most is held."""
    assert PROGRAM.cache_parameters()["maxsize"] == compiling.MOST_PROGRAMS
    monkeypatch.setattr(compiling, "_program", lru_cache(1)(PROGRAM.__wrapped__))
    references = []
    session_for = compiling.session_for

    def noted(graph):
        session = session_for(graph)
        references.extend([weakref.ref(graph), weakref.ref(session)])
        return session

    monkeypatch.setattr(compiling, "session_for", noted)
    return references


def test_every_kind_of_loop_is_freed_with_its_graph_and_session(made, monkeypatch):
    for options in ({"function": FUNCTION}, {"model": "softmax", "hidden": [2], "rows": 1_100}):
        list(chunks(plan_of(**options)))
    plan = plan_of(model="logistic")
    points = np.zeros((2, plan.objective.size))
    sweep(plan, points, np.ones(2), np.zeros(2))
    costs_at(plan, points, np.arange(2))
    costs_and_gradients(plan, points)
    monkeypatch.setattr(replay, "_WORK_BEFORE_COMPILING", 0)
    loop = replay.Loop(np.ones((1, plan.objective.size)), 0, 0.0)
    replay.Replayer(plan).replay(plan, loop, points, points + 1, np.ones(2), np.array([30]))
    gc.collect()
    assert [reference() is not None for reference in made] == [False] * 10 + [True] * 2


def test_a_loop_that_one_thread_drops_goes_on_in_another(made):
    def descend(power):
        return gdviz.minimize(f"x^{power}", start=[1], learning_rate=1e-6, steps=100_000).cost

    with ThreadPoolExecutor(2) as threads:
        together = list(threads.map(descend, (2, 4)))
    assert together == [descend(2), descend(4)]
