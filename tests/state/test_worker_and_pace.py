import queue
import threading

import numpy as np
import pytest

import gdviz
from gdviz.core.experiment import points
from gdviz.state.playback import Playback, pace_of
from gdviz.state.runner import Runner
from gdviz.state.worker import Worker
from tests.support import X, Y, inner, noisy


def test_a_newer_request_replaces_an_older_one_and_stale_results_are_dropped():
    posted, begun, release, seen = queue.Queue(), threading.Event(), threading.Event(), []
    worker = Worker("test", posted.put)

    def job(number):
        def work(ticket):
            begun.set()
            release.wait()
            seen.append(f"ran {number}")
            ticket.deliver(lambda: seen.append(f"shown {number}"))

        return work

    worker.submit(job(0))
    begun.wait()
    for number in (1, 2, 3):
        worker.submit(job(number))
    release.set()
    worker.stop(finish=True)
    while not posted.empty():
        posted.get()()
    assert seen == ["ran 0", "ran 3", "shown 3"]


def test_an_error_in_a_job_reaches_the_window():
    posted = queue.Queue()
    worker = Worker("test", posted.put)
    worker.submit(lambda _ticket: 1 / 0)
    worker.stop(finish=True)
    with pytest.raises(ZeroDivisionError):
        posted.get()()


@pytest.mark.parametrize(
    "options", [{}, {"steps": 1_000_000}, {"steps": 3}, {"learning_rate": 5}, {"batch_size": 1}]
)
def test_play_shows_the_first_steps_and_ends_within_fifteen_seconds(options):
    run = inner(gdviz.fit(*noisy(), **options))
    pace = pace_of((run,), run.steps)
    playback = Playback().started(run.steps, True)
    shown = []
    while playback.playing:
        shown.append(run.steps if playback.saved_step is None else playback.saved_step)
        playback = playback.advanced(1 / 60, pace, run.steps, True)
    assert len(shown) <= 15 * 60 + 1 and (np.diff(shown) >= 0).all()
    assert all(shown.count(step) >= 12 for step in range(min(run.steps, 6)))
    assert playback.saved_step is None


def test_play_hurries_over_what_does_not_change():
    run = inner(gdviz.fit(X, Y, learning_rate=0.05, steps=500_000))
    assert pace_of((run,), run.steps).time_of(2_000) > 12


@pytest.mark.parametrize("options", [{"hypothesis": "a*exp(-k*x)"}, {"optimizer": "adadelta"}])
def test_the_data_is_shown_without_waiting_for_tensorflow(options, monkeypatch):
    monkeypatch.setattr("gdviz.training.auto.whole_trace", lambda plan: pytest.fail("a trial run"))
    shown = []
    runner = Runner(lambda action: action(), shown.append)
    runner.request(points(X, Y).with_options(**options), None, (), False)
    runner.worker.stop(finish=True)
    assert shown[-1].data.y.tolist() == list(Y) and shown[-1].runs[0].steps == 0
