"""The step history and predictions, as CSV that a spreadsheet opens rightly."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.data.frame import Column, Field
from gdviz.core.errors import Progress
from gdviz.files.atomic import replacing
from gdviz.training.execute import whole_costs
from gdviz.training.predict import Predictions
from gdviz.training.run import Run

_BLOCK = 2_000  # rows, so that no call holds the GIL for long
_BLOCK_CELLS = 100_000
_SMALLEST_PLAIN = 1e-4  # below this, repr writes an exponent that the field spells differently
_NUMBER = re.compile(r"-\d+\.?\d*(?:e-?\d+)?")


def as_text(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the text as a formula."""
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(text)
    return "'" + text if is_formula or text[:1] in ("\t", "\r") else text


@lru_cache(maxsize=4_096)
def _text_cell(text: str) -> str:
    line = io.StringIO()
    csv.writer(line).writerow([as_text(text), ""])  # alone on its line, an empty cell would get quotes
    return line.getvalue().removesuffix(",\r\n")


def _write(path: Path, header: Sequence[str], blocks: Iterable[Iterable[str]]) -> None:
    """Write blocks of finished lines, since csv.writer would search every number for something to quote."""
    with replacing(path) as file:
        file.write(codecs.BOM_UTF8)  # without it, Excel misreads Hangul
        file.write(_encoded([",".join(map(_text_cell, header))]))
        file.writelines(map(_encoded, blocks))


def _encoded(lines: Iterable[str]) -> bytes:
    return "\r\n".join([*lines, ""]).encode()


def _number_lines(columns: Sequence[Floats]) -> Iterator[str]:
    matrix = np.column_stack(columns)
    cells = map(repr, matrix.ravel().tolist())
    return map(",".join, zip(*[cells] * matrix.shape[1], strict=True))  # each line takes the next few


def _blocks(rows: int) -> Iterator[slice]:
    return (slice(first, first + _BLOCK) for first in range(0, rows, _BLOCK))


def write_history(path: Path, run: Run, progress: Progress | None = None) -> None:
    """Write one line for each step, in the data's units."""
    objective = run.objective
    trace = run.trace
    coordinates = objective.coordinates
    terms = list(coordinates.terms)
    header = list(objective.names)
    held_out = [part for part in ("validation", "test") if part in run.scores]
    # Where each weight multiplies one term, the columns are those of W·x + b, even if no bias is fitted.
    is_weighted_sum = bool(terms) and list(coordinates.labels[: len(terms)]) == terms
    lacks_bias = is_weighted_sum and not coordinates.has_bias
    if is_weighted_sum:
        header = [f"W[{term}]" for term in terms] if len(terms) > 1 else ["W"]
        header.append("b")
    header.append("cost")
    if trace.batch_cost is not None:
        header.append("batch_cost")
    header += [f"{part}_cost" for part in held_out]
    length = max(1, min(_BLOCK, _BLOCK_CELLS // objective.size))

    def blocks() -> Iterator[list[str]]:
        for first in range(0, run.steps + 1, length):
            if progress is not None:
                progress(first / (run.steps + 1))
            block = slice(first, first + length)
            parameters = trace.parameters[block]
            costs = whole_costs(run, block)
            columns = [
                coordinates.to_data(parameters),
                0 * costs if lacks_bias else None,
                costs,
                None if trace.batch_cost is None else trace.batch_cost[block],
                *(objective.cost_on(part, parameters) for part in held_out),
            ]
            lines = _number_lines([column for column in columns if column is not None])
            yield [f"{step},{line}" for step, line in enumerate(lines, first)]

    _write(path, ["step", *header], blocks())


def write_numbers(path: Path, names: Sequence[str], columns: Sequence[Floats]) -> None:
    """The header is one line, whatever the names hold."""
    blocks = (_number_lines([column[block] for column in columns]) for block in _blocks(len(columns[0])))
    _write(path, [" ".join(name.split()) for name in names], blocks)


def _cells(field: Field, values: Floats) -> list[str]:
    """Spell values as their field shows them. It is asked once for each different value, fractions aside."""
    is_fraction = (
        (field.kind == "number") & (np.abs(values) >= _SMALLEST_PLAIN) & (values != np.floor(values))
    )
    distinct, inverse = np.unique(values[~is_fraction], return_inverse=True)
    shown = map(field.show, distinct.tolist())
    cells = np.empty(len(values), object)
    cells[is_fraction] = np.fromiter(map(repr, values[is_fraction].tolist()), object)
    texts = np.fromiter(map(_text_cell, shown) if field.kind == "text" else shown, object)
    cells[~is_fraction] = texts[inverse]
    return list(cells)


def write_predictions(path: Path, predictions: Predictions, target: str) -> None:
    classes = predictions.classes
    names = [f"P({name})" for name in predictions.outputs]
    names = names or [f"predicted {target}" if classes is None else "probability"]
    outputs = predictions.values.reshape(-1, len(names)).T
    columns = [*predictions.inputs, *map(Column, map(Field, names), outputs)]
    header = [column.name for column in columns]
    if classes is not None:
        header.append(f"predicted {target}")

    def lines(block: slice) -> Iterator[str]:
        cells = [_cells(column.field, column.values[block]) for column in columns]
        if classes is not None:
            cells.append(list(map(_text_cell, classes[block])))
        return map(",".join, zip(*cells, strict=True))

    _write(path, header, map(lines, _blocks(len(predictions.values))))
