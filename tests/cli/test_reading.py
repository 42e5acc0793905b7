"""Reading options, tables to predict on, and a full disk, through the commands."""

import errno
import io
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import gdviz
from gdviz.cli import main
from tests.support import DATA


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("old.csv").write_text("date,y\n13/01/2024,13\n20/01/2024,20\n10/02/2024,41\n25/02/2024,56\n")
    Path("new.csv").write_text("date\n01/03/2024\n09/04/2024\n")


@pytest.fixture
def result(capsys):
    def run(line):
        assert main([*shlex.split(line), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def test_predictions_inherit_the_reading(result):
    run = gdviz.fit_table("old.csv")
    for values in (
        result("fit old.csv --predict new.csv --save a.gdviz")["predictions"],
        result("fit a.gdviz --predict new.csv")["predictions"],
        gdviz.predict_table(run, "new.csv"),
        gdviz.predict_table(run, gdviz.read_table("new.csv")),
    ):
        assert_allclose(values, [61, 100], rtol=1e-5)


def test_a_version_one_experiment_has_no_reading_so_the_flags_settle_it(result, capsys):
    Path("new.csv").write_text("날짜\n01/03/2024\n", encoding="utf-8")
    line = f"fit {shlex.quote(str(DATA / 'version-1.gdviz'))} --x 날짜 --lr auto --steps auto --predict"
    assert main(shlex.split(f"{line} new.csv")) == 2
    assert "does not settle" in capsys.readouterr().err
    typed = result(f"{line} 2024-03-01")["predictions"]
    assert result(f"{line} new.csv --date-order dmy")["predictions"] == typed


@pytest.mark.parametrize(("flag", "missing"), [("", 1), ("--missing ''", 0), ("--missing -999,12", 2)])
def test_missing_marks(flag, missing, result):
    Path("a.csv").write_text("x,y\n1,12\n2,-999\n3,14\n4,15\n")
    assert result(f"table a.csv {flag}")["columns"][1]["missing"] == missing
    assert main(shlex.split(f"table a.csv {flag}")) == 0


class FullDisk(io.FileIO):
    def write(self, data):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.mark.parametrize(
    "line",
    [
        *(f"export old.csv --steps 3 --size 320x240 -o out.{kind}" for kind in ("mp4", "gif", "png", "pdf")),
        "fit old.csv --steps 2000 --history out.csv",
        "fit old.csv --predict new.csv --predictions out.csv",
        "fit old.csv --save out.gdviz",
        "code old.csv -o out.py",
    ],
)
def test_a_full_disk_is_named_and_the_earlier_file_stays(line, qapp, monkeypatch, capsys):
    out, usual = Path(line.split()[-1]), Path.open
    out.write_text("earlier")

    def opened(path, mode="r", *more, **named):
        return io.BufferedRandom(FullDisk(path, "x+")) if mode == "x+b" else usual(path, mode, *more, **named)

    monkeypatch.setattr(Path, "open", opened)
    assert main(line.split()) == 2
    assert "the disk is full" in capsys.readouterr().err
    assert (out.read_text("utf-8"), len(list(Path().iterdir()))) == ("earlier", 3)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full, a device that is always full")
def test_printing_onto_a_full_disk():
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "gdviz", "table", "old.csv"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, encoding="utf-8")
    assert (done.returncode, done.stderr.count("\n"), "disk is full" in done.stderr) == (2, 1, True)
