"""Tries each kind of work in a built bundle, with no Python on the path: python packaging/smoke.py PROGRAM"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

_DATA = Path(__file__).resolve().parents[1] / "tests" / "data"
_KEPT_VARIABLES = ("DISPLAY", "XAUTHORITY", "SYSTEMROOT", "TEMP")
_UNDER_THE_GPL = re.compile(r"readline|libgdbm|avcodec|x26[45]")


class Bundle:
    def __init__(self, program: Path, folder: Path) -> None:
        self.program = program
        self.folder = folder
        self.variables = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
        self.variables |= dict.fromkeys(("HOME", "USERPROFILE", "GDVIZ_HOME"), str(folder))
        self.variables |= {"LANGUAGE": "ko", "PATH": "", "LANG": "C.UTF-8"}
        if sys.platform == "linux" and "DISPLAY" not in self.variables:
            self.variables["QT_QPA_PLATFORM"] = "offscreen"

    def start(self, *words: str) -> subprocess.Popen[str]:
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [self.program, *words]
        return subprocess.Popen(command, cwd=self.folder, env=self.variables, encoding="utf-8", **pipes)

    def run(self, *words: str) -> str:
        with self.start(*words) as process:
            printed, errors = process.communicate()
        assert process.returncode == 0 and "XLA" not in errors, (words, printed, errors)
        return printed

    def json(self, *words: str) -> Any:
        return json.loads(self.run(*words, "--json"))


def _fits(bundle: Bundle) -> None:
    line = bundle.json("fit", "표.csv", "--save", "실험.gdviz", "--history", "steps.csv")
    assert line["features"] == ["시간"] and abs(line["weights"][0] - 2) < 1e-6 and "수렴" in line["verdict"]
    assert bundle.json("fit", "실험.gdviz")["weights"] == line["weights"]
    assert "W₂" in bundle.run("fit", "lesson:three-features")
    assert bundle.json("fit", "lesson:classification", "--optimizer", "adam")["status"] == "converged"
    assert bundle.json("fit", "sample:blobs")["accuracy"] > 0.8
    assert bundle.json("fit", "sample:xor", "--hidden", "8")["accuracy"] > 0.9
    assert bundle.json("fit", "function:(x-1)^2 + 3*y^2")["status"] == "converged"
    assert bundle.json("fit", "표.csv", "--hypothesis", "a*x^2 + c")["status"] == "converged"


def _workbooks(bundle: Bundle) -> None:
    """Their readers are imported late, so PyInstaller could miss them."""
    for suffix in ("xlsx", "xls"):
        name = Path(shutil.copy(_DATA / "workbooks" / f"hours.{suffix}", bundle.folder)).name
        assert "점수" in bundle.run("table", name)


def _teaching(bundle: Bundle) -> None:
    weight = bias = 0.0
    with (bundle.folder / "log.txt").open("w", encoding="utf-8") as log:
        for step in range(10):
            errors = {x: weight * x + bias - y for x, y in ((1, 3), (2, 5), (3, 7))}
            print(f"step {step} cost {sum(error**2 for error in errors.values()) / 3:.6f}", file=log)
            weight -= 0.01 * 2 / 3 * sum(x * error for x, error in errors.items())
            bias -= 0.01 * 2 / 3 * sum(errors.values())
    bundle.run("check", "표.csv", "log.txt", "--lr", "0.01")  # only a right loop has the exit status 0
    assert "torch" in bundle.run("code", "sample:xor", "--hidden", "4", "--steps", "5", "--style", "torch")
    assert "back-propagation" in bundle.run("lessons")


def _homework(bundle: Bundle) -> None:
    shutil.copytree(_DATA / "homework-1", bundle.folder, dirs_exist_ok=True)
    bundle.run("assign", "lesson.toml", "-o", "new.toml")
    assert "solution" not in (bundle.folder / "new.toml").read_text("utf-8")
    bundle.run("mark", "lesson.toml", "0020261.json", "-o", "marks.csv")
    assert "0020261" in (bundle.folder / "marks.csv").read_text("utf-8")


def _exports(bundle: Bundle) -> None:
    orders = [("lesson:first-line", "-o", f"out.{suffix}") for suffix in ("png", "svg", "pdf", "gif", "html")]
    for view in ("network", "graph", "confusion", "gradients"):
        orders.append(("lesson:xor", "--hidden", "2", "--view", view, "-o", f"{view}.png"))
    orders.append(("function:rosenbrock", "--view", "surface", "-o", "function.png"))
    for order in orders:
        bundle.run("export", "--size", "640x400", *order)
        assert (bundle.folder / order[-1]).stat().st_size > 2_000


def _window(bundle: Bundle) -> None:
    with bundle.start("표.csv") as window:
        time.sleep(20)  # for TensorFlow to load, and the run to be drawn
        is_open = window.poll() is None
        window.terminate()
        errors = window.communicate()[1]
    assert is_open and "Traceback" not in errors, errors
    assert list(bundle.folder.glob("recovery/*/work.gdviz"))


def _licences(bundle: Bundle) -> None:
    folder = bundle.program.parent
    assert not [path for path in folder.rglob("*") if _UNDER_THE_GPL.search(path.name)]
    notices = (folder / "THIRD-PARTY-LICENSES.txt").read_text("utf-8")
    assert re.search(r"GNU LESSER GENERAL PUBLIC LICENSE\s+Version 3", notices)
    for name in ("PSF LICENSE AGREEMENT", "OpenSSL", "libffi", "HarfBuzz", "PCRE2", "FreeType", "Unicode"):
        assert name in notices, name


def smoke_test(program: Path) -> None:
    with tempfile.TemporaryDirectory(prefix="바탕 화면 ") as name:
        bundle = Bundle(program.absolute(), Path(name))
        (bundle.folder / "표.csv").write_text("시간;점수\n1;3\n2;5\n3;7\n", "cp949")
        for part in (_licences, _fits, _workbooks, _teaching, _homework, _exports, _window):
            part(bundle)


if __name__ == "__main__":
    smoke_test(Path(sys.argv[1]))
