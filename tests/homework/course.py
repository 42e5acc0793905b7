"""The example homework, and students who do it with NumPy alone."""

import csv
import io
import shutil

import numpy as np

import gdviz
from gdviz.cli import main
from tests.support import EXAMPLES

RATE = 0.01


def assigned(folder, source=None):
    """Write lesson.toml and its handout.toml, and return the lesson's path."""
    lesson = folder / "lesson.toml"
    lesson.write_text(source, "utf-8") if source else shutil.copy(EXAMPLES / "homework.toml", lesson)
    assert main(["assign", str(lesson), "-o", str(folder / "handout.toml")]) == 0
    return lesson


def descend(x, y, steps=25, rate=RATE, factor=2):
    w = b = 0.0
    for _ in range(steps):
        error = w * x[:, 0] + b - y
        w, b = w - rate * factor * np.mean(error * x[:, 0]), b - rate * factor * np.mean(error)
        yield w, b


def log_of(x, y, **changes):
    return "\n".join(f"{step} {w:.5f} {b:.5f}" for step, (w, b) in enumerate(descend(x, y, **changes), 1))


def done_right(folder, student):
    """All but the written answer's 2 points, of 10."""
    task = gdviz.open_task(folder / "handout.toml", student=student)
    task.answer(1, 3)
    task.answer(2, float(f"{next(descend(task.x, task.y))[0]:.3g}"))
    task.solve(3, learning_rate=0.04)
    task.answer(5, log_of(task.x, task.y))
    return task


def hand_in(task, path):
    path.parent.mkdir(exist_ok=True)
    task.hand_in(path)
    return path


def mark(folder, *words):
    return main(["mark", str(folder / "lesson.toml"), *map(str, words)])


def rows(path, separator=","):
    return list(csv.reader(io.StringIO(path.read_text("utf-8-sig"), newline=""), delimiter=separator))


def points(path):
    return {row[0]: row[1] for row in rows(path)[1:]}
