"""Builds dist/gdviz, a folder that runs without Python, and smoke-tests it: python packaging/bundle.py"""

import json
import os
import platform
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path

from installing import CONSTRAINTS, ROOT, install, program
from start import install_system_packages

BUILD, DIST = ROOT / "build", ROOT / "dist"


def requirements() -> list[str]:
    """Without PyAV, whose wheel holds GPL codecs, and with the far smaller CPU build of TensorFlow."""
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    needed = [line for line in needed if not line.startswith(("av>", "tensorflow>"))]
    pin = next(line for line in CONSTRAINTS.read_text().split() if line.startswith("tensorflow=="))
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


def smoke_test(gdviz: Path) -> None:
    """With no Python on the path: fit, export, and open the window until it has taken a lesson's data."""
    kept = ("DISPLAY", "XAUTHORITY", "SYSTEMROOT", "TEMP")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        clean = {key: os.environ[key] for key in kept if key in os.environ}
        clean |= {
            "HOME": name,
            "USERPROFILE": name,
            "GDVIZ_HOME": name,
            "LANGUAGE": "ko",
            "PATH": "",
            "LANG": "C.UTF-8",
        }

        def run(*words: str) -> bytes:
            return subprocess.run(
                [gdviz, *words], cwd=folder, env=clean, check=True, stdout=subprocess.PIPE
            ).stdout

        (folder / "표.csv").write_text("시간;점수\n1;3\n2;5\n3;7\n", "cp949")
        result = json.loads(run("fit", "표.csv", "--json"))
        assert (
            result["features"] == ["시간"]
            and abs(result["weights"][0] - 2) < 1e-6
            and "수렴" in result["verdict"]
        )
        assert (
            json.loads(run("fit", "lesson:classification", "--optimizer", "adam", "--json"))["status"]
            == "converged"
        )
        for suffix in ("png", "svg", "pdf", "gif"):
            run("export", "lesson:first-line", "--size", "400x240", "-o", f"out.{suffix}")
            assert (folder / f"out.{suffix}").stat().st_size > 2_000
        if sys.platform == "linux" and "DISPLAY" not in clean:
            clean["QT_QPA_PLATFORM"] = "offscreen"
        with subprocess.Popen([gdviz, "표.csv"], cwd=folder, env=clean, stderr=subprocess.PIPE) as window:
            time.sleep(20)  # for TensorFlow to load, and the run to be drawn
            is_open = window.poll() is None
            window.terminate()
            errors = window.communicate()[1]
        assert is_open and b"Traceback" not in errors and list(folder.glob("recovery/*/work.gdviz")), errors


if __name__ == "__main__":
    built = build()
    smoke_test(built)
    size = sum(path.lstat().st_size for path in built.parent.rglob("*"))
    print(f"{built} passed its smoke test. The folder holds {size / 1e6:.0f} MB.")
