"""The sheets of a workbook, with their cells as text.

xlrd reads .xls. python-calamine gives the values of .xlsx and .ods, but no formats, formulas or hidden rows,
and it misreads negative and long times, so those are taken from the XML.
"""

import io
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import lru_cache
from typing import Any, BinaryIO, NamedTuple
from xml.etree import ElementTree
from xml.parsers import expat
from zipfile import ZipFile

from gdviz.core import limits
from gdviz.core.errors import InputError, Progress
from gdviz.core.i18n import _
from gdviz.core.opening import loading
from gdviz.tables.table import Row
from gdviz.tables.values.numbers import EITHER_MARK
from gdviz.tables.values.units import shifted

_ZIP = b"PK\x03\x04"
_BARE_XLS = (b"\x09\x00\x04\x00", b"\x09\x02\x06\x00", b"\x09\x04\x06\x00", b"\x09\x08")
SIGNATURES = (_ZIP, b"\xd0\xcf\x11\xe0", *_BARE_XLS)  # a workbook starts with one of these
_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[(?![hms]+\])[^\]]*\]|AM/PM|General', re.I)
_LONGEST_DURATION = 10_000  # days; more are a date of which only the time is shown
_DAYS_TO_YEAR_10000 = 2_958_466  # Excel's count, where its dates end
_SPARSE_CELLS = 20_000_000  # a rectangle of these fits in memory, however empty it is
_CELLS_A_FILLED_ONE = 10  # in a larger rectangle
_CHUNK = 1 << 16  # bytes of XML, after each of which the work can be cancelled


@dataclass
class Sheet:
    """A sheet holds a library's values from the cell A1 on, and what that library leaves out."""

    height: int = 0
    values: Callable[[], Iterable[Sequence[Any]]] = list
    # These replace values, by column and row from 0. An empty one is a formula with no stored result.
    texts: defaultdict[int, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))
    hidden_rows: list[range] = field(default_factory=list)
    hidden_columns: list[range] = field(default_factory=list)
    merged: list[tuple[range, int]] = field(default_factory=list)  # rows, and the column

    def rows(self) -> Iterator[Row]:
        for row, values in enumerate(self.values()):
            cells = list(map(_as_text, values))
            for column, texts in self.texts.items():
                if row in texts and column < len(cells):
                    cells[column] = texts[row]
            yield Row(row + 1, cells)


class Book(NamedTuple):
    names: list[str]
    hidden: set[str]
    sheet: Callable[[str], Sheet]


def open_book(file: BinaryIO, progress: Progress) -> Book:
    file.seek(0)
    if file.read(len(_ZIP)) != _ZIP:
        return _open_xls(file)
    archive = ZipFile(file)  # closing `file` is enough
    limits.FILE_BYTES.check(sum(part.file_size for part in archive.infolist()))
    parts = archive.namelist()
    if "xl/workbook.xml" in parts:
        return _open_with_calamine(file, _xlsx_markup(archive, progress))
    if "mimetype" in parts and archive.read("mimetype").startswith(_ODS_TYPE):
        return _open_with_calamine(file, _OdsWalk(archive, progress).sheets.__getitem__)
    if "xl/workbook.bin" in parts:
        raise InputError(_("gdviz does not read binary .xlsb workbooks. Save the data as CSV or .xlsx."))
    raise InputError(_("This is a zip archive or a document, not a workbook. Save the data as CSV or .xlsx."))


def _as_text(cell: Any) -> str:
    """Spell a cell so that it has only one reading."""
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        return text + "0" if EITHER_MARK.fullmatch(text) else text
    if isinstance(cell, timedelta):
        total = round(cell.total_seconds(), 3)
        minutes, seconds = divmod(abs(total), 60)
        sign = "-" if total < 0 else ""
        return f"{sign}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    return str(cell).replace("\n", " ")


def _style_of(number_format: str) -> str:
    """Return "percent" for a format like 0.0%, "clock" for one like [h]:mm, and otherwise nothing."""
    code = _LITERAL.sub("", number_format).partition(";")[0].lower()
    if "%" in code:
        return "percent"
    return "clock" if re.search(r"[hs]|\[m", code) and not re.search("[dy]", code) else ""


@lru_cache(maxsize=4_096)
def _styled(number: float, style: str) -> str:
    """Return the text of a percentage or a time, and nothing for any other number."""
    if style == "percent":
        return _as_text(shifted(number, 2)) + "%"
    return _as_text(timedelta(days=number)) if style == "clock" and abs(number) < _LONGEST_DURATION else ""


