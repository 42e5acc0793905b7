"""Whether gdviz can be installed here, found out before anything is downloaded."""

from __future__ import annotations

import ctypes
import importlib.util
import os
import platform
import re
import shutil
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from words import _

OLDEST_PYTHON = (3, 11)
NEWEST_PYTHON = (3, 14)  # that TensorFlow has wheels for
_OLDEST_MACOS = (14,)
_OLDEST_WINDOWS = (10,)
_OLDEST_GLIBC = {"x86_64": (2, 34), "aarch64": (2, 39)}  # Qt's wheels
_LONGEST_WINDOWS_PATH = 259
_LONGEST_PATH_IN_A_WHEEL = 163  # TensorFlow's
_CPP_RUNTIME = "https://aka.ms/vs/17/release/vc_redist.x64.exe"
_PYTHON_DOWNLOADS = "https://www.python.org/downloads/"


@dataclass(frozen=True)
class Machine:
    system: str  # as sys.platform
    release: tuple[int, ...]  # of Windows, macOS or glibc
    processor: str  # that this Python was built for
    python: tuple[int, int]
    free_gigabytes: float
    is_usual_python: bool = True  # CPython with the GIL
    is_emulated: bool = False  # an Intel Python on Apple silicon
    has_avx: bool = True
    has_venv: bool = True
    has_long_paths: bool = True
    has_cpp_runtime: bool = True


def this_machine(folder: Path) -> Machine:
    releases = {"win32": platform.version, "darwin": lambda: platform.mac_ver()[0]}
    release = releases.get(sys.platform, lambda: platform.libc_ver()[1])()
    # On Windows, platform.machine() names the computer, and not the Python that runs on it.
    processor = sysconfig.get_platform().replace("win-", "") if os.name == "nt" else platform.machine()
    return Machine(
        system=sys.platform,
        release=tuple(map(int, re.findall(r"\d+", release))),
        processor=processor if sys.maxsize > 2**32 else "32-bit",
        python=sys.version_info[:2],
        free_gigabytes=shutil.disk_usage(folder).free / 1e9,
        is_usual_python=sys.implementation.name == "cpython"
        and not sysconfig.get_config_var("Py_GIL_DISABLED"),
        is_emulated=processor == "x86_64" and "ARM64" in platform.version(),
        has_avx=processor != "x86_64" or sys.platform != "linux" or _has_avx(),
        has_venv=importlib.util.find_spec("ensurepip") is not None,
        has_long_paths=os.name != "nt" or _has_long_paths(),
        has_cpp_runtime=os.name != "nt" or _has_cpp_runtime(),
    )


def _has_avx() -> bool:
    return "avx" in Path("/proc/cpuinfo").read_text("utf-8").split()


def _has_long_paths() -> bool:
    import winreg

    try:
        with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, r"SYSTEM\CurrentControlSet\Control\FileSystem") as key:
            return bool(winreg.QueryValueEx(key, "LongPathsEnabled")[0])
    except OSError:
        return False


def _has_cpp_runtime() -> bool:
    try:
        return all(ctypes.WinDLL(name) for name in ("msvcp140.dll", "msvcp140_1.dll"))
    except OSError:
        return False


def obstacles(machine: Machine, environment: Path, gigabytes: float) -> list[str]:
    """Each with what to do. Where no wheel exists, nothing else is worth mending."""
    reason = _why_no_wheel(machine)
    if reason:
        return [f"{reason} {colab()}"]
    found = [_wrong_python(machine)]
    if not machine.has_venv:
        message = _("This Python cannot make environments. On Debian or Ubuntu, run: {command}")
        found.append(message.format(command=f"sudo apt-get install python{_dotted(machine.python)}-venv"))
    if machine.free_gigabytes < gigabytes:
        message = _("Installing needs {needed} GB, and this disk has {free} GB free. Make room first.")
        found.append(message.format(needed=gigabytes, free=int(10 * machine.free_gigabytes) / 10))
    longest = len(str(environment / "Lib" / "site-packages")) + 1 + _LONGEST_PATH_IN_A_WHEEL
    if not machine.has_long_paths and longest > _LONGEST_WINDOWS_PATH:
        message = _(
            "This folder's path is too long for Windows: TensorFlow's files would not fit below it. "
            "Move the folder to a short path, such as {path}, and start again."
        )
        found.append(message.format(path=r"C:\gdviz"))
    if not machine.has_cpp_runtime:
        message = _("TensorFlow needs Microsoft's Visual C++ runtime. Install it first, from {address}")
        found.append(message.format(address=_CPP_RUNTIME))
    return list(filter(None, found))


def colab() -> str:
    return _("gdviz also runs in a Colab notebook, in your browser: see docs/reference/notebooks.md.")


def _why_no_wheel(machine: Machine) -> str:
    if machine.system == "darwin":
        name = "macOS"
        oldest = _OLDEST_MACOS
        if machine.is_emulated:  # it reports an old system too
            return ""
        if machine.processor != "arm64":
            return _("TensorFlow is no longer built for Macs with an Intel processor.")
    elif machine.system == "win32":
        name = "Windows"
        oldest = _OLDEST_WINDOWS
    elif machine.system == "linux" and machine.processor in _OLDEST_GLIBC and machine.release:
        name = "glibc"
        oldest = _OLDEST_GLIBC[machine.processor]
    else:
        return _("TensorFlow and Qt are not built for this system.")
    if machine.release < oldest:
        message = _("gdviz's libraries need {system} {oldest} or newer, and this computer has {release}.")
        return message.format(system=name, oldest=_dotted(oldest), release=_dotted(machine.release[:2]))
    return "" if machine.has_avx else _("TensorFlow needs a processor with AVX, and this one lacks it.")


def _wrong_python(machine: Machine) -> str:
    if not OLDEST_PYTHON <= machine.python <= NEWEST_PYTHON:
        message = _("This is Python {version}, and gdviz needs {oldest} to {newest}.")
        problem = message.format(
            version=_dotted(machine.python), oldest=_dotted(OLDEST_PYTHON), newest=_dotted(NEWEST_PYTHON)
        )
    elif machine.is_emulated:
        problem = _("This Python is built for Intel Macs, and TensorFlow needs one for Apple silicon.")
    elif machine.system == "win32" and machine.processor != "amd64":
        problem = _("On Windows, TensorFlow needs the 64-bit Python for x64, and not a 32-bit or ARM64 one.")
    elif not machine.is_usual_python:
        problem = _("TensorFlow needs the usual Python, and not a free-threaded one or PyPy.")
    else:
        return ""
    newest = _dotted(NEWEST_PYTHON)
    python = f"py -{newest}" if machine.system == "win32" else f"python{newest}"
    remedy = _("Get Python {version} from {address} and run: {command}")
    remedy = remedy.format(version=newest, address=_PYTHON_DOWNLOADS, command=f"{python} packaging/start.py")
    return f"{problem} {remedy}\n{colab()}"


def _dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))
