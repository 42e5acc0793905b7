"""The step history and predictions, as CSV that a spreadsheet opens rightly."""

import codecs
import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.errors import Progress
from gdviz.core.frame import Column, Field
from gdviz.files.atomic import replacing
from gdviz.runs.execute import whole_costs
from gdviz.runs.predict import Predictions
from gdviz.runs.run import Run

_BLOCK = 2_000
_NUMBER = re.compile(r"-\d+\.?\d*(?:e-?\d+)?")


def as_text(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the text as a formula."""
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(text)
    return "'" + text if is_formula or text[:1] in ("\t", "\r") else text


def _write(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with replacing(path) as file:
        # Without the byte-order mark, Excel misreads Hangul.
        writer = csv.writer(codecs.getwriter("utf-8-sig")(file))
        writer.writerow(map(as_text, header))
        writer.writerows(rows)


def write_history(path: Path, run: Run, progress: Progress | None = None) -> None:
    """One line a step, in the data's units."""
    landscape = run.landscape
    trace = run.trace
    weights = [] if run.plan.spec.is_layered else landscape.terms
    length = max(1, min(_BLOCK, 100_000 // landscape.size))
    header = (
        list(landscape.names)
        if len(weights) < 2
        else [f"W[{label}]" for label in weights] + ["b"] * landscape.has_bias
    )
    lacks_bias = bool(weights) and not landscape.has_bias  # its column is there all the same

    def rows() -> Iterator[Sequence[object]]:
        for first in range(0, run.steps + 1, length):
            if progress is not None:
                progress(first / (run.steps + 1))
            block = slice(first, first + length)
            parameters = trace.parameters[block]
            costs = whole_costs(run, block)
            columns = [
                landscape.to_data(parameters),
                0 * costs if lacks_bias else None,
                costs,
                None if trace.batch_cost is None else trace.batch_cost[block],
                landscape.test_cost(parameters),
            ]
            for step, line in enumerate(
                np.column_stack([c for c in columns if c is not None]).tolist(), first
            ):
                yield (step, *line)

    extras = ["batch_cost"] * (trace.batch_cost is not None) + ["test_cost"] * run.is_tested
    _write(path, ["step", *header, *["b"] * lacks_bias, "cost", *extras], rows())


def write_numbers(path: Path, names: Sequence[str], columns: Sequence[Floats]) -> None:
    """The header is one line, whatever the names hold."""
    blocks = (
        np.column_stack([column[first : first + _BLOCK] for column in columns]).tolist()
        for first in range(0, len(columns[0]), _BLOCK)
    )
    _write(path, [" ".join(name.split()) for name in names], chain.from_iterable(blocks))


def write_predictions(path: Path, predictions: Predictions, target: str) -> None:
    classes = predictions.classes
    names = [f"P({name})" for name in predictions.outputs]
    names = names or [f"predicted {target}" if classes is None else "probability"]
    outputs = predictions.values.reshape(-1, len(names)).T
    columns = [*predictions.inputs, *map(Column, map(Field, names), outputs)]
    cells = [
        map(as_text, map(c.field.show, c.values)) if c.field.kind == "text" else map(c.field.show, c.values)
        for c in columns
    ]
    header = [column.name for column in columns]
    if classes is not None:
        header.append(f"predicted {target}")
        cells.append(map(as_text, classes))
    _write(path, header, zip(*cells, strict=True))
