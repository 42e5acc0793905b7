"""Weka's ARFF: a line for each column's name, then rows with commas between their cells."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from gdviz.core import limits
from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.tables.table import Row

_ATTRIBUTE = re.compile(r"""\s*@attribute\s+(?:'(.*?)'|"(.*?)"|([^\s{]+))""", re.I)


def is_arff(lines: Sequence[str]) -> bool:
    first = next((line for line in map(str.strip, lines) if line and not line.startswith("%")), "")
    return first.lower().startswith(("@relation", "@attribute"))


def head(lines: Iterable[str], most: int) -> list[Row]:
    """The names, as a row on the line of @data, and the first rows."""
    numbered = enumerate(lines, 1)
    names = []
    for number, line in numbered:
        if match := _ATTRIBUTE.match(line):
            names.append(match[1] or match[2] or match[3] or "")
            limits.COLUMNS.check(len(names))
        elif names and line.strip().lower() == "@data":
            return [Row(number, names), *islice(rows(numbered), most)]
    raise InputError(_("This ARFF file has no @data line below its attributes. Save the data as CSV."))


def rows(lines: Iterable[tuple[int, str]]) -> Iterator[Row]:
    for number, line in lines:
        text = line.strip()
        if text.startswith("{"):
            raise InputError(
                _("This is a sparse ARFF file, which gdviz does not read. Save the data as CSV.")
            )
        if text and not text.startswith("%"):
            quote = '"' if '"' in text and "'" not in text.partition('"')[0] else "'"
            separator = "," if "," in text else "\t" if "\t" in text else " "
            reader = csv.reader(
                [text], delimiter=separator, quotechar=quote, escapechar="\\", skipinitialspace=True
            )
            yield Row(number, next(reader))
