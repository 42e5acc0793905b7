import gc
import os
import sys
import threading

import pytest

if sys.platform == "linux":
    os.environ["QT_QPA_PLATFORM"] = os.environ.get("GDVIZ_TEST_PLATFORM", "offscreen")
os.environ["LANGUAGE"] = "en"
if "PYTEST_XDIST_WORKER" in os.environ:  # the other worker has the other core
    for pool in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "TF_NUM_INTRAOP_THREADS"):
        os.environ.setdefault(pool, "1")

from gdviz.core.i18n import set_language
from gdviz.engine.runtime import claim_process
from tests import economies

claim_process()  # tests/engine/test_guest.py runs gdviz in processes that are not its own
gc.set_threshold(50_000, 20, 100)  # each full collection walks through TensorFlow, Keras and PyTorch

LONG_GROUPS = [
    "journeys",
    "loops",
    "networks",
    "diagnosis",
    "explain",
    "notebooks",
    "engine",
    "views",
    "training",
]


def _group_of(item):
    """The tests of a folder train the same models, so one worker takes them all, and compiles each once."""
    folder = item.path.parent.name
    return "journeys" if folder == "lessons" else folder  # the journeys go through every lesson


def pytest_collection_modifyitems(items):
    """Long groups start first, so that neither worker is left alone with one at the end."""
    places = {group: place for place, group in enumerate(LONG_GROUPS)}
    items.sort(key=lambda item: item.path.parent.name != "lessons")  # close to journeys/test_classroom.py
    items.sort(key=lambda item: places.get(_group_of(item), len(places)))
    for item in items:
        item.add_marker(pytest.mark.xdist_group(_group_of(item)))


def pytest_collection_finish():
    if "gdviz.engine.compiling" in sys.modules:  # a few quick tests need not wait for TensorFlow
        economies.keep_more_programs()
    if "tensorflow" in sys.modules:
        economies.trace_without_stacks()
        economies.start_keras_epochs_quickly()
    gc.freeze()  # modules stay to the end, and no collection need walk through them


@pytest.fixture(autouse=True)
def english_and_no_leaked_threads(tmp_path, monkeypatch):
    monkeypatch.setenv("GDVIZ_HOME", str(tmp_path / "home"))
    yield
    set_language("en")
    if keras := sys.modules.get("keras"):  # a script that a test runs switches Keras to float64
        keras.config.set_floatx("float32")
        keras.config.set_dtype_policy("float32")
    assert not [thread.name for thread in threading.enumerate() if thread.name.startswith("gdviz")]


@pytest.fixture
def open_window(qtbot, tmp_path, monkeypatch):
    """Opens real windows that share one home folder, and checks that they leave nothing behind."""
    from PySide6.QtCore import QEvent, QTimer
    from PySide6.QtWidgets import QApplication

    from tests.user import User, without_the_autosave_pause

    # A window freezes every object once TensorFlow is loaded, itself included, and then is never freed.
    # So freeze here instead, after the last test's windows are gone.
    gc.collect()
    gc.freeze()
    monkeypatch.setattr(gc, "freeze", lambda: None)
    users = []

    def opened(source="", wait=True, **options):
        users.append(User(tmp_path / "home", source, options))
        return users[-1].wait() if wait else users[-1]

    yield opened
    for user in users:
        with without_the_autosave_pause():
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
