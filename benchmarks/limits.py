"""Each limit, from just past it and from just within it, under a memory cap: python -m benchmarks.limits"""

import os
import resource
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import numpy as np

from benchmarks.measure import report

_GB = 1_000_000_000
_REFUSING_CAP, _WORKING_CAP = 2 * _GB, 6 * _GB


def table(path: Path, rows: int, columns: int) -> None:
    """Ten bytes a cell."""
    values = np.random.default_rng(0).uniform(1, 9, (min(rows, 2_000), columns))
    lines = [",".join(f"{value:.7f}" for value in line) + "\n" for line in values.tolist()]
    whole, rest = divmod(rows, len(lines))
    with path.open("w") as file:
        file.writelines(["".join(lines)] * whole + lines[:rest])


def fit(cap: int, *words: object) -> tuple[int, str]:
    """The exit status, and the time and peak memory in words."""
    begun = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "gdviz", "fit", *map(str, words)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (cap, cap)),
    )
    with process.stderr as stream:
        message = stream.read()
    _pid, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    # Running out of memory is a refusal too, but not the one that is asked for.
    outcome = -1 if process.returncode == 2 and b"limit" not in message else process.returncode
    return outcome, f"{time.perf_counter() - begun:.1f} s and {usage.ru_maxrss / 1e6:.1f} GB"


def both(what: str, past: tuple[int, str], within: tuple[int, str]) -> None:
    report(what, f"refused in {past[1]}; fitted in {within[1]}", "both", (past[0], within[0]) == (2, 0))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")

        def sized(cap: int, rows: int, columns: int, *words: object) -> tuple[int, str]:
            table(path, rows, columns)
            return fit(cap, path, *words)

        both("A file of 1 GB", sized(_REFUSING_CAP, 4_000_001, 25), sized(_WORKING_CAP, 3_999_000, 25))
        both("5,000,000 rows", sized(_REFUSING_CAP, 5_000_001, 2), sized(_WORKING_CAP, 5_000_000, 2))
        both("2,000 columns", sized(_REFUSING_CAP, 2_000, 2_001), sized(_WORKING_CAP, 2_000, 2_000, "--x", 1))
        both(
            "1,024 features",
            sized(_REFUSING_CAP, 2_000, 343, "--degree", 3),
            sized(_WORKING_CAP, 2_000, 513, "--degree", 2),
        )
        both(
            "10,000,000 steps",
            sized(_REFUSING_CAP, 9, 2, "--steps", 10_000_001),
            sized(_WORKING_CAP, 9, 2, "--steps", 10_000_000),
        )
        both(
            "50,000,000 recorded values",
            sized(_REFUSING_CAP, 99, 12, "--steps", 2_000_001),
            sized(_WORKING_CAP, 99, 12, "--steps", 2_000_000),
        )

        book = Path(folder, "book.xlsx")
        with zipfile.ZipFile(book, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("xl/workbook.xml", "")
            with archive.open("xl/worksheets/sheet1.xml", "w") as sheet:
                sheet.writelines([b" " * 1_000_000] * 1_001)
        status, cost = fit(_REFUSING_CAP, book)
        report("A workbook that unpacks to over 1 GB", f"refused in {cost}", "refused", status == 2)


if __name__ == "__main__":
    main()
