"""How quickly the real window answers: python -m benchmarks.window (under a display, or Xvfb)"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEventLoop, QPoint, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from benchmarks.measure import once, report
from gdviz.engine.runtime import claim_process
from gdviz.state.edits.classes import dragged_threshold
from gdviz.state.playback import pace_of
from tests.user import LEFT, PLAIN, User, breathe

FRAME = 1 / 60
# The real start, with a timer that notes each turn of the window's thread until the first run is shown.
_START = """
import json, sys, time
from PySide6.QtCore import QTimer
from gdviz.cli import main
from gdviz.ui.window import Window

start, ticks = Window.start, []

def watched(window, request):
    def tick():
        ticks.append(time.time())
        if window.scene_is_ready():
            timer.stop()
            print(json.dumps(ticks))
            window.close()

    window.repaint()
    window.scene_is_ready = lambda: window.session.scene.last_step > 0
    timer = QTimer(window, interval=1)
    timer.timeout.connect(tick)
    timer.start()
    tick()
    start(window, request)

Window.start = watched
main([])
"""


def start_up() -> None:
    shown, stalls, imports = [], [], []
    for _repeat in range(4):
        begun = time.time()
        subprocess.run([sys.executable, "-c", "import tensorflow"], check=True, capture_output=True)
        imports.append(time.time() - begun)
        begun = time.time()
        ticks = json.loads(
            subprocess.run([sys.executable, "-c", _START], check=True, capture_output=True).stdout
        )
        shown.append(ticks[0] - begun)
        stalls.append(np.diff(ticks).max())
    share = min(shown) / min(imports)
    result = f"{min(shown):.2f} s, {share:.2f} of TensorFlow's import ({min(imports):.1f} s)"
    report("Until the window shows", result, "under 0.5", share < 0.5)
    stall = max(stalls[1:])
    report("Its longest stall while TensorFlow loads", f"{1e3 * stall:.0f} ms", "100 ms", stall <= 0.1)


def application() -> QApplication:
    """Set TensorFlow and Python's threads up as gdviz does for its window, and start Qt."""
    claim_process()
    sys.setswitchinterval(0.0005)
    return QApplication(["gdviz"])


def idle_until(has_happened: Callable[[], object]) -> None:
    """Sleep between events, as the real window does. Polling would take Python's lock from the workers."""
    clock = QTimer(interval=50)  # for what happens without an event
    clock.start()
    while not has_happened():
        QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)


def drag_times(user: User) -> list[float]:
    """From each mouse event until the run that it asked for is painted. It drags a point or a start."""
    run = user.run
    view = "map" if run.plan.spec.function else "fit"
    viewport = user.plot(view).viewport()
    start = user.point(view, *(run.plan.start if view == "map" else (run.data.x[0, 0], run.data.y[0])))
    times = []
    QTest.mousePress(viewport, LEFT, PLAIN, start)
    for angle in np.linspace(0, 12, 220):
        begun = time.perf_counter()
        QTest.mouseMove(viewport, start + QPoint(round(40 * np.cos(angle)), round(30 * np.sin(angle))))
        idle_until(lambda: user.session.up_to_date and user.session.results.finished)
        breathe()
        times.append(time.perf_counter() - begun)
    QTest.mouseRelease(viewport, LEFT, PLAIN, start)
    return times[20:]


def frame_times(user: User) -> list[float]:
    pace, times = pace_of(user.scene.runs, user.scene.last_step), []
    for seconds in np.linspace(0, pace.seconds[-1], 300):
        begun = time.perf_counter()
        user.session.go_to(int(pace.step_at(seconds)))
        breathe()
        times.append(time.perf_counter() - begun)
    return times


def threshold_times(user: User) -> list[float]:
    """From each move of the threshold's line until the scores that it asked for are painted."""
    user.session.go_to(None)
    user.session.begin_drag()
    times = []
    for threshold in np.tile(np.linspace(0.1, 0.9, 40), 2):
        begun = time.perf_counter()
        user.session.apply(dragged_threshold(threshold))
        idle_until(lambda: user.session.up_to_date and user.session.results.finished)
        breathe()
        times.append(time.perf_counter() - begun)
    user.session.end_drag()
    return times


@contextmanager
def window(source: str, **options: object) -> Iterator[User]:
    with tempfile.TemporaryDirectory() as folder:
        user = User(Path(folder), source, options).wait()
        yield user
        user.window.close()


def measure(
    what: str,
    frames: float,
    times_of: Callable[[User], list[float]],
    source: str,
    pinned: tuple[str, ...] = (),
    views: tuple[str, ...] = (),
) -> None:
    with window(source, steps=1_000) as user:
        spec = user.session.experiment.spec
        user.session.edit(lambda e: e.with_runs([spec, *(spec.changed(optimizer=name) for name in pinned)]))
        if views:
            user.session.change_display(views=views)
        median, slow = np.percentile(times_of(user.wait()), [50, 95])
    result = f"95% within {1e3 * slow:.1f} ms, {slow / FRAME:.2f} frames; median {1e3 * median:.1f} ms"
    report(what, result, "1 frame" if frames == 1 else f"{frames:g} frames", slow <= frames * FRAME)


def until_drawn(view: str, source: str, most: float) -> None:
    """From choosing a view that takes runs of its own until it is whole, with any compiling."""
    with window(source) as user:
        taken = once(lambda: (user.session.change_display(views=(view,)), user.wait()))
    report(
        f"From choosing `{view}` to its picture, on `{source}`",
        f"{taken:.2f} s",
        f"{most:g} s",
        taken <= most,
    )


def main() -> None:
    start_up()
    _app = application()
    seed = f"seed={np.random.default_rng().integers(1_000)}"
    hundred = f"sample:line,size=100,{seed}"
    rivals = ("momentum", "nesterov", "adagrad", "adam")
    measure("From a drag event to the repainted 1,000-step run, 100 points", 1, drag_times, hundred)
    measure("The same with four pinned runs", 1.5, drag_times, hundred, rivals)
    measure("A frame of playback, 100 points", 1, frame_times, hundred)
    measure("A frame of playback, 1,000,000 points", 1, frame_times, "sample:line,size=1000000")
    measure("A frame of playback, 2-8-8-1 with the Network view", 0.75, frame_times, f"sample:spiral,{seed}")
    measure("A frame of playback, the digits as pictures", 1, frame_times, "sample:digits")
    for rows, frames in ((1_000, 1), (100_000, 2)):
        source = f"sample:rare,size={rows},{seed}"
        views = ("threshold", "confusion")
        measure(f"A move of the threshold, {rows:,} rows", frames, threshold_times, source, views=views)
    until_drawn("basins", "function:himmelblau", 1)
    until_drawn("choose", f"sample:curve,{seed}", 1)


if __name__ == "__main__":
    main()