def _open_xls(file: BinaryIO) -> Book:
    with loading("xlrd"):
        import xlrd

    file.seek(0)
    book = xlrd.open_workbook(file_contents=file.read(), logfile=io.StringIO(), formatting_info=True)
    formats = {key: _style_of(found.format_str or "") for key, found in book.format_map.items()}
    styles = {index: formats.get(style.format_key, "") for index, style in enumerate(book.xf_list)}

    def value(cell: Any) -> Any:
        is_number = cell.ctype in (xlrd.XL_CELL_DATE, xlrd.XL_CELL_NUMBER)
        if is_number and (text := _styled(cell.value, styles.get(cell.xf_index, ""))):
            return text
        if cell.ctype == xlrd.XL_CELL_DATE and 0 <= cell.value < _DAYS_TO_YEAR_10000:
            moment = xlrd.xldate_as_datetime(cell.value, book.datemode)
            return moment.time() if cell.value < 1 else moment
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code.get(cell.value, "#N/A")
        return bool(cell.value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else cell.value

    def sheet(name: str) -> Sheet:
        loaded = book.sheet_by_name(name)
        texts: defaultdict[int, dict[int, str]] = defaultdict(dict)
        width = 0  # without the cells that hold only a format
        for column in range(loaded.ncols):
            cells = loaded.col_slice(column)
            filled = [row for row, cell in enumerate(cells) if cell.value != ""]
            # The format has no mark for a formula without a result: programs store an empty text.
            empty = [n for n, cell in enumerate(cells) if cell.ctype == xlrd.XL_CELL_TEXT and not cell.value]
            if len(empty) > 1 and max(filled, default=-1) < empty[0]:
                texts[column] = dict.fromkeys(empty, "")
            width = column + 1 if filled else width
        return Sheet(
            loaded.nrows,
            lambda: (list(map(value, row[:width])) for row in loaded.get_rows()),
            texts,
            hidden_rows=[range(n, n + 1) for n, about in loaded.rowinfo_map.items() if about.hidden],
            hidden_columns=[range(n, n + 1) for n, about in loaded.colinfo_map.items() if about.hidden],
            merged=[(range(top, end), left) for top, end, left, _right in loaded.merged_cells],
        )

    return Book(book.sheet_names(), {loaded.name for loaded in book.sheets() if loaded.visibility}, sheet)


def _open_with_calamine(file: BinaryIO, markup: Callable[[str], Sheet]) -> Book:
    """Open a workbook whose sheets `markup` gives by name, with all but their values."""
    with loading("python-calamine"):
        from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    file.seek(0)
    book = CalamineWorkbook.from_filelike(file)

    def sheet(name: str) -> Sheet:
        loaded = book.get_sheet_by_name(name, load_merged_cells=False)
        width = loaded.end[1] + 1 if loaded.end else 0

        def values() -> Iterator[Sequence[Any]]:
            for cells in loaded.iter_rows(preserve_errors=True) if loaded.height else ():
                yield [""] * (width - len(cells)) + cells

        return replace(markup(name), height=loaded.total_height + 1, values=values)

    sheets = [about for about in book.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet]
    hidden = {about.name for about in sheets if about.visible != SheetVisibleEnum.Visible}
    return Book([about.name for about in sheets], hidden, sheet)


def _check_extent(width: int, height: int, filled: int) -> None:
    """python-calamine keeps the whole rectangle around the filled cells in memory."""
    limits.ROWS.check(height)
    if width * height > max(_SPARSE_CELLS, _CELLS_A_FILLED_ONE * filled):
        limits.COLUMNS.check(width)
        message = _("A sheet has a stray cell as far away as row {row}. Delete it, or save the table as CSV.")
        raise InputError(message.format(row=f"{height:,}"))


def _parse(parser: expat.XMLParserType, archive: ZipFile, part: str, progress: Progress) -> None:
    with archive.open(part) as stream:
        while chunk := stream.read(_CHUNK):
            parser.Parse(chunk)
            progress(0)


_FILLED_CELL = re.compile(rb"""[<:]c\s(?:[^<>]*?\s)?r=["']([A-Za-z]+)([0-9]+)["'][^<>]*(?<!/)>(?!</)""")
# A sheet without any of these is spared the slow walk through its cells.
_MARKUP = [re.compile(sign) for sign in (rb"hidden=.[1t]", rb"mergeCell\s", rb"f(?<=[<:]f)[\s>/]")]
_BUILT_IN_CLOCKS = ("18", "19", "20", "21", "32", "33", "45", "46", "47")  # 32 is h시 mm분 in Korea
_BUILT_IN = {"9": "percent", "10": "percent"} | dict.fromkeys(_BUILT_IN_CLOCKS, "clock")
_TRUE = ("1", "true")


def _xlsx_markup(archive: ZipFile, progress: Progress) -> Callable[[str], Sheet]:
    marked = {name for name in archive.namelist() if _checked_part_has_markup(archive, name, progress)}
    workbook = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): posixpath.join("/xl", link.get("Target", "")) for link in links}
    written = {"/" + name.lower(): name for name in archive.namelist()}
    styles = _xlsx_styles(archive)
    recalculates = any(about.get("fullCalcOnLoad") in _TRUE for about in workbook.iterfind("{*}calcPr"))

    def markup(name: str) -> Sheet:
        about = next(about for about in workbook.iterfind("{*}sheets/{*}sheet") if about.get("name") == name)
        link = next(value for key, value in about.items() if key.endswith("}id"))
        part = written.get(posixpath.normpath(targets[link]).lower(), "")
        walk = _XlsxWalk(styles)
        if styles or part in marked:
            _parse(walk.parser, archive, part, progress)
        if recalculates and not walk.has_results:  # XlsxWriter, and so pandas, stores 0 for every result
            for column, row in walk.zeros:
                walk.sheet.texts[column][row] = ""
        return walk.sheet

    return markup


