"""Sets gdviz up from pinned versions, the first time, and starts it.

python packaging/start.py [ARGUMENTS]   open the window, or run any gdviz command
python packaging/start.py test [...]    run the tests, with any further arguments for pytest
python packaging/start.py lint          run ruff, mypy and import-linter
"""

from __future__ import annotations  # Python 3.7 must get as far as being told that it is too old

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from installing import ROOT, InstallError, cannot_write, install, program
from words import _

# iCloud hides what lies in a dot-folder, and Python and Qt skip hidden files. It leaves .nosync alone.
ENVIRONMENT = ROOT / ("venv.nosync" if sys.platform == "darwin" else ".venv")
# For the tests. On Linux, a version without +cpu is a CUDA build of several gigabytes. It is no extra of the
# project, because uv resolves every extra, and PyPI does not have this one.
_TORCH = "torch==2.13.0+cpu" if sys.platform == "linux" else "torch==2.13.0"
_TORCH_CPU_BUILDS = "https://download.pytorch.org/whl/cpu/torch/"
_FONTS = {"": "fonts-dejavu-core", ":lang=ko": "fonts-nanum"}
_TEST_PROGRAMS = {
    "rsvg-convert": "librsvg2-bin",
    "pdftoppm": "poppler-utils",
    "chromedriver": "chromium-driver",
}
# Groups are handed out in the order that tests/conftest.py gives them, and not by their number of tests.
# Off Linux the tests' windows are real, and two workers would take the focus from each other.
_WORKERS = ("-n", "2", "--dist", "loadgroup", "--no-loadscope-reorder") if sys.platform == "linux" else ()


def install_for_developing(environment: Path) -> None:
    """PyPI has no CPU build of PyTorch for Linux. Unless pip's own sources have one, PyTorch's site does."""
    project = ("--editable", ".[dev]", _TORCH)
    try:
        install(environment, *project, options=("--no-compile",))  # the tests import little of it
    except InstallError:
        install(environment, *project, options=("--no-compile", "--find-links", _TORCH_CPU_BUILDS))


def _lacks_font(pattern: str) -> bool:
    if shutil.which("fc-list") is None:
        return True
    return not subprocess.run(["fc-list", pattern], capture_output=True, check=False).stdout


def install_system_packages(*, testing: bool) -> None:
    """On Linux, what Qt needs. If that may not be done here, it prints the command."""
    if sys.platform != "linux":
        return
    sys.path.insert(0, str(ROOT))
    from gdviz.api.qt import missing_packages

    missing = missing_packages(x11=True)
    fonts = [package for pattern, package in _FONTS.items() if _lacks_font(pattern)]
    if fonts:
        missing += ["fontconfig", *fonts]
    missing += [package for name, package in _TEST_PROGRAMS.items() if testing and not shutil.which(name)]
    if not missing:
        return
    sudo = [] if os.geteuid() == 0 else ["sudo", "--non-interactive"]
    quiet = {"stdout": subprocess.DEVNULL, "env": os.environ | {"DEBIAN_FRONTEND": "noninteractive"}}
    try:
        subprocess.run([*sudo, "apt-get", "update"], check=True, stderr=subprocess.DEVNULL, **quiet)
        print(_("Installing system packages:"), *missing, file=sys.stderr)
        subprocess.run(
            [*sudo, "apt-get", "install", "--yes", "--no-install-recommends", *missing], check=True, **quiet
        )
    except (OSError, subprocess.CalledProcessError):
        print(_("Some system packages are missing. On Debian or Ubuntu, run:"), file=sys.stderr)
        print("  sudo apt-get install", *missing, file=sys.stderr)


def main(arguments: list[str]) -> int:
    job = "".join(arguments[:1])
    if job not in ("test", "lint"):
        install(ENVIRONMENT, "--editable", ".")
        install_system_packages(testing=False)
        return subprocess.call([program(ENVIRONMENT, "python"), "-P", "-m", "gdviz", *arguments])
    # pip keeps only one core busy. The tests follow the lint, so either job installs what both need.
    with ThreadPoolExecutor() as beside:
        system_packages = beside.submit(install_system_packages, testing=True)
        install_for_developing(ENVIRONMENT)
        system_packages.result()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each process of a test would compile TensorFlow
    commands = [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]]
    if job == "test":
        commands = [["pytest", "-q", *_WORKERS, *arguments[1:]]]
    for name, *words in commands:
        status = subprocess.call([program(ENVIRONMENT, name), *words], cwd=ROOT)
        if status:
            return status
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except InstallError as error:
        sys.exit(str(error))
    except PermissionError as error:
        sys.exit(f"{error}\n{cannot_write()}")
    except KeyboardInterrupt:
        sys.exit(130)
