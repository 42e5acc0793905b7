"""Reading a table to predict on, or typed values, in the way that the fitted table was read."""

import csv
import os
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.data.dataset import Dataset
from gdviz.core.data.frame import Column
from gdviz.core.errors import InputError, Progress
from gdviz.core.i18n import _
from gdviz.tables.assembly import finished_column
from gdviz.tables.choice.matching import column_named, unknown_levels, values_as
from gdviz.tables.notes import Doubt
from gdviz.tables.options import ReadOptions
from gdviz.tables.read import read_source
from gdviz.tables.table import Table, TableSource
from gdviz.tables.values import dates, units
from gdviz.tables.values.cells import Marks, folded, tidy
from gdviz.tables.values.columns import Draft, read_columns
from gdviz.tables.values.numbers import EITHER_MARK, parse_number

_THOUSANDS = re.compile(r"-?\d{1,3}(?:,\d{3})*(?:\.\d+)?")


def read_like(
    source: Table | str | os.PathLike[str], data: Dataset, progress: Progress | None = None, **options: Any
) -> Table:
    """Read a table with the inputs of `data` spelled as they were there. Its own options win."""
    reading = ReadOptions.of(options)
    origin = source.origin if isinstance(source, Table) else TableSource(Path(source), reading)
    given = origin.options

    def not_given(changes: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in changes.items() if getattr(given, name) is None}

    def read(**changes: Any) -> Table:
        return read_source(origin._replace(options=replace(given, **not_given(changes))), data, progress)

    table = _first_reading(read, data)
    if changes := not_given(_layout(table, data)):
        table = read(**{"encoding": table.reading.encoding, "separator": table.reading.separator} | changes)
    fitted = data.inputs[0]
    has_new_commas = table.frame.columns[0].field.spelling.decimal == "," != fitted.spelling.decimal
    if changes.get("separator") and has_new_commas and not given.decimal:
        message = _(
            "The commas under {name} may be decimal marks or separators, and the fitted table does not "
            "settle it. Write numbers as 1234.5, or give each column a name."
        )
        raise InputError(message.format(name=fitted.name))
    for note in table.notes:
        if note.code == "narrow-header":
            raise InputError(note.message)
    _refuse_doubts(table.doubts)
    return table


def _first_reading(read: Callable[..., Table], data: Dataset) -> Table:
    """Read the file by itself or, failing that, with the fitted table's encoding and separator."""
    spelling = data.inputs[0].spelling

    def fits(table: Table) -> bool:
        has_inputs = all(column_named(table.frame, field.name) for field in data.inputs)
        return has_inputs and not any(unknown_levels(table.frame, data.inputs))

    try:
        table = read()
    except InputError:
        with suppress(InputError):
            if fits(table := read(encoding=spelling.encoding)):
                return table
        raise
    if not fits(table) and not _layout(table, data):
        for separator in dict.fromkeys((None, spelling.separator)):
            with suppress(InputError):
                if fits(other := read(encoding=spelling.encoding, separator=separator)):
                    return other
    return table


def _layout(table: Table, data: Dataset) -> dict[str, Any]:
    """Return the changes of header and separator that the model's inputs call for."""
    names = {folded(field.name) for field in data.inputs}
    reading = table.reading
    joint = {",": ",", "space": " ", "aligned": " "}.get(reading.separator or "")
    is_split = joint is not None and any(any(row.cells[1:]) for row in table.preview)
    is_sideways = any(doubt.code == "sideways" for doubt in table.doubts)
    for line, cells in reversed(table.preview):
        is_alone = is_split and {folded((joint or "").join(cells))} == names
        if is_alone and line >= (reading.header_row or 0):
            return {"header_row": line, "separator": "tab"}
        if not reading.header_row and names <= set(map(folded, cells)) and not is_sideways:
            return {"header_row": line}
    may_be_numbers = is_split and joint == "," and len(names) == 1 and not reading.header_row
    if may_be_numbers and _is_one_column(table, data):
        return {"separator": "tab"}
    return {}


