"""Text files and pasted text as a source of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np

from gdviz.core import limits
from gdviz.core.errors import InputError, Progress
from gdviz.core.i18n import _
from gdviz.core.limits import Limit
from gdviz.core.opening import loading, reading
from gdviz.tables.formats import arff
from gdviz.tables.layout.grid import CellSource, Grid
from gdviz.tables.layout.headers import names_in
from gdviz.tables.layout.regions import MOST_ROWS
from gdviz.tables.options import ReadOptions
from gdviz.tables.table import Row
from gdviz.tables.values.cells import NUMBER, WORD, is_value, kind_of
from gdviz.tables.values.columns import Piece
from gdviz.tables.values.numbers import EITHER_MARK

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp949", "cp1252", "cp932", "cp1251"]
_PLAIN_LINES = re.compile(rb"(?<![^\r\n])[ -~\t\r\n]*(?:[\r\n]|\Z)")
_SAMPLE_BYTES = 1 << 14
_BLOCK = 1 << 17  # characters: a few milliseconds of work, so that the window stays smooth
_BLOCK_A_COLUMN = 1_000  # characters at least, or a wide table would fall into very many tiny pieces
_LONGEST_LINE = 1_000_000
_HEAD_LINES = 300
_HEAD_CHARACTERS = 100_000
_FEWEST_HEAD_LINES = 20
_MOST_LINES_ABOVE = 100_000
_MARKUP = re.compile(r"\s*(?:<(?:!doctype|\?xml|html|table|meta|head)\b|\{\s*\"|\[\s*[{\[]|\{\\rtf)", re.I)
_ODD_LINE = re.compile(r"\n\W*(?:\n|$)|\n[ \t\"]*[#%/`]")


class Delimited(CellSource):
    def __init__(self, file: BinaryIO, options: ReadOptions, progress: Progress) -> None:
        self._file = file
        self._size = file.seek(0, io.SEEK_END)
        self._filled_lines, sample = _survey(file, progress)
        encoding = options.encoding or detect_encoding(sample)
        if encoding is None:
            raise InputError(
                _("This is not a table: it holds neither text nor a workbook. Save it as CSV or .xlsx.")
            )
        self._text = io.TextIOWrapper(file, encoding)
        self.reading = replace(options, sheet=None, encoding=encoding)
        lines = self._first_lines(options.header_row or 0)
        if _MARKUP.match("\n".join(lines[:5])):
            raise InputError(
                _("This is a web page, XML or JSON, not a table. Save the data as CSV or .xlsx.")
            )
        self._attributes: list[arff.Attribute] = []
        if arff.is_arff(lines) and options.header_row is None:
            self._rewind()
            self._separator = ","
            self._attributes, self.head = arff.head(iter(self._read, ""), _HEAD_LINES)
            self.declared = [attribute.kind for attribute in self._attributes]
            self.reading = replace(self.reading, separator=",", header_row=self.head[0].line)
            return
        self._separator = options.separator or _find_separator(lines[max((options.header_row or 0) - 1, 0) :])
        self.reading = replace(self.reading, separator=self._separator)
        self.head = _split_lines(lines, 1, self._separator)
        self.quotes_first_cells = all(line.startswith('"') for line in lines if line)

    def _rewind(self) -> None:
        self._text.seek(0)
        if self._read(1) != "\ufeff":
            self._text.seek(0)

    def _read(self, count: int | None = None) -> str:
        """Return that many characters, or the rest of the line."""
        try:
            text = self._text.readline(_LONGEST_LINE) if count is None else self._text.read(count)
        except UnicodeError:
            message = _(
                "The file is not all in the encoding {encoding}. Choose its encoding, or save it as UTF-8."
            )
            raise InputError(message.format(encoding=self.reading.encoding)) from None
        if len(text) == _LONGEST_LINE:
            limits.COLUMNS.check(max(map(text.count, ",;\t| ")))
            raise InputError(
                _("A line has over a million characters, so this is not a table with one row a line.")
            )
        return text

    def _first_lines(self, header_row: int) -> list[str]:
        self._rewind()
        lines: list[str] = []
        filled = characters = 0
        while len(lines) < _MOST_LINES_ABOVE and (line := self._read()):
            lines.append(line.removesuffix("\n"))
            if len(lines) > header_row and line.strip() and not line.startswith(("# ", "#\n", "% ", "%\n")):
                filled += 1
                characters += len(line)
                if filled >= (_HEAD_LINES if characters < _HEAD_CHARACTERS else _FEWEST_HEAD_LINES):
                    break
        return lines

    def fill(self, grid: Grid, progress: Progress) -> None:
        first = grid.layout.start
        limits.ROWS.check(self._filled_lines - first + 1)
        self._rewind()
        for _line in range(first - 1):
            self._read()
        plain = not grid.keeps_text and self._looks_plain(grid)
        while text := self._next_block(max(_BLOCK, _BLOCK_A_COLUMN * grid.layout.width)):
            lines = text.removesuffix("\n").split("\n")
            if pieces := self._even_columns(text, lines, grid.layout.width, plain):
                grid.add_pieces(np.arange(first, first + len(lines), dtype=np.int32), pieces)
            elif self._attributes:
                grid.add_full_rows(list(arff.rows(enumerate(lines, first), self._attributes)))
            else:
                grid.add_rows(_split_lines(lines, first, self._separator))
            first += len(lines)
            progress(self._file.tell() / self._size)

    def _next_block(self, length: int) -> str:
        """Return whole lines that do not end inside a quoted cell."""
        parts = [self._read(length) + self._read()]
        quotes = parts[0].count('"')
        while quotes % 2 and len(parts) < _MOST_LINES_IN_CELL:
            parts.append(self._read())
            quotes += parts[-1].count('"')
        return "".join(parts)

    def _looks_plain(self, grid: Grid) -> bool:
        """Tell whether every column holds numbers in which a point can only be a decimal point."""
        if set(grid.layout.kinds) != {NUMBER} or self.reading.decimal == "," or self._separator == "aligned":
            return False
        rows = [cells for line, cells in self.head if line >= grid.layout.start and len(cells) > 1]
        if self._separator == "," and not any("," in cell for cells in rows for cell in cells):
            return True
        for column in zip(*rows, strict=False):
            marked = [cell.strip() for cell in column if "." in cell]
            if marked and all(map(EITHER_MARK.fullmatch, marked)):
                return False
        return True

    def _even_columns(self, text: str, lines: list[str], width: int, plain: bool) -> list[Piece]:
        """Return the columns of a block in which every line is a full row, or else nothing."""
        mark = delimiter(self._separator)
        shape = (len(lines), width)
        load = partial(np.loadtxt, lines, delimiter=mark, comments=None, ndmin=2)
        with suppress(ValueError):
            if plain and lines[0].strip() and (cells := load()).shape == shape and np.isfinite(cells).all():
                return [column.copy() for column in cells.T]
        if mark is None or self._attributes or _ODD_LINE.search("\n" + text.removesuffix("\n")):
            return []
        with suppress(ValueError):
            cells = load(dtype=object, quotechar='"')
            columns = list(map("\n".join, cells.T.tolist()))
            # NumPy accepts a last quote that never closes, and keeps one that follows a space.
            has_odd_quote = lines[-1].count('"') % 2 or any(' "' in column for column in columns)
            if cells.shape == shape and not has_odd_quote:
                return [*columns]
        return []


def _survey(file: BinaryIO, progress: Progress) -> tuple[int, bytes]:
    """Count the filled lines, and sample those with foreign letters, which rows of digits would drown."""
    file.seek(0)
    sample = b""
    filled = ends = 0
    while chunk := file.read(_BLOCK) + file.readline(_BLOCK):
        if len(sample) < _SAMPLE_BYTES and (b"\0" in chunk or not chunk.isascii()):
            sample += _PLAIN_LINES.sub(b"", chunk)
        codes = np.frombuffer(chunk.replace(b"\0", b""), np.uint8)
        is_end = (codes == ord("\n")) | (codes == ord("\r"))
        filled += int(np.count_nonzero(is_end[1:] > is_end[:-1]))
        ends += int(np.count_nonzero(is_end))
        limits.ROWS.check(max(filled - _MOST_LINES_ABOVE, ends // 4))
        progress(0)
    return filled, sample


def detect_encoding(data: bytes) -> str | None:
    with loading("chardet"):
        import chardet

    return chardet.detect(data, include_encodings=_ENCODINGS, compat_names=False)["encoding"]


# How much each separator's evidence counts: commas and spaces also stand inside cells. Ties go to the first.
_TRUST = {"tab": 1.4, ";": 1.4, "|": 1.4, ",": 1.0, "space": 0.95, "aligned": 0.75}
_HEADED_TRUST = 1.5  # a header of the same width above the values speaks for a separator
_JUDGED_CELLS = 100  # of each row, which keeps a wide table quick
_MOST_LINES_IN_CELL = 100
_WORD = re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\S+)')
_WIDE_GAP = re.compile(r"\s{2,}|\t|(?<=\d) (?=-?\d*\.\d+(?:\s|$))")
_EXCEL_HINT = re.compile(r'"?sep=([^\w"])"?\W*', re.I)


def delimiter(separator: str) -> str | None:
    """Return the one character between cells, or None for runs of spaces."""
    return None if separator in ("space", "aligned") else separator.replace("tab", "\t")


def _split_lines(lines: Sequence[str], first: int, separator: str) -> list[Row]:
    mark = delimiter(separator)
    if mark is None:
        return [Row(number, _split_at_spaces(line, separator)) for number, line in enumerate(lines, first)]
    rows = []
    index = 0
    while index < len(lines):
        cells, span = _row_at(lines, index, mark)
        rows.append(Row(first + index, cells))
        index += span
    return rows


def _split_at_spaces(line: str, separator: str) -> list[str]:
    if separator == "aligned":
        return [cell.strip('"') for cell in _WIDE_GAP.split(line.strip())]
    if '"' in line:
        return [quoted.replace('""', '"') or bare for quoted, bare in _WORD.findall(line)]
    return line.split() or [""]


def _row_at(lines: Sequence[str], index: int, mark: str) -> tuple[list[str], int]:
    """Return a row, and how many lines it spans. A quote that never closes swallows no other row."""
    line = lines[index]
    if '"' not in line:
        return line.split(mark), 1
    try:
        # The second, empty line shows whether the first ends inside quotes.
        cells, *after = csv.reader([line, ""], delimiter=mark, skipinitialspace=True)
        if after:
            return cells, 1
        for end in range(index + 1, min(len(lines), index + _MOST_LINES_IN_CELL)):
            line += " " + lines[end]
            if '"' in lines[end] and line.count('"') % 2 == 0:
                cells = next(csv.reader([line], delimiter=mark, skipinitialspace=True, strict=True))
                return cells, end - index + 1
    except csv.Error:
        pass
    return [cell.strip('"') for cell in lines[index].split(mark)], 1


def _find_separator(lines: Sequence[str]) -> str:
    """Return the separator that gives the steadiest rows of values."""
    if lines and (hint := _EXCEL_HINT.fullmatch(lines[0])):
        return hint[1].replace("\t", "tab").replace(" ", "space")
    filled = [line for line in lines if line.strip()]
    trial = [line for line in filled if not line.startswith("#")]
    if len(trial) < 2:
        trial = filled
    merits = {separator: _merit(_split_lines(trial, 1, separator), separator) for separator in _TRUST}
    best = max(merits, key=merits.__getitem__)
    # The few numbers that spaces set apart among words may be inside labels, as in “over 50 kg”.
    if delimiter(best) is None:
        kinds = [kind_of(cell) for line in trial for cell in _split_at_spaces(line, best)[:_JUDGED_CELLS]]
        if 2 * kinds.count(WORD) > len(kinds):
            best = next((mark for mark in _TRUST if _parts_words(mark, trial, merits[mark][1])), best)
    steady_rows = merits[best][1]
    if not steady_rows or (delimiter(best) is None and 2 * sum(map(_is_one_value, trial)) > len(trial)):
        return next((mark for mark in ",;" if trial and trial[-1].endswith(mark)), "tab")  # one column
    return best


def _parts_words(separator: str, lines: Sequence[str], steady_rows: int) -> bool:
    """Tell whether most lines have equally many of a mark, right before a word, as prose does not."""
    mark = delimiter(separator)
    if mark is None:
        return False
    before_word = re.compile(re.escape(mark) + r'"?[^\W\d]')
    return min(steady_rows, sum(bool(before_word.search(line)) for line in lines)) > MOST_ROWS * len(lines)


def _is_one_value(line: str) -> bool:
    """Tell whether a line holds one value, and not numbers with spaces between them."""
    kind = kind_of(line.strip())
    return is_value(kind) and (kind != NUMBER or len(line.split()) == 1)


def _merit(rows: Sequence[Row], separator: str) -> tuple[float, int]:
    """Score a separator by the share of digits that end up in values, and count its steady rows."""
    shares: Counter[int] = Counter()
    counts: Counter[int] = Counter()
    headed: set[int] = set()
    words: Sequence[str] = ()
    for _line, cells in rows:
        if sum(1 for cell in cells if cell.strip()) < 2:
            continue
        width = len(cells)
        values = [cell for cell in cells[:_JUDGED_CELLS] if is_value(kind_of(cell))]
        if separator == ",":  # 100,5 200,5 does not hold the number 5 200
            values = [cell for cell in values if " " not in cell.strip() or kind_of(cell) != NUMBER]
        if values and words and len(names_in(words, width, separator)) == width:
            headed.add(width)
        words = () if values else cells
        counts[width] += 1
        all_digits = sum(map(str.isdigit, "".join(cells[:_JUDGED_CELLS])))
        shares[width] += 1_000 * sum(map(str.isdigit, "".join(values))) // max(all_digits, 1)
    trust = _TRUST[separator]
    scores = {width: shares[width] * trust * (_HEADED_TRUST if width in headed else 1) for width in counts}
    return max(((scores[width], counts[width]) for width in counts), default=(0, 0))


def read_plain_text(path: Path, limit: Limit) -> str:
    """Read a small text file, such as a lesson or a log, in whatever encoding it has."""
    with reading(path, limit) as file:
        data = file.read()
    return data.decode(detect_encoding(data) or "utf-8", "replace")
