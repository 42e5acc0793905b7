"""Drives the real window with real mouse and key events."""

import threading
import time
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtGui import QGuiApplication, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog, QFileDialog, QLineEdit, QListView, QPushButton
from shiboken6 import isValid

from gdviz.api.result import Run
from gdviz.sources import Request
from gdviz.state import autosave
from gdviz.ui.window import Window

LEFT, RIGHT = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton
PLAIN = Qt.KeyboardModifier.NoModifier

_pause_is_over = threading.Event()
autosave.time = SimpleNamespace(sleep=_pause_is_over.wait)


@contextmanager
def without_the_autosave_pause():
    """For a test that only waits for the pause to end. Anywhere else it has its real length."""
    _pause_is_over.set()
    try:
        yield
    finally:
        _pause_is_over.clear()


def breathe():
    QApplication.processEvents()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


class User:
    def __init__(self, home, source="", options=None):
        QApplication.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
        if QApplication.style().name() != "fusion":  # setting it polishes every open window again
            QApplication.setStyle("Fusion")
        self.window = Window(home)
        self.window.setWindowState(Qt.WindowState.WindowNoState)
        self.window.resize(1366, 768)
        self.window.show()
        self.window.activateWindow()
        self.window.start(Request(str(source), options=options or {}))
        self.home = home
        self.workspace = self.window.workspace
        self.session = self.window.session

    @property
    def central(self):
        return self.window.central

    @property
    def scene(self):
        return self.session.scene

    @property
    def run(self):
        return self.scene.run

    @property
    def result(self):
        """The run as Python's users would see it."""
        return Run(self.scene.run)

    @property
    def message(self):
        return self.session.notices.latest.text if self.session.notices.latest else ""

    def until(self, happened, seconds=120):
        deadline = time.monotonic() + seconds
        while not happened():
            assert time.monotonic() < deadline, "the window hangs"
            breathe()
            time.sleep(0.001)
        return self

    def wait(self):
        """Until a pass over the events asks for no new work, since one result may ask for another."""
        while True:
            self.until(lambda: not any(worker.busy for worker in self.session.workers))
            # A quick job may come and go within the pass, and look idle with its result still queued.
            requests = self._requests()
            for _ in range(4):
                breathe()
            if self._requests() == requests:
                return self

    def _requests(self):
        return [worker._ticket for worker in self.session.workers]

    def autosaved(self):
        with without_the_autosave_pause():
            self.until(lambda: not self.session.autosave.worker.busy)
        return self.wait()

    def plot(self, name):
        return next(card.plot for card in self.central.cards.cards if card.name == name and card.isVisible())

    def point(self, name, x, y):
        plot = self.plot(name)
        pixel = plot._zoom * plot.mapping.pixels(
            np.array([x, y], float)
        )  # a presentation magnifies its views
        return QPoint(*pixel.round().astype(int).tolist())

    def click_at(self, name, x, y, button=LEFT):
        QTest.mouseClick(self.plot(name).viewport(), button, PLAIN, self.point(name, x, y))
        return self.wait()

    def drag(self, name, start, end, during=None):
        ends = self.point(name, *start), self.point(name, *end)
        return self.drag_on(self.plot(name).viewport(), *ends, during)

    def drag_on(self, widget, start, end, during=None):
        QTest.mousePress(widget, LEFT, PLAIN, start)
        for share in np.linspace(0.25, 1, 4).tolist():
            QTest.mouseMove(widget, start + (end - start) * share)
            (during or breathe)()
            if not isValid(widget):
                return self.wait()
        QTest.mouseRelease(widget, LEFT, PLAIN, end)
        return self.wait()

    def keys(self, *keys):
        for key in keys:
            if QApplication.activeWindow() is None:  # no window manager hands it back after a dialog
                self.window.activateWindow()
                breathe()
            target = QApplication.focusWidget() or self.window
            combination = QKeySequence(key)[0]
            QTest.keyClick(target, combination.key(), combination.keyboardModifiers())
            breathe()
        return self.wait()

    def paste(self, text):
        QGuiApplication.clipboard().setText(text)
        return self.keys("Ctrl+V")

    def buttons(self, within=None):
        return [
            b for b in (within or self.window).findChildren(QPushButton) if b.isVisible() and b.isEnabled()
        ]

    def press(self, text, within=None):
        found = [b for b in self.buttons(within) if text in (b.text().strip(), b.accessibleName())]
        assert found, f"no button {text!r} among {[b.text() for b in self.buttons(within)]}"
        QTest.mouseClick(found[0], LEFT)
        return self.wait()

    def menu(self, title, *path, within=None):
        menu = next(
            b for b in self.buttons(within) if b.menu() and title in (b.accessibleName(), b.text())
        ).menu()
        menu.aboutToShow.emit()
        for text in path:
            action = next(action for action in menu.actions() if text in action.text())
            menu = action.menu()
        action.trigger()
        return self.wait()

    def type_into(self, field, text):
        field.setFocus()
        field.selectAll()
        QTest.keyClicks(field, text) if text else QTest.keyClick(field, Qt.Key.Key_Backspace)
        return self.wait()

    def set(self, option, value):
        """Through its control in the sidebar."""
        field = self.central.sidebar.controls[option].field
        if not field.isVisible():
            self.session.change(unfolded=frozenset({"model", "descent", "rule"}))
        if isinstance(field, QLineEdit):
            self.type_into(field, str(value))
            QTest.keyClick(field, Qt.Key.Key_Return)
        elif isinstance(value, bool):
            field.click() if field.isChecked() != value else None
        else:
            self.choose(field, value)
        return self.wait()

    def choose(self, box, value):
        assert box.findData(value) >= 0, value
        box.setCurrentIndex(box.findData(value))
        box.activated.emit(box.currentIndex())
        return self.wait()

    def dialog(self, kind=QDialog):
        return next((dialog for dialog in self.window.findChildren(kind) if dialog.isVisible()), None)

    def pick_file(self, path):
        dialog = self.dialog(QFileDialog)
        # Typing would drop the selection. Left as it is, the selected file wins over the name.
        dialog.findChild(QListView, "listView").selectionModel().clear()
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        dialog.accept()
        return self.wait()

    def panel(self, name):
        self.session.change_display(panel=name)
        self.wait()
        return self.central.panels.made[name]


def cells(grid):
    model = grid.model()
    return [[model.index(r, c).data() for c in range(model.columnCount())] for r in range(model.rowCount())]