def _checked_part_has_markup(archive: ZipFile, name: str, progress: Progress) -> bool:
    """Refuse what would exhaust memory. Unpacking a part also proves the size that it declares."""
    width = height = filled = 0
    has_markup = False
    with archive.open(name) as stream:
        rest = b""
        while chunk := stream.read(_CHUNK):
            chunk = rest + chunk
            if cells := _FILLED_CELL.findall(chunk):
                letters, digits = zip(*cells, strict=True)
                width = max(width, *(_column(found.decode()) + 1 for found in set(letters)))
                height = max(height, *map(int, set(digits)))
                filled += len(cells)
            has_markup = has_markup or any(sign.search(chunk) for sign in _MARKUP)
            rest = chunk[-200:]
            progress(0)
    _check_extent(width, height, filled)
    return has_markup


@lru_cache(maxsize=1 << 14)
def _column(letters: str) -> int:
    return sum((ord(letter) - ord("@")) * 26**power for power, letter in enumerate(letters.upper()[::-1])) - 1


def _xlsx_styles(archive: ZipFile) -> dict[str, str]:
    """Return "percent" or "clock" for the number of each style that shows one."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    root = ElementTree.fromstring(archive.read("xl/styles.xml"))
    formats = dict(_BUILT_IN)
    for custom in root.iterfind("{*}numFmts/{*}numFmt"):
        formats[custom.get("numFmtId", "")] = _style_of(custom.get("formatCode", ""))
    shown = (formats.get(style.get("numFmtId", "")) for style in root.iterfind("{*}cellXfs/{*}xf"))
    return {str(number): style for number, style in enumerate(shown) if style}


class _XlsxWalk:
    def __init__(self, styles: dict[str, str]) -> None:
        self.sheet = Sheet()
        self.zeros: list[tuple[int, int]] = []  # the column and row of each formula whose result is 0
        self.has_results = False
        self._styles = styles
        self._row = self._column = -1
        self._type = self._style = ""
        self._is_formula = False
        self._stored: list[str] = []
        self.parser = expat.ParserCreate()
        self.parser.StartElementHandler = self._start

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        if tag == "c":
            letters = attributes.get("r", "").rstrip("0123456789")
            self._column = _column(letters) if letters else self._column + 1
            self._type = attributes.get("t", "n")
            self._style = self._styles.get(attributes.get("s", "0"), "") if self._type == "n" else ""
            self._is_formula = False
        elif tag == "v" and (self._style or self._is_formula):
            self.parser.CharacterDataHandler = self._stored.append
            self.parser.EndElementHandler = self._end
        elif tag == "row":
            self._row = int(attributes.get("r", self._row + 2)) - 1
            self._column = -1
            if attributes.get("hidden") in _TRUE:
                self.sheet.hidden_rows.append(range(self._row, self._row + 1))
        elif tag == "f" and self._column >= 0:
            self._is_formula = True
            self.parser.EndElementHandler = self._end
        elif tag == "col" and attributes.get("hidden") in _TRUE:
            self.sheet.hidden_columns.append(range(int(attributes["min"]) - 1, int(attributes["max"])))
        elif tag == "mergeCell":
            corners = re.findall(r"([A-Za-z]+)\$?(\d+)", attributes["ref"])
            rows = range(int(corners[0][1]) - 1, int(corners[-1][1]))
            self.sheet.merged.append((rows, _column(corners[0][0])))

    def _end(self, tag: str) -> None:
        """Take the stored value at the end of a cell that has a style or a formula."""
        if tag.rpartition(":")[2] != "c":
            return
        self.parser.CharacterDataHandler = self.parser.EndElementHandler = None
        stored = "".join(self._stored).strip()
        self._stored.clear()
        if stored and self._style and (text := _styled(float(stored), self._style)):
            self.sheet.texts[self._column][self._row] = text
        if not self._is_formula:
            return
        if stored == "0":
            self.zeros.append((self._column, self._row))
        elif stored or self._type in ("str", "inlineStr"):
            self.has_results = True
        else:
            self.sheet.texts[self._column][self._row] = ""


_ODS_TYPE = b"application/vnd.oasis.opendocument.spreadsheet"
_DURATION = re.compile(r"(-?)P(?:0+Y)?(?:0+M)?(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:(\d*\.?\d+)S)?)?")


class _OdsWalk:
    """Rows and cells that are alike are written once, with a count, so a small file may hold a vast sheet."""

    def __init__(self, archive: ZipFile, progress: Progress) -> None:
        self.sheets: dict[str, Sheet] = {}
        self._sheet = Sheet()
        self._rows = self._columns = range(0)
        self._width = self._written = self._repeated = 0
        parser = expat.ParserCreate()
        parser.StartElementHandler = self._start
        _parse(parser, archive, "content.xml", progress)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        is_hidden = attributes.get("table:visibility", "visible") != "visible"
        if tag == "table:table":
            self._sheet = self.sheets[attributes.get("table:name", "")] = Sheet()
            self._rows = self._columns = range(0)
            self._width = 0
        elif tag == "table:table-row":
            self._rows = _next(self._rows, attributes.get("table:number-rows-repeated"))
            self._columns = range(0)
            if is_hidden:
                self._sheet.hidden_rows.append(self._rows)
        elif tag in ("table:table-column", "table:table-cell", "table:covered-table-cell"):
            self._columns = _next(self._columns, attributes.get("table:number-columns-repeated"))
            if is_hidden:
                self._sheet.hidden_columns.append(self._columns)
            if "office:value-type" in attributes or "table:formula" in attributes:
                self._filled(self._rows, self._columns, attributes)

    def _filled(self, rows: range, columns: range, attributes: dict[str, str]) -> None:
        self._width = max(self._width, columns.stop)
        self._written += 1
        self._repeated += len(rows) * len(columns)
        _check_extent(self._width, rows.stop, self._written)
        limits.FILE_BYTES.check(8 * self._repeated)  # as float64
        if (text := _ods_text(attributes)) is not None:
            for column in columns:
                self._sheet.texts[column].update(dict.fromkeys(rows, text))
        if (height := int(attributes.get("table:number-rows-spanned", 1))) > 1:
            self._sheet.merged.append((range(rows.start, rows.start + height), columns.start))


def _ods_text(attributes: dict[str, str]) -> str | None:
    """Return the text of a percentage or a time, "" for a formula with no result, and otherwise None."""
    kind = attributes.get("office:value-type")
    if kind == "percentage" and "office:value" in attributes:
        return _styled(float(attributes["office:value"]), "percent")
    if kind == "time" and (duration := _DURATION.fullmatch(attributes.get("office:time-value", ""))):
        days, hours, minutes, seconds = (float(part or 0) for part in duration.groups()[1:])
        length = timedelta(days=days, hours=hours, minutes=minutes, seconds=seconds)
        return _as_text(-length if duration[1] else length)
    return None if kind else ""


def _next(last: range, count: str | None) -> range:
    return range(last.stop, last.stop + int(count or 1))
