"""Sets gdviz up from pinned versions, the first time, and starts it.

python packaging/start.py [ARGUMENTS]   open the window, or run any gdviz command
python packaging/start.py test [...]    run the tests, with any further arguments for pytest
python packaging/start.py lint          run ruff, mypy and import-linter
"""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CONSTRAINTS = ROOT / "packaging" / "constraints.txt"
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
# Files are handed out in the order that tests/conftest.py gives them, and not by their number of tests.
_TWO_WORKERS = ("-n", "2", "--dist", "loadfile", "--no-loadscope-reorder")


def program(environment: Path, name: str) -> Path:
    return environment / "Scripts" / f"{name}.exe" if os.name == "nt" else environment / "bin" / name


def install(environment: Path, *requirements: str, links: str = "") -> None:
    """Does nothing if the same was installed from the same pins before."""
    wanted = CONSTRAINTS.read_bytes() + (ROOT / "pyproject.toml").read_bytes() + repr(requirements).encode()
    stamp = environment / f"installed-{hashlib.sha256(wanted).hexdigest()[:16]}"
    if stamp.exists():
        return
    print(f"Installing into {environment}. The first time, this takes a few minutes.", file=sys.stderr)
    if not program(environment, "pip").exists():
        venv.create(environment, with_pip=True, symlinks=os.name != "nt")
    pip = [
        str(program(environment, "python")),
        "-m",
        "pip",
        "install",
        "--quiet",
        "--disable-pip-version-check",
    ]
    pip += ["--find-links", links] if links else []
    subprocess.run([*pip, "--constraint", str(CONSTRAINTS), *requirements], check=True, stdout=sys.stderr)
    stamp.touch()


def install_for_developing(environment: Path) -> None:
    """PyPI has no CPU build of PyTorch for Linux. Unless pip's own sources have one, PyTorch's site does."""
    project = ("--editable", f"{ROOT}[dev]", _TORCH)
    try:
        install(environment, *project)
    except subprocess.CalledProcessError:
        install(environment, *project, links=_TORCH_CPU_BUILDS)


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
    if fonts := [package for pattern, package in _FONTS.items() if _lacks_font(pattern)]:
        missing += ["fontconfig", *fonts]
    missing += [package for name, package in _TEST_PROGRAMS.items() if testing and not shutil.which(name)]
    if not missing:
        return
    sudo = [] if os.geteuid() == 0 else ["sudo", "--non-interactive"]
    quiet = {"stdout": subprocess.DEVNULL, "env": os.environ | {"DEBIAN_FRONTEND": "noninteractive"}}
    try:
        subprocess.run([*sudo, "apt-get", "update"], check=True, stderr=subprocess.DEVNULL, **quiet)
        print("Installing system packages:", *missing, file=sys.stderr)
        subprocess.run(
            [*sudo, "apt-get", "install", "--yes", "--no-install-recommends", *missing], check=True, **quiet
        )
    except (OSError, subprocess.CalledProcessError):
        print("Some system packages are missing. On Debian or Ubuntu, run:", file=sys.stderr)
        print("  sudo apt-get install", *missing, file=sys.stderr)


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 (this script may be started by any Python)
        sys.exit("gdviz needs Python 3.11 or newer.")
    job = "".join(arguments[:1])
    environment = ROOT / ".venv"
    developing = job in ("test", "lint")
    install_system_packages(testing=job == "test")
    try:
        if developing:
            install_for_developing(environment)
        else:
            install(environment, str(ROOT))
    except subprocess.CalledProcessError:
        sys.exit("The installation failed; the reason is above. On Debian or Ubuntu, it needs python3-venv.")
    if not developing:
        commands = [["gdviz", *arguments]]
    elif job == "test":
        commands = [["pytest", "-q", *_TWO_WORKERS, *arguments[1:]]]
    else:
        commands = [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]]
    for name, *words in commands:
        status = subprocess.call([program(environment, name), *words], cwd=ROOT if developing else None)
        if status:
            return status
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
