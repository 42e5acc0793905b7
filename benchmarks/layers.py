"""From + or − on a layer to its run, in the real window: python -m benchmarks.layers (under a display)

The clicks are drawn anew each time. Half of them repeat the click before.
"""

import random
import tempfile
import time
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEventLoop, QPoint, QTimer
from PySide6.QtTest import QTest

from benchmarks.measure import report
from benchmarks.window import application, idle_until
from gdviz.state.edits.layers import resized
from tests.user import LEFT, PLAIN, User, breathe

CLICKS = 20
GOAL = 0.1  # seconds
MOST_LAYERS = 3


def click_times(user: User, rest: float) -> list[tuple[float, float]]:
    """Time each click until its run is first painted, and until it is painted with its last step."""
    times, last = [], None
    for _click in range(CLICKS):
        hidden = user.session.experiment.spec.hidden
        plot = user.plot("network")
        layout = plot.view.layout(plot.shown, plot.mapping)
        buttons = {(button.layer, button.change): button for button in layout.buttons}
        allowed = [click for click in buttons if 0 < len(resized(hidden, *click)) <= MOST_LAYERS]
        last = last if last in allowed and random.random() < 0.5 else random.choice(allowed)
        place = QPoint(*buttons[last].centre.round().astype(int).tolist())
        QTest.mouseMove(plot.viewport(), place)
        resting = QEventLoop()
        QTimer.singleShot(round(1_000 * rest), resting.quit)
        resting.exec()
        begun = time.perf_counter()
        QTest.mouseClick(plot.viewport(), LEFT, PLAIN, place)
        assert user.session.experiment.spec.hidden == resized(hidden, *last)
        idle_until(lambda: user.session.up_to_date and user.run.steps > 0)
        breathe()
        first = time.perf_counter() - begun
        idle_until(lambda: has_last_step(user))
        breathe()
        times.append((first, time.perf_counter() - begun))
    return times


def has_last_step(user: User) -> bool:
    """A run whose status still awaits trials is shown whole, but not yet as finished."""
    run = user.run
    whole = next(iter(user.session.scheduler._runner._growing.values())).run
    return whole.finished and run.steps == whole.steps


def main() -> None:
    _app = application()
    for source, hidden, rest in (("sample:circle", [3], 2.0), ("sample:spiral", [6, 5], 0.5)):
        with tempfile.TemporaryDirectory() as folder:
            user = User(Path(folder), source, {"hidden": hidden}).wait()
            times = np.array(click_times(user, rest))
            user.window.close()
        for what, taken in zip(("first picture", "last step"), times.T, strict=True):
            quick = int((taken <= GOAL).sum())
            result = f"{quick} of {CLICKS} within {GOAL} s; median {np.median(taken):.3f} s"
            title = f"From + or − to the run's {what}, {source}, {rest:g} s between clicks"
            report(title, f"{result}, longest {taken.max():.2f} s", "9 in 10", quick >= 0.9 * CLICKS)


if __name__ == "__main__":
    main()
