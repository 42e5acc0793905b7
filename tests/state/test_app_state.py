"""The edits without a window, and the one loop from a state to its work and its picture."""

import random
import threading
from contextlib import suppress
from dataclasses import replace

import pytest

from gdviz.core.errors import InputError
from gdviz.core.experiment import points
from gdviz.lessons import course
from gdviz.state import scheduler
from gdviz.state.app_state import AppState, Baseline, Document, Origin
from gdviz.state.edits import basic as edits
from gdviz.state.edits import lessons as lesson_edits


def random_edit(state, rng):
    other = points([1, 2], [3, rng.random()])
    return rng.choice(
        [
            lambda: edits.set_options(state, {"seed": rng.randrange(1, 10**9)}),
            lambda: edits.edit_experiment(state, lambda e: e.with_frame(e.frame.with_row({}))),
            lambda: edits.open_document(state, Document(other, Origin()), Baseline(other)),
            lambda: lesson_edits.open_step(state, rng.choice(list(course().values()))),
            lambda: lesson_edits.leave(state),
        ]
    )()


@pytest.mark.parametrize("seed", range(5))
def test_undo_and_redo_retrace_every_edit_with_its_lesson_and_its_controls(seed):
    rng = random.Random(seed)
    states = [AppState.first()]
    while len(states) < 60:
        with suppress(InputError):  # a lesson refuses what it does not offer
            if (state := random_edit(states[-1], rng)) is not states[-1]:
                states.append(state)
    state = states[-1]
    for move, expected in ((edits.undo, states[-2::-1]), (edits.redo, states[1:])):
        for wanted in expected:
            state = move(state)
            assert state.document is wanted.document
            assert (state.modified, state.display.controls) == (wanted.modified, wanted.display.controls)
        assert move(state) is state


def test_undo_is_bounded_and_still_knows_the_work_behind_a_long_lesson():
    state = mine = edits.set_options(AppState.first(), {"steps": 5})
    for _ in range(400):
        state = lesson_edits.open_step(state, course()["first-line"])
    assert (len(state.undo), len(state.baselines)) == (300, 302)
    state = lesson_edits.leave(state)
    assert state.document == mine.document
    assert state.modified


def test_a_change_that_comes_while_drawing_waits_for_its_end(user):
    session = user.session
    draw = session.draw
    seen = []

    def meddling(state):
        if not seen:
            session.change(lit_row=2)
        draw(state)
        seen.append(session.state is state)

    session.draw = meddling
    session.apply(replace)
    assert session.state.lit_row is None
    assert user.wait().scene.lit_row == 2
    assert all(seen)


@pytest.fixture
def judges(monkeypatch):
    """The thread of each verdict. While the gate is shut, none is reached."""
    judge = scheduler.diagnose
    threads = []
    gate = threading.Event()
    gate.set()

    def watched(*arguments):
        threads.append(threading.current_thread().name)
        gate.wait(60)
        return judge(*arguments)

    monkeypatch.setattr(scheduler, "diagnose", watched)
    yield threads, gate
    gate.set()


def test_a_verdict_is_never_reached_on_the_windows_thread(judges, user):
    threads, _gate = judges
    user.click_at("fit", 3, 1).keys("Ctrl+P", "End").menu("View", "언어", "한국어")
    for name in ("results", "compare", "code", "working", "steps"):
        user.panel(name)
    assert "수렴" in user.central.verdict.words.text()
    assert len(threads) >= 3
    assert set(threads) == {"gdviz verdict"}


def test_a_slow_verdict_holds_up_no_picture_and_no_old_one_is_shown(user, judges):
    threads, gate = judges
    user.keys("End")
    gate.clear()
    user.session.begin_drag()
    user.session.set_options(learning_rate=0.01)
    user.until(lambda: threads)
    for rate in (0.02, 0.03, 5):
        user.session.set_options(learning_rate=rate)
        user.until(lambda: user.session.up_to_date and user.session.results.finished)
        assert user.plot("loss").shown.run.plan.rate == rate
    assert user.central.verdict.words.text().endswith(": diverged.")
    gate.set()
    assert user.wait().central.verdict.words.text() == user.result.verdict
    assert len(threads) == 2
