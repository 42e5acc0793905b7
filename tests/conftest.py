import os
import sys
import threading

import pytest

if sys.platform == "linux":
    os.environ["QT_QPA_PLATFORM"] = os.environ.get("GDVIZ_TEST_PLATFORM", "offscreen")
os.environ["LANGUAGE"] = "en"

from gdviz.core.i18n import set_language


@pytest.fixture(autouse=True)
def english_and_no_leaked_threads(tmp_path, monkeypatch):
    monkeypatch.setenv("GDVIZ_HOME", str(tmp_path / "home"))
    yield
    set_language("en")
    assert not [thread.name for thread in threading.enumerate() if thread.name.startswith("gdviz")]


@pytest.fixture
def open_window(qtbot, tmp_path):
    """Opens real windows that share one home folder, and checks that they leave nothing behind."""
    from PySide6.QtCore import QEvent, QTimer
    from PySide6.QtWidgets import QApplication

    from tests.user import User

    users = []

    def opened(source="", wait=True, **options):
        users.append(User(tmp_path / "home", source, options))
        return users[-1].wait() if wait else users[-1]

    yield opened
    for user in users:
        user.window.shut_down()
        assert not [
            timer
            for timer in user.window.findChildren(QTimer)
            if timer.isActive() and not timer.isSingleShot()
        ]
        user.window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    assert not [widget for widget in QApplication.topLevelWidgets() if widget.isVisible()]


@pytest.fixture
def user(open_window):
    return open_window()
