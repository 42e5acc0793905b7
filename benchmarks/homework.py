"""Handing out and marking, as whole commands: python -m benchmarks.homework"""

import io
import subprocess
import sys
import tempfile
import zipfile
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.measure import once, report
from tests.homework.course import assigned, done_right, hand_in, log_of

STUDENTS = 40
MOST_SECONDS = 60


def command(*words: object) -> float:
    line = [sys.executable, "-m", "gdviz", *map(str, words)]
    return once(partial(subprocess.run, line, check=True, capture_output=True))


def submissions(folder: Path, wrong: float) -> Path:
    """Write a zip as Canvas does. A wrong loop is another student's, which takes the longest to refuse."""
    random = np.random.default_rng()
    other = done_right(folder, "other")
    with zipfile.ZipFile(folder / "submissions.zip", "w") as archive:
        for index in range(STUDENTS):
            task = done_right(folder, str(random.integers(10**8)))
            task.solve(3, learning_rate=float(random.uniform(0.001, 0.2)))
            if index < wrong * STUDENTS:
                task.answer(5, log_of(other.x, other.y))
            archive.write(hand_in(task, folder / "hw.json"), f"name_{index}_{index}_hw.json")
    return folder / "submissions.zip"


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with redirect_stdout(io.StringIO()):
            lesson = assigned(folder)
        report("Checking the example on 40 variants", f"{command('lessons', '--check', lesson):.1f} s")
        for wrong in (0.25, 1):
            with redirect_stdout(io.StringIO()):
                archive = submissions(folder, wrong)
            taken = command("mark", lesson, archive, "-o", folder / "marks.csv")
            what = f"Marking {STUDENTS} hand-ins, {wrong:.0%} with a loop that nothing explains"
            report(what, f"{taken:.1f} s", f"{MOST_SECONDS} s", taken <= MOST_SECONDS)


if __name__ == "__main__":
    main()
