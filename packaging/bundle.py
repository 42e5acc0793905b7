"""Builds dist/gdviz, a folder that runs without Python, and smoke-tests it: python packaging/bundle.py"""

import os
import platform
import subprocess
import sys
import tomllib
from pathlib import Path

from installing import CONSTRAINTS, ROOT, InstallError, install, program
from smoke import smoke_test
from start import install_system_packages

BUILD = ROOT / "build"
DIST = ROOT / "dist"


def requirements() -> list[str]:
    """Without PyAV, whose wheel holds GPL codecs, and with the far smaller CPU build of TensorFlow."""
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    needed = [line for line in needed if not line.startswith(("av>", "tensorflow>"))]
    pin = next(line for line in CONSTRAINTS.read_text("utf-8").split() if line.startswith("tensorflow=="))
    has_cpu_build = platform.machine().lower() in ("x86_64", "amd64") and sys.platform != "darwin"
    return [*needed, pin.replace("tensorflow", "tensorflow-cpu") if has_cpu_build else pin, "pyinstaller"]


def build() -> Path:
    """Returns the program."""
    environment = BUILD / "environment"
    install_system_packages(testing=False)
    install(environment, *requirements())
    install(environment, "--no-deps", "--editable", ".")
    recipe = [ROOT / "packaging" / "gdviz.spec", "--noconfirm", "--log-level", "ERROR"]
    folders = ["--distpath", DIST, "--workpath", BUILD / "work"]
    subprocess.run([program(environment, "pyinstaller"), *recipe, *folders], check=True)
    return DIST / "gdviz" / ("gdviz.exe" if os.name == "nt" else "gdviz")


if __name__ == "__main__":
    try:
        built = build()
    except InstallError as error:
        sys.exit(str(error))
    smoke_test(built)
    size = sum(path.lstat().st_size for path in built.parent.rglob("*"))
    print(f"{built} passed its smoke test. The folder holds {size / 1e6:.0f} MB.")
