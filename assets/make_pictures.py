"""Remakes the pictures in this folder with the product itself: python -m assets.make_pictures"""

import os
import sys
import tempfile
from pathlib import Path

from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from gdviz.ui.app import ICON
from gdviz.ui.export.dialog import figure_of
from gdviz.ui.export.figure import Figure
from gdviz.ui.export.writers import write_figure
from tests.user import User

HERE = Path(__file__).parent


def main() -> None:
    os.environ["LANGUAGE"] = "en"
    if sys.platform == "linux":
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    _app = QApplication(["gdviz"])
    QIcon(str(ICON)).pixmap(512, 512).save(str(HERE / "icon.png"))
    with tempfile.TemporaryDirectory() as folder:
        user = User(Path(folder)).wait()
        shown = figure_of(user.workspace)
        write_figure(HERE / "descent.gif", Figure(shown.scene, shown.names, (880, 520)))
        user.set("start", "-0.4, 0").set("steps", 400).set("learning_rate", 0.056).keys("Ctrl+P")
        user.set("learning_rate", 0.01).keys("Right", "Right", "Right")
        user.window.grab().save(str(HERE / "window.png"))
        user.menu("Lessons", "Your first line").press("The last").press("Explain")
        user.window.grab().save(str(HERE / "lesson.png"))
        user.window.close()


if __name__ == "__main__":
    main()
