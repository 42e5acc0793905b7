"""Makes an environment from pinned versions, shows how far that is, and says why it failed."""

from __future__ import annotations

import hashlib
import os
import re
import subprocess
import sys
import sysconfig
import time
import venv
from contextlib import suppress
from pathlib import Path

from machine import colab, obstacles, this_machine
from words import _

ROOT = Path(__file__).resolve().parents[1]
CONSTRAINTS = ROOT / "packaging" / "constraints.txt"
_GIGABYTES = 4  # the downloads, and what they unpack to
_LOG_LINES = 12  # shown after a failure
_PAUSE_IN_A_LOG = 15  # seconds between lines of progress, where they cannot overwrite each other


class InstallError(Exception):
    """With a message that says what to do."""


def program(environment: Path, name: str) -> Path:
    return environment / "Scripts" / f"{name}.exe" if os.name == "nt" else environment / "bin" / name


def _packages(environment: Path) -> Path:
    return Path(sysconfig.get_path("purelib", "venv", {"base": str(environment)}))


def _answer(environment: Path, code: str) -> str:
    """What the environment's Python prints. Nothing, if it is missing or broken."""
    try:
        done = subprocess.run([program(environment, "python"), "-c", code], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return ""
    return done.stdout.decode("ascii", "replace").strip()


def install(environment: Path, *requirements: str, options: tuple[str, ...] = ()) -> None:
    """Does nothing if the same was installed from the same pins before. Paths are relative to the clone."""
    wanted = CONSTRAINTS.read_bytes() + (ROOT / "pyproject.toml").read_bytes() + repr(requirements).encode()
    stamp = environment / f"installed-{hashlib.sha256(wanted).hexdigest()[:16]}"
    built_from = _answer(environment, "import sys; print(sys.version)")
    if built_from and stamp.exists():
        return
    is_reusable = built_from.split() == sys.version.split()
    is_update = is_reusable and any(environment.glob("installed-*"))
    found = obstacles(this_machine(ROOT), environment, 0 if is_update else _GIGABYTES)
    if found:
        raise InstallError("\n".join(found))
    message = _("Installing into {folder}. The first time, this takes a few minutes.")
    print(message.format(folder=environment), file=sys.stderr)
    if not is_reusable:
        venv.create(environment, clear=True, symlinks=os.name != "nt")
    if not _answer(environment, "import pip; print(pip.__version__)"):
        _run(environment, "ensurepip")
    pins = ("--constraint", str(CONSTRAINTS.relative_to(ROOT)), "--only-binary=:all:")
    try:
        _run(environment, "pip", "install", "--disable-pip-version-check", *pins, *options, *requirements)
    finally:
        _link_relatively(environment)
    stamp.touch()


def _link_relatively(environment: Path) -> None:
    """Python reads an editable install's link in the locale's encoding, and fails to start on Hangul."""
    for link in _packages(environment).glob("*gdviz.pth"):
        link.write_text(os.path.relpath(ROOT, link.parent), "ascii")


def _run(environment: Path, module: str, *words: str) -> None:
    log = environment / "install.log"
    command = [program(environment, "python"), "-u", "-m", module, *words]
    variables = os.environ | {"PYTHONIOENCODING": "utf-8"}
    on_terminal = sys.stderr.isatty()
    begun = time.monotonic()
    width = 0
    with log.open("wb") as file:
        process = subprocess.Popen(command, cwd=ROOT, env=variables, stdout=file, stderr=subprocess.STDOUT)
    with process:
        while True:
            with suppress(subprocess.TimeoutExpired):
                process.wait(1 if on_terminal else _PAUSE_IN_A_LOG)
                break
            minutes, seconds = divmod(int(time.monotonic() - begun), 60)
            line = f"  {minutes}:{seconds:02}  {stage(log.read_text('utf-8', 'replace'), environment)}"
            print(line + " " * (width - len(line)), end="\r" if on_terminal else "\n", file=sys.stderr)
            width = len(line.encode()) if on_terminal else 0  # a Hangul letter is two columns wide
    if width:
        print(" " * width, end="\r", file=sys.stderr)
    if process.returncode:
        text = log.read_text("utf-8", "replace")
        ending = "\n".join(text.strip().splitlines()[-_LOG_LINES:])
        where = _("The whole log: {path}").format(path=log)
        raise InstallError(f"{ending}\n\n{why_it_failed(text)}\n{where}")


def stage(log: str, environment: Path) -> str:
    """From what pip has printed so far."""
    listed = re.search(r"^Installing collected packages: (.*)", log, re.MULTILINE)
    if listed:
        names = [_canonical(name) for name in listed[1].split(", ")]
        present = _packages(environment).glob("*.dist-info/INSTALLER")
        done = {_canonical(path.parent.name.partition("-")[0]) for path in present}
        place = next((place for place, name in enumerate(names) if name not in done), len(names) - 1)
        message = _("Unpacking {number} of {count}: {name}")
        return message.format(number=place + 1, count=len(names), name=names[place])
    files = re.findall(r"^ *Downloading (?:\S*/)?(\w+)-\S+\.whl (\(.*\))", log, re.MULTILINE)
    if files:
        return _("Downloading {name}").format(name=" ".join(files[-1]))
    return _("Choosing what to download")


def _canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name.strip()).lower()


def cannot_write() -> str:
    return _("A file could not be written. Close gdviz if it is open, or move its folder to one of your own.")


def why_it_failed(log: str) -> str:
    """pip reports a server that it cannot reach as a package that does not exist, so the network is first."""
    if re.search(r"No space left|Errno 28|Disk quota|WinError 112", log):
        return _("The disk is full. Make room, and start again.")
    if re.search(r"Permission denied|WinError (5|32)\]", log):
        return cannot_write()
    if re.search(r"(Connection|Proxy|SSL|Timeout|Protocol)Error|connection broken|DO NOT MATCH", log):
        return _("The download failed. Check your connection, and start again: finished files are kept.")
    if re.search(r"No matching distribution|ResolutionImpossible", log):
        return _("A library that gdviz needs was not found for this Python and system.") + " " + colab()
    return _("The installation failed, and the lines above are all that is known of why.") + " " + colab()
