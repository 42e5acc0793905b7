"""Remakes the pictures in this folder with the product itself: python -m assets.make_pictures [NAME ...]

Each shot does in a new window what its section of the guide tells the reader to do. The Korean guide's
pictures go in ko/, so those shots find buttons by their translated names.
"""

import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageQt
from PySide6.QtCore import QPoint, QRect
from PySide6.QtGui import QIcon, QPixmap
from PySide6.QtWidgets import QApplication, QWidget

import gdviz
from gdviz.core.i18n import _
from gdviz.ui.app import ICON
from gdviz.ui.export.dialog import figure_of
from gdviz.ui.export.figure import Figure
from gdviz.ui.export.writers import write_figure
from tests.support import EXAMPLES
from tests.user import User

HERE = Path(__file__).parent
X = np.array([1.0, 2, 3, 4])  # the data of docs/your-code.md
Y = 2 * X + 1


def around(user: User, *parts: QWidget | str) -> QPixmap:
    """Crop the window to these widgets. A name stands for the card of that view."""
    cards = {card.name: card for card in user.central.cards.cards if card.isVisible()}
    area = QRect()
    for part in parts:
        widget = cards[part] if isinstance(part, str) else part
        area |= QRect(widget.mapTo(user.window, QPoint()), widget.size())
    return user.window.grab(area.adjusted(-5, -5, 5, 5) & user.window.rect())


def example(user: User, title: str) -> User:
    return user.press(_("New…")).press(_(title), within=user.dialog())


def compare(user: User, preset: str) -> User:
    return user.keys("Ctrl+5").press(_(preset)).keys("End")


def gallery(user: User) -> QPixmap:
    return user.press(_("New…")).dialog().grab()


def line(user: User) -> QPixmap:
    return user.keys("Right", "Right", "Right").window.grab()


def working(user: User) -> QPixmap:
    user.press(_("Working"))
    return around(user, user.central.panels)


def rate(user: User) -> QPixmap:
    user.set("learning_rate", 0.07).keys("Right", "Right", "Right")
    return user.window.grab()


def table(user: User) -> QPixmap:
    user.keys("Ctrl+O").pick_file(EXAMPLES / "hours.csv").keys("End", "Ctrl+4")
    user.type_into(user.panel("results").typed, "9").keys("Return")
    return user.window.grab()


def scaling(user: User) -> QPixmap:
    compare(user.keys("Ctrl+O").pick_file(EXAMPLES / "hours.csv"), "Raw or standardized").keys("Ctrl+5")
    for card, view in (("Fit", "Raw map"), ("Cost vs W", "Scaled map")):
        user.menu(
            _(card), _("More"), _(view) + "\t"
        )  # the tab ends a title; each one's sentence names the other
    return around(user, "raw_map", "scaled_map")


def optimizers(user: User) -> QPixmap:
    compare(user, "All optimizers, best rates")
    return around(user, user.central.cards, user.central.panels, user.central.legend)


def batches(user: User) -> QPixmap:
    compare(user, "Three batch sizes").keys("Ctrl+5", "F6", "F6", "F6").press(_("log cost"))
    return around(user, "loss", user.central.legend)


def classes(user: User) -> QPixmap:
    example(user, "Two classes").keys("End")
    return around(user, user.central.cards)


def digits(user: User) -> QPixmap:
    return around(example(user, "Digits").keys("End"), user.central.cards)


def choose(user: User) -> QPixmap:
    example(user, "A curve").set("degree", 9).keys("End")
    return around(user.menu(_("Cost vs W"), _("Choose a model")), "fit", "choose")


def network(user: User) -> QPixmap:
    example(user, "A network").keys("End")
    return around(user, user.central.cards)


def backpropagation(user: User) -> QPixmap:
    user.menu(_("Fit"), _("Back-propagation")).keys("F6")
    return around(user, "graph")


def function(user: User) -> QPixmap:
    example(user, "A function").keys("End")
    return user.window.grab()


def export(user: User) -> QPixmap:
    return user.keys("Right", "Right", "Right", "Ctrl+E").dialog().grab()


def lesson(user: User) -> QPixmap:
    return user.menu("Lessons", "Your first line").press("The last").press("Explain").window.grab()


def present(user: User) -> QPixmap:
    user.set("learning_rate", 0.056).keys("Right", "Right", "F7", "Ctrl+K", "F5")
    user.window.showNormal()  # the offscreen display is smaller than a projector
    user.window.resize(1366, 768)
    return user.wait().window.grab()


def summing_loop(steps: int) -> Iterator[tuple[float, float]]:
    """Yield W and b after each step of a loop that sums where it should take the mean."""
    w = b = 0.0
    for _step in range(steps):
        error = w * X + b - Y
        w -= 0.01 * 2 * np.sum(error * X)
        b -= 0.01 * 2 * np.sum(error)
        yield w, b


def check(user: User) -> QPixmap:
    user.paste("\n".join(f"{x},{y}" for x, y in zip(X, Y, strict=True))).set("learning_rate", 0.01)
    lines = [f"step {step}: W = {w:.4f}, b = {b:.4f}" for step, (w, b) in enumerate(summing_loop(12), 1)]
    user.press("Check").panel("check").log.setPlainText("\n".join(lines))
    return around(user.press("Check my loop"), user.central.cards, user.central.panels)


def watch(user: User) -> QPixmap:
    watched = gdviz.watch(X, Y, learning_rate=0.01)
    for w, b in summing_loop(100):
        watched(w, b)
    user.window.start(watched._results())  # as `watched.show()` does in a process of its own
    user.wait()
    return around(user, user.central.cards, user.central.verdict)


IN_BOTH_LANGUAGES = (
    *(line, working, rate, table, scaling, optimizers, batches, gallery),
    *(classes, digits, choose, network, backpropagation, function, export),
)
# Each picture's name, with the language of its window and the steps that lead to it.
SHOTS = {shot.__name__: ("en", shot) for shot in (*IN_BOTH_LANGUAGES, lesson, present, check, watch)}
SHOTS |= {f"ko/{shot.__name__}": ("ko", shot) for shot in IN_BOTH_LANGUAGES}


def write_descent(user: User) -> None:
    shown = figure_of(user.workspace)
    write_figure(HERE / "descent.gif", Figure(shown.scene, shown.names, (880, 520)))


def write_png(picture: QPixmap, path: Path) -> None:
    """A palette of 256 colours makes the file a third of the size."""
    image = ImageQt.fromqpixmap(picture).convert("RGB")
    image.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2, dither=Image.Dither.NONE).save(
        path, optimize=True
    )


def main(names: list[str]) -> None:
    if sys.platform == "linux":
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    _app = QApplication(["gdviz"])
    if not names:
        QIcon(str(ICON)).pixmap(512, 512).save(str(HERE / "icon.png"))
    for name in names or ["descent", *SHOTS]:
        os.environ["LANGUAGE"] = "en" if name == "descent" else SHOTS[name][0]
        with tempfile.TemporaryDirectory() as folder:
            user = User(Path(folder)).wait()
            if name == "descent":
                write_descent(user)
            else:
                write_png(SHOTS[name][1](user), HERE / f"{name}.png")
            user.window.close()


if __name__ == "__main__":
    main(sys.argv[1:])
