"""Beside Orange3-Educational's gradient descent, in an environment of its own: python -m benchmarks.peer"""

import json
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

import numpy as np
from PySide6.QtWidgets import QApplication

from benchmarks.engine import FIVE, fitting
from benchmarks.measure import report, seconds
from benchmarks.window import frame_times
from tests.user import User

_ENVIRONMENT = Path(__file__).parents[1] / "build" / "orange"
_ORANGE = """
import json, os, time
os.environ["PYQTGRAPH_QT_LIB"] = "PyQt5"
import numpy as np
import PyQt5.QtWebEngineWidgets
from PyQt5.QtWidgets import QApplication
from Orange.data import ContinuousVariable, Domain, Table
from orangecontrib.educational.widgets.owgradientdescent import OWGradientDescent
from orangecontrib.educational.widgets.utils.linear_regression import LinearRegression

x = np.arange(1.0, 6.0)
domain = Domain([ContinuousVariable("x")], ContinuousVariable("y"))
table = Table.from_numpy(domain, x[:, None], x + [0, 1, 0, 1, 0])
learner = LinearRegression(alpha=0.01, theta=np.zeros(2), data=table, intercept=True)
begun = time.perf_counter()
for _ in range(20_000):
    learner.step()
rate = 20_000 / (time.perf_counter() - begun)

app, frames = QApplication([]), []
widget = OWGradientDescent()
widget.set_data(table)
widget.resize(1366, 768)
widget.show()
widget.change_theta(0.0, 0.0)
for _ in range(120):
    begun = time.perf_counter()
    widget.step()
    app.processEvents()
    app.processEvents()
    frames.append(time.perf_counter() - begun)
print(json.dumps([rate, np.median(frames[20:])]), flush=True)
os._exit(0)
"""


def main() -> None:
    python = _ENVIRONMENT / "bin" / "python"
    if not python.exists():
        venv.create(_ENVIRONMENT, with_pip=True)
        packages = ["Orange3-Educational==0.8.1", "PyQt5", "PyQtWebEngine"]
        subprocess.run([python, "-m", "pip", "install", "--quiet", *packages], check=True)
    their_rate, their_frame = json.loads(
        subprocess.run([python, "-c", _ORANGE], check=True, stdout=subprocess.PIPE).stdout
    )
    rate = 1e6 / seconds(fitting(FIVE, FIVE, learning_rate=0.01, steps=1_000_000))
    report(
        "Steps a second on five points",
        f"{rate:,.0f}; {rate / their_rate:.0f} times Orange's {their_rate:,.0f}",
        "none",
    )

    sys.setswitchinterval(0.0005)
    _app = QApplication(["gdviz"])
    with tempfile.TemporaryDirectory() as folder:
        user = User(Path(folder), "sample:line,size=5").wait()
        four = np.median(frame_times(user))
        user.session.change_display(views=("map",))
        one = np.median(frame_times(user.wait()))
        user.window.close()
    result = f"{1e3 * one:.1f} ms for the map alone, {1e3 * four:.1f} ms for four views"
    report("Drawing a step", f"{result}; Orange's map takes {1e3 * their_frame:.1f} ms", "none")


if __name__ == "__main__":
    main()
