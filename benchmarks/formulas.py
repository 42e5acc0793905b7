"""Typed formulas in the real window: python -m benchmarks.formulas (under a display, or Xvfb)"""

import tempfile
import time
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from benchmarks.measure import report
from benchmarks.window import application, drag_times, measure
from tests.user import User, breathe

_RIVALS = ("momentum", "nesterov", "adagrad", "rmsprop", "adam")
_FUNCTIONS = (
    "(x - 2)^2 + 3*y^2 + x*y",
    "sin(x) + cos(y) + (x^2 + y^2)/10",
    "log(1 + (x - 3)^2) + sqrt(1 + y^2)",
    "(x + 2*y - 7)^2 + (2*x + y - 5)^2",
    "w^4 - 3*w^3 + 2",
    "(a - 2)^2 + (b - a^2)^2 + (c + b)^2",
)
_HYPOTHESES = ("a*x^p", "a*x/(k + x)", "a*log(1 + x) + c", "a*x^2 + b*sqrt(x) + c")


def typing(what: str, source: str, option: str, texts: tuple[str, ...]) -> None:
    """From Enter until the run's first steps are painted. Each formula is new, so each is compiled."""
    times = []
    with tempfile.TemporaryDirectory() as folder:
        user = User(Path(folder), source, {option: "a*x + c"} if option == "hypothesis" else None).wait()
        for text in texts:
            field = user.central.sidebar.controls[option].field
            user.type_into(field, text)
            begun = time.perf_counter()
            QTest.keyClick(field, Qt.Key.Key_Return)
            assert getattr(user.session.experiment.spec, option) == text
            user.until(lambda: user.session.up_to_date and user.scene.last_step > 0)
            breathe()
            times.append(time.perf_counter() - begun)
            user.wait()
        user.window.close()
    report(what, f"median {np.median(times):.2f} s, slowest {max(times):.2f} s", "1 s", max(times) < 1)


def main() -> None:
    _app = application()
    measure(
        "Dragging the start of six optimizers on Rosenbrock", 2, drag_times, "function:rosenbrock", _RIVALS
    )
    typing("From a new function to its run", "function:bowl", "function", _FUNCTIONS)
    typing("From a new hypothesis to its run", "", "hypothesis", _HYPOTHESES)


if __name__ == "__main__":
    main()