def _is_one_column(table: Table, data: Dataset) -> bool:
    """Tell whether lines such as 1,25 or 1,300, under no name, are numbers like the fitted ones."""
    if data.inputs[0].spelling.decimal == ",":
        return True
    lines = [",".join(row.cells) for row in table.preview if any(row.cells)]
    is_large = data.inputs[0].kind == "number" and np.median(np.abs(data.x)) >= 1_000
    return bool(is_large) and all(map(_THOUSANDS.fullmatch, lines))


def _refuse_doubts(doubts: Iterable[Doubt]) -> None:
    """A prediction is believed, so a guess that could change it is not made."""
    for doubt in doubts:
        if doubt.option in ("decimal", "date_order"):
            message = _(
                "{doubt} The fitted table does not settle it. Write dates as 2024-03-31 and numbers "
                "as 1234.5, or set the date order or the decimal mark in the reading options."
            )
            raise InputError(message.format(doubt=doubt.message))


_CLEARLY = 10  # times nearer to the fitted values than the other reading


def split_typed(row: str, inputs: Sequence[Column]) -> list[str]:
    """Return the cells between commas, but for those commas that belong to a number or a date."""
    if '"' in row:
        return next(csv.reader([tidy(row)], skipinitialspace=True))
    parts = re.split(r",\s", row.strip())
    if len(inputs) == 1 and inputs[0].field.kind == "date" and dates.parse_date(tidy(row)):
        return [row]
    if len(parts) == 1 and row.count(",") + 1 == len(inputs) > 1:
        return row.split(",")
    cells: list[str] = []
    for part in map(tidy, parts):
        cells += [part] if _is_one_value(part, inputs[len(cells) % len(inputs)]) else part.split(",")
    return cells


def _is_one_value(text: str, fitted: Column) -> bool:
    """Tell whether 1,800 is one number or two, by the fitted values' decimal mark and size."""
    number = parse_number(text) if "," in text and fitted.field.kind == "number" else None
    if number is None:
        return text in fitted.field.levels
    if fitted.field.spelling.decimal == "," and number.comma is not None:
        return True
    if number.point is None:
        return False
    parts = text.split(",")
    if any(part.startswith("0") for part in parts[1:]):
        return True
    scale = units.Scale(span=units.span_of(fitted.values))
    as_one = scale.distance(number.point)
    as_several = max(scale.distance(n.value(".")) for n in map(parse_number, parts) if n)
    if max(as_one, as_several) < _CLEARLY * min(as_one, as_several):
        message = _("“{text}” may be one number or several. Leave out the comma, or put a space after it.")
        raise InputError(message.format(text=text))
    return as_one < as_several


def typed_values(cells: Sequence[str], fitted: Column) -> Floats:
    """An empty cell is missing; any other must have a value."""
    field = fitted.field
    if field.kind == "number" and len(cells) > 1:  # people mix 2,5 and 2.75 in a way that files do not
        extremes = Column(field, np.array(units.span_of(fitted.values) or ()))
        return np.concatenate([typed_values([cell], extremes) for cell in cells])
    cells = [tidy(cell) for cell in cells]
    # gdviz itself shows 1.250 with a decimal point, so the fitted table alone must not make 1250 of it.
    has_point = any("." in cell and EITHER_MARK.fullmatch(cell) for cell in cells)
    draft = Draft(["\n".join(cells)], Marks(()), fitted)
    read_columns([draft], len(cells), ReadOptions(separator="," if has_point else None), lambda _share: None)
    draft.rename(field.name)
    _refuse_doubts([draft.doubt] if draft.doubt else [])
    if draft.remark and draft.remark.code == "hours-or-minutes":
        raise InputError(draft.remark.message)
    column = finished_column(draft, field.spelling, np.arange(len(cells)), notes=[])
    try:
        values = values_as(column, field).copy()
    except InputError:  # of another kind; the first such cell is named below
        values = np.full(len(cells), np.nan)
    for row in np.flatnonzero(np.isnan(values)):
        if cells[row] and field.kind == draft.kind == "number":
            raise field.misfit(cells[row])
        values[row] = field.parse(cells[row])
    return values
