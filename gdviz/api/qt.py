"""Qt aborts the process if Linux lacks a library or a display, so look first and say what to do."""

import ctypes
import os
import sys

from gdviz.core.errors import InputError
from gdviz.core.i18n import _

# Each library, and the Debian or Ubuntu package that holds it.
LIBRARIES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libX11.so.6": "libx11-6",
    "libxkbcommon.so.0": "libxkbcommon0",
}
_XCB = {"cursor": 0, "icccm": 4, "image": 0, "keysyms": 1, "randr": 0, "render": 0, "render-util": 0}
_XCB |= {"shape": 0, "shm": 0, "sync": 1, "util": 1, "xfixes": 0, "xkb": 1}
X11_LIBRARIES = {"libX11-xcb.so.1": "libx11-xcb1", "libxkbcommon-x11.so.0": "libxkbcommon-x11-0"}
X11_LIBRARIES |= {f"libxcb-{name}.so.{number}": f"libxcb-{name}{number}" for name, number in _XCB.items()}


def missing_packages(*, x11: bool) -> list[str]:
    missing = []
    for library, package in (LIBRARIES | X11_LIBRARIES if x11 else LIBRARIES).items():
        try:
            ctypes.CDLL(library)
        except OSError:
            missing.append(package)
    return missing


def check_qt(*, needs_display: bool) -> None:
    if sys.platform != "linux":
        return
    chosen = os.environ.get("QT_QPA_PLATFORM", "")
    if needs_display and not (chosen or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise InputError(
            _("There is no display to open a window on. “gdviz fit” and “gdviz export” need none.")
        )
    x11 = needs_display and (chosen == "xcb" or not (chosen or os.environ.get("WAYLAND_DISPLAY")))
    if missing := missing_packages(x11=x11):
        message = _("Qt needs system libraries that are missing. On Debian or Ubuntu, run: {command}")
        raise InputError(message.format(command="sudo apt-get install " + " ".join(missing)))
